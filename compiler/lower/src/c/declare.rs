//! Declarations: from specifiers and declarators to types and symbols.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use ompc_ir::{self as ir, ExprId, Shape, Type};
use ompc_parse::Name;
use ompc_parse::c::ast::{self, BaseType, Derived, StorageClass};
use ompc_source::{Fault, Span};

use super::types::{Kind, Layout, Length, Rank, Record, Signature, Ty};
use super::{Function, Global, Lowering, Mode, Place, Repr, Residence, Symbol, Tag};
use crate::Result;

impl<'a> Lowering<'_, 'a> {
    pub fn type_name(&mut self, name: &'a ast::TypeName) -> Result<Ty> {
        self.type_of_declarator(&name.specifiers, &name.declarator)
    }

    pub fn type_of_declarator(
        &mut self,
        specifiers: &'a ast::Specifiers,
        declarator: &'a ast::Declarator,
    ) -> Result<Ty> {
        let base = self.base_type(specifiers)?;
        self.declared_type(base, specifiers, declarator, false)
    }

    /// An array parameter is a pointer, and its outermost length is not evaluated.
    pub fn parameter_type(&mut self, param: &'a ast::TypeName) -> Result<Ty> {
        let base = self.base_type(&param.specifiers)?;
        Ok(self.declared_type(base, &param.specifiers, &param.declarator, true)?.decayed())
    }

    fn base_type(&mut self, specifiers: &'a ast::Specifiers) -> Result<Ty> {
        let span = specifiers.span;
        let real = |ty, complex: bool| Ty::new(if complex { Kind::Complex(ty) } else { Kind::Float(ty) });
        let ty = match &specifiers.base {
            BaseType::Void | BaseType::Auto => Ty::void(),
            BaseType::Bool => Ty::integer(Rank::Bool, false),
            BaseType::Char { signed: None } => self.char_type(),
            BaseType::Char { signed: Some(signed) } => Ty::integer(Rank::Char, *signed),
            BaseType::Short { signed } => Ty::integer(Rank::Short, *signed),
            BaseType::Int { signed } => Ty::integer(Rank::Int, *signed),
            BaseType::Long { signed } => Ty::integer(Rank::Long, *signed),
            BaseType::LongLong { signed } => Ty::integer(Rank::LongLong, *signed),
            BaseType::Float { complex } => real(Type::F32, *complex),
            BaseType::Double { complex } => real(Type::F64, *complex),
            BaseType::HostOnly { name, size } => {
                Ty::new(Kind::HostOnly { what: format!("`{name}`"), size: Some(*size) })
            }
            BaseType::Typedef(name) => match self.lookup(name).cloned() {
                Some(Symbol::Typedef(ty)) => self.localize(&ty, &format!("(*({name} *)0)"), span)?,
                Some(Symbol::Broken(fault)) => return Err(fault),
                _ => return Err(Fault::invalid(span, format!("`{name}` is not a type"))),
            },
            BaseType::Record(record) => self.record(record, span)?,
            BaseType::Enum(enumeration) => self.enumeration(enumeration, span)?,
            BaseType::TypeOf(expr) => self.type_of(expr)?,
            BaseType::Type(name) => self.type_name(name)?,
        };
        Ok(ty.qualified(specifiers.qualifiers))
    }

    pub fn char_type(&self) -> Ty {
        Ty::integer(Rank::PlainChar, self.options.char_is_signed)
    }

    fn declared_type(
        &mut self,
        mut ty: Ty,
        specifiers: &'a ast::Specifiers,
        declarator: &'a ast::Declarator,
        is_parameter: bool,
    ) -> Result<Ty> {
        let host_only = |what: &str| Ty::new(Kind::HostOnly { what: what.to_string(), size: None });
        if let Some(what) = specifiers.attributes.unsupported {
            ty = host_only(what);
        }
        for (index, derived) in declarator.derived.iter().enumerate() {
            ty = match derived {
                Derived::Pointer(qualifiers) => ty.pointer().qualified(*qualifiers),
                Derived::Array(Some(length)) if !is_parameter || index + 1 < declarator.derived.len() => {
                    let length = self.array_length(&ty, length)?;
                    ty.array(length)
                }
                Derived::Array(_) => ty.array(Length::Unknown),
                Derived::Function { params, variadic, prototyped } => {
                    let params = self.prototype(params)?;
                    Ty::new(Kind::Function(Signature {
                        result: ty,
                        params,
                        variadic: *variadic,
                        prototyped: *prototyped,
                    }))
                }
            };
        }
        if let Some(what) = declarator.attributes.unsupported {
            ty = host_only(what);
        }
        ty.min_align =
            ty.min_align.max(self.alignment(&specifiers.attributes)?).max(self.alignment(&declarator.attributes)?);
        Ok(ty)
    }

    fn prototype(&mut self, params: &'a [ast::TypeName]) -> Result<Vec<Ty>> {
        let mode = std::mem::replace(&mut self.mode, Mode::Host);
        let types = self.scoped(|this| {
            let declare = |param: &'a ast::TypeName| {
                let ty = this.dry_run(|this| this.parameter_type(param))?;
                if let Some(name) = &param.declarator.name {
                    this.define(name, Symbol::Host { ty: ty.clone(), is_register: false, constant: None });
                }
                Ok(ty)
            };
            params.iter().map(declare).collect()
        });
        self.mode = mode;
        types
    }

    fn alignment(&mut self, attributes: &'a ast::Attributes) -> Result<u32> {
        attributes.alignments.iter().try_fold(0, |align: u32, expr| match u32::try_from(self.constant_integer(expr)?) {
            Ok(value) if value == 0 || value.is_power_of_two() => Ok(align.max(value)),
            _ => Err(Fault::invalid(expr.span, "an alignment must be a power of two")),
        })
    }

    fn array_length(&mut self, element: &Ty, length: &'a ast::Expr) -> Result<Length> {
        let b = self.b();
        let is_variable = matches!(element.kind(), Kind::Array(_, Length::Host | Length::Device(_)));
        if self.mode != Mode::Device {
            // The host compiler takes `const int n` for a variable here, so this must too.
            let mut names_variable = false;
            length.walk(&mut |expr| {
                names_variable |= matches!(
                    expr.name().and_then(|name| self.lookup(name)),
                    Some(Symbol::Host { .. } | Symbol::Global)
                );
            });
            return match self.constant_integer(length).map(u64::try_from) {
                Ok(Ok(count)) if !is_variable && !names_variable => Ok(Length::Fixed(count)),
                Err(fault) if self.scopes.len() == 1 => Err(fault),
                _ => Ok(Length::Host),
            };
        }
        let count = self.integer_value(length)?;
        match b.as_int(count).map(u64::try_from) {
            Some(Err(_)) => Err(Fault::invalid(length.span, "an array's length cannot be negative")),
            Some(Ok(count)) if !is_variable => Ok(Length::Fixed(count)),
            _ => Ok(Length::Device(b.keep(b.mul(count, self.size_of(element, length.span)?)))),
        }
    }

    /// As an `I64`.
    pub fn size_of(&mut self, ty: &Ty, span: Span) -> Result<ExprId> {
        let b = self.b();
        match ty.kind() {
            Kind::Array(_, Length::Device(size)) if self.mode != Mode::Static => Ok(*size),
            Kind::Array(_, Length::Host) if self.dry => Ok(b.load(Type::I64, b.null())),
            _ => Ok(b.size(ty.size(span)?)),
        }
    }

    fn find_tag(&self, tag: &Name, innermost_only: bool) -> Option<Tag> {
        let mut scopes = self.scopes.iter().rev().take(if innermost_only { 1 } else { usize::MAX });
        scopes.find_map(|scope| scope.tags.get(tag)).cloned()
    }

    fn define_tag(&mut self, name: &Option<Name>, tag: Tag) {
        if let (Some(name), Some(scope)) = (name, self.scopes.last_mut()) {
            scope.tags.insert(name.clone(), tag);
        }
    }

    fn record(&mut self, syntax: &'a ast::Record, span: Span) -> Result<Ty> {
        let record = match syntax.tag.as_ref().and_then(|tag| self.find_tag(tag, syntax.members.is_some())) {
            Some(Tag::Record(record)) => record,
            _ => {
                let keyword = if syntax.is_union { "union" } else { "struct" };
                let name = format!("{keyword} {}", syntax.tag.as_deref().unwrap_or("{...}"));
                let record = Rc::new(Record {
                    name,
                    is_union: syntax.is_union,
                    completed_at: Cell::new(0),
                    layout: OnceCell::new(),
                });
                self.define_tag(&syntax.tag, Tag::Record(record.clone()));
                record
            }
        };
        if let Some(members) = &syntax.members {
            let layout = self.layout(syntax, members, span).map_err(|fault| fault.message);
            record.layout.get_or_init(|| layout);
            record.completed_at.set(span.start);
        }
        Ok(Ty::new(Kind::Record(record)))
    }

    fn layout(&mut self, syntax: &'a ast::Record, members: &'a [ast::Declaration], span: Span) -> Result<Layout> {
        let mut layout = Layout::default();
        let cap = |own: &ast::Attributes| if own.packed || syntax.attributes.packed { 1 } else { syntax.max_align };
        for member in members {
            let base = self.base_type(&member.specifiers)?;
            if member.declarators.is_empty()
                && matches!(&member.specifiers.base, BaseType::Record(inner) if inner.tag.is_none())
            {
                layout.add(None, base.packed(cap(&member.specifiers.attributes)), None, syntax.is_union, span)?;
            }
            for declarator in &member.declarators {
                let ty = self.declared_type(base.clone(), &member.specifiers, declarator, false)?;
                let width = declarator.bit_width.as_ref().map(|width| self.constant_integer(width)).transpose()?;
                let width = width.map(|width| u32::try_from(width).unwrap_or(u32::MAX));
                let own = [&declarator.attributes, &member.specifiers.attributes];
                let mut ty = own.iter().fold(ty, |ty, own| ty.packed(cap(own)));
                if ty.max_align != 0 {
                    if width.is_some() {
                        return Err(Fault::unsupported(declarator.span, "a bit-field in a packed struct"));
                    }
                    // Only the member's own `aligned` outlasts `packed`, and none outlasts the pragma.
                    ty.min_align = self.alignment(own[0])?.max(self.alignment(own[1])?);
                    ty.min_align = ty.min_align.min(if syntax.max_align == 0 { u32::MAX } else { syntax.max_align });
                }
                layout.add(declarator.name.clone(), ty, width, syntax.is_union, declarator.span)?;
            }
        }
        match syntax.attributes.unsupported {
            Some(what) => Err(Fault::unsupported(span, what)),
            None => Ok(layout.finish(self.alignment(&syntax.attributes)?)),
        }
    }

    fn enumeration(&mut self, syntax: &'a ast::Enum, span: Span) -> Result<Ty> {
        let Some(enumerators) = &syntax.enumerators else {
            return match syntax.tag.as_ref().and_then(|tag| self.find_tag(tag, false)) {
                Some(Tag::Enum(ty)) => Ok(ty),
                _ => Err(Fault::invalid(span, "this enum is not defined")),
            };
        };
        let (mut next, mut values) = (Ok(0), Vec::new());
        let mut fixed = syntax.underlying.as_ref().map(|specifiers| self.base_type(specifiers)).transpose()?;
        for (name, value) in enumerators {
            // Values are kept as `i64`, in which one past its range looks negative.
            if let Some(value) = value.as_ref().filter(|_| fixed.is_none())
                && self.constant_integer(value).is_ok_and(|value| value < 0)
                && self.type_of(value).is_ok_and(|ty| !ty.is_signed())
            {
                fixed = Some(Ty::size_t());
            }
            next = value.as_ref().map_or(next, |value| self.constant_integer(value));
            let symbol = next.clone().map_or_else(Symbol::Broken, |value| {
                let ty = if let Some(fixed) = &fixed {
                    fixed.clone()
                } else if i32::try_from(value).is_ok() {
                    Ty::int()
                } else {
                    Ty::integer(if value >> 32 == 0 { Rank::Int } else { Rank::Long }, value < 0)
                };
                Symbol::Enumerator(value, ty)
            });
            self.define(name, symbol);
            values.push(next.clone());
            next = next.map(|value| value.wrapping_add(1));
        }
        let values = values.into_iter().collect::<Result<Vec<i64>>>()?;
        let signed = values.iter().any(|&value| value < 0);
        let fits = |&value: &i64| if signed { i32::try_from(value).is_ok() } else { u32::try_from(value).is_ok() };
        let ty = match syntax.attributes.unsupported.or(syntax.attributes.packed.then_some("a packed enum")) {
            Some(what) => Ty::new(Kind::HostOnly { what: what.to_string(), size: None }),
            None => fixed.unwrap_or(Ty::integer(if values.iter().all(fits) { Rank::Int } else { Rank::Long }, signed)),
        };
        self.define_tag(&syntax.tag, Tag::Enum(ty.clone()));
        Ok(ty)
    }

    /// In host code, a fault waits in the symbol for a region to use it.
    pub fn declaration(&mut self, declaration: &'a ast::Declaration) -> Result<()> {
        let base = self.base_type(&declaration.specifiers);
        for declarator in &declaration.declarators {
            let Some(name) = &declarator.name else { continue };
            match base.clone().and_then(|base| self.declarator(base, &declaration.specifiers, declarator, name)) {
                Err(fault) if self.mode == Mode::Host => self.define(name, Symbol::Broken(fault)),
                result => result?,
            }
        }
        base.map(drop)
    }

    fn declarator(
        &mut self,
        base: Ty,
        specifiers: &'a ast::Specifiers,
        declarator: &'a ast::Declarator,
        name: &Name,
    ) -> Result<()> {
        let (span, initializer) = (declarator.span, declarator.initializer.as_ref());
        let mut ty = match (&specifiers.base, initializer) {
            (BaseType::Auto, Some(ast::Initializer::Expr(value))) => self.type_of(value)?.decayed().unqualified(),
            _ => self.declared_type(base, specifiers, declarator, false)?,
        };
        if let (Kind::Array(element, Length::Unknown), Some(initializer)) = (ty.kind(), initializer) {
            self.define(name, Symbol::Host { ty: ty.clone(), is_register: false, constant: None });
            let count = self.initializer_length(&ty, initializer)?;
            ty = element.array(Length::Fixed(count));
        }
        let is_static = specifiers.storage == StorageClass::Static;
        let constant = self.constant_bits(&ty, initializer);
        let symbol = match (specifiers.storage, ty.kind()) {
            (StorageClass::Typedef, _) => Symbol::Typedef(ty),
            (_, Kind::Function(signature)) => {
                let new = Function {
                    ty: ty.clone(),
                    is_static,
                    is_declare_target: false,
                    definition: None,
                    reached_from: None,
                };
                let function = self.functions.entry(name.clone()).or_insert(new);
                if signature.prototyped || !signature.params.is_empty() {
                    function.ty = ty.clone();
                }
                Symbol::Function
            }
            (storage, _) if storage == StorageClass::Extern || self.scopes.len() == 1 => {
                let (is_thread_local, residence) = (specifiers.is_thread_local, Residence::Host);
                let new = Global {
                    ty: ty.clone(),
                    is_static,
                    is_defined: false,
                    is_thread_local,
                    initializer,
                    constant,
                    residence,
                    span,
                };
                let global = self.globals.entry(name.clone()).or_insert(new);
                global.is_defined |= storage != StorageClass::Extern || initializer.is_some();
                (global.initializer, global.constant) =
                    (initializer.or(global.initializer), constant.or(global.constant));
                if !matches!(ty.kind(), Kind::Array(_, Length::Unknown)) {
                    global.ty = ty;
                }
                Symbol::Global
            }
            (storage, _) if self.mode == Mode::Host => {
                Symbol::Host { ty, is_register: storage == StorageClass::Register, constant }
            }
            (StorageClass::Static, _) => return self.static_local(name, ty, initializer, span),
            _ => {
                let place = self.new_variable(name, ty, constant, span)?;
                return initializer.map_or(Ok(()), |initializer| self.initialize(&place, initializer));
            }
        };
        self.define(name, symbol);
        Ok(())
    }

    /// The value of a `const` number with a constant initializer, which then needs no storage to be read.
    fn constant_bits(&mut self, ty: &Ty, initializer: Option<&'a ast::Initializer>) -> Option<u64> {
        let Some(ast::Initializer::Expr(expr)) = initializer.filter(|_| ty.is_const && ty.is_arithmetic()) else {
            return None;
        };
        let value = self.dry_run(|this| this.converted(expr, ty)).ok()?;
        let Repr::Scalar(value) = value.repr else { return None };
        if let ir::Expr::Const(_, bits) = self.cx.b.expr(value) { Some(bits) } else { None }
    }

    pub fn new_object(&mut self, name: &str, ty: &Ty, span: Span) -> Result<Place> {
        let b = self.b();
        let address = match (ty.scalar(), ty.kind()) {
            (Some(scalar), _) if ty.align() == scalar.size() => b.address(b.local(name, Shape::Scalar(scalar))),
            (_, Kind::Void | Kind::Function(_) | Kind::HostOnly { .. }) => return Err(ty.refusal(span)),
            _ => b.bytes(name, self.size_of(ty, span)?, ty.align(), self.cx.locate(span)),
        };
        Ok(Place::new(address, ty.clone()))
    }

    pub fn new_variable(&mut self, name: &Name, ty: Ty, constant: Option<u64>, span: Span) -> Result<Place> {
        let mut ty = ty;
        ty.min_align = ty.min_align.max(self.alignments.remove(name).unwrap_or(0));
        let place = self.new_object(name, &ty, span)?;
        self.bind(name, place.clone(), constant);
        Ok(place)
    }

    pub fn bind(&mut self, name: &Name, place: Place, constant: Option<u64>) {
        self.define(name, Symbol::Local { place, parallel_depth: self.cx.b.parallel_depth(), constant });
    }
}

//! Declarations: from specifiers and declarators to types and symbols.

use ompc_ir::{self as ir, ExprId, Shape, Type};
use ompc_parse::Name;
use ompc_parse::c::ast::{self, BaseType, Derived, StorageClass};
use ompc_source::{Fault, Span};

use super::types::{Kind, Length, Rank, Reference, Signature, Ty};
use super::{Function, Global, Lowering, Mode, Place, Repr, Residence, Symbol};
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
        self.variable_type(base, specifiers, declarator)
    }

    /// With what the initializer says of `auto`.
    fn variable_type(
        &mut self,
        base: Ty,
        specifiers: &'a ast::Specifiers,
        declarator: &'a ast::Declarator,
    ) -> Result<Ty> {
        let ty = match (&specifiers.base, &declarator.initializer) {
            (BaseType::Auto, _) if self.is_cxx() && declarator.result.is_none() => {
                self.deduced_type(specifiers, declarator)?
            }
            (BaseType::Auto, Some(ast::Initializer::Expr(value))) if !self.is_cxx() => {
                self.type_of(value)?.decayed().unqualified()
            }
            _ => self.declared_type(base, specifiers, declarator, false)?,
        };
        let is_const = specifiers.is_constexpr && !matches!(ty.kind(), Kind::Function(_));
        Ok(if is_const { ty.qualified(ast::Qualifiers { is_const, ..Default::default() }) } else { ty })
    }

    /// An array parameter is a pointer, so its outermost length is no part of its type.
    pub fn parameter_type(&mut self, param: &'a ast::TypeName) -> Result<Ty> {
        if let BaseType::Auto = param.specifiers.base {
            return Err(ompc_parse::c::cxx::Feature::TemplateParameter.refusal("auto", param.specifiers.span));
        }
        let base = self.base_type(&param.specifiers)?;
        Ok(self.declared_type(base, &param.specifiers, &param.declarator, true)?.decayed())
    }

    pub fn base_type(&mut self, specifiers: &'a ast::Specifiers) -> Result<Ty> {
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
            BaseType::Record(record) => self.record(record, false, span)?,
            BaseType::Enum(enumeration) => self.enumeration(enumeration, span)?,
            BaseType::TypeOf(expr) => self.evaluated_type_of(expr, |_| true)?,
            BaseType::Type(name) => self.type_name(name)?,
            BaseType::DeclType(expr) => self.declared_type_of(expr)?,
            BaseType::Class { name, argument, feature } => {
                let argument =
                    argument.as_ref().and_then(|argument| self.dry_run(|this| this.type_name(argument)).ok());
                Ty::new(Kind::Class { name: name.clone(), argument, feature: *feature })
            }
        };
        Ok(ty.qualified(specifiers.qualifiers))
    }

    pub fn char_type(&self) -> Ty {
        Ty::integer(Rank::PlainChar, self.options.char_is_signed)
    }

    pub fn declared_type(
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
        if let Some(result) = &declarator.result {
            ty = self.type_name(result)?;
        }
        for (index, derived) in declarator.derived.iter().enumerate() {
            ty = match derived {
                Derived::Pointer(qualifiers) => ty.pointer().qualified(*qualifiers),
                Derived::Reference { is_rvalue } => {
                    let stays_rvalue = *is_rvalue && ty.reference != Some(Reference::Lvalue);
                    Ty { reference: Some(if stays_rvalue { Reference::Rvalue } else { Reference::Lvalue }), ..ty }
                }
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

    pub fn alignment(&mut self, attributes: &'a ast::Attributes) -> Result<u32> {
        attributes.alignments.iter().try_fold(0, |align: u32, expr| match u32::try_from(self.constant_integer(expr)?) {
            Ok(value) if value == 0 || value.is_power_of_two() => Ok(align.max(value)),
            _ => Err(Fault::invalid(expr.span, "an alignment must be a power of two")),
        })
    }

    fn array_length(&mut self, element: &Ty, length: &'a ast::Expr) -> Result<Length> {
        let b = self.b();
        let is_variable = matches!(element.kind(), Kind::Array(_, Length::Host | Length::Device(_)));
        if self.mode != Mode::Device {
            // A C compiler takes `const int n` for a variable here, so this must too.
            let mut names_variable = false;
            length.walk(&mut |expr| {
                names_variable |= matches!(
                    expr.name().and_then(|name| self.lookup(name)),
                    Some(Symbol::Host { .. } | Symbol::Global)
                );
            });
            return match self.constant_integer(length).map(u64::try_from) {
                Ok(Ok(count)) if !is_variable && (!names_variable || self.is_cxx()) => Ok(Length::Fixed(count)),
                Err(fault) if self.scopes.len() == 1 && !self.is_cxx() => Err(fault),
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

    /// In host code, a fault waits in the symbol for a region to use it.
    pub fn declaration(&mut self, declaration: &'a ast::Declaration) -> Result<()> {
        if let (BaseType::Record(record), []) = (&declaration.specifiers.base, &declaration.declarators[..]) {
            return self.record(record, true, declaration.specifiers.span).map(drop);
        }
        let base = self.base_type(&declaration.specifiers);
        for declarator in &declaration.declarators {
            let Some(name) = &declarator.name else { continue };
            match base.clone().and_then(|base| self.declarator(base, &declaration.specifiers, declarator, name)) {
                Err(fault) if self.is_cxx() && matches!(declarator.derived.last(), Some(Derived::Function { .. })) => {
                    self.overloads.unread.insert(name.clone(), fault);
                }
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
        let mut ty = self.variable_type(base, specifiers, declarator)?;
        if let (Kind::Array(element, Length::Unknown), Some(initializer)) = (ty.kind(), initializer) {
            self.define(name, Symbol::Host { ty: ty.clone(), is_register: false, constant: None });
            let count = self.initializer_length(&ty, initializer)?;
            let min_align = ty.min_align;
            ty = element.array(Length::Fixed(count));
            ty.min_align = min_align;
        }
        let is_static = specifiers.storage == StorageClass::Static;
        let constant = self.constant_bits(&ty, initializer);
        let symbol = match (specifiers.storage, ty.kind()) {
            (StorageClass::Typedef, kind) => {
                let record = if let Kind::Record(record) = kind { Some(&record.path) } else { None };
                record.or(ty.enumeration.as_ref().map(|it| &it.path)).map(|path| path.get_or_init(|| name.clone()));
                // Only a typedef's attribute can make a type less aligned.
                let asked = self.alignment(&specifiers.attributes)?.max(self.alignment(&declarator.attributes)?);
                Symbol::Typedef(if asked < ty.natural_align() { ty.packed(asked) } else { ty })
            }
            (_, Kind::Function(_)) if self.is_cxx() && ty.reference.is_none() => {
                self.declare_overload(name, ty, specifiers, declarator);
                Symbol::Function
            }
            (storage, _) if ty.reference.is_some() && (storage != StorageClass::None || self.scopes.len() == 1) => {
                return Err(Fault::unsupported(span, "a static or global reference in device code"));
            }
            (_, Kind::Function(signature)) if !self.is_cxx() => {
                let new = Function::declared(ty.clone(), is_static);
                let function = self.functions.entry(name.clone()).or_insert(new);
                if signature.prototyped || !signature.params.is_empty() {
                    function.ty = ty.clone();
                }
                Symbol::Function
            }
            (storage, _) if storage == StorageClass::Extern || self.scopes.len() == 1 => {
                let (is_thread_local, residence) = (specifiers.is_thread_local, Residence::Host);
                let (symbol, is_static) = if self.is_cxx() {
                    super::cxx::variable_symbol(name, &ty, specifiers, declarator)
                } else {
                    (name.to_string(), is_static)
                };
                let new = Global {
                    ty: ty.clone(),
                    is_static,
                    symbol,
                    is_constexpr: specifiers.is_constexpr,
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
            _ if specifiers.is_thread_local => return Err(super::statics::thread_local(name, span)),
            (StorageClass::Static, _) => return self.static_local(name, ty, initializer, span),
            _ if ty.reference.is_some() => return self.reference_variable(name, ty, initializer, span),
            _ => {
                let place = self.new_variable(name, ty, constant, span)?;
                return match initializer {
                    Some(initializer) => self.initialize(&place, initializer),
                    None => self.give_defaults(&place, span),
                };
            }
        };
        self.define(name, symbol);
        Ok(())
    }

    /// The value of a `const` number with a constant initializer, which then needs no storage to be read.
    fn constant_bits(&mut self, ty: &Ty, initializer: Option<&'a ast::Initializer>) -> Option<u64> {
        self.bits_of(ty, initializer.filter(|_| ty.is_const && ty.is_arithmetic() && ty.reference.is_none())?)
    }

    pub fn bits_of(&mut self, ty: &Ty, initializer: &'a ast::Initializer) -> Option<u64> {
        let expr = match initializer {
            ast::Initializer::Expr(expr) => expr,
            ast::Initializer::List(entries, _) if let [(_, ast::Initializer::Expr(expr))] = &entries[..] => expr,
            _ => return None,
        };
        let value = self.dry_run(|this| this.converted(expr, ty)).ok()?;
        let Repr::Scalar(value) = value.repr else { return None };
        if let ir::Expr::Const(_, bits) = self.cx.b.expr(value) { Some(bits) } else { None }
    }

    pub fn new_object(&mut self, name: &str, ty: &Ty, span: Span) -> Result<Place> {
        let (b, ty) = (self.b(), &ty.unpacked());
        let address = match (ty.scalar(), ty.kind()) {
            (Some(scalar), _) if ty.align() == scalar.size() => b.address(b.local(name, Shape::Scalar(scalar))),
            (_, Kind::Void | Kind::Function(_) | Kind::HostOnly { .. }) => return Err(ty.refusal(span)),
            _ if !self.dry
                && let Some(fault) = super::cxx::unmakeable(ty, span) =>
            {
                return Err(fault);
            }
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

//! Fortran's types, and derived types as gfortran lays them out.

use std::fmt;
use std::rc::Rc;

use ompc_abi::descriptor;
use ompc_ir::{ExprId, OwnedPart, Type};
use ompc_parse::Name;
use ompc_parse::fortran::ast::{Attribute, Expr, ExprKind, Intrinsic, TypeDefinition, TypeSpec};
use ompc_source::{Fault, Span};

use super::scope::{Entity, EntityId, Role, ScopeId};
use super::{Indirection, Lowering};
use crate::Result;
use crate::omp::Element;

#[derive(Clone, PartialEq)]
pub enum Ty {
    Integer(Type),
    Real(Type),
    Complex(Type),
    Logical(Type),
    /// The length belongs to each object.
    Character,
    Derived(Rc<Derived>),
    /// `c_ptr` or `c_funptr`.
    Address,
    /// Has a size, but no device has its arithmetic.
    HostOnly(&'static str, u64),
}

pub struct Derived {
    /// The same however the type was reached.
    identity: String,
    pub name: Name,
    pub entity: EntityId,
    pub parent: Option<Rc<Derived>>,
    /// The parent's come first.
    pub components: Vec<Component>,
    pub size: u64,
    pub align: u32,
}

#[derive(Clone)]
pub struct Component {
    pub name: Name,
    pub entity: EntityId,
    pub offset: u64,
}

impl PartialEq for Derived {
    fn eq(&self, other: &Derived) -> bool {
        self.identity == other.identity
    }
}

impl Derived {
    pub fn ancestry(self: &Rc<Derived>) -> impl Iterator<Item = &Rc<Derived>> {
        std::iter::successors(Some(self), |derived| derived.parent.as_ref())
    }
}

impl Ty {
    /// The IR type in memory, for those that are one scalar.
    pub fn scalar(&self) -> Option<Type> {
        match self {
            Ty::Integer(ty) | Ty::Real(ty) | Ty::Logical(ty) => Some(*ty),
            Ty::Address => Some(Type::Ptr),
            _ => None,
        }
    }

    /// Of one character, for text.
    pub fn size(&self) -> u64 {
        match self {
            Ty::Complex(part) => 2 * u64::from(part.size()),
            Ty::Derived(derived) => derived.size,
            Ty::HostOnly(_, size) => *size,
            _ => self.scalar().map_or(1, Type::size).into(),
        }
    }

    pub fn align(&self) -> u32 {
        match self {
            Ty::Complex(part) => part.size(),
            Ty::Derived(derived) => derived.align,
            _ => self.size().min(16) as u32,
        }
    }

    pub fn kind(&self) -> i64 {
        if let Ty::HostOnly(_, size) = self { (*size).min(16) as i64 } else { self.align().into() }
    }

    pub fn is_numeric(&self) -> bool {
        matches!(self, Ty::Integer(_) | Ty::Real(_) | Ty::Complex(_))
    }

    pub fn element(&self) -> Element {
        match *self {
            Ty::Integer(ty) => Element::Integer { ty, signed: true },
            Ty::Real(ty) => Element::Float(ty),
            Ty::Complex(ty) => Element::Complex(ty),
            Ty::Logical(ty) => Element::Logical(ty),
            _ => Element::Other,
        }
    }

    pub fn of_kind(base: Intrinsic, kind: i64, span: Span) -> Result<Ty> {
        let (integer, real) =
            (Type::integer(kind as u64), [Type::F32, Type::F64].into_iter().find(|ty| i64::from(ty.size()) == kind));
        Ok(match (base, integer, real) {
            (Intrinsic::Integer, Some(ty), _) => Ty::Integer(ty),
            (Intrinsic::Logical, Some(ty), _) => Ty::Logical(ty),
            (Intrinsic::Real | Intrinsic::DoublePrecision, _, Some(ty)) => Ty::Real(ty),
            (Intrinsic::Complex | Intrinsic::DoubleComplex, _, Some(ty)) => Ty::Complex(ty),
            (Intrinsic::Character, ..) if kind == 1 => Ty::Character,
            (Intrinsic::Character, ..) => return Err(Fault::unsupported(span, "a wide character in device code")),
            (Intrinsic::Integer | Intrinsic::Logical, ..) if kind == 16 => Ty::HostOnly("a 128-bit integer", 16),
            (Intrinsic::Real | Intrinsic::DoublePrecision, ..) if kind > 8 => {
                Ty::HostOnly("extended or quadruple precision", 16)
            }
            (Intrinsic::Complex | Intrinsic::DoubleComplex, ..) if kind > 8 => {
                Ty::HostOnly("extended or quadruple precision", 32)
            }
            _ => return Err(Fault::invalid(span, format!("there is no kind {kind} of this type"))),
        })
    }

    /// Why a value of this type cannot be used at `span`.
    pub fn refusal(&self, span: Span) -> Fault {
        match self {
            Ty::HostOnly(what, _) => Fault::unsupported(span, format!("{what} in device code")),
            _ => Fault::invalid(span, format!("a value of type `{self}` cannot be used here")),
        }
    }
}

/// As it would be declared.
impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ty::Integer(_) => write!(f, "integer({})", self.kind()),
            Ty::Real(_) => write!(f, "real({})", self.kind()),
            Ty::Complex(_) => write!(f, "complex({})", self.kind()),
            Ty::Logical(_) => write!(f, "logical({})", self.kind()),
            Ty::Character => write!(f, "character"),
            Ty::Derived(derived) => write!(f, "type({})", derived.name),
            Ty::Address => write!(f, "type(c_ptr)"),
            Ty::HostOnly(what, _) => write!(f, "{what}"),
        }
    }
}

impl Entity<'_> {
    pub fn indirection(&self) -> Option<Indirection> {
        let pointer = self.has(Attribute::Pointer).then_some(Indirection::Pointer);
        pointer.or(self.has(Attribute::Allocatable).then_some(Indirection::Allocatable))
    }

    pub fn is_polymorphic(&self) -> bool {
        matches!(self.type_spec, Some(TypeSpec::Derived { is_polymorphic: true, .. }))
    }

    /// The size of its descriptor or pointer.
    pub fn descriptor_size(&self) -> u64 {
        if self.rank() == 0 { 8 } else { descriptor::size(self.rank() as u64) }
    }
}

/// The bounds of one dimension of a declaration.
pub fn declared_bounds(dimension: &Expr) -> (Option<&Expr>, Option<&Expr>) {
    match &dimension.kind {
        ExprKind::Range(lower, upper, _) => (lower.as_deref(), upper.as_deref()),
        _ => (None, Some(dimension)),
    }
}

impl<'a> Lowering<'_, 'a> {
    pub fn default_integer(&self) -> Ty {
        Ty::Integer(if self.options.integer_kind == 8 { Type::I64 } else { Type::I32 })
    }

    pub fn default_logical(&self) -> Ty {
        Ty::Logical(if self.options.integer_kind == 8 { Type::I64 } else { Type::I32 })
    }

    pub fn intrinsic_type(&mut self, base: Intrinsic, kind: Option<&'a Expr>, span: Span) -> Result<Ty> {
        let kind = match (kind, base) {
            (Some(kind), _) => self.constant_integer(kind)?,
            (None, Intrinsic::Integer | Intrinsic::Logical) => self.options.integer_kind,
            (None, Intrinsic::Real | Intrinsic::Complex) => self.options.real_kind,
            (None, Intrinsic::DoublePrecision | Intrinsic::DoubleComplex) => self.options.double_kind,
            (None, Intrinsic::Character) => 1,
        };
        Ty::of_kind(base, kind, span)
    }

    pub fn spec_type(&mut self, spec: &'a TypeSpec, span: Span) -> Result<Ty> {
        match spec {
            TypeSpec::Intrinsic { base, kind, .. } => self.intrinsic_type(*base, kind.as_deref(), span),
            TypeSpec::Derived { name, .. } => match self.lookup_from(self.scope, "%", name).first() {
                Some(&(_, id)) => self.type_of(id),
                None => Err(self.resolve(name, span).err().unwrap_or(Fault::new(
                    "undeclared",
                    span,
                    format!("`{name}` is not a type"),
                ))),
            },
            TypeSpec::Procedure(_) => Ok(Ty::HostOnly("a procedure pointer", 8)),
            TypeSpec::Unsupported(what) => Err(Fault::unsupported(span, format!("{what} in device code"))),
        }
    }

    /// The declaration that gives an entity its type, and the scope to read it in.
    pub fn declared_spec(&self, id: EntityId) -> Result<Option<(&'a TypeSpec, ScopeId)>> {
        let entity = &self.entities[id];
        let implicit = || {
            self.implicit_type(entity.scope, &entity.name).map_err(|fault| {
                if fault.span == Span::default() { Fault { span: entity.span, ..fault } } else { fault }
            })
        };
        entity.type_spec.map_or_else(implicit, |spec| Ok(Some((spec, entity.scope))))
    }

    /// Runs `work` unless it is already under way for this entity.
    pub fn once<T>(&mut self, id: EntityId, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let entity = &self.entities[id];
        if self.resolving.iter().filter(|&&other| other == id).count() > 2 {
            return Err(Fault::invalid(entity.span, format!("`{}` is defined in terms of itself", entity.name)));
        }
        self.resolving.push(id);
        let result = self.within(entity.scope, work);
        self.resolving.pop();
        result
    }

    pub fn type_of(&mut self, id: EntityId) -> Result<Ty> {
        if let Some(ty) = self.types.get(&id) {
            return Ok(ty.clone());
        }
        let Entity { role, span, name, .. } = self.entities[id].clone();
        let ty = self.once(id, |this| match (role, this.declared_spec(id)) {
            (Role::Type(definition), _) => Ok(Ty::Derived(Rc::new(this.lay_out(id, definition)?))),
            (Role::Builtin(_), _) => Ok(Ty::Address),
            (Role::Enumerator(_), _) => Ok(Ty::Integer(Type::I32)),
            (Role::Broken(fault), _) | (_, Err(fault)) => Err(fault),
            (_, Ok(Some((spec, scope)))) => this.within(scope, |this| this.spec_type(spec, span)),
            (_, Ok(None)) => this.intrinsic_type(
                if name.starts_with(|c| ('i'..='n').contains(&c)) { Intrinsic::Integer } else { Intrinsic::Real },
                None,
                span,
            ),
        })?;
        self.types.insert(id, ty.clone());
        Ok(ty)
    }

    /// A character entity's declared length: `None` where it is assumed or deferred.
    pub fn declared_length(&mut self, id: EntityId) -> Result<Option<ExprId>> {
        let spec_length = match self.declared_spec(id)? {
            Some((TypeSpec::Intrinsic { length, .. }, _)) => length.as_deref(),
            _ => None,
        };
        match self.entities[id].length.or(spec_length) {
            None => Ok(Some(self.cx.b.i64(1))),
            Some(Expr { kind: ExprKind::Star | ExprKind::Range(..), .. }) => Ok(None),
            Some(length) => {
                let value = self.within(self.entities[id].scope, |this| this.specification_value(length))?;
                Ok(Some(self.cx.b.keep(self.cx.b.max(value, self.cx.b.i64(0)))))
            }
        }
    }

    /// The module that defines an entity and its name there, wherever it was read from.
    pub fn defining_name(&self, id: EntityId) -> (Option<Name>, Name) {
        let entity = &self.entities[id];
        let scope = &self.scopes[entity.scope];
        match scope.file.and_then(|file| file.origins.get(&entity.name)) {
            Some((module, name)) => (Some(module.clone()), name.clone()),
            None => (scope.module.clone(), entity.name.clone()),
        }
    }

    fn lay_out(&mut self, id: EntityId, definition: &'a TypeDefinition) -> Result<Derived> {
        let Entity { scope, span, .. } = self.entities[id];
        definition.fault.clone().map_or(Ok(()), Err)?;
        let parent = definition.parent.as_ref().and_then(|name| self.lookup_from(scope, "%", name).first().copied());
        let parent = match (parent.map(|(_, parent)| self.type_of(parent)).transpose()?, &definition.parent) {
            (Some(Ty::Derived(parent)), _) => Some(parent),
            (_, Some(name)) => return Err(Fault::new("undeclared", span, format!("`{name}` is not a type"))),
            _ => None,
        };
        let (mut size, mut align, mut components) =
            parent.as_ref().map_or((0, 1, Vec::new()), |p| (p.size, p.align, p.components.clone()));
        let mut hidden_lengths = 0;
        for (declaration, declared) in
            definition.components.iter().flat_map(|d| d.entities.iter().map(move |entity| (d, entity)))
        {
            let mut entity = Entity { name: declared.name.clone(), scope, span: declared.span, ..Entity::default() };
            entity.absorb(declaration, declared);
            let component = self.entities.len();
            self.entities.push(entity.clone());
            let (bytes, alignment) = if entity.indirection().is_some() {
                let is_text = matches!(entity.type_spec, Some(TypeSpec::Intrinsic { base: Intrinsic::Character, .. }));
                hidden_lengths +=
                    u64::from(is_text && self.statically(|this| this.declared_length(component))?.is_none());
                let is_unlimited = matches!(entity.type_spec, Some(TypeSpec::Unsupported(_)));
                (entity.descriptor_size() + if is_unlimited { 16 } else { 8 * u64::from(entity.is_polymorphic()) }, 8)
            } else {
                (self.constant_size(component)?, self.type_of(component)?.align())
            };
            let offset = size.next_multiple_of(alignment.into());
            components.push(Component { name: entity.name, entity: component, offset });
            (size, align) = (offset + bytes, align.max(alignment));
        }
        let (module, name) = self.defining_name(id);
        let identity = format!("{}.{name}", module.unwrap_or_default());
        Ok(Derived {
            identity,
            name,
            entity: id,
            parent,
            components,
            size: size.next_multiple_of(align.into()) + 8 * hidden_lengths,
            align,
        })
    }

    /// The bytes of a variable or component whose bounds and length are constant.
    pub fn constant_size(&mut self, id: EntityId) -> Result<u64> {
        let Entity { span, ref name, .. } = self.entities[id];
        let fault = Fault::invalid(span, format!("`{name}` needs a constant size here"));
        self.statically(|this| {
            let object = this.phantom(id)?;
            this.cx
                .b
                .as_int(this.byte_size(&object))
                .filter(|size| (0..1 << 48).contains(size))
                .map(|size| size as u64)
                .ok_or(fault)
        })
    }

    /// The allocatable components within a type, which a map of it takes along.
    pub fn owned_parts(&mut self, ty: &Ty, span: Span) -> Result<Vec<OwnedPart>> {
        let Ty::Derived(derived) = ty else { return Ok(Vec::new()) };
        if self.resolving.contains(&derived.entity) {
            return Err(Fault::unsupported(span, format!("mapping the recursive type `{}` whole", derived.name)));
        }
        self.once(derived.entity, |this| {
            let mut parts = Vec::new();
            for Component { name, entity: id, offset } in &derived.components {
                let entity = this.entities[*id].clone();
                if entity.has(Attribute::Pointer) {
                    continue;
                }
                // Device code cannot use what it has no type or length for, so that stays on the host.
                let length =
                    |this: &mut Self| Ok(this.declared_length(*id)?.and_then(|length| this.cx.b.as_int(length)));
                let (Ok(ty), false) = (this.type_of(*id), entity.is_polymorphic()) else { continue };
                let Some(length) = (if ty == Ty::Character { this.statically(length)? } else { Some(1) }) else {
                    continue;
                };
                let (inner, element_size) = (this.owned_parts(&ty, span)?, ty.size() * length as u64);
                if entity.has(Attribute::Allocatable) {
                    parts.push(OwnedPart {
                        name: name.to_string(),
                        offset: *offset,
                        rank: entity.rank() as u32,
                        element_size,
                        parts: inner,
                    });
                } else if !inner.is_empty() {
                    for start in (0..this.constant_size(*id)?).step_by(element_size as usize) {
                        let placed = |part: &OwnedPart| OwnedPart {
                            name: format!("{name}%{}", part.name),
                            offset: offset + start + part.offset,
                            ..part.clone()
                        };
                        parts.extend(inner.iter().map(placed));
                    }
                }
            }
            Ok(parts)
        })
    }
}

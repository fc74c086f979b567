//! Names, subscripts, sections, components and substrings.

use std::rc::Rc;

use ompc_ir::{ExprId, Type};
use ompc_parse::Name;
use ompc_parse::fortran::ast::{Argument, Attribute, Expr, ExprKind};
use ompc_source::{Fault, Span};

use super::arrays::{Computed, Source};
use super::intrinsic_modules::builtin_integer;
use super::scope::Role;
use super::types::{Component, Ty};
use super::{Dim, Indirection, Lowering, Object, Repr, Value};
use crate::Result;

impl<'a> Lowering<'_, 'a> {
    /// Something that can be assigned to.
    pub fn object(&mut self, expr: &'a Expr) -> Result<Object> {
        self.value(expr)?.object().cloned().ok_or_else(|| Fault::invalid(expr.span, "expected a variable"))
    }

    pub fn named(&mut self, name: &Name, span: Span) -> Result<Value> {
        let (b, id) = (self.b(), self.resolve(name, span)?);
        let entity = &self.entities[id];
        match &entity.role {
            Role::Enumerator(_) => self.named_constant(id),
            Role::Object if entity.has(Attribute::Parameter) => self.named_constant(id),
            Role::Object if entity.has(Attribute::Volatile) && !self.is_static => self
                .variable(id, name, span)
                .inspect(|value| value.object().into_iter().for_each(|it| b.flush_for(it.address))),
            Role::Object | Role::Associate(_) => self.variable(id, name, span),
            Role::Builtin(builtin) => match (builtin_integer(builtin), &**builtin) {
                (Some(value), _) => Ok(Value::number(Ty::Integer(Type::I32), b.int(Type::I32, value))),
                (_, "c_null_ptr" | "c_null_funptr") => Ok(Value::number(Ty::Address, b.null())),
                (_, "c_null_char") => Ok(self.text_literal(vec![0])),
                (_, "c_new_line") => Ok(self.text_literal(vec![b'\n'])),
                _ => Err(Fault::unsupported(span, format!("`{name}` in device code"))),
            },
            _ => Err(Fault::invalid(span, format!("`{name}` is not a variable"))),
        }
    }

    /// `base(args)`, whatever that turns out to be.
    pub fn applied(&mut self, base: &'a Expr, args: &'a [Argument], span: Span) -> Result<Value> {
        let is_range = matches!(args, [Argument { value: Expr { kind: ExprKind::Range(..), .. }, .. }]);
        let is_data = match &base.kind {
            ExprKind::Name(name) => {
                let entity =
                    self.lookup(name).map(|id| &self.entities[id]).filter(|_| self.lookup_marked("@", name).is_empty());
                is_range
                    || entity
                        .is_some_and(|entity| entity.dimensions.is_some() || matches!(entity.role, Role::Associate(_)))
            }
            ExprKind::Component(owner, name) => self.binding_owner(owner, name)?.is_none(),
            _ => true,
        };
        if !is_data {
            return self
                .reference(base, args, true, span)?
                .ok_or_else(|| Fault::invalid(span, "a subroutine has no value"));
        }
        if let ExprKind::Component(owner, name) = &base.kind {
            let mut part = |this: &mut Self, owner: &Value| {
                let component = this.component_value(owner, name, base.span)?;
                let component = this.passed_component(base, component)?;
                this.subscripted(&component, base, args, span)
            };
            let owner = self.value(owner)?;
            return if owner.rank() > 0 { self.part_of_each(&owner, span, &mut part) } else { part(self, &owner) };
        }
        let value = self.value(base)?;
        self.subscripted(&value, base, args, span)
    }

    /// The array of one scalar part of each element, which `part` finds in the first.
    fn part_of_each(
        &mut self,
        array: &Value,
        span: Span,
        part: &mut dyn FnMut(&mut Self, &Value) -> Result<Value>,
    ) -> Result<Value> {
        let (b, (elements, vectors)) = (
            self.b(),
            match &array.repr {
                Repr::Computed(computed) if let Source::Gathered(section, vectors) = &computed.source => {
                    (section.clone(), Some(vectors.clone()))
                }
                _ => (self.in_memory(array, span)?, None),
            },
        );
        let first = part(self, &elements.part(elements.address, Vec::new(), true).into())?;
        let Some(first) = first.object().filter(|first| first.dims.is_empty() && first.indirection.is_none()) else {
            return Err(Fault::invalid(span, "this part of each element of an array is not a plain scalar"));
        };
        let dims = elements.dims.iter().map(|dim| Dim { lower: b.i64(1), ..*dim }).collect();
        let parts = first.part(first.address, dims, false);
        let Some(vectors) = vectors else { return Ok(parts.into()) };
        let (ty, length) = (parts.ty.clone(), parts.length);
        let computed = Computed { extents: array.extents(), length, source: Source::Gathered(parts, vectors) };
        Ok(Value { ty, repr: Repr::Computed(Rc::new(computed)) })
    }

    fn subscripted(&mut self, value: &Value, base: &'a Expr, args: &'a [Argument], span: Span) -> Result<Value> {
        if value.rank() > 0 && matches!(base.kind, ExprKind::Apply(..)) {
            return self.part_of_each(value, span, &mut |this, first| this.subscripted(first, base, args, span));
        }
        let object = self.in_memory(value, span)?;
        match args {
            [Argument { value: Expr { kind: ExprKind::Range(first, last, None), .. }, .. }]
                if object.dims.is_empty() =>
            {
                self.substring(&object, first.as_deref(), last.as_deref(), span).map(Value::from)
            }
            _ if args.len() == object.dims.len() => self.section(&object, args),
            _ => {
                Err(Fault::invalid(span, format!("this has rank {}, but {} subscripts", object.dims.len(), args.len())))
            }
        }
    }

    fn substring(
        &mut self,
        text: &Object,
        first: Option<&'a Expr>,
        last: Option<&'a Expr>,
        span: Span,
    ) -> Result<Object> {
        let (b, length) = (self.b(), text.length.ok_or_else(|| text.ty.refusal(span))?);
        // `s(i:i)` has a constant length, so its temporaries need no allocation.
        let is_one =
            first.zip(last).is_some_and(|(first, last)| self.tree.text(first.span) == self.tree.text(last.span));
        let (first, last) =
            (first.map_or(Ok(b.i64(1)), |e| self.integer(e))?, last.map_or(Ok(length), |e| self.integer(e))?);
        let length = if is_one { b.i64(1) } else { self.extent_between(first, last) };
        let mut part = text.part(b.offset(text.address, b.sub(first, b.i64(1))), Vec::new(), true);
        part.origin.iter_mut().for_each(|origin| origin.pattern += &self.tree.text(span));
        Ok(Object { length: Some(length), ..part })
    }

    fn section(&mut self, array: &Object, args: &'a [Argument]) -> Result<Value> {
        let b = self.b();
        // The lower bounds are summed apart, so that their share can be worked out once.
        let (mut origin, mut distance) = (b.i64(0), b.i64(0));
        let (mut dims, mut vectors, mut pattern) = (Vec::new(), Vec::new(), String::new());
        let (mut is_contiguous, mut all_whole) = (array.is_contiguous, true);
        for (dim, Argument { value: subscript, .. }) in array.dims.iter().zip(args) {
            let first = if let ExprKind::Range(first, last, step) = &subscript.kind {
                let mut bound = |expr: &'a Option<Box<Expr>>, default| {
                    expr.as_deref().map_or(Ok(default), |expr| Ok(b.keep(self.integer(expr)?)))
                };
                let is_whole = first.is_none() && last.is_none() && step.is_none();
                let (first, last, step) = (
                    bound(first, dim.lower)?,
                    bound(last, b.sub(b.add(dim.lower, dim.extent), b.i64(1)))?,
                    bound(step, b.i64(1))?,
                );
                let extent = if is_whole { dim.extent } else { self.trip_count(first, last, step) };
                dims.push(Dim { lower: b.i64(1), extent, stride: b.mul(dim.stride, step) });
                vectors.push(None);
                is_contiguous &= all_whole && b.as_int(step) == Some(1);
                all_whole &= is_whole;
                pattern += &self.tree.text(subscript.span);
                first
            } else {
                all_whole = false;
                let value = self.value(subscript)?;
                if let [extent] = value.extents()[..] {
                    dims.push(Dim { lower: b.i64(1), extent, stride: dim.stride });
                    vectors.push(Some(value));
                    pattern += &self.tree.text(subscript.span);
                    b.i64(0)
                } else {
                    self.index(&value, subscript.span)?
                }
            };
            pattern += ",";
            origin = b.sub(origin, b.mul(dim.lower, dim.stride));
            distance = b.add(distance, b.mul(first, dim.stride));
        }
        let is_contiguous = is_contiguous || dims.is_empty();
        let mut part = array.part(b.offset(b.offset(array.address, origin), distance), dims, is_contiguous);
        if !pattern.chars().all(|c| matches!(c, ',' | ':')) || part.dims.len() != array.dims.len() {
            // The depth tells `a%x(1)` from `a(1)%x`.
            part.origin.iter_mut().for_each(|it| it.pattern += &format!("{}({pattern})", it.components.len()));
        }
        if vectors.iter().all(Option::is_none) {
            return Ok(part.into());
        }
        let extents = part.dims.iter().map(|dim| dim.extent).collect();
        Ok(Value {
            ty: part.ty.clone(),
            repr: Repr::Computed(Rc::new(Computed {
                extents,
                length: part.length,
                source: Source::Gathered(part, vectors),
            })),
        })
    }

    /// The element at indices that count from zero.
    pub fn element_of(&self, array: &Object, index: &[ExprId]) -> Object {
        let b = &self.cx.b;
        let distance =
            array.dims.iter().zip(index).fold(b.i64(0), |sum, (dim, &index)| b.add(sum, b.mul(index, dim.stride)));
        array.part(b.offset(array.address, distance), Vec::new(), true)
    }

    pub fn component(&mut self, owner: &'a Expr, name: &Name, span: Span) -> Result<Value> {
        self.value(owner).and_then(|value| self.component_value(&value, name, span))
    }

    pub fn component_value(&mut self, value: &Value, name: &Name, span: Span) -> Result<Value> {
        let b = self.b();
        match (&**name, &value.ty) {
            (_, Ty::Derived(_)) => {}
            ("kind", ty) => return self.integer_of_kind(b.i64(ty.kind()), None, span),
            ("len", _) => return self.integer_of_kind(self.length_of(value, span)?, None, span),
            _ => {}
        }
        if value.rank() > 0 {
            return self.part_of_each(value, span, &mut |this, first| this.component_value(first, name, span));
        }
        let object = self.in_memory(value, span)?;
        let view = |ty: Ty, offset: u64| {
            let mut part =
                Object { ty, is_polymorphic: false, ..object.part(b.field(object.address, offset), Vec::new(), true) };
            part.origin.iter_mut().for_each(|origin| origin.pattern += name);
            Ok(part.into())
        };
        match (&object.ty, &**name) {
            (Ty::Complex(part), "re") => view(Ty::Real(*part), 0),
            (Ty::Complex(part), "im") => view(Ty::Real(*part), part.size().into()),
            (Ty::Derived(derived), _) => match derived.components.iter().find(|component| component.name == *name) {
                Some(component) => self.component_of(&object, component, span).map(Value::from),
                None => match derived.ancestry().skip(1).find(|parent| parent.name == *name) {
                    Some(parent) => view(Ty::Derived(parent.clone()), 0),
                    None => Err(Fault::invalid(span, format!("`{}` has no component `{name}`", object.ty))),
                },
            },
            (ty, _) => Err(ty.refusal(span)),
        }
    }

    /// `owner` is a scalar.
    pub fn component_of(&mut self, owner: &Object, component: &Component, span: Span) -> Result<Object> {
        let (b, entity) = (self.b(), self.entities[component.entity].clone());
        let shape = self.phantom(component.entity)?;
        if entity.is_polymorphic() || shape.length.is_some_and(|length| b.as_int(length).is_none()) {
            return Err(Fault::unsupported(span, "a polymorphic or deferred-length component in device code"));
        }
        let address = b.field(owner.address, component.offset);
        let mut part = match entity.indirection() {
            Some(indirection) => self.described(&shape, entity.rank(), indirection, address),
            None => Object { address, ..shape },
        };
        part.origin = owner.origin.clone();
        if let Some(origin) = &mut part.origin {
            origin.components.push(component.name.clone());
            origin.is_pointer |= entity.indirection() == Some(Indirection::Pointer);
        }
        Ok(part)
    }
}

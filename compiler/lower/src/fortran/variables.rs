//! Variables of device code: finding each one's storage, and making it.

use ompc_ir::{ExprId, Shape, Type};
use ompc_parse::Name;
use ompc_parse::fortran::ast::{self, Attribute, Expr, ExprKind, Stmt};
use ompc_source::{Fault, Span};

use super::scope::{Entity, EntityId, Role, ScopeId};
use super::types::{Ty, declared_bounds};
use super::{Dim, Indirection, Lowering, Object, Origin, Value};
use crate::Result;

/// How an array's bounds are given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bounds {
    Explicit,
    AssumedSize,
    AssumedShape,
    Deferred,
}

impl Entity<'_> {
    pub fn bounds(&self) -> Bounds {
        match self.dimensions.and_then(<[Expr]>::last).map(|last| declared_bounds(last).1) {
            _ if self.indirection().is_some() => Bounds::Deferred,
            Some(None) => Bounds::AssumedShape,
            Some(Some(Expr { kind: ExprKind::Star, .. })) => Bounds::AssumedSize,
            _ => Bounds::Explicit,
        }
    }
}

impl<'a> Lowering<'_, 'a> {
    /// `name` is what the source calls it here.
    pub fn variable(&mut self, id: EntityId, name: &Name, span: Span) -> Result<Value> {
        for index in (0..self.function.frames.len()).rev() {
            let frame = &mut self.function.frames[index];
            if let Some(value) = frame.objects.get(&id) {
                return Ok(value.clone());
            }
            if let Some(words) = frame.incoming.remove(&id) {
                let object = self.receive(id, &words)?;
                return Ok(self.settle(index, id, object));
            }
        }
        let entity = self.entities[id].clone();
        if self.is_static {
            return match entity.role {
                Role::Associate(selector) => self
                    .within(self.scopes[entity.scope].parent.unwrap_or(entity.scope), |this| this.selected(selector)),
                _ => self.phantom(id).map(|object| self.with_origin(id, object).into()),
            };
        }
        if entity.has(Attribute::Threadprivate) {
            return Err(Fault::unsupported(span, format!("the threadprivate variable `{name}` in device code")));
        }
        let is_own = self.function.own_scopes.contains(&entity.scope);
        let object = match () {
            () if !is_own && self.cx.site.is_some() && !self.is_resident(id, name) => self.capture(id, name, span)?,
            () if !is_own || self.has_static_storage(id) => self.static_variable(id, name, span)?,
            () if entity.is_equivalenced => self.equivalenced_local(id)?,
            () => {
                let shape = self.phantom(id)?;
                if !entity.has(Attribute::Pointer) && self.binds_within(&shape.ty, "(final)") {
                    return Err(Fault::unsupported(span, "a variable with a final procedure in device code"));
                }
                let object = self.new_object(&entity.name, &shape, span);
                self.give_first_value(&object, span)?;
                self.default_initialize(&object, span)?;
                object
            }
        };
        // A BLOCK's variables were all made at its start; any other lasts as long as the function.
        let is_in_block = is_own && entity.scope != self.function.scope;
        Ok(self.settle(if is_in_block { self.function.frames.len() - 1 } else { 0 }, id, object))
    }

    /// What is known of an associate name without running anything. It is never allocatable or a pointer itself.
    fn selected(&mut self, selector: &'a Expr) -> Result<Value> {
        let (b, span) = (self.b(), selector.span);
        let ExprKind::Guarded(type_spec, polymorphic) = &selector.kind else {
            let value = self.value(selector)?;
            return Ok(value.object().map_or(value.clone(), |object| self.fixed(object).into()));
        };
        let (ty, unknown) = (self.spec_type(type_spec, span)?, self.unknown(Type::I64));
        Ok(Object {
            dims: vec![Dim { lower: unknown, extent: unknown, stride: unknown }; self.declared_rank(polymorphic)?],
            is_polymorphic: matches!(**type_spec, ast::TypeSpec::Derived { is_polymorphic: true, .. }),
            ..Object::scalar(ty.clone(), (ty == Ty::Character).then_some(unknown), b.null())
        })
        .map(|object| Object { is_contiguous: object.dims.is_empty(), ..object }.into())
    }

    /// The rank of a designator, even if device code cannot have its type.
    fn declared_rank(&mut self, designator: &'a Expr) -> Result<usize> {
        let entity = match &designator.kind {
            ExprKind::Name(name) => self.lookup(name).filter(|&id| matches!(self.entities[id].role, Role::Object)),
            ExprKind::Component(owner, name) => match self.value(owner)?.ty {
                Ty::Derived(derived) => derived.components.iter().find(|it| it.name == *name).map(|it| it.entity),
                _ => None,
            },
            _ => None,
        };
        entity.map(|id| self.entities[id].rank()).map_or_else(|| Ok(self.value(designator)?.rank()), Ok)
    }

    fn settle(&mut self, frame: usize, id: EntityId, object: Object) -> Value {
        let value = Value::from(self.with_origin(id, object));
        self.function.frames[frame].objects.insert(id, value.clone());
        value
    }

    pub fn with_origin(&self, id: EntityId, object: Object) -> Object {
        Object { origin: Some(self.origin_of(id)), is_polymorphic: self.entities[id].is_polymorphic(), ..object }
    }

    pub fn origin_of(&self, id: EntityId) -> Origin {
        let entity = &self.entities[id];
        // The rule that dummies do not overlap spares a TARGET that is never passed as a copy.
        let may_be_copy = entity.has(Attribute::Contiguous) || entity.bounds() == Bounds::Explicit && entity.rank() > 0;
        // Nothing may change an INTENT(IN) dummy, by any name.
        let has_other_names = entity.has(Attribute::Target) && !entity.has(Attribute::IntentIn);
        let is_pointer = entity.has(Attribute::Pointer)
            || entity.is_equivalenced
            || matches!(entity.role, Role::Associate(_))
            || entity.is_dummy && has_other_names && entity.indirection().is_none() && !may_be_copy;
        // An associate name of the host code around a region may stand for any part of it.
        let constructs = self.ancestors(self.function.scope).take_while(|&scope| self.scopes[scope].unit.is_none());
        let mut names = constructs.flat_map(|scope| self.scopes[scope].names.values());
        let may_be_selected = names.any(|&other| matches!(self.entities[other].role, Role::Associate(_)));
        let is_target = has_other_names || entity.common.is_some() || may_be_selected;
        let is_global = entity.common.is_some() || self.scopes[entity.scope].module.is_some();
        let view = entity.common.clone().map(|block| (block, entity.scope));
        Origin { root: id, components: Vec::new(), pattern: String::new(), is_pointer, is_target, is_global, view }
    }

    /// The variables that `block` names, each with a use of it.
    pub fn variables_named(&mut self, block: &'a [Stmt]) -> Vec<(EntityId, &'a Expr)> {
        let mut found: Vec<(EntityId, &Expr)> = Vec::new();
        let mut seen = std::collections::HashSet::new();
        for (expr, is_applied) in ast::names_in(block) {
            let Some(name) = expr.name() else { continue };
            let Some(id) = (if is_applied { self.lookup(name) } else { self.resolve(name, expr.span).ok() }) else {
                continue;
            };
            let entity = &self.entities[id];
            let is_data = matches!(entity.role, Role::Object | Role::Associate(_)) && !entity.has(Attribute::Parameter);
            let is_subscripted = entity.dimensions.is_some() || matches!(entity.role, Role::Associate(_));
            if is_data
                && !entity.is_procedure()
                && (!is_applied || is_subscripted || self.type_of(id) == Ok(Ty::Character))
                && seen.insert(id)
            {
                found.push((id, expr));
            }
        }
        found
    }

    /// Makes the variables of `scope` that its statements name, before any construct could own them.
    /// Gives those that end with it.
    pub fn instantiate(&mut self, scope: ScopeId, blocks: &[&'a [Stmt]]) -> Result<Vec<Object>> {
        let mut locals = Vec::new();
        for (id, expr) in blocks.iter().flat_map(|block| self.variables_named(block)).collect::<Vec<_>>() {
            let entity = self.entities[id].clone();
            if entity.scope == scope {
                let value = self.variable(id, &entity.name, expr.span)?;
                let is_result = self.result_entity(scope) == Some(id);
                let is_owned = !entity.is_dummy && !is_result && !self.has_static_storage(id);
                locals.extend(value.object().filter(|_| is_owned).cloned());
            }
        }
        Ok(locals)
    }

    /// An entity as its declaration describes it, with nothing known of where it is.
    pub fn phantom(&mut self, id: EntityId) -> Result<Object> {
        let (b, entity, ty) = (self.b(), self.entities[id].clone(), self.type_of(id)?);
        let length = (ty == Ty::Character).then(|| self.declared_length(id)).transpose()?;
        if length == Some(None) && !self.is_static && (!entity.is_dummy || entity.indirection().is_some()) {
            return Err(Fault::unsupported(
                entity.span,
                "a character of deferred length, or a result of assumed length, in device code",
            ));
        }
        let length = length.map(|length| length.unwrap_or_else(|| self.unknown(Type::I64)));
        let object =
            Object { is_polymorphic: entity.is_polymorphic(), ..Object::scalar(ty, length, self.unknown(Type::Ptr)) };
        if let Some(indirection) = entity.indirection() {
            return Ok(self.described(&object, entity.rank(), indirection, self.unknown(Type::Ptr)));
        }
        let bounds = self.once(id, |this| {
            let bound = |this: &mut Self, dimension: &'a Expr| {
                let (lower, upper) = declared_bounds(dimension);
                let lower = lower.map_or(Ok(b.i64(1)), |lower| this.specification_value(lower))?;
                Ok(match upper {
                    None => (lower, this.unknown(Type::I64)),
                    Some(Expr { kind: ExprKind::Star, .. }) => (lower, b.i64(-1)),
                    Some(upper) => {
                        (lower, b.keep(this.specification_value(upper).map(|upper| this.extent_between(lower, upper))?))
                    }
                })
            };
            entity
                .dimensions
                .unwrap_or_default()
                .iter()
                .map(|dimension| bound(this, dimension))
                .collect::<Result<Vec<_>>>()
        })?;
        let is_contiguous = entity.bounds() != Bounds::AssumedShape || entity.has(Attribute::Contiguous);
        Ok(Object { is_contiguous, ..self.shaped(object, &bounds) })
    }

    pub fn extent_between(&self, lower: ExprId, upper: ExprId) -> ExprId {
        let b = &self.cx.b;
        b.max(b.sub(upper, b.sub(lower, b.i64(1))), b.i64(0))
    }

    pub fn element_size(&self, object: &Object) -> ExprId {
        object.length.unwrap_or_else(|| self.cx.b.size(object.ty.size()))
    }

    pub fn count(&self, extents: &[ExprId]) -> ExprId {
        extents.iter().fold(self.cx.b.i64(1), |count, &extent| self.cx.b.mul(count, extent))
    }

    pub fn byte_size(&self, object: &Object) -> ExprId {
        object.dims.iter().fold(self.element_size(object), |size, dim| self.cx.b.mul(size, dim.extent))
    }

    /// `object`, as a contiguous array with these lower bounds and extents.
    pub fn shaped(&self, object: Object, bounds: &[(ExprId, ExprId)]) -> Object {
        let mut next = self.element_size(&object);
        let dims = bounds.iter().map(|&(lower, extent)| {
            let stride = next;
            next = self.cx.b.mul(stride, extent);
            Dim { lower, extent, stride }
        });
        Object { dims: dims.collect(), is_contiguous: true, ..object }
    }

    /// A contiguous object's elements, in one dimension.
    pub fn flattened(&self, object: &Object) -> Object {
        let count = self.count(&Value::from(object.clone()).extents());
        self.shaped(object.part(object.address, Vec::new(), true), &[(self.cx.b.i64(1), count)])
    }

    pub fn temporary(&self, ty: &Ty, length: Option<ExprId>, bounds: &[(ExprId, ExprId)], span: Span) -> Object {
        let b = &self.cx.b;
        let bounds: Vec<_> = bounds.iter().map(|&(lower, extent)| (b.keep(lower), b.keep(extent))).collect();
        self.new_object(
            "",
            &self.shaped(Object::scalar(ty.clone(), length.map(|length| b.keep(length)), b.null()), &bounds),
            span,
        )
    }

    /// Fresh storage for something like `shape`: its descriptor if it has one, or else its elements.
    pub fn new_object(&self, name: &str, shape: &Object, span: Span) -> Object {
        let (b, location) = (&self.cx.b, self.cx.locate(span));
        if let (Some(indirection), Some(_)) = (shape.indirection, shape.descriptor) {
            let descriptor = match shape.dims.len() as u64 {
                0 => b.address(b.local(name, Shape::Scalar(Type::Ptr))),
                rank => b.bytes(name, b.size(ompc_abi::descriptor::size(rank)), 8, location),
            };
            b.store(descriptor, b.null());
            return self.described(shape, shape.dims.len(), indirection, descriptor);
        }
        let address = match shape.ty.scalar().filter(|_| shape.dims.is_empty()) {
            Some(scalar) => b.address(b.local(name, Shape::Scalar(scalar))),
            None => b.bytes(name, self.byte_size(shape), shape.ty.align(), location),
        };
        let bounds: Vec<_> = shape.dims.iter().map(|dim| (dim.lower, dim.extent)).collect();
        self.shaped(Object { origin: None, ..shape.part(address, Vec::new(), true) }, &bounds)
    }

    /// Gives components their default values, and leaves allocatable and pointer ones empty.
    pub fn default_initialize(&mut self, object: &Object, span: Span) -> Result<()> {
        let (Ty::Derived(derived), None) = (&object.ty, object.descriptor) else { return Ok(()) };
        if !self.has_defaults(&object.ty)? {
            return Ok(());
        }
        let value = Value::from(object.clone());
        self.each_index(&value.extents(), &mut |this, index| {
            let element = this.element_of(object, index);
            derived.components.iter().try_for_each(|component| {
                let part = this.component_of(&element, component, span);
                this.initialize_component(component.entity, element.address, component.offset, part, span)
            })
        })
    }

    /// `part` may have failed for a component that needs no more than to be null.
    pub fn initialize_component(
        &mut self,
        id: EntityId,
        owner: ExprId,
        offset: u64,
        part: Result<Object>,
        span: Span,
    ) -> Result<()> {
        let (b, entity) = (self.b(), self.entities[id].clone());
        match entity.initializer {
            _ if entity.indirection().is_some() => b.store(b.field(owner, offset), b.null()),
            Some(initializer) => {
                let (part, value) = (part?, self.within(entity.scope, |this| this.value(initializer))?);
                self.assign_object(&if value.rank() == 1 { self.flattened(&part) } else { part }, value, None, span)?;
            }
            None => self.default_initialize(&part?, span)?,
        }
        Ok(())
    }

    fn has_defaults(&mut self, ty: &Ty) -> Result<bool> {
        let Ty::Derived(derived) = ty else { return Ok(false) };
        for component in &derived.components {
            let entity = &self.entities[component.entity];
            let is_plain = entity.initializer.is_none() && entity.indirection() != Some(Indirection::Allocatable);
            if !is_plain
                || entity.indirection().is_none()
                    && self.type_of(component.entity).and_then(|ty| self.has_defaults(&ty))?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

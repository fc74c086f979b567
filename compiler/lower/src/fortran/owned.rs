//! Values with allocatable components: copying them, and freeing what they hold.

use ompc_parse::fortran::ast::Attribute;
use ompc_source::{Fault, Span};

use super::overlap::overlaps;
use super::types::Ty;
use super::{Indirection, Lowering, Object, Value};
use crate::Result;

/// How much of an original its copy takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Taken {
    /// Which components are allocated, and their bounds.
    Allocation,
    Values,
}

impl Lowering<'_, '_> {
    pub fn owns_storage(&mut self, ty: &Ty, span: Span) -> Result<bool> {
        Ok(!self.owned_parts(ty, span)?.is_empty())
    }

    /// Intrinsic assignment, for a type that owns storage.
    pub fn assign_owner(&mut self, target: &Value, mut value: Value, span: Span) -> Result<()> {
        let mut is_temporary = value.object().is_some_and(|object| object.is_sole_owner);
        let root = |value: &Value| value.object()?.origin.as_ref().map(|origin| origin.root);
        let is_apart = root(&value).is_some() && root(&value) != root(target) && !overlaps(target, &value);
        // Otherwise it may hold or lie in what the assignment frees.
        if !is_temporary && !is_apart {
            let copy = self.deep_copy(&value, span)?;
            (value, is_temporary) = (self.shaped(copy, &self.bounds_of(&value)).into(), true);
        }
        let source = self.in_memory(&value, span).map(|source| self.fixed(&source))?;
        if let Some(target) = target.object().filter(|it| it.indirection == Some(Indirection::Allocatable))
            && target.dims.len() == source.dims.len()
        {
            self.allocate_like(target, &source, span)?;
        }
        self.copy_owners(target, &source.clone().into(), Taken::Values, span)?;
        if is_temporary { self.release(&source, span) } else { Ok(()) }
    }

    /// A temporary with allocatable components of its own.
    pub fn deep_copy(&mut self, value: &Value, span: Span) -> Result<Object> {
        let bounds: Vec<_> = value.extents().into_iter().map(|extent| (self.cx.b.i64(1), extent)).collect();
        let copy = self.temporary(&value.ty, None, &bounds, span);
        self.default_initialize(&copy, span)?;
        self.copy_owners(&copy.clone().into(), value, Taken::Values, span)?;
        Ok(Object { is_sole_owner: true, ..copy })
    }

    /// Gives an allocatable the shape of `model`, unless it has that already.
    fn allocate_like(&mut self, target: &Object, model: &Object, span: Span) -> Result<()> {
        let (b, model) = (self.b(), Value::from(model.clone()));
        let reshapes = self.needs_reshaping(target, &model);
        if target.descriptor.is_none() {
            self.fail(reshapes, "this assignment would reallocate a mapped array", span);
            return Ok(());
        }
        b.when(reshapes, || {
            self.deallocate(target, span)?;
            self.allocate(target, &self.bounds_of(&model), span)?;
            self.require_allocated(target, span);
            self.default_initialize(&self.fixed(target), span)
        })
    }

    /// Copies element by element, for any type. `target` has been initialized, and is apart from `value`.
    pub fn copy_owners(&mut self, target: &Value, value: &Value, taken: Taken, span: Span) -> Result<()> {
        if !self.owns_storage(&target.ty, span)? {
            return if taken == Taken::Values { self.copy_elements(target, value, None, span) } else { Ok(()) };
        }
        self.each_index(&target.extents(), &mut |this, index| {
            let (to, from) = (this.element(target, index, span)?, this.element(value, index, span)?);
            match (to.object(), from.object()) {
                (Some(to), Some(from)) => this.copy_components(&this.fixed(to), &this.fixed(from), taken, span),
                _ => Err(Fault::invalid(span, "this cannot be assigned to")),
            }
        })
    }

    fn copy_components(&mut self, target: &Object, source: &Object, taken: Taken, span: Span) -> Result<()> {
        let (b, Ty::Derived(derived)) = (self.b(), &target.ty) else { return Ok(()) };
        let ends = derived.components.iter().skip(1).map(|next| next.offset).chain([derived.size]);
        for (component, end) in derived.components.iter().zip(ends) {
            let indirection = self.entities[component.entity].indirection();
            let holds_owner =
                indirection.is_none() && self.type_of(component.entity).and_then(|ty| self.owns_storage(&ty, span))?;
            if indirection != Some(Indirection::Allocatable) && !holds_owner {
                if taken == Taken::Values {
                    let [to, from] = [target, source].map(|object| b.field(object.address, component.offset));
                    let align = 1 << (component.offset | u64::from(derived.align)).trailing_zeros();
                    b.copy(to, from, b.size(end - component.offset), align);
                }
                continue;
            }
            let (to, from) = (self.component_of(target, component, span)?, self.component_of(source, component, span)?);
            let from = self.fixed(&from);
            let Some(descriptor) = to.descriptor else {
                self.copy_owners(&to.into(), &from.into(), taken, span)?;
                continue;
            };
            let copy = b.block(|| {
                self.allocate_like(&to, &from, span)?;
                self.describe(descriptor, &Object { address: to.address, ..from.clone() });
                self.copy_owners(&self.fixed(&to).into(), &from.clone().into(), taken, span)
            })?;
            b.branch(b.nonzero(from.address), copy, b.block(|| self.deallocate(&to, span))?);
        }
        Ok(())
    }

    /// Frees what a variable holds, as at the end of its life.
    pub fn release(&mut self, object: &Object, span: Span) -> Result<()> {
        match (object.indirection, object.descriptor) {
            (Some(Indirection::Pointer), _) => Ok(()),
            (Some(Indirection::Allocatable), Some(_)) => self.deallocate(object, span),
            _ => self.release_components(object, span),
        }
    }

    /// Those of a recursive type stay allocated.
    pub fn release_components(&mut self, object: &Object, span: Span) -> Result<()> {
        let (b, Ty::Derived(derived), Ok(true)) = (self.b(), &object.ty, self.owns_storage(&object.ty, span)) else {
            return Ok(());
        };
        b.when(b.nonzero(object.address), || {
            self.each_index(&Value::from(object.clone()).extents(), &mut |this, index| {
                let element = this.element_of(object, index);
                for component in &derived.components {
                    // Device code cannot have allocated a component that it cannot name.
                    if !this.entities[component.entity].has(Attribute::Pointer)
                        && let Ok(part) = this.component_of(&element, component, span)
                    {
                        this.release(&part, span)?;
                    }
                }
                Ok(())
            })
        })
    }
}

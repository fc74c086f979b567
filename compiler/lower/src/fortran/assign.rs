//! Assignment, which uses a temporary only where the two sides may overlap.

use ompc_ir::{Callee, Service};
use ompc_parse::fortran::ast::Expr;
use ompc_source::{Fault, Span};

use super::arrays::{Computed, Source};
use super::generic::ASSIGNMENT;
use super::overlap::overlaps;
use super::types::Ty;
use super::{Indirection, Lowering, Object, Repr, Value};
use crate::Result;

impl<'a> Lowering<'_, 'a> {
    /// With a `mask`, as within WHERE.
    pub fn assignment(&mut self, target: &'a Expr, value: Value, mask: Option<&Value>) -> Result<()> {
        self.value(target).and_then(|left| self.assignment_to(&left, value, mask, target.span))
    }

    pub fn assignment_to(&mut self, left: &Value, value: Value, mask: Option<&Value>, span: Span) -> Result<()> {
        if self.defined_assignment(left, &value, span)? {
            return mask.map_or(Ok(()), |_| Err(Fault::unsupported(span, "defined assignment within WHERE")));
        }
        if self.binds_within(&left.ty, ASSIGNMENT) || self.binds_within(&left.ty, "(final)") {
            return Err(Fault::unsupported(
                span,
                "intrinsic assignment of a type that has defined assignment or a final procedure",
            ));
        }
        self.intrinsic_assignment(left, value, mask, span)
    }

    pub fn intrinsic_assignment(&mut self, left: &Value, value: Value, mask: Option<&Value>, span: Span) -> Result<()> {
        // The subscripts that lead to an allocatable may read what reallocation frees.
        let left = &match left.object() {
            Some(object @ &Object { descriptor: Some(descriptor), indirection: Some(indirection), .. }) => {
                self.described(object, object.dims.len(), indirection, self.cx.b.keep(descriptor)).into()
            }
            _ => left.clone(),
        };
        if self.owns_storage(&left.ty, span)? {
            let refusal = Fault::unsupported(span, "assigning a value with allocatable components within WHERE");
            return if mask.is_some() { Err(refusal) } else { self.assign_owner(left, value, span) };
        }
        match left.object().filter(|object| object.indirection == Some(Indirection::Allocatable) && mask.is_none()) {
            Some(object) if value.rank() == object.dims.len() => self.assign_allocatable(object, value, span),
            _ => self.assign(left, value, mask, span),
        }
    }

    pub fn assign_object(&mut self, target: &Object, value: Value, mask: Option<&Value>, span: Span) -> Result<()> {
        self.assign(&target.clone().into(), value, mask, span)
    }

    fn assign(&mut self, target: &Value, mut value: Value, mask: Option<&Value>, span: Span) -> Result<()> {
        if value.rank() != 0 && value.rank() != target.rank() {
            return Err(Fault::invalid(span, "the two sides of this assignment differ in rank"));
        }
        if target.rank() == 0 {
            return self.copy_elements(target, &value, None, span);
        }
        value = self.kept(&value, span)?;
        let mut mask = mask.cloned();
        if let Some(unsafe_mask) = mask.take_if(|mask| overlaps(target, mask)) {
            mask = Some(self.copy_of(&unsafe_mask, span)?.into());
        }
        if overlaps(target, &value) {
            let length = self.length_of(&value, span).ok();
            let copy = self.temporary(&value.ty, length, &self.bounds_of(&value), span).into();
            self.copy_elements(&copy, &value, mask.as_ref().filter(|_| value.rank() > 0), span)?;
            value = copy;
        }
        let target = self.pinned(target, span)?;
        self.copy_elements(&target, &value, mask.as_ref(), span)
    }

    /// The same elements as `target`, which stay so while they are assigned, even in `v(v) = w`.
    fn pinned(&mut self, target: &Value, span: Span) -> Result<Value> {
        let Repr::Computed(computed) = &target.repr else { return self.kept(target, span) };
        let Source::Gathered(section, vectors) = &computed.source else { return Ok(target.clone()) };
        let mut vectors = vectors.clone();
        for vector in vectors.iter_mut().flatten().filter(|vector| overlaps(target, vector)) {
            *vector = self.copy_of(vector, span)?.into();
        }
        let extents = computed.extents.iter().map(|&extent| self.cx.b.keep(extent)).collect();
        let pinned =
            Computed { extents, length: computed.length, source: Source::Gathered(self.fixed(section), vectors) };
        Ok(Value { ty: target.ty.clone(), repr: Repr::Computed(pinned.into()) })
    }

    pub fn needs_reshaping(&self, target: &Object, value: &Value) -> ompc_ir::ExprId {
        let b = &self.cx.b;
        let differs = target.dims.iter().zip(value.extents()).map(|(dim, extent)| b.ne(dim.extent, extent));
        differs.fold(b.not(b.nonzero(target.address)), |any, differs| b.or(any, differs))
    }

    /// An allocatable takes the shape of what is assigned to it.
    fn assign_allocatable(&mut self, target: &Object, mut value: Value, span: Span) -> Result<()> {
        let b = self.b();
        let reshapes = self.needs_reshaping(target, &value);
        if target.descriptor.is_none() {
            self.fail(reshapes, "this assignment would reallocate a mapped array", span);
            return self.assign_object(target, value, None, span);
        }
        let bounds: Vec<_> =
            self.bounds_of(&value).into_iter().map(|(lower, extent)| (b.keep(lower), b.keep(extent))).collect();
        let mut reads_target = false;
        value.each_origin(&mut |read| {
            reads_target |= target.origin.as_ref().is_some_and(|origin| {
                origin.root == read.root && origin.components == read.components && origin.pattern.is_empty()
            })
        });
        // Where it reads only the whole target, the shapes agree and nothing moves.
        if overlaps(&target.clone().into(), &value) {
            value = self.copy_of(&value, span)?.into();
        } else if reads_target {
            return self.assign_object(target, value, None, span);
        }
        b.when(reshapes, || {
            let old = b.keep(target.address);
            self.allocate(target, &bounds, span)?;
            self.require_allocated(target, span);
            b.when(b.nonzero(old), || {
                b.call(Callee::Service(Service::Free), vec![old], None, self.cx.locate(span));
                Ok(())
            })
        })?;
        self.assign_object(target, value, None, span)
    }

    /// The caller has seen to any overlap.
    pub fn copy_elements(&mut self, target: &Value, value: &Value, mask: Option<&Value>, span: Span) -> Result<()> {
        let b = self.b();
        self.each_index(&target.extents(), &mut |this, index| {
            let selected = mask
                .map(|mask| this.element(mask, index, span).and_then(|flag| this.truth(&flag, span)))
                .transpose()?;
            let mut copy = || this.copy_element(target, value, index, span);
            match selected {
                Some(selected) => b.when(selected, copy),
                None => copy(),
            }
        })
    }

    pub fn copy_element(&mut self, target: &Value, value: &Value, index: &[ompc_ir::ExprId], span: Span) -> Result<()> {
        let (source, place) = (self.element(value, index, span)?, self.element(target, index, span)?);
        self.store(place.object().ok_or_else(|| Fault::invalid(span, "this cannot be assigned to"))?, &source, span)
    }

    /// Converts and stores a scalar.
    pub fn store(&self, target: &Object, value: &Value, span: Span) -> Result<()> {
        let b = &self.cx.b;
        let is_extension = matches!((&value.ty, &target.ty), (Ty::Derived(from), Ty::Derived(to)) if from.ancestry().any(|ancestor| ancestor == to));
        match (&target.ty, if is_extension { value.repr.clone() } else { self.convert(value, &target.ty, span)?.repr })
        {
            (Ty::Logical(ty), Repr::Number(truth)) => b.store(target.address, b.unsigned(*ty, truth)),
            (_, Repr::Number(number)) => b.store(target.address, number),
            (_, Repr::Complex(parts)) => b.store_complex(target.address, parts),
            (Ty::Character, Repr::Memory(text)) => self.assign_text(target, &text),
            (ty, Repr::Memory(object)) if object.dims.is_empty() => {
                b.copy(target.address, object.address, b.size(ty.size()), ty.align())
            }
            (ty, _) => return Err(ty.refusal(span)),
        }
        Ok(())
    }
}

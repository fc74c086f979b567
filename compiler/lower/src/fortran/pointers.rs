//! Allocatables and pointers in device code, through gfortran's descriptors.

use ompc_abi::descriptor;
use ompc_ir::{Callee, ExprId, MessageKind, Service, Stmt, Type};
use ompc_parse::fortran::ast::{Argument, Expr, ExprKind};
use ompc_source::{Fault, Span};

use super::owned::Taken;
use super::types::{Ty, declared_bounds};
use super::{Dim, Indirection, Lowering, Object, Repr, Value};
use crate::Result;

fn descriptor_of(object: &Object, span: Span) -> Result<ExprId> {
    object.descriptor.ok_or_else(|| match object.indirection {
        Some(_) => Fault::unsupported(span, "changing the allocation or association of a mapped variable in this way")
            .with_note("make it `private`, or declare it in a BLOCK within the region"),
        None => Fault::invalid(span, "this is neither allocatable nor a pointer"),
    })
}

impl<'a> Lowering<'_, 'a> {
    /// What the descriptor at `address` describes, whenever it is read. `like` has the type and length.
    pub fn described(&self, like: &Object, rank: usize, indirection: Indirection, address: ExprId) -> Object {
        let (b, is_contiguous) = (&self.cx.b, indirection == Indirection::Allocatable || rank == 0);
        let word = |offset| b.load(Type::I64, b.field(address, offset));
        let unit = if is_contiguous { self.element_size(like) } else { word(descriptor::SPAN) };
        let dims = (0..rank as u64).map(|index| {
            let lower = word(descriptor::lower_bound(index));
            let stride = if is_contiguous && index == 0 { unit } else { b.mul(word(descriptor::stride(index)), unit) };
            Dim { lower, extent: self.extent_between(lower, word(descriptor::upper_bound(index))), stride }
        });
        let data = b.load(Type::Ptr, b.field(address, descriptor::BASE_ADDRESS));
        Object {
            descriptor: Some(address),
            indirection: Some(indirection),
            ..like.part(data, dims.collect(), is_contiguous)
        }
    }

    /// Makes the descriptor at `address` describe `target`.
    pub fn describe(&self, address: ExprId, target: &Object) {
        let (b, target) = (&self.cx.b, self.fixed(target));
        let address = b.keep(address);
        b.store(b.field(address, descriptor::BASE_ADDRESS), target.address);
        if target.dims.is_empty() {
            return;
        }
        // A component of an array has strides that its own size need not divide.
        let size = self.element_size(&target);
        let span = if target.is_contiguous { b.max(size, b.i64(1)) } else { b.i64(1) };
        let mut offset = b.i64(0);
        for (index, dim) in (0..).zip(&target.dims) {
            let stride = b.div(dim.stride, span);
            b.store(b.field(address, descriptor::stride(index)), stride);
            b.store(b.field(address, descriptor::lower_bound(index)), dim.lower);
            b.store(b.field(address, descriptor::upper_bound(index)), b.sub(b.add(dim.lower, dim.extent), b.i64(1)));
            offset = b.sub(offset, b.mul(dim.lower, stride));
        }
        b.store(b.field(address, descriptor::OFFSET), offset);
        b.store(b.field(address, descriptor::ELEMENT_SIZE), size);
        b.store(b.field(address, descriptor::RANK), b.int(Type::I8, target.dims.len() as i64));
        b.store(b.field(address, descriptor::SPAN), span);
    }

    /// The object as it is now, whatever is written later.
    pub fn fixed(&self, object: &Object) -> Object {
        let b = &self.cx.b;
        let dims = object.dims.iter().map(|dim| Dim {
            lower: b.keep(dim.lower),
            extent: b.keep(dim.extent),
            stride: b.keep(dim.stride),
        });
        Object {
            length: object.length.map(|length| b.keep(length)),
            ..object.part(b.keep(object.address), dims.collect(), object.is_contiguous)
        }
    }

    pub fn fail(&mut self, condition: ExprId, text: &str, span: Span) {
        if self.cx.b.as_int(condition) != Some(0) && !self.is_static {
            let message = self.cx.unit.message(MessageKind::Failure(text.into()), span);
            self.cx.b.branch(condition, vec![Stmt::Report { message, items: Vec::new() }], Vec::new());
        }
    }

    pub fn pointer_assignment(&mut self, pointer: &'a Expr, target: &'a Expr) -> Result<()> {
        let (base, bounds) = match &pointer.kind {
            ExprKind::Apply(base, bounds) => (&**base, &bounds[..]),
            _ => (pointer, &[][..]),
        };
        let (object, value) = (self.object(base)?, self.value(target)?);
        let mut lowers = Vec::new();
        let mut shape = Vec::new();
        for (lower, upper) in bounds.iter().map(|bound| declared_bounds(&bound.value)) {
            let lower = lower.map_or(Ok(self.cx.b.i64(1)), |lower| self.integer(lower))?;
            lowers.push(lower);
            shape.extend(
                upper
                    .map(|upper| self.integer(upper))
                    .transpose()?
                    .map(|upper| (lower, self.extent_between(lower, upper))),
            );
        }
        let (b, Some(mut target)) = (self.b(), value.object().cloned()) else {
            return self.associate(&object, &value, pointer.span);
        };
        if !shape.is_empty() {
            // Remapping steps through the target at its own first stride.
            let step = target.dims.first().map_or(self.element_size(&target), |dim| dim.stride);
            let dims = self.shaped(Object { length: Some(step), ..target.clone() }, &shape).dims;
            target = target.part(target.address, dims, target.is_contiguous);
        }
        target.dims.iter_mut().zip(lowers).for_each(|(dim, lower)| dim.lower = b.keep(lower));
        self.associate(&object, &target.into(), pointer.span)
    }

    pub fn associate(&mut self, pointer: &Object, target: &Value, span: Span) -> Result<()> {
        let descriptor = descriptor_of(pointer, span)?;
        match &target.repr {
            Repr::Null => self.cx.b.store(descriptor, self.cx.b.null()),
            Repr::Memory(target) if target.dims.len() == pointer.dims.len() => self.describe(descriptor, target),
            _ => return Err(Fault::invalid(span, "this pointer cannot point to that")),
        }
        Ok(())
    }

    /// Gives `object` heap storage with these lower bounds and extents. Its address is null if there is none left.
    pub fn allocate(&mut self, object: &Object, bounds: &[(ExprId, ExprId)], span: Span) -> Result<()> {
        let (b, descriptor) = (self.b(), descriptor_of(object, span)?);
        let shape = self.shaped(object.clone(), bounds);
        let size = b.max(self.byte_size(&shape), b.i64(1));
        let address = b.call(Callee::Service(Service::Malloc), vec![size], Some(Type::Ptr), self.cx.locate(span));
        self.describe(descriptor, &Object { address: address.unwrap_or(b.null()), ..shape });
        Ok(())
    }

    pub fn require_allocated(&mut self, object: &Object, span: Span) {
        let b = self.b();
        self.fail(b.not(b.nonzero(object.address)), "the device's heap is full; OMPC_HEAP_SIZE makes it larger", span);
    }

    pub fn deallocate(&mut self, object: &Object, span: Span) -> Result<()> {
        self.release_components(object, span).and_then(|()| self.free_elements(object, span))
    }

    /// Leaves their allocatable components alone.
    pub fn free_elements(&mut self, object: &Object, span: Span) -> Result<()> {
        let (b, descriptor) = (self.b(), descriptor_of(object, span)?);
        b.when(b.nonzero(object.address), || {
            b.call(Callee::Service(Service::Free), vec![object.address], None, self.cx.locate(span));
            b.store(descriptor, b.null());
            Ok(())
        })
    }

    /// Sets the `stat=` variable, and says whether there is one.
    fn set_status(&mut self, args: &'a [Argument], failed: ExprId) -> Result<bool> {
        let Some(status) = args.iter().find(|arg| arg.keyword.as_deref() == Some("stat")) else { return Ok(false) };
        let (target, value) =
            (self.object(&status.value)?, Value::number(Ty::Integer(Type::I32), self.cx.b.unsigned(Type::I32, failed)));
        self.assign_object(&target, value, None, status.value.span).map(|()| true)
    }

    pub fn allocate_statement(&mut self, args: &'a [Argument]) -> Result<()> {
        let b = self.b();
        let model = args.iter().find(|arg| matches!(arg.keyword.as_deref(), Some("source" | "mold")));
        let model =
            model.map(|arg| Ok((self.value(&arg.value)?, arg.keyword.as_deref() == Some("source")))).transpose()?;
        let mut failed = b.truth(false);
        for Argument { value: item, .. } in args.iter().filter(|arg| arg.keyword.is_none()) {
            let (object, mut bounds) =
                (self.object(if let ExprKind::Apply(base, _) = &item.kind { base } else { item })?, Vec::new());
            if let ExprKind::Apply(_, given) = &item.kind {
                for (lower, upper) in given.iter().map(|bound| declared_bounds(&bound.value)) {
                    let lower = lower.map_or(Ok(b.i64(1)), |lower| self.integer(lower))?;
                    let upper =
                        self.integer(upper.ok_or_else(|| Fault::invalid(item.span, "this needs an upper bound"))?)?;
                    bounds.push((lower, self.extent_between(lower, upper)));
                }
            } else if let Some((model, _)) = &model {
                bounds = self.bounds_of(model);
            }
            if bounds.len() != object.dims.len() {
                return Err(Fault::invalid(item.span, "this allocation has the wrong rank"));
            }
            let is_allocatable = object.indirection == Some(Indirection::Allocatable);
            let was_allocated = b.keep(b.and(b.truth(is_allocatable), b.nonzero(object.address)));
            b.when(b.not(was_allocated), || self.allocate(&object, &bounds, item.span))?;
            let succeeded = b.keep(b.and(b.not(was_allocated), b.nonzero(object.address)));
            failed = b.keep(b.or(failed, b.not(succeeded)));
            if !self.set_status(args, failed)? {
                self.fail(was_allocated, "this variable is already allocated", item.span);
                self.require_allocated(&object, item.span);
            }
            let fresh = self.fixed(&object);
            b.when(succeeded, || match &model {
                Some((source, true)) if self.owns_storage(&fresh.ty, item.span)? => {
                    self.default_initialize(&fresh, item.span)?;
                    self.copy_owners(&fresh.clone().into(), source, Taken::Values, item.span)
                }
                Some((source, true)) => self.assign_object(&fresh, source.clone(), None, item.span),
                _ => self.default_initialize(&fresh, item.span),
            })?;
        }
        Ok(())
    }

    pub fn deallocate_statement(&mut self, args: &'a [Argument]) -> Result<()> {
        let (b, mut failed) = (self.b(), self.cx.b.truth(false));
        for Argument { value: item, .. } in args.iter().filter(|arg| arg.keyword.is_none()) {
            let object = self.object(item)?;
            failed = b.keep(b.or(failed, b.not(b.nonzero(object.address))));
            self.deallocate(&object, item.span)?;
        }
        self.set_status(args, failed).map(drop)
    }

    /// Lower bounds and extents. Only whole arrays keep lower bounds other than one.
    pub fn bounds_of(&self, value: &Value) -> Vec<(ExprId, ExprId)> {
        match value.object() {
            Some(object) => object.dims.iter().map(|dim| (dim.lower, dim.extent)).collect(),
            None => value.extents().into_iter().map(|extent| (self.cx.b.i64(1), extent)).collect(),
        }
    }
}

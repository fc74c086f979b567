//! Private copies of variables.

use ompc_ir::{self as ir, Block, Type};
use ompc_parse::Name;
use ompc_parse::directive::ClauseKind;
use ompc_parse::fortran::ast::{self, Attribute, Directive, Expr, ExprKind, Stmt, StmtKind};
use ompc_source::{Fault, Span};

use super::owned::Taken;
use super::scope::{EntityId, Role};
use super::types::Ty;
use super::{Frame, Indirection, Lowering, Object, Value};
use crate::Result;
use crate::omp::{Link, Private};

impl<'a> Lowering<'_, 'a> {
    pub fn private_item(&mut self, item: &'a Expr, link: Link) -> Result<Private> {
        let (b, span) = (self.b(), item.span);
        let mut private = Private {
            address: b.null(),
            original: b.null(),
            count: b.i64(1),
            axes: Vec::new(),
            element: Ty::Address.element(),
            copy_in: Block::new(),
            copy_out: Block::new(),
        };
        if item.name().is_none() && !matches!(item.kind, ExprKind::CommonBlock(_)) {
            return if link == Link::Reduction {
                self.privatize_section(item, private)
            } else {
                Err(Fault::invalid(span, "expected a whole variable"))
            };
        }
        for id in self.listed_entities(item)? {
            let name = item.name().cloned().unwrap_or_else(|| self.defining_name(id).1);
            let ty = self.statically(|this| Ok(this.variable(id, &name, span)?.ty))?;
            let is_owner = !self.entities[id].has(Attribute::Pointer) && self.owns_storage(&ty, span) == Ok(true);
            if link == Link::Reduction && self.owns_storage(&ty, span)? {
                return Err(Fault::unsupported(span, "a reduction on a type with allocatable components"));
            }
            let original = if link == Link::None && !is_owner {
                self.shape_only(id, &name, span)?
            } else {
                self.variable(id, &name, span).and_then(|value| self.in_memory(&value, span))?
            };
            let copy = self.private_copy(&name, &original, link, span)?;
            self.bind(id, self.with_origin(id, copy.clone()));
            self.function
                .frames
                .last_mut()
                .into_iter()
                .for_each(|frame| frame.private_copies.push((copy.clone(), span)));
            if is_owner {
                let (to, from) = (copy.clone().into(), original.clone().into());
                b.when(b.nonzero(original.address), || self.copy_owners(&to, &from, Taken::Allocation, span))?;
            }
            if link == Link::Value {
                private.copy_in.extend(b.block(|| self.copy_variable(&copy, &original, span))?);
                private.copy_out.extend(b.block(|| self.copy_variable(&original, &copy, span)).unwrap_or_default());
            }
            if link == Link::Reduction {
                private.axes = axes_of(&self.fixed(&original));
            }
            let count = self.count(&Value::from(copy.clone()).extents());
            private = Private {
                address: copy.address,
                original: original.address,
                count,
                element: copy.ty.element(),
                ..private
            };
        }
        Ok(private)
    }

    /// Gives a region its own descriptor for each host pointer or allocatable that it associates or allocates.
    /// OpenMP does not let such a change reach the host.
    pub fn own_descriptors(&mut self, directive: &'a Directive, body: &'a [Stmt]) -> Result<()> {
        let mut private: Vec<_> = directive.items(ClauseKind::Private).filter_map(Expr::root).collect();
        ast::walk(body, &mut |stmt| {
            if let StmtKind::Directive(construct) = &stmt.kind {
                private.extend(construct.directive.items(ClauseKind::Private).filter_map(Expr::root));
            }
        });
        for (id, expr) in self.variables_named(body) {
            let name = expr.name().filter(|name| self.function.reallocated.contains(*name) && !private.contains(name));
            if let (Some(name), Some(indirection)) = (name, self.entities[id].indirection()) {
                let object = self.variable(id, name, expr.span).and_then(|value| self.in_memory(&value, expr.span))?;
                let own =
                    self.described(&object, object.dims.len(), indirection, self.descriptor_for(&object, expr.span));
                self.function.frames[0].objects.insert(id, own.into());
            }
        }
        Ok(())
    }

    /// The variable's shape, without mapping it.
    fn shape_only(&mut self, id: EntityId, name: &Name, span: Span) -> Result<Object> {
        let is_known = self
            .function
            .frames
            .iter()
            .any(|frame| frame.objects.contains_key(&id) || frame.incoming.contains_key(&id));
        let entity = self.entities[id].clone();
        if entity.has(Attribute::Pointer)
            || entity.indirection().is_none() && self.constant_size(id).is_ok() && matches!(entity.role, Role::Object)
        {
            return self.phantom(id).map(|shape| Object { address: self.cx.b.null(), ..shape });
        }
        if is_known || self.cx.site.is_none() {
            return self.variable(id, name, span).and_then(|value| self.in_memory(&value, span));
        }
        // The host's address says only whether it is allocated.
        let object = self.host_variable(id, name, span)?;
        let address = self.cx.site(span)?.kernel_value("", Type::Ptr, object.item.begin.clone());
        self.in_kernel(&object, address, span)
    }

    fn private_copy(&mut self, name: &Name, original: &Object, link: Link, span: Span) -> Result<Object> {
        let b = self.b();
        if original.dims.last().is_some_and(|last| b.as_int(last.extent) == Some(-1)) {
            return Err(Fault::invalid(span, format!("`{name}` is an assumed-size array, so it cannot be private")));
        }
        let is_described = link != Link::Reduction
            && (original.indirection == Some(Indirection::Pointer)
                || original.indirection.is_some() && self.function.reallocated.contains(name));
        if is_described {
            let copy = self.new_object(name, &Object { descriptor: Some(b.null()), ..original.clone() }, span);
            if original.indirection == Some(Indirection::Allocatable) {
                b.when(b.nonzero(original.address), || {
                    self.allocate(&copy, &self.bounds_of(&original.clone().into()), span)?;
                    self.require_allocated(&copy, span);
                    self.default_initialize(&self.fixed(&copy), span)
                })?;
            }
            return Ok(copy);
        }
        let mut shape = self.fixed(original);
        let is_allocated = original.indirection.filter(|_| link != Link::Reduction).map(|_| b.nonzero(shape.address));
        shape.dims.iter_mut().for_each(|dim| {
            dim.extent = is_allocated.map_or(dim.extent, |is_allocated| b.select(is_allocated, dim.extent, b.i64(0)))
        });
        let copy = self.new_object(name, &shape, span);
        self.default_initialize(&copy, span)?;
        Ok(Object {
            address: is_allocated.map_or(copy.address, |is_allocated| b.select(is_allocated, copy.address, b.null())),
            indirection: original.indirection,
            ..copy
        })
    }

    fn copy_variable(&mut self, to: &Object, from: &Object, span: Span) -> Result<()> {
        let b = self.b();
        match from.indirection {
            Some(Indirection::Pointer) => self.associate(to, &from.clone().into(), span),
            Some(Indirection::Allocatable) => b.when(b.nonzero(from.address), || {
                self.copy_owners(&to.clone().into(), &from.clone().into(), Taken::Values, span)
            }),
            None => self.copy_owners(&to.clone().into(), &from.clone().into(), Taken::Values, span),
        }
    }

    /// The private copy holds only the section, so the variable is rebased to keep its subscripts.
    fn privatize_section(&mut self, item: &'a Expr, private: Private) -> Result<Private> {
        let (b, span) = (self.b(), item.span);
        let ExprKind::Apply(base, _) = &item.kind else {
            return Err(Fault::unsupported(span, "a reduction on a component"));
        };
        let (id, whole, original) = (self.listed_entities(item)?[0], self.object(base)?, self.object(item)?);
        if base.name().is_none() {
            return Err(Fault::unsupported(span, "a reduction on a component"));
        }
        let (original, whole) = (self.fixed(&original), self.fixed(&whole));
        // The section as it would lie if the variable had no gaps.
        let whole = self.shaped(whole.clone(), &self.bounds_of(&whole.into()));
        let frame = Frame { objects: [(id, whole.clone().into())].into(), ..Frame::default() };
        let section = self.framed(frame, |this| this.object(item)).map(|section| self.fixed(&section))?;
        self.fail(b.not(self.is_contiguous(&section)), "an array section in a reduction must be contiguous", span);
        let address = b.bytes("", self.byte_size(&section), section.ty.align(), self.cx.locate(span));
        let rebased =
            b.keep(b.offset(address, b.binary(ir::BinaryOp::Sub, b.bits(whole.address), b.bits(section.address))));
        self.bind(id, Object { address: rebased, ..whole });
        let count = self.count(&Value::from(section.clone()).extents());
        let (axes, element) = (axes_of(&original), section.ty.element());
        Ok(Private { address, original: original.address, count, axes, element, ..private })
    }
}

fn axes_of(array: &Object) -> Vec<ir::Axis> {
    let dims = array.dims.iter().filter(|_| !array.is_contiguous);
    dims.map(|dim| ir::Axis { extent: dim.extent, stride: dim.stride }).collect()
}

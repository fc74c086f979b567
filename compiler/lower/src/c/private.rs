//! Private copies of variables and of array sections.

use ompc_ir::{Block, ExprId, Shape, Type};
use ompc_parse::Name;
use ompc_parse::c::ast::{Expr, ExprKind};
use ompc_source::Fault;

use super::types::{Kind, Ty};
use super::{Lowering, Place, Repr};
use crate::Result;
use crate::omp::{Element, Link, Private};

impl<'a> Lowering<'_, 'a> {
    pub fn private_copy(&mut self, item: &'a Expr, link: Link) -> Result<Private> {
        let (b, span) = (self.b(), item.span);
        let Some(name) = item.name() else {
            if let ExprKind::Refused(fault) = &item.kind {
                return Err((**fault).clone());
            }
            return if link == Link::Reduction || matches!(item.kind, ExprKind::Section { .. }) {
                self.privatize_section(item)
            } else {
                Err(Fault::invalid(span, "expected a whole variable"))
            };
        };
        let original = match link {
            Link::None => {
                let ty = self.dry_run(|this| this.named_place(name, span))?.ty;
                self.confirm_host_variable(name, &ty, span)?;
                Place::new(b.null(), self.localize(&ty, name, span)?)
            }
            _ => self.named_place(name, span)?,
        };
        let (ty, size) = (&original.ty, self.size_of(&original.ty, span)?);
        let own = self.new_variable(name, ty.clone(), None, span)?;
        self.give_defaults(&own, span)?;
        let address = own.address;
        let copy = |to, from| {
            if link == Link::None {
                Ok(Block::new())
            } else {
                b.block(|| {
                    b.copy(to, from, size, ty.natural_align());
                    Ok(())
                })
            }
        };
        let element = match ty.pointee() {
            Some(pointee) => self.size_of(pointee, span).map_or(Element::Other, Element::Pointer),
            None => ty.innermost().element(),
        };
        let count = b.div(size, b.size(ty.innermost().size(span)?.max(1)));
        let (copy_in, copy_out) = (copy(address, original.address)?, copy(original.address, address)?);
        Ok(Private { address, original: original.address, count, axes: Vec::new(), element, copy_in, copy_out })
    }

    /// The private copy holds only the section, so the variable is rebased to keep its subscripts.
    fn privatize_section(&mut self, item: &'a Expr) -> Result<Private> {
        let (b, span) = (self.b(), item.span);
        let (name, first, size) = self.section_extent(item)?;
        let variable = self.named_place(name, span)?;
        let Repr::Scalar(base) = self.load(&variable, span)?.repr else { return Err(variable.ty.refusal(span)) };
        let (element, original) = (first.ty.innermost().clone(), b.keep(first.address));
        let size = b.keep(size);
        let address = b.bytes(name, size, element.unpacked().align(), self.cx.locate(span));
        let rebased = b.keep(b.offset(address, b.binary(ompc_ir::BinaryOp::Sub, b.bits(base), b.bits(original))));
        let mut place = Place::new(rebased, variable.ty.clone());
        if variable.ty.pointee().is_some() {
            place.address = b.address(b.local(name, Shape::Scalar(Type::Ptr)));
            b.store(place.address, rebased);
        }
        self.bind(name, place, None);
        let count = b.div(size, b.size(element.size(span)?.max(1)));
        let copy = |to, from| {
            b.block(|| {
                b.copy(to, from, size, element.natural_align());
                Ok(())
            })
        };
        let (copy_in, copy_out) = (copy(address, original)?, copy(original, address)?);
        Ok(Private { address, original, count, axes: Vec::new(), element: element.element(), copy_in, copy_out })
    }

    /// A contiguous section's variable, first element and size in bytes.
    fn section_extent(&mut self, item: &'a Expr) -> Result<(&'a Name, Place, ExprId)> {
        let (b, span) = (self.b(), item.span);
        let (base, lower, length) = match &item.kind {
            ExprKind::Name(name) => return Ok((name, self.named_place(name, span)?, b.i64(0))),
            ExprKind::Index(base, index) => (base, Some(index), Some(b.i64(1))),
            ExprKind::Section { base, lower, length, stride: None } => {
                (base, lower.as_ref(), length.as_deref().map(|length| self.integer_value(length)).transpose()?)
            }
            _ => return Err(Fault::invalid(span, "expected a variable, an array element or an array section")),
        };
        let (name, outer, outer_size) = self.section_extent(base)?;
        let (element, start): (Ty, _) = match (outer.ty.kind(), base.name()) {
            (Kind::Array(element, _), _) => (element.clone(), outer.address),
            (Kind::Pointer(pointee), Some(_)) => (pointee.clone(), b.load(Type::Ptr, outer.address)),
            _ => return Err(Fault::unsupported(span, "a reduction through more than one pointer")),
        };
        let stride = self.size_of(&element, span)?;
        let skipped = b.mul(lower.map_or(Ok(b.i64(0)), |lower| self.integer_value(lower))?, stride);
        let mut size = match length {
            Some(length) => b.mul(length, stride),
            None if outer.ty.pointee().is_none() => b.sub(self.size_of(&outer.ty, span)?, skipped),
            None => return Err(Fault::invalid(span, "this section needs a length")),
        };
        if base.name().is_none() {
            // From the first element of the first row to the last element of the last.
            size = b.add(b.sub(outer_size, self.size_of(&outer.ty, span)?), size);
        }
        Ok((name, Place::new(b.offset(start, skipped), element), size))
    }
}

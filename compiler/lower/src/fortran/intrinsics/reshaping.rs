//! The intrinsics that rearrange an array or a string. Where strides can express it, nothing is copied.

use ompc_ir::{BinaryOp, ExprId, Type};
use ompc_parse::fortran::ast::{Argument, Expr, ExprKind};
use ompc_source::Fault;

use super::{Arguments, Dimension, missing};
use crate::Result;
use crate::fortran::types::Ty;
use crate::fortran::{Dim, Lowering, Object, Value};

/// The most dimensions that an array has.
const MAX_RANK: i64 = 15;

impl<'a> Lowering<'_, 'a> {
    pub(super) fn reshaping(&mut self, args: &Arguments<'a>) -> Result<Value> {
        let (b, span, source) = (self.b(), args.span, self.argument(args, 0)?);
        match args.name {
            "transpose" | "spread" => {
                let object = self.in_memory(&source, span)?;
                let mut dims: Vec<Dim> = object.dims.iter().map(|dim| Dim { lower: b.i64(1), ..*dim }).collect();
                match self.dimension(args, dims.len() + 1)? {
                    Some(dim) => {
                        let copies = b.max(self.specification_value(args.nth(2)?)?, b.i64(0));
                        let (extents, strides): (Vec<_>, Vec<_>) = dims.iter().map(|it| (it.extent, it.stride)).unzip();
                        let each = dim.inserted(&extents, copies).into_iter().zip(dim.inserted(&strides, b.i64(0)));
                        dims = each.map(|(extent, stride)| Dim { lower: b.i64(1), extent, stride }).collect();
                    }
                    None => dims.reverse(),
                }
                let mut view = object.part(object.address, dims, false);
                view.origin.iter_mut().for_each(|origin| origin.pattern += args.name);
                self.elemental(crate::fortran::arrays::Operation::Read, vec![Some(view.into())], span)
            }
            "reshape" => self.reshape(args, &source),
            "cshift" | "eoshift" => self.shifted(args, &source),
            "pack" | "unpack" => self.packed(args, &source),
            "transfer" => self.transfer(args, &source),
            "trim" => {
                let text = self.in_memory(&source, span)?;
                Ok(Object {
                    length: Some(b.keep(b.add(self.non_blank(&text, true, span)?, b.i64(1)))),
                    ..text.part(text.address, Vec::new(), true)
                }
                .into())
            }
            _ => {
                let (text, copies) = (self.in_memory(&source, span)?, self.specification_value(args.nth(1)?)?);
                let pieces = self.temporary(&Ty::Character, text.length, &[(b.i64(1), copies)], span);
                self.copy_elements(&pieces.clone().into(), &source, None, span)?;
                Ok(Object::scalar(Ty::Character, Some(self.byte_size(&pieces)), pieces.address).into())
            }
        }
    }

    /// The elements of a short integer vector, each a constant where it can be.
    pub(super) fn vector_elements(&mut self, expr: &'a Expr) -> Result<Vec<ExprId>> {
        let (b, span) = (self.b(), expr.span);
        let constants = self.statically(|this| {
            let words = |this: &mut Self| {
                let value = this.value(expr)?;
                let words = this.temporary(&Ty::Integer(Type::I64), None, &this.bounds_of(&value), span);
                this.copy_elements(&words.clone().into(), &value, None, span).map(|()| words)
            };
            Ok(this.evaluate_object(span, words)?.1)
        });
        if let Ok(bytes) = constants {
            return Ok(bytes.as_chunks().0.iter().map(|word| b.i64(i64::from_le_bytes(*word))).collect());
        }
        if let ExprKind::Apply(function, args) = &expr.kind
            && let (Some("shape"), [Argument { value, .. }], None) =
                (function.name().map(|name| &**name), &args[..], self.lookup("shape"))
        {
            return Ok(self.value(value)?.extents());
        }
        let vector = self.value(expr)?;
        let count = vector.extents().first().and_then(|&count| b.as_int(count)).filter(|&count| count <= MAX_RANK);
        let indices = 0..count.ok_or_else(|| Fault::invalid(span, "this needs a constant size"))?;
        indices
            .map(|index| {
                self.element(&vector, &[b.i64(index)], span).and_then(|element| Ok(b.keep(self.index(&element, span)?)))
            })
            .collect()
    }

    fn reshape(&mut self, args: &Arguments<'a>, source: &Value) -> Result<Value> {
        let (b, span, extents) = (self.b(), args.span, self.vector_elements(args.nth(1)?)?);
        let order = match args.get("order") {
            Some(order) => {
                self.vector_elements(order)?.into_iter().map(|dim| usize::try_from(b.as_int(dim)? - 1).ok()).collect()
            }
            None => Some((0..extents.len()).collect::<Vec<_>>()),
        };
        let order =
            order.filter(|order| (0..extents.len()).all(|dim| order.contains(&dim)) && order.len() == extents.len());
        let order = order.ok_or_else(|| Fault::unsupported(span, "an `order` that is not a constant permutation"))?;
        let mut flat = |value: &Value| {
            let object = value
                .object()
                .filter(|object| object.is_contiguous)
                .cloned()
                .map_or_else(|| self.copy_of(value, span), Ok)?;
            Ok(self.flattened(&object))
        };
        let source = flat(source)?;
        let pad = self.optional(args, "pad")?.map(|pad| self.empty_if_absent(pad));
        let pad = pad.map(|pad| self.copy_of(&pad, span).map(|pad| self.flattened(&pad))).transpose()?;
        self.tabulate(&extents, span, &mut |this, index| {
            let position =
                order.iter().rev().fold(b.i64(0), |position, &dim| b.add(b.mul(position, extents[dim]), index[dim]));
            let element = this.element_of(&source, &[position]);
            let Some(pad) = &pad else { return Ok(element.into()) };
            let beyond = b.sub(position, source.dims[0].extent);
            let padding =
                this.element_of(pad, &[b.binary(BinaryOp::RemUnsigned, beyond, b.max(pad.dims[0].extent, b.i64(1)))]);
            Ok(Object { address: b.select(b.is_negative(beyond), element.address, padding.address), ..element }.into())
        })
    }

    fn shifted(&mut self, args: &Arguments<'a>, array: &Value) -> Result<Value> {
        let (b, span, extents) = (self.b(), args.span, array.extents());
        let (shift, dim) = (self.argument(args, 1)?, self.dimension(args, extents.len())?);
        let dim = dim.unwrap_or(Dimension { b: self.b(), dim: b.i64(0) });
        let blank = match array.ty {
            Ty::Character => self.text_literal(Vec::new()),
            _ => Value::number(Ty::Integer(Type::I32), b.i32(0)),
        };
        let boundary = match array.ty {
            Ty::Derived(_) | Ty::Address => self.optional(args, "boundary")?,
            _ => self.optional_or(args, "boundary", &blank)?,
        };
        let boundary = boundary.unwrap_or(blank);
        if extents.is_empty() {
            return Err(missing(args.name, span));
        }
        let (extent, length) = (dim.of(&extents), self.length_of(array, span).ok());
        self.tabulate(&extents, span, &mut |this, index| {
            let across = dim.removed_from(index);
            let shift = this.element(&shift, &across, span).and_then(|shift| this.index(&shift, span))?;
            let along = b.keep(b.add(dim.of(index), shift));
            if args.name == "cshift" {
                let wrapped = b.binary(BinaryOp::Rem, b.add(b.binary(BinaryOp::Rem, along, extent), extent), extent);
                return this.element(array, &dim.inserted(&across, wrapped), span);
            }
            let result = this.temporary(&array.ty, length, &[], span);
            let mut take = |value: &Value, index: &[ExprId]| {
                b.block(|| this.element(value, index, span).and_then(|element| this.store(&result, &element, span)))
            };
            b.branch(
                b.compare(ompc_ir::CompareOp::LtUnsigned, along, extent),
                take(array, &dim.inserted(&across, along))?,
                take(&boundary, &across)?,
            );
            Ok(result.into())
        })
    }

    fn packed(&mut self, args: &Arguments<'a>, source: &Value) -> Result<Value> {
        let (b, span, mask) = (self.b(), args.span, self.argument(args, 1)?);
        let (is_pack, next, length) = (args.name == "pack", b.temporary(Type::I64), self.length_of(source, span).ok());
        let extents = if is_pack { source.extents() } else { mask.extents() };
        let filling = self.optional(args, if is_pack { "vector" } else { "field" })?;
        let is_filled = filling.as_ref().map_or(b.truth(false), |filling| self.is_present(filling));
        let shape = match &filling {
            Some(vector) if is_pack => vec![b.select(is_filled, self.count(&vector.extents()), self.count(&extents))],
            None if is_pack => vec![self.count(&extents)],
            _ => extents.clone(),
        };
        let mut result = self.temporary(
            &source.ty,
            length,
            &shape.iter().map(|&extent| (b.i64(1), extent)).collect::<Vec<_>>(),
            span,
        );
        if let Some(filling) = &filling {
            b.when(is_filled, || self.copy_elements(&result.clone().into(), filling, None, span))?;
        }
        b.set(next, b.i64(0));
        self.each_index(&extents, &mut |this, index| {
            b.when(this.element(&mask, index, span).and_then(|flag| this.truth(&flag, span))?, || {
                let counted = [b.get(next)];
                let (from, to) = if is_pack { (index, &counted[..]) } else { (&counted[..], index) };
                this.element(source, from, span)
                    .and_then(|element| this.store(&this.element_of(&result, to), &element, span))?;
                b.set(next, b.add(b.get(next), b.i64(1)));
                Ok(())
            })
        })?;
        if is_pack {
            result.dims[0].extent = b.select(is_filled, result.dims[0].extent, b.get(next));
        }
        Ok(result.into())
    }

    fn transfer(&mut self, args: &Arguments<'a>, source: &Value) -> Result<Value> {
        let (b, span) = (self.b(), args.span);
        let source = self.copy_of(source, span)?;
        let (_, mold) = b.collect(|| self.argument(args, 1))?;
        let (size, length) = (self.byte_size(&source), self.length_of(&mold, span).ok());
        let element = b.max(length.unwrap_or(b.size(mold.ty.size())), b.i64(1));
        let count = match args.get("size") {
            Some(count) => Some(self.specification_value(count)?),
            None => (mold.rank() > 0).then(|| b.div(b.add(size, b.sub(element, b.i64(1))), element)),
        };
        let result = self.temporary(&mold.ty, length, count.map(|count| (b.i64(1), count)).as_slice(), span);
        match (source.ty.scalar().filter(|_| source.dims.is_empty()), mold.ty.scalar().filter(|_| count.is_none())) {
            (Some(from), Some(to)) if from.size() == to.size() => {
                b.store(result.address, b.reinterpret(to, b.bits(b.load(from, source.address))))
            }
            _ => b.copy(result.address, source.address, b.min(size, self.byte_size(&result)), 1),
        }
        Ok(result.into())
    }
}

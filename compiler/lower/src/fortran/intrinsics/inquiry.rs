//! The inquiry functions, and the few intrinsic subroutines.

use ompc_ir::{ExprId, Type};
use ompc_parse::fortran::ast::Attribute;
use ompc_source::Span;

use super::{Arguments, missing};
use crate::Result;
use crate::fortran::arrays::Operation;
use crate::fortran::types::Ty;
use crate::fortran::{Lowering, Object, Repr, Value};

/// Kind, decimal precision and range of each real, as x86-64 has them.
const REAL_KINDS: &[(i64, i64, i64)] = &[(4, 6, 37), (8, 15, 307), (10, 18, 4931), (16, 33, 4931)];
const INTEGER_KINDS: &[(i64, i64)] = &[(1, 2), (2, 4), (4, 9), (8, 18), (16, 38)];

impl<'a> Lowering<'_, 'a> {
    pub(super) fn type_inquiry(&mut self, args: &Arguments<'a>) -> Result<Value> {
        let (b, span) = (self.b(), args.span);
        let mut at_least = |dummy| args.get(dummy).map_or(Ok(0), |expr| self.constant_integer(expr));
        let (precision, range) = (at_least("p")?, at_least("r")?);
        let number = match args.name {
            "null" => return Ok(Value { ty: Ty::Address, repr: Repr::Null }),
            "new_line" => return Ok(self.text_literal(vec![b'\n'])),
            "selected_int_kind" => INTEGER_KINDS.iter().find(|kind| kind.1 >= range).map_or(-1, |kind| kind.0),
            "selected_real_kind" => {
                REAL_KINDS.iter().find(|kind| kind.1 >= precision && kind.2 >= range).map_or(-1, |kind| kind.0)
            }
            name => {
                let ty = self.statically(|this| Ok(this.argument(args, 0)?.ty))?;
                let (kind, bits) = (ty.kind(), 8 * ty.kind());
                let real = |single: f32, double: f64| {
                    Ok(Value::number(
                        ty.clone(),
                        if kind == 4 { b.float(Type::F32, single.into()) } else { b.float(Type::F64, double) },
                    ))
                };
                let either = |single, double| if kind == 4 { single } else { double };
                match (name, &ty) {
                    (_, Ty::HostOnly(..)) if name != "kind" => return Err(ty.refusal(span)),
                    ("kind", _) => kind,
                    ("radix", _) => 2,
                    ("huge", Ty::Integer(scalar)) => {
                        return Ok(Value::number(ty.clone(), b.int(*scalar, i64::MAX >> (64 - bits))));
                    }
                    ("bit_size", Ty::Integer(scalar)) => return Ok(Value::number(ty.clone(), b.int(*scalar, bits))),
                    ("digits", Ty::Integer(_)) => bits - 1,
                    ("range", Ty::Integer(_)) => {
                        INTEGER_KINDS.iter().find(|known| known.0 == kind).map_or(0, |known| known.1)
                    }
                    ("huge", Ty::Real(_)) => return real(f32::MAX, f64::MAX),
                    ("tiny", Ty::Real(_)) => return real(f32::MIN_POSITIVE, f64::MIN_POSITIVE),
                    ("epsilon", Ty::Real(_)) => return real(f32::EPSILON, f64::EPSILON),
                    ("digits", Ty::Real(_)) => either(24, 53),
                    ("maxexponent", Ty::Real(_)) => either(128, 1024),
                    ("minexponent", Ty::Real(_)) => either(-125, -1021),
                    ("precision", Ty::Real(_) | Ty::Complex(_)) => either(6, 15),
                    ("range", Ty::Real(_) | Ty::Complex(_)) => either(37, 307),
                    _ => return Err(missing(name, span)),
                }
            }
        };
        self.integer_of_kind(b.i64(number), None, span)
    }

    pub(super) fn inquiry(&mut self, args: &Arguments<'a>, kind: Option<i64>) -> Result<Value> {
        if let (Some(watch), "size" | "shape" | "lbound" | "ubound" | "len") = (&mut self.function.watch, args.name) {
            watch.measure(args.nth(0)?);
        }
        let (b, span, value) = (self.b(), args.span, self.argument(args, 0)?);
        let object = || value.object().ok_or_else(|| missing(args.name, span));
        let element_size = self.length_of(&value, span).unwrap_or(b.size(value.ty.size()));
        let (number, kind) = match args.name {
            "size" if args.get("dim").is_none() => (self.count(&value.extents()), kind),
            "size" | "shape" | "lbound" | "ubound" => {
                let bound = |(lower, extent): (ExprId, ExprId)| {
                    let lower = b.select(b.nonzero(extent), lower, b.i64(1));
                    match args.name {
                        "lbound" => lower,
                        "ubound" => b.add(lower, b.sub(extent, b.i64(1))),
                        _ => extent,
                    }
                };
                let each: Vec<ExprId> = self.bounds_of(&value).into_iter().map(bound).collect();
                let Some(dim) = args.get("dim") else { return self.integer_vector(&each, kind, span) };
                // gfortran lets `size` take a `dim` that is absent.
                let is_optional = dim.name().and_then(|name| self.lookup(name));
                let (dim, whole) = if is_optional.is_some_and(|id| self.entities[id].has(Attribute::Optional)) {
                    let none = Value::number(Ty::Integer(Type::I64), b.i64(0));
                    let dim = self.value(dim).and_then(|dim| self.or_default(dim, &none, span))?;
                    (b.keep(self.index(&dim, span)?), self.count(&value.extents()))
                } else {
                    (self.specification_value(dim)?, b.i64(0))
                };
                (
                    (1..)
                        .zip(each)
                        .fold(whole, |other, (number, bound)| b.select(b.eq(dim, b.i64(number)), bound, other)),
                    kind,
                )
            }
            "len" => (self.length_of(&value, span)?, kind),
            "rank" => (b.size(value.rank() as u64), None),
            "storage_size" => (b.mul(element_size, b.i64(8)), kind),
            "sizeof" | "c_sizeof" => (b.mul(element_size, self.count(&value.extents())), Some(8)),
            "loc" => (b.bits(object()?.address), Some(8)),
            "c_loc" => return Ok(Value::number(Ty::Address, object()?.address)),
            "allocated" => return Ok(self.logical(b.nonzero(object()?.address))),
            "present" => {
                return object().map(|object| self.logical(b.nonzero(object.descriptor.unwrap_or(object.address))));
            }
            "is_contiguous" => {
                return Ok(self.logical(value.object().map_or(b.truth(true), |object| self.is_contiguous(object))));
            }
            "c_associated" => {
                let (pointer, other) = (self.number(&value, span)?, self.optional_or(args, "c_ptr_2", &value)?);
                let same = other
                    .map_or(Ok(b.truth(true)), |other| self.number(&other, span).map(|other| b.eq(pointer, other)))?;
                return Ok(self.logical(b.and(b.nonzero(pointer), same)));
            }
            _ => {
                let (pointer, mut holds) = (object()?, b.nonzero(object()?.address));
                if let Some(target) = args.get("target").map(|target| self.object(target)).transpose()? {
                    let is_associated = holds;
                    holds = b.and(holds, b.eq(pointer.address, target.address));
                    for (own, other) in pointer.dims.iter().zip(&target.dims) {
                        let same_step = b.or(b.eq(own.stride, other.stride), b.eq(own.extent, b.i64(1)));
                        holds = b
                            .and(holds, b.and(b.and(b.nonzero(own.extent), b.eq(own.extent, other.extent)), same_step));
                    }
                    if self.is_optional(&target) && target.indirection.is_none() {
                        holds = b.select(b.nonzero(target.address), holds, is_associated);
                    }
                }
                return Ok(self.logical(holds));
            }
        };
        self.integer_of_kind(number, kind, span)
    }

    pub(super) fn integer_vector(&mut self, numbers: &[ExprId], kind: Option<i64>, span: Span) -> Result<Value> {
        let b = self.b();
        let ty = self.integer_of_kind(b.i64(0), kind, span)?.ty;
        let vector = self.temporary(&ty, None, &[(b.i64(1), b.size(numbers.len() as u64))], span);
        for (index, &number) in (0..).zip(numbers) {
            self.store(&self.element_of(&vector, &[b.i64(index)]), &self.integer_of_kind(number, kind, span)?, span)?;
        }
        Ok(vector.into())
    }

    pub(super) fn intrinsic_subroutine(&mut self, args: &Arguments<'a>) -> Result<()> {
        let (b, span) = (self.b(), args.span);
        match args.name {
            "mvbits" => {
                let target = self.object(args.nth(3)?)?;
                let operands = (0..5).map(|index| self.argument(args, index).map(Some)).collect::<Result<_>>()?;
                let moved = self.elemental(Operation::Intrinsic("mvbits", None), operands, span)?;
                self.assign_object(&target, moved, None, span)
            }
            "move_alloc" => {
                let (from, to) = (self.object(args.nth(0)?)?, self.object(args.nth(1)?)?);
                self.deallocate(&to, span)?;
                self.associate(&to, &from.clone().into(), span)?;
                self.associate(&from, &Value { ty: Ty::Address, repr: Repr::Null }, span)
            }
            _ => {
                let (address, pointer) =
                    (self.argument(args, 0).and_then(|value| self.number(&value, span))?, self.object(args.nth(1)?)?);
                let extents = args.get("shape").map_or(Ok(Vec::new()), |shape| self.vector_elements(shape))?;
                let bounds: Vec<_> = extents.into_iter().map(|extent| (b.i64(1), extent)).collect();
                self.associate(&pointer, &self.shaped(Object { address, ..pointer.clone() }, &bounds).into(), span)
            }
        }
    }
}

//! The bit intrinsics. Fortran defines a shift by a whole word, which hardware does not.

use ompc_ir::{BinaryOp, CompareOp, ExprId, Type, UnaryOp};
use ompc_source::Span;

use super::{missing, required};
use crate::Result;
use crate::build::Builder;
use crate::fortran::{Lowering, Value};

fn width(b: &Builder, value: ExprId) -> ExprId {
    b.number(value, (8 * b.type_of(value).size()).into())
}

/// Zero unless `count` is below the width, read as unsigned.
fn shift(b: &Builder, op: BinaryOp, value: ExprId, count: ExprId) -> ExprId {
    b.select(b.compare(CompareOp::LtUnsigned, count, width(b, value)), b.binary(op, value, count), b.number(value, 0))
}

fn left(b: &Builder, value: ExprId, count: ExprId) -> ExprId {
    shift(b, BinaryOp::Shl, value, count)
}

fn right(b: &Builder, value: ExprId, count: ExprId) -> ExprId {
    shift(b, BinaryOp::ShrUnsigned, value, count)
}

/// The lowest `count` bits.
fn low_mask(b: &Builder, count: ExprId) -> ExprId {
    b.not(left(b, b.number(count, -1), count))
}

fn merge(b: &Builder, chosen: ExprId, other: ExprId, mask: ExprId) -> ExprId {
    b.or(b.and(chosen, mask), b.and(other, b.not(mask)))
}

/// `to`, with `length` bits from `from`.
fn move_bits(b: &Builder, [from, from_position, length, to, to_position]: [ExprId; 5]) -> ExprId {
    merge(b, left(b, right(b, from, from_position), to_position), to, left(b, low_mask(b, length), to_position))
}

impl Lowering<'_, '_> {
    pub fn bit_intrinsic(
        &mut self,
        name: &str,
        first: &Value,
        operands: &[Option<Value>],
        kind: Option<i64>,
        span: Span,
    ) -> Result<Value> {
        let b = &self.b();
        let is_mask = matches!(name, "maskl" | "maskr");
        let first = &if is_mask { self.integer_of_kind(self.number(first, span)?, kind, span)? } else { first.clone() };
        let i = self.number(first, span)?;
        let operand = |index| {
            Ok(b.keep(self.number(&self.convert(required(operands, index, name, span)?, &first.ty, span)?, span)?))
        };
        let count = |op| b.unsigned(Type::I32, b.unary(op, i));
        let unsigned = |op, flipped: bool| {
            let (i, j) = (
                b.unsigned(Type::I64, i),
                b.unsigned(Type::I64, self.number(required(operands, 1, name, span)?, span)?),
            );
            Ok(self.logical(if flipped { b.compare(op, j, i) } else { b.compare(op, i, j) }))
        };
        let value = match name {
            "iand" => b.and(i, operand(1)?),
            "ior" => b.or(i, operand(1)?),
            "ieor" => b.xor(i, operand(1)?),
            _ if b.type_of(i) == Type::Bool => return Err(missing(name, span)),
            "not" => b.not(i),
            "popcnt" => return self.integer_of_kind(count(UnaryOp::CountOnes), None, span),
            "poppar" => return self.integer_of_kind(b.and(count(UnaryOp::CountOnes), b.i32(1)), None, span),
            "leadz" => return self.integer_of_kind(count(UnaryOp::LeadingZeros), None, span),
            "trailz" => return self.integer_of_kind(count(UnaryOp::TrailingZeros), None, span),
            "btest" => return Ok(self.logical(b.nonzero(b.and(right(b, i, operand(1)?), b.number(i, 1))))),
            "bge" => return unsigned(CompareOp::LeUnsigned, true),
            "bgt" => return unsigned(CompareOp::LtUnsigned, true),
            "ble" => return unsigned(CompareOp::LeUnsigned, false),
            "blt" => return unsigned(CompareOp::LtUnsigned, false),
            "ibset" => b.or(i, left(b, b.number(i, 1), operand(1)?)),
            "ibclr" => b.and(i, b.not(left(b, b.number(i, 1), operand(1)?))),
            "ibits" => b.and(right(b, i, operand(1)?), low_mask(b, operand(2)?)),
            "maskr" => low_mask(b, i),
            "maskl" => b.not(right(b, b.number(i, -1), i)),
            "merge_bits" => merge(b, i, operand(1)?, operand(2)?),
            "mvbits" => move_bits(b, [i, operand(1)?, operand(2)?, operand(3)?, operand(4)?]),
            "shiftl" => left(b, i, operand(1)?),
            "shiftr" => right(b, i, operand(1)?),
            "shifta" => b.binary(BinaryOp::Shr, i, b.min(operand(1)?, b.sub(width(b, i), b.number(i, 1)))),
            "ishft" => operand(1).map(|by| b.or(left(b, i, by), right(b, i, b.neg(by))))?,
            "dshiftl" => {
                operand(2).and_then(|by| Ok(b.or(left(b, i, by), right(b, operand(1)?, b.sub(width(b, i), by)))))?
            }
            "dshiftr" => {
                operand(2).and_then(|by| Ok(b.or(left(b, i, b.sub(width(b, i), by)), right(b, operand(1)?, by))))?
            }
            "ishftc" => {
                let (by, size) =
                    (operand(1)?, if matches!(operands, [_, _, Some(_)]) { operand(2)? } else { width(b, i) });
                let (by, mask) = (
                    b.keep(b.select(b.is_negative(by), b.binary(BinaryOp::Add, by, size), by)),
                    b.keep(low_mask(b, size)),
                );
                merge(b, b.or(left(b, i, by), right(b, b.and(i, mask), b.sub(size, by))), i, mask)
            }
            _ => return Err(missing(name, span)),
        };
        Ok(Value::number(first.ty.clone(), value))
    }
}

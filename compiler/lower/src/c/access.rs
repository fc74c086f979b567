//! Reading and writing places, with bit-fields and packed members.

use ompc_ir::BinaryOp;
use ompc_source::Span;

use super::types::{BitField, Kind, Ty};
use super::{Evaluated, Lowering, Place, Repr, Value};
use crate::Result;

impl Lowering<'_, '_> {
    pub fn read(&mut self, evaluated: Evaluated, span: Span) -> Result<Value> {
        match evaluated {
            Evaluated::Place(place) => self.load(&place, span),
            Evaluated::Value(value) => Ok(value),
        }
    }

    pub fn load(&mut self, place: &Place, span: Span) -> Result<Value> {
        if let Some(copy) = self.aligned_copy(place, true, span)? {
            return self.load(&copy, span);
        }
        let (b, ty) = (self.b(), place.ty.unqualified());
        if place.ty.is_volatile {
            b.flush_for(place.address);
        }
        let repr = match (ty.kind(), ty.scalar(), place.bits) {
            (Kind::Array(..) | Kind::Function(_), ..) => return Ok(Value::scalar(place.ty.decayed(), place.address)),
            (_, Some(unit), Some(BitField { shift, width })) => {
                let spare = i64::from(unit.size() * 8 - width);
                let high = b.binary(BinaryOp::Shl, b.load(unit, place.address), b.int(unit, spare - i64::from(shift)));
                let is_signed = ty.is_signed() && !ty.enumeration.as_ref().is_some_and(|it| it.is_unsigned);
                let bits =
                    b.binary(if is_signed { BinaryOp::Shr } else { BinaryOp::ShrUnsigned }, high, b.int(unit, spare));
                let is_plain = width == 64 || width > 32 && self.is_cxx();
                let value = Value::scalar(Ty { bit_width: if is_plain { 0 } else { width }, ..ty }, bits);
                return if self.is_cxx() { Ok(value) } else { self.convert(value.clone(), &value.ty.promoted(), span) };
            }
            (_, Some(scalar), None) => Repr::Scalar(b.load(scalar, place.address)),
            (Kind::Complex(part), ..) => Repr::Complex(b.load_complex(*part, place.address)),
            (Kind::Record(_), ..) => Repr::Object(place.address),
            (Kind::Void, ..) => Repr::Void,
            _ => return Err(ty.refusal(span)),
        };
        Ok(Value { ty, repr })
    }

    /// Devices reach a packed member only a byte at a time.
    fn aligned_copy(&mut self, place: &Place, is_read: bool, span: Span) -> Result<Option<Place>> {
        let Some(ty) = place.ty.if_misaligned().filter(|ty| !matches!(ty.kind(), Kind::Array(..))) else {
            return Ok(None);
        };
        let copy = self.new_object("", &ty, span)?;
        if is_read {
            self.cx.b.copy(copy.address, place.address, self.cx.b.size(ty.size(span)?), 1);
        }
        Ok(Some(Place { bits: place.bits, ..copy }))
    }

    /// Converts and stores `value`, and gives what the place then holds.
    pub fn assign(&mut self, place: &Place, value: Value, span: Span) -> Result<Value> {
        let b = self.b();
        if let Some(copy) = self.aligned_copy(place, place.bits.is_some(), span)? {
            let value = self.assign(&copy, value, span)?;
            b.copy(place.address, copy.address, b.size(copy.ty.size(span)?), 1);
            return Ok(value);
        }
        let value = self.convert(value, &place.ty, span)?;
        let value = self.keep(value);
        if place.ty.is_volatile {
            b.flush_for(place.address);
        }
        match (value.repr, place.bits) {
            (Repr::Scalar(bits), Some(BitField { shift, width })) => {
                let (unit, address) = (b.type_of(bits), b.keep(place.address));
                let mask = b.int(unit, ((u64::MAX >> (64 - width)) << shift) as i64);
                let placed = b.and(b.binary(BinaryOp::Shl, bits, b.int(unit, shift.into())), mask);
                b.store(address, b.or(b.and(b.load(unit, address), b.not(mask)), placed));
                let stored = self.load(&Place { address, ..place.clone() }, span)?;
                return Ok(self.keep(stored));
            }
            (Repr::Scalar(scalar), None) => b.store(place.address, scalar),
            (Repr::Complex(parts), _) => b.store_complex(place.address, parts),
            (Repr::Object(_), _) if let Some(fault) = super::cxx::unmakeable(&place.ty, span) => return Err(fault),
            (Repr::Object(from), _) => {
                b.copy(place.address, from, b.size(place.ty.size(span)?), place.ty.natural_align())
            }
            (Repr::Void, _) => return Err(place.ty.refusal(span)),
        }
        Ok(value)
    }

    pub fn keep(&self, value: Value) -> Value {
        let b = &self.cx.b;
        let repr = match value.repr {
            Repr::Scalar(scalar) => Repr::Scalar(b.keep(scalar)),
            Repr::Complex(parts) => Repr::Complex(parts.map(|part| b.keep(part))),
            Repr::Object(address) => Repr::Object(b.keep(address)),
            Repr::Void => Repr::Void,
        };
        Value { repr, ..value }
    }

    pub fn increment(&mut self, op: &str, place: &Place, gives_old: bool, span: Span) -> Result<Value> {
        let old = self.load(place, span)?;
        let old = self.keep(old);
        let new = self.binary(op, old.clone(), Value::scalar(Ty::int(), self.cx.b.i32(1)), span)?;
        let new = self.assign(place, new, span)?;
        Ok(if gives_old { old } else { new })
    }
}

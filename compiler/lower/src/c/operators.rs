//! Conversions and operators on values.

use ompc_ir::{BinaryOp, CastOp, CompareOp, ExprId, Type};
use ompc_source::{Fault, Span};

use super::types::{Kind, Rank, Ty};
use super::{Lowering, Repr, Value};
use crate::Result;
use crate::build::Complex;

/// The usual arithmetic conversions.
pub fn common_type(left: &Ty, right: &Ty) -> Ty {
    let (left, right) = (left.promoted(), right.promoted());
    let real = |ty: &Ty| if let Kind::Float(part) | Kind::Complex(part) = ty.kind() { Some(*part) } else { None };
    match (real(&left).max(real(&right)), left.kind(), right.kind()) {
        (Some(part), Kind::Complex(_), _) | (Some(part), _, Kind::Complex(_)) => Ty::new(Kind::Complex(part)),
        (Some(part), ..) => Ty::float(part),
        (None, Kind::Integer(..), Kind::Integer(..)) if left.bit_width != 0 || right.bit_width != 0 => {
            let bits = |ty: &Ty| if ty.bit_width == 0 { ty.scalar().map_or(0, Type::size) * 8 } else { ty.bit_width };
            std::cmp::max_by_key(left.clone(), right.clone(), |ty| (bits(ty), !ty.is_signed()))
        }
        (None, Kind::Integer(a, _), Kind::Integer(b, _)) => {
            let (wide, narrow) = if a >= b { (&left, &right) } else { (&right, &left) };
            Ty::integer(*a.max(b), wide.is_signed() && (narrow.is_signed() || narrow.scalar() != wide.scalar()))
        }
        _ => left,
    }
}

fn cast_of(ty: &Ty) -> CastOp {
    if ty.is_signed() { CastOp::Signed } else { CastOp::Unsigned }
}

impl Lowering<'_, '_> {
    pub fn is_true(&self, value: &Value, span: Span) -> Result<ExprId> {
        let b = &self.cx.b;
        match value.repr {
            Repr::Scalar(scalar) => Ok(b.nonzero(scalar)),
            Repr::Complex(parts) => Ok(b.or(b.nonzero(parts.re), b.nonzero(parts.im))),
            _ => Err(value.ty.refusal(span)),
        }
    }

    pub fn truth_value(&self, truth: ExprId) -> Value {
        match self.is_cxx() {
            true => Value::scalar(Ty::integer(Rank::Bool, false), self.cx.b.unsigned(Type::I8, truth)),
            false => Value::scalar(Ty::int(), self.cx.b.unsigned(Type::I32, truth)),
        }
    }

    /// An integer as an `I64`.
    pub fn index(&self, value: Value, span: Span) -> Result<ExprId> {
        match value.repr {
            Repr::Scalar(scalar) if value.ty.is_integer() => Ok(self.cx.b.cast(cast_of(&value.ty), Type::I64, scalar)),
            _ => Err(Fault::invalid(span, format!("expected an integer, found `{}`", value.ty))),
        }
    }

    pub fn convert(&self, value: Value, to: &Ty, span: Span) -> Result<Value> {
        let (b, from) = (&self.cx.b, &value.ty);
        let repr = match (value.repr, to.kind(), to.scalar()) {
            (_, Kind::Void, _) => Repr::Void,
            (_, Kind::Integer(Rank::Bool, _), _) => Repr::Scalar(b.unsigned(Type::I8, self.is_true(&value, span)?)),
            (Repr::Object(_), ..) if from.unqualified().is_compatible(&to.unqualified()) => value.repr,
            (Repr::Complex(parts), Kind::Complex(ty), _) => Repr::Complex(parts.map(|part| b.signed(*ty, part))),
            (Repr::Scalar(re), Kind::Complex(ty), _) if from.is_arithmetic() => {
                Repr::Complex(Complex { re: b.cast(cast_of(from), *ty, re), im: b.float(*ty, 0.0) })
            }
            (Repr::Scalar(scalar) | Repr::Complex(Complex { re: scalar, .. }), _, Some(ty)) => {
                Repr::Scalar(match (b.type_of(scalar), ty) {
                    (Type::Ptr, Type::Ptr) => scalar,
                    (Type::Ptr, _) if ty.is_integer() => b.unsigned(ty, b.bits(scalar)),
                    (_, Type::Ptr) => b.reinterpret(Type::Ptr, self.index(value.clone(), span)?),
                    (Type::Ptr, _) => return Err(from.refusal(span)),
                    (source, _) if source.is_float() => b.cast(cast_of(to), ty, scalar),
                    _ => b.cast(cast_of(from), ty, scalar),
                })
            }
            (_, Kind::HostOnly { .. } | Kind::Class { .. }, _) => return Err(to.refusal(span)),
            _ if self.is_cxx() => {
                return Err(super::cxx::needs_member_function(format!("converting `{from}` to `{to}`"), span));
            }
            _ => return Err(Fault::invalid(span, format!("`{from}` cannot be converted to `{to}`"))),
        };
        Ok(self.wrapped(Value { ty: self.apart_from_bit_field(to).unqualified(), repr }))
    }

    /// The type of a copy of a value. Only in C does that remember a bit-field.
    pub fn apart_from_bit_field(&self, ty: &Ty) -> Ty {
        Ty { bit_width: if self.is_cxx() { 0 } else { ty.bit_width }, ..ty.clone() }
    }

    /// Cuts the result of arithmetic on a wide bit-field to its width.
    fn wrapped(&self, value: Value) -> Value {
        let (Repr::Scalar(bits), width @ 33..64) = (value.repr, value.ty.bit_width) else { return value };
        let (b, back) = (&self.cx.b, if value.ty.is_signed() { BinaryOp::Shr } else { BinaryOp::ShrUnsigned });
        let spare = b.i64((64 - width).into());
        Value::scalar(value.ty, b.binary(back, b.binary(BinaryOp::Shl, bits, spare), spare))
    }

    pub fn unary(&mut self, op: &str, value: Value, span: Span) -> Result<Value> {
        let b = self.b();
        let Value { ty, repr } = self.convert(value.clone(), &value.ty.promoted(), span)?;
        let repr = match (op, repr) {
            _ if !ty.is_arithmetic() => return Err(ty.refusal(span)),
            ("__real__", Repr::Complex(Complex { re: part, .. }))
            | ("__imag__", Repr::Complex(Complex { im: part, .. })) => {
                return Ok(Value::scalar(Ty::float(b.type_of(part)), part));
            }
            ("+" | "__real__", _) => repr,
            ("__imag__", Repr::Scalar(scalar)) => Repr::Scalar(b.number(scalar, 0)),
            ("-", Repr::Scalar(scalar)) => Repr::Scalar(b.neg(scalar)),
            ("-", Repr::Complex(parts)) => Repr::Complex(parts.map(|part| b.neg(part))),
            ("~", Repr::Scalar(scalar)) if ty.is_integer() => Repr::Scalar(b.not(scalar)),
            ("~", Repr::Complex(parts)) => Repr::Complex(Complex { im: b.neg(parts.im), ..parts }),
            _ => return Err(ty.refusal(span)),
        };
        Ok(self.wrapped(Value { ty, repr }))
    }

    pub fn binary(&mut self, op: &str, left: Value, right: Value, span: Span) -> Result<Value> {
        use BinaryOp::*;
        let b = self.b();
        let mismatch = || Fault::invalid(span, format!("`{op}` cannot be applied to `{}` and `{}`", left.ty, right.ty));
        let has_pointer = left.ty.pointee().is_some() || right.ty.pointee().is_some();
        let ty = match op {
            "+" | "-" if has_pointer => return self.pointer_arithmetic(op, &left, &right, span)?.ok_or_else(mismatch),
            _ if has_pointer => Ty::void().pointer(),
            _ if !left.ty.is_arithmetic() || !right.ty.is_arithmetic() => return Err(mismatch()),
            "<<" | ">>" => left.ty.promoted(),
            _ => common_type(&left.ty, &right.ty),
        };
        let (x, y) = match (self.convert(left.clone(), &ty, span)?.repr, self.convert(right.clone(), &ty, span)?.repr) {
            (Repr::Scalar(x), Repr::Scalar(y)) => (x, y),
            (Repr::Complex(x), Repr::Complex(y)) => {
                // A real operand has no imaginary part to turn an infinity into a NaN, or to change a zero's sign.
                let is_real = |value: &Value| matches!(value.repr, Repr::Scalar(_));
                let parts = match op {
                    "+" if is_real(&left) => Complex { re: b.add(x.re, y.re), ..y },
                    "+" if is_real(&right) => Complex { re: b.add(x.re, y.re), ..x },
                    "-" if is_real(&left) => Complex { re: b.sub(x.re, y.re), im: b.neg(y.im) },
                    "+" => x.zip(y, |x, y| b.add(x, y)),
                    "-" => x.zip(y, |x, y| b.sub(x, y)),
                    "*" if is_real(&left) => y.map(|part| b.mul(x.re, part)),
                    "*" if is_real(&right) => x.map(|part| b.mul(part, y.re)),
                    "/" if is_real(&right) => x.map(|part| b.div(part, y.re)),
                    "*" => b.complex_mul(x, y),
                    "/" => b.complex_div(x, y),
                    "==" => return Ok(self.truth_value(b.complex_eq(x, y))),
                    "!=" => return Ok(self.truth_value(b.not(b.complex_eq(x, y)))),
                    _ => return Err(mismatch()),
                };
                return Ok(Value { ty, repr: Repr::Complex(parts) });
            }
            _ => return Err(mismatch()),
        };
        let (signed, integer) = (ty.is_signed(), ty.is_integer());
        let (less, at_most) =
            if signed { (CompareOp::Lt, CompareOp::Le) } else { (CompareOp::LtUnsigned, CompareOp::LeUnsigned) };
        let exact = signed && integer && !self.options.signed_overflow_wraps;
        let operation = match op {
            "==" => return Ok(self.truth_value(b.eq(x, y))),
            "!=" => return Ok(self.truth_value(b.ne(x, y))),
            "<" => return Ok(self.truth_value(b.compare(less, x, y))),
            ">" => return Ok(self.truth_value(b.compare(less, y, x))),
            "<=" => return Ok(self.truth_value(b.compare(at_most, x, y))),
            ">=" => return Ok(self.truth_value(b.compare(at_most, y, x))),
            _ if has_pointer => return Err(mismatch()),
            "+" => [Add, AddExact][usize::from(exact)],
            "-" => [Sub, SubExact][usize::from(exact)],
            "*" => [Mul, MulExact][usize::from(exact)],
            "/" => [DivUnsigned, Div][usize::from(signed)],
            _ if !integer || !right.ty.is_integer() => return Err(mismatch()),
            "%" => [RemUnsigned, Rem][usize::from(signed)],
            ">>" => [ShrUnsigned, Shr][usize::from(signed)],
            "<<" => Shl,
            "&" => And,
            "|" => Or,
            _ => Xor,
        };
        Ok(self.wrapped(Value::scalar(ty, b.binary(operation, x, y))))
    }

    fn pointer_arithmetic(&mut self, op: &str, left: &Value, right: &Value, span: Span) -> Result<Option<Value>> {
        let b = self.b();
        let (pointer, other) = if left.ty.pointee().is_none() && op == "+" { (right, left) } else { (left, right) };
        let (Some(pointee), Repr::Scalar(address)) = (pointer.ty.pointee(), pointer.repr) else { return Ok(None) };
        let size = self.size_of(pointee, span)?;
        if let (Some(_), Repr::Scalar(start), "-") = (other.ty.pointee(), other.repr, op) {
            return Ok(Some(Value::scalar(
                Ty::long(),
                b.div(b.binary(BinaryOp::Sub, b.bits(address), b.bits(start)), size),
            )));
        }
        let distance = b.mul(self.index(other.clone(), span)?, size);
        Ok(Some(Value::scalar(
            pointer.ty.clone(),
            b.offset(address, if op == "-" { b.neg(distance) } else { distance }),
        )))
    }
}

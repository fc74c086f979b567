//! The elemental numeric and character intrinsics, on scalars.

use ompc_ir::{BinaryOp, ExprId, MathFn, Type};
use ompc_parse::fortran::ast::Intrinsic;
use ompc_source::Span;

use super::{math_function, missing, required};
use crate::Result;
use crate::build::{Builder, Complex};
use crate::fortran::operators::{common_type, relation};
use crate::fortran::types::Ty;
use crate::fortran::{Lowering, Object, Repr, Value};

impl Lowering<'_, '_> {
    pub fn elemental_intrinsic(
        &mut self,
        name: &str,
        operands: &[Option<Value>],
        kind: Option<i64>,
        span: Span,
    ) -> Result<Value> {
        let first = self.kept(required(operands, 0, name, span)?, span)?;
        if let Some(value) = self.conversion(name, &first, operands, kind, span)? {
            return Ok(value);
        }
        match (name, &first.ty, &first.repr) {
            ("merge", ..) => {
                let mask = self.truth(required(operands, 2, name, span)?, span)?;
                self.select(mask, &first, required(operands, 1, name, span)?, span)
            }
            ("max" | "min" | "amax0" | "amin0" | "max1" | "min1", ..) => self.extreme(name, operands, span),
            (_, Ty::Character, Repr::Memory(text)) => self.text_intrinsic(name, text, operands, kind, span),
            (_, Ty::Complex(part), Repr::Complex(z)) => {
                let b = self.b();
                let z = match name {
                    "abs" => return Ok(Value::number(Ty::Real(*part), b.math(MathFn::Hypot, &[z.re, z.im]))),
                    "aimag" => return Ok(Value::number(Ty::Real(*part), z.im)),
                    "conjg" => Complex { im: b.neg(z.im), ..*z },
                    _ if math_function(name).is_some() => self.complex_function(name, &[*z], span),
                    _ => return Err(missing(name, span)),
                };
                Ok(Value { ty: first.ty, repr: Repr::Complex(z) })
            }
            (_, Ty::Integer(_) | Ty::Real(_) | Ty::Logical(_), _) => {
                match self.arithmetic(name, &first, operands, span)? {
                    Some(value) => Ok(value),
                    None if matches!(first.ty, Ty::Real(_)) => self.real_intrinsic(name, &first, operands, kind, span),
                    None => self.bit_intrinsic(name, &first, operands, kind, span),
                }
            }
            _ => Err(first.ty.refusal(span)),
        }
    }

    fn conversion(
        &mut self,
        name: &str,
        first: &Value,
        operands: &[Option<Value>],
        kind: Option<i64>,
        span: Span,
    ) -> Result<Option<Value>> {
        let (b, options) = (self.b(), self.options);
        let (base, default) = match (name, &first.ty) {
            ("real", Ty::Complex(_)) => (Intrinsic::Real, first.ty.kind()),
            ("real" | "sngl", _) => (Intrinsic::Real, options.real_kind),
            ("dble", _) => (Intrinsic::Real, options.double_kind),
            ("int", _) => (Intrinsic::Integer, options.integer_kind),
            ("logical", _) => (Intrinsic::Logical, options.integer_kind),
            ("cmplx", _) => (Intrinsic::Complex, options.real_kind),
            ("dcmplx", _) => (Intrinsic::Complex, options.double_kind),
            ("complex", _) => {
                let both = common_type(&first.ty, &required(operands, 1, name, span)?.ty);
                (Intrinsic::Complex, if let Some(ty @ Ty::Real(_)) = both { ty.kind() } else { options.real_kind })
            }
            ("char" | "achar", _) => {
                let text = self.temporary(
                    &Ty::of_kind(Intrinsic::Character, kind.unwrap_or(1), span)?,
                    Some(b.i64(1)),
                    &[],
                    span,
                );
                b.store(text.address, b.signed(Type::I8, self.index(first, span)?));
                return Ok(Some(text.into()));
            }
            _ => return Ok(None),
        };
        let mut value = self.convert(first, &Ty::of_kind(base, kind.unwrap_or(default), span)?, span)?;
        if let (Repr::Complex(parts), Some(Some(im))) = (&mut value.repr, operands.get(1)) {
            parts.im = self.real(im, b.type_of(parts.re), span)?;
        }
        Ok(Some(value))
    }

    fn extreme(&mut self, name: &str, operands: &[Option<Value>], span: Span) -> Result<Value> {
        let (b, mut best) = (self.b(), required(operands, 0, name, span)?.clone());
        for operand in operands[1..].iter().flatten() {
            if let (Ty::Character, Some(first), Some(second)) = (&operand.ty, best.object(), operand.object()) {
                let longer = b.max(self.length_of(&best, span)?, self.element_size(second));
                let (result, order) =
                    (self.temporary(&Ty::Character, Some(longer), &[], span), self.compare_text(first, second, span)?);
                self.assign_text(&result, first);
                b.when(relation(&b, if name == "max" { "<" } else { ">" }, order, b.i32(0)), || {
                    self.store(&result, operand, span)
                })?;
                best = result.into();
                continue;
            }
            let ty =
                common_type(&best.ty, &operand.ty).filter(Ty::is_numeric).ok_or_else(|| operand.ty.refusal(span))?;
            let (x, y) = (
                self.number(&self.convert(&best, &ty, span)?, span)?,
                self.number(&self.convert(operand, &ty, span)?, span)?,
            );
            best = Value::number(ty, if name.contains("max") { b.max(x, y) } else { b.min(x, y) });
        }
        match name {
            "amax0" | "amin0" => {
                self.convert(&best, &Ty::of_kind(Intrinsic::Real, self.options.real_kind, span)?, span)
            }
            "max1" | "min1" => self.convert(&best, &self.default_integer(), span),
            _ => Ok(best),
        }
    }

    /// Those that take integers and reals alike.
    fn arithmetic(
        &mut self,
        name: &str,
        first: &Value,
        operands: &[Option<Value>],
        span: Span,
    ) -> Result<Option<Value>> {
        let b = self.b();
        if name == "abs" {
            return Ok(Some(Value::number(first.ty.clone(), b.abs(self.number(first, span)?))));
        }
        if !matches!(name, "mod" | "modulo" | "sign" | "dim") {
            return Ok(None);
        }
        let second = required(operands, 1, name, span)?;
        let ty = common_type(&first.ty, &second.ty).filter(Ty::is_numeric).ok_or_else(|| missing(name, span))?;
        let [x, y] =
            [first, second].map(|value| self.number(&self.convert(value, &ty, span)?, span).map(|value| b.keep(value)));
        let (x, y, is_real) = (x?, y?, matches!(ty, Ty::Real(_)));
        let zero = b.number(x, 0);
        let remainder = || b.keep(if is_real { b.math(MathFn::Fmod, &[x, y]) } else { b.binary(BinaryOp::Rem, x, y) });
        let value = match name {
            "mod" => remainder(),
            "modulo" => {
                let remainder = remainder();
                let has_other_sign = b.and(b.nonzero(remainder), b.xor(b.lt(remainder, zero), b.lt(y, zero)));
                let value = b.select(has_other_sign, b.binary(BinaryOp::Add, remainder, y), remainder);
                if is_real { b.math(MathFn::Copysign, &[value, y]) } else { value }
            }
            "sign" if is_real && !self.options.ignores_sign_of_zero => b.math(MathFn::Copysign, &[x, y]),
            "sign" => b.select(b.lt(y, zero), b.neg(b.abs(x)), b.abs(x)),
            _ => b.select(b.lt(y, x), b.binary(BinaryOp::Sub, x, y), zero),
        };
        Ok(Some(Value::number(ty, value)))
    }

    fn real_intrinsic(
        &mut self,
        name: &str,
        first: &Value,
        operands: &[Option<Value>],
        kind: Option<i64>,
        span: Span,
    ) -> Result<Value> {
        let (b, x) = (self.b(), self.number(first, span)?);
        let ty = b.type_of(x);
        let second = || self.real(required(operands, 1, name, span)?, ty, span);
        let power = || Ok(b.signed(Type::I32, self.index(required(operands, 1, name, span)?, span)?));
        let (digits, least) = if ty == Type::F32 { (24, -125) } else { (53, -1021) };
        let exponent = b.select(b.nonzero(x), b.binary(BinaryOp::Add, b.math(MathFn::Ilogb, &[x]), b.i32(1)), b.i32(0));
        let scaled = |value: ExprId, by: ExprId| b.math(MathFn::Ldexp, &[value, by]);
        let value = match name {
            "nint" => return self.integer_of_kind(b.signed(Type::I64, b.math(MathFn::Round, &[x])), kind, span),
            "floor" | "ceiling" => {
                let whole = Value::number(
                    first.ty.clone(),
                    b.math(if name == "floor" { MathFn::Floor } else { MathFn::Ceil }, &[x]),
                );
                return self.convert(
                    &whole,
                    &Ty::of_kind(Intrinsic::Integer, kind.unwrap_or(self.options.integer_kind), span)?,
                    span,
                );
            }
            "aint" | "anint" => {
                let whole = Value::number(
                    first.ty.clone(),
                    b.math(if name == "aint" { MathFn::Trunc } else { MathFn::Round }, &[x]),
                );
                return self.convert(
                    &whole,
                    &Ty::of_kind(Intrinsic::Real, kind.unwrap_or(first.ty.kind()), span)?,
                    span,
                );
            }
            "dprod" => {
                return Ok(Value::number(
                    Ty::Real(Type::F64),
                    b.mul(b.signed(Type::F64, x), b.signed(Type::F64, second()?)),
                ));
            }
            "exponent" => return self.integer_of_kind(exponent, None, span),
            "isnan" | "ieee_is_nan" => return Ok(self.logical(b.ne(x, x))),
            "ieee_is_finite" => return Ok(self.logical(b.is_finite(x))),
            "atan" | "atan2" if matches!(operands, [_, Some(_)]) => b.math(MathFn::Atan2, &[x, second()?]),
            "hypot" => b.math(MathFn::Hypot, &[x, second()?]),
            "sind" => sine_of_degrees(&b, x, 0),
            "cosd" => sine_of_degrees(&b, x, 1),
            "tand" => b.binary(BinaryOp::Div, sine_of_degrees(&b, x, 0), sine_of_degrees(&b, x, 1)),
            "scale" => scaled(x, power()?),
            "fraction" => scaled(x, b.neg(exponent)),
            "set_exponent" => scaled(x, b.sub(power()?, exponent)),
            "rrspacing" => scaled(b.abs(x), b.sub(b.i32(digits), exponent)),
            "spacing" => scaled(
                b.float(ty, 1.0),
                b.select(b.nonzero(x), b.max(b.sub(exponent, b.i32(digits)), b.i32(least - 1)), b.i32(least - 1)),
            ),
            "nearest" => {
                b.math(MathFn::Nextafter, &[x, b.math(MathFn::Copysign, &[b.float(ty, f64::INFINITY), second()?])])
            }
            _ => b.math(
                math_function(name).filter(|function| function.arity() == 1).ok_or_else(|| missing(name, span))?,
                &[x],
            ),
        };
        Ok(Value::number(first.ty.clone(), value))
    }

    fn text_intrinsic(
        &mut self,
        name: &str,
        text: &Object,
        operands: &[Option<Value>],
        kind: Option<i64>,
        span: Span,
    ) -> Result<Value> {
        let (b, text) = (self.b(), self.fixed(text));
        let length = self.element_size(&text);
        let other = || {
            required(operands, 1, name, span)?
                .object()
                .map(|other| self.fixed(other))
                .ok_or_else(|| missing(name, span))
        };
        let backwards =
            || operands.get(2).and_then(Option::as_ref).map_or(Ok(b.truth(false)), |back| self.truth(back, span));
        let piece = |start, length| Object::scalar(Ty::Character, Some(length), b.offset(text.address, start));
        let index = match name {
            "ichar" | "iachar" => return self.integer_of_kind(self.character_at(&text, b.i64(0)), kind, span),
            "lge" | "lgt" | "lle" | "llt" => {
                let operator = [("lge", ">="), ("lgt", ">"), ("lle", "<=")]
                    .into_iter()
                    .find(|(known, _)| *known == name)
                    .map_or("<", |(_, operator)| operator);
                return Ok(self.logical(relation(&b, operator, self.compare_text(&text, &other()?, span)?, b.i32(0))));
            }
            "adjustl" => {
                let (start, result) = (
                    b.keep(b.max(self.non_blank(&text, false, span)?, b.i64(0))),
                    self.temporary(&Ty::Character, Some(length), &[], span),
                );
                self.assign_text(&result, &piece(start, b.sub(length, start)));
                return Ok(result.into());
            }
            "adjustr" => {
                let (used, result) = (
                    b.keep(b.add(self.non_blank(&text, true, span)?, b.i64(1))),
                    self.temporary(&Ty::Character, Some(length), &[], span),
                );
                b.fill(result.address, b' ', length, 1);
                self.assign_text(
                    &Object::scalar(Ty::Character, Some(used), b.offset(result.address, b.sub(length, used))),
                    &text,
                );
                return Ok(result.into());
            }
            "len_trim" => self.non_blank(&text, true, span)?,
            "index" => {
                let wanted = other()?;
                let size = self.element_size(&wanted);
                self.search(b.add(b.sub(length, size), b.i64(1)), backwards()?, span, |start| {
                    Ok(b.not(b.nonzero(self.compare_text(&piece(start, size), &wanted, span)?)))
                })?
            }
            "scan" | "verify" => {
                let set = other()?;
                self.search(length, backwards()?, span, |at| {
                    let found = self.search(self.element_size(&set), b.truth(false), span, |member| {
                        Ok(b.eq(self.character_at(&set, member), self.character_at(&text, at)))
                    })?;
                    Ok(if name == "scan" { b.le(b.i64(0), found) } else { b.lt(found, b.i64(0)) })
                })?
            }
            _ => return Err(missing(name, span)),
        };
        self.integer_of_kind(b.add(index, b.i64(1)), kind, span)
    }
}

/// Of `degrees` and as many right angles more. It is exact where the result is 0, 1/2 or 1.
fn sine_of_degrees(b: &Builder, degrees: ExprId, right_angles: i32) -> ExprId {
    let number = |value: f64| b.float(b.type_of(degrees), value);
    let turn = b.keep(b.math(MathFn::Fmod, &[degrees, number(360.0)]));
    let quarters = b.keep(b.math(MathFn::Round, &[b.binary(BinaryOp::Div, turn, number(90.0))]));
    let rest = b.keep(b.binary(BinaryOp::Sub, turn, b.binary(BinaryOp::Mul, quarters, number(90.0))));
    let radians = b.binary(BinaryOp::Mul, rest, number(1f64.to_radians()));
    let half = b.math(MathFn::Copysign, &[number(0.5), rest]);
    let sine = b.select(b.eq(b.abs(rest), number(30.0)), half, b.math(MathFn::Sin, &[radians]));
    let cosine = b.select(b.eq(b.abs(rest), number(45.0)), b.abs(sine), b.math(MathFn::Cos, &[radians]));
    let whole = b.signed(Type::I32, b.select(b.is_finite(quarters), quarters, number(0.0)));
    let quadrant = b.keep(b.add(whole, b.i32(right_angles)));
    let value = b.keep(b.select(b.nonzero(b.and(quadrant, b.i32(1))), cosine, sine));
    b.select(b.nonzero(b.and(quadrant, b.i32(2))), b.binary(BinaryOp::Sub, number(0.0), value), value)
}

//! The intrinsic operators, on scalars.

use ompc_ir::{self as ir, BinaryOp, Callee, ExprId, MathFn, Type};
use ompc_source::{Fault, Span};

use super::types::Ty;
use super::{Lowering, Repr, Value};
use crate::Result;
use crate::build::{Builder, Complex};

/// Powers up to this are multiplied out.
const MAX_UNROLLED_POWER: u64 = 64;

const RELATIONS: &[&str] = &["==", "/=", "<", "<=", ">", ">="];

pub fn common_type(left: &Ty, right: &Ty) -> Option<Ty> {
    Some(match (left, right) {
        (Ty::Integer(a), Ty::Integer(b)) => Ty::Integer(*a.max(b)),
        (Ty::Logical(a), Ty::Logical(b)) => Ty::Logical(*a.max(b)),
        (Ty::Integer(_), other) | (other, Ty::Integer(_)) if other.is_numeric() => other.clone(),
        (Ty::Real(a), Ty::Real(b)) => Ty::Real(*a.max(b)),
        (Ty::Real(a) | Ty::Complex(a), Ty::Real(b) | Ty::Complex(b)) => Ty::Complex(*a.max(b)),
        _ => return None,
    })
}

/// Whether the language itself defines `operator` for these types.
pub fn is_intrinsic(operator: &str, types: &[&Ty]) -> bool {
    let all = |test: fn(&Ty) -> bool| types.iter().all(|ty| test(ty) || matches!(ty, Ty::HostOnly(..)));
    match operator {
        "+" | "-" | "*" | "/" | "**" => all(Ty::is_numeric),
        ".not." | ".and." | ".or." | ".eqv." | ".neqv." => all(|ty| matches!(ty, Ty::Logical(_))),
        "//" => all(|ty| *ty == Ty::Character),
        _ => RELATIONS.contains(&operator) && (all(Ty::is_numeric) || all(|ty| *ty == Ty::Character)),
    }
}

pub fn relation(b: &Builder, operator: &str, x: ExprId, y: ExprId) -> ExprId {
    match operator {
        "==" => b.eq(x, y),
        "/=" => b.ne(x, y),
        "<" => b.lt(x, y),
        "<=" => b.le(x, y),
        ">" => b.lt(y, x),
        _ => b.le(y, x),
    }
}

impl Lowering<'_, '_> {
    pub fn unary(&self, operator: &str, operand: &Value, span: Span) -> Result<Value> {
        let (b, value) = (&self.cx.b, self.read(operand, span)?);
        let repr = match (operator, value.repr) {
            ("-", Repr::Number(number)) => Repr::Number(b.neg(number)),
            ("-", Repr::Complex(parts)) => Repr::Complex(parts.map(|part| b.neg(part))),
            (".not.", Repr::Number(truth)) => Repr::Number(b.not(truth)),
            (_, repr) => repr,
        };
        Ok(Value { repr, ..value })
    }

    pub fn binary(&mut self, operator: &str, left: &Value, right: &Value, span: Span) -> Result<Value> {
        let (b, left, right) = (self.b(), &self.read(left, span)?, &self.read(right, span)?);
        if let (Some(first), Some(second)) = (left.object(), right.object()) {
            if operator == "//" {
                return self.concatenate(first, second, span).map(Value::from);
            }
            return self
                .compare_text(first, second, span)
                .map(|order| self.logical(relation(&b, operator, order, b.i32(0))));
        }
        if operator == "**" && matches!(right.ty, Ty::Integer(_)) {
            return self.integer_power(left, right, span);
        }
        let mismatch =
            || Fault::invalid(span, format!("`{operator}` cannot be applied to `{}` and `{}`", left.ty, right.ty));
        let ty = common_type(&left.ty, &right.ty).ok_or_else(mismatch)?;
        let repr = match (self.convert(left, &ty, span)?.repr, self.convert(right, &ty, span)?.repr) {
            (Repr::Number(x), Repr::Number(y)) if RELATIONS.contains(&operator) => {
                return Ok(self.logical(relation(&b, operator, x, y)));
            }
            (Repr::Number(x), Repr::Number(y)) => Repr::Number(match operator {
                "+" if self.options.signed_overflow_wraps => b.binary(BinaryOp::Add, x, y),
                "-" if self.options.signed_overflow_wraps => b.binary(BinaryOp::Sub, x, y),
                "*" if self.options.signed_overflow_wraps => b.binary(BinaryOp::Mul, x, y),
                "+" => b.add(x, y),
                "-" => b.sub(x, y),
                "*" => b.mul(x, y),
                "/" => b.div(x, y),
                "**" if b.expr(y) == b.expr(b.number(y, 2)) => b.mul(x, x),
                "**" => b.math(MathFn::Pow, &[x, y]),
                ".and." => b.and(x, y),
                ".or." => b.or(x, y),
                ".neqv." => b.xor(x, y),
                ".eqv." => b.not(b.xor(x, y)),
                _ => return Err(mismatch()),
            }),
            (Repr::Complex(x), Repr::Complex(y)) => Repr::Complex(match (operator, &left.repr, &right.repr) {
                ("==", ..) => return Ok(self.logical(b.complex_eq(x, y))),
                ("/=", ..) => return Ok(self.logical(b.not(b.complex_eq(x, y)))),
                ("+", ..) => x.zip(y, |x, y| b.add(x, y)),
                ("-", ..) => x.zip(y, |x, y| b.sub(x, y)),
                ("*", Repr::Number(_), _) => y.map(|part| b.mul(x.re, part)),
                ("*", _, Repr::Number(_)) => x.map(|part| b.mul(part, y.re)),
                ("/", _, Repr::Number(_)) => x.map(|part| b.div(part, y.re)),
                ("*", ..) => b.complex_mul(x, y),
                ("/", ..) => b.complex_div(x, y),
                ("**", ..) => self.complex_function("pow", &[x, y], span),
                _ => return Err(mismatch()),
            }),
            _ => return Err(mismatch()),
        };
        Ok(Value { ty, repr })
    }

    /// Calls C's `cNAME`, from ompc's library.
    pub fn complex_function(&mut self, name: &str, args: &[Complex], span: Span) -> Complex {
        let (b, location) = (self.b(), self.cx.locate(span));
        let part = b.type_of(args[0].re);
        let slot = || b.bytes("", b.size(2 * u64::from(part.size())), part.size(), location.clone());
        let addresses: Vec<ExprId> = std::iter::repeat_with(slot).take(args.len() + 1).collect();
        addresses[1..].iter().zip(args).for_each(|(&address, &arg)| b.store_complex(address, arg));
        let name = format!("c{name}{}", if part == Type::F32 { "f" } else { "" });
        let function = self.cx.unit.find_function(&name).unwrap_or_else(|| {
            let declaration = Builder::new(ir::Function::new(name.clone(), name.clone(), location.clone()));
            (0..addresses.len()).for_each(|_| _ = declaration.param("", Type::Ptr));
            self.cx.unit.add_function(declaration.function().clone())
        });
        b.call(Callee::Direct(function), addresses.clone(), None, location.clone());
        b.load_complex(part, addresses[0])
    }

    fn integer_power(&mut self, base: &Value, exponent: &Value, span: Span) -> Result<Value> {
        let (b, ty) = (self.b(), common_type(&base.ty, &exponent.ty).ok_or_else(|| base.ty.refusal(span))?);
        let (base, exponent) = (self.kept(&self.convert(base, &ty, span)?, span)?, b.keep(self.index(exponent, span)?));
        let one = self.convert(&Value::number(Ty::Integer(Type::I32), b.i32(1)), &ty, span)?;
        // The last squaring may overflow unused, so integers wrap here.
        let times = |this: &mut Self, x: &Value, y: &Value| match (&ty, &x.repr, &y.repr) {
            (Ty::Integer(_), Repr::Number(x), Repr::Number(y)) => {
                Ok(Value::number(ty.clone(), b.keep(b.binary(BinaryOp::Mul, *x, *y))))
            }
            _ => this.binary("*", x, y, span).and_then(|product| this.kept(&product, span)),
        };
        let power = if let Some(mut bits) =
            b.as_int(exponent).map(i64::unsigned_abs).filter(|&bits| bits <= MAX_UNROLLED_POWER)
        {
            let (mut power, mut square) = (None, base.clone());
            while bits > 0 {
                if bits & 1 == 1 {
                    power = Some(power.map_or(Ok(square.clone()), |power| times(self, &power, &square))?);
                }
                bits >>= 1;
                if bits > 0 {
                    square = times(self, &square, &square)?;
                }
            }
            power.unwrap_or(one.clone())
        } else {
            let (power, square) = (self.copy_of(&one, span)?, self.copy_of(&base, span)?);
            let (bits, done) = (b.temporary(Type::I64), b.label());
            b.set(bits, b.abs(exponent));
            b.emit(ir::Stmt::Loop(b.block(|| {
                b.goto_if(b.not(b.nonzero(b.get(bits))), done, span);
                let (so_far, factor) =
                    (self.read(&power.clone().into(), span)?, self.read(&square.clone().into(), span)?);
                b.when(b.nonzero(b.and(b.get(bits), b.i64(1))), || {
                    times(self, &so_far, &factor).and_then(|next| self.store(&power, &next, span))
                })?;
                b.set(bits, b.binary(BinaryOp::ShrUnsigned, b.get(bits), b.i64(1)));
                times(self, &factor, &factor).and_then(|next| self.store(&square, &next, span))
            })?));
            b.place(done);
            self.read(&power.into(), span)?
        };
        let is_negative = b.lt(exponent, b.i64(0));
        let inverse = match (&ty, &base.repr, &power.repr) {
            _ if b.as_int(is_negative) == Some(0) => return Ok(power),
            (Ty::Integer(_), Repr::Number(base), Repr::Number(power)) => {
                Value::number(ty.clone(), b.select(b.eq(b.abs(*base), b.number(*base, 1)), *power, b.number(*base, 0)))
            }
            _ => self.binary("/", &one, &power, span)?,
        };
        self.select(is_negative, &inverse, &power, span)
    }

    /// One of two scalars of the same type.
    pub fn select(&mut self, condition: ExprId, then: &Value, otherwise: &Value, span: Span) -> Result<Value> {
        let (b, ty) = (self.b(), then.ty.clone());
        let repr = match (self.read(then, span)?.repr, self.convert(otherwise, &ty, span)?.repr) {
            (Repr::Number(x), Repr::Number(y)) => Repr::Number(b.select(condition, x, y)),
            (Repr::Complex(x), Repr::Complex(y)) => Repr::Complex(x.zip(y, |x, y| b.select(condition, x, y))),
            (Repr::Memory(x), Repr::Memory(y)) => {
                return self
                    .copy_of(&x.part(b.select(condition, x.address, y.address), Vec::new(), true).into(), span)
                    .map(Value::from);
            }
            _ => return Err(ty.refusal(span)),
        };
        Ok(Value { ty, repr })
    }
}

//! The value of an operation on constants.

use ompc_ir::*;

pub type Constant = (Type, u64);

fn width(ty: Type) -> u32 {
    if ty == Type::Bool { 1 } else { ty.size() * 8 }
}

pub fn truncate(ty: Type, bits: u64) -> u64 {
    bits & (u64::MAX >> (64 - width(ty)))
}

pub fn sign_extend(ty: Type, bits: u64) -> i64 {
    let unused = if ty == Type::Bool { 0 } else { 64 - width(ty) };
    (bits << unused) as i64 >> unused
}

pub fn float_bits(ty: Type, value: f64) -> u64 {
    if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

fn float_value((ty, bits): Constant) -> f64 {
    if ty == Type::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

/// `None` where an operand is not constant or the result is undefined.
pub fn fold(expr: &Expr, operand: &dyn Fn(ExprId) -> Option<Constant>) -> Option<Constant> {
    let (ty, bits) = match expr {
        Expr::Const(ty, bits) => (*ty, *bits),
        Expr::Offset(base, bytes) => (Type::Ptr, operand(*base)?.1.wrapping_add(operand(*bytes)?.1)),
        Expr::Unary(op, value) => unary(*op, operand(*value)?),
        Expr::Binary(op, left, right) => binary(*op, operand(*left)?, operand(*right)?)?,
        Expr::Compare(op, left, right) => (Type::Bool, compare(*op, operand(*left)?, operand(*right)?).into()),
        Expr::Cast(op, ty, value) => (*ty, cast(*op, *ty, operand(*value)?)),
        Expr::Select(condition, then, otherwise) => {
            operand(if operand(*condition)?.1 != 0 { *then } else { *otherwise })?
        }
        Expr::Math(function, ty, args) => {
            let args = args.iter().map(|&arg| operand(arg)).collect::<Option<Vec<_>>>()?;
            (*ty, float_bits(*ty, math(*function, &args)?))
        }
        _ => return None,
    };
    Some((ty, truncate(ty, bits)))
}

fn unary(op: UnaryOp, (ty, bits): Constant) -> Constant {
    let bits = match op {
        UnaryOp::Neg if ty.is_float() => bits ^ 1 << (width(ty) - 1),
        UnaryOp::Neg => bits.wrapping_neg(),
        UnaryOp::Not => !bits,
        UnaryOp::CountOnes => bits.count_ones().into(),
        UnaryOp::LeadingZeros => (bits.leading_zeros() - (64 - width(ty))).into(),
        UnaryOp::TrailingZeros => bits.trailing_zeros().min(width(ty)).into(),
    };
    (ty, bits)
}

fn binary(op: BinaryOp, left: Constant, right: Constant) -> Option<Constant> {
    use BinaryOp::*;
    let ty = left.0;
    if ty.is_float() {
        // Doubles are wide enough that rounding a float's result twice changes nothing.
        let (a, b) = (float_value(left), float_value(right));
        let value = match op {
            Add => a + b,
            Sub => a - b,
            Mul => a * b,
            Div => a / b,
            Min => a.min(b),
            Max => a.max(b),
            _ => return None,
        };
        return Some((ty, float_bits(ty, value)));
    }
    let (a, b) = (left.1, right.1);
    let (signed_a, signed_b) = (sign_extend(ty, a), sign_extend(ty, b));
    let bits = match op {
        Add | AddExact => a.wrapping_add(b),
        Sub | SubExact => a.wrapping_sub(b),
        Mul | MulExact => a.wrapping_mul(b),
        Div => signed_a.checked_div(signed_b)? as u64,
        Rem => signed_a.checked_rem(signed_b)? as u64,
        DivUnsigned => a.checked_div(b)?,
        RemUnsigned => a.checked_rem(b)?,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl => a.wrapping_shl(b as u32),
        Shr => signed_a.wrapping_shr(b as u32) as u64,
        ShrUnsigned => a.wrapping_shr(b as u32),
        Min => signed_a.min(signed_b) as u64,
        Max => signed_a.max(signed_b) as u64,
        MinUnsigned => a.min(b),
        MaxUnsigned => a.max(b),
    };
    Some((ty, bits))
}

fn compare(op: CompareOp, left: Constant, right: Constant) -> bool {
    use std::cmp::Ordering::*;
    let order = match op {
        _ if left.0.is_float() => float_value(left).partial_cmp(&float_value(right)),
        CompareOp::LtUnsigned | CompareOp::LeUnsigned => Some(left.1.cmp(&right.1)),
        _ => Some(sign_extend(left.0, left.1).cmp(&sign_extend(right.0, right.1))),
    };
    match op {
        CompareOp::Eq => order == Some(Equal),
        CompareOp::Ne => order != Some(Equal),
        CompareOp::Lt | CompareOp::LtUnsigned => order == Some(Less),
        CompareOp::Le | CompareOp::LeUnsigned => matches!(order, Some(Less | Equal)),
    }
}

fn cast(op: CastOp, to: Type, value: Constant) -> u64 {
    let (from, bits) = value;
    let integer = if op == CastOp::Signed { i128::from(sign_extend(from, bits)) } else { i128::from(bits) };
    match (from.is_float(), to) {
        _ if op == CastOp::Bits => bits,
        (true, Type::F32 | Type::F64) => float_bits(to, float_value(value)),
        (true, _) => float_value(value) as i128 as u64,
        (false, Type::F32) => (integer as f32).to_bits().into(),
        (false, Type::F64) => (integer as f64).to_bits(),
        (false, _) => integer as u64,
    }
}

fn math(function: MathFn, args: &[Constant]) -> Option<f64> {
    use MathFn::*;
    let (x, y) = (float_value(*args.first()?), float_value(*args.last()?));
    Some(match function {
        Fabs => x.abs(),
        Sqrt => x.sqrt(),
        Cbrt => x.cbrt(),
        Copysign => x.copysign(y),
        Floor => x.floor(),
        Ceil => x.ceil(),
        Trunc => x.trunc(),
        Round => x.round(),
        Sin => x.sin(),
        Cos => x.cos(),
        Tan => x.tan(),
        Asin => x.asin(),
        Acos => x.acos(),
        Atan => x.atan(),
        Atan2 => x.atan2(y),
        Sinh => x.sinh(),
        Cosh => x.cosh(),
        Tanh => x.tanh(),
        Exp => x.exp(),
        Log => x.ln(),
        Log2 => x.log2(),
        Log10 => x.log10(),
        Pow => x.powf(y),
        Hypot => x.hypot(y),
        Fmod => x % y,
        _ => return None,
    })
}

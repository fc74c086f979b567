//! Making expressions.

use ompc_ir::*;

use super::{Builder, fold};

impl Builder {
    pub fn push(&self, expr: Expr) -> ExprId {
        let operand = |id: ExprId| match self.expr(id) {
            Expr::Const(ty, bits) => Some((ty, bits)),
            _ => None,
        };
        let expr = fold::fold(&expr, &operand).map_or(expr, |(ty, bits)| Expr::Const(ty, bits));
        self.0.borrow_mut().function.exprs.push(expr)
    }

    pub fn expr(&self, id: ExprId) -> Expr {
        self.function().exprs[id].clone()
    }

    pub fn type_of(&self, id: ExprId) -> Type {
        self.function().type_of(id)
    }

    /// A constant integer, read as signed; a constant `Bool` is 0 or 1.
    pub fn as_int(&self, id: ExprId) -> Option<i64> {
        match self.expr(id) {
            Expr::Const(ty, bits) if !ty.is_float() => Some(fold::sign_extend(ty, bits)),
            _ => None,
        }
    }

    pub fn int(&self, ty: Type, value: i64) -> ExprId {
        self.push(Expr::Const(ty, fold::truncate(ty, value as u64)))
    }

    pub fn i32(&self, value: i32) -> ExprId {
        self.int(Type::I32, value.into())
    }

    pub fn i64(&self, value: i64) -> ExprId {
        self.int(Type::I64, value)
    }

    pub fn size(&self, bytes: u64) -> ExprId {
        self.i64(bytes as i64)
    }

    pub fn truth(&self, value: bool) -> ExprId {
        self.int(Type::Bool, value.into())
    }

    pub fn float(&self, ty: Type, value: f64) -> ExprId {
        self.push(Expr::Const(ty, fold::float_bits(ty, value)))
    }

    /// A small whole number of the same type as `like`.
    pub fn number(&self, like: ExprId, value: i64) -> ExprId {
        let ty = self.type_of(like);
        if ty.is_float() { self.float(ty, value as f64) } else { self.int(ty, value) }
    }

    pub fn null(&self) -> ExprId {
        self.int(Type::Ptr, 0)
    }

    pub fn get(&self, local: LocalId) -> ExprId {
        self.push(Expr::Get(local))
    }

    pub fn address(&self, local: LocalId) -> ExprId {
        self.push(Expr::Address(local))
    }

    pub fn global(&self, global: GlobalId) -> ExprId {
        self.push(Expr::Global(global))
    }

    /// The front ends treat every variable as an address; plain reads and writes need not take it.
    pub(super) fn scalar_at(&self, address: ExprId, ty: Type) -> Option<LocalId> {
        match self.expr(address) {
            Expr::Address(local) if self.function().locals[local].shape == Shape::Scalar(ty) => Some(local),
            _ => None,
        }
    }

    pub fn load(&self, ty: Type, address: ExprId) -> ExprId {
        self.push(self.scalar_at(address, ty).map_or(Expr::Load(ty, address), Expr::Get))
    }

    pub fn offset(&self, base: ExprId, bytes: ExprId) -> ExprId {
        match (self.expr(base), self.as_int(bytes)) {
            (_, Some(0)) => base,
            (Expr::Offset(inner, first), Some(_)) if self.as_int(first).is_some() => {
                self.offset(inner, self.add(first, bytes))
            }
            _ => self.push(Expr::Offset(base, bytes)),
        }
    }

    pub fn field(&self, base: ExprId, bytes: u64) -> ExprId {
        self.offset(base, self.size(bytes))
    }

    /// The address of an element, in an array that is packed unless it has `axes`.
    pub fn nth(&self, mut first: ExprId, size: u64, axes: &[ompc_ir::Axis], mut index: ExprId) -> ExprId {
        let Some((slowest, faster)) = axes.split_last() else {
            return self.offset(first, self.mul(index, self.size(size)));
        };
        for axis in faster {
            first = self.offset(first, self.mul(self.binary(BinaryOp::RemUnsigned, index, axis.extent), axis.stride));
            index = self.binary(BinaryOp::DivUnsigned, index, axis.extent);
        }
        self.offset(first, self.mul(index, slowest.stride))
    }

    pub fn unary(&self, op: UnaryOp, value: ExprId) -> ExprId {
        self.push(Expr::Unary(op, value))
    }

    pub fn neg(&self, value: ExprId) -> ExprId {
        self.unary(UnaryOp::Neg, value)
    }

    pub fn not(&self, value: ExprId) -> ExprId {
        self.unary(UnaryOp::Not, value)
    }

    pub fn binary(&self, op: BinaryOp, left: ExprId, right: ExprId) -> ExprId {
        use BinaryOp::*;
        let is_bool = self.type_of(right) == Type::Bool;
        match (self.as_int(left), op, self.as_int(right)) {
            (_, Add | AddExact | Sub | SubExact | Or | Shl | Shr | ShrUnsigned, Some(0)) => left,
            (_, Mul | MulExact | Div | DivUnsigned, Some(1)) => left,
            (Some(0), Add | AddExact | Or, _) | (Some(1), Mul | MulExact, _) => right,
            (Some(0), Mul | MulExact | And, _) => left,
            (_, Mul | MulExact | And, Some(0)) => right,
            (Some(1), And, _) if is_bool => right,
            (_, And, Some(1)) if is_bool => left,
            _ => self.push(Expr::Binary(op, left, right)),
        }
    }

    fn arithmetic(&self, exact: BinaryOp, float: BinaryOp, left: ExprId, right: ExprId) -> ExprId {
        self.binary(if self.type_of(right).is_float() { float } else { exact }, left, right)
    }

    /// On floats, or on signed integers that do not overflow. So are `sub`, `mul`, `div`, `min` and `max`.
    pub fn add(&self, left: ExprId, right: ExprId) -> ExprId {
        self.arithmetic(BinaryOp::AddExact, BinaryOp::Add, left, right)
    }

    pub fn sub(&self, left: ExprId, right: ExprId) -> ExprId {
        self.arithmetic(BinaryOp::SubExact, BinaryOp::Sub, left, right)
    }

    pub fn mul(&self, left: ExprId, right: ExprId) -> ExprId {
        self.arithmetic(BinaryOp::MulExact, BinaryOp::Mul, left, right)
    }

    pub fn div(&self, left: ExprId, right: ExprId) -> ExprId {
        self.binary(BinaryOp::Div, left, right)
    }

    pub fn min(&self, left: ExprId, right: ExprId) -> ExprId {
        self.binary(BinaryOp::Min, left, right)
    }

    pub fn max(&self, left: ExprId, right: ExprId) -> ExprId {
        self.binary(BinaryOp::Max, left, right)
    }

    pub fn and(&self, left: ExprId, right: ExprId) -> ExprId {
        self.binary(BinaryOp::And, left, right)
    }

    pub fn or(&self, left: ExprId, right: ExprId) -> ExprId {
        self.binary(BinaryOp::Or, left, right)
    }

    pub fn xor(&self, left: ExprId, right: ExprId) -> ExprId {
        self.binary(BinaryOp::Xor, left, right)
    }

    pub fn compare(&self, op: CompareOp, left: ExprId, right: ExprId) -> ExprId {
        self.push(Expr::Compare(op, left, right))
    }

    pub fn eq(&self, left: ExprId, right: ExprId) -> ExprId {
        self.compare(CompareOp::Eq, left, right)
    }

    pub fn ne(&self, left: ExprId, right: ExprId) -> ExprId {
        self.compare(CompareOp::Ne, left, right)
    }

    pub fn lt(&self, left: ExprId, right: ExprId) -> ExprId {
        self.compare(CompareOp::Lt, left, right)
    }

    pub fn le(&self, left: ExprId, right: ExprId) -> ExprId {
        self.compare(CompareOp::Le, left, right)
    }

    pub fn nonzero(&self, value: ExprId) -> ExprId {
        match self.expr(value) {
            Expr::Cast(CastOp::Unsigned, _, inner) if self.type_of(inner) == Type::Bool => inner,
            _ => self.ne(value, self.number(value, 0)),
        }
    }

    pub fn cast(&self, op: CastOp, ty: Type, value: ExprId) -> ExprId {
        if self.type_of(value) == ty { value } else { self.push(Expr::Cast(op, ty, value)) }
    }

    pub fn signed(&self, ty: Type, value: ExprId) -> ExprId {
        self.cast(CastOp::Signed, ty, value)
    }

    pub fn unsigned(&self, ty: Type, value: ExprId) -> ExprId {
        self.cast(CastOp::Unsigned, ty, value)
    }

    pub fn reinterpret(&self, ty: Type, value: ExprId) -> ExprId {
        self.cast(CastOp::Bits, ty, value)
    }

    /// A float or pointer as the integer with its bits.
    pub fn bits(&self, value: ExprId) -> ExprId {
        self.reinterpret(Type::integer(self.type_of(value).size().into()).unwrap_or(Type::I64), value)
    }

    pub fn select(&self, condition: ExprId, then: ExprId, otherwise: ExprId) -> ExprId {
        match self.as_int(condition) {
            Some(0) => otherwise,
            Some(_) => then,
            None => self.push(Expr::Select(condition, then, otherwise)),
        }
    }

    pub fn math(&self, function: MathFn, args: &[ExprId]) -> ExprId {
        self.push(Expr::Math(function, self.type_of(args[0]), args.to_vec()))
    }

    /// Uses `value` more than once, so it should be cheap.
    pub fn abs(&self, value: ExprId) -> ExprId {
        if self.type_of(value).is_float() {
            self.math(MathFn::Fabs, &[value])
        } else {
            self.max(value, self.neg(value))
        }
    }

    pub fn is_negative(&self, value: ExprId) -> ExprId {
        let bits = self.bits(value);
        self.lt(bits, self.number(bits, 0))
    }

    pub fn is_finite(&self, value: ExprId) -> ExprId {
        self.lt(self.abs(value), self.float(self.type_of(value), f64::INFINITY))
    }
}

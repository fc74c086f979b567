//! Builds the atomic operations that a machine lacks from those that it has.

use ompc_ir::*;

use super::body::Lowerer;
use crate::code::{Value, integer_like};

/// What the operation leaves in memory.
fn apply<'a>(op: AtomicOp, old: Value<'a>, operands: &[Value<'a>]) -> Value<'a> {
    let op = match op {
        AtomicOp::Load => return old,
        AtomicOp::Store | AtomicOp::Swap => return operands[0],
        AtomicOp::CompareSwap => return old.eq(operands[0]).select(operands[1], old),
        AtomicOp::Add => BinaryOp::Add,
        AtomicOp::And => BinaryOp::And,
        AtomicOp::Or => BinaryOp::Or,
        AtomicOp::Xor => BinaryOp::Xor,
        AtomicOp::Min => BinaryOp::Min,
        AtomicOp::Max => BinaryOp::Max,
        AtomicOp::MinUnsigned => BinaryOp::MinUnsigned,
        AtomicOp::MaxUnsigned => BinaryOp::MaxUnsigned,
    };
    old.binary(op, operands[0])
}

impl<'a> Lowerer<'a, '_> {
    pub fn atomic(&mut self, atomic: &Atomic) {
        let Atomic { op, ty, ordered, .. } = *atomic;
        let (address, operands) = (self.value(atomic.address), self.values(&atomic.operands));
        // GPUs order accesses with fences around relaxed operations.
        let fenced = ordered && self.gpu().is_some();
        let ordered = ordered && !fenced;
        self.code.extend(Vec::from_iter(fenced.then_some(Stmt::Fence)));
        let old = if self.gpu().is_some() && ty.size() < 4 {
            let misalignment = (address.bits() & 3).fixed();
            let (word, shift) = (address.offset(misalignment.unary(UnaryOp::Neg)), misalignment.to(Type::I32) * 8);
            let part = |word: Value<'a>| (word >> shift).to(ty);
            let others = !(self.code.int(ty, -1).to(Type::I32) << shift);
            part(self.update(word, Type::I32, &operands, false, |old, operands| {
                old & others | apply(op, part(old), operands).to(Type::I32) << shift
            }))
        } else if ty.is_float() && op == AtomicOp::Add && self.gpu().is_none_or(|gpu| gpu.float_atomic_add) {
            address.atomic_with(op, ty, &operands, ordered)
        } else if ty.is_float() && matches!(op, AtomicOp::Add | AtomicOp::Min | AtomicOp::Max) {
            let combine = |old: Value<'a>, operands: &[Value<'a>]| apply(op, old.read_as(ty), operands).bits();
            self.update(address, integer_like(ty), &operands, ordered, combine).read_as(ty)
        } else {
            let operands: Vec<_> = operands.iter().map(|operand| operand.bits()).collect();
            address.atomic_with(op, integer_like(ty), &operands, ordered).read_as(ty)
        };
        if let Some(result) = atomic.result {
            self.code.local(result).set(old);
        }
        self.code.extend(Vec::from_iter(fenced.then_some(Stmt::Fence)));
    }

    /// Replaces the word by `new` of it, and gives the old one.
    fn update(
        &self,
        address: Value<'a>,
        ty: Type,
        operands: &[Value<'a>],
        ordered: bool,
        new: impl FnOnce(Value<'a>, &[Value<'a>]) -> Value<'a>,
    ) -> Value<'a> {
        let code = self.code;
        let (address, operands) = (address.fixed(), operands.iter().map(|it| it.fixed()).collect::<Vec<_>>());
        let old = address.atomic_with(AtomicOp::Load, ty, &[], ordered).var();
        code.repeat(|exit| {
            let wanted = new(*old, &operands).fixed();
            code.goto_if(wanted.eq(old), exit);
            let found = address.atomic_with(AtomicOp::CompareSwap, ty, &[*old, wanted], ordered);
            code.goto_if(found.eq(old), exit);
            old.set(found);
        });
        *old
    }
}

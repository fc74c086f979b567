//! Builds the atomic operations that a machine lacks from those that it has.

use std::collections::HashMap;

use ompc_ir::*;

use super::body::Lowerer;
use crate::code::{Value, integer_like};
use crate::rewrite::{addressed, any, edit, relocate};

pub fn has_narrow_atomic(function: &Function) -> bool {
    any(function.statements(), &|stmt| matches!(stmt, Stmt::Atomic(atomic) if atomic.ty.size() < 4))
}

/// An atomic on one or two bytes works on their whole word, so each local that it may reach must have whole words.
pub fn pad_locals(function: &mut Function) {
    edit(function, |code, body| {
        let (locals, mut homes) = (addressed(&code.function(), &body), HashMap::new());
        for local in locals {
            let (size, align) = match code.function().locals[local].shape {
                Shape::Scalar(ty) => (ty.size().into(), ty.size()),
                Shape::Bytes { size, align } => (size, align),
            };
            homes.extend((align < 4).then(|| (local, code.bytes(size.next_multiple_of(4), 4))));
        }
        let params = code.function().params.clone();
        code.capture(|| {
            for param in params.into_iter().filter(|param| homes.contains_key(param)) {
                homes[&param].store(*code.local(param));
            }
            code.extend(relocate(code, body, &homes));
        })
    });
}

/// What the operation leaves in memory.
fn apply<'a>(op: AtomicOp, old: Value<'a>, operands: &[Value<'a>]) -> Value<'a> {
    let op = match op {
        AtomicOp::Load => return old,
        AtomicOp::Store | AtomicOp::Swap => return operands[0],
        AtomicOp::CompareSwap => return old.bits().eq(operands[0].bits()).select(operands[1], old),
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
        let keep = |old| atomic.result.into_iter().for_each(|result| self.code.local(result).set(old));
        let shared = self.code.capture(|| keep(self.indivisible(op, ty, address, &operands, ordered)));
        if self.gpu().is_some_and(|gpu| !gpu.stack_atomics) {
            // No other thread can reach a stack. LLVM drops the test wherever it knows the address's space.
            let is_on_stack = self.code.declare(Type::I32);
            self.primitive(Primitive::IsOnStack, &[address], Some(is_on_stack));
            let own = self.code.capture(|| {
                let old = address.load(ty).fixed();
                if op != AtomicOp::Load {
                    address.store(apply(op, old, &operands));
                }
                keep(old);
            });
            self.code.branch(is_on_stack.ne(0), own, shared);
        } else {
            self.code.extend(shared);
        }
        self.code.extend(Vec::from_iter(fenced.then_some(Stmt::Fence)));
    }

    /// Gives the old value.
    fn indivisible(
        &self,
        op: AtomicOp,
        ty: Type,
        address: Value<'a>,
        operands: &[Value<'a>],
        ordered: bool,
    ) -> Value<'a> {
        if self.gpu().is_some() && ty.size() < 4 {
            let misalignment = (address.bits() & 3).fixed();
            let (word, shift) = (address.offset(misalignment.unary(UnaryOp::Neg)), misalignment.to(Type::I32) * 8);
            let part = |word: Value<'a>| (word >> shift).to(ty);
            let others = !(self.code.int(ty, -1).to(Type::I32) << shift);
            part(self.update(word, Type::I32, operands, false, |old, operands| {
                old & others | apply(op, part(old), operands).to(Type::I32) << shift
            }))
        } else if ty.is_float() && op == AtomicOp::Add && self.gpu().is_none_or(|gpu| gpu.float_atomic_add) {
            address.atomic_with(op, ty, operands, ordered)
        } else if ty.is_float() && matches!(op, AtomicOp::Add | AtomicOp::Min | AtomicOp::Max) {
            let combine = |old: Value<'a>, operands: &[Value<'a>]| apply(op, old.read_as(ty), operands).bits();
            self.update(address, integer_like(ty), operands, ordered, combine).read_as(ty)
        } else {
            let operands: Vec<_> = operands.iter().map(|operand| operand.bits()).collect();
            address.atomic_with(op, integer_like(ty), &operands, ordered).read_as(ty)
        }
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

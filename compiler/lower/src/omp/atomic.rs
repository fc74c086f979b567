//! `atomic`, in all its forms.
//!
//! The statement is lowered as ordinary code on a stand-in for the shared location. What does not depend
//! on the stand-in runs first, once. If the rest makes one change that hardware has an operation for, that
//! operation fills the stand-in and the rest only does the captures. Otherwise it all runs in a
//! compare-and-swap loop.

use ompc_ir::{Atomic, AtomicOp, BinaryOp, Block, Callee, Expr, ExprId, LocalId, Service, Stmt, Type};
use ompc_parse::directive::{ClauseKind, Directive};

use super::Frontend;
use crate::Result;
use crate::build::Builder;

pub struct AtomicTarget {
    /// How the statement spells the location.
    pub spelling: String,
    /// `None` for what no device updates in one step, such as a complex number or a bit-field.
    pub scalar: Option<(Type, ExprId)>,
}

pub(super) fn lower<'u, 'a: 'u, F: Frontend<'u, 'a>>(
    f: &mut F,
    directive: &'a Directive<F::Expr>,
    body: F::Body,
) -> Result<()> {
    use ClauseKind::*;
    let has = |kinds: &[ClauseKind]| kinds.iter().any(|&kind| directive.find(kind).is_some());
    let ordered = has(&[SeqCst, AcqRel, Acquire, Release]) || f.cx().atomics_are_ordered && !has(&[Relaxed]);
    let b = f.cx().b.clone();
    let (address_code, target) = b.collect(|| f.atomic_target(directive, body))?;
    let Some((ty, address)) = target.scalar else {
        let lock = b.global(f.cx().unit.zeroed_global("atomic.lock", 8));
        let location = f.cx().locate(directive.span);
        b.call(Callee::Service(Service::Lock), vec![lock], None, location.clone());
        f.statements(body)?;
        b.call(Callee::Service(Service::Unlock), vec![lock], None, location);
        return Ok(());
    };
    b.extend(address_code);
    let (address, stand_in) = (b.keep(address), b.temporary(ty));
    let code = b.block(|| f.atomic_statement(body, &target, b.address(stand_in)))?;

    let (mut dependent, mut rest) = (vec![stand_in], Block::new());
    for stmt in code {
        if b.statement_mentions(&stmt, &dependent) {
            Builder::written_locals(&stmt, &mut dependent);
            rest.push(stmt);
        } else {
            b.emit(stmt);
        }
    }
    let atomic = |op, ty, operands, result| Stmt::Atomic(Atomic { op, ty, address, operands, result, ordered });
    if let Some((op, operand)) = single_operation(&b, &rest, stand_in, &dependent) {
        let operands = operand.map(|operand| b.keep(operand)).into_iter().collect();
        if has(&[Write]) && !has(&[Capture]) {
            b.emit(atomic(AtomicOp::Store, ty, operands, None));
        } else if has(&[Read, Capture]) {
            b.emit(atomic(op, ty, operands, Some(stand_in)));
            b.extend(rest);
        } else {
            b.emit(atomic(op, ty, operands, None));
        }
        return Ok(());
    }
    let word = b.type_of(b.bits(b.get(stand_in)));
    let (expected, found, done) = (b.temporary(word), b.temporary(word), b.label());
    b.emit(atomic(AtomicOp::Load, word, Vec::new(), Some(found)));
    let attempt = b.block(|| {
        b.set(expected, b.get(found));
        b.set(stand_in, b.reinterpret(ty, b.get(expected)));
        b.extend(rest);
        b.emit(atomic(AtomicOp::CompareSwap, word, vec![b.get(expected), b.bits(b.get(stand_in))], Some(found)));
        b.goto_if(b.eq(b.get(found), b.get(expected)), done, directive.span);
        Ok(())
    })?;
    b.emit(Stmt::Loop(attempt));
    b.place(done);
    Ok(())
}

/// The one atomic operation that changes the stand-in as `code` does, and its operand.
fn single_operation(
    b: &Builder,
    code: &Block,
    stand_in: LocalId,
    dependent: &[LocalId],
) -> Option<(AtomicOp, Option<ExprId>)> {
    let writes = |stmt: &Stmt| {
        let mut written = Vec::new();
        Builder::written_locals(stmt, &mut written);
        written.contains(&stand_in)
    };
    let Some(position) = code.iter().position(writes) else { return Some((AtomicOp::Load, None)) };
    let (Stmt::Set(_, value), false) = (&code[position], code[position + 1..].iter().any(writes)) else { return None };
    let resolve = |mut expr: ExprId| {
        for stmt in code[..position].iter().rev() {
            match stmt {
                Stmt::Set(local, value) if b.expr(expr) == Expr::Get(*local) => expr = *value,
                _ => {}
            }
        }
        expr
    };
    let is_old = |expr| b.expr(resolve(expr)) == Expr::Get(stand_in);
    let is_free = |expr| !b.mentions(expr, dependent);
    let value = resolve(*value);
    if is_free(value) {
        return Some((AtomicOp::Swap, Some(value)));
    }
    let Expr::Binary(op, left, right) = b.expr(value) else { return None };
    let subtracts = matches!(op, BinaryOp::Sub | BinaryOp::SubExact);
    let operand = match () {
        () if is_old(left) && is_free(right) => right,
        () if is_old(right) && is_free(left) && !subtracts => left,
        () => return None,
    };
    let op = match op {
        _ if subtracts => return Some((AtomicOp::Add, Some(b.neg(operand)))),
        BinaryOp::Add | BinaryOp::AddExact => AtomicOp::Add,
        BinaryOp::And => AtomicOp::And,
        BinaryOp::Or => AtomicOp::Or,
        BinaryOp::Xor => AtomicOp::Xor,
        BinaryOp::Min => AtomicOp::Min,
        BinaryOp::Max => AtomicOp::Max,
        _ => return None,
    };
    Some((op, Some(operand)))
}

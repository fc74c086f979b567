//! The bounds of a collapsed nest, which are all evaluated before its first iteration.

use ompc_ir::{BinaryOp, Block, Expr, Stmt, walk};

use super::{Frontend, Nest};
use crate::Result;
use crate::build::Builder;

/// As in the serial program, a bound such as `total / blocks` is not evaluated where a loop around it is empty.
pub fn evaluate<'u, 'a: 'u, F: Frontend<'u, 'a>>(
    f: &mut F,
    body: F::Body,
    depth: usize,
) -> Result<Nest<F::LoopVariable>> {
    let b = f.cx().b.clone();
    let (mut code, mut nest) = b.collect(|| f.loop_nest(body, depth))?;
    let mut is_reached = b.truth(true);
    for (_, level) in &mut nest.levels {
        // A level's code ends by keeping its trip count, unless that is a constant.
        let count = b.expr(level.trip_count);
        let last = code.iter().position(|stmt| matches!(*stmt, Stmt::Set(local, _) if count == Expr::Get(local)));
        let own: Block = code.drain(..last.map_or(0, |last| last + 1)).collect();
        if b.as_int(is_reached) != Some(1) && may_trap(&b, &own, F::LOADS_FOLLOW_POINTERS) {
            // Each local is still set once, so the launch's plan can follow it.
            b.branch(is_reached, own, Block::new());
            level.trip_count = b.keep(b.select(is_reached, level.trip_count, b.i64(0)));
        } else {
            b.extend(own);
        }
        let runs = b.nonzero(level.trip_count);
        is_reached = if b.as_int(is_reached) == Some(1) { runs } else { b.and(is_reached, runs) };
    }
    b.extend(code);
    Ok(nest)
}

fn may_trap(b: &Builder, code: &[Stmt], loads_trap: bool) -> bool {
    use BinaryOp::{Div, DivUnsigned, Rem, RemUnsigned};
    let mut calls = false;
    walk(code, &mut |stmt| calls |= matches!(stmt, Stmt::Call { .. }));
    let traps = |id| match b.expr(id) {
        Expr::Binary(Div | DivUnsigned | Rem | RemUnsigned, _, divisor) => match b.expr(divisor) {
            // The trip count's own divisor is at least one.
            Expr::Const(..) | Expr::Binary(BinaryOp::MaxUnsigned, ..) => false,
            _ => true,
        },
        Expr::Load(..) => loads_trap,
        _ => false,
    };
    calls || b.function().exprs_in(code).into_iter().any(traps)
}

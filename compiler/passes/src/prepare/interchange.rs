//! Reorders a collapsed nest so that neighbouring iterations, and so neighbouring threads, touch neighbouring elements.

use std::collections::HashMap;

use ompc_ir::*;

use super::shape::Shape;
use crate::rewrite::{any, shared_loops};
use crate::strides::{accesses, strides};

/// Gives whether it changed the kernel.
pub fn run(kernel: &mut Function, shape: Shape) -> bool {
    let is_shared = |it: &SharedLoop| it.distribute.is_some() || it.workshare.is_some();
    // With two loops, a program may count on both being shared out alike.
    let loops: Vec<_> = shared_loops(kernel.statements()).into_iter().filter(|it| is_shared(it)).collect();
    let [shared] = loops[..] else { return false };
    let is_opaque = |stmt: &Stmt| matches!(stmt, Stmt::Report { .. } | Stmt::Construct(..) | Stmt::Call { .. });
    let may_reorder = shape.frees_order_of(shared) && !any(&shared.body, &is_opaque);
    let Some(best) = may_reorder.then(|| better_innermost(kernel, shared)).flatten() else { return false };
    walk_mut(kernel.body.as_deref_mut().unwrap_or_default(), &mut |stmt| {
        if let Stmt::Construct(construct, _) = stmt
            && let Construct::Loop(shared) = &mut **construct
            && is_shared(shared)
        {
            shared.nest[best..].rotate_left(1);
        }
    });
    true
}

/// The level that walks most arrays element by element, if the innermost walks none so.
fn better_innermost(kernel: &Function, shared: &SharedLoop) -> Option<usize> {
    let (innermost, outer) = shared.nest.split_last().filter(|(_, outer)| !outer.is_empty())?;
    let now = steps(kernel, &shared.body, innermost.variable);
    if now.contains(&Some(1)) {
        return None;
    }
    // What the innermost level leaves in place is cheap already.
    let gain = |level: &LoopLevel| {
        let then = steps(kernel, &shared.body, level.variable);
        then.iter().zip(&now).filter(|&(&then, &now)| then == Some(1) && now != Some(0)).count()
    };
    outer.iter().map(gain).enumerate().filter(|&(_, gain)| gain > 0).max_by_key(|&(_, gain)| gain).map(|best| best.0)
}

/// For each access, about how many elements it moves when `variable` grows by one.
fn steps(kernel: &Function, body: &[Stmt], variable: LocalId) -> Vec<Option<u64>> {
    let (mut known, mut steps) = (HashMap::from([(variable, Some(1))]), Vec::new());
    walk(body, &mut |stmt| {
        let found = strides(kernel, stmt, |expr| match expr {
            Expr::Get(local) => known.get(local).copied().unwrap_or(Some(0)),
            _ => Some(0),
        });
        let step = |(address, ty): (ExprId, Type)| Some(found.get(&address)?.unsigned_abs().div_ceil(ty.size().into()));
        steps.extend(accesses(kernel, stmt).into_iter().map(step));
        if let Stmt::Set(local, value) = stmt {
            known.insert(*local, found.get(value).copied());
        }
    });
    steps
}

//! Gives the 32-bit counter of an inner loop a 64-bit twin for subscripts. LLVM does not do so for GPUs, and then
//! works out each address afresh.

use ompc_ir::*;

use crate::rewrite::{addressed, any, edit, expand, jumps, labels, regions, substitute, tested_first};

/// The counter that the loop's last statements step by a constant, and the step.
fn counter(function: &Function, body: &[Stmt]) -> Option<(LocalId, i64)> {
    let mut sets = body.iter().rev().filter(|stmt| !matches!(stmt, Stmt::Line(_))).peekable();
    let &Stmt::Set(counter, next) = sets.next()? else { return None };
    let mut through_copy = |expr: ExprId| {
        let defines = |stmt: &&Stmt| matches!(stmt, Stmt::Set(copy, _) if function.exprs[expr] == Expr::Get(*copy));
        if let Some(&Stmt::Set(_, value)) = sets.next_if(defines) { value } else { expr }
    };
    let Expr::Binary(op @ (BinaryOp::AddExact | BinaryOp::SubExact), old, step) = function.exprs[through_copy(next)]
    else {
        return None;
    };
    let Expr::Const(Type::I32, step) = function.exprs[step] else { return None };
    let mut writes = 0;
    walk(body, &mut |stmt| writes += usize::from(stmt.written().contains(&&counter)));
    let step = i64::from(step as i32) * if op == BinaryOp::SubExact { -1 } else { 1 };
    (function.exprs[through_copy(old)] == Expr::Get(counter) && writes == 1).then_some((counter, step))
}

pub fn run(function: &mut Function) {
    let (pinned, all_jumps) = (addressed(function, function.statements()), jumps(function.statements()));
    let is_innermost = |body: &[Stmt]| !any(body, &|stmt| matches!(stmt, Stmt::Loop(_) | Stmt::Construct(..)));
    let is_entered_at_top = |body: &[Stmt]| {
        let own = jumps(body);
        labels(body).iter().all(|label| own.get(label) == all_jumps.get(label))
    };
    let threads = function.is_kernel.then(|| private_to_threads(function));
    edit(function, |code, body| {
        let mut write = |mut stmt: Stmt| {
            if let Stmt::Loop(body) = &mut stmt
                && tested_first(body).is_some()
                && is_innermost(body)
                && is_entered_at_top(body)
                && let Some((narrow, step)) = { counter(&code.function(), body) }
                && !pinned.contains(&narrow)
                && threads.as_ref().is_none_or(|private| private.contains(&narrow))
            {
                let wide = code.local(narrow).signed(Type::I64).var();
                substitute(code, body, &mut |expr| {
                    let &Expr::Cast(CastOp::Signed, Type::I64, operand) = expr else { return None };
                    (code.function().exprs[operand] == Expr::Get(narrow)).then_some(wide.id)
                });
                body.push(Stmt::Set(wide.local, wide.binary(BinaryOp::AddExact, step).id));
            }
            code.push(stmt);
        };
        code.capture(|| expand(code, body, &mut write))
    });
}

/// The locals that no two threads of a kernel share.
fn private_to_threads(kernel: &Function) -> Vec<LocalId> {
    match &regions(kernel.statements())[..] {
        [] => kernel.locals.keys().filter(|local| !kernel.params.contains(local)).collect(),
        regions => regions.iter().flat_map(|region| &region.locals).copied().collect(),
    }
}

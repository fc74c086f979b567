//! Keeps scalars in registers although their addresses are taken, as Fortran's calls take them all.

use std::collections::BTreeSet;

use ompc_ir::*;

use crate::escape::{Escapes, Use};
use crate::rewrite::{edit, expand};

pub fn run(module: &mut Module, kernel: FuncId, escapes: &Escapes) {
    let mut function = module.functions[kernel].clone();
    access_directly(&mut function);
    pass_copies(module, &mut function, escapes);
    module.functions[kernel] = function;
}

fn scalar_at(function: &Function, address: ExprId) -> Option<(LocalId, Type)> {
    let Expr::Address(local) = function.exprs[address] else { return None };
    if let Shape::Scalar(ty) = function.locals[local].shape { Some((local, ty)) } else { None }
}

fn access_directly(function: &mut Function) {
    let mut body = function.body.take().unwrap_or_default();
    for expr in function.exprs_in(&body) {
        if let Expr::Load(loaded, address) = function.exprs[expr]
            && let Some((local, _)) = scalar_at(function, address).filter(|&(_, ty)| ty == loaded)
        {
            function.exprs[expr] = Expr::Get(local);
        }
    }
    walk_mut(&mut body, &mut |stmt| {
        if let Stmt::Store { address, value } = *stmt
            && let Some((local, _)) = scalar_at(function, address).filter(|&(_, ty)| ty == function.type_of(value))
        {
            *stmt = Stmt::Set(local, value);
        }
    });
    function.body = Some(body);
}

/// Where a scalar's address only ever goes to callees that just read it, they get a copy instead.
fn pass_copies(module: &Module, function: &mut Function, escapes: &Escapes) {
    let only_reads = |stmt: &Stmt, index| matches!(stmt, Stmt::Call { callee: Callee::Direct(id), .. } if escapes.argument(module, *id, index) == Use::Read);
    let mut others = Vec::new();
    walk(function.statements(), &mut |stmt| {
        for (index, &expr) in stmt.exprs().into_iter().enumerate() {
            if scalar_at(function, expr).is_none() || !only_reads(stmt, index) {
                others.push(expr);
            }
        }
    });
    let pinned: BTreeSet<_> =
        function.reached(others).into_iter().filter_map(|expr| Some(scalar_at(function, expr)?.0)).collect();
    edit(function, |code, body| {
        let mut write = |mut stmt: Stmt| {
            for arg in stmt.exprs_mut() {
                let scalar = scalar_at(&code.function(), *arg);
                if let Some((local, _)) = scalar.filter(|(local, _)| !pinned.contains(local)) {
                    *arg = code.expr(Expr::Address(code.local(local).var().local)).id;
                }
            }
            code.push(stmt);
        };
        code.capture(|| expand(code, body, &mut write))
    });
}

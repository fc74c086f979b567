//! Questions about blocks, and edits to them, that several passes share.

use std::collections::{BTreeSet, HashMap};

use ompc_ir::*;

use crate::code::{Code, Value};

pub fn any(block: &[Stmt], test: &impl Fn(&Stmt) -> bool) -> bool {
    block.iter().any(|stmt| test(stmt) || stmt.blocks().into_iter().any(|inner| any(inner, test)))
}

pub fn is_parallel(stmt: &Stmt) -> bool {
    matches!(stmt.construct(), Some(Construct::Parallel(_)))
}

pub fn is_allocate(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Allocate { .. })
}

pub fn calls_service(stmt: &Stmt, service: Service) -> bool {
    matches!(stmt, Stmt::Call { callee, .. } if *callee == Callee::Service(service))
}

pub fn teams_of(kernel: &Function) -> Option<&Teams> {
    if let Some(Construct::Teams(teams)) = kernel.statements().first()?.construct() { Some(teams) } else { None }
}

/// What each team runs.
pub fn team_body(kernel: &Function) -> &[Stmt] {
    teams_of(kernel).map_or(kernel.statements(), |teams| &teams.body)
}

pub fn team_body_mut(body: &mut Block) -> &mut Block {
    if !matches!(body.first().and_then(Stmt::construct), Some(Construct::Teams(_))) {
        return body;
    }
    body[0].blocks_mut().swap_remove(0)
}

/// The parallel regions that lie in no other.
pub fn regions(block: &[Stmt]) -> Vec<&Parallel> {
    let within = |stmt| match Stmt::construct(stmt) {
        Some(Construct::Parallel(parallel)) => vec![parallel],
        _ => stmt.blocks().into_iter().flat_map(|inner| regions(inner)).collect(),
    };
    block.iter().flat_map(within).collect()
}

pub fn shared_loops(block: &[Stmt]) -> Vec<&SharedLoop> {
    let mut loops = Vec::new();
    walk(block, &mut |stmt| {
        loops.extend(if let Some(Construct::Loop(it)) = stmt.construct() { Some(it) } else { None })
    });
    loops
}

pub fn constant(function: &Function, expr: ExprId) -> Option<u64> {
    if let Expr::Const(_, bits) = function.exprs[expr] { Some(bits) } else { None }
}

/// Whether the loop counts up from zero or more in a signed 32-bit variable, and so has fewer than 2^31 iterations.
pub fn rises_within_31_bits(function: &Function, level: &LoopLevel) -> bool {
    let is_natural = |expr| constant(function, expr).is_some_and(|bits| bits < 1 << 31);
    function.local_type(level.variable) == Type::I32
        && level.signed
        && is_natural(level.start)
        && is_natural(level.step)
}

pub fn each_region_mut(block: &mut [Stmt], visit: &mut impl FnMut(&mut Parallel)) {
    for stmt in block {
        if let Stmt::Construct(construct, _) = stmt
            && let Construct::Parallel(parallel) = &mut **construct
        {
            visit(parallel);
        } else {
            stmt.blocks_mut().into_iter().for_each(|inner| each_region_mut(inner, visit));
        }
    }
}

pub fn written(block: &[Stmt]) -> BTreeSet<LocalId> {
    let mut locals = BTreeSet::new();
    walk(block, &mut |stmt| locals.extend(stmt.written()));
    locals
}

/// The locals that the statement itself reads by name.
pub fn reads(function: &Function, stmt: &Stmt) -> Vec<LocalId> {
    let local = |expr| if let Expr::Get(local) = function.exprs[expr] { Some(local) } else { None };
    function.reached(stmt.exprs().into_iter().copied()).into_iter().filter_map(local).collect()
}

/// The local whose storage an address lies in, where that is plain to see.
pub fn local_at(function: &Function, mut address: ExprId) -> Option<LocalId> {
    while let Expr::Offset(base, _) = function.exprs[address] {
        address = base;
    }
    if let Expr::Address(local) = function.exprs[address] { Some(local) } else { None }
}

/// For the body of a loop that starts with its test: the test, where it leaves to, and the rest.
pub fn tested_first(body: &[Stmt]) -> Option<(&Stmt, Label, &[Stmt])> {
    let at = body.iter().position(|stmt| !matches!(stmt, Stmt::Line(_)))?;
    let Stmt::If { then, otherwise, .. } = &body[at] else { return None };
    let ([Stmt::Goto(exit)], []) = (&then[..], &otherwise[..]) else { return None };
    Some((&body[at], *exit, &body[at + 1..]))
}

pub fn addressed(function: &Function, block: &[Stmt]) -> BTreeSet<LocalId> {
    let local = |expr| if let Expr::Address(local) = function.exprs[expr] { Some(local) } else { None };
    function.exprs_in(block).into_iter().filter_map(local).collect()
}

pub fn mentioned(function: &Function, block: &[Stmt]) -> BTreeSet<LocalId> {
    let local = |expr| if let Expr::Get(it) | Expr::Address(it) = function.exprs[expr] { Some(it) } else { None };
    function.exprs_in(block).into_iter().filter_map(local).chain(written(block)).collect()
}

/// How often each label is jumped to.
pub fn jumps(block: &[Stmt]) -> HashMap<Label, usize> {
    let mut counts = HashMap::new();
    walk(block, &mut |stmt| stmt.targets().into_iter().for_each(|&label| *counts.entry(label).or_default() += 1));
    counts
}

pub fn labels(block: &[Stmt]) -> BTreeSet<Label> {
    let mut labels = BTreeSet::new();
    walk(block, &mut |stmt| labels.extend(if let Stmt::Label(label) = stmt { Some(label) } else { None }));
    labels
}

/// The labels that some later statement jumps back to.
pub fn backward_labels(block: &[Stmt]) -> BTreeSet<Label> {
    let (mut seen, mut backward) = (BTreeSet::new(), BTreeSet::new());
    walk(block, &mut |stmt| match stmt {
        Stmt::Label(label) => _ = seen.insert(*label),
        _ => backward.extend(stmt.targets().into_iter().filter(|label| seen.contains(label))),
    });
    backward
}

/// Replaces each statement by what `write` makes of it, innermost first.
pub fn expand(code: &Code, block: Block, write: &mut impl FnMut(Stmt)) {
    for mut stmt in block {
        for inner in stmt.blocks_mut() {
            *inner = code.capture(|| expand(code, std::mem::take(inner), write));
        }
        write(stmt);
    }
}

/// Gives `block` its own copy of each expression that `replace` changes, or whose operands change.
pub fn substitute(code: &Code, block: &mut [Stmt], replace: &mut impl FnMut(&Expr) -> Option<ExprId>) {
    let order = code.function().exprs_in(block);
    let mut changed = HashMap::new();
    for id in order {
        let mut expr = code.function().exprs[id].clone();
        let mut differs = false;
        for operand in expr.operands_mut() {
            if let Some(&new) = changed.get(operand) {
                (*operand, differs) = (new, true);
            }
        }
        if let Some(new) = replace(&expr).or_else(|| differs.then(|| code.expr(expr).id)) {
            changed.insert(id, new);
        }
    }
    walk_mut(block, &mut |stmt| {
        stmt.exprs_mut().into_iter().for_each(|expr| *expr = changed.get(expr).copied().unwrap_or(*expr));
    });
}

/// Makes `block` keep these locals at these addresses. A loop's own variables cannot be among them.
pub fn relocate(code: &Code, mut block: Block, homes: &HashMap<LocalId, Value>) -> Block {
    if homes.is_empty() {
        return block;
    }
    let type_of = |local| code.function().local_type(local);
    substitute(code, &mut block, &mut |expr| match *expr {
        Expr::Get(local) => Some(homes.get(&local)?.load(type_of(local)).id),
        Expr::Address(local) => Some(homes.get(&local)?.id),
        _ => None,
    });
    code.capture(|| {
        expand(code, block, &mut |mut stmt| {
            let moved = stmt.written_mut().into_iter().find_map(|local| {
                let (home, temporary) = (*homes.get(local)?, code.declare(type_of(*local)));
                *local = temporary.local;
                Some((home, temporary))
            });
            code.push(stmt);
            if let Some((home, temporary)) = moved {
                home.store(*temporary);
            }
        });
    })
}

/// Lets `change` rewrite the body. The locals that it adds within a parallel region are private there.
pub fn edit(function: &mut Function, change: impl FnOnce(&Code, Block) -> Block) {
    let first_new = function.locals.next_key();
    let body = function.body.take().unwrap_or_default();
    let code = Code::new(std::mem::replace(function, Function::new(String::new(), String::new(), Location::default())));
    let mut body = change(&code, body);
    *function = code.finish();
    each_region_mut(&mut body, &mut |region| region.locals.extend(written(&region.body).split_off(&first_new)));
    function.body = Some(body);
}

//! Tells the sanitizer when a region writes a scalar that it has only a copy of, because no clause named it.

use std::collections::HashMap;

use ompc_ir::{Block, Callee, Construct, Expr, ExprId, LocalId, Service, Stmt, Type, UnaryOp};
use ompc_source::{Span, encode};

use super::Context;
use crate::Result;
use crate::build::Builder;

pub fn note(cx: &mut Context, body: &mut Block, span: Span) -> Result<()> {
    let (b, mut notes) = (cx.b.clone(), HashMap::new());
    for (param, address) in std::mem::take(&mut cx.site(span)?.implicit_scalars) {
        let mut is_written = false;
        ompc_ir::walk(body, &mut |stmt| is_written |= may_write(&b, stmt).contains(&param));
        if !is_written {
            continue;
        }
        let name = b.function().locals[param].name.clone();
        let text = b.global(cx.unit.constant([encode(&name), vec![0]].concat(), 1));
        let site = cx.site(span)?;
        let outer = std::mem::replace(&mut site.guard, address.guard);
        let host = site.kernel_value(&format!("{name}_address"), Type::I64, address.value);
        site.guard = outer;
        let size = b.function().local_type(param).size();
        notes.insert(param, [host, text, b.size(size.into())]);
    }
    insert(&b, body, &notes);
    Ok(())
}

fn may_write(b: &Builder, stmt: &Stmt) -> Vec<LocalId> {
    let addresses = match stmt {
        Stmt::Store { address: to, .. } | Stmt::Copy { to, .. } | Stmt::Fill { to, .. } => vec![*to],
        Stmt::Atomic(atomic) => vec![atomic.address],
        Stmt::Call { args, .. } => args.clone(),
        Stmt::Construct(construct, _) => match &**construct {
            Construct::Reduce(reduce) => reduce.items.iter().map(|item| item.original).collect(),
            _ => return Vec::new(),
        },
        _ => Vec::new(),
    };
    let addressed = addresses.into_iter().filter_map(|address| match b.expr(address) {
        Expr::Address(local) => Some(local),
        _ => None,
    });
    addressed.chain(stmt.written().into_iter().copied()).collect()
}

fn insert(b: &Builder, block: &mut Block, notes: &HashMap<LocalId, [ExprId; 3]>) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().into_iter().for_each(|inner| insert(b, inner, notes));
        // A reduction stays last in its construct, and its result comes later: it just counts as a change.
        let reduces = stmt.construct().is_some();
        let mut calls = Block::new();
        for (local, known) in may_write(b, &stmt).into_iter().filter_map(|local| Some((local, notes.get(&local)?))) {
            let bits = b.unsigned(Type::I64, b.bits(b.get(local)));
            let value = if reduces { b.unary(UnaryOp::Not, bits) } else { bits };
            let (callee, args) = (Callee::Service(Service::NoteWrite), [&known[..], &[value]].concat());
            calls.push(Stmt::Call { result: None, callee, args, location: b.function().location.clone() });
        }
        block.extend(if reduces { [calls, vec![stmt]] } else { [vec![stmt], calls] }.into_iter().flatten());
    }
}

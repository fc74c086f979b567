//! Moves locals into the arena: those too large for a stack or for shared memory, and those of one thread
//! that another may reach, since a GPU thread's stack is closed to all others.

use std::collections::{BTreeSet, HashMap};

use ompc_ir::*;

use crate::code::Code;
use crate::escape::{Addresses, Root, Use};
use crate::rewrite::{any, calls_service, each_region_mut, edit, mentioned, regions, relocate, team_body_mut, written};

const LARGEST_ON_STACK: u64 = 32 << 10;
/// Every GPU has 48 KB, and reductions take some.
const SHARED_BUDGET: u64 = 32 << 10;

fn size_of(local: &Local) -> u64 {
    match local.shape {
        Shape::Scalar(ty) => ty.size().into(),
        Shape::Bytes { size, .. } => size,
    }
}

/// The region's own locals whose addresses may be handed over at a point where its threads meet.
fn published(region: &Parallel, addresses: &Addresses) -> Vec<LocalId> {
    let meets = |stmt: &Stmt| {
        matches!(stmt.construct(), Some(Construct::Barrier | Construct::Critical { .. }))
            || *stmt == Stmt::Fence
            || calls_service(stmt, Service::Lock)
    };
    if !any(&region.body, &meets) {
        return Vec::new();
    }
    let shared = written(&region.body).into_iter().filter(|local| !region.locals.contains(local));
    let held: BTreeSet<_> = shared.flat_map(|pointer| addresses.held_by(pointer)).collect();
    let mut locals = region.locals.clone();
    locals.retain(|local| held.contains(local) || addresses.use_of(Root::Local(*local)) == Use::Captured);
    walk(&region.body, &mut |stmt| {
        locals.retain(|local| stmt.construct().is_none() || !stmt.written().contains(&local))
    });
    locals
}

pub fn run(function: &mut Function, addresses: &Addresses) {
    let regions = if function.is_kernel { regions(function.statements()) } else { Vec::new() };
    let private: BTreeSet<_> = regions.iter().flat_map(|region| &region.locals).copied().collect();
    let mut used: Vec<_> = mentioned(function, function.statements()).into_iter().collect();
    used.sort_by_key(|&local| size_of(&function.locals[local]));
    let mut shared = 0u64;
    let mut large: BTreeSet<_> = (used.into_iter())
        .filter(|local| {
            let (is_shared, local) = (!regions.is_empty() && !private.contains(local), &function.locals[*local]);
            shared = shared.saturating_add(if is_shared { size_of(local) } else { 0 });
            let too_large = if is_shared { shared > SHARED_BUDGET } else { size_of(local) > LARGEST_ON_STACK };
            too_large && matches!(local.shape, Shape::Bytes { .. })
        })
        .collect();
    large.extend(regions.iter().flat_map(|region| published(region, addresses)));
    // Threads reach a shared variable through its address, which a `Bool` lacks.
    let flags: Vec<_> = (regions.iter().flat_map(|region| written(&region.body)))
        .filter(|local| !private.contains(local) && function.local_type(*local) == Type::Bool)
        .collect();
    if large.is_empty() && flags.is_empty() {
        return;
    }
    edit(function, |code, mut body| {
        each_region_mut(&mut body, &mut |region| {
            let own = large.iter().filter(|local| private.contains(local) && region.locals.contains(local));
            allocate(code, &mut region.body, own);
        });
        allocate(code, team_body_mut(&mut body), large.difference(&private));
        relocate(code, body, &flags.iter().map(|&flag| (flag, code.bytes(1, 1))).collect())
    });
}

fn allocate<'a>(code: &Code, block: &mut Block, locals: impl Iterator<Item = &'a LocalId>) {
    let mut homes = HashMap::new();
    *block = code.capture(|| {
        for &local in locals {
            let (size, align) = match code.function().locals[local].shape {
                Shape::Bytes { size, align } => (size, align),
                Shape::Scalar(ty) => (ty.size().into(), ty.size()),
            };
            let (start, location) = (code.declare(Type::Ptr), code.function().location.clone());
            let slack = i64::from(align.saturating_sub(16));
            let size = code.int(Type::I64, (size as i64).saturating_add(slack)).id;
            code.push(Stmt::Allocate { result: start.local, size, location });
            let skipped = start.bits().unary(UnaryOp::Neg) & (i64::from(align) - 1);
            homes.insert(local, if slack == 0 { *start } else { start.offset(skipped) });
        }
        code.extend(relocate(code, std::mem::take(block), &homes));
    });
}

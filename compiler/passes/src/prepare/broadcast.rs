//! Hands one thread's bytes to the others of its region, a piece at a time through the team's memory.

use ompc_ir::*;

use crate::code::{Code, Value};
use crate::rewrite::{any, calls_service, each_region_mut, edit, is_parallel};

const PIECE_BYTES: i64 = 256;

/// What is left afterwards is met by one thread alone, and so does nothing.
pub fn run(kernel: &mut Function) {
    if !any(kernel.statements(), &|stmt| calls_service(stmt, Service::Broadcast)) {
        return;
    }
    edit(kernel, |code, mut body| {
        let buffer = code.bytes(PIECE_BYTES as u64, 8);
        each_region_mut(&mut body, &mut |region| replace(code, buffer, &mut region.body));
        body
    });
}

fn replace(code: &Code, buffer: Value, block: &mut Block) {
    for stmt in block.iter_mut().filter(|stmt| !is_parallel(stmt)) {
        let Stmt::Call { callee: Callee::Service(Service::Broadcast), args, location, .. } = stmt else {
            stmt.blocks_mut().into_iter().for_each(|inner| replace(code, buffer, inner));
            continue;
        };
        let construct = |construct| code.push(Stmt::Construct(Box::new(construct), location.clone()));
        let (address, size, thread) = (code.value(args[0]), code.value(args[1]), args[2]);
        let pieces = code.capture(|| {
            code.count(0, size, PIECE_BYTES, |at| {
                let size = (size - at).min(PIECE_BYTES).id;
                let copy = |to: Value, from: Value| Stmt::Copy {
                    to: to.id,
                    from: from.id,
                    size,
                    align: 1,
                    may_overlap: false,
                };
                construct(Construct::Masked { thread, body: vec![copy(buffer, address.offset(at))] });
                construct(Construct::Barrier);
                code.push(copy(address.offset(at), buffer));
                construct(Construct::Barrier);
            });
        });
        *stmt = Stmt::Scope(pieces);
    }
}

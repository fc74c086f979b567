//! On the CPU, a parallel region is a function that the pool calls on each thread.

use std::collections::HashMap;
use std::mem::offset_of;

use ompc_abi::team::{Services, Thread};
use ompc_ir::*;

use super::ambient::Ambient;
use super::body::{Crew, Lowerer};
use crate::code::Value;
use crate::rewrite::{addressed, mentioned, relocate, written};

impl<'a> Lowerer<'a, '_> {
    pub fn fork(&mut self, parallel: &Parallel, width: Value<'a>) {
        let code = self.code;
        let first = code.function().locals.len();
        let (frame, thread) = (code.declare(Type::Ptr), code.declare(Type::Ptr));
        let body = code.capture(|| {
            self.nested(|this| {
                this.context.values.insert(Ambient::Thread, thread);
                let mut field = |offset, ty| this.thread_field(offset, ty).fixed();
                let id = field(offset_of!(Thread, thread_num), Type::I32);
                let size = field(offset_of!(Thread, num_threads), Type::I32);
                let (top, end) =
                    (field(offset_of!(Thread, arena_top), Type::Ptr), field(offset_of!(Thread, arena_end), Type::Ptr));
                this.rebind(Ambient::ArenaTop, top);
                this.rebind(Ambient::ArenaEnd, end);
                this.join(Crew { id, size, lanes: None });
                this.thread_body(&parallel.body);
            });
        });
        let body = relocate(code, body, &self.homes);

        let mut shared = mentioned(&code.function(), &body);
        for private in parallel.locals.iter().chain(&self.locals_since(first)) {
            shared.remove(private);
        }
        // What no thread can change is passed by value.
        let changing = &written(&body) | &addressed(self.source, self.source.statements());
        let storage = code.bytes(8 * shared.len() as u64, 8);
        let (mut entry, mut homes) = (Vec::new(), HashMap::new());
        for (index, local) in shared.into_iter().enumerate() {
            let by_value =
                !changing.contains(&local) && matches!(code.function().locals[local].shape, Shape::Scalar(_));
            let (sent, received) = match by_value {
                true => (*code.local(local), code.local(local)),
                false => (code.expr(Expr::Address(local)), code.declare(Type::Ptr)),
            };
            storage.offset(8 * index as i64).store(sent);
            entry.push(Stmt::Set(received.local, frame.offset(8 * index as i64).load(sent.ty()).id));
            if !by_value {
                homes.insert(local, *received);
            }
        }
        entry.extend(relocate(code, body, &homes));

        let flat = &mut self.program.flat;
        let name = format!("${}.{}", self.source.name, flat.module.functions.len());
        let params = vec![frame.local, thread.local];
        let region = Function { name, is_kernel: false, params, body: Some(entry), ..code.function().clone() };
        let region = flat.module.functions.push(region);
        let accumulators: Vec<_> =
            flat.accumulators.iter().filter(|it| it.0 == self.id).map(|it| (region, it.1)).collect();
        flat.accumulators.extend(accumulators);

        let (parent, top) = (self.ambient(Ambient::Thread), self.ambient(Ambient::ArenaTop));
        self.pool_service(
            offset_of!(Services, fork),
            &[parent, code.expr(Expr::Function(region)), storage, width, top],
            None,
        );
    }
}

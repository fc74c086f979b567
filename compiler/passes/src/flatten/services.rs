//! What a device runtime would provide: the arena, the heap, locks and the console.

use std::mem::offset_of;

use ompc_abi::console;
use ompc_abi::launch::HIDDEN_ARGUMENT_COPY;
use ompc_abi::launch::{HEAP_HEADER_BYTES, HIDDEN_CONSOLE, HIDDEN_HEAP};
use ompc_abi::team::{Services, Thread};
use ompc_ir::Type::{I32, I64};
use ompc_ir::*;

use super::Gpu;
use super::ambient::Ambient;
use super::body::{Lowerer, Place};
use crate::code::{Value, Var};

/// No GPU runs more threads than this in lock step.
const WIDEST_WARP: u32 = 64;

/// The heap's header holds its size, the bytes handed out so far, and a free list for each power of two.
/// A list's word is a count of changes above the first block's offset in units of 16 bytes.
const HEAP_USED: i64 = 8;
const HEAP_LISTS: i64 = 64;
/// A block starts with its power of two and, while it is free, the next block.
const BLOCK_NEXT: i64 = 8;
const BLOCK_HEADER: i64 = 16;

impl<'a> Lowerer<'a, '_> {
    pub fn pool_service(&mut self, offset: usize, args: &[Value<'a>], result: Option<Var<'a>>) {
        let function = self.thread_field(offset_of!(Thread, services), Type::Ptr).offset(offset as i64).load(Type::Ptr);
        self.code.call(Callee::Indirect(function.id), args, result);
    }

    pub fn service(&mut self, service: Service, args: &[Value<'a>], result: Option<Var<'a>>) {
        let code = self.code;
        let args: Vec<_> = args.iter().map(|arg| arg.fixed()).collect();
        match (service, self.gpu()) {
            (Service::Malloc, None) => self.pool_service(offset_of!(Services, malloc), &args, result),
            (Service::Free, None) => self.pool_service(offset_of!(Services, free), &args, None),
            (Service::WallTime, None) => self.pool_service(offset_of!(Services, wall_time), &[], result),
            (Service::UsableSize, None) => self.pool_service(offset_of!(Services, usable_size), &args, result),
            (Service::UsableSize, _) => {
                let size = (code.int(I64, 1) << args[0].offset(-BLOCK_HEADER).load(I64)) - BLOCK_HEADER;
                result.into_iter().for_each(|result| result.set(size));
            }
            (Service::Broadcast | Service::NoteWrite, _) => {}
            (Service::Malloc, _) => self.malloc(args[0], result.unwrap_or_else(|| code.declare(Type::Ptr))),
            (Service::Free, _) => code.when(args[0].ne(0), || self.free(args[0])),
            (Service::WallTime, _) => self.primitive(Primitive::Clock, &[], result),
            (Service::Claim, _) => {
                let word = self.kernel.map_or(0, |kernel| kernel.claim_word(self.source.params.len()));
                let counter = self.ambient(Ambient::Word(HIDDEN_ARGUMENT_COPY)).offset(8 * word as i64);
                let old = counter.atomic(AtomicOp::Add, I64, &args);
                result.into_iter().for_each(|result| result.set(old));
            }
            (Service::Lock, _) => self.lock(args[0]),
            (Service::Unlock, _) => self.unlock(args[0]),
            (Service::TryLock, _) => {
                let taken = self.try_lock(args[0]);
                code.push(Stmt::Fence);
                result.into_iter().for_each(|result| result.set(taken.to(I32)));
            }
            (Service::SetNumThreads, _) => self.ambient_var(Ambient::WantedThreads).set(args[0].max(1)),
        }
    }

    pub fn allocate(&mut self, result: Var<'a>, size: Value<'a>, location: &Location) {
        let (size, top) = (size.max(0).fixed(), self.ambient_var(Ambient::ArenaTop));
        if self.checks_arena() {
            let room = self.ambient(Ambient::ArenaEnd).bits() - top.bits();
            let failure = self.program.prepared.arena_failures[location];
            self.code.when(room.lt(size), || self.report(failure, &[]));
        }
        result.set(*top);
        top.set(top.offset(size.padded()));
    }

    pub fn copy(&mut self, to: Value<'a>, from: Value<'a>, size: Value<'a>, align: u32, may_overlap: bool) {
        let code = self.code;
        if self.gpu().is_none_or(|gpu| gpu.block_moves) {
            return code.push(Stmt::Copy { to: to.id, from: from.id, size: size.id, align, may_overlap });
        }
        let unit = size.constant().map_or(1, |size| 1 << (size | u64::from(align) | 8).trailing_zeros());
        let (ty, unit) = (Type::integer(unit).unwrap_or(Type::I8), unit as i64);
        let [to, from, size] = [to, from, size].map(Value::fixed);
        code.count(0, size, unit, |at| {
            let at = if may_overlap { from.ult(to).select(size - unit - at, at) } else { at };
            to.offset(at).store(from.offset(at).load(ty));
        });
    }

    fn try_lock(&mut self, word: Value<'a>) -> Value<'a> {
        word.atomic(AtomicOp::CompareSwap, I32, &[self.code.int(I32, 0), self.code.int(I32, 1)]).eq(0)
    }

    fn lock(&mut self, word: Value<'a>) {
        let code = self.code;
        code.repeat(|exit| {
            code.goto_if(self.try_lock(word), exit);
            // A holder that has failed never lets go.
            if !self.program.stopping.is_empty() {
                code.goto_if(self.has_failed(), exit);
            }
            if self.gpu().is_none() {
                self.pool_service(offset_of!(Services, pause), &[], None);
            }
        });
        code.push(Stmt::Fence);
    }

    fn unlock(&mut self, word: Value<'a>) {
        self.code.push(Stmt::Fence);
        word.atomic(AtomicOp::Store, I32, &[self.code.int(I32, 0)]);
    }

    /// It excludes the threads of all teams, as programs tend to expect.
    pub fn critical(&mut self, name: &str, body: &[Stmt]) {
        let code = self.code;
        let word = self.ambient(Ambient::Counters).offset(4 * self.program.locks[name]);
        // A thread that fails within lets go first, since the rest of its warp runs before it can leave.
        let failed = self.may_stop(body).then(|| code.int(Type::Bool, 0).var());
        let section = code.capture(|| {
            let stop = std::mem::replace(&mut self.context.stop, code.label());
            self.lock(word);
            failed.into_iter().for_each(|failed| failed.set(1));
            self.exclusive(body);
            failed.into_iter().for_each(|failed| failed.set(0));
            code.place(std::mem::replace(&mut self.context.stop, stop));
            self.unlock(word);
        });
        match self.gpu().filter(|_| !matches!(self.context.place, Place::Team)) {
            Some(gpu) => self.lane_by_lane(gpu, section),
            None => code.extend(section),
        }
        failed.into_iter().for_each(|failed| code.goto_if(*failed, self.context.stop));
    }

    /// Lanes that run in lock step cannot wait for each other, so they come one at a time.
    fn lane_by_lane(&mut self, gpu: Gpu, section: Block) {
        let code = self.code;
        let lanes = code.int(I32, gpu.lanes.unwrap_or(WIDEST_WARP).into());
        let (own, lane) = (self.ambient(Ambient::ThreadId) % lanes, code.int(I32, 0).var());
        code.repeat(|exit| {
            self.primitive(Primitive::KeepRolled, &[], None);
            code.branch(lane.eq(own), section, Vec::new());
            self.primitive(Primitive::Converge, &[], None);
            lane.set(*lane + 1);
            code.goto_if(lane.eq(lanes), exit);
        });
    }

    fn console_word(&mut self, index: usize) -> Value<'a> {
        self.ambient(Ambient::Word(HIDDEN_CONSOLE)).offset(8 * index as i64)
    }

    pub fn has_failed(&mut self) -> Value<'a> {
        self.console_word(console::STOPPED_BY).atomic(AtomicOp::Load, I64, &[]).ne(0)
    }

    pub fn report(&mut self, message: MessageId, items: &[Item]) {
        let code = self.code;
        let (number, word) = (code.int(I64, i64::from(message.as_u32()) + 1), |value| code.int(I64, value));
        let item = |item: &Item| match *item {
            Item::Word(value) => (self.value(value), None),
            Item::Bytes(address, size) => (self.value(address), Some(self.value(size).max(0).fixed())),
        };
        let items: Vec<_> = items.iter().map(item).collect();
        let words_of = |size: Option<Value<'a>>| size.map_or(word(2), |size| (size + 15) >> 3);
        let length = items.iter().fold(word(2), |length, &(_, size)| length + words_of(size)).fixed();
        let start = self.console_word(console::USED).atomic(AtomicOp::Add, I64, &[length]);
        let record = code.capture(|| {
            let cursor = self.console_word(console::HEADER_WORDS).offset(start * 8).var();
            cursor.store(length);
            cursor.offset(8).store(number);
            cursor.set(cursor.offset(16));
            for &(value, size) in &items {
                cursor.store(size.unwrap_or(word(console::WORD_ITEM as i64)));
                match size {
                    Some(size) => self.copy(cursor.offset(8), value, size, 1, false),
                    None => cursor.offset(8).store(value),
                }
                cursor.set(cursor.offset(words_of(size) * 8));
            }
        });
        let overflow = code.capture(|| self.console_word(console::OVERFLOWED).store(word(1)));
        code.branch((start + length).ule((console::BYTES / 8 - console::HEADER_WORDS) as i64), record, overflow);

        if let MessageKind::Failure(_) | MessageKind::Exit = self.program.prepared.module.messages[message].kind {
            self.console_word(console::STOPPED_BY).atomic(AtomicOp::CompareSwap, I64, &[word(0), number]);
            if self.gpu().is_none() {
                let thread = self.ambient(Ambient::Thread);
                self.pool_service(offset_of!(Services, stop), &[thread], None);
            }
            if self.kernel.is_none() {
                self.ambient(Ambient::Stopped).store(code.int(Type::I8, 1));
            }
            code.goto(self.context.stop);
        }
    }

    /// A free list's next word: a new count, so that a stale swap fails, and this first block.
    fn relink(list: Value<'a>, head: Value<'a>, first: Value<'a>) -> Value<'a> {
        list.atomic(AtomicOp::CompareSwap, I64, &[head, ((head >> 32) + 1) << 32 | first]).eq(head)
    }

    fn malloc(&mut self, size: Value<'a>, result: Var<'a>) {
        let (code, heap) = (self.code, self.ambient(Ambient::Word(HIDDEN_HEAP)));
        let capacity = (heap.load(I64).umin(16 << 32) - HEAP_HEADER_BYTES as i64).fixed();
        let (found, done, block) = (code.label(), code.label(), code.declare(Type::Ptr));
        result.set(0);
        code.goto_if(capacity.ult(size), done);
        let power = (code.int(I64, 64) - (size + (BLOCK_HEADER - 1)).unary(UnaryOp::LeadingZeros)).fixed();
        let list = heap.offset(power * 8 + HEAP_LISTS);
        code.repeat(|empty| {
            let head = list.atomic(AtomicOp::Load, I64, &[]);
            code.goto_if(head.to(I32).eq(0), empty);
            code.push(Stmt::Fence);
            block.set(heap.offset(head.to(I32).wide() * 16));
            let next = block.offset(BLOCK_NEXT).atomic(AtomicOp::Load, I64, &[]);
            code.goto_if(Self::relink(list, head, next.to(I32).wide()), found);
        });
        let (used, bytes) = (heap.offset(HEAP_USED), code.int(I64, 1) << power);
        // Looking first keeps one request that is too large from using up the heap.
        code.goto_if(capacity.ult(used.atomic(AtomicOp::Load, I64, &[]) + bytes), done);
        let start = used.atomic(AtomicOp::Add, I64, &[bytes]);
        code.goto_if(capacity.ult(start + bytes), done);
        block.set(heap.offset(start + HEAP_HEADER_BYTES as i64));
        code.place(found);
        block.store(power);
        result.set(block.offset(BLOCK_HEADER));
        code.place(done);
    }

    fn free(&mut self, pointer: Value<'a>) {
        let (code, heap) = (self.code, self.ambient(Ambient::Word(HIDDEN_HEAP)));
        let block = pointer.offset(-BLOCK_HEADER);
        let list = heap.offset(block.load(I64) * 8 + HEAP_LISTS).fixed();
        code.repeat(|exit| {
            let head = list.atomic(AtomicOp::Load, I64, &[]);
            block.offset(BLOCK_NEXT).atomic(AtomicOp::Store, I64, &[head]);
            code.push(Stmt::Fence);
            code.goto_if(Self::relink(list, head, (block.bits() - heap.bits()) >> 4), exit);
        });
    }
}

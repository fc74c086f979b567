//! Parallel regions and their barriers.

use std::mem::offset_of;

use ompc_abi::launch::HIDDEN_THREAD_BYTES;
use ompc_abi::team::Services;
use ompc_ir::*;

use super::ambient::Ambient;
use super::body::{Crew, Lowerer, Place};
use crate::code::Value;
use crate::rewrite::{any, expand, is_allocate, team_body};

/// Whether the region lies in a loop, and so may start often.
fn is_repeated(team: &[Stmt], parallel: &Parallel) -> bool {
    let is_it = |stmt: &Stmt| matches!(stmt.construct(), Some(Construct::Parallel(it)) if std::ptr::eq(it, parallel));
    let is_loop = |stmt: &Stmt| matches!(stmt, Stmt::Loop(_)) || matches!(stmt.construct(), Some(Construct::Loop(_)));
    let distributes = |stmt: &Stmt| matches!(stmt.construct(), Some(Construct::Loop(it)) if it.distribute.is_some());
    any(team, &|stmt| is_loop(stmt) && any(std::slice::from_ref(stmt), &is_it)) && !any(&parallel.body, &distributes)
}

impl<'a> Lowerer<'a, '_> {
    pub fn parallel(&mut self, parallel: &Parallel) {
        let Some(kernel) = self.kernel.filter(|_| matches!(self.context.place, Place::Team)) else {
            return self.nested(|this| {
                let level = this.ambient(Ambient::Level);
                this.context.place = Place::Alone;
                this.rebind(Ambient::Level, level + 1);
                this.rebind(Ambient::ThreadNum, this.code.int(Type::I32, 0));
                this.rebind(Ambient::NumThreads, this.code.int(Type::I32, 1));
                this.own_wanted_threads(&parallel.body);
                this.scope(&parallel.body);
            });
        };
        if self.gpu().is_none() {
            let width = self.width(parallel).fixed();
            let forked = self.code.capture(|| self.fork(parallel, width));
            if is_repeated(team_body(self.source), parallel) {
                let serial = self.code.capture(|| self.nested(|this| this.serial(parallel)));
                self.code.branch(width.eq(1), serial, forked);
            } else {
                self.code.extend(forked);
            }
        } else {
            let width =
                (!kernel.plan.full_width).then(|| self.width(parallel).min(self.ambient(Ambient::BlockSize)).fixed());
            self.on_gpu_threads(width, &parallel.locals, &parallel.body, Self::join);
        }
        let last = team_body(self.source).last().and_then(Stmt::construct);
        if self.may_stop(&parallel.body) && !matches!(last, Some(Construct::Parallel(it)) if std::ptr::eq(it, parallel))
        {
            self.code.goto_if(self.has_failed(), self.context.stop);
        }
    }

    /// A CPU team that has one thread needs nothing of the pool.
    fn serial(&mut self, parallel: &Parallel) {
        let [id, size] = [0, 1].map(|number| self.code.int(Type::I32, number));
        self.join(Crew { id, size, lanes: None });
        self.own_wanted_threads(&parallel.body);
        self.scope(&parallel.body);
    }

    pub fn is_serial(&self) -> bool {
        self.gpu().is_none() && matches!(self.context.place, Place::Region(crew) if crew.size.constant() == Some(1))
    }

    fn width(&mut self, parallel: &Parallel) -> Value<'a> {
        let asked = match parallel.num_threads {
            Some(clause) => self.value(clause).max(1),
            None => self.query(Query::MaxThreads),
        };
        parallel.condition.map_or(asked, |condition| self.value(condition).select(asked, 1))
    }

    /// Makes the current context that of a thread in `crew`.
    pub fn join(&mut self, crew: Crew<'a>) {
        self.context.place = Place::Region(crew);
        self.rebind(Ambient::ThreadNum, crew.id);
        self.rebind(Ambient::NumThreads, crew.size);
        self.rebind(Ambient::Level, self.code.int(Type::I32, 1));
        self.rebind(Ambient::ActiveLevel, crew.size.ne(1).to(Type::I32));
    }

    pub fn own_stop_flag(&mut self, body: &[Stmt]) {
        if any(body, &|stmt| self.program.stopping.called_by(stmt)) {
            let flag = self.code.bytes(1, 1);
            // A team's first thread has its own from the start, which saves guarding the store.
            let clear = self.code.capture(|| flag.store(self.code.int(Type::I8, 0)));
            if let Place::Team = self.context.place {
                self.prologue.extend(clear)
            } else {
                self.code.extend(clear)
            }
            self.rebind(Ambient::Stopped, flag);
        }
    }

    pub fn allocates(&self, body: &[Stmt]) -> bool {
        any(body, &|stmt| is_allocate(stmt) || self.program.allocating.called_by(stmt))
    }

    /// What one thread of a region runs, once its context is set.
    pub fn thread_body(&mut self, body: &[Stmt]) {
        self.context.stop = self.code.label();
        self.own_stop_flag(body);
        self.own_wanted_threads(body);
        self.scope(body);
        self.code.place(self.context.stop);
    }

    /// The locals that lowering has made since there were `first`, bar those of the whole kernel.
    pub fn locals_since(&self, first: usize) -> Vec<LocalId> {
        let mut locals: Vec<_> = self.code.function().locals.keys().skip(first).collect();
        locals.retain(|&local| self.outermost.values().all(|var| var.local != local));
        locals
    }

    /// Leaves a `Parallel` that stands for code which every launched thread runs.
    pub fn on_whole_block(&mut self, locals: &[LocalId], lower: impl FnOnce(&mut Self, Crew<'a>)) {
        let (mut id, mut size) = (self.ambient(Ambient::ThreadId), self.ambient(Ambient::BlockSize));
        let lanes = self.gpu().and_then(|gpu| gpu.lanes);
        if let Some(threads) = lanes.and(self.kernel).and_then(|kernel| kernel.plan.shape.threads) {
            // The mask changes nothing, but tells LLVM the range.
            (id, size) = (id & i64::from(threads.next_power_of_two() - 1), self.code.int(Type::I32, threads.into()));
        }
        let crew = Crew { id, size, lanes };
        let first = self.code.function().locals.len();
        let body = self.code.capture(|| self.nested(|this| lower(this, crew)));
        let locals = [locals, &self.locals_since(first)].concat();
        let region = Construct::Parallel(Parallel { num_threads: None, condition: None, locals, body });
        self.code.push(Stmt::Construct(Box::new(region), Location::default()));
    }

    /// Runs `body` on the first `width` threads of the block, or on all.
    pub fn on_gpu_threads(
        &mut self,
        width: Option<Value<'a>>,
        locals: &[LocalId],
        body: &[Stmt],
        enter: fn(&mut Self, Crew<'a>),
    ) {
        let (code, stops) = (self.code, self.may_stop(body));
        self.on_whole_block(locals, |this, all| {
            let together = width.is_none() && !stops;
            let crew = Crew { id: all.id, size: width.unwrap_or(all.size), lanes: all.lanes.filter(|_| together) };
            let lowered = code.capture(|| {
                if this.allocates(body) {
                    let (teams, bytes) =
                        (this.ambient(Ambient::GridSize), this.ambient(Ambient::Word(HIDDEN_THREAD_BYTES)));
                    let thread = this.ambient(Ambient::BlockId).wide() * all.size.wide() + all.id.wide();
                    let start = this.team_scratch(teams).offset(thread * bytes);
                    this.rebind(Ambient::ArenaTop, start);
                    this.rebind(Ambient::ArenaEnd, start.offset(bytes));
                }
                enter(this, crew);
                this.thread_body(body);
            });
            if !together && any(&lowered, &|stmt| this.is_barrier(stmt)) {
                this.in_rounds(lowered, crew, stops);
            } else if width.is_some() {
                code.branch(crew.id.lt(crew.size), lowered, Vec::new());
            } else {
                code.extend(lowered);
            }
        });
    }

    fn is_barrier(&self, stmt: &Stmt) -> bool {
        self.program.flat.primitive(stmt) == Some(Primitive::Barrier)
    }

    /// Hardware barriers need every thread of the block. So those that work pause at each of their barriers,
    /// meet the idle and the failed at one real barrier, and resume.
    fn in_rounds(&mut self, body: Block, crew: Crew<'a>, stops: bool) {
        let code = self.code;
        let (start, pause) = (code.label(), code.label());
        let (resume_at, running) = (code.int(Type::I32, 0).var(), crew.id.lt(crew.size).var());
        let mut cases = Vec::new();
        let mut write = |stmt: Stmt| {
            if !self.is_barrier(&stmt) {
                return code.push(stmt);
            }
            let (number, resume) = (cases.len() as i64 + 1, code.label());
            cases.push((number as u64, resume));
            resume_at.set(number);
            code.goto(pause);
            code.place(resume);
        };
        let body = code.capture(|| expand(code, body, &mut write));
        let more = code.expr(Expr::Global(self.program.shared("more", 1, 1)));
        code.repeat(|exit| {
            code.when(*running, || {
                code.push(Stmt::Switch { value: resume_at.id, cases, default: start });
                code.place(start);
                code.extend(body);
                running.set(0);
            });
            code.place(pause);
            self.barrier();
            code.when(crew.id.eq(0), || more.store(if stops { *running & !self.has_failed() } else { *running }));
            self.barrier();
            code.goto_if(!more.load(Type::Bool), exit);
        });
    }

    pub fn barrier(&mut self) {
        if self.gpu().is_some() {
            self.primitive(Primitive::Barrier, &[], None);
        } else if !self.is_serial() {
            self.wait(offset_of!(Services, barrier), &[]);
        }
    }

    /// Calls a service of the pool that waits for other threads, or until one fails.
    pub fn wait(&mut self, service: usize, args: &[Value<'a>]) {
        let thread = self.ambient(Ambient::Thread);
        self.pool_service(service, &[&[thread], args].concat(), None);
        if self.program.stopping.contains(self.id) {
            self.code.goto_if(self.has_failed(), self.context.stop);
        }
    }
}

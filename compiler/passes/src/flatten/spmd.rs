//! Makes every thread of a GPU block run a team's sequential code.
//!
//! A statement that only computes in registers is repeated by all threads. Any other runs on the first,
//! which broadcasts the decisions that lead to a parallel region. Barriers go only where one side may see
//! what the other did.

use std::collections::{BTreeSet, HashMap};
use std::slice::from_ref;

use ompc_ir::*;

use super::ambient::Ambient;
use super::body::Lowerer;
use crate::code::{Code, Value};
use crate::escape::{Escapes, Root, Use};
use crate::rewrite::{
    addressed, any, backward_labels, is_parallel, jumps, labels, mentioned, regions, relocate, team_body, written,
};

impl Lowerer<'_, '_> {
    pub fn run_on_all_threads(&mut self, body: Block, escapes: &Escapes) {
        let code = self.code;
        let main = self.ambient(Ambient::ThreadId).eq(0);
        let slot = code.expr(Expr::Global(self.program.shared("broadcast", 8, 8)));
        let barrier = code.capture(|| self.barrier());
        let hint = code.capture(|| {
            [Primitive::KeepRolled, Primitive::Unroll].into_iter().for_each(|hint| self.primitive(hint, &[], None));
        });
        let regions = regions(&body);
        let private: BTreeSet<_> = regions.iter().flat_map(|region| &region.locals).copied().collect();
        let mut varying = addressed(&code.function(), &body);
        varying.extend(regions.iter().flat_map(|region| written(&region.body)));

        let combined = is_combined(team_body(self.source));
        let mut spmd =
            Spmd { code, main, slot, barrier, hint, varying, jumps: jumps(&body), pending: Pending::default() };
        // Each attempt finds locals that only the first thread computes, which may force more statements onto it.
        let lowered = loop {
            let before = spmd.varying.len();
            spmd.pending = Pending::default();
            let lowered = code.capture(|| spmd.kernel(&body, combined));
            if spmd.varying.len() == before {
                break lowered;
            }
        };

        let addresses = escapes.analyse(&self.program.flat.module, &code.function(), &body);
        let mut seen: BTreeSet<_> =
            regions.iter().flat_map(|region| mentioned(&code.function(), &region.body)).collect();
        seen.extend(seen.iter().flat_map(|&pointer| addresses.held_by(pointer)).collect::<Vec<_>>());
        let mut homes = HashMap::new();
        for &local in spmd.varying.difference(&private) {
            if seen.contains(&local) || addresses.use_of(Root::Local(local)) >= Use::Atomic {
                let (size, align) = match code.function().locals[local].shape {
                    Shape::Scalar(ty) => (ty.size().into(), ty.size()),
                    Shape::Bytes { size, align } => (size, align),
                };
                // An atomic on one or two bytes works on their whole word.
                let (size, align) = (size.next_multiple_of(4), align.max(4));
                let global = self.program.shared(&format!("{}.{local}", self.id), size, align);
                homes.insert(local, code.expr(Expr::Global(global)));
            }
        }
        code.extend(relocate(code, lowered, &homes));
    }
}

/// Whether the teams do nothing together but share out one loop among their threads.
fn is_combined(body: &[Stmt]) -> bool {
    let spreads = |stmt: &Stmt| matches!(stmt.construct(), Some(Construct::Loop(it)) if it.distribute.is_some());
    matches!(regions(body)[..], [region] if any(&region.body, &spreads))
}

/// What has happened since the last barrier.
#[derive(Clone, Copy, Default, PartialEq)]
struct Pending {
    main_ran: bool,
    all_touched_memory: bool,
    slot_read: bool,
}

struct Spmd<'a> {
    code: &'a Code,
    main: Value<'a>,
    slot: Value<'a>,
    barrier: Block,
    /// The statements that mark a loop, and do nothing.
    hint: Block,
    /// The locals whose values not every thread has in a register of its own.
    varying: BTreeSet<LocalId>,
    jumps: HashMap<Label, usize>,
    pending: Pending,
}

impl<'a> Spmd<'a> {
    fn barrier_if(&mut self, needed: bool) {
        if needed {
            self.code.extend(self.barrier.clone());
            self.pending = Pending::default();
        }
    }

    /// Nothing is pending wherever paths part or meet.
    fn settle(&mut self) {
        self.barrier_if(self.pending != Pending::default());
    }

    fn is_uniform(&self, exprs: Vec<ExprId>, may_load: bool) -> bool {
        let function = self.code.function();
        function.reached(exprs).into_iter().all(|expr| match function.exprs[expr] {
            Expr::Get(local) => !self.varying.contains(&local),
            Expr::Load(..) => may_load,
            Expr::Address(_) => !may_load,
            _ => true,
        })
    }

    fn is_repeatable(&self, stmt: &Stmt, may_load: bool) -> bool {
        !any(from_ref(stmt), &|stmt| {
            let harmless = match stmt {
                Stmt::Set(local, _) => !self.varying.contains(local),
                Stmt::If { .. } | Stmt::Loop(_) | Stmt::Label(_) | Stmt::Goto(_) | Stmt::Switch { .. } => true,
                Stmt::Line(_) => true,
                _ => self.hint.contains(stmt),
            };
            !harmless || !self.is_uniform(stmt.exprs().into_iter().copied().collect(), may_load)
        })
    }

    /// Until something is written, all threads may as well read memory for themselves.
    fn kernel(&mut self, body: &[Stmt], combined: bool) {
        let backward = backward_labels(body);
        let is_early = |stmt: &Stmt| self.is_repeatable(stmt, true) && labels(from_ref(stmt)).is_disjoint(&backward);
        let is_address = |stmt: &Stmt| {
            matches!(stmt, Stmt::Set(_, value) if matches!(self.code.function().exprs[*value], Expr::Address(_)))
                && self.is_repeatable(stmt, false)
        };
        let (early, rest) = body.split_at(body.iter().take_while(|stmt| is_early(stmt) || is_address(stmt)).count());
        let (early, rest) = if jumps(early).keys().all(|label| labels(early).contains(label)) {
            (early, rest)
        } else {
            (&[][..], body)
        };
        let loading = early.iter().position(|stmt| !self.is_repeatable(stmt, false)).map(|first| &early[first..]);
        // A combined construct may not change what its own bounds are read from, but the user's variables must
        // be read before any thread writes.
        let names_one = |block| written(block).iter().any(|&local| !self.code.function().locals[local].name.is_empty());
        self.pending.all_touched_memory = loading.is_some_and(|loading| !combined || names_one(loading));
        self.code.extend(early.to_vec());
        self.block(rest);
    }

    fn block(&mut self, block: &[Stmt]) {
        let mut start = 0;
        for (index, stmt) in block.iter().enumerate() {
            let forks = any(from_ref(stmt), &is_parallel);
            if forks || (self.is_repeatable(stmt, false) && !written(from_ref(stmt)).is_empty()) {
                self.run(&block[start..index]);
                self.open(stmt);
                start = index + 1;
            }
        }
        self.run(&block[start..]);
    }

    /// The labels in `block` that are jumped to from elsewhere.
    fn entries(&self, block: &[Stmt]) -> BTreeSet<Label> {
        let inner = jumps(block);
        labels(block).into_iter().filter(|label| inner.get(label) != self.jumps.get(label)).collect()
    }

    /// Statements that hold no parallel region.
    fn run(&mut self, block: &[Stmt]) {
        let (entries, own) = (self.entries(block), labels(block));
        let only_leaves = |stmt: &Stmt| {
            let stmt = from_ref(stmt);
            self.is_repeatable(&stmt[0], false)
                && labels(stmt).is_empty()
                && jumps(stmt).keys().all(|it| !own.contains(it))
        };
        let split = match block {
            [] => return,
            _ if block.iter().all(|stmt| self.is_repeatable(stmt, false)) => return self.repeat(block),
            [first, ..] if only_leaves(first) => Some(0),
            [.., last] if only_leaves(last) => Some(block.len() - 1),
            _ => block.iter().position(|stmt| !labels(from_ref(stmt)).is_disjoint(&entries)),
        };
        let Some(split) = split else { return self.guard(block) };
        self.run(&block[..split]);
        self.open(&block[split]);
        self.run(&block[split + 1..]);
    }

    fn repeat(&mut self, block: &[Stmt]) {
        let own = labels(block);
        if !self.entries(block).is_empty() || jumps(block).keys().any(|label| !own.contains(label)) {
            self.settle();
        }
        self.code.extend(block.to_vec());
    }

    /// Brings all threads into the statement.
    fn open(&mut self, stmt: &Stmt) {
        let code = self.code;
        match stmt {
            _ if self.is_repeatable(stmt, false) => self.repeat(from_ref(stmt)),
            Stmt::Construct(..) => {
                self.barrier_if(self.pending.main_ran || self.pending.all_touched_memory);
                stmt.blocks().into_iter().for_each(|body| code.extend(body.clone()));
                self.pending.all_touched_memory = true;
            }
            Stmt::If { condition, then, otherwise } => {
                let uniform = self.is_uniform(vec![*condition], false);
                let condition = if uniform { code.value(*condition) } else { self.broadcast(code.value(*condition)) };
                self.settle();
                code.branch(condition, self.settled(then), self.settled(otherwise));
            }
            Stmt::Loop(body) => {
                self.settle();
                code.push(Stmt::Loop(self.settled(body)));
            }
            _ => self.guard(from_ref(stmt)),
        }
    }

    fn settled(&mut self, block: &[Stmt]) -> Block {
        self.code.capture(|| {
            self.block(block);
            self.settle();
        })
    }

    fn broadcast(&mut self, value: Value<'a>) -> Value<'a> {
        self.barrier_if(self.pending.all_touched_memory || self.pending.slot_read);
        self.code.when(self.main, || self.slot.store(value));
        self.barrier_if(true);
        self.pending.slot_read = true;
        self.slot.load(value.ty()).fixed()
    }

    /// Runs the block on the first thread. If it can jump elsewhere, all follow.
    fn guard(&mut self, block: &[Stmt]) {
        let code = self.code;
        self.varying.extend(written(block));
        self.barrier_if(self.pending.all_touched_memory);
        self.pending.main_ran = true;
        let own = labels(block);
        let exits: BTreeSet<_> = jumps(block).into_keys().filter(|label| !own.contains(label)).collect();
        if exits.is_empty() {
            return code.branch(self.main, block.to_vec(), Vec::new());
        }
        let (taken, done, stay) = (code.int(Type::I32, 0).var(), code.label(), code.label());
        let detours: HashMap<_, _> = exits.iter().map(|&exit| (exit, code.label())).collect();
        let mut block = block.to_vec();
        walk_mut(&mut block, &mut |stmt| {
            stmt.targets_mut().into_iter().for_each(|label| *label = detours.get(label).copied().unwrap_or(*label));
        });
        code.when(self.main, || {
            code.extend(block);
            for (number, exit) in (1..).zip(&exits) {
                code.goto(done);
                code.place(detours[exit]);
                taken.set(number);
            }
            code.place(done);
        });
        let taken = self.broadcast(*taken);
        self.settle();
        code.push(Stmt::Switch { value: taken.id, cases: (1..).zip(exits).collect(), default: stay });
        code.place(stay);
    }
}

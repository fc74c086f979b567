//! Reductions. Values are always combined in a fixed order, so one launch gives the same bits every time.

use std::mem::offset_of;

use ompc_abi::launch::MAX_THREADS;
use ompc_abi::team::{Services, TURN_TEAMS, TURN_THREADS};
use ompc_ir::*;

use super::ambient::Ambient;
use super::body::{Crew, Lowerer, Place};
use crate::code::{Value, Var};
use crate::elements::Elements;
use crate::prepare::plan::element_size;

struct Item<'a, 'r> {
    private: Elements<'a>,
    original: Elements<'a>,
    count: Value<'a>,
    combiner: &'r Combiner,
    /// Where the team's partial result lies in its scratch.
    slot: Value<'a>,
}

impl<'a> Lowerer<'a, '_> {
    pub fn reduce(&mut self, reduce: &Reduce) {
        let mut slot = self.code.int(Type::I64, 0);
        let mut items = Vec::new();
        for Reduction { private, original, count, combiner, axes } in &reduce.items {
            let [private, original, count] = [*private, *original, *count].map(|expr| self.value(expr));
            let axes = axes.iter().map(|axis| [axis.extent, axis.stride].map(|expr| self.value(expr))).collect();
            let private = Elements::packed(private, element_size(combiner));
            let original = Elements { first: original, axes, ..private.clone() };
            items.push(Item { private, original, count, combiner, slot });
            slot = slot + (count.max(0) * element_size(combiner)).padded();
        }
        let across_teams = reduce.scope != ReduceScope::Threads;
        let crew = match self.context.place {
            Place::Region(crew) if !self.is_serial() => Some(crew),
            Place::ThreadAsTeam(crew) if across_teams => Some(crew),
            _ => None,
        };
        match (self.gpu(), crew, across_teams) {
            (_, None, false) => items.iter().for_each(|item| self.combine_all(item, &item.original)),
            (None, ..) => {
                let scope = if crew.is_some() { TURN_THREADS } else { 0 } | if across_teams { TURN_TEAMS } else { 0 };
                let (thread, scope) = (self.ambient(Ambient::Thread), self.code.int(Type::I32, scope.into()));
                self.wait(offset_of!(Services, take_turn), &[scope]);
                items.iter().for_each(|item| self.combine_all(item, &item.original));
                self.pool_service(offset_of!(Services, pass_turn), &[thread, scope], None);
            }
            (Some(_), Some(crew), false) => {
                items.iter().for_each(|item| self.reduce_crew(crew, item, &item.original, true))
            }
            (Some(_), _, true) => {
                let team = self.ambient(Ambient::BlockId);
                for item in &items {
                    let slot = &Elements { first: self.team_scratch(team).offset(item.slot), ..item.private.clone() };
                    match crew {
                        Some(crew) => self.reduce_crew(crew, item, slot, false),
                        None => self.copy_all(item, slot),
                    }
                }
                match crew {
                    Some(crew) => self.reduce_teams(crew, &items),
                    None => self.on_whole_block(&[], |this, crew| this.reduce_teams(crew, &items)),
                }
            }
        }
    }

    /// Visits the number of each element.
    fn each_element(&mut self, item: &Item<'a, '_>, visit: impl FnOnce(&mut Self, Value<'a>)) {
        let code = self.code;
        if item.count.constant() == Some(1) {
            visit(self, code.int(Type::I64, 0));
        } else {
            code.count(0, item.count.fixed(), 1, |index| visit(self, index));
        }
    }

    fn combine(&mut self, combiner: &Combiner, into: Value<'a>, from: Value<'a>) {
        match *combiner {
            Combiner::Operator(op, ty) => into.store(into.load(ty).binary(op, from.load(ty))),
            Combiner::Function { function, .. } => self.call(function, &[into, from], None),
        }
    }

    fn combine_all(&mut self, item: &Item<'a, '_>, into: &Elements<'a>) {
        self.each_element(item, |this, at| this.combine(item.combiner, into.nth(at), item.private.nth(at)));
    }

    fn copy_all(&mut self, item: &Item<'a, '_>, into: &Elements<'a>) {
        self.each_element(item, |this, at| match *item.combiner {
            Combiner::Operator(_, ty) => into.nth(at).store(item.private.nth(at).load(ty)),
            Combiner::Function { size, align, .. } => {
                let size = this.code.int(Type::I64, size as i64);
                this.copy(into.nth(at), item.private.nth(at), size, align.min(16), false);
            }
        });
    }

    /// Combines the crew's values at `into`, with what is there if it is `occupied`.
    fn reduce_crew(&mut self, crew: Crew<'a>, item: &Item<'a, '_>, into: &Elements<'a>, occupied: bool) {
        let code = self.code;
        if let Combiner::Operator(op, ty) = *item.combiner {
            return self.each_element(item, |this, at| {
                let (value, into) = (item.private.nth(at).load(ty).var(), into.nth(at));
                let is_full = this.kernel.is_some_and(|kernel| kernel.plan.shape.has_whole_warps);
                this.reduce_values(crew, is_full, value, op);
                code.when(crew.id.eq(0), || {
                    into.store(if occupied { into.load(ty).binary(op, value) } else { *value })
                });
            });
        }
        // No thread can reach another's private copy, so they take turns.
        code.count(0, crew.size, 1, |turn| {
            code.when(turn.eq(crew.id), || {
                let combine = code.capture(|| self.combine_all(item, into));
                if occupied {
                    code.extend(combine);
                } else {
                    code.branch(turn.eq(0), code.capture(|| self.copy_all(item, into)), combine);
                }
            });
            self.barrier();
        });
    }

    /// Leaves in the first thread's `value` those of the first `crew.size`. Any others just keep step.
    /// `is_full` says that those fill their warps.
    fn reduce_values(&mut self, crew: Crew<'a>, is_full: bool, value: Var<'a>, op: BinaryOp) {
        let (code, Crew { id, size, .. }, ty) = (self.code, crew, value.ty());
        let slots = u64::from(MAX_THREADS / crew.lanes.unwrap_or(1));
        let buffer = code.expr(Expr::Global(self.program.shared(&format!("partial{slots}"), 8 * slots, 8)));
        let slot = |index: Value<'a>| buffer.offset(index * 8);
        if let Some(lanes) = crew.lanes.map(i64::from) {
            self.reduce_lanes(crew, is_full, value, op);
            return code.when(!size.le(lanes), || {
                code.when((id % lanes).eq(0), || slot(id / lanes).store(*value));
                self.barrier();
                code.when(id.eq(0), || {
                    let warp = code.int(Type::I32, 1).var();
                    code.repeat(|exit| {
                        self.primitive(Primitive::KeepRolled, &[], None);
                        value.set(value.binary(op, slot(*warp).load(ty)));
                        warp.set(*warp + 1);
                        code.goto_if(size.le(*warp * lanes), exit);
                    });
                });
                self.barrier();
            });
        }
        slot(id).store(*value);
        let width = size.var();
        code.repeat(|exit| {
            self.barrier();
            code.goto_if(width.le(1), exit);
            let half = ((*width + 1) >> 1).fixed();
            code.when((id + half).lt(width), || {
                value.set(value.binary(op, slot(id + half).load(ty)));
                slot(id).store(*value);
            });
            width.set(half);
        });
    }

    fn reduce_lanes(&mut self, crew: Crew<'a>, is_full: bool, value: Var<'a>, op: BinaryOp) {
        let (code, ty, half) = (self.code, value.ty(), crew.lanes.map_or(1, i64::from) / 2);
        let (shuffle, moved) =
            if ty.size() == 8 { (Primitive::ShuffleDownWide, Type::I64) } else { (Primitive::ShuffleDown, Type::I32) };
        let with_lane = |distance: Value<'a>| {
            let received = code.declare(moved);
            self.primitive(shuffle, &[value.bits().to(moved), distance], Some(received));
            value.binary(op, received.read_as(ty))
        };
        if is_full {
            let distances = std::iter::successors(Some(half), |distance| Some(distance / 2).filter(|&it| it > 0));
            return distances.for_each(|distance| value.set(with_lane(code.int(Type::I32, distance))));
        }
        let distance = code.int(Type::I32, half).var();
        code.repeat(|exit| {
            self.primitive(Primitive::KeepRolled, &[], None);
            value.set((crew.id + *distance).lt(crew.size).select(with_lane(*distance), value));
            distance.set(*distance >> 1);
            code.goto_if(distance.eq(0), exit);
        });
    }

    /// Each team has filled its slots. The last to say so combines them all, so none waits for another.
    fn reduce_teams(&mut self, crew: Crew<'a>, items: &[Item<'a, '_>]) {
        let code = self.code;
        let (teams, counter) = (self.ambient(Ambient::GridSize), self.ambient(Ambient::Counters));
        let is_last = code.expr(Expr::Global(self.program.shared("last", 1, 1)));
        code.when(crew.id.eq(0), || {
            code.push(Stmt::Fence);
            is_last.store(counter.atomic(AtomicOp::Add, Type::I32, &[code.int(Type::I32, 1)]).eq(teams - 1));
        });
        self.barrier();
        code.when(is_last.load(Type::Bool), || {
            code.push(Stmt::Fence);
            items.iter().for_each(|item| self.combine_slots(crew, item, teams));
            code.when(crew.id.eq(0), || _ = counter.atomic(AtomicOp::Store, Type::I32, &[code.int(Type::I32, 0)]));
        });
    }

    fn combine_slots(&mut self, crew: Crew<'a>, item: &Item<'a, '_>, teams: Value<'a>) {
        let code = self.code;
        if let (&Combiner::Operator(op, ty), Some(1)) = (item.combiner, item.count.constant()) {
            let (value, team) = (code.int(ty, 0).var(), crew.id.var());
            code.repeat(|exit| {
                self.primitive(Primitive::KeepRolled, &[], None);
                code.goto_if(!team.lt(teams), exit);
                let partial = self.team_scratch(*team).offset(item.slot).load(ty);
                value.set(team.eq(crew.id).select(partial, value.binary(op, partial)));
                team.set(*team + crew.size);
            });
            self.reduce_values(Crew { size: crew.size.min(teams).fixed(), ..crew }, false, value, op);
            return code
                .when(crew.id.eq(0), || item.original.first.store(item.original.first.load(ty).binary(op, value)));
        }
        code.count(crew.id.wide(), item.count.fixed(), crew.size.wide(), |index| {
            let at = index * element_size(item.combiner);
            code.count(0, teams, 1, |team| {
                let partial = self.team_scratch(team).offset(item.slot + at);
                self.combine(item.combiner, item.original.nth(index), partial);
            });
        });
    }
}

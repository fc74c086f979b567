//! `distribute dynamic` and `guided`: each team claims chunks from one counter until its loop has none left.
//!
//! Teams cannot wait for each other, so the counter is never reset. It runs through the iterations of all such loops
//! in the order in which every team meets them, and a team keeps what it claimed past one loop's end for the next.

use ompc_ir::*;

use crate::code::{Code, Value, Var};
use crate::rewrite::{any, each_region_mut, edit, expand, team_body_mut};

/// What one team knows, in iterations since the kernel started.
struct Progress<'a> {
    loop_start: Var<'a>,
    held_start: Var<'a>,
    held_end: Var<'a>,
    /// The chunk to run now, within its loop. It is empty when the loop is over.
    chunk: [Var<'a>; 2],
}

fn is_on_demand(stmt: &Stmt) -> bool {
    matches!(stmt.construct(), Some(Construct::Loop(SharedLoop { distribute: Some(it), .. })) if it.on_demand)
}

pub fn run(kernel: &mut Function) {
    if !any(kernel.statements(), &is_on_demand) {
        return;
    }
    let mut of_team = Vec::new();
    edit(kernel, |code, mut body| {
        let team = team_body_mut(&mut body);
        *team = code.capture(|| {
            let variables = [(); 5].map(|()| code.int(Type::I64, 0).var());
            of_team = variables.map(|variable| variable.local).into();
            let [loop_start, held_start, held_end, start, end] = variables;
            let progress = Progress { loop_start, held_start, held_end, chunk: [start, end] };
            expand(code, std::mem::take(team), &mut |stmt| match (is_on_demand(&stmt), stmt) {
                (true, Stmt::Construct(construct, location)) => {
                    if let Construct::Loop(shared) = *construct {
                        progress.run_chunks(code, shared, &location);
                    }
                }
                (_, stmt) => code.push(stmt),
            });
        });
        body
    });
    each_region_mut(kernel.body.as_deref_mut().unwrap_or_default(), &mut |region| {
        region.locals.retain(|local| !of_team.contains(local));
    });
}

impl<'a> Progress<'a> {
    fn run_chunks(&self, code: &'a Code, mut shared: SharedLoop, location: &Location) {
        let emit = |construct| code.push(Stmt::Construct(Box::new(construct), location.clone()));
        let Some(mut distribute) = shared.distribute.take() else { return };
        let (one, has_threads) = (code.int(Type::I64, 1), shared.workshare.is_some());
        for level in &mut shared.nest {
            for bound in [&mut level.start, &mut level.step, &mut level.trip_count] {
                *bound = code.value(*bound).fixed().id;
            }
        }
        let total = shared.nest.iter().fold(one, |total, level| total * code.value(level.trip_count)).fixed();
        let usual = if has_threads { code.expr(Expr::Query(Query::NumThreads)).wide() } else { one };
        let least = distribute.chunk.take().map_or(usual, |chunk| code.value(chunk)).min(total).max(1).fixed();
        code.repeat(|exit| {
            let next = code.capture(|| self.next_chunk(code, total, least, distribute.shrinking));
            if has_threads {
                emit(Construct::Masked { thread: code.int(Type::I32, 0).id, body: next });
                emit(Construct::Barrier);
            } else {
                code.extend(next);
            }
            let [start, end] = self.chunk.map(|bound| bound.fixed());
            if has_threads {
                emit(Construct::Barrier);
            }
            code.goto_if(!start.lt(end), exit);
            distribute.claimed = vec![start.id, end.id];
            emit(Construct::Loop(SharedLoop { distribute: Some(distribute), ..shared }));
        });
    }

    fn next_chunk(&self, code: &'a Code, total: Value<'a>, least: Value<'a>, shrinking: bool) {
        let claim = |count: Value<'a>| {
            let old = code.declare(Type::I64);
            code.call(Callee::Service(Service::Claim), &[count], Some(old));
            *old
        };
        let loop_end = (*self.loop_start + total).fixed();
        code.when(self.held_start.eq(*self.held_end), || {
            let share = shrinking.then(|| {
                let teams = code.expr(Expr::Query(Query::NumTeams)).wide();
                (loop_end - claim(code.int(Type::I64, 0))) / (teams * 2)
            });
            let size = share.map_or(least, |share| share.max(least)).fixed();
            self.held_start.set(claim(size));
            self.held_end.set(*self.held_start + size);
        });
        let end = self.held_end.min(loop_end).fixed();
        self.chunk[0].set(*self.held_start - *self.loop_start);
        self.chunk[1].set(end - *self.loop_start);
        let (goes_on, is_over) =
            (code.capture(|| self.held_start.set(end)), code.capture(|| self.loop_start.set(loop_end)));
        code.branch(self.held_start.lt(end), goes_on, is_over);
    }
}

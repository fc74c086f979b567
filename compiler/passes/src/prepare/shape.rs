//! What a GPU kernel may take for granted about its launch, and the part of the plan that makes it so.

use std::mem::offset_of;

use ompc_abi::launch::{Request, USUAL_THREADS};
use ompc_abi::nest::{Level, MAX_DEPTH, Nest};
use ompc_ir::*;

use super::known::Frame;
use crate::code::Value;
use crate::rewrite::{any, constant, regions, rises_within_31_bits, shared_loops, team_body, teams_of};

/// A whole number of warps on every GPU.
const WIDEST_WARP: u64 = 64;

/// What a kernel does, itself or in its callees.
#[derive(Clone, Copy)]
pub struct Habits {
    pub threads_as_teams: bool,
    pub sets_threads: bool,
    pub allocates: bool,
    pub takes_locks: bool,
    /// Its shared loop gives iterations to single threads.
    pub spreads: bool,
    /// It asks about teams, or they meet in reductions, locks or counters.
    pub notices_teams: bool,
    pub asks_who_runs: bool,
    pub uses_heap: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Iterations {
    /// The kernel loops until its share is done, so any launch will do.
    Strided,
    /// One for each thread, in one launch.
    Direct,
    /// One for each thread, or for each team, in the slice of the nest that hidden words describe.
    Sliced,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub iterations: Iterations,
    pub has_whole_warps: bool,
    /// No team is larger than `USUAL_THREADS`.
    pub has_usual_size: bool,
    /// The size of every team, on a GPU that has warps.
    pub threads: Option<u32>,
    /// See `KERNEL_RAGGED`.
    pub is_ragged: bool,
    /// Nothing shows which thread runs an iteration, or keeps a loop to one thread; likewise for teams.
    pub threads_are_anonymous: bool,
    pub teams_are_anonymous: bool,
}

impl Shape {
    pub fn choose<'a>(
        kernel: &Function,
        frame: &mut Frame<'a>,
        request: Value<'a>,
        habits: Habits,
        full_width: bool,
    ) -> Shape {
        let (teams, regions) = (teams_of(kernel), regions(kernel.statements()));
        let limit = teams.and_then(|teams| teams.thread_limit);
        let sizes: Vec<_> = regions.iter().filter_map(|region| region.num_threads).chain(limit).collect();
        let is_free = !(habits.sets_threads || habits.allocates || habits.takes_locks)
            && regions.iter().all(|region| region.condition.is_none());
        let is_whole = |&size: &ExprId| constant(kernel, size).is_some_and(|size| size > 0 && size % WIDEST_WARP == 0);
        let is_anonymous = is_free && !habits.asks_who_runs && !habits.uses_heap;
        let is_several = |&size: &ExprId| constant(kernel, size).is_some_and(|size| size > 1);
        let mut shape = Shape {
            threads_are_anonymous: is_anonymous && sizes.iter().all(is_several),
            teams_are_anonymous: is_anonymous && teams.is_some_and(|teams| teams.num_teams.iter().all(is_several)),
            iterations: Iterations::Strided,
            has_whole_warps: is_free && (habits.threads_as_teams || !regions.is_empty()) && sizes.iter().all(is_whole),
            has_usual_size: sizes.is_empty() && !habits.sets_threads,
            threads: None,
            is_ragged: false,
        };
        let Some(teams) = teams else { return shape };
        if !habits.spreads && is_free && sizes.is_empty() && !regions.is_empty() {
            shape.fit_teams_to_loops(kernel, frame, request);
        }
        if habits.spreads && is_anonymous {
            limit_cpu_threads(kernel, frame, request);
        }
        if (full_width || !habits.spreads) && teams.num_teams.is_none() && !habits.allocates && !habits.notices_teams {
            shape.iterations = one_for_each(kernel, frame, request, habits).unwrap_or(Iterations::Strided);
        }
        shape
    }

    /// Whether the loop's iterations may run in any order, because nothing shows how they were shared out.
    pub fn frees_order_of(&self, shared: &SharedLoop) -> bool {
        let any_thread = self.threads_are_anonymous
            && shared.workshare == Some(Workshare { schedule: Schedule::Auto, chunk: None, ordered: false });
        let any_team = self.teams_are_anonymous && shared.workshare.is_none() && shared.distribute.is_some();
        (any_thread || any_team)
            && shared.distribute.as_ref().is_none_or(|clause| *clause == Distribute::default())
            && shared.simd.as_ref().is_none_or(|simd| simd.safelen.is_none())
            && shared.iteration.is_none()
            && shared.after_last.is_empty()
    }

    /// Asks for as many threads as the longest loop within a team can use.
    fn fit_teams_to_loops<'a>(&mut self, kernel: &Function, frame: &mut Frame<'a>, request: Value<'a>) {
        let mut loops = Vec::new();
        let regions = regions(kernel.statements());
        for region in &regions {
            let own: Vec<_> = shared_loops(&region.body).into_iter().filter(|it| it.workshare.is_some()).collect();
            if own.is_empty() {
                return;
            }
            loops.extend(own);
        }
        let fixed = |shared: &&SharedLoop| {
            shared.nest.iter().try_fold(1, |total: u64, level| total.checked_mul(constant(kernel, level.trip_count)?))
        };
        let (one, most) = (frame.code.int(Type::I64, 1), u64::from(USUAL_THREADS));
        let longest = loops.iter().try_fold(one, |longest, shared| Some(longest.max(frame.iterations(shared)?)));
        let Some(longest) = longest else {
            // With arrays in shared memory, small teams would leave a multiprocessor short of threads.
            let is_private = |id| regions.iter().any(|region| region.locals.contains(&id));
            let mut locals = kernel.locals.iter();
            self.is_ragged =
                locals.all(|(id, local)| matches!(local.shape, ompc_ir::Shape::Scalar(_)) || is_private(id));
            return;
        };
        let threads = (longest.min(most as i64) + (WIDEST_WARP as i64 - 1)) & -(WIDEST_WARP as i64);
        request.offset(offset_of!(Request, num_threads) as i64).store(threads);
        let fixed = loops.iter().map(fixed).try_fold(1, |longest: u64, total| Some(longest.max(total?)));
        self.threads = fixed.map(|longest| longest.min(most).next_multiple_of(WIDEST_WARP) as u32);
    }
}

/// The one loop of `block`, if all else only prepares for it, and so may be repeated in each launch.
fn sole_loop<'b>(block: &'b [Stmt], found: &mut Option<&'b SharedLoop>) -> bool {
    block.iter().all(|stmt| match (stmt, stmt.construct()) {
        (Stmt::Set(..) | Stmt::Line(_), _) => true,
        (Stmt::Scope(body), _) | (_, Some(Construct::Parallel(Parallel { body, .. }))) => sole_loop(body, found),
        (_, Some(Construct::Loop(shared))) => found.replace(shared).is_none(),
        _ => false,
    })
}

/// Waking a CPU thread takes longer than a short, plain loop does.
fn limit_cpu_threads<'a>(kernel: &Function, frame: &mut Frame<'a>, request: Value<'a>) -> Option<()> {
    const OPERATIONS_WORTH_A_THREAD: usize = 20_000;
    const OPERATIONS_IN_A_MATHS_CALL: usize = 100;
    let [shared] = shared_loops(kernel.statements())[..] else { return None };
    let is_open = |stmt: &Stmt| !matches!(stmt, Stmt::Set(..) | Stmt::Store { .. } | Stmt::If { .. } | Stmt::Line(_));
    if any(&shared.body, &is_open) {
        return None;
    }
    let cost = |expr| if matches!(kernel.exprs[expr], Expr::Math(..)) { OPERATIONS_IN_A_MATHS_CALL } else { 1 };
    let each = OPERATIONS_WORTH_A_THREAD / (1 + kernel.exprs_in(&shared.body).into_iter().map(cost).sum::<usize>());
    let threads = frame.iterations(shared)? / each.max(1) as i64 + 1;
    request.offset(offset_of!(Request, useful_threads) as i64).store(threads);
    Some(())
}

fn one_for_each<'a>(
    kernel: &Function,
    frame: &mut Frame<'a>,
    request: Value<'a>,
    habits: Habits,
) -> Option<Iterations> {
    let mut found = None;
    let shared = sole_loop(team_body(kernel), &mut found).then_some(found)??;
    let any_order = shared.distribute == Some(Distribute::default())
        && shared.workshare.as_ref().is_none_or(|clause| clause.chunk.is_none() && !clause.ordered);
    let is_as_launched = habits.spreads == (habits.threads_as_teams || shared.workshare.is_some());
    if !any_order
        || !is_as_launched
        || shared.iteration.is_some()
        || !shared.after_last.is_empty()
        || shared.nest.len() > MAX_DEPTH
    {
        return None;
    }
    if habits.spreads && matches!(&shared.nest[..], [only] if rises_within_31_bits(kernel, only)) {
        return frame.value(shared.nest[0].trip_count).map(|_| Iterations::Direct);
    }
    let mut bounds =
        |level: &LoopLevel| Some([frame.value(level.start)?, frame.value(level.step)?, frame.value(level.trip_count)?]);
    let levels: Vec<_> = shared.nest.iter().map(&mut bounds).collect::<Option<_>>()?;
    let nest = |offset: usize| request.offset((offset_of!(Request, nest) + offset) as i64);
    nest(offset_of!(Nest, depth)).store(frame.code.int(Type::I64, levels.len() as i64));
    for (depth, values) in levels.into_iter().enumerate() {
        let fields = [offset_of!(Level, start), offset_of!(Level, step), offset_of!(Level, trips)];
        for (field, value) in fields.into_iter().zip(values) {
            nest(offset_of!(Nest, levels) + depth * size_of::<Level>() + field).store(value.wide());
        }
    }
    Some(Iterations::Sliced)
}

//! The passes that are the same for every target. Their result still has OpenMP's constructs.

mod addresses;
mod broadcast;
mod indirect;
mod inline;
mod interchange;
mod known;
mod on_demand;
pub mod plan;
mod privatise;
mod promote;
pub mod shape;
mod storage;
mod widen;

use std::collections::{HashMap, HashSet};

use ompc_abi::launch::*;
use ompc_ir::*;
use ompc_source::{Diagnostic, Severity};

use crate::calls::{Reach, Spreading};
use crate::escape::{Escapes, Root, Use};
use crate::rewrite::{any, calls_service, each_region_mut, is_allocate, is_parallel, team_body, teams_of, written};
use crate::{Error, check};
use plan::{Plan, Planner};
use shape::{Habits, Iterations};

pub struct Prepared {
    pub module: Module,
    pub kernels: Vec<Kernel>,
    pub diagnostics: Vec<Diagnostic>,
    /// The failure to report when the allocation at a location finds no room.
    pub(crate) arena_failures: HashMap<Location, MessageId>,
}

pub struct Kernel {
    pub id: FuncId,
    /// `KERNEL_*`
    pub flags: u32,
    /// The first recursive call and the first use of the clock, with the calls that lead to them.
    pub recursion: Option<Obstacle>,
    pub clock: Option<Obstacle>,
    pub(crate) plan: Plan,
    /// On a GPU, each thread plays a team of one.
    pub(crate) threads_as_teams: bool,
    /// The parameters that all teams must reach at one address.
    pub(crate) copied_params: Vec<LocalId>,
}

/// Something that not every target can do.
pub struct Obstacle {
    pub what: String,
    pub location: Location,
    pub notes: Vec<String>,
}

impl Kernel {
    /// The counter of `Service::Claim` is the last derived word.
    pub(crate) fn claim_word(&self, params: usize) -> usize {
        params + self.derived_words() as usize - 1
    }

    pub fn derived_words(&self) -> u32 {
        u32::from(self.plan.derives_slots) + self.plan.derived.len() as u32
    }
}

pub fn prepare(module: &Module, kernels: &[FuncId]) -> Result<Prepared, Error> {
    check(module, "the front end")?;
    let mut module = Module { directives: Vec::new(), ..module.clone() };
    let mut diagnostics = Vec::new();
    indirect::run(&mut module);
    drop_unreached(&mut module, kernels);
    check(&module, "resolving function pointers")?;
    require_bodies(&module, kernels)?;
    let obstacles: Vec<_> = kernels.iter().map(|&kernel| obstacles(&module, kernel, &mut diagnostics)).collect();

    inline::run(&mut module, kernels, &mut diagnostics);
    let order = drop_unreached(&mut module, kernels);
    check(&module, "inlining")?;
    let escapes = Escapes::new(&module, &order);
    for &kernel in kernels {
        broadcast::run(&mut module.functions[kernel]);
        promote::run(&mut module, kernel, &escapes);
        tidy_regions(&mut module.functions[kernel]);
        privatise::run(&mut module.functions[kernel], &mut diagnostics);
        on_demand::run(&mut module.functions[kernel]);
    }
    let escapes = Escapes::new(&module, &order);
    for &id in &order {
        drop_dead_assignments(&mut module.functions[id]);
        addresses::run(&mut module.functions[id]);
        widen::run(&mut module.functions[id]);
        storage::run(&mut module.functions[id], escapes.of(id));
    }
    check(&module, "placing variables")?;

    let escapes = &Escapes::new(&module, &order);
    let allocating = &Spreading::reaching(&module, is_allocate);
    let mut planned = Vec::new();
    for (&id, (recursion, clock)) in kernels.iter().zip(obstacles) {
        let plan = |module: &Module| describe(&Planner { module, escapes, allocating }, id);
        let mut described = plan(&module);
        if described.as_ref().is_ok_and(|kernel| interchange::run(&mut module.functions[id], kernel.plan.shape)) {
            described = plan(&module);
        }
        match described {
            Ok(kernel) => planned.push(Kernel { recursion, clock, ..kernel }),
            Err(error) => diagnostics.push(*error),
        }
    }
    diagnostics.sort_by(|a, b| (&a.location, &a.message).cmp(&(&b.location, &b.message)));
    diagnostics.dedup();
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Err(Error::Program(diagnostics));
    }
    let arena_failures = arena_failures(&mut module);
    Ok(Prepared { module, kernels: planned, diagnostics, arena_failures })
}

/// Gives what is left, callees first.
fn drop_unreached(module: &mut Module, kernels: &[FuncId]) -> Vec<FuncId> {
    let order = Reach::new(module, kernels).order;
    let reached: HashSet<_> = order.iter().collect();
    for (id, function) in module.functions.iter_mut() {
        if !reached.contains(&id) {
            *function = Function::new(function.name.clone(), function.source_name.clone(), function.location.clone());
        }
    }
    order
}

fn require_bodies(module: &Module, kernels: &[FuncId]) -> Result<(), Error> {
    let reach = Reach::new(module, kernels);
    let error = |&id: &FuncId| {
        let (caller, location) = reach.first_call(id).filter(|_| module.functions[id].body.is_none())?;
        let text = format!("`{}` has no definition for the device", module.functions[id].source_name);
        let mut error = Diagnostic::new(Severity::Error, "no-device-definition", location, text);
        error.notes = reach.chain(module, *caller);
        Some(error.with_note("define it in this file, or mark it `declare target` in a file that ompc compiles"))
    };
    let errors: Vec<_> = reach.order.iter().filter_map(error).collect();
    if errors.is_empty() { Ok(()) } else { Err(Error::Program(errors)) }
}

fn takes_lock(stmt: &Stmt) -> bool {
    calls_service(stmt, Service::Lock) || calls_service(stmt, Service::TryLock)
}

fn obstacles(
    module: &Module,
    kernel: FuncId,
    diagnostics: &mut Vec<Diagnostic>,
) -> (Option<Obstacle>, Option<Obstacle>) {
    let reach = Reach::new(module, &[kernel]);
    if let Some((_, Stmt::Call { location, .. })) = reach.find(module, takes_lock) {
        let text = "on AMD and Intel GPUs, a region that uses locks runs with one thread in each team";
        diagnostics.push(Diagnostic::new(Severity::Remark, "one-thread-teams", location, text));
    }
    let obstacle = |what, caller, location: &Location| Obstacle {
        what,
        location: location.clone(),
        notes: reach.chain(module, caller),
    };
    let recursion = reach.recursion.as_ref().map(|(caller, callee, location)| {
        obstacle(format!("recursion (`{}` calls itself)", module.functions[*callee].source_name), *caller, location)
    });
    let clock = match reach.find(module, |stmt| calls_service(stmt, Service::WallTime)) {
        Some((caller, Stmt::Call { location, .. })) => Some(obstacle("a clock".into(), caller, location)),
        _ => None,
    };
    (recursion, clock)
}

/// The front ends evaluate things that they turn out not to need, even loads from no address at all.
pub(crate) fn drop_dead_assignments(function: &mut Function) {
    let local = |expr| if let Expr::Get(it) | Expr::Address(it) = function.exprs[expr] { Some(it) } else { None };
    let read: HashSet<_> = function.exprs_in(function.statements()).into_iter().filter_map(local).collect();
    let prune = |block: &mut Block| block.retain(|stmt| !matches!(stmt, Stmt::Set(local, _) if !read.contains(local)));
    let Some(body) = &mut function.body else { return };
    prune(body);
    walk_mut(body, &mut |stmt| stmt.blocks_mut().into_iter().for_each(prune));
}

/// A region ends in a barrier anyway, and loop variables are always private.
fn tidy_regions(kernel: &mut Function) {
    fn drop_last_barrier(block: &mut Block) {
        while block.last().and_then(Stmt::construct) == Some(&Construct::Barrier) {
            block.pop();
        }
        if let Some(Stmt::Scope(inner)) = block.last_mut() {
            drop_last_barrier(inner);
        }
    }
    each_region_mut(kernel.body.as_deref_mut().unwrap_or_default(), &mut |region| {
        drop_last_barrier(&mut region.body);
        walk(&region.body, &mut |stmt| match stmt.construct() {
            Some(Construct::Parallel(nested)) => region.locals.extend(&nested.locals),
            Some(_) => region.locals.extend(stmt.written()),
            None => {}
        });
    });
}

fn describe(planner: &Planner, id: FuncId) -> Result<Kernel, Box<Diagnostic>> {
    let (module, kernel) = (planner.module, &planner.module.functions[id]);
    let (reach, body, teams) = (Reach::new(module, &[id]), team_body(kernel), teams_of(kernel));
    let reaches = |test: &dyn Fn(&Stmt) -> bool| reach.find(module, test).is_some();
    let distributes = |stmt: &Stmt, spread: bool| matches!(stmt.construct(), Some(Construct::Loop(it)) if it.distribute.is_some() && it.workshare.is_some() == spread);
    let asks = |queries: [Query; 2]| {
        reach.order.iter().map(|&id| &module.functions[id]).any(|function| {
            let asks = |expr| matches!(&function.exprs[expr], Expr::Query(query) if queries.contains(query));
            function.exprs_in(function.statements()).into_iter().any(asks)
        })
    };
    let asks_for_team = asks([Query::TeamNum, Query::NumTeams]);
    let (forks, locks) = (any(body, &is_parallel), reaches(&takes_lock));
    let threads_as_teams = teams.is_some_and(|teams| teams.num_teams.is_none())
        && any(body, &|stmt| distributes(stmt, false))
        && !(forks || locks || asks_for_team);
    let spread = threads_as_teams
        || (any(body, &|stmt| distributes(stmt, true)) && !any(body, &|stmt| distributes(stmt, false)));
    let few_teams = asks_for_team && !spread
        || reaches(&|stmt| match stmt.construct() {
            Some(Construct::Reduce(reduce)) => reduce.scope != ReduceScope::Threads,
            Some(Construct::Critical { .. }) => true,
            _ => takes_lock(stmt) || calls_service(stmt, Service::Claim),
        });
    let habits = Habits {
        threads_as_teams,
        sets_threads: reaches(&|stmt| calls_service(stmt, Service::SetNumThreads)),
        allocates: planner.allocating.contains(id),
        takes_locks: locks,
        spreads: spread,
        asks_who_runs: asks_for_team || asks([Query::ThreadNum, Query::NumThreads]),
        uses_heap: reaches(&|stmt| calls_service(stmt, Service::Malloc)),
        notices_teams: asks_for_team || few_teams,
    };
    let plan = planner.plan(id, habits)?;
    let flags = [
        (KERNEL_DIRECT, plan.shape.iterations != Iterations::Strided),
        (KERNEL_RAGGED, plan.shape.is_ragged),
        (KERNEL_TEAMS, teams.is_some()),
        (KERNEL_PARALLEL, forks || threads_as_teams),
        (KERNEL_RECURSIVE, reach.recursion.is_some()),
        (KERNEL_SPREAD, spread),
        (KERNEL_FEW_TEAMS, few_teams),
        (KERNEL_OPEN_ARENA, plan.open_arena),
        (KERNEL_LOCKS, locks),
    ];
    let flags = flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0).sum();

    let mut set_in_critical = Vec::new();
    walk(body, &mut |stmt| {
        if let Some(Construct::Critical { body, .. }) = stmt.construct() {
            set_in_critical.extend(written(body));
        }
    });
    let is_copied = |param: &LocalId| {
        planner.escapes.of(id).use_of(Root::Local(*param)) != Use::Read || set_in_critical.contains(param)
    };
    let copied_params = kernel.params.iter().copied().filter(is_copied).collect();
    Ok(Kernel { id, flags, recursion: None, clock: None, plan, threads_as_teams, copied_params })
}

fn arena_failures(module: &mut Module) -> HashMap<Location, MessageId> {
    let text = "there is no room for an array here; on a GPU, OMPC_ARENA_BYTES sets how much each thread has";
    let mut failures = HashMap::new();
    for function in module.functions.values() {
        walk(function.statements(), &mut |stmt| {
            if let Stmt::Allocate { location, .. } = stmt {
                let message = Message { kind: MessageKind::Failure(text.into()), location: location.clone() };
                failures.entry(location.clone()).or_insert_with(|| module.messages.push(message));
            }
        });
    }
    failures
}

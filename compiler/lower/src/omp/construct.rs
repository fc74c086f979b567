//! Constructs in device code. A compound directive becomes its leaves, nested, with all its
//! data-sharing clauses applied at the innermost.

use ompc_ir::{self as ir, Block, Construct, ExprId, ReduceScope, Stmt, Type};
use ompc_parse::directive::{Acc, Clause, ClauseKind, Directive, Leaf};
use ompc_source::{Fault, Span};

use super::sharing::{self, Sharing};
use super::{Frontend, Link, Nest, atomic, tile};
use crate::Result;
use crate::plan::HostValue;

fn emit<'u, 'a: 'u, F: Frontend<'u, 'a>>(f: &mut F, construct: Construct, span: Span) {
    let cx = f.cx();
    cx.b.emit(Stmt::Construct(Box::new(construct), cx.locate(span)));
}

/// The body of a kernel.
pub(super) fn lower_region<'u, 'a: 'u, F: Frontend<'u, 'a>>(
    f: &mut F,
    target: &'a Directive<F::Expr>,
    body: F::Body,
) -> Result<()> {
    let nested = F::only_construct(body).filter(|(inner, _)| inner.first() == Leaf::Teams && target.leaves.len() == 1);
    let (whole, (directive, body)) = (body, nested.unwrap_or((target, body)));
    directive.check()?;
    let contents = |f: &mut F| {
        f.begin_region(target, whole)?;
        f.in_scope(|f| {
            if target.leaves.len() == 1 {
                target.items(ClauseKind::Private).try_for_each(|item| f.privatize(item, Link::None).map(drop))?;
            }
            if directive.leaves == [Leaf::Target] { f.statements(body) } else { below_teams(f, directive, body) }
        })
    };
    let limit = directive.value(ClauseKind::ThreadLimit).or(target.value(ClauseKind::ThreadLimit));
    f.cx().nesting.push(Leaf::Target);
    if directive.leaves == [Leaf::Target]
        && let Some([num_teams, chosen_limit]) = f.chosen_teams(target, body)?
    {
        let b = f.cx().b.clone();
        let limit = limit.map_or(Ok(chosen_limit), |limit| on_host(f, "thread_limit", limit))?;
        let thread_limit = Some(b.select(b.nonzero(chosen_limit), chosen_limit, limit));
        let body = b.body(|| contents(f))?;
        emit(f, Construct::Teams(ir::Teams { num_teams: Some(num_teams), thread_limit, body }), directive.span);
        return Ok(());
    }
    if !directive.has(Leaf::Teams) && limit.is_none() {
        return contents(f);
    }
    let b = f.cx().b.clone();
    let num_teams = match directive.value(ClauseKind::NumTeams) {
        Some(count) => Some(on_host(f, "num_teams", count)?),
        None => (!directive.has(Leaf::Teams)).then(|| b.i32(1)),
    };
    // Without a modifier, `if` on a combined construct has already sent the region to the host.
    let is_for_teams =
        |clause: &&Clause<F::Expr>| clause.identifier.as_deref().map_or(nested.is_some(), |it| it == "teams");
    let num_teams = match directive.all(ClauseKind::If).find(is_for_teams).and_then(|clause| clause.value.as_ref()) {
        Some(condition) => {
            let value = HostValue::Truth(f.host_text(condition));
            let holds = b.nonzero(f.cx().site(directive.span)?.kernel_value("teams_if", Type::I32, value));
            Some(b.select(holds, num_teams.unwrap_or(b.i32(0)), b.i32(1)))
        }
        None => num_teams,
    };
    let thread_limit = limit.map(|limit| on_host(f, "thread_limit", limit)).transpose()?;
    let body = b.body(|| contents(f))?;
    emit(f, Construct::Teams(ir::Teams { num_teams, thread_limit, body }), directive.span);
    Ok(())
}

/// An `I32` that the host evaluates before the launch.
pub fn on_host<'u, 'a: 'u, F: Frontend<'u, 'a>>(f: &mut F, name: &str, expr: &'a F::Expr) -> Result<ExprId> {
    let value = f.host_integer(expr)?;
    if matches!(value, HostValue::Const(..=0)) {
        return Err(Fault::invalid(F::span(expr), format!("`{name}` must be positive")));
    }
    Ok(f.cx().site(F::span(expr))?.kernel_value(name, Type::I32, value))
}

/// A construct within a kernel or a device function.
pub fn lower_construct<'u, 'a: 'u, F: Frontend<'u, 'a>>(
    f: &mut F,
    directive: &'a Directive<F::Expr>,
    body: Option<F::Body>,
) -> Result<()> {
    use Leaf::*;
    directive.check()?;
    let (b, span) = (f.cx().b.clone(), directive.span);
    match (directive.first(), body) {
        // The procedure that holds this DO CONCURRENT is called from device code too.
        (Target, Some(body)) if directive.acc == Some(Acc::Concurrent) => f.in_scope(|f| {
            directive.items(ClauseKind::Private).try_for_each(|item| f.privatize(item, Link::None).map(drop))?;
            f.statements(body)
        })?,
        (Nothing, Some(body)) => f.statements(body)?,
        _ if directive.is_device_directive() => {
            return Err(Fault::unsupported(span, format!("`{}` within device code", directive.spelling())));
        }
        _ if directive.is_end => return Err(Fault::syntax(span, "this `end` directive matches nothing")),
        (Teams, _) => return Err(Fault::invalid(span, "`teams` must be the only statement of its `target` region")),
        (Barrier, _) => emit(f, Construct::Barrier, span),
        // Cancellation is never switched on for a device.
        (Cancel | CancellationPoint, _) => {}
        (Scan, _) => f.cx().scan_directive(directive)?,
        // An ordered loop runs one iteration at a time, which meets every dependence.
        (Ordered, None) => {}
        (Flush, _) => b.emit(Stmt::Fence),
        // Tasks run at once, so there is never one to wait for; and all allocators give the usual storage.
        (Taskwait | Taskyield | Nothing | DeclareTarget | DeclareSimd | Allocate, _) => {}
        (Taskgroup | Assume | Unroll, Some(body)) => f.statements(body)?,
        (Atomic, Some(body)) => atomic::lower(f, directive, body)?,
        (Critical, Some(body)) => {
            let name = directive.name.as_deref().unwrap_or("").to_string();
            let body = b.body(|| f.statements(body))?;
            emit(f, Construct::Critical { name, body }, span);
        }
        // A loop with one of these is not vectorised.
        (Ordered, Some(body)) if directive.find(ClauseKind::SimdOrder).is_some() && directive.clauses.len() == 1 => {
            f.statements(body)?;
        }
        (Ordered, Some(body)) => {
            let body = b.body(|| f.statements(body))?;
            emit(f, Construct::Ordered(body), span);
        }
        (Distribute | Parallel | For | Simd | Loop | Sections | Single | Masked | Master, Some(body))
        | (Scope | Workshare | Workdistribute | Task | Taskloop | Tile, Some(body)) => below_teams(f, directive, body)?,
        _ => return Err(Fault::unsupported(span, format!("`{}` in device code", directive.spelling()))),
    }
    Ok(())
}

/// Which levels of the hierarchy a directive's work is spread over.
#[derive(Clone, Copy)]
pub(super) struct Spread {
    pub distribute: bool,
    pub parallel: bool,
    pub workshare: bool,
}

fn spread<'u, 'a: 'u, F: Frontend<'u, 'a>>(f: &mut F, directive: &'a Directive<F::Expr>, body: F::Body) -> Spread {
    use Leaf::*;
    let parallel = directive.has(Parallel);
    if !directive.has(Loop) {
        return Spread { distribute: directive.has(Distribute), parallel, workshare: directive.has(For) };
    }
    let enclosing = directive.leaves.iter().rev().nth(1).or(f.cx().nesting.last()).copied();
    let binding = match directive.find(ClauseKind::Bind).map(|clause| clause.words[0]) {
        Some("teams") => Some(Teams),
        Some("parallel") => Some(Parallel),
        Some(_) => None,
        None => enclosing,
    };
    if binding != Some(Teams) {
        return Spread { distribute: false, parallel, workshare: binding == Some(Parallel) };
    }
    // A team's own variables may be the scratch space of its iterations, which threads must then not share.
    let b = f.cx().b.clone();
    let function = b.function();
    let is_variable = |(id, local): (ir::LocalId, &ir::Local)| !local.name.is_empty() && !function.params.contains(&id);
    let owns_variables = !function.is_kernel || function.locals.iter().any(is_variable);
    let threads = !owns_variables && !F::contains_construct(body, Parallel);
    Spread { distribute: true, parallel: threads, workshare: threads }
}

/// All of a construct but its `target` and `teams`.
pub fn below_teams<'u, 'a: 'u, F: Frontend<'u, 'a>>(
    f: &mut F,
    directive: &'a Directive<F::Expr>,
    body: F::Body,
) -> Result<()> {
    let spread = spread(f, directive, body);
    if spread.distribute && directive.has(Leaf::Loop) && !directive.has(Leaf::Teams) {
        return sharing::with_team_totals(f, directive, |f| within_team(f, directive, body, spread));
    }
    within_team(f, directive, body, spread)
}

fn within_team<'u, 'a: 'u, F: Frontend<'u, 'a>>(
    f: &mut F,
    directive: &'a Directive<F::Expr>,
    body: F::Body,
    spread: Spread,
) -> Result<()> {
    let b = f.cx().b.clone();
    let depth = f.cx().nesting.len();
    let innermost = |f: &mut F| {
        f.cx().nesting.extend(&directive.leaves);
        let result = f.in_scope(|f| innermost(f, directive, body, spread));
        f.cx().nesting.truncate(depth);
        result
    };
    if !spread.parallel {
        return b.scope(|| innermost(f));
    }
    let combined = directive.has(Leaf::Target);
    let num_threads = match directive.value(ClauseKind::NumThreads) {
        Some(count) if combined => Some(on_host(f, "num_threads", count)?),
        Some(count) => Some(b.signed(Type::I32, f.integer(count)?)),
        None => None,
    };
    let condition = match directive.condition(Leaf::Parallel) {
        Some(condition) if combined => {
            let value = HostValue::Truth(f.host_text(condition));
            Some(b.nonzero(f.cx().site(directive.span)?.kernel_value("parallel_if", Type::I32, value)))
        }
        Some(condition) => Some(f.condition(condition)?),
        None => None,
    };
    let (body, locals) = b.parallel_body(|| innermost(f))?;
    emit(f, Construct::Parallel(ir::Parallel { num_threads, condition, locals, body }), directive.span);
    Ok(())
}

fn innermost<'u, 'a: 'u, F: Frontend<'u, 'a>>(
    f: &mut F,
    directive: &'a Directive<F::Expr>,
    body: F::Body,
    spread: Spread,
) -> Result<()> {
    use Leaf::*;
    let (b, span) = (f.cx().b.clone(), directive.span);
    // Bounds and chunks read the originals, so they come before any private copy.
    let (mut nest, mut body, mut tiles) = (None, body, (Vec::new(), 1));
    if directive.takes_loop() {
        let depth = match directive.value(ClauseKind::Collapse) {
            Some(depth) => usize::try_from(f.constant(depth)?).ok().filter(|&depth| depth > 0),
            None => Some(1),
        };
        let depth = depth.ok_or_else(|| Fault::invalid(span, "`collapse` must be positive"))?;
        tiles = (tile::sizes(f, directive)?, depth);
        if let Some((inner, loops)) = F::only_construct(body).filter(|(inner, _)| inner.has(Tile) || inner.has(Unroll))
            && tiles.0.is_empty()
        {
            inner.check()?;
            (tiles.0, body) = (tile::sizes(f, inner)?, loops);
        }
        let found = super::bounds::evaluate(f, body, depth.max(tiles.0.len()))?;
        let is_linear = directive.find(ClauseKind::Linear).is_some();
        if !tiles.0.is_empty()
            && (found.levels.len() != tiles.0.len() || !found.inner_variables.is_empty() || is_linear)
        {
            return Err(Fault::unsupported(
                span,
                "tiles that are not rectangular, that `collapse` goes into, or with `linear`,",
            ));
        }
        nest = Some((found, loop_shape(f, directive, spread)?));
    }
    let filter = directive.value(ClauseKind::Filter).map(|thread| f.integer(thread)).transpose()?;
    let thread = b.keep(filter.map_or_else(|| b.i32(0), |thread| b.signed(Type::I32, thread)));
    let variables = nest.iter().flat_map(|(nest, _)| nest.levels.iter().map(|(v, _)| v).chain(&nest.inner_variables));
    let loop_items: Vec<&'a F::Expr> = variables.filter_map(F::loop_variable_item).collect();
    let mut sharing = sharing::apply(f, directive, body, spread, &loop_items)?;

    let mut work = |f: &mut F| match nest.take() {
        Some((nest, shape)) => shared_loop(f, directive, body, nest, shape, &tiles, &mut sharing),
        None if directive.has(Sections) => sections(f, directive, body, &mut sharing),
        None if directive.has(Workshare) || directive.has(Workdistribute) => {
            f.share_statements(body, directive.has(Workdistribute), span)
        }
        None => f.statements(body),
    };
    if [Single, Masked, Master].into_iter().any(|leaf| directive.has(leaf)) {
        let body = b.body(|| work(f))?;
        emit(f, Construct::Masked { thread, body }, span);
    } else {
        work(f)?;
    }
    sharing::broadcast(f, directive, thread)?;
    if !sharing.reductions.is_empty() {
        let scope = match (directive.has(Teams), spread.parallel) {
            (true, true) => ReduceScope::TeamsAndThreads,
            (true, false) => ReduceScope::Teams,
            (false, _) => ReduceScope::Threads,
        };
        emit(f, Construct::Reduce(ir::Reduce { scope, items: sharing.reductions }), span);
    }
    let worksharing = spread.workshare || [Sections, Single, Scope].into_iter().any(|leaf| directive.has(leaf));
    if worksharing && !spread.parallel && directive.find(ClauseKind::Nowait).is_none() {
        emit(f, Construct::Barrier, span);
    }
    Ok(())
}

/// The loop's schedule, with nothing in it yet.
fn loop_shape<'u, 'a: 'u, F: Frontend<'u, 'a>>(
    f: &mut F,
    directive: &'a Directive<F::Expr>,
    spread: Spread,
) -> Result<ir::SharedLoop> {
    let b = f.cx().b.clone();
    let mut chunk = |kind| directive.value(kind).map(|chunk| Ok(b.keep(f.integer(chunk)?))).transpose();
    let (team_chunk, chunk) = (chunk(ClauseKind::DistSchedule)?, chunk(ClauseKind::Schedule)?);
    let schedule = match directive.find(ClauseKind::Schedule).and_then(|clause| clause.words.last()) {
        Some(&"static") => ir::Schedule::Static,
        Some(&"dynamic") => ir::Schedule::Dynamic,
        Some(&"guided") => ir::Schedule::Guided,
        _ => ir::Schedule::Auto,
    };
    let teams = |word| directive.find(ClauseKind::DistSchedule).is_some_and(|clause| clause.says(word));
    let distribute = ir::Distribute {
        chunk: team_chunk,
        in_blocks: team_chunk.is_none() && teams("static"),
        on_demand: teams("dynamic") || teams("guided"),
        shrinking: teams("guided"),
        claimed: Vec::new(),
    };
    let ordered = directive.find(ClauseKind::Ordered);
    let safelen = directive.value(ClauseKind::Safelen).map(|length| f.constant(length)).transpose()?;
    let simd = ir::Simd { safelen: safelen.map(|length| length.clamp(1, 1 << 20) as u32) };
    Ok(ir::SharedLoop {
        distribute: spread.distribute.then_some(distribute),
        workshare: spread.workshare.then_some(ir::Workshare { schedule, chunk, ordered: ordered.is_some() }),
        simd: (directive.has(Leaf::Simd) && directive.condition(Leaf::Simd).is_none()).then_some(simd),
        ..plain_loop()
    })
}

pub fn plain_loop() -> ir::SharedLoop {
    ir::SharedLoop {
        nest: Vec::new(),
        distribute: None,
        workshare: None,
        simd: None,
        accumulators: Vec::new(),
        iteration: None,
        body: Block::new(),
        after_last: Block::new(),
    }
}

fn shared_loop<'u, 'a: 'u, F: Frontend<'u, 'a>>(
    f: &mut F,
    directive: &'a Directive<F::Expr>,
    body: F::Body,
    nest: Nest<F::LoopVariable>,
    mut shape: ir::SharedLoop,
    (tile_sizes, depth): &(Vec<i64>, usize),
    sharing: &mut Sharing,
) -> Result<()> {
    let b = f.cx().b.clone();
    if !nest.inner_variables.is_empty() && sharing.needs_last_iteration {
        let what = "`lastprivate` or `linear` with `collapse` over loops that are not rectangular and perfectly nested";
        return Err(Fault::unsupported(directive.span, what));
    }
    if F::contains_construct(body, Leaf::Ordered) || sharing.in_order {
        shape.simd = None;
    }
    shape.workshare.iter_mut().for_each(|workshare| workshare.ordered |= sharing.in_order);
    shape.iteration = (!sharing.linear.is_empty()).then(|| b.temporary(Type::I64));
    shape.body = b.body(|| {
        f.in_scope(|f| {
            nest.levels
                .iter()
                .try_for_each(|(variable, level)| f.set_loop_variable(variable, b.get(level.variable)))?;
            if let Some(iteration) = shape.iteration {
                sharing.linear.iter().for_each(|linear| linear.set(&b, b.get(iteration)));
            }
            if sharing.scan.is_none() {
                return f.loop_body(body, nest.levels.len());
            }
            f.cx().scan = sharing.scan.take();
            let body = b.block(|| f.loop_body(body, nest.levels.len()))?;
            f.cx().scan_iteration(body, directive.span)
        })
    })?;
    if !sharing.copy_out.is_empty() {
        shape.after_last = b.block(|| {
            for (variable, level) in nest.levels.iter().filter(|(v, _)| F::loop_variable_item(v).is_some()) {
                let trips = b.signed(b.type_of(level.step), level.trip_count);
                let end = b.binary(ir::BinaryOp::Add, level.start, b.binary(ir::BinaryOp::Mul, trips, level.step));
                f.set_loop_variable(variable, end)?;
            }
            b.extend(std::mem::take(&mut sharing.copy_out));
            Ok(())
        })?;
    }
    shape.nest = nest.levels.into_iter().map(|(_, level)| level).collect();
    if !tile_sizes.is_empty() {
        tile::apply(&b, &mut shape, tile_sizes, *depth, &f.cx().locate(directive.span));
    }
    shape.accumulators = sharing.accumulators.clone();
    emit(f, Construct::Loop(shape), directive.span);
    Ok(())
}

/// Sections are the iterations of a loop.
fn sections<'u, 'a: 'u, F: Frontend<'u, 'a>>(
    f: &mut F,
    directive: &'a Directive<F::Expr>,
    body: F::Body,
    sharing: &mut Sharing,
) -> Result<()> {
    let (b, parts) = (f.cx().b.clone(), F::sections(body));
    let variable = b.temporary(Type::I32);
    let level = ir::LoopLevel {
        variable,
        signed: true,
        start: b.i32(0),
        step: b.i32(1),
        trip_count: b.size(parts.len() as u64),
    };
    let body = b.body(|| {
        (0..)
            .zip(parts)
            .try_for_each(|(number, part)| b.when(b.eq(b.get(variable), b.i32(number)), || f.statements(part)))
    })?;
    let workshare =
        Some(ir::Workshare { schedule: ir::Schedule::Static, chunk: Some(b.i64(1)), ordered: sharing.in_order });
    let after_last = std::mem::take(&mut sharing.copy_out);
    emit(
        f,
        Construct::Loop(ir::SharedLoop { nest: vec![level], workshare, body, after_last, ..plain_loop() }),
        directive.span,
    );
    Ok(())
}

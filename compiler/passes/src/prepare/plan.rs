//! A kernel's plan: host code that works out, from the arguments alone, what launch it wants.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::mem::offset_of;

use ompc_abi::launch::Request;
use ompc_ir::*;
use ompc_source::{Diagnostic, Severity};

use crate::calls::{Spreading, callees};
use crate::code::{Code, Value};
use crate::escape::{Escapes, Root, Use};
use crate::rewrite::{any, backward_labels, calls_service, is_parallel, regions, team_body, teams_of};

/// A larger array fits no device, and sums of these cannot overflow.
pub const LARGEST_ALLOCATION: i64 = 1 << 40;
/// What a parallel region with no clause gets, when another in its kernel asks for fewer.
const USUAL_THREADS: i64 = 128;
/// Sizing follows every path through the call graph, so it needs a limit.
const MAX_CALLS_FOLLOWED: u32 = 2000;

/// Hoisting stops well before a kernel's words no longer fit its parameters.
const MAX_WORDS_WITH_HOISTING: usize = 96;

pub struct Plan {
    pub function: Function,
    /// Every parallel region runs on all the threads that are launched.
    pub full_width: bool,
    /// A parallel region has the same size in every team.
    pub same_width: bool,
    /// Some allocation has a size that the plan cannot know.
    pub open_arena: bool,
    /// The first derived word is the size of the team's slots for partial results, after which its arena starts.
    pub derives_slots: bool,
    /// The types of the other derived words, and which of them holds each expression that a GPU need not evaluate.
    pub derived: Vec<Type>,
    pub hoisted: HashMap<ExprId, usize>,
}

pub struct Planner<'a> {
    pub module: &'a Module,
    pub escapes: &'a Escapes,
    pub allocating: &'a Spreading,
}

/// What the host knows of a value.
#[derive(Clone, Copy)]
enum Known<'a> {
    Is(Value<'a>),
    PointsTo(Value<'a>),
}

/// One activation of a function.
struct Frame<'a> {
    code: &'a Code,
    function: &'a Function,
    params: HashMap<LocalId, Known<'a>>,
    set_once: HashMap<LocalId, ExprId>,
    found: HashMap<ExprId, Option<Known<'a>>>,
    backward: BTreeSet<Label>,
}

impl<'a> Frame<'a> {
    fn new(planner: &Planner<'a>, code: &'a Code, id: FuncId, args: Vec<Option<Known<'a>>>) -> Frame<'a> {
        let function = &planner.module.functions[id];
        let mut writes: HashMap<LocalId, Option<ExprId>> = HashMap::new();
        walk(function.statements(), &mut |stmt| {
            for &local in stmt.written() {
                let value = if let Stmt::Set(_, value) = *stmt { Some(value) } else { None };
                writes.entry(local).and_modify(|first| *first = None).or_insert(value);
            }
        });
        let untouched = |root| planner.escapes.of(id).use_of(root) == Use::Read;
        let params = function.params.iter().zip(args).filter_map(|(&param, arg)| {
            let stays = !writes.contains_key(&param) && untouched(Root::Local(param));
            Some((param, arg.filter(|arg| stays && (matches!(arg, Known::Is(_)) || untouched(Root::Param(param))))?))
        });
        let params = params.collect();
        writes.retain(|local, _| untouched(Root::Local(*local)) && !function.params.contains(local));
        let set_once = writes.into_iter().filter_map(|(local, value)| Some((local, value?))).collect();
        let backward = backward_labels(function.statements());
        Frame { code, function, params, set_once, found: HashMap::new(), backward }
    }

    fn local(&mut self, local: LocalId) -> Option<Known<'a>> {
        self.params.get(&local).copied().or_else(|| self.known(*self.set_once.get(&local)?))
    }

    fn known(&mut self, expr: ExprId) -> Option<Known<'a>> {
        if let Some(&known) = self.found.get(&expr) {
            return known;
        }
        // A local that is set from itself is unknown.
        self.found.insert(expr, None);
        let known = self.evaluate(self.function.exprs[expr].clone());
        self.found.insert(expr, known);
        known
    }

    fn value(&mut self, expr: ExprId) -> Option<Value<'a>> {
        if let Known::Is(value) = self.known(expr)? { Some(value) } else { None }
    }

    /// The kernel may never evaluate the expression, so nothing here may trap or be undefined.
    fn evaluate(&mut self, mut expr: Expr) -> Option<Known<'a>> {
        use BinaryOp::*;
        match expr {
            Expr::Get(local) => return self.local(local),
            Expr::Address(local) => {
                return if let Known::Is(value) = self.local(local)? { Some(Known::PointsTo(value)) } else { None };
            }
            Expr::Load(ty, address) => {
                let Known::PointsTo(value) = self.known(address)? else { return None };
                return (value.ty() == ty).then_some(Known::Is(value));
            }
            Expr::Global(_) | Expr::Function(_) | Expr::Query(_) => return None,
            _ => {}
        }
        for operand in expr.operands_mut() {
            *operand = self.value(*operand)?.id;
        }
        let code = self.code;
        let value = match expr {
            Expr::Binary(op, a, b) if code.value(a).ty().is_integer() => {
                let (a, b) = (code.value(a), code.value(b));
                match op {
                    AddExact => a + b,
                    SubExact => a - b,
                    MulExact => a * b,
                    Div | Rem => {
                        let by_minus_one = if op == Div { a.unary(UnaryOp::Neg) } else { code.int(a.ty(), 0) };
                        b.eq(-1).select(by_minus_one, a.binary(op, (!(b + 1).ule(1)).select(b, 1)))
                    }
                    DivUnsigned | RemUnsigned => a.binary(op, b.ne(0).select(b, 1)),
                    _ => a.binary(op, b),
                }
            }
            _ => code.expr(expr),
        };
        Some(Known::Is(value))
    }
}

/// Bytes of arena for a team's sequential code, and for each thread.
struct Room<'a> {
    team: Value<'a>,
    thread: Value<'a>,
    open: bool,
    stack: Vec<FuncId>,
    calls: u32,
}

pub fn element_size(combiner: &Combiner) -> i64 {
    match *combiner {
        Combiner::Operator(_, ty) => ty.size().into(),
        Combiner::Function { size, .. } => size as i64,
    }
}

impl<'a> Planner<'a> {
    /// Where threads stand for teams, all the arena is theirs.
    pub fn plan(&self, id: FuncId, threads_as_teams: bool, sets_threads: bool) -> Result<Plan, Box<Diagnostic>> {
        let kernel = &self.module.functions[id];
        let code = &Code::new(Function::new(format!("{}_plan", kernel.name), String::new(), Location::default()));
        let (words, request) = (code.param(Type::Ptr), code.param(Type::Ptr));
        let word = |index: usize| words.offset(8 * index as i64);
        let ask = |offset: usize, value: Value| request.offset(offset as i64).store(value.max(0).wide());
        let args = kernel.params.iter().enumerate();
        let args: Vec<_> = args.map(|(index, &param)| Known::Is(word(index).load(kernel.local_type(param)))).collect();
        let frame = &mut Frame::new(self, code, id, args.iter().copied().map(Some).collect());
        // These clauses are evaluated before the region can change its parameters.
        let entry = &mut Frame::new(self, code, id, Vec::new());
        entry.params = kernel.params.iter().copied().zip(args).collect();
        let unknown = |what: &str| {
            let text = format!("not supported yet: {what} that the host cannot evaluate before the region");
            Box::new(Diagnostic::new(Severity::Error, "unsupported", &kernel.location, text))
        };
        if let Some(teams) = teams_of(kernel) {
            let clauses = [
                (offset_of!(Request, num_teams), teams.num_teams),
                (offset_of!(Request, thread_limit), teams.thread_limit),
            ];
            for (offset, clause) in clauses {
                if let Some(clause) = clause {
                    ask(offset, entry.value(clause).ok_or_else(|| unknown("a `num_teams` or `thread_limit`"))?);
                }
            }
        }

        let regions = regions(kernel.statements());
        let widths: Vec<_> = regions.iter().map(|region| frame.width(region)).collect();
        let plain = regions.iter().all(|region| region.num_threads.is_none() && region.condition.is_none());
        let same_width = !sets_threads && widths.iter().all(Option::is_some);
        let usual = code.int(Type::I32, USUAL_THREADS);
        match widths[..] {
            [Some(width)] if !sets_threads => ask(offset_of!(Request, num_threads), width),
            _ if plain => {}
            _ => {
                let widths = widths.iter().map(|width| width.map_or(usual, |width| width.eq(0).select(usual, width)));
                ask(offset_of!(Request, num_threads), widths.reduce(Value::max).unwrap_or(usual));
            }
        }

        let zero = code.int(Type::I64, 0);
        let (mut trips, mut slots, mut reduces) = (Some(zero), Some(zero), false);
        walk(kernel.statements(), &mut |stmt| match stmt.construct() {
            Some(Construct::Loop(shared)) if shared.distribute.is_some() => {
                let total =
                    shared.nest.iter().try_fold(zero + 1, |total, level| Some(total * frame.value(level.trip_count)?));
                trips = trips.zip(total).map(|(most, total)| most.max(total).max(1));
            }
            Some(Construct::Reduce(reduce)) if reduce.scope != ReduceScope::Threads => {
                reduces = true;
                for item in &reduce.items {
                    let bytes = frame.value(item.count).map(|count| count.max(0) * element_size(&item.combiner));
                    slots = slots.zip(bytes).map(|(sum, bytes)| sum + bytes.padded());
                }
            }
            _ => {}
        });
        ask(offset_of!(Request, trip_count), trips.unwrap_or(zero));
        let slots = slots.ok_or_else(|| unknown("a reduction across teams, over a length"))?;

        let mut room = Room { team: zero, thread: zero, open: false, stack: vec![id], calls: 0 };
        self.measure(frame, team_body(kernel), threads_as_teams, &mut false, &mut room);
        ask(offset_of!(Request, team_bytes), slots + room.team);
        ask(offset_of!(Request, thread_bytes), room.thread);
        let derives_slots = reduces && self.allocating.contains(id);
        if derives_slots {
            word(kernel.params.len()).store(slots);
        }
        let (mut values, hoisted) = frame.hoist(MAX_WORDS_WITH_HOISTING.saturating_sub(kernel.params.len()));
        values.extend(any(kernel.statements(), &|stmt| calls_service(stmt, Service::Claim)).then_some(zero));
        for (index, value) in (kernel.params.len() + usize::from(derives_slots)..).zip(&values) {
            word(index).store(value.bits().wide());
        }
        let derived = values.iter().map(|value| value.ty()).collect();
        let full_width = same_width && (plain || regions.len() == 1);
        Ok(Plan {
            function: code.finish(),
            full_width,
            same_width,
            open_arena: room.open,
            derives_slots,
            derived,
            hoisted,
        })
    }

    /// `repeats` says that a statement here may run again before its scope ends.
    fn measure<'c>(
        &self,
        frame: &mut Frame<'c>,
        block: &[Stmt],
        per_thread: bool,
        repeats: &mut bool,
        room: &mut Room<'c>,
    ) where
        'a: 'c,
    {
        for stmt in block {
            match stmt {
                Stmt::Label(label) => *repeats |= frame.backward.contains(label),
                Stmt::Allocate { size, .. } => {
                    let size = frame.value(*size);
                    room.open |= *repeats || size.is_none();
                    let total = if per_thread { &mut room.thread } else { &mut room.team };
                    *total = size.map_or(*total, |size| *total + size.max(0).min(LARGEST_ALLOCATION).padded());
                }
                Stmt::Call { callee: Callee::Direct(callee), args, .. } if self.allocating.contains(*callee) => {
                    room.calls += 1;
                    if room.stack.contains(callee) || room.calls > MAX_CALLS_FOLLOWED {
                        room.open = true;
                        continue;
                    }
                    let args = args.iter().map(|&arg| frame.known(arg)).collect();
                    let inner = &mut Frame::new(self, frame.code, *callee, args);
                    room.stack.push(*callee);
                    self.measure(inner, self.module.functions[*callee].statements(), per_thread, &mut false, room);
                    room.stack.pop();
                }
                _ => {
                    room.open |= callees(stmt).iter().any(|&(callee, _)| self.allocating.contains(callee));
                    let per_thread = per_thread || (is_parallel(stmt) && room.stack.len() == 1);
                    for inner in stmt.blocks() {
                        match stmt {
                            Stmt::If { .. } => self.measure(frame, inner, per_thread, repeats, room),
                            _ => self.measure(frame, inner, per_thread, &mut matches!(stmt, Stmt::Loop(_)), room),
                        }
                    }
                    *repeats |= any(
                        std::slice::from_ref(stmt),
                        &|it| matches!(it, Stmt::Label(l) if frame.backward.contains(l)),
                    );
                }
            }
        }
    }
}

impl<'a> Frame<'a> {
    /// The largest parts of the kernel's index arithmetic that the host can do once for all threads.
    fn hoist(&mut self, most: usize) -> (Vec<Value<'a>>, HashMap<ExprId, usize>) {
        let function = self.function;
        // Equal expressions get one number, so that they share a word.
        let (mut numbers, mut shapes, mut costly) = (HashMap::new(), HashMap::new(), HashSet::new());
        for id in function.exprs_in(function.statements()) {
            let mut expr = function.exprs[id].clone();
            let varies = |operand: &&ExprId| !matches!(function.exprs[**operand], Expr::Const(..));
            // Adding or scaling by a constant folds into the instruction that uses it.
            let combines = expr.operands().into_iter().filter(varies).count() > 1
                || matches!(expr, Expr::Binary(BinaryOp::Min | BinaryOp::Max | BinaryOp::Div, ..));
            if combines || matches!(expr, Expr::Cast(_, _, operand) if costly.contains(&operand)) {
                costly.insert(id);
            }
            expr.operands_mut().into_iter().for_each(|operand| *operand = numbers[operand]);
            numbers.insert(id, *shapes.entry(format!("{expr:?}")).or_insert(id));
        }
        let mut pending = Vec::new();
        walk(team_body(function), &mut |stmt| pending.extend(stmt.exprs()));
        let (mut values, mut words, mut hoisted, mut seen) =
            (Vec::new(), HashMap::new(), HashMap::new(), HashSet::new());
        while let Some(id) = pending.pop() {
            let suits = costly.contains(&id) && matches!(function.type_of(id), Type::I32 | Type::I64 | Type::Ptr);
            match self.value(id).filter(|_| suits && (values.len() < most || words.contains_key(&numbers[&id]))) {
                Some(value) => {
                    let word = *words.entry(numbers[&id]).or_insert(values.len());
                    values.extend((word == values.len()).then_some(value));
                    hoisted.insert(id, word);
                }
                None if seen.insert(id) => pending.extend(function.exprs[id].operands()),
                None => {}
            }
        }
        (values, hoisted)
    }

    /// The threads that the region asks for, or zero for the usual number.
    fn width(&mut self, region: &Parallel) -> Option<Value<'a>> {
        let asked = region.num_threads.map_or(Some(self.code.int(Type::I32, 0)), |it| Some(self.value(it)?.max(1)))?;
        region.condition.map_or(Some(asked), |condition| Some(self.value(condition)?.select(asked, 1)))
    }
}

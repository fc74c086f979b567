//! A kernel's plan: host code that works out, from the arguments alone, what launch it wants.

use std::collections::HashMap;
use std::mem::offset_of;

use ompc_abi::launch::Request;
use ompc_ir::*;
use ompc_source::{Diagnostic, Severity};

use super::known::{Frame, Known};
use super::shape::{Habits, Shape};
use crate::calls::{Spreading, callees};
use crate::code::{Code, Value};
use crate::escape::Escapes;
use crate::rewrite::{any, calls_service, is_parallel, regions, team_body, teams_of};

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
    pub shape: Shape,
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

/// Bytes of arena for a team's sequential code, and for each thread.
struct Room<'a> {
    team: Value<'a>,
    thread: Value<'a>,
    open: bool,
    stack: Vec<FuncId>,
    calls: u32,
}

pub fn element_size(combiner: &Combiner) -> i64 {
    combiner.layout().0 as i64
}

impl<'a> Planner<'a> {
    /// Where threads stand for teams, all the arena is theirs.
    pub fn plan(&self, id: FuncId, habits: Habits) -> Result<Plan, Box<Diagnostic>> {
        let Habits { threads_as_teams, sets_threads, .. } = habits;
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
                trips = trips.zip(frame.iterations(shared)).map(|(most, total)| most.max(total).max(1));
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
        let shape = Shape::choose(kernel, frame, *request, habits, full_width);
        Ok(Plan {
            function: code.finish(),
            shape,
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

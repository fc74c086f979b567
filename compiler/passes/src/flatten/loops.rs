//! Who runs which iterations of a shared loop.

use ompc_abi::nest::{Field, HIDDEN_SLICE_COUNT, hidden_field};
use ompc_ir::*;

use super::ambient::Ambient;
use super::body::{Lowerer, Place};
use crate::code::{Value, Var};
use crate::prepare::shape::Iterations;
use crate::rewrite::rises_within_31_bits;

const SHORTEST_VECTOR_ROW: u64 = 8;

/// One way of sharing a range among `count` workers. All are `I64`.
#[derive(Clone, Copy)]
struct Split<'a> {
    id: Value<'a>,
    count: Value<'a>,
    chunks: Chunks<'a>,
}

#[derive(Clone, Copy)]
enum Chunks<'a> {
    /// One run of iterations each, which suits caches and vector units.
    Blocks,
    /// Neighbours take neighbouring iterations, which suits a GPU's memory.
    Interleaved,
    Sized(Value<'a>),
    /// Chunks of this size or else blocks, and one worker at a time.
    InOrder(Option<Value<'a>>),
}

#[derive(Clone, Copy)]
struct Level<'a> {
    variable: Var<'a>,
    start: Value<'a>,
    step: Value<'a>,
    trips: Value<'a>,
    /// No step from the start can wrap, and knowing so lets LLVM widen the variable.
    rises: bool,
}

impl<'a> Level<'a> {
    fn at(&self, index: Value<'a>) -> Value<'a> {
        let (add, mul) =
            if self.rises { (BinaryOp::AddExact, BinaryOp::MulExact) } else { (BinaryOp::Add, BinaryOp::Mul) };
        self.start.binary(add, index.to(self.variable.ty()).binary(mul, self.step))
    }
}

struct Nest<'a, 'l> {
    source: &'l SharedLoop,
    levels: Vec<Level<'a>>,
    total: Value<'a>,
}

/// The index at each level, outermost first, of the iteration with that number.
fn indices<'a>(levels: &[Level<'a>], mut number: Value<'a>) -> Vec<Value<'a>> {
    let mut indices = Vec::new();
    for level in levels.iter().skip(1).rev() {
        let trips = level.trips.to(number.ty());
        let outer = (number / trips).fixed();
        indices.push(number - outer * trips);
        number = outer;
    }
    [number].into_iter().chain(indices.into_iter().rev()).collect()
}

fn set_variables<'a>(levels: &[Level<'a>], indices: impl IntoIterator<Item = Value<'a>>) {
    levels.iter().zip(indices).for_each(|(level, index)| level.variable.set(level.at(index)));
}

/// Adds one iteration's indices to another's with carries, which is cheaper than dividing again.
fn advance<'a>(levels: &[Level<'a>], indices: &[Var<'a>], steps: &[Value<'a>]) {
    let mut carry = None;
    for (depth, level) in levels.iter().enumerate().rev() {
        let (index, ty) = (indices[depth], indices[depth].ty());
        let step = carry.map_or(steps[depth], |carry: Value<'a>| steps[depth] + carry.to(ty));
        if depth == 0 {
            return index.set(*index + step);
        }
        let room = (level.trips.to(ty) - step).fixed();
        let wraps = room.ule(index).fixed();
        index.set(wraps.select(*index - room, *index + step));
        carry = Some(wraps);
    }
}

impl<'a> Lowerer<'a, '_> {
    pub fn shared_loop(&mut self, source: &SharedLoop) {
        self.program.flat.accumulators.extend(source.accumulators.iter().map(|&local| (self.id, local)));
        let level = |level: &LoopLevel| {
            let [start, step, trips] = [level.start, level.step, level.trip_count].map(|expr| self.value(expr).fixed());
            let rises = rises_within_31_bits(self.source, level);
            Level { variable: self.code.local(level.variable), start, step, trips, rises }
        };
        let levels: Vec<_> = source.nest.iter().map(level).collect();
        let zero = self.code.int(Type::I64, 0);
        let fixed = levels.iter().try_fold(1, |total: u64, level| total.checked_mul(level.trips.constant()?));
        let product = || levels.iter().map(|level| level.trips).reduce(|a, b| a * b).unwrap_or(zero).fixed();
        let total = fixed.map_or_else(product, |total| self.code.int(Type::I64, total as i64));
        let planned = self.kernel.filter(|_| self.gpu().is_some() && source.distribute.is_some());
        let iterations = planned.map_or(Iterations::Strided, |kernel| kernel.plan.shape.iterations);
        if iterations != Iterations::Strided {
            return self.run_one(&Nest { source, levels, total }, iterations == Iterations::Sliced);
        }
        if self.is_serial() && source.distribute.is_none() {
            let nest = Nest { source, levels, total };
            self.run_whole(&nest, 0, zero);
            return self.after_last(&nest, total.ne(0));
        }
        let splits = self.splits(source, total);
        let [low, high] = match source.distribute.as_ref().map(|clause| &clause.claimed[..]) {
            Some(&[low, high]) => [low, high].map(|bound| self.value(bound)),
            _ => [zero, total],
        };
        self.share(&Nest { source, levels, total }, &splits, low, high);
    }

    fn splits(&mut self, source: &SharedLoop, total: Value<'a>) -> Vec<Split<'a>> {
        let usual = if self.gpu().is_some() { Chunks::Interleaved } else { Chunks::Blocks };
        let mut chunk = |clause: Option<ExprId>| clause.map(|size| self.value(size));
        let team_chunk = chunk(source.distribute.as_ref().and_then(|clause| clause.chunk));
        let thread_chunk = chunk(source.workshare.as_ref().and_then(|clause| clause.chunk));
        let bounded = |size: Value<'a>| size.min(total).max(1).fixed();
        let sized = |size: Value<'a>| {
            if size.constant() == Some(1) { Chunks::Interleaved } else { Chunks::Sized(bounded(size)) }
        };
        let in_blocks = source.distribute.as_ref().is_some_and(|clause| clause.in_blocks);
        let is_scheduled = in_blocks || team_chunk.is_some();
        let teams = source.distribute.as_ref().filter(|clause| clause.claimed.is_empty()).map(|_| {
            let (id, count) = (self.ambient(Ambient::TeamNum).wide(), self.ambient(Ambient::NumTeams).wide());
            Split { id, count, chunks: team_chunk.map_or(if in_blocks { Chunks::Blocks } else { usual }, sized) }
        });
        let (Some(workshare), Place::Region(crew)) = (&source.workshare, self.context.place) else {
            return teams.into_iter().collect();
        };
        let chunks = match (workshare.schedule, thread_chunk) {
            (_, size) if workshare.ordered => Chunks::InOrder(size.map(bounded)),
            (_, Some(size)) => sized(size),
            (Schedule::Static, None) if teams.is_none() || is_scheduled => Chunks::Blocks,
            (Schedule::Dynamic, None) => Chunks::Interleaved,
            _ => usual,
        };
        let count = crew.size.constant().map_or(crew.size.wide(), |size| self.code.int(Type::I64, size as i64));
        let threads = Split { id: crew.id.wide(), count, chunks };
        let same_width = self.kernel.is_some_and(|kernel| kernel.plan.same_width);
        match teams {
            None => vec![threads],
            Some(teams) if is_scheduled => vec![teams, threads],
            Some(teams) if same_width && !workshare.ordered => {
                let (team, teams) = (teams.id.to(Type::I32), teams.count.to(Type::I32));
                // A GPU's grid has fewer than 2^31 threads; the CPU's may not.
                let ty = if self.gpu().is_some() { Type::I32 } else { Type::I64 };
                let (id, count) = (team.to(ty) * crew.size.to(ty) + crew.id.to(ty), teams.to(ty) * crew.size.to(ty));
                vec![Split { id: id.wide(), count: count.wide().fixed(), chunks }]
            }
            Some(teams) => vec![Split { chunks: Chunks::Blocks, ..teams }, threads],
        }
    }

    fn share(&mut self, nest: &Nest<'a, '_>, splits: &[Split<'a>], low: Value<'a>, high: Value<'a>) {
        let code = self.code;
        let Some((&Split { id, count, chunks }, rest)) = splits.split_first() else {
            return self.run_range(nest, low, high);
        };
        match chunks {
            Chunks::Interleaved if rest.is_empty() => self.run_strided(nest, low, high, id, count),
            Chunks::Interleaved => code.count(low + id, high, count, |first| self.share(nest, rest, first, first + 1)),
            Chunks::Sized(size) => code.count(low + id * size, high, count * size, |first| {
                self.share(nest, rest, first, (first + size).min(high).fixed());
            }),
            Chunks::Blocks => {
                let each = ((high - low) / count).fixed();
                let spare = (high - low - each * count).fixed();
                let first = (low + id * each + id.min(spare)).fixed();
                self.share(nest, rest, first, (first + each + id.lt(spare).wide()).fixed());
            }
            Chunks::InOrder(size) => {
                let (first, chunk) = (low.var(), code.int(Type::I64, 0).var());
                let block = (high - low) / count + chunk.lt((high - low) % count).wide();
                code.repeat(|exit| {
                    code.goto_if(!first.lt(high), exit);
                    let end = (*first + size.unwrap_or(block)).min(high).fixed();
                    code.when((*chunk % count).eq(id), || self.share(nest, rest, *first, end));
                    self.barrier();
                    first.set(end);
                    chunk.set(*chunk + 1);
                });
            }
        }
    }

    fn iteration(&mut self, nest: &Nest<'a, '_>, number: Value<'a>) {
        if let Some(local) = nest.source.iteration {
            self.code.local(local).set(number);
        }
        if nest.source.workshare.is_some() { self.exclusive(&nest.source.body) } else { self.scope(&nest.source.body) }
    }

    fn after_last(&mut self, nest: &Nest<'a, '_>, ran_last: Value<'a>) {
        if !nest.source.after_last.is_empty() {
            self.code.when(ran_last, || self.exclusive(&nest.source.after_last));
        }
    }

    /// The launch has a thread or a team for each iteration.
    fn run_one(&mut self, nest: &Nest<'a, '_>, is_sliced: bool) {
        use Type::I32;
        let (code, team) = (self.code, self.ambient(Ambient::BlockId));
        let run = |this: &mut Self, mut number: Value<'a>| {
            for (depth, level) in nest.levels.iter().enumerate().rev() {
                let mut field = |field| this.ambient(Ambient::Word(hidden_field(depth, field)));
                let mut index = number;
                if depth > 0 {
                    let product = (number << 1).wide() * field(Field::Multiplier).wide();
                    number = ((product >> 32).to(I32) >> field(Field::Shift)).fixed();
                    index = number * field(Field::MinusTrips) + index;
                }
                let start = match level.variable.ty() {
                    _ if !is_sliced => level.start,
                    I32 => field(Field::Start),
                    _ => field(Field::Start).wide() | field(Field::UpperStart).wide() << 32,
                };
                level.variable.set(Level { start, ..*level }.at(index));
            }
            this.iteration(nest, number);
        };
        if let Place::Team = self.context.place {
            return run(self, team);
        }
        let thread = (team * self.ambient(Ambient::BlockSize) + self.ambient(Ambient::ThreadId)).fixed();
        let count = if is_sliced { self.ambient(Ambient::Word(HIDDEN_SLICE_COUNT)) } else { nest.total };
        code.when(thread.ult(count.to(I32)), || run(self, thread));
    }

    /// A short nest, or a lone loop over a 32-bit variable, needs no 64-bit arithmetic.
    fn run_strided(&mut self, nest: &Nest<'a, '_>, low: Value<'a>, high: Value<'a>, id: Value<'a>, stride: Value<'a>) {
        let (code, levels) = (self.code, &nest.levels[..]);
        let short = nest.total.constant().filter(|&total| total < 1 << 31);
        let is_lone = matches!(levels, [only] if only.variable.ty() == Type::I32);
        let is_narrow = self.gpu().is_some() && (is_lone || short.is_some());
        let ty = if is_narrow { Type::I32 } else { Type::I64 };
        // A stride is below 2^31 too.
        let may_wrap = is_narrow && short.is_none() && !levels.iter().all(|level| level.rises);
        let is_once = short.zip(stride.constant()).is_some_and(|(total, stride)| total <= stride);
        let [length, id, stride] = [high - low, id, stride].map(|value| value.to(ty));
        code.when(id.ult(length), || {
            let (number, high) = ((low.to(ty) + id).var(), high.to(ty));
            let carried = (levels.len() > 1 && !is_narrow).then(|| {
                let narrowed = |number| {
                    let pairs = levels.iter().zip(indices(levels, number));
                    pairs.map(|(level, index)| index.to(level.variable.ty()))
                };
                (
                    narrowed(*number).map(Value::var).collect::<Vec<_>>(),
                    Vec::from_iter(narrowed(stride).map(Value::fixed)),
                )
            });
            code.repeat(|exit| {
                self.primitive(Primitive::KeepRolled, &[], None);
                match &carried {
                    Some((indices, _)) => set_variables(levels, indices.iter().map(|index| **index)),
                    None => set_variables(levels, indices(levels, *number)),
                }
                self.iteration(nest, number.wide());
                // With the test last, LLVM has no reason to copy the body.
                let was_last = if may_wrap { (high - *number).ule(stride) } else { high.ule(*number + stride) }.fixed();
                number.set(*number + stride);
                carried.iter().for_each(|(indices, steps)| advance(levels, indices, steps));
                if is_once { code.goto(exit) } else { code.goto_if(was_last, exit) }
            });
            self.after_last(nest, (*number - stride).wide().eq(nest.total - 1));
        });
    }

    /// Runs the levels from `depth` on as plain nested loops. `row` numbers the iterations of those outside.
    fn run_whole(&mut self, nest: &Nest<'a, '_>, depth: usize, row: Value<'a>) {
        let Some(level) = nest.levels.get(depth) else { return };
        let first = (row * level.trips).fixed();
        if depth + 1 == nest.levels.len() {
            return self.run_row(nest, self.code.int(Type::I64, 0), first, first + level.trips);
        }
        self.code.count(0, level.trips, 1, |index| {
            level.variable.set(level.at(index));
            self.run_whole(nest, depth + 1, first + index);
        });
    }

    /// Runs the range a row at a time, so that the innermost loop is a plain one that can be vectorised.
    fn run_range(&mut self, nest: &Nest<'a, '_>, low: Value<'a>, high: Value<'a>) {
        let code = self.code;
        match &nest.levels[..] {
            [] | [_] => self.run_row(nest, low, low, high),
            [outer @ .., inner] => {
                let (number, row) = (low.var(), (low / inner.trips.max(1)).var());
                code.repeat(|exit| {
                    code.goto_if(!number.lt(high), exit);
                    let row_start = (*row * inner.trips).fixed();
                    let end = (row_start + inner.trips).min(high).fixed();
                    set_variables(outer, indices(outer, *row));
                    self.run_row(nest, *number - row_start, *number, end);
                    number.set(end);
                    row.set(*row + 1);
                });
            }
        }
        self.after_last(nest, low.lt(high) & high.eq(nest.total));
    }

    fn run_row(&mut self, nest: &Nest<'a, '_>, column: Value<'a>, low: Value<'a>, high: Value<'a>) {
        let Some((level, source)) = nest.levels.last().zip(nest.source.nest.last()) else { return };
        // Knowing that the variable cannot wrap lets LLVM widen it.
        let add = if source.signed && level.step.constant().is_some() { BinaryOp::AddExact } else { BinaryOp::Add };
        let next = Level { rises: false, ..*level }.at(column).var();
        if let Some(lanes) = self.lanes_for(nest.source) {
            return self.code.count(low, high, lanes.width, |first| {
                let count = (high - first).min(lanes.width).fixed();
                self.run_lanes(&lanes, count, &|lane| {
                    let distance = lane.to(next.ty()).binary(BinaryOp::MulExact, level.step);
                    level.variable.set(next.binary(add, distance));
                });
                next.set(*next + level.step * lanes.width);
            });
        }
        let (code, number) = (self.code, low.var());
        code.repeat(|exit| {
            // LLVM would unroll a tile's row before it could vectorise it.
            if self.is_serial() && level.trips.constant().is_some_and(|trips| trips >= SHORTEST_VECTOR_ROW) {
                self.primitive(Primitive::KeepRolled, &[], None);
            }
            code.goto_if(!number.lt(high), exit);
            level.variable.set(*next);
            self.iteration(nest, *number);
            next.set(next.binary(add, level.step));
            number.set(number.binary(BinaryOp::AddExact, 1));
        });
    }
}

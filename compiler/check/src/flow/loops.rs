//! Loops. One that holds directives is followed through its first iterations, since the order of copies matters;
//! any other is run once for all its iterations, so that each access covers a whole region.

use std::collections::BTreeSet;
use std::rc::Rc;

use ompc_summary::{Class, Loop, Operator};

use super::Machine;
use super::memory::{Changes, ObjectId, Value, View};
use super::region::{Bytes, Region};
use super::symbolic::{Poly, Symbol, Time};

const FIRST_ITERATIONS: i64 = 2;
/// A loop with no more iterations than this is followed to its end.
const SHORT_LOOP: i64 = 4;

/// What some code may do, whatever the values of its integers.
#[derive(Default)]
pub struct Probe {
    pub written: BTreeSet<ObjectId>,
    pub mapped: BTreeSet<ObjectId>,
    pub has_directives: bool,
    /// Some of the code may be skipped.
    pub jumps: bool,
    pub exits: usize,
    first_object: ObjectId,
}

pub struct Effects<'a> {
    probe: Probe,
    changes: Changes<'a>,
}

impl std::ops::Deref for Effects<'_> {
    type Target = Probe;

    fn deref(&self) -> &Probe {
        &self.probe
    }
}

/// A loop that is being run for all its iterations at once.
pub struct OpenLoop {
    began: Time,
    /// Counts iterations from zero, up to the trip count.
    counter: Option<(Symbol, Poly)>,
    written: BTreeSet<ObjectId>,
    jumps: bool,
}

/// What an access covers, over all iterations of the loops around it.
pub struct Footprint<'a> {
    pub all: Region<'a>,
    /// What it reads before the loops around it can have written the object.
    pub first: Region<'a>,
    /// It may be skipped in some iterations.
    pub is_conditional: bool,
    /// It is the same in every iteration.
    pub is_fixed: bool,
}

impl<'a> Machine<'a, '_> {
    pub fn trip_count(&mut self, first: &Poly, last: &Poly, step: &Poly) -> Poly {
        let distance = last.minus(first).and_then(|distance| distance.plus(step));
        let distance = self.symbols.or_fresh(distance);
        self.symbols.apply(Operator::Divide, &distance, step)
    }

    /// Runs `code` with no integer known and nothing reported, then takes its changes back.
    pub fn effects_of(&mut self, code: impl FnOnce(&mut Self)) -> Rc<Effects<'a>> {
        let (mark, exits) = (
            self.memory.mark(),
            self.exits.iter().map(|exit| (exit.paths.len(), exit.results.len())).collect::<Vec<_>>(),
        );
        let bound = self.frames.last().map_or(0, |frame| frame.bound.len());
        self.probe = Some(Probe { exits: exits.len(), first_object: mark.objects, ..Probe::default() });
        code(self);
        // A path that leaves the code changes nothing that a later iteration sees.
        let (probe, changes) = (self.probe.take().unwrap_or_default(), self.memory.changes_since(mark));
        self.memory.go_back(mark);
        self.unbind(bound);
        for (exit, (paths, results)) in self.exits.iter_mut().zip(exits) {
            exit.paths.truncate(paths);
            exit.results.truncate(results);
        }
        self.is_reachable = true;
        Rc::new(Effects { probe, changes })
    }

    pub fn widen(&mut self, effects: &Effects<'a>) {
        let objects = &self.objects;
        self.memory.widen(
            &effects.changes,
            |object| object >= effects.first_object && !objects[object].is_older,
            &mut self.symbols,
        );
    }

    pub fn run_loop(&mut self, code: &'a Loop) {
        let variable = code.counter.as_ref().and_then(|counter| self.view(&counter.variable));
        let bounds = code.counter.as_ref().map(|counter| (self.integer(&counter.last), self.integer(&counter.step)));
        if self.probe.is_some() {
            let jumps = self.probe.as_ref().is_some_and(|probe| probe.jumps);
            let exits = self.exits.len();
            variable.iter().for_each(|variable| self.store(variable, Class::Integer, Value::Unknown));
            self.block(&code.body);
            self.is_reachable = true;
            // Its own `break` skips nothing outside it.
            let leaves = self.exits[..exits.saturating_sub(1)].iter().any(|exit| !exit.paths.is_empty());
            return self.probe.iter_mut().for_each(|probe| probe.jumps = jumps || probe.jumps && leaves);
        }
        let sharing = self.take_sharing();
        let effects = self.effects_of(|this| this.block(&code.body));
        let variable = variable.filter(|variable| !effects.written.contains(&variable.object));
        let counted = variable.as_ref().zip(bounds).map(|(variable, (last, step))| {
            let first = self.load(variable, Class::Integer);
            let first = if let Value::Integer(first) = first { first } else { self.symbols.fresh() };
            let count = self.trip_count(&first, &last, &step);
            self.symbols.note_size(&count);
            (first, step, count)
        });
        let trips = counted.as_ref().and_then(|(.., count)| count.constant());
        let iterate = |this: &mut Self, number: Poly| {
            if let Some((variable, (first, step, _))) = variable.as_ref().zip(counted.as_ref()) {
                let value = number.times(step).and_then(|advance| first.plus(&advance));
                this.store(variable, Class::Integer, value.map_or(Value::Unknown, Value::Integer));
            }
            this.block(&code.body);
        };
        if effects.has_directives {
            self.follow_iterations(&effects, trips, iterate);
        } else if trips.is_none_or(|trips| trips > 0) {
            let began = self.symbols.now();
            let number = self.symbols.symbol_from(began);
            self.widen(&effects);
            let counter = counted.as_ref().map(|(.., count)| (number, count.clone()));
            self.loops.push(OpenLoop { began, counter, written: effects.written.clone(), jumps: effects.jumps });
            self.watch_races(sharing.filter(|_| trips != Some(1)), |this| iterate(this, Poly::of(number)));
            self.loops.pop();
            self.is_reachable = true;
            self.widen(&effects);
        }
        variable.iter().for_each(|variable| self.store(variable, Class::Integer, Value::Unknown));
    }

    fn follow_iterations(
        &mut self,
        effects: &Effects<'a>,
        trips: Option<i64>,
        mut iterate: impl FnMut(&mut Self, Poly),
    ) {
        let (short, watch) = (trips.filter(|&trips| trips <= SHORT_LOOP), self.costs.begin_loop());
        let mut mark = self.memory.mark();
        for number in 0..short.unwrap_or(FIRST_ITERATIONS) {
            mark = self.memory.mark();
            iterate(self, number.into());
        }
        if short.is_none() && self.is_reachable {
            // The rest is one iteration that stands for all. Counts that each changes are not known after it.
            for is_last in [false, true] {
                for (object, before) in self.memory.states_at(mark) {
                    let counts = |state: &super::memory::State| {
                        state.mappings.iter().map(|mapping| mapping.dynamic).collect::<Vec<_>>()
                    };
                    if counts(&before) != counts(self.memory.get(object)) {
                        self.memory.change(object).forget_mappings();
                    }
                }
                self.widen(effects);
                if !is_last {
                    mark = self.memory.mark();
                    let number = self.symbols.fresh();
                    iterate(self, number);
                    self.is_reachable = true;
                }
            }
        }
        self.end_costly_loop(watch);
    }

    pub fn loops_write(&self, object: ObjectId) -> bool {
        self.loops.iter().any(|open| open.written.contains(&object))
    }

    pub fn footprint(&self, view: &View<'a>) -> Footprint<'a> {
        let (branches, loops) = self.kernel.as_ref().map_or((usize::MAX, 0), |kernel| (kernel.branches, kernel.loops));
        let loops = &self.loops[loops.min(self.loops.len())..];
        let over = |skips: &dyn Fn(&OpenLoop) -> bool| {
            let (mut start, mut repeats) = (view.offset.clone(), view.all_repeats()?);
            for open in loops.iter().rev() {
                if let Some((number, count)) = &open.counter {
                    let stride;
                    (stride, start) = start.split(*number);
                    repeats.extend((!skips(open) && stride != Poly::default()).then(|| (stride, count.clone())));
                }
            }
            let parts = repeats.iter().flat_map(|(stride, count)| [stride, count]).chain([&start, &view.element_size]);
            let newest = parts.map(|part| self.symbols.born(part)).max().unwrap_or(0);
            let varies = loops.first().is_some_and(|outermost| newest >= outermost.began);
            if varies { None } else { Bytes::new(start, view.element_size.clone(), repeats, &self.symbols) }
        };
        let region = |bytes| Region { members: view.members.clone(), bytes };
        let (all, rewrites) = (over(&|_| false), |open: &OpenLoop| open.written.contains(&view.object));
        Footprint {
            first: region(if loops.iter().any(rewrites) { over(&rewrites) } else { all.clone() }),
            is_conditional: self.branches.len() > branches
                || loops.iter().any(|open| open.jumps)
                || self.kernel.is_none() && !self.branches.is_empty(),
            is_fixed: all.is_some()
                && loops.first().is_none_or(|outermost| self.symbols.born(&view.offset) < outermost.began),
            all: region(all),
        }
    }
}

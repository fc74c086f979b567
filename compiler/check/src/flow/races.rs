//! Finds a shared location that the iterations of a parallel loop each read and then write.

use ompc_summary::{Access, Block, Expr, Level, Operator, Place as Location, Sharing};

use super::Machine;
use super::memory::{ObjectId, Value, View};
use super::region::Region;
use crate::checks::missing_reduction;
use crate::program::Place;

#[derive(Default)]
pub struct Races<'a> {
    /// Each open `teams` or `parallel`, and the first object that is private to it.
    forks: Vec<(Level, ObjectId)>,
    /// Waits for its loop.
    pending: Option<Sharing>,
    loops: Vec<SharedLoop<'a>>,
    is_exclusive: bool,
    /// Locks or unseen code may order the accesses.
    may_be_ordered: bool,
    pub reported: Vec<ObjectId>,
}

pub struct SharedLoop<'a> {
    sharing: Sharing,
    first_private: ObjectId,
    branches: usize,
    uses: Vec<SharedUse<'a>>,
}

struct SharedUse<'a> {
    object: ObjectId,
    region: Region<'a>,
    is_read_first: bool,
    reads: usize,
    /// Each with the operator that combines the old value, and whether it names a whole variable.
    updates: Vec<(Place, Option<Operator>, bool)>,
}

/// The operator of `x = x op y`, where `x` is `target`.
fn combiner(target: &Location, value: &Expr) -> Option<Operator> {
    let Expr::Binary(operator, left, right) = value else { return None };
    let own = if *operator == Operator::Subtract { Operator::Add } else { *operator };
    let leads_to_target = |operand: &Expr| match operand {
        Expr::Load(access) => access.place.root() == target.root(),
        operand => combiner(target, operand) == Some(own),
    };
    (leads_to_target(left) || *operator != Operator::Subtract && leads_to_target(right)).then_some(own)
}

impl<'a> Machine<'a, '_> {
    fn races(&mut self) -> Option<&mut Races<'a>> {
        self.kernel.as_mut().filter(|_| self.probe.is_none()).map(|kernel| &mut kernel.races)
    }

    pub fn fork(&mut self, level: Level, body: &'a Block) {
        let first_private = self.objects.len();
        self.races().into_iter().for_each(|races| races.forks.push((level, first_private)));
        self.block(body);
        self.races().and_then(|races| races.forks.pop());
    }

    pub fn share(&mut self, sharing: Sharing, body: &'a Block) {
        self.races().into_iter().for_each(|races| races.pending = Some(sharing));
        self.block(body);
    }

    pub fn exclusively(&mut self, body: &'a Block) {
        let outer = self.races().map(|races| std::mem::replace(&mut races.is_exclusive, true));
        self.block(body);
        self.races().into_iter().for_each(|races| races.is_exclusive = outer == Some(true));
    }

    pub fn note_unseen_device_code(&mut self) {
        self.races().into_iter().for_each(|races| races.may_be_ordered = true);
        // It may fill any `declare target` variable.
        let resident = self
            .statics
            .values()
            .copied()
            .filter(|&object| self.memory.get(object).mappings.iter().any(|mapping| mapping.made_by.is_none()));
        resident.collect::<Vec<_>>().into_iter().for_each(|object| self.blur(&View::of(object, 1.into())));
    }

    pub fn is_in_shared_loop(&self) -> bool {
        self.kernel.as_ref().is_some_and(|kernel| !kernel.races.loops.is_empty())
    }

    /// If the loop that is about to run is shared out, how.
    pub fn take_sharing(&mut self) -> Option<SharedLoop<'a>> {
        let branches = self.branches.len();
        let races = self.races()?;
        let sharing = races.pending.take()?;
        // A `loop` within another shared loop may be run by one thread.
        let is_alone = sharing.level.is_none() && !sharing.takes_reduction && !races.loops.is_empty();
        let fork = races
            .forks
            .iter()
            .rfind(|(level, _)| sharing.level.is_none_or(|own| own == *level))
            .filter(|_| !is_alone)?;
        Some(SharedLoop { sharing, first_private: fork.1, branches, uses: Vec::new() })
    }

    pub fn watch_races(&mut self, shared: Option<SharedLoop<'a>>, body: impl FnOnce(&mut Self)) {
        let Some(shared) = shared else { return body(self) };
        if let Some(races) = self.races() {
            races.loops.push(shared);
        }
        body(self);
        let unit = self.unit;
        let Some((shared, may_be_ordered)) =
            self.races().and_then(|races| Some((races.loops.pop()?, races.may_be_ordered)))
        else {
            return;
        };
        for used in shared.uses.into_iter().filter(|used| used.is_read_first && !may_be_ordered) {
            let Some(&(update, operator, is_variable)) = used.updates.first() else { continue };
            if self.races().is_some_and(|races| races.reported.contains(&used.object)) {
                continue;
            }
            self.races().into_iter().for_each(|races| races.reported.push(used.object));
            let is_pure = used.reads == used.updates.len() && used.updates.iter().all(|other| other.1 == operator);
            let is_certain = is_pure && is_variable && shared.sharing.takes_reduction;
            let directive = Place { unit, span: shared.sharing.span };
            self.report(|program| missing_reduction::report(program, directive, update, operator, is_certain));
        }
    }

    /// The record of this location in each loop whose threads share it.
    fn each_shared_use(&mut self, view: &View<'a>, is_read: bool, mut note: impl FnMut(&mut SharedUse<'a>, bool)) {
        let is_watched = |races: &mut Races| {
            !races.is_exclusive && races.loops.iter().any(|shared| view.object < shared.first_private)
        };
        let is_shared = self.races().is_some_and(is_watched)
            || self.objects[view.object].is_older && self.races().is_some_and(|races| !races.is_exclusive);
        if !is_shared || !self.is_in_shared_loop() || self.memory.get(view.object).is_many {
            return;
        }
        let (footprint, is_older) = (self.footprint(view), self.objects[view.object].is_older);
        let Some(kernel) = self.kernel.as_mut().filter(|_| footprint.is_fixed) else { return };
        for shared in kernel.races.loops.iter_mut().filter(|shared| is_older || view.object < shared.first_private) {
            let symbols = &self.symbols;
            let index = shared
                .uses
                .iter()
                .position(|used| used.object == view.object && used.region.may_meet(&footprint.all, symbols));
            let index = index.unwrap_or_else(|| {
                let (object, region) = (view.object, footprint.all.clone());
                shared.uses.push(SharedUse { object, region, is_read_first: is_read, reads: 0, updates: Vec::new() });
                shared.uses.len() - 1
            });
            if shared.uses[index].region == footprint.all {
                note(
                    &mut shared.uses[index],
                    self.branches[shared.branches.min(self.branches.len())..].contains(&true),
                );
            }
        }
    }

    pub fn note_read_for_races(&mut self, view: &View<'a>) {
        self.each_shared_use(view, true, |used, _| used.reads += 1);
    }

    pub fn note_update(&mut self, view: &View<'a>, access: &'a Access, expr: &'a Expr, value: &Value) {
        let update =
            (self.place(access.span), combiner(&access.place, expr), matches!(access.place, Location::Variable(_)));
        // All may set a flag to one value, and a test such as `i == 0` may pick out one iteration.
        let is_flag = matches!(value, Value::Integer(value) if value.constant().is_some()) && update.1.is_none();
        self.each_shared_use(view, false, |used, may_be_alone| {
            used.updates.extend((!is_flag && !may_be_alone).then_some(update))
        });
    }
}

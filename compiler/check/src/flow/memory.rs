//! What is known of each object at a point of the program, and how the knowledge of several paths is joined.

use std::collections::BTreeMap;
use std::rc::Rc;

use ompc_summary::Class;

use super::region::{Members, Region};
use super::symbolic::{Poly, Symbols, Time};
use crate::program::{Clause, Place, Site};

/// A variable's storage, an allocation, or whatever some pointer leads to. Later objects have higher numbers.
pub type ObjectId = usize;

#[derive(Clone, PartialEq)]
pub enum Value<'a> {
    /// A null pointer is zero.
    Integer(Poly),
    Pointer(Rc<View<'a>>),
    Unknown,
}

/// An element or an array within an object.
#[derive(Clone, PartialEq)]
pub struct View<'a> {
    pub object: ObjectId,
    pub members: Members<'a>,
    /// In bytes, as are sizes and strides.
    pub offset: Poly,
    pub element_size: Poly,
    pub dimensions: Vec<Dimension>,
    /// Strides and counts that can no longer be subscripted.
    pub repeats: Vec<(Poly, Poly)>,
    /// The object that held the pointer through which it was reached.
    pub holder: Option<ObjectId>,
}

#[derive(Clone, PartialEq)]
pub struct Dimension {
    pub lower: Poly,
    pub extent: Option<Poly>,
    pub stride: Poly,
}

/// An integer or a pointer that an object holds.
#[derive(Clone, PartialEq)]
pub struct Slot<'a> {
    pub members: Members<'a>,
    /// `None` where it stands for that member of every element.
    pub offset: Option<i64>,
    pub class: Class,
    pub value: Value<'a>,
}

#[derive(Clone, PartialEq)]
pub struct Mapping<'a> {
    pub region: Region<'a>,
    /// The counts of open constructs, and of `enter data`.
    pub structured: u32,
    pub dynamic: u32,
    /// `None` for a `declare target` variable.
    pub made_by: Option<Clause<'a>>,
    /// Indexes the records of costs.
    pub usage: usize,
}

/// A reason why reading some bytes, on one side, would give a wrong value.
#[derive(Clone, PartialEq)]
pub struct Hazard<'a> {
    pub id: usize,
    pub kind: HazardKind<'a>,
    pub region: Region<'a>,
    /// The write, or else the clause, that caused it.
    pub cause: Place,
    /// A clause that asked for the copy which would have ended it, but found the data present.
    pub skipped: Option<Clause<'a>>,
    /// It covers about all that is mapped, so any access to the object is likely to meet it.
    pub is_broad: bool,
    /// It is what a partial write or copy left.
    pub is_remainder: bool,
    /// It arose in a branch, so it counts only for accesses that lie no deeper in branches than this.
    pub deepest: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum HazardKind<'a> {
    /// The device's copy is newer.
    DeviceWrote,
    /// It was, and this clause ended the mapping with no copy.
    Dropped(Clause<'a>),
    /// This region wrote its own copy of a scalar.
    CopyWritten { region: Site<'a>, in_shared_loop: bool },
    /// This clause copied back an older or undefined value.
    Overwritten { by: Clause<'a>, was_undefined: bool },
    /// This deferred directive may still be writing it.
    InFlight(Site<'a>),
    /// The host's copy is newer.
    HostWrote,
    /// This clause made room on the device, and nothing has filled it.
    Undefined(Clause<'a>),
}

#[derive(Clone, Default, PartialEq)]
pub struct State<'a> {
    pub size: Option<Poly>,
    pub slots: Vec<Slot<'a>>,
    /// When the integers, and the pointers, that have no slot last changed.
    pub integers_changed: Time,
    pub pointers_changed: Time,
    pub mappings: Vec<Mapping<'a>>,
    /// Code that is not seen may have mapped it.
    pub may_be_mapped: bool,
    pub device: Option<Poly>,
    pub hazards: Vec<Hazard<'a>>,
    /// It may be reached in ways that are not followed, so nothing more is said of it.
    pub is_lost: bool,
    /// It stands for several allocations, of which it is only known that none is mapped.
    pub is_many: bool,
}

impl State<'_> {
    /// Keeps only what no directive can take away.
    pub fn forget_mappings(&mut self) {
        self.mappings.retain(|mapping| mapping.structured > 0);
        self.mappings.iter_mut().for_each(|mapping| mapping.dynamic = 0);
        self.may_be_mapped = true;
    }

    pub fn lose(&mut self) {
        self.forget_mappings();
        self.hazards.clear();
        self.is_lost = true;
    }
}

/// The objects that a path changed, and their states at its end.
pub type Changes<'a> = BTreeMap<ObjectId, Rc<State<'a>>>;

/// A point that memory can be taken back to.
#[derive(Clone, Copy)]
pub struct Mark {
    entries: usize,
    pub objects: ObjectId,
}

#[derive(Default)]
pub struct Memory<'a> {
    states: Vec<Rc<State<'a>>>,
    /// Each change, with the state before it.
    journal: Vec<(ObjectId, Rc<State<'a>>)>,
}

impl<'a> Memory<'a> {
    pub fn add(&mut self, state: State<'a>) -> ObjectId {
        self.states.push(Rc::new(state));
        self.states.len() - 1
    }

    pub fn get(&self, object: ObjectId) -> &State<'a> {
        &self.states[object]
    }

    pub fn change(&mut self, object: ObjectId) -> &mut State<'a> {
        self.journal.push((object, self.states[object].clone()));
        Rc::make_mut(&mut self.states[object])
    }

    pub fn lose(&mut self, value: &Value<'a>) {
        if let Value::Pointer(view) = value {
            self.lose_object(view.object);
        }
    }

    /// Loses what it points to as well.
    pub fn lose_object(&mut self, object: ObjectId) {
        if !self.get(object).is_lost {
            self.change(object).lose();
            std::mem::take(&mut self.change(object).slots).iter().for_each(|slot| self.lose(&slot.value));
        }
    }

    pub fn mark(&self) -> Mark {
        Mark { entries: self.journal.len(), objects: self.states.len() }
    }

    pub fn changes_since(&self, mark: Mark) -> Changes<'a> {
        self.journal[mark.entries..].iter().map(|&(object, _)| (object, self.states[object].clone())).collect()
    }

    /// The objects that have changed since `mark`, as they were then.
    pub fn states_at(&self, mark: Mark) -> Changes<'a> {
        self.journal[mark.entries..].iter().rev().cloned().collect()
    }

    pub fn go_back(&mut self, mark: Mark) {
        for (object, state) in self.journal.drain(mark.entries..).rev() {
            self.states[object] = state;
        }
    }

    /// Makes memory, which is back where the paths parted, hold what is true after any of them.
    /// `own` tells the objects that exist only on the paths which changed them, and `depth` counts open branches.
    pub fn join(&mut self, paths: &[Changes<'a>], own: impl Fn(ObjectId) -> bool, depth: usize, symbols: &mut Symbols) {
        let mut objects: Vec<ObjectId> = paths.iter().flat_map(|path| path.keys().copied()).collect();
        objects.sort_unstable();
        objects.dedup();
        let mut lost = Vec::new();
        for object in objects {
            let before = self.states[object].clone();
            let ends = paths.iter().filter_map(|path| path.get(&object).or((!own(object)).then_some(&before)));
            let ends: Vec<&State> = ends.map(|state| &**state).collect();
            let mut joined = ends[0].clone();
            for end in &ends[1..] {
                join_values(&mut joined, end, symbols, &mut lost);
                join_mappings(&mut joined, end);
            }
            joined.hazards = if joined.is_lost { Vec::new() } else { join_hazards(&before, &ends, depth) };
            if joined != *before {
                *self.change(object) = joined;
            }
        }
        lost.iter().for_each(|value| self.lose(value));
    }

    /// Forgets each value that `changes` shows to vary.
    pub fn widen(&mut self, changes: &Changes<'a>, own: impl Fn(ObjectId) -> bool, symbols: &mut Symbols) {
        let mut lost = Vec::new();
        for (&object, end) in changes.iter().filter(|&(&object, _)| !own(object)) {
            let mut state = self.get(object).clone();
            // What the path allocated does not exist here.
            let mut end = (**end).clone();
            let allocated: Vec<Slot> = end
                .slots
                .extract_if(.., |slot| matches!(&slot.value, Value::Pointer(view) if own(view.object)))
                .collect();
            end.slots.extend(
                state
                    .slots
                    .iter()
                    .filter(|slot| allocated.iter().any(|new| new.members == slot.members && new.offset == slot.offset))
                    .cloned(),
            );
            join_values(&mut state, &end, symbols, &mut lost);
            *self.change(object) = state;
        }
        lost.iter().for_each(|value| self.lose(value));
    }
}

fn join_values<'a>(state: &mut State<'a>, other: &State<'a>, symbols: &mut Symbols, lost: &mut Vec<Value<'a>>) {
    let is_same = |own: &Slot, others: &Slot| own.members == others.members && own.offset == others.offset;
    for slot in &mut state.slots {
        let others = other.slots.iter().find(|others| is_same(slot, others)).map(|others| &others.value);
        slot.value = match (&slot.value, others) {
            (own, Some(others)) if own == others => continue,
            (Value::Pointer(own), Some(Value::Pointer(others)))
                if own.object == others.object && own.members == others.members =>
            {
                let offset = if own.offset == others.offset { own.offset.clone() } else { symbols.fresh() };
                let dimensions = if own.dimensions == others.dimensions { own.dimensions.clone() } else { Vec::new() };
                Value::Pointer(Rc::new(View { offset, dimensions, ..(**own).clone() }))
            }
            // A null pointer is never followed.
            (Value::Pointer(_), Some(Value::Integer(_))) => continue,
            (Value::Integer(_), Some(pointer @ Value::Pointer(_))) => pointer.clone(),
            (Value::Integer(_), _) if slot.class == Class::Integer => Value::Integer(symbols.fresh()),
            (own, others) => {
                lost.extend([own].into_iter().chain(others).cloned());
                Value::Unknown
            }
        };
    }
    for slot in &other.slots {
        if !state.slots.iter().any(|own| is_same(own, slot)) {
            let value = match (slot.class, slot.offset) {
                (Class::Integer, _) => Value::Integer(symbols.fresh()),
                (_, None) => slot.value.clone(),
                _ => Value::Unknown,
            };
            lost.extend((value != slot.value).then(|| slot.value.clone()));
            state.slots.push(Slot { value, ..slot.clone() });
        }
    }
    let time = symbols.symbol_from(symbols.now());
    for (own, others) in
        [(&mut state.integers_changed, other.integers_changed), (&mut state.pointers_changed, other.pointers_changed)]
    {
        *own = if *own == others { others } else { time };
    }
    state.size.take_if(|size| other.size.as_ref() != Some(size));
}

fn join_mappings<'a>(state: &mut State<'a>, other: &State<'a>) {
    state.may_be_mapped |= other.may_be_mapped;
    state.is_many |= other.is_many;
    state.is_lost |=
        other.is_lost || state.device.as_ref().zip(other.device.as_ref()).is_some_and(|(own, others)| own != others);
    state.device = state.device.take().or(other.device.clone());
    if state.mappings != other.mappings {
        state.forget_mappings();
    }
}

/// Conditions are often related in ways that are not seen. So a hazard that any path ended is gone, and one that
/// only some path made is kept, but not held against accesses that are conditional themselves.
fn join_hazards<'a>(before: &State<'a>, ends: &[&State<'a>], depth: usize) -> Vec<Hazard<'a>> {
    let mut joined: Vec<Hazard> = Vec::new();
    for hazard in ends.iter().flat_map(|end| &end.hazards) {
        let is_everywhere = ends.iter().all(|end| end.hazards.iter().any(|other| other.id == hazard.id));
        let is_new = !before.hazards.iter().any(|old| old.id == hazard.id);
        let is_twin =
            |other: &Hazard| other.id == hazard.id || other.kind == hazard.kind && other.region == hazard.region;
        if (is_everywhere || is_new) && !joined.iter().any(is_twin) {
            let is_sure = ends.iter().all(|end| end.hazards.iter().any(is_twin)) && hazard.deepest == usize::MAX;
            joined.push(Hazard {
                deepest: if is_sure { usize::MAX } else { hazard.deepest.min(depth) },
                ..hazard.clone()
            });
        }
    }
    joined
}

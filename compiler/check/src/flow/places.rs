//! Finding the storage that variables and places stand for.

use std::rc::Rc;

use ompc_summary::{Class, Extent, Kind, Layout, Place, Storage, Subscript, VariableId};

use super::memory::{Dimension, Mapping, ObjectId, Slot, State, Value, View};
use super::region::{Bytes, Region};
use super::symbolic::Poly;
use super::{Machine, Object};

const POINTER_SIZE: i64 = 8;

impl<'a> View<'a> {
    pub fn of(object: ObjectId, element_size: Poly) -> View<'a> {
        let (members, offset) = (Rc::from([]), Poly::default());
        View { object, members, offset, element_size, dimensions: Vec::new(), repeats: Vec::new(), holder: None }
    }

    pub fn is_element(&self) -> bool {
        self.dimensions.is_empty() && self.repeats.is_empty()
    }

    /// `None` if an extent is not known.
    pub fn all_repeats(&self) -> Option<Vec<(Poly, Poly)>> {
        let own = self.dimensions.iter().map(|dimension| Some((dimension.stride.clone(), dimension.extent.clone()?)));
        self.repeats.iter().cloned().map(Some).chain(own).collect()
    }
}

impl<'a> Machine<'a, '_> {
    pub fn new_object(&mut self, state: State<'a>) -> ObjectId {
        self.objects.push(Object { is_on_device: self.kernel.is_some(), ..Object::default() });
        self.memory.add(state)
    }

    /// An object that code which is not seen has made.
    pub fn older_object(&mut self, state: State<'a>) -> ObjectId {
        self.objects.push(Object { is_older: true, ..Object::default() });
        self.memory.add(state)
    }

    pub fn region(&self, view: &View<'a>) -> Region<'a> {
        let bytes = view
            .all_repeats()
            .and_then(|repeats| Bytes::new(view.offset.clone(), view.element_size.clone(), repeats, &self.symbols));
        Region { members: view.members.clone(), bytes }
    }

    /// Makes `view` an array with no gaps. An extent that the layout does not give is a size that is not known.
    pub fn shape(&mut self, view: &mut View<'a>, layout: &'a Layout) {
        view.element_size = self.integer(&layout.element_size);
        view.dimensions.clear();
        let mut stride = view.element_size.clone();
        for bound in &layout.bounds {
            let extent = match &bound.extent {
                Extent::Given(extent) => Some(self.integer(extent)),
                Extent::Inherited => Some(self.symbols.fresh()),
                Extent::Unlimited => None,
            };
            extent.iter().for_each(|extent| self.symbols.note_size(extent));
            let next = extent.as_ref().and_then(|extent| stride.times(extent));
            view.dimensions.push(Dimension { lower: self.integer(&bound.lower), extent, stride });
            stride = self.symbols.or_fresh(next);
        }
    }

    /// Bounds that are not known, but are the same whenever the same object is looked at.
    fn unknown_shape(&mut self, view: &mut View<'a>, rank: usize) {
        let mut stride = view.element_size.clone();
        view.dimensions.clear();
        for dimension in 0..rank as i64 {
            let [lower, extent] = [-1, -2].map(|part| self.found_integer(view.object, part - 2 * dimension));
            self.symbols.note_size(&extent);
            let next = stride.times(&extent);
            view.dimensions.push(Dimension { lower, extent: Some(extent), stride });
            stride = self.symbols.or_fresh(next);
        }
    }

    /// New storage that nothing has mapped.
    pub fn allocate(&mut self, layout: &'a Layout) -> View<'a> {
        let mut view = View::of(0, Poly::default());
        self.shape(&mut view, layout);
        let size = self.region(&view).bytes.map(|bytes| bytes.end);
        View { object: self.new_object(State { size, ..State::default() }), ..view }
    }

    pub fn bind(&mut self, id: VariableId, view: Option<View<'a>>) {
        self.bindings.entry((self.unit, id)).or_default().push(view);
        self.frames.last_mut().into_iter().for_each(|frame| frame.bound.push((id, None)));
    }

    /// Gives an automatic variable its storage.
    pub fn declare(&mut self, id: VariableId) {
        let variable = self.variable(id);
        let view = match variable.kind {
            Kind::Plain(_) => self.allocate(&variable.layout),
            Kind::Allocatable(_) | Kind::Associated(_) => {
                let null = Slot {
                    members: Rc::from([]),
                    offset: Some(0),
                    class: variable.slot_class(),
                    value: Value::Integer(0.into()),
                };
                View::of(self.new_object(State { slots: vec![null], ..State::default() }), POINTER_SIZE.into())
            }
        };
        let object = view.object;
        self.bind(id, Some(view));
        self.frames
            .last_mut()
            .and_then(|frame| frame.bound.last_mut())
            .into_iter()
            .for_each(|bound| bound.1 = Some(object));
    }

    /// Gives a dummy argument the shape that it declares.
    pub fn reshape(&mut self, id: VariableId) {
        let variable = self.variable(id);
        let (Some(mut view), Kind::Plain(_)) = (self.storage(id), variable.kind) else { return };
        let bounds = &variable.layout.bounds;
        let is_assumed_shape = bounds.iter().any(|bound| matches!(bound.extent, Extent::Inherited));
        if is_assumed_shape && view.dimensions.len() == bounds.len() {
            view.dimensions
                .iter_mut()
                .zip(bounds)
                .for_each(|(dimension, bound)| dimension.lower = self.integer(&bound.lower));
        } else if self.region(&view).bytes.is_some_and(|bytes| !bytes.is_dense()) {
            // The caller passes a packed copy.
            self.memory.lose_object(view.object);
        } else {
            view.repeats.clear();
            self.shape(&mut view, &variable.layout);
        }
        self.bind(id, Some(view));
    }

    pub fn storage(&mut self, id: VariableId) -> Option<View<'a>> {
        if let Some(bound) = self.bindings.get(&(self.unit, id)).and_then(|bound| bound.last()) {
            return bound.clone();
        }
        let (variable, mut view) = (self.variable(id), View::of(0, POINTER_SIZE.into()));
        // Its bounds may name it.
        self.bindings.insert((self.unit, id), vec![None]);
        if let Kind::Plain(_) = variable.kind {
            self.shape(&mut view, &variable.layout);
        }
        view.object = match &variable.storage {
            Storage::Static { key, offset, is_exported } => {
                view.offset = offset.unwrap_or(0).into();
                let known = self.statics.get(&**key).copied();
                let object = known.unwrap_or_else(|| self.new_static(id, &view, offset.is_some(), *is_exported));
                self.statics.insert(key, object);
                object
            }
            _ => self.older_object(State { may_be_mapped: true, ..State::default() }),
        };
        self.bindings.insert((self.unit, id), vec![Some(view.clone())]);
        Some(view)
    }

    fn new_static(&mut self, id: VariableId, view: &View<'a>, is_shared: bool, is_exported: bool) -> ObjectId {
        let variable = self.variable(id);
        let is_untouched = self.is_whole_program && !(is_exported && self.costs.unseen_calls > 0);
        let region = if is_shared { Region::anywhere() } else { self.region(view) };
        let start = variable.initial.filter(|_| is_untouched && !is_shared).map(|value| Value::Integer(value.into()));
        let slots = Vec::from_iter(start.map(|value| Slot {
            members: Rc::from([]),
            offset: Some(0),
            class: variable.slot_class(),
            value,
        }));
        let size = region.bytes.as_ref().map(|bytes| bytes.end.clone());
        let usage = self.costs.new_usage(None);
        let mappings = Vec::from_iter(variable.is_resident.then_some(Mapping {
            region,
            structured: 1,
            dynamic: 0,
            made_by: None,
            usage,
        }));
        let object =
            self.older_object(State { size, slots, mappings, may_be_mapped: !is_untouched, ..State::default() });
        self.exposed.extend(is_exported.then_some(object));
        object
    }

    /// `None` for a place that is not followed.
    pub fn view(&mut self, place: &'a Place) -> Option<View<'a>> {
        match place {
            Place::Variable(id) => self.storage(*id),
            Place::Unknown(operands) => {
                self.unknown(operands);
                None
            }
            Place::Target { pointer, size, rank } => {
                let (pointer, element_size) = (self.value(pointer), self.integer(size));
                let Value::Pointer(pointer) = pointer else { return None };
                let mut view = View { element_size, ..(*pointer).clone() };
                if view.dimensions.len() != *rank {
                    view.repeats.clear();
                    self.unknown_shape(&mut view, *rank);
                }
                Some(view)
            }
            Place::Member { base, name, offset, size } => {
                let base = self.view(base)?;
                let members = base.members.iter().copied().chain([name.as_str()]).collect();
                Some(View {
                    members,
                    offset: base.offset.plus(&(*offset).into())?,
                    element_size: self.integer(size),
                    ..base
                })
            }
            Place::Shaped(base, layout) => {
                let is_array_variable = matches!(**base, Place::Variable(_));
                let mut view = self.view(base)?;
                // In C, a subscript takes one dimension off a variable, or adds one to each row of a section.
                if !is_array_variable && !view.dimensions.is_empty() {
                    view.repeats = view.all_repeats()?;
                }
                self.shape(&mut view, layout);
                Some(view)
            }
            Place::Part(base, subscripts) => {
                let base = self.view(base);
                self.part(base, subscripts)
            }
        }
    }

    fn part(&mut self, base: Option<View<'a>>, subscripts: &'a [Subscript]) -> Option<View<'a>> {
        let evaluate = |subscript: &'a Subscript| match subscript {
            Subscript::Index(index) => [Some(index), None, None],
            Subscript::Range { first, last, step } => [first.as_ref(), last.as_ref(), step.as_ref()],
            Subscript::Run { first, length, step } => [Some(first), length.as_ref(), step.as_ref()],
        };
        let values: Vec<_> = subscripts
            .iter()
            .map(|subscript| evaluate(subscript).map(|part| part.map(|part| self.integer(part))))
            .collect();
        let mut view = base.filter(|base| base.dimensions.len() == subscripts.len())?;
        for ((dimension, subscript), [first, second, step]) in
            std::mem::take(&mut view.dimensions).into_iter().zip(subscripts).zip(values)
        {
            let (first, step) = (first.unwrap_or(dimension.lower.clone()), step.unwrap_or(1.into()));
            let skipped = first.minus(&dimension.lower)?;
            let offset = skipped.times(&dimension.stride).and_then(|bytes| view.offset.plus(&bytes));
            view.offset = self.symbols.or_fresh(offset);
            let extent = match (subscript, second) {
                (Subscript::Index(_), _) => continue,
                (Subscript::Run { .. }, Some(length)) => Some(length),
                (_, Some(last)) => Some(self.trip_count(&first, &last, &step)),
                (_, None) => dimension
                    .extent
                    .and_then(|extent| extent.minus(&skipped))
                    .map(|rest| self.trip_count(&1.into(), &rest, &step)),
            };
            extent.iter().for_each(|extent| self.symbols.note_size(extent));
            view.dimensions.push(Dimension { lower: 1.into(), extent, stride: dimension.stride.times(&step)? });
        }
        Some(view)
    }

    /// Makes an assignment's allocatable fit its value.
    pub fn reallocate(&mut self, slot: &View<'a>) {
        let view = match self.load(slot, Class::Owner) {
            Value::Integer(_) => View::of(self.new_object(State::default()), 1.into()),
            Value::Pointer(view) if self.kernel.is_none() && self.memory.get(view.object).mappings.is_empty() => {
                let state = self.memory.get(view.object);
                if state.may_be_mapped || state.size.is_none() {
                    return;
                }
                // It nearly always keeps its shape, but only a shape that is sure can show a section to be too long.
                self.memory.change(view.object).size = None;
                return;
            }
            _ => return,
        };
        self.store(slot, Class::Owner, Value::Pointer(Rc::new(view)));
    }
}

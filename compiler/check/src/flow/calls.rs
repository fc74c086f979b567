//! Calls: into procedures whose bodies are seen, and to those that may do anything.

use std::collections::BTreeSet;
use std::rc::Rc;

use ompc_summary::{Call, Callee, Class, Kind, Procedure, Storage, VariableId};

use super::Machine;
use super::loops::Effects;
use super::memory::{Mark, ObjectId, State, Value, View};
use super::region::Region;

const DEEPEST_CALL: usize = 24;

pub struct Frame<'a> {
    procedure: &'a Procedure,
    pub mark: Mark,
    /// The variables that it has bound, each with the object that it made for it.
    pub bound: Vec<(VariableId, Option<ObjectId>)>,
    /// For a procedure with labels, all that it may do.
    pub effects: Option<Rc<Effects<'a>>>,
}

impl<'a> Machine<'a, '_> {
    /// Runs a procedure as an unseen caller would.
    pub fn enter(&mut self, unit: usize, procedure: &'a Procedure) {
        self.run(unit, procedure, |this| {
            for &id in procedure
                .parameters
                .iter()
                .filter(|&&id| this.variable(id).storage == Storage::Automatic)
                .collect::<Vec<_>>()
            {
                this.declare(id);
            }
        });
        if self.is_whole_program && self.is_reachable {
            (0..self.objects.len()).for_each(|object| self.end_life(object, None));
        }
    }

    fn run(&mut self, unit: usize, procedure: &'a Procedure, bind_parameters: impl FnOnce(&mut Self)) -> Value<'a> {
        let caller = std::mem::replace(&mut self.unit, unit);
        if self.probe.is_none() {
            self.results.visited.insert(&procedure.key);
        }
        self.frames.push(Frame { procedure, mark: self.memory.mark(), bound: Vec::new(), effects: None });
        bind_parameters(self);
        let mut results = self.until_exit(None, |this| {
            if procedure.has_gotos && this.probe.is_none() {
                let effects = this.effects_of(|this| this.block(&procedure.body));
                this.frames.last_mut().into_iter().for_each(|frame| frame.effects = Some(effects.clone()));
            }
            this.block(&procedure.body);
        });
        // A label that was not reached in order may still lead to the end.
        if procedure.has_gotos && !self.is_reachable {
            self.block(&[ompc_summary::Stmt::Label]);
        }
        if let Some(id) = procedure.result {
            let variable = self.variable(id);
            let class = if variable.kind == Kind::Plain(Class::Integer) { Class::Integer } else { Class::Aggregate };
            results = Vec::from_iter(self.storage(id).map(|view| self.load(&view, class)));
        }
        let own: Vec<_> = self.frames.last().map_or(Vec::new(), |frame| frame.bound.clone());
        for (id, object) in own.into_iter().filter(|&(id, _)| Some(id) != procedure.result) {
            object
                .into_iter()
                .for_each(|object| self.end_life(object, (!procedure.is_main).then_some(&self.variable(id).name)));
        }
        self.unbind(0);
        self.frames.pop();
        self.unit = caller;
        self.either(results)
    }

    /// Undoes all but the first `kept` bindings of the running procedure.
    pub fn unbind(&mut self, kept: usize) {
        for (id, _) in self.frames.last_mut().map_or(Vec::new(), |frame| frame.bound.split_off(kept)) {
            self.bindings.get_mut(&(self.unit, id)).and_then(Vec::pop);
        }
    }

    pub fn call(&mut self, call: &'a Call) -> Value<'a> {
        let values: Vec<Value> = call.arguments.iter().map(|argument| self.value(&argument.value)).collect();
        if !self.is_reachable {
            return Value::Unknown;
        }
        let found = if let Callee::Linked(key) = &call.callee { self.program.find(key) } else { None };
        let is_running =
            |procedure: &Procedure| self.frames.iter().any(|frame| std::ptr::eq(frame.procedure, procedure));
        match found.filter(|&(_, procedure)| !is_running(procedure) && self.frames.len() < DEEPEST_CALL) {
            Some((unit, procedure)) => self.run(unit, procedure, |this| this.pass(procedure, call, values)),
            None if found.is_none() && super::library::knows(call) => self.call_library(call, &values),
            None => self.call_unseen(call, &values),
        }
    }

    fn pass(&mut self, procedure: &'a Procedure, call: &'a Call, values: Vec<Value<'a>>) {
        for (position, &id) in procedure.parameters.iter().enumerate() {
            let variable = self.variable(id);
            let by_keyword =
                call.arguments.iter().position(|argument| argument.keyword.as_ref() == Some(&variable.name));
            let by_position =
                call.arguments.get(position).filter(|argument| argument.keyword.is_none()).map(|_| position);
            match (&variable.storage, by_keyword.or(by_position).map(|given| values[given].clone())) {
                (Storage::Reference, Some(Value::Pointer(view))) => {
                    self.bind(id, Some(View { holder: None, ..(*view).clone() }))
                }
                (Storage::Reference, Some(value @ Value::Integer(_))) if variable.rank() == 0 => {
                    self.declare(id);
                    self.storage(id)
                        .into_iter()
                        .for_each(|view| self.store(&view, variable.slot_class(), value.clone()));
                }
                (Storage::Reference, _) => self.bind(id, None),
                (_, value) => {
                    self.declare(id);
                    let value = value.unwrap_or(Value::Unknown);
                    self.storage(id)
                        .into_iter()
                        .for_each(|view| self.store(&view, variable.slot_class(), value.clone()));
                }
            }
        }
        // Whatever a variadic function is given goes out of sight.
        values.iter().skip(procedure.parameters.len()).for_each(|value| self.memory.lose(value));
    }

    /// The callee may map, update, read and write whatever it can reach.
    fn call_unseen(&mut self, call: &'a Call, values: &[Value<'a>]) -> Value<'a> {
        let mut pending = Vec::new();
        for (argument, value) in call.arguments.iter().zip(values) {
            let Value::Pointer(view) = value else { continue };
            let state = self.memory.get(view.object);
            if argument.is_input && state.mappings.is_empty() && !state.may_be_mapped && self.kernel.is_none() {
                let whole = View { offset: self.symbols.fresh(), ..(**view).clone() };
                self.read(if view.is_element() { &whole } else { view }, Class::Number, argument.span);
            }
            // Device code holds no directive, and an integer passed as an input keeps its value.
            let is_count = argument.is_input
                && view.is_element()
                && self.memory.get(view.object).size.as_ref() == Some(&view.element_size);
            if self.kernel.is_some() && !argument.is_input {
                self.blur(view);
            } else if self.kernel.is_none()
                && !(is_count && self.memory.get(view.object).slots.iter().all(|slot| slot.class == Class::Integer))
            {
                pending.push(view.object);
            }
        }
        if self.kernel.is_some() {
            self.note_unseen_device_code();
            return Value::Unknown;
        }
        // Only C keeps addresses unasked.
        if !self.program.units[self.unit].is_fortran() {
            self.exposed.extend(&pending);
        }
        pending.extend(&self.exposed);
        let mut reached = BTreeSet::new();
        while let Some(object) = pending.pop() {
            if reached.insert(object) {
                pending.extend(
                    self.memory.get(object).slots.iter().filter_map(|slot| {
                        if let Value::Pointer(view) = &slot.value { Some(view.object) } else { None }
                    }),
                );
                self.expose(object);
            }
        }
        self.fuel = self.fuel.saturating_sub(reached.len() / 16);
        self.costs.unseen_calls += 1;
        self.wait();
        Value::Pointer(Rc::new(View::of(
            self.older_object(State { is_lost: true, may_be_mapped: true, ..State::default() }),
            1.into(),
        )))
    }

    fn expose(&mut self, object: ObjectId) {
        self.note_costs(object, &Region::anywhere(), None);
        self.probe.iter_mut().for_each(|probe| _ = probe.written.insert(object));
        self.forget_values(&View::of(object, 1.into()), false);
        let state = self.memory.change(object);
        state.forget_mappings();
        state.hazards.clear();
        for slot in &mut state.slots {
            slot.value = match &slot.value {
                // It may be allocated anew, which counts as the same object with other bounds.
                Value::Pointer(view) => Value::Pointer(Rc::new(View { dimensions: Vec::new(), ..(**view).clone() })),
                _ => Value::Unknown,
            };
        }
        // A null pointer may now lead to something, which a later load finds.
        state.slots.retain(|slot| slot.value != Value::Unknown || slot.offset.is_none());
        let targets: Vec<ObjectId> = state
            .slots
            .iter()
            .filter_map(|slot| if let Value::Pointer(view) = &slot.value { Some(view.object) } else { None })
            .collect();
        targets.into_iter().for_each(|target| self.memory.change(target).size = None);
    }
}

//! Evaluating expressions, and the integers and pointers that memory holds.

use std::rc::Rc;

use ompc_summary::{Access, Class, Expr, Inquiry, Operator};

use super::Machine;
use super::memory::{ObjectId, Slot, State, Value, View};
use super::symbolic::Poly;

/// An object keeps no more integers than this; past that it is an array of data.
const MOST_SLOTS: usize = 64;

fn holds_address(class: Class) -> bool {
    matches!(class, Class::Pointer | Class::Owner)
}

impl<'a> Machine<'a, '_> {
    pub fn integer(&mut self, expr: &'a Expr) -> Poly {
        match self.value(expr) {
            Value::Integer(value) => value,
            _ => self.symbols.fresh(),
        }
    }

    pub fn unknown(&mut self, operands: &'a [Expr]) -> Value<'a> {
        for operand in operands {
            let value = self.value(operand);
            self.memory.lose(&value);
        }
        Value::Unknown
    }

    pub fn value(&mut self, expr: &'a Expr) -> Value<'a> {
        match expr {
            Expr::Integer(value) => Value::Integer((*value).into()),
            Expr::Unknown(operands) => self.unknown(operands),
            Expr::Address(place) => self.view(place).map_or(Value::Unknown, |view| Value::Pointer(Rc::new(view))),
            Expr::Load(access) => {
                let Some(view) = self.view(&access.place) else { return Value::Unknown };
                self.read(&view, access.class, access.span);
                self.load(&view, access.class)
            }
            Expr::Assign(access, value) => self.assign(access, value),
            Expr::Binary(operator @ (Operator::And | Operator::Or), left, right) => {
                self.logical(*operator, left, right)
            }
            Expr::Binary(operator, left, right) => match (operator, self.value(left), self.value(right)) {
                (_, Value::Integer(left), Value::Integer(right)) => {
                    Value::Integer(self.symbols.apply(*operator, &left, &right))
                }
                (Operator::Add, Value::Pointer(view), bytes) => {
                    let offset = if let Value::Integer(bytes) = bytes { view.offset.plus(&bytes) } else { None };
                    Value::Pointer(Rc::new(View { offset: self.symbols.or_fresh(offset), ..(*view).clone() }))
                }
                _ => Value::Unknown,
            },
            Expr::Choice(parts) => {
                let [condition, then, otherwise] = &**parts;
                let mut values = Vec::new();
                self.branch(condition, |this, holds| values.push(this.value(if holds { then } else { otherwise })));
                self.either(values)
            }
            Expr::Call(call) => self.call(call),
            Expr::Inquiry(inquiry, place, dimension) => {
                let answer =
                    self.view(place).and_then(|view| match (inquiry, dimension.map(|at| view.dimensions.get(at))) {
                        (_, None) => {
                            view.all_repeats()?.iter().try_fold(Poly::from(1), |total, (_, count)| total.times(count))
                        }
                        (Inquiry::Lower, Some(own)) => Some(own?.lower.clone()),
                        (Inquiry::Upper, Some(own)) => own?.lower.plus(own?.extent.as_ref()?)?.minus(&1.into()),
                        (Inquiry::Count, Some(own)) => own?.extent.clone(),
                    });
                answer.map_or(Value::Unknown, Value::Integer)
            }
            Expr::After(block, value) => {
                self.block(block);
                self.value(value)
            }
        }
    }

    /// A value that may be any of these.
    pub fn either(&mut self, mut values: Vec<Value<'a>>) -> Value<'a> {
        if values.iter().any(|value| matches!(value, Value::Pointer(_))) {
            values.retain(|value| !matches!(value, Value::Integer(_)));
        }
        values.dedup();
        if values.len() > 1 {
            values.drain(..).for_each(|value| self.memory.lose(&value));
        }
        values.pop().unwrap_or(Value::Unknown)
    }

    fn logical(&mut self, operator: Operator, left: &'a Expr, right: &'a Expr) -> Value<'a> {
        let (decisive, mut outcomes) = (operator == Operator::Or, Vec::new());
        self.branch(left, |this, holds| {
            outcomes.push(if holds == decisive {
                Some(decisive)
            } else {
                this.integer(right).constant().map(|value| value != 0)
            });
        });
        outcomes.dedup();
        if let [Some(outcome)] = outcomes[..] { Value::Integer(i64::from(outcome).into()) } else { Value::Unknown }
    }

    fn assign(&mut self, access: &'a Access, expr: &'a Expr) -> Value<'a> {
        let value = self.value(expr);
        match self.view(&access.place) {
            Some(view) if matches!(expr, Expr::Integer(_)) && self.tests_for_shared_memory(&view) => self.blur(&view),
            Some(view) => {
                self.note_update(&view, access, expr, &value);
                self.write(&view, access.class, access.span);
                self.store(&view, access.class, value.clone());
            }
            None => self.memory.lose(&value),
        }
        if access.class == Class::Number { Value::Unknown } else { value }
    }

    /// Negative offsets name an array's bounds.
    pub fn found_integer(&mut self, object: ObjectId, offset: i64) -> Poly {
        let state = self.memory.get(object);
        let time = if offset < 0 { state.pointers_changed } else { state.integers_changed };
        let symbols = &mut self.symbols;
        match self
            .found
            .entry((object, offset, time))
            .or_insert_with(|| Value::Integer(Poly::of(symbols.symbol_from(time))))
        {
            Value::Integer(value) => value.clone(),
            _ => symbols.fresh(),
        }
    }

    fn found_pointer(&mut self, object: ObjectId, offset: i64) -> Value<'a> {
        let key = (object, offset, self.memory.get(object).pointers_changed);
        if !self.found.contains_key(&key) {
            let target = self.older_object(State { may_be_mapped: true, ..State::default() });
            // What an unseen pointer leads to may be known to unseen code.
            self.exposed.insert(target);
            self.found.insert(key, Value::Pointer(Rc::new(View::of(target, 1.into()))));
        }
        self.found[&key].clone()
    }

    pub fn load(&mut self, view: &View<'a>, class: Class) -> Value<'a> {
        let (state, offset) = (self.memory.get(view.object), view.offset.constant());
        if class == Class::Aggregate {
            // The copy's pointers are not followed.
            let pointers = state
                .slots
                .iter()
                .filter(|slot| slot.class == Class::Pointer && slot.members.starts_with(&view.members));
            pointers
                .map(|slot| slot.value.clone())
                .collect::<Vec<_>>()
                .iter()
                .for_each(|value| self.memory.lose(value));
            return Value::Unknown;
        }
        if class == Class::Number
            || state.is_lost
            || !view.is_element()
            || class == Class::Integer && self.probe.is_some()
        {
            return Value::Unknown;
        }
        let mut slots = state.slots.iter().filter(|slot| slot.members == view.members && slot.class == class);
        let value = match (slots.clone().find(|slot| slot.offset.is_none() || slot.offset == offset), offset) {
            (Some(slot), _) => slot.value.clone(),
            (None, Some(offset)) if class == Class::Integer => Value::Integer(self.found_integer(view.object, offset)),
            (None, Some(offset)) if !self.objects[view.object].is_on_device => self.found_pointer(view.object, offset),
            (None, None) if holds_address(class) && slots.next().is_some() => self.merge_slots(view, class, None),
            _ => Value::Unknown,
        };
        match value {
            Value::Pointer(target) => Value::Pointer(Rc::new(View { holder: Some(view.object), ..(*target).clone() })),
            value => value,
        }
    }

    /// Lets one slot stand for a pointer of every element. It keeps an object only while all are distinct and unmapped.
    fn merge_slots(&mut self, view: &View<'a>, class: Class, new: Option<Value<'a>>) -> Value<'a> {
        let slots = &mut self.memory.change(view.object).slots;
        let merged =
            slots.extract_if(.., |slot| slot.members == view.members && slot.class == class).map(|slot| slot.value);
        let mut values: Vec<Value> = merged.chain(new).filter(|value| !matches!(value, Value::Integer(_))).collect();
        let is_plain = |value: &Value| {
            let Value::Pointer(target) = value else { return false };
            let state = self.memory.get(target.object);
            target.holder.is_none() && target.offset == 0.into() && !state.may_be_mapped && state.mappings.is_empty()
        };
        let are_plain = values.iter().all(is_plain);
        let value =
            values.pop_if(|_| are_plain).unwrap_or(if are_plain { Value::Integer(0.into()) } else { Value::Unknown });
        values.iter().for_each(|value| self.memory.lose(value));
        if let Value::Pointer(target) = &value {
            let state = self.memory.change(target.object);
            (state.is_many, state.size) = (true, None);
        }
        self.memory.change(view.object).slots.push(Slot {
            members: view.members.clone(),
            offset: None,
            class,
            value: value.clone(),
        });
        value
    }

    pub fn store(&mut self, view: &View<'a>, class: Class, value: Value<'a>) {
        let (state, offset) = (self.memory.get(view.object), view.offset.constant().filter(|_| view.is_element()));
        if class == Class::Number {
            return;
        }
        if state.is_lost || state.is_many || class == Class::Aggregate || class == Class::Integer && offset.is_none() {
            self.memory.lose(&value);
            return self.forget_values(view, class != Class::Integer);
        }
        let is_own = |slot: &Slot| slot.members == view.members && slot.class == class;
        if holds_address(class)
            && (offset.is_none() || state.slots.iter().any(|slot| is_own(slot) && slot.offset.is_none()))
        {
            self.merge_slots(view, class, Some(value));
            return;
        }
        if state.slots.len() >= MOST_SLOTS && class == Class::Integer {
            return self.forget_values(view, false);
        }
        let value = match value {
            Value::Unknown if class == Class::Integer => Value::Integer(self.symbols.fresh()),
            value => value,
        };
        let slots = &mut self.memory.change(view.object).slots;
        slots.retain(|slot| slot.offset != offset);
        slots.push(Slot { members: view.members.clone(), offset, class, value });
    }

    /// Forgets the integers within `view`, and with `pointers` those too.
    pub fn forget_values(&mut self, view: &View<'a>, pointers: bool) {
        let now = self.symbols.symbol_from(self.symbols.now());
        let is_within =
            |slot: &Slot| slot.members.starts_with(&view.members) && (pointers || slot.class == Class::Integer);
        let state = self.memory.change(view.object);
        let forgotten: Vec<Slot> = state.slots.extract_if(.., |slot| is_within(slot)).collect();
        state.integers_changed = now;
        // The other members' pointers must keep leading to the same objects.
        if pointers && view.members.is_empty() {
            state.pointers_changed = now;
        } else if pointers {
            state.slots.extend(forgotten.iter().map(|slot| Slot { value: Value::Unknown, ..slot.clone() }));
        }
        forgotten.iter().for_each(|slot| self.memory.lose(&slot.value));
    }
}

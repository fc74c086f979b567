//! Whether two iterations of a loop may touch the same element.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use ompc_source::Span;

use crate::aliases::may_alias;
use crate::*;

pub enum Conflict {
    /// What is written at the first place, another iteration may touch at the second.
    Accesses(Span, Span),
    /// The same, if two names lead to one object.
    Aliases(Span, Span),
    Opaque(Span),
}

/// The values of a subscript in one iteration: `stride * counter` plus something from `low` to `high`.
#[derive(PartialEq)]
struct Reach {
    stride: Polynomial,
    low: Polynomial,
    high: Polynomial,
}

struct Reference<'a> {
    access: &'a Access,
    /// Beside its path.
    reaches: Vec<Option<Reach>>,
    /// What the loops around it show not to be negative.
    naturals: BTreeSet<Atom>,
}

struct Search<'a> {
    counter: VariableId,
    /// Whatever the loop may change, directly or through it.
    changing: BTreeSet<VariableId>,
    /// The inner loops around this point, outermost first.
    ranges: Vec<(VariableId, Option<[Polynomial; 2]>)>,
    references: Vec<Reference<'a>>,
}

type Values = BTreeMap<VariableId, Polynomial>;

impl<'a> Search<'a> {
    /// In terms of counters and of what the loop leaves alone.
    fn resolved(&self, value: &Polynomial, values: &Values) -> Option<Polynomial> {
        let is_counter = |id: &VariableId| *id == self.counter || self.ranges.iter().any(|range| range.0 == *id);
        value.substituted(&|atom| match atom {
            Atom::Variable(id) if self.changing.contains(id) && !is_counter(id) => values.get(id).cloned(),
            Atom::Other(_, named) if !named.is_disjoint(&self.changing) => None,
            _ => Some(atom.clone().into()),
        })
    }

    fn reach(&self, subscript: &Polynomial, naturals: &BTreeSet<Atom>) -> Option<Reach> {
        let mut ends = [subscript.clone(), subscript.clone()];
        for (counter, range) in self.ranges.iter().rev() {
            for (side, end) in ends.iter_mut().enumerate() {
                let (factor, rest) = end.split(*counter)?;
                if factor.constant() != Some(0) {
                    let falls = factor.constant().is_some_and(|factor| factor < 0);
                    let bound = &range.as_ref().filter(|_| falls || factor.is_at_least(0, naturals))?
                        [side ^ usize::from(falls)];
                    *end = rest.with("+", &factor.with("*", bound)?)?;
                }
            }
        }
        let ((stride, low), (other_stride, high)) = (ends[0].split(self.counter)?, ends[1].split(self.counter)?);
        (stride == other_stride).then_some(Reach { stride, low, high })
    }

    fn block(&mut self, block: &'a [Node], values: &mut Values) {
        for node in block {
            match node {
                Node::Access(access) => self.access(access, values),
                Node::Statement(_, body) => self.block(body, values),
                Node::Label => values.clear(),
                Node::Branch(arms) => {
                    arms.iter().for_each(|arm| self.block(arm, &mut values.clone()));
                    arms.iter().flat_map(|arm| written(arm)).for_each(|variable| _ = values.remove(&variable));
                }
                Node::Loop(inner) => {
                    let (depth, assigned) = (self.ranges.len(), written(&inner.body));
                    inner.counters.iter().map(|it| &it.variable).chain(&assigned).for_each(|it| _ = values.remove(it));
                    for Counter { variable, range, .. } in
                        inner.counters.iter().filter(|it| !assigned.contains(&it.variable))
                    {
                        let bounds = |[low, high]: &[Polynomial; 2]| {
                            Some([self.resolved(low, values)?, self.resolved(high, values)?])
                        };
                        self.ranges.push((*variable, range.as_ref().and_then(bounds)));
                    }
                    self.block(&inner.body, &mut values.clone());
                    self.ranges.truncate(depth);
                }
                _ => {}
            }
        }
    }

    fn access(&mut self, access: &'a Access, values: &mut Values) {
        let length = |[low, high]: &[Polynomial; 2]| high.with("-", low)?.natural_atom();
        let mut naturals: BTreeSet<_> = self.ranges.iter().filter_map(|(_, range)| length(range.as_ref()?)).collect();
        naturals.retain(|atom| !matches!(atom, Atom::Variable(id) if self.changing.contains(id)));
        let reach = |step: &Step| match step {
            Step::Index(Some(subscript)) => self.reach(&self.resolved(subscript, values)?, &naturals),
            _ => None,
        };
        let reaches = access.path.iter().map(reach).collect();
        if access.writes() && access.path.is_empty() {
            let value = if let Mode::Write(Some(value)) = &access.mode { self.resolved(value, values) } else { None };
            values.remove(&access.variable);
            values.extend(value.map(|value| (access.variable, value)));
        }
        self.references.push(Reference { access, reaches, naturals });
    }
}

/// Whether the subscripts differ whenever the iterations do.
fn are_apart(a: &Reach, b: &Reach, naturals: &BTreeSet<Atom>) -> Option<bool> {
    let gaps = [a.low.with("-", &b.high)?, b.low.with("-", &a.high)?];
    let stride = a.stride.constant().map_or(Some(a.stride.clone()), |it| Some(it.checked_abs()?.into()))?;
    if a.stride != b.stride || stride.constant() == Some(0) {
        return Some(a.stride == b.stride && gaps.iter().any(|gap| gap.is_at_least(1, naturals)));
    }
    let is_interleaved = a.low == a.high
        && b.low == b.high
        && gaps[0].constant().zip(stride.constant()).is_some_and(|(gap, stride)| gap % stride != 0);
    Some(is_interleaved || gaps.iter().all(|gap| stride.with("+", gap).is_some_and(|it| it.is_at_least(1, naturals))))
}

impl Reference<'_> {
    fn has_base_of(&self, other: &Reference, assigned: &BTreeSet<VariableId>) -> bool {
        let (length, variable) = (self.access.base().0, self.access.variable);
        let is_steady = |at: usize| match (&self.access.path[at], &self.reaches[at]) {
            (Step::Index(_), reach) => {
                reach.as_ref().is_some_and(|it| it.stride.constant() == Some(0) && it.low == it.high)
            }
            _ => true,
        };
        variable == other.access.variable
            && length == other.access.base().0
            && (length == 0 || !assigned.contains(&variable))
            && (0..length).all(|at| {
                self.access.path[at] == other.access.path[at] && self.reaches[at] == other.reaches[at] && is_steady(at)
            })
    }

    fn is_apart_from(&self, other: &Reference) -> bool {
        let naturals = &self.naturals | &other.naturals;
        for (at, steps) in self.access.path.iter().zip(&other.access.path).enumerate().skip(self.access.base().0) {
            match (steps, &self.reaches[at], &other.reaches[at]) {
                ((Step::Member(a), Step::Member(b)), ..) if a.is_empty() || a != b => {
                    return !a.is_empty() && !b.is_empty();
                }
                // One leaves out subscripts, so the steps that follow do not correspond.
                ((a, b), ..) if discriminant(a) != discriminant(b) => return false,
                (_, Some(a), Some(b)) if are_apart(a, b, &naturals) == Some(true) => return true,
                _ => {}
            }
        }
        false
    }
}

/// The first reason to think that iterations share memory. The `private` variables are left out, and so
/// are scalars with only one name.
pub fn conflict(shared: &Loop, variables: &[Variable], private: &BTreeSet<VariableId>) -> Option<Conflict> {
    let ([counter], own) = (&shared.counters[..], &declared(&shared.body) | private) else {
        return Some(Conflict::Opaque(shared.span));
    };
    let all = accesses(&shared.body);
    let changing = all.iter().filter(|it| it.writes()).map(|it| it.variable).chain([counter.variable]);
    let changing = changing.chain(declared(&shared.body)).collect();
    let mut search = Search { counter: counter.variable, changing, ranges: Vec::new(), references: Vec::new() };
    search.block(&shared.body, &mut Values::new());
    let is_shared = |Reference { access, .. }: &Reference| {
        let variable = &variables[access.variable];
        let is_scalar = matches!(variable.class, Class::Scalar | Class::Pointer) && variable.alias != Alias::Anything;
        !access.is_direct() || !is_scalar && !own.contains(&access.variable)
    };
    search.references.retain(is_shared);

    let writes_static_data =
        all.iter().any(|it| it.writes() && (variables[it.variable].is_resident || !it.is_direct()));
    let mut opaque = None;
    walk(&shared.body, &mut |node| match *node {
        Node::Opaque(span) => opaque = opaque.or(Some(span)),
        Node::PureCall(span) if writes_static_data => opaque = opaque.or(Some(span)),
        _ => {}
    });
    let assigned = written(&shared.body);
    let start = |it: &Reference| (it.access.variable, it.access.base().1);
    let between = |write: &Reference, other: &Reference| match write.has_base_of(other, &assigned) {
        _ if write.access.is_atomic && other.access.is_atomic => None,
        true => (!write.is_apart_from(other)).then_some(Conflict::Accesses(write.access.span, other.access.span)),
        false => may_alias(start(write), start(other), variables)
            .then_some(Conflict::Aliases(write.access.span, other.access.span)),
    };
    let mut writes = search.references.iter().filter(|it| it.access.writes());
    opaque
        .map(Conflict::Opaque)
        .or_else(|| writes.find_map(|write| search.references.iter().find_map(|it| between(write, it))))
        .or_else(|| scalar_conflict(shared, variables, &own))
}

/// A scalar that the loop also reaches by another name, where either use writes.
fn scalar_conflict(shared: &Loop, variables: &[Variable], own: &BTreeSet<VariableId>) -> Option<Conflict> {
    let mut all = accesses(&shared.body);
    all.retain(|it| !it.is_direct() || !own.contains(&it.variable));
    let scalars: BTreeSet<_> = all.iter().map(|it| it.variable).filter(|id| !own.contains(id)).collect();
    scalars.into_iter().find_map(|id| {
        let uses = all.iter().filter(|it| it.variable == id && it.path.is_empty());
        let named = uses.min_by_key(|it| !it.writes())?;
        let other = other_names(id, &all, variables).into_iter().find(|it| it.writes() || named.writes())?;
        Some(Conflict::Aliases(other.span, named.span))
    })
}

/// The positions of the loop's counters, from the one that subscripts first dimensions most to the one that does least.
pub fn fastest_first(shared: &Loop) -> Vec<usize> {
    let all = accesses(&shared.body);
    let mean_dimension = |counter: &Counter| {
        let names =
            |step: &Step| matches!(step, Step::Index(Some(it)) if it.variables().any(|id| id == counter.variable));
        let dimension = |access: &&Access| {
            let indices: Vec<_> = access.path.iter().filter(|step| matches!(step, Step::Index(_))).collect();
            indices.iter().position(|step| names(step)).filter(|_| indices.len() > 1)
        };
        let dimensions: Vec<_> = all.iter().filter_map(dimension).collect();
        (dimensions.iter().sum::<usize>() * 1000).checked_div(dimensions.len()).unwrap_or(usize::MAX)
    };
    let mut order: Vec<_> = (0..shared.counters.len()).collect();
    order.sort_by_key(|&position| mean_dimension(&shared.counters[position]));
    order
}

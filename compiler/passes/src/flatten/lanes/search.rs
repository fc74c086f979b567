//! Whether a loop's iterations can run side by side, and would gain by it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::slice::from_ref;

use ompc_ir::*;

use super::{Lanes, Part};
use crate::assignment::Flow;
use crate::rewrite::{addressed, any, constant, jumps, labels, local_at, reads, regions, tested_first, written};
use crate::strides::strides;

/// All lanes' variables should fit a first-level cache.
const BYTES_FOR_ALL_LANES: u64 = 32 << 10;
/// LLVM unrolls an inner loop that is no longer, and then vectorises around it unaided.
const SHORT_LOOP: u64 = 16;

pub fn size(function: &Function, local: LocalId) -> u64 {
    match function.locals[local].shape {
        Shape::Scalar(ty) => ty.size().into(),
        Shape::Bytes { size, .. } => size,
    }
}

pub fn lanes<'s>(function: &Function, shared: &'s SharedLoop) -> Option<Lanes<'s>> {
    use Stmt::*;
    let (body, level) = (&shared.body[..], shared.nest.last()?);
    let is_plain =
        |stmt: &Stmt| matches!(stmt, Set(..) | Store { .. } | If { .. } | Loop(_) | Label(_) | Goto(_) | Line(_));
    if !body.iter().any(|stmt| matches!(stmt, Loop(_))) || any(body, &|stmt| !is_plain(stmt)) {
        return None;
    }
    let mut search = Search::new(function, body);
    search.strides.insert(level.variable, (constant(function, level.step)? == 1).then_some(1)?);
    let arrays = search.private_arrays(shared)?;
    let parts = search.split(body, false)?;
    let mut scalars = &search.exposed & &search.assigned;
    scalars.retain(|local| !search.strides.contains_key(local) && !shared.accumulators.contains(local));
    let is_all_short = search.tests.iter().all(|test| {
        let is_short = |&expr: &ExprId| constant(function, expr).is_some_and(|bound| (2..=SHORT_LOOP).contains(&bound));
        reads(function, test).len() == 1 && function.exprs_in(from_ref(test)).iter().any(is_short)
    });
    // Other lanes change a reduction variable between one run and the next.
    let stale = search.derived_from(&shared.accumulators)?;
    if is_all_short && arrays.is_empty() || scalars.iter().chain(arrays.keys()).any(|kept| stale.contains(kept)) {
        return None;
    }
    let bytes: u64 = scalars.iter().chain(arrays.keys()).map(|&local| size(function, local)).sum();
    let width = [64, 32, 16, 8].into_iter().find(|width| width * bytes <= BYTES_FOR_ALL_LANES)? as i64;
    Some(Lanes { width, parts, scalars, arrays: arrays.into_iter().collect() })
}

struct Search<'s, 'f> {
    function: &'f Function,
    body: &'s [Stmt],
    assigned: BTreeSet<LocalId>,
    /// The tests of the inner loops, and all that they depend on.
    tests: Vec<&'s Stmt>,
    controls: BTreeSet<LocalId>,
    /// How much a variable grows from one lane to the next, where that is known.
    strides: HashMap<LocalId, i64>,
    copies: Vec<&'s Stmt>,
    private: BTreeSet<LocalId>,
    /// Those that some run of statements needs from another, or from its own last turn.
    exposed: BTreeSet<LocalId>,
}

impl<'s, 'f> Search<'s, 'f> {
    fn new(function: &'f Function, body: &'s [Stmt]) -> Self {
        let (assigned, mut tests) = (written(body), Vec::new());
        walk(body, &mut |stmt| {
            tests.extend(if let Stmt::Loop(it) = stmt { tested_first(it).map(|it| it.0) } else { None })
        });
        let mut controls: BTreeSet<_> = tests.iter().flat_map(|test| reads(function, test)).collect();
        // A counter's wide twin is stepped last.
        walk(body, &mut |stmt| {
            if let Stmt::Loop(inner) = stmt
                && let Some(Stmt::Set(last, _)) = inner.last()
                && function.locals[*last].name.is_empty()
            {
                controls.insert(*last);
            }
        });
        let mut before = 0;
        while std::mem::replace(&mut before, controls.len()) != controls.len() {
            walk(body, &mut |stmt| {
                if matches!(stmt, Stmt::Set(local, _) if controls.contains(local)) {
                    controls.extend(reads(function, stmt));
                }
            });
        }
        let controls = &controls & &assigned;
        let strides = controls.iter().map(|&local| (local, 0)).collect();
        let (copies, private, exposed) = Default::default();
        Search { function, body, assigned, tests, controls, strides, copies, private, exposed }
    }

    /// The arrays that each lane needs its own of, with the size of their elements. `None` if an iteration could
    /// leave something in a thread's variables for the next.
    fn private_arrays(&mut self, shared: &SharedLoop) -> Option<BTreeMap<LocalId, u32>> {
        let function = self.function;
        self.private = match shared.workshare {
            Some(_) => regions(function.statements()).iter().flat_map(|region| &region.locals).copied().collect(),
            None => function.locals.keys().collect(),
        };
        let (mut outside, mut pending) = (BTreeSet::new(), vec![function.statements()]);
        while let Some(block) = pending.pop() {
            for stmt in block {
                outside.extend(stmt.written());
                for expr in function.reached(stmt.exprs().into_iter().copied()) {
                    match function.exprs[expr] {
                        Expr::Address(local)
                            if self.private.contains(&local) && !shared.accumulators.contains(&local) =>
                        {
                            return None;
                        }
                        Expr::Get(local) | Expr::Address(local) => _ = outside.insert(local),
                        _ => {}
                    }
                }
                pending.extend(stmt.blocks().into_iter().map(Vec::as_slice).filter(|it| !std::ptr::eq(*it, self.body)));
            }
        }
        outside.extend(&function.params);
        let taken = addressed(function, self.body);
        let is_own = |local: &LocalId| self.private.contains(local) && !outside.contains(local);
        if !self
            .assigned
            .iter()
            .all(|local| (is_own(local) || shared.accumulators.contains(local)) && !taken.contains(local))
        {
            return None;
        }

        let (mut arrays, mut is_regular) = (BTreeMap::new(), true);
        let mut note = |address: ExprId, element: Option<Type>| {
            if let Some(array) = local_at(function, address).filter(|array| self.private.contains(array)) {
                let element = element.map_or(0, Type::size);
                let is_array = matches!(function.locals[array].shape, Shape::Bytes { .. }) && is_own(&array);
                is_regular &= is_array && element != 0 && *arrays.entry(array).or_insert(element) == element;
            }
        };
        walk(self.body, &mut |stmt| match *stmt {
            Stmt::Store { address, value } => {
                note(address, Some(function.type_of(value)));
                note(value, None);
            }
            _ => stmt.exprs().into_iter().for_each(|&expr| note(expr, None)),
        });
        for expr in function.exprs_in(self.body) {
            match &function.exprs[expr] {
                &Expr::Load(ty, address) => note(address, Some(ty)),
                Expr::Offset(..) => {}
                other => other.operands().into_iter().for_each(|&operand| note(operand, None)),
            }
        }
        is_regular.then_some(arrays)
    }

    /// These locals, and all whose values come from them or are chosen by them. `None` if such a value reaches memory
    /// that is not private.
    fn derived_from(&self, sources: &[LocalId]) -> Option<BTreeSet<LocalId>> {
        let mut escapes = false;
        let (mut derived, mut before): (BTreeSet<_>, _) = (sources.iter().copied().collect(), 0);
        while std::mem::replace(&mut before, derived.len()) != derived.len() {
            walk(self.body, &mut |stmt| {
                if reads(self.function, stmt).iter().any(|local| derived.contains(local)) {
                    let decided = if jumps(from_ref(stmt)).is_empty() { from_ref(stmt) } else { self.body };
                    walk(decided, &mut |inner| match *inner {
                        Stmt::Store { address, .. } => {
                            let array = local_at(self.function, address).filter(|array| self.private.contains(array));
                            escapes |= array.is_none();
                            derived.extend(array);
                        }
                        _ => derived.extend(inner.written()),
                    });
                }
            });
        }
        (!escapes).then_some(derived)
    }

    /// How much each of the statement's expressions grows from one lane to the next, where that is known.
    fn strides_in(&self, stmt: &Stmt) -> HashMap<ExprId, i64> {
        strides(self.function, stmt, |expr| match expr {
            Expr::Get(local) => self.strides.get(local).copied().or((!self.assigned.contains(local)).then_some(0)),
            Expr::Address(local) if self.private.contains(local) => None,
            _ => Some(0),
        })
    }

    fn is_uniform(&self, stmt: &Stmt) -> bool {
        let strides = self.strides_in(stmt);
        stmt.exprs().into_iter().all(|expr| strides.get(expr) == Some(&0))
    }

    /// Whether all lanes read one element, or neighbouring lanes touch neighbouring ones.
    fn suits_vectors(&self, stmt: &Stmt) -> bool {
        let (function, strides) = (self.function, self.strides_in(stmt));
        let suits = |address: ExprId, ty: Type, reads: bool| match strides.get(&address) {
            Some(&stride) => stride == i64::from(ty.size()) || reads && stride == 0,
            None => local_at(function, address).is_some_and(|array| self.private.contains(&array)),
        };
        let loads = function.reached(stmt.exprs().into_iter().copied());
        loads.into_iter().all(|it| !matches!(function.exprs[it], Expr::Load(ty, from) if !suits(from, ty, true)))
            && !matches!(*stmt, Stmt::Store { address, value } if !suits(address, function.type_of(value), false))
    }

    /// Notes an index that the statement works out from the loop's variable alone, and so can be worked out again.
    fn note_copy(&mut self, stmt: &'s Stmt) -> bool {
        let &Stmt::Set(local, value) = stmt else { return false };
        let mut writes = 0;
        walk(self.body, &mut |other| writes += usize::from(other.written().contains(&&local)));
        let is_steady = |expr| match self.function.exprs[expr] {
            Expr::Get(read) => !self.controls.contains(&read),
            Expr::Load(..) => false,
            _ => true,
        };
        let stride = self.strides_in(stmt).get(&value).copied();
        let stride = stride.filter(|_| writes == 1 && self.function.reached([value]).into_iter().all(is_steady));
        stride.inspect(|&stride| _ = self.strides.insert(local, stride)).inspect(|_| self.copies.push(stmt)).is_some()
    }

    fn split(&mut self, block: &'s [Stmt], is_inner: bool) -> Option<Vec<Part<'s>>> {
        let (mut parts, mut start) = (Vec::new(), 0);
        for (index, stmt) in block.iter().enumerate() {
            let is_control = matches!(stmt, Stmt::Set(local, _) if self.controls.contains(local));
            if index < start || !is_control && !matches!(stmt, Stmt::Loop(_)) {
                continue;
            }
            parts.extend(self.each(&block[start..index], is_inner)?);
            start = index + 1;
            let Stmt::Loop(body) = stmt else {
                parts.push(self.is_uniform(stmt).then_some(Part::Once(stmt))?);
                continue;
            };
            let (test, exit, rest) = tested_first(body)?;
            let end = block.get(start).filter(|&next| *next == Stmt::Label(exit) && self.is_uniform(test))?;
            let inner = [Part::Once(test)].into_iter().chain(self.split(rest, true)?);
            parts.extend([Part::Loop(inner.collect()), Part::Once(end)]);
            start += 1;
        }
        parts.extend(self.each(&block[start..], is_inner)?);
        Some(parts)
    }

    /// A run of statements that each lane goes through alone, if it has any.
    fn each(&mut self, body: &'s [Stmt], is_inner: bool) -> Option<Option<Part<'s>>> {
        let (own, copies) = (labels(body), self.copies.clone());
        if !jumps(body).keys().all(|label| own.contains(label))
            || !written(body).is_disjoint(&self.controls)
            || any(body, &|stmt| matches!(stmt, Stmt::Loop(_)))
        {
            return None;
        }
        let mut has_work = false;
        let mut is_certain = !is_inner;
        for stmt in body {
            is_certain &= jumps(from_ref(stmt)).is_empty();
            has_work |= !(matches!(stmt, Stmt::Line(_)) || is_certain && self.note_copy(stmt));
        }
        if is_inner && any(body, &|stmt| !self.suits_vectors(stmt)) {
            return None;
        }
        self.exposed.extend(Flow::of(self.function, body).exposed);
        Some(has_work.then_some(Part::Each { copies, body }))
    }
}

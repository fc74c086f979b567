//! What a loop does with the scalars that it writes.

use std::collections::{BTreeMap, BTreeSet};

use ompc_source::Span;

use crate::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Each iteration writes it before it reads it.
    Temporary {
        is_always_written: bool,
    },
    /// It is only written.
    Output {
        is_always_written: bool,
    },
    Reduction(&'static str),
    /// A procedure gets it before anything else does, and it is read afterwards.
    Returned,
    /// An iteration may read at this place what another wrote.
    Carried(Span),
}

/// The variables that are surely written so far; `None` where no path leads.
type Assigned = Option<BTreeSet<VariableId>>;

#[derive(Default)]
struct Flow<'a> {
    /// The first read of each variable that no write is sure to precede.
    exposed: BTreeMap<VariableId, &'a Access>,
    /// A value that a loop or `kernels` may have changed counts as not written.
    forgets_in_loops: bool,
    /// What is written where an iteration ends early, with its loop.
    at_early_ends: Vec<(Span, BTreeSet<VariableId>)>,
}

impl<'a> Flow<'a> {
    fn follow(&mut self, block: &'a [Node], mut assigned: Assigned) -> Assigned {
        for node in block {
            match (node, &mut assigned) {
                (Node::Label, _) => assigned = Some(BTreeSet::new()),
                (Node::Leave { from, .. }, _) => self.at_early_ends.extend(assigned.take().map(|known| (*from, known))),
                (Node::Goto(_), _) => assigned = None,
                (Node::Access(access), Some(known)) => {
                    let is_whole = access.path.is_empty();
                    if matches!(access.mode, Mode::Write(_)) && access.is_direct() {
                        known.extend(is_whole.then_some(access.variable));
                    } else if !known.contains(&access.variable) {
                        self.exposed.entry(access.variable).or_insert(access);
                    }
                }
                (Node::Statement(_, body), _) => {
                    assigned = self.follow(body, assigned);
                    if self.forgets_in_loops && matches!(body.last(), Some(Node::EndOfKernels)) {
                        assigned = assigned.map(|known| &known - &written(body));
                    }
                }
                (Node::Branch(arms), _) => {
                    let ends: Vec<_> = arms.iter().filter_map(|arm| self.follow(arm, assigned.clone())).collect();
                    assigned = ends.into_iter().reduce(|a, b| &a & &b);
                }
                (Node::Loop(inner), _) => {
                    let counters: Vec<_> = inner.counters.iter().map(|counter| counter.variable).collect();
                    if let Some(known) = assigned.as_mut().filter(|_| self.forgets_in_loops) {
                        written(&inner.body).iter().chain(&counters).for_each(|variable| _ = known.remove(variable));
                    }
                    let within = assigned.clone().map(|known| known.into_iter().chain(counters).collect());
                    self.follow(&inner.body, within);
                    // A jump may have led into it.
                    assigned = assigned.or(Some(BTreeSet::new()));
                }
                _ => {}
            }
        }
        assigned
    }
}

/// The variables that the block may read before it writes them.
pub fn exposed(block: &[Node]) -> BTreeSet<VariableId> {
    let mut flow = Flow::default();
    flow.follow(block, Some(BTreeSet::new()));
    flow.exposed.into_keys().collect()
}

/// The variables whose values may be needed after some loop or `kernels` of the procedure that writes them.
pub fn live(procedure: &[Node], variables: &[Variable]) -> BTreeSet<VariableId> {
    let mut flow = Flow { forgets_in_loops: true, ..Flow::default() };
    flow.follow(procedure, Some(BTreeSet::new()));
    let is_seen_elsewhere = |&id: &VariableId| !variables[id].is_local || variables[id].alias != Alias::Nothing;
    accesses(procedure)
        .into_iter()
        .map(|it| it.variable)
        .filter(is_seen_elsewhere)
        .chain(flow.exposed.into_keys())
        .collect()
}

/// Whether the body sets the variable, on some paths, before it first reads it. A flag that only ever gets one value
/// does not count, since iterations may mean to tell each other.
pub fn is_set_first(shared: &Loop, variable: VariableId) -> bool {
    let uses: Vec<_> = accesses(&shared.body).into_iter().filter(|access| access.variable == variable).collect();
    let Some(first @ Mode::Write(value)) = uses.first().map(|access| &access.mode) else { return false };
    let is_constant = value.as_ref().is_some_and(|value| value.constant().is_some());
    let is_flag = is_constant && uses.iter().all(|access| !access.writes() || access.mode == *first);
    !is_flag && !uses.iter().any(|access| access.is_atomic)
}

/// For each scalar from outside that the loop's body writes, other than atomically.
pub fn roles(shared: &Loop, variables: &[Variable]) -> BTreeMap<VariableId, Role> {
    let (own, all, mut flow) = (declared(&shared.body), accesses(&shared.body), Flow::default());
    let last = flow.follow(&shared.body, Some(BTreeSet::new()));
    let early = flow.at_early_ends.iter().filter(|(from, _)| *from == shared.span).map(|(_, known)| known.clone());
    let at_end = early.chain(last).reduce(|a, b| &a & &b);
    let at_end = at_end.filter(|_| jump_out(&shared.body, Some(shared.span)).is_none()).unwrap_or_default();
    // A loop reads its counter, whether or not its body does.
    let mut counters = BTreeSet::new();
    walk(&shared.body, &mut |node| {
        if let Node::Loop(inner) = node {
            counters.extend(inner.counters.iter().map(|counter| counter.variable));
        }
    });
    let role = |variable: VariableId| {
        let uses: Vec<_> = all.iter().filter(|access| access.variable == variable).collect();
        let is_always_written = at_end.contains(&variable);
        let role = match flow.exposed.get(&variable) {
            _ if uses.iter().all(|access| access.is_atomic) => return None,
            None if !counters.contains(&variable)
                && uses.iter().all(|access| matches!(access.mode, Mode::Write(_))) =>
            {
                Role::Output { is_always_written }
            }
            None => Role::Temporary { is_always_written },
            Some(&&Access { mode: Mode::Update(op), .. }) if uses.iter().all(|it| it.mode == Mode::Update(op)) => {
                Role::Reduction(op)
            }
            Some(first) if first.is_passed && uses.iter().any(|access| !access.is_passed) => Role::Returned,
            Some(first) => Role::Carried(first.span),
        };
        Some((variable, role))
    };
    let is_scalar =
        |id: &VariableId| matches!(variables[*id].class, Class::Scalar | Class::Pointer) && !own.contains(id);
    written(&shared.body).into_iter().filter(is_scalar).filter_map(role).collect()
}

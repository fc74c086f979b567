//! Storage that iterations may each use as their own, although they share it.

use std::collections::{BTreeMap, BTreeSet};

use ompc_source::Span;

use crate::*;

/// How an iteration starts to use a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FirstUse {
    /// It fills the variable's own storage, so a private copy would do.
    Filled,
    /// A procedure may change any of it, and may or may not pick elements that are the iteration's own.
    Passed,
    Other,
}

/// The variables whose values may follow this counter's.
fn varying_with(counter: VariableId, body: &[Node]) -> BTreeSet<VariableId> {
    let mut inner_counters = BTreeMap::new();
    walk(body, &mut |node| {
        if let Node::Loop(inner) = node {
            inner_counters.extend(inner.counters.iter().map(|counter| (counter.variable, &inner.bounds_read)));
        }
    });
    let mut varying: BTreeSet<_> =
        written(body).into_iter().filter(|variable| !inner_counters.contains_key(variable)).chain([counter]).collect();
    for _ in 0..inner_counters.len() {
        let follows = inner_counters.iter().filter(|(_, read)| !read.is_disjoint(&varying));
        varying.extend(follows.map(|(&counter, _)| counter).collect::<Vec<_>>());
    }
    varying
}

/// The variables, other than scalars, that iterations write and read with no subscripts that tell them all apart.
pub fn scratch_arrays(shared: &Loop, variables: &[Variable]) -> Vec<(VariableId, Span, FirstUse)> {
    let (all, own) = (accesses(&shared.body), declared(&shared.body));
    let varying: Vec<_> = shared.counters.iter().map(|counter| varying_with(counter.variable, &shared.body)).collect();
    let varies = |access: &Access| {
        let follows = |step: &Step, varying: &BTreeSet<VariableId>| match step {
            Step::Index(Some(subscript)) => subscript.variables().any(|id| varying.contains(&id)),
            _ => false,
        };
        varying.iter().all(|varying| access.path.iter().any(|step| follows(step, varying)))
    };
    let scratch = |variable: VariableId| {
        let uses: Vec<_> = all.iter().filter(|access| access.variable == variable).collect();
        let is_shared_write = |access: &&&&Access| access.writes() && !access.is_atomic && !varies(access);
        let is_passed_on = |access: &Access| access.is_passed && access.mode == Mode::ReadWrite;
        let write = uses.iter().filter(is_shared_write).min_by_key(|access| is_passed_on(access))?;
        // A procedure may read back what it has written.
        let is_read = uses.iter().any(|access| access.is_passed || !matches!(access.mode, Mode::Write(_)));
        let is_filled = matches!(uses[0].mode, Mode::Write(_))
            && uses[0].is_direct()
            && !uses.iter().any(|access| access.writes() && varies(access));
        let first_use = match () {
            () if is_passed_on(write) => FirstUse::Passed,
            () if is_filled => FirstUse::Filled,
            () => FirstUse::Other,
        };
        is_read.then_some((variable, write.span, first_use))
    };
    let is_candidate = |id: &VariableId| variables[*id].class != Class::Scalar && !own.contains(id);
    let changed: BTreeSet<_> = all.iter().filter(|access| access.writes()).map(|access| access.variable).collect();
    changed.into_iter().filter(is_candidate).filter_map(scratch).collect()
}

//! Chains: stretches of host code in which nothing can tell whether a region has ended, so that one wait serves all.
//!
//! A statement is *blind* if it calls nothing, touches no memory but scalar variables, and can be entered only at its
//! start and left only at its end. Whether a region copies anything is left to the runtime, which then waits.

use std::ops::Range;

use ompc_parse::directive::{ClauseKind, Directive, Leaf};
use ompc_source::Span;

use crate::unit::Unit;

/// A statement of host code that has been lowered.
pub struct Seen {
    pub span: Span,
    pub is_blind: bool,
    /// The plan's sites that lie in it.
    pub sites: Range<usize>,
}

/// Whether it is a region that the host meets at once, and with no task around it.
pub fn is_plain_region<E>(directive: &Directive<E>) -> bool {
    use ClauseKind::{Async, Depend, InReduction, Nowait, Wait};
    let makes_task = [Nowait, Depend, InReduction, Async, Wait];
    directive.has(Leaf::Target)
        && directive.clauses.iter().all(|clause| !makes_task.contains(&clause.kind) && clause.iterators.is_empty())
}

/// Whether statements may be added within the construct. Loop nests and sections have a fixed form.
pub fn may_hold_chains<E>(directive: &Directive<E>) -> bool {
    use Leaf::{Masked, Parallel, Single, TargetData, Task};
    directive.leaves.iter().all(|leaf| matches!(leaf, TargetData | Parallel | Task | Single | Masked))
}

/// Makes a chain of each run of blind statements, in place of any within it.
pub fn link(unit: &mut Unit, statements: &[Seen]) {
    for run in statements.split(|statement| !statement.is_blind) {
        let mut with_regions = run.iter().filter(|statement| !statement.sites.is_empty());
        let Some(first) = with_regions.next() else { continue };
        let last = with_regions.next_back().unwrap_or(first);
        let sites = first.sites.start..last.sites.end;
        let is_lone_region = sites.len() == 1 && unit.plan.sites[sites.start].span == first.span;
        if !is_lone_region {
            set(unit, sites.clone(), true);
            unit.plan.sites[sites.start].chain_end = Some(last.span.end);
        }
    }
}

pub fn unlink(unit: &mut Unit, sites: Range<usize>) {
    set(unit, sites, false);
}

fn set(unit: &mut Unit, sites: Range<usize>, chained: bool) {
    for site in &mut unit.plan.sites[sites] {
        site.chain_end = None;
        unit.module.directives[site.directive].chained = chained;
    }
}

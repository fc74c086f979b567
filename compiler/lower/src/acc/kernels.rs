//! `kernels`: a launch for each independent loop, and one for each stretch of other statements.

use std::collections::BTreeSet;

use ompc_dependence::{
    Class, Node, VariableId, accesses, changed_by_other_names, declared, exposed, jump_out, may_lie_within, named,
    walk, written,
};
use ompc_parse::directive::ClauseKind::*;
use ompc_parse::directive::{Acc, Clause, Leaf};
use ompc_source::{Fault, Severity, Span};

use super::compute::{Region, separate_loop};
use super::loops::Candidate;
use super::{Parts, Rewriter, Runners, SHARING, Syntax, clause, lists};

/// What is known of a construct while it is cut up.
struct Cutting<E> {
    clauses: Vec<Clause<E>>,
    written: BTreeSet<VariableId>,
    /// The statements that each launch holds, by where it starts.
    launches: Vec<(Span, Vec<Span>)>,
    /// Those of the loops that stay on the host.
    counters: BTreeSet<VariableId>,
}

/// What a statement does itself, such as each operand of `&&` in its condition, and the statements within it.
fn steering(effects: &[Node]) -> Vec<&Node> {
    let mut found = Vec::new();
    for node in effects {
        match node {
            Node::Branch(arms) => found.extend(arms.iter().flat_map(|arm| steering(arm))),
            node => found.push(node),
        }
    }
    found
}

/// The clauses that each launch has, and evaluates again.
fn repeated<E>(clauses: &[Clause<E>]) -> impl Iterator<Item = &Clause<E>> {
    clauses.iter().filter(|it| matches!(it.kind, If | AccSelf | Async))
}

impl<S: Syntax> Rewriter<'_, '_, S> {
    pub(super) fn kernels(&mut self, mut parts: Parts<S>) -> S::Stmt {
        let (span, effects) = (parts.shell.span, self.survey.statement(parts.shell.span));
        separate_loop(&mut parts);
        self.region = Region::new(Some(Acc::Kernels));
        parts.directive.clauses.retain(|clause| clause.kind != NumTeams);
        let (clauses, written) = (parts.directive.clauses.clone(), &written(effects) - &declared(effects));
        let mut cutting = Cutting { clauses, written, launches: Vec::new(), counters: BTreeSet::new() };
        let moves_pointer = self.check_moved_pointers(&cutting.written, span);
        let repeats_effect = repeated(&cutting.clauses).flat_map(|it| &it.value).any(S::has_effects);
        let whole = parts.directive.span;
        let mut lone = self.lone_loop(&parts.body);
        let statements: Vec<_> = parts.body.iter().filter(|stmt| !S::is_inert(stmt)).collect();
        let launch = if let Some(candidate) = lone.take_if(|it| self.may_share(it)) {
            self.loop_launch(candidate, whole)
        } else if matches!(statements[..], [only] if self.syntax.is_array_assignment(only)) {
            Self::made_region(Acc::Kernels, &[Leaf::Teams, Leaf::Workdistribute], whole, vec![statements[0].clone()])
        } else {
            // A copy passed by value would miss what is written to these.
            cutting.written.extend(changed_by_other_names(effects, &self.survey.variables));
            if !moves_pointer
                && !repeats_effect
                && let Some(body) = self.cut(parts.body.clone(), &mut cutting)
            {
                return self.launches_in_data_region(Parts { body, ..parts }, cutting);
            }
            self.serial_launch(std::mem::take(&mut parts.body), whole)
        };
        let (mut clauses, body) = ([parts.directive.clauses, launch.directive.clauses].concat(), launch.body);
        let exposed = exposed(effects);
        let kept = cutting.written.into_iter().filter(|id| self.survey.is_live(*id, span) || exposed.contains(id));
        self.add_scalars(&mut clauses, &kept.collect(), &[span], whole);
        (parts.directive.leaves, parts.directive.clauses) = (launch.directive.leaves, clauses);
        self.finish(Parts { body, ..parts })
    }

    /// Gives whether any of the variables is a pointer. The host has no use for an address on the device.
    fn check_moved_pointers(&mut self, written: &BTreeSet<VariableId>, span: Span) -> bool {
        let survey = self.survey;
        let pointers: Vec<_> = written.iter().filter(|&&id| survey.variables[id].class == Class::Pointer).collect();
        for &&id in &pointers {
            if let Some(read) = survey.later_read(id, span) {
                let name = &survey.variables[id].name;
                let message =
                    format!("`kernels` changes only its own copy of the pointer `{name}`, so this reads the old one");
                let fault = Fault::new("scalar-result-lost", read, message);
                self.unit.report(Severity::Warning, fault.with_note("change the pointer outside the construct"));
            }
        }
        !pointers.is_empty()
    }

    fn loop_launch(&mut self, candidate: Candidate<S>, gap: Span) -> Parts<S> {
        self.region.is_lone_loop = true;
        let shared = self.share(candidate, Runners::Gangs, true);
        self.region.is_lone_loop = false;
        let mut parts =
            Self::made_region(Acc::Kernels, &[&[Leaf::Teams], &shared.leaves[..]].concat(), gap, vec![shared.stmt]);
        parts.directive.clauses = shared.clauses;
        parts
    }

    fn serial_launch(&mut self, mut body: Vec<S::Stmt>, gap: Span) -> Parts<S> {
        let span = body.iter().map(S::span).fold(gap, Span::to);
        self.device_block(&mut body, Runners::Gang);
        let mut parts = Self::made_region(Acc::Kernels, &[], gap, body);
        parts.shell.span = span;
        parts
    }

    /// Whether the host can run the statement, and launch what is within it.
    fn stays_on_host(&self, stmt: &S::Stmt, cutting: &Cutting<S::Expr>) -> Option<Vec<VariableId>> {
        let (span, effects) = (S::span(stmt), self.survey.statement(S::span(stmt)));
        let repeats = effects.iter().any(|node| matches!(node, Node::Loop(_)));
        let shared = self.survey.counted_loop(span);
        let counters: Vec<_> = shared.iter().flat_map(|it| &it.counters).map(|counter| counter.variable).collect();
        let is_hosts = |id: &VariableId| {
            let (variable, is_counter) =
                (&self.survey.variables[*id], counters.contains(id) || cutting.counters.contains(id));
            variable.class == Class::Scalar
                && !variable.is_resident
                && !self.is_in_data_clause(*id, &cutting.clauses)
                && if is_counter { !self.survey.is_live(*id, span) } else { !cutting.written.contains(id) }
        };
        let is_steady = steering(effects).into_iter().all(|node| match node {
            Node::Access(access) => is_hosts(&access.variable),
            Node::Loop(inner) => written(&inner.body).iter().all(|id| !counters.contains(id)),
            node => !matches!(node, Node::Opaque(_) | Node::PureCall(_)),
        });
        let mut loops = 0;
        walk(effects, &mut |node| loops += usize::from(matches!(node, Node::Loop(_))));
        (S::only_steers(stmt) && repeats == shared.is_some() && is_steady && loops > usize::from(repeats))
            .then_some(counters)
    }

    /// `None` if the statements cannot be parted.
    fn cut(&mut self, block: Vec<S::Stmt>, cutting: &mut Cutting<S::Expr>) -> Option<Vec<S::Stmt>> {
        let is_apart = |stmt: &S::Stmt| {
            let effects = self.survey.statement(S::span(stmt));
            let declares = !S::only_steers(stmt) && effects.iter().any(|node| matches!(node, Node::Declare(_)));
            S::is_inert(stmt)
                || self.syntax.gap_before(stmt).is_some() && !declares && jump_out(effects, None).is_none()
        };
        if !block.iter().all(is_apart) {
            return None;
        }
        let (mut result, mut waiting) = (Vec::new(), Vec::new());
        for stmt in block.into_iter().filter(|stmt| !S::is_inert(stmt)) {
            let Some(next) = self.parallel_part(&stmt, cutting) else {
                waiting.push(stmt);
                continue;
            };
            result.extend(self.stretch(std::mem::take(&mut waiting), cutting).into_iter().chain([next]));
        }
        let has_parallel_part = !result.is_empty();
        has_parallel_part.then(|| result.into_iter().chain(self.stretch(waiting, cutting)).collect())
    }

    fn stretch(&mut self, statements: Vec<S::Stmt>, cutting: &mut Cutting<S::Expr>) -> Option<S::Stmt> {
        let gap = self.syntax.gap_before(statements.first()?)?;
        cutting.launches.push((gap, statements.iter().map(S::span).collect()));
        let parts = self.serial_launch(statements, gap);
        Some(self.finish(parts))
    }

    fn parallel_part(&mut self, stmt: &S::Stmt, cutting: &mut Cutting<S::Expr>) -> Option<S::Stmt> {
        let (span, gap, mut candidate) = (S::span(stmt), self.syntax.gap_before(stmt)?, self.candidate(stmt.clone()));
        let is_loop = candidate.shell.is_some() || self.survey.counted_loop(span).is_some();
        let mut parts = if is_loop && self.may_share(&mut candidate) {
            self.loop_launch(candidate, gap)
        } else if self.syntax.is_array_assignment(stmt) {
            Self::made_region(Acc::Kernels, &[Leaf::Teams, Leaf::Workdistribute], gap, vec![stmt.clone()])
        } else {
            let counters = self.stays_on_host(&candidate.stmt, cutting).filter(|_| !candidate.says(Private))?;
            let (before, mut is_cut) = ((cutting.counters.clone(), cutting.launches.len()), true);
            cutting.counters.extend(counters);
            S::each_block(&mut candidate.stmt, &mut |block| {
                if !block.iter().all(S::is_inert) {
                    self.cut(block.clone(), cutting).map_or_else(|| is_cut = false, |cut| *block = cut);
                }
            });
            if !is_cut {
                cutting.counters = before.0;
                cutting.launches.truncate(before.1);
            }
            return is_cut.then_some(candidate.stmt);
        };
        parts.shell.span = gap.to(span);
        cutting.launches.push((gap, vec![span]));
        Some(self.finish(parts))
    }

    /// Maps the `kept` scalars that the statements name, and leaves the others to go by value.
    fn add_scalars(
        &self,
        clauses: &mut Vec<Clause<S::Expr>>,
        kept: &BTreeSet<VariableId>,
        statements: &[Span],
        at: Span,
    ) {
        for &span in statements {
            for id in named(self.survey.statement(span)).into_keys().filter(|id| kept.contains(id)) {
                let variable = &self.survey.variables[id];
                let is_named = lists::<S>(clauses, &[SHARING, &[Map]].concat(), &variable.name);
                if variable.class.is_scalar() && !variable.is_resident && !is_named {
                    clauses.push(clause(Map, &["tofrom", "implicit"], self.items([id], span), at));
                }
            }
            self.add_implied_data(clauses, span, at);
        }
        clauses.push(clause(Defaultmap, &["current", "scalar"], Vec::new(), at));
    }

    fn launches_in_data_region(&mut self, mut parts: Parts<S>, cutting: Cutting<S::Expr>) -> S::Stmt {
        let (span, at, outer) = (parts.shell.span, parts.directive.span, self.visible.len());
        let statements = cutting.launches.iter().flat_map(|(_, statements)| statements);
        let needed: BTreeSet<_> = statements.flat_map(|&span| exposed(self.survey.statement(span))).collect();
        let is_kept =
            |id: &VariableId| !cutting.counters.contains(id) && (self.survey.is_live(*id, span) || needed.contains(id));
        let kept: BTreeSet<_> = cutting.written.iter().copied().filter(is_kept).collect();
        self.visible.extend(cutting.clauses.iter().cloned());
        let mut private = Vec::new();
        self.each_launch(&mut parts.body, &mut |this, launch| {
            let own = cutting.launches.iter().find(|(gap, _)| *gap == launch.directive.span);
            let clauses = &mut launch.directive.clauses;
            this.add_scalars(clauses, &kept, own.map_or(&[], |(_, statements)| statements), launch.directive.span);
            clauses.extend(repeated(&cutting.clauses).cloned());
        });
        S::walk(
            &S::close(Parts { body: parts.body.clone(), directive: parts.directive.clone(), ..parts }),
            &mut |stmt| {
                private.extend(S::directive(stmt).into_iter().flat_map(|it| it.all(Private)).cloned());
            },
        );
        // What all launches use stays on the device between them.
        let effects = self.survey.statement(span);
        let is_changed = |id| {
            cutting.written.contains(&id)
                || accesses(effects).iter().any(|access| access.variable == id && access.writes())
        };
        let used = named(effects);
        for &id in used.keys() {
            let variable = &self.survey.variables[id];
            // A launch would take a part that is present for all of what it maps.
            let is_placed = may_lie_within(id, used.keys().copied(), &self.survey.variables)
                || variable.is_resident
                || self.is_in_data_clause(id, &[])
                || lists::<S>(&self.visible, &[HasDeviceAddr], &variable.name)
                || lists::<S>(&private, &[Private], &variable.name);
            let has_default = self.visible.iter().any(|clause| clause.kind == Default && clause.says("present"));
            if !is_placed
                && (variable.class == Class::Array && !has_default || variable.class.is_scalar() && kept.contains(&id))
            {
                let kind = if is_changed(id) { "tofrom" } else { "to" };
                parts.directive.clauses.push(clause(Map, &[kind, "implicit"], self.items([id], span), at));
            }
        }
        self.visible.truncate(outer);
        parts.directive.leaves = vec![Leaf::TargetData];
        parts.directive.clauses.retain(|clause| clause.kind != HasDeviceAddr);
        self.finish(parts)
    }

    fn each_launch(&self, block: &mut Vec<S::Stmt>, visit: &mut dyn FnMut(&Self, &mut Parts<S>)) {
        let mut change = |stmt| match S::open(stmt) {
            Ok(mut launch) => {
                visit(self, &mut launch);
                S::close(launch)
            }
            Err(mut stmt) => {
                S::each_block(&mut stmt, &mut |inner| self.each_launch(inner, visit));
                stmt
            }
        };
        *block = std::mem::take(block).into_iter().map(&mut change).collect();
    }
}

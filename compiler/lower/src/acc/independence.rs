//! Whether a loop may be shared out, and what its scalars then need.

use std::collections::BTreeSet;

use ompc_dependence::{
    Conflict, Loop, Role, VariableId, accesses, conflict, is_set_first, jump_out, named, other_names, roles, written,
};
use ompc_parse::directive::ClauseKind::*;
use ompc_parse::directive::{Acc, Clause};
use ompc_source::{Fault, Severity, Span};

use super::loops::{Candidate, at_depth};
use super::{Rewriter, SHARING, Syntax, clause, lists};

impl<S: Syntax> Rewriter<'_, '_, S> {
    pub(super) fn settled(&self, clauses: &[Clause<S::Expr>], shared: &Loop) -> BTreeSet<VariableId> {
        named(&shared.body)
            .into_keys()
            .filter(|&id| lists::<S>(clauses, SHARING, &self.survey.variables[id].name))
            .collect()
    }

    /// Why the loop's iterations may depend on each other, and where.
    pub(super) fn obstacle(&self, shared: &Loop, clauses: &[Clause<S::Expr>]) -> Option<(Span, String)> {
        let (variables, settled) = (&self.survey.variables, self.settled(clauses, shared));
        let text = |span: Span| self.unit.source.slice(span).split_whitespace().collect::<Vec<_>>().join(" ");
        let (assigned, places) = (written(&shared.body), named(&shared.body));
        if let Some(jump) = jump_out(&shared.body, Some(shared.span)) {
            return Some((jump, format!("`{}` may leave it", text(jump))));
        }
        let mut steering = shared.counters.iter().map(|counter| &counter.variable).chain(&shared.bounds_read);
        if let Some(id) = steering.find(|id| assigned.contains(id)) {
            return Some((
                places.get(id).copied().unwrap_or(shared.span),
                format!("it changes `{}`", variables[*id].name),
            ));
        }
        let all = accesses(&shared.body);
        for &id in shared.bounds_read.iter().filter(|_| shared.rereads_bounds) {
            if let Some(write) = other_names(id, &all, variables).into_iter().find(|it| it.writes()) {
                return Some((write.span, format!("`{}` may be its bound `{}`", text(write.span), variables[id].name)));
            }
        }
        for (id, role) in roles(shared, variables).into_iter().filter(|(id, _)| !settled.contains(id)) {
            let (name, is_needed) = (&variables[id].name, self.keeps_scalars() && self.survey.is_live(id, shared.span));
            match role {
                Role::Carried(span) => {
                    return Some((span, format!("`{name}` carries a value from one iteration to the next")));
                }
                Role::Returned => return Some((places[&id], format!("a procedure may change `{name}`"))),
                Role::Temporary { is_always_written: false } | Role::Output { is_always_written: false }
                    if is_needed =>
                {
                    return Some((places[&id], format!("only some iterations set `{name}`, and it may be used later")));
                }
                _ => {}
            }
        }
        Some(match conflict(shared, variables, &settled)? {
            Conflict::Accesses(write, other) if write == other => {
                (write, format!("several iterations may write `{}`", text(write)))
            }
            Conflict::Accesses(write, other) => {
                (other, format!("`{}` may be what another iteration writes as `{}`", text(other), text(write)))
            }
            Conflict::Aliases(write, other) => (other, format!("`{}` and `{}` may overlap", text(write), text(other))),
            Conflict::Opaque(span) => (span, format!("the effects of `{}` are not known", text(span))),
        })
    }

    /// Whether what the region leaves in a scalar can be seen afterwards, or by its own later statements.
    fn keeps_scalars(&self) -> bool {
        !self.region.is_lone_loop || matches!(self.region.kind, Some(Acc::Kernels | Acc::Concurrent))
    }

    /// Tests the loop if its clauses leave that open, and says so if it fails.
    pub(super) fn may_share(&mut self, candidate: &mut Candidate<S>) -> bool {
        let is_tested = candidate.says(Auto) || self.region.kind == Some(Acc::Kernels) && !candidate.says(Independent);
        if candidate.says(Seq) || !is_tested {
            return !candidate.says(Seq);
        }
        for depth in 0..candidate.depth().unwrap_or(usize::MAX) {
            let span = at_depth::<S>(&mut candidate.stmt, depth).map(|level| S::span(level));
            let Some(level) = span.and_then(|span| self.survey.counted_loop(span)) else { return false };
            if let Some((span, why)) = self.obstacle(level, &candidate.clauses) {
                let line = self.unit.source.locate(level.span).line;
                let message = format!("the loop at line {line} runs in order, since {why}");
                let fault = Fault::new("loop-in-order", span, message);
                self.unit.report(
                    Severity::Remark,
                    fault.with_note("if its iterations are independent, say `loop independent`"),
                );
                return false;
            }
        }
        true
    }

    /// The clauses that the loop's scalars need, beyond those that it has.
    pub(super) fn implied(
        &self,
        shared: &Loop,
        clauses: &[Clause<S::Expr>],
        among_gangs: bool,
    ) -> Vec<Clause<S::Expr>> {
        let (variables, settled, span) = (&self.survey.variables, self.settled(clauses, shared), shared.span);
        let mut implied = Vec::new();
        for (id, role) in roles(shared, variables).into_iter().filter(|(id, _)| !settled.contains(id)) {
            let is_live = self.survey.is_live(id, span);
            // On `parallel`, each gang has its own copy of a scalar unless a clause says otherwise.
            let is_own = among_gangs && !matches!(self.region.kind, Some(Acc::Kernels | Acc::Concurrent));
            let mut found = clause(Private, &[], self.items([id], span), span);
            match role {
                Role::Temporary { .. } | Role::Output { .. } if !is_live => {}
                Role::Temporary { is_always_written: true } | Role::Output { is_always_written: true } if !is_own => {
                    found.kind = Lastprivate;
                }
                Role::Temporary { .. } => {}
                Role::Returned => found.kind = Firstprivate,
                Role::Carried(_) if is_set_first(shared, id) => found.kind = Firstprivate,
                Role::Reduction(operator) if !is_own || self.is_in_data_clause(id, &self.region.maps) => {
                    (found.kind, found.identifier) = (Reduction, Some(operator.into()))
                }
                _ => continue,
            }
            implied.push(found);
        }
        implied
    }

    /// A loop with no directive leaves its counter as the serial program would.
    pub(super) fn last_counters(&self, shared: &Loop) -> Clause<S::Expr> {
        let counters = shared.counters.iter().map(|counter| counter.variable);
        let live = counters.filter(|&id| self.survey.is_live(id, shared.span));
        clause(Lastprivate, &[], self.items(live, shared.span), shared.span)
    }

    /// The reductions, named within the loop or around it, that span all its iterations.
    pub(super) fn spanning(&self, shared: &Loop, stmt: &S::Stmt, among_gangs: bool) -> Vec<Clause<S::Expr>> {
        let (variables, roles) = (&self.survey.variables, roles(shared, &self.survey.variables));
        let mut inner = Vec::new();
        S::walk(stmt, &mut |it| inner.extend(S::directive(it).into_iter().flat_map(|it| it.all(Reduction)).cloned()));
        let accumulated = roles.iter().filter(|(_, role)| matches!(role, Role::Reduction(_))).map(|(&id, _)| id);
        let keep = |mut clause: Clause<S::Expr>, wanted: &BTreeSet<VariableId>| {
            let is_wanted = |name: &str| wanted.iter().any(|&id| variables[id].name == name);
            clause.items.retain(|item| S::root(item).is_some_and(|(name, _)| is_wanted(&name)));
            clause
        };
        let accumulated: BTreeSet<_> = accumulated.collect();
        let mut changed: BTreeSet<_> =
            accesses(&shared.body).iter().filter(|it| it.writes()).map(|it| it.variable).collect();
        changed.retain(|id| {
            !matches!(roles.get(id), Some(Role::Temporary { .. })) && named(&shared.body).contains_key(id)
        });
        let outer = self.region.reductions.iter().filter(|_| !among_gangs || !self.region.is_lone_loop);
        inner.into_iter().map(|it| keep(it, &accumulated)).chain(outer.map(|it| keep(it.clone(), &changed))).collect()
    }
}

//! `parallel` and `serial`, and the data rules of every compute construct.

use ompc_dependence::{Class, VariableId, accesses, named};
use ompc_parse::directive::ClauseKind::*;
use ompc_parse::directive::{Acc, Clause, Directive, Leaf};
use ompc_source::Span;

use super::loops::{Candidate, is_loop_clause, whole_variables};
use super::{Parts, Rewriter, Runners, SHARING, Shell, Syntax, clause, lists, merge};

/// The compute construct being rewritten.
pub(super) struct Region<S: Syntax> {
    /// `None` in OpenMP's own code.
    pub kind: Option<Acc>,
    /// It holds nothing but the loop in hand.
    pub is_lone_loop: bool,
    pub is_in_loop: bool,
    pub has_private_arrays: bool,
    pub has_gang_loop: bool,
    /// Its own data clauses.
    pub maps: Vec<Clause<S::Expr>>,
    /// Those around this point.
    pub reductions: Vec<Clause<S::Expr>>,
    pub gang_reductions: Vec<Clause<S::Expr>>,
    /// What the loops of a single gang reduce into.
    pub results: Vec<S::Expr>,
    /// Of the variables of its DO CONCURRENT loops.
    pub declarations: Vec<S::Stmt>,
}

impl<S: Syntax> Region<S> {
    pub fn new(kind: Option<Acc>) -> Self {
        let (is_lone_loop, is_in_loop, has_private_arrays, has_gang_loop) = (false, false, false, false);
        let (reductions, gang_reductions, results, declarations) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        Region {
            kind,
            is_lone_loop,
            is_in_loop,
            has_private_arrays,
            has_gang_loop,
            maps: Vec::new(),
            reductions,
            gang_reductions,
            results,
            declarations,
        }
    }
}

/// Makes the `loop` of a combined construct one of its own.
pub(super) fn separate_loop<S: Syntax>(parts: &mut Parts<S>) {
    if !parts.directive.has(Leaf::AccLoop) {
        return;
    }
    let (own, rest) = std::mem::take(&mut parts.directive.clauses).into_iter().partition(|it| is_loop_clause(it.kind));
    parts.directive.clauses = rest;
    let directive =
        Directive { acc: Some(Acc::Loop), clauses: own, ..Directive::new(vec![Leaf::AccLoop], parts.directive.span) };
    let body = std::mem::take(&mut parts.body);
    parts.body = vec![S::close(Parts { shell: parts.shell, directive, body })];
}

impl<S: Syntax> Rewriter<'_, '_, S> {
    pub(super) fn parallel(&mut self, mut parts: Parts<S>) -> S::Stmt {
        let (span, is_serial) = (parts.shell.span, parts.directive.acc == Some(Acc::Serial));
        separate_loop(&mut parts);
        let Parts { shell, mut directive, mut body } = parts;
        self.region = Region::new(directive.acc);
        let (mut sharing, mut clauses): (Vec<_>, Vec<_>) =
            std::mem::take(&mut directive.clauses).into_iter().partition(|clause| SHARING.contains(&clause.kind));
        self.region.maps = clauses.iter().filter(|clause| clause.kind == Map).cloned().collect();
        let behind_pointers = sharing.iter().filter(|it| it.kind == Firstprivate).flat_map(|it| &it.items);
        let sources = behind_pointers.filter(|item| S::private_item(item).1).cloned().collect();
        clauses.push(clause(Map, &["firstprivate", "implicit"], sources, directive.span));
        let is_private =
            |id: &VariableId| lists::<S>(&sharing, &[Private, Firstprivate], &self.survey.variables[*id].name);
        let mut private = named(self.survey.statement(span)).into_keys().filter(is_private);
        self.region.has_private_arrays = private.any(|id| !self.survey.variables[id].class.is_scalar());
        self.region.reductions = sharing.iter().filter(|clause| clause.kind == Reduction).cloned().collect();

        let is_one =
            |clause: &Clause<S::Expr>| clause.kind == NumTeams && clause.value.as_ref().and_then(S::literal) == Some(1);
        let lone = self.lone_loop(&body).filter(|it| !is_serial && it.shell.is_some() && !clauses.iter().any(is_one));
        self.region.is_lone_loop = lone.is_some();
        directive.leaves = vec![Leaf::Target, Leaf::Teams];
        if let Some(candidate) = lone.and_then(|mut it| self.may_share(&mut it).then_some(it)) {
            // With nothing for gangs to repeat, their number is only a hint.
            clauses.retain(|clause| clause.kind != NumTeams);
            let mut candidate = candidate;
            merge::<S>(&mut candidate.clauses, sharing.iter().filter(|clause| clause.kind == Reduction).cloned());
            let shared = self.share(candidate, Runners::Gangs, true);
            directive.leaves.extend(shared.leaves);
            (sharing, body) = ([shared.clauses, sharing].concat(), vec![shared.stmt]);
        } else {
            self.region.is_lone_loop = false;
            self.device_block(&mut body, if is_serial { Runners::Thread } else { Runners::Gangs });
            self.reduce_for_region(&mut sharing, &mut clauses, span);
            if !self.region.has_gang_loop && !clauses.iter().any(|clause| clause.kind == NumTeams) {
                clauses.push(Clause {
                    value: Some(S::integer(1, directive.span)),
                    ..Clause::new(NumTeams, directive.span)
                });
            }
        }
        merge::<S>(&mut clauses, sharing.into_iter().map(whole_variables::<S>));
        self.add_implied_data(&mut clauses, span, directive.span);
        self.finish(Parts { shell, directive: Directive { clauses, ..directive }, body })
    }

    pub(super) fn finish(&mut self, mut parts: Parts<S>) -> S::Stmt {
        parts
            .directive
            .clauses
            .retain(|clause| clause.kind != Default && !(clause.kind == Map && clause.items.is_empty()));
        S::declaring(std::mem::take(&mut self.region.declarations), S::close(parts))
    }

    pub(super) fn lone_loop(&mut self, body: &[S::Stmt]) -> Option<Candidate<S>> {
        let [only] = body.iter().filter(|stmt| !S::is_inert(stmt)).collect::<Vec<_>>()[..] else { return None };
        let candidate = self.candidate(only.clone());
        (candidate.shell.is_some() || self.survey.counted_loop(S::span(&candidate.stmt)).is_some()).then_some(candidate)
    }

    /// What the region's loops reduce into is the host's variable, unless the region has its own.
    fn reduce_for_region(
        &mut self,
        sharing: &mut Vec<Clause<S::Expr>>,
        clauses: &mut Vec<Clause<S::Expr>>,
        span: Span,
    ) {
        let outside = named(self.survey.statement(span));
        let is_outside = |item: &S::Expr| {
            S::root(item).is_some_and(|(name, _)| outside.keys().any(|&id| self.survey.variables[id].name == *name))
        };
        for mut reduction in std::mem::take(&mut self.region.gang_reductions) {
            reduction.items.retain(is_outside);
            merge::<S>(sharing, [reduction]);
        }
        let is_alone = !self.region.has_gang_loop && !clauses.iter().any(|clause| clause.kind == NumTeams);
        for item in std::mem::take(&mut self.region.results).into_iter().filter(|item| is_alone && is_outside(item)) {
            let name = S::root(&item).unwrap_or_default().0;
            if !lists::<S>(sharing, SHARING, &name) && !lists::<S>(clauses, &[Map], &name) {
                clauses.push(clause(Map, &["tofrom", "implicit"], vec![item], span));
            }
        }
    }

    /// Whether a data clause around this point, or among `clauses`, names the variable.
    pub(super) fn is_in_data_clause(&self, id: VariableId, clauses: &[Clause<S::Expr>]) -> bool {
        let variable = &self.survey.variables[id];
        let names = |name: &String| lists::<S>(&self.visible, &[Map], name) || lists::<S>(clauses, &[Map], name);
        names(&variable.name) || variable.block.as_ref().is_some_and(|block| names(&block.name))
    }

    /// Writes out what the constructs around the code at `span` say of its variables.
    pub(super) fn add_implied_data(&self, clauses: &mut Vec<Clause<S::Expr>>, span: Span, directive: Span) {
        let effects = self.survey.statement(span);
        let default = clauses.iter().chain(self.visible.iter().rev()).find(|clause| clause.kind == Default);
        let are_present = default.is_some_and(|clause| clause.says("present"));
        let all = accesses(effects);
        let passed: Vec<_> = all.iter().filter(|it| it.is_passed && it.writes()).map(|it| it.variable).collect();
        // `default` says nothing of what only an internal procedure names.
        let is_named_here = |id| all.iter().any(|it| it.variable == id && span.contains(it.name_span));
        for id in named(effects).into_keys() {
            let variable = &self.survey.variables[id];
            let is_named = |name| lists::<S>(clauses, &[SHARING, &[Map, HasDeviceAddr]].concat(), name);
            if variable.is_resident
                || is_named(&variable.name)
                || variable.block.as_ref().is_some_and(|block| is_named(&block.name))
            {
                continue;
            }
            let (kind, words): (_, &[_]) = match variable.class {
                _ if lists::<S>(&self.visible, &[HasDeviceAddr], &variable.name) => (HasDeviceAddr, &[]),
                class if class.is_scalar() && self.is_in_data_clause(id, &[]) => (Map, &["tofrom", "implicit"]),
                Class::Scalar if passed.contains(&id) && self.region.kind != Some(Acc::Kernels) => (Firstprivate, &[]),
                Class::Array if are_present && is_named_here(id) => (Map, &["present", "tofrom", "implicit"]),
                _ => continue,
            };
            clauses.push(clause(kind, words, self.items([id], span), directive));
        }
    }

    /// A region around statements that have no directive of their own, which starts at `gap`.
    pub(super) fn made_region(kind: Acc, leaves: &[Leaf], gap: Span, body: Vec<S::Stmt>) -> Parts<S> {
        let shell = Shell::new(body.iter().map(S::span).fold(gap, Span::to));
        Parts {
            shell,
            directive: Directive { acc: Some(kind), ..Directive::new([&[Leaf::Target], leaves].concat(), gap) },
            body,
        }
    }
}

//! Loops in device code: who shares them, and how far they collapse.

use ompc_dependence::{Loop, Node, VariableId, jump_out, named, walk, written};
use ompc_parse::directive::{Acc, Clause, ClauseKind, Directive, Leaf};
use ompc_source::{Fault, Span};

use super::{Parts, Rewriter, Runners, SHARING, Shell, Syntax, clause, holds, lists, merge};
use ClauseKind::*;

/// A loop with the clauses that apply to it, whether or not a directive gave them.
pub(super) struct Candidate<S: Syntax> {
    pub shell: Option<Shell>,
    /// Of its directive, or else of itself.
    pub span: Span,
    pub clauses: Vec<Clause<S::Expr>>,
    pub stmt: S::Stmt,
}

impl<S: Syntax> Candidate<S> {
    pub fn says(&self, kind: ClauseKind) -> bool {
        self.clauses.iter().any(|clause| clause.kind == kind)
    }

    /// How many loops its clauses name, if that is plain to see.
    pub fn depth(&self) -> Option<usize> {
        self.clauses.iter().try_fold(1, |depth, clause| match clause.kind {
            Collapse => Some(S::literal(clause.value.as_ref()?)?.max(depth)),
            Sizes => Some(clause.words.len().max(depth)),
            _ => Some(depth),
        })
    }
}

/// A loop that is shared out.
pub(super) struct Shared<S: Syntax> {
    pub leaves: Vec<Leaf>,
    pub clauses: Vec<Clause<S::Expr>>,
    pub stmt: S::Stmt,
}

pub(super) fn is_loop_clause(kind: ClauseKind) -> bool {
    matches!(kind, Collapse | Sizes | Gang | Worker | Vector | Seq | Independent | Auto | Private | Reduction)
}

pub(super) fn at_depth<S: Syntax>(stmt: &mut S::Stmt, depth: usize) -> Option<&mut S::Stmt> {
    (0..depth).try_fold(stmt, |outer, _| S::sole_inner(outer))
}

impl<S: Syntax> Rewriter<'_, '_, S> {
    pub(super) fn device_block(&mut self, block: &mut Vec<S::Stmt>, runners: Runners) {
        *block = std::mem::take(block).into_iter().flat_map(|stmt| self.device_statement(stmt, runners)).collect();
    }

    /// Takes off a statement its `loop` directives, and any of OpenMP's that a code for both models has there.
    pub(super) fn candidate(&mut self, stmt: S::Stmt) -> Candidate<S> {
        let span = S::span(&stmt);
        let is_removed = |it: &Directive<S::Expr>| it.has(Leaf::AccLoop) || it.acc.is_none() && it.takes_loop();
        if !S::directive(&stmt).is_some_and(is_removed) {
            let mut clauses = S::locality(&stmt).unwrap_or_default();
            clauses.extend(S::locality(&stmt).map(|_| Clause::new(Independent, span)));
            return Candidate { shell: None, span, clauses, stmt };
        }
        let mut parts = match S::open(stmt.clone()) {
            Ok(parts) if parts.body.len() == 1 => parts,
            _ => return Candidate { shell: None, span, clauses: Vec::new(), stmt },
        };
        let mut inner = self.candidate(parts.body.remove(0));
        if parts.directive.acc.is_some() || self.region.kind.is_none() {
            parts.directive.fault.into_iter().for_each(|fault| self.unit.error(fault));
            merge::<S>(&mut parts.directive.clauses, inner.clauses);
            (inner.clauses, inner.span, inner.shell) =
                (parts.directive.clauses, parts.directive.span, Some(parts.shell));
        }
        inner
    }

    pub(super) fn device_statement(&mut self, stmt: S::Stmt, runners: Runners) -> Vec<S::Stmt> {
        let mut candidate = self.candidate(stmt);
        if let Some(directive) = S::directive(&candidate.stmt) {
            let is_stacked = directive.has(Leaf::Atomic) && count::<S>(&candidate.stmt, Leaf::Atomic) > 1;
            let is_foreign = directive.acc.is_none() && !directive.has(Leaf::Atomic);
            if directive.has(Leaf::AccCompute) {
                self.unit.error(Fault::unsupported(directive.span, "a compute construct within device code"));
            } else if is_stacked || is_foreign {
                let mut body = S::open(candidate.stmt).map_or(Vec::new(), |parts| parts.body);
                self.device_block(&mut body, runners);
                return body;
            }
        }
        let (span, shell) = (candidate.span, candidate.shell.unwrap_or(Shell::new(S::span(&candidate.stmt))));
        let is_offered = candidate.shell.is_some() || self.region.kind == Some(Acc::Kernels);
        let shared = match runners != Runners::Thread && is_offered && self.may_share(&mut candidate) {
            true => self.share(candidate, runners, false),
            false => match self.in_order(candidate, runners) {
                Shared { clauses, stmt, .. } if clauses.is_empty() => return vec![stmt],
                scope => scope,
            },
        };
        let directive =
            Directive { acc: Some(Acc::Loop), clauses: shared.clauses, ..Directive::new(shared.leaves, span) };
        vec![S::close(Parts { shell, directive, body: vec![shared.stmt] })]
    }

    /// A task, which runs at once, gives the loop its private variables.
    pub(super) fn in_order(&mut self, mut candidate: Candidate<S>, runners: Runners) -> Shared<S> {
        S::each_block(&mut candidate.stmt, &mut |block| self.device_block(block, runners));
        self.note_reductions(&candidate.clauses);
        let is_own = |clause: &Clause<S::Expr>| clause.kind == Private && candidate.shell.is_some();
        let mut clauses = Vec::new();
        merge::<S>(&mut clauses, candidate.clauses.iter().filter(|it| is_own(it)).cloned().map(whole_variables::<S>));
        clauses.extend((!clauses.is_empty()).then(|| clause(Default, &["shared"], Vec::new(), candidate.span)));
        Shared { leaves: vec![Leaf::Task], clauses, stmt: candidate.stmt }
    }

    pub(super) fn items(&self, variables: impl IntoIterator<Item = VariableId>, within: Span) -> Vec<S::Expr> {
        let places = named(self.survey.statement(within));
        variables
            .into_iter()
            .filter_map(|id| Some(S::name(&self.survey.variables[id].name, *places.get(&id)?)))
            .collect()
    }

    /// Collapses into the loop those that are perfectly nested in it and independent. Gives how many there then are.
    fn join(&mut self, candidate: &mut Candidate<S>, outer: &Loop, mut depth: usize) -> usize {
        let mut changed = written(&outer.body);
        changed.extend(outer.counters.iter().map(|counter| counter.variable));
        while let Some(slot) = at_depth::<S>(&mut candidate.stmt, depth) {
            let is_openmp = self.region.kind.is_none();
            let is_loop = |it: &Directive<S::Expr>| it.leaves == [Leaf::Loop] && it.fault.is_none();
            if is_openmp && !S::directive(slot).is_some_and(is_loop) {
                break;
            }
            let mut inner = self.candidate(slot.clone());
            let (Some(level), Some(more)) = (self.survey.counted_loop(S::span(&inner.stmt)), inner.depth()) else {
                break;
            };
            let is_named = |clause: &Clause<S::Expr>, item: &S::Expr| {
                let same: Vec<_> =
                    candidate.clauses.iter().filter(|own| own.identifier == clause.identifier).cloned().collect();
                S::root(item).is_some_and(|(name, _)| lists::<S>(&same, &[Reduction], &name))
            };
            let fits = |clause: &Clause<S::Expr>| match clause.kind {
                Reduction => clause.items.iter().all(|item| is_named(clause, item)),
                Bind => !clause.says("thread"),
                kind => !matches!(kind, Seq | Lastprivate),
            };
            let is_tested = inner.says(Auto)
                || !inner.says(Independent) && (inner.shell.is_none() || self.region.kind == Some(Acc::Kernels));
            // What is private to an outer iteration, all of its inner ones share.
            let is_outer_reduction = |clause: &&Clause<S::Expr>| clause.kind == Reduction;
            let all: Vec<_> =
                candidate.clauses.iter().filter(is_outer_reduction).chain(&inner.clauses).cloned().collect();
            let accumulates = || self.implied(level, &all, false).iter().any(|clause| clause.kind == Reduction);
            let nested =
                (1..more).filter_map(|below| self.survey.counted_loop(S::span(at_depth::<S>(&mut inner.stmt, below)?)));
            let levels: Vec<_> = [level].into_iter().chain(nested).collect();
            let suits =
                |it: &&Loop| it.bounds_read.is_disjoint(&changed) && !(is_tested && self.obstacle(it, &all).is_some());
            if !inner.clauses.iter().all(fits)
                || levels.len() != more
                || !levels.iter().all(suits)
                || jump_out(&level.body, Some(level.span)).is_some_and(|_| is_tested || leaves_outer(level))
                || is_tested && accumulates()
                // Atomics make no conflict, but nothing has said that their order is free.
                || is_tested && inner.shell.is_none() && count::<S>(&inner.stmt, Leaf::Atomic) > 0
                || S::locality(&inner.stmt).is_some() && self.misuse(&mut inner, level).is_some()
            {
                break;
            }
            depth += self.unfold(&mut inner, level).max(more);
            *slot = inner.stmt;
            merge::<S>(&mut candidate.clauses, inner.clauses.into_iter().filter(|clause| clause.kind == Private));
        }
        depth
    }

    /// `is_alone` says that it is all of its region, so that each thread can play a gang.
    pub(super) fn share(&mut self, mut candidate: Candidate<S>, runners: Runners, is_alone: bool) -> Shared<S> {
        let names_threads = candidate.says(Worker) || candidate.says(Vector);
        let among_gangs = runners == Runners::Gangs && (candidate.says(Gang) || !names_threads || is_alone);
        let (span, mut depth) = (candidate.span, candidate.depth());
        if let Some(shared) = self.survey.any_loop(S::span(&candidate.stmt)) {
            let spanning = self.spanning(shared, &candidate.stmt, among_gangs);
            merge::<S>(&mut candidate.clauses, spanning);
            let implied = self.implied(shared, &candidate.clauses, among_gangs);
            merge::<S>(&mut candidate.clauses, implied);
        }
        if let Some(shared) = self.survey.counted_loop(S::span(&candidate.stmt)) {
            if candidate.shell.is_none() {
                merge::<S>(&mut candidate.clauses, [self.last_counters(shared)]);
            }
            let unfolded = self.unfold(&mut candidate, shared);
            depth = depth.map(|depth| self.join(&mut candidate, shared, depth.max(unfolded)));
        }
        let wants_threads = |inner: &Directive<S::Expr>| {
            let is_named = inner.find(Worker).or(inner.find(Vector)).is_some();
            inner.has(Leaf::AccLoop) && inner.find(Seq).is_none() && (is_named || depth == Some(1))
        };
        let nests = among_gangs && !candidate.says(Vector) && holds::<S>(&candidate.stmt, &wants_threads);
        let is_for_gangs = !names_threads && (candidate.says(Gang) || self.region.has_private_arrays);
        let leaves = match among_gangs {
            true if nests || is_alone || is_for_gangs => vec![Leaf::Distribute],
            true => vec![Leaf::Distribute, Leaf::Parallel, Leaf::For],
            false => vec![Leaf::Parallel, Leaf::For],
        };
        let (outer, was_lone) = (self.region.reductions.len(), std::mem::replace(&mut self.region.is_lone_loop, false));
        self.region.reductions.extend(candidate.clauses.iter().filter(|clause| clause.kind == Reduction).cloned());
        let within = if nests { Runners::Gang } else { Runners::Thread };
        let inside = std::mem::replace(&mut self.region.is_in_loop, true);
        S::each_block(&mut candidate.stmt, &mut |block| self.device_block(block, within));
        self.region.reductions.truncate(outer);
        (self.region.is_lone_loop, self.region.is_in_loop) = (was_lone, inside);
        self.region.has_gang_loop |= among_gangs;
        if among_gangs {
            self.region.gang_reductions.extend(candidate.clauses.iter().filter(|it| it.kind == Reduction).cloned());
        } else {
            self.note_reductions(&candidate.clauses);
        }
        let mut clauses = Vec::new();
        let is_kept =
            |clause: &Clause<S::Expr>| SHARING.contains(&clause.kind) || clause.kind == Collapse && depth.is_none();
        merge::<S>(&mut clauses, candidate.clauses.into_iter().filter(is_kept).map(whole_variables::<S>));
        clauses
            .extend(depth.map(|depth| Clause { value: Some(S::integer(depth, span)), ..Clause::new(Collapse, span) }));
        Shared { leaves, clauses, stmt: candidate.stmt }
    }

    /// Outside any shared loop, a reduction's result is the region's.
    fn note_reductions(&mut self, clauses: &[Clause<S::Expr>]) {
        if !self.region.is_in_loop {
            self.region
                .results
                .extend(clauses.iter().filter(|it| it.kind == Reduction).flat_map(|it| it.items.clone()));
        }
    }

    /// In OpenMP code, joins nested `loop` constructs, so that threads run along the innermost.
    pub(super) fn openmp_statement(&mut self, stmt: S::Stmt) -> S::Stmt {
        let takes = |directive: &Directive<S::Expr>| directive.has(Leaf::Loop) && directive.fault.is_none();
        let is_loop = S::directive(&stmt).is_some_and(takes);
        let mut stmt = match S::open(stmt.clone()) {
            Ok(mut parts) if is_loop && parts.body.len() == 1 => {
                let (span, clauses) = (parts.directive.span, std::mem::take(&mut parts.directive.clauses));
                let mut candidate = Candidate::<S> { shell: None, span, clauses, stmt: parts.body.remove(0) };
                merge::<S>(&mut candidate.clauses, S::locality(&candidate.stmt).unwrap_or_default());
                let is_free = !candidate.says(Lastprivate)
                    && (parts.directive.has(Leaf::Teams) || S::locality(&candidate.stmt).is_some());
                self.region = super::compute::Region::new(None);
                let shared = self.survey.counted_loop(S::span(&candidate.stmt)).filter(|_| is_free);
                if let Some((shared, depth)) = shared.zip(candidate.depth()) {
                    let depth = self.unfold(&mut candidate, shared).max(depth);
                    let value = Some(S::integer(self.join(&mut candidate, shared, depth), span));
                    candidate.clauses.retain(|clause| clause.kind != Collapse);
                    candidate.clauses.push(Clause { value, ..Clause::new(Collapse, span) });
                }
                (parts.directive.clauses, parts.body) = (candidate.clauses, vec![candidate.stmt]);
                S::declaring(std::mem::take(&mut self.region.declarations), S::close(parts))
            }
            _ => stmt,
        };
        if !is_loop {
            S::each_block(&mut stmt, &mut |block| {
                *block = std::mem::take(block).into_iter().map(|inner| self.openmp_statement(inner)).collect();
            });
        }
        stmt
    }
}

fn count<S: Syntax>(stmt: &S::Stmt, leaf: Leaf) -> usize {
    let mut count = 0;
    S::walk(stmt, &mut |inner| count += usize::from(S::directive(inner).is_some_and(|it| it.has(leaf))));
    count
}

/// Whether something in the loop's body ends it, or goes on with one around it.
fn leaves_outer(shared: &Loop) -> bool {
    let mut leaves = false;
    walk(&shared.body, &mut |node| {
        leaves |= matches!(*node, Node::Leave { from, ends_loop, .. }
            if from.contains(shared.span) && (ends_loop || from != shared.span));
    });
    leaves
}

/// OpenACC lets a private clause name a section.
pub(super) fn whole_variables<S: Syntax>(mut clause: Clause<S::Expr>) -> Clause<S::Expr> {
    if matches!(clause.kind, Private | Firstprivate) {
        clause.items = clause.items.iter().map(|item| S::private_item(item).0).collect();
    }
    clause
}

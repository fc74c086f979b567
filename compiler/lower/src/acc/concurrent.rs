//! DO CONCURRENT. Its iterations may run in any order, but those that share scratch space may not run at once.

use ompc_dependence::{Class, FirstUse, Loop, Role, fastest_first, roles, scratch_arrays, written};
use ompc_parse::directive::ClauseKind::*;
use ompc_parse::directive::{Acc, Directive, Leaf};
use ompc_source::{Fault, Severity, Span};

use super::compute::Region;
use super::loops::Candidate;
use super::{Parts, Rewriter, Runners, SHARING, Shell, Syntax, clause, lists};

impl<S: Syntax> Rewriter<'_, '_, S> {
    pub(super) fn concurrent(&mut self, stmt: S::Stmt) -> S::Stmt {
        let span = S::span(&stmt);
        let (Some(gap), Some(shared)) = (self.syntax.gap_before(&stmt), self.survey.counted_loop(span)) else {
            self.unit.error(Fault::unsupported(span, "offloading a DO CONCURRENT that shares a line"));
            return stmt;
        };
        self.region = Region::new(Some(Acc::Concurrent));
        let mut candidate = self.candidate(stmt);
        let mut clauses = Vec::new();
        let (leaves, stmt) = match self.misuse(&mut candidate, shared) {
            Some((place, name)) => {
                let message =
                    format!("this DO CONCURRENT runs in order on one thread, since its iterations share `{name}`");
                let note = format!("if each iteration may have its own, add `local({name})`");
                self.unit.report(Severity::Warning, Fault::new("loop-in-order", place, message).with_note(note));
                (Vec::new(), candidate.stmt)
            }
            None => {
                self.region.is_lone_loop = true;
                let shared = self.share(candidate, Runners::Gangs, true);
                clauses = shared.clauses;
                ([&[Leaf::Teams], &shared.leaves[..]].concat(), shared.stmt)
            }
        };
        let is_unsteady = |id: &usize| self.survey.variables[*id].class == Class::UnsteadyScalar;
        let unsteady = written(&shared.body).into_iter().filter(is_unsteady);
        let results = roles(shared, &self.survey.variables).into_keys().chain(unsteady).filter(|&id| {
            let (variable, own) = (&self.survey.variables[id], &SHARING[..SHARING.len() - 1]);
            variable.class.is_scalar() && !variable.is_resident && !lists::<S>(&clauses, own, &variable.name)
        });
        let results = self.items(results.collect::<Vec<_>>(), span);
        clauses.retain(|clause| clause.kind != Shared);
        clauses.push(clause(Map, &["tofrom", "implicit"], results, gap));
        self.add_implied_data(&mut clauses, span, gap);
        let mut parts = Self::made_region(Acc::Concurrent, &leaves, gap, vec![stmt]);
        parts.directive.clauses = clauses;
        self.finish(parts)
    }

    /// Makes the loop's scratch arrays private. Gives a variable that keeps it from running at once, and where.
    pub(super) fn misuse(&self, candidate: &mut Candidate<S>, shared: &Loop) -> Option<(Span, String)> {
        let (variables, settled) = (&self.survey.variables, self.settled(&candidate.clauses, shared));
        for (id, place, first_use) in
            scratch_arrays(shared, variables).into_iter().filter(|it| !settled.contains(&it.0))
        {
            // What is needed afterwards is a result, in which the procedure picks the iteration's own elements.
            if first_use == FirstUse::Passed && self.survey.is_read_elsewhere(id, shared.span) {
                continue;
            }
            if first_use != FirstUse::Filled || !self.survey.is_scratch(id, shared.span) {
                return Some((place, variables[id].name.clone()));
            }
            candidate.clauses.push(clause(Firstprivate, &[], self.items([id], shared.span), place));
        }
        let places = ompc_dependence::named(&shared.body);
        roles(shared, variables).into_iter().filter(|(id, _)| !settled.contains(id)).find_map(|(id, role)| {
            let is_shared = match role {
                Role::Carried(_) => true,
                Role::Temporary { is_always_written: false } => !self.survey.is_scratch(id, shared.span),
                _ => false,
            };
            is_shared.then(|| (places[&id], variables[id].name.clone()))
        })
    }

    /// Makes a DO CONCURRENT plain loops, and gives how many the statement then is.
    pub(super) fn unfold(&mut self, candidate: &mut Candidate<S>, shared: &Loop) -> usize {
        let Some(locality) = S::locality(&candidate.stmt) else { return 1 };
        let (span, mut fresh) = (candidate.span, locality);
        // `local_init` starts afresh in each iteration, where `firstprivate` does once in each thread.
        fresh.retain(|clause| clause.kind == Firstprivate);
        candidate.clauses.retain(|clause| !fresh.iter().any(|own| own.span == clause.span));
        let enclose = |body: Vec<S::Stmt>| {
            let clauses = [fresh.clone(), vec![clause(Default, &["shared"], Vec::new(), span)]].concat();
            let directive = Directive { acc: Some(Acc::Loop), clauses, ..Directive::new(vec![Leaf::Task], span) };
            if fresh.is_empty() {
                body
            } else {
                vec![S::close(Parts { shell: Shell::new(Span::default()), directive, body })]
            }
        };
        self.region.declarations.extend(S::unfold(&mut candidate.stmt, &fastest_first(shared), &enclose));
        let counter =
            |counter: &ompc_dependence::Counter| S::name(&self.survey.variables[counter.variable].name, counter.span);
        super::merge::<S>(
            &mut candidate.clauses,
            [clause(Private, &[], shared.counters.iter().map(counter).collect(), span)],
        );
        shared.counters.len()
    }
}

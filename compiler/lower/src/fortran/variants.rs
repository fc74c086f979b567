//! `metadirective` and `declare variant`. A region is lowered once for all devices, so it may branch on their kind.

use std::cmp::Reverse;

use ompc_abi::device_kind::ANY;
use ompc_ir::{self as ir, ExprId, Query, Type};
use ompc_parse::directive::{ClauseKind, Leaf};
use ompc_parse::fortran::ast::{self, Construct, Detail, Directive, Stmt, Trait};
use ompc_source::{Fault, Span};

use super::call::{Actual, Procedure};
use super::{Lowering, Value};
use crate::Result;
use crate::omp::{below_teams, lower_construct, on_host, selector};
use crate::plan::HostValue;

type Lower<'x, L, T> = &'x mut dyn FnMut(&mut L, Option<T>) -> Result<()>;

fn with_selectors(choices: &[(Vec<Trait>, Option<Directive>)]) -> Vec<(&[Trait], Option<&Directive>)> {
    choices.iter().map(|(traits, chosen)| (&traits[..], chosen.as_ref())).collect()
}

impl<'a> Lowering<'_, 'a> {
    /// The choices that may apply here, best first, each with the condition under which it does.
    /// With `target`, the host evaluates the conditions before that region starts.
    fn ranked<T>(
        &mut self,
        choices: Vec<(&'a [Trait], T)>,
        target: Option<&'a Directive>,
        span: Span,
    ) -> Result<Vec<(ExprId, T)>> {
        let b = self.b();
        let nesting =
            [&[Leaf::Target], self.cx.nesting.strip_prefix(&[Leaf::Target]).unwrap_or(&self.cx.nesting)].concat();
        let mut ranked = Vec::new();
        for (traits, choice) in choices {
            let Some(found) = selector::evaluate(|property| self.tree.text(property.span), traits, &nesting) else {
                continue;
            };
            if found.target.is_some() {
                return Err(Fault::unsupported(span, "a `target_device` selector in device code"));
            }
            let kind = match target {
                Some(target) => {
                    let device = target.value(ClauseKind::Device).map(|number| self.host_text(number));
                    self.cx.site(span)?.kernel_value("device_kind", Type::I32, HostValue::DeviceKind(device))
                }
                None => b.push(ir::Expr::Query(Query::DeviceKind)),
            };
            let is_kind = b.nonzero(b.and(kind, b.i32(found.kinds as i32)));
            let mut applies = if found.kinds == ANY { b.truth(true) } else { is_kind };
            for condition in found.conditions {
                let holds = if target.is_some()
                    && self.statically(|this| this.condition(condition).map(|it| this.cx.b.as_int(it)))?.is_none()
                {
                    let value = HostValue::Truth(self.host_text(condition));
                    b.nonzero(self.cx.site(span)?.kernel_value("condition", Type::I32, value))
                } else {
                    self.condition(condition)?
                };
                applies = b.and(applies, holds);
            }
            let score = found.scores.into_iter().try_fold(found.score, |sum, score| {
                self.constant_integer(score).map(|score| sum.saturating_add(score))
            })?;
            ranked.push(((traits.is_empty(), Reverse(score)), applies, choice));
        }
        ranked.sort_by_key(|choice| choice.0);
        Ok(ranked.into_iter().map(|(_, applies, choice)| (applies, choice)).collect())
    }

    /// Lowers the first choice that applies, or `None` where none does.
    fn first_of<T: Clone>(&mut self, choices: &[(ExprId, T)], lower: Lower<Self, T>) -> Result<()> {
        let (b, Some(((applies, choice), rest))) = (self.b(), choices.split_first()) else { return lower(self, None) };
        match b.as_int(*applies) {
            Some(0) => self.first_of(rest, lower),
            Some(_) => lower(self, Some(choice.clone())),
            None => {
                b.branch(
                    *applies,
                    b.block(|| lower(self, Some(choice.clone())))?,
                    b.block(|| self.first_of(rest, lower))?,
                );
                Ok(())
            }
        }
    }

    /// Nothing may come between `target` and `teams`, so the host chooses, and asks for one team if it chooses none.
    pub fn teams_of_choices(&mut self, target: &'a Directive, construct: &'a Construct) -> Result<Option<[ExprId; 2]>> {
        let (b, Some(Detail::Choices(choices))) = (self.b(), &construct.detail) else { return Ok(None) };
        if !choices.iter().flat_map(|(_, chosen)| chosen).any(|chosen| chosen.first() == Leaf::Teams) {
            return Ok(None);
        }
        let ranked = self.ranked(with_selectors(choices), Some(target), construct.directive.span)?;
        let mut sizes = [b.i32(1), b.i32(0)];
        for &(applies, chosen) in ranked.iter().rev() {
            let teams = chosen.filter(|chosen| chosen.first() == Leaf::Teams);
            if let Some(clause) = teams
                .filter(|teams| teams.condition(Leaf::Teams).is_some())
                .and_then(|teams| teams.find(ClauseKind::If))
            {
                return Err(Fault::unsupported(clause.span, "`if` on the `teams` of a `metadirective`"));
            }
            let clauses = [(ClauseKind::NumTeams, i32::from(teams.is_none())), (ClauseKind::ThreadLimit, 0)];
            for (size, (kind, default)) in sizes.iter_mut().zip(clauses) {
                let given = teams.and_then(|teams| teams.value(kind));
                let own = given.map_or(Ok(b.i32(default)), |given| on_host(self, kind.spelling(), given))?;
                *size = b.select(applies, own, *size);
            }
        }
        self.chosen_on_host = Some(ranked);
        Ok(Some(sizes))
    }

    pub fn metadirective(
        &mut self,
        choices: &'a [(Vec<Trait>, Option<Directive>)],
        body: Option<&'a [Stmt]>,
        span: Span,
    ) -> Result<()> {
        let starts_teams = self.chosen_on_host.is_some();
        let choices =
            self.chosen_on_host.take().map_or_else(|| self.ranked(with_selectors(choices), None, span), Ok)?;
        self.first_of(&choices, &mut |this, chosen| {
            // Each copy of the body has its own labels.
            ast::walk(body.unwrap_or_default(), &mut |stmt| {
                _ = stmt.label.map(|label| this.function.labels.remove(&label))
            });
            match chosen.flatten() {
                Some(directive) if starts_teams && directive.first() == Leaf::Teams => {
                    directive.check().and_then(|()| below_teams(this, directive, body.unwrap_or_default()))
                }
                Some(directive) if !directive.stands_alone() => lower_construct(this, directive, body),
                alone => alone
                    .map_or(Ok(()), |directive| lower_construct(this, directive, None))
                    .and_then(|()| this.block(body.unwrap_or_default())),
            }
        })
    }

    /// Calls `base`, or the variant of it that applies here.
    pub fn call_variant(
        &mut self,
        base: &Procedure,
        actuals: Vec<Option<Actual>>,
        span: Span,
    ) -> Result<Option<Value>> {
        let Some(scope) = base.interface.filter(|_| !self.is_static) else { return self.call(base, actuals, span) };
        let mut variants = Vec::new();
        for construct in self.scopes[scope].declared.clone() {
            if let Some(Detail::Variant(name, traits)) = &construct.detail {
                variants.push((&traits[..], self.within(scope, |this| this.procedure_named(name, false, span))?));
            }
        }
        let (b, choices) = (self.b(), self.ranked(variants, None, span)?);
        if choices.is_empty() {
            return self.call(base, actuals, span);
        }
        let (_, sample) = b.collect(|| self.call(base, actuals.clone(), span))?;
        if sample.as_ref().is_some_and(|value| value.object().is_some()) {
            return Err(Fault::unsupported(span, "a variant of a function whose result is not a number or a logical"));
        }
        let result = sample.map(|value| self.temporary(&value.ty, None, &[], span));
        self.first_of(&choices, &mut |this, variant| match (
            this.call(variant.as_ref().unwrap_or(base), actuals.clone(), span)?,
            &result,
        ) {
            (Some(value), Some(result)) => this.store(result, &value, span),
            _ => Ok(()),
        })?;
        result.map(|result| self.read(&result.into(), span)).transpose()
    }
}

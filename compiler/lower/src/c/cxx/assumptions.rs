//! What the host compiler must confirm of ompc's reading of C++, and what it is left to evaluate.

use ompc_ir::DirectiveKind;
use ompc_parse::Name;
use ompc_parse::c::ast::{Expr, ExprKind, Initializer, NamePastBase, last_word};
use ompc_source::Span;

use crate::Result;
use crate::c::types::{Kind, Length, Rank, Ty};
use crate::c::{Global, Lowering, Mode, Repr, Symbol, Value};
use crate::plan::{Assumption, TypeCheck};

fn fundamental_name(ty: &Ty) -> Option<String> {
    Some(match ty.kind() {
        Kind::Integer(Rank::Bool, _) => "bool".into(),
        Kind::Integer(Rank::Char, true) => "signed char".into(),
        Kind::Integer(..) | Kind::Float(_) | Kind::Complex(_) => ty.to_string(),
        _ => return None,
    })
}

impl<'a> Lowering<'_, 'a> {
    /// `object` is a host expression that ompc takes to have this type.
    pub fn confirm_type(&mut self, ty: &Ty, object: &str, span: Span) -> Result<()> {
        if !self.is_cxx() {
            return self.check_layout(ty, object, span);
        }
        if let Kind::Class { .. } = ty.innermost().kind() {
            return Err(ty.innermost().refusal(span));
        }
        self.assume_type(ty, object, &mut Vec::new(), span)
    }

    /// `seen` has the structs that were gone into, which may point to each other.
    fn assume_type(&mut self, ty: &Ty, object: &str, seen: &mut Vec<Ty>, span: Span) -> Result<()> {
        let assumption = match ty.kind() {
            // No template takes a type of variable size.
            _ if ty.is_variably_modified() => None,
            _ if ty.enumeration.is_some() => Some(Assumption::Enum),
            Kind::Pointer(_) => Some(Assumption::Pointer),
            Kind::Array(_, Length::Fixed(count @ 1..)) => Some(Assumption::Array(*count)),
            Kind::Record(record)
                if record.layout(span).is_err() || record.completed_at.get() > self.cx.site(span)?.host.span.start =>
            {
                return Ok(());
            }
            Kind::Record(_) => Some(Assumption::Record { is_plain: super::unmakeable(ty, span).is_none() }),
            _ => fundamental_name(ty).map(Assumption::Exactly),
        };
        assumption.into_iter().for_each(|assumption| self.assume(object, assumption));
        match ty.kind() {
            Kind::Pointer(inner) | Kind::Array(inner, _) => {
                self.assume_type(inner, &format!("{object}[0]"), seen, span)
            }
            Kind::Record(record) if !seen.iter().any(|other| other.is_compatible(&ty.unqualified())) => {
                seen.push(ty.unqualified());
                self.check_layout(ty, object, span)?;
                let members = record.layout(span)?.members.iter().filter(|member| member.bits.is_none());
                members
                    .filter_map(|member| Some((member.name.as_ref()?, &member.ty)))
                    .try_for_each(|(name, ty)| self.assume_type(ty, &format!("{object}.{name}"), seen, span))
            }
            _ if ty.enumeration.is_some() => self.check_layout(ty, object, span),
            _ => Ok(()),
        }
    }

    fn assume(&mut self, object: &str, assumption: Assumption) {
        let check = TypeCheck { object: object.to_string(), assumption };
        if let Some(site) = self.cx.site.as_mut().filter(|site| !site.host.type_checks.contains(&check)) {
            site.host.type_checks.push(check);
        }
    }

    /// Whether the directive's own place in the host source sees this variable.
    fn is_host_variable(&self, name: &Name) -> bool {
        self.is_cxx()
            && self.mode == Mode::Device
            && !self.dry
            && self.cx.site.is_some()
            && matches!(self.lookup(name), Some(Symbol::Host { .. } | Symbol::Global))
    }

    /// For one whose value the kernel never gets.
    pub fn confirm_host_variable(&mut self, name: &Name, ty: &Ty, span: Span) -> Result<()> {
        if self.is_host_variable(name) { self.confirm_type(ty, name, span) } else { Ok(()) }
    }

    pub fn confirm_constant(&mut self, name: &Name, value: &Value, span: Span) {
        if !self.is_host_variable(name) {
            return;
        }
        // As the user spelt it, so that a name that ompc found in the wrong scope shows.
        let spelling = self.text(span).trim_matches(['(', ')', ' ']);
        let object = if last_word(spelling) == last_word(name) && !spelling.contains('\n') { spelling } else { name }
            .to_string();
        let known = if let Repr::Scalar(scalar) = value.repr {
            self.cx.b.as_int(self.index(value.clone(), span).unwrap_or(scalar))
        } else {
            None
        };
        known
            .filter(|_| value.ty.is_integer())
            .into_iter()
            .for_each(|known| self.assume(&object, Assumption::Value(known)));
        self.assume_type(&value.ty, &object, &mut Vec::new(), span).unwrap_or_default();
    }

    /// The sites from `first` on are those of the function at `body`, whose class may have a base that was not read.
    pub fn confirm_nothing_is_inherited(&mut self, body: Span, first: usize) {
        for NamePastBase { name, word, base } in self.tree.names_past_bases.iter().filter(|it| body.contains(it.word)) {
            // These also shape the declarations and clauses before a region.
            let is_folded =
                self.named_constant(name).is_some() || matches!(self.lookup(name), Some(Symbol::Typedef(_)));
            let is_known =
                self.lookup(name).is_some() || name.contains("::") || !self.overloads.namesakes(name).is_empty();
            let assumption = Assumption::NoMemberOf(self.text(*base).to_string());
            let check = TypeCheck { object: self.text(*word).to_string(), assumption };
            let unit = &mut *self.cx.unit;
            for site in &mut unit.plan.sites[first..] {
                let is_region = matches!(unit.module.directives[site.directive].kind, DirectiveKind::Target(_));
                let is_inside = is_region && word.start >= site.directive_span.end && site.span.contains(*word);
                if (is_inside && is_known || is_folded && word.start < site.span.end)
                    && !site.type_checks.contains(&check)
                {
                    site.type_checks.push(check.clone());
                }
            }
        }
    }

    /// A list item's first element, whose size ompc takes from its type. A section of objects is copied as bytes.
    pub fn confirm_item(&mut self, ty: &Ty, first: &str, is_whole: bool, span: Span) -> Result<()> {
        match ty.innermost().kind() {
            Kind::Class { .. } if is_whole || super::element_of(ty.innermost()).is_some() => {
                Err(ty.innermost().refusal(span))
            }
            Kind::Record(record) if self.is_cxx() && super::is_opaque(ty) => record.layout(span).map(drop),
            _ if self.is_cxx()
                && ty.scalar().is_some()
                && self.cx.site(span)?.open_loop.is_none()
                && self.cx.site(span)?.host.mapper.is_none() =>
            {
                self.check_layout(&ty.pointee().map_or(ty.clone(), |_| Ty::long()), first, span)
            }
            _ => Ok(()),
        }
    }

    /// The text of a clause's expression that only the host can evaluate, if no code of the region comes before it.
    pub fn clause_for_host(&mut self, expr: &'a Expr) -> Option<String> {
        let start = self.cx.site.as_ref().filter(|_| self.is_cxx())?.host.directive_span.start;
        let is_plain = |line: &str| line.trim_start().starts_with('#') || line.trim().chars().all(|c| c == '{');
        let mut needs_host = false;
        expr.walk(&mut |part| {
            needs_host |= match &part.kind {
                ExprKind::Call(callee, _) => matches!(callee.kind, ExprKind::Member { .. }),
                ExprKind::Name(name) => match self.lookup(name) {
                    Some(Symbol::Host { ty, .. }) => super::is_opaque(ty),
                    symbol => matches!(symbol, Some(Symbol::Member(_) | Symbol::Broken(_))),
                },
                kind => matches!(kind, ExprKind::Refused(_)),
            }
        });
        (needs_host && self.text(Span::new(start, expr.span.start.max(start))).lines().all(is_plain))
            .then(|| self.text(expr.span).to_string())
    }

    /// Whether only the host compiler, or the program as it starts, can work out a variable's first value.
    pub fn is_computed_on_host(&mut self, global: &Global<'a>) -> bool {
        let Some(initializer) = global.initializer.filter(|_| self.is_cxx() && global.constant.is_none()) else {
            return false;
        };
        let locals = self.scopes.split_off(1);
        let is_computed = self.is_computed(initializer);
        self.scopes.extend(locals);
        is_computed
    }

    fn is_computed(&mut self, initializer: &'a Initializer) -> bool {
        let expr = match initializer {
            Initializer::List(entries, _) => return entries.iter().any(|(_, entry)| self.is_computed(entry)),
            Initializer::Expr(Expr { kind: ExprKind::CompoundLiteral(_, inner), .. }) => {
                return self.is_computed(inner);
            }
            Initializer::Expr(expr) => expr,
        };
        let is_constant = |this: &Self, value| matches!(this.cx.b.expr(value), ompc_ir::Expr::Const(..));
        match self.dry_run(|this| this.value(expr)) {
            Ok(Value { ty, .. }) if ty.pointee().is_some() => {
                let mut calls = false;
                expr.walk(&mut |part| calls |= matches!(part.kind, ExprKind::Call(..) | ExprKind::Refused(_)));
                calls
            }
            Ok(Value { repr: Repr::Scalar(value), .. }) => !is_constant(self, value),
            Ok(Value { repr: Repr::Complex(parts), .. }) => {
                !is_constant(self, parts.re) || !is_constant(self, parts.im)
            }
            _ => true,
        }
    }
}

//! `auto` and `decltype`.

use ompc_parse::c::ast::{self, Derived, Expr, ExprKind, Initializer};
use ompc_source::Fault;

use crate::Result;
use crate::c::cxx::Use;
use crate::c::types::{Reference, Ty};
use crate::c::{Evaluated, Lowering, Mode, Symbol};

impl<'a> Lowering<'_, 'a> {
    pub fn deduced_type(&mut self, specifiers: &'a ast::Specifiers, declarator: &'a ast::Declarator) -> Result<Ty> {
        let unknown = || {
            let name = declarator.name.as_deref().unwrap_or_default().trim_start_matches("::");
            Fault::unsupported(declarator.span, format!("working out what `auto` is for `{name}`"))
                .with_note("write the type")
        };
        let Some(Initializer::Expr(value)) = &declarator.initializer else { return Err(unknown()) };
        let ty = self.type_of(value).map_err(|fault| {
            if self.mode == Mode::Host && !matches!(value.kind, ExprKind::Refused(_)) { unknown() } else { fault }
        })?;
        let mut base = match declarator.derived.last() {
            Some(Derived::Reference { .. }) => ty,
            _ => ty.decayed().unqualified(),
        };
        for derived in declarator.derived.iter().rev() {
            base = match derived {
                Derived::Pointer(_) => base.decayed().pointee().ok_or_else(unknown)?.clone(),
                Derived::Reference { .. } => base,
                _ => return Err(unknown()),
            };
        }
        if declarator.derived.is_empty() {
            (base.min_align, base.max_align, base.is_restrict) = (0, 0, false);
        }
        let mut ty = self.declared_type(base.qualified(specifiers.qualifiers), specifiers, declarator, false)?;
        if ty.reference.is_some() && self.is_lvalue(value) {
            ty.reference = Some(Reference::Lvalue);
        }
        Ok(ty)
    }

    fn is_lvalue(&mut self, expr: &'a Expr) -> bool {
        matches!(self.dry_run(|this| this.evaluate(expr, Use::Bound)), Ok(Evaluated::Place(_)))
    }

    pub fn declared_type_of(&mut self, expr: &'a Expr) -> Result<Ty> {
        let (ty, is_bare) = (self.type_of(expr)?, !self.text(expr.span).starts_with('('));
        Ok(match &expr.kind {
            ExprKind::Name(name) if is_bare => match self.lookup(name) {
                Some(Symbol::Host { ty, .. }) => ty.clone(),
                Some(Symbol::Local { place, .. }) => place.ty.clone(),
                _ => ty,
            },
            ExprKind::Member { .. } if is_bare => ty.unqualified(),
            _ => Ty { reference: self.is_lvalue(expr).then_some(Reference::Lvalue), ..ty },
        })
    }
}

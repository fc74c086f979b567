//! Which host statements cannot tell whether a region has ended. See [`crate::omp::chains`].

use ompc_parse::c::ast::{BaseType, Operand};
use ompc_parse::c::ast::{Declaration, Derived, Directive, Expr, ExprKind, Initializer, Stmt, StmtKind, TypeName};

use super::types::Kind;
use super::{Lowering, Symbol};
use crate::omp::chains::is_plain_region;

/// Whether naming the type evaluates nothing, as an array's length might.
fn is_simple_type(base: &BaseType, derived: &[Derived]) -> bool {
    !matches!(base, BaseType::TypeOf(_) | BaseType::Type(_) | BaseType::Record(_) | BaseType::Class { .. })
        && derived.iter().all(|part| matches!(part, Derived::Pointer(_)))
}

fn is_simple_name(name: &TypeName) -> bool {
    is_simple_type(&name.specifiers.base, &name.declarator.derived)
}

impl<'a> Lowering<'_, 'a> {
    /// Leaves out the statements within it.
    pub fn is_blind(&mut self, stmt: &'a Stmt) -> bool {
        match &stmt.kind {
            StmtKind::Empty | StmtKind::Block(_) => true,
            StmtKind::Expr(expr) | StmtKind::If(expr, ..) | StmtKind::While(expr, _) | StmtKind::DoWhile(_, expr) => {
                self.is_blind_value(expr)
            }
            StmtKind::For(parts) => parts.condition.iter().chain(&parts.step).all(|expr| self.is_blind_value(expr)),
            StmtKind::Declaration(declaration) => self.is_blind_declaration(declaration, stmt),
            StmtKind::Directive(directive, _) => self.is_blind_region(directive),
            _ => false,
        }
    }

    fn is_blind_declaration(&mut self, declaration: &'a Declaration, stmt: &Stmt) -> bool {
        // The `cleanup` attribute is a call.
        !self.text(stmt.span).contains("cleanup")
            && declaration.declarators.iter().all(|declarator| {
                is_simple_type(&declaration.specifiers.base, &declarator.derived)
                    && declarator.name.iter().all(|name| self.runs_no_code(name))
                    && match &declarator.initializer {
                        Some(Initializer::Expr(value)) => self.is_blind_value(value),
                        other => other.is_none(),
                    }
            })
    }

    fn is_blind_region(&mut self, directive: &'a Directive) -> bool {
        // A mapper's clauses may hold any expression.
        is_plain_region(directive)
            && self.scopes.iter().all(|scope| scope.mappers.is_empty())
            && directive.clauses.iter().all(|clause| {
                clause.value.iter().all(|value| self.is_blind_value(value))
                    && clause.items.iter().all(|item| self.is_blind_item(item))
            })
    }

    fn is_blind_item(&mut self, item: &'a Expr) -> bool {
        match &item.kind {
            ExprKind::Name(_) => true,
            ExprKind::Member { base, arrow: false, .. } => self.is_blind_value(base),
            ExprKind::Section { base, lower, length, stride } => {
                self.is_blind_item(base)
                    && [lower, length, stride].into_iter().flatten().all(|bound| self.is_blind_value(bound))
            }
            _ => false,
        }
    }

    fn is_blind_value(&mut self, expr: &'a Expr) -> bool {
        let mut parts = Vec::new();
        expr.walk(&mut |part| parts.push(part));
        if self.is_cxx() && parts.iter().any(|part| self.may_run_code(part)) {
            return false;
        }
        parts.into_iter().rev().all(|part| match &part.kind {
            ExprKind::Name(name) if matches!(self.lookup(name), Some(Symbol::Enumerator(..))) => true,
            ExprKind::Name(_) | ExprKind::Member { arrow: false, .. } => self
                .dry_run(|this| this.place(part))
                .is_ok_and(|place| !place.ty.qualifiers().is_volatile && is_ordinary(place.ty.kind())),
            ExprKind::Prefix(operator, _) => *operator != "*",
            ExprKind::Cast(name, _) => is_simple_name(name),
            ExprKind::SizeOf(operand) => match &**operand {
                Operand::Type(name) => is_simple_name(name),
                Operand::Expr(operand) => operand.name().is_some(),
            },
            ExprKind::Number(_) | ExprKind::Character(_) | ExprKind::Postfix(..) => true,
            ExprKind::Binary(..) | ExprKind::Assign(..) | ExprKind::Conditional(..) => true,
            _ => false,
        })
    }
}

/// An `_Atomic` variable, through which another thread could learn of the host's progress, has none of these kinds.
fn is_ordinary(kind: &Kind) -> bool {
    matches!(kind, Kind::Integer(..) | Kind::Float(_) | Kind::Pointer(_) | Kind::Array(..) | Kind::Record(_))
}

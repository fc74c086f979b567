//! Which host statements cannot tell whether a region has ended. See [`crate::omp::chains`].
//!
//! An operator may be a user's procedure for any operands but its intrinsic ones, so types are checked too.

use ompc_parse::directive::{ClauseKind, Leaf};
use ompc_parse::fortran::ast::{
    Attribute, Directive, Expr, ExprKind, Intrinsic, LoopControl, Stmt, StmtKind, TypeSpec,
};

use super::Lowering;
use super::scope::Role;
use crate::omp::chains::is_plain_region;

const PURE_ARITHMETIC: [&str; 8] = ["abs", "dble", "int", "max", "min", "mod", "modulo", "real"];

impl Lowering<'_, '_> {
    /// Leaves out the statements within it.
    pub fn is_blind(&self, stmt: &Stmt) -> bool {
        let is_blind = match &stmt.kind {
            StmtKind::Assign(target, value) => {
                target.name().is_some() && self.is_number(target) && self.is_number(value)
            }
            StmtKind::If(arms) => arms.iter().flat_map(|arm| &arm.0).all(|condition| self.is_condition(condition)),
            // A labelled loop may share its end with another.
            StmtKind::Do(..) if self.is_labelled_loop(stmt) => false,
            StmtKind::Do(LoopControl::While(condition), _) => self.is_condition(condition),
            StmtKind::Do(LoopControl::Counted(range), _) => range.bounds().all(|bound| self.is_number(bound)),
            StmtKind::Directive(construct) => {
                construct.shared_label.is_none() && self.is_blind_region(&construct.directive)
            }
            _ => false,
        };
        is_blind && stmt.label.is_none() && !self.tree.shares_last_line(stmt.span)
    }

    fn is_labelled_loop(&self, stmt: &Stmt) -> bool {
        let opening = self.cx.unit.source.slice(stmt.span).lines().next().unwrap_or_default();
        let opening = opening.replace([' ', '\t'], "").to_lowercase();
        let unnamed = stmt.name.as_ref().and_then(|name| opening.strip_prefix(&**name)?.strip_prefix(':'));
        !unnamed.unwrap_or(&opening).strip_prefix("do").is_some_and(|rest| rest.starts_with(char::is_alphabetic))
    }

    fn is_blind_region(&self, directive: &Directive) -> bool {
        // A mapper's clauses may hold any expression.
        is_plain_region(directive)
            && !self.visible_declarations().iter().any(|(_, declared)| declared.directive.has(Leaf::DeclareMapper))
            && directive.clauses.iter().all(|clause| {
                let is_blind = |value| {
                    if matches!(clause.kind, ClauseKind::If | ClauseKind::AccSelf) {
                        self.is_condition(value)
                    } else {
                        self.is_number(value)
                    }
                };
                clause.value.iter().all(is_blind) && clause.items.iter().all(|item| self.is_blind_item(item))
            })
    }

    fn is_blind_item(&self, item: &Expr) -> bool {
        match &item.kind {
            ExprKind::Name(_) | ExprKind::CommonBlock(_) => true,
            ExprKind::Component(base, _) => self.is_blind_item(base),
            ExprKind::Apply(base, subscripts) => {
                self.is_blind_item(base)
                    && subscripts.iter().all(|subscript| match &subscript.value.kind {
                        ExprKind::Range(a, b, c) => [a, b, c].into_iter().flatten().all(|bound| self.is_number(bound)),
                        _ => self.is_number(&subscript.value),
                    })
            }
            _ => false,
        }
    }

    /// The type of a scalar that no pointer can reach.
    fn plain_scalar(&self, name: &str) -> Option<Intrinsic> {
        use Attribute::{Allocatable, External, Pointer, Target, Volatile};
        let entity = &self.entities[self.lookup(name)?];
        let is_plain = matches!(entity.role, Role::Object)
            && entity.rank() == 0
            && ![Allocatable, External, Pointer, Target, Volatile].into_iter().any(|attribute| entity.has(attribute));
        match entity.type_spec {
            Some(TypeSpec::Intrinsic { base, .. }) if is_plain => Some(*base),
            _ => None,
        }
    }

    fn is_number(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Integer(..) | ExprKind::Real(..) => true,
            ExprKind::Name(name) => {
                matches!(
                    self.plain_scalar(name),
                    Some(Intrinsic::Integer | Intrinsic::Real | Intrinsic::DoublePrecision)
                )
            }
            ExprKind::Parenthesized(inner) => self.is_number(inner),
            ExprKind::Unary(operator, inner) => matches!(&**operator, "+" | "-") && self.is_number(inner),
            ExprKind::Binary(operator, a, b) => {
                matches!(&**operator, "+" | "-" | "*" | "/" | "**") && self.is_number(a) && self.is_number(b)
            }
            ExprKind::Apply(function, args) => {
                let is_intrinsic = |name: &str| {
                    PURE_ARITHMETIC.contains(&name)
                        && self.opacity(self.scope).is_none()
                        && ["", "@", "%"].iter().all(|mark| self.lookup_from(self.scope, mark, name).is_empty())
                };
                function.name().is_some_and(|name| is_intrinsic(name))
                    && args.iter().all(|arg| self.is_number(&arg.value))
            }
            _ => false,
        }
    }

    fn is_condition(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Logical(..) => true,
            ExprKind::Name(name) => self.plain_scalar(name) == Some(Intrinsic::Logical),
            ExprKind::Parenthesized(inner) => self.is_condition(inner),
            ExprKind::Unary(operator, inner) => &**operator == ".not." && self.is_condition(inner),
            ExprKind::Binary(operator, a, b) => match &**operator {
                "==" | "/=" | "<" | "<=" | ">" | ">=" => self.is_number(a) && self.is_number(b),
                ".and." | ".or." | ".eqv." | ".neqv." => self.is_condition(a) && self.is_condition(b),
                _ => false,
            },
            _ => false,
        }
    }
}

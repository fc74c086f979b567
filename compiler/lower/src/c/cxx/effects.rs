//! What C++ that looks like C may do besides, for the analyses that read host code. In C, nothing.

use ompc_parse::Name;
use ompc_parse::c::ast::{Expr, ExprKind};

use crate::c::types::{Kind, Ty};
use crate::c::{Lowering, Symbol};

impl<'a> Lowering<'_, 'a> {
    /// Whether declaring this variable calls no constructor or destructor.
    pub fn runs_no_code(&self, name: &Name) -> bool {
        !self.is_cxx() || matches!(self.lookup(name), Some(Symbol::Host { ty, .. }) if ty.scalar().is_some())
    }

    /// Whether this part of an expression may call a function, or reach memory through a reference.
    pub fn may_run_code(&mut self, expr: &'a Expr) -> bool {
        match &expr.kind {
            ExprKind::Name(name) => match self.lookup(name) {
                Some(Symbol::Host { ty, .. }) => ty.reference.is_some(),
                symbol => matches!(symbol, Some(Symbol::Member(_))),
            },
            ExprKind::Cast(_, operand) | ExprKind::Conditional(operand, ..) => {
                self.is_object(operand) || self.is_object(expr)
            }
            _ => self.may_call_operator(expr),
        }
    }

    pub fn may_call_operator(&mut self, expr: &'a Expr) -> bool {
        match &expr.kind {
            _ if !self.is_cxx() => false,
            ExprKind::Prefix(_, operand) | ExprKind::Postfix(_, operand) => self.is_object(operand),
            ExprKind::Assign(None, target, _) => self
                .type_of(target)
                .is_ok_and(|ty| super::unmakeable(&ty, expr.span).is_some() || super::is_opaque(&ty)),
            ExprKind::Binary(_, left, right) | ExprKind::Assign(_, left, right) => {
                self.is_object(left) || self.is_object(right)
            }
            _ => false,
        }
    }

    /// Whether a braced list may be the arguments of a constructor, or be bound to references.
    pub fn may_construct(&mut self, list: &'a Expr) -> bool {
        let is_plain = |ty: Ty| !super::is_opaque(&ty) && super::unmakeable(&ty, list.span).is_none();
        self.is_cxx() && !self.type_of(list).is_ok_and(is_plain)
    }

    /// An operator's result is one only if an operand is, and that has been asked already.
    fn is_object(&mut self, expr: &'a Expr) -> bool {
        let has_operators = self.overloads.has_operators;
        !matches!(expr.kind, ExprKind::Binary(..) | ExprKind::Number(_))
            && self.type_of(expr).is_ok_and(|ty| {
                matches!(ty.kind(), Kind::Record(_) | Kind::Class { .. }) || has_operators && ty.enumeration.is_some()
            })
    }

    /// Whether the call may take this argument by a reference through which it can write.
    pub fn may_change_argument(&self, callee: &Expr, index: usize, arg: &Expr) -> bool {
        let writes = |key: &Name| match self.functions.get(key).map(|function| function.ty.kind()) {
            Some(Kind::Function(signature)) => {
                signature.params.get(index).is_some_and(|it| it.reference.is_some() && !it.innermost().is_const)
            }
            _ => true,
        };
        let is_known = |name: &Name| {
            self.plain_function(name).is_some() || !self.overloads.keys(name).is_empty() && !name.contains("swap")
        };
        self.is_cxx()
            && (self.is_place(arg) || matches!(arg.kind, ExprKind::Conditional(..)))
            && callee.name().is_none_or(|name| !is_known(name) || self.overloads.namesakes(name).iter().any(writes))
    }

    /// The one function that a call by this name reaches, if it takes no reference and C could have called it.
    pub fn plain_function(&self, name: &Name) -> Option<Name> {
        if let Some(word) = self.library_word(name) {
            return (word != "swap").then(|| word.into());
        }
        let [key] = self.overloads.namesakes(name) else { return None };
        let Kind::Function(signature) = self.functions.get(key)?.ty.kind() else { return None };
        let is_plain = |ty: &Ty| {
            ty.reference.is_none() && !super::is_opaque(ty) && super::unmakeable(ty, Default::default()).is_none()
        };
        (key == name
            && !self.overloads.unread.contains_key(name)
            && signature.params.iter().chain([&signature.result]).all(is_plain))
        .then(|| key.clone())
    }
}

//! Which locals a piece of IR reads and writes.

use ompc_ir::*;

use super::Builder;

impl Builder {
    pub fn mentions(&self, expr: ExprId, locals: &[LocalId]) -> bool {
        let operands = match self.expr(expr) {
            Expr::Get(local) | Expr::Address(local) => return locals.contains(&local),
            Expr::Load(_, a) | Expr::Unary(_, a) | Expr::Cast(_, _, a) => vec![a],
            Expr::Offset(a, b) | Expr::Binary(_, a, b) | Expr::Compare(_, a, b) => vec![a, b],
            Expr::Select(a, b, c) => vec![a, b, c],
            Expr::Math(_, _, args) => args,
            Expr::Const(..) | Expr::Global(_) | Expr::Function(_) | Expr::Query(_) => Vec::new(),
        };
        operands.into_iter().any(|operand| self.mentions(operand, locals))
    }

    /// Errs towards yes.
    pub fn statement_mentions(&self, stmt: &Stmt, locals: &[LocalId]) -> bool {
        let any = |exprs: &[ExprId]| exprs.iter().any(|&expr| self.mentions(expr, locals));
        let within = |block: &Block| block.iter().any(|stmt| self.statement_mentions(stmt, locals));
        match stmt {
            Stmt::Set(local, value) => locals.contains(local) || any(&[*value]),
            Stmt::Store { address, value } => any(&[*address, *value]),
            Stmt::Copy { to, from, size, .. } => any(&[*to, *from, *size]),
            Stmt::Call { args, .. } => any(args),
            Stmt::If { condition, then, otherwise } => any(&[*condition]) || within(then) || within(otherwise),
            Stmt::Loop(body) | Stmt::Scope(body) => within(body),
            Stmt::Label(_) | Stmt::Goto(_) => false,
            _ => true,
        }
    }

    /// Adds the locals that `stmt` sets.
    pub fn written_locals(stmt: &Stmt, written: &mut Vec<LocalId>) {
        match stmt {
            Stmt::Set(local, _) | Stmt::Call { result: Some(local), .. } => written.push(*local),
            Stmt::If { then, otherwise, .. } => {
                then.iter().chain(otherwise).for_each(|s| Self::written_locals(s, written))
            }
            Stmt::Loop(body) | Stmt::Scope(body) => body.iter().for_each(|s| Self::written_locals(s, written)),
            _ => {}
        }
    }
}

//! Which locals a piece of IR reads and writes.

use ompc_ir::*;

use super::Builder;

impl Builder {
    pub fn mentions(&self, expr: ExprId, locals: &[LocalId]) -> bool {
        let function = self.function();
        let is_listed =
            |part| matches!(&function.exprs[part], Expr::Get(it) | Expr::Address(it) if locals.contains(it));
        function.reached([expr]).into_iter().any(is_listed)
    }

    pub fn statement_mentions(&self, stmt: &Stmt, locals: &[LocalId]) -> bool {
        stmt.written().into_iter().any(|local| locals.contains(local))
            || stmt.exprs().into_iter().any(|&expr| self.mentions(expr, locals))
            || stmt.blocks().into_iter().flatten().any(|inner| self.statement_mentions(inner, locals))
    }

    /// Adds the locals that `stmt` sets.
    pub fn written_locals(stmt: &Stmt, written: &mut Vec<LocalId>) {
        walk(std::slice::from_ref(stmt), &mut |inner| written.extend(inner.written()));
    }
}

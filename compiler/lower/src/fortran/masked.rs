//! WHERE.

use ompc_parse::fortran::ast::{Expr, Stmt, StmtKind};
use ompc_source::{Fault, Span};

use super::{Lowering, Value};
use crate::Result;

impl<'a> Lowering<'_, 'a> {
    pub fn where_construct(
        &mut self,
        arms: &'a [(Option<Expr>, Vec<Stmt>)],
        mut pending: Option<Value>,
        span: Span,
    ) -> Result<()> {
        let is_one_assignment =
            matches!(arms, [(_, body)] if matches!(&body[..], [Stmt { kind: StmtKind::Assign(..), .. }]));
        let both = |this: &mut Self, outer: &Option<Value>, inner: Value| match outer {
            Some(outer) => this.operation(&".and.".into(), vec![outer.clone(), inner], span),
            None => Ok(inner),
        };
        for (condition, body) in arms {
            let mut mask = pending.clone();
            if let Some(condition) = condition {
                let mut own = self.value(condition)?;
                if let Some(outer) = &pending {
                    own = self.evaluated_under(outer, &own, span)?;
                } else if !is_one_assignment {
                    own = self.copy_of(&own, span)?.into();
                }
                mask = Some(own.clone());
                let rest = self.operation(&".not.".into(), vec![own], span)?;
                pending = Some(both(self, &pending, rest)?);
            }
            for stmt in body {
                match &stmt.kind {
                    StmtKind::Assign(target, value) => {
                        self.value(value).and_then(|value| self.assignment(target, value, mask.as_ref()))?
                    }
                    StmtKind::Where(inner) => self.where_construct(inner, mask.clone(), stmt.span)?,
                    StmtKind::HostOnly { fault, .. } => return Err(fault.clone()),
                    _ => return Err(Fault::invalid(stmt.span, "WHERE holds only assignments")),
                }
            }
        }
        Ok(())
    }

    /// An inner mask may be undefined where the outer one does not hold, and is false there.
    fn evaluated_under(&mut self, outer: &Value, inner: &Value, span: Span) -> Result<Value> {
        if inner.rank() != outer.rank() {
            return Err(Fault::invalid(span, "these masks differ in rank"));
        }
        let flags = self.temporary(&inner.ty, None, &self.bounds_of(outer), span).into();
        self.copy_elements(&flags, &self.logical(self.cx.b.truth(false)), None, span)?;
        self.copy_elements(&flags, inner, Some(outer), span).map(|()| flags)
    }
}

//! `workshare` and `workdistribute`: array assignments are shared out, and one thread runs everything else.

use ompc_ir::{self as ir, Construct, ExprId, LoopLevel, Type};
use ompc_parse::fortran::ast::{ExprKind, Stmt, StmtKind};
use ompc_source::Span;

use super::overlap::overlaps;
use super::types::Ty;
use super::{Indirection, Lowering};
use crate::Result;
use crate::omp::plain_loop;

impl<'a> Lowering<'_, 'a> {
    pub fn workshare(&mut self, body: &'a [Stmt], across_teams: bool, span: Span) -> Result<()> {
        let b = self.b();
        let construct = |this: &Self, construct| ir::Stmt::Construct(Box::new(construct), this.cx.locate(span));
        if !across_teams {
            return body.iter().try_for_each(|stmt| {
                if !self.shared_assignment(stmt, false)? {
                    let body = b.body(|| self.statement(stmt))?;
                    b.emit(construct(self, Construct::Masked { thread: b.i32(0), body }));
                }
                b.emit(construct(self, Construct::Barrier));
                Ok(())
            });
        }
        // Teams cannot wait for each other, so more than one statement is left to the first team's threads.
        let (body, locals) = b.parallel_body(|| {
            if matches!(body, [only] if self.shared_assignment(only, true)?) {
                return Ok(());
            }
            b.when(b.eq(b.push(ir::Expr::Query(ir::Query::TeamNum)), b.i32(0)), || self.workshare(body, false, span))
        })?;
        b.emit(construct(self, Construct::Parallel(ir::Parallel { num_threads: None, condition: None, locals, body })));
        Ok(())
    }

    /// Shares out an array assignment whose elements are independent, and says whether it was one.
    fn shared_assignment(&mut self, stmt: &'a Stmt, across_teams: bool) -> Result<bool> {
        let (b, span) = (self.b(), stmt.span);
        let (StmtKind::Assign(left, right), None) = (&stmt.kind, stmt.label) else { return Ok(false) };
        let (prologue, (target, value)) =
            b.collect(|| Ok((self.value(left)?, self.value(right).and_then(|value| self.kept(&value, span))?)))?;
        // Everyone evaluates the scalars first, and may read the target to do so.
        let mut reads_target_first = false;
        right.walk(&mut |part| {
            reads_target_first |= matches!(&part.kind, ExprKind::Apply(..))
                && self.spelling(part) != self.spelling(left)
                && self.tree.text(part.span).contains(left.root().map_or("", |root| root))
        });
        let may_reallocate = target
            .object()
            .is_none_or(|object| object.descriptor.is_some() && object.indirection == Some(Indirection::Allocatable));
        let is_plain = target.ty.is_numeric() && value.ty.is_numeric()
            || matches!((&target.ty, &value.ty), (Ty::Logical(_), Ty::Logical(_)));
        if target.rank() == 0
            || !is_plain
            || may_reallocate
            || overlaps(&target, &value)
            || across_teams && reads_target_first
        {
            return Ok(false);
        }
        let construct = |construct| ir::Stmt::Construct(Box::new(construct), self.cx.locate(span));
        let (barrier, location) = (construct(Construct::Barrier), self.cx.locate(span));
        b.scope(|| {
            b.extend(prologue.into_iter().chain((!across_teams).then_some(barrier)));
            let level = |&extent: &ExprId| LoopLevel {
                variable: b.temporary(Type::I64),
                signed: true,
                start: b.i64(0),
                step: b.i64(1),
                trip_count: extent,
            };
            let nest: Vec<LoopLevel> = target.extents().iter().rev().map(level).collect();
            let index: Vec<ExprId> = nest.iter().rev().map(|level| b.get(level.variable)).collect();
            let body = b.body(|| self.copy_element(&target, &value, &index, span))?;
            let (distribute, workshare) = (
                across_teams.then_some(ir::Distribute::default()),
                Some(ir::Workshare { schedule: ir::Schedule::Auto, chunk: None, ordered: false }),
            );
            b.emit(ir::Stmt::Construct(
                Box::new(Construct::Loop(ir::SharedLoop { nest, distribute, workshare, body, ..plain_loop() })),
                location,
            ));
            Ok(true)
        })
    }
}

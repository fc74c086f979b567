//! `reduction(inscan)` and `scan`. The loop runs in order, and keeps the running total in the original.

use ompc_ir::{Block, Construct, Reduce, ReduceScope, Reduction, Stmt};
use ompc_parse::directive::{ClauseKind, Directive};
use ompc_source::{Fault, Span};

use super::Context;
use crate::Result;

#[derive(Default)]
pub struct Scan {
    pub items: Vec<Reduction>,
    /// Gives the private copies their first values.
    pub reset: Block,
    /// Known once the `scan` directive has been met.
    inclusive: Option<bool>,
}

impl Context<'_, '_> {
    fn add_to_total(&self, scan: &Scan, span: Span) {
        let statement = |construct| Stmt::Construct(Box::new(construct), self.locate(span));
        let reduce = statement(Construct::Reduce(Reduce { scope: ReduceScope::Threads, items: scan.items.clone() }));
        self.b.emit(statement(Construct::Ordered(vec![reduce])));
    }

    fn read_total(&self, scan: &Scan) -> Result<()> {
        let b = &self.b;
        for item in &scan.items {
            let (size, align) = item.combiner.layout();
            if item.axes.is_empty() {
                b.copy(item.private, item.original, b.mul(item.count, b.size(size)), align);
                continue;
            }
            b.repeat(item.count, |index| {
                let (to, from) = (b.nth(item.private, size, &[], index), b.nth(item.original, size, &item.axes, index));
                b.copy(to, from, b.size(size), align);
                Ok(())
            })?;
        }
        Ok(())
    }

    pub(super) fn scan_directive<E>(&mut self, directive: &Directive<E>) -> Result<()> {
        let misplaced =
            || Fault::invalid(directive.span, "`scan` must appear once, in a loop with `reduction(inscan)`");
        let mut scan = self.scan.take().filter(|scan| scan.inclusive.is_none()).ok_or_else(misplaced)?;
        scan.inclusive = Some(directive.find(ClauseKind::Inclusive).is_some());
        if scan.inclusive == Some(true) {
            self.add_to_total(&scan, directive.span);
            self.read_total(&scan)?;
        } else {
            self.b.extend(std::mem::take(&mut scan.reset));
        }
        self.scan = Some(scan);
        Ok(())
    }

    /// Emits the loop's body, in which `scan_directive` has been called, with what goes before and after it.
    pub(super) fn scan_iteration(&mut self, body: Block, span: Span) -> Result<()> {
        let scan = self.scan.take().unwrap_or_default();
        if scan.inclusive.ok_or_else(|| Fault::invalid(span, "this loop needs a `scan` directive"))? {
            self.b.extend(scan.reset.into_iter().chain(body));
        } else {
            self.read_total(&scan)?;
            self.b.extend(body);
            self.add_to_total(&scan, span);
        }
        Ok(())
    }
}

//! Rewrites OpenACC, `do concurrent` and nested `loop` constructs, in the syntax tree, into the OpenMP that means the
//! same. All that follows, from lowering to the map checks, then has one model to know.

mod compute;
mod concurrent;
mod independence;
mod kernels;
mod loops;
mod survey;

pub use survey::{Recorder, Survey, host_operands};

use ompc_parse::Name;
use ompc_parse::directive::{Acc, Clause, ClauseKind, Directive, Leaf};
use ompc_source::{Fault, Span};

use crate::unit::Unit;

/// Where a construct lies, apart from its directive.
#[derive(Clone, Copy)]
pub struct Shell {
    pub span: Span,
    /// Fortran's `end` directive, and the label that its loop shares with one around it.
    pub end: Option<Span>,
    pub shared_label: Option<u32>,
}

impl Shell {
    pub fn new(span: Span) -> Shell {
        Shell { span, end: None, shared_label: None }
    }
}

/// A construct taken apart.
pub struct Parts<S: Syntax> {
    pub shell: Shell,
    pub directive: Directive<S::Expr>,
    pub body: Vec<S::Stmt>,
}

/// A language's syntax tree, as the rewriting needs it.
pub trait Syntax: Sized {
    type Stmt: Clone;
    type Expr: Clone;

    fn span(stmt: &Self::Stmt) -> Span;
    fn directive(stmt: &Self::Stmt) -> Option<&Directive<Self::Expr>>;
    /// Gives the statement back unless it is a directive with a body.
    fn open(stmt: Self::Stmt) -> Result<Parts<Self>, Self::Stmt>;
    fn close(parts: Parts<Self>) -> Self::Stmt;
    fn each_block(stmt: &mut Self::Stmt, visit: &mut dyn FnMut(&mut Vec<Self::Stmt>));
    fn walk(stmt: &Self::Stmt, visit: &mut dyn FnMut(&Self::Stmt));
    /// The statement that is all of a loop's body.
    fn sole_inner(stmt: &mut Self::Stmt) -> Option<&mut Self::Stmt>;
    /// Whether it does nothing.
    fn is_inert(stmt: &Self::Stmt) -> bool;
    /// Whether it only chooses or repeats the statements within it.
    fn only_steers(stmt: &Self::Stmt) -> bool;
    /// An empty span where a region could start just before it, if one could also end just after it.
    fn gap_before(&self, stmt: &Self::Stmt) -> Option<Span>;
    /// The whole variable that a list item is, or is part of.
    fn root(item: &Self::Expr) -> Option<(Name, Span)>;
    fn name(name: &str, span: Span) -> Self::Expr;
    fn integer(value: usize, span: Span) -> Self::Expr;
    fn literal(expr: &Self::Expr) -> Option<usize>;
    /// The item to privatise for this one, and whether it lies behind a pointer.
    fn private_item(item: &Self::Expr) -> (Self::Expr, bool);

    /// Whether evaluating it twice may differ from evaluating it once.
    fn has_effects(_: &Self::Expr) -> bool {
        false
    }

    /// Whether it assigns to several elements at once.
    fn is_array_assignment(&self, _: &Self::Stmt) -> bool {
        false
    }

    /// For DO CONCURRENT, its locality specifiers as clauses.
    fn locality(_: &Self::Stmt) -> Option<Vec<Clause<Self::Expr>>> {
        None
    }

    /// Moves a statement's numeric label to one that does nothing.
    fn take_label(_: &mut Self::Stmt) -> Option<(u32, Self::Stmt)> {
        None
    }

    /// Makes DO CONCURRENT a nest of plain loops, whose innermost takes the range at the first of `order`.
    /// `enclose` gets their body. Gives the declaration of their variables, if the statement held one.
    fn unfold(
        _: &mut Self::Stmt,
        _order: &[usize],
        _enclose: &dyn Fn(Vec<Self::Stmt>) -> Vec<Self::Stmt>,
    ) -> Option<Self::Stmt> {
        None
    }

    /// `stmt` in the scope of `declarations`.
    fn declaring(_declarations: Vec<Self::Stmt>, stmt: Self::Stmt) -> Self::Stmt {
        stmt
    }
}

/// Who meets a statement of device code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runners {
    /// Every gang, so a loop may be shared among them.
    Gangs,
    /// One gang, whose threads may share a loop.
    Gang,
    Thread,
}

pub struct Rewriter<'r, 'a, S: Syntax> {
    pub syntax: &'r S,
    pub survey: &'r Survey,
    pub unit: &'r mut Unit<'a>,
    /// Who meets the loops of this procedure that lie in no compute construct.
    pub orphans: Runners,
    pub offloads_concurrent: bool,
    /// What the data constructs around this point say.
    pub visible: Vec<Clause<S::Expr>>,
    region: compute::Region<S>,
}

fn clause<E>(kind: ClauseKind, words: &[&'static str], items: Vec<E>, span: Span) -> Clause<E> {
    Clause { words: words.to_vec(), items, ..Clause::new(kind, span) }
}

/// Who meets the body of a `routine` with this directive.
pub fn routine_runners<E>(directive: &Directive<E>) -> Runners {
    let says = |kind| directive.find(kind).is_some();
    match () {
        () if says(ClauseKind::Gang) => Runners::Gangs,
        () if says(ClauseKind::Worker) || says(ClauseKind::Vector) => Runners::Gang,
        () => Runners::Thread,
    }
}

impl<'r, 'a, S: Syntax> Rewriter<'r, 'a, S> {
    pub fn new(syntax: &'r S, survey: &'r Survey, unit: &'r mut Unit<'a>) -> Self {
        let (visible, region) = (Vec::new(), compute::Region::new(None));
        Rewriter { syntax, survey, unit, orphans: Runners::Thread, offloads_concurrent: false, visible, region }
    }

    pub fn host_block(&mut self, block: &mut Vec<S::Stmt>) {
        *block = std::mem::take(block).into_iter().flat_map(|stmt| self.host_statement(stmt)).collect();
    }

    fn host_statement(&mut self, stmt: S::Stmt) -> Vec<S::Stmt> {
        if let Some(fault) = S::directive(&stmt).filter(|it| it.acc.is_some()).and_then(|it| it.fault.clone()) {
            self.unit.error(fault);
            return Vec::new();
        }
        let mut parts = match S::open(stmt) {
            Ok(parts) => parts,
            Err(mut stmt) if self.offloads_concurrent && S::locality(&stmt).is_some() => {
                let (label, holder) = S::take_label(&mut stmt).unzip();
                self.unit.plan.start_labels.extend(self.syntax.gap_before(&stmt).zip(label));
                return holder.into_iter().chain([self.concurrent(stmt)]).collect();
            }
            Err(mut stmt) => {
                if let Some(end) = S::directive(&stmt).filter(|directive| directive.acc.is_some() && directive.is_end) {
                    self.unit.error(Fault::syntax(end.span, "this `end` directive matches nothing"));
                }
                S::each_block(&mut stmt, &mut |block| self.host_block(block));
                return vec![stmt];
            }
        };
        let (directive, outer) = (&mut parts.directive, self.visible.len());
        let is_compute = |stmt: &S::Stmt| S::directive(stmt).is_some_and(|inner| inner.has(Leaf::AccCompute));
        match directive.acc {
            Some(Acc::Parallel | Acc::Serial) => return vec![self.parallel(parts)],
            Some(Acc::Kernels) => return vec![self.kernels(parts)],
            Some(Acc::Loop) if parts.body.iter().any(|stmt| holds::<S>(stmt, &|it| it.has(Leaf::AccCompute))) => {
                self.unit.error(Fault::invalid(directive.span, "this `loop` lies around a compute construct"));
            }
            Some(Acc::Loop) => {
                self.region = compute::Region::new(Some(Acc::Routine));
                return self.device_statement(S::close(parts), self.orphans);
            }
            Some(Acc::Data | Acc::Declare) => {
                self.visible.extend(directive.clauses.iter().cloned());
                directive.clauses.retain(|it| !matches!(it.kind, ClauseKind::HasDeviceAddr | ClauseKind::Default));
            }
            // A code that is written for both models has both directives on one loop.
            None if directive.takes_loop() && parts.body.first().is_some_and(is_compute) => {
                let lines = [directive.span].into_iter().chain(parts.shell.end);
                self.unit.plan.replaced.extend(lines.map(|span| (span, String::new())));
                self.host_block(&mut parts.body);
                return parts.body;
            }
            None if directive.has(Leaf::Target) || directive.has(Leaf::Loop) => {
                return vec![self.openmp_statement(S::close(parts))];
            }
            _ => {}
        }
        self.host_block(&mut parts.body);
        self.visible.truncate(outer);
        vec![S::close(parts)]
    }
}

/// Whether the statement is or holds such a directive.
fn holds<S: Syntax>(stmt: &S::Stmt, test: &dyn Fn(&Directive<S::Expr>) -> bool) -> bool {
    let mut found = false;
    S::walk(stmt, &mut |inner| found |= S::directive(inner).is_some_and(test));
    found
}

fn lists<S: Syntax>(clauses: &[Clause<S::Expr>], kinds: &[ClauseKind], name: &str) -> bool {
    let items = clauses.iter().filter(|clause| kinds.contains(&clause.kind)).flat_map(|clause| &clause.items);
    items.filter_map(S::root).any(|(own, _)| *own == *name)
}

const SHARING: &[ClauseKind] = &[
    ClauseKind::Private,
    ClauseKind::Firstprivate,
    ClauseKind::Lastprivate,
    ClauseKind::Reduction,
    ClauseKind::Shared,
];

/// Adds the clauses, but for the variables whose sharing is settled already.
fn merge<S: Syntax>(clauses: &mut Vec<Clause<S::Expr>>, more: impl IntoIterator<Item = Clause<S::Expr>>) {
    for mut added in more {
        if SHARING.contains(&added.kind) {
            let mut seen = Vec::new();
            added.items.retain(|item| {
                let name = S::root(item).map(|root| root.0).unwrap_or_default();
                let is_new = !lists::<S>(clauses, SHARING, &name) && !seen.contains(&name);
                seen.push(name);
                is_new
            });
            if added.items.is_empty() {
                continue;
            }
        }
        clauses.push(added);
    }
}

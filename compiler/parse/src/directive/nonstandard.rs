//! Spellings that tutorials teach but OpenMP lacks. The parser reads each as what it means, and notes it here.

use ompc_source::Span;

use super::{Clause, ClauseKind, Directive, Leaf, Scanner};
use crate::Result;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Nonstandard {
    pub spelling: Spelling,
    /// The words at fault.
    pub span: Span,
    pub directive: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    UseDevice,
    /// `task` with a `device` clause, and its `end task` in Fortran.
    TaskDevice {
        end: Option<Span>,
        says_nowait: bool,
    },
    /// `dynamic` or `guided` for the teams of `distribute`.
    OnDemand,
    /// A free-form `!$omp&` line that the line at this span did not announce.
    Continuation {
        after: Span,
    },
}

impl<E> Directive<E> {
    pub fn is_device_task(&self) -> bool {
        self.nonstandard.iter().any(|found| matches!(found.spelling, Spelling::TaskDevice { .. }))
    }

    /// What its `end` directive must name.
    pub(crate) fn written_leaves(&self) -> Vec<Leaf> {
        if self.is_device_task() { vec![Leaf::Task] } else { self.leaves.clone() }
    }

    fn note(&mut self, spelling: Spelling, span: Span) {
        self.nonstandard.push(Nonstandard { spelling, span, directive: self.span });
    }
}

/// Makes a `task` that names a device a `target nowait`. `keyword` is where it says `task`.
pub(super) fn read_device_task<S: Scanner>(scanner: &mut S, directive: &mut Directive<S::Expr>, keyword: Span) {
    if directive.leaves != [Leaf::Task] || directive.is_end {
        return;
    }
    let (start, mut names) = (scanner.position(), Vec::new());
    while let Some(name) = scanner.eat_name() {
        names.push(name);
        if scanner.eat("(") && scanner.skip_to_close().is_err() {
            break;
        }
        scanner.eat(",");
    }
    scanner.rewind(start);
    // In fixed form, a clause with no argument runs into the next.
    if names.iter().any(|name| name.ends_with("device")) {
        let says_nowait = names.iter().any(|name| name.starts_with("nowait"));
        directive.leaves = vec![Leaf::Target];
        directive.clauses.extend((!says_nowait).then(|| Clause::new(ClauseKind::Nowait, keyword)));
        directive.note(Spelling::TaskDevice { end: None, says_nowait }, keyword);
    }
}

/// Reads the next clause if it is one of these.
pub(super) fn clause<S: Scanner>(
    scanner: &mut S,
    directive: &mut Directive<S::Expr>,
) -> Result<Option<Clause<S::Expr>>> {
    let start = scanner.position();
    let lacks = |kind| directive.find(kind).is_none();
    let mut clause = Clause::new(ClauseKind::Device, scanner.next_span());
    if directive.is_device_directive() && lacks(ClauseKind::Device) && eat_call(scanner, "use_device") {
        clause.value = Some(scanner.expr()?);
        scanner.expect(")")?;
        directive.note(Spelling::UseDevice, scanner.span_from(start));
    } else if directive.has(Leaf::Distribute) && lacks(ClauseKind::DistSchedule) {
        let is_argument =
            eat_call(scanner, "dist_schedule") || !directive.has(Leaf::For) && eat_call(scanner, "schedule");
        let Some(word) = ["dynamic", "guided"].into_iter().find(|word| scanner.eat_keyword(word)) else {
            scanner.rewind(start);
            return Ok(None);
        };
        (clause.kind, clause.words) = (ClauseKind::DistSchedule, vec![word]);
        if scanner.eat(if is_argument { "," } else { "(" }) {
            clause.value = Some(scanner.expr()?);
        }
        if is_argument || clause.value.is_some() {
            scanner.expect(")")?;
        }
        directive.note(Spelling::OnDemand, scanner.span_from(start));
    } else {
        return Ok(None);
    }
    Ok(Some(Clause { span: scanner.span_from(start), text: scanner.text_from(start), ..clause }))
}

fn eat_call<S: Scanner>(scanner: &mut S, name: &str) -> bool {
    let start = scanner.position();
    scanner.eat_keyword(name) && scanner.eat("(") || {
        scanner.rewind(start);
        false
    }
}

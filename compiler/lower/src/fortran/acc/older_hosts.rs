//! Spells DO CONCURRENT for host compilers that know neither locality specifiers nor a type in its header, and
//! without a label that has moved to before its region.

use ompc_parse::Name;
use ompc_parse::directive::{ClauseKind, Leaf};
use ompc_parse::fortran::ast::{self, Concurrent, LoopControl, Stmt, StmtKind};
use ompc_source::Span;

use super::syntax::Fortran;
use crate::acc::Syntax;

pub struct NewerLoop {
    span: Span,
    label: Option<u32>,
    name: Option<Name>,
    header: Concurrent,
    has_end_do: bool,
}

pub fn newer_loops(body: &[Stmt]) -> Vec<NewerLoop> {
    let mut found = Vec::new();
    ast::walk(body, &mut |stmt| match &stmt.kind {
        StmtKind::Do(LoopControl::Concurrent(header), _)
            if header.type_spec.is_some() || !header.locality.is_empty() || stmt.label.is_some() =>
        {
            let (span, label, name, header) = (stmt.span, stmt.label, stmt.name.clone(), Concurrent::clone(header));
            found.push(NewerLoop { span, label, name, header, has_end_do: Fortran::ends_apart(stmt) });
        }
        _ => {}
    });
    found
}

/// The lines to replace. In a region the host's copy never runs, so it need only compile.
pub fn respell(
    loops: &[NewerLoop],
    rewritten: &[Stmt],
    moved_labels: &[(Span, u32)],
    syntax: &Fortran,
) -> Vec<(Span, String)> {
    let (tree, mut regions, mut replaced) = (syntax.tree, Vec::new(), Vec::new());
    ast::walk(rewritten, &mut |stmt| {
        regions.extend(Fortran::directive(stmt).filter(|it| it.has(Leaf::Target)).map(|_| stmt.span));
    });
    for NewerLoop { span, label, name, header, has_end_do } in loops {
        if !syntax.has_own_lines(header.header) {
            continue;
        }
        let never_runs = regions.iter().any(|region| region.contains(*span));
        let has_copies =
            header.locality.iter().any(|it| matches!(it.kind, ClauseKind::Private | ClauseKind::Firstprivate));
        let label = label.filter(|_| moved_labels.iter().all(|(gap, _)| gap.start != tree.lines_at(span.start).start));
        let (label, text) = (label.map_or(String::new(), |it| format!("{it} ")), tree.text(header.header));
        let type_name = text.split_once('(').and_then(|(_, rest)| rest.split_once("::")).map(|(spelling, _)| spelling);
        match type_name.filter(|_| header.type_spec.is_some()) {
            Some(type_name) if never_runs && *has_end_do && syntax.has_own_lines(*span) => {
                let name = name.as_ref().map_or(String::new(), |it| format!("{it}: "));
                let counters: Vec<_> = header.ranges.iter().map(|range| tree.text(range.variable.span)).collect();
                let opening = format!("{label}{name}do\nblock\n{type_name} :: {}", counters.join(", "));
                let last_line = tree.lines_at(span.end - 1).start;
                replaced.push((tree.lines_at(span.start), opening));
                replaced.push((Span::new(last_line, last_line), "end block".into()));
            }
            _ if never_runs || !has_copies => replaced.push((tree.lines_at(span.start), label + &text)),
            _ => {}
        }
    }
    replaced
}

//! Fortran in free and fixed form, and gfortran's module files.

pub mod ast;
mod cursor;
mod declaration;
mod detail;
mod expr;
pub mod module_file;
mod prescan;
mod simple;
mod structure;
mod units;

pub use expr::operator_name;
pub use prescan::{Form, Statement, expand_includes};

use std::collections::HashSet;

use ompc_source::{SourceText, Span};

use crate::directive::{Nonstandard, Spelling};

pub struct Tree {
    pub units: Vec<ast::Unit>,
    /// The lines of every OpenMP directive.
    pub directive_spans: Vec<Span>,
    /// Those that open a device construct or are a data directive.
    pub device_directive_spans: Vec<Span>,
    pub nonstandard: Vec<Nonstandard>,
    statements: Vec<Statement>,
}

impl Tree {
    /// Part of a statement, on one line and in lower case.
    pub fn text(&self, span: Span) -> String {
        let index = self.statements.partition_point(|statement| statement.span().start <= span.start);
        index.checked_sub(1).map_or_else(String::new, |index| self.statements[index].text_of(span))
    }

    /// The labels that the statements may jump to.
    pub fn jump_targets(&self, body: &[ast::Stmt]) -> HashSet<u32> {
        let mut targets = HashSet::new();
        ast::walk(body, &mut |stmt| match &stmt.kind {
            ast::StmtKind::HostOnly { body, .. } if body.is_empty() => targets.extend(labels_in(&self.text(stmt.span))),
            _ => targets.extend(stmt.jump_labels()),
        });
        targets
    }

    /// What follows the sentinel of the directive on these lines.
    pub fn directive_text(&self, lines: Span) -> &str {
        self.statements.iter().find(|it| it.is_directive && it.lines.end > lines.start).map_or("", |it| &it.text)
    }

    /// The whole lines of the statement in which `offset` lies.
    pub fn lines_at(&self, offset: usize) -> Span {
        let index = self.statements.partition_point(|statement| statement.span().start <= offset);
        index.checked_sub(1).map_or(Span::default(), |index| self.statements[index].lines)
    }

    /// Whether another statement comes before `span` on its first line.
    pub fn shares_first_line(&self, span: Span) -> bool {
        let own = self.statements.partition_point(|statement| statement.span().start < span.start);
        own > 0 && self.statements.get(own).is_some_and(|it| it.lines.start < self.statements[own - 1].lines.end)
    }

    /// Whether another statement follows `span` on its last line.
    pub fn shares_last_line(&self, span: Span) -> bool {
        let next = self.statements.partition_point(|statement| statement.span().start < span.end);
        next > 0
            && self
                .statements
                .get(next)
                .is_some_and(|statement| statement.lines.start < self.statements[next - 1].lines.end)
    }
}

/// What is offloaded besides OpenMP's regions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extensions {
    pub openacc: bool,
    pub concurrent: bool,
}

/// Whether anything may not be left to the host compiler.
pub fn has_device_directives(source: &SourceText, form: Form, extensions: Extensions) -> bool {
    if !(extensions.openacc || extensions.concurrent || source.text().to_ascii_lowercase().contains("$omp")) {
        return false;
    }
    let statements = prescan::statements(source, form, extensions.openacc);
    let says = |word: &str| statements.iter().any(|statement| statement.text.contains(word));
    // A module's array may be under `declare create`.
    if extensions.openacc && (statements.iter().any(|statement| statement.is_acc) || says("allocate") && says("use"))
        || extensions.concurrent && says("concurrent")
    {
        return true;
    }
    let has_module = statements.iter().any(|statement| statement.text.starts_with("module"));
    statements.iter().filter(|statement| statement.is_directive).any(|Statement { text, unannounced, .. }| {
        let joined = text.replace(' ', "");
        // Regions in other files may need a module's reductions.
        let is_recorded = joined.starts_with("declaremapper") || has_module && joined.starts_with("declarereduction");
        is_recorded || !unannounced.is_empty() || crate::directive::may_concern_devices(text)
    })
}

pub fn parse(source: &SourceText, form: Form, openacc: bool) -> Tree {
    let statements = prescan::statements(source, form, openacc);
    let mut parser = structure::Parser::new(&statements, form);
    let (units, mut nonstandard) = (parser.file(), parser.nonstandard);
    let directives = || statements.iter().filter(|statement| statement.is_directive);
    let directive_spans = directives().map(|directive| directive.lines).collect();
    let acc_starts = ["parallel", "serial", "kernels", "data", "host_data", "enter", "exit", "update", "wait"];
    let starts = |is_acc: bool| if is_acc { &acc_starts[..] } else { &["target"] };
    let device_directive_spans = directives()
        .filter(|d| starts(d.is_acc).iter().any(|word| d.text.trim_start().starts_with(word)))
        .map(|d| d.lines)
        .collect();
    for Statement { unannounced, lines, .. } in directives() {
        let note = |&(after, span)| Nonstandard { spelling: Spelling::Continuation { after }, span, directive: *lines };
        nonstandard.extend(unannounced.iter().map(note));
    }
    Tree { units, directive_spans, device_directive_spans, nonstandard, statements }
}

/// The labels that a statement which was not parsed may jump to.
fn labels_in(statement: &str) -> Vec<u32> {
    let (text, parts_numbers) = (statement.replace([' ', '\t'], ""), |c: char| !c.is_ascii_digit());
    if ["assign", "goto", "if(", "call"].iter().any(|keyword| text.starts_with(keyword)) {
        return text.split(parts_numbers).filter_map(|number| number.parse().ok()).collect();
    }
    // A unit's number is often a loop's label too.
    let after = ["end=", "err=", "eor="].into_iter().flat_map(|key| text.split(key).skip(1));
    after.filter_map(|rest| rest.split(parts_numbers).next()?.parse().ok()).collect()
}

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

    /// What follows the sentinel of the directive on these lines.
    pub fn directive_text(&self, lines: Span) -> &str {
        self.statements.iter().find(|it| it.is_directive && it.lines.end > lines.start).map_or("", |it| &it.text)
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

/// Whether any directive cannot be left to the host compiler.
pub fn has_device_directives(source: &SourceText, form: Form) -> bool {
    if !source.text().to_ascii_lowercase().contains("$omp") {
        return false;
    }
    let statements = prescan::statements(source, form);
    let has_module = statements.iter().any(|statement| statement.text.starts_with("module"));
    statements.iter().filter(|statement| statement.is_directive).any(|Statement { text, unannounced, .. }| {
        let joined = text.replace(' ', "");
        // Regions in other files may need a module's reductions.
        let is_recorded = joined.starts_with("declaremapper") || has_module && joined.starts_with("declarereduction");
        is_recorded || !unannounced.is_empty() || crate::directive::may_concern_devices(text)
    })
}

pub fn parse(source: &SourceText, form: Form) -> Tree {
    let statements = prescan::statements(source, form);
    let mut parser = structure::Parser::new(&statements, form);
    let (units, mut nonstandard) = (parser.file(), parser.nonstandard);
    let directives = || statements.iter().filter(|statement| statement.is_directive);
    let directive_spans = directives().map(|directive| directive.lines).collect();
    let device_directive_spans =
        directives().filter(|d| d.text.trim_start().starts_with("target")).map(|d| d.lines).collect();
    for Statement { unannounced, lines, .. } in directives() {
        let note = |&(after, span)| Nonstandard { spelling: Spelling::Continuation { after }, span, directive: *lines };
        nonstandard.extend(unannounced.iter().map(note));
    }
    Tree { units, directive_spans, device_directive_spans, nonstandard, statements }
}

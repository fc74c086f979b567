//! C17 with the common GNU extensions, and the C++ that is like it, read from the host compiler's preprocessed output.

pub mod ast;
pub mod cxx;
mod declaration;
mod detail;
mod expr;
mod lexer;
mod names;
mod parser;
mod stmt;

use ompc_source::SourceText;

/// Whether preprocessed text has any directive that the host compiler cannot be left alone with.
pub fn has_device_directives(text: &str, openacc: bool) -> bool {
    let mut pragmas = text.lines().filter_map(|line| Some(line.trim_start().strip_prefix("#pragma")?.trim_start()));
    pragmas.any(|pragma| {
        openacc && pragma.starts_with("acc")
            || pragma.strip_prefix("omp").is_some_and(crate::directive::may_concern_devices)
    })
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Dialect {
    pub openacc: bool,
    pub cxx: bool,
}

pub fn parse(source: &SourceText, dialect: Dialect) -> ast::Unit {
    parser::Parser::new(source, dialect).unit()
}

//! C17 with the common GNU extensions, read from the host compiler's preprocessed output.

pub mod ast;
mod declaration;
mod expr;
mod lexer;
mod parser;
mod stmt;

use ompc_source::SourceText;

pub fn parse(source: &SourceText) -> ast::Unit {
    parser::Parser::new(source).unit()
}

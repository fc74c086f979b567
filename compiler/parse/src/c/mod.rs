//! C17 with the common GNU extensions, and the C++ that is like it, read from the host compiler's preprocessed output.

pub mod ast;
pub mod cxx;
mod declaration;
mod detail;
mod expr;
mod lexer;
mod names;
mod parser;
mod specifiers;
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

/// The preprocessor writes the `é` of a name as `\U000000e9`. The user's files and the object's symbols have it in UTF-8.
pub fn with_plain_names(text: String, dialect: Dialect) -> String {
    if !text.contains("\\U") && !text.contains("\\u") {
        return text;
    }
    let (mut plain, mut done) = (String::new(), 0);
    for word in lexer::tokenize(&text, dialect).iter().filter(|token| token.kind == lexer::Kind::Word) {
        for (offset, _) in word.text.match_indices('\\') {
            let length = if word.text[offset..].starts_with("\\U") { 10 } else { 6 };
            let code = word.text.get(offset + 2..offset + length).and_then(|hex| u32::from_str_radix(hex, 16).ok());
            if let Some(letter) = code.and_then(char::from_u32).filter(|letter| !letter.is_ascii()) {
                plain += &text[done..word.span.start + offset];
                plain.push(letter);
                done = word.span.start + offset + length;
            }
        }
    }
    plain + &text[done..]
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Dialect {
    pub openacc: bool,
    pub cxx: bool,
}

pub fn parse(source: &SourceText, dialect: Dialect) -> ast::Unit {
    parser::Parser::new(source, dialect).unit()
}

//! Preprocessor lines that do not start in column 1. Other GPU compilers take them, and gfortran does not.

use std::path::Path;

use anyhow::Result;
use ompc_parse::fortran::Form;
use ompc_source::{Location, decode, encode, line_marker};

use crate::build::Session;
use crate::flags::Source;
use crate::{front, tools};

fn is_indented_directive(line: &str, form: Form) -> bool {
    let Some((indent, rest)) = line.split_once('#') else { return false };
    let word = rest.trim_start().split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default();
    let continues_a_line = form != Form::Free && indent == "     ";
    !indent.is_empty()
        && indent.trim().is_empty()
        && !continues_a_line
        && ["if", "ifdef", "ifndef", "elif", "else", "endif", "define", "undef", "include"].contains(&word)
}

/// Preprocesses a copy that has such lines moved left, if there are any.
pub fn preprocess(session: &Session, source: &Source, form: Form) -> Result<String> {
    let text = if source.path.is_file() { decode(&tools::read(&source.path)?) } else { String::new() };
    let text = text.trim_start_matches('\u{feff}');
    if !text.lines().any(|line| is_indented_directive(line, form)) {
        return front::preprocess(session, source);
    }
    let marker = |path: &Path| line_marker(&Location { file: tools::text_of(path).into(), line: 1, column: 1 });
    let moved =
        text.split_inclusive('\n').map(|line| if is_indented_directive(line, form) { line.trim_start() } else { line });
    let copy = session.scratch_file(if form == Form::Free { "moved.F90" } else { "moved.F" });
    tools::write(&copy, &encode(&format!("{}\n{}", marker(&source.path), moved.collect::<String>())))?;
    let (compiler, mut command) = session.preprocessor_command(source.language)?;
    let folder = source.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let output = compiler.output(command.args(["-E", "-I"]).arg(folder).arg(&copy))?;
    Ok(decode(&output).replace(&marker(&copy), &marker(&source.path)))
}

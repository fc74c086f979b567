//! Expands the macros in the OpenACC directives that gcc does not know, and so leaves as they are.

use std::path::Path;

use anyhow::{Result, ensure};
use ompc_source::{decode, encode};

use crate::build::{Session, source_arguments};
use crate::flags::{Language, Source};
use crate::tools;

const MARKER: &str = "__ompc_directive ";

/// What follows `#pragma acc`, if that is such a directive and it has an argument.
fn unexpanded(line: &str) -> Option<&str> {
    let rest = line.strip_prefix("#pragma acc ")?.trim_start();
    (["set", "init", "shutdown"].iter().any(|name| rest.starts_with(name)) && rest.contains('(')).then_some(rest)
}

/// `text` is the preprocessed source. The directives are preprocessed again, as plain text among its definitions.
pub fn expand(session: &Session, source: &Source, text: String) -> Result<String> {
    let may_have_any = session.flags.openacc && source.language != Language::Fortran && source.path != Path::new("-");
    if !may_have_any || !text.lines().any(|line| unexpanded(line).is_some()) {
        return Ok(text);
    }
    let (compiler, mut command) = session.preprocessor_command(source.language)?;
    let defining = decode(&compiler.output(command.args(["-E", "-dD", "-w"]).args(source_arguments(source)))?);
    let keep = |line: &str| match unexpanded(line) {
        Some(directive) => Some(format!("{MARKER}{directive}\n")),
        None => (line.starts_with("#define ") || line.starts_with("#undef ")).then(|| format!("{line}\n")),
    };
    let file = session.scratch_file("directives.c");
    tools::write(&file, &encode(&defining.lines().filter_map(keep).collect::<String>()))?;
    let expanded =
        decode(&compiler.output(compiler.command().args(["-E", "-P", "-w", "-undef", "-nostdinc"]).arg(file))?);
    let directives: Vec<&str> = expanded.lines().filter_map(|line| line.trim_start().strip_prefix(MARKER)).collect();
    let is_complete = directives.len() == text.lines().filter_map(unexpanded).count();
    ensure!(is_complete, "cannot expand the macros in the OpenACC directives of `{}`", source.path.display());
    let mut directives = directives.into_iter();
    let line = |line: &str| match unexpanded(line).and_then(|_| directives.next()) {
        Some(directive) => format!("#pragma acc {directive}\n"),
        None => line.to_string(),
    };
    Ok(text.split_inclusive('\n').map(line).collect())
}

//! `ompc check`: the diagnostics of several files as one program, and `--fix`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail};
use ompc_source::{Diagnostic, Edit, as_unicode, encode};

use crate::build::Session;
use crate::flags::{Flags, Stage};
use crate::front::{Offload, Translation, translate};
use crate::report::{self, Files, Reported};
use crate::{compile, tools};

/// One fix may uncover another mistake, and two may want the same text.
const MOST_ROUNDS: usize = 50;

pub fn check(mut flags: Flags, fixes: bool) -> Result<()> {
    if flags.sources().next().is_none() {
        bail!("no C or Fortran source file was given");
    }
    let work = tools::temporary_folder()?;
    flags.keep_modules_in(work.path());
    (flags.stage, flags.messages.shows_extra) = (Stage::Check, true);
    let session = Session::new(&flags, work.path());
    for round in 0.. {
        let (units, is_whole) = read(&session, work.path())?;
        let files = Files::default();
        let diagnostics = map_diagnostics(&units.iter().collect::<Vec<_>>(), &files);
        if fixes && is_whole && round < MOST_ROUNDS && fix(&report::chosen(&flags, &diagnostics, &files), &files)? {
            continue;
        }
        let others = units
            .iter()
            .flat_map(|unit| unit.lowered.diagnostics.iter().cloned().chain(ompc_check::remarks(&unit.for_checks())));
        report::show(&flags, &others.chain(diagnostics).collect::<Vec<_>>())?;
        return if is_whole { Ok(()) } else { Err(Reported.into()) };
    }
    Ok(())
}

pub fn map_diagnostics(units: &[&Offload], files: &Files) -> Vec<Diagnostic> {
    ompc_check::check(&units.iter().map(|unit| unit.for_checks()).collect::<Vec<_>>(), &|name| files.get(name))
}

/// Gives the files that have no error, and whether that is all of them.
fn read(session: &Session, work: &Path) -> Result<(Vec<Offload>, bool)> {
    let (mut units, mut is_whole, object) = (Vec::new(), true, work.join("host.o"));
    for source in session.flags.sources() {
        // The host compiler finds the other errors, and writes the modules that later files use.
        let unit = translate(session, source).and_then(|translation| match translation {
            Translation::Offload(unit) => compile::compile_host(session, source, &unit, &object).map(|()| Some(*unit)),
            Translation::HostOnly { .. } => compile::compile(session, source, &object, work).map(|()| None),
        });
        match unit {
            Ok(unit) => units.extend(unit),
            Err(error) if error.is::<Reported>() => is_whole = false,
            Err(error) => return Err(error),
        }
    }
    Ok((units, is_whole))
}

/// Makes the edits that are certain, at most one suggestion's to a directive. Gives whether there were any.
fn fix(diagnostics: &[Diagnostic], files: &Files) -> Result<bool> {
    /// Edits this close may be on one line, which each was made to fit alone.
    const APART: usize = 200;
    let mut edits: BTreeMap<&str, Vec<&Edit>> = BTreeMap::new();
    for diagnostic in diagnostics {
        let Some(suggestion) = diagnostic.suggestion.as_ref().filter(|suggestion| suggestion.is_certain) else {
            continue;
        };
        let Some(taken) = suggestion.edits.first().map(|edit| edits.entry(&edit.file).or_default()) else { continue };
        let is_near = |edit: &Edit| {
            taken
                .iter()
                .any(|other| edit.range.start < other.range.end + APART && other.range.start < edit.range.end + APART)
        };
        if !suggestion.edits.iter().any(is_near) {
            let notice = format!("{}: fixed {}: {}", diagnostic.location, diagnostic.name, suggestion.message);
            eprintln!("{}", as_unicode(&notice));
            taken.extend(&suggestion.edits);
        }
    }
    for (file, edits) in &mut edits {
        let mut text = files.get(file).unwrap_or_default().to_string();
        edits.sort_by_key(|edit| edit.range.start);
        edits.iter().rev().for_each(|edit| text.replace_range(edit.range.clone(), &edit.text));
        let path = tools::path_of(file).canonicalize()?;
        let permissions = path.metadata()?.permissions();
        tools::write(&path, &encode(&text))?;
        std::fs::set_permissions(path, permissions)?;
    }
    Ok(!edits.is_empty())
}

//! Diagnostics as text, against the user's own file.

use std::ops::Range;

use codespan_reporting::diagnostic as codespan;
use codespan_reporting::files::SimpleFile;
use codespan_reporting::term::{self, termcolor::Buffer};

use crate::{Diagnostic, Severity};

/// `file:line:col: warning[name]: text`. `original` is the content of the diagnostic's file.
pub fn render_short(diagnostic: &Diagnostic, original: Option<&str>) -> String {
    let Diagnostic { location, name, message, .. } = diagnostic;
    let position = original.and_then(|text| text.get(..find(diagnostic, text)?.start)).map(|before| {
        let line = before.rsplit('\n').next().unwrap_or("");
        (before.matches('\n').count() + 1, line.chars().count() + 1)
    });
    let (line, column) = position.unwrap_or((location.line as usize, location.column as usize));
    let severity = match diagnostic.severity {
        Severity::Remark => "note",
        Severity::Warning => "warning",
        Severity::Error => "error",
    };
    format!("{}:{line}:{column}: {severity}[{name}]: {message}\n", location.file)
}

/// The source line with the fault underlined; the short form where the file cannot be read.
pub fn render_human(diagnostic: &Diagnostic, original: Option<&str>, colour: bool) -> String {
    let rendered = original.and_then(|text| {
        let severity = match diagnostic.severity {
            Severity::Remark => codespan::Severity::Note,
            Severity::Warning => codespan::Severity::Warning,
            Severity::Error => codespan::Severity::Error,
        };
        let report = codespan::Diagnostic::new(severity)
            .with_code(diagnostic.name)
            .with_message(&diagnostic.message)
            .with_label(codespan::Label::primary((), find(diagnostic, text)?))
            .with_notes(diagnostic.notes.clone());
        let mut buffer = if colour { Buffer::ansi() } else { Buffer::no_color() };
        let file = SimpleFile::new(&*diagnostic.location.file, text);
        term::emit_to_write_style(&mut buffer, &term::Config::default(), &file, &report).ok()?;
        String::from_utf8(buffer.into_inner()).ok()
    });
    rendered.unwrap_or_else(|| {
        let notes: String = diagnostic.notes.iter().map(|note| format!("  = {note}\n")).collect();
        render_short(diagnostic, None) + &notes
    })
}

/// The excerpt in its line (with that line's continuations), or else the whole line.
fn find(diagnostic: &Diagnostic, text: &str) -> Option<Range<usize>> {
    let mut lines = text.split_inclusive('\n');
    let start: usize = lines.by_ref().take(diagnostic.location.line.checked_sub(1)? as usize).map(str::len).sum();
    let first = lines.next()?;
    let mut end = start + first.len();
    while text[..end].trim_end_matches(['\r', '\n']).ends_with('\\')
        && let Some(next) = lines.next()
    {
        end += next.len();
    }
    let (region, excerpt) = (&text[start..end], diagnostic.excerpt.trim());
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let stands_alone = |at: usize| {
        let joins_before = excerpt.starts_with(is_word) && region[..at].ends_with(is_word);
        let joins_after = excerpt.ends_with(is_word) && region[at + excerpt.len()..].starts_with(is_word);
        !excerpt.is_empty() && !joins_before && !joins_after
    };
    let candidates = region.match_indices(excerpt).map(|(at, _)| at).filter(|&at| stands_alone(at));
    Some(match candidates.min_by_key(|at| (at + 1).abs_diff(diagnostic.location.column as usize)) {
        Some(at) => start + at..start + at + excerpt.len(),
        None => {
            let indent = first.trim_end().len() - first.trim().len();
            start + indent..start + first.trim_end().len()
        }
    })
}

//! Diagnostics as text, against the user's own files.

use std::ops::Range;
use std::sync::Arc;

use codespan_reporting::diagnostic as codespan;
use codespan_reporting::files::SimpleFiles;
use codespan_reporting::term::{self, termcolor::Buffer};

use crate::{Diagnostic, Severity, c_directive, is_name_character};

/// Gives the content of one of the user's files, if it can be read.
pub type Originals<'a> = &'a dyn Fn(&str) -> Option<Arc<str>>;

/// Both count from 1, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub fn of(offset: usize, text: &str) -> Position {
        let before = text.get(..offset).unwrap_or(text).trim_start_matches('\u{feff}');
        Position {
            line: before.matches('\n').count() + 1,
            column: before.rsplit('\n').next().unwrap_or("").chars().count() + 1,
        }
    }
}

const LONGEST_SHOWN_LINE: usize = 2000;

/// Where the diagnostic's excerpt starts and ends.
pub fn positions(diagnostic: &Diagnostic, originals: Originals) -> (Position, Position) {
    let location = &diagnostic.location;
    let found = originals(&location.file).and_then(|text| {
        find(diagnostic, &text).map(|range| (Position::of(range.start, &text), Position::of(range.end, &text)))
    });
    let given = Position { line: location.line as usize, column: location.column as usize };
    found.unwrap_or((given, given))
}

/// `file:line:col: warning[name]: text`
pub fn render_short(diagnostic: &Diagnostic, originals: Originals) -> String {
    let (Diagnostic { location, name, message, severity, .. }, (Position { line, column }, _)) =
        (diagnostic, positions(diagnostic, originals));
    format!("{}:{line}:{column}: {}[{name}]: {message}\n", location.file, severity.word())
}

/// The source lines with the fault underlined; the short form where the file cannot be read, or a line is huge.
pub fn render_human(diagnostic: &Diagnostic, originals: Originals, colour: bool) -> String {
    let help = diagnostic.suggestion.iter().map(|suggestion| format!("help: {}", suggestion.message));
    let notes: Vec<String> = diagnostic.notes.iter().cloned().chain(help).collect();
    let (mut files, mut names) = (SimpleFiles::new(), Vec::new());
    let mut label = |style, part: &Diagnostic| {
        let (name, text) = (&part.location.file, originals(&part.location.file)?);
        let is_short = |line: &str| line.len() <= LONGEST_SHOWN_LINE;
        let range = find(part, &text)
            .filter(|_| text.lines().nth((part.location.line as usize).saturating_sub(1)).is_some_and(is_short))?;
        let file = names.iter().position(|known| known == name).unwrap_or_else(|| {
            names.push(name.clone());
            files.add(name.clone(), text)
        });
        Some(codespan::Label::new(style, file, range).with_message(&part.label))
    };
    let labels = label(codespan::LabelStyle::Primary, diagnostic).map(|primary| {
        [primary]
            .into_iter()
            .chain(diagnostic.related.iter().filter_map(|part| label(codespan::LabelStyle::Secondary, part)))
            .collect()
    });
    let rendered = labels.and_then(|labels| {
        let severity = match diagnostic.severity {
            Severity::Remark => codespan::Severity::Note,
            Severity::Warning => codespan::Severity::Warning,
            Severity::Error => codespan::Severity::Error,
        };
        let report = codespan::Diagnostic::new(severity).with_code(diagnostic.name).with_message(&diagnostic.message);
        let mut buffer = if colour { Buffer::ansi() } else { Buffer::no_color() };
        term::emit_to_write_style(
            &mut buffer,
            &term::Config::default(),
            &files,
            &report.with_labels(labels).with_notes(notes.clone()),
        )
        .ok()?;
        String::from_utf8(buffer.into_inner()).ok()
    });
    rendered.unwrap_or_else(|| {
        render_short(diagnostic, &|_| None) + &notes.iter().map(|note| format!("  = {note}\n")).collect::<String>()
    })
}

/// The excerpt in its line (with that line's continuations), or else the whole line.
fn find(diagnostic: &Diagnostic, text: &str) -> Option<Range<usize>> {
    let mut lines = text.split_inclusive('\n');
    let start: usize = lines.by_ref().take(diagnostic.location.line.checked_sub(1)? as usize).map(str::len).sum();
    let first = lines.next()?;
    let continued = c_directive(text, start).last().map_or(start, |(at, c)| at + c.len_utf8());
    let end = continued.max(start + first.len());
    let (region, excerpt) = (&text[start..end], diagnostic.excerpt.trim());
    let nearest = |excerpt: &str| {
        let stands_alone = |at: usize| {
            let joins_before = excerpt.starts_with(is_name_character) && region[..at].ends_with(is_name_character);
            let joins_after =
                excerpt.ends_with(is_name_character) && region[at + excerpt.len()..].starts_with(is_name_character);
            !excerpt.is_empty() && !joins_before && !joins_after
        };
        let candidates = region.match_indices(excerpt).map(|(at, _)| at).filter(|&at| stands_alone(at));
        candidates
            .min_by_key(|at| (at + 1).abs_diff(diagnostic.location.column as usize))
            .map(|at| at..at + excerpt.len())
    };
    // Macros may have changed the subscripts after a name.
    let subscripted = || {
        let name = nearest(&excerpt[..excerpt.find(['[', '('])?])?;
        Some(name.start..name.end + bracket_groups(&region[name.end..]).filter(|&length| length > 0)?)
    };
    Some(match nearest(excerpt).or_else(subscripted) {
        Some(found) => start + found.start..start + found.end,
        None => {
            let indent = first.trim_end().len() - first.trim().len();
            start + indent..start + first.trim_end().len()
        }
    })
}

/// The length of the bracketed groups with which `text` starts.
fn bracket_groups(text: &str) -> Option<usize> {
    let mut depth = 0;
    text.find(|c| {
        let is_outside = depth == 0 && !matches!(c, '[' | '(');
        depth += i32::from(matches!(c, '[' | '(')) - i32::from(matches!(c, ']' | ')'));
        is_outside
    })
}

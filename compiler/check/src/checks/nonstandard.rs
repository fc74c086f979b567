//! Spellings that tutorials teach but OpenMP lacks.

use ompc_parse::directive::{Nonstandard, Spelling};
use ompc_source::{Diagnostic, Severity, SourceText, Span, Suggestion};

use crate::program::{Place, Program};

pub const NAME: &str = "nonstandard";
const ROUTINE: &str = "omp_get_max_threads_for_device";

pub fn check(program: &Program) -> Vec<Diagnostic> {
    let units = program.units.iter().enumerate();
    let of_directives =
        units.flat_map(|(index, unit)| unit.nonstandard.iter().map(move |it| report(program, index, it)));
    of_directives.chain(program.units.iter().flat_map(|unit| calls(unit.source))).collect()
}

fn report(program: &Program, unit: usize, found: &Nonstandard) -> Diagnostic {
    let (place, directive) = (|span| Place { unit, span }, Place { unit, span: found.directive });
    let (message, advice, edits) = match found.spelling {
        Spelling::UseDevice => (
            "`use_device` is not OpenMP; it is read as `device`",
            "write `device`",
            program.respell(directive, "use_device", "device", None),
        ),
        Spelling::TaskDevice { end, says_nowait } => {
            let opening = program.respell(directive, "task", "target", (!says_nowait).then_some("nowait"));
            let closing = end.map_or(Some(Vec::new()), |end| program.respell(place(end), "task", "target", None));
            (
                "`task` has no `device` clause in OpenMP; this is read as `target nowait`",
                "write `target device(...) nowait`",
                opening.zip(closing).map(|(opening, closing)| [opening, closing].concat()),
            )
        }
        Spelling::OnDemand => (
            "OpenMP has only static schedules for `distribute`; ompc hands these iterations to teams on demand",
            "the nearest standard form is `dist_schedule(static, 1)`",
            None,
        ),
        Spelling::Continuation { after } => (
            "the line before this does not end in `&`; this is read as its continuation",
            "end the line before with `&`",
            program.announce_continuation(place(after)),
        ),
    };
    let suggestion =
        Suggestion { message: advice.into(), is_certain: edits.is_some(), edits: edits.unwrap_or_default() };
    program.warn(NAME, place(found.span), message.into(), "").with_suggestion(suggestion)
}

/// For a file with no device directive, which is not parsed.
pub fn calls_in_text(file: &str, text: &str) -> Vec<Diagnostic> {
    let is_mentioned = text.to_ascii_lowercase().contains(ROUTINE);
    if is_mentioned { calls(&SourceText::new(file, text)) } else { Vec::new() }
}

fn calls(source: &SourceText) -> Vec<Diagnostic> {
    let call = |line: Span| {
        let text = source.slice(line).to_ascii_lowercase();
        let (before, after) = text.split_once(ROUTINE)?;
        let is_other_name = before.ends_with(ompc_source::is_name_character);
        let is_text = before.trim_start().starts_with('!') || before.matches(['"', '\'']).count() % 2 == 1;
        if is_other_name || is_text || before.starts_with("extern") || !after.trim_start().starts_with('(') {
            return None;
        }
        let span = Span::new(line.start + before.len(), line.start + before.len() + ROUTINE.len());
        let message =
            format!("`{ROUTINE}` is not OpenMP; it gives the most threads that a team can have on the device");
        let advice = Suggestion::advice("the standard way is to call `omp_get_thread_limit` in a `target` region");
        Some(Diagnostic::at(Severity::Warning, NAME, source, span, &message).with_suggestion(advice))
    };
    source.line_spans().filter_map(call).collect()
}

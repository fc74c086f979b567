//! Diagnostics about map clauses, one file per check. Knows no target, and of languages only how directives are spelt.

mod checks;
mod dialect;
mod edit;
mod explain;
mod flow;
mod program;
mod remarks;

pub use checks::nonstandard::{NAME as NONSTANDARD, calls_in_text as nonstandard_calls};
pub use explain::{Explanation, explanation, explanations, manual_page};
use ompc_source::{Diagnostic, Originals};
pub use program::{Syntax, Unit};
pub use remarks::remarks;

/// Advice on cost and leaks, which a build shows only if asked.
pub const EXTRA: &[&str] = &["enter-without-exit", "transfer-in-loop", "needless-transfer"];

/// Checks the units as one program.
pub fn check(units: &[Unit], originals: Originals) -> Vec<Diagnostic> {
    let program = program::Program::new(units, originals);
    let mut diagnostics: Vec<Diagnostic> =
        units.iter().flat_map(|unit| &unit.module.directives).flat_map(checks::of_directive).collect();
    if !diagnostics.iter().any(Diagnostic::is_error) {
        diagnostics.extend(flow::analyse(&program));
    }
    // Advice on the cost of a clause that is wrong would mislead.
    let wrong: Vec<_> =
        diagnostics.iter().filter(|found| !EXTRA.contains(&found.name)).map(|found| found.location.clone()).collect();
    let moved: Vec<_> = diagnostics
        .iter()
        .filter(|found| found.name == "transfer-in-loop")
        .map(|found| found.location.clone())
        .collect();
    diagnostics.retain(|found| {
        let is_on = |places: &[ompc_source::Location]| {
            places.iter().any(|place| (&place.file, place.line) == (&found.location.file, found.location.line))
        };
        !(EXTRA.contains(&found.name) && is_on(&wrong)
            || found.name == "needless-transfer" && moved.contains(&found.location))
    });
    diagnostics.extend(checks::nonstandard::check(&program));
    diagnostics.sort_by(|first, second| (&first.location, first.name).cmp(&(&second.location, second.name)));
    diagnostics.dedup_by(|first, second| {
        (&first.location, first.name) == (&second.location, second.name) && first.message == second.message
    });
    diagnostics
}

//! A directive asks for a copy of data that is not mapped.

use ompc_source::{Diagnostic, Suggestion};

use crate::program::{Clause, Program};

pub fn report(program: &Program, clause: Clause) -> Diagnostic {
    let (dialect, is_fatal) = (clause.site.dialect(), clause.site.directive.is_openacc && clause.item.present);
    let effect = if is_fatal { "fails" } else { "does nothing" };
    let message = format!("{} {effect}, since `{}` is not on the device", clause.quoted(), clause.item.text);
    let suggestion = Suggestion::advice(format!(
        "map it first, with `{}` or `{}`, and keep it mapped until here",
        dialect.directive("data"),
        dialect.directive("enter data")
    ));
    program.warn("update-of-absent-data", clause.place(), message, "").with_suggestion(suggestion)
}

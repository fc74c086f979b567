//! A directive asks for a copy of data that is not mapped.

use ompc_source::{Diagnostic, Suggestion};

use crate::program::{Clause, Program};

pub fn report(program: &Program, clause: Clause) -> Diagnostic {
    let message = format!("{} does nothing, since `{}` is not on the device", clause.quoted(), clause.item.text);
    let suggestion =
        Suggestion::advice("map it first, with `target data` or `target enter data`, and keep it mapped until here");
    program.warn("update-of-absent-data", clause.place(), message, "").with_suggestion(suggestion)
}

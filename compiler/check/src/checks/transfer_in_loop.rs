//! Each iteration of a loop copies data that the host has not touched since the last.

use ompc_source::{Diagnostic, Suggestion};
use ompc_summary::DeviceKind;

use crate::program::{Clause, Program};

pub fn report(program: &Program, clause: Clause) -> Diagnostic {
    let message = format!(
        "{} copies the same data in every iteration of a loop, though the host does not change it",
        clause.quoted()
    );
    let advice = match clause.site.directive.kind {
        DeviceKind::Update => "move the directive out of the loop".into(),
        _ => format!(
            "put `{} {}` around the loop",
            clause.site.dialect().directive("data"),
            clause.site.dialect().map(clause.item.kind, &program.item_text(clause))
        ),
    };
    program.warn("transfer-in-loop", clause.place(), message, "").with_suggestion(Suggestion::advice(advice))
}

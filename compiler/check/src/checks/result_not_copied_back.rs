//! A region writes data, its mapping ends with no copy back, and the old value is then read.

use ompc_ir::MapKind;
use ompc_source::{Diagnostic, Suggestion};

use crate::program::{Clause, Place, Program};

pub fn report(program: &Program, clause: Clause, write: Place, read: Place) -> Diagnostic {
    let message = format!(
        "{} does not copy back what the device writes, so {} reads the old value",
        clause.quoted(),
        program.line(read, clause.place())
    );
    let warning = program.warn("result-not-copied-back", clause.place(), message, "the device's copy is dropped here");
    let kind = if clause.item.kind == MapKind::To { MapKind::ToFrom } else { MapKind::From };
    let suggestion = match clause.item.kind {
        MapKind::Delete => Suggestion::advice(format!(
            "put `{}` before it",
            clause.site.dialect().update(false, &program.item_text(clause))
        )),
        MapKind::From | MapKind::ToFrom => Suggestion::advice("make the section hold all that the device writes"),
        _ => program.retype(clause, kind, false, true),
    };
    program
        .relate(warning, &[(write, "written on the device"), (read, "read without that write")])
        .with_suggestion(suggestion)
}

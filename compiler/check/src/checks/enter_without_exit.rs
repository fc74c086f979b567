//! Data is still mapped when its variable or the program ends.

use ompc_ir::MapKind;
use ompc_source::{Diagnostic, Suggestion};

use crate::program::{Clause, Program};

pub fn report(program: &Program, clause: Clause, variable: Option<&str>) -> Diagnostic {
    let end = variable.map_or("the program ends".into(), |name| format!("`{name}` goes out of scope"));
    let message = format!("`{}` is still mapped when {end}", clause.item.text);
    let suggestion = Suggestion::advice(format!(
        "add `{}`",
        clause.site.dialect().exit(MapKind::Release, &program.item_text(clause))
    ));
    let warning = program
        .warn("enter-without-exit", clause.place(), message, "no `exit data` matches this")
        .with_suggestion(suggestion);
    if variable.is_some() {
        warning.with_note("whatever gets its address next will seem to be on the device")
    } else {
        warning
    }
}

//! A clause copies nothing because its data is present, and an old value is then read.

use ompc_source::{Diagnostic, Suggestion};

use crate::program::{Clause, Place, Program};

pub fn report(program: &Program, clause: Clause, write: Place, read: Place, is_to_device: bool) -> Diagnostic {
    let (direction, line) = (if is_to_device { "to" } else { "from" }, program.line(read, clause.place()));
    let message = format!(
        "{} copies nothing {direction} the device, since the data is mapped already, so {line} reads an old value",
        clause.quoted()
    );
    let warning = program.warn("map-of-present-data", clause.place(), message, "only changes a count");
    let (dialect, mut always) = (clause.site.dialect(), program.retype(clause, clause.item.kind, true, false));
    let update = dialect.update(is_to_device, &program.item_text(clause));
    always.message += &format!(", or use `{update}`");
    let suggestion = dialect.pick(always, Suggestion::advice(format!("use `{update}`")));
    program
        .relate(warning, &[(write, "this does not reach the other side"), (read, "read here")])
        .with_suggestion(suggestion)
}

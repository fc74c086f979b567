//! A region reads data of which the host's copy is newer.

use ompc_source::{Diagnostic, Suggestion};

use crate::program::{Place, Program};

pub fn report(program: &Program, write: Place, read: Place) -> Diagnostic {
    let name = program.name(read);
    let message =
        format!("the device's copy of `{name}` is older than the host's, which {} wrote", program.line(write, read));
    let warning = program.warn("stale-device-copy", read, message, "reads the device's copy");
    let suggestion = Suggestion::advice(format!(
        "put `{}` after the host's write",
        program.dialect_near(read).update(true, &program.as_item(write))
    ));
    program.relate(warning, &[(write, "written on the host")]).with_suggestion(suggestion)
}

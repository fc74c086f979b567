//! The host reads data of which the device's copy is newer.

use ompc_source::{Diagnostic, Suggestion};

use crate::program::{Place, Program};

pub fn report(program: &Program, write: Place, read: Place) -> Diagnostic {
    let name = program.name(read);
    let message =
        format!("the host's copy of `{name}` is older than the device's, which {} wrote", program.line(write, read));
    let warning = program.warn("stale-host-copy", read, message, "reads the host's copy");
    let suggestion = Suggestion::advice(format!(
        "put `{}` before this read",
        program.dialect_near(write).update(false, &program.as_item(read))
    ));
    program.relate(warning, &[(write, "written on the device")]).with_suggestion(suggestion)
}

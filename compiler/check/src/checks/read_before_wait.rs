//! Data is read while a `nowait` directive may still be writing it.

use ompc_source::{Diagnostic, Suggestion};

use crate::program::{Place, Program, Site};

pub fn report(program: &Program, deferred: Site, read: Place) -> Diagnostic {
    let message = format!(
        "`{}` is read before anything waits for the `{}` directive at {}",
        program.name(read),
        deferred.dialect().pick("nowait", "async"),
        program.line(deferred.place(), read)
    );
    let warning = program.warn("read-before-wait", read, message, "it may not be written yet");
    let suggestion = Suggestion::advice(
        deferred.dialect().pick("put `taskwait` before this, or order the two with `depend`", "put `wait` before this"),
    );
    program.relate(warning, &[(deferred.place(), "may still be running")]).with_suggestion(suggestion)
}

//! A region follows a pointer within mapped data, but its target was left behind.

use ompc_source::{Diagnostic, Suggestion};

use crate::program::{Clause, Place, Program};

pub fn report(program: &Program, holder: Clause, access: Place) -> Diagnostic {
    let message = format!(
        "{} copies a pointer in it, but not the data that `{}` points to",
        holder.quoted(),
        program.name(access)
    );
    let warning = program.warn("pointee-not-mapped", access, message, "follows a host address");
    let suggestion = Suggestion::advice(format!("also map `{}`", program.as_item(access)));
    program.relate(warning, &[(holder.place(), "mapped without it")]).with_suggestion(suggestion)
}

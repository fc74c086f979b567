//! A clause maps a pointer, where what it points to was meant.

use ompc_source::{Diagnostic, Suggestion};

use crate::program::{Clause, Place, Program, spelling};

pub fn report(program: &Program, clause: Clause, access: Place) -> Diagnostic {
    let (name, kind) = (&clause.item.text, spelling(clause.item.kind));
    let message = format!(
        "{} maps only the pointer, not the data that {} reaches through it",
        clause.quoted(),
        program.line(access, clause.place())
    );
    let warning = program.warn("pointer-without-section", clause.place(), message, "");
    let suggestion = Suggestion::advice(format!("write `map({kind}: {name}[0:LENGTH])`"));
    program.relate(warning, &[(access, "follows a host address")]).with_suggestion(suggestion)
}

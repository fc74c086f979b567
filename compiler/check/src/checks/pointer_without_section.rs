//! A clause maps a pointer, where what it points to was meant.

use ompc_source::{Diagnostic, Suggestion};

use crate::program::{Clause, Place, Program};

pub fn report(program: &Program, clause: Clause, access: Place) -> Diagnostic {
    let section = clause.site.dialect().map(clause.item.kind, &format!("{}[0:LENGTH]", clause.item.text));
    let message = format!(
        "{} maps only the pointer, not the data that {} reaches through it",
        clause.quoted(),
        program.line(access, clause.place())
    );
    let warning = program.warn("pointer-without-section", clause.place(), message, "");
    let suggestion = Suggestion::advice(format!("write `{section}`"));
    program.relate(warning, &[(access, "follows a host address")]).with_suggestion(suggestion)
}

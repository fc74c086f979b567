//! A section in a `map` clause has gaps, which OpenMP forbids.

use ompc_source::{Diagnostic, Suggestion};

use crate::program::{Clause, Program};

pub fn report(program: &Program, clause: Clause) -> Diagnostic {
    let message = format!("`{}` is not contiguous, as a mapped section must be", clause.item.text);
    let whole = if program.units[clause.site.unit].is_fortran() { "last" } else { "first" };
    let warning = program
        .warn("non-contiguous-section", clause.place(), message, "")
        .with_note("ompc copies just these elements; other compilers fail, or copy the wrong ones");
    warning.with_suggestion(Suggestion::advice(format!("map all of each dimension but the {whole}, with no stride")))
}

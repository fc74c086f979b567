//! A section lies partly within data that is mapped already.

use ompc_source::{Diagnostic, Suggestion};

use crate::program::{Clause, Program};

pub fn report(program: &Program, clause: Clause, earlier: Clause) -> Diagnostic {
    let line = program.line(earlier.place(), clause.place());
    let message = format!(
        "`{}` is only partly within `{}`, which {line} mapped, and a mapping cannot grow",
        clause.item.text, earlier.item.text
    );
    let warning = program.warn("section-extends-mapping", clause.place(), message, "this fails at run time");
    program
        .relate(warning, &[(earlier.place(), "mapped first")])
        .with_suggestion(Suggestion::advice("make the first section hold both"))
}

//! Memory is freed while it is mapped.

use ompc_ir::MapKind;
use ompc_source::{Diagnostic, Suggestion};

use crate::program::{Clause, Place, Program};

pub fn report(program: &Program, clause: Clause, free: Place) -> Diagnostic {
    let message =
        format!("`{}` is freed while it is mapped, by {}", program.name(free), program.line(clause.place(), free));
    let warning = program
        .warn("freed-while-mapped", free, message, "")
        .with_note("whatever is allocated there next will seem to be on the device");
    let suggestion = Suggestion::advice(format!(
        "end the mapping first, as with `{}`",
        clause.site.dialect().exit(MapKind::Delete, &program.item_text(clause))
    ));
    program.relate(warning, &[(clause.place(), "mapped here")]).with_suggestion(suggestion)
}

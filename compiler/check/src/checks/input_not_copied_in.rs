//! A region reads data for which its mapping only made room.

use ompc_ir::MapKind;
use ompc_source::Diagnostic;

use crate::program::{Clause, Place, Program};

pub fn report(program: &Program, clause: Clause, read: Place) -> Diagnostic {
    let message = format!(
        "{} copies nothing to the device, but {} reads it there",
        clause.quoted(),
        program.line(read, clause.place())
    );
    let warning = program.warn("input-not-copied-in", clause.place(), message, "only makes room");
    let kind = if clause.item.kind == MapKind::From { MapKind::ToFrom } else { MapKind::To };
    program
        .relate(warning, &[(read, "read before anything is written")])
        .with_suggestion(program.retype(clause, kind, false, true))
}

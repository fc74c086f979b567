//! A region writes its own copy of a scalar, and the original is then read.

use ompc_ir::MapKind;
use ompc_source::Diagnostic;

use crate::program::{Place, Program, Site};

pub fn report(program: &Program, region: Site, write: Place, read: Place, in_shared_loop: bool) -> Diagnostic {
    let name = program.name(write);
    let message = format!(
        "`{name}` is firstprivate in this region, so {} reads its old value",
        program.line(read, region.place())
    );
    let warning = program.warn("scalar-result-lost", region.place(), message, "").with_note(format!(
        "a scalar with no {} clause is copied in, and never back",
        region.dialect().pick("`map`", "data")
    ));
    // Which iteration's value is meant cannot be told.
    let suggestion = program.add_clause(region.place(), &region.dialect().map(MapKind::ToFrom, &name), !in_shared_loop);
    program
        .relate(warning, &[(write, "writes the region's copy"), (read, "reads the original")])
        .with_suggestion(suggestion)
}

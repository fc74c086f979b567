//! A region writes its own copy of a scalar, and the original is then read.

use ompc_source::Diagnostic;

use crate::program::{Place, Program, Site};

pub fn report(program: &Program, region: Site, write: Place, read: Place, in_shared_loop: bool) -> Diagnostic {
    let name = program.name(write);
    let message = format!(
        "`{name}` is firstprivate in this region, so {} reads its old value",
        program.line(read, region.place())
    );
    let warning = program
        .warn("scalar-result-lost", region.place(), message, "")
        .with_note("a scalar with no `map` clause is copied in, and never back");
    // Which iteration's value is meant cannot be told.
    let suggestion = program.add_clause(region.place(), &format!("map(tofrom: {name})"), !in_shared_loop);
    program
        .relate(warning, &[(write, "writes the region's copy"), (read, "reads the original")])
        .with_suggestion(suggestion)
}

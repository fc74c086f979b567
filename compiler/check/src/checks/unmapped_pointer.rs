//! A region follows a pointer to data that nothing has mapped.

use ompc_source::{Diagnostic, Suggestion};

use crate::program::{Place, Program, Site};

pub fn report(program: &Program, region: Site, access: Place) -> Diagnostic {
    let message = format!("the data of `{}` is not on the device, and no clause maps it", program.name(access));
    let warning = program.warn("unmapped-pointer", access, message, "follows a host address");
    let suggestion =
        Suggestion::advice(format!("add `{}({})`", region.dialect().pick("map", "copy"), program.as_item(access)));
    program.relate(warning, &[(region.place(), "in this region")]).with_suggestion(suggestion)
}

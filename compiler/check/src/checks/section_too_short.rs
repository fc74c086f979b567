//! A region reaches past the section that was mapped.

use ompc_source::{Diagnostic, Suggestion};

use crate::edit::section_parts;
use crate::program::{Clause, Place, Program};

/// With the count of elements, if it is constant.
pub enum Overrun {
    Before(Option<i64>),
    After(Option<i64>),
}

pub fn report(program: &Program, clause: Clause, access: Place, overrun: Overrun) -> Diagnostic {
    let (side, count) = match overrun {
        Overrun::Before(count) => ("before its start", count),
        Overrun::After(count) => ("past its end", count),
    };
    let amount = count.map_or(String::new(), |count| format!("{count} element{} ", if count == 1 { "" } else { "s" }));
    let message =
        format!("`{}` is too short: {} reaches {amount}{side}", clause.item.text, program.line(access, clause.place()));
    let (item, is_fortran) = (program.item_text(clause), program.units[clause.site.unit].is_fortran());
    let longer = section_parts(&item).zip(count).map(|((name, first, second), count)| match (&overrun, is_fortran) {
        (Overrun::After(_), false) => format!("{name}[{first}:{second} + {count}]"),
        (Overrun::After(_), true) => format!("{name}({first}:{second} + {count})"),
        (Overrun::Before(_), false) => format!("{name}[{first} - {count}:{second} + {count}]"),
        (Overrun::Before(_), true) => format!("{name}({first} - {count}:{second})"),
    });
    let suggestion = longer.map_or(Suggestion::advice("map all that the region uses"), |longer| {
        program.replace_item(clause, longer, false)
    });
    program
        .relate(
            program.warn("section-too-short", clause.place(), message, "only this is mapped"),
            &[(access, "reaches outside it")],
        )
        .with_suggestion(suggestion)
}

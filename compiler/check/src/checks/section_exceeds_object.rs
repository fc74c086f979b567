//! A section reaches outside its array or allocation.

use ompc_source::{Diagnostic, Suggestion};

use crate::edit::{operand, section_parts};
use crate::program::{Clause, Program};

/// `sizes` are how many elements the section needs the object to have, and how many it has.
pub fn report(program: &Program, clause: Clause, sizes: Option<(i64, i64)>, length_is_end: bool) -> Diagnostic {
    let detail =
        sizes.map_or(String::new(), |(needed, size)| format!(": that has {size} elements, and would need {needed}"));
    let message = format!("`{}` reaches outside its object{detail}", clause.item.text);
    let (warning, item) =
        (program.warn("section-exceeds-object", clause.place(), message, ""), program.item_text(clause));
    match section_parts(&item).filter(|(_, first, _)| item.ends_with(']') && !matches!(*first, "" | "0")) {
        Some((name, first, end)) => {
            let suggestion =
                program.replace_item(clause, format!("{name}[{first}:{end} - {}]", operand(first)), length_is_end);
            warning.with_note("in C, a section is `[first:length]`, not `[first:end]`").with_suggestion(suggestion)
        }
        None => warning.with_suggestion(Suggestion::advice(
            "keep the section within the object; its bounds count elements, not bytes",
        )),
    }
}

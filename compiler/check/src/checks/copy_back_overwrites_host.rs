//! A copy back replaces the host's value by an older or undefined one, which is then read.

use ompc_ir::MapKind;
use ompc_source::{Diagnostic, Suggestion};
use ompc_summary::DeviceKind;

use crate::program::{Clause, Place, Program};

/// With no `write`, the device's copy never had a value.
pub fn report(program: &Program, clause: Clause, write: Option<Place>, read: Place) -> Diagnostic {
    let (item, quoted) = (program.item_text(clause), clause.quoted());
    let (message, suggestion) = match write {
        Some(write) => (
            format!(
                "{quoted} copies the device's older value over what the host wrote at {}",
                program.line(write, clause.place())
            ),
            Suggestion::advice(format!(
                "do not copy `{item}` back, or put `{}` after the host's write",
                clause.site.dialect().update(true, &item)
            )),
        ),
        None => (
            format!(
                "{quoted} copies back elements that the device never wrote, and {} reads them",
                program.line(read, clause.place())
            ),
            match clause.site.directive.kind {
                DeviceKind::Region | DeviceKind::Data => program.retype(clause, MapKind::ToFrom, false, true),
                _ => Suggestion::advice(format!("copy `{item}` to the device when it is mapped")),
            },
        ),
    };
    let places: Vec<_> =
        write.map(|write| (write, "this write is lost")).into_iter().chain([(read, "reads what came back")]).collect();
    program
        .relate(program.warn("copy-back-overwrites-host", clause.place(), message, "copied back here"), &places)
        .with_suggestion(suggestion)
}

//! One item in both the `to` and the `from` clause of a `target update`, whose order OpenMP does not fix.

use ompc_ir::{Directive, DirectiveKind, Map, MapKind};
use ompc_source::{Diagnostic, Severity};

pub fn check(directive: &Directive) -> Vec<Diagnostic> {
    let is_also_sent = |map: &&Map| {
        let is_twin = |other: &Map| other.kind == MapKind::To && other.item == map.item;
        directive.kind == DirectiveKind::Update && map.kind == MapKind::From && directive.maps.iter().any(is_twin)
    };
    let report = |map: &Map| {
        let clauses = if directive.openacc.is_some() { "a `device` and a `self`" } else { "a `to` and a `from`" };
        let message = format!("`{}` cannot be in both {clauses} clause", map.item);
        super::at_item(Severity::Error, "conflicting-clauses", map, message)
    };
    directive.maps.iter().filter(is_also_sent).map(report).collect()
}

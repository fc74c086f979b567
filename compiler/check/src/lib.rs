//! Diagnostics about map clauses, one file per check. Knows no language and no target.

mod map_type_not_allowed;
mod negative_section_length;

use ompc_ir::{Map, Module};
use ompc_source::{Diagnostic, Severity};

pub fn check(module: &Module) -> Vec<Diagnostic> {
    let checks = [map_type_not_allowed::check, negative_section_length::check];
    module.directives.iter().flat_map(|directive| checks.iter().flat_map(|check| check(directive))).collect()
}

fn at_item(severity: Severity, name: &'static str, map: &Map, message: String) -> Diagnostic {
    Diagnostic { excerpt: map.item.clone(), ..Diagnostic::new(severity, name, &map.location, message) }
}

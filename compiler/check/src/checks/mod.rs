//! One file for each mistake. Those that need the flow of data only word the report, and [`crate::flow`] finds them.
//! What users read of each is in `explanations/`.

pub mod copy_back_overwrites_host;
pub mod enter_without_exit;
pub mod freed_while_mapped;
pub mod input_not_copied_in;
pub mod map_of_present_data;
pub mod missing_reduction;
pub mod needless_transfer;
pub mod non_contiguous_section;
pub mod nonstandard;
pub mod pointee_not_mapped;
pub mod pointer_without_section;
pub mod read_before_wait;
pub mod result_not_copied_back;
pub mod scalar_result_lost;
pub mod section_exceeds_object;
pub mod section_extends_mapping;
pub mod section_too_short;
pub mod stale_device_copy;
pub mod stale_host_copy;
pub mod transfer_in_loop;
pub mod unmapped_pointer;
pub mod update_of_absent_data;

mod conflicting_clauses;
mod map_type_not_allowed;
mod negative_section_length;

use ompc_ir::{Directive, Map};
use ompc_source::{Diagnostic, Severity};

/// The checks that need only one directive.
pub fn of_directive(directive: &Directive) -> Vec<Diagnostic> {
    let checks = [map_type_not_allowed::check, negative_section_length::check, conflicting_clauses::check];
    checks.iter().flat_map(|check| check(directive)).collect()
}

fn at_item(severity: Severity, name: &'static str, map: &Map, message: String) -> Diagnostic {
    Diagnostic { excerpt: map.item.clone(), ..Diagnostic::new(severity, name, &map.location, message) }
}

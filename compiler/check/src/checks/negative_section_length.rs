//! An array section whose length is a negative constant, which maps nothing.

use ompc_ir::{Directive, Map, Operand};
use ompc_source::{Diagnostic, Severity};

pub fn check(directive: &Directive) -> Vec<Diagnostic> {
    let is_negative =
        |map: &&Map| map.dimensions.iter().any(|dimension| matches!(dimension.count, Operand::Const(..0)));
    let report = |map: &Map| {
        let message = format!("`{}` has a negative length, so nothing is mapped", map.item);
        super::at_item(Severity::Warning, "negative-section-length", map, message)
    };
    directive.maps.iter().filter(is_negative).map(report).collect()
}

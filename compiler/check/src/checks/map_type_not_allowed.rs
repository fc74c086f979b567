//! A map type on a directive that cannot do what it asks, such as `from` on `target enter data`.
//!
//! Entering copies nothing back and leaving copies nothing in, so the transfer would silently not happen.

use ompc_ir::{Directive, DirectiveKind, MapKind};
use ompc_source::{Diagnostic, Severity};

pub fn check(directive: &Directive) -> Vec<Diagnostic> {
    use MapKind::*;
    // `tofrom` is allowed everywhere since OpenMP 5.2.
    let (name, forbidden, instead): (_, &[MapKind], _) = match directive.kind {
        // OpenACC's parser allows each directive only its own clauses.
        _ if directive.openacc.is_some() => return Vec::new(),
        DirectiveKind::EnterData => ("target enter data", &[From, Release, Delete], "`to` or `alloc`"),
        DirectiveKind::ExitData => ("target exit data", &[To, Alloc], "`from`, `release` or `delete`"),
        DirectiveKind::Data => ("target data", &[Release, Delete], "`to`, `from`, `tofrom` or `alloc`"),
        DirectiveKind::Target(_) => ("target", &[Release, Delete], "`to`, `from`, `tofrom` or `alloc`"),
        DirectiveKind::Update | DirectiveKind::Mapper | DirectiveKind::Control(_) => return Vec::new(),
    };
    let report = |map: &ompc_ir::Map| {
        let kind = crate::program::spelling(map.kind);
        let message = format!("`{}` cannot have the map type `{kind}` on `{name}`", map.item);
        super::at_item(Severity::Error, "map-type-not-allowed", map, message).with_note(format!("use {instead}"))
    };
    directive.maps.iter().filter(|map| forbidden.contains(&map.kind)).map(report).collect()
}

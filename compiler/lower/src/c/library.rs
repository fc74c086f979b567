//! The library functions that devices get as C source.

use std::collections::VecDeque;

use ompc_parse::Name;
use ompc_source::{Fault, Severity, SourceText, Span};

use super::Lowering;
use crate::COptions;
use crate::unit::Unit;

const LIBRARY: &str = include_str!("library.c");

pub fn library_defines(name: &str) -> bool {
    LIBRARY.lines().any(|line| {
        !line.starts_with(' ')
            && line.split('(').next().is_some_and(|head| head.rsplit([' ', '*']).next() == Some(name))
    })
}

/// Defines the library functions that the unit calls.
pub fn supply_library(unit: &mut Unit) {
    let is_wanted = |function: &&ompc_ir::Function| function.body.is_none() && library_defines(&function.name);
    let wanted: VecDeque<Name> =
        unit.module.functions.values().filter(is_wanted).map(|function| function.name.as_str().into()).collect();
    if wanted.is_empty() {
        return;
    }
    let source = SourceText::new("ompc/library.c", LIBRARY);
    let tree = ompc_parse::c::parse(&source, Default::default());
    let faults = unit.with_source(&source, |unit| {
        let mut lowering = Lowering::new(
            unit,
            &tree,
            COptions {
                char_is_signed: true,
                signed_overflow_wraps: false,
                sanitize: false,
                line_tables: false,
                dialect: Default::default(),
            },
        );
        lowering.declare_file();
        lowering.pending = wanted;
        lowering.lower_reached(Severity::Error);
    });
    for fault in faults {
        unit.error(Fault::new("internal", Span::default(), format!("in ompc's own library: {}", fault.message)));
    }
}

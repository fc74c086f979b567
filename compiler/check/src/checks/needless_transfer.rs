//! A clause copies data in a direction in which it is not needed.

use ompc_ir::MapKind;
use ompc_source::{Diagnostic, Suggestion};

use crate::program::{Clause, Program};

#[derive(Clone, Copy, PartialEq)]
pub enum Waste {
    Unused,
    CopyIn,
    CopyBack,
}

pub fn report(program: &Program, clause: Clause, waste: Waste) -> Diagnostic {
    let (why, suggestion) = match waste {
        Waste::Unused => ("copies data that the device never uses", Suggestion::advice("leave it out")),
        Waste::CopyIn => (
            "copies in data that the device overwrites before it reads any",
            program.retype(clause, MapKind::From, false, false),
        ),
        Waste::CopyBack => {
            ("copies back data that the device never writes", program.retype(clause, MapKind::To, false, false))
        }
    };
    program
        .warn("needless-transfer", clause.place(), format!("{} {why}", clause.quoted()), "")
        .with_suggestion(suggestion)
}

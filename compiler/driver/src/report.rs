//! Showing diagnostics.

use std::fmt;
use std::io::IsTerminal;

use anyhow::{Result, anyhow};
use ompc_source::{Diagnostic, Severity, render_human, render_short};

use crate::flags::Flags;

/// A failure that the user has been told about already.
#[derive(Debug)]
pub struct Reported;

impl fmt::Display for Reported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "it failed")
    }
}

impl std::error::Error for Reported {}

/// Fails if any is an error.
pub fn show(flags: &Flags, diagnostics: &[Diagnostic]) -> Result<()> {
    let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    for diagnostic in diagnostics {
        let is_wanted = match diagnostic.severity {
            Severity::Remark => flags.shows_remarks,
            Severity::Warning => !flags.has("-w"),
            Severity::Error => true,
        };
        if is_wanted {
            let original = std::fs::read(&*diagnostic.location.file)
                .ok()
                .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
            match flags.short_messages {
                true => eprint!("{}", render_short(diagnostic, original.as_deref())),
                false => eprint!("{}", render_human(diagnostic, original.as_deref(), colour)),
            }
        }
    }
    if diagnostics.iter().any(Diagnostic::is_error) { Err(Reported.into()) } else { Ok(()) }
}

pub fn backend_failure(flags: &Flags, error: ompc_backend::Error) -> anyhow::Error {
    match error {
        ompc_backend::Error::Program(diagnostics) => show(flags, &diagnostics).err().unwrap_or(Reported.into()),
        ompc_backend::Error::Tool(message) => anyhow!(message),
    }
}

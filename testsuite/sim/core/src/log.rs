//! The lines that `OMPC_SIM_CALLS` and `OMPC_SIM_COUNTERS` ask for.

use std::io::Write;

use crate::{Result, fault};

/// `destination` is `1` for stderr, or a file to append to.
pub(crate) fn write(destination: Option<&str>, model: &str, line: std::fmt::Arguments) -> Result<()> {
    let Some(destination) = destination else { return Ok(()) };
    let line = format!("{model}: {line}\n");
    let written = match destination {
        "1" => std::io::stderr().write_all(line.as_bytes()),
        path => std::fs::File::options()
            .create(true)
            .append(true)
            .open(path)
            .and_then(|mut file| file.write_all(line.as_bytes())),
    };
    written.map_err(|cause| fault!(Failed, "cannot write the log {destination}: {cause}"))
}

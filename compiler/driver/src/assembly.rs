//! What `-S` writes for a file with device code: the host's assembly, then the device's object in comments.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result};

const HEADING: &str = "/* ompc: the device's object follows, so assemble this with ompc. Format 1\n";

pub fn join(mut assembly: Vec<u8>, device_object: &[u8]) -> Vec<u8> {
    let mut text = HEADING.to_string();
    for line in device_object.chunks(48) {
        line.iter().for_each(|byte| _ = write!(text, "{byte:02x}"));
        text.push('\n');
    }
    assembly.extend((text + "*/\n").bytes());
    assembly
}

pub fn is_ours(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "s")
        && std::fs::read(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(HEADING))
}

/// Empty if the file has no device code.
pub fn device_object(assembly: &[u8]) -> Result<Vec<u8>> {
    let text = String::from_utf8_lossy(assembly);
    let digits = text
        .rsplit_once(HEADING)
        .and_then(|(_, rest)| rest.split_once("*/"))
        .map(|(digits, _)| digits.split_whitespace().collect::<String>());
    let bytes = digits.and_then(|digits| {
        (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok()).collect()
    });
    bytes.context("the device code in this assembly file is damaged")
}

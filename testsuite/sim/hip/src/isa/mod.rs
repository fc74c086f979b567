//! An instruction's text to an [`Operation`]. None means that the instruction, or some part of it, is unknown.

mod floating;
mod integer;
mod memory;
mod packed;
mod scalar;
mod syntax;
mod types;
mod vector;

use syntax::Line;

use crate::program::Operation;

/// `next` is the address of the following instruction.
pub fn decode(text: &str, next: usize) -> Option<Operation> {
    let (mnemonic, rest) = text.split_once(' ').unwrap_or((text, ""));
    // Memory is never late here, so these have nothing to wait for.
    if ["s_waitcnt", "s_nop", "v_nop", "s_sleep", "s_setprio", "s_dcache_inv", "s_icache_inv"].contains(&mnemonic) {
        return Some(Operation::Nothing);
    }
    let (unit, name) = mnemonic.split_once('_')?;
    let mut line = Line::parse(rest);
    let operation = match unit {
        "s" => scalar::decode(name, &mut line, next),
        "v" => vector::decode(name, &mut line),
        _ => memory::decode(unit, name, &mut line),
    };
    operation.filter(|_| line.is_used_up())
}

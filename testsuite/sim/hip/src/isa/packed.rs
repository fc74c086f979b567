//! Instructions that work on both halves of their operands: two 16-bit values, or two 32-bit ones.

use super::syntax::Line;
use super::types::{Type, plain};
use super::{floating, integer};
use crate::program::{Operation, ZERO};

pub fn decode(name: &str, line: &mut Line) -> Option<Operation> {
    let (base, _, ty) = Type::split(name)?;
    let (operands, formula) = match ty.format {
        _ if base == "mov" => (vec![ty; 2], plain(|a, _, _| a)),
        Some(format) => floating::vector_formula(base, ty, format)?,
        None => integer::vector_formula(base, ty, ty, line.flag("clamp"))?,
    };
    let (result, mut sources) = (line.vectors()?, [ZERO; 4]);
    for source in &mut sources[..operands.len()] {
        *source = line.source(ty)?;
    }
    let low = (line.switches("op_sel", false), line.switches("neg_lo", false));
    let high = (line.switches("op_sel_hi", true), line.switches("neg_hi", false));
    let pick = move |(upper, negated): ([bool; 4], [bool; 4]), index: usize, bits: u64| {
        (bits >> (ty.bits * u32::from(upper[index]))) ^ u64::from(negated[index]) << (ty.bits - 1)
    };
    let half =
        move |choice, a, b, c| formula(pick(choice, 0, a), pick(choice, 1, b), pick(choice, 2, c), 0).0 & ty.mask();
    let formula = match base {
        "mov" => plain(move |a, b, _| pick(low, 0, a) & ty.mask() | pick(low, 1, b) << ty.bits),
        _ => plain(move |a, b, c| half(low, a, b, c) | half(high, a, b, c) << ty.bits),
    };
    (ty.bits <= 32).then_some(Operation::Vector { result, mask: None, sources, formula })
}

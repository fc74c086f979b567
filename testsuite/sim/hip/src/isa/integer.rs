//! Integer formulas of the vector unit, and those that it shares with the scalar unit.

use super::types::{B32, Type, plain, with_flag};
use crate::program::Formula;

/// The flag is the comparison's outcome.
pub fn comparison(relation: &str, ty: Type) -> Option<Formula> {
    // By the outcomes for which they hold: less, equal, greater and unordered, from the lowest bit.
    const RELATIONS: [&str; 16] =
        ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"];
    let relation = match relation {
        "ne" => "lg",
        "t" => "tru",
        other => other,
    };
    let outcomes = RELATIONS.iter().position(|&known| known == relation)?;
    let holds = move |order: Option<std::cmp::Ordering>| (0, outcomes >> order.map_or(3, |it| it as i8 + 1) & 1 != 0);
    Some(match ty.format {
        Some(format) => with_flag(move |a, b, _, _| holds(format.value(a).partial_cmp(&format.value(b)))),
        None => with_flag(move |a, b, _, _| holds(Some(ty.value(a).cmp(&ty.value(b))))),
    })
}

pub fn logic(base: &str) -> Option<Formula> {
    Some(match base {
        "not" => plain(|a, _, _| !a),
        "and" => plain(|a, b, _| a & b),
        "or" => plain(|a, b, _| a | b),
        "xor" => plain(|a, b, _| a ^ b),
        "nand" => plain(|a, b, _| !(a & b)),
        "nor" => plain(|a, b, _| !(a | b)),
        "xnor" => plain(|a, b, _| !(a ^ b)),
        "andn1" => plain(|a, b, _| !a & b),
        "andn2" => plain(|a, b, _| a & !b),
        "orn1" => plain(|a, b, _| !a | b),
        "orn2" => plain(|a, b, _| a | !b),
        _ => return None,
    })
}

/// A search that finds no bit gives all ones.
pub fn bit_counting(base: &str, ty: Type) -> Option<Formula> {
    Some(match base {
        "bfrev" => plain(move |a, _, _| a.reverse_bits() >> (64 - ty.bits)),
        "bfm" => plain(move |a, b, _| ((1 << ty.amount(a)) - 1) << ty.amount(b)),
        "ffbl" => plain(move |a, _, _| if a & ty.mask() == 0 { u64::MAX } else { a.trailing_zeros().into() }),
        "ffbh" => plain(move |a, _, _| {
            ty.value(a).max(!ty.value(a)).checked_ilog2().map_or(u64::MAX, |bit| (ty.bits - 1 - bit).into())
        }),
        _ => return None,
    })
}

fn permute_bytes(a: u64, b: u64, selectors: u64) -> u64 {
    let bytes = (a << 32 | b & 0xffff_ffff).to_le_bytes();
    let pick = |selector: u8| match usize::from(selector) {
        index @ 0..8 => bytes[index],
        index @ 8..12 => (bytes[2 * (index - 8) + 1] as i8 >> 7) as u8,
        12 => 0,
        _ => 0xff,
    };
    u32::from_le_bytes((selectors as u32).to_le_bytes().map(pick)).into()
}

/// Gives each operand's type too. With `clamps`, a sum saturates; it is an error for anything else.
pub fn vector_formula(base: &str, result: Type, ty: Type, clamps: bool) -> Option<(Vec<Type>, Formula)> {
    let value = move |bits| ty.value(bits);
    // The flag is the carry.
    let sum = move |exact: i128| {
        (if clamps { result.saturate(exact) } else { exact as u64 }, exact != result.value(exact as u64))
    };
    let (count, formula) = match base {
        "add" | "add_co" => (2, with_flag(move |a, b, _, _| sum(value(a) + value(b)))),
        "sub" | "sub_co" => (2, with_flag(move |a, b, _, _| sum(value(a) - value(b)))),
        "subrev" | "subrev_co" => (2, with_flag(move |a, b, _, _| sum(value(b) - value(a)))),
        "addc_co" => (2, with_flag(move |a, b, carry, _| sum(value(a) + value(b) + i128::from(carry)))),
        "subb_co" => (2, with_flag(move |a, b, carry, _| sum(value(a) - value(b) - i128::from(carry)))),
        "subbrev_co" => (2, with_flag(move |a, b, carry, _| sum(value(b) - value(a) - i128::from(carry)))),
        "mad" | "mad_legacy" => {
            return Some((
                vec![ty, ty, result],
                with_flag(move |a, b, c, _| sum(value(a) * value(b) + result.value(c))),
            ));
        }
        "dot2" | "dot4" | "dot8" | "dot2c" | "dot4c" | "dot8c" => {
            let products =
                move |a: u64, b: u64| (0..32).step_by(ty.bits as usize).map(move |at| value(a >> at) * value(b >> at));
            return Some((
                vec![B32; 3],
                with_flag(move |a, b, c, _| sum(products(a, b).sum::<i128>() + result.value(c))),
            ));
        }
        _ if clamps => return None,
        "cvt_pk" => {
            let narrow = move |bits| result.saturate(value(bits)) & 0xffff;
            return Some((vec![ty; 2], plain(move |a, b, _| narrow(a) | narrow(b) << 16)));
        }
        "lshlrev" => return Some((vec![B32, ty], plain(move |a, b, _| b << ty.amount(a)))),
        "lshrrev" | "ashrrev" => return Some((vec![B32, ty], plain(move |a, b, _| (value(b) >> ty.amount(a)) as u64))),
        // The 64-bit form reads three bits of its shift.
        "lshl_add" => {
            return Some((
                vec![ty, B32, ty],
                plain(move |a, b, c| (a << (b & if ty.bits == 64 { 7 } else { 31 })).wrapping_add(c)),
            ));
        }
        _ => without_carry(base, ty)?,
    };
    Some((vec![ty; count], formula))
}

fn without_carry(base: &str, ty: Type) -> Option<(usize, Formula)> {
    let value = move |bits| ty.value(bits);
    let sorted = move |index: usize| {
        plain(move |a, b, c| {
            let mut values = [a, b, c].map(value);
            values.sort_unstable();
            values[index] as u64
        })
    };
    Some(match base {
        "mov" | "accvgpr_read" | "accvgpr_write" | "accvgpr_mov" => (1, plain(|a, _, _| a)),
        "cndmask" => (2, plain(|a, b, chosen| if chosen != 0 { b } else { a })),
        "not" => (1, logic(base)?),
        "bfrev" | "ffbl" | "ffbh" => (1, bit_counting(base, ty)?),
        "bfm" => (2, bit_counting(base, ty)?),
        "bcnt" => (2, plain(|a, b, _| b.wrapping_add((a as u32).count_ones().into()))),
        "mbcnt_lo" => (2, plain(|a, b, lane| b.wrapping_add(((a & ((1 << lane) - 1)) as u32).count_ones().into()))),
        "mbcnt_hi" => (2, plain(|a, b, lane| b.wrapping_add((a << 32 & ((1 << lane) - 1)).count_ones().into()))),
        "mul" | "mul_lo" => (2, plain(move |a, b, _| (value(a) as u64).wrapping_mul(value(b) as u64))),
        "mul_hi" => (2, plain(move |a, b, _| ((value(a) * value(b)) >> 32) as u64)),
        "min" => (2, plain(move |a, b, _| value(a).min(value(b)) as u64)),
        "max" => (2, plain(move |a, b, _| value(a).max(value(b)) as u64)),
        "min3" => (3, sorted(0)),
        "med3" => (3, sorted(1)),
        "max3" => (3, sorted(2)),
        "sad" if ty.bits == 32 => (3, plain(move |a, b, c| c.wrapping_add(value(a).abs_diff(value(b)) as u64))),
        "add3" => (3, plain(|a, b, c| a.wrapping_add(b).wrapping_add(c))),
        "or3" => (3, plain(|a, b, c| a | b | c)),
        "and_or" => (3, plain(|a, b, c| a & b | c)),
        "xad" => (3, plain(|a, b, c| (a ^ b).wrapping_add(c))),
        "lshl_or" => (3, plain(|a, b, c| a << (b & 31) | c)),
        "add_lshl" => (3, plain(|a, b, c| a.wrapping_add(b) << (c & 31))),
        "bfi" => (3, plain(|a, b, c| a & b | !a & c)),
        "bfe" => (
            3,
            plain(move |a, b, c| match ty.amount(c) {
                0 => 0,
                bits => Type { bits, ..ty }.value((value(a) >> ty.amount(b)) as u64) as u64,
            }),
        ),
        "alignbit" => (3, plain(|a, b, c| (a << 32 | b & 0xffff_ffff) >> (c & 31))),
        "alignbyte" => (3, plain(|a, b, c| (a << 32 | b & 0xffff_ffff) >> (8 * (c & 3)))),
        "perm" => (3, plain(permute_bytes)),
        _ => (2, logic(base)?),
    })
}

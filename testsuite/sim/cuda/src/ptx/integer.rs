//! Integer, bit and predicate instructions.

use ompc_sim::{Result, require};

use super::body::Body;
use super::operands::{ZERO, formula};
use super::types::{Type, U32};
use crate::program::{CARRY, Formula, Source, TEMPORARY};

/// What a division by zero gives is not specified, so this gives something conspicuous.
const QUOTIENT_BY_ZERO: u64 = 0xbad0_bad0_bad0_bad0;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Low,
    High,
    Wide,
}

const PARTS: [(&str, Part); 3] = [("lo", Part::Low), ("hi", Part::High), ("wide", Part::Wide)];

fn product(ty: Type, part: Part, a: u64, b: u64) -> u64 {
    match part {
        Part::Low => a.wrapping_mul(b),
        Part::Wide => (ty.value(a) as u64).wrapping_mul(ty.value(b) as u64),
        Part::High => (ty.value(a).wrapping_mul(ty.value(b)) >> ty.bits) as u64,
    }
}

/// The operations that `atom` and `redux` share with plain arithmetic.
pub fn combining(name: &str, ty: Type) -> Option<Formula> {
    Some(match name {
        "add" => formula(|a, b, _, _| a.wrapping_add(b)),
        "and" => formula(|a, b, _, _| a & b),
        "or" => formula(|a, b, _, _| a | b),
        "xor" => formula(|a, b, _, _| a ^ b),
        "min" => formula(move |a, b, _, _| if ty.value(a) < ty.value(b) { a } else { b }),
        "max" => formula(move |a, b, _, _| if ty.value(a) > ty.value(b) { a } else { b }),
        _ => return None,
    })
}

fn extract_field(ty: Type, a: u64, position: u64, length: u64) -> u64 {
    let (position, length) = (position as u8, (length as u8).min(64));
    if length == 0 {
        return 0;
    }
    let (shifted, unused) = (ty.value(a) >> position.min(127), 128 - u32::from(length));
    if ty.is_signed() { (shifted << unused >> unused) as u64 } else { ((shifted as u128) << unused >> unused) as u64 }
}

fn insert_field(field: u64, into: u64, position: u64, length: u64) -> u64 {
    let (position, length) = ((position as u8).min(64), (length as u8).min(64));
    let mask = (((1u128 << length) - 1) << position) as u64;
    into & !mask | (u128::from(field) << position) as u64 & mask
}

fn permute_bytes(a: u64, b: u64, selectors: u64) -> u64 {
    let bytes = (b << 32 | a & 0xffff_ffff).to_le_bytes();
    (0..4).fold(0, |result, index| {
        let selector = selectors >> (4 * index);
        let byte = bytes[selector as usize & 7];
        result | u64::from(if selector & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }) << (8 * index)
    })
}

impl Body<'_, '_> {
    pub fn integer(&mut self, name: &str, ty: Type) -> Result<bool> {
        let sets_carry = self.modifiers.take("cc");
        if sets_carry || ["addc", "subc", "madc"].contains(&name) {
            return self.with_carry(name, ty, sets_carry);
        }
        if let Some(formula) = combining(name, ty) {
            return self.simple(&[ty, ty], formula);
        }
        let value = move |bits| ty.value(bits);
        let (types, formula): (&[Type], Formula) = match name {
            "sub" => (&[ty, ty], formula(|a, b, _, _| a.wrapping_sub(b))),
            "neg" => (&[ty], formula(|a, _, _, _| a.wrapping_neg())),
            "abs" => (&[ty], formula(move |a, _, _, _| value(a).unsigned_abs() as u64)),
            "not" => (&[ty], formula(|a, _, _, _| !a)),
            "cnot" => (&[ty], formula(move |a, _, _, _| (value(a) == 0).into())),
            "mul" | "mad" => {
                let part = self.modifiers.require(&PARTS)?;
                let sum = if part == Part::Wide { Type { bits: (2 * ty.bits).min(64), ..ty } } else { ty };
                let count = if name == "mul" { 2 } else { 3 };
                (&[ty, ty, sum][..count], formula(move |a, b, c, _| product(ty, part, a, b).wrapping_add(c)))
            }
            "mul24" | "mad24" => {
                let (shift, factor) = (self.modifiers.require(&[("lo", 0), ("hi", 16)])?, Type { bits: 24, ..ty });
                let count = if name == "mul24" { 2 } else { 3 };
                (
                    &[ty; 3][..count],
                    formula(move |a, b, c, _| (((factor.value(a) * factor.value(b)) >> shift) as u64).wrapping_add(c)),
                )
            }
            "sad" => (&[ty; 3], formula(move |a, b, c, _| c.wrapping_add(value(a).abs_diff(value(b)) as u64))),
            "div" => (
                &[ty, ty],
                formula(move |a, b, _, _| value(a).checked_div(value(b)).map_or(QUOTIENT_BY_ZERO, |it| it as u64)),
            ),
            "rem" => (
                &[ty, ty],
                formula(move |a, b, _, _| value(a).checked_rem(value(b)).map_or(QUOTIENT_BY_ZERO, |it| it as u64)),
            ),
            "dp4a" | "dp2a" => {
                let (count, first) =
                    if name == "dp4a" { (4, 0) } else { (2, self.modifiers.require(&[("lo", 0), ("hi", 2)])?) };
                let (left, right) = (Type { bits: 32 / count, ..ty }, Type { bits: 8, ..self.modifiers.take_type()? });
                let term = move |a: u64, b: u64, index: u32| {
                    left.value(a >> (index * left.bits)) * right.value(b >> (8 * (first + index)))
                };
                (
                    &[ty; 3],
                    formula(move |a, b, c, _| {
                        c.wrapping_add((0..count).map(|index| term(a, b, index)).sum::<i128>() as u64)
                    }),
                )
            }
            "szext" | "bmsk" => {
                let wraps = self.modifiers.require(&[("wrap", true), ("clamp", false)])?;
                let amount = move |bits: u64| if wraps { bits & 31 } else { (bits as u32).min(32).into() };
                match name {
                    "szext" => (&[ty, U32], formula(move |a, b, _, _| extract_field(ty, a, 0, amount(b)))),
                    _ => (&[ty, ty], formula(move |a, b, _, _| insert_field(u64::MAX, 0, amount(a), amount(b)))),
                }
            }
            "shl" => (&[ty, U32], formula(|a, b, _, _| a.unbounded_shl(b as u32))),
            "shr" => (&[ty, U32], formula(move |a, b, _, _| value(a).unbounded_shr(b as u32) as u64)),
            "shf" => {
                let is_left = self.modifiers.require(&[("l", true), ("r", false)])?;
                let wraps = self.modifiers.require(&[("wrap", true), ("clamp", false)])?;
                let funnel = move |a: u64, b: u64, c: u64, _| {
                    let (both, amount) =
                        (b << 32 | a & 0xffff_ffff, if wraps { c as u32 & 31 } else { (c as u32).min(32) });
                    if is_left { both << amount >> 32 } else { both >> amount }
                };
                (&[ty; 3], formula(funnel))
            }
            "popc" => (&[ty], formula(move |a, _, _, _| (a & ty.mask()).count_ones().into())),
            "clz" => (&[ty], formula(move |a, _, _, _| ((a & ty.mask()).leading_zeros() + ty.bits - 64).into())),
            "brev" => (&[ty], formula(move |a, _, _, _| a.reverse_bits() >> (64 - ty.bits))),
            "bfind" => {
                let as_shift = self.modifiers.take("shiftamt");
                let position = move |a| {
                    value(a).max(!value(a)).checked_ilog2().map(|bit| if as_shift { ty.bits - 1 - bit } else { bit })
                };
                (&[ty], formula(move |a, _, _, _| position(a).unwrap_or(u32::MAX).into()))
            }
            "bfe" => (&[ty, U32, U32], formula(move |a, b, c, _| extract_field(ty, a, b, c))),
            "bfi" => (&[ty, ty, U32, U32], formula(insert_field)),
            "prmt" => (&[ty; 3], formula(|a, b, c, _| permute_bytes(a, b, c))),
            "lop3" => {
                let term = |a: u64, b: u64, c: u64, row: u64| {
                    [(a, 4), (b, 2), (c, 1)]
                        .iter()
                        .fold(u64::MAX, |all, &(x, bit)| all & if row & bit == 0 { !x } else { x })
                };
                (
                    &[ty; 4],
                    formula(move |a, b, c, table| {
                        (0..8).filter(|row| table >> row & 1 != 0).fold(0, |any, row| any | term(a, b, c, row))
                    }),
                )
            }
            _ => return Ok(false),
        };
        self.simple(types, formula)
    }

    fn with_carry(&mut self, name: &str, ty: Type, sets_carry: bool) -> Result<bool> {
        let operation = name.trim_end_matches('c');
        require!(["add", "sub", "mad"].contains(&operation), BadImage, "`{name}` has no carry");
        let part = if operation == "mad" { Some(self.modifiers.require(&PARTS[..2])?) } else { None };
        let (result, mut sources) = (self.result()?, self.values(&[ty; 3][..2 + usize::from(part.is_some())])?);
        sources.resize(3, ZERO);
        sources.push(if name.ends_with('c') { Source::Register(CARRY) } else { ZERO });
        let is_difference = operation == "sub";
        let exact = move |a: u64, b: u64, c: u64, carry: u64| {
            let (x, y) = part.map_or((a, b), |part| (product(ty, part, a, b), c));
            let (x, y) = (i128::from(x & ty.mask()), i128::from(y & ty.mask()) + i128::from(carry & 1));
            if is_difference { x - y } else { x + y }
        };
        self.compute(TEMPORARY, &sources, formula(move |a, b, c, carry| exact(a, b, c, carry) as u64));
        if sets_carry {
            self.compute(
                CARRY,
                &sources,
                formula(move |a, b, c, carry| (exact(a, b, c, carry) >> ty.bits != 0).into()),
            );
        }
        self.compute(result, &[Source::Register(TEMPORARY)], formula(|a, _, _, _| a));
        Ok(true)
    }
}

//! The scalar unit, and control flow.

use super::integer::{bit_counting, comparison, logic};
use super::syntax::{Line, integer};
use super::types::{B32, B64, Type, plain, with_flag};
use crate::program::{Condition, EXEC, Formula, Operation, Registers, Source, VCC, ZERO};

pub fn decode(name: &str, line: &mut Line, next: usize) -> Option<Operation> {
    let condition = match name {
        "branch" => Condition::Always,
        "cbranch_scc0" | "cbranch_scc1" => Condition::Scc(name.ends_with('1')),
        "cbranch_vccz" | "cbranch_vccnz" => Condition::Any(VCC, name.ends_with("nz")),
        "cbranch_execz" | "cbranch_execnz" => Condition::Any(EXEC, name.ends_with("nz")),
        _ => return special(name, line),
    };
    Some(Operation::Branch { condition, target: next.wrapping_add_signed(4 * integer(line.word()?)? as i16 as isize) })
}

fn special(name: &str, line: &mut Line) -> Option<Operation> {
    Some(match name {
        "endpgm" => Operation::End,
        "barrier" => Operation::Barrier,
        "trap" => line.word().map(|_| Operation::Trap)?,
        "getpc_b64" => Operation::Link { result: line.scalars()?, target: None },
        "setpc_b64" => Operation::Link { result: Registers::default(), target: Some(line.source(B64)?) },
        "swappc_b64" => Operation::Link { result: line.scalars()?, target: Some(line.source(B64)?) },
        "memtime" | "memrealtime" => Operation::Clock(line.scalars()?),
        "set_gpr_idx_off" => Operation::Index { index: ZERO, mode: 0 },
        "set_gpr_idx_on" => {
            let (index, operands) = (line.source32()?, line.word()?);
            let mode = (0..)
                .zip(["SRC0", "SRC1", "SRC2", "DST"])
                .map(|(bit, name)| u32::from(operands.contains(name)) << bit)
                .sum();
            Operation::Index { index, mode }
        }
        "movrels_b32" | "movrels_b64" | "movreld_b32" | "movreld_b64" => Operation::ScalarRelative {
            result: line.scalars()?,
            first_source: line.scalars()?.first,
            is_result_relative: name.starts_with("movreld"),
        },
        _ if name.starts_with("load_dword") => {
            line.flag("glc");
            let (result, base) = (line.scalars()?, line.source(B64)?);
            let (offset, immediate) = match line.source32()? {
                Source::Constant(immediate) => (ZERO, immediate as i64),
                register => (register, line.number("offset")?),
            };
            Operation::ScalarLoad { result, base, offset, immediate }
        }
        _ => return computation(name, line),
    })
}

/// The 16-bit immediate of the instructions that end in `k`.
fn short_immediate(line: &mut Line, ty: Type) -> Option<Source> {
    Some(Source::Constant(Type { bits: 16, ..ty }.value(integer(line.word()?)? as u64) as u64))
}

fn computation(name: &str, line: &mut Line) -> Option<Operation> {
    let (base, result_type, ty) = Type::split(name)?;
    if let Some(base) = base.strip_suffix("_saveexec") {
        return Some(Operation::SaveExec { result: line.scalars()?, source: line.source(ty)?, formula: logic(base)? });
    }
    let test = match base.split_once('_').unwrap_or((base, "")) {
        ("cmp", relation) => Some((comparison(relation, ty)?, [line.source(ty)?, line.source(ty)?])),
        ("cmpk", relation) => Some((comparison(relation, ty)?, [line.source(ty)?, short_immediate(line, ty)?])),
        ("bitcmp0" | "bitcmp1", _) => {
            let wanted = u64::from(base.ends_with('1'));
            Some((
                with_flag(move |a, b, _, _| (0, a >> ty.amount(b) & 1 == wanted)),
                [line.source(ty)?, line.source32()?],
            ))
        }
        _ => None,
    };
    if let Some((formula, sources)) = test {
        return Some(Operation::Scalar { result: Registers::default(), sources, sets_scc: true, formula });
    }
    let result = line.scalars()?;
    let (base, sources) = match base.strip_suffix('k') {
        Some(base @ ("mov" | "cmov")) => (base, [short_immediate(line, ty)?, ZERO]),
        Some(base @ ("add" | "mul")) => (base, [Source::Scalar(result.first), short_immediate(line, ty)?]),
        _ => {
            let first = line.source(if base.starts_with("bitset") || base == "bfm" { B32 } else { ty })?;
            let is_second_32_bit = ["lshl", "lshr", "ashr", "bfe", "bfm"].contains(&base);
            (
                base,
                [
                    first,
                    if line.operand_count() > 0 { line.source(if is_second_32_bit { B32 } else { ty })? } else { ZERO },
                ],
            )
        }
    };
    let with_scc = arithmetic(base, ty).or_else(|| {
        let formula = bitwise(base, ty)?;
        Some(with_flag(move |a, b, _, _| {
            let value = formula(a, b, 0, 0).0 & result_type.mask();
            (value, value != 0)
        }))
    });
    let sets_scc = with_scc.is_some();
    Some(Operation::Scalar { result, sources, sets_scc, formula: with_scc.or_else(|| leaving_scc(base, ty))? })
}

/// SCC is the carry, the signed overflow, or which operand was chosen.
fn arithmetic(base: &str, ty: Type) -> Option<Formula> {
    let value = move |bits| ty.value(bits);
    let checked = move |exact: i128| (exact as u64, exact != value(exact as u64));
    Some(match base {
        "add" => with_flag(move |a, b, _, _| checked(value(a) + value(b))),
        "sub" => with_flag(move |a, b, _, _| checked(value(a) - value(b))),
        "addc" => with_flag(move |a, b, scc, _| checked(value(a) + value(b) + i128::from(scc))),
        "subb" => with_flag(move |a, b, scc, _| checked(value(a) - value(b) - i128::from(scc))),
        "min" => with_flag(move |a, b, _, _| if value(a) < value(b) { (a, true) } else { (b, false) }),
        "max" => with_flag(move |a, b, _, _| if value(a) > value(b) { (a, true) } else { (b, false) }),
        _ => {
            let shift: u8 = base.strip_prefix("lshl")?.strip_suffix("_add")?.parse().ok()?;
            with_flag(move |a, b, _, _| checked((value(a) << shift) + value(b)))
        }
    })
}

/// SCC is whether the result is not zero.
fn bitwise(base: &str, ty: Type) -> Option<Formula> {
    let value = move |bits| ty.value(bits);
    Some(match base {
        "lshl" => plain(move |a, b, _| a << ty.amount(b)),
        "lshr" | "ashr" => plain(move |a, b, _| (value(a) >> ty.amount(b)) as u64),
        "bfe" => plain(move |a, b, _| match (b >> 16 & 0x7f) as u32 {
            0 => 0,
            bits => Type { bits: bits.min(64), ..ty }.value((value(a) >> ty.amount(b)) as u64) as u64,
        }),
        "abs" => plain(move |a, _, _| value(a).unsigned_abs() as u64),
        "absdiff" => plain(move |a, b, _| value(a.wrapping_sub(b)).unsigned_abs() as u64),
        "bcnt1" => plain(move |a, _, _| (a & ty.mask()).count_ones().into()),
        "bcnt0" => plain(move |a, _, _| (!a & ty.mask()).count_ones().into()),
        _ => logic(base)?,
    })
}

fn leaving_scc(base: &str, ty: Type) -> Option<Formula> {
    let value = move |bits| ty.value(bits);
    Some(match base {
        "mov" => plain(|a, _, _| a),
        "cmov" => with_flag(|a, _, scc, old| (if scc != 0 { a } else { old }, false)),
        "cselect" => plain(|a, b, scc| if scc != 0 { a } else { b }),
        "mul" => plain(|a, b, _| a.wrapping_mul(b)),
        "mul_hi" => plain(move |a, b, _| ((value(a) * value(b)) >> 32) as u64),
        "sext" => plain(move |a, _, _| value(a) as u64),
        "bitset0" => with_flag(move |a, _, _, old| (old & !(1 << ty.amount(a)), false)),
        "bitset1" => with_flag(move |a, _, _, old| (old | 1 << ty.amount(a), false)),
        "pack_ll" => plain(|a, b, _| a & 0xffff | b << 16),
        "pack_lh" => plain(|a, b, _| a & 0xffff | b & !0xffff),
        "pack_hh" => plain(|a, b, _| a >> 16 & 0xffff | b & !0xffff),
        "brev" => bit_counting("bfrev", ty)?,
        "ff1" => bit_counting("ffbl", ty)?,
        "flbit" => bit_counting("ffbh", ty)?,
        "bfm" => bit_counting(base, ty)?,
        _ => return None,
    })
}

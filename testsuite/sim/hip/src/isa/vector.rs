//! The vector unit: which operands an instruction has, and the modifiers around its formula.

use ompc_sim::float::Format;

use super::syntax::{Line, Wrapped};
use super::types::{B32, Type, plain, with_flag};
use super::{floating, integer, packed};
use crate::program::{Formula, Operation, Registers, Source, VCC, ZERO};

/// A byte or word of a register, as its first bit and its width.
type Field = (u32, u32);

const WHOLE: Field = (0, 32);

fn field(name: Option<&str>) -> Option<Field> {
    match name.unwrap_or("DWORD").split_once('_') {
        None => Some(WHOLE),
        Some(("BYTE", index)) => Some((8 * index.parse::<u32>().ok()?, 8)),
        Some(("WORD", index)) => Some((16 * index.parse::<u32>().ok()?, 16)),
        Some(_) => None,
    }
}

/// What happens to an operand on its way in.
#[derive(Clone, Copy, Default, PartialEq)]
struct Input {
    field: Option<(u32, Type)>,
    clear: u64,
    flip: u64,
}

impl Input {
    fn new(wrapped: Wrapped, ty: Type, field: Field) -> Input {
        let sign = ty.format.unwrap_or(Format::F32).sign_bit();
        Input {
            field: (field != WHOLE)
                .then_some((field.0, Type { bits: field.1, is_signed: wrapped.is_sign_extended, format: None })),
            clear: if wrapped.is_absolute { sign } else { 0 },
            flip: if wrapped.is_negated { sign } else { 0 },
        }
    }

    #[inline]
    fn apply(self, bits: u64) -> u64 {
        self.field.map_or(bits, |(first, ty)| ty.value(bits >> first) as u64) & !self.clear ^ self.flip
    }
}

struct Meaning {
    /// None for a comparison.
    result: Option<Type>,
    operands: Vec<Type>,
    formula: Formula,
}

pub fn decode(mnemonic: &str, line: &mut Line) -> Option<Operation> {
    let name =
        ["_e32", "_e64", "_sdwa"].iter().find_map(|encoding| mnemonic.strip_suffix(encoding)).unwrap_or(mnemonic);
    Some(match name {
        "readfirstlane_b32" => {
            Operation::ReadLane { result: line.scalars()?.first, value: line.source32()?, lane: None }
        }
        "readlane_b32" => {
            Operation::ReadLane { result: line.scalars()?.first, value: line.source32()?, lane: Some(line.source32()?) }
        }
        "writelane_b32" => {
            Operation::WriteLane { result: line.vectors()?.first, value: line.source32()?, lane: line.source32()? }
        }
        "swap_b32" => Operation::Swap(line.vectors()?.first, line.vectors()?.first),
        _ if name.starts_with("pk_") => packed::decode(&name[3..], line)?,
        _ => {
            if let Some(byte) = name.strip_prefix("cvt_f32_ubyte").and_then(|digit| digit.parse::<u8>().ok()) {
                let formula = plain(move |a, _, _| Format::F32.nearest((a >> (8 * byte) & 0xff) as f64));
                return with_operands(
                    "cvt",
                    Meaning { result: Type::named("f32"), operands: vec![B32], formula },
                    line,
                );
            }
            let (base, result, ty) = Type::split(name)?;
            let meaning = meaning(base, result, ty, line)?;
            with_operands(base, meaning, line)?
        }
    })
}

fn meaning(base: &str, result: Type, ty: Type, line: &mut Line) -> Option<Meaning> {
    let (operands, formula) = match (base, base.strip_prefix("cmp_"), ty.format) {
        (_, Some("class"), Some(format)) => {
            return Some(Meaning { result: None, operands: vec![ty, B32], formula: floating::class_test(format) });
        }
        (_, Some(relation), _) => {
            return Some(Meaning { result: None, operands: vec![ty; 2], formula: integer::comparison(relation, ty)? });
        }
        ("cvt", ..) => (vec![ty], floating::conversion(result, ty)?),
        (_, _, Some(format)) => floating::vector_formula(base, ty, format)?,
        _ => integer::vector_formula(base, result, ty, line.flag("clamp"))?,
    };
    Some(Meaning { result: Some(if base == "cvt_pk" { B32 } else { result }), operands, formula })
}

fn with_operands(
    base: &str,
    Meaning { result: result_type, operands, mut formula }: Meaning,
    line: &mut Line,
) -> Option<Operation> {
    let result = if result_type.is_some() { line.vectors()? } else { Registers::default() };
    let old = if result.count == 2 { Source::VectorPair(result.first) } else { Source::Vector(result.first) };
    let has_mask =
        result_type.is_none() || base.ends_with("_co") || base == "div_scale" || (base == "mad" && result.count == 2);
    let mask = if has_mask { Some(line.scalars().filter(|mask| mask.count == 2)?.first) } else { None };

    let accumulates = ["mac", "fmac", "dot2c", "dot4c", "dot8c"].contains(&base);
    let written = operands.len() - usize::from(accumulates);
    let halves = line.switches("op_sel", false);
    let (mut sources, mut inputs) = ([ZERO; 4], [Input::default(); 3]);
    for (index, &ty) in operands[..written].iter().enumerate() {
        let wrapped = line.wrapped(ty)?;
        let selected =
            if halves[index] { (16, 16) } else { field(line.option(["src0_sel", "src1_sel", "src2_sel"][index]))? };
        (sources[index], inputs[index]) = (wrapped.source, Input::new(wrapped, ty, selected));
    }
    match base {
        _ if accumulates => sources[2] = old,
        "cndmask" | "addc_co" | "subb_co" | "subbrev_co" => sources[2] = Source::MaskBit(line.scalars()?.first),
        "mbcnt_lo" | "mbcnt_hi" => sources[2] = Source::Lane,
        "div_fmas" => sources[3] = Source::MaskBit(VCC),
        _ => {}
    }
    if inputs != [Input::default(); 3] {
        formula = with_flag(move |a, b, c, d| formula(inputs[0].apply(a), inputs[1].apply(b), inputs[2].apply(c), d));
    }
    if let Some(format) = result_type.and_then(|ty| ty.format) {
        formula = clamped(formula, format, line);
    }

    // The 16-bit instructions that are new in gfx9 keep the other half of their register. The rest zero it.
    let is_half = result_type.is_some_and(|ty| ty.bits == 16);
    let keeps_half = is_half
        && (written == 3 && !base.ends_with("legacy") && !base.ends_with('k') || is_signed_sum(base, result_type));
    let place = if keeps_half || halves[written] {
        (16 * u32::from(halves[written]), 16)
    } else {
        field(line.option("dst_sel"))?
    };
    let unused = line.option("dst_unused").unwrap_or("UNUSED_PRESERVE");
    if is_half || place != WHOLE {
        let value_mask = if is_half { 0xffff } else { u64::MAX };
        let kept = if unused == "UNUSED_PRESERVE" { !(((1u64 << place.1) - 1) << place.0) } else { 0 };
        let placed = Type { bits: place.1, is_signed: unused == "UNUSED_SEXT", format: None };
        sources[3] = old;
        formula = with_flag(move |a, b, c, old| {
            let (value, flag) = formula(a, b, c, 0);
            ((placed.value(value & value_mask) as u64) << place.0 | old & kept, flag)
        });
    }
    Some(Operation::Vector { result, mask, sources, formula })
}

fn is_signed_sum(base: &str, result: Option<Type>) -> bool {
    ["add", "sub"].contains(&base) && result.is_some_and(|ty| ty.is_signed)
}

fn clamped(formula: Formula, format: Format, line: &mut Line) -> Formula {
    // Hardware ignores `mul:2` and its like when subnormal numbers are kept, so those stay unknown.
    if !line.flag("clamp") {
        return formula;
    }
    with_flag(move |a, b, c, d| {
        let (value, flag) = formula(a, b, c, d);
        (format.saturated(value), flag)
    })
}

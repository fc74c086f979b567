//! Floating-point instructions, and those that take any type: `setp`, `set` and `cvt`.
//!
//! An `.approx` instruction gives the nearest value, which is more exact than hardware.

use std::cmp::Ordering;
use std::num::FpCategory;

use ompc_sim::float::{Format, NEAREST, Round, to_integral};
use ompc_sim::{Result, fault, require};

use super::body::Body;
use super::operands::formula;
use super::types::{PREDICATE, Type};
use crate::program::{Formula, SINK, Source};

/// The outcomes for which a comparison holds: less, equal, greater and unordered, from the lowest bit.
const COMPARISONS: [(&str, u8); 18] = [
    ("eq", 0b0010),
    ("ne", 0b0101),
    ("lt", 0b0001),
    ("le", 0b0011),
    ("gt", 0b0100),
    ("ge", 0b0110),
    ("lo", 0b0001),
    ("ls", 0b0011),
    ("hi", 0b0100),
    ("hs", 0b0110),
    ("equ", 0b1010),
    ("neu", 0b1101),
    ("ltu", 0b1001),
    ("leu", 0b1011),
    ("gtu", 0b1100),
    ("geu", 0b1110),
    ("num", 0b0111),
    ("nan", 0b1000),
];

fn category(format: Format, bits: u64) -> FpCategory {
    match format.value(bits).classify() {
        FpCategory::Normal if format.biased_exponent(bits) == 0 => FpCategory::Subnormal,
        category => category,
    }
}

impl Body<'_, '_> {
    pub fn floating(&mut self, name: &str, ty: Type, format: Format) -> Result<bool> {
        let (flushes, saturates) = (self.modifiers.take("ftz"), self.modifiers.take("sat"));
        let (stated, is_approximate) = (self.modifiers.rounding(), self.modifiers.take_any(&["approx", "full"]));
        let needs_rounding = ["fma", "mad", "div", "rcp", "sqrt"].contains(&name);
        require!(
            !needs_rounding || stated.is_some() || is_approximate.is_some(),
            BadImage,
            "`{name}` needs a rounding mode"
        );
        let (round, sign, one) = (stated.unwrap_or(NEAREST), format.sign_bit(), format.nearest(1.0));
        let function = |f: fn(f64) -> f64| formula(move |a, _, _, _| format.nearest(f(format.value(a))));
        // These two read and write only the upper 32 bits.
        let coarse =
            |f: fn(f64) -> f64| formula(move |a, _, _, _| f(f64::from_bits(a >> 32 << 32)).to_bits() >> 32 << 32);
        let is_coarse = format == Format::F64 && flushes && is_approximate.is_some();
        let (count, exact): (usize, Formula) = match name {
            "add" => (2, formula(move |a, b, _, _| format.add(round, a, b))),
            "sub" => (2, formula(move |a, b, _, _| format.sub(round, a, b))),
            "mul" => (2, formula(move |a, b, _, _| format.mul(round, a, b))),
            "fma" | "mad" => (3, formula(move |a, b, c, _| format.fma(round, a, b, c))),
            "div" if is_approximate == Some("approx") => {
                (2, formula(move |a, b, _, _| format.mul(round, a, format.flushed(format.div(round, one, b)))))
            }
            "div" => (2, formula(move |a, b, _, _| format.div(round, a, b))),
            "rcp" if is_coarse => (1, coarse(f64::recip)),
            "rcp" => (1, formula(move |a, _, _, _| format.div(round, one, a))),
            "sqrt" => (1, formula(move |a, _, _, _| format.sqrt(round, a))),
            "rsqrt" if is_coarse => (1, coarse(|x| x.sqrt().recip())),
            "rsqrt" => (1, function(|x| x.sqrt().recip())),
            "sin" => (1, function(f64::sin)),
            "cos" => (1, function(f64::cos)),
            "lg2" => (1, function(f64::log2)),
            "ex2" => (1, function(f64::exp2)),
            "tanh" => (1, function(f64::tanh)),
            "abs" => (1, formula(move |a, _, _, _| a & !sign)),
            "neg" => (1, formula(move |a, _, _, _| a ^ sign)),
            "copysign" => (2, formula(move |a, b, _, _| a & sign | b & !sign)),
            "min" | "max" => {
                let (is_max, keeps_nan) = (name == "max", self.modifiers.take("NaN"));
                let is_nan = move |bits| keeps_nan && format.value(bits).is_nan();
                (
                    2,
                    formula(
                        move |a, b, _, _| if is_nan(a) || is_nan(b) { sign - 1 } else { format.extreme(is_max, a, b) },
                    ),
                )
            }
            "testp" => (1, self.classification(format)?),
            _ => return Ok(false),
        };
        let flush = move |bits| if flushes { format.flushed(bits) } else { bits };
        let finish = move |bits| flush(if saturates { format.saturated(bits) } else { bits });
        let whole = match flushes || saturates {
            true => formula(move |a, b, c, _| finish(exact(flush(a), flush(b), flush(c), 0))),
            false => exact,
        };
        self.simple(&[ty; 3][..count], whole)
    }

    fn classification(&mut self, format: Format) -> Result<Formula> {
        use FpCategory::*;
        let categories = self.modifiers.require::<&'static [FpCategory]>(&[
            ("finite", &[Zero, Subnormal, Normal]),
            ("infinite", &[Infinite]),
            ("number", &[Zero, Subnormal, Normal, Infinite]),
            ("notanumber", &[Nan]),
            ("normal", &[Zero, Normal]),
            ("subnormal", &[Subnormal]),
        ])?;
        Ok(formula(move |a, _, _, _| categories.contains(&category(format, a)).into()))
    }

    /// `setp`, or with a type for its result, `set`.
    pub fn comparison(&mut self, has_typed_result: bool) -> Result<bool> {
        let truth = match has_typed_result {
            true => self.modifiers.take_type()?.format().map_or(u64::MAX, |format| format.nearest(1.0)),
            false => 1,
        };
        let (ty, outcomes, flushes) =
            (self.modifiers.take_type()?, self.modifiers.require(&COMPARISONS)?, self.modifiers.take("ftz"));
        let logic = self.modifiers.choose::<fn(u64, u64) -> u64>(&[
            ("and", |a, b| a & b),
            ("or", |a, b| a | b),
            ("xor", |a, b| a ^ b),
        ]);
        let results = [self.result()?, self.second_result()?];
        let sources: Vec<Source> = self.values(&[ty, ty, PREDICATE][..2 + usize::from(logic.is_some())])?;
        let order = move |a, b| match ty.format() {
            Some(format) if flushes => format.value(format.flushed(a)).partial_cmp(&format.value(format.flushed(b))),
            Some(format) => format.value(a).partial_cmp(&format.value(b)),
            None => Some(ty.value(a).cmp(&ty.value(b))),
        };
        for (result, outcomes) in [(results[1], !outcomes), (results[0], outcomes)] {
            let holds = move |a, b| u64::from(outcomes >> order(a, b).map_or(3, |it: Ordering| it as i8 + 1) & 1);
            if result != SINK {
                self.compute(
                    result,
                    &sources,
                    formula(move |a, b, c, _| truth * logic.map_or(holds(a, b), |logic| logic(holds(a, b), c & 1))),
                );
            }
        }
        Ok(true)
    }

    pub fn conversion(&mut self) -> Result<bool> {
        let (to, from) = (self.modifiers.take_type()?, self.modifiers.take_type()?);
        let (flushes, saturates) = (self.modifiers.take("ftz"), self.modifiers.take("sat"));
        let (round, integral) = (self.modifiers.rounding(), self.modifiers.integer_rounding());
        let needed =
            |round: Option<Round>| round.ok_or_else(|| fault!(BadImage, "this conversion needs a rounding mode"));
        let flush =
            move |format: Format, bits| if flushes && format == Format::F32 { format.flushed(bits) } else { bits };
        let finish = move |format: Format, bits| flush(format, if saturates { format.saturated(bits) } else { bits });
        let convert = match (to.format(), from.format()) {
            (None, None) if saturates => formula(move |a, _, _, _| to.saturate(from.value(a))),
            (None, None) => formula(move |a, _, _, _| to.value(from.value(a) as u64) as u64),
            (Some(format), None) => {
                let round = needed(round)?;
                formula(move |a, _, _, _| finish(format, format.of_integer(round, from.value(a))))
            }
            (None, Some(format)) => {
                let round = needed(integral)?;
                let of_nan = if format == Format::F64 || to.bits == 64 { 1 << (to.bits - 1) } else { 0 };
                formula(move |a, _, _, _| match format.value(flush(format, a)) {
                    value if value.is_nan() => of_nan,
                    value => to.saturate(to_integral(round, value) as i128),
                })
            }
            (Some(target), Some(source)) => {
                let round = if to.bits < from.bits { needed(round)? } else { NEAREST };
                formula(move |a, _, _, _| {
                    let value = source.value(flush(source, a));
                    finish(target, target.rounded(round, integral.map_or(value, |round| to_integral(round, value))))
                })
            }
        };
        self.simple(&[from], convert)
    }
}

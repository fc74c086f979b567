//! Floating-point formulas. Approximate instructions give the nearest value, which is more exact than hardware.

use ompc_sim::float::{Format, NEAREST};

use super::types::{I32, Type, plain, with_flag};
use crate::program::Formula;

/// The flag is whether the second operand has the bit for the first one's class.
pub fn class_test(format: Format) -> Formula {
    with_flag(move |a, classes, _, _| {
        let value = format.value(a);
        let from_zero = match format.biased_exponent(a) {
            _ if value.is_nan() => return (0, classes >> (a >> (format.mantissa_bits() - 1) & 1) & 1 != 0),
            _ if value.is_infinite() => 3,
            0 => u32::from(value != 0.0),
            _ => 2,
        };
        (0, classes >> if value.is_sign_negative() { 5 - from_zero } else { 6 + from_zero } & 1 != 0)
    })
}

pub fn conversion(to: Type, from: Type) -> Option<Formula> {
    Some(match (to.format, from.format) {
        (Some(target), Some(source)) => plain(move |a, _, _| target.nearest(source.value(a))),
        (Some(target), None) => plain(move |a, _, _| target.of_integer(NEAREST, from.value(a))),
        (None, Some(source)) => plain(move |a, _, _| to.saturate(source.value(a) as i128)),
        (None, None) => return None,
    })
}

/// The value is a fraction from a half to one, times two to this. Zero for zero, infinity and NaN.
fn exponent(value: f64) -> i32 {
    match value.classify() {
        std::num::FpCategory::Normal => Format::F64.biased_exponent(value.to_bits()) as i32 - 1022,
        std::num::FpCategory::Subnormal => exponent(value * 2f64.powi(64)) - 64,
        _ => 0,
    }
}

/// The power of two by which division scales operands that are near the ends of the range.
fn division_scale(format: Format) -> i32 {
    if format == Format::F64 { 128 } else { 64 }
}

/// The reference's pseudocode, except that a huge denominator with a subnormal quotient is scaled down, not up.
/// The flag is whether the quotient must be scaled back.
fn scale_for_division(format: Format, operand: u64, denominator: u64, numerator: u64) -> (u64, bool) {
    let (step, far_apart) = (division_scale(format), if format == Format::F64 { 768 } else { 96 });
    let (biased, is_tiny) = (|bits| format.biased_exponent(bits) as i32, |bits| format.biased_exponent(bits) == 0);
    let quotient_is_tiny = is_tiny(format.div(NEAREST, numerator, denominator));
    let (of_denominator, of_numerator) = match () {
        _ if format.value(numerator) == 0.0 || format.value(denominator) == 0.0 => {
            return (format.nearest(f64::NAN), false);
        }
        _ if biased(numerator) - biased(denominator) >= far_apart => (step, 0),
        _ if is_tiny(denominator) => (step, step),
        _ if is_tiny(format.div(NEAREST, format.nearest(1.0), denominator)) => {
            (-step, if quotient_is_tiny { 0 } else { -step })
        }
        _ if quotient_is_tiny => (0, step),
        _ if biased(numerator) <= format.mantissa_bits() as i32 + 1 => (step, step),
        _ => (0, 0),
    };
    let is_denominator = format.value(operand) == format.value(denominator);
    (format.scaled(operand, if is_denominator { of_denominator } else { of_numerator }), of_denominator != of_numerator)
}

fn fix_quotient(format: Format, quotient: u64, denominator: u64, numerator: u64) -> u64 {
    let (d, n, q) = (format.value(denominator), format.value(numerator), format.value(quotient));
    let underflow = if format == Format::F64 { -1075 } else { -150 };
    let magnitude = match () {
        _ if !(d.is_finite() && n.is_finite()) || d == 0.0 || n == 0.0 => return format.nearest(n / d),
        _ if (format.biased_exponent(numerator) as i32) - (format.biased_exponent(denominator) as i32) < underflow => {
            0.0
        }
        _ if q.is_nan() => f64::INFINITY,
        _ => q.abs(),
    };
    format.nearest(magnitude) | (denominator ^ numerator) & format.sign_bit()
}

/// The bits of 2/pi after the point.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b6bab,
];

/// The `segment`th 53 bits of 2/pi, from the first that matters in reducing `angle`.
fn bits_for_reduction(angle: u64, segment: u64) -> u64 {
    let exponent = Format::F64.biased_exponent(angle);
    let skipped = (segment & 31) * 53 + exponent.saturating_sub(1077);
    let bit = |index: u64| if index > 1200 { 0 } else { TWO_OVER_PI[index as usize / 64] >> (63 - index % 64) & 1 };
    let bits = (skipped..skipped + 53).fold(0, |bits, index| bits << 1 | bit(index));
    Format::F64.scaled((bits as f64).to_bits(), -53 - skipped as i32 + if exponent >= 1968 { 128 } else { 0 })
}

/// Gives each operand's type too.
pub fn vector_formula(base: &str, ty: Type, format: Format) -> Option<(Vec<Type>, Formula)> {
    let of_value = |f: fn(f64) -> f64| plain(move |a, _, _| format.nearest(f(format.value(a))));
    // In single precision, these take subnormal numbers as zero whatever the mode.
    let flush = move |bits| if format == Format::F32 { format.flushed(bits) } else { bits };
    let approximate = |f: fn(f64) -> f64| plain(move |a, _, _| flush(format.nearest(f(format.value(flush(a))))));
    let extreme = move |is_max, a, b| format.extreme(is_max, a, b);
    let (count, formula) = match base {
        "add" => (2, plain(move |a, b, _| format.add(NEAREST, a, b))),
        "sub" => (2, plain(move |a, b, _| format.sub(NEAREST, a, b))),
        "subrev" => (2, plain(move |a, b, _| format.sub(NEAREST, b, a))),
        "mul" => (2, plain(move |a, b, _| format.mul(NEAREST, a, b))),
        "fma" | "fmamk" | "fmaak" | "fmac" => (3, plain(move |a, b, c| format.fma(NEAREST, a, b, c))),
        "mad" | "madmk" | "madak" | "mac" => (
            3,
            plain(move |a, b, c| flush(format.add(NEAREST, flush(format.mul(NEAREST, flush(a), flush(b))), flush(c)))),
        ),
        "min" => (2, plain(move |a, b, _| extreme(false, a, b))),
        "max" => (2, plain(move |a, b, _| extreme(true, a, b))),
        "min3" => (3, plain(move |a, b, c| extreme(false, extreme(false, a, b), c))),
        "max3" => (3, plain(move |a, b, c| extreme(true, extreme(true, a, b), c))),
        "med3" => (
            3,
            plain(move |a, b, c| match [a, b, c].iter().any(|&bits| format.value(bits).is_nan()) {
                true => extreme(false, extreme(false, a, b), c),
                false => extreme(true, extreme(false, a, b), extreme(false, extreme(true, a, b), c)),
            }),
        ),
        "floor" => (1, of_value(f64::floor)),
        "ceil" => (1, of_value(f64::ceil)),
        "trunc" => (1, of_value(f64::trunc)),
        "rndne" => (1, of_value(f64::round_ties_even)),
        "fract" => (
            1,
            plain(move |a, _, _| match format.nearest(format.value(a) - format.value(a).floor()) {
                one if one == format.nearest(1.0) => one - 1,
                fraction => fraction,
            }),
        ),
        "rcp" | "rcp_iflag" => (1, approximate(f64::recip)),
        "sqrt" => (1, approximate(f64::sqrt)),
        "rsq" => (1, approximate(|x| x.sqrt().recip())),
        "exp" => (1, approximate(f64::exp2)),
        "log" => (1, approximate(f64::log2)),
        "sin" => (1, of_value(|turns| (turns * std::f64::consts::TAU).sin())),
        "cos" => (1, of_value(|turns| (turns * std::f64::consts::TAU).cos())),
        "frexp_exp" => (1, plain(move |a, _, _| exponent(format.value(a)) as u64)),
        "frexp_mant" => (1, plain(move |a, _, _| format.scaled(a, -exponent(format.value(a))))),
        "ldexp" if format != Format::F16 => {
            return Some((vec![ty, I32], plain(move |a, b, _| format.scaled(a, b as i32))));
        }
        "trig_preop" => return Some((vec![ty, I32], plain(|a, b, _| bits_for_reduction(a, b)))),
        "div_scale" => (3, with_flag(move |a, b, c, _| scale_for_division(format, a, b, c))),
        "div_fixup" => (3, plain(move |a, b, c| fix_quotient(format, a, b, c))),
        // A quotient that was scaled down is still large, and one that was scaled up is still small.
        "div_fmas" => (
            3,
            with_flag(move |a, b, c, was_scaled| match was_scaled {
                0 => (format.fma(NEAREST, a, b, c), false),
                _ => (
                    format.scaled_fma(
                        a,
                        b,
                        c,
                        division_scale(format) * if format.value(c).abs() < 1.0 { -1 } else { 1 },
                    ),
                    false,
                ),
            }),
        ),
        _ => return None,
    };
    Some((vec![ty; count], formula))
}

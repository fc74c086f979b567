//! The mathematics. All of it is in double precision, with no table and no fused operation, so every processor gives
//! the same bits. An argument that a formula does not cover goes to the label `rare`.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, LN_2, LOG2_E};

use super::lanes::{Operand, Value};

/// The coefficients, lowest first, of the polynomial that meets a function at the Chebyshev nodes of its range.
struct Series {
    single: &'static [f64],
    double: &'static [f64],
}

/// (e^r - 1 - r) / r^2, for r within 0.3466 of zero.
const EXP: Series = Series {
    single: &[0.5, 0.16666576998242924, 0.041666554627878084, 0.008363177629994445, 0.0013926181810489343],
    double: &[
        0.5000000000000001,
        0.16666666666666669,
        0.041666666666624136,
        0.008333333333330063,
        0.001388888891720967,
        0.00019841269863050506,
        2.4801521302241082e-05,
        2.7557268464831627e-06,
        2.7620085455018414e-07,
        2.510038319586702e-08,
    ],
};
/// (2 atanh s - 2s) / s^3, in s^2 up to 0.02944.
const LOG: Series = Series {
    single: &[0.6666668504478588, 0.3998877843365144, 0.29580046168312196],
    double: &[
        0.666666666666667,
        0.3999999999989945,
        0.28571428626001427,
        0.22222211130560726,
        0.18182889433757515,
        0.15331711346672997,
        0.14616576421644387,
    ],
};
/// (sin r - r) / r^3, in r^2 up to 0.6169.
const SIN: Series = Series {
    single: &[-0.16666666663854385, 0.008333331874358352, -0.0001984008654531293, 2.724990115829391e-06],
    double: &[
        -0.16666666666666666,
        0.008333333333330948,
        -0.0001984126983675712,
        2.755731610179909e-06,
        -2.5051131688000297e-08,
        1.5918117983848815e-10,
    ],
};
/// (cos r - 1 + r^2/2) / r^4, likewise.
const COS: Series = Series {
    single: &[0.0416666646590179, -0.0013888302941757222, 2.4547921745795434e-05],
    double: &[
        0.041666666666666664,
        -0.0013888888888887398,
        2.4801587298764778e-05,
        -2.7557317271258515e-07,
        2.0876146170183976e-09,
        -1.1382625349447592e-11,
    ],
};
/// The first part is a multiple of 2^-40, so its product with any exponent is exact.
const LN_2_PARTS: [f64; 2] = [0.6931471805592082, 7.371002565167799e-13];
/// The first two are multiples of 2^-32 and 2^-63, so their products with a whole number below 2^20 are exact.
const HALF_PI_PARTS: [f64; 3] = [1.5707963267341256, 6.07710049817245e-11, 8.333742918520879e-20];
/// Adding this rounds to a whole number, and leaves that in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;
const FRACTION_BITS: u64 = 52;
const SIGN: u64 = 1 << 63;

impl Series {
    /// Estrin's scheme, whose chains are shorter than Horner's.
    fn at<'a>(&self, mut x: Value<'a>, is_single: bool) -> Value<'a> {
        let coefficients = if is_single { self.single } else { self.double };
        let mut terms: Vec<_> = coefficients.iter().map(|it| it.beside(x)).collect();
        loop {
            terms = terms.chunks(2).map(|pair| pair.get(1).map_or(pair[0], |&high| pair[0] + high * x)).collect();
            if let [sum] = terms[..] {
                return sum;
            }
            x = x * x;
        }
    }
}

/// A sum, and exactly what rounding it lost. The first term must be the larger, unless nothing is lost.
fn exact_sum<'a>(large: Value<'a>, small: Value<'a>) -> (Value<'a>, Value<'a>) {
    let sum = large + small;
    (sum, (large - sum) + small)
}

/// e^x = 2^k e^r
pub fn exp(x: Value, is_single: bool) -> Value {
    x.magnitude().is_below(708.0).or_go_to("rare");
    let rounded = x * LOG2_E + ROUNDER;
    let k = rounded - ROUNDER;
    let near_one = if is_single {
        let r = x - k * LN_2;
        (r + 1.0) + r * r * EXP.at(r, true)
    } else {
        let (high, low) = (x - k * LN_2_PARTS[0], k * LN_2_PARTS[1]);
        let (r, (sum, lost)) = (high - low, exact_sum(1.0.beside(x), high));
        sum + ((lost - low) + r * r * EXP.at(r, false))
    };
    (near_one.bits() + (rounded.bits() << FRACTION_BITS)).as_double()
}

/// log x = k log 2 + log(1 + f), and log(1 + f) = 2 atanh s for s = f / (2 + f).
pub fn log(x: Value, is_single: bool) -> Value {
    (f64::MIN_POSITIVE.beside(x).is_below(x) & x.is_below(f64::INFINITY)).or_go_to("rare");
    let (least, whole) = (FRAC_1_SQRT_2.to_bits(), (1u64 << FRACTION_BITS) as f64);
    let shifted = x.bits() + (1f64.to_bits() - least);
    let k = ((shifted >> FRACTION_BITS) | whole.to_bits()).as_double() - (whole + 1023.0);
    let f = ((shifted & ((1u64 << FRACTION_BITS) - 1)) + least).as_double() - 1.0;
    let s = f / (f + 2.0);
    let square = s * s;
    let rest = square * LOG.at(square, is_single);
    if is_single {
        return k * LN_2 + s * (rest + 2.0);
    }
    // 2s = f - f^2/2 + s f^2/2, which keeps the division's error out of the large terms.
    let (half_square, (sum, lost)) = (f * 0.5 * f, exact_sum(k * LN_2_PARTS[0], f));
    sum + (((lost + k * LN_2_PARTS[1]) + s * (half_square + rest)) - half_square)
}

pub fn sin(x: Value, is_single: bool) -> Value {
    (shifted_sine(x.magnitude(), 0, is_single).bits() ^ (x.bits() & SIGN)).as_double()
}

pub fn cos(x: Value, is_single: bool) -> Value {
    shifted_sine(x.magnitude(), 1, is_single)
}

/// sin(x + quarters pi/2), from the sine or cosine of r = x - n pi/2.
fn shifted_sine(x: Value, quarters: u64, is_single: bool) -> Value {
    x.is_below(f64::from(1 << 20)).or_go_to("rare");
    let rounded = x * FRAC_2_PI + ROUNDER;
    let (n, [first, second, third]) = (rounded - ROUNDER, HALF_PI_PARTS);
    let (sine, cosine) = if is_single {
        let r = (x - n * first) - n * (second + third);
        let square = r * r;
        (r + r * square * SIN.at(square, true), (square * -0.5 + 1.0) + square * square * COS.at(square, true))
    } else {
        let (rough, lost) = exact_sum(x - n * first, n * -second);
        let (r, tail) = exact_sum(rough, lost - n * third);
        // Any closer to a multiple of pi/2, and three parts of it are too few.
        (n * 0.5f64.powi(55) - 0.5f64.powi(100)).is_below(r.magnitude()).or_go_to("rare");
        let square = r * r;
        let (parabola, lost) = exact_sum(1.0.beside(x), square * -0.5);
        let sine = r + (tail * parabola + r * square * SIN.at(square, false));
        (sine, parabola + ((lost - r * tail) + square * square * COS.at(square, false)))
    };
    let quadrant = rounded.bits() + quarters;
    let is_odd = (quadrant << 63u64).is_below(0u64);
    (is_odd.select(cosine, sine).bits() ^ ((quadrant << 62u64) & SIGN)).as_double()
}

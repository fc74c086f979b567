//! IEEE arithmetic on bit patterns, in every rounding mode. Round-to-nearest uses the host's instructions.

pub use rustc_apfloat::Round;
use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float as _, FloatConvert, Status};

pub const NEAREST: Round = Round::NearestTiesToEven;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    F16,
    F32,
    F64,
}

/// Evaluates `$body` with `$soft` as the format's software type, and gives the result's bits.
macro_rules! in_software {
    ($format:expr, $soft:ident => $body:expr) => {
        match $format {
            Format::F16 => in_software!(@ Half, $soft, $body),
            Format::F32 => in_software!(@ Single, $soft, $body),
            Format::F64 => in_software!(@ Double, $soft, $body),
        }
    };
    (@ $type:ident, $soft:ident, $body:expr) => {{
        type $soft = $type;
        let result: rustc_apfloat::StatusAnd<$type> = $body;
        result.value.to_bits() as u64
    }};
}

macro_rules! arithmetic {
    ($($name:ident($first:ident $(, $rest:ident)*) = $native:expr, $soft:ident;)*) => {$(
        #[inline]
        pub fn $name(self, round: Round, $first: u64 $(, $rest: u64)*) -> u64 {
            match (self, round) {
                (Format::F32, NEAREST) => {
                    let ($first, $($rest),*) = (f32::from_bits($first as u32), $(f32::from_bits($rest as u32)),*);
                    $native.to_bits().into()
                }
                (Format::F64, NEAREST) => {
                    let ($first, $($rest),*) = (f64::from_bits($first), $(f64::from_bits($rest)),*);
                    $native.to_bits()
                }
                _ => in_software!(self, Soft => {
                    Soft::from_bits(self.mask($first).into()).$soft($(Soft::from_bits(self.mask($rest).into()),)* round)
                }),
            }
        }
    )*};
}

impl Format {
    pub fn bits(self) -> u32 {
        16 << self as u32
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    pub fn mantissa_bits(self) -> u32 {
        [10, 23, 52][self as usize]
    }

    fn mask(self, bits: u64) -> u64 {
        bits & (u64::MAX >> (64 - self.bits()))
    }

    pub fn biased_exponent(self, bits: u64) -> u64 {
        (bits & (self.sign_bit() - 1)) >> self.mantissa_bits()
    }

    /// Exact, since `f64` holds every format's values.
    #[inline]
    pub fn value(self, bits: u64) -> f64 {
        match self {
            Format::F16 => f64::from_bits(in_software!(@ Double, Soft, {
                FloatConvert::<Soft>::convert(Half::from_bits(self.mask(bits).into()), &mut false)
            })),
            Format::F32 => f32::from_bits(bits as u32).into(),
            Format::F64 => f64::from_bits(bits),
        }
    }

    #[inline]
    pub fn rounded(self, round: Round, value: f64) -> u64 {
        match (self, round) {
            (Format::F64, _) => value.to_bits(),
            (Format::F32, NEAREST) => (value as f32).to_bits().into(),
            _ => in_software!(self, Soft => {
                FloatConvert::<Soft>::convert_r(Double::from_bits(value.to_bits().into()), round, &mut false)
            }),
        }
    }

    #[inline]
    pub fn nearest(self, value: f64) -> u64 {
        self.rounded(NEAREST, value)
    }

    pub fn of_integer(self, round: Round, value: i128) -> u64 {
        match i32::try_from(value) {
            Ok(small) => self.rounded(round, small.into()),
            Err(_) => in_software!(self, Soft => Soft::from_i128_r(value, round)),
        }
    }

    /// A subnormal number becomes a zero of its sign.
    #[inline]
    pub fn flushed(self, bits: u64) -> u64 {
        if self.biased_exponent(bits) == 0 { bits & self.sign_bit() } else { bits }
    }

    /// To the range from zero to one, with NaN as zero.
    pub fn saturated(self, bits: u64) -> u64 {
        let value = self.value(bits);
        self.nearest(if value > 0.0 { value.min(1.0) } else { 0.0 })
    }

    arithmetic! {
        add(a, b) = a + b, add_r;
        sub(a, b) = a - b, sub_r;
        mul(a, b) = a * b, mul_r;
        div(a, b) = a / b, div_r;
        fma(a, b, c) = a.mul_add(b, c), mul_add_r;
    }

    pub fn sqrt(self, round: Round, a: u64) -> u64 {
        let square = self.value(a);
        let bits = self.nearest(square.sqrt());
        // Scaled, so that the residual cannot underflow.
        let scale = if square < 1.0 { 2f64.powi(200) } else { 1.0 };
        let root = self.value(bits) * scale;
        let excess = root.mul_add(root, -square * scale * scale);
        match round {
            Round::TowardZero | Round::TowardNegative if excess > 0.0 => bits - 1,
            Round::TowardPositive if excess < 0.0 => bits + 1,
            _ => bits,
        }
    }

    /// Times two to the power.
    pub fn scaled(self, a: u64, power: i32) -> u64 {
        if power == 0 { a } else { self.scaled_fma(a, self.nearest(1.0), self.sign_bit(), power) }
    }

    /// `(a * b + c)` times two to the power, rounded once to nearest.
    pub fn scaled_fma(self, a: u64, b: u64, c: u64, power: i32) -> u64 {
        let [a, b, c]: [Quad; 3] =
            [a, b, c].map(|bits| Double::from_bits(self.value(bits).to_bits().into()).convert(&mut false).value);
        let sum = a.mul_add_r(b, c, Round::TowardZero);
        // Rounding to odd first makes the second rounding exact.
        let odd = Quad::from_bits(sum.value.to_bits() | u128::from(sum.status.contains(Status::INEXACT)));
        in_software!(self, Soft => FloatConvert::<Soft>::convert(odd.scalbn(power.clamp(-5000, 5000)), &mut false))
    }

    /// IEEE's minimumNumber or maximumNumber: a NaN loses, and -0 is below +0.
    pub fn extreme(self, is_max: bool, a: u64, b: u64) -> u64 {
        let (x, y) = (self.value(a), self.value(b));
        if y.is_nan() || (!x.is_nan() && x.total_cmp(&y).is_gt() == is_max) { a } else { b }
    }
}

pub fn to_integral(round: Round, value: f64) -> f64 {
    match round {
        Round::NearestTiesToEven => value.round_ties_even(),
        Round::NearestTiesToAway => value.round(),
        Round::TowardZero => value.trunc(),
        Round::TowardNegative => value.floor(),
        Round::TowardPositive => value.ceil(),
    }
}

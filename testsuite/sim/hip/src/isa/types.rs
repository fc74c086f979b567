//! The type at the end of a mnemonic.

use ompc_sim::float::Format;

use crate::program::Formula;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub bits: u32,
    pub is_signed: bool,
    pub format: Option<Format>,
}

pub const B32: Type = Type { bits: 32, is_signed: false, format: None };
pub const B64: Type = Type { bits: 64, ..B32 };
pub const I32: Type = Type { is_signed: true, ..B32 };

impl Type {
    pub fn named(name: &str) -> Option<Type> {
        let (class, bits) = name.split_at_checked(1)?;
        let bits = bits.parse().ok().filter(|bits| [4, 8, 16, 24, 32, 64].contains(bits))?;
        let format = match class {
            "f" => Some([Format::F16, Format::F32, Format::F64].into_iter().find(|format| format.bits() == bits)?),
            "b" | "u" | "i" => None,
            _ => return None,
        };
        Some(Type { bits, is_signed: class == "i", format })
    }

    /// `mad_u64_u32` is `mad`, with a result of the first type and operands of the second.
    pub fn split(name: &str) -> Option<(&str, Type, Type)> {
        let last = |name| str::rsplit_once(name, '_').and_then(|(rest, suffix)| Some((rest, Type::named(suffix)?)));
        let (rest, operand) = last(name)?;
        let (base, result) = last(rest).unwrap_or((rest, operand));
        Some((base, result, operand))
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// The integer that a register holds, read as this type.
    #[inline]
    pub fn value(self, bits: u64) -> i128 {
        let unused = 64 - self.bits;
        if self.is_signed { ((bits << unused) as i64 >> unused).into() } else { (bits & self.mask()).into() }
    }

    /// A shift count, modulo the width.
    #[inline]
    pub fn amount(self, bits: u64) -> u32 {
        bits as u32 & (self.bits - 1)
    }

    pub fn saturate(self, value: i128) -> u64 {
        let max = i128::from(self.mask() >> u32::from(self.is_signed));
        value.clamp(if self.is_signed { -max - 1 } else { 0 }, max) as u64
    }
}

pub fn with_flag(function: impl Fn(u64, u64, u64, u64) -> (u64, bool) + Send + Sync + 'static) -> Formula {
    Box::new(function)
}

pub fn plain(function: impl Fn(u64, u64, u64) -> u64 + Send + Sync + 'static) -> Formula {
    Box::new(move |a, b, c, _| (function(a, b, c), false))
}

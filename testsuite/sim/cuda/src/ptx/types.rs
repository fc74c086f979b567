//! Types, literals, and the modifiers after an opcode.

use ompc_sim::float::{Format, NEAREST, Round};
use ompc_sim::{Result, fault, require};

use super::tokens::Tokens;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Bits,
    Unsigned,
    Signed,
    Float(Format),
    Predicate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub class: Class,
    pub bits: u32,
}

pub const U32: Type = Type { class: Class::Unsigned, bits: 32 };
pub const U64: Type = Type { class: Class::Unsigned, bits: 64 };
pub const PREDICATE: Type = Type { class: Class::Predicate, bits: 1 };

impl Type {
    pub fn named(name: &str) -> Option<Type> {
        let float = |format: Format| Some(Type { class: Class::Float(format), bits: format.bits() });
        let class = match name {
            "pred" => return Some(PREDICATE),
            "f16" => return float(Format::F16),
            "f32" => return float(Format::F32),
            "f64" => return float(Format::F64),
            _ => {
                [("b", Class::Bits), ("u", Class::Unsigned), ("s", Class::Signed)]
                    .iter()
                    .find(|it| name.starts_with(it.0))?
                    .1
            }
        };
        Some(Type { class, bits: name[1..].parse().ok().filter(|bits| [8, 16, 32, 64].contains(bits))? })
    }

    pub fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    pub fn format(self) -> Option<Format> {
        if let Class::Float(format) = self.class { Some(format) } else { None }
    }

    pub fn bytes(self) -> u32 {
        self.bits.div_ceil(8)
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// The integer that a register holds, read as this type.
    #[inline]
    pub fn value(self, bits: u64) -> i128 {
        let unused = 64 - self.bits;
        if self.is_signed() { ((bits << unused) as i64 >> unused).into() } else { (bits & self.mask()).into() }
    }

    pub fn saturate(self, value: i128) -> u64 {
        let max = i128::from(self.mask() >> u32::from(self.is_signed()));
        value.clamp(if self.is_signed() { -max - 1 } else { 0 }, max) as u64
    }

    /// The bits of the next literal, as an operand of this type.
    pub fn literal(self, tokens: &mut Tokens) -> Result<u64> {
        let token = tokens.peek_ahead(usize::from(tokens.peek() == "-"));
        let hexadecimal = |digits| u64::from_str_radix(digits, 16).ok();
        let (format, bits) = match token.as_bytes() {
            [b'0', b'f' | b'F', ..] => (Format::F32, hexadecimal(&token[2..])),
            [b'0', b'd' | b'D', ..] => (Format::F64, hexadecimal(&token[2..])),
            _ if token.contains('.') => (Format::F64, token.parse().ok().map(f64::to_bits)),
            _ => {
                require!(
                    self.format().is_none_or(|it| it == Format::F16),
                    BadImage,
                    "`{token}` is not a floating-point number"
                );
                return Ok(tokens.integer()? as u64);
            }
        };
        let sign = if tokens.eat("-") { format.sign_bit() } else { 0 };
        tokens.take()?;
        let bits = bits.ok_or_else(|| fault!(BadImage, "`{token}` is not a number"))? ^ sign;
        Ok(self.format().filter(|&own| own != format).map_or(bits, |own| own.nearest(format.value(bits))))
    }
}

/// The decoder takes the modifiers that it implements, and any that is left is an error.
pub struct Modifiers<'a>(pub Vec<&'a str>);

impl<'a> Modifiers<'a> {
    pub fn take(&mut self, name: &str) -> bool {
        self.choose(&[(name, ())]).is_some()
    }

    pub fn take_any(&mut self, names: &[&str]) -> Option<&'a str> {
        self.0.iter().position(|modifier| names.contains(modifier)).map(|index| self.0.remove(index))
    }

    pub fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        let find = |modifier| choices.iter().find(|choice| choice.0 == modifier).map(|choice| choice.1);
        let (index, chosen) =
            self.0.iter().enumerate().find_map(|(index, &modifier)| Some((index, find(modifier)?)))?;
        self.0.remove(index);
        Some(chosen)
    }

    pub fn require<T: Copy>(&mut self, choices: &[(&str, T)]) -> Result<T> {
        let names = || choices.iter().map(|choice| choice.0).collect::<Vec<_>>().join(", ");
        self.choose(choices).ok_or_else(|| fault!(BadImage, "the instruction needs one of {}", names()))
    }

    /// The first type that is left.
    pub fn take_type(&mut self) -> Result<Type> {
        let index = self.0.iter().position(|modifier| Type::named(modifier).is_some());
        index
            .and_then(|index| Type::named(self.0.remove(index)))
            .ok_or_else(|| fault!(BadImage, "the type is missing or unknown"))
    }

    pub fn rounding(&mut self) -> Option<Round> {
        self.choose(&[
            ("rn", NEAREST),
            ("rz", Round::TowardZero),
            ("rm", Round::TowardNegative),
            ("rp", Round::TowardPositive),
        ])
    }

    pub fn integer_rounding(&mut self) -> Option<Round> {
        self.choose(&[
            ("rni", NEAREST),
            ("rzi", Round::TowardZero),
            ("rmi", Round::TowardNegative),
            ("rpi", Round::TowardPositive),
        ])
    }
}

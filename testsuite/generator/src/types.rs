//! Scalar types, and the values that a variable is allowed to hold.

use crate::{Generator, Language};

/// A real variable holds a multiple of a quarter.
pub const STORED_FRACTION: u32 = 2;

/// With its number of bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Bool,
    Signed(u32),
    Unsigned(u32),
    Real(u32),
}

pub const INT: Type = Type::Signed(32);
pub const LONG: Type = Type::Signed(64);

impl Type {
    pub fn bits(self) -> u32 {
        match self {
            Type::Bool => 1,
            Type::Signed(bits) | Type::Unsigned(bits) | Type::Real(bits) => bits,
        }
    }

    pub fn is_real(self) -> bool {
        matches!(self, Type::Real(_))
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, Type::Unsigned(_))
    }

    /// The integers that it holds exactly.
    pub fn limits(self) -> (i128, i128) {
        match self {
            Type::Bool => (0, 1),
            Type::Signed(bits) => (-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
            Type::Unsigned(bits) => (0, (1 << bits) - 1),
            Type::Real(32) => (-(1 << 24), 1 << 24),
            Type::Real(_) => (-(1 << 53), 1 << 53),
        }
    }

    pub fn promoted(self, language: Language) -> Type {
        if language == Language::C && self.bits() < 32 { INT } else { self }
    }

    /// The type in which an operator works.
    pub fn common(self, other: Type, language: Language) -> Type {
        let rank = |ty: &Type| (ty.is_real(), ty.bits(), ty.is_unsigned());
        std::cmp::max_by_key(self.promoted(language), other.promoted(language), rank)
    }

    pub fn kind(self) -> u32 {
        self.bits() / 8
    }

    pub fn spelled(self, language: Language) -> String {
        let integer = |bits: u32| ["char", "short", "int", "long"][(bits / 8).ilog2() as usize];
        match (language, self) {
            (Language::C, Type::Bool) => "_Bool".into(),
            (Language::C, Type::Signed(8)) => "signed char".into(),
            (Language::C, Type::Signed(bits)) => integer(bits).into(),
            (Language::C, Type::Unsigned(bits)) => format!("unsigned {}", integer(bits)),
            (Language::C, Type::Real(32)) => "float".into(),
            (Language::C, Type::Real(_)) => "double".into(),
            (Language::Fortran, Type::Bool) => "logical".into(),
            (Language::Fortran, Type::Real(_)) => format!("real({})", self.kind()),
            (Language::Fortran, _) => format!("integer({})", self.kind()),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Domain {
    pub ty: Type,
    pub low: i128,
    pub high: i128,
    /// Any integer may be stored, since C reduces it to the range.
    pub wraps: bool,
}

impl Domain {
    pub fn new(ty: Type, low: i128, high: i128) -> Domain {
        Domain { ty, low, high, wraps: false }
    }

    pub fn all_of(ty: Type) -> Domain {
        Domain { wraps: true, ..Domain::new(ty, ty.limits().0, ty.limits().1) }
    }
}

impl Generator {
    pub fn integer_type(&mut self) -> Type {
        let bits = self.pick(&[8, 16, 32, 32, 32, 64, 64]);
        if self.is_c() && self.chance(45) { Type::Unsigned(bits) } else { Type::Signed(bits) }
    }

    pub fn numeric_type(&mut self) -> Type {
        if self.chance(25) { Type::Real(self.pick(&[32, 64])) } else { self.integer_type() }
    }

    /// A range that does not wrap is closed under bit operations, and leaves room for sums.
    pub fn domain(&mut self) -> Domain {
        let ty = if self.chance(7) { Type::Bool } else { self.numeric_type() };
        let bits = match ty {
            Type::Bool | Type::Unsigned(_) => return Domain::all_of(ty),
            Type::Signed(bits) if self.is_c() && (bits < 32 || self.chance(40)) => return Domain::all_of(ty),
            Type::Signed(bits) => self.between(4, i128::from(bits) - 3),
            Type::Real(bits) => self.between(4, i128::from(bits) / 3),
        };
        Domain::new(ty, -(1 << bits), (1 << bits) - 1)
    }
}

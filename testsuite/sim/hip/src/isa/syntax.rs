//! Operands and modifiers, as LLVM prints them.

use std::collections::VecDeque;

use ompc_sim::float::Format;

use super::types::{B32, B64, Type};
use crate::program::*;

/// The decoder takes the parts that it implements, and any that is left makes the instruction unknown.
pub struct Line<'a> {
    operands: VecDeque<&'a str>,
    modifiers: Vec<&'a str>,
}

/// A source with what the text wraps it in.
#[derive(Clone, Copy)]
pub struct Wrapped {
    pub source: Source,
    pub is_negated: bool,
    pub is_absolute: bool,
    pub is_sign_extended: bool,
}

pub fn integer(text: &str) -> Option<i64> {
    let digits = text.trim_start_matches('-');
    let value =
        digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16)).ok()? as i64;
    Some(if text.starts_with('-') { value.wrapping_neg() } else { value })
}

/// With whether they are vector registers.
fn registers(text: &str) -> Option<(Registers, bool)> {
    let named = [
        ("vcc", VCC),
        ("exec", EXEC),
        ("flat_scratch", FLAT_SCRATCH),
        ("src_shared_base", SHARED_BASE),
        ("src_private_base", PRIVATE_BASE),
    ];
    if let Some((first, half)) = named.iter().find_map(|&(name, first)| Some((first, text.strip_prefix(name)?))) {
        let (offset, count) = [("", (0, 2)), ("_lo", (0, 1)), ("_hi", (1, 1))].into_iter().find(|it| it.0 == half)?.1;
        return Some((Registers { first: first + offset, count }, false));
    }
    let (start, limit) = match text.as_bytes().first()? {
        b'm' if text == "m0" => return Some((Registers { first: M0, count: 1 }, false)),
        b's' => (0, FLAT_SCRATCH),
        b'v' => (0, FIRST_AGPR),
        b'a' => (FIRST_AGPR, FIRST_AGPR),
        _ => return None,
    };
    let numbers = text[1..].trim_matches(['[', ']']);
    let (low, high) = numbers.split_once(':').unwrap_or((numbers, numbers));
    let (low, high) = (low.parse::<usize>().ok()?, high.parse::<usize>().ok()?);
    (low <= high && high < limit)
        .then(|| (Registers { first: start + low, count: high - low + 1 }, !text.starts_with('s')))
}

/// A 32-bit literal is the upper half of a double, and is extended for a 64-bit integer.
fn constant(text: &str, ty: Type) -> Option<u64> {
    let text = text.strip_prefix("lit(").and_then(|inner| inner.strip_suffix(')')).unwrap_or(text);
    if text.contains('.') {
        let format = ty.format.unwrap_or(if ty.bits == 64 { Format::F64 } else { Format::F32 });
        return Some(format.nearest(text.parse().ok()?));
    }
    let value = integer(text)? as u64;
    let is_literal = text.starts_with("0x") && value >> 32 == 0;
    Some(match ty.format {
        Some(Format::F64) if is_literal => value << 32,
        None if is_literal && ty.is_signed => value as i32 as u64,
        _ => value,
    })
}

fn source(text: &str, ty: Type) -> Option<Source> {
    Some(match registers(text) {
        Some((Registers { first, count: 1 }, true)) => Source::Vector(first),
        Some((Registers { first, count: 2 }, true)) => Source::VectorPair(first),
        Some((Registers { first, count: 1 }, false)) => Source::Scalar(first),
        Some((Registers { first, count: 2 }, false)) => Source::ScalarPair(first),
        Some(_) => return None,
        None => Source::Constant(constant(text, ty)?),
    })
}

impl<'a> Line<'a> {
    pub fn parse(text: &'a str) -> Line<'a> {
        let mut operands: VecDeque<&str> = text.split(", ").collect();
        let mut modifiers: Vec<&str> = operands.pop_back().unwrap_or_default().split_whitespace().collect();
        operands.extend((!modifiers.is_empty()).then(|| modifiers.remove(0)));
        Line { operands, modifiers }
    }

    pub fn is_used_up(&self) -> bool {
        self.operands.is_empty() && self.modifiers.is_empty()
    }

    pub fn operand_count(&self) -> usize {
        self.operands.len()
    }

    pub fn word(&mut self) -> Option<&'a str> {
        self.operands.pop_front()
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.modifiers.extract_if(.., |modifier| *modifier == name).count() > 0
    }

    /// The value of `name:value`.
    pub fn option(&mut self, name: &str) -> Option<&'a str> {
        let value = |modifier: &&'a str| modifier.strip_prefix(name)?.strip_prefix(':');
        let index = self.modifiers.iter().position(|modifier| value(modifier).is_some())?;
        value(&self.modifiers.remove(index))
    }

    /// Zero if it is absent.
    pub fn number(&mut self, name: &str) -> Option<i64> {
        self.option(name).map_or(Some(0), integer)
    }

    /// `name:[0,1,0]`, with `usual` for what is absent.
    pub fn switches(&mut self, name: &str, usual: bool) -> [bool; 4] {
        let mut digits = self.option(name).unwrap_or_default().bytes().filter(u8::is_ascii_digit);
        [(); 4].map(|()| digits.next().map_or(usual, |digit| digit == b'1'))
    }

    pub fn scalars(&mut self) -> Option<Registers> {
        registers(self.word()?).filter(|&(_, is_vector)| !is_vector).map(|(registers, _)| registers)
    }

    pub fn vectors(&mut self) -> Option<Registers> {
        registers(self.word()?).filter(|&(_, is_vector)| is_vector).map(|(registers, _)| registers)
    }

    pub fn source(&mut self, ty: Type) -> Option<Source> {
        source(self.word()?, ty)
    }

    pub fn source32(&mut self) -> Option<Source> {
        self.source(B32)
    }

    /// `off` is zero.
    pub fn address_part(&mut self) -> Option<Source> {
        self.word().and_then(|text| if text == "off" { Some(ZERO) } else { source(text, B64) })
    }

    pub fn wrapped(&mut self, ty: Type) -> Option<Wrapped> {
        let mut text = self.word()?;
        let is_number = text.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit());
        let mut unwrap = |before: &str, after: &str| {
            text.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)).map(|inner| text = inner).is_some()
        };
        let is_negated = unwrap("neg(", ")") || (!is_number && unwrap("-", ""));
        let (is_absolute, is_sign_extended) = (unwrap("|", "|"), unwrap("sext(", ")"));
        Some(Wrapped { source: source(text, ty)?, is_negated, is_absolute, is_sign_extended })
    }
}

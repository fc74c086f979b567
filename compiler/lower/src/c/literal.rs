//! The values of literals.

use ompc_ir::{self as ir, Type};
use ompc_parse::Name;
use ompc_source::{Fault, Span, encode};

use super::types::{Kind, Length, Rank, Ty};
use super::{Lowering, Place, Repr, Value};
use crate::Result;
use crate::build::{Complex, float_bits};

impl Lowering<'_, '_> {
    pub fn number(&self, text: &str, span: Span) -> Result<Value> {
        let (b, text) = (self.b(), text.to_ascii_lowercase().replace('\'', ""));
        let malformed = || Fault::syntax(span, format!("`{text}` is not a number"));
        let (radix, digits) = match text.get(..2) {
            Some("0x") => (16, &text[2..]),
            Some("0b") => (2, &text[2..]),
            _ => (10, &text[..]),
        };
        if !digits.contains(['.', if radix == 16 { 'p' } else { 'e' }]) {
            let body = digits.trim_end_matches(['u', 'l']);
            let radix = if radix == 10 && body.starts_with('0') { 8 } else { radix };
            let value = u64::from_str_radix(body, radix).map_err(|_| malformed())?;
            let ty = integer_literal_type(value, &digits[body.len()..], radix == 10);
            return Ok(Value::scalar(ty.clone(), b.int(ty.scalar().unwrap_or(Type::I64), value as i64)));
        }
        let real = digits.replace(['i', 'j'], "");
        if real.ends_with(['l', 'q']) {
            return Err(Fault::unsupported(span, "`long double` in device code"));
        }
        let single = real.strip_suffix("f32").or(real.strip_suffix('f'));
        let (ty, body) = single.map_or((Type::F64, real.trim_end_matches("f64")), |body| (Type::F32, body));
        let value = match (radix, ty) {
            (16, _) => hexadecimal_float(body),
            (_, Type::F32) => body.parse::<f32>().ok().map(f64::from),
            _ => body.parse().ok(),
        };
        let value = b.push(ir::Expr::Const(ty, float_bits(ty, value.ok_or_else(malformed)?)));
        if real.len() == digits.len() {
            return Ok(Value::scalar(Ty::float(ty), value));
        }
        Ok(Value { ty: Ty::new(Kind::Complex(ty)), repr: Repr::Complex(Complex { re: b.float(ty, 0.0), im: value }) })
    }

    pub fn character(&self, text: &str, span: Span) -> Result<Value> {
        let value = match unescape(text, '\'', span)?[..] {
            [byte] if self.is_cxx() => {
                return Ok(Value::scalar(self.char_type(), self.cx.b.int(Type::I8, byte.into())));
            }
            [byte] if self.options.char_is_signed => i32::from(byte as i8),
            ref bytes => bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte)),
        };
        Ok(Value::scalar(Ty::int(), self.cx.b.i32(value)))
    }

    /// `bytes` has no terminator yet.
    pub fn string_object(&mut self, mut bytes: Vec<u8>) -> Place {
        bytes.push(0);
        let mut element = self.char_type();
        element.is_const = self.is_cxx();
        let ty = element.array(Length::Fixed(bytes.len() as u64));
        Place::new(
            if self.dry { self.unknown_address() } else { self.cx.b.global(self.cx.unit.constant(bytes, 1)) },
            ty,
        )
    }
}

pub fn string_bytes(pieces: &[Name], span: Span) -> Result<Vec<u8>> {
    Ok(pieces.iter().map(|piece| unescape(piece, '"', span)).collect::<Result<Vec<_>>>()?.concat())
}

fn integer_literal_type(value: u64, suffix: &str, decimal: bool) -> Ty {
    let unsigned = suffix.contains('u');
    for (rank, bits) in
        [(Rank::Int, 32), (Rank::Long, 64), (Rank::LongLong, 64)].into_iter().skip(suffix.matches('l').count())
    {
        if !unsigned && value >> (bits - 1) == 0 {
            return Ty::integer(rank, true);
        }
        if (unsigned || !decimal) && value >> (bits - 1) <= 1 {
            return Ty::integer(rank, false);
        }
    }
    Ty::size_t()
}

fn hexadecimal_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let exponent = exponent.parse::<i32>().ok()?.checked_sub(4 * fraction.len() as i32)?;
    // In two steps, since the power alone may be out of range.
    Some(mantissa as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}

fn unescape(literal: &str, quote: char, span: Span) -> Result<Vec<u8>> {
    let Some(rest) = literal.strip_prefix("u8").unwrap_or(literal).strip_prefix(quote) else {
        return Err(Fault::unsupported(span, "a wide or raw literal in device code"));
    };
    let inner = rest.strip_suffix(quote).ok_or_else(|| Fault::syntax(span, "this literal is not closed"))?;
    let mut input = encode(inner).into_iter().peekable();
    let mut bytes = Vec::new();
    while let Some(byte) = input.next() {
        let Some(escape) = input.next_if(|_| byte == b'\\') else {
            bytes.push(byte);
            continue;
        };
        let mut number = |radix: u32, most: usize, start: u32| {
            let digits =
                std::iter::from_fn(|| char::from(input.next_if(|&c| char::from(c).is_digit(radix))?).to_digit(radix));
            digits.take(most).fold(start, |value, digit| value.wrapping_mul(radix).wrapping_add(digit))
        };
        match escape {
            b'0'..=b'7' => bytes.push(number(8, 2, u32::from(escape - b'0')) as u8),
            b'x' => bytes.push(number(16, usize::MAX, 0) as u8),
            b'u' | b'U' => {
                let c = char::from_u32(number(16, if escape == b'u' { 4 } else { 8 }, 0));
                bytes.extend(c.unwrap_or(char::REPLACEMENT_CHARACTER).to_string().bytes());
            }
            _ => bytes.push(
                b"abefnrtv".iter().position(|&c| c == escape).map_or(escape, |at| b"\x07\x08\x1b\x0c\n\r\t\x0b"[at]),
            ),
        }
    }
    Ok(bytes)
}

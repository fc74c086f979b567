//! Expressions that know their type and range, and the arithmetic that is defined and exact on them.

use crate::Generator;
use crate::types::{Domain, INT, LONG, STORED_FRACTION, Type};

pub const PRIMARY: u8 = 16;
pub const UNARY: u8 = 14;
pub const PRODUCT: u8 = 13;
pub const SUM: u8 = 12;
pub const RELATION: u8 = 10;
pub const CONDITIONAL: u8 = 2;

#[derive(Clone)]
pub struct Value {
    pub text: String,
    /// That of its outermost operator. Higher ones bind more tightly.
    pub precedence: u8,
    pub ty: Type,
    pub low: i128,
    pub high: i128,
    /// How many binary digits it may have after the point.
    pub fraction: u32,
}

impl Value {
    pub fn new(text: String, ty: Type, (low, high): (i128, i128)) -> Value {
        Value { text, precedence: PRIMARY, ty, low, high, fraction: 0 }
    }

    pub fn stored(text: String, domain: Domain) -> Value {
        let fraction = if domain.ty.is_real() { STORED_FRACTION } else { 0 };
        Value { fraction, ..Value::new(text, domain.ty, (domain.low, domain.high)) }
    }

    /// In parentheses only if it needs them.
    pub fn operand(&self, precedence: u8) -> String {
        if self.precedence < precedence { format!("({})", self.text) } else { self.text.clone() }
    }

    pub fn magnitude(&self) -> i128 {
        self.low.saturating_abs().max(self.high.saturating_abs())
    }

    pub fn is_within(&self, (low, high): (i128, i128)) -> bool {
        low <= self.low && self.high <= high
    }

    /// As another type, if nothing overflows or is rounded. Only unsigned types wrap.
    pub fn as_type(&self, ty: Type) -> Option<Value> {
        let fraction = if ty.is_real() { self.fraction } else { 0 };
        let (low, high) = ty.limits();
        let value = Value { ty, fraction, ..self.clone() };
        if fraction <= 20 && self.is_within((low >> fraction, high >> fraction)) {
            return Some(value);
        }
        (ty.is_unsigned() && !self.ty.is_real()).then_some(Value { low, high, ..value })
    }
}

pub fn precedence(operator: &str) -> u8 {
    match operator {
        "*" | "/" | "%" => PRODUCT,
        "+" | "-" => SUM,
        "<<" | ">>" => 11,
        "<" | "<=" | ">" | ">=" => RELATION,
        "==" | "!=" => 9,
        "&" => 8,
        "^" => 7,
        "|" => 6,
        "&&" | ".and." => 5,
        "||" | ".or." => 4,
        _ => 3,
    }
}

/// With an operator that groups from the left.
pub fn joined(a: &Value, operator: &str, b: &Value, result: Value) -> Value {
    let precedence = precedence(operator);
    Value { text: format!("{} {operator} {}", a.operand(precedence), b.operand(precedence + 1)), precedence, ..result }
}

/// The range of an operation on operands of one type, unless it may divide by zero or overflow in dividing.
fn range(a: &Value, operator: &str, b: &Value) -> Option<(i128, i128)> {
    let are_natural = a.low >= 0 && b.low >= 0;
    let signed = |high: i128| (if are_natural { 0 } else { -high }, high);
    Some(match operator {
        "+" => (a.low + b.low, a.high + b.high),
        "-" => (a.low - b.high, a.high - b.low),
        "*" => {
            let corners = [a.low, a.high].map(|a| [b.low, b.high].map(|b| a.saturating_mul(b)));
            (*corners.as_flattened().iter().min()?, *corners.as_flattened().iter().max()?)
        }
        "/" | "%" if b.low <= 0 && b.high >= 0 || b.low < 0 && a.low == a.ty.limits().0 => return None,
        "/" => signed(a.magnitude() / b.low.abs().min(b.high.abs())),
        "%" => (a.low.clamp(1 - b.magnitude(), 0), a.high.clamp(0, b.magnitude() - 1)),
        "&" if a.low >= 0 || b.low >= 0 => (0, [a, b].iter().filter(|it| it.low >= 0).map(|it| it.high).min()?),
        _ => {
            let widest = [a.low, a.high, b.low, b.high].map(|end| end.max(!end)).into_iter().max()?;
            let mask = (widest as u128 + 1).next_power_of_two() as i128 - 1;
            (if are_natural { 0 } else { !mask }, mask)
        }
    })
}

impl Generator {
    /// A literal of a type that holds it, and that has at least 32 bits in C.
    pub fn typed_literal(&self, number: i128, ty: Type) -> Value {
        let suffix = match (self.is_c(), ty) {
            (_, INT) => String::new(),
            (true, Type::Real(32)) => ".0f".into(),
            (true, Type::Real(_)) | (false, Type::Real(32)) => ".0".into(),
            (true, LONG) => "l".into(),
            (true, Type::Unsigned(32)) => "u".into(),
            (true, _) => "ul".into(),
            (false, Type::Real(_)) => "d0".into(),
            (false, _) => format!("_{}", ty.kind()),
        };
        let precedence = if number < 0 { self.sign_precedence() } else { PRIMARY };
        Value { precedence, ..Value::new(format!("{number}{suffix}"), ty, (number, number)) }
    }

    pub fn literal(&self, number: i128) -> Value {
        self.typed_literal(number, if number.abs() < 1 << 31 { INT } else { LONG })
    }

    fn sign_precedence(&self) -> u8 {
        if self.is_c() { UNARY } else { SUM }
    }

    /// One of `+ - * / % & | ^`, as C spells them. Reals have only the first three.
    pub fn arithmetic(&self, a: &Value, operator: &str, b: &Value) -> Option<Value> {
        let ty = a.ty.common(b.ty, self.language);
        if ty.is_real() && !"+-*".contains(operator) {
            return None;
        }
        let (low, high) = range(&a.as_type(ty)?, operator, &b.as_type(ty)?)?;
        let fraction = if operator == "*" { a.fraction + b.fraction } else { a.fraction.max(b.fraction) };
        let result = Value { fraction, ..Value::new(String::new(), ty, (low, high)) }.as_type(ty)?;
        let function = match operator {
            "%" => "mod",
            "&" => "iand",
            "|" => "ior",
            "^" => "ieor",
            _ => "",
        };
        if self.is_c() || function.is_empty() {
            return Some(joined(a, operator, b, result));
        }
        Some(Value { text: format!("{function}({}, {})", self.alike(a, ty)?.text, self.alike(b, ty)?.text), ..result })
    }

    /// `a + number`, or `a` in a wider type plus it.
    pub fn offset(&self, a: &Value, number: i128) -> Value {
        let (operator, b) = (if number < 0 { "-" } else { "+" }, self.literal(number.abs()));
        match number {
            0 => a.clone(),
            _ => joined(
                a,
                operator,
                &b,
                Value::new(String::new(), a.ty.common(b.ty, self.language), (a.low + number, a.high + number)),
            ),
        }
    }

    pub fn negated(&self, a: &Value) -> Option<Value> {
        let (ty, precedence) = (a.ty.promoted(self.language), self.sign_precedence());
        let operand = a.operand(if self.is_c() { UNARY } else { PRODUCT });
        let text = format!("-{}{operand}", if operand.starts_with('-') { " " } else { "" });
        Value { text, precedence, ty, low: -a.high, high: -a.low, fraction: a.fraction }.as_type(ty)
    }

    /// An explicit conversion.
    pub fn converted(&self, a: &Value, ty: Type) -> Option<Value> {
        if !self.is_c() {
            let text = format!("{}({}, {})", if ty.is_real() { "real" } else { "int" }, a.text, ty.kind());
            return Some(Value { text, precedence: PRIMARY, ..a.as_type(ty)? });
        }
        let wrapped = || (!ty.is_real() && !a.ty.is_real()).then(|| Value::new(String::new(), ty, ty.limits()));
        let text = format!("({}){}", ty.spelled(self.language), a.operand(UNARY));
        Some(Value { text, precedence: UNARY, ..a.as_type(ty).or_else(wrapped)? })
    }

    /// Converted only if its type differs.
    pub fn alike(&self, a: &Value, ty: Type) -> Option<Value> {
        match a.text.parse() {
            _ if a.ty == ty => Some(a.clone()),
            Ok(number) if !self.is_c() => a.as_type(ty).map(|_| self.typed_literal(number, ty)),
            _ => self.converted(a, ty),
        }
    }

    /// An integer that keeps all its digits.
    pub fn integer(&self, a: &Value) -> Value {
        if !a.ty.is_real() {
            return a.clone();
        }
        let (low, high) = (a.low << a.fraction, a.high << a.fraction);
        let scaled = match a.fraction {
            0 => a.clone(),
            _ => joined(a, "*", &self.literal(1 << a.fraction), Value::new(String::new(), a.ty, (low, high))),
        };
        self.converted(&scaled, INT).or_else(|| self.converted(&scaled, LONG)).expect("exact reals fit 64 bits")
    }

    /// An integer within a range that includes zero.
    pub fn bounded(&self, a: &Value, low: i128, high: i128) -> Value {
        let a = self.integer(a);
        if a.is_within((low, high)) {
            return a;
        }
        let count = self.literal(1 + if low < 0 && a.low < 0 { high.min(-low) } else { high });
        if a.low >= 0 || low < 0 {
            return self.arithmetic(&a, "%", &count).expect("the divisor is positive");
        }
        let ty = a.ty.common(count.ty, self.language);
        if self.is_c() {
            let natural = self.converted(&a, Type::Unsigned(ty.bits())).expect("integers wrap");
            return self.bounded(&natural, low, high);
        }
        let [a, count] = [a, count].map(|it| self.alike(&it, ty).expect("the type is wider").text);
        Value::new(format!("modulo({a}, {count})"), ty, (0, high))
    }

    /// Divided by a power of two, as a real.
    pub fn fractional(&self, a: &Value, digits: u32, ty: Type) -> Option<Value> {
        let common = a.ty.common(ty, self.language);
        let (low, high) = (a.as_type(common)?.low >> digits, (a.high + (1 << digits) - 1) >> digits);
        let result = Value { fraction: a.fraction + digits, ..Value::new(String::new(), common, (low, high)) };
        Some(joined(a, "/", &self.typed_literal(1 << digits, ty), result.as_type(common)?))
    }

    /// A number that may be assigned to a variable of the domain.
    pub fn fitted(&self, a: &Value, domain: Domain) -> Value {
        let is_too_fine = domain.ty.is_real() && a.fraction > STORED_FRACTION;
        if domain.ty == Type::Bool || a.is_within((domain.low, domain.high)) && !is_too_fine {
            return a.clone();
        }
        if domain.wraps {
            return self.integer(a);
        }
        if !domain.ty.is_real() {
            return self.bounded(a, domain.low, domain.high);
        }
        let quarters = self.bounded(a, domain.low << STORED_FRACTION, domain.high << STORED_FRACTION);
        self.fractional(&quarters, STORED_FRACTION, domain.ty).expect("a real's domain is exact")
    }
}

//! Random expressions. Each is an operand and one operation on it, so that shrinking can drop either.

use crate::Generator;
use crate::scope::{Element, Scope};
use crate::types::{Domain, INT, LONG, Type};
use crate::value::{CONDITIONAL, PRIMARY, RELATION, UNARY, Value, joined};

const RELATIONS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];
const FORTRAN_RELATIONS: [&str; 12] =
    ["<", "<=", ">", ">=", "==", "/=", ".lt.", ".le.", ".gt.", ".ge.", ".eq.", ".ne."];
const FORTRAN_NOT: u8 = 6;

impl Generator {
    pub fn number(&mut self, scope: &Scope, depth: u32) -> Value {
        let number = self.part(|g| {
            if depth == 0 || g.chance(10) {
                return g.leaf(scope);
            }
            let operand = g.number(scope, depth - 1);
            g.part(|g| g.operation(scope, &operand, depth - 1)).flatten().unwrap_or(operand)
        });
        number.unwrap_or_else(|| self.literal(1))
    }

    fn leaf(&mut self, scope: &Scope) -> Value {
        match (self.between(0, 9), self.pick_any(&scope.counters), self.pick_any(scope.readable())) {
            (0..2, Some(counter), _) => counter.clone(),
            (0..8, _, Some(variable)) => {
                let (text, domain) = self.place(scope, variable);
                self.as_number(Value::stored(text, domain))
            }
            _ => self.constant(),
        }
    }

    pub fn as_number(&self, value: Value) -> Value {
        match value.ty {
            Type::Bool if !self.is_c() => Value::new(format!("merge(3, -2, {})", value.text), INT, (-2, 3)),
            _ => value,
        }
    }

    fn constant(&mut self) -> Value {
        let ty = self.numeric_type().promoted(self.language);
        let (low, high) = ty.limits();
        if ty.is_real() {
            let whole = self.between(0, 9);
            let literal = self.typed_literal(whole, ty);
            let text = format!("{whole}{}", self.pick(&[".5", ".25", ".75"]));
            let suffix = literal.text[1..].trim_start_matches(".0");
            return Value { text: text + suffix, high: whole + 1, fraction: 2, ..literal };
        }
        let number = match self.between(0, 9) {
            0 => (1 << self.between(0, ty.bits().into())) - self.between(0, 1),
            1 => self.between(low, high),
            _ => self.between(-4, 12),
        };
        let literal = self.typed_literal(number.clamp((low + 1).min(0), high), ty);
        // A hexadecimal literal becomes unsigned without a suffix.
        let is_natural = literal.low >= 1 << (ty.bits() - 1) || ty == INT && literal.low >= 0;
        if self.is_c() && is_natural && self.chance(30) {
            return Value { text: format!("{:#x}", literal.low), ..literal };
        }
        literal
    }

    fn operation(&mut self, scope: &Scope, a: &Value, depth: u32) -> Option<Value> {
        match self.between(0, 19) {
            0..9 => {
                let operator = self.pick(&["+", "+", "-", "-", "*", "*", "/", "%", "&", "|", "^"]);
                let b = self.number(scope, depth);
                let (a, b) = if self.chance(50) { (a, &b) } else { (&b, a) };
                self.made_safe(a, operator, b)
            }
            9 => self.negated(a),
            10 => {
                let ty = self.numeric_type();
                self.converted(a, ty).or_else(|| self.converted(&self.bounded(a, 0, 100), ty))
            }
            11 => {
                let (digits, bits) = (self.between(1, 3) as u32, self.pick(&[32, 64]));
                self.fractional(a, digits, Type::Real(bits))
            }
            12 => {
                let (condition, b) = (self.condition(scope, depth), self.number(scope, depth));
                self.selected(&condition, a, &b)
            }
            13 if self.function.is_some() => self.call(scope, a),
            _ if self.is_c() => self.c_operation(scope, a, depth),
            _ => self.intrinsic(scope, a, depth),
        }
    }

    /// The operation, on operands that are narrowed only as far as it needs.
    pub fn made_safe(&mut self, a: &Value, operator: &str, b: &Value) -> Option<Value> {
        let (a, b) = match operator {
            "+" | "-" | "*" => (a.clone(), b.clone()),
            "/" | "%" => (self.integer(a), self.divisor(b)),
            _ => (self.integer(a), self.integer(b)),
        };
        let narrow = |value: &Value| {
            let small = self.bounded(value, -1000, 1000);
            if small.ty.bits() < 32 { self.converted(&small, INT) } else { Some(small) }
        };
        self.arithmetic(&a, operator, &b)
            .or_else(|| self.arithmetic(&a, operator, &narrow(&b)?))
            .or_else(|| self.arithmetic(&narrow(&a)?, operator, &b))
            .or_else(|| self.arithmetic(&narrow(&a)?, operator, &narrow(&b)?))
    }

    pub fn divisor(&mut self, b: &Value) -> Value {
        let b = self.integer(b);
        if b.low > 0 || b.high < 0 {
            return b;
        }
        let high = self.pick(&[6, 15, 999]);
        let natural = self.bounded(&b, 0, high);
        self.offset(&natural, if !natural.ty.is_unsigned() && high == 15 { -17 } else { 1 })
    }

    pub fn selected(&self, condition: &Value, a: &Value, b: &Value) -> Option<Value> {
        let ty = a.ty.common(b.ty, self.language);
        let result = self.either(a, b)?;
        if !self.is_c() {
            let text = format!("merge({}, {}, {})", self.alike(a, ty)?.text, self.alike(b, ty)?.text, condition.text);
            return Some(Value { text, ..result });
        }
        let text = format!("{} ? {} : {}", condition.operand(CONDITIONAL + 1), a.text, b.text);
        Some(Value { text, precedence: CONDITIONAL, ..result })
    }

    /// A value without text, which may be that of either operand.
    pub fn either(&self, a: &Value, b: &Value) -> Option<Value> {
        let ty = a.ty.common(b.ty, self.language);
        let (a, b) = (a.as_type(ty)?, b.as_type(ty)?);
        let result = Value::new(String::new(), ty, (a.low.min(b.low), a.high.max(b.high)));
        Value { fraction: a.fraction.max(b.fraction), ..result }.as_type(ty)
    }

    fn call(&mut self, scope: &Scope, first: &Value) -> Option<Value> {
        let (parameters, result) = self.function.clone()?;
        let mut first = Some(first.clone());
        let arguments = parameters.iter().map(|parameter| match parameter.element {
            Element::Scalar(domain) => {
                let argument = first.take().unwrap_or_else(|| self.number(scope, 0));
                self.exactly(&argument, domain).map(|argument| argument.text)
            }
            record => {
                let variable = self.pick_any(scope.readable().filter(|variable| variable.element == record))?;
                Some(self.element(scope, variable))
            }
        });
        let arguments = arguments.collect::<Option<Vec<_>>>()?.join(", ");
        Some(self.as_number(Value::stored(format!("function{}({arguments})", self.seed), result)))
    }

    /// Fitted, and in Fortran of the domain's own type.
    pub fn exactly(&self, a: &Value, domain: Domain) -> Option<Value> {
        match domain.ty {
            _ if self.is_c() => Some(self.fitted(a, domain)),
            Type::Bool => Some(Value::new(format!("{} > 0", a.text), Type::Bool, (0, 1))),
            ty => self.alike(&self.fitted(a, domain), ty),
        }
    }

    fn c_operation(&mut self, scope: &Scope, a: &Value, depth: u32) -> Option<Value> {
        let whole = self.integer(a);
        let ty = whole.ty.promoted(self.language);
        match self.between(0, 8) {
            0..3 => {
                let b = self.number(scope, depth.min(1));
                self.shifted(&whole, &b)
            }
            3 => {
                let inverse = Value::new(format!("~{}", whole.operand(UNARY)), ty, (!whole.high, !whole.low));
                Value { precedence: UNARY, ..inverse }.as_type(ty)
            }
            4 | 5 => Some(self.test(scope, a, depth)),
            6 if a.ty.is_real() => {
                let function = self.pick(&["floor", "ceil", "trunc", "round", "rint", "fabs"]);
                let text = format!("{function}{}({})", if a.ty.bits() == 32 { "f" } else { "" }, a.text);
                let range = (a.low.min(0), a.magnitude());
                Value { fraction: a.fraction, ..Value::new(text, a.ty, range) }.as_type(a.ty)
            }
            6 => {
                let high = whole.as_type(LONG)?.magnitude();
                Value::new(format!("labs({})", whole.text), LONG, (0, high)).as_type(LONG)
            }
            7 if self.chance(30) => {
                Some(Value::new(format!("sizeof({})", self.negated(a)?.text), Type::Unsigned(64), (4, 8)))
            }
            _ => {
                let (condition, b) = (self.number(scope, depth), self.number(scope, 0));
                self.selected(a, &condition, &b)
            }
        }
    }

    fn shifted(&mut self, a: &Value, count: &Value) -> Option<Value> {
        let ty = a.ty.promoted(self.language);
        let widest = i128::from(ty.bits()) - 1;
        if self.chance(50) {
            let result = Value::new(String::new(), ty, (a.low.min(0), a.high.max(0)));
            return Some(joined(a, ">>", &self.bounded(count, 0, widest), result));
        }
        let (a, count) = match ty.is_unsigned() {
            true => (a.clone(), self.bounded(count, 0, widest)),
            false => (self.bounded(a, 0, 0xffff), self.bounded(count, 0, widest - 16)),
        };
        let ty = a.ty.promoted(self.language);
        let result = Value::new(String::new(), ty, (0, a.high.saturating_mul(1 << count.high))).as_type(ty)?;
        Some(joined(&a, "<<", &count, result))
    }

    /// A logical in Fortran, and 0 or 1 in C.
    pub fn condition(&mut self, scope: &Scope, depth: u32) -> Value {
        let a = self.number(scope, depth);
        self.test(scope, &a, depth)
    }

    pub fn test(&mut self, scope: &Scope, a: &Value, depth: u32) -> Value {
        let truth = Value::new(String::new(), if self.is_c() { INT } else { Type::Bool }, (0, 1));
        let first = self.comparison(scope, a, &truth);
        let longer = self.sometimes(if depth == 0 { 15 } else { 45 }, |g| {
            if g.chance(25) {
                let (text, precedence) = match g.is_c() {
                    true if g.chance(50) => (format!("!{}", a.operand(UNARY)), UNARY),
                    true => (format!("!{}", first.operand(UNARY)), UNARY),
                    false => (format!(".not. {}", first.operand(FORTRAN_NOT + 1)), FORTRAN_NOT),
                };
                return Value { text, precedence, ..truth.clone() };
            }
            let operators: &[_] = if g.is_c() { &["&&", "||"] } else { &[".and.", ".or.", ".eqv.", ".neqv."] };
            let (operator, second) = (g.pick(operators), g.condition(scope, depth.saturating_sub(1)));
            let (left, right) = if g.chance(50) { (&first, &second) } else { (&second, &first) };
            joined(left, operator, right, truth.clone())
        });
        longer.unwrap_or(first)
    }

    fn comparison(&mut self, scope: &Scope, a: &Value, truth: &Value) -> Value {
        if !self.is_c() && !a.ty.is_real() && self.chance(25) {
            return Value { text: format!("btest({}, {})", a.text, self.between(0, 3)), ..truth.clone() };
        }
        let b = self.number(scope, 0);
        let (a, b) = if self.either(a, &b).is_some() { (a.clone(), b) } else { (self.integer(a), self.integer(&b)) };
        if self.is_c() {
            return joined(&a, self.pick(&RELATIONS), &b, truth.clone());
        }
        let text = format!("{} {} {}", a.text, self.pick(&FORTRAN_RELATIONS), b.text);
        Value { text, precedence: RELATION, ..truth.clone() }
    }

    /// What may be assigned to a variable of the domain.
    pub fn value_for(&mut self, scope: &Scope, domain: Domain, depth: u32) -> Value {
        if domain.ty == Type::Bool && (!self.is_c() || self.chance(70)) {
            return self.condition(scope, depth.min(1));
        }
        let number = self.number(scope, depth);
        self.fitted(&number, domain)
    }
}

impl Value {
    /// The result of a function, with the type and range of this value.
    pub fn called(&self, text: String) -> Value {
        Value { text, precedence: PRIMARY, ..self.clone() }
    }
}

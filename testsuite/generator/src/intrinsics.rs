//! Fortran's elemental intrinsics, and powers.

use crate::Generator;
use crate::scope::Scope;
use crate::types::{INT, LONG};
use crate::value::{PRIMARY, Value};

const POWER: u8 = 15;

impl Generator {
    pub fn intrinsic(&mut self, scope: &Scope, a: &Value, depth: u32) -> Option<Value> {
        match self.between(0, 11) {
            0 => Value { low: 0, high: a.magnitude(), ..a.called(format!("abs({})", a.text)) }.as_type(a.ty),
            1..4 => {
                let b = self.number(scope, depth);
                self.of_two(a, &b)
            }
            4 | 5 => self.power(scope, a),
            6 | 7 if a.ty.is_real() => {
                let ty = if a.as_type(INT).is_some() { INT } else { LONG };
                let function = self.pick(&["nint", "floor", "ceiling", "aint", "anint"]);
                let ty = if function.starts_with('a') { a.ty } else { ty };
                Value::new(format!("{function}({}, {})", a.text, ty.kind()), ty, (a.low, a.high)).as_type(ty)
            }
            6..9 => {
                let b = self.number(scope, 0);
                self.of_bits(&self.integer(a), &b)
            }
            _ => self.transformed(scope, a),
        }
    }

    fn of_two(&mut self, a: &Value, b: &Value) -> Option<Value> {
        let function = self.pick(&["min", "max", "dim", "sign", "modulo"]);
        // The sign of a real zero may differ between compilers.
        let (a, b) = match function {
            "sign" => (a.clone(), self.integer(b)),
            "modulo" => (self.integer(a), self.divisor(b)),
            _ => (a.clone(), b.clone()),
        };
        let either = self.either(&a, &b)?;
        let (low, high) = match function {
            "dim" => (0, self.arithmetic(&a, "-", &b)?.high.max(0)),
            "sign" => (-a.magnitude(), a.magnitude()),
            "modulo" => (b.low.min(0), self.arithmetic(&a, "%", &b).map(|_| b.high.max(0))?),
            _ => (either.low, either.high),
        };
        let text = format!("{function}({}, {})", self.alike(&a, either.ty)?.text, self.alike(&b, either.ty)?.text);
        Value { text, low, high, ..either }.as_type(either.ty)
    }

    fn power(&mut self, scope: &Scope, a: &Value) -> Option<Value> {
        let exponent = match self.between(0, 3) {
            0 => Value { precedence: POWER, ..Value::new("2 ** 1 ** 3".into(), INT, (2, 2)) },
            1 => {
                let number = self.number(scope, 0);
                self.offset(&self.bounded(&number, 0, 2), 1)
            }
            exponent => self.literal(exponent),
        };
        let raised = |base: &Value| {
            let (ty, times) = (base.ty.common(exponent.ty, self.language), exponent.high as u32);
            let high = base.magnitude().saturating_pow(times);
            let text = format!("{} ** {}", base.operand(PRIMARY), exponent.operand(POWER));
            Value { text, precedence: POWER, ty, low: -high, high, fraction: base.fraction * times }.as_type(ty)
        };
        raised(a).or_else(|| raised(&self.bounded(a, -99, 99)))
    }

    fn of_bits(&mut self, a: &Value, b: &Value) -> Option<Value> {
        let bits = i128::from(a.ty.bits());
        let position = self.bounded(b, 0, bits - 1);
        let any = |text| Value::new(text, a.ty, a.ty.limits());
        Some(match self.between(0, 5) {
            0 => Value::new(format!("not({})", a.text), a.ty, (!a.high, !a.low)),
            1 => {
                let function = self.pick(&["popcnt", "poppar", "leadz", "trailz"]);
                Value::new(format!("{function}({})", a.text), INT, (0, bits))
            }
            2 => {
                let length = self.between(1, bits / 2);
                let text = format!("ibits({}, {}, {length})", a.text, self.bounded(b, 0, bits - length).text);
                Value::new(text, a.ty, (0, (1 << length) - 1))
            }
            3 => {
                let shift = self.offset(&position, -bits / 2);
                any(format!("{}({}, {})", self.pick(&["ishft", "ishftc"]), a.text, shift.text))
            }
            _ => {
                let function = self.pick(&["shiftl", "shiftr", "shifta", "ibset", "ibclr"]);
                any(format!("{function}({}, {})", a.text, position.text))
            }
        })
    }
}

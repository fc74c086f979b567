//! The forms of a canonical loop.

use crate::Generator;
use crate::scope::{Element, Scope, Variable};
use crate::types::{Domain, INT, LONG, Type};
use crate::value::{PRODUCT, Value};

pub struct Loop {
    pub header: String,
    pub counter: Value,
    /// The number of the iteration, from zero.
    pub index: Value,
    /// The counter, in Fortran.
    pub undeclared: Option<Variable>,
    /// It has exactly the iterations that were asked for, and not at most those.
    pub is_full: bool,
}

impl Generator {
    pub fn hidden(&self, number: i128) -> String {
        self.offset(&Value::new("n".into(), INT, (self.size, self.size)), number - self.size).text
    }

    /// A known number, which the compiler may have to leave until the program runs.
    pub fn bound(&mut self, scope: &Scope, number: i128) -> String {
        let has_size = scope.variables.iter().any(|variable| variable.name == "n");
        match has_size && self.chance(50) && number.abs() < 1 << 30 {
            true => self.hidden(number),
            false => self.literal(number).text,
        }
    }

    pub fn counted_loop(&mut self, scope: &Scope, trips: i128, may_be_short: bool) -> Loop {
        let name = self.name("i");
        let form = self.sometimes(75, |g| {
            let outer = g.pick_any(scope.counters.iter().filter(|outer| outer.is_within((0, trips - 1))));
            match outer {
                Some(outer) if may_be_short && outer.ty == INT && g.chance(50) => g.triangular(&name, outer, trips),
                _ => {
                    let is_empty = may_be_short && g.chance(3);
                    Loop { is_full: !is_empty, ..g.strided(scope, &name, if is_empty { 0 } else { trips }) }
                }
            }
        });
        form.unwrap_or_else(|| {
            let last = self.bound(scope, trips - 1);
            self.plain(&name, "0", &last, trips)
        })
    }

    fn plain(&self, name: &str, first: &str, last: &str, trips: i128) -> Loop {
        let header = match self.is_c() {
            true => format!("for (int {name} = {first}; {name} <= {last}; {name}++)"),
            false => format!("do {name} = {first}, {last}"),
        };
        let counter = Value::new(name.to_owned(), INT, (0, trips - 1));
        let undeclared = (!self.is_c()).then(|| Variable::counter(name));
        Loop { header, index: counter.clone(), counter, undeclared, is_full: true }
    }

    fn triangular(&mut self, name: &str, outer: &Value, trips: i128) -> Loop {
        let form = match self.chance(50) {
            true => self.plain(name, "0", &outer.text, trips),
            false => self.plain(name, &outer.text, &(trips - 1).to_string(), trips),
        };
        Loop { is_full: false, ..form }
    }

    fn strided(&mut self, scope: &Scope, name: &str, trips: i128) -> Loop {
        let step = self.pick(&[1, 1, 1, 1, 2, 3, 7, -1, -1, -2, -5]);
        let span = trips.max(1) * i128::abs(step);
        let ty = if self.chance(50) { INT } else { self.integer_type() };
        let ty = if span + 30 > ty.limits().1 { LONG } else { ty };
        // The counter stays within its type, even one step after the last iteration.
        let (floor, ceiling) = (ty.limits().0 + 10, ty.limits().1.min(LONG.limits().1) - 10 - span);
        let lowest = match self.between(0, 9) {
            0 => self.pick(&[floor, ceiling]),
            1..5 => self.between(-9, 9).max(floor),
            _ if step < 0 => floor.max(1),
            _ => 0,
        };
        let first = if step > 0 { lowest } else { lowest + span - 1 };
        // The nearest value that fails the test, which need not be a whole number of steps away.
        let slack = if trips == 0 { 0 } else { self.between(0, step.abs() - 1) };
        let end = first + trips * step - slack * step.signum();
        let header = match self.is_c() {
            true => self.c_header(scope, name, ty, [first, end, step]),
            false => {
                let [first, last] = [first, end - step.signum()].map(|number| self.bound(scope, number));
                let step = if step == 1 { String::new() } else { format!(", {}", self.bound(scope, step)) };
                format!("do {name} = {first}, {last}{step}")
            }
        };
        let counter = Value::new(name.to_owned(), ty, (lowest, lowest + span - 1));
        let mut index = match step > 0 {
            true => self.offset(&counter, -first),
            false => self.arithmetic(&self.literal(first), "-", &counter).expect("both are within the span"),
        };
        if step.abs() > 1 {
            index =
                Value { text: format!("{} / {}", index.operand(PRODUCT), step.abs()), precedence: PRODUCT, ..index };
        }
        let undeclared = (!self.is_c()).then(|| Variable::new(name.to_owned(), Element::Scalar(Domain::all_of(ty))));
        Loop { header, counter, index: Value { low: 0, high: trips.max(1) - 1, ..index }, undeclared, is_full: true }
    }

    fn c_header(&mut self, scope: &Scope, name: &str, ty: Type, [first, end, step]: [i128; 3]) -> String {
        let (sign, towards, away) = if step > 0 { ('+', '<', '>') } else { ('-', '>', '<') };
        let (first, last) = (self.bound(scope, first), self.bound(scope, end - step.signum()));
        let is_last_negative = end - step.signum() < 0;
        let end = self.bound(scope, end);
        let (test, is_inequality) = match self.between(0, 6) {
            0 if step.abs() == 1 => (format!("{name} != {end}"), true),
            1 => (format!("{end} {away} {name}"), false),
            2 | 3 if !(ty.is_unsigned() && is_last_negative) => (format!("{name} {towards}= {last}"), false),
            _ => (format!("{name} {towards} {end}"), false),
        };
        let stride = if is_inequality { "1".into() } else { self.bound(scope, step.abs()) };
        let increment = match self.between(0, 5) {
            0 | 1 if step.abs() == 1 => format!("{name}{sign}{sign}"),
            2 if step.abs() == 1 => format!("{sign}{sign}{name}"),
            3 => format!("{name} = {name} {sign} ({stride})"),
            4 if step > 0 => format!("{name} = {stride} + {name}"),
            _ => format!("{name} {sign}= {stride}"),
        };
        format!("for ({} {name} = {first}; {test}; {increment})", ty.spelled(self.language))
    }
}

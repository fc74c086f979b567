//! What the iterations of a shared loop may do to each variable, so that no order of them can be told from another.

use crate::Generator;
use crate::scope::{Access, Element, Scope, Variable};
use crate::types::{Domain, STORED_FRACTION, Type};
use crate::value::{CONDITIONAL, SUM, Value};

/// More statements than ever add to one variable.
const MOST_UPDATES: i128 = 256;
const LARGEST_REDUCTION: i128 = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guard {
    Reduction,
    Atomic,
    Critical,
}

/// A variable that is only updated, with one associative and commutative operator.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Accumulator {
    /// As C spells it in a clause.
    pub operator: &'static str,
    pub guard: Guard,
}

/// How far a sum may leave its variable's domain.
fn headroom(ty: Type) -> i128 {
    ty.limits().1 >> if ty.is_real() { STORED_FRACTION + 1 } else { 1 }
}

impl Generator {
    pub fn accumulator(&mut self, variable: &Variable, guards: &[Guard]) -> Option<Accumulator> {
        let Element::Scalar(domain) = variable.element else { return None };
        let size: i128 = variable.dimensions.iter().map(|dimension| dimension.extent).product();
        let is_whole = !variable.has_margins && variable.dimensions.iter().all(|dimension| dimension.owned.is_none());
        let can_reduce = is_whole && size <= LARGEST_REDUCTION && (!self.is_c() || variable.dimensions.len() < 2);
        let guard = *self.pick_any(guards.iter().filter(|&&guard| guard != Guard::Reduction || can_reduce))?;
        let operators: &[_] = match domain.ty {
            Type::Bool if self.is_c() => &["&&", "||", "&", "|", "^"],
            Type::Bool => &[".and.", ".or.", ".eqv.", ".neqv."],
            Type::Real(_) => &["+", "+", "+", "*", "min", "max"],
            Type::Signed(32..) if domain.wraps => &["min", "max", "&", "|", "^"],
            Type::Signed(..32) if !domain.wraps => &["*", "min", "max", "&", "|", "^"],
            _ => &["+", "+", "+", "+", "*", "min", "max", "&", "|", "^"],
        };
        let needs_compare = |operator| ["min", "max", "&&", "||"].contains(operator);
        let is_c_atomic = self.is_c() && guard == Guard::Atomic;
        let operator = self.pick_any(operators.iter().filter(|operator| !(is_c_atomic && needs_compare(operator))))?;
        Some(Accumulator { operator, guard })
    }

    pub fn reduction_clause(&self, variable: &Variable) -> Option<String> {
        let Access::Accumulate(Accumulator { operator, guard: Guard::Reduction }) = variable.access else {
            return None;
        };
        let item = match variable.dimensions.first() {
            Some(dimension) if self.is_c() => self.slices(variable, 0, dimension.extent),
            _ => variable.name.clone(),
        };
        Some(format!(" reduction({}: {item})", self.spelled_operator(operator)))
    }

    fn spelled_operator(&self, operator: &'static str) -> &'static str {
        match operator {
            "&" if !self.is_c() => "iand",
            "|" if !self.is_c() => "ior",
            "^" if !self.is_c() => "ieor",
            _ => operator,
        }
    }

    pub fn accumulation(&mut self, scope: &Scope, variable: &Variable, accumulator: Accumulator) -> String {
        let (place, domain) = self.place(scope, variable);
        let Some(term) = self.term(scope, domain, accumulator.operator) else { return String::new() };
        let update = match self.spelled_operator(accumulator.operator) {
            operator @ ("min" | "max") if self.is_c() => {
                let (term, test) = (term.operand(SUM), if operator == "min" { '<' } else { '>' });
                format!("{place} = {term} {test} {place} ? {term} : {place}")
            }
            operator @ ("&&" | "||") => format!("{place} = {place} {operator} {}", term.operand(CONDITIONAL + 4)),
            operator if self.is_c() => format!("{place} {operator}= {}", term.text),
            function if function.starts_with(['i', 'm']) => format!("{place} = {function}({place}, {})", term.text),
            operator => format!("{place} = {place} {operator} ({})", term.text),
        };
        match accumulator.guard {
            Guard::Reduction => self.line(&update),
            Guard::Atomic => self.directive("atomic") + &self.line(&update),
            Guard::Critical => self.enclosed("critical", "", &self.line(&update)),
        }
    }

    fn term(&mut self, scope: &Scope, domain: Domain, operator: &str) -> Option<Value> {
        if domain.ty == Type::Bool {
            return Some(self.condition(scope, 1));
        }
        let number = self.number(scope, 2);
        let term = match operator {
            "+" if domain.wraps => self.bounded(&number, -99999, 99999),
            "+" => {
                let high = (headroom(domain.ty) / MOST_UPDATES / scope.repeats).min(domain.high);
                (high > 0).then(|| self.fitted(&number, Domain::new(domain.ty, -high, high)))?
            }
            "*" if domain.wraps => self.arithmetic(&self.bounded(&number, 0, 99), "|", &self.literal(1))?,
            "*" => {
                let condition = self.test(scope, &number, 0);
                self.selected(&condition, &self.literal(-1), &self.literal(1))?
            }
            _ => self.fitted(&number, domain),
        };
        self.alike(&term, domain.ty)
    }

    /// Brings a sum or product back into its variable's domain.
    pub fn settled(&mut self, variable: &Variable) -> String {
        let Access::Accumulate(Accumulator { operator: "+" | "*", .. }) = variable.access else { return String::new() };
        if matches!(variable.element, Element::Scalar(domain) if domain.wraps) {
            return String::new();
        }
        self.for_each_scalar(variable, &mut |g, place, domain| {
            let high = headroom(domain.ty) - domain.low;
            let sum = Value::stored(place.clone(), Domain::new(domain.ty, -high, high));
            g.line(&format!("{place} = {}", g.fitted(&sum, domain).text))
        })
    }
}

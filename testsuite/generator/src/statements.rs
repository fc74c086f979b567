//! Sequential statements.

use crate::Generator;
use crate::scope::{Access, Element, Room, Scope, Variable};
use crate::syntax::indented;
use crate::types::{INT, Type};
use crate::value::Value;

/// The most iterations of a sequential loop.
const TRIPS: i128 = 4;

impl Generator {
    pub fn statements(&mut self, scope: &Scope, depth: u32) -> String {
        self.several(1, 1 + i128::from(depth > 0), |g| g.statement(scope, depth))
    }

    pub fn statement(&mut self, scope: &Scope, depth: u32) -> String {
        let special = match self.between(if depth == 0 { 8 } else { 0 }, 15) {
            0 | 1 => Some(self.branch(scope, depth - 1)),
            2 => Some(self.selection(scope, depth - 1)),
            3..6 => Some(self.sequential_loop(scope, depth - 1)),
            6 | 7 if scope.room == Room::Parallel => Some(self.inner_construct(scope)),
            8 | 9 => self.pick_any(&scope.jumps).map(|jump| {
                let condition = self.condition(scope, 0).text;
                self.line(&format!("if ({condition}) {jump}"))
            }),
            10 | 11 if !self.is_c() => self.array_assignment(scope),
            12 | 13 if depth > 0 => self.aliased(scope, depth - 1),
            _ => None,
        };
        special.unwrap_or_else(|| {
            let variable = self.pick_any(scope.variables.iter().filter(|variable| variable.access != Access::Read));
            variable.map(|variable| self.change(scope, variable)).unwrap_or_default()
        })
    }

    /// Whatever the code may do to the variable.
    pub fn change(&mut self, scope: &Scope, variable: &Variable) -> String {
        match variable.access {
            Access::Read => String::new(),
            Access::Accumulate(accumulator) => self.accumulation(scope, variable, accumulator),
            Access::Write if matches!(variable.element, Element::Record(_)) && self.chance(25) => {
                let others = scope.readable().filter(|other| other.element == variable.element);
                let source = self.pick_any(others).unwrap_or(variable);
                let (target, source) = (self.element(scope, variable), self.element(scope, source));
                self.line(&format!("{target} = {source}"))
            }
            Access::Write => self.assignment(scope, variable),
        }
    }

    pub fn assignment(&mut self, scope: &Scope, variable: &Variable) -> String {
        let (place, domain) = self.place(scope, variable);
        if self.chance(45) || domain.ty == Type::Bool && !self.is_c() {
            let depth = self.pick(&[1, 2, 2, 3]);
            let value = self.value_for(scope, domain, depth);
            return self.line(&format!("{place} = {}", value.text));
        }
        // Building on the old value keeps earlier statements visible in the checksum.
        let (old, operand) = (Value::stored(place.clone(), domain), self.number(scope, 2));
        let operator = self.pick(&["+", "+", "-", "-", "*", "^", "^", "|", "/"]);
        let is_defined = |g: &Generator, operand: &Value| {
            domain.wraps && g.arithmetic(&old, operator, operand).is_some_and(|result| !result.ty.is_real())
        };
        if self.is_c() && "+-".contains(operator) && is_defined(self, &self.literal(1)) && self.chance(15) {
            return self.line(&format!("{place}{operator}{operator}"));
        }
        if self.is_c() && is_defined(self, &operand) {
            return self.line(&format!("{place} {operator}= {}", operand.text));
        }
        let value = self.made_safe(&old, operator, &operand).unwrap_or(operand);
        self.line(&format!("{place} = {}", self.fitted(&value, domain).text))
    }

    fn branch(&mut self, scope: &Scope, depth: u32) -> String {
        let (condition, chosen) = (self.condition(scope, 1).text, self.statements(scope, depth));
        let other = self.sometimes(50, |g| g.statements(scope, depth));
        if self.is_c() {
            let other = other.map(|other| self.block("else", &other, ""));
            return self.block(&format!("if ({condition})"), &chosen, "") + &other.unwrap_or_default();
        }
        let other = other.map(|other| format!("else\n{}", indented(&other))).unwrap_or_default();
        self.block(&format!("if ({condition}) then"), &chosen, &(other + "end if"))
    }

    fn selection(&mut self, scope: &Scope, depth: u32) -> String {
        let selector = self.number(scope, 1);
        let selector = self.bounded(&selector, -5, 5);
        let mut next = if selector.low < 0 { -3 } else { 0 };
        let mut labels = Vec::new();
        for _ in 0..2 {
            let (first, last) = (next, next + self.between(0, 2));
            next = last + self.between(1, 2);
            labels.push(match (self.is_c(), last - first) {
                (true, 0) => format!("case {first}:"),
                (true, 1) => format!("case {first}: case {last}:"),
                (true, _) => format!("case {first} ... {last}:"),
                (false, 0) if labels.is_empty() => format!("case (:{first})"),
                (false, 0) => format!("case ({first}:)"),
                (false, 1) => format!("case ({first}, {last})"),
                (false, _) => format!("case ({first}:{last})"),
            });
        }
        if self.chance(60) {
            labels.insert(self.between(0, 2) as usize, if self.is_c() { "default:" } else { "case default" }.into());
        }
        let arms = labels.into_iter().filter_map(|label| {
            self.part(|g| {
                let end = if g.is_c() { g.pick(&["break;\n", "break;\n", ";\n"]) } else { "" };
                format!("{label}\n{}", indented(&(g.statement(scope, depth.saturating_sub(1)) + end)))
            })
        });
        let arms: String = arms.collect();
        let keyword = if self.is_c() { "switch" } else { "select case" };
        self.block(&format!("{keyword} ({})", selector.text), &arms, "end select")
    }

    fn sequential_loop(&mut self, scope: &Scope, depth: u32) -> String {
        let label = self.name("l");
        let mut inner = Scope { repeats: scope.repeats * TRIPS, ..scope.clone() };
        inner.jumps.extend(match self.is_c() {
            true => ["break".into(), "continue".into(), format!("goto {label}")],
            false => [format!("exit {label}"), format!("cycle {label}"), format!("cycle {label}")],
        });
        let (mut before, mut first, mut after) = (String::new(), String::new(), String::new());
        let header = if self.chance(55) {
            let trips = self.between(1, TRIPS);
            let counted = self.counted_loop(scope, trips, true);
            self.locals.extend(counted.undeclared);
            inner.counters.push(counted.counter);
            counted.header
        } else {
            let (name, limit) = (self.name("w"), self.number(scope, 1));
            let limit = self.bounded(&limit, 0, TRIPS).text;
            self.locals.push(Variable::counter(&name));
            inner.counters.push(Value::new(name.clone(), INT, (0, TRIPS)));
            before = self.line(&format!("{name} = 0"));
            match (self.is_c(), self.chance(50)) {
                (true, true) => format!("while ({name}++ < ({limit}))"),
                (true, false) => {
                    after = format!("while (++{name} < ({limit}));\n");
                    "do".into()
                }
                (false, true) => {
                    first = format!("{name} = {name} + 1\n");
                    format!("do while ({name} < {limit})")
                }
                // The bound is evaluated once, whatever the body does to it.
                (false, false) => format!("do {name} = 1, {limit}"),
            }
        };
        let body = first + &self.statements(&inner, depth);
        if !self.is_c() {
            return before + &self.block(&format!("{label}: {header}"), &body, &format!("end do {label}"));
        }
        if body.contains(&format!("goto {label};")) {
            after += &format!("{label}:;\n");
        }
        before + &self.block(&header, &body, "") + &after
    }

    /// Adds variables of the code's own to the scope, and gives the statements that set them.
    pub fn temporaries(&mut self, scope: &mut Scope) -> String {
        self.several(0, 2, |g| {
            let mut variable = Variable::new(g.name("t"), Element::Scalar(g.domain()));
            let record = g.pick_any(scope.readable().filter(|other| matches!(other.element, Element::Record(_))));
            let text = match record {
                Some(source) if g.chance(25) => {
                    variable.element = source.element;
                    let source = g.element(scope, source);
                    g.line(&format!("{} = {source}", variable.name))
                }
                _ => {
                    if g.chance(20) {
                        let extent = g.between(2, 4);
                        variable.dimensions.push(g.dimension(extent));
                    }
                    g.initialisation(scope, &variable)
                }
            };
            g.locals.push(variable.clone());
            scope.variables.push(variable);
            text
        })
    }

    pub fn initialisation(&mut self, scope: &Scope, variable: &Variable) -> String {
        self.for_each_scalar(variable, &mut |g, place, domain| {
            let value = g.value_for(scope, domain, 1);
            g.line(&format!("{place} = {}", value.text))
        })
    }
}

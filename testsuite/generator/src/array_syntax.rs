//! Fortran's sections, array assignments and transformational intrinsics.

use crate::Generator;
use crate::scope::{Dimension, Scope, Variable};
use crate::types::{INT, Type};
use crate::value::Value;

const LONGEST_SECTION: i128 = 5;

impl Generator {
    pub fn triplet(&mut self, scope: &Scope, dimension: &Dimension, length: i128) -> String {
        let stride = if 2 * length - 1 <= dimension.extent { self.pick(&[1, 1, 2]) } else { 1 };
        let span = (length - 1) * stride;
        let slack = dimension.extent - 1 - span;
        let [first, last] = match self.pick_any(&scope.counters).filter(|_| self.chance(30)) {
            Some(counter) => {
                [0, span].map(|end| self.offset(&self.bounded(counter, 0, slack), dimension.lower + end).text)
            }
            None => {
                let first = dimension.lower + self.between(0, slack);
                [first, first + span].map(|end| end.to_string())
            }
        };
        match stride {
            _ if self.chance(25) => format!("{last}:{first}:-{stride}"),
            1 => format!("{first}:{last}"),
            _ => format!("{first}:{last}:{stride}"),
        }
    }

    /// One of the variables, and a scope whose length it has room for.
    fn sectioned<'a>(
        &mut self,
        scope: &Scope,
        variables: impl Iterator<Item = &'a Variable>,
    ) -> Option<(&'a Variable, Scope)> {
        let variable = self.pick_any(variables.filter(|variable| variable.free_dimensions(2).next().is_some()))?;
        let extent = variable.dimensions[self.pick_any(variable.free_dimensions(2))?].extent;
        Some((variable, scope.with_length(Some(self.between(2, LONGEST_SECTION).min(extent)))))
    }

    fn section(&mut self, scope: &Scope, variable: &Variable) -> Value {
        let (text, domain) = self.place(scope, variable);
        let section = self.as_number(Value::stored(text, domain));
        let shifted = self.sometimes(12, |g| {
            section.called(format!("{}({}, {})", g.pick(&["cshift", "eoshift"]), section.text, g.between(-2, 2)))
        });
        shifted.unwrap_or(section)
    }

    /// A scalar that sums up a section, combined with `a`.
    pub fn transformed(&mut self, scope: &Scope, a: &Value) -> Option<Value> {
        let (variable, inner) = self.sectioned(scope, scope.readable())?;
        let (length, section) = (inner.length?, self.section(&inner, variable));
        let (operator, b) = (self.pick(&["+", "-", "*"]), self.number(&inner, 0));
        let array = self.made_safe(&section, operator, &b)?;
        let summed = |text, terms: &Value| {
            let high = terms.magnitude() * length;
            Value { low: -high, high, ..terms.called(text) }.as_type(terms.ty)
        };
        let result = match self.between(0, 6) {
            0 => summed(format!("sum({})", array.text), &array)?,
            1 => summed(format!("sum({}, mask={})", array.text, self.test(&inner, &section, 0).text), &array)?,
            2 => array.called(format!("{}({})", self.pick(&["minval", "maxval"]), array.text)),
            3 => Value::new(format!("{}({}, 1)", self.pick(&["minloc", "maxloc"]), array.text), INT, (1, length)),
            4 => {
                let other = self.section(&inner, variable);
                let terms = self.arithmetic(&section, "*", &other)?;
                summed(format!("dot_product({}, {})", section.text, other.text), &terms)?
            }
            5 => Value::new(format!("count({})", self.test(&inner, &array, 0).text), INT, (0, length)),
            _ => {
                let text = format!("{}({})", self.pick(&["any", "all"]), self.test(&inner, &array, 0).text);
                self.as_number(Value::new(text, Type::Bool, (0, 1)))
            }
        };
        self.made_safe(a, "+", &result)
    }

    /// The two sides may overlap.
    pub fn array_assignment(&mut self, scope: &Scope) -> Option<String> {
        let (variable, inner) = self.sectioned(scope, scope.writable())?;
        Some(match self.between(0, 4) {
            0 => {
                let section = self.section(&inner, variable);
                let mask = self.test(&inner, &section, 0).text;
                let (chosen, rest) = (self.assignment(&inner, variable), self.assignment(&inner, variable));
                format!("where ({mask})\n  {chosen}elsewhere\n  {rest}end where\n")
            }
            1 => {
                let (along, last) = (self.pick_any(variable.free_dimensions(inner.length?))?, inner.length? - 1);
                let index = Value::new(self.counter("i", INT), INT, (0, last));
                let (mut target, mut inner) = (variable.clone(), scope.clone());
                target.dimensions[along].owned = Some(self.offset(&index, target.dimensions[along].lower).text);
                inner.counters = vec![index.clone()];
                format!("forall ({} = 0:{last}) {}", index.text, self.assignment(&inner, &target))
            }
            _ => self.assignment(&inner, variable),
        })
    }
}

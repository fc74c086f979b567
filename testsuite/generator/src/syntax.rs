//! How the two languages spell the same thing.

use crate::Generator;
use crate::scope::{Dimension, Element, Variable};
use crate::types::{Domain, Type};

pub fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {line}\n")).collect()
}

pub fn mentions(text: &str, name: &str) -> bool {
    text.split(|letter: char| !letter.is_ascii_alphanumeric()).any(|word| word == name)
}

impl Generator {
    pub fn line(&self, statement: &str) -> String {
        format!("{statement}{}\n", if self.is_c() { ";" } else { "" })
    }

    /// Only Fortran needs the `end`.
    pub fn block(&self, header: &str, body: &str, end: &str) -> String {
        match self.is_c() {
            true => format!("{}\n{}}}\n", format!("{header} {{").trim_start(), indented(body)),
            false => format!("{header}\n{}{end}\n", indented(body)),
        }
    }

    pub fn directive(&self, text: &str) -> String {
        match self.is_c() {
            true => format!("#pragma omp {text}\n"),
            false => format!("!$omp {}\n", text.split(' ').map(fortran_word).collect::<Vec<_>>().join(" ")),
        }
    }

    /// A directive and its structured block.
    pub fn enclosed(&self, name: &str, clauses: &str, body: &str) -> String {
        let start = self.directive(&format!("{name}{clauses}"));
        match self.is_c() {
            true => start + &self.block("", body, ""),
            false => start + &indented(body) + &self.directive(&format!("end {name}")),
        }
    }

    pub fn subscripted(&self, name: &str, mut subscripts: Vec<String>) -> String {
        if subscripts.is_empty() {
            return name.to_owned();
        }
        if self.is_c() {
            return format!("{name}[{}]", subscripts.join("]["));
        }
        subscripts.reverse();
        format!("{name}({})", subscripts.join(", "))
    }

    pub fn member(&self, owner: &str, field: &str) -> String {
        format!("{owner}{}{field}", if self.is_c() { '.' } else { '%' })
    }

    /// In a clause: so many slices of the slowest dimension, from one of them.
    pub fn slices(&self, variable: &Variable, skipped: i128, count: i128) -> String {
        let first = variable.dimensions[0].lower + skipped;
        let mut subscripts = vec![":".to_owned(); if self.is_c() { 1 } else { variable.dimensions.len() }];
        subscripts[0] = format!("{first}:{}", if self.is_c() { count } else { first + count - 1 });
        self.subscripted(&variable.name, subscripts)
    }

    pub fn element_type(&self, element: Element) -> String {
        match element {
            Element::Scalar(domain) => domain.ty.spelled(self.language),
            Element::Record(record) if self.is_c() => format!("struct {}", self.records[record].name),
            Element::Record(record) => format!("type({})", self.records[record].name),
        }
    }

    pub fn with_bounds(&self, name: &str, dimensions: &[Dimension]) -> String {
        let bounds = |dimension: &Dimension| match self.is_c() {
            true => dimension.extent.to_string(),
            false => format!("{}:{}", dimension.lower, dimension.upper()),
        };
        self.subscripted(name, dimensions.iter().map(bounds).collect())
    }

    pub fn declaration(&self, variable: &Variable) -> String {
        let (ty, separator) = (self.element_type(variable.element), if self.is_c() { " " } else { " :: " });
        self.line(&format!("{ty}{separator}{}", self.with_bounds(&variable.name, &variable.declared().dimensions)))
    }

    /// A name for a loop to count with. C declares it in the loop.
    pub fn counter(&mut self, prefix: &str, ty: Type) -> String {
        let name = self.name(prefix);
        if !self.is_c() {
            self.locals.push(Variable::new(name.clone(), Element::Scalar(Domain::all_of(ty))));
        }
        name
    }

    /// Declares variables for the whole procedure.
    pub fn declare(&mut self, variables: &[Variable]) {
        self.declarations += &variables.iter().map(|variable| self.declaration(variable)).collect::<String>();
    }
}

fn fortran_word(word: &str) -> &str {
    if word == "for" { "do" } else { word }
}

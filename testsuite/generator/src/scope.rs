//! Variables, what a piece of code may do with each, and the ways to name their parts.

use crate::Generator;
use crate::sharing::Accumulator;
use crate::types::{Domain, INT};
use crate::value::Value;

#[derive(Clone)]
pub struct Dimension {
    pub lower: i128,
    pub extent: i128,
    /// The only subscript that this iteration may use.
    pub owned: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element {
    Scalar(Domain),
    /// An index into the program's records.
    Record(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Accumulate(Accumulator),
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    /// The slowest first, in both languages.
    pub dimensions: Vec<Dimension>,
    pub element: Element,
    pub access: Access,
    /// Its slowest dimension is declared one longer at each end than what is mapped and used.
    pub has_margins: bool,
}

pub struct Record {
    pub name: String,
    pub fields: Vec<Variable>,
}

impl Dimension {
    pub fn upper(&self) -> i128 {
        self.lower + self.extent - 1
    }
}

impl Variable {
    pub fn new(name: String, element: Element) -> Variable {
        Variable { name, dimensions: Vec::new(), element, access: Access::Write, has_margins: false }
    }

    pub fn counter(name: &str) -> Variable {
        Variable::new(name.to_owned(), Element::Scalar(Domain::all_of(INT)))
    }

    pub fn with(&self, access: Access) -> Variable {
        Variable { access, ..self.clone() }
    }

    pub fn is_scalar(&self) -> bool {
        self.dimensions.is_empty() && matches!(self.element, Element::Scalar(_))
    }

    pub fn is_readable(&self) -> bool {
        !matches!(self.access, Access::Accumulate(_))
    }

    /// A dimension that has room for so many iterations or elements.
    pub fn free_dimensions(&self, extent: i128) -> impl Iterator<Item = usize> {
        let is_free = move |dimension: &Dimension| dimension.owned.is_none() && dimension.extent >= extent;
        (0..self.dimensions.len()).filter(move |&index| is_free(&self.dimensions[index]))
    }

    /// With its margins.
    pub fn declared(&self) -> Variable {
        let mut whole = Variable { has_margins: false, ..self.clone() };
        if let Some(slowest) = whole.dimensions.first_mut().filter(|_| self.has_margins) {
            (slowest.lower, slowest.extent) = (slowest.lower - 1, slowest.extent + 2);
        }
        whole
    }
}

/// The widest construct that code may start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Room {
    Parallel,
    Simd,
    Nothing,
}

#[derive(Clone)]
pub struct Scope {
    pub variables: Vec<Variable>,
    /// Those of the enclosing loops.
    pub counters: Vec<Value>,
    /// Statements that leave or continue an enclosing loop.
    pub jumps: Vec<String>,
    pub room: Room,
    /// Whether it may call a subroutine.
    pub may_call: bool,
    /// How often this code runs in its region, at most.
    pub repeats: i128,
    /// In a Fortran array expression, the length of its sections.
    pub length: Option<i128>,
}

impl Scope {
    pub fn new(variables: Vec<Variable>, room: Room) -> Scope {
        Scope { variables, counters: Vec::new(), jumps: Vec::new(), room, may_call: true, repeats: 1, length: None }
    }

    pub fn readable(&self) -> impl Iterator<Item = &Variable> {
        self.variables.iter().filter(|variable| variable.is_readable())
    }

    pub fn writable(&self) -> impl Iterator<Item = &Variable> {
        self.variables.iter().filter(|variable| variable.access == Access::Write)
    }

    pub fn with_length(&self, length: Option<i128>) -> Scope {
        Scope { length, ..self.clone() }
    }
}

impl Generator {
    pub fn dimension(&mut self, extent: i128) -> Dimension {
        Dimension { lower: if self.is_c() { 0 } else { self.pick(&[1, 1, 1, 0, -2, 3]) }, extent, owned: None }
    }

    fn subscript(&mut self, scope: &Scope, dimension: &Dimension) -> String {
        if let Some(owned) = &dimension.owned {
            return owned.clone();
        }
        // Several optimisations apply only to subscripts that are linear in a counter.
        let fitting =
            scope.counters.iter().filter(|it| it.high - it.low < dimension.extent && it.magnitude() < 1 << 30);
        if let Some(counter) = self.pick_any(fitting).filter(|_| self.chance(60)) {
            let slack = self.between(0, dimension.extent - 1 - (counter.high - counter.low));
            return match self.chance(80) {
                true => self.offset(counter, dimension.lower + slack - counter.low).text,
                false => format!("{} - {}", dimension.lower + slack + counter.high, counter.text),
            };
        }
        let computed = self.sometimes(60, |g| match g.pick_any(&scope.counters) {
            Some(counter) if g.chance(70) => counter.clone(),
            _ => g.number(&scope.with_length(None), 0),
        });
        match computed {
            Some(index) => self.offset(&self.bounded(&index, 0, dimension.extent - 1), dimension.lower).text,
            None => self.between(dimension.lower, dimension.upper()).to_string(),
        }
    }

    /// One element, or a section where the scope has a length and the variable has room for it.
    pub fn element(&mut self, scope: &Scope, variable: &Variable) -> String {
        let section = scope.length.and_then(|length| Some((self.pick_any(variable.free_dimensions(length))?, length)));
        let subscripts = variable.dimensions.iter().enumerate().map(|(index, dimension)| match section {
            _ if section == Some((index, dimension.extent)) && !variable.has_margins && self.chance(50) => ":".into(),
            Some((along, length)) if along == index => self.triplet(scope, dimension, length),
            _ => self.subscript(scope, dimension),
        });
        let subscripts = subscripts.collect();
        self.subscripted(&variable.name, subscripts)
    }

    /// The same, down to a scalar field.
    pub fn place(&mut self, scope: &Scope, variable: &Variable) -> (String, Domain) {
        let element = self.element(scope, variable);
        match variable.element {
            Element::Scalar(domain) => (element, domain),
            Element::Record(record) => {
                let field = self.pick(&self.records[record].fields.clone());
                let (rest, domain) = self.place(&scope.with_length(None), &field);
                (self.member(&element, &rest), domain)
            }
        }
    }

    /// A statement for each scalar that the variable holds and the code owns.
    pub fn for_each_scalar(
        &mut self,
        variable: &Variable,
        write: &mut dyn FnMut(&mut Generator, String, Domain) -> String,
    ) -> String {
        let mut loops = Vec::new();
        let subscripts = variable.dimensions.iter().map(|dimension| {
            dimension.owned.clone().unwrap_or_else(|| {
                let counter = self.counter("k", INT);
                loops.push((counter.clone(), dimension));
                counter
            })
        });
        let subscripts = subscripts.collect();
        let element = self.subscripted(&variable.name, subscripts);
        let body = match variable.element {
            Element::Scalar(domain) => write(self, element, domain),
            Element::Record(record) => (self.records[record].fields.clone().into_iter())
                .map(|field| {
                    self.for_each_scalar(&Variable { name: self.member(&element, &field.name), ..field }, write)
                })
                .collect(),
        };
        loops.iter().rev().fold(body, |body, (counter, dimension)| {
            let (lower, upper) = (dimension.lower, dimension.upper());
            let header = match self.is_c() {
                true => format!("for (int {counter} = {lower}; {counter} <= {upper}; {counter}++)"),
                false => format!("do {counter} = {lower}, {upper}"),
            };
            self.block(&header, &body, "end do")
        })
    }
}

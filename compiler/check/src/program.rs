//! The files that are checked together, and ways to point into them.

use std::collections::{HashMap, HashSet};

use ompc_ir::{MapKind, Module};
use ompc_source::{Diagnostic, Originals, Severity, SourceText, Span};
use ompc_summary::{self as summary, Class, Device, Item, Kind, Procedure, Summary};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    C,
    /// With the longest line that the compiler takes.
    FreeForm(usize),
    FixedForm(usize),
}

pub struct Unit<'a> {
    pub source: &'a SourceText,
    pub syntax: Syntax,
    pub module: &'a Module,
    pub summary: &'a Summary,
    pub nonstandard: &'a [ompc_parse::directive::Nonstandard],
    /// It requires unified shared memory.
    pub shares_memory: bool,
}

impl Unit<'_> {
    pub fn is_fortran(&self) -> bool {
        self.syntax != Syntax::C
    }
}

pub struct Program<'a> {
    pub units: &'a [Unit<'a>],
    pub originals: Originals<'a>,
    pub shares_memory: bool,
    procedures: HashMap<&'a str, (usize, &'a Procedure)>,
    called: HashSet<&'a str>,
    /// The procedures that hold a device directive, or call one that does.
    active: HashSet<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    pub unit: usize,
    pub span: Span,
}

#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub unit: usize,
    pub directive: &'a Device,
}

/// One list item of one directive.
#[derive(Clone, Copy)]
pub struct Clause<'a> {
    pub site: Site<'a>,
    pub item: &'a Item,
}

impl PartialEq for Site<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.place() == other.place()
    }
}

impl PartialEq for Clause<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.site == other.site && self.item.position == other.item.position && self.item.text == other.item.text
    }
}

impl Site<'_> {
    pub fn place(self) -> Place {
        Place { unit: self.unit, span: self.directive.span }
    }
}

pub fn spelling(kind: MapKind) -> String {
    format!("{kind:?}").to_lowercase()
}

impl Clause<'_> {
    pub fn place(self) -> Place {
        Place { unit: self.site.unit, span: self.item.access.span }
    }

    pub fn is_section(self) -> bool {
        matches!(self.item.access.place, summary::Place::Part(..))
    }

    /// Whether it names a C pointer, and not what that points to.
    pub fn is_bare_pointer(self, program: &Program) -> bool {
        let summary::Place::Variable(id) = self.item.access.place else { return false };
        let variable = &program.units[self.site.unit].summary.variables[id];
        variable.kind == Kind::Plain(Class::Pointer) && variable.rank() == 0
    }

    /// As in "`map(to: a)`", for a message.
    pub fn quoted(self) -> String {
        let implicit = if self.item.position.is_none() { "the implicit " } else { "" };
        format!("{implicit}`{}`", self.spelt_with(&self.item.text))
    }

    pub fn spelt_with(self, item: &str) -> String {
        let (kind, dialect) = (self.item.kind, self.site.dialect());
        match self.site.directive.kind {
            summary::DeviceKind::Update => dialect.motion(kind == MapKind::To, item),
            _ if self.site.directive.is_openacc && self.item.present => format!("present({item})"),
            _ => dialect.map(kind, item),
        }
    }

    /// A scalar of `kernels` acts as if it were copied in, but costs nothing.
    pub fn is_passed_by_value(self) -> bool {
        self.site.directive.is_openacc && self.item.position.is_none() && self.item.kind == MapKind::To
    }
}

impl<'a> Program<'a> {
    pub fn new(units: &'a [Unit<'a>], originals: Originals<'a>) -> Program<'a> {
        let shares_memory = units.iter().any(|unit| unit.shares_memory);
        let mut program = Program {
            units,
            originals,
            shares_memory,
            procedures: HashMap::new(),
            called: HashSet::new(),
            active: HashSet::new(),
        };
        let (mut callers, mut pending): (HashMap<&str, Vec<&str>>, Vec<&str>) = (HashMap::new(), Vec::new());
        for (unit, procedure) in program.procedures() {
            program.procedures.insert(&procedure.key, (unit, procedure));
            procedure.callees.iter().for_each(|callee| callers.entry(callee).or_default().push(&procedure.key));
            pending.extend(procedure.has_directives.then_some(&*procedure.key));
        }
        while let Some(key) = pending.pop() {
            if program.active.insert(key) {
                pending.extend(callers.get(key).into_iter().flatten());
            }
        }
        program.called = callers.into_keys().collect();
        program
    }

    pub fn procedures(&self) -> impl Iterator<Item = (usize, &'a Procedure)> + use<'a> {
        self.units
            .iter()
            .enumerate()
            .flat_map(|(index, unit)| unit.summary.procedures.iter().map(move |procedure| (index, procedure)))
    }

    pub fn find(&self, key: &str) -> Option<(usize, &'a Procedure)> {
        self.procedures.get(key).copied()
    }

    pub fn is_called(&self, procedure: &Procedure) -> bool {
        self.called.contains(&*procedure.key)
    }

    pub fn reaches_directive(&self, procedure: &Procedure) -> bool {
        self.active.contains(&*procedure.key)
    }

    /// The variable that an access names, with its members but not its subscripts.
    pub fn name(&self, access: Place) -> String {
        let text = self.units[access.unit].source.slice(access.span).trim_start_matches(['*', '&', '(', ' ']);
        let (mut name, mut depth) = (String::new(), 0);
        for c in text.chars() {
            depth += i32::from(matches!(c, '[' | '('));
            if depth == 0 && !(c.is_alphanumeric() || "_$.%->".contains(c)) {
                break;
            }
            name.extend((depth == 0).then_some(c));
            depth -= i32::from(matches!(c, ']' | ')'));
        }
        name
    }

    /// A list item for the array that an access is part of.
    pub fn as_item(&self, access: Place) -> String {
        let (unit, name) = (&self.units[access.unit], self.name(access));
        let text = unit.source.slice(access.span);
        match text.strip_suffix(']').and_then(|_| text.rfind('[')).filter(|_| !unit.is_fortran()) {
            Some(at) => format!("{}[0:LENGTH]", &text[..at]),
            None => name,
        }
    }

    pub fn warn(&self, name: &'static str, place: Place, message: String, label: &str) -> Diagnostic {
        let diagnostic = Diagnostic::at(Severity::Warning, name, self.units[place.unit].source, place.span, &message);
        Diagnostic { label: label.into(), ..diagnostic }
    }

    /// `warning` with more places to look at.
    pub fn relate(&self, mut warning: Diagnostic, places: &[(Place, &str)]) -> Diagnostic {
        warning.related.extend(places.iter().map(|&(place, label)| self.warn("", place, String::new(), label)));
        warning
    }

    /// "line 12", or with the file if that is not the one that `from` is in.
    pub fn line(&self, place: Place, from: Place) -> String {
        let [place, from] = [place, from].map(|place| self.units[place.unit].source.locate(place.span));
        if place.file == from.file { format!("line {}", place.line) } else { place.to_string() }
    }
}

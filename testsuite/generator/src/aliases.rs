//! Code that reaches a row of an array under another name: a dummy argument, a pointer or an associate name.

use crate::Generator;
use crate::scope::{Access, Dimension, Element, Room, Scope, Variable};

struct Row {
    /// The address of its first element in C, and a section in Fortran.
    actual: String,
    alias: Variable,
    /// The array that it is part of.
    owner: String,
    is_contiguous: bool,
}

impl Generator {
    fn row(&mut self, scope: &Scope) -> Option<Row> {
        let is_c = self.is_c();
        let rows = scope.writable().flat_map(|variable| variable.free_dimensions(1).map(move |it| (variable, it)));
        let (variable, along) = self.pick_any(rows.filter(|(it, along)| !is_c || along + 1 == it.dimensions.len()))?;
        let (mut sliced, dimension) = (variable.clone(), &variable.dimensions[along]);
        let (lower, upper) = (dimension.lower, dimension.upper());
        let (subscript, extent) = match self.between(0, 3) {
            _ if is_c => (lower.to_string(), dimension.extent),
            0 => (format!("{upper}:{lower}:-1"), dimension.extent),
            1 => (format!("{lower}:{upper}:2"), (dimension.extent + 1) / 2),
            _ => (format!("{lower}:{upper}"), dimension.extent),
        };
        let is_contiguous = along + 1 == variable.dimensions.len() && subscript.matches(':').count() < 2;
        sliced.dimensions[along].owned = Some(subscript);
        let actual = format!("{}{}", if is_c { "&" } else { "" }, self.element(scope, &sliced));
        let mut alias = Variable::new(self.name("v"), variable.element);
        alias.dimensions.push(Dimension { lower: (!is_c).into(), extent, owned: None });
        Some(Row { actual, alias, owner: variable.name.clone(), is_contiguous })
    }

    pub fn aliased(&mut self, scope: &Scope, depth: u32) -> Option<String> {
        let row = self.row(scope)?;
        if self.chance(60) && scope.may_call {
            return self.procedure(scope, row);
        }
        // gfortran 12 passes a section of a strided associate name as if it were contiguous.
        let may_call = scope.may_call && (self.is_c() || row.is_contiguous);
        let mut inner = Scope { room: Room::Nothing, may_call, ..scope.clone() };
        // Only C must cope with both names at once.
        inner.variables.retain(|variable| self.is_c() || variable.name != row.owner);
        inner.variables.push(row.alias.clone());
        let body = self.statement(&inner, depth) + &self.change(&inner, &row.alias);
        let (ty, name) = (self.element_type(row.alias.element), &row.alias.name);
        Some(match self.is_c() {
            true => self.block("", &format!("{ty} *{name} = {};\n{body}", row.actual), ""),
            false => self.block(&format!("associate ({name} => {})", row.actual), &body, "end associate"),
        })
    }

    /// The call of a new procedure, which may have constructs of its own.
    fn procedure(&mut self, scope: &Scope, Row { actual, mut alias, .. }: Row) -> Option<String> {
        let (name, domain) = (self.name(&format!("procedure{}_", self.seed)), self.domain());
        let argument = self.number(scope, 1);
        let argument = self.exactly(&argument, domain)?.text;
        alias.dimensions[0] = self.dimension(alias.dimensions[0].extent);
        let scalar = Variable::new("x".into(), Element::Scalar(domain));
        let inner = Scope::new(vec![alias.clone(), scalar.with(Access::Read)], scope.room);

        let outer = (std::mem::take(&mut self.declarations), std::mem::take(&mut self.locals));
        let body = self.body(inner, String::new());
        let body = self.take_declarations() + &body;
        (self.declarations, self.locals) = outer;

        let (ty, row, x) = (self.element_type(alias.element), &alias.name, self.element_type(scalar.element));
        if self.is_c() {
            self.procedures += &self.block(&format!("static void {name}({ty} *{row}, {x} x)"), &body, "");
            return Some(format!("{name}({actual}, {argument});\n"));
        }
        let dummy = match self.chance(60) {
            true => format!("{ty} :: {row}({}:)\n", alias.dimensions[0].lower),
            false => self.declaration(&alias),
        };
        let body = format!("!$omp declare target\n{dummy}{x}, {} :: x\n{body}", self.pick(&["value", "intent(in)"]));
        self.procedures += &self.block(&format!("subroutine {name}({row}, x)"), &body, "end subroutine");
        // The parentheses make a copy, since the argument may be an element of the row.
        Some(format!("call {name}({actual}, ({argument}))\n"))
    }
}

//! A whole program: its types, its device function, and the procedure that sets, computes and sums its variables.

use crate::Generator;
use crate::data::Datum;
use crate::scope::{Access, Dimension, Element, Record, Room, Scope, Variable};
use crate::syntax::indented;
use crate::types::{Domain, INT, STORED_FRACTION, Type};

impl Generator {
    pub fn program(&mut self) -> String {
        let seed = self.seed;
        let types = self.several(0, 2, Generator::record);
        self.procedures = self.sometimes(30, Generator::function).unwrap_or_default();
        let (mut data, mut body, mut end) = self.variables();
        body += &self.steps(&mut data);
        for datum in &data {
            body.extend(
                self.part(|g| g.for_each_scalar(&datum.variable.declared(), &mut |g, it, domain| g.mixed(&it, domain))),
            );
        }
        end += &self.line(&if self.is_c() { format!("report({seed})") } else { format!("call report({seed}_8)") });
        let begin = self.line(&if self.is_c() { format!("begin({seed})") } else { format!("call begin({seed}_8)") });
        let body = self.take_declarations() + &begin + &body + &end;
        if self.is_c() {
            return types + &self.procedures + &self.block(&format!("void program{seed}(void)"), &body, "");
        }
        let procedures =
            self.procedures.clone() + &self.block(&format!("subroutine program{seed}"), &body, "end subroutine");
        let (types, procedures) = (indented(&types), indented(&procedures));
        format!("module module{seed}\n  use prelude\n  implicit none\n{types}contains\n{procedures}end module\n")
    }

    pub fn take_declarations(&mut self) -> String {
        let locals = std::mem::take(&mut self.locals);
        self.declare(&locals);
        std::mem::take(&mut self.declarations)
    }

    fn any_element(&mut self, percent_of_records: i128) -> Element {
        match self.pick_any(0..self.records.len()) {
            Some(record) if self.chance(percent_of_records) => Element::Record(record),
            _ => Element::Scalar(self.domain()),
        }
    }

    fn record(&mut self) -> String {
        let (mut fields, mut text) = (Vec::new(), String::new());
        for index in 0..self.between(2, 3) {
            let mut field = Variable::new(format!("f{index}"), self.any_element(25));
            if self.is_c() && self.chance(25) {
                let bits = self.between(2, 31) as u32;
                let (keyword, ty) = self.pick(&[("int", Type::Signed(bits)), ("unsigned", Type::Unsigned(bits))]);
                field.element = Element::Scalar(Domain { ty: INT, ..Domain::all_of(ty) });
                text += &format!("{keyword} {} : {bits};\n", field.name);
            } else {
                if self.chance(25) {
                    field.dimensions.push(self.dimension(3));
                }
                text += &self.declaration(&field);
            }
            fields.push(field);
        }
        let name = format!("record{}_{}", self.seed, self.records.len());
        self.records.push(Record { name: name.clone(), fields });
        match self.is_c() {
            true => format!("struct {name} {{\n{}}};\n", indented(&text)),
            false => self.block(&format!("type {name}"), &text, "end type"),
        }
    }

    fn function(&mut self) -> String {
        let name = format!("function{}", self.seed);
        let parameters =
            [("x", 0), ("y", 50)].map(|(name, percent)| Variable::new(name.into(), self.any_element(percent)));
        let (result, is_by_value) = (self.domain(), self.is_c() || self.chance(30));
        let by_value = |it: &Variable| is_by_value && (self.is_c() || it.is_scalar());
        let seen = parameters.iter().map(|it| it.with(if self.is_c() { Access::Write } else { Access::Read }));
        let intents = parameters.each_ref().map(|it| if by_value(it) { "value" } else { "intent(in)" });
        let mut scope = Scope { may_call: false, ..Scope::new(seen.collect(), Room::Nothing) };
        let mut body = self.temporaries(&mut scope);
        body.extend(self.part(|g| g.statement(&scope, 1)));
        let value = self.value_for(&scope, result, 2).text;
        let (body, ty) = (self.take_declarations() + &body, result.ty.spelled(self.language));
        let [x, y] = parameters.each_ref().map(|parameter| self.element_type(parameter.element));
        self.function = Some((parameters.into(), result));
        if self.is_c() {
            return self.block(&format!("static {ty} {name}({x} x, {y} y)"), &format!("{body}return {value};\n"), "");
        }
        let dummies = format!("!$omp declare target\n{x}, {} :: x\n{y}, {} :: y\n", intents[0], intents[1]);
        let body = format!("{dummies}{body}{name} = {value}\n");
        self.block(&format!("elemental {ty} function {name}(x, y)"), &body, "end function")
    }

    /// The host's variables, the statements that set them, and those that free them.
    fn variables(&mut self) -> (Vec<Datum>, String, String) {
        self.size = self.between(2, 9);
        let size = Variable::new("n".into(), Element::Scalar(Domain::new(INT, self.size, self.size)));
        let (mut start, mut end) = (self.drawn("n", Domain::new(INT, self.size, self.size)), String::new());
        self.declare(std::slice::from_ref(&size));
        let mut data = vec![Datum::new(size.with(Access::Read), false)];
        // Some rows are longer than a warp, a wave or a team.
        let (rows, columns) =
            (self.between(2, 7), if self.chance(20) { self.pick(&[33, 70, 260]) } else { self.between(3, 12) });
        let shapes: [&[i128]; 6] = [&[rows], &[columns], &[rows, columns], &[rows, columns], &[rows, 3], &[rows, 2, 3]];
        for index in 0..5 {
            let extents = if index < 3 { self.pick(&shapes) } else { &[] };
            let mut variable =
                Variable::new(format!("{}{index}", if index < 3 { 'a' } else { 's' }), self.any_element(25));
            variable.dimensions = extents.iter().map(|&extent| self.dimension(extent)).collect();
            let is_on_heap = !extents.is_empty() && self.sometimes(40, |_| ()).is_some();
            if !extents.is_empty() && self.sometimes(20, |_| ()).is_some() {
                variable.has_margins = true;
                variable.dimensions[0].lower += 1;
            }
            match is_on_heap {
                true => self.allocate(&variable.declared(), &mut start, &mut end),
                false if self.is_c() => {
                    let declarator = self.with_extents(&variable.name, &variable.declared().dimensions);
                    start += &format!("{} {declarator};\n", self.element_type(variable.element));
                }
                false => self.declare(std::slice::from_ref(&variable)),
            }
            start += &self.for_each_scalar(&variable.declared(), &mut |g, place, domain| g.drawn(&place, domain));
            data.push(Datum::new(variable, is_on_heap && self.is_c()));
        }
        (data, start, end)
    }

    /// A C declarator, sometimes of a variable length.
    fn with_extents(&mut self, name: &str, dimensions: &[Dimension]) -> String {
        let extents = dimensions.iter().map(|dimension| {
            let variable = self.sometimes(25, |g| g.hidden(dimension.extent));
            variable.unwrap_or(dimension.extent.to_string())
        });
        let extents = extents.collect();
        self.subscripted(name, extents)
    }

    fn allocate(
        &mut self,
        Variable { name, dimensions, element, .. }: &Variable,
        start: &mut String,
        end: &mut String,
    ) {
        let ty = self.element_type(*element);
        if self.is_c() {
            let pointer = self.with_extents(&format!("(*{name})"), &dimensions[1..]);
            *start += &format!("{ty} {pointer} = malloc({} * sizeof *{name});\n", dimensions[0].extent);
            *end += &format!("free({name});\n");
        } else {
            let attribute = self.pick(&["allocatable", "allocatable", "pointer"]);
            let deferred = self.subscripted(name, vec![":".into(); dimensions.len()]);
            self.declarations += &format!("{ty}, {attribute} :: {deferred}\n");
            *start += &format!("allocate({})\n", self.with_bounds(name, dimensions));
            *end += &format!("deallocate({name})\n");
        }
    }

    /// Host code that gives a place a value which no compiler can foresee.
    pub fn drawn(&self, place: &str, Domain { ty, low, high, .. }: Domain) -> String {
        let digits = if ty.is_real() { STORED_FRACTION } else { 0 };
        let (low, span) = (low << digits, (high - low) << digits);
        let ending = match ty {
            Type::Real(_) => format!(" / {}.0", 1 << digits),
            Type::Bool => " > 0".into(),
            _ => String::new(),
        };
        self.line(&match self.is_c() {
            true => format!(
                "{place} = draw({}, {span}u){ending}",
                if low < i64::MIN as i128 + 1 { "1ul << 63".into() } else { low.to_string() }
            ),
            false => format!("{place} = draw({low}_8, {span}_8){ending}"),
        })
    }

    fn mixed(&self, place: &str, domain: Domain) -> String {
        self.line(&match (self.is_c(), domain.ty) {
            (true, Type::Real(_)) => format!("mix_real({place})"),
            (true, _) => format!("mix({place})"),
            (false, Type::Real(_)) => format!("call mix_real(real({place}, 8))"),
            (false, Type::Bool) => format!("call mix(merge(1_8, 0_8, {place}))"),
            (false, _) => format!("call mix(int({place}, 8))"),
        })
    }
}

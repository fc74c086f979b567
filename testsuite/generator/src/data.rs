//! Sequences of regions, data directives and host code, with the maps that make each see current values.

use crate::Generator;
use crate::scope::{Access, Room, Scope, Variable};
use crate::syntax::mentions;

/// One of the host's variables, and the state of its two copies.
pub struct Datum {
    pub variable: Variable,
    /// C reaches it through a pointer, so it needs a section to be mapped.
    pub is_pointer: bool,
    /// How many open `target data` constructs map it.
    held: u32,
    /// How often it has been entered and not yet exited.
    entered: u32,
    is_host_current: bool,
    is_device_current: bool,
}

impl Datum {
    pub fn new(variable: Variable, is_pointer: bool) -> Datum {
        Datum { variable, is_pointer, held: 0, entered: 0, is_host_current: true, is_device_current: false }
    }

    fn references(&self) -> u32 {
        self.held + self.entered
    }

    fn needs_section(&self) -> bool {
        self.is_pointer || self.variable.has_margins
    }
}

impl Generator {
    /// Leaves every variable current on the host, and nothing on the device.
    pub fn steps(&mut self, data: &mut [Datum]) -> String {
        let regions = self.pick(&[1, 1, 1, 1, 1, 1, 1, 2, 2, 3]);
        let mut text = self.regions(data, regions, 2);
        for datum in data {
            while datum.entered > 0 {
                text += &self.exit(datum);
            }
        }
        text
    }

    fn regions(&mut self, data: &mut [Datum], count: u32, depth: u32) -> String {
        let mut text = self.several(0, 2, |g| g.data_step(data));
        if depth > 0 && self.chance(30) {
            let mut held = Vec::new();
            let mut clauses = String::new();
            for (index, datum) in data.iter_mut().enumerate().filter(|it| !it.1.variable.is_scalar()) {
                if let Some(kind) = self.sometimes(70, |g| g.pick(&["to", "from", "tofrom", "tofrom", "alloc"])) {
                    datum.is_device_current |= datum.references() == 0 && kind.starts_with("to");
                    datum.held += 1;
                    clauses += &format!(" map({kind}: {})", self.item(datum));
                    held.push((index, kind.ends_with("from")));
                }
            }
            let mut body = self.regions(data, count, depth - 1);
            for (index, copies_back) in held {
                body += &self.before_release(&mut data[index], copies_back);
                data[index].held -= 1;
            }
            return text + &if clauses.is_empty() { body } else { self.enclosed("target data", &clauses, &body) };
        }
        for _ in 0..count {
            text.extend(self.part(|g| g.mapped_region(data)));
            text += &self.several(0, 2, |g| g.data_step(data));
        }
        text
    }

    fn item(&mut self, datum: &Datum) -> String {
        match datum.variable.dimensions.first() {
            Some(slowest) if self.chance(30) || datum.needs_section() => {
                self.slices(&datum.variable, 0, slowest.extent)
            }
            _ => datum.variable.name.clone(),
        }
    }

    /// Copies all of it, perhaps in two sections.
    fn update(&mut self, datum: &mut Datum, direction: &str) -> String {
        (datum.is_host_current, datum.is_device_current) = (true, true);
        let extent = datum.variable.dimensions.first().map_or(1, |slowest| slowest.extent);
        let items = match extent > 1 && self.chance(40) {
            true => {
                let cut = self.between(1, extent - 1);
                vec![self.slices(&datum.variable, cut, extent - cut), self.slices(&datum.variable, 0, cut)]
            }
            false => vec![self.item(datum)],
        };
        items.iter().map(|item| self.directive(&format!("target update {direction}({item})"))).collect()
    }

    fn for_host(&mut self, datum: &mut Datum) -> String {
        if datum.is_host_current { String::new() } else { self.update(datum, "from") }
    }

    /// What must come before a reference is dropped, if it is the last.
    fn before_release(&mut self, datum: &mut Datum, copies_back: bool) -> String {
        if datum.references() > 1 {
            return String::new();
        }
        let text = match copies_back {
            true if datum.is_device_current => String::new(),
            true => self.update(datum, "to"),
            false => self.for_host(datum),
        };
        (datum.is_host_current, datum.is_device_current) = (true, false);
        text
    }

    fn exit(&mut self, datum: &mut Datum) -> String {
        let kind =
            self.pick(if datum.held == 0 { &["from", "from", "release", "delete"] } else { &["from", "release"] });
        if kind == "delete" {
            datum.entered = 1;
        }
        let (before, item) = (self.before_release(datum, kind == "from"), self.item(datum));
        datum.entered -= 1;
        before + &self.directive(&format!("target exit data map({kind}: {item})"))
    }

    fn data_step(&mut self, data: &mut [Datum]) -> String {
        let Some(index) = self.pick_any((0..data.len()).filter(|&it| !data[it].variable.is_scalar())) else {
            return String::new();
        };
        let datum = &mut data[index];
        match self.between(0, 3) {
            0 if datum.entered > 0 => self.exit(datum),
            0 | 1 => {
                let kind = self.pick(&["to", "to", "alloc", if datum.is_host_current { "always, to" } else { "to" }]);
                datum.is_device_current |= kind == "always, to" || kind == "to" && datum.references() == 0;
                datum.entered += 1;
                let item = self.item(datum);
                self.directive(&format!("target enter data map({kind}: {item})"))
            }
            _ if datum.references() == 0 => String::new(),
            _ => {
                let before = self.for_host(datum);
                datum.is_device_current = false;
                let (place, domain) = self.place(&Scope::new(Vec::new(), Room::Nothing), &datum.variable);
                before + &self.drawn(&place, domain)
            }
        }
    }

    fn mapped_region(&mut self, data: &mut [Datum]) -> String {
        let output = self.pick_any((0..data.len()).filter(|&it| !data[it].variable.dimensions.is_empty()));
        let variables = data.iter().enumerate().map(|(index, datum)| {
            let is_written = datum.variable.access == Access::Write && (self.chance(40) || output == Some(index));
            datum.variable.with(if is_written { Access::Write } else { Access::Read })
        });
        let scope = Scope::new(variables.collect(), Room::Parallel);
        let mut region = self.region(&scope);
        let (text, mut before) = (self.written(&region), String::new());
        for (datum, variable) in data.iter_mut().zip(&scope.variables).filter(|it| mentions(&text, &it.1.name)) {
            let is_written = variable.access == Access::Write;
            let mut kinds = vec!["tofrom"];
            if datum.references() == 0 {
                let is_implicit = !(datum.needs_section() || is_written && variable.is_scalar());
                kinds.extend(is_implicit.then_some(""));
                kinds.extend((!is_written).then_some("to"));
            } else if !datum.is_device_current && self.chance(40) {
                kinds = vec!["always, to"];
            } else {
                before.extend((!datum.is_device_current).then(|| self.update(datum, "to")));
                kinds.extend(["to", "from", "alloc", "always, from"]);
                kinds.extend((!variable.has_margins).then_some(""));
            }
            let kind = self.pick(&kinds);
            if datum.references() > 0 {
                datum.is_device_current = true;
                datum.is_host_current = kind == "always, from" || datum.is_host_current && !is_written;
            }
            if !kind.is_empty() {
                region.directives[0].clauses += &format!(" map({kind}: {})", self.item(datum));
            }
        }
        let mut text = before + &self.written(&region);
        for variable in &region.accumulated {
            let settled = self.settled(variable);
            for datum in data.iter_mut().filter(|datum| datum.variable.name == variable.name && !settled.is_empty()) {
                text += &(self.for_host(datum) + &settled);
                datum.is_device_current = false;
            }
        }
        text
    }
}

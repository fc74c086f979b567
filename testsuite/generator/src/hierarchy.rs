//! Constructs, combined and separate, with their clauses.

use crate::Generator;
use crate::loops::Loop;
use crate::scope::{Access, Room, Scope, Variable};
use crate::sharing::Guard;
use crate::syntax::{indented, mentions};

const REGIONS: [&str; 14] = [
    "target",
    "target",
    "target simd",
    "target parallel",
    "target parallel for",
    "target parallel for simd",
    "target teams loop",
    "target teams distribute",
    "target teams distribute",
    "target teams distribute",
    "target teams distribute simd",
    "target teams distribute parallel for",
    "target teams distribute parallel for",
    "target teams distribute parallel for simd",
];
const INNER: [&str; 7] =
    ["parallel", "parallel", "parallel for", "parallel for", "parallel for simd", "parallel loop", "simd"];

pub struct Directive {
    leaves: Vec<&'static str>,
    pub clauses: String,
}

pub struct Construct {
    /// The outermost first.
    pub directives: Vec<Directive>,
    body: String,
    /// The variables that it starts to accumulate in, which must be settled after it.
    pub accumulated: Vec<Variable>,
}

impl Directive {
    fn has(&self, leaf: &str) -> bool {
        self.leaves.contains(&leaf)
    }

    fn is_for_loop(&self) -> bool {
        ["distribute", "for", "simd", "loop"].iter().any(|leaf| self.has(leaf))
    }
}

impl Generator {
    pub fn region(&mut self, scope: &Scope) -> Construct {
        let name = self.pick(&REGIONS);
        self.construct(scope, name)
    }

    pub fn inner_construct(&mut self, scope: &Scope) -> String {
        let name = if scope.room == Room::Simd { "simd" } else { self.pick(&INNER) };
        let construct = self.construct(scope, name);
        self.written(&construct) + &self.all_settled(&construct)
    }

    fn all_settled(&mut self, construct: &Construct) -> String {
        construct.accumulated.iter().map(|variable| self.settled(variable)).collect()
    }

    pub fn written(&self, construct: &Construct) -> String {
        construct.directives.iter().rev().fold(construct.body.clone(), |body, directive| {
            let (name, clauses) = (directive.leaves.join(" "), &directive.clauses);
            match directive.is_for_loop() {
                true => self.directive(&format!("{name}{clauses}")) + &body,
                false => self.enclosed(&name, clauses, &body),
            }
        })
    }

    fn construct(&mut self, scope: &Scope, name: &'static str) -> Construct {
        let mut directives: Vec<Directive> = Vec::new();
        for leaf in name.split(' ') {
            let may_split = directives.last().is_some_and(|outer| !outer.is_for_loop() && leaf != "loop");
            let is_split = may_split && self.sometimes(25, |_| ()).is_some();
            match directives.last_mut() {
                Some(outer) if !is_split => outer.leaves.push(leaf),
                _ => directives.push(Directive { leaves: vec![leaf], clauses: String::new() }),
            }
        }
        let scope = Scope { jumps: Vec::new(), ..scope.clone() };
        let mut construct = Construct { directives, body: String::new(), accumulated: Vec::new() };
        let mut clauses = String::new();
        match name.rsplit(' ').next() {
            Some("target") => construct.body = self.with_locals(&mut clauses, |g| g.body(scope.clone(), String::new())),
            Some("parallel") => {
                construct.body = self.with_locals(&mut clauses, |g| g.several(2, 3, |g| g.worksharing(&scope)))
            }
            _ => self.shared_loop(&scope, name, &mut construct, &mut clauses),
        }
        let mut others = construct.body.clone();
        for directive in &mut construct.directives {
            directive.clauses += &self.tuning(&scope, directive, &construct.body, &others);
            others += &directive.clauses;
        }
        construct.directives.last_mut().expect("every name has a leaf").clauses += &clauses;
        construct
    }

    /// Clauses that change who does the work, and not its result.
    fn tuning(&mut self, scope: &Scope, directive: &Directive, body: &str, others: &str) -> String {
        let mut clauses = String::new();
        let mut add = |leaf: &str, percent, forms: &[&str], numbers: &[i128]| {
            clauses.extend(self.sometimes(if directive.has(leaf) { percent } else { 0 }, |g| {
                let (form, number) = (g.pick(forms), g.pick(numbers));
                let number = if leaf == "simd" { number.to_string() } else { g.bound(scope, number) };
                format!(" {}", form.replace('#', &number))
            }));
        };
        add("teams", 50, &["num_teams(#)"], &[1, 2, 3, 5]);
        add("teams", 25, &["thread_limit(#)"], &[1, 3, 8, 33, 64]);
        add("distribute", 25, &["dist_schedule(static)", "dist_schedule(static, #)"], &[1, 2, 3, 16]);
        add("parallel", 50, &["num_threads(#)"], &[1, 2, 3, 4, 7, 33, 65]);
        add("parallel", 8, &["if(parallel: # > 1)"], &[1, 2]);
        let schedules = ["static", "static, #", "static, #", "dynamic", "dynamic, #", "guided", "auto"];
        add("for", 40, &schedules.map(|it| format!("schedule({it})")).each_ref().map(String::as_str), &[1, 2, 3, 5]);
        add("simd", 25, &["simdlen(#)", "safelen(#)"], &[2, 4, 8]);
        if !directive.has("target") && !directive.has("loop") && directive.leaves != ["simd"] {
            let inputs = scope.readable().filter(|it| it.access == Access::Read && it.is_scalar() && it.name != "n");
            let input = self.pick_any(inputs.filter(|input| mentions(body, &input.name)));
            let clause = input.and_then(|input| self.sometimes(25, |_| format!(" firstprivate({})", input.name)));
            // Worksharing cannot copy what the construct around it has made private.
            clauses.extend(clause.filter(|clause| !others.contains(clause)));
        }
        clauses
    }

    /// Writes a construct's body, whose own variables are either declared in it or made private by a clause.
    fn with_locals(&mut self, clauses: &mut String, write: impl FnOnce(&mut Generator) -> String) -> String {
        let are_declared_inside = self.chance(if self.is_c() { 65 } else { 15 });
        let outer = std::mem::take(&mut self.locals);
        let body = write(self);
        let locals = std::mem::replace(&mut self.locals, outer);
        if locals.is_empty() {
            return body;
        }
        if are_declared_inside {
            let body = locals.iter().map(|local| self.declaration(local)).collect::<String>() + &body;
            return if self.is_c() { body } else { self.block("block", &body, "end block") };
        }
        self.declare(&locals);
        let names: Vec<&str> = locals.iter().map(|local| local.name.as_str()).collect();
        *clauses += &format!(" private({})", names.join(", "));
        body
    }

    /// Code for one thread, which ends by changing some of what it may change.
    pub fn body(&mut self, mut scope: Scope, mut text: String) -> String {
        let results: Vec<Variable> = scope.variables.iter().filter(|it| it.access != Access::Read).cloned().collect();
        text += &self.temporaries(&mut scope);
        text.extend(self.sometimes(55, |g| g.statement(&scope, 2)));
        let percent = match scope.room {
            Room::Parallel => 70,
            Room::Simd => 12,
            Room::Nothing => 0,
        };
        text.extend(self.sometimes(percent, |g| g.inner_construct(&scope)));
        let chosen = self.between(0, results.len().max(1) as i128 - 1) as usize;
        for (index, variable) in results.iter().enumerate() {
            let percent = if index == chosen || !variable.is_readable() { 100 } else { 35 };
            text.extend(self.sometimes(percent, |g| g.change(&scope, variable)));
        }
        text
    }

    /// One step of a parallel region, with a barrier after it.
    fn worksharing(&mut self, scope: &Scope) -> String {
        let alone = Scope { room: Room::Nothing, ..scope.clone() };
        match self.between(0, 7) {
            0 => {
                let body = self.statements(&alone, 1);
                self.enclosed("single", "", &body)
            }
            1 => {
                let body = self.statements(&alone, 1);
                self.enclosed("master", "", &body) + &self.directive("barrier")
            }
            2 => self.sections(&alone),
            form => {
                let construct = self.construct(scope, if form == 3 { "for simd" } else { "for" });
                let settled = self.all_settled(&construct);
                let settled = if settled.is_empty() { settled } else { self.enclosed("single", "", &settled) };
                self.written(&construct) + &settled
            }
        }
    }

    /// What one section may change, the others do not see.
    fn sections(&mut self, scope: &Scope) -> String {
        let owners: Vec<i128> = scope.variables.iter().map(|_| self.between(0, 2)).collect();
        let sections = (0..3).map(|section| {
            let seen = scope.variables.iter().zip(&owners).filter(|it| it.0.access == Access::Read || *it.1 == section);
            let own = Scope { variables: seen.map(|it| it.0.clone()).collect(), ..scope.clone() };
            let body = self.part(|g| g.statement(&own, 0)).unwrap_or_default();
            self.directive("section") + &if self.is_c() { self.block("", &body, "") } else { indented(&body) }
        });
        let sections: String = sections.collect();
        self.enclosed("sections", "", &sections)
    }

    /// Up to three loops, sized for the free dimensions of something that they can write.
    fn nest(&mut self, scope: &Scope, inner: &mut Scope) -> Vec<Loop> {
        let output = self.pick_any(scope.writable().filter(|variable| variable.free_dimensions(1).next().is_some()));
        let mut extents: Vec<i128> = match output {
            Some(output) => output.free_dimensions(1).map(|index| output.dimensions[index].extent).collect(),
            None => vec![self.between(1, 9), 3],
        };
        if self.chance(25) {
            extents.reverse();
        }
        extents.truncate(self.sometimes(40, |g| g.pick(&[2, 3])).unwrap_or(1));
        let mut loops: Vec<Loop> = Vec::new();
        for extent in extents {
            let trips = if self.chance(80) { extent } else { self.between(1, extent) };
            // A collapsed loop may depend only on the simplest of outer loops.
            let may_be_short = loops.iter().all(|outer| outer.is_full && outer.index.text == outer.counter.text);
            let counted = self.counted_loop(inner, trips, may_be_short);
            inner.counters.push(counted.counter.clone());
            inner.repeats *= trips;
            loops.push(counted);
        }
        loops
    }

    /// The variable with one subscript for each loop, if it has the dimensions for that.
    fn owned(&self, variable: &Variable, loops: &[Loop]) -> Option<Variable> {
        let mut owned = variable.clone();
        for counted in loops {
            let index = owned.free_dimensions(counted.index.high + 1).min_by_key(|&it| owned.dimensions[it].extent)?;
            owned.dimensions[index].owned = Some(self.offset(&counted.index, owned.dimensions[index].lower).text);
        }
        Some(owned)
    }

    fn shared_loop(&mut self, scope: &Scope, name: &str, construct: &mut Construct, clauses: &mut String) {
        let last = name.rsplit(' ').next().unwrap_or(name);
        let (room, guards): (_, &[_]) = match last {
            "loop" => (Room::Nothing, &[Guard::Reduction]),
            "simd" => (Room::Nothing, &[Guard::Reduction, Guard::Reduction, Guard::Reduction, Guard::Atomic]),
            "distribute" => (Room::Parallel, &[Guard::Reduction, Guard::Reduction, Guard::Atomic]),
            // OpenMP does not promise that `critical` excludes other teams.
            _ if name.contains("teams") => (Room::Simd, &[Guard::Reduction, Guard::Reduction, Guard::Atomic]),
            _ => (Room::Simd, &[Guard::Reduction, Guard::Reduction, Guard::Reduction, Guard::Atomic, Guard::Critical]),
        };
        let mut inner = Scope { room, variables: Vec::new(), ..scope.clone() };
        inner.variables.extend(scope.variables.iter().filter(|it| it.name == "n").cloned());
        let loops = self.nest(scope, &mut inner);
        let has_last = last != "loop" && loops.iter().all(|counted| counted.is_full);
        let is_ordered = last == "for" && !name.contains("distribute") && self.sometimes(15, |_| ()).is_some();
        let (mut lasts, mut in_order) = (Vec::new(), Vec::new());
        for variable in scope.variables.iter().filter(|it| it.name != "n") {
            let shared = match variable.access {
                Access::Read => Some(variable.clone()),
                Access::Accumulate(accumulator) => guards.contains(&accumulator.guard).then(|| variable.clone()),
                Access::Write if is_ordered && self.chance(50) => {
                    in_order.push(variable.clone());
                    None
                }
                Access::Write => {
                    let changed = self.sometimes(85, |g| match g.owned(variable, &loops) {
                        Some(owned) if g.chance(85) => Some(owned),
                        _ if variable.is_scalar() && has_last && g.chance(25) => {
                            lasts.push(variable.clone());
                            Some(variable.clone())
                        }
                        _ => {
                            let accumulator = variable.with(Access::Accumulate(g.accumulator(variable, guards)?));
                            construct.accumulated.push(accumulator.clone());
                            Some(accumulator)
                        }
                    });
                    Some(changed.flatten().unwrap_or_else(|| variable.with(Access::Read)))
                }
            };
            inner.variables.extend(shared);
        }
        let reductions: String = inner.variables.iter().filter_map(|it| self.reduction_clause(it)).collect();
        for directive in &mut construct.directives {
            if ["teams", "for", "simd", "loop"].iter().any(|leaf| directive.has(leaf)) {
                directive.clauses += &reductions;
            }
        }
        clauses.extend(lasts.iter().map(|variable| format!(" lastprivate({})", variable.name)));
        // gfortran 12 crashes on a collapsed `simd` with a step of more than one.
        let has_long_step = loops.iter().any(|counted| counted.index.text.contains('/'));
        let may_collapse = self.is_c() || name != "simd" || !has_long_step;
        clauses.extend((loops.len() > 1 && may_collapse).then(|| format!(" collapse({})", loops.len())));
        clauses.extend(is_ordered.then_some(" ordered"));
        inner.jumps.push(if self.is_c() { "continue" } else { "cycle" }.into());
        let body = self.with_locals(clauses, |g| {
            let mut before = inner.clone();
            before.variables.retain(|variable| lasts.iter().all(|last| last.name != variable.name));
            let first = lasts.iter().map(|variable| g.initialisation(&before, variable)).collect();
            let mut ordered = Scope { jumps: Vec::new(), room: Room::Nothing, ..inner.clone() };
            ordered.variables.extend(in_order.iter().cloned());
            let (body, changes) = (g.body(inner, first), in_order.iter().map(|variable| g.change(&ordered, variable)));
            let changes: String = changes.collect();
            if changes.is_empty() { body } else { body + &g.enclosed("ordered", "", &changes) }
        });
        construct.body = loops.iter().rev().fold(body, |body, counted| self.block(&counted.header, &body, "end do"));
        let counters: Vec<Variable> = loops.into_iter().filter_map(|counted| counted.undeclared).collect();
        // A simd loop leaves its last value in the counter, so each thread that meets it needs its own.
        if name == "simd" { self.locals.extend(counters) } else { self.declare(&counters) }
    }
}

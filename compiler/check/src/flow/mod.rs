//! Follows a program's summary from each entry point, keeping track of where each object's valid copy is.
//!
//! Calls are followed into their bodies, with symbolic integers. A warning needs evidence: an object that unseen
//! code may have mapped is not taken to be absent, and one whose address is lost is dropped from the analysis.

mod accesses;
mod calls;
mod control;
mod costs;
mod directives;
mod library;
mod loops;
mod mapping;
mod memory;
mod places;
mod races;
mod region;
mod symbolic;
mod values;

use std::collections::{BTreeSet, HashMap, HashSet};

use ompc_source::{Diagnostic, Span};
use ompc_summary::{Procedure, ScopeId, Variable, VariableId};

use crate::program::{Place, Program, Site};
use memory::{Changes, Mark, Memory, ObjectId, Value, View};
use symbolic::{Poly, Symbols, Time};

/// Statements followed from one entry point, which bounds the time that the checks take.
const FUEL: usize = 400_000;

#[derive(Default)]
struct Object<'a> {
    /// It is device code's own, so no map concerns it.
    is_on_device: bool,
    /// It was there before the analysis first met it.
    is_older: bool,
    /// It is a region's copy of this, and has not been written yet.
    copy_of: Option<View<'a>>,
    costs: costs::Accesses,
}

/// A place that jumps lead to, and what each path there has changed.
struct Exit<'a> {
    /// `None` for the end of a procedure.
    scope: Option<ScopeId>,
    mark: Mark,
    paths: Vec<Changes<'a>>,
    results: Vec<Value<'a>>,
}

/// The region that is running.
struct Kernel<'a> {
    site: Site<'a>,
    device: Poly,
    /// How many branches and loops were open when it began.
    branches: usize,
    loops: usize,
    /// Structures of which it maps only some members.
    partly_mapped: Vec<ObjectId>,
    /// Each copy of a scalar that it has written: the write, and whether that was in a shared loop.
    written_copies: HashMap<ObjectId, (Place, bool)>,
    written: BTreeSet<ObjectId>,
    races: races::Races<'a>,
}

struct Machine<'a, 'r> {
    program: &'a Program<'a>,
    results: &'r mut Results<'a>,
    symbols: Symbols,
    memory: Memory<'a>,
    objects: Vec<Object<'a>>,
    /// Whether the program's start is the entry point, so that nothing was mapped before it.
    is_whole_program: bool,
    statics: HashMap<&'a str, ObjectId>,
    /// What unseen code can reach.
    exposed: BTreeSet<ObjectId>,
    /// The values found in memory that nothing seen has written, by object, offset and time.
    found: HashMap<(ObjectId, i64, Time), Value<'a>>,
    /// What each variable of each file stands for, innermost last. `None` is not followed.
    bindings: HashMap<(usize, VariableId), Vec<Option<View<'a>>>>,
    frames: Vec<calls::Frame<'a>>,
    /// The file whose code is running.
    unit: usize,
    exits: Vec<Exit<'a>>,
    /// Whether each open branch, whose condition is not known, tests for equality.
    branches: Vec<bool>,
    loops: Vec<loops::OpenLoop>,
    kernel: Option<Kernel<'a>>,
    /// Set while code is run only to see what it may change.
    probe: Option<loops::Probe>,
    default_device: Poly,
    host_device: Poly,
    /// The objects that deferred directives may be writing.
    in_flight: BTreeSet<ObjectId>,
    costs: costs::Costs<'a>,
    hazards_made: usize,
    is_reachable: bool,
    fuel: usize,
}

/// What all entry points have shown.
#[derive(Default)]
struct Results<'a> {
    diagnostics: Vec<Diagnostic>,
    visited: HashSet<&'a str>,
    verdicts: costs::Verdicts<'a>,
}

pub fn analyse<'a>(program: &'a Program<'a>) -> Vec<Diagnostic> {
    let mut results = Results::default();
    let mut entries: Vec<(usize, &Procedure)> = program.procedures().collect();
    // Callers usually come after what they call, and know more.
    entries.reverse();
    entries.sort_by_key(|(_, procedure)| (!procedure.is_main, program.is_called(procedure)));
    for (unit, procedure) in entries {
        if program.reaches_directive(procedure) && !results.visited.contains(&*procedure.key) {
            Machine::new(program, &mut results, procedure.is_main).enter(unit, procedure);
        }
    }
    results.diagnostics.extend(results.verdicts.report(program));
    results.diagnostics
}

impl<'a, 'r> Machine<'a, 'r> {
    fn new(program: &'a Program<'a>, results: &'r mut Results<'a>, is_whole_program: bool) -> Self {
        let mut symbols = Symbols::default();
        Machine {
            program,
            results,
            default_device: symbols.fresh(),
            host_device: symbols.fresh(),
            symbols,
            memory: Memory::default(),
            objects: Vec::new(),
            is_whole_program,
            statics: HashMap::new(),
            exposed: BTreeSet::new(),
            found: HashMap::new(),
            bindings: HashMap::new(),
            frames: Vec::new(),
            unit: 0,
            exits: Vec::new(),
            branches: Vec::new(),
            loops: Vec::new(),
            kernel: None,
            probe: None,
            in_flight: BTreeSet::new(),
            costs: costs::Costs::default(),
            hazards_made: 0,
            is_reachable: true,
            fuel: FUEL,
        }
    }

    fn variable(&self, id: VariableId) -> &'a Variable {
        &self.program.units[self.unit].summary.variables[id]
    }

    fn place(&self, span: Span) -> Place {
        Place { unit: self.unit, span }
    }

    fn report(&mut self, diagnostic: impl FnOnce(&Program) -> Diagnostic) {
        if self.probe.is_none() && self.is_reachable && self.fuel > 0 {
            self.results.diagnostics.push(diagnostic(self.program));
        }
    }
}

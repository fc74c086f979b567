//! The call graph.

use std::collections::{HashMap, HashSet};

use ompc_ir::*;

use crate::rewrite::any;

/// The functions that the statement itself calls by name.
pub fn callees(stmt: &Stmt) -> Vec<(FuncId, &Location)> {
    match stmt {
        Stmt::Call { callee: Callee::Direct(callee), location, .. } => vec![(*callee, location)],
        Stmt::Construct(construct, location) if let Construct::Reduce(reduce) = &**construct => {
            let function = |item: &Reduction| match item.combiner {
                Combiner::Function { function, .. } => Some((function, location)),
                Combiner::Operator(..) => None,
            };
            reduce.items.iter().filter_map(function).collect()
        }
        _ => Vec::new(),
    }
}

/// What some roots reach.
#[derive(Default)]
pub struct Reach {
    /// Callees before their callers, but for recursion.
    pub order: Vec<FuncId>,
    /// A call that closes a cycle: its caller, callee and place.
    pub recursion: Option<(FuncId, FuncId, Location)>,
    first_calls: HashMap<FuncId, (FuncId, Location)>,
}

impl Reach {
    pub fn new(module: &Module, roots: &[FuncId]) -> Reach {
        let mut reach = Reach::default();
        let mut open = HashMap::new();
        roots.iter().for_each(|&root| reach.visit(module, root, &mut open));
        reach
    }

    fn visit(&mut self, module: &Module, caller: FuncId, open: &mut HashMap<FuncId, bool>) {
        open.insert(caller, true);
        walk(module.functions[caller].statements(), &mut |stmt| {
            for (callee, location) in callees(stmt) {
                match open.get(&callee) {
                    Some(true) => _ = self.recursion.get_or_insert((caller, callee, location.clone())),
                    Some(false) => {}
                    None => {
                        self.first_calls.insert(callee, (caller, location.clone()));
                        self.visit(module, callee, open);
                    }
                }
            }
        });
        open.insert(caller, false);
        self.order.push(caller);
    }

    pub fn first_call(&self, function: FuncId) -> Option<&(FuncId, Location)> {
        self.first_calls.get(&function)
    }

    /// Notes that lead from `function` back to its target region.
    pub fn chain(&self, module: &Module, mut function: FuncId) -> Vec<String> {
        let mut notes = Vec::new();
        while let Some((caller, location)) = self.first_calls.get(&function) {
            notes.push(format!("`{}` is called at {location}", module.functions[function].source_name));
            function = *caller;
        }
        notes.push(format!("in the target region at {}", module.functions[function].location));
        notes
    }

    pub fn find<'a>(&self, module: &'a Module, test: impl Fn(&Stmt) -> bool) -> Option<(FuncId, &'a Stmt)> {
        self.order.iter().find_map(|&function| {
            let mut found = None;
            walk(module.functions[function].statements(), &mut |stmt| found = found.or(test(stmt).then_some(stmt)));
            Some((function, found?))
        })
    }
}

/// A set of functions that also takes in their callers.
pub struct Spreading(HashSet<FuncId>);

impl Spreading {
    /// Those whose bodies pass `test`, which can ask whether a statement calls a member.
    pub fn new(module: &Module, test: impl Fn(&[Stmt], &Spreading) -> bool) -> Spreading {
        let mut set = Spreading(HashSet::new());
        loop {
            let before = set.0.len();
            for (id, function) in &module.functions {
                if !set.contains(id) && test(function.statements(), &set) {
                    set.0.insert(id);
                }
            }
            if set.0.len() == before {
                return set;
            }
        }
    }

    /// Those that reach a statement which passes `test`.
    pub fn reaching(module: &Module, test: impl Fn(&Stmt) -> bool) -> Spreading {
        Spreading::new(module, |body, set| any(body, &|stmt| test(stmt) || set.called_by(stmt)))
    }

    pub fn contains(&self, function: FuncId) -> bool {
        self.0.contains(&function)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn called_by(&self, stmt: &Stmt) -> bool {
        callees(stmt).iter().any(|&(callee, _)| self.contains(callee))
    }
}

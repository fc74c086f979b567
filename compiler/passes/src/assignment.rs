//! Which locals a block may read before it has written them.

use std::collections::{BTreeMap, BTreeSet};

use ompc_ir::*;

use crate::rewrite::reads;

type Assigned = Option<BTreeSet<LocalId>>;

#[derive(Default)]
pub struct Flow {
    at_labels: BTreeMap<Label, Assigned>,
    pub read: BTreeSet<LocalId>,
    /// Those that may be read before the block has written them.
    pub exposed: BTreeSet<LocalId>,
}

impl Flow {
    pub fn of(function: &Function, block: &[Stmt]) -> Flow {
        let mut flow = Flow::default();
        loop {
            let before = flow.at_labels.clone();
            flow.follow(function, block, Some(BTreeSet::new()));
            if before == flow.at_labels {
                return flow;
            }
        }
    }

    /// Takes the locals that are surely assigned on entry (`None` where unreachable), and gives those on exit.
    fn follow(&mut self, function: &Function, block: &[Stmt], mut assigned: Assigned) -> Assigned {
        for stmt in block {
            if let Some(assigned) = &mut assigned {
                for local in reads(function, stmt) {
                    self.read.insert(local);
                    self.exposed.extend((!assigned.contains(&local)).then_some(local));
                }
                assigned.extend(stmt.written());
            }
            for &label in stmt.targets() {
                let known = self.at_labels.entry(label).or_default();
                *known = meet(known.take(), assigned.clone());
            }
            assigned = match stmt {
                Stmt::Goto(_) | Stmt::Switch { .. } | Stmt::Return(_) => None,
                Stmt::Label(label) => meet(assigned, self.at_labels.get(label).cloned().flatten()),
                Stmt::If { then, otherwise, .. } => {
                    meet(self.follow(function, then, assigned.clone()), self.follow(function, otherwise, assigned))
                }
                Stmt::Scope(body) => self.follow(function, body, assigned),
                Stmt::Loop(body) => {
                    // A jump into the loop may come round to its top with less assigned.
                    let end = self.follow(function, body, assigned.clone());
                    let top = meet(assigned.clone(), end);
                    if top != assigned {
                        self.follow(function, body, top);
                    }
                    None
                }
                _ => {
                    stmt.blocks().into_iter().for_each(|inner| _ = self.follow(function, inner, assigned.clone()));
                    assigned
                }
            };
        }
        assigned
    }
}

fn meet(a: Assigned, b: Assigned) -> Assigned {
    match (a, b) {
        (Some(a), Some(b)) => Some(&a & &b),
        (a, b) => a.or(b),
    }
}

//! Gives each thread its own copy of a shared scalar that the iterations of a loop use only as a temporary.

use std::collections::{BTreeMap, BTreeSet};

use ompc_ir::*;
use ompc_source::{Diagnostic, Severity};

use crate::assignment::Flow;
use crate::rewrite::{addressed, each_region_mut, is_parallel, mentioned, reads, written};

pub fn run(kernel: &mut Function, diagnostics: &mut Vec<Diagnostic>) {
    let mut body = kernel.body.take().unwrap_or_default();
    let mut search = Search { kernel, pinned: addressed(kernel, &body), temporaries: BTreeMap::new() };
    search.block(&body, false);
    let Search { pinned, mut temporaries, .. } = search;
    temporaries.retain(|local, _| !pinned.contains(local));

    let mut renamed = BTreeSet::new();
    let mut rename = Vec::new();
    each_region_mut(&mut body, &mut |region| {
        let shared = written(&region.body).into_iter().filter(|local| !region.locals.contains(local));
        rename.push(shared.filter(|local| temporaries.contains_key(local)).collect::<Vec<_>>());
    });
    let mut rename = rename.into_iter();
    let code = crate::code::Code::new(kernel.clone());
    each_region_mut(&mut body, &mut |region| {
        for local in rename.next().unwrap_or_default() {
            let copy = code.declare(kernel.local_type(local));
            crate::rewrite::substitute(&code, &mut region.body, &mut |expr| {
                (*expr == Expr::Get(local)).then_some(copy.id)
            });
            walk_mut(&mut region.body, &mut |stmt| {
                stmt.written_mut().into_iter().filter(|it| **it == local).for_each(|it| *it = copy.local);
            });
            region.locals.push(copy.local);
            renamed.insert(local);
        }
    });
    for local in renamed.into_iter().filter(|&local| !kernel.locals[local].name.is_empty()) {
        let name = &kernel.locals[local].name;
        let text = format!("`{name}` is shared, but each iteration of this loop uses it as its own");
        let note = format!(
            "ompc gives each thread a copy; with other compilers the threads may race, so add `private({name})`"
        );
        diagnostics
            .push(Diagnostic::new(Severity::Warning, "missing-private", &temporaries[&local], text).with_note(note));
    }
    *kernel = Function { body: Some(body), ..code.finish() };
}

struct Search<'a> {
    kernel: &'a Function,
    /// Those that some statement may need from another thread or iteration.
    pinned: BTreeSet<LocalId>,
    temporaries: BTreeMap<LocalId, Location>,
}

impl Search<'_> {
    fn block(&mut self, block: &[Stmt], in_region: bool) {
        for stmt in block {
            self.pinned.extend(reads(self.kernel, stmt));
            match stmt {
                Stmt::Construct(construct, location)
                    if let Construct::Loop(shared) = &**construct
                        && in_region
                        && shared.workshare.is_some() =>
                {
                    self.iteration(&shared.body, location);
                    self.pinned.extend(mentioned(self.kernel, &shared.after_last));
                }
                _ => stmt.blocks().into_iter().for_each(|inner| self.block(inner, in_region || is_parallel(stmt))),
            }
        }
    }

    fn iteration(&mut self, body: &[Stmt], location: &Location) {
        let flow = Flow::of(self.kernel, body);
        self.temporaries.extend(flow.read.difference(&flow.exposed).map(|&local| (local, location.clone())));
        self.pinned.extend(flow.exposed);
    }
}

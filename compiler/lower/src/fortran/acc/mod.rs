//! OpenACC and DO CONCURRENT in a Fortran file.

mod declare;
mod older_hosts;
mod survey;
mod syntax;

use std::collections::HashMap;

use ompc_parse::directive::Leaf;
use ompc_parse::fortran::Tree;
use ompc_parse::fortran::ast;

use super::Modules;
use crate::FortranOptions;
use crate::acc::{Rewriter, Runners, Syntax};
use crate::unit::Unit;
use syntax::Fortran;

fn each_unit(units: &mut [ast::Unit], visit: &mut impl FnMut(&mut ast::Unit)) {
    for unit in units {
        visit(unit);
        each_unit(&mut unit.contains, visit);
    }
}

pub fn rewrite(unit: &mut Unit, tree: &mut Tree, modules: &Modules, options: FortranOptions) {
    let (source, extensions) = (unit.source, options.extensions);
    let has_loops =
        || tree.directive_spans.iter().any(|&span| source.slice(span).to_ascii_lowercase().contains("loop"));
    if !(extensions.openacc || extensions.concurrent || has_loops()) {
        return;
    }
    let mut routines = HashMap::new();
    each_unit(&mut tree.units, &mut |own| declare::mark_for_devices(own, unit, &mut routines));
    let (survey, found) = unit.on_scratch(|scratch| survey::of(scratch, tree, modules, options));
    let mut units = std::mem::take(&mut tree.units);
    let syntax = Fortran { tree, array_assignments: &found.array_assignments };
    each_unit(&mut units, &mut |own| {
        declare::add_data_directives(own, &found, &syntax, unit);
        let newer = older_hosts::newer_loops(&own.body);
        let is_for_devices = |stmt: &ast::Stmt| {
            let names_itself = |item: &ast::Expr| item.name() == Some(&own.name);
            Fortran::directive(stmt).is_some_and(|it| {
                it.has(Leaf::DeclareTarget) && it.clauses.iter().flat_map(|clause| &clause.items).all(names_itself)
            })
        };
        let stays_on_host = own.is_pure || own.body.iter().any(is_for_devices) || routines.contains_key(&own.name);
        let mut rewriter = Rewriter::new(&syntax, &survey, unit);
        rewriter.orphans = routines.get(&own.name).copied().unwrap_or(Runners::Thread);
        rewriter.offloads_concurrent = extensions.concurrent && !stays_on_host;
        rewriter.host_block(&mut own.body);
        unit.plan.replaced.extend(older_hosts::respell(&newer, &own.body, &unit.plan.start_labels, &syntax));
    });
    tree.units = units;
}

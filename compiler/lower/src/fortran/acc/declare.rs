//! `routine` and `declare`.

use std::collections::HashMap;

use ompc_parse::Name;
use ompc_parse::directive::{Acc, Clause, ClauseKind, Directive, Leaf};
use ompc_parse::fortran::ast::{self, Construct, Expr, ExprKind, Stmt, StmtKind, UnitKind};
use ompc_source::{Fault, Span};

use super::survey::{Findings, Life};
use super::syntax::{Fortran, statement};
use crate::acc::{Parts, Runners, Shell, Syntax, routine_runners};
use crate::unit::Unit;

const HIGHEST_LABEL: u32 = 99999;

/// Makes `declare target` of each `routine`, and of each `declare` for a module's variables or for common blocks.
pub fn mark_for_devices(own: &mut ast::Unit, unit: &mut Unit, routines: &mut HashMap<Name, Runners>) {
    let is_module = matches!(own.kind, UnitKind::Module | UnitKind::Submodule { .. } | UnitKind::BlockData);
    for stmt in &mut own.body {
        let StmtKind::Directive(construct) = &mut stmt.kind else { continue };
        let directive = &mut construct.directive;
        let is_block = |item: &Expr| matches!(item.kind, ExprKind::CommonBlock(_));
        let blocks = directive.clauses.iter().flat_map(|clause| &clause.items).filter(|item| is_block(item)).count();
        if directive.acc == Some(Acc::Routine) {
            let name = directive.items(ClauseKind::Enter).find_map(Expr::name).unwrap_or(&own.name).clone();
            let is_here = name == own.name || own.contains.iter().any(|inner| inner.name == name);
            routines.insert(name, routine_runners(directive));
            directive.clauses.retain(|clause| clause.kind == ClauseKind::Enter);
            directive.leaves = vec![if is_here { Leaf::DeclareTarget } else { Leaf::Nothing }];
        } else if directive.acc == Some(Acc::Declare) && (is_module || blocks > 0) && directive.fault.is_none() {
            let mut lines = Vec::new();
            for clause in &mut directive.clauses {
                let stays = clause.says("to") || clause.words == ["alloc"] || clause.kind == ClauseKind::Link;
                if !stays || !is_module && !clause.items.iter().all(is_block) {
                    unit.error(Fault::unsupported(
                        clause.span,
                        "this clause for a module's variables, or beside a common block,",
                    ));
                }
                let spell = |item: &Expr| {
                    item.root().map(|name| if is_block(item) { format!("/{name}/") } else { name.to_string() })
                };
                let names = clause.items.iter().filter_map(spell).collect::<Vec<_>>().join(", ");
                let is_link = clause.kind == ClauseKind::Link;
                clause.kind = if is_link { ClauseKind::Link } else { ClauseKind::Enter };
                lines.push(match is_link {
                    true => format!("!$omp declare target link({names})"),
                    false => format!("!$omp declare target to({names}) device_type(any)"),
                });
            }
            directive.leaves = vec![Leaf::DeclareTarget];
            unit.plan.replaced.extend((own.kind != UnitKind::BlockData).then(|| (directive.span, lines.join("\n"))));
        }
    }
}

fn data_directive(leaf: Leaf, mut clauses: Vec<Clause<Expr>>, gap: Span) -> Option<Stmt> {
    clauses.retain(|clause| !clause.items.is_empty() || clause.value.is_some());
    let acc = Some(if leaf == Leaf::EnterData { Acc::EnterData } else { Acc::ExitData });
    let directive = Directive { acc, clauses, ..Directive::new(vec![leaf], gap) };
    directive.find(ClauseKind::Map)?;
    let construct = Construct { directive, detail: None, body: None, end: None, shared_label: None };
    Some(statement(StmtKind::Directive(Box::new(construct)), gap))
}

fn map(words: &[&'static str], items: Vec<Expr>, span: Span) -> Clause<Expr> {
    Clause { words: words.to_vec(), items, ..Clause::new(ClauseKind::Map, span) }
}

fn gap_after(syntax: &Fortran, stmt: &Stmt) -> Span {
    let next_line = syntax.tree.lines_at(stmt.span.end.saturating_sub(1)).end + 1;
    Span::new(next_line, next_line)
}

/// Makes the device's copies of allocatable arrays come and go with the host's.
fn follow_allocations(block: &mut Vec<Stmt>, found: &Findings, syntax: &Fortran, unit: &mut Unit) {
    for mut stmt in std::mem::take(block) {
        let (action, condition) = match &stmt.kind {
            StmtKind::If(arms)
                if let [(test, body)] = &arms[..]
                    && let [only] = &body[..]
                    && only.span == stmt.span =>
            {
                (only, test.clone())
            }
            _ => (&stmt, None),
        };
        let (items, frees) =
            (found.allocations.get(&stmt.span).cloned(), matches!(action.kind, StmtKind::Deallocate(_)));
        let Some(items) = items else {
            if !Fortran::directive(&stmt).is_some_and(|it| it.has(Leaf::AccCompute) || it.has(Leaf::Target)) {
                stmt.blocks_mut().into_iter().for_each(|inner| follow_allocations(inner, found, syntax, unit));
            }
            block.push(stmt);
            continue;
        };
        let Some(before) = syntax.gap_before(&stmt) else {
            unit.error(Fault::unsupported(stmt.span, "a label or `;` at an allocation under `declare create`"));
            continue;
        };
        let after = gap_after(syntax, &stmt);
        if frees {
            let condition = Clause { value: condition, ..Clause::new(ClauseKind::If, before) };
            block.extend(data_directive(
                Leaf::ExitData,
                vec![map(&["release", "delete"], items, before), condition],
                before,
            ));
            block.push(stmt);
        } else {
            block.push(stmt);
            block.extend(data_directive(Leaf::EnterData, vec![map(&["alloc", "implicit"], items, after)], after));
        }
    }
}

/// Makes each RETURN a jump to `label`, and gives whether there was one.
fn redirect_returns(block: &mut [Stmt], label: u32, syntax: &Fortran, unit: &mut Unit) -> bool {
    let mut found = false;
    for stmt in block {
        let (span, own_label) = (stmt.span, stmt.label.map_or(String::new(), |it| format!("{it} ")));
        let action = match &mut stmt.kind {
            StmtKind::If(arms) if matches!(&arms[..], [(_, body)] if matches!(&body[..], [only] if only.span == span)) => {
                &mut arms[0].1[0]
            }
            _ => stmt,
        };
        let StmtKind::Return(alternative) = &action.kind else {
            action.blocks_mut().into_iter().for_each(|inner| found |= redirect_returns(inner, label, syntax, unit));
            continue;
        };
        if alternative.is_some() || !syntax.has_own_lines(span) {
            let what = "a RETURN that has a number or shares its line, where `declare` makes data,";
            unit.error(Fault::unsupported(span, what));
        }
        let text = syntax.tree.text(span);
        let condition = text.rfind(')').map_or("", |end| &text[..=end]);
        unit.plan.replaced.push((syntax.tree.lines_at(span.start), format!("{own_label}{condition} goto {label}")));
        (action.kind, found) = (StmtKind::Goto(label), true);
    }
    found
}

/// A procedure's `declare` is a data construct around its executable statements.
pub fn add_data_directives(own: &mut ast::Unit, found: &Findings, syntax: &Fortran, unit: &mut Unit) {
    let mut clauses = Vec::new();
    for stmt in &mut own.body {
        if let StmtKind::Directive(construct) = &mut stmt.kind
            && construct.directive.has(Leaf::AccDeclare)
        {
            construct.directive.leaves = vec![Leaf::Nothing];
            clauses.append(&mut construct.directive.clauses);
        }
    }
    let first = own.body.iter().position(|stmt| found.executable.contains(&stmt.span));
    let is_ending = |stmt: &Stmt| match stmt.kind {
        StmtKind::Return(None) | StmtKind::Continue => stmt.label.is_none(),
        StmtKind::Specification(_) => true,
        _ => false,
    };
    let last = own.body.iter().rposition(|stmt| !is_ending(stmt));
    let mut labels = Vec::new();
    ast::walk(&own.body, &mut |stmt| labels.extend(stmt.label));
    let end_label = (1..=HIGHEST_LABEL).rfind(|label| !labels.contains(label)).unwrap_or(HIGHEST_LABEL);
    if let (Some((first, last)), Some(clause)) =
        (first.zip(last).filter(|(first, last)| first <= last), clauses.first())
    {
        let (span, start) = (clause.span, syntax.tree.lines_at(own.body[first].span.start.max(own.span.start)).start);
        let start = if Fortran::directive(&own.body[first]).is_some() { own.body[first].span.start } else { start };
        let (gap, after) = (Span::new(start, start), gap_after(syntax, &own.body[last]));
        let of_life = |life: Life| {
            let mut chosen = clauses.clone();
            chosen
                .iter_mut()
                .for_each(|it| it.items.retain(|item| found.lives.get(&item.span).is_some_and(|own| *own == life)));
            chosen.retain(|clause| !clause.items.is_empty());
            chosen
        };
        let mut body: Vec<Stmt> = own.body.drain(first..=last).collect();
        let (region, allocatables) =
            (of_life(Life::Call), of_life(Life::Allocation).into_iter().flat_map(|it| it.items));
        let freed = map(&["release", "delete"], allocatables.collect(), span);
        let only_tells =
            freed.items.is_empty() && region.iter().all(|it| it.kind != ClauseKind::Map || it.says("present"));
        let span = body.iter().map(|stmt| stmt.span).fold(gap, Span::to);
        if !only_tells && redirect_returns(&mut body, end_label, syntax, unit) {
            body.push(Stmt { label: Some(end_label), ..statement(StmtKind::Continue, Span::new(span.end, span.end)) });
            unit.plan.end_labels.push((span, end_label));
        }
        let leaves = vec![if only_tells { Leaf::Nothing } else { Leaf::TargetData }];
        let directive = Directive { acc: Some(Acc::Declare), clauses: region, ..Directive::new(leaves, gap) };
        body = vec![Fortran::close(Parts { shell: Shell::new(span), directive, body })];
        let (saved, freed) = (
            data_directive(Leaf::EnterData, of_life(Life::Program), gap),
            data_directive(Leaf::ExitData, vec![freed], after),
        );
        own.body.splice(first..first, saved.into_iter().chain(body).chain(freed));
    }
    follow_allocations(&mut own.body, found, syntax, unit);
}

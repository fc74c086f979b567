//! OpenACC in a C file: `declare` and `routine`, and the tree as the rewriting sees it.

mod survey;

use std::collections::HashMap;

use ompc_parse::Name;
use ompc_parse::c::ast::{self, Directive, Expr, ExprKind, Item, Stmt, StmtKind};
use ompc_parse::directive::{Acc, Clause, ClauseKind, Leaf};
use ompc_source::{Fault, Span};

use super::list_items::root_of;
use crate::COptions;
use crate::acc::{Parts, Rewriter, Runners, Shell, Syntax, routine_runners};
use crate::unit::Unit;

struct C;

pub fn rewrite(unit: &mut Unit, tree: &mut ast::Unit, options: COptions) {
    let source = unit.source;
    if tree.acc_spans.is_empty()
        && tree.directive_spans.iter().filter(|&&it| source.slice(it).contains("loop")).count() < 2
    {
        return;
    }
    let (mut routines, mut visible) = (HashMap::new(), Vec::new());
    for index in 0..tree.items.len() {
        let next = tree.items[index..].iter().find_map(|item| match item {
            Item::Declaration(declaration) | Item::Function(ast::Function { declaration, .. }) => Some(declaration),
            _ => None,
        });
        let next = next.and_then(|declaration| declaration.declarators.first()?.name.clone());
        match &mut tree.items[index] {
            Item::Directive(directive) if directive.acc == Some(Acc::Declare) => {
                visible.extend(directive.all(ClauseKind::HasDeviceAddr).cloned());
                declare_globals(directive);
            }
            Item::Directive(directive) if directive.acc == Some(Acc::Routine) => {
                routine(directive, next, &mut routines)
            }
            Item::Directive(directive) if directive.acc.is_some() => {
                unit.error(
                    directive
                        .fault
                        .clone()
                        .unwrap_or(Fault::invalid(directive.span, "this directive must be in a function")),
                );
            }
            Item::Function(function) => within_function(&mut function.body, &mut routines),
            _ => {}
        }
    }
    tree.items.sort_by_key(|item| matches!(item, Item::Directive(directive) if directive.acc == Some(Acc::Routine)));
    let survey = unit.on_scratch(|scratch| survey::of(scratch, tree, options));
    let mut rewriter = Rewriter::new(&C, &survey, unit);
    rewriter.visible = visible;
    for item in &mut tree.items {
        if let Item::Function(ast::Function { declaration, body }) = item
            && survey::has_directives(source.slice(body.span))
        {
            let name = declaration.declarators[0].name.clone().unwrap_or_default();
            rewriter.orphans = routines.get(&name).copied().unwrap_or(Runners::Thread);
            C::each_block(body, &mut |block| rewriter.host_block(block));
        }
    }
}

fn declare_globals(directive: &mut Directive) {
    directive.leaves = vec![if directive.all(ClauseKind::HasDeviceAddr).count() == directive.clauses.len() {
        Leaf::Nothing
    } else {
        Leaf::DeclareTarget
    }];
    directive.clauses.retain(|clause| clause.kind != ClauseKind::HasDeviceAddr);
    for clause in directive.clauses.iter_mut().filter(|clause| clause.kind == ClauseKind::Map) {
        if clause.says("from") || clause.says("tofrom") || clause.says("present") {
            directive
                .fault
                .get_or_insert(Fault::invalid(clause.span, "this clause of `declare` must be in a function"));
        }
        clause.kind = ClauseKind::Enter;
    }
}

/// `next` is the function that an unnamed directive is for.
fn routine(directive: &mut Directive, next: Option<Name>, routines: &mut HashMap<Name, Runners>) {
    let named = directive.items(ClauseKind::Enter).find_map(|item| item.name().cloned());
    let Some(name) = named.or(next) else {
        directive.fault.get_or_insert(Fault::invalid(directive.span, "no function follows this `routine`"));
        return;
    };
    routines.insert(name.clone(), routine_runners(directive));
    let items = vec![C::name(&name, directive.span)];
    directive.leaves = vec![Leaf::DeclareTarget];
    directive.clauses = vec![Clause { items, ..Clause::new(ClauseKind::Enter, directive.span) }];
}

/// A `declare` is a data construct around the rest of its block.
fn within_function(stmt: &mut Stmt, routines: &mut HashMap<Name, Runners>) {
    if let StmtKind::Directive(directive, None) = &mut stmt.kind
        && directive.acc == Some(Acc::Routine)
    {
        routines.extend(
            directive
                .items(ClauseKind::Enter)
                .filter_map(|item| Some((item.name()?.clone(), routine_runners(directive)))),
        );
        directive.leaves = vec![Leaf::Nothing];
    }
    C::each_block(stmt, &mut |block| {
        block.iter_mut().for_each(|inner| within_function(inner, routines));
        while let Some(at) =
            block.iter().rposition(|inner| C::directive(inner).is_some_and(|it| it.has(Leaf::AccDeclare)))
        {
            let rest = block.split_off(at + 1);
            let span = rest.iter().map(C::span).fold(block[at].span, Span::to);
            if let StmtKind::Directive(directive, body) = &mut block[at].kind {
                directive.leaves = vec![Leaf::TargetData];
                *body = Some(Box::new(Stmt { kind: StmtKind::Block(rest), span }));
            }
            block[at].span = span;
        }
    });
}

fn as_block(body: Stmt) -> Vec<Stmt> {
    if let StmtKind::Block(inner) = body.kind { inner } else { vec![body] }
}

fn as_statement(mut block: Vec<Stmt>, span: Span) -> Stmt {
    match &block[..] {
        [only] if !matches!(only.kind, StmtKind::Declaration(_)) => block.remove(0),
        _ => Stmt { kind: StmtKind::Block(block), span },
    }
}

impl Syntax for C {
    type Stmt = Stmt;
    type Expr = Expr;

    fn span(stmt: &Stmt) -> Span {
        stmt.span
    }

    fn directive(stmt: &Stmt) -> Option<&Directive> {
        if let StmtKind::Directive(directive, _) = &stmt.kind { Some(directive) } else { None }
    }

    fn has_effects(expr: &Expr) -> bool {
        super::cxx::has_effects(expr)
    }

    fn open(stmt: Stmt) -> Result<Parts<C>, Stmt> {
        let StmtKind::Directive(directive, Some(body)) = stmt.kind else { return Err(stmt) };
        Ok(Parts { shell: Shell::new(stmt.span), directive: *directive, body: as_block(*body) })
    }

    fn close(Parts { shell, directive, body }: Parts<C>) -> Stmt {
        let body = as_statement(body, Span::new(directive.span.end, shell.span.end));
        Stmt { kind: StmtKind::Directive(Box::new(directive), Some(Box::new(body))), span: shell.span }
    }

    fn each_block(stmt: &mut Stmt, visit: &mut dyn FnMut(&mut Vec<Stmt>)) {
        use StmtKind::*;
        let children: Vec<&mut Stmt> = match &mut stmt.kind {
            Block(body) => return visit(body),
            If(_, then, otherwise) => [Some(&mut **then), otherwise.as_deref_mut()].into_iter().flatten().collect(),
            While(_, body) | DoWhile(body, _) | Switch(_, body) | Case(_, _, body) => vec![body],
            Default(body) | Labelled(_, body) | Directive(_, Some(body)) => vec![body],
            For(parts) => vec![&mut parts.body],
            Unparsed(unparsed) => unparsed.inner.iter_mut().collect(),
            _ => Vec::new(),
        };
        for child in children {
            if let Block(body) = &mut child.kind {
                visit(body);
            } else {
                let (span, mut block) =
                    (child.span, vec![std::mem::replace(child, Stmt { kind: Empty, span: child.span })]);
                visit(&mut block);
                *child = as_statement(block, span);
            }
        }
    }

    fn walk(stmt: &Stmt, visit: &mut dyn FnMut(&Stmt)) {
        stmt.walk(&mut |inner| visit(inner));
    }

    fn sole_inner(stmt: &mut Stmt) -> Option<&mut Stmt> {
        let StmtKind::For(parts) = &mut stmt.kind else { return None };
        let mut inner = &mut parts.body;
        while matches!(inner.kind, StmtKind::Block(_)) {
            let StmtKind::Block(body) = &mut inner.kind else { return None };
            let mut active = body.iter_mut().filter(|it| !matches!(it.kind, StmtKind::Empty));
            inner = active.next().filter(|_| active.next().is_none())?;
        }
        Some(inner)
    }

    fn is_inert(stmt: &Stmt) -> bool {
        matches!(stmt.kind, StmtKind::Empty)
    }

    fn only_steers(stmt: &Stmt) -> bool {
        matches!(stmt.kind, StmtKind::For(_) | StmtKind::If(..) | StmtKind::Block(_))
    }

    fn gap_before(&self, stmt: &Stmt) -> Option<Span> {
        let mut has_label = false;
        stmt.walk(&mut |inner| has_label |= matches!(inner.kind, StmtKind::Labelled(..)));
        (!has_label).then_some(Span::new(stmt.span.start, stmt.span.start))
    }

    fn root(item: &Expr) -> Option<(Name, Span)> {
        Some((root_of(item)?.clone(), item.span))
    }

    fn name(name: &str, span: Span) -> Expr {
        Expr { kind: ExprKind::Name(name.into()), span }
    }

    fn integer(value: usize, span: Span) -> Expr {
        Expr { kind: ExprKind::Number(value.to_string().into()), span }
    }

    fn literal(expr: &Expr) -> Option<usize> {
        if let ExprKind::Number(text) = &expr.kind { text.parse().ok() } else { None }
    }

    fn private_item(item: &Expr) -> (Expr, bool) {
        (item.clone(), item.name().is_none())
    }
}

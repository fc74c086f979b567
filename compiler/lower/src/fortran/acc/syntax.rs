//! Fortran's tree, as the rewriting sees it.

use std::collections::HashSet;

use ompc_parse::Name;
use ompc_parse::directive::Clause;
use ompc_parse::fortran::Tree;
use ompc_parse::fortran::ast::{
    self, Construct, Directive, Expr, ExprKind, LoopControl, Specification, Stmt, StmtKind,
};
use ompc_source::Span;

use crate::acc::{Parts, Shell, Syntax};

pub struct Fortran<'t> {
    pub tree: &'t Tree,
    pub array_assignments: &'t HashSet<Span>,
}

pub fn statement(kind: StmtKind, span: Span) -> Stmt {
    Stmt { kind, label: None, name: None, span }
}

impl Fortran<'_> {
    /// Whether a statement of its own ends the construct.
    pub fn ends_apart(stmt: &Stmt) -> bool {
        stmt.blocks().into_iter().flatten().all(|inner| inner.span.end < stmt.span.end)
    }

    pub fn has_own_lines(&self, span: Span) -> bool {
        !self.tree.shares_first_line(span) && !self.tree.shares_last_line(span)
    }
}

impl Syntax for Fortran<'_> {
    type Stmt = Stmt;
    type Expr = Expr;

    fn span(stmt: &Stmt) -> Span {
        stmt.span
    }

    fn directive(stmt: &Stmt) -> Option<&Directive> {
        if let StmtKind::Directive(construct) = &stmt.kind { Some(&construct.directive) } else { None }
    }

    fn open(stmt: Stmt) -> Result<Parts<Self>, Stmt> {
        match stmt.kind {
            StmtKind::Directive(construct) if construct.body.is_some() && construct.detail.is_none() => {
                let Construct { directive, body, end, shared_label, .. } = *construct;
                Ok(Parts {
                    shell: Shell { span: stmt.span, end, shared_label },
                    directive,
                    body: body.unwrap_or_default(),
                })
            }
            _ => Err(stmt),
        }
    }

    fn close(Parts { shell: Shell { span, end, shared_label }, directive, body }: Parts<Self>) -> Stmt {
        let construct = Construct { directive, detail: None, body: Some(body), end, shared_label };
        statement(StmtKind::Directive(Box::new(construct)), span)
    }

    fn each_block(stmt: &mut Stmt, visit: &mut dyn FnMut(&mut Vec<Stmt>)) {
        stmt.blocks_mut().into_iter().for_each(visit);
    }

    fn walk(stmt: &Stmt, visit: &mut dyn FnMut(&Stmt)) {
        ast::walk(std::slice::from_ref(stmt), &mut |inner| visit(inner));
    }

    fn sole_inner(stmt: &mut Stmt) -> Option<&mut Stmt> {
        let StmtKind::Do(LoopControl::Counted(_), body) = &mut stmt.kind else { return None };
        let mut active = body.iter_mut().filter(|inner| !matches!(inner.kind, StmtKind::Continue));
        active.next().filter(|_| active.next().is_none())
    }

    fn is_inert(stmt: &Stmt) -> bool {
        match stmt.kind {
            StmtKind::Continue => stmt.label.is_none(),
            StmtKind::Specification(Specification::Format(_)) => true,
            _ => false,
        }
    }

    fn only_steers(stmt: &Stmt) -> bool {
        matches!(stmt.kind, StmtKind::Do(LoopControl::Counted(_), _) | StmtKind::If(_)) && Self::ends_apart(stmt)
    }

    fn gap_before(&self, stmt: &Stmt) -> Option<Span> {
        let (is_directive, own) = (Self::directive(stmt).is_some(), stmt.span.start);
        let start = if is_directive { own } else { self.tree.lines_at(own).start };
        (stmt.label.is_none() && self.has_own_lines(stmt.span)).then_some(Span::new(start, start))
    }

    fn root(item: &Expr) -> Option<(Name, Span)> {
        Some((item.root()?.clone(), item.span))
    }

    fn name(name: &str, span: Span) -> Expr {
        Expr { kind: ExprKind::Name(name.into()), span }
    }

    fn integer(value: usize, span: Span) -> Expr {
        Expr { kind: ExprKind::Integer(value as i128, None), span }
    }

    fn literal(expr: &Expr) -> Option<usize> {
        if let ExprKind::Integer(value, _) = expr.kind { value.try_into().ok() } else { None }
    }

    fn private_item(item: &Expr) -> (Expr, bool) {
        (if let ExprKind::Apply(whole, _) = &item.kind { (**whole).clone() } else { item.clone() }, false)
    }

    fn is_array_assignment(&self, stmt: &Stmt) -> bool {
        matches!(stmt.kind, StmtKind::Assign(..)) && self.array_assignments.contains(&stmt.span)
    }

    fn locality(stmt: &Stmt) -> Option<Vec<Clause<Expr>>> {
        if let StmtKind::Do(LoopControl::Concurrent(header), _) = &stmt.kind {
            Some(header.locality.clone())
        } else {
            None
        }
    }

    fn take_label(stmt: &mut Stmt) -> Option<(u32, Stmt)> {
        let (label, start) = (stmt.label.take()?, Span::new(stmt.span.start, stmt.span.start));
        Some((label, Stmt { label: Some(label), ..statement(StmtKind::Continue, start) }))
    }

    fn unfold(stmt: &mut Stmt, order: &[usize], enclose: &dyn Fn(Vec<Stmt>) -> Vec<Stmt>) -> Option<Stmt> {
        let StmtKind::Do(LoopControl::Concurrent(header), body) = &mut stmt.kind else { return None };
        let (header, span, mut body) = (header.clone(), stmt.span, enclose(std::mem::take(body)));
        if let Some(mask) = header.mask {
            // With the loop's span, the survey would take it for the loop.
            let own = mask.span;
            body = vec![statement(StmtKind::If(vec![(Some(mask), body)]), own)];
        }
        // CYCLE goes on with the innermost.
        let mut name = stmt.name.take();
        for &position in order {
            let control = LoopControl::Counted(Box::new(header.ranges[position].clone()));
            body = vec![Stmt { name: name.take(), ..statement(StmtKind::Do(control, body), span) }];
        }
        *stmt = Stmt { label: stmt.label, ..body.pop()? };
        let variables = header.ranges.iter().map(|range| &range.variable);
        let entity = |it: &Expr| ast::Entity {
            name: it.name().cloned().unwrap_or_default(),
            span: it.span,
            ..Default::default()
        };
        let (type_spec, entities) = (Some(header.type_spec?), variables.map(entity).collect());
        let declaration = ast::Declaration { type_spec, attributes: Vec::new(), entities };
        Some(statement(StmtKind::Specification(Specification::Declaration(declaration)), span))
    }

    fn declaring(mut declarations: Vec<Stmt>, stmt: Stmt) -> Stmt {
        if declarations.is_empty() {
            return stmt;
        }
        let span = stmt.span;
        declarations.push(stmt);
        statement(StmtKind::Block(declarations), span)
    }
}

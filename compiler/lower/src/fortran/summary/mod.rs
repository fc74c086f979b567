//! The summary of a Fortran file's procedures and statements, for the map checks.

mod expr;
mod variables;

use std::collections::{HashMap, HashSet};

use ompc_parse::Name;
use ompc_parse::fortran::ast::{self, Detail, ExprKind, LoopControl, LoopRange, StmtKind, UnitKind};
use ompc_source::Span;
use ompc_summary::*;

use super::Lowering;
use super::scope::{EntityId, Role, ScopeId as NameScope};
use super::types::Ty;
use crate::omp::summary::{Sketch, Summariser, summarise_directive};

struct Outline<'l, 'u, 'a> {
    lowering: &'l mut Lowering<'u, 'a>,
    sketch: Sketch,
    variables: HashMap<EntityId, Option<VariableId>>,
    /// The type and rank of each associate name.
    associates: HashMap<EntityId, (Option<Ty>, usize)>,
    /// The labels that something jumps to.
    targets: HashSet<u32>,
    /// Each open construct's name, the scope that EXIT leaves, and for a loop the one that CYCLE leaves.
    constructs: Vec<(Option<Name>, ScopeId, Option<ScopeId>)>,
}

pub fn summarise(lowering: &mut Lowering, units: &[NameScope]) -> Summary {
    let has_mappers = lowering
        .scopes
        .iter()
        .any(|scope| scope.declared.iter().any(|construct| matches!(construct.detail, Some(Detail::Mapper { .. }))));
    let sketch = Sketch::new(lowering.cx.unit.source, has_mappers);
    let (variables, associates) = (HashMap::new(), HashMap::new());
    let mut outline =
        Outline { lowering, sketch, variables, associates, targets: HashSet::new(), constructs: Vec::new() };
    units.iter().for_each(|&scope| outline.within(scope, |this| this.procedure(scope)));
    outline.sketch.finish()
}

impl<'a> Summariser<'a> for Outline<'_, '_, 'a> {
    type Expr = ast::Expr;
    type Body = &'a [ast::Stmt];

    fn sketch(&mut self) -> &mut Sketch {
        &mut self.sketch
    }

    fn value(&mut self, expr: &'a ast::Expr) -> Expr {
        self.expression(expr)
    }

    fn items(&mut self, item: &'a ast::Expr) -> Vec<(Access, String)> {
        if !matches!(item.kind, ExprKind::CommonBlock(_)) {
            return Vec::from_iter(
                self.designator(item).map(|found| (found.access, self.lowering.tree.text(item.span))),
            );
        }
        let members = self.lowering.listed_entities(item).unwrap_or_default();
        let members: Vec<VariableId> = members.into_iter().filter_map(|entity| self.variable(entity)).collect();
        members
            .into_iter()
            .map(|id| (self.sketch.whole(id, item.span), self.sketch.summary.variables[id].name.clone()))
            .collect()
    }

    fn body(&mut self, body: &'a [ast::Stmt]) -> Block {
        body.iter().flat_map(|stmt| self.labelled(stmt)).collect()
    }
}

impl<'a> Outline<'_, '_, 'a> {
    fn within<T>(&mut self, scope: NameScope, summarise: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.lowering.scope, scope);
        let result = summarise(self);
        self.lowering.scope = outer;
        result
    }

    fn procedure(&mut self, scope: NameScope) {
        let (statements, Some(unit)) = (self.lowering.scopes[scope].body, self.lowering.scopes[scope].unit) else {
            return;
        };
        let mut has_entry = false;
        ast::walk(statements, &mut |stmt| {
            has_entry |= matches!(stmt.kind, StmtKind::Specification(ast::Specification::Entry(_)))
        });
        self.targets = self.lowering.tree.jump_targets(statements);
        if has_entry || !matches!(unit.kind, UnitKind::Program | UnitKind::Subroutine | UnitKind::Function) {
            return;
        }
        let body = self.body(statements);
        let body = [self.declarations(scope), body].concat();
        let dummies = self
            .lowering
            .dummies_of(scope)
            .into_iter()
            .map(|dummy| self.variable(dummy).unwrap_or_else(|| self.placeholder()));
        let parameters = dummies.collect();
        let result = self.lowering.result_entity(scope).and_then(|result| self.variable(result));
        self.sketch.finish_procedure(
            self.lowering.link_name(scope),
            unit.kind == UnitKind::Program,
            parameters,
            result,
            body,
        );
    }

    fn labelled(&mut self, stmt: &'a ast::Stmt) -> Block {
        let is_target = stmt.label.is_some_and(|label| self.targets.contains(&label));
        self.sketch.has_gotos |= is_target;
        let mut block = Vec::from_iter(is_target.then_some(Stmt::Label));
        if stmt.name.is_some() && !matches!(stmt.kind, StmtKind::Do(..)) {
            let scope = self.sketch.new_scope();
            self.constructs.push((stmt.name.clone(), scope, None));
            block.push(Stmt::Scope(scope, self.statement(stmt)));
            self.constructs.pop();
        } else {
            block.extend(self.statement(stmt));
        }
        block
    }

    fn statement(&mut self, stmt: &'a ast::Stmt) -> Block {
        let span = stmt.span;
        vec![match &stmt.kind {
            StmtKind::Specification(_) | StmtKind::Continue => return Vec::new(),
            StmtKind::Assign(target, value) => return self.assignment(target, value),
            StmtKind::PointerAssign(pointer, target) => return self.association(pointer, target),
            StmtKind::If(arms) => {
                return self.branches(arms.iter().map(|(condition, body)| (condition.as_ref(), body)), false);
            }
            StmtKind::Where(arms) => return self.branches(arms.iter().map(|(mask, body)| (mask.as_ref(), body)), true),
            StmtKind::Select(value, cases) => return self.select(value, cases),
            StmtKind::Do(control, body) => return self.do_loop(stmt.name.clone(), control, body),
            StmtKind::Forall(ranges, mask, body) => return self.nest(ranges, mask.as_ref(), |this| this.body(body)),
            StmtKind::Associate(pairs, body) => return self.associate(pairs, body),
            StmtKind::Block(body) => {
                let scope = self.lowering.construct_scope();
                self.lowering.gather(scope, body);
                return self.within(scope, |this| {
                    let body = this.body(body);
                    [this.declarations(scope), body].concat()
                });
            }
            StmtKind::Call(callee, arguments) => Stmt::Evaluate(self.reference(callee, arguments, false, span)),
            StmtKind::Goto(_) => Stmt::Goto,
            StmtKind::ComputedGoto(_, value) => {
                Stmt::If(Expr::Unknown(vec![self.value(value)]), vec![Stmt::Goto], Vec::new())
            }
            StmtKind::ArithmeticIf(value, _) => return vec![Stmt::Evaluate(self.value(value)), Stmt::Goto],
            StmtKind::Cycle(name) | StmtKind::Exit(name) => {
                let is_meant = |(own, _, iteration): &&(_, _, Option<_>)| {
                    if name.is_some() { own == name } else { iteration.is_some() }
                };
                let construct = self.constructs.iter().rfind(is_meant);
                let cycles = matches!(stmt.kind, StmtKind::Cycle(_));
                construct
                    .and_then(|&(_, whole, iteration)| if cycles { iteration } else { Some(whole) })
                    .map_or(Stmt::Goto, Stmt::Leave)
            }
            StmtKind::Return(_) => Stmt::Return(None),
            StmtKind::Stop { code, .. } => {
                return code.iter().map(|code| Stmt::Evaluate(self.value(code))).chain([Stmt::Stop]).collect();
            }
            StmtKind::Write(write) => return write.items.iter().map(|item| Stmt::Evaluate(self.value(item))).collect(),
            StmtKind::Allocate(arguments) => return self.allocate(arguments),
            StmtKind::Deallocate(arguments) | StmtKind::Nullify(arguments) => {
                return self.release(arguments, matches!(stmt.kind, StmtKind::Deallocate(_)));
            }
            // A metadirective may stand for any directive.
            StmtKind::Directive(construct) if matches!(construct.detail, Some(Detail::Choices(_))) => {
                Stmt::Evaluate(self.unreadable(span))
            }
            StmtKind::Directive(construct) => {
                return summarise_directive(self, &construct.directive, construct.body.as_deref());
            }
            StmtKind::HostOnly { fault, body, .. } if body.is_empty() && fault.name == "unsupported" => {
                return self.file_statement(span);
            }
            StmtKind::HostOnly { fault, names, body } => {
                let effect = Stmt::Evaluate(self.unreadable(span));
                let scope = self.lowering.construct_scope();
                names
                    .iter()
                    .for_each(|name| self.lowering.local_entity(scope, name, span).role = Role::Broken(fault.clone()));
                // The arms of a construct that was not read may exclude each other.
                let arms = self.within(scope, |this| {
                    body.iter().map(|stmt| Stmt::If(Expr::UNKNOWN, this.labelled(stmt), Vec::new())).collect()
                });
                return [vec![effect.clone()], arms, vec![effect]].concat();
            }
        }]
    }

    fn branches(
        &mut self,
        arms: impl Iterator<Item = (Option<&'a ast::Expr>, &'a Vec<ast::Stmt>)>,
        are_masks: bool,
    ) -> Block {
        let arms: Vec<_> =
            arms.map(|(condition, body)| (condition.map(|condition| self.value(condition)), self.body(body))).collect();
        arms.into_iter().rfold(Vec::new(), |otherwise, (condition, body)| match condition {
            Some(mask) if are_masks => vec![Stmt::If(Expr::Unknown(vec![mask]), body, otherwise)],
            Some(condition) => vec![Stmt::If(condition, body, otherwise)],
            None => body,
        })
    }

    fn select(&mut self, value: &'a ast::Expr, cases: &'a [(Vec<ast::Expr>, Vec<ast::Stmt>)]) -> Block {
        let (value, default) = (self.value(value), cases.iter().find(|(values, _)| values.is_empty()));
        let mut block = default.map_or(Vec::new(), |(_, body)| self.body(body));
        for (values, body) in cases.iter().rev().filter(|(values, _)| !values.is_empty()) {
            let tests = values.iter().map(|own| value.clone().with(Operator::Equal, self.value(own)));
            let condition = tests.fold(Expr::Integer(0), |any, test| any.with(Operator::Or, test));
            block = vec![Stmt::If(condition, self.body(body), block)];
        }
        block
    }

    fn do_loop(&mut self, name: Option<Name>, control: &'a LoopControl, body: &'a [ast::Stmt]) -> Block {
        let (whole, iteration) = (self.sketch.new_scope(), self.sketch.new_scope());
        self.constructs.push((name, whole, Some(iteration)));
        let body = |this: &mut Self| vec![Stmt::Scope(iteration, this.body(body))];
        let endless = |body| vec![Stmt::Loop(Box::new(Loop { counter: None, body }))];
        let block = match control {
            LoopControl::Forever => endless(body(self)),
            LoopControl::While(condition) => {
                let test = Stmt::If(self.value(condition), Vec::new(), vec![Stmt::Leave(whole)]);
                endless([vec![test], body(self)].concat())
            }
            LoopControl::Counted(range) => self.counted(range, body),
            LoopControl::Concurrent(header) => self.nest(&header.ranges, header.mask.as_ref(), body),
        };
        self.constructs.pop();
        vec![Stmt::Scope(whole, block)]
    }

    fn counted(&mut self, range: &'a LoopRange, body: impl FnOnce(&mut Self) -> Block) -> Block {
        let (first, last) = (self.value(&range.first), self.value(&range.last));
        let step = range.step.as_ref().map_or(Expr::Integer(1), |step| self.value(step));
        let variable =
            self.designator(&range.variable).map(|found| found.access).filter(|access| access.class == Class::Integer);
        let counter = variable.clone().map(|access| Counter { variable: access.place, last, step });
        let start = variable.map(|access| Stmt::Evaluate(access.assign(first)));
        start.into_iter().chain([Stmt::Loop(Box::new(Loop { counter, body: body(self) }))]).collect()
    }

    /// Loops whose variables are their own.
    fn nest(
        &mut self,
        ranges: &'a [LoopRange],
        mask: Option<&'a ast::Expr>,
        body: impl FnOnce(&mut Self) -> Block,
    ) -> Block {
        let mut block = body(self);
        if let Some(mask) = mask {
            block = vec![Stmt::If(self.value(mask), block, Vec::new())];
        }
        for range in ranges {
            let own = self.designator(&range.variable).and_then(|found| found.access.place.root());
            block = vec![Stmt::Private(Vec::from_iter(own.map(|id| (id, false))), self.counted(range, |_| block))];
        }
        block
    }

    /// The variables that the text of a statement names, and whether each stands there whole, outside any brackets.
    fn mentioned(&mut self, span: Span) -> Vec<(Access, bool)> {
        let text = self.lowering.cx.unit.source.slice(span).to_ascii_lowercase();
        let (mut found, mut depth) = (Vec::new(), 0);
        for piece in text.split_inclusive(|c| !ompc_source::is_name_character(c)) {
            let word = piece.trim_end_matches(|c| !ompc_source::is_name_character(c));
            if let Some(id) = self.lowering.lookup(word).and_then(|entity| self.variable(entity)) {
                found.push((self.sketch.whole(id, span), depth == 0 && !piece.ends_with(['(', '%', '\'', '"'])));
            }
            depth += i32::from(piece.ends_with('(')) - i32::from(piece.ends_with(')'));
        }
        found
    }

    fn unreadable(&mut self, span: Span) -> Expr {
        let named = self
            .mentioned(span)
            .into_iter()
            .filter_map(|(access, _)| Some(Place::Variable(access.place.root()?).address()));
        let arguments = named.map(|value| Argument { keyword: None, value, is_input: false, span }).collect();
        Expr::Call(Box::new(Call { name: String::new(), callee: Callee::Unknown, arguments, span }))
    }

    /// READ, OPEN and the like, of which only the text is known.
    fn file_statement(&mut self, span: Span) -> Block {
        let text = self.lowering.tree.text(span).replace(' ', "");
        let effect = |(access, is_whole): (Access, bool)| match is_whole {
            true if text.starts_with("write(") => Stmt::Evaluate(access.load()),
            true if text.starts_with("read(") => Stmt::Evaluate(access.assign(Expr::UNKNOWN)),
            _ => Stmt::Blur(access.place),
        };
        self.mentioned(span).into_iter().map(effect).collect()
    }
}

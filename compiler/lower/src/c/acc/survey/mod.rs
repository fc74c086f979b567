//! Records what C functions read and write.

mod expr;

use std::collections::HashMap;

use ompc_dependence::*;
use ompc_parse::Name;
use ompc_parse::c::ast::{self, Derived, Expr, ExprKind, Item, Stmt, StmtKind, StorageClass};
use ompc_parse::directive::{Acc, Leaf};
use ompc_source::Span;

use crate::COptions;
use crate::acc::{Recorder, Survey, host_operands};
use crate::c::types::{Kind, Length, Rank, Ty};
use crate::c::{Lowering, Residence, Scope, Symbol};
use crate::unit::Unit;

struct Surveyor<'u, 'a> {
    lowering: Lowering<'u, 'a>,
    record: Recorder,
    /// Beside the lowering's scopes.
    scopes: Vec<HashMap<Name, VariableId>>,
    /// The parameters that the function never assigns.
    incoming: Vec<VariableId>,
    /// The open loops; `None` for a `switch`.
    breaks: Vec<Option<OpenLoop<'a>>>,
}

#[derive(Clone, Copy)]
struct OpenLoop<'a> {
    span: Span,
    /// What follows its body in each iteration.
    ending: Option<&'a Expr>,
    /// How many scopes are open there.
    depth: usize,
}

struct Place {
    root: (VariableId, Span),
    path: Vec<Step>,
    ty: Ty,
}

pub fn has_directives(text: &str) -> bool {
    text.contains("#pragma acc") || text.contains("#pragma omp")
}

pub fn of<'a>(scratch: &mut Unit<'a>, tree: &'a ast::Unit, options: COptions) -> Survey {
    let (source, mut lowering) = (scratch.source, Lowering::new(scratch, tree, options));
    lowering.declare_file();
    let (record, incoming, breaks) = Default::default();
    let mut surveyor = Surveyor { lowering, record, scopes: vec![HashMap::new()], incoming, breaks };
    for item in &tree.items {
        if let Item::Function(function) = item
            && has_directives(source.slice(function.body.span))
        {
            let body = surveyor.captured(|this| this.scoped(|this| this.function(function)));
            surveyor.record.survey.add_procedure(body);
        }
    }
    surveyor.record.survey
}

fn is_wide_integer(ty: &Ty) -> bool {
    matches!(ty.kind(), Kind::Integer(rank, _) if *rank >= Rank::Int)
}

impl<'a> Surveyor<'_, 'a> {
    fn scoped(&mut self, record: impl FnOnce(&mut Self)) {
        self.scopes.push(HashMap::new());
        self.lowering.scopes.push(Scope::default());
        record(self);
        self.lowering.scopes.pop();
        self.scopes.pop();
    }

    fn captured(&mut self, record: impl FnOnce(&mut Self)) -> Block {
        let outer = std::mem::take(&mut self.record.block);
        record(self);
        std::mem::replace(&mut self.record.block, outer)
    }

    fn perhaps(&mut self, record: impl FnOnce(&mut Self)) {
        let arm = self.captured(record);
        self.record.block.push(Node::Branch(vec![arm, Vec::new()]));
    }

    fn add(&mut self, name: &Name, ty: &Ty, is_local: bool, scope: usize) -> VariableId {
        // What a reference names is also something else's.
        let is_local = is_local && ty.reference.is_none();
        let class = match ty.kind() {
            Kind::Pointer(_) => Class::Pointer,
            Kind::Array(_, length) if !matches!(length, Length::Unknown) && ty.innermost().is_arithmetic() => {
                Class::Array
            }
            _ if ty.is_arithmetic() && ty.is_volatile => Class::UnsteadyScalar,
            _ if ty.is_arithmetic() => Class::Scalar,
            _ => Class::Other,
        };
        let is_resident =
            scope == 0 && self.lowering.globals.get(name).is_some_and(|it| it.residence != Residence::Host);
        let alias = match ty.reference {
            Some(_) => Alias::References,
            // Nothing may change a constant, so its other names do not matter.
            None if is_local || ty.is_const && class == Class::Scalar => Alias::Nothing,
            None => Alias::Pointers,
        };
        let (block, number) = (None, number_of(ty));
        let id =
            self.record.add(Variable { name: name.to_string(), class, alias, is_local, is_resident, block, number });
        self.scopes[scope].insert(name.clone(), id);
        id
    }

    fn variable(&mut self, name: &Name) -> Option<(VariableId, Ty)> {
        match self.lowering.lookup(name)?.clone() {
            Symbol::Host { ty, .. } => Some((*self.scopes.iter().rev().find_map(|scope| scope.get(name))?, ty)),
            Symbol::Global => {
                let ty = self.lowering.globals.get(name)?.ty.clone();
                Some((self.scopes[0].get(name).copied().unwrap_or_else(|| self.add(name, &ty, false, 0)), ty))
            }
            _ => None,
        }
    }

    fn function(&mut self, function: &'a ast::Function) {
        let Some(Derived::Function { params, .. }) = function.declaration.declarators[0].derived.last() else { return };
        let mut assigned = Vec::new();
        function.body.walk_exprs(&mut |expr| {
            if let ExprKind::Assign(_, target, _) | ExprKind::Prefix("&", target) = &expr.kind {
                assigned.extend(target.name());
            }
        });
        for (name, param) in params.iter().filter_map(|param| Some((param.declarator.name.as_ref()?, param))) {
            let ty = self.lowering.dry_run(|lowering| lowering.parameter_type(param)).unwrap_or(Ty::void());
            self.lowering.define(name, Symbol::Host { ty: ty.clone(), is_register: false, constant: None });
            let id = self.add(name, &ty, true, self.scopes.len() - 1);
            self.incoming.extend((!assigned.contains(&name)).then_some(id));
        }
        self.statement(&function.body);
    }

    fn statement(&mut self, stmt: &'a Stmt) {
        if let StmtKind::Directive(directive, _) = &stmt.kind {
            host_operands(directive).for_each(|operand| operand.walk(&mut |part| self.read_by_clause(part)));
        }
        let effects = self.captured(|this| this.effects(stmt));
        self.record.block.push(Node::Statement(stmt.span, effects));
    }

    fn read_by_clause(&mut self, part: &Expr) {
        let found = part.name().and_then(|name| self.variable(name));
        if let Some((id, _)) = found.filter(|found| self.record.survey.variables[found.0].class.is_scalar()) {
            self.record.access((id, part.span), Vec::new(), Mode::Read, part.span);
        }
    }

    fn effects(&mut self, stmt: &'a Stmt) {
        let span = stmt.span;
        match &stmt.kind {
            StmtKind::Empty => {}
            StmtKind::Expr(expr) if self.update(expr).is_some() => {}
            StmtKind::Expr(expr) => _ = self.value(expr),
            StmtKind::Declaration(declaration) => self.declaration(declaration),
            StmtKind::Block(body) => self.scoped(|this| body.iter().for_each(|inner| this.statement(inner))),
            StmtKind::If(test, then, None) if self.extreme(test, then).is_some() => {}
            StmtKind::If(test, then, otherwise) => {
                self.value(test);
                let arms = [Some(then), otherwise.as_ref()];
                let arms = arms.map(|arm| self.captured(|this| arm.into_iter().for_each(|it| this.statement(it))));
                self.record.block.push(Node::Branch(arms.into()));
            }
            StmtKind::While(test, body) => self.repeat(span, Vec::new(), body, &[test], None),
            StmtKind::DoWhile(body, test) => self.repeat(span, Vec::new(), body, &[], Some(test)),
            StmtKind::For(parts) => self.scoped(|this| this.for_loop(parts, span)),
            StmtKind::Switch(value, body) => {
                self.value(value);
                self.breaks.push(None);
                self.perhaps(|this| this.statement(body));
                self.breaks.pop();
                self.record.block.push(Node::Label);
            }
            StmtKind::Case(.., inner) | StmtKind::Default(inner) | StmtKind::Labelled(_, inner) => {
                self.record.block.push(Node::Label);
                self.statement(inner);
            }
            StmtKind::Break => {
                let from = self.breaks.last().copied().flatten();
                self.record.block.extend(from.map(|from| Node::Leave { from: from.span, ends_loop: true, span }));
            }
            StmtKind::Continue => {
                let Some(&from) = self.breaks.iter().rev().flatten().next() else { return };
                self.end_iteration(from);
                self.record.block.push(Node::Leave { from: from.span, ends_loop: false, span });
            }
            StmtKind::Goto(_) => self.record.block.push(Node::Goto(span)),
            StmtKind::Return(value) => {
                value.iter().for_each(|value| _ = self.value(value));
                self.record.block.push(Node::Goto(span));
            }
            StmtKind::Directive(directive, body) => {
                let was_atomic = std::mem::replace(&mut self.record.is_atomic, directive.has(Leaf::Atomic));
                body.iter().for_each(|body| self.statement(body));
                self.record.is_atomic = was_atomic;
                self.record.block.extend((directive.acc == Some(Acc::Kernels)).then_some(Node::EndOfKernels));
            }
            StmtKind::Unsupported(_) => self.unreadable(span),
            StmtKind::Unparsed(unparsed) => {
                self.unreadable(span);
                // A lambda may run at any time, and a loop many times.
                self.record.block.extend((!unparsed.inner.is_empty()).then_some(Node::Label));
                unparsed.inner.iter().for_each(|inner| self.repeat(inner.span, Vec::new(), inner, &[], None));
            }
        }
    }

    fn let_escape(&mut self, id: VariableId) {
        let alias = &mut self.record.survey.variables[id].alias;
        if *alias == Alias::Nothing {
            *alias = Alias::Pointers;
        }
    }

    fn unreadable(&mut self, span: Span) {
        let text = self.lowering.text(span).to_string();
        for word in text.split(|c| !ompc_source::is_name_character(c)) {
            if let Some((id, _)) = self.variable(&word.into()) {
                self.let_escape(id);
            }
        }
        self.record.block.push(Node::Opaque(span));
    }

    fn lengths(&mut self, declarator: &'a ast::Declarator) {
        for derived in &declarator.derived {
            if let Derived::Array(Some(length)) = derived {
                self.value(length);
            }
        }
    }

    fn declaration(&mut self, declaration: &'a ast::Declaration) {
        self.lowering.host_declaration(declaration);
        for declarator in &declaration.declarators {
            self.lengths(declarator);
            let symbol = declarator.name.as_ref().and_then(|name| Some((name, self.lowering.lookup(name)?.clone())));
            let Some((name, Symbol::Host { ty, .. })) = symbol else {
                self.record.block.extend(declarator.initializer.as_ref().map(|_| Node::Opaque(declarator.span)));
                continue;
            };
            if ty.reference.is_some() {
                declarator.initializer.iter().for_each(|initializer| _ = self.initializer(initializer, &Ty::void()));
                self.unreadable(declarator.whole_span());
                match declarator.initializer.as_ref().filter(|_| !ty.is_const) {
                    Some(ast::Initializer::Expr(value)) => self.bind_scalars(value),
                    Some(ast::Initializer::List(entries, _))
                        if let [(_, ast::Initializer::Expr(value))] = &entries[..] =>
                    {
                        self.bind_scalars(value)
                    }
                    _ => {}
                }
            }
            let is_local = declaration.specifiers.storage != StorageClass::Static && ty.reference.is_none();
            let id = self.add(name, &ty, is_local, self.scopes.len() - 1);
            self.record.block.extend((is_local || ty.reference.is_some()).then_some(Node::Declare(id)));
            if let Some(initializer) = declarator.initializer.as_ref().filter(|_| is_local) {
                let value = self.initializer(initializer, &ty);
                self.record.access((id, declarator.span), Vec::new(), Mode::Write(value), declarator.span);
            }
        }
    }

    fn initializer(&mut self, initializer: &'a ast::Initializer, ty: &Ty) -> Option<Polynomial> {
        match initializer {
            ast::Initializer::Expr(value) => {
                self.value(value).filter(|_| is_wide_integer(ty) && self.is_integer(value))
            }
            ast::Initializer::List(entries, _) => {
                entries.iter().filter_map(|(_, it)| self.initializer(it, &Ty::void())).last()
            }
        }
    }

    fn is_integer(&mut self, expr: &'a Expr) -> bool {
        self.lowering.type_of(expr).is_ok_and(|ty| ty.is_integer())
    }

    fn for_loop(&mut self, parts: &'a ast::For, span: Span) {
        self.effects(&parts.init);
        let first = self.record.block.len();
        let Some((counter, bounds)) = self.counter(parts) else {
            self.record.block.truncate(first);
            return self.repeat(span, Vec::new(), &parts.body, &Vec::from_iter(&parts.condition), parts.step.as_ref());
        };
        self.repeat(span, vec![counter], &parts.body, &bounds, None);
    }

    /// With the expressions that each iteration evaluates again. The loop's first statement has been recorded.
    fn counter(&mut self, parts: &'a ast::For) -> Option<(Counter, Vec<&'a Expr>)> {
        let ExprKind::Binary(relation @ ("<" | "<=" | ">" | ">="), own, limit) = &parts.condition.as_ref()?.kind else {
            return None;
        };
        let (variable, ty) =
            self.variable(own.name()?).filter(|(_, ty)| is_wide_integer(ty) && self.is_integer(limit))?;
        let sets = |access: &Access| access.variable == variable && access.path.is_empty();
        let is_single = matches!(&parts.init.kind, StmtKind::Expr(Expr { kind: ExprKind::Assign(None, ..), .. }))
            || matches!(&parts.init.kind, StmtKind::Declaration(it) if it.declarators.len() == 1);
        let Some(Node::Access(start @ Access { mode: Mode::Write(first), .. })) = self.record.block.last() else {
            return None;
        };
        let first = (sets(start) && is_single && !ty.is_volatile).then(|| first.clone())?;
        let (operator, step) = match &parts.step.as_ref()?.kind {
            ExprKind::Prefix(operator @ ("++" | "--"), it) | ExprKind::Postfix(operator, it)
                if it.name() == own.name() =>
            {
                (operator, None)
            }
            ExprKind::Assign(Some(operator @ ("+" | "-")), it, step) if it.name() == own.name() => {
                (operator, Some(&**step))
            }
            _ => return None,
        };
        let (rises, controls) = (relation.starts_with('<'), self.record.block.len());
        let short_by = Polynomial::from(if relation.ends_with('=') {
            0
        } else if rises {
            1
        } else {
            -1
        });
        let last = self.value(limit).and_then(|limit| limit.with("-", &short_by));
        let is_negative = step.and_then(|step| self.value(step)?.constant()).is_some_and(|step| step < 0);
        // A counter that moves away from its limit ends the loop by wrapping round.
        if (operator.starts_with('+') != is_negative) != rises || self.record.read_since(controls).contains(&variable) {
            return None;
        }
        let range = first.zip(last).map(|(first, last)| if rises { [first, last] } else { [last, first] });
        Some((Counter { variable, range, span: own.span }, [&**limit].into_iter().chain(step).collect()))
    }

    fn end_iteration(&mut self, OpenLoop { ending, depth, .. }: OpenLoop<'a>) {
        let inner = (self.scopes.split_off(depth), self.lowering.scopes.split_off(depth));
        ending.into_iter().for_each(|ending| _ = self.value(ending));
        self.scopes.extend(inner.0);
        self.lowering.scopes.extend(inner.1);
    }

    /// Each iteration evaluates `controls` before its body, and `ending` after.
    fn repeat(
        &mut self,
        span: Span,
        counters: Vec<Counter>,
        body: &'a Stmt,
        controls: &[&'a Expr],
        ending: Option<&'a Expr>,
    ) {
        let mut bounds_read = self.record.read_since(0);
        bounds_read.retain(|id| counters.iter().all(|counter| counter.variable != *id));
        let open = OpenLoop { span, ending, depth: self.scopes.len() };
        self.breaks.push(Some(open));
        let body = self.captured(|this| {
            this.perhaps(|this| controls.iter().for_each(|control| _ = this.value(control)));
            this.statement(body);
            this.end_iteration(open);
        });
        self.breaks.pop();
        self.record.block.push(Node::Loop(Loop { counters, bounds_read, rereads_bounds: true, body, span }));
    }
}

/// Characters are left out, since they may be the bytes of anything.
fn number_of(ty: &Ty) -> Option<Number> {
    match ty.kind() {
        Kind::Float(part) | Kind::Complex(part) => Some(Number { is_real: true, bytes: part.size() }),
        Kind::Integer(..) => Some(Number { is_real: false, bytes: ty.scalar()?.size() }).filter(|it| it.bytes > 1),
        _ => None,
    }
}

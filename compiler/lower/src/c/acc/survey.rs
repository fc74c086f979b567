//! Records what C functions read and write.

use std::collections::HashMap;

use ompc_dependence::*;
use ompc_ir::MathFn;
use ompc_parse::Name;
use ompc_parse::c::ast::{self, Derived, Expr, ExprKind, Item, Stmt, StmtKind, StorageClass};
use ompc_parse::directive::{Acc, Leaf};
use ompc_source::Span;

use crate::COptions;
use crate::acc::{Recorder, Survey};
use crate::c::expr::find_member;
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
    breaks: Vec<Option<Span>>,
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
        let alias = if is_local { Alias::Nothing } else { Alias::Pointers };
        let id = self.record.add(Variable { name: name.to_string(), class, alias, is_local, is_resident, block: None });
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
        let effects = self.captured(|this| this.effects(stmt));
        self.record.block.push(Node::Statement(stmt.span, effects));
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
            StmtKind::While(test, body) | StmtKind::DoWhile(body, test) => self.repeat(span, Vec::new(), body, &[test]),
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
                self.record.block.extend(from.map(|from| Node::Leave { from, ends_loop: true, span }));
            }
            StmtKind::Continue => {
                let from = self.breaks.iter().rev().flatten().next();
                self.record.block.extend(from.map(|&from| Node::Leave { from, ends_loop: false, span }));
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
            StmtKind::Unsupported(_) | StmtKind::Unparsed(_) => self.unreadable(span),
        }
    }

    fn unreadable(&mut self, span: Span) {
        let text = self.lowering.text(span).to_string();
        for word in text.split(|c: char| !c.is_alphanumeric() && c != '_') {
            if let Some((id, _)) = self.variable(&word.into()) {
                self.record.survey.variables[id].alias = Alias::Pointers;
            }
        }
        self.record.block.push(Node::Opaque(span));
    }

    fn declaration(&mut self, declaration: &'a ast::Declaration) {
        self.lowering.host_declaration(declaration);
        for declarator in &declaration.declarators {
            for derived in &declarator.derived {
                if let Derived::Array(Some(length)) = derived {
                    self.value(length);
                }
            }
            let symbol = declarator.name.as_ref().and_then(|name| Some((name, self.lowering.lookup(name)?.clone())));
            let Some((name, Symbol::Host { ty, .. })) = symbol else {
                self.record.block.extend(declarator.initializer.as_ref().map(|_| Node::Opaque(declarator.span)));
                continue;
            };
            let is_local = declaration.specifiers.storage != StorageClass::Static;
            let id = self.add(name, &ty, is_local, self.scopes.len() - 1);
            self.record.block.extend(is_local.then_some(Node::Declare(id)));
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
            return self.repeat(
                span,
                Vec::new(),
                &parts.body,
                &parts.condition.iter().chain(&parts.step).collect::<Vec<_>>(),
            );
        };
        self.repeat(span, vec![counter], &parts.body, &bounds);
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

    fn repeat(&mut self, span: Span, counters: Vec<Counter>, body: &'a Stmt, controls: &[&'a Expr]) {
        let mut bounds_read = self.record.read_since(0);
        bounds_read.retain(|id| counters.iter().all(|counter| counter.variable != *id));
        self.breaks.push(Some(span));
        let body = self.captured(|this| {
            this.perhaps(|this| controls.iter().for_each(|control| _ = this.value(control)));
            this.statement(body);
        });
        self.breaks.pop();
        self.record.block.push(Node::Loop(Loop { counters, bounds_read, body, span }));
    }

    fn spelling(&self, expr: &Expr) -> String {
        self.lowering.spelling(expr)
    }

    /// Records a statement that combines a scalar with something, as a reduction may.
    fn update(&mut self, expr: &'a Expr) -> Option<()> {
        let (target, operator, operands) = match &expr.kind {
            ExprKind::Prefix("++" | "--", target) | ExprKind::Postfix(_, target) => (target, "+", Vec::new()),
            ExprKind::Assign(Some(operator), target, value) => (target, *operator, vec![&**value]),
            ExprKind::Assign(None, target, value) => {
                let (operator, operands) = self.combination(target.name()?, value)?;
                (target, operator, operands)
            }
            _ => return None,
        };
        self.reduce(target, operator, &operands, expr.span)
    }

    /// The operator and the other operands, if `value` combines the variable with them.
    fn combination(&self, name: &Name, value: &'a Expr) -> Option<(&'static str, Vec<&'a Expr>)> {
        let is_own = |expr: &Expr| expr.name() == Some(name);
        let family = |operator: &'static str| if operator == "-" { "+" } else { operator };
        match &value.kind {
            ExprKind::Binary(operator, own, other) if is_own(own) => Some((family(operator), vec![other])),
            ExprKind::Binary(operator, other, own) if is_own(own) && *operator != "-" => Some((operator, vec![other])),
            ExprKind::Binary(operator, left, other) => {
                let (inner, others) = self.combination(name, left).filter(|(inner, _)| *inner == family(operator))?;
                Some((inner, [others, vec![other]].concat()))
            }
            ExprKind::Call(callee, args)
                if let [a, b] = &args[..]
                    && is_own(a) != is_own(b) =>
            {
                let operator = ["max", "min"].into_iter().find(|it| {
                    callee.name().is_some_and(|name| name.trim_matches('f') == *it && name.starts_with('f'))
                })?;
                Some((operator, vec![if is_own(a) { b } else { a }]))
            }
            ExprKind::Conditional(test, Some(then), otherwise) if is_own(then) != is_own(otherwise) => {
                let (other, operator) = (if is_own(then) { otherwise } else { then }, ["max", "min"]);
                Some((operator[usize::from(self.exceeds(test, other, name)? == is_own(then))], vec![other]))
            }
            _ => None,
        }
    }

    /// Whether `test` holds where `other` is greater than the variable, if it compares the two.
    fn exceeds(&self, test: &Expr, other: &Expr, name: &Name) -> Option<bool> {
        let ExprKind::Binary(relation @ ("<" | "<=" | ">" | ">="), left, right) = &test.kind else { return None };
        let (own, compared) = if right.name() == Some(name) { (right, left) } else { (left, right) };
        (own.name() == Some(name) && self.spelling(compared) == self.spelling(other))
            .then(|| relation.starts_with('>') == (right.name() == Some(name)))
    }

    /// Records `if (x > most) most = x;`
    fn extreme(&mut self, test: &'a Expr, then: &'a Stmt) -> Option<()> {
        let StmtKind::Expr(Expr { kind: ExprKind::Assign(None, target, value), span }) = &then.unbraced().kind else {
            return None;
        };
        let operator = if self.exceeds(test, value, target.name()?)? { "max" } else { "min" };
        self.reduce(target, operator, &[value], *span)
    }

    fn reduce(&mut self, target: &'a Expr, operator: &'static str, operands: &[&'a Expr], span: Span) -> Option<()> {
        let (id, ty) = self.variable(target.name()?)?;
        let operator = if operator == "-" { "+" } else { operator };
        let is_logical = matches!(operator, "&&" | "||");
        let is_exact = ty.is_arithmetic() && !ty.is_integer()
            || is_wide_integer(&ty) && operands.iter().all(|it| self.is_integer(it));
        if !(is_exact && matches!(operator, "+" | "*" | "&" | "|" | "^" | "max" | "min")
            || is_logical && ty.is_integer())
        {
            return None;
        }
        let effects = self.captured(|this| operands.iter().for_each(|operand| _ = this.value(operand)));
        // How often an operand of `&&` is evaluated depends on the order.
        let is_conditional = is_logical || matches!(operator, "max" | "min");
        if is_conditional && accesses(&effects).iter().any(|access| access.writes()) {
            return None;
        }
        self.record.block.extend(effects);
        self.record.access((id, target.span), Vec::new(), Mode::Update(operator), span);
        Some(())
    }

    fn element(&mut self, base: &'a Expr, index: Option<Polynomial>) -> Option<Place> {
        if let ExprKind::Binary("+", pointer, distance) = &base.kind {
            let distance = self.value(distance);
            return self.element(pointer, index.zip(distance).and_then(|(a, b)| a.with("+", &b)));
        }
        let Place { root, mut path, ty } = self.place(base)?;
        let ty = match ty.kind() {
            Kind::Array(element, _) => element.clone(),
            Kind::Pointer(element) => {
                let is_incoming = self.incoming.contains(&root.0) && path.is_empty();
                self.record.access(root, path.clone(), Mode::Read, base.span);
                path.push(Step::Follow(match () {
                    () if ty.is_restrict => Pointer::Restricted,
                    () if is_incoming => Pointer::Incoming,
                    () => Pointer::Any,
                }));
                element.clone()
            }
            _ => return self.opaque(base.span),
        };
        path.push(Step::Index(index));
        Some(Place { root, path, ty })
    }

    fn opaque<T>(&mut self, span: Span) -> Option<T> {
        self.unreadable(span);
        None
    }

    fn place(&mut self, expr: &'a Expr) -> Option<Place> {
        match &expr.kind {
            ExprKind::Name(name) if let Some((id, ty)) = self.variable(name) => {
                Some(Place { root: (id, expr.span), path: Vec::new(), ty })
            }
            ExprKind::Index(base, index) => {
                let index = self.value(index);
                self.element(base, index)
            }
            ExprKind::Prefix("*", pointer) => self.element(pointer, Some(0.into())),
            ExprKind::Member { base, name, arrow } => {
                let mut owner = if *arrow { self.element(base, Some(0.into())) } else { self.place(base) }?;
                let Ok(member) = find_member(&owner.ty, name, expr.span) else { return self.opaque(expr.span) };
                let Kind::Record(record) = owner.ty.kind() else { return self.opaque(expr.span) };
                let is_own =
                    record.layout(expr.span).is_ok_and(|it| it.members.iter().any(|it| it.name.as_ref() == Some(name)));
                let is_apart = is_own && !record.is_union && member.bits.is_none();
                owner.path.push(Step::Member(if is_apart { name.to_string() } else { String::new() }));
                Some(Place { ty: member.ty, ..owner })
            }
            ExprKind::Name(_) => self.opaque(expr.span),
            _ => {
                self.value(expr);
                self.opaque(expr.span)
            }
        }
    }

    fn address(&mut self, place: Option<Place>, span: Span) {
        let Some(Place { root, path, .. }) = place else { return };
        if !path.iter().any(|step| matches!(step, Step::Follow(_))) {
            self.record.survey.variables[root.0].alias = Alias::Pointers;
            self.record.access(root, path, Mode::ReadWrite, span);
            self.record.mark_last_as_passed();
        }
    }

    fn write(&mut self, target: &'a Expr, mode: impl FnOnce(&mut Self, &Ty) -> Mode) {
        if let Some(Place { root, path, ty }) = self.place(target) {
            let mode = mode(self, &ty);
            self.record.access(root, path, mode, target.span);
        }
    }

    /// Records the expression, and gives its value as an integer if that can be followed.
    fn value(&mut self, expr: &'a Expr) -> Option<Polynomial> {
        use ExprKind::*;
        let first = self.record.block.len();
        let value = match &expr.kind {
            Name(name) if self.variable(name).is_none() => match self.lowering.lookup(name) {
                Some(Symbol::Enumerator(value, _)) => Some((*value).into()),
                Some(Symbol::Function) => None,
                _ => self.opaque(expr.span),
            },
            Name(_) | Index(..) | Prefix("*", _) | Member { .. } => match self.place(expr)? {
                place if matches!(place.ty.kind(), Kind::Array(..)) => {
                    self.address(Some(place), expr.span);
                    return None;
                }
                Place { root, path, ty } => {
                    let value = (path.is_empty() && ty.is_integer()).then(|| Atom::Variable(root.0).into());
                    self.record.access(root, path, Mode::Read, expr.span);
                    value
                }
            },
            Number(_) | Character(_) => self.lowering.constant_integer(expr).ok().map(Polynomial::from),
            String(_) | SizeOf(_) | AlignOf(_) | OffsetOf(..) | TypesCompatible(..) => None,
            Prefix("&", operand) => {
                let place = self.place(operand);
                self.address(place, expr.span);
                return None;
            }
            Prefix("++" | "--", target) | Postfix(_, target) => {
                self.write(target, |_, _| Mode::ReadWrite);
                return None;
            }
            Prefix("-", operand) => self.value(operand).and_then(|value| value.with("*", &(-1).into())),
            Prefix(_, operand) => self.value(operand).and(None),
            Cast(_, operand) => {
                let keeps =
                    self.lowering.type_of(expr).is_ok_and(|ty| is_wide_integer(&ty)) && self.is_integer(operand);
                self.value(operand).filter(|_| keeps)
            }
            Binary("&&" | "||", left, right) => {
                self.value(left);
                self.perhaps(|this| _ = this.value(right));
                None
            }
            Binary(operator, left, right) => {
                let operands = self.value(left).zip(self.value(right)).filter(|_| matches!(*operator, "+" | "-" | "*"));
                operands.and_then(|(left, right)| left.with(operator, &right))
            }
            Assign(operator, target, source) => {
                let value = self.value(source);
                self.write(target, |this, ty| match operator {
                    None => Mode::Write(value.filter(|_| is_wide_integer(ty) && this.is_integer(source))),
                    Some(_) => Mode::ReadWrite,
                });
                return None;
            }
            Conditional(test, then, otherwise) => {
                self.value(test);
                then.iter().chain([otherwise]).for_each(|arm| self.perhaps(|this| _ = this.value(arm)));
                None
            }
            Call(callee, args) => {
                args.iter().for_each(|arg| _ = self.value(arg));
                if !callee.name().is_some_and(|name| self.is_mathematical(name)) {
                    self.value(callee);
                    self.record.block.push(Node::Opaque(expr.span));
                }
                None
            }
            _ => self.opaque(expr.span),
        };
        value.or_else(|| self.record.atom(self.spelling(expr), first))
    }

    fn is_mathematical(&self, name: &Name) -> bool {
        const OTHERS: &str = "abs labs llabs fmin fmax isnan isinf isfinite cabs creal cimag conj lround lrint";
        let plain = name.strip_prefix("__builtin_").unwrap_or(name);
        let is_known = |stem: &str| MathFn::from_name(stem).is_some() || OTHERS.split(' ').any(|other| other == stem);
        let is_users = self.lowering.functions.get(name).is_some_and(|function| function.definition.is_some());
        !is_users && (is_known(plain) || plain.strip_suffix('f').is_some_and(is_known))
    }
}

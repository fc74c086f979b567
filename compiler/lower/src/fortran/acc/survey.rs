//! Records what Fortran procedures read and write.

use std::collections::{HashMap, HashSet};

use ompc_dependence::*;
use ompc_parse::Name;
use ompc_parse::directive::{Acc, ClauseKind, Leaf};
use ompc_parse::fortran::Tree;
use ompc_parse::fortran::ast::{self, Argument, Attribute, Expr, ExprKind, LoopControl, LoopRange, Stmt, StmtKind};
use ompc_source::Span;

use crate::FortranOptions;
use crate::acc::{Recorder, Survey};
use crate::fortran::intrinsics::is_known;
use crate::fortran::scope::{EntityId, Role, ScopeId};
use crate::fortran::types::{Ty, declared_bounds};
use crate::fortran::{Lowering, Modules};
use crate::unit::Unit;

/// What else only names and types can tell, by span.
#[derive(Default)]
pub struct Findings {
    pub array_assignments: HashSet<Span>,
    pub executable: HashSet<Span>,
    /// The arrays under `declare create` that each statement allocates or frees.
    pub allocations: HashMap<Span, Vec<Expr>>,
    /// For the items of a procedure's `declare`.
    pub lives: HashMap<Span, Life>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Life {
    Call,
    Program,
    /// It is allocatable, and freed when the call ends.
    Allocation,
}

struct Surveyor<'u, 'a> {
    lowering: Lowering<'u, 'a>,
    record: Recorder,
    found: Findings,
    variables: HashMap<EntityId, VariableId>,
    created: HashSet<EntityId>,
    /// Each open loop's name and span, and the label of its last statement.
    loops: Vec<(Option<Name>, Span, Option<u32>)>,
    /// Those of the open loops, which nothing may change.
    counters: Vec<VariableId>,
    /// Within DO CONCURRENT or FORALL, where every procedure is pure.
    is_pure: bool,
    /// The labels that something jumps to, bar the ends of loops.
    targets: HashSet<u32>,
    /// The names that the procedure's internal ones use.
    shared_with_internal: HashSet<Name>,
    /// Set when an array is read as a whole, or in part.
    saw_array: bool,
    depth: u32,
}

struct Place {
    root: (VariableId, Span),
    path: Vec<Step>,
    ty: Option<Ty>,
    /// Of its last part, and of all.
    rank: usize,
    is_array: bool,
}

pub fn of<'a>(
    scratch: &mut Unit<'a>,
    tree: &'a Tree,
    modules: &'a Modules,
    options: FortranOptions,
) -> (Survey, Findings) {
    let (lowering, units) = Lowering::of_file(scratch, tree, modules, options);
    let (record, found, variables, created, loops, targets, shared_with_internal) = Default::default();
    let mut surveyor = Surveyor {
        lowering,
        record,
        found,
        variables,
        created,
        loops,
        targets,
        shared_with_internal,
        counters: Vec::new(),
        is_pure: false,
        saw_array: false,
        depth: 0,
    };
    units.into_iter().for_each(|scope| surveyor.within(scope, |this| this.procedure(scope)));
    (surveyor.record.survey, surveyor.found)
}

const INQUIRIES: &str = "size lbound ubound shape len kind allocated associated present huge tiny epsilon digits";

impl<'a> Surveyor<'_, 'a> {
    fn within(&mut self, scope: ScopeId, record: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.lowering.scope, scope);
        record(self);
        self.lowering.scope = outer;
    }

    fn captured(&mut self, record: impl FnOnce(&mut Self)) -> Block {
        let outer = std::mem::take(&mut self.record.block);
        record(self);
        std::mem::replace(&mut self.record.block, outer)
    }

    fn procedure(&mut self, scope: ScopeId) {
        let (body, unit) = (self.lowering.scopes[scope].body, self.lowering.scopes[scope].unit);
        let internal = unit.iter().flat_map(|unit| &unit.contains).flat_map(|inner| ast::names_in(&inner.body));
        self.shared_with_internal = internal.filter_map(|(expr, _)| expr.name().cloned()).collect();
        self.variables.clear();
        self.targets.clear();
        ast::walk(body, &mut |stmt| match &stmt.kind {
            StmtKind::Goto(label) => self.targets.extend([label]),
            StmtKind::ComputedGoto(labels, _) => self.targets.extend(labels),
            StmtKind::ArithmeticIf(_, labels) => self.targets.extend(labels),
            _ => {}
        });
        let effects = self.captured(|this| this.block(body));
        self.record.survey.add_procedure(effects);
    }

    fn variable(&mut self, name: &Name, span: Span) -> Option<(VariableId, EntityId)> {
        let id = self.lowering.resolve(name, span).ok()?;
        if let Some(&known) = self.variables.get(&id) {
            return Some((known, id));
        }
        let entity = self.lowering.entities[id].clone();
        let is_associate = matches!(entity.role, Role::Associate(_));
        if !(matches!(entity.role, Role::Object) || is_associate)
            || entity.is_procedure()
            || entity.has(Attribute::Parameter)
        {
            return None;
        }
        let is_number = self.lowering.type_of(id).is_ok_and(|ty| ty.is_numeric() || matches!(ty, Ty::Logical(_)));
        let is_open =
            |dimension| declared_bounds(dimension).1.is_some_and(|upper| matches!(upper.kind, ExprKind::Star));
        let class = match entity.dimensions {
            None if is_associate => Class::UnsteadyScalar,
            _ if !is_number || is_associate || entity.has(Attribute::Pointer) => Class::Other,
            None if entity.indirection().is_some() => Class::Other,
            None if entity.is_equivalenced || entity.has(Attribute::Volatile) => Class::UnsteadyScalar,
            None => Class::Scalar,
            _ if entity.is_equivalenced => Class::Other,
            Some(dimensions) if !dimensions.iter().any(is_open) => Class::Array,
            _ => Class::Other,
        };
        let alias = match () {
            () if is_associate || entity.is_equivalenced => Alias::Anything,
            () if entity.has(Attribute::Target) => Alias::Pointers,
            () => Alias::Nothing,
        };
        let unit = self.lowering.enclosing_unit(entity.scope);
        let is_main = self.lowering.scopes[unit].unit.is_some_and(|it| it.kind == ast::UnitKind::Program);
        let is_local = unit == self.lowering.enclosing_unit(self.lowering.scope)
            && !(entity.is_dummy && !entity.has(Attribute::Value) || entity.common.is_some())
            && self.lowering.result_entity(unit) != Some(id)
            && !self.shared_with_internal.contains(name)
            && (is_main || !self.lowering.has_static_storage(id));
        let (is_resident, block) = (self.lowering.is_resident(id, name), entity.common.as_deref().map(str::to_string));
        let variable = self.record.add(Variable { name: name.to_string(), class, alias, is_local, is_resident, block });
        self.variables.insert(id, variable);
        Some((variable, id))
    }

    fn block(&mut self, block: &'a [Stmt]) {
        for stmt in block {
            let ends_loop = stmt.label.is_some() && self.loops.last().is_some_and(|open| open.2 == stmt.label);
            let is_target = stmt.label.is_some_and(|label| self.targets.contains(&label)) && !ends_loop;
            self.record.block.extend(is_target.then_some(Node::Label));
            let effects = self.captured(|this| this.effects(stmt));
            self.record.block.push(Node::Statement(stmt.span, effects));
            // EXIT may leave any construct that has a name.
            self.record
                .block
                .extend((stmt.name.is_some() && !matches!(stmt.kind, StmtKind::Do(..))).then_some(Node::Label));
        }
    }

    fn arms(&mut self, arms: impl Iterator<Item = &'a [Stmt]>, has_default: bool) {
        let mut arms: Vec<_> = arms.map(|arm| self.captured(|this| this.block(arm))).collect();
        arms.extend((!has_default).then(Vec::new));
        self.record.block.push(Node::Branch(arms));
    }

    fn effects(&mut self, stmt: &'a Stmt) {
        let (span, mut is_executable) = (stmt.span, true);
        match &stmt.kind {
            StmtKind::Specification(_) => is_executable = false,
            StmtKind::Continue => {}
            StmtKind::Assign(target, _) if self.lowering.defines_statement_function(target) => is_executable = false,
            StmtKind::Assign(target, value) => self.assignment(target, value, span),
            StmtKind::If(arms) if self.extreme(arms).is_some() => {}
            StmtKind::If(arms) | StmtKind::Where(arms) => {
                stmt.exprs().into_iter().for_each(|test| _ = self.value(test));
                let has_else = matches!(stmt.kind, StmtKind::If(_)) && arms.iter().any(|(test, _)| test.is_none());
                self.arms(stmt.blocks().into_iter(), has_else);
            }
            StmtKind::Select(value, cases) => {
                self.value(value);
                self.arms(stmt.blocks().into_iter(), cases.iter().any(|(values, _)| values.is_empty()));
            }
            StmtKind::Do(LoopControl::Counted(range), _) => self.repeat(stmt, std::slice::from_ref(range), None),
            StmtKind::Do(LoopControl::Concurrent(header), _) => {
                let scope = self.lowering.construct_scope();
                for name in
                    header.ranges.iter().filter_map(|it| it.variable.name()).filter(|_| header.type_spec.is_some())
                {
                    self.lowering.local_entity(scope, name, span).type_spec = header.type_spec.as_ref();
                }
                self.within(scope, |this| this.repeat(stmt, &header.ranges, header.mask.as_ref()));
            }
            StmtKind::Do(control, _) => {
                self.repeat(stmt, &[], if let LoopControl::While(test) = control { Some(test) } else { None });
            }
            StmtKind::Forall(ranges, mask, _) => {
                let effects = self.captured(|this| this.repeat(stmt, ranges, mask.as_ref()));
                self.record.block.push(Node::Branch(vec![effects]));
            }
            StmtKind::Associate(pairs, body) => self.associate(pairs, body),
            StmtKind::Block(body) => {
                let scope = self.lowering.construct_scope();
                self.lowering.gather(scope, body);
                self.within(scope, |this| {
                    for name in Vec::from_iter(this.lowering.scopes[scope].names.keys().cloned()) {
                        let own = this.variable(&name, span).filter(|own| this.record.survey.variables[own.0].is_local);
                        this.record.block.extend(own.map(|own| Node::Declare(own.0)));
                    }
                    this.block(body);
                });
            }
            StmtKind::Call(callee, args) => self.reference(callee, args, false, span),
            StmtKind::Cycle(name) | StmtKind::Exit(name) => {
                let (open, ends_loop) = (
                    self.loops.iter().rfind(|open| name.is_none() || open.0 == *name),
                    matches!(stmt.kind, StmtKind::Exit(_)),
                );
                self.record.block.push(open.map_or(Node::Goto(span), |open| Node::Leave {
                    from: open.1,
                    ends_loop,
                    span,
                }));
            }
            StmtKind::Goto(label) => {
                let open = self.loops.iter().rfind(|open| open.2 == Some(*label));
                self.record.block.push(open.map_or(Node::Goto(span), |open| Node::Leave {
                    from: open.1,
                    ends_loop: false,
                    span,
                }));
            }
            StmtKind::ComputedGoto(..) | StmtKind::ArithmeticIf(..) | StmtKind::Return(_) | StmtKind::Stop { .. } => {
                stmt.exprs().into_iter().for_each(|expr| _ = self.value(expr));
                self.record.block.push(Node::Branch(vec![vec![Node::Goto(span)], Vec::new()]));
            }
            StmtKind::Write(_) => {
                stmt.exprs().into_iter().for_each(|item| _ = self.value(item));
                self.record.block.push(Node::Opaque(span));
            }
            StmtKind::PointerAssign(pointer, target) if pointer.name().is_some() => {
                // The pointer may be used to change its target.
                match self.place(target) {
                    Some(place) => self.record.access(place.root, place.path, Mode::ReadWrite, target.span),
                    None => _ = self.value(target),
                }
                if let Some(place) = self.place(pointer) {
                    self.record.access(place.root, Vec::new(), Mode::Write(None), pointer.span);
                }
                self.record.block.push(Node::Opaque(span));
            }
            StmtKind::PointerAssign(..) | StmtKind::Allocate(_) | StmtKind::Deallocate(_) | StmtKind::Nullify(_) => {
                self.allocation(stmt);
            }
            StmtKind::Directive(construct) => {
                let directive = &construct.directive;
                is_executable = !directive.first().is_declarative()
                    && !directive.has(Leaf::AccDeclare)
                    && !directive.has(Leaf::Nothing);
                for clause in directive.clauses.iter().filter(|_| directive.has(Leaf::AccDeclare)) {
                    clause.items.iter().for_each(|item| {
                        self.declared(item, clause.kind == ClauseKind::Map && clause.words == ["alloc"])
                    });
                }
                let was_atomic = std::mem::replace(&mut self.record.is_atomic, directive.has(Leaf::Atomic));
                self.block(construct.body.as_deref().unwrap_or_default());
                self.record.is_atomic = was_atomic;
                self.record.block.extend((directive.acc == Some(Acc::Kernels)).then_some(Node::EndOfKernels));
            }
            StmtKind::HostOnly { body, .. } => {
                self.unreadable(span);
                body.iter().for_each(|inner| self.arms([std::slice::from_ref(inner)].into_iter(), false));
            }
        }
        self.found.executable.extend(is_executable.then_some(span));
    }

    fn declared(&mut self, item: &'a Expr, creates: bool) {
        let Some(id) = item.root().and_then(|name| self.lowering.resolve(name, item.span).ok()) else { return };
        let (entity, is_static) = (self.lowering.entities[id].clone(), self.lowering.has_static_storage(id));
        let is_main = self.lowering.scopes[entity.scope].unit.is_some_and(|it| it.kind == ast::UnitKind::Program);
        let is_own = !entity.is_dummy && entity.scope == self.lowering.scope;
        let life = match () {
            () if is_own && creates && entity.has(Attribute::Allocatable) => {
                self.created.insert(id);
                if is_static || is_main {
                    return;
                }
                Life::Allocation
            }
            () if is_own && is_static && !is_main => Life::Program,
            () => Life::Call,
        };
        self.found.lives.insert(item.span, life);
    }

    fn allocation(&mut self, stmt: &'a Stmt) {
        for expr in stmt.exprs() {
            expr.walk(&mut |part| part.name().into_iter().for_each(|_| self.pass(part, Mode::ReadWrite)));
        }
        self.record.block.push(Node::Opaque(stmt.span));
        let (StmtKind::Allocate(args) | StmtKind::Deallocate(args)) = &stmt.kind else { return };
        for arg in args.iter().filter(|arg| arg.keyword.is_none() && self.lowering.options.extensions.openacc) {
            let object = if let ExprKind::Apply(object, _) = &arg.value.kind { object } else { &arg.value };
            let is_created =
                |id: EntityId| self.created.contains(&id) || self.lowering.entities[id].has(Attribute::DeclareCreate);
            if object.name().and_then(|name| self.lowering.lookup(name)).is_some_and(is_created) {
                self.found.allocations.entry(stmt.span).or_default().push(object.clone());
            }
        }
    }

    /// Any variable that the text names may be used in any way, and it may jump.
    fn unreadable(&mut self, span: Span) {
        let text = self.lowering.cx.unit.source.slice(span).to_ascii_lowercase();
        for word in text.split(|c: char| !c.is_alphanumeric() && c != '_') {
            self.targets.extend(word.parse::<u32>());
            if let Some((variable, _)) = self.lowering.lookup(word).and_then(|_| self.variable(&word.into(), span)) {
                self.record.survey.variables[variable].is_local = false;
            }
        }
        self.record.block.push(Node::Opaque(span));
    }

    /// What is written by an associate name counts as written to all of its selector.
    fn associate(&mut self, pairs: &'a [(Name, Expr)], body: &'a [Stmt]) {
        for (_, selector) in pairs {
            self.value(selector);
            if let Some((variable, _)) = selector.root().and_then(|name| self.variable(name, selector.span)) {
                self.record.survey.variables[variable].is_local = false;
            }
        }
        let (scope, first, mut names) = (self.lowering.associate_scope(pairs), self.record.block.len(), Vec::new());
        self.within(scope, |this| {
            names.extend(pairs.iter().map(|(name, selector)| this.variable(name, selector.span).map(|own| own.0)));
            this.record.block.extend(names.iter().flatten().map(|&own| Node::Declare(own)));
            this.block(body);
        });
        for ((_, selector), own) in pairs.iter().zip(names) {
            let is_written =
                accesses(&self.record.block[first..]).iter().any(|it| Some(it.variable) == own && it.writes());
            if let Some(Place { root, path, .. }) = is_written.then(|| self.place(selector)).flatten() {
                self.record.access(root, path, Mode::ReadWrite, selector.span);
            }
        }
    }

    fn repeat(&mut self, stmt: &'a Stmt, ranges: &'a [LoopRange], test: Option<&'a Expr>) {
        let (mut counters, body) = (Vec::new(), stmt.blocks().swap_remove(0));
        let own = |this: &mut Self, range: &'a LoopRange| this.variable(range.variable.name()?, range.variable.span);
        let are_own = !matches!(stmt.kind, StmtKind::Do(LoopControl::Counted(_), _));
        for range in ranges {
            let ends = self.value(&range.first).zip(self.value(&range.last));
            let step = range.step.as_ref().map_or(Some(1), |step| self.value(step)?.constant());
            let bounds =
                ends.zip(step).map(|((first, last), step)| if step > 0 { [first, last] } else { [last, first] });
            let is_integer = |this: &mut Self, entity| matches!(this.lowering.type_of(entity), Ok(Ty::Integer(_)));
            match own(self, range).filter(|own| is_integer(self, own.1)) {
                Some((variable, _)) => counters.push(Counter { variable, range: bounds, span: range.variable.span }),
                None => self.pass(&range.variable, Mode::Write(None)),
            }
        }
        let bounds_read = self.record.read_since(0);
        for counter in &counters {
            self.record.block.extend(are_own.then_some(Node::Declare(counter.variable)));
            self.record.access((counter.variable, counter.span), Vec::new(), Mode::Write(None), counter.span);
        }
        let last_label = body.last().filter(|last| matches!(last.kind, StmtKind::Continue)).and_then(|last| last.label);
        self.loops.push((stmt.name.clone(), stmt.span, last_label));
        let (outer, was_pure) = (self.counters.len(), self.is_pure);
        self.counters.extend(counters.iter().map(|counter| counter.variable));
        self.is_pure |= are_own && !ranges.is_empty();
        let body = self.captured(|this| match test {
            Some(test) => {
                this.value(test);
                this.arms([body].into_iter(), false);
            }
            None => this.block(body),
        });
        self.loops.pop();
        self.counters.truncate(outer);
        self.is_pure = was_pure;
        self.record.block.push(Node::Loop(Loop { counters, bounds_read, body, span: stmt.span }));
    }

    fn assignment(&mut self, target: &'a Expr, value: &'a Expr, span: Span) {
        let combination = target.name().and_then(|name| combination(name, value));
        if combination.is_some_and(|(operator, operands)| self.reduce(target, operator, &operands, span).is_some()) {
            return;
        }
        let number = self.value(value);
        let Some(Place { root, path, ty, is_array, .. }) = self.place(target) else { return self.unreadable(span) };
        let is_exact = path.is_empty() && !is_array && matches!(ty, Some(Ty::Integer(_))) && self.is_integer(value);
        let truth = if let ExprKind::Logical(truth, _) = value.kind { Some(i64::from(truth).into()) } else { None };
        self.record.access(root, path, Mode::Write(number.filter(|_| is_exact).or(truth)), target.span);
        self.found.array_assignments.extend(is_array.then_some(span));
    }

    fn is_integer(&mut self, expr: &'a Expr) -> bool {
        self.lowering.statically(|this| this.value(expr)).is_ok_and(|value| matches!(value.ty, Ty::Integer(_)))
    }

    /// Records `if (x > most) most = x`.
    fn extreme(&mut self, arms: &'a [(Option<Expr>, Vec<Stmt>)]) -> Option<()> {
        let [(Some(Expr { kind: ExprKind::Binary(relation, left, right), .. }), body)] = arms else { return None };
        let [Stmt { kind: StmtKind::Assign(target, value), span, .. }] = &body[..] else { return None };
        let is_right = right.name() == Some(target.name()?);
        let (own, compared) = if is_right { (right, left) } else { (left, right) };
        let is_same = own.name() == target.name() && self.lowering.spelling(compared) == self.lowering.spelling(value);
        let operator = if relation.starts_with('>') == is_right { "max" } else { "min" };
        (is_same && relation.starts_with(['<', '>'])).then(|| self.reduce(target, operator, &[value], *span))?
    }

    fn reduce(&mut self, target: &'a Expr, operator: &'static str, operands: &[&'a Expr], span: Span) -> Option<()> {
        let (variable, entity) = self.variable(target.name()?, target.span)?;
        let is_intrinsic =
            self.lowering.lookup(operator).is_none() && self.lowering.lookup_marked("@", operator).is_empty();
        let is_exact = !matches!(self.lowering.type_of(entity).ok()?, Ty::Integer(_))
            || operands.iter().all(|it| self.is_integer(it));
        (self.record.survey.variables[variable].class == Class::Scalar && is_intrinsic && is_exact).then(|| {
            operands.iter().for_each(|operand| _ = self.value(operand));
            self.record.access((variable, target.span), Vec::new(), Mode::Update(operator), span);
        })
    }

    fn subscript(&mut self, subscript: &'a Expr) -> (Step, bool) {
        let (first, outer) = (self.record.block.len(), std::mem::take(&mut self.saw_array));
        let value = self.value(subscript);
        let is_several = std::mem::replace(&mut self.saw_array, outer) || matches!(subscript.kind, ExprKind::Range(..));
        (
            Step::Index(if is_several { self.record.atom(self.lowering.spelling(subscript), first) } else { value }),
            is_several,
        )
    }

    fn part(&mut self, mut place: Place, entity: EntityId) -> Place {
        let (own, ty) = (self.lowering.entities[entity].clone(), self.lowering.type_of(entity).ok());
        place.path.extend(own.has(Attribute::Pointer).then_some(Step::Follow(Pointer::Any)));
        Place { ty, rank: own.rank(), is_array: place.is_array || own.rank() > 0, ..place }
    }

    /// `None` for what is no variable. Its subscripts are recorded.
    fn place(&mut self, expr: &'a Expr) -> Option<Place> {
        match &expr.kind {
            ExprKind::Name(name) => {
                let (variable, entity) = self.variable(name, expr.span)?;
                Some(self.part(
                    Place { root: (variable, expr.span), path: Vec::new(), ty: None, rank: 0, is_array: false },
                    entity,
                ))
            }
            ExprKind::Component(owner, name) => {
                let mut owner = self.place(owner)?;
                let found = if let Some(Ty::Derived(it)) = &owner.ty {
                    it.components.iter().find(|it| it.name == *name).cloned()
                } else {
                    None
                };
                owner.path.push(Step::Member(found.as_ref().map_or(String::new(), |_| name.to_string())));
                Some(match found {
                    Some(component) => self.part(owner, component.entity),
                    None => Place { ty: None, rank: 0, ..owner },
                })
            }
            ExprKind::Apply(base, args) => {
                let entity = base.name().map(|name| self.lowering.lookup(name).map(|id| &self.lowering.entities[id]));
                let is_range = matches!(&args[..], [only] if matches!(only.value.kind, ExprKind::Range(..)));
                let is_data = entity.is_none_or(|it| {
                    it.is_some_and(|it| it.rank() > 0 || is_range || matches!(it.role, Role::Associate(_)))
                });
                let is_bound = matches!(&base.kind, ExprKind::Component(owner, name) if !matches!(self.lowering.binding_owner(owner, name), Ok(None)));
                let mut place = (is_data && !is_bound).then(|| self.place(base))??;
                let (steps, several): (Vec<_>, Vec<_>) = args.iter().map(|arg| self.subscript(&arg.value)).unzip();
                place.path.extend(steps);
                Some(Place { rank: 0, is_array: place.rank > 0 && several.contains(&true), ..place })
            }
            _ => None,
        }
    }

    fn pass(&mut self, arg: &'a Expr, mode: Mode) {
        match self.place(arg) {
            Some(Place { root, path, .. }) => {
                let mode = if self.counters.contains(&root.0) { Mode::Read } else { mode };
                self.record.access(root, path, mode, arg.span);
                self.record.mark_last_as_passed();
            }
            None => _ = self.value(arg),
        }
    }

    fn reference(&mut self, callee: &'a Expr, args: &'a [Argument], is_function: bool, span: Span) {
        const DEEPEST_STATEMENT_FUNCTION: u32 = 8;
        let unknown = if is_function && self.is_pure { Mode::Read } else { Mode::ReadWrite };
        let Some(name) = callee.name() else {
            let owner = if let ExprKind::Component(owner, _) = &callee.kind { owner } else { callee };
            [owner]
                .into_iter()
                .chain(args.iter().map(|arg| &arg.value))
                .for_each(|arg| self.pass(arg, unknown.clone()));
            return self.record.block.push(Node::Opaque(span));
        };
        let (generics, entity) = (self.lowering.lookup_marked("@", name), self.lowering.lookup(name));
        let entity = entity.map(|id| self.lowering.entities[id].clone()).unwrap_or_default();
        let is_users = !generics.is_empty()
            || entity.is_dummy
            || entity.has(Attribute::External)
            || !matches!(entity.role, Role::Object);
        let is_constructor = generics.is_empty() && !self.lowering.lookup_marked("%", name).is_empty();
        if is_function && (entity.has(Attribute::Parameter) || is_constructor || !is_users && is_known(name)) {
            let skipped = usize::from(INQUIRIES.split(' ').any(|inquiry| *inquiry == **name));
            return args.iter().skip(skipped).for_each(|arg| _ = self.value(&arg.value));
        }
        if let Role::StatementFunction(_, body) = entity.role {
            self.depth += 1;
            let body = (self.depth < DEEPEST_STATEMENT_FUNCTION).then_some(body);
            args.iter().map(|arg| &arg.value).chain(body).for_each(|expr| _ = self.value(expr));
            self.depth -= 1;
            return self.record.block.push(Node::Opaque(span));
        }
        let procedure = match generics.is_empty() {
            true => self.lowering.procedure_named(name, is_function, span).ok(),
            false => self.lowering.specific_for(&generics, args).ok().flatten(),
        };
        let dummies = procedure.as_ref().map_or(Vec::new(), |procedure| self.lowering.dummies(procedure));
        let is_declared_pure =
            matches!(entity.role, Role::Procedure(it) if self.lowering.scopes[it].unit.is_some_and(|it| it.is_pure));
        let is_internal = matches!(entity.role, Role::Procedure(it) if self.lowering.scopes[it].parent.is_some_and(|it| self.lowering.scopes[it].module.is_none()));
        let mut is_pure = is_declared_pure && !is_internal;
        for (position, Argument { keyword, value }) in args.iter().enumerate() {
            let named = dummies.iter().find(|&&dummy| Some(&self.lowering.entities[dummy].name) == keyword.as_ref());
            let dummy = if keyword.is_some() { named } else { dummies.get(position) };
            let dummy = dummy.map(|&dummy| self.lowering.entities[dummy].clone()).unwrap_or_default();
            // An element may stand for all that follow it.
            let is_section = |args: &[Argument]| args.iter().any(|arg| matches!(arg.value.kind, ExprKind::Range(..)));
            is_pure &= dummy.rank() == 0 || !matches!(&value.kind, ExprKind::Apply(_, args) if !is_section(args));
            self.pass(
                value,
                match (dummy.has(Attribute::IntentIn), dummy.has(Attribute::IntentOut)) {
                    _ if dummy.has(Attribute::Value) => Mode::Read,
                    (true, false) => Mode::Read,
                    (false, true) => Mode::Write(None),
                    _ => unknown.clone(),
                },
            );
        }
        self.record.block.push(if is_pure { Node::PureCall(span) } else { Node::Opaque(span) });
    }

    /// Records the expression, and gives its value as an integer if that can be followed.
    fn value(&mut self, expr: &'a Expr) -> Option<Polynomial> {
        let first = self.record.block.len();
        let value = match (self.place(expr), &expr.kind) {
            (Some(Place { root, path, ty, is_array, .. }), _) => {
                let is_plain = path.is_empty() && !is_array && matches!(ty, Some(Ty::Integer(_)));
                self.saw_array |= is_array || ty.is_none();
                self.record.access(root, path, Mode::Read, expr.span);
                is_plain.then(|| Atom::Variable(root.0).into())
            }
            (_, ExprKind::Integer(..) | ExprKind::Name(_)) => {
                let value = self.lowering.constant_integer(expr).ok();
                self.saw_array |= value.is_none();
                value.map(Polynomial::from)
            }
            (_, ExprKind::Parenthesized(inner)) => self.value(inner),
            (_, ExprKind::Unary(operator, operand)) => {
                self.value(operand).filter(|_| &**operator == "-").and_then(|value| value.with("*", &(-1).into()))
            }
            (_, ExprKind::Binary(operator, left, right)) => {
                let operands =
                    self.value(left).zip(self.value(right)).filter(|_| matches!(&**operator, "+" | "-" | "*"));
                operands.and_then(|(left, right)| left.with(operator, &right))
            }
            (_, ExprKind::Apply(callee, args)) => {
                self.reference(callee, args, true, expr.span);
                None
            }
            _ => {
                self.saw_array |= matches!(expr.kind, ExprKind::Array(..));
                // An implied DO has its own counter, and is visited before what it repeats.
                let mut counters = Vec::new();
                expr.walk(&mut |part| {
                    if let ExprKind::ImpliedDo(_, range) = &part.kind {
                        counters.push((range.variable.name().cloned(), part.span));
                    }
                    let is_counter =
                        counters.iter().any(|(own, scope)| own.as_ref() == part.name() && scope.contains(part.span));
                    if let Some((variable, _)) = part
                        .name()
                        .filter(|name| !is_counter && self.lowering.lookup(name).is_some())
                        .and_then(|name| self.variable(name, part.span))
                    {
                        self.record.access((variable, part.span), Vec::new(), Mode::Read, part.span);
                    }
                });
                None
            }
        };
        value.or_else(|| self.record.atom(self.lowering.spelling(expr), first))
    }
}

/// The operator and the other operands, if `value` combines the variable with them.
fn combination<'a>(name: &Name, value: &'a Expr) -> Option<(&'static str, Vec<&'a Expr>)> {
    let is_own = |expr: &Expr| expr.name() == Some(name);
    let known = |spelling: &str, among: &'static str| {
        among.split(' ').find(|it| *it == if spelling == "-" { "+" } else { spelling })
    };
    match &value.kind {
        ExprKind::Binary(spelling, left, right) => {
            let operator = known(spelling, "+ * .and. .or. .eqv. .neqv.")?;
            match () {
                () if is_own(left) => Some((operator, vec![right])),
                () if is_own(right) && &**spelling != "-" => Some((operator, vec![left])),
                () => combination(name, left)
                    .filter(|inner| inner.0 == operator)
                    .map(|inner| (operator, [inner.1, vec![right]].concat())),
            }
        }
        ExprKind::Apply(callee, args) if args.iter().filter(|arg| is_own(&arg.value)).count() == 1 => {
            let others = args.iter().map(|arg| &arg.value).filter(|arg| !is_own(arg));
            Some((known(callee.name()?, "max min iand ior ieor")?, others.collect()))
        }
        _ => None,
    }
}

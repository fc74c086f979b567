//! Records what Fortran procedures read and write.

mod expr;
mod internal;

use std::collections::{HashMap, HashSet};

use ompc_dependence::*;
use ompc_parse::Name;
use ompc_parse::directive::{Acc, ClauseKind, Leaf};
use ompc_parse::fortran::Tree;
use ompc_parse::fortran::ast::{self, Attribute, Expr, ExprKind, LoopControl, LoopRange, Stmt, StmtKind};
use ompc_source::Span;

use crate::FortranOptions;
use crate::acc::{Recorder, Survey, host_operands};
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
    /// The names that the procedure's internal ones use, or that its NAMELIST groups hold.
    used_elsewhere: HashSet<Name>,
    /// Set when an array is read as a whole, or in part.
    saw_array: bool,
    depth: u32,
    is_in_compute_construct: bool,
    /// The internal procedures that the call which is being followed has reached, once for each time.
    followed: Vec<ScopeId>,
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
    let (record, found, variables, created, loops, targets, used_elsewhere) = Default::default();
    let mut surveyor = Surveyor {
        lowering,
        record,
        found,
        variables,
        created,
        loops,
        targets,
        used_elsewhere,
        counters: Vec::new(),
        is_pure: false,
        saw_array: false,
        depth: 0,
        is_in_compute_construct: false,
        followed: Vec::new(),
    };
    units.into_iter().for_each(|scope| surveyor.within(scope, |this| this.procedure(scope)));
    (surveyor.record.survey, surveyor.found)
}

fn words(text: &str) -> impl Iterator<Item = Name> {
    text.split(|c| !ompc_source::is_name_character(c)).map(|word| word.to_ascii_lowercase().into())
}

fn possible_jump(span: Span) -> Node {
    Node::Branch(vec![vec![Node::Goto(span)], Vec::new()])
}

fn number_of(ty: &Ty) -> Option<Number> {
    match ty {
        Ty::Integer(it) | Ty::Logical(it) => Some(Number { is_real: false, bytes: it.size() }),
        Ty::Real(it) | Ty::Complex(it) => Some(Number { is_real: true, bytes: it.size() }),
        _ => None,
    }
}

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
        self.used_elsewhere = internal.filter_map(|(expr, _)| expr.name().cloned()).collect();
        // Only the host compiler reads these, so any word in them may be a variable that is used.
        let source = self.lowering.cx.unit.source;
        let mut note_words = |stmt: &Stmt, is_internal: bool| {
            let text = source.slice(stmt.span);
            let is_opaque = match stmt.kind {
                StmtKind::Specification(ast::Specification::Other) => words(text).any(|word| &*word == "namelist"),
                StmtKind::HostOnly { .. } => is_internal,
                _ => false,
            };
            self.used_elsewhere.extend(words(if is_opaque { text } else { "" }));
        };
        body.iter().for_each(|stmt| note_words(stmt, false));
        for inner in unit.iter().flat_map(|unit| &unit.contains) {
            ast::walk(&inner.body, &mut |stmt| note_words(stmt, true));
        }
        self.variables.clear();
        self.targets = self.lowering.tree.jump_targets(body);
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
            () if entity.is_dummy && !entity.has(Attribute::Pointer) && self.lowering.origin_of(id).is_pointer => {
                Alias::References
            }
            () if entity.is_dummy && entity.has(Attribute::IntentIn) => Alias::Nothing,
            () if entity.has(Attribute::Target) => Alias::Pointers,
            () => Alias::Nothing,
        };
        let unit = self.lowering.enclosing_unit(entity.scope);
        let is_main = self.lowering.scopes[unit].unit.is_some_and(|it| it.kind == ast::UnitKind::Program);
        let is_local = unit == self.lowering.enclosing_unit(self.lowering.scope)
            && !(entity.is_dummy && !entity.has(Attribute::Value) || entity.common.is_some())
            && self.lowering.result_entity(unit) != Some(id)
            && !self.used_elsewhere.contains(name)
            && (is_main || !self.lowering.has_static_storage(id));
        let is_resident = self.lowering.is_resident(id, name);
        let has_one_type = !entity.is_equivalenced && entity.common.is_none();
        let number = self.lowering.type_of(id).ok().filter(|_| has_one_type).as_ref().and_then(number_of);
        let block = entity.common.map(|name| CommonBlock { name: name.to_string(), view: entity.scope });
        let variable =
            self.record.add(Variable { name: name.to_string(), class, alias, is_local, is_resident, block, number });
        self.variables.insert(id, variable);
        Some((variable, id))
    }

    fn block(&mut self, block: &'a [Stmt]) {
        for stmt in block {
            let ends_loop = stmt.label.is_some() && self.loops.last().is_some_and(|open| open.2 == stmt.label);
            let is_target = stmt.label.is_some_and(|label| self.targets.contains(&label)) && !ends_loop;
            self.record.block.extend(is_target.then_some(Node::Label));
            if let StmtKind::Directive(construct) = &stmt.kind {
                host_operands(&construct.directive).for_each(|it| it.walk(&mut |part| self.read_by_clause(part)));
            }
            let effects = self.captured(|this| this.effects(stmt));
            self.record.block.push(Node::Statement(stmt.span, effects));
            // EXIT may leave any construct that has a name.
            self.record
                .block
                .extend((stmt.name.is_some() && !matches!(stmt.kind, StmtKind::Do(..))).then_some(Node::Label));
        }
    }

    fn read_by_clause(&mut self, part: &Expr) {
        let name = part.name().filter(|name| self.lowering.lookup(name).is_some());
        let found = name.and_then(|name| self.variable(name, part.span));
        if let Some((id, _)) = found.filter(|found| self.record.survey.variables[found.0].class.is_scalar()) {
            self.record.access((id, part.span), Vec::new(), Mode::Read, part.span);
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
            StmtKind::Call(callee, args) => {
                self.reference(callee, args, false, span);
                self.record.block.extend((!stmt.jump_labels().is_empty()).then(|| possible_jump(span)));
            }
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
                self.record.block.push(possible_jump(span));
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
                let was_in_construct = self.is_in_compute_construct;
                self.is_in_compute_construct |= directive.has(Leaf::AccCompute);
                self.block(construct.body.as_deref().unwrap_or_default());
                (self.record.is_atomic, self.is_in_compute_construct) = (was_atomic, was_in_construct);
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
        for word in words(self.lowering.cx.unit.source.slice(span)) {
            if let Some((variable, _)) = self.lowering.lookup(&word).and_then(|_| self.variable(&word, span)) {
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
                let variable = &mut self.record.survey.variables[variable];
                variable.is_local = false;
                if variable.class == Class::Scalar {
                    variable.alias = Alias::Pointers;
                }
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
        self.record.block.push(Node::Loop(Loop {
            counters,
            bounds_read,
            rereads_bounds: false,
            body,
            span: stmt.span,
        }));
    }
}

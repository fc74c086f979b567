//! A whole file: its scopes, the device directives in its host code, and the procedures that they reach.

use std::collections::{BTreeSet, HashMap, VecDeque};

use ompc_parse::Name;
use ompc_parse::directive::{ClauseKind, Leaf, Nonstandard, Spelling};
use ompc_parse::fortran::Tree;
use ompc_parse::fortran::ast::{self, Attribute, Construct, Specification, Stmt, StmtKind, UnitKind};
use ompc_source::{Fault, Severity, Span};

use super::intrinsic_modules::is_intrinsic_module;
use super::recorded::holder_for;
use super::scope::{Entity, Role, ScopeId, submodule_key};
use super::{Function, Lowering, Modules};
use crate::build::Builder;
use crate::omp::chains::{self, Seen};
use crate::omp::{Context, lower_device_directive, lower_interop};
use crate::plan::ViewKind;
use crate::unit::Unit;
use crate::{FortranOptions, Result};

/// The module files that lowering may ask for: module names, and the file names of submodules' parents.
pub fn used_modules(tree: &Tree) -> BTreeSet<Name> {
    let (mut names, mut units) = (BTreeSet::new(), Vec::from_iter(&tree.units));
    while let Some(unit) = units.pop() {
        if let UnitKind::Submodule { ancestor, parent } = &unit.kind {
            names.insert(submodule_key(ancestor, parent.as_deref()).into());
        }
        units.extend(&unit.contains);
        ast::walk(&unit.body, &mut |stmt| match &stmt.kind {
            StmtKind::Specification(Specification::Use(statement)) => drop(names.insert(statement.module.clone())),
            StmtKind::Specification(Specification::Interface(interface)) => units.extend(&interface.bodies),
            _ => {}
        });
    }
    names.retain(|name| {
        !is_intrinsic_module(name) && !tree.units.iter().any(|unit| unit.kind == UnitKind::Module && unit.name == *name)
    });
    names
}

pub fn lower<'a>(unit: &mut Unit<'a>, tree: &'a Tree, module_files: &'a Modules, options: FortranOptions) {
    let (mut lowering, units) = Lowering::of_file(unit, tree, module_files, options);
    for &scope in &units {
        lowering.cx.owner = lowering.unit_name(scope);
        lowering.within(scope, |this| this.host_block(this.scopes[scope].body));
        lowering.export_variables(scope);
    }
    lowering.check_all_were_found();
    lowering.standardise_host_directives();
    lowering.lower_reached(Severity::Error);
    lowering.export_procedures(&units);
    lowering.cx.unit.summary = super::summary::summarise(&mut lowering, &units);
}

impl<'u, 'a> Lowering<'u, 'a> {
    /// With the scopes of the file's own program units and procedures.
    pub fn of_file(
        unit: &'u mut Unit<'a>,
        tree: &'a Tree,
        module_files: &'a Modules,
        options: FortranOptions,
    ) -> (Self, Vec<ScopeId>) {
        let mut lowering = Lowering {
            cx: Context::new(unit),
            options,
            tree,
            module_files,
            scopes: Vec::new(),
            entities: Vec::new(),
            scope: 0,
            modules: HashMap::new(),
            types: HashMap::new(),
            constants: HashMap::new(),
            resolving: Vec::new(),
            definitions: HashMap::new(),
            pending: VecDeque::new(),
            reached_from: HashMap::new(),
            is_static: false,
            chosen_on_host: None,
            function: Function::default(),
        };
        for unit in &tree.units {
            let scope = lowering.unit_scope(unit, None, false);
            holder_for(unit).into_iter().for_each(|module| lowering.reveal_private_names(scope, module));
            match &unit.kind {
                UnitKind::Module => lowering.modules.insert(unit.name.clone(), scope),
                UnitKind::Submodule { ancestor, .. } => {
                    lowering.modules.insert(submodule_key(ancestor, Some(&unit.name)).into(), scope)
                }
                UnitKind::Subroutine | UnitKind::Function => {
                    lowering.definitions.insert(lowering.link_name(scope), scope)
                }
                _ => None,
            };
        }
        if let Some(first) = tree.units.iter().find(|unit| holder_for(unit).is_some()) {
            let text = lowering.cx.unit.source.text();
            let start = text[..first.span.start].rfind('\n').map_or(0, |end| end + 1);
            lowering.cx.unit.plan.replaced.push((Span::new(start, text.len() - 1), String::new()));
        }
        let is_source = |scope: &&super::Scope| {
            scope.unit.is_some_and(|unit| holder_for(unit).is_none()) && scope.file.is_none() && !scope.is_interface
        };
        let units: Vec<ScopeId> =
            lowering.scopes.iter().enumerate().filter(|(_, scope)| is_source(scope)).map(|(id, _)| id).collect();
        (lowering, units)
    }

    /// Gives whether all of it is blind.
    fn host_block(&mut self, block: &'a [Stmt]) -> bool {
        let statements: Vec<Seen> = block.iter().map(|stmt| self.host_statement(stmt)).collect();
        chains::link(self.cx.unit, &statements);
        statements.iter().all(|statement| statement.is_blind)
    }

    fn host_statement(&mut self, stmt: &'a Stmt) -> Seen {
        let (first_site, mut is_blind) = (self.cx.unit.plan.sites.len(), true);
        if let Some(scope) = self.enter_host_statement(stmt) {
            self.within(scope, |this| stmt.blocks().into_iter().for_each(|inner| is_blind &= this.host_block(inner)));
        }
        let sites = first_site..self.cx.unit.plan.sites.len();
        if let StmtKind::Directive(construct) = &stmt.kind
            && !chains::may_hold_chains(&construct.directive)
        {
            chains::unlink(self.cx.unit, sites.clone());
        }
        Seen { span: stmt.span, is_blind: is_blind && self.is_blind(stmt), sites }
    }

    /// Gives the scope of its blocks, if they are host code.
    fn enter_host_statement(&mut self, stmt: &'a Stmt) -> Option<ScopeId> {
        match &stmt.kind {
            StmtKind::Directive(construct) => {
                self.host_directive(construct, stmt.span).map_err(|fault| self.cx.unit.error(fault)).ok()?
            }
            StmtKind::Associate(pairs, _) => Some(self.associate_scope(pairs)),
            StmtKind::Block(body) => {
                let scope = self.construct_scope();
                self.gather(scope, body);
                Some(scope)
            }
            StmtKind::HostOnly { fault, names, .. } if !names.is_empty() => {
                let scope = self.construct_scope();
                names
                    .iter()
                    .for_each(|name| self.local_entity(scope, name, stmt.span).role = Role::Broken(fault.clone()));
                Some(scope)
            }
            _ => Some(self.scope),
        }
    }

    /// Gives the scope in which its body goes on as host code, if it does.
    fn host_directive(&mut self, construct: &'a Construct, span: Span) -> Result<Option<ScopeId>> {
        let directive = &construct.directive;
        match directive.first() {
            _ if directive.is_device_directive() && directive.is_end => {
                return Err(Fault::syntax(span, "this `end` directive matches nothing"));
            }
            _ if directive.is_device_directive() => return self.device_directive(construct, span),
            Leaf::Interop => lower_interop(self, directive)?,
            Leaf::Requires => self.cx.requires(directive, "!$omp")?,
            Leaf::DeclareTarget => {
                directive.check()?;
                if let Some(clause) = directive.find(ClauseKind::Indirect) {
                    return Err(Fault::unsupported(clause.span, "`indirect`"));
                }
                // The host compiler records it in module files. It refuses it in BLOCK DATA, and may know `enter` only as `to`.
                if self.scopes[self.scope].unit.is_some_and(|unit| unit.kind == UnitKind::BlockData) {
                    self.cx.unit.plan.replaced.push((directive.span, String::new()));
                } else if directive.clauses.iter().any(|clause| clause.text.starts_with("enter")) {
                    let clauses: Vec<_> = directive
                        .clauses
                        .iter()
                        .map(|clause| {
                            clause.text.strip_prefix("enter").map_or(clause.text.clone(), |list| format!("to{list}"))
                        })
                        .collect();
                    self.cx
                        .unit
                        .plan
                        .replaced
                        .push((directive.span, format!("!$omp declare target {}", clauses.join(" "))));
                }
            }
            Leaf::DeclareMapper => {
                directive.check()?;
                let constant = self.record(directive).unwrap_or_default();
                self.cx.unit.plan.replaced.push((directive.span, constant));
            }
            Leaf::DeclareReduction => {
                let text = self.tree.directive_text(directive.span);
                let both = self.record(directive).map(|constant| (directive.span, format!("!$omp {text}\n{constant}")));
                self.cx.unit.plan.replaced.extend(both);
            }
            Leaf::DeclareVariant => {
                directive.check()?;
                if self.scopes[self.scope].parent.is_some_and(|parent| self.scopes[parent].module.is_some()) {
                    let message = "device code in other files calls the base procedure, not this variant";
                    self.cx.unit.report(Severity::Warning, Fault::new("variant-in-module", directive.span, message));
                }
            }
            _ => self.cx.check_host_directive(directive)?,
        }
        Ok(Some(self.scope))
    }

    fn device_directive(&mut self, construct: &'a Construct, span: Span) -> Result<Option<ScopeId>> {
        let (directive, body) = (&construct.directive, construct.body.as_deref());
        if self.tree.shares_last_line(span) {
            return Err(Fault::unsupported(span, "a statement after `;` on the last line of a region"));
        }
        self.function = Function::new(self.scope, body.unwrap_or_default());
        let scope = self.scope;
        let result = lower_device_directive(self, directive, body, span);
        (self.scope, self.chosen_on_host) = (scope, None);
        result.map_err(
            |fault| if fault.span == Span::default() { Fault { span: directive.span, ..fault } } else { fault },
        )?;
        if directive.has(Leaf::Target) {
            self.cx.unit.plan.sites.last_mut().into_iter().for_each(|site| site.shared_label = construct.shared_label);
            self.cx.unit.hide_directives(&self.tree.directive_spans, span);
            return Ok(None);
        }
        self.cx.unit.plan.replaced.extend(construct.end.map(|end| (end, String::new())));
        check_no_exit(body.unwrap_or_default())?;
        self.view_scope().map(Some)
    }

    /// Within a data region, the rewritten source declares each variable of `use_device_addr` again, as a pointer.
    fn view_scope(&mut self) -> Result<ScopeId> {
        let views = self.cx.unit.plan.sites.last().map_or(Vec::new(), |site| site.device_views.clone());
        let scope = self.construct_scope();
        for view in views.iter().filter(|view| matches!(view.kind, ViewKind::Array { .. })) {
            let original = self.resolve(&view.variable.as_str().into(), Span::default())?;
            let (Entity { dimensions, span, .. }, ty) = (self.entities[original].clone(), self.type_of(original)?);
            let pointer = self.local_entity(scope, &view.variable, span);
            (pointer.dimensions, pointer.attributes) = (dimensions, vec![Attribute::Pointer]);
            self.types.insert(self.scopes[scope].names[view.variable.as_str()], ty);
        }
        Ok(scope)
    }

    /// Gives the host compiler the nonstandard directives that are left to it joined, and with static schedules.
    fn standardise_host_directives(&mut self) {
        let (plan, tree) = (&mut self.cx.unit.plan, self.tree);
        for &Nonstandard { directive, .. } in &tree.nonstandard {
            if !plan.hides(directive) {
                let schedule =
                    tree.nonstandard.iter().find(|it| it.directive == directive && it.spelling == Spelling::OnDemand);
                let text = tree.directive_text(directive);
                let text = schedule.map_or(text.into(), |clause| text.replacen(&tree.text(clause.span), "", 1));
                plan.replaced.push((directive, format!("!$omp {text}")));
            }
        }
    }

    /// A directive in a place that the parser skipped must not reach the host compiler unnoticed.
    fn check_all_were_found(&mut self) {
        let sites = &self.cx.unit.plan.sites;
        let found: BTreeSet<Span> = sites.iter().map(|site| site.directive_span).collect();
        if let Some(&missed) =
            self.tree.device_directive_spans.iter().find(|span| !found.contains(span) && !self.cx.unit.has_errors())
        {
            self.cx
                .unit
                .error(Fault::invalid(missed, "this directive is not among the executable statements of a procedure"));
        }
    }

    /// Lowers the procedures that have been reached, and reports what fails with `severity`.
    fn lower_reached(&mut self, severity: Severity) {
        while let Some(scope) = self.pending.pop_front() {
            if let Err(mut fault) = self.define_procedure(scope) {
                let name = |scope: ScopeId| self.unit_name(scope);
                let mut callee = Some(scope);
                while let Some((inner, &(caller, span))) = callee
                    .and_then(|inner| Some((inner, self.reached_from.get(&inner)?)))
                    .filter(|_| fault.notes.len() < 20)
                {
                    let from = caller.map_or("a region".to_string(), |caller| format!("`{}`", name(caller)));
                    fault =
                        fault.with_note(format!("`{}` is called from {from} at {}", name(inner), self.cx.locate(span)));
                    callee = caller;
                }
                if severity != Severity::Error {
                    fault = fault
                        .with_note(format!("`{}` will not be available to device code in other files", name(scope)));
                }
                self.cx.unit.report(severity, fault);
            }
            self.cx.b = Builder::scratch();
            self.cx.nesting.clear();
        }
    }

    /// What other files' device code may call. No region here needs it, so a fault is only a warning.
    fn export_procedures(&mut self, units: &[ScopeId]) {
        for &scope in units {
            let own = &self.scopes[scope];
            let is_internal = own.parent.is_some_and(|parent| self.scopes[parent].module.is_none());
            let Some(unit) =
                own.unit.filter(|unit| matches!(unit.kind, UnitKind::Subroutine | UnitKind::Function) && !is_internal)
            else {
                continue;
            };
            // A separate module procedure may be marked only on its interface.
            if (own.is_declare_target || unit.is_separate && self.interface_is_declare_target(scope))
                && self.cx.unit.find_function(&self.link_name(scope)).is_none()
            {
                if let Err(fault) = self.reach_scope(scope, unit.span) {
                    self.cx.unit.report(Severity::Warning, fault);
                }
                self.reached_from.remove(&scope);
            }
        }
        self.lower_reached(Severity::Warning);
    }

    fn interface_is_declare_target(&self, scope: ScopeId) -> bool {
        let name = self.link_name(scope);
        (0..self.scopes.len()).any(|other| {
            self.scopes[other].is_interface && self.scopes[other].is_declare_target && self.link_name(other) == name
        })
    }
}

/// The rewritten source ends a data region after its body, so nothing may jump past that.
fn check_no_exit(body: &[Stmt]) -> Result<()> {
    fn find(block: &[Stmt], labels: &[u32], names: &[&Name], in_loop: bool) -> Option<Span> {
        block.iter().find_map(|stmt| {
            let leaves = match &stmt.kind {
                StmtKind::Return(_) => true,
                StmtKind::Cycle(name) | StmtKind::Exit(name) => {
                    name.as_ref().map_or(!in_loop, |name| !names.contains(&name))
                }
                _ => stmt.jump_labels().iter().any(|label| !labels.contains(label)),
            };
            let in_loop = in_loop || matches!(stmt.kind, StmtKind::Do(..));
            if leaves {
                Some(stmt.span)
            } else {
                stmt.blocks().into_iter().find_map(|inner| find(inner, labels, names, in_loop))
            }
        })
    }
    let (mut labels, mut names) = (Vec::new(), Vec::new());
    ast::walk(body, &mut |stmt| {
        labels.extend(stmt.label);
        names.extend(&stmt.name);
    });
    find(body, &labels, &names, false)
        .map_or(Ok(()), |span| Err(Fault::invalid(span, "this jumps out of a `target data` region")))
}

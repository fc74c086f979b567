//! A whole file: the device directives in its host code, and the functions that they reach.

use ompc_parse::Name;
use ompc_parse::c::ast::{self, Derived, Directive, Item, Stmt, StmtKind};
use ompc_parse::directive::{Acc, ClauseKind, Leaf};
use ompc_source::{Fault, Severity, Span};

use super::call::shown;
use super::declarative::Open;
use super::types::Kind;
use super::{Jumps, Lowering, Mode, Residence, Symbol};
use crate::build::Builder;
use crate::omp::chains::{self, Seen};
use crate::omp::lower_device_directive;
use crate::plan::ViewKind;
use crate::unit::Unit;
use crate::{COptions, Result};

pub fn lower<'a>(unit: &mut Unit<'a>, tree: &'a ast::Unit, options: COptions) {
    let mut lowering = Lowering::new(unit, tree, options);
    lowering.declare_file();
    for item in &tree.items {
        match item {
            Item::Function(function) => lowering.host_function(function),
            Item::Unparsed(unparsed) if !lowering.is_cxx() && lowering.has_device_directive(unparsed.span) => {
                lowering.cx.unit.error(unparsed.fault.clone())
            }
            _ => {}
        }
    }
    lowering.refuse_missed_directives();
    lowering.lower_reached(Severity::Error);
    lowering.export();
    lowering.cx.unit.summary = super::summary::summarise(&mut lowering);
}

impl<'a> Lowering<'_, 'a> {
    /// Its faults wait in its symbols.
    pub fn host_declaration(&mut self, declaration: &'a ast::Declaration) {
        self.dry_run(|this| this.declaration(declaration)).unwrap_or_default();
    }

    fn has_device_directive(&self, span: Span) -> bool {
        let spans = &self.tree.device_directive_spans;
        spans
            .get(spans.partition_point(|directive| directive.start < span.start))
            .is_some_and(|&directive| span.contains(directive))
    }

    /// The outline of C++ that the parser cannot read may have missed some.
    fn refuse_missed_directives(&mut self) {
        if !self.is_cxx() || self.cx.unit.has_errors() {
            return;
        }
        let plan = &self.cx.unit.plan;
        let spans = plan.sites.iter().map(|site| site.directive_span).chain(plan.replaced.iter().map(|it| it.0));
        let handled: std::collections::HashSet<Span> = spans.collect();
        for &span in self
            .tree
            .device_directive_spans
            .iter()
            .filter(|span| !handled.contains(span) && !self.tree.acc_spans.contains(span))
        {
            let fault = Fault::unsupported(span, "a device directive in code that ompc cannot read");
            self.cx.unit.error(fault.with_note("move it to an ordinary function"));
        }
    }

    fn host_function(&mut self, function: &'a ast::Function) {
        let declarator = &function.declaration.declarators[0];
        let Some(Derived::Function { params, .. }) = declarator.derived.last() else { return };
        if !["#pragma omp", "#pragma acc"].iter().any(|start| self.text(function.body.span).contains(start)) {
            return;
        }
        self.cx.owner = declarator.name.clone().unwrap_or_default();
        let first_site = self.cx.unit.plan.sites.len();
        self.scoped(|this| {
            for (name, param) in params.iter().filter_map(|param| Some((param.declarator.name.as_ref()?, param))) {
                let is_register = param.specifiers.storage == ast::StorageClass::Register;
                let ty = this.dry_run(|this| this.parameter_type(param));
                this.define(
                    name,
                    ty.map_or_else(Symbol::Broken, |ty| Symbol::Host { ty, is_register, constant: None }),
                );
            }
            this.host_statement(&function.body);
        });
        self.confirm_nothing_is_inherited(function.body.span, first_site);
    }

    fn host_statement(&mut self, stmt: &'a Stmt) -> Seen {
        let first_site = self.cx.unit.plan.sites.len();
        let result = match &stmt.kind {
            StmtKind::Declaration(declaration) => {
                self.host_declaration(declaration);
                Ok(())
            }
            StmtKind::Unparsed(unparsed) => {
                unparsed.names.iter().for_each(|name| self.define(name, Symbol::Broken(unparsed.fault.clone())));
                if unparsed.inner.is_empty() && self.has_device_directive(stmt.span) {
                    Err(unparsed.fault.clone())
                } else {
                    Ok(())
                }
            }
            StmtKind::Directive(directive, body) if directive.is_device_directive() => {
                self.device_directive(directive, body.as_deref(), stmt.span)
            }
            StmtKind::Directive(directive, _) if directive.has(Leaf::Interop) => {
                crate::omp::lower_interop(self, directive)
            }
            StmtKind::Directive(directive, _) => self.declarative(directive, &mut Open::default()),
            _ if stmt.children().is_empty() && self.has_device_directive(stmt.span) => {
                Err(Fault::unsupported(stmt.span, "a device directive within an expression"))
            }
            _ => Ok(()),
        };
        result.unwrap_or_else(|fault| self.cx.unit.error(fault));
        let is_blind = match &stmt.kind {
            StmtKind::Directive(directive, _) if directive.has(Leaf::Target) => self.is_blind(stmt),
            StmtKind::Block(_) | StmtKind::For(_) => self.scoped(|this| this.host_children(stmt)),
            // These blocks have no braces in the source, so no chain can end in one.
            StmtKind::Unparsed(unparsed) => {
                for block in &unparsed.inner {
                    self.scoped(|this| block.children().into_iter().for_each(|child| _ = this.host_statement(child)));
                }
                false
            }
            _ => self.host_children(stmt),
        };
        Seen { span: stmt.span, is_blind, sites: first_site..self.cx.unit.plan.sites.len() }
    }

    /// Gives whether `stmt` is blind.
    fn host_children(&mut self, stmt: &'a Stmt) -> bool {
        let first_site = self.cx.unit.plan.sites.len();
        let children: Vec<Seen> = stmt.children().into_iter().map(|child| self.host_statement(child)).collect();
        let sites = first_site..self.cx.unit.plan.sites.len();
        match &stmt.kind {
            StmtKind::Directive(directive, _) if !chains::may_hold_chains(directive) => {
                chains::unlink(self.cx.unit, sites)
            }
            // The rewritten source has braces around the body of a data region.
            StmtKind::Directive(directive, _) if directive.has(Leaf::TargetData) => {
                chains::link(self.cx.unit, &children)
            }
            StmtKind::Block(_) => chains::link(self.cx.unit, &children),
            _ => {}
        }
        children.iter().all(|child| child.is_blind) && self.is_blind(stmt)
    }

    fn device_directive(&mut self, directive: &'a Directive, body: Option<&'a Stmt>, span: Span) -> Result<()> {
        (self.mode, self.jumps) = (Mode::Device, Jumps::default());
        self.captured.clear();
        self.note_alignments(directive)?;
        let result = self.scoped(|this| {
            this.define_allocators(directive);
            lower_device_directive(this, directive, body.map(std::slice::from_ref), span)
        });
        self.mode = Mode::Host;
        result?;
        if directive.has(Leaf::Target) {
            self.cx.unit.hide_directives(&self.tree.directive_spans, span);
        } else if directive.acc == Some(Acc::Declare) {
            self.cx.unit.plan.sites.last_mut().into_iter().for_each(|site| site.ends_with_block = true);
        } else if let Some(body) = body {
            self.check_data_region(body)?;
        }
        Ok(())
    }

    /// Within the region, each handle that `uses_allocators` makes is one that aligns to a page (see library.c).
    fn define_allocators(&mut self, directive: &'a Directive) {
        let words =
            directive.all(ClauseKind::UsesAllocators).flat_map(|clause| clause.text.split([' ', '(', ')', ',', ':']));
        for name in words.map(Name::from) {
            if let Some(Symbol::Host { .. } | Symbol::Global) = self.lookup(&name)
                && let Ok(place) = self.dry_run(|this| this.named_place(&name, directive.span))
                && place.ty.is_integer()
            {
                self.define(&name, Symbol::Enumerator(4096 << 8 | 255, place.ty));
            }
        }
    }

    /// The rewritten source ends the region after its body, and renames what `use_device_addr` lists.
    fn check_data_region(&self, body: &'a Stmt) -> Result<()> {
        let views = self.cx.unit.plan.sites.last().map_or(&[][..], |site| &site.device_views);
        let is_renamed =
            |name: &Name| views.iter().any(|view| matches!(view.kind, ViewKind::Object) && *view.variable == **name);
        let (mut labels, mut fault) = (Vec::new(), None);
        body.walk(&mut |stmt| match &stmt.kind {
            StmtKind::Labelled(name, _) => labels.push(name),
            StmtKind::Declaration(declaration)
                if !self.is_cxx() && declaration.declarators.iter().filter_map(|d| d.name.as_ref()).any(is_renamed) =>
            {
                fault =
                    Some(Fault::unsupported(stmt.span, "declaring a name again within its `use_device_addr` region"));
            }
            _ => {}
        });
        let exit = jump_out(body, &labels, false, false)
            .map(|span| Fault::invalid(span, "this jumps out of a `target data` region"));
        fault.or(exit).map_or(Ok(()), Err)
    }

    /// Lowers the functions that have been reached, and reports what fails with `severity`.
    pub fn lower_reached(&mut self, severity: Severity) {
        while let Some(name) = self.pending.pop_front() {
            let Some(definition) = self.functions.get(&name).and_then(|function| function.definition) else { continue };
            if let Err(mut fault) = self.define_function(&name, definition) {
                let mut callee = name.clone();
                while let Some((caller, span)) =
                    self.functions.get_mut(&callee).and_then(|function| function.reached_from.clone())
                    && !caller.is_empty()
                    && fault.notes.len() < 20
                {
                    fault = fault.with_note(format!(
                        "`{}` is called from `{}` at {}",
                        shown(&callee),
                        shown(&caller),
                        self.cx.locate(span)
                    ));
                    callee = caller;
                }
                if severity != Severity::Error {
                    fault = fault.with_note(format!("`{name}` will not be available to device code in other files"));
                }
                self.cx.unit.report(severity, fault);
            }
            (self.cx.b, self.mode) = (Builder::scratch(), Mode::Host);
            self.cx.nesting.clear();
        }
    }

    /// What other files' device code may use. No region here needs it, so a fault is only a warning.
    fn export(&mut self) {
        let mut globals: Vec<_> = self
            .globals
            .iter()
            .filter(|(_, global)| global.residence != Residence::Host && global.is_defined)
            .collect();
        globals.sort_by_key(|(_, global)| global.span);
        for (name, global) in
            globals.into_iter().map(|(name, global)| (name.clone(), global.clone())).collect::<Vec<_>>()
        {
            if let Err(fault) = self.device_global(&name, &global) {
                self.cx.unit.error(fault);
            }
        }
        self.cx.owner = Name::default();
        for item in &self.tree.items {
            let Item::Function(ast::Function { declaration, .. }) = item else { continue };
            let Some(name) = &self.overloads.key_of(&declaration.declarators[0]) else { continue };
            let span = &declaration.declarators[0].span;
            let exported =
                self.functions.get(name).filter(|function| function.is_declare_target && !function.is_static);
            if let Some(ty) = exported.map(|function| function.ty.clone())
                && let Kind::Function(signature) = ty.kind()
                && let Err(fault) = self.reach(name, &signature.params, *span)
            {
                self.cx.unit.report(Severity::Warning, fault);
            }
        }
        self.lower_reached(Severity::Warning);
    }
}

fn jump_out(stmt: &Stmt, labels: &[&Name], in_loop: bool, in_switch: bool) -> Option<Span> {
    let (in_loop, in_switch) = match &stmt.kind {
        StmtKind::Unparsed(_) => return None,
        StmtKind::Return(_) => return Some(stmt.span),
        StmtKind::Goto(label) if !labels.contains(&label) => return Some(stmt.span),
        StmtKind::Continue if !in_loop => return Some(stmt.span),
        StmtKind::Break if !in_loop && !in_switch => return Some(stmt.span),
        StmtKind::For(_) | StmtKind::While(..) | StmtKind::DoWhile(..) => (true, in_switch),
        StmtKind::Switch(..) => (in_loop, true),
        _ => (in_loop, in_switch),
    };
    stmt.children().into_iter().find_map(|child| jump_out(child, labels, in_loop, in_switch))
}

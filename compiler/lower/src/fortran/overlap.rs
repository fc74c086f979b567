//! Whether writing one thing may change another that is still to be read.

use std::collections::HashMap;

use ompc_parse::Name;
use ompc_parse::fortran::ast::{self, Attribute, Expr, ExprKind};

use super::arrays::{Operation, Source};
use super::call::Procedure;
use super::scope::{EntityId, Role, ScopeId};
use super::types::Ty;
use super::{Lowering, Object, Repr, Value, intrinsics};
use crate::Result;

/// What is known of where an object lies.
#[derive(Clone)]
pub struct Origin {
    pub root: EntityId,
    pub components: Vec<Name>,
    /// Its subscripts, with the scalar ones blanked. Objects that agree in all this are the same or apart.
    pub pattern: String,
    pub is_pointer: bool,
    pub is_target: bool,
    /// It is in a module or in COMMON, so a procedure can read it without being given it.
    pub is_global: bool,
    /// Its COMMON block, and the scope whose view of that it belongs to.
    pub view: Option<(Name, ScopeId)>,
}

const NO_VARIABLE: EntityId = usize::MAX;

impl Origin {
    /// That of a pointer which is no variable's.
    pub fn anywhere() -> Origin {
        Origin {
            root: NO_VARIABLE,
            components: vec!["".into()],
            pattern: "()".into(),
            is_pointer: true,
            is_target: true,
            is_global: false,
            view: None,
        }
    }

    /// Whether any of this may be any of `read`.
    pub fn may_share(&self, read: &Origin) -> bool {
        self.is_same_variable(read) || self.may_alias(read)
    }

    fn is_same_variable(&self, read: &Origin) -> bool {
        self.root == read.root && self.components.iter().zip(&read.components).all(|(a, b)| a == b)
    }

    fn may_alias(&self, read: &Origin) -> bool {
        self.is_pointer && (read.is_pointer || read.is_target)
            || read.is_pointer && self.is_target
            || self.is_global && read.is_global && read.root == NO_VARIABLE
            || self.view.as_ref().zip(read.view.as_ref()).is_some_and(|(a, b)| a.0 == b.0 && a.1 != b.1)
    }

    /// Whether writing one element of this could change a different element of `read`.
    fn disturbs(&self, read: &Origin) -> bool {
        if self.is_same_variable(read) {
            return self.pattern != read.pattern
                || self.components != read.components
                || self.is_pointer && !self.components.is_empty() && self.pattern.contains('(');
        }
        self.may_alias(read)
    }

    /// Any of its elements, in any order.
    fn at_random(&self) -> Origin {
        Origin { pattern: format!("{}?", self.pattern), ..self.clone() }
    }
}

impl Value {
    /// Calls `visit` for each object that reading this may read.
    pub fn each_origin(&self, visit: &mut dyn FnMut(&Origin)) {
        match &self.repr {
            Repr::Memory(object) => object.origin.iter().for_each(visit),
            Repr::Computed(computed) => {
                let (Source::Elemental(_, operands) | Source::Gathered(_, operands)) = &computed.source;
                operands.iter().flatten().for_each(|operand| operand.each_origin(visit));
                match &computed.source {
                    // The same vector may pick an element twice.
                    Source::Gathered(Object { origin: Some(origin), .. }, _) => visit(&origin.at_random()),
                    Source::Elemental(Operation::Call(_, unlisted), _) => unlisted.iter().for_each(visit),
                    _ => {}
                }
            }
            _ => {}
        }
    }
}

/// Whether `value` must be evaluated in full before `target` is written.
pub fn overlaps(target: &Value, value: &Value) -> bool {
    let written = match &target.repr {
        Repr::Computed(computed) if let Source::Gathered(section, _) = &computed.source => &section.origin,
        Repr::Memory(object) => &object.origin,
        _ => return false,
    };
    let mut found = false;
    value.each_origin(&mut |read| found |= written.as_ref().is_some_and(|written| written.disturbs(read)));
    found
}

/// Whether any of the two may be the same storage, even element for element.
pub fn shares_storage(target: &Value, value: &Value) -> bool {
    let mut found = false;
    target.each_origin(&mut |written| value.each_origin(&mut |read| found |= written.may_share(read)));
    found
}

/// The name that a designator starts with.
pub fn variable_of(mut designator: &Expr) -> &Expr {
    while let ExprKind::Apply(base, _) | ExprKind::Component(base, _) = &designator.kind {
        designator = base;
    }
    designator
}

/// The names after each `%` of a designator.
pub fn selectors_of(designator: &Expr) -> Vec<Name> {
    match &designator.kind {
        ExprKind::Apply(base, _) => selectors_of(base),
        ExprKind::Component(base, name) => [selectors_of(base), vec![name.clone()]].concat(),
        _ => Vec::new(),
    }
}

/// One place where a variable is named. A span would not do, since what comes from a module file has none.
pub type Mention = *const Expr;

/// Collects what is read while code is lowered.
#[derive(Default)]
pub struct Watch {
    reads: Vec<Origin>,
    /// Those whose reads do not count.
    exempt: Vec<Mention>,
    /// Those of which only the bounds or the length are read.
    measured: Vec<Mention>,
    selectors: HashMap<Mention, Vec<Name>>,
}

impl Watch {
    /// A whole designator comes before its parts.
    pub fn enter(&mut self, expr: &Expr) {
        self.selectors.entry(variable_of(expr)).or_insert_with(|| selectors_of(expr));
    }

    pub fn measure(&mut self, mut designator: &Expr) {
        while let ExprKind::Component(owner, _) = &designator.kind {
            designator = owner;
        }
        self.measured.push(designator);
    }
}

impl Lowering<'_, '_> {
    /// Whether the code that `lower` writes may read any of `written`. That code is thrown away.
    pub fn reads_any(
        &mut self,
        written: &[Origin],
        exempt: Vec<Mention>,
        lower: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<bool> {
        self.function.watch = Some(Watch { exempt, ..Watch::default() });
        let result = self.b().block(|| lower(self));
        let reads = self.function.watch.take().unwrap_or_default().reads;
        result.map(|_| reads.iter().any(|read| written.iter().any(|written| written.may_share(read))))
    }

    /// Tells the watch, if there is one.
    pub fn note_reads(&mut self, reads: impl FnOnce(&mut Self) -> Vec<Origin>) {
        if let Some(mut watch) = self.function.watch.take() {
            watch.reads.extend(reads(self));
            self.function.watch = Some(watch);
        }
    }

    pub fn note_variable(&mut self, mention: Mention, variable: &Value) {
        let Some(watch) = self.function.watch.as_ref().filter(|watch| !watch.exempt.contains(&mention)) else { return };
        let (selectors, is_measured) =
            (watch.selectors.get(&mention).cloned().unwrap_or_default(), watch.measured.contains(&mention));
        self.note_reads(|this| {
            let mut reads = this.reachable(variable, &selectors);
            // A FORALL can reallocate only a component, and one of a scalar only through a pointer.
            reads.retain(|read| !is_measured || !selectors.is_empty() && (read.is_pointer || read.is_target));
            reads
        });
    }

    /// All that can be reached from that part of `variable`, through its pointer components too.
    pub fn reachable(&mut self, variable: &Value, selectors: &[Name]) -> Vec<Origin> {
        let (mut origins, mut ty) = (Vec::new(), variable.ty.clone());
        variable.each_origin(&mut |origin| origins.push(origin.clone()));
        for name in selectors {
            let Ty::Derived(derived) = &ty else { break };
            // A binding or the parent type may reach any component.
            let Some(id) = derived.components.iter().find(|it| it.name == *name).map(|it| it.entity) else { break };
            let Ok(inner) = self.type_of(id) else { break };
            for origin in &mut origins {
                origin.components.push(name.clone());
                origin.is_pointer |= self.entities[id].has(Attribute::Pointer);
            }
            ty = inner;
        }
        origins.extend(self.holds_pointer(&ty).then(Origin::anywhere));
        origins
    }

    pub fn holds_pointer(&mut self, ty: &Ty) -> bool {
        let Ty::Derived(derived) = ty else { return false };
        derived.components.iter().any(|component| {
            let entity = self.entities[component.entity].clone();
            entity.has(Attribute::Pointer)
                || match self.type_of(component.entity) {
                    // An allocatable component may be of the type itself.
                    Ok(inner @ Ty::Derived(_)) => entity.indirection().is_some() || self.holds_pointer(&inner),
                    _ => false,
                }
        })
    }

    /// What a procedure may read besides its arguments.
    pub fn unlisted_reads(&mut self, procedure: &Procedure) -> Vec<Origin> {
        let mut reads = Vec::new();
        for id in procedure.interface.map_or(Vec::new(), |scope| self.lifted(scope)) {
            let has_pointer = self.type_of(id).is_ok_and(|ty| self.holds_pointer(&ty));
            reads.extend([self.origin_of(id).at_random()].into_iter().chain(has_pointer.then(Origin::anywhere)));
        }
        let definition = procedure.link_name().and_then(|name| self.definitions.get(name).copied());
        let reads_globals = match (definition, procedure.interface.and_then(|scope| self.scopes[scope].unit)) {
            (Some(scope), _) => self.reads_global_arrays(scope, &mut Vec::new()),
            (None, interface) => interface.is_none_or(|unit| !unit.reads_only_its_own_arrays),
        };
        reads.extend(reads_globals.then(|| Origin { is_global: true, ..Origin::anywhere() }));
        reads
    }

    fn reads_global_arrays(&mut self, scope: ScopeId, seen: &mut Vec<ScopeId>) -> bool {
        if seen.contains(&scope) {
            return false;
        }
        seen.push(scope);
        let names = ast::names_in(self.scopes[scope].body);
        names.into_iter().filter_map(|(expr, is_applied)| Some((expr.name()?, is_applied))).any(|(name, is_applied)| {
            let Some(&(_, id)) = self.lookup_from(scope, "", name).first() else {
                return is_applied && !intrinsics::is_known(name);
            };
            let entity = self.entities[id].clone();
            match entity.role {
                Role::Procedure(callee) if !self.scopes[callee].is_interface => self.reads_global_arrays(callee, seen),
                Role::Procedure(callee) => self.scopes[callee].unit.is_none_or(|unit| !unit.reads_only_its_own_arrays),
                _ if entity.has(Attribute::Parameter) || entity.has(Attribute::Intrinsic) => false,
                // Its operators and bindings are procedures too.
                _ if matches!(self.type_of(id), Ok(Ty::Derived(_))) => true,
                _ if is_applied && entity.rank() == 0 => true,
                _ => {
                    let is_alias = entity.is_equivalenced || entity.has(Attribute::Pointer);
                    entity.common.is_some() || self.origin_of(id).is_global && (entity.rank() > 0 || is_alias)
                }
            }
        })
    }
}

//! Finding what a name means from a scope, through host and use association and implicit typing.

use ompc_parse::Name;
use ompc_parse::fortran::ast::{self, Expr, ExprKind, TypeSpec};
use ompc_source::{Fault, Span};

use super::Lowering;
use super::scope::{EntityId, Role, ScopeId};
use crate::Result;

impl<'a> Lowering<'_, 'a> {
    /// The variable that a list item starts from, or the members of its common block.
    pub fn listed_entities(&mut self, item: &Expr) -> Result<Vec<EntityId>> {
        match (&item.kind, item.root()) {
            (ExprKind::CommonBlock(block), _) => (self
                .reachable_scopes()
                .into_iter()
                .find_map(|scope| self.scopes[scope].commons.get(block).cloned()))
            .ok_or_else(|| Fault::new("undeclared", item.span, format!("there is no common block `/{block}/` here"))),
            (_, Some(name)) => Ok(vec![self.resolve(name, item.span)?]),
            _ => Err(Fault::invalid(item.span, "expected a variable")),
        }
    }

    pub fn ancestors(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> + '_ {
        std::iter::successors(Some(scope), |&scope| self.scopes[scope].parent)
    }

    /// The scopes around this one and the modules that they use, nearest first.
    fn reachable_scopes(&self) -> Vec<ScopeId> {
        let mut scopes: Vec<ScopeId> = self.ancestors(self.scope).collect();
        let mut next = 0;
        while let Some(&scope) = scopes.get(next) {
            next += 1;
            let used: Vec<ScopeId> = self.scopes[scope]
                .uses
                .iter()
                .map(|&(_, module)| module)
                .chain(self.scopes[scope].file.into_iter().flat_map(|file| self.holders_behind(file)))
                .filter(|module| !scopes.contains(module))
                .collect();
            scopes.extend(used);
        }
        scopes
    }

    pub fn visible_declarations(&self) -> Vec<(ScopeId, &'a ast::Construct)> {
        self.reachable_scopes()
            .into_iter()
            .flat_map(|scope| self.scopes[scope].declared.iter().map(move |&construct| (scope, construct)))
            .collect()
    }

    /// The program unit or procedure that `scope` is in.
    pub fn enclosing_unit(&self, scope: ScopeId) -> ScopeId {
        self.ancestors(scope).find(|&scope| self.scopes[scope].unit.is_some()).unwrap_or(scope)
    }

    pub fn opacity(&self, scope: ScopeId) -> Option<&Fault> {
        self.ancestors(scope).find_map(|scope| self.scopes[scope].opaque.as_ref())
    }

    /// What `scope` declares or uses under `name`.
    fn visible_in(&self, scope: ScopeId, mark: &str, name: &str, found: &mut Vec<EntityId>) {
        let own = &self.scopes[scope];
        let key = format!("{mark}{name}");
        let exported = || own.names.get(own.file?.exports.get(&*key)?);
        found.extend(own.names.get(&*key).or_else(exported));
        for &(statement, module) in &own.uses {
            let is_renamed = || {
                own.uses.iter().any(|(other, _)| {
                    other.module == statement.module
                        && other.names.iter().any(|(local, remote)| **remote == *name && local != remote)
                })
            };
            let remote = statement.names.iter().find(|(local, _)| **local == *name).map(|(_, remote)| &**remote);
            let Some(remote) = remote.or((!statement.only && !is_renamed()).then_some(name)) else { continue };
            let access = &self.scopes[module].access;
            if access.get(remote).or(access.get("")) != Some(&true) && (found.is_empty() || mark == "@") {
                self.visible_in(module, mark, remote, found);
            }
        }
    }

    /// Each meaning of `name` with how many scopes out it is, nearest first. Only generics have several.
    pub fn lookup_from(&self, scope: ScopeId, mark: &str, name: &str) -> Vec<(usize, EntityId)> {
        let mut meanings = Vec::new();
        for (distance, scope) in self.ancestors(scope).enumerate() {
            let mut found = Vec::new();
            self.visible_in(scope, mark, name, &mut found);
            meanings.extend(found.into_iter().map(|id| (distance, id)));
            if !meanings.is_empty() && mark != "@" {
                break;
            }
        }
        meanings
    }

    pub fn lookup(&self, name: &str) -> Option<EntityId> {
        self.lookup_from(self.scope, "", name).first().map(|&(_, id)| id)
    }

    /// The types or generics called `name` that no nearer variable hides.
    pub fn lookup_marked(&self, mark: &str, name: &str) -> Vec<EntityId> {
        let plain = self.lookup_from(self.scope, "", name).first().map_or(usize::MAX, |&(distance, _)| distance);
        self.lookup_from(self.scope, mark, name)
            .into_iter()
            .filter(|&(distance, _)| distance <= plain)
            .map(|(_, id)| id)
            .collect()
    }

    /// The entity called `name`, declared implicitly if the rules allow.
    pub fn resolve(&mut self, name: &Name, span: Span) -> Result<EntityId> {
        let Some(id) = self.lookup(name) else {
            let unit = self.enclosing_unit(self.scope);
            self.implicit_type(unit, name)
                .map_err(|fault| if fault.span == Span::default() { Fault { span, ..fault } } else { fault })?;
            self.local_entity(unit, name, span);
            return Ok(self.scopes[unit].names[name]);
        };
        match &self.entities[id].role {
            Role::Broken(fault) => Err(fault
                .clone()
                .with_note(format!("ompc needs this because `{name}` is used at {}", self.cx.locate(span)))),
            _ => Ok(id),
        }
    }

    /// `None` for the default rule.
    pub fn implicit_type(&self, scope: ScopeId, name: &str) -> Result<Option<(&'a TypeSpec, ScopeId)>> {
        if let Some(fault) = self.opacity(scope) {
            return Err(fault.clone().with_note(format!("so the type of `{name}` is not known")));
        }
        let first = name.bytes().next().unwrap_or(0);
        for id in self.ancestors(scope) {
            let scope = &self.scopes[id];
            if let Some((type_spec, _)) =
                scope.implicit.iter().find(|(_, ranges)| ranges.iter().any(|&(from, to)| (from..=to).contains(&first)))
            {
                return Ok(Some((type_spec, id)));
            }
            if scope.implicit_none || self.options.implicit_none {
                return Err(Fault::new("undeclared", Span::default(), format!("`{name}` is not declared")));
            }
            if scope.is_interface {
                break;
            }
        }
        Ok(None)
    }
}

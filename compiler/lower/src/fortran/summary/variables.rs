//! The summary of Fortran's variables, and of the statements that give them storage.

use ompc_parse::Name;
use ompc_parse::fortran::ast::{self, Attribute, ExprKind, UnitKind};
use ompc_summary::*;

use super::Outline;
use crate::fortran::Indirection;
use crate::fortran::scope::{EntityId, Role, ScopeId as NameScope};
use crate::fortran::types::{Ty, declared_bounds};
use crate::omp::summary::Summariser;

pub fn class(ty: &Ty) -> Class {
    match ty {
        Ty::Integer(_) | Ty::Logical(_) => Class::Integer,
        Ty::Real(_) | Ty::Complex(_) | Ty::HostOnly(..) | Ty::Address => Class::Number,
        Ty::Character | Ty::Derived(_) => Class::Aggregate,
    }
}

impl<'a> Outline<'_, '_, 'a> {
    pub fn placeholder(&mut self) -> VariableId {
        let (storage, kind, layout) =
            (Storage::Reference, Kind::Plain(Class::Aggregate), Layout::scalar(Expr::UNKNOWN));
        self.sketch.add(Variable { name: String::new(), storage, kind, layout, is_resident: false, initial: None })
    }

    /// `None` for what is no variable, and for one that cannot be followed.
    pub fn variable(&mut self, id: EntityId) -> Option<VariableId> {
        if let Some(&known) = self.variables.get(&id) {
            return known;
        }
        // Its own bounds must not lead back to it.
        self.variables.insert(id, None);
        let named = std::mem::take(&mut self.sketch.named);
        let variable = self.describe(id).map(|variable| self.sketch.add(variable));
        self.sketch.named = named;
        self.variables.insert(id, variable);
        variable
    }

    fn describe(&mut self, id: EntityId) -> Option<Variable> {
        let entity = self.lowering.entities[id].clone();
        let is_elsewhere = entity.is_equivalenced || entity.has(Attribute::Threadprivate);
        if !matches!(entity.role, Role::Object)
            || entity.is_procedure()
            || entity.has(Attribute::Parameter)
            || is_elsewhere
        {
            return None;
        }
        let (ty, (module, name)) = (self.lowering.type_of(id).ok()?, self.lowering.defining_name(id));
        let storage = if entity.is_dummy {
            Storage::Reference
        } else if let Some(block) = &entity.common {
            let offset = *self.lowering.sequence_of(id).ok()?.offsets.get(&id)? as i64;
            Storage::Static {
                key: self.lowering.common_symbol(entity.scope, block),
                offset: Some(offset),
                is_exported: true,
            }
        } else if module.is_some() {
            Storage::Static { key: self.lowering.module_symbol(id)?, offset: None, is_exported: true }
        } else if self.lowering.has_static_storage(id) {
            Storage::Static {
                key: format!("{name}.{id}.{}", self.lowering.cx.unit.tag),
                offset: None,
                is_exported: false,
            }
        } else {
            Storage::Automatic
        };
        let kind = match entity.indirection() {
            None => Kind::Plain(class(&ty)),
            Some(Indirection::Allocatable) => Kind::Allocatable(class(&ty)),
            Some(Indirection::Pointer) => Kind::Associated(class(&ty)),
        };
        let initial = match (kind, entity.initializer) {
            (Kind::Plain(Class::Integer), Some(value)) if entity.rank() == 0 => {
                self.lowering.within(entity.scope, |lowering| lowering.constant_integer(value)).ok()
            }
            (Kind::Allocatable(_), _) => Some(0),
            _ => None,
        };
        let is_resident = entity.has(Attribute::DeclareTarget) && entity.indirection().is_none();
        Some(Variable { name: name.to_string(), storage, kind, layout: self.layout(id, &ty), is_resident, initial })
    }

    /// Of a variable or a component. Text counts as one byte an element, since its length is never needed.
    pub fn layout(&mut self, id: EntityId, ty: &Ty) -> Layout {
        let (scope, dimensions) = (self.lowering.entities[id].scope, self.lowering.entities[id].dimensions);
        let bounds = self.within(scope, |this| {
            dimensions.unwrap_or_default().iter().map(|dimension| this.bound(dimension)).collect()
        });
        Layout { element_size: Expr::Integer(ty.size().max(1) as i64), bounds }
    }

    fn bound(&mut self, dimension: &'a ast::Expr) -> Bound {
        let (lower, upper) = declared_bounds(dimension);
        let lower = lower.map_or(Expr::Integer(1), |lower| self.value(lower));
        let extent = match upper {
            None => Extent::Inherited,
            Some(ast::Expr { kind: ExprKind::Star, .. }) => Extent::Unlimited,
            Some(upper) => Extent::Given(
                self.value(upper).with(Operator::Subtract, lower.clone()).with(Operator::Add, Expr::Integer(1)),
            ),
        };
        Bound { lower, extent }
    }

    /// Scalars come first, since bounds depend on them.
    pub fn declarations(&mut self, scope: NameScope) -> Block {
        let mut entities: Vec<EntityId> = self.lowering.scopes[scope].names.values().copied().collect();
        entities.sort_by_key(|&id| (self.lowering.entities[id].rank() > 0, !self.lowering.entities[id].is_dummy, id));
        // An internal procedure may use what its host never names.
        let is_host = self.lowering.scopes[scope]
            .unit
            .is_some_and(|unit| !unit.contains.is_empty() || unit.kind == UnitKind::Function);
        entities.retain(|id| is_host || self.variables.contains_key(id));
        let variables: Vec<VariableId> = entities.into_iter().filter_map(|id| self.variable(id)).collect();
        let own = variables
            .into_iter()
            .filter(|&id| !matches!(self.sketch.summary.variables[id].storage, Storage::Static { .. }));
        let own: Vec<VariableId> = own.collect();
        self.sketch.declared.extend(&own);
        own.into_iter().map(Stmt::Declare).collect()
    }

    pub fn associate(&mut self, pairs: &'a [(Name, ast::Expr)], body: &'a [ast::Stmt]) -> Block {
        let (scope, mut block) = (self.lowering.associate_scope(pairs), Vec::new());
        for (name, selector) in pairs {
            let (entity, id) = (self.lowering.scopes[scope].names[name], self.placeholder());
            let (place, ty, rank) = match self.designator(selector) {
                Some(found) => (found.access.place, found.ty, found.rank),
                None => (Place::Unknown(vec![self.value(selector)]), None, 0),
            };
            let variable = &mut self.sketch.summary.variables[id];
            variable.name = name.to_string();
            variable.kind = Kind::Plain(ty.as_ref().map_or(Class::Aggregate, class));
            variable.layout.bounds = vec![Bound { lower: Expr::Integer(1), extent: Extent::Inherited }; rank];
            self.variables.insert(entity, Some(id));
            self.associates.insert(entity, (ty, rank));
            self.sketch.declared.insert(id);
            block.push((id, place));
        }
        let body = self.within(scope, |this| this.body(body));
        block.into_iter().map(|(id, place)| Stmt::Bind(id, place)).chain(body).collect()
    }

    pub fn assignment(&mut self, target: &'a ast::Expr, value: &'a ast::Expr) -> Block {
        let Some(found) = self.designator(target) else {
            return vec![Stmt::Evaluate(Expr::Unknown(vec![self.value(value)]))];
        };
        let is_literal = matches!(
            value.kind,
            ExprKind::Integer(..) | ExprKind::Real(..) | ExprKind::Logical(..) | ExprKind::Unary(..)
        );
        let reallocated = found.slot.filter(|slot| slot.class == Class::Owner && (!is_literal || found.rank == 0));
        let value = self.value(value);
        reallocated
            .map(|slot| Stmt::Reallocate { slot })
            .into_iter()
            .chain([Stmt::Evaluate(found.access.assign(value))])
            .collect()
    }

    pub fn association(&mut self, pointer: &'a ast::Expr, target: &'a ast::Expr) -> Block {
        let value = self.designator(target).map_or_else(|| self.value(target), |found| found.access.place.address());
        let (pointer, value) = match &pointer.kind {
            ExprKind::Apply(remapped, _) => (&**remapped, Expr::Unknown(vec![value])),
            _ => (pointer, value),
        };
        vec![Stmt::Evaluate(match self.designator(pointer).and_then(|found| found.slot) {
            Some(slot) => slot.assign(value),
            None => Expr::Unknown(vec![value]),
        })]
    }

    pub fn allocate(&mut self, arguments: &'a [ast::Argument]) -> Block {
        let source = arguments.iter().find(|argument| argument.keyword.as_deref() == Some("source"));
        let mut block = Vec::new();
        for argument in arguments {
            let (object, dimensions) = match &argument.value.kind {
                ExprKind::Apply(object, dimensions) if argument.keyword.is_none() => (&**object, &dimensions[..]),
                _ => (&argument.value, &[][..]),
            };
            let Some(found) = self.designator(object) else { continue };
            match (argument.keyword.as_deref(), found.slot) {
                (None, Some(slot)) => {
                    let mut bounds: Vec<Bound> =
                        dimensions.iter().map(|dimension| self.bound(&dimension.value)).collect();
                    bounds.resize(found.rank, Bound { lower: Expr::UNKNOWN, extent: Extent::Given(Expr::UNKNOWN) });
                    let element_size = found.ty.map_or(Expr::UNKNOWN, |ty| Expr::Integer(ty.size().max(1) as i64));
                    block.push(Stmt::Allocate { slot, layout: Layout { element_size, bounds } });
                    block.extend(source.map(|source| Stmt::Evaluate(found.access.assign(self.value(&source.value)))));
                }
                (Some("stat" | "errmsg"), _) => block.push(Stmt::Evaluate(found.access.assign(Expr::UNKNOWN))),
                _ => {}
            }
        }
        block
    }

    /// DEALLOCATE, or with no `frees`, NULLIFY.
    pub fn release(&mut self, arguments: &'a [ast::Argument], frees: bool) -> Block {
        let mut block = Vec::new();
        for argument in arguments {
            let Some(found) = self.designator(&argument.value) else { continue };
            let Some(slot) = found.slot.filter(|_| argument.keyword.is_none()) else {
                block.push(Stmt::Evaluate(found.access.assign(Expr::UNKNOWN)));
                continue;
            };
            block.extend(frees.then(|| Stmt::Free { pointer: slot.clone().load(), span: argument.value.span }));
            block.push(Stmt::Evaluate(slot.assign(Expr::Integer(0))));
        }
        block
    }
}

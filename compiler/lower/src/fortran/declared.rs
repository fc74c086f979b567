//! `declare reduction` and `declare mapper`.

use ompc_ir::{self as ir, Combiner, MapKind, Type};
use ompc_parse::Name;
use ompc_parse::fortran::ast::{Construct, Detail, Expr, Stmt};
use ompc_source::{Fault, Span};

use super::capture::HostObject;
use super::scope::{EntityId, ScopeId};
use super::types::{Component, Ty};
use super::{Function, Indirection, Lowering, Object};
use crate::Result;
use crate::build::Builder;
use crate::omp::{MapItem, Private, map_kind};

/// Each mapper is written out where it applies, so one that reaches its own type would never end.
const MAX_MAPPER_DEPTH: u32 = 8;

impl<'a> Lowering<'_, 'a> {
    /// Gives `name` a type in `scope`.
    pub fn declare_as(&mut self, scope: ScopeId, name: &str, ty: &Ty, span: Span) -> EntityId {
        self.local_entity(scope, name, span);
        let id = self.scopes[scope].names[name];
        self.types.insert(id, ty.clone());
        id
    }

    /// If the user declared this reduction for the item's type, starts the private copy and gives the combiner.
    pub fn start_declared_reduction(
        &mut self,
        name: &str,
        item: &'a Expr,
        private: &Private,
    ) -> Result<Option<Combiner>> {
        let (b, span, ty) = (self.b(), item.span, self.statically(|this| Ok(this.value(item)?.ty))?);
        for (scope, construct) in self.visible_declarations() {
            let Some(Detail::Reduction(declared)) = construct.detail.as_ref() else { continue };
            if *declared.name != *name
                || !declared
                    .types
                    .iter()
                    .any(|listed| self.within(scope, |this| this.spec_type(listed, span)).as_ref() == Ok(&ty))
            {
                continue;
            }
            let start =
                self.reduction_function(scope, &ty, ["omp_priv", "omp_orig"], declared.initializer.as_ref(), span)?;
            b.repeat(private.count, |index| {
                let args = [(private.address, &[][..]), (private.original, &private.axes)]
                    .map(|(first, axes)| b.nth(first, ty.size(), axes, index));
                b.call(ir::Callee::Direct(start), args.into(), None, self.cx.locate(span));
                Ok(())
            })?;
            let function =
                self.reduction_function(scope, &ty, ["omp_out", "omp_in"], Some(&declared.combiner), span)?;
            return Ok(Some(Combiner::Function { function, size: ty.size(), align: ty.align() }));
        }
        Ok(None)
    }

    /// A function of the addresses of two variables. With no statement, it gives the first its default value.
    fn reduction_function(
        &mut self,
        scope: ScopeId,
        ty: &Ty,
        names: [&str; 2],
        stmt: Option<&'a Stmt>,
        span: Span,
    ) -> Result<ir::FuncId> {
        if *ty == Ty::Character {
            return Err(Fault::unsupported(span, "a declared reduction on characters"));
        }
        let b = Builder::new(ir::Function::new(
            self.cx.unit.unique_symbol(names[0], span),
            "declare reduction".into(),
            self.cx.locate(span),
        ));
        let (caller, inner) = (self.function.scope, self.within(scope, Self::construct_scope));
        let outer = (
            std::mem::replace(&mut self.cx.b, b.clone()),
            self.cx.site.take(),
            std::mem::replace(&mut self.function, Function::new(caller, &[])),
        );
        let objects = names.map(|name| {
            let (id, object) = (
                self.declare_as(inner, name, ty, span),
                Object::scalar(ty.clone(), None, b.get(b.param(name, Type::Ptr))),
            );
            self.bind(id, self.with_origin(id, object.clone()));
            object
        });
        let result = self.within(inner, |this| match stmt {
            Some(stmt) => this.statement(stmt),
            None => {
                b.fill(objects[0].address, 0, b.size(ty.size()), ty.align());
                this.default_initialize(&objects[0], span)
            }
        });
        (self.cx.b, self.cx.site, self.function) = outer;
        result?;
        Ok(self.cx.unit.add_function(b.finish()?))
    }

    fn find_mapper(
        &mut self,
        name: Option<&Name>,
        ty: &Ty,
        span: Span,
    ) -> Result<Option<(ScopeId, &'a Construct, &'a Name)>> {
        let Ty::Derived(_) = ty else { return Ok(None) };
        for (scope, construct) in self.visible_declarations() {
            if let Some(Detail::Mapper { name: own, type_spec, variable }) = &construct.detail
                && own.as_ref() == name
                && self.within(scope, |this| this.spec_type(type_spec, span))? == *ty
            {
                return Ok(Some((scope, construct, variable)));
            }
        }
        Ok(None)
    }

    /// What mapping `object` maps: itself, or the items of its mapper.
    pub fn mapped_pieces(
        &mut self,
        object: &HostObject,
        text: String,
        mapper: Option<&Name>,
        deep: bool,
        span: Span,
    ) -> Result<Vec<MapItem>> {
        let is_own_variable = self.function.mapper_variable.as_ref().is_some_and(|(_, own)| own.text == object.text);
        let found = self.find_mapper(mapper, &object.ty, span)?.filter(|_| !is_own_variable);
        match (found, mapper) {
            (None, Some(name)) => {
                return Err(Fault::invalid(span, format!("there is no mapper `{name}` for `{}`", object.ty)));
            }
            (None, None) if is_own_variable || !self.holds_mapped_type(&object.ty, span)? => {
                return Ok(vec![self.map_item(object, text, deep && !is_own_variable, span)?]);
            }
            _ => {}
        }
        if !object.dims.is_empty() {
            // This keeps what the mapper takes from the elements at its distances.
            let whole = MapItem { limit: Some(MapKind::Alloc), ..self.map_item(object, text.clone(), false, span)? };
            let repeat = self.cx.begin_repeat(object.dims.iter().map(|dim| dim.extent.clone()).collect(), span)?;
            let element = self.host_element(object, &repeat.indices, span)?;
            let pieces = self.mapped_pieces(&element, text.clone(), mapper, deep, span)?;
            return Ok(vec![whole, self.cx.end_repeat(repeat, &text, pieces)?]);
        }
        let Some((scope, construct, variable)) = found else { return self.with_components(object, text, span) };
        if self.function.mapper_depth == MAX_MAPPER_DEPTH {
            return Err(Fault::unsupported(span, "a recursive mapper in Fortran"));
        }
        self.function.mapper_depth += 1;
        let inner = self.within(scope, Self::construct_scope);
        self.declare_as(inner, variable, &object.ty, span);
        let outer = self.function.mapper_variable.replace((variable.clone(), object.clone()));
        let pieces = self.within(inner, |this| {
            let mut pieces = Vec::new();
            for (clause, item) in construct
                .directive
                .clauses
                .iter()
                .flat_map(|clause| clause.items.iter().map(move |item| (clause, item)))
            {
                if !clause.iterators.is_empty() {
                    return Err(Fault::unsupported(clause.span, "an `iterator` in a Fortran mapper"));
                }
                this.check_visible(item, variable, span)?;
                let (part, text) = (this.host_item(item)?, this.host_text(item));
                let limit = Some(map_kind(clause)?.unwrap_or(MapKind::ToFrom));
                let found = this.mapped_pieces(&part, text, clause.identifier.as_ref(), true, item.span)?;
                pieces.extend(found.into_iter().map(|piece| MapItem { limit: piece.limit.or(limit), span, ..piece }));
            }
            Ok(pieces)
        });
        self.function.mapper_variable = outer;
        self.function.mapper_depth -= 1;
        pieces
    }

    /// Whether a component that is mapped with its parent has a default mapper, at any depth.
    fn holds_mapped_type(&mut self, ty: &Ty, span: Span) -> Result<bool> {
        let Ty::Derived(derived) = ty else { return Ok(false) };
        for component in &derived.components {
            let is_held = self.entities[component.entity].indirection() != Some(Indirection::Pointer);
            if let Some(inner) = self.type_of(component.entity).ok().filter(|inner| is_held && inner != ty)
                && (self.find_mapper(None, &inner, span)?.is_some() || {
                    let scope = self.scope;
                    self.once(component.entity, |this| this.within(scope, |this| this.holds_mapped_type(&inner, span)))?
                })
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A scalar with no mapper, and then each component that brings something along.
    fn with_components(&mut self, object: &HostObject, text: String, span: Span) -> Result<Vec<MapItem>> {
        let (mut pieces, owned) =
            (vec![self.map_item(object, text.clone(), false, span)?], self.owned_parts(&object.ty, span)?);
        let Ty::Derived(derived) = &object.ty else { return Ok(pieces) };
        for Component { name, entity, .. } in &derived.components {
            let is_owner = owned.iter().any(|part| part.name.split('%').next() == Some(name));
            let is_held =
                self.entities[*entity].indirection().is_none() && matches!(self.type_of(*entity), Ok(Ty::Derived(_)));
            if is_owner || is_held {
                let label = format!("{text}%{name}");
                let part = self.host_component(object.clone(), name, &label, span)?;
                pieces.extend(self.mapped_pieces(&part, label, None, true, span)?);
            }
        }
        Ok(pieces)
    }

    /// An expression for the host to evaluate. Within a mapper, its variable is the object being mapped.
    /// Its constants are written as numbers, since they may have no name where it applies.
    pub fn host_text(&mut self, expr: &'a Expr) -> String {
        let Some((variable, object)) = self.function.mapper_variable.clone() else { return self.tree.text(expr.span) };
        let (mut text, mut done) = (String::new(), expr.span.start);
        expr.walk(&mut |part| {
            let replacement = match part.name() {
                Some(name) if *name == variable => object.text.clone(),
                Some(name) if let Some((ty @ Ty::Integer(_), value)) = self.scalar_constant(name) => {
                    format!("({value}_{})", ty.kind())
                }
                _ => return,
            };
            text += &(self.tree.text(Span::new(done, part.span.start)) + &replacement);
            done = part.span.end;
        });
        text + &self.tree.text(Span::new(done, expr.span.end))
    }

    /// The host evaluates a mapper's list item where the mapper applies, so its other names must mean the same there.
    fn check_visible(&mut self, item: &'a Expr, variable: &Name, span: Span) -> Result<()> {
        let mut names = Vec::new();
        item.walk(&mut |part| names.extend(part.name().filter(|name| *name != variable)));
        for name in names {
            let there = self.lookup_from(self.function.scope, "", name).first().map(|&(_, id)| self.defining_name(id));
            if !matches!(self.scalar_constant(name), Some((Ty::Integer(_), _)))
                && self.lookup(name).map(|id| self.defining_name(id)) != there
            {
                return Err(Fault::unsupported(
                    span,
                    format!("a mapper that uses `{name}`, which is not visible here,"),
                ));
            }
        }
        Ok(())
    }
}

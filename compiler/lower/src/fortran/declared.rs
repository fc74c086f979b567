//! `declare reduction` and `declare mapper`.

use ompc_ir::{self as ir, Combiner, MapKind, Type};
use ompc_parse::Name;
use ompc_parse::fortran::ast::{Construct, Detail, Expr, Stmt};
use ompc_source::{Fault, Span};

use super::capture::HostObject;
use super::scope::{EntityId, ScopeId};
use super::types::Ty;
use super::{Function, Lowering, Object};
use crate::Result;
use crate::build::Builder;
use crate::omp::{MapItem, Private, map_kind};

/// Starts the name of the constant by which a module file says that a type has a default mapper.
pub const MAPPER_MARK: &str = "ompc_mapper_v1_";

impl<'a> Lowering<'_, 'a> {
    /// Gives `name` a type in `scope`.
    fn declare_as(&mut self, scope: ScopeId, name: &str, ty: &Ty, span: Span) -> EntityId {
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
                let args =
                    [private.address, private.original].map(|first| b.offset(first, b.mul(index, b.size(ty.size()))));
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
        let Ty::Derived(derived) = ty else { return Ok(None) };
        for (scope, construct) in self.visible_declarations() {
            if let Some(Detail::Mapper { name: own, type_spec, variable }) = &construct.detail
                && own.as_ref() == name
                && self.within(scope, |this| this.spec_type(type_spec, span))? == *ty
            {
                return Ok(Some((scope, construct, variable)));
            }
        }
        let mark = format!("{MAPPER_MARK}{}", derived.name);
        if self.scopes.iter().filter_map(|scope| scope.file).any(|file| file.exports.contains_key(&*mark)) {
            return Err(Fault::unsupported(
                span,
                format!("the mapper of `{}`, which a module in another file declares,", derived.name),
            ));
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
        let Some((scope, construct, variable)) =
            self.find_mapper(mapper, &object.ty, span)?.filter(|_| !is_own_variable)
        else {
            if let Some(name) = mapper {
                return Err(Fault::invalid(
                    span,
                    format!("there is no mapper `{name}` for `{}` in this file", object.ty),
                ));
            }
            self.refuse_inner_mappers(&object.ty, span)?;
            return Ok(vec![self.map_item(object, text, deep && !is_own_variable, span)?]);
        };
        if !object.dims.is_empty() {
            return Err(Fault::unsupported(span, "a mapper on an array in Fortran"));
        }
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
                let (part, text) = (this.host_item(item)?, this.host_text(item));
                let limit = Some(map_kind(clause)?.unwrap_or(MapKind::ToFrom));
                let found = this.mapped_pieces(&part, text, clause.identifier.as_ref(), true, item.span)?;
                pieces.extend(found.into_iter().map(|piece| MapItem { limit: piece.limit.or(limit), span, ..piece }));
            }
            Ok(pieces)
        });
        self.function.mapper_variable = outer;
        pieces
    }

    fn refuse_inner_mappers(&mut self, ty: &Ty, span: Span) -> Result<()> {
        let (Ty::Derived(derived), None) = (ty, &self.function.mapper_variable) else { return Ok(()) };
        for component in &derived.components {
            let is_held = self.entities[component.entity].indirection() != Some(super::Indirection::Pointer);
            if let Some(inner) = self.type_of(component.entity).ok().filter(|inner| is_held && inner != ty) {
                if self.find_mapper(None, &inner, span)?.is_some() {
                    return Err(Fault::unsupported(
                        span,
                        format!("mapping `{ty}`, which has no mapper but whose `{}` has one,", component.name),
                    ));
                }
                self.once(component.entity, |this| this.refuse_inner_mappers(&inner, span))?;
            }
        }
        Ok(())
    }

    /// An expression for the host to evaluate. Within a mapper, its variable is the object being mapped.
    pub fn host_text(&self, expr: &Expr) -> String {
        let Some((variable, object)) = &self.function.mapper_variable else { return self.tree.text(expr.span) };
        let (mut text, mut done) = (String::new(), expr.span.start);
        expr.walk(&mut |part| {
            if part.name() == Some(variable) {
                text += &(self.tree.text(Span::new(done, part.span.start)) + &object.text);
                done = part.span.end;
            }
        });
        text + &self.tree.text(Span::new(done, expr.span.end))
    }
}

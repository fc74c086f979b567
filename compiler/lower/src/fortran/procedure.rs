//! Procedures as device functions: their names, their signatures and the callee's side of a call.

use std::collections::BTreeSet;

use ompc_ir::{self as ir, ExprId, Shape, Type};
use ompc_parse::Name;
use ompc_parse::fortran::ast::{self, Attribute, Specification, Stmt, StmtKind, TypeSpec, UnitKind};
use ompc_source::{Fault, Severity, Span};

use super::scope::{Entity, EntityId, Role, ScopeId};
use super::types::Ty;
use super::variables::Bounds;
use super::{Dim, Frame, Function, Lowering, Object};
use crate::Result;
use crate::build::Builder;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Procedure,
    Value(Type),
    /// VALUE, through the address of a copy.
    Copy,
    Descriptor,
    Shape,
    Reference,
}

/// The IR parameters that stand for one entity.
type Parameters = (EntityId, Vec<Type>);

impl Entity<'_> {
    pub fn is_procedure(&self) -> bool {
        matches!(self.role, Role::Procedure(_))
            || self.has(Attribute::External)
            || self.has(Attribute::Intrinsic)
            || matches!(self.type_spec, Some(TypeSpec::Procedure(_)))
    }
}

impl Function {
    pub fn new(scope: ScopeId, body: &[Stmt]) -> Function {
        let mut function = Function { scope, frames: vec![Frame::default()], ..Function::default() };
        ast::walk(body, &mut |stmt| {
            let changed: Vec<&ast::Expr> = match &stmt.kind {
                StmtKind::Allocate(args) | StmtKind::Deallocate(args) | StmtKind::Nullify(args) => {
                    args.iter().map(|arg| &arg.value).collect()
                }
                StmtKind::Call(callee, args)
                    if callee.name().is_some_and(|name| matches!(&**name, "c_f_pointer" | "move_alloc")) =>
                {
                    args.iter().map(|arg| &arg.value).collect()
                }
                StmtKind::PointerAssign(pointer, _) => vec![pointer],
                _ => Vec::new(),
            };
            function.reallocated.extend(changed.into_iter().filter_map(|expr| expr.root().cloned()));
        });
        function
    }
}

impl<'a> Lowering<'_, 'a> {
    pub fn external_name(&self, name: &str) -> String {
        format!("{name}{}", if self.options.appends_underscore { "_" } else { "" })
    }

    /// The name that gfortran gives the procedure, so that every file agrees on it.
    pub fn link_name(&self, id: ScopeId) -> String {
        let (scope, Some(unit)) = (&self.scopes[id], self.scopes[id].unit) else { return String::new() };
        let origin = self.ancestors(id).find_map(|ancestor| self.scopes[ancestor].file?.origins.get(&unit.name));
        let module = scope.parent.and_then(|parent| self.scopes[parent].module.as_deref());
        match (&unit.binding, origin, module, scope.parent) {
            (Some(label), ..) => label.to_string(),
            (_, Some((module, name)), ..) if unit.is_separate => format!("__{module}_MOD_{name}"),
            (_, Some((_, name)), ..) => self.external_name(name),
            (_, _, Some(module), _) if unit.is_separate => {
                format!("__{}_MOD_{}", module.split('.').next().unwrap_or(module), unit.name)
            }
            (.., Some(_), _) | (.., Some(_)) if scope.is_interface => self.external_name(&unit.name),
            (_, _, Some(module), _) => format!("__{module}_MOD_{}", unit.name),
            (.., Some(host)) => format!("{}.{}.{}", self.link_name(host), unit.name, self.cx.unit.tag),
            _ => self.external_name(&unit.name),
        }
    }

    /// As the user wrote it, even where the interface came from a module file.
    pub fn unit_name(&self, id: ScopeId) -> Name {
        let name = self.scopes[id].unit.map_or(Name::default(), |unit| unit.name.clone());
        let origin = self.ancestors(id).find_map(|ancestor| self.scopes[ancestor].file?.origins.get(&name));
        origin.map_or(name.clone(), |(_, own)| own.clone())
    }

    pub fn dummies_of(&self, scope: ScopeId) -> Vec<EntityId> {
        let scope = &self.scopes[scope];
        scope.unit.iter().flat_map(|unit| &unit.dummies).filter_map(|name| scope.names.get(name).copied()).collect()
    }

    pub fn result_entity(&self, scope: ScopeId) -> Option<EntityId> {
        let unit = self.scopes[scope].unit.filter(|unit| unit.kind == UnitKind::Function)?;
        self.scopes[scope].names.get(unit.result.as_ref().unwrap_or(&unit.name)).copied()
    }

    pub fn is_interoperable(&self, dummy: EntityId) -> bool {
        self.scopes[self.entities[dummy].scope].unit.is_some_and(|unit| unit.binding.is_some())
    }

    pub fn passing(&mut self, dummy: EntityId) -> Result<Passing> {
        let entity = self.entities[dummy].clone();
        Ok(match entity.bounds() {
            _ if entity.is_procedure() => Passing::Procedure,
            _ if entity.is_polymorphic() && entity.rank() > 0 => {
                return Err(Fault::unsupported(entity.span, "a polymorphic array in device code"));
            }
            Bounds::Deferred | Bounds::AssumedShape if self.is_interoperable(dummy) => {
                return Err(Fault::unsupported(entity.span, "a C descriptor in device code"));
            }
            Bounds::Deferred => Passing::Descriptor,
            Bounds::AssumedShape => Passing::Shape,
            _ if !entity.has(Attribute::Value) => Passing::Reference,
            _ => self
                .type_of(dummy)?
                .scalar()
                .filter(|_| !entity.has(Attribute::Optional))
                .map_or(Passing::Copy, Passing::Value),
        })
    }

    pub fn word_types(&mut self, dummy: EntityId) -> Result<Vec<Type>> {
        if &*self.entities[dummy].name == "*" {
            return Ok(Vec::new());
        }
        let passing = match self.passing(dummy)? {
            Passing::Procedure => return Ok(vec![Type::Ptr]),
            Passing::Value(ty) => return Ok(vec![ty]),
            passing => passing,
        };
        let has_length = self.type_of(dummy) == Ok(Ty::Character) && !self.is_interoperable(dummy);
        let numbers =
            usize::from(has_length) + if passing == Passing::Shape { 2 * self.entities[dummy].rank() } else { 0 };
        Ok([vec![Type::Ptr], vec![Type::I64; numbers]].concat())
    }

    /// The variables of its host that an internal procedure uses, itself or through its siblings. It gets them as arguments.
    pub fn lifted(&mut self, scope: ScopeId) -> Vec<EntityId> {
        let is_internal = |host: &ScopeId| self.scopes[*host].module.is_none() && !self.scopes[scope].is_interface;
        let Some(host) = self.scopes[scope].parent.filter(is_internal) else { return Vec::new() };
        let (mut procedures, mut variables) = (vec![scope], BTreeSet::new());
        let mut next = 0;
        while let Some(&procedure) = procedures.get(next) {
            next += 1;
            let body = self.scopes[procedure].body;
            variables.extend(self.within(procedure, |this| this.variables_named(body)).into_iter().map(|(id, _)| id));
            for name in ast::names_in(body).into_iter().filter_map(|(expr, _)| expr.name()) {
                if let Some(Role::Procedure(sibling)) =
                    self.lookup_from(procedure, "", name).first().map(|&(_, id)| &self.entities[id].role)
                    && self.scopes[*sibling].parent == Some(host)
                    && !procedures.contains(sibling)
                {
                    procedures.push(*sibling);
                }
            }
        }
        variables.into_iter().filter(|&id| self.entities[id].scope == host).collect()
    }

    fn lifted_types(&mut self, id: EntityId) -> Result<Vec<Type>> {
        let bounds = if self.entities[id].indirection().is_some() { 0 } else { 3 * self.entities[id].rank() };
        Ok([vec![Type::Ptr], vec![Type::I64; bounds + usize::from(self.type_of(id)? == Ty::Character)]].concat())
    }

    pub fn lifted_words(&self, id: EntityId, object: &Object, span: Span) -> Vec<ExprId> {
        let is_described = self.entities[id].indirection().is_some();
        let bounds = object.dims.iter().filter(|_| !is_described).flat_map(|dim| [dim.lower, dim.extent, dim.stride]);
        [if is_described { self.descriptor_for(object, span) } else { object.address }]
            .into_iter()
            .chain(object.length)
            .chain(bounds)
            .collect()
    }

    fn receive_lifted(&mut self, id: EntityId, words: &[ExprId]) -> Result<Object> {
        let (entity, ty) = (self.entities[id].clone(), self.type_of(id)?);
        let (length, bounds) = words[1..].split_at(usize::from(ty == Ty::Character));
        let object = Object::scalar(ty, length.first().copied(), words[0]);
        let dims = bounds.chunks(3).map(|dim| Dim { lower: dim[0], extent: dim[1], stride: dim[2] }).collect();
        Ok(self.with_origin(
            id,
            match entity.indirection() {
                Some(indirection) => self.described(&object, entity.rank(), indirection, words[0]),
                None => object.part(words[0], dims, entity.bounds() != Bounds::AssumedShape),
            },
        ))
    }

    /// The words of a result that goes through memory.
    fn result_types(&mut self, id: EntityId) -> Result<Vec<Type>> {
        let (entity, ty) = (self.entities[id].clone(), self.type_of(id)?);
        Ok(match ty {
            _ if ty.scalar().is_some() && entity.rank() == 0 && entity.indirection().is_none() => Vec::new(),
            Ty::Character => vec![Type::Ptr, Type::I64],
            _ => vec![Type::Ptr],
        })
    }

    /// Also gives the type returned.
    fn parameters(&mut self, scope: ScopeId) -> Result<(Vec<Parameters>, Option<Type>)> {
        let (mut groups, dummies) = (Vec::new(), self.dummies_of(scope));
        let mut returned = dummies.iter().any(|&dummy| &*self.entities[dummy].name == "*").then_some(Type::I32);
        if let Some(result) = self.result_entity(scope) {
            match self.result_types(result)? {
                types if types.is_empty() => returned = self.type_of(result)?.scalar(),
                types => groups.push((result, types)),
            }
        }
        for dummy in dummies {
            groups.push((dummy, self.word_types(dummy)?));
        }
        for id in self.lifted(scope) {
            groups.push((id, self.lifted_types(id)?));
        }
        Ok((groups, returned))
    }

    pub fn signature(&mut self, scope: ScopeId) -> Result<(Vec<Type>, Option<Type>)> {
        self.parameters(scope)
            .map(|(groups, returned)| (groups.into_iter().flat_map(|(_, types)| types).collect(), returned))
    }

    /// A dummy or a result, from the words that were passed for it.
    pub fn receive(&mut self, id: EntityId, words: &[ExprId]) -> Result<Object> {
        let (b, entity) = (self.b(), self.entities[id].clone());
        let passing = self.passing(id)?;
        let (Some(&first), Ok(ty), false) = (words.first(), self.type_of(id), passing == Passing::Procedure) else {
            return Ok(Object::scalar(Ty::Address, None, words.first().copied().unwrap_or(b.null())));
        };
        let mut shape = Object { address: first, ..self.phantom(id)? };
        if ty == Ty::Character && self.declared_length(id)?.is_none() {
            shape.length = words.get(1).copied().or(shape.length);
        }
        Ok(match (passing, entity.indirection()) {
            (Passing::Value(ty), _) => {
                let local = b.local(&entity.name, Shape::Scalar(ty));
                b.set(local, first);
                Object { address: b.address(local), ..shape }
            }
            (_, Some(indirection)) => self.described(&shape, entity.rank(), indirection, first),
            (Passing::Shape, _) => {
                let given = words[words.len().saturating_sub(2 * entity.rank())..].chunks_exact(2);
                let dims = shape.dims.iter().zip(given).map(|(dim, given)| Dim {
                    lower: dim.lower,
                    extent: given[0],
                    stride: given[1],
                });
                Object { dims: dims.collect(), ..shape }
            }
            _ => self.shaped(shape.clone(), &self.bounds_of(&shape.into())),
        })
    }

    pub fn define_procedure(&mut self, scope: ScopeId) -> Result<()> {
        let (Some(unit), body) = (self.scopes[scope].unit, self.scopes[scope].body) else { return Ok(()) };
        unit.fault.clone().map_or(Ok(()), Err)?;
        if let Some(entry) =
            body.iter().find(|stmt| matches!(stmt.kind, StmtKind::Specification(Specification::Entry(_))))
        {
            return Err(Fault::unsupported(entry.span, "ENTRY in a device procedure"));
        }
        let b = Builder::new(ir::Function::new(
            self.link_name(scope),
            self.unit_name(scope).to_string(),
            self.cx.locate(unit.span),
        ));
        (self.cx.b, self.cx.owner, self.scope) = (b.clone(), self.unit_name(scope), scope);
        self.function = Function { own_scopes: vec![scope], ..Function::new(scope, body) };
        let (groups, returned) = self.parameters(scope)?;
        b.set_result(returned);
        for (id, types) in &groups {
            let words: Vec<ExprId> = types.iter().map(|&ty| b.get(b.param("", ty))).collect();
            if self.entities[*id].scope == scope {
                self.function.frames[0].incoming.insert(*id, words);
            } else {
                let object = self.receive_lifted(*id, &words)?;
                self.bind(*id, object);
            }
        }
        let result = self.result_entity(scope);
        let chosen = returned.filter(|_| result.is_none()).map(|ty| b.temporary(ty));
        chosen.into_iter().for_each(|chosen| b.set(chosen, b.i32(0)));
        let exit = b.label();
        self.function.exit = Some((exit, chosen));

        let inner = self
            .scopes
            .iter()
            .filter(|inner| inner.parent == Some(scope) && inner.unit.is_some() && !inner.is_interface);
        let blocks: Vec<&[Stmt]> = [body].into_iter().chain(inner.map(|inner| inner.body)).collect();
        let locals = self.instantiate(scope, &blocks)?;
        if !locals.is_empty() && std::mem::take(&mut self.options.saves_locals) {
            let fault =
                Fault::new("unsupported", unit.span, "`-fno-automatic` does not apply to procedures on a device");
            self.cx
                .unit
                .report(Severity::Warning, fault.with_note("give SAVE to each variable that must outlive a call"));
        }
        self.undefine_outputs(scope, unit.span)?;
        let result = result
            .map(|id| self.variable(id, &unit.name, unit.span).and_then(|value| self.in_memory(&value, unit.span)))
            .transpose()?;
        self.block(body)?;
        b.place(exit);
        locals.iter().try_for_each(|object| self.release(object, unit.span))?;
        let value = returned.zip(result).map(|(ty, result)| b.load(ty, result.address));
        b.emit(ir::Stmt::Return(value.or(chosen.map(|chosen| b.get(chosen)))));
        self.cx.unit.add_function(b.finish()?);
        Ok(())
    }

    /// On entry, INTENT(OUT) dummies and a result in memory get their default values, or are deallocated.
    fn undefine_outputs(&mut self, scope: ScopeId, span: Span) -> Result<()> {
        let (b, outputs) = (
            self.b(),
            self.dummies_of(scope).into_iter().filter(|&dummy| self.entities[dummy].has(Attribute::IntentOut)),
        );
        for id in outputs.chain(self.result_entity(scope)).collect::<Vec<_>>() {
            let entity = self.entities[id].clone();
            let is_allocatable = entity.has(Attribute::Allocatable) && entity.is_dummy;
            if !is_allocatable
                && (!matches!(self.type_of(id), Ok(Ty::Derived(_))) || entity.bounds() == Bounds::AssumedSize)
            {
                continue;
            }
            let object = self.variable(id, &entity.name, span).and_then(|value| self.in_memory(&value, span))?;
            let is_present = if entity.has(Attribute::Optional) {
                b.nonzero(object.descriptor.unwrap_or(object.address))
            } else {
                b.truth(true)
            };
            b.when(is_present, || {
                if is_allocatable { self.deallocate(&object, span) } else { self.default_initialize(&object, span) }
            })?;
        }
        Ok(())
    }
}

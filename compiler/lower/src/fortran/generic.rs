//! Finding what a reference means: generics, operators, type-bound procedures and structure constructors.

use std::rc::Rc;

use ompc_parse::Name;
use ompc_parse::fortran::ast::{Argument, Attribute, BindingTarget, Expr, ExprKind, TypeSpec};
use ompc_parse::fortran::operator_name;
use ompc_source::{Fault, Span};

use super::arrays::Operation;
use super::call::{Actual, Procedure};
use super::operators::is_intrinsic;
use super::overlap::shares_storage;
use super::scope::{EntityId, Role};
use super::types::{Derived, Ty};
use super::variables::Bounds;
use super::{Frame, Indirection, Lowering, Object, Repr, Value};
use crate::Result;

pub type Actuals = Vec<(Option<Name>, Actual)>;
pub const ASSIGNMENT: &str = "assignment(=)";

/// In the order of the dummies.
type Arranged = Vec<Option<Actual>>;

/// A procedure that a reference may mean, and the dummy that takes the object it is bound to.
struct Candidate {
    procedure: Procedure,
    pass: Option<Name>,
    is_overridable: bool,
}

impl<'a> Lowering<'_, 'a> {
    /// A function reference or a CALL.
    pub fn reference(
        &mut self,
        callee: &'a Expr,
        args: &'a [Argument],
        is_function: bool,
        span: Span,
    ) -> Result<Option<Value>> {
        let name = match &callee.kind {
            ExprKind::Name(name) => name,
            ExprKind::Component(owner, name) => return self.bound_call(owner, name, args, span),
            _ => return Err(Fault::invalid(callee.span, "this is not a procedure")),
        };
        let is_ieee = name.starts_with("ieee_") && super::intrinsics::is_known(name);
        if is_ieee
            && self.lookup_marked("@", name).iter().all(|&id| self.scopes[self.entities[id].scope].file.is_some())
        {
            return self.intrinsic(name, args, span);
        }
        let generics = self.lookup_marked("@", name);
        let entity = self.lookup(name);
        let own_name = entity.map_or(name.clone(), |id| self.defining_name(id).1);
        if (own_name.starts_with("omp_") || *own_name == *crate::omp::ON_DEVICE)
            && !crate::c::library_defines(&own_name)
            && !self.definitions.values().any(|&defined| self.unit_name(defined) == own_name)
        {
            return self.openmp_routine(&own_name, args, span);
        }
        let constructed = self.lookup_marked("%", name).first().copied();
        if !generics.is_empty() {
            let candidates = self.specifics(&generics)?;
            let (code, actuals) = self.b().collect(|| self.actuals(args))?;
            if let Some((candidate, arranged)) = self.choose(&candidates, None, &actuals)? {
                self.cx.b.extend(code);
                return self.invoke(&candidate.procedure, arranged, span);
            }
            if constructed.is_none() && !super::intrinsics::is_known(name) {
                return Err(Fault::invalid(span, format!("no specific procedure of `{name}` takes these arguments")));
            }
        }
        if let Some(definition) = constructed {
            return self.structure(definition, args, span).map(Some);
        }
        let may_be_intrinsic = entity.map(|id| &self.entities[id]).is_none_or(|entity| {
            let is_external = entity.is_dummy
                || entity.has(Attribute::External)
                || matches!(entity.type_spec, Some(TypeSpec::Procedure(_)));
            matches!(entity.role, Role::Object) && !is_external
                || matches!(entity.role, Role::Builtin(_))
                || !generics.is_empty()
        });
        let intrinsic = if let Some(Role::Builtin(builtin)) = entity.map(|id| &self.entities[id].role) {
            builtin.clone()
        } else {
            own_name
        };
        if may_be_intrinsic && super::intrinsics::is_known(&intrinsic) {
            return self.intrinsic(&intrinsic, args, span);
        }
        if may_be_intrinsic
            && super::intrinsics::is_host_only(&intrinsic)
            && !self.definitions.contains_key(&self.external_name(name))
        {
            return Err(Fault::unsupported(span, format!("`{name}` in device code")));
        }
        let procedure = match entity.map(|id| self.entities[id].role.clone()) {
            Some(Role::StatementFunction(dummies, value)) => {
                return self.statement_function(name, dummies, value, args, span).map(Some);
            }
            Some(Role::Builtin(_)) => return Err(Fault::unsupported(span, format!("`{name}` in device code"))),
            _ => self.procedure_named(name, is_function, span)?,
        };
        let actuals = self.actuals(args)?;
        let arranged = self
            .arrange(&procedure, actuals)
            .ok_or_else(|| Fault::invalid(span, format!("these arguments do not fit `{name}`")))?;
        self.invoke(&procedure, arranged, span)
    }

    fn statement_function(
        &mut self,
        name: &Name,
        dummies: &'a [Argument],
        body: &'a Expr,
        args: &'a [Argument],
        span: Span,
    ) -> Result<Value> {
        let (id, mut frame) = (self.resolve(name, span)?, Frame::default());
        if dummies.len() != args.len() {
            return Err(Fault::invalid(span, format!("these arguments do not fit `{name}`")));
        }
        for (dummy, arg) in dummies.iter().zip(args) {
            let value = self.value(&arg.value).and_then(|value| self.kept(&value, span))?;
            frame
                .objects
                .insert(self.within(self.entities[id].scope, |this| this.listed_entities(&dummy.value))?[0], value);
        }
        let ty = self.type_of(id)?;
        let value = self.once(id, |this| this.framed(frame, |this| this.value(body)))?;
        self.convert(&value, &ty, span)
    }

    /// The specific procedure that a reference to a generic means.
    pub fn specific_for(&mut self, generics: &[EntityId], args: &'a [Argument]) -> Result<Option<Procedure>> {
        self.statically(|this| {
            let (candidates, actuals) = (this.specifics(generics)?, this.actuals(args)?);
            Ok(this.choose(&candidates, None, &actuals)?.map(|(candidate, _)| candidate.procedure.clone()))
        })
    }

    /// The procedure that a type-bound call surely means, and the dummy that takes its object.
    pub fn binding_for(
        &mut self,
        owner: &'a Expr,
        name: &str,
        args: &'a [Argument],
    ) -> Result<Option<(Procedure, Option<Name>)>> {
        let Some(derived) = self.binding_owner(owner, name)? else { return Ok(None) };
        self.statically(|this| {
            let (candidates, object, actuals) =
                (this.bindings(&derived, name)?, this.value(owner)?, this.actuals(args)?);
            let Some((candidate, _)) = this.choose(&candidates, Some(&object), &actuals)? else { return Ok(None) };
            refuse_dispatch(candidate, [&object], owner.span)?;
            Ok(Some((candidate.procedure.clone(), candidate.pass.clone())))
        })
    }

    fn specifics(&mut self, generics: &[EntityId]) -> Result<Vec<Candidate>> {
        let mut candidates = Vec::new();
        for &generic in generics {
            let entity = self.entities[generic].clone();
            let Role::Generic(names) = entity.role else { continue };
            for name in names {
                let procedure = self.within(entity.scope, |this| this.procedure_named(&name, false, entity.span))?;
                candidates.push(Candidate { procedure, pass: None, is_overridable: false });
            }
        }
        Ok(candidates)
    }

    /// The specific bindings that `name` stands for in a type.
    fn bindings(&mut self, derived: &Rc<Derived>, name: &str) -> Result<Vec<Candidate>> {
        let mut candidates = Vec::new();
        for ancestor in derived.ancestry() {
            let entity = self.entities[ancestor.entity].clone();
            let Role::Type(definition) = entity.role else { continue };
            for binding in definition.bindings.iter().filter(|binding| *binding.name == *name) {
                match &binding.target {
                    BindingTarget::Generic(names) => {
                        for specific in names.iter().filter(|specific| ***specific != *name) {
                            candidates.extend(self.once(ancestor.entity, |this| this.bindings(derived, specific))?);
                        }
                    }
                    BindingTarget::Specific { procedure, pass, is_overridable } => {
                        let procedure =
                            self.within(entity.scope, |this| this.procedure_named(procedure, false, entity.span))?;
                        return Ok(vec![Candidate { procedure, pass: pass.clone(), is_overridable: *is_overridable }]);
                    }
                }
            }
        }
        Ok(candidates)
    }

    pub fn has_binding(&self, derived: &Rc<Derived>, name: &str) -> bool {
        let binds = |ancestor: &Rc<Derived>| matches!(self.entities[ancestor.entity].role, Role::Type(definition) if definition.bindings.iter().any(|binding| *binding.name == *name));
        derived.ancestry().any(binds)
    }

    /// Whether the type, or that of a component which is part of it, has the binding.
    pub fn binds_within(&mut self, ty: &Ty, name: &str) -> bool {
        let Ty::Derived(derived) = ty else { return false };
        let held: Vec<_> = derived
            .components
            .iter()
            .map(|component| component.entity)
            .filter(|&id| self.entities[id].indirection().is_none())
            .collect();
        self.has_binding(derived, name)
            || held.into_iter().any(|id| self.type_of(id).is_ok_and(|inner| self.binds_within(&inner, name)))
    }

    /// The type of `owner`, if `name` is a procedure bound to it.
    pub fn binding_owner(&mut self, owner: &'a Expr, name: &str) -> Result<Option<Rc<Derived>>> {
        match self.statically(|this| Ok(this.value(owner)?.ty))? {
            Ty::Derived(derived) if self.has_binding(&derived, name) => Ok(Some(derived)),
            _ => Ok(None),
        }
    }

    fn bound_call(&mut self, owner: &'a Expr, name: &Name, args: &'a [Argument], span: Span) -> Result<Option<Value>> {
        let derived = self
            .binding_owner(owner, name)?
            .ok_or_else(|| Fault::unsupported(span, "calling a procedure pointer in device code"))?;
        let (candidates, object, actuals) = (self.bindings(&derived, name)?, self.value(owner)?, self.actuals(args)?);
        let (candidate, arranged) = self
            .choose(&candidates, Some(&object), &actuals)?
            .ok_or_else(|| Fault::invalid(span, format!("these arguments do not fit `{name}`")))?;
        refuse_dispatch(candidate, [&object], span)?;
        self.invoke(&candidate.procedure, arranged, span)
    }

    /// An operator, intrinsic or defined.
    pub fn operation(&mut self, operator: &Name, operands: Vec<Value>, span: Span) -> Result<Value> {
        let ranks_agree = operands.iter().all(|operand| {
            operand.rank() == 0 || operand.rank() == operands.iter().map(Value::rank).max().unwrap_or(0)
        });
        if ranks_agree && is_intrinsic(operator, &operands.iter().map(|operand| &operand.ty).collect::<Vec<_>>()) {
            return self.elemental(
                Operation::Operator(operator.clone()),
                operands.into_iter().map(Some).collect(),
                span,
            );
        }
        let types = operands.iter().map(|operand| format!("`{}`", operand.ty)).collect::<Vec<_>>().join(" and ");
        let value = self.defined(&operator_name(operator), &operands, span)?.flatten();
        value.ok_or_else(|| Fault::invalid(span, format!("`{operator}` cannot be applied to {types}")))
    }

    /// Carries out the assignment if an interface defines it.
    pub fn defined_assignment(&mut self, target: &Value, value: &Value, span: Span) -> Result<bool> {
        let is_plain =
            target.ty.is_numeric() && value.ty.is_numeric() && (value.rank() == 0 || value.rank() == target.rank());
        Ok(!is_plain && self.defined(ASSIGNMENT, &[target.clone(), value.clone()], span)?.is_some())
    }

    /// `None` if no interface or binding called `name` takes these operands.
    fn defined(&mut self, name: &str, operands: &[Value], span: Span) -> Result<Option<Option<Value>>> {
        let mut candidates = self.specifics(&self.lookup_marked("@", name))?;
        for operand in operands {
            if let Ty::Derived(derived) = &operand.ty {
                candidates.extend(self.bindings(derived, name)?);
            }
        }
        let actuals = operands.iter().map(|operand| (None, Actual::Value(operand.clone()))).collect();
        let Some((candidate, mut arranged)) = self.choose(&candidates, None, &actuals)? else { return Ok(None) };
        refuse_dispatch(candidate, operands, span)?;
        // The right side is passed as if it stood in parentheses.
        if let (ASSIGNMENT, [target, value], [_, passed]) = (name, operands, &mut arranged[..])
            && shares_storage(target, value)
        {
            *passed = Some(Actual::Value(self.copy_of(value, span)?.into()));
        }
        self.invoke(&candidate.procedure, arranged, span).map(Some)
    }

    /// The candidate whose dummies the arguments match in type, kind and rank; failing that, an elemental one.
    fn choose<'c>(
        &mut self,
        candidates: &'c [Candidate],
        object: Option<&Value>,
        actuals: &Actuals,
    ) -> Result<Option<(&'c Candidate, Arranged)>> {
        for (candidate, elementally) in [false, true]
            .into_iter()
            .flat_map(|elementally| candidates.iter().map(move |candidate| (candidate, elementally)))
        {
            let (dummies, mut actuals) = (self.dummies(&candidate.procedure), actuals.clone());
            if let (Some(object), Some(pass)) = (object, &candidate.pass) {
                let position = dummies.iter().position(|&dummy| self.entities[dummy].name == *pass).unwrap_or(0);
                let is_positional =
                    actuals.iter().take(position).filter(|(keyword, _)| keyword.is_none()).count() == position;
                actuals.insert(
                    position.min(actuals.len()),
                    ((!is_positional).then(|| pass.clone()), Actual::Value(object.clone())),
                );
            }
            let Some(arranged) = self.arrange(&candidate.procedure, actuals) else { continue };
            let any_rank =
                elementally && self.is_elemental(&candidate.procedure) || candidates.len() == 1 && object.is_some();
            if dummies.iter().zip(&arranged).all(|(&dummy, actual)| self.accepts(dummy, actual.as_ref(), any_rank)) {
                return Ok(Some((candidate, arranged)));
            }
        }
        Ok(None)
    }

    fn accepts(&mut self, dummy: EntityId, actual: Option<&Actual>, any_rank: bool) -> bool {
        let entity = self.entities[dummy].clone();
        let Some(Actual::Value(value)) =
            actual.filter(|actual| !matches!(actual, Actual::Value(Value { repr: Repr::Null, .. })))
        else {
            return true;
        };
        let same_type = match (self.type_of(dummy), &value.ty) {
            (Ok(Ty::Derived(declared)), Ty::Derived(given)) if entity.is_polymorphic() => {
                given.ancestry().any(|ancestor| *ancestor == declared)
            }
            (declared, given) => declared.as_ref() == Ok(given),
        };
        same_type && (any_rank || entity.rank() == value.rank())
    }

    /// Puts the arguments in the order of the dummies; `None` if they cannot be.
    pub fn arrange(&self, procedure: &Procedure, actuals: Actuals) -> Option<Arranged> {
        if procedure.interface.is_none() {
            return actuals.into_iter().map(|(keyword, actual)| keyword.is_none().then_some(Some(actual))).collect();
        }
        let dummies = self.dummies(procedure);
        let mut arranged = vec![None; dummies.len()];
        for (position, (keyword, actual)) in actuals.into_iter().enumerate() {
            let position = keyword.map_or(Some(position), |keyword| {
                dummies.iter().position(|&dummy| self.entities[dummy].name == keyword)
            })?;
            *arranged.get_mut(position)? = Some(actual);
        }
        dummies
            .iter()
            .zip(&arranged)
            .all(|(&dummy, actual)| actual.is_some() || self.entities[dummy].has(Attribute::Optional))
            .then_some(arranged)
    }

    fn structure(&mut self, definition: EntityId, args: &'a [Argument], span: Span) -> Result<Value> {
        let ty = self.type_of(definition)?;
        // A module file writes `c_null_ptr` as a constructor.
        let Ty::Derived(derived) = &ty else { return Ok(Value::number(ty, self.cx.b.null())) };
        let object = self.temporary(&ty, None, &[], span);
        self.default_initialize(&object, span)?;
        let mut next = 0;
        for Argument { keyword, value } in args {
            let value = self.value(value)?;
            let names_it = |ancestor: &Name| keyword.as_ref().map_or(next == 0, |keyword| keyword == ancestor);
            if let Some(parent) = derived
                .ancestry()
                .skip(1)
                .find(|parent| value.ty == Ty::Derived((*parent).clone()) && names_it(&parent.name))
            {
                self.intrinsic_assignment(
                    &Object { ty: value.ty.clone(), ..object.clone() }.into(),
                    value,
                    None,
                    span,
                )?;
                next = parent.components.len();
                continue;
            }
            let component = keyword.as_ref().map_or(derived.components.get(next), |name| {
                derived.components.iter().find(|component| component.name == *name)
            });
            next += 1;
            let component =
                component.ok_or_else(|| Fault::invalid(span, format!("these arguments do not fit `{ty}`")))?;
            match (self.entities[component.entity].bounds(), &value.repr) {
                (Bounds::Deferred, Repr::Null) => {
                    self.cx.b.store(self.cx.b.field(object.address, component.offset), self.cx.b.null())
                }
                (Bounds::Deferred, _) if self.entities[component.entity].has(Attribute::Allocatable) => {
                    let part = self.component_of(&object, component, span)?.into();
                    let source = value.object().filter(|source| source.indirection == Some(Indirection::Allocatable));
                    let is_there = source.map_or(self.cx.b.truth(true), |source| self.cx.b.nonzero(source.address));
                    self.b().when(is_there, || self.intrinsic_assignment(&part, value, None, span))?;
                }
                (Bounds::Deferred, _) => self
                    .component_of(&object, component, span)
                    .and_then(|pointer| self.associate(&pointer, &value, span))?,
                _ => {
                    let part = self.component_of(&object, component, span)?;
                    let part = if value.rank() == 1 { self.flattened(&part) } else { part };
                    if self.owns_storage(&part.ty, span) == Ok(true) {
                        self.assign_owner(&part.into(), value, span)?;
                    } else {
                        self.assign_object(&part, value, None, span)?;
                    }
                }
            }
        }
        Ok(Object { is_sole_owner: true, ..object }.into())
    }
}

fn refuse_dispatch<'v>(candidate: &Candidate, objects: impl IntoIterator<Item = &'v Value>, span: Span) -> Result<()> {
    if candidate.is_overridable
        && objects.into_iter().any(|value| value.object().is_some_and(|object| object.is_polymorphic))
    {
        return Err(Fault::unsupported(span, "dynamic dispatch in device code")
            .with_note("make the binding NON_OVERRIDABLE, or call the procedure itself"));
    }
    Ok(())
}

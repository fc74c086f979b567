//! The caller's side of a call between device procedures.
//!
//! A dummy is passed as an address, null when it is absent, followed by its length if it is a character and by
//! each extent and stride if it is assumed-shape. Allocatables and pointers pass their descriptor's address,
//! and VALUE scalars themselves. A result that fits no register goes through a first address. This is C's
//! convention too, wherever `bind(C)` allows.

use ompc_ir::{self as ir, Callee, ExprId, FuncId, MathFn, Type};
use ompc_parse::Name;
use ompc_parse::fortran::ast::{Argument, Attribute, Expr, ExprKind, TypeSpec};
use ompc_source::{Fault, Span};

use super::arrays::Operation;
use super::generic::Actuals;
use super::overlap::shares_storage;
use super::procedure::Passing;
use super::scope::{EntityId, Role, ScopeId};
use super::types::Ty;
use super::{Dim, Frame, Indirection, Lowering, Object, Repr, Value};
use crate::Result;
use crate::build::Builder;
use crate::omp::lower_routine;

#[derive(Clone)]
pub struct Procedure {
    pub name: Name,
    target: Target,
    pub interface: Option<ScopeId>,
    /// The entity that has a function's type.
    result: Option<EntityId>,
}

impl Procedure {
    /// `None` for a dummy procedure.
    pub fn link_name(&self) -> Option<&str> {
        if let Target::Linked(name) = &self.target { Some(name) } else { None }
    }
}

#[derive(Clone)]
enum Target {
    Linked(String),
    Dummy(EntityId),
}

#[derive(Clone)]
pub enum Actual {
    Value(Value),
    Procedure(ExprId),
    Label(u32),
}

/// What one call passes, and what must be copied back after it.
#[derive(Default)]
struct Passed {
    words: Vec<ExprId>,
    copies: Vec<(ExprId, Object, Value)>,
}

const LOGICAL_ROUTINES: &[&str] = &[
    "is_initial_device",
    "on_device",
    "in_parallel",
    "test_lock",
    "get_nested",
    "get_dynamic",
    "get_cancellation",
    "in_final",
];

impl<'a> Lowering<'_, 'a> {
    pub fn procedure_named(&mut self, name: &Name, is_function: bool, span: Span) -> Result<Procedure> {
        let id = if is_function || self.lookup(name).is_some() { Some(self.resolve(name, span)?) } else { None };
        let entity = id.map(|id| self.entities[id].clone()).unwrap_or_default();
        let interface = match (&entity.role, entity.type_spec) {
            (Role::Procedure(scope), _) => Some(*scope),
            _ if entity.has(Attribute::Pointer) => {
                return Err(Fault::unsupported(span, "calling a procedure pointer in device code"));
            }
            (_, Some(TypeSpec::Procedure(Some(model)))) if model != name => {
                self.once(id.unwrap_or_default(), |this| this.procedure_named(model, false, span))?.interface
            }
            _ => None,
        };
        let target = match (id, &entity.role) {
            (Some(id), _) if entity.is_dummy => Target::Dummy(id),
            (_, Role::Procedure(scope)) => Target::Linked(self.link_name(*scope)),
            _ => Target::Linked(entity.binding.as_deref().map_or_else(|| self.external_name(name), str::to_string)),
        };
        let result = interface.map_or(id.filter(|_| is_function), |scope| self.result_entity(scope));
        Ok(Procedure { name: id.map_or(name.clone(), |id| self.defining_name(id).1), target, interface, result })
    }

    pub fn dummies(&self, procedure: &Procedure) -> Vec<EntityId> {
        procedure.interface.map_or(Vec::new(), |scope| self.dummies_of(scope))
    }

    pub fn is_elemental(&self, procedure: &Procedure) -> bool {
        procedure.interface.and_then(|scope| self.scopes[scope].unit).is_some_and(|unit| unit.is_elemental)
    }

    pub fn actuals(&mut self, args: &'a [Argument]) -> Result<Actuals> {
        let actual = |arg: &'a Argument| {
            let entity = arg.value.name().and_then(|name| Some((name, self.entities[self.lookup(name)?].clone())));
            Ok((
                arg.keyword.clone(),
                match (&arg.value.kind, entity) {
                    (ExprKind::ReturnLabel(label), _) => Actual::Label(*label),
                    (_, Some((name, entity))) if entity.is_procedure() => {
                        Actual::Procedure(self.procedure_value(name, arg.value.span)?)
                    }
                    _ => Actual::Value(self.value(&arg.value)?),
                },
            ))
        };
        let mut actuals = args.iter().map(actual).collect::<Result<Actuals>>()?;
        // `trim` copies nothing, so its result would change with its argument.
        for (position, arg) in args.iter().enumerate().filter(|(_, arg)| is_trimmed(&arg.value)) {
            let Actual::Value(text) = actuals[position].1.clone() else { continue };
            let is_shared =
                |(_, other): &&(_, Actual)| matches!(other, Actual::Value(other) if shares_storage(other, &text));
            let is_array = self.lookup("trim").is_some_and(|id| self.entities[id].rank() > 0);
            if text.ty == Ty::Character && !is_array && actuals.iter().filter(is_shared).count() > 1 {
                actuals[position].1 = Actual::Value(self.copy_of(&text, arg.value.span)?.into());
            }
        }
        Ok(actuals)
    }

    fn procedure_value(&mut self, name: &Name, span: Span) -> Result<ExprId> {
        let definition = match self.procedure_named(name, false, span)? {
            _ if self.is_static => return Ok(self.unknown(Type::Ptr)),
            Procedure { target: Target::Dummy(id), .. } => return self.dummy_procedure(id, span),
            Procedure { target: Target::Linked(linked), interface, .. } => {
                self.definitions.get(&linked).copied().or(interface)
            }
        };
        match definition {
            Some(scope) if self.lifted(scope).is_empty() => {
                let function = self.reach_scope(scope, span)?;
                Ok(self.cx.b.push(ir::Expr::Function(function)))
            }
            _ => Err(Fault::unsupported(
                span,
                "passing an intrinsic, a procedure with no interface, or one that uses its host's variables, in device code",
            )),
        }
    }

    fn dummy_procedure(&mut self, id: EntityId, span: Span) -> Result<ExprId> {
        if !self.function.frames.iter().any(|frame| frame.objects.contains_key(&id) || frame.incoming.contains_key(&id))
        {
            return Err(Fault::unsupported(span, "calling a dummy procedure of host code in a region"));
        }
        let name = self.entities[id].name.clone();
        self.variable(id, &name, span).and_then(|value| self.in_memory(&value, span)).map(|object| object.address)
    }

    /// A call, made for each element if the procedure is elemental.
    pub fn invoke(&mut self, procedure: &Procedure, actuals: Vec<Option<Actual>>, span: Span) -> Result<Option<Value>> {
        let mut values: Vec<_> = actuals
            .iter()
            .map(|actual| if let Some(Actual::Value(value)) = actual { Some(value.clone()) } else { None })
            .collect();
        let Some(extents) = self.common_extents(&values).filter(|_| self.is_elemental(procedure)) else {
            return self.call_variant(procedure, actuals, span);
        };
        // Each element of an absent array must be absent too.
        for (value, dummy) in values.iter_mut().zip(self.dummies(procedure)) {
            let array = value.as_ref().and_then(Value::object).filter(|it| !it.dims.is_empty());
            if let Some(array) =
                array.filter(|it| self.entities[dummy].has(Attribute::Optional) && self.may_be_absent(it))
            {
                *value = Some(self.or_else(array, self.cx.b.null()).into());
            }
        }
        if procedure.result.is_some() {
            let mut unlisted = self.unlisted_reads(procedure);
            let has_pointer = values.iter().flatten().any(|value| self.holds_pointer(&value.ty));
            unlisted.extend(has_pointer.then(super::Origin::anywhere));
            return self.elemental(Operation::Call(procedure.clone(), unlisted), values, span).map(Some);
        }
        // An expression has its value before the first call changes anything.
        let may_change = |dummy: EntityId| {
            let entity = &self.entities[dummy];
            !entity.has(Attribute::IntentIn) && !entity.has(Attribute::Value)
        };
        let changed = values.iter().zip(self.dummies(procedure)).filter(|&(_, dummy)| may_change(dummy));
        let variables: Vec<Value> =
            changed.filter_map(|(it, _)| it.clone().filter(|it| it.object().is_some())).collect();
        for value in values.iter_mut().flatten().filter(|value| value.object().is_none()) {
            *value = match variables.iter().any(|variable| shares_storage(variable, value)) {
                true => self.copy_of(value, span)?.into(),
                false => self.kept(value, span)?,
            };
        }
        self.each_index(&extents, &mut |this, index| {
            let elements = values.iter().map(|value| {
                value.as_ref().map(|value| this.element(value, index, span).map(Actual::Value)).transpose()
            });
            let elements = elements.collect::<Result<_>>()?;
            this.call_variant(procedure, elements, span).map(drop)
        })?;
        Ok(None)
    }

    pub fn call(&mut self, procedure: &Procedure, actuals: Vec<Option<Actual>>, span: Span) -> Result<Option<Value>> {
        let (b, dummies) = (self.b(), self.dummies(procedure));
        self.note_reads(|this| this.unlisted_reads(procedure));
        let (mut passed, mut frame, mut labels) = (Passed::default(), Frame::default(), Vec::new());
        for (position, actual) in actuals.into_iter().enumerate() {
            let (dummy, start) = (dummies.get(position).copied(), passed.words.len());
            match (actual, dummy) {
                (Some(Actual::Label(label)), _) => labels.push(label),
                (Some(Actual::Procedure(address)), _) => passed.words.push(address),
                (Some(Actual::Value(value)), _) => self.pass(dummy, value, &mut passed, span)?,
                (None, Some(dummy)) => {
                    passed.words.extend(self.word_types(dummy)?.into_iter().map(|ty| b.push(ir::Expr::Const(ty, 0))))
                }
                (None, None) => {}
            }
            passed.words[start..].iter_mut().for_each(|word| *word = b.keep(*word));
            frame.incoming.extend(dummy.map(|dummy| (dummy, passed.words[start..].to_vec())));
        }
        for id in procedure.interface.filter(|_| !self.is_static).map_or(Vec::new(), |scope| self.lifted(scope)) {
            let name = self.entities[id].name.clone();
            let object = self.variable(id, &name, span).and_then(|value| self.in_memory(&value, span))?;
            passed.words.extend(self.lifted_words(id, &object, span));
        }
        // The result's bounds may depend on the arguments.
        let result = procedure.result.map(|id| self.framed(frame, |this| this.phantom(id))).transpose()?;
        let in_register = result
            .as_ref()
            .and_then(|shape| shape.ty.scalar().filter(|_| shape.dims.is_empty() && shape.descriptor.is_none()));
        let in_memory = result.as_ref().filter(|_| in_register.is_none()).map(|shape| self.new_object("", shape, span));
        if let Some(object) = &in_memory {
            passed.words.splice(0..0, [object.descriptor.unwrap_or(object.address)].into_iter().chain(object.length));
        }
        let returned = in_register.or((!labels.is_empty()).then_some(Type::I32));
        let value = match &procedure.target {
            _ if self.is_static => {
                // Nothing can be run at compile time past this.
                b.keep(self.unknown(Type::I8));
                returned.map(|ty| self.unknown(ty))
            }
            Target::Dummy(id) => {
                b.call(Callee::Indirect(self.dummy_procedure(*id, span)?), passed.words, returned, self.cx.locate(span))
            }
            Target::Linked(name) if let Some(function) = self.c_math_function(name, &passed.words, returned) => {
                Some(b.keep(b.math(function, &passed.words)))
            }
            Target::Linked(name) => {
                let types: Vec<Type> = passed.words.iter().map(|&word| b.type_of(word)).collect();
                b.call(
                    Callee::Direct(self.reach(name, &procedure.name, &types, returned, span)?),
                    passed.words,
                    returned,
                    self.cx.locate(span),
                )
            }
        };
        for (was_copied, copy, original) in passed.copies {
            b.when(was_copied, || self.copy_elements(&original, &copy.into(), None, span))?;
        }
        Ok(match (value, result, in_memory) {
            (Some(chosen), None, _) => {
                self.goto_nth(&labels, b.signed(Type::I64, chosen), span);
                None
            }
            (Some(value), Some(Object { ty, .. }), _) => {
                Some(Value::number(ty.clone(), if matches!(ty, Ty::Logical(_)) { b.nonzero(value) } else { value }))
            }
            (_, _, Some(object)) => Some(self.finish_result(object, span)?.into()),
            _ => None,
        })
    }

    /// The function of C's math.h that a `bind(C)` interface names, if these arguments fit it.
    fn c_math_function(&self, name: &str, words: &[ExprId], returned: Option<Type>) -> Option<MathFn> {
        let single = || Some((MathFn::from_name(name.strip_suffix('f')?)?, Type::F32));
        let (function, float) = MathFn::from_name(name).map(|function| (function, Type::F64)).or_else(single)?;
        let wanted = (0..function.arity()).map(|index| function.argument(index, float));
        let fits =
            words.iter().map(|&word| self.cx.b.type_of(word)).eq(wanted) && returned == Some(function.result(float));
        (fits && !self.definitions.contains_key(name)).then_some(function)
    }

    fn finish_result(&mut self, object: Object, span: Span) -> Result<Object> {
        match object.indirection {
            Some(Indirection::Allocatable) => self
                .copy_of(&object.clone().into(), span)
                .and_then(|copy| self.free_elements(&object, span).map(|()| Object { is_sole_owner: true, ..copy })),
            // It may point at anything.
            Some(Indirection::Pointer) => Ok(Object { origin: Some(super::Origin::anywhere()), ..object }),
            None => Ok(Object {
                dims: object.dims.iter().map(|dim| Dim { lower: self.cx.b.i64(1), ..*dim }).collect(),
                is_sole_owner: true,
                ..object
            }),
        }
    }

    fn pass(&mut self, dummy: Option<EntityId>, mut value: Value, passed: &mut Passed, span: Span) -> Result<()> {
        let b = self.b();
        let passing = dummy.map_or(Ok(Passing::Reference), |dummy| self.passing(dummy))?;
        if let (Repr::Null, Some(dummy)) = (&value.repr, dummy) {
            let shape = self.phantom(dummy)?;
            value = if passing == Passing::Descriptor {
                self.new_object("", &shape, span)
            } else {
                Object { address: b.null(), ..shape }
            }
            .into();
        }
        let object = match passing {
            Passing::Value(ty) => {
                let number = self.number(&value, span)?;
                passed.words.push(if b.type_of(number) == Type::Bool { b.unsigned(ty, number) } else { number });
                return Ok(());
            }
            Passing::Copy => {
                let source = self.in_memory(&value, span)?;
                let (copy, is_present) =
                    (self.temporary(&source.ty, source.length, &[], span), b.nonzero(source.address));
                b.when(is_present, || self.store(&copy, &source.into(), span))?;
                Object { address: b.select(is_present, copy.address, b.null()), ..copy }
            }
            Passing::Descriptor => {
                let object = self.in_memory(&value, span)?;
                Object { address: self.descriptor_for(&object, span), ..object }
            }
            Passing::Shape if dummy.is_none_or(|dummy| !self.entities[dummy].has(Attribute::Contiguous)) => {
                self.in_memory(&value, span)?
            }
            _ => {
                let is_read_only = dummy.is_some_and(|dummy| self.entities[dummy].has(Attribute::IntentIn));
                self.contiguous(value, (!is_read_only).then_some(passed), span)?
            }
        };
        passed.words.push(object.address);
        passed.words.extend(object.length.filter(|_| dummy.is_none_or(|dummy| !self.is_interoperable(dummy))));
        if passing == Passing::Shape {
            if dummy.map(|dummy| self.entities[dummy].rank()) != Some(object.dims.len()) {
                return Err(Fault::invalid(span, "an argument has the wrong rank"));
            }
            passed.words.extend(object.dims.iter().flat_map(|dim| [dim.extent, dim.stride]));
        }
        Ok(())
    }

    /// The object's own descriptor, or one made for the call.
    pub fn descriptor_for(&self, object: &Object, span: Span) -> ExprId {
        object.descriptor.unwrap_or_else(|| {
            let b = &self.cx.b;
            let made =
                b.bytes("", b.size(ompc_abi::descriptor::size(object.dims.len() as u64)), 8, self.cx.locate(span));
            self.describe(made, object);
            made
        })
    }

    pub fn is_contiguous(&self, object: &Object) -> ExprId {
        let (b, packed) = (&self.cx.b, self.shaped(object.clone(), &self.bounds_of(&object.clone().into())));
        let agrees = |(dim, packed): (&Dim, &Dim)| b.or(b.eq(dim.stride, packed.stride), b.le(dim.extent, b.i64(1)));
        if object.is_contiguous {
            b.truth(true)
        } else {
            object.dims.iter().zip(&packed.dims).map(agrees).fold(b.truth(true), |all, one| b.and(all, one))
        }
    }

    /// The value in contiguous storage: its own where that turns out to be so, or else a copy.
    fn contiguous(&mut self, value: Value, passed: Option<&mut Passed>, span: Span) -> Result<Object> {
        let (b, Some(object)) = (self.b(), value.object()) else { return self.copy_of(&value, span) };
        if object.is_contiguous {
            return Ok(object.clone());
        }
        let object = self.fixed(object);
        let is_copied = b.keep(b.and(b.not(self.is_contiguous(&object)), b.nonzero(object.address)));
        let size = self.byte_size(&object);
        let room = b.bytes(
            "",
            if b.as_int(size).is_some() { size } else { b.select(is_copied, size, b.i64(0)) },
            object.ty.align(),
            self.cx.locate(span),
        );
        let packed = |address| {
            self.shaped(Object { address, origin: None, ..object.clone() }, &self.bounds_of(&object.clone().into()))
        };
        let (copy, result) = (packed(room), packed(b.select(is_copied, room, object.address)));
        b.when(is_copied, || self.copy_elements(&copy.clone().into(), &object.clone().into(), None, span))?;
        if let Some(passed) = passed.filter(|_| object.origin.is_some()) {
            passed.copies.push((is_copied, copy, object.into()));
        }
        Ok(result)
    }

    /// Declares a function in the IR, and sees that this file's definition of it is lowered too.
    pub fn reach(
        &mut self,
        name: &str,
        source_name: &str,
        params: &[Type],
        result: Option<Type>,
        span: Span,
    ) -> Result<FuncId> {
        let definition = self.definitions.get(name).copied();
        if let Some(scope) = definition
            && self.signature(scope)? != (params.to_vec(), result)
        {
            let fault =
                Fault::invalid(span, format!("this call does not agree with the definition of `{source_name}`"));
            return Err(fault.with_note(format!(
                "it is defined at {}",
                self.cx.locate(self.scopes[scope].unit.map_or(span, |unit| unit.span))
            )));
        }
        if let Some(id) = self.cx.unit.find_function(name) {
            let function = &self.cx.unit.module.functions[id];
            if function.result != result
                || !function.params.iter().map(|&param| function.local_type(param)).eq(params.iter().copied())
            {
                return Err(Fault::invalid(
                    span,
                    format!("this call does not agree with an earlier one of `{source_name}`"),
                ));
            }
            return Ok(id);
        }
        if let Some(scope) = definition {
            self.pending.push_back(scope);
            self.reached_from.insert(scope, (self.cx.site.is_none().then_some(self.function.scope), span));
        }
        let declaration = Builder::new(ir::Function::new(name.into(), source_name.into(), self.cx.locate(span)));
        declaration.set_result(result);
        params.iter().for_each(|&ty| _ = declaration.param("", ty));
        Ok(self.cx.unit.add_function(declaration.function().clone()))
    }

    pub fn reach_scope(&mut self, scope: ScopeId, span: Span) -> Result<FuncId> {
        let (params, result) = self.signature(scope)?;
        self.reach(&self.link_name(scope), &self.unit_name(scope), &params, result, span)
    }

    pub fn openmp_routine(&mut self, name: &str, args: &'a [Argument], span: Span) -> Result<Option<Value>> {
        let (b, mut values) = (self.b(), Vec::new());
        for (position, arg) in args.iter().enumerate() {
            let value = self.value(&arg.value)?;
            if matches!(value.ty, Ty::Derived(_) | Ty::Address) || value.rank() > 0 {
                return Err(Fault::unsupported(span, format!("`{name}` in device code")));
            }
            values.push(match name.contains("_lock") && position == 0 {
                true => self.in_memory(&value, span)?.address,
                false => self.number(&self.convert(&value, &Ty::Integer(Type::I32), span)?, span)?,
            });
        }
        let result = lower_routine(&self.cx, name, &values, span)
            .ok_or_else(|| Fault::unsupported(span, format!("`{name}` in device code")))?;
        Ok(result.map(|value| match b.type_of(value) {
            Type::F64 => Value::number(Ty::Real(Type::F64), value),
            _ if LOGICAL_ROUTINES.contains(&&name[4..]) => Value::number(Ty::Logical(Type::I32), b.nonzero(value)),
            ty => Value::number(Ty::Integer(ty), value),
        }))
    }
}

fn is_trimmed(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Apply(callee, args) if callee.name().is_some_and(|name| &**name == "trim")
        && !args.iter().any(|arg| matches!(arg.value.kind, ExprKind::Range(..))))
}

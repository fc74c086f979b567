//! Array values. An array expression is a recipe for its elements, so it needs no temporary of its own.

use std::rc::Rc;

use ompc_ir::{ExprId, Type};
use ompc_parse::Name;
use ompc_parse::fortran::ast::{Expr, ExprKind, LoopRange, TypeSpec};
use ompc_source::{Fault, Span};

use super::call::{Actual, Procedure};
use super::types::Ty;
use super::{Frame, Lowering, Object, Origin, Repr, Value};
use crate::Result;

pub struct Computed {
    pub extents: Vec<ExprId>,
    pub length: Option<ExprId>,
    pub source: Source,
}

pub enum Source {
    Elemental(Operation, Vec<Option<Value>>),
    /// A section, with a vector subscript for some of its dimensions.
    Gathered(Object, Vec<Option<Value>>),
}

#[derive(Clone)]
pub enum Operation {
    /// Parentheses.
    Read,
    Operator(Name),
    /// With its `kind` argument.
    Intrinsic(&'static str, Option<i64>),
    /// With what it may read besides its arguments.
    Call(Procedure, Vec<Origin>),
}

/// The scope in which an implied DO or FORALL gives its index a value.
pub type IndexBody<'x, L> = &'x mut dyn FnMut(&mut L) -> Result<()>;
type ElementBody<'x, L> = &'x mut dyn FnMut(&mut L, &[ExprId]) -> Result<()>;

/// A range's first value, step and count, all `I64`.
pub type Trips = (ExprId, ExprId, ExprId);

impl<'a> Lowering<'_, 'a> {
    /// Applies `operation` now to scalars, or to arrays when their elements are asked for.
    pub fn elemental(&mut self, operation: Operation, operands: Vec<Option<Value>>, span: Span) -> Result<Value> {
        let b = self.b();
        let Some(extents) = self.common_extents(&operands) else { return self.apply(&operation, operands, span) };
        if operands.iter().flatten().any(|other| ![0, extents.len()].contains(&other.rank())) {
            return Err(Fault::invalid(span, "these arrays differ in rank"));
        }
        // A call's scalars stay in memory, where they may be absent.
        let keep = |operand: Value| {
            if matches!(operation, Operation::Call(..)) && operand.object().is_some() {
                Ok(operand)
            } else {
                self.kept(&operand, span)
            }
        };
        let operands = operands.into_iter().map(|operand| operand.map(keep).transpose()).collect::<Result<Vec<_>>>()?;
        let mut computed =
            Computed { extents: extents.clone(), length: None, source: Source::Elemental(operation, operands) };
        let (_, sample) = b.collect(|| self.computed_element(&computed, &vec![b.i64(0); extents.len()], span))?;
        computed.length = sample.object().and_then(|text| text.length);
        if computed.length.is_some_and(|length| b.as_int(length).is_none()) {
            return Err(Fault::unsupported(span, "an array expression of characters whose length is not constant"));
        }
        Ok(Value { ty: sample.ty, repr: Repr::Computed(Rc::new(computed)) })
    }

    /// Those of the array among `operands` that is surest to be there, and best known.
    pub fn common_extents(&self, operands: &[Option<Value>]) -> Option<Vec<ExprId>> {
        let merit = |array: &&Value| {
            let known = array.extents().into_iter().filter(|&extent| self.cx.b.as_int(extent).is_some()).count();
            (
                array.object().is_none_or(|object| !self.is_optional(object)),
                array.object().is_none_or(|object| object.indirection.is_none()),
                known,
            )
        };
        operands.iter().flatten().filter(|operand| operand.rank() > 0).rev().max_by_key(merit).map(Value::extents)
    }

    fn apply(&mut self, operation: &Operation, operands: Vec<Option<Value>>, span: Span) -> Result<Value> {
        match (operation, &operands[..]) {
            (Operation::Read, [Some(value)]) => match self.read(value, span)? {
                value if value.object().is_some() => self.copy_of(&value, span).map(Value::from),
                value => Ok(value),
            },
            (Operation::Operator(operator), [Some(operand)]) => self.unary(operator, operand, span),
            (Operation::Operator(operator), [Some(left), Some(right)]) => self.binary(operator, left, right, span),
            (Operation::Intrinsic(name, kind), _) => self.elemental_intrinsic(name, &operands, *kind, span),
            (Operation::Call(procedure, _), _) => {
                let actuals = operands.into_iter().map(|operand| operand.map(Actual::Value)).collect();
                self.call_variant(procedure, actuals, span)?
                    .ok_or_else(|| Fault::invalid(span, "a subroutine has no value"))
            }
            _ => Err(Fault::invalid(span, "this operator has the wrong number of operands")),
        }
    }

    /// The element at indices that count from zero. A scalar is its own every element.
    pub fn element(&mut self, value: &Value, index: &[ExprId], span: Span) -> Result<Value> {
        match &value.repr {
            Repr::Memory(object) if !object.dims.is_empty() => Ok(self.element_of(object, index).into()),
            Repr::Computed(computed) => self.computed_element(computed, index, span),
            _ => Ok(value.clone()),
        }
    }

    fn computed_element(&mut self, computed: &Computed, index: &[ExprId], span: Span) -> Result<Value> {
        match &computed.source {
            Source::Elemental(operation, operands) => {
                let elements = operands
                    .iter()
                    .map(|operand| operand.as_ref().map(|operand| self.element(operand, index, span)).transpose());
                let elements = elements.collect::<Result<Vec<_>>>()?;
                self.apply(operation, elements, span)
            }
            Source::Gathered(section, vectors) => {
                let mut picked = index.to_vec();
                for (position, vector) in picked.iter_mut().zip(vectors) {
                    if let Some(vector) = vector {
                        *position = self
                            .element(vector, &[*position], span)
                            .and_then(|subscript| self.index(&subscript, span))?;
                    }
                }
                Ok(self.element_of(section, &picked).into())
            }
        }
    }

    /// Loops over all indices, in array element order.
    pub fn each_index(&mut self, extents: &[ExprId], body: ElementBody<Self>) -> Result<()> {
        let Some((&last, inner)) = extents.split_last() else { return body(self, &[]) };
        self.b()
            .repeat(last, |outer| self.each_index(inner, &mut |this, index| body(this, &[index, &[outer]].concat())))
    }

    pub fn trip_count(&self, first: ExprId, last: ExprId, step: ExprId) -> ExprId {
        let b = &self.cx.b;
        b.max(b.div(b.sub(last, b.sub(first, step)), step), b.i64(0))
    }

    pub fn trips(&mut self, range: &'a LoopRange) -> Result<Trips> {
        let b = self.b();
        let (first, last) = (b.keep(self.integer(&range.first)?), self.integer(&range.last)?);
        let step = b.keep(range.step.as_ref().map_or(Ok(b.i64(1)), |step| self.integer(step))?);
        Ok((first, step, b.keep(self.trip_count(first, last, step))))
    }

    /// Runs `body` with the range's variable, which is its own there, at each of its values.
    pub fn each_value(&mut self, range: &'a LoopRange, body: IndexBody<Self>) -> Result<()> {
        self.trips(range).and_then(|trips| self.each_trip(range, trips, body))
    }

    /// The same, with bounds that are already evaluated.
    pub fn each_trip(&mut self, range: &'a LoopRange, trips: Trips, body: IndexBody<Self>) -> Result<()> {
        let (b, (first, step, count)) = (self.b(), trips);
        b.repeat(count, |trip| self.with_index(range, b.add(first, b.mul(trip, step)), body))
    }

    /// Runs `body` with the range's variable at one value, an `I64`.
    pub fn with_index(&mut self, range: &'a LoopRange, value: ExprId, body: IndexBody<Self>) -> Result<()> {
        let (scope, name, span) =
            (self.construct_scope(), range.variable.name().cloned().unwrap_or_default(), range.variable.span);
        // `forall (integer :: i = ...)` declares it.
        let ty = self.resolve(&name, span).and_then(|id| self.type_of(id)).unwrap_or(self.default_integer());
        self.local_entity(scope, &name, span);
        let id = self.scopes[scope].names[&name];
        self.types.insert(id, ty.clone());
        let value = self.convert(&Value::number(Ty::Integer(Type::I64), value), &ty, span)?;
        let frame = Frame { objects: [(id, self.kept(&value, span)?)].into(), ..Frame::default() };
        self.within(scope, |this| this.framed(frame, |this| body(this)))
    }

    pub fn array_constructor(
        &mut self,
        type_spec: Option<&'a TypeSpec>,
        items: &'a [Expr],
        span: Span,
    ) -> Result<Object> {
        let b = self.b();
        // Items outside implied DOs are evaluated here, once, since their shapes are needed first.
        let mut values = Vec::new();
        let (mut count, mut sample) = (b.i64(0), None);
        for item in items {
            let value = if matches!(item.kind, ExprKind::ImpliedDo(..)) { None } else { Some(self.value(item)?) };
            sample = sample.or(value.clone());
            count = b.add(
                count,
                match &value {
                    Some(value) => self.count(&value.extents()),
                    None => self.implied_count(item, &mut sample)?,
                },
            );
            values.push(value);
        }
        let (ty, length) = match (type_spec, &sample) {
            (Some(spec @ TypeSpec::Intrinsic { length: Some(length), .. }), _) => {
                (self.spec_type(spec, span)?, Some(self.integer(length)?))
            }
            (Some(spec), _) => {
                self.spec_type(spec, span).map(|ty| (ty.clone(), (ty == Ty::Character).then(|| b.i64(1))))?
            }
            (None, Some(sample)) => (sample.ty.clone(), self.length_of(sample, span).ok()),
            (None, None) => (self.default_integer(), None),
        };
        let (array, next) = (self.temporary(&ty, length, &[(b.i64(1), count)], span), b.temporary(Type::I64));
        b.set(next, b.i64(0));
        let mut append = |this: &mut Self, value: Value| {
            this.each_index(&value.extents(), &mut |this, index| {
                let element = this.element(&value, index, span)?;
                this.store(&this.element_of(&array, &[b.get(next)]), &element, span)?;
                b.set(next, b.add(b.get(next), b.i64(1)));
                Ok(())
            })
        };
        for (item, value) in items.iter().zip(values) {
            match value {
                Some(value) => append(self, value)?,
                None => self.each_item(std::slice::from_ref(item), &mut append)?,
            }
        }
        Ok(array)
    }

    /// Calls `take` on each item, looping for implied DOs.
    fn each_item(&mut self, items: &'a [Expr], take: &mut dyn FnMut(&mut Self, Value) -> Result<()>) -> Result<()> {
        items.iter().try_for_each(|item| match &item.kind {
            ExprKind::ImpliedDo(inner, range) => self.each_value(range, &mut |this| this.each_item(inner, take)),
            _ => self.value(item).and_then(|value| take(self, value)),
        })
    }

    /// How many elements an implied DO gives. `sample` gets one of them, if it has none.
    fn implied_count(&mut self, item: &'a Expr, sample: &mut Option<Value>) -> Result<ExprId> {
        let (b, total) = (self.b(), self.cx.b.temporary(Type::I64));
        let mut count = |this: &mut Self, value: Value| {
            b.set(total, b.add(b.get(total), this.count(&value.extents())));
            sample.get_or_insert(value);
            Ok(())
        };
        let counting = b.block(|| {
            b.set(total, b.i64(0));
            self.each_item(std::slice::from_ref(item), &mut count)
        })?;
        if let Some(known) = self.uniform_count(item) {
            return Ok(known);
        }
        b.extend(counting);
        Ok(b.get(total))
    }

    /// The count of an item whose every trip gives as many elements, which needs no trial run.
    fn uniform_count(&mut self, item: &'a Expr) -> Option<ExprId> {
        let b = self.b();
        let ExprKind::ImpliedDo(inner, range) = &item.kind else {
            let count = |this: &mut Self| this.value(item).map(|value| this.cx.b.as_int(this.count(&value.extents())));
            return self.statically(count).ok().flatten().map(|count| b.i64(count));
        };
        let mut depends = false;
        for nested in inner.iter().filter(|nested| matches!(nested.kind, ExprKind::ImpliedDo(..))) {
            nested.walk(&mut |part| {
                let ExprKind::ImpliedDo(_, other) = &part.kind else { return };
                other
                    .bounds()
                    .for_each(|bound| bound.walk(&mut |name| depends |= name.name() == range.variable.name()));
            });
        }
        let each = inner.iter().try_fold(b.i64(0), |sum, nested| {
            if depends { None } else { Some(b.add(sum, self.uniform_count(nested)?)) }
        })?;
        Some(b.mul(self.trips(range).ok()?.2, each))
    }
}

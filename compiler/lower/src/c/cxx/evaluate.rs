//! The expressions that C++ evaluates differently: more of them are places, some have an order, and any operator may
//! be a call.

use ompc_ir::{ExprId, Type};
use ompc_parse::Name;
use ompc_parse::c::ast::{BaseType, Expr, ExprKind, Initializer};
use ompc_source::{Fault, Span};

use super::ranking::is_same_object;
use crate::Result;
use crate::c::expr::dereference;
use crate::c::types::{Kind, Reference, Ty};
use crate::c::{Evaluated, Lowering, Mode, Place, Repr, Value};

/// What becomes of an expression's result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Discarded,
    Read,
    /// It may be bound to a reference, but a constant may be copied for that.
    Passed,
    Bound,
}

pub fn has_effects(expr: &Expr) -> bool {
    let mut found = false;
    expr.walk(&mut |part| {
        found |= matches!(
            part.kind,
            ExprKind::Assign(..) | ExprKind::Call(..) | ExprKind::Postfix(..) | ExprKind::Prefix("++" | "--", _)
        )
    });
    found
}

impl<'a> Lowering<'_, 'a> {
    pub fn differs_from_c(&self, expr: &Expr) -> bool {
        self.is_cxx()
            && match &expr.kind {
                ExprKind::Binary(op @ ("&&" | "||"), ..) | ExprKind::Prefix(op @ ("!" | "*"), _) => {
                    self.overloads.has_operator(op)
                }
                ExprKind::Prefix(op, _) => !matches!(*op, "&" | "__real__" | "__imag__"),
                ExprKind::Conditional(_, then, _) => then.is_some(),
                kind => matches!(
                    kind,
                    ExprKind::Binary(..)
                        | ExprKind::Assign(..)
                        | ExprKind::Postfix(..)
                        | ExprKind::Call(..)
                        | ExprKind::Cast(..)
                ),
            }
    }

    pub fn evaluate(&mut self, expr: &'a Expr, usage: Use) -> Result<Evaluated> {
        let span = expr.span;
        match &expr.kind {
            _ if !self.is_cxx() => self.value(expr).map(Evaluated::Value),
            ExprKind::Name(name) if usage != Use::Bound && self.named_constant(name).is_some() => {
                self.value(expr).map(Evaluated::Value)
            }
            ExprKind::CompoundLiteral(..) => self.value(expr).map(Evaluated::Value),
            ExprKind::Member { base, name, arrow: false } if self.may_be_temporary(base) => {
                self.member_of_result(base, name, span)
            }
            _ if !self.differs_from_c(expr) && self.is_place(expr) => self.place(expr).map(Evaluated::Place),
            _ if !self.differs_from_c(expr) => self.value(expr).map(Evaluated::Value),
            ExprKind::Call(callee, args) => self.call(callee, args, usage, span),
            ExprKind::Binary(",", left, right)
                if self.overloads.has_operator(",") && self.has_users_type([left, right]) =>
            {
                Err(Fault::unsupported(span, "a comma that may be overloaded in device code")
                    .with_note("write two statements, or give the operator a name"))
            }
            ExprKind::Binary(",", left, right) => self.discard(left).and_then(|()| self.evaluate(right, usage)),
            ExprKind::Binary(op, left, right) => self.cxx_binary(op, left, right, span),
            ExprKind::Assign(op, target, source) => self.cxx_assignment(*op, target, source, usage, span),
            ExprKind::Prefix(op, operand) | ExprKind::Postfix(op, operand) => {
                self.cxx_unary(op, operand, matches!(expr.kind, ExprKind::Postfix(..)), usage, span)
            }
            ExprKind::Conditional(condition, Some(then), otherwise) => {
                self.cxx_conditional(condition, then, otherwise, usage)
            }
            ExprKind::Cast(name, operand) => self.type_name(name).and_then(|ty| self.cxx_cast(operand, &ty, span)),
            _ => Err(Fault::invalid(span, "expected an expression")),
        }
    }

    fn has_users_type(&mut self, operands: [&'a Expr; 2]) -> bool {
        let is_users = |ty: Ty| ty.class().is_some() || ty.enumeration.is_some();
        operands.into_iter().any(|operand| self.type_of(operand).is_ok_and(is_users))
    }

    fn may_be_temporary(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Member { base, arrow: false, .. } => self.may_be_temporary(base),
            ExprKind::CompoundLiteral(..) => true,
            _ => !self.is_place(expr),
        }
    }

    /// A member of a temporary is a temporary too, which overloads can tell.
    fn member_of_result(&mut self, base: &'a Expr, name: &Name, span: Span) -> Result<Evaluated> {
        match self.evaluate(base, Use::Bound)? {
            Evaluated::Place(object) => self.member_place(&object, name, span).map(Evaluated::Place),
            Evaluated::Value(Value { ty, repr: Repr::Object(address) }) => {
                let member = self.member_place(&Place::new(address, ty), name, span)?;
                match member.ty.kind() {
                    Kind::Array(..) | Kind::Class { .. } => Ok(Evaluated::Place(member)),
                    _ if member.bits.is_some() => Ok(Evaluated::Place(member)),
                    _ => self.load(&member, span).map(Evaluated::Value),
                }
            }
            Evaluated::Value(Value { ty, .. }) => Err(ty.refusal(base.span)),
        }
    }

    /// The arguments of a call to one of `keys`. What none of them takes by reference is read as soon as it is made.
    pub fn operands(&mut self, keys: &[Name], args: &'a [Expr]) -> Result<Vec<(Evaluated, &'a Expr)>> {
        let operand = |(index, arg): (usize, &'a Expr)| {
            let given = self.evaluate(arg, Use::Passed)?;
            let is_read = self.differs_from_c(arg) && self.take_by_value(keys, index);
            match given {
                Evaluated::Place(_) if is_read => Ok((self.settled(given, false, arg.span)?, arg)),
                _ => Ok((given, arg)),
            }
        };
        args.iter().enumerate().map(operand).collect()
    }

    fn take_by_value(&self, keys: &[Name], index: usize) -> bool {
        let mut params = keys.iter().filter_map(|key| self.signature(key)?.params.get(index));
        !keys.is_empty() && params.all(|param| param.reference.is_none())
    }

    /// `ty` is for a braced list.
    pub fn value_for(&mut self, expr: &'a Expr, ty: &Ty) -> Result<Value> {
        match &expr.kind {
            ExprKind::CompoundLiteral(name, list) if matches!(name.specifiers.base, BaseType::Auto) => {
                let place = self.new_object("", &ty.unqualified(), expr.span)?;
                self.initialize(&place, list)?;
                self.load(&place, expr.span)
            }
            _ => self.value(expr),
        }
    }

    /// Reads a scalar now, and a struct if `by_value`, so that what is evaluated next cannot change it.
    fn settled(&mut self, evaluated: Evaluated, by_value: bool, span: Span) -> Result<Evaluated> {
        let ty = evaluated.ty().unqualified();
        if by_value && ty.class().is_some() && !self.dry {
            let copy = self.new_object("", &ty, span)?;
            self.read(evaluated, span).and_then(|value| self.assign(&copy, value, span))?;
            return self.load(&copy, span).map(Evaluated::Value);
        }
        Ok(match evaluated {
            Evaluated::Place(place) if place.ty.scalar().is_none() || place.ty.enumeration.is_some() => {
                Evaluated::Place(Place { address: self.cx.b.keep(place.address), ..place })
            }
            scalar => Evaluated::Value(self.read(scalar, span).map(|value| self.keep(value))?),
        })
    }

    /// Evaluates `first` wholly before `second`.
    fn in_order(&mut self, op: &str, first: &'a Expr, second: &'a Expr) -> Result<[Evaluated; 2]> {
        let mut earlier = self.evaluate(first, Use::Read)?;
        if has_effects(second) {
            let by_value = self.take_by_value(self.overloads.namesakes(&format!("operator{op}")), 0);
            earlier = self.settled(earlier, by_value, first.span)?;
        }
        Ok([earlier, self.evaluate(second, Use::Read)?])
    }

    pub fn cxx_element(&mut self, base: &'a Expr, index: &'a Expr, span: Span) -> Result<Place> {
        let [base, index] = self.in_order("[]", base, index)?;
        if let Some(element) = super::element_of(base.ty()).filter(|_| self.dry) {
            return Ok(Place::new(self.unknown_address(), element));
        }
        if base.ty().class().is_some() {
            return Err(ompc_parse::c::cxx::Feature::MemberFunction.refusal("operator[]", span));
        }
        let (base, index) = (self.read(base, span)?, self.read(index, span)?);
        dereference(self.binary("+", base, index, span)?, span)
    }

    fn cxx_binary(&mut self, op: &str, left: &'a Expr, right: &'a Expr, span: Span) -> Result<Evaluated> {
        let b = self.b();
        let (first, (code, second)) = match op {
            "<<" | ">>" => self.in_order(op, left, right).map(|[first, second]| (first, (Vec::new(), second)))?,
            "&&" | "||" => (self.evaluate(left, Use::Read)?, b.collect(|| self.evaluate(right, Use::Read))?),
            _ => (self.evaluate(left, Use::Read)?, (Vec::new(), self.evaluate(right, Use::Read)?)),
        };
        let operands = [(first.clone(), left), (second.clone(), right)];
        if let Some(key) = self.operator_function(op, &operands, span)? {
            b.extend(code);
            return self.call_overload(&key, operands.into(), span);
        }
        let first = self.read(first, left.span)?;
        if !matches!(op, "&&" | "||") {
            let second = self.read(second, right.span)?;
            return self.binary(op, first, second, span).map(Evaluated::Value);
        }
        let (test, known) = (self.is_true(&first, span)?, (Vec::new(), self.truth_value(b.truth(op == "||"))));
        let rest = b.collect(|| {
            b.extend(code);
            self.read(second, span).and_then(|value| self.is_true(&value, span)).map(|truth| self.truth_value(truth))
        })?;
        if op == "||" { self.choose(test, known, rest, span) } else { self.choose(test, rest, known, span) }
            .map(Evaluated::Value)
    }

    fn cxx_unary(
        &mut self,
        op: &str,
        operand: &'a Expr,
        is_postfix: bool,
        usage: Use,
        span: Span,
    ) -> Result<Evaluated> {
        let given = self.evaluate(operand, if op.len() == 2 { Use::Bound } else { Use::Read })?;
        let marker = (Evaluated::Value(Value::scalar(Ty::int(), self.cx.b.i32(0))), operand);
        let operands: Vec<_> = [(given.clone(), operand)].into_iter().chain(is_postfix.then_some(marker)).collect();
        if let Some(key) = self.operator_function(op, &operands, span)? {
            return self.call_overload(&key, operands, span);
        }
        if let ("++" | "--", Evaluated::Place(place)) = (op, &given) {
            let is_place = !is_postfix && matches!(usage, Use::Passed | Use::Bound);
            let place = Place {
                address: if is_place { self.cx.b.keep(place.address) } else { place.address },
                ..place.clone()
            };
            let value = self.increment(&op[..1], &place, is_postfix, span)?;
            return Ok(if is_place { Evaluated::Place(place) } else { Evaluated::Value(value) });
        }
        let value = self.read(given, span)?;
        Ok(Evaluated::Value(match op {
            "*" => return dereference(value, span).map(Evaluated::Place),
            "!" => self.truth_value(self.cx.b.not(self.is_true(&value, span)?)),
            "+" if value.ty.pointee().is_some() => value,
            _ => self.unary(op, value, span)?,
        }))
    }

    fn cxx_assignment(
        &mut self,
        op: Option<&str>,
        target: &'a Expr,
        source: &'a Expr,
        usage: Use,
        span: Span,
    ) -> Result<Evaluated> {
        let (place, given) = match &source.kind {
            ExprKind::CompoundLiteral(name, _) if matches!(name.specifiers.base, BaseType::Auto) && op.is_none() => {
                let value = self.type_of(target).and_then(|ty| self.value_for(source, &ty))?;
                (self.place(target)?, Evaluated::Value(value))
            }
            _ => {
                let mut given = self.evaluate(source, Use::Read)?;
                if has_effects(target) {
                    given = self.settled(given, false, source.span)?;
                }
                (self.place(target)?, given)
            }
        };
        let operands = [(Evaluated::Place(place.clone()), target), (given.clone(), source)];
        if let Some(key) =
            op.map(|op| self.operator_function(&format!("{op}="), &operands, span)).transpose()?.flatten()
        {
            return self.call_overload(&key, operands.into(), span);
        }
        let mut value = self.read(given, source.span)?;
        if let Some(op) = op {
            value = self.load(&place, span).and_then(|old| self.binary(op, old, value, span))?;
        }
        // The store may change what the address was worked out from.
        let is_place = matches!(usage, Use::Passed | Use::Bound);
        let place = if is_place { Place { address: self.cx.b.keep(place.address), ..place } } else { place };
        let value = self.assign(&place, value, span)?;
        Ok(if is_place { Evaluated::Place(place) } else { Evaluated::Value(value) })
    }

    /// An expression statement.
    pub fn discard(&mut self, expr: &'a Expr) -> Result<()> {
        match self.evaluate(expr, Use::Discarded)? {
            Evaluated::Place(place) if !self.differs_from_c(expr) => self.load(&place, expr.span).map(drop),
            _ => Ok(()),
        }
    }

    fn cxx_conditional(
        &mut self,
        condition: &'a Expr,
        then: &'a Expr,
        otherwise: &'a Expr,
        usage: Use,
    ) -> Result<Evaluated> {
        let (b, test, span) = (self.b(), self.truth(condition)?, condition.span);
        let arms = [b.collect(|| self.evaluate(then, usage))?, b.collect(|| self.evaluate(otherwise, usage))?];
        if let [(_, Evaluated::Place(first)), (_, Evaluated::Place(second))] = &arms
            && matches!(usage, Use::Passed | Use::Bound)
            && is_same_object(&first.ty, &second.ty)
            && [first, second].iter().all(|place| {
                place.bits.is_none() && place.ty.max_align == 0 && !matches!(place.ty.kind(), Kind::Function(_))
            })
        {
            let (ty, chosen) = (first.ty.qualified(second.ty.innermost().qualifiers()), b.temporary(Type::Ptr));
            let addresses = [first.address, second.address];
            let [(mut then, _), (mut otherwise, _)] = arms;
            for (code, address) in [&mut then, &mut otherwise].into_iter().zip(addresses) {
                code.extend(b.block(|| {
                    b.set(chosen, address);
                    Ok(())
                })?);
            }
            b.branch(test, then, otherwise);
            return Ok(Evaluated::Place(Place::new(b.get(chosen), ty)));
        }
        let [then, otherwise] = arms.map(|(code, arm)| {
            b.collect(|| {
                b.extend(code);
                self.read(arm, span)
            })
        });
        self.choose(test, then?, otherwise?, span).map(Evaluated::Value)
    }

    fn cxx_cast(&mut self, operand: &'a Expr, ty: &Ty, span: Span) -> Result<Evaluated> {
        if self.dry && self.mode == Mode::Host {
            // Whatever the host code was, its type is known.
            return self
                .cast(operand, ty, span)
                .map(Evaluated::Value)
                .ok()
                .filter(|_| ty.reference.is_none())
                .map_or_else(|| self.unknown_result(ty, span), Ok);
        }
        if ty.is_void() && operand.name().is_some_and(|_| self.type_of(operand).is_ok_and(|ty| ty.scalar().is_none())) {
            return Ok(Evaluated::Value(Value::void()));
        }
        if ty.reference.is_none() {
            return self.cast(operand, ty, span).map(Evaluated::Value);
        }
        let address = match self.evaluate(operand, Use::Bound)? {
            Evaluated::Place(place) if !ty.innermost().is_const && place.bits.is_none() => place.address,
            given => self.referred_address(given, ty, span)?,
        };
        match ty.reference {
            Some(Reference::Rvalue) => Err(Fault::unsupported(span, "a cast to an rvalue reference in device code")),
            _ => Ok(Evaluated::Place(Place::new(address, ty.referent()))),
        }
    }

    /// What a reference of type `ty` is bound to: the object itself, or else a copy.
    pub fn referred_address(&mut self, given: Evaluated, ty: &Ty, span: Span) -> Result<ExprId> {
        let b = self.b();
        match &given {
            Evaluated::Place(place)
                if is_same_object(&place.ty, ty) && place.bits.is_none() && place.ty.if_misaligned().is_none() =>
            {
                return Ok(b.keep(place.address));
            }
            Evaluated::Value(Value { ty: own, repr: Repr::Object(_) }) if super::is_opaque(own) => {
                return Err(own.refusal(span));
            }
            _ if ty.reference == Some(Reference::Lvalue) && !ty.is_const => {
                return Err(super::needs_member_function(format!("binding `{ty} &` to this `{}`", given.ty()), span));
            }
            _ => {}
        }
        let copy = self.new_object("", &ty.unqualified(), span)?;
        self.read(given, span).and_then(|value| self.assign(&copy, value, span))?;
        Ok(copy.address)
    }

    pub fn reference_variable(
        &mut self,
        name: &Name,
        ty: Ty,
        initializer: Option<&'a Initializer>,
        span: Span,
    ) -> Result<()> {
        let value = match initializer {
            Some(Initializer::Expr(value)) => value,
            Some(Initializer::List(entries, _)) if let [(_, Initializer::Expr(value))] = &entries[..] => value,
            _ => return Err(Fault::unsupported(span, "a reference to a braced list in device code")),
        };
        let address =
            self.evaluate(value, Use::Bound).and_then(|given| self.referred_address(given, &ty, value.span))?;
        self.bind(name, Place::new(address, ty), None);
        Ok(())
    }
}

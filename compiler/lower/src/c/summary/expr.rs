//! The summary of C's expressions. A type is `None` where it is not known, or is only some number.

use ompc_parse::Name;
use ompc_parse::c::ast::{self, ExprKind, Operand};
use ompc_source::Span;
use ompc_summary::*;

use super::Outline;
use crate::c::Symbol;
use crate::c::expr::find_member;
use crate::c::types::{Kind as TyKind, Length, Rank, Ty};
use crate::omp::summary::Summariser;

pub fn class(ty: &Ty) -> Class {
    match ty.innermost().kind() {
        TyKind::Integer(..) => Class::Integer,
        TyKind::Float(_) | TyKind::Complex(_) => Class::Number,
        TyKind::Pointer(_) => Class::Pointer,
        _ => Class::Aggregate,
    }
}

fn assigns(expr: &ast::Expr) -> bool {
    let mut found = false;
    expr.walk(&mut |part| {
        found |= matches!(part.kind, ExprKind::Assign(..) | ExprKind::Prefix("++" | "--", _) | ExprKind::Postfix(..))
    });
    found
}

fn typed_access(place: Place, ty: Option<Ty>, span: Span) -> (Access, Option<Ty>) {
    (Access { place, class: ty.as_ref().map_or(Class::Aggregate, class), span }, ty)
}

impl<'a> Outline<'_, '_, 'a> {
    pub fn length(&self, array: &Ty) -> Extent {
        match (array.kind(), self.lengths.get(&std::ptr::from_ref(array.kind()))) {
            (TyKind::Array(_, Length::Fixed(count)), _) => Extent::Given(Expr::Integer(*count as i64)),
            (_, Some((_, length))) => Extent::Given(length.clone()),
            _ => Extent::Unlimited,
        }
    }

    pub fn size(&self, ty: &Ty) -> Expr {
        match (ty.size(Span::default()), ty.kind(), self.length(ty)) {
            (Ok(size), ..) => Expr::Integer(size as i64),
            (_, TyKind::Void, _) => Expr::Integer(1),
            (_, TyKind::Array(element, _), Extent::Given(length)) => {
                length.with(Operator::Multiply, self.size(element))
            }
            _ => Expr::UNKNOWN,
        }
    }

    pub fn member(&mut self, base: Place, ty: Option<Ty>, name: &Name, span: Span) -> (Access, Option<Ty>) {
        let Some(member) = ty.as_ref().and_then(|ty| find_member(ty, name, span).ok()) else {
            return typed_access(Place::Unknown(vec![base.address()]), None, span);
        };
        let is_union = matches!(ty.as_ref().map(Ty::kind), Some(TyKind::Record(record)) if record.is_union);
        // Members that share bytes share a name, and have no value that can be followed.
        let shares_bytes = is_union || member.bits.is_some();
        let name = if shares_bytes { String::new() } else { name.to_string() };
        let place = Place::Member {
            base: Box::new(base),
            name,
            offset: member.offset as i64,
            size: Box::new(self.size(&member.ty)),
        };
        let (access, ty) = typed_access(place, Some(member.ty), span);
        (Access { class: if shares_bytes { Class::Aggregate } else { access.class }, ..access }, ty)
    }

    fn pointee(&mut self, pointer: &'a ast::Expr) -> (Place, Option<Ty>) {
        let (value, ty) = self.typed(pointer);
        match ty.as_ref().and_then(Ty::pointee) {
            Some(element) => (Place::target(value, self.size(element), 0), Some(element.clone())),
            None => (Place::Unknown(vec![value]), None),
        }
    }

    fn part(&mut self, base: &'a ast::Expr, subscript: Subscript, span: Span) -> (Access, Option<Ty>) {
        let (whole, ty) = self.access(base);
        let (place, element, extent) = match ty.as_ref().map(|ty| (ty, ty.kind())) {
            Some((array, TyKind::Array(element, _))) => (whole.place, element.clone(), self.length(array)),
            Some((_, TyKind::Pointer(element))) => {
                let pointer = match whole.place {
                    Place::Unknown(mut value) if value.len() == 1 => value.remove(0),
                    _ => whole.load(),
                };
                (Place::target(pointer, self.size(element), 0), element.clone(), Extent::Unlimited)
            }
            _ => return typed_access(Place::Unknown(vec![whole.load()]), None, span),
        };
        let layout =
            Layout { element_size: self.size(&element), bounds: vec![Bound { lower: Expr::Integer(0), extent }] };
        typed_access(Place::Part(Box::new(place.shaped(layout)), vec![subscript]), Some(element), span)
    }

    /// An expression that is no place gives an unknown one, which holds its value.
    pub fn access(&mut self, expr: &'a ast::Expr) -> (Access, Option<Ty>) {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Name(name) => match self.find(name) {
                Some((id, ty)) => (self.sketch.whole(id, span), Some(ty)),
                None => typed_access(Place::Unknown(Vec::new()), None, span),
            },
            ExprKind::Prefix("*", pointer) => {
                let (place, ty) = self.pointee(pointer);
                typed_access(place, ty, span)
            }
            ExprKind::Index(base, index) => {
                let index = Subscript::Index(self.value(index));
                self.part(base, index, span)
            }
            ExprKind::Section { base, lower, length, stride } => {
                let [first, length, step] =
                    [lower, length, stride].map(|part| part.as_deref().map(|part| self.value(part)));
                self.part(base, Subscript::Run { first: first.unwrap_or(Expr::Integer(0)), length, step }, span)
            }
            ExprKind::Member { base, name, arrow } => {
                let (base, ty) = if *arrow {
                    self.pointee(base)
                } else {
                    let (access, ty) = self.access(base);
                    (access.place, ty)
                };
                self.member(base, ty, name, span)
            }
            _ => {
                let (value, ty) = self.typed(expr);
                typed_access(Place::Unknown(vec![value]), ty, span)
            }
        }
    }

    pub fn typed(&mut self, expr: &'a ast::Expr) -> (Expr, Option<Ty>) {
        let value = match &expr.kind {
            _ if self.sketch.is_exhausted() => Expr::UNKNOWN,
            ExprKind::Name(name) if let Some(Symbol::Enumerator(value, _)) = self.lowering.lookup(name) => {
                Expr::Integer(*value)
            }
            ExprKind::Name(name) if let Some(value) = self.constant_global(name) => Expr::Integer(value),
            ExprKind::Name(_)
            | ExprKind::Prefix("*", _)
            | ExprKind::Index(..)
            | ExprKind::Section { .. }
            | ExprKind::Member { .. } => {
                let (access, ty) = self.access(expr);
                let decays = ty.as_ref().is_some_and(|ty| matches!(ty.kind(), TyKind::Array(..)));
                return (if decays { access.place.address() } else { access.load() }, ty.map(|ty| ty.decayed()));
            }
            ExprKind::Number(_) | ExprKind::Character(_) | ExprKind::AlignOf(_) | ExprKind::OffsetOf(..) => {
                self.constant(expr)
            }
            ExprKind::Prefix("&", operand) => {
                let (access, ty) = self.access(operand);
                return (access.place.address(), ty.map(|ty| ty.pointer()));
            }
            ExprKind::Prefix(step @ ("++" | "--"), operand) | ExprKind::Postfix(step @ ("++" | "--"), operand) => {
                let (forward, back) = if *step == "++" { ("+", "-") } else { ("-", "+") };
                let new = self.assignment(Some(forward), operand, (Expr::Integer(1), None));
                return if matches!(expr.kind, ExprKind::Prefix(..)) {
                    new
                } else {
                    self.binary(back, new, (Expr::Integer(1), None))
                };
            }
            ExprKind::Prefix("+", operand) => self.value(operand),
            ExprKind::Prefix("-", operand) => Expr::Integer(0).with(Operator::Subtract, self.value(operand)),
            ExprKind::Prefix("!", operand) => self.value(operand).with(Operator::Equal, Expr::Integer(0)),
            ExprKind::Prefix(_, operand) | ExprKind::Postfix(_, operand) => Expr::Unknown(vec![self.value(operand)]),
            ExprKind::Binary(",", first, second) => {
                let (first, (second, ty)) = (self.value(first), self.typed(second));
                return (Expr::After(vec![Stmt::Evaluate(first)], Box::new(second)), ty);
            }
            ExprKind::Binary(operator, left, right) => {
                let (left, right) = (self.typed(left), self.typed(right));
                return self.binary(operator, left, right);
            }
            ExprKind::Assign(operator, target, value) => {
                let value = self.typed(value);
                return self.assignment(*operator, target, value);
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                let (condition, then) = (self.value(condition), then.as_deref().map(|then| self.typed(then)));
                let ((otherwise, ty), (then, first_ty)) =
                    (self.typed(otherwise), then.unwrap_or((Expr::UNKNOWN, None)));
                return (Expr::choice(condition, then, otherwise), first_ty.or(ty));
            }
            ExprKind::Call(callee, arguments) => return self.call(callee, arguments, expr.span),
            ExprKind::Cast(name, operand) => {
                let ((value, from), ty) = (self.typed(operand), self.type_named(name));
                let keeps_value = match ty.as_ref().map(Ty::kind) {
                    Some(TyKind::Integer(rank, _)) => {
                        *rank >= Rank::Int && from.is_none_or(|from| from.pointee().is_none())
                    }
                    kind => matches!(kind, Some(TyKind::Pointer(_) | TyKind::Void)),
                };
                return (if keeps_value { value } else { Expr::Unknown(vec![value]) }, ty);
            }
            ExprKind::SizeOf(operand) => {
                let named = self.sketch.named.clone();
                let ty = match &**operand {
                    Operand::Type(name) => self.type_named(name),
                    Operand::Expr(operand) => self.access(operand).1,
                };
                self.sketch.named = named;
                ty.map_or(Expr::UNKNOWN, |ty| self.size(&ty))
            }
            ExprKind::CompoundLiteral(_, initializer) => Expr::Unknown(vec![self.initializer(initializer)]),
            ExprKind::Statements(body) => self.scoped(|this| {
                let mut block: Block = body.iter().flat_map(|stmt| this.statement(stmt)).collect();
                let last = block.pop_if(|last| matches!(last, Stmt::Evaluate(_)));
                let value = if let Some(Stmt::Evaluate(value)) = last { vec![value] } else { Vec::new() };
                Expr::After(block, Box::new(Expr::Unknown(value)))
            }),
            ExprKind::String(_) | ExprKind::TypesCompatible(..) => Expr::UNKNOWN,
            ExprKind::Generic(..) | ExprKind::Refused(_) => self.unreadable(expr.span),
        };
        (value, None)
    }

    fn constant_global(&self, name: &Name) -> Option<i64> {
        let global =
            self.lowering.globals.get(name).filter(|_| matches!(self.lowering.lookup(name), Some(Symbol::Global)))?;
        i32::try_from(global.constant.filter(|_| global.ty.is_integer())?).ok().map(i64::from)
    }

    fn constant(&mut self, expr: &'a ast::Expr) -> Expr {
        match &expr.kind {
            ExprKind::Number(text) if text.contains('.') => Expr::UNKNOWN,
            ExprKind::Number(text) if let (Ok(value), false) = (text.parse(), text.starts_with('0')) => {
                Expr::Integer(value)
            }
            _ => self.lowering.constant_integer(expr).map_or(Expr::UNKNOWN, Expr::Integer),
        }
    }

    fn type_named(&mut self, name: &'a ast::TypeName) -> Option<Ty> {
        let ty = self.lowering.dry_run(|lowering| lowering.type_name(name)).ok()?;
        let mut inner = ty.clone();
        for derived in name.declarator.derived.iter().rev() {
            if let (ast::Derived::Array(Some(length)), TyKind::Array(_, Length::Host)) = (derived, inner.kind()) {
                let length = self.value(length);
                self.lengths.insert(inner.kind(), (inner.clone(), length));
            }
            let (TyKind::Array(next, _) | TyKind::Pointer(next)) = inner.kind() else { break };
            inner = next.clone();
        }
        Some(ty)
    }

    fn assignment(
        &mut self,
        operator: Option<&'static str>,
        target: &'a ast::Expr,
        value: (Expr, Option<Ty>),
    ) -> (Expr, Option<Ty>) {
        let (access, ty) = self.access(target);
        let value = match operator {
            // The target is read and then written, which would repeat its own assignments, as in `a[i++] += 1`.
            Some(_) if assigns(target) => {
                let effects = vec![Stmt::Evaluate(value.0), Stmt::Blur(access.place)];
                return (Expr::After(effects, Box::new(Expr::UNKNOWN)), ty);
            }
            Some(operator) => self.binary(operator, (access.clone().load(), ty.clone()), value).0,
            None => value.0,
        };
        (access.assign(value), ty)
    }

    fn binary(
        &self,
        operator: &'static str,
        left: (Expr, Option<Ty>),
        right: (Expr, Option<Ty>),
    ) -> (Expr, Option<Ty>) {
        let stride = |ty: &Option<Ty>| ty.as_ref()?.pointee().map(|element| self.size(element));
        let (left, right) = if operator == "+" && stride(&right.1).is_some() { (right, left) } else { (left, right) };
        if let ("+" | "-", Some(stride), None) = (operator, stride(&left.1), stride(&right.1)) {
            let sign = Expr::Integer(if operator == "+" { 1 } else { -1 });
            let bytes = right.0.with(Operator::Multiply, stride).with(Operator::Multiply, sign);
            return (left.0.with(Operator::Add, bytes), left.1);
        }
        let (left, right) = (left.0, right.0);
        let value = match operator {
            "+" => left.with(Operator::Add, right),
            "-" => left.with(Operator::Subtract, right),
            "*" => left.with(Operator::Multiply, right),
            "/" => left.with(Operator::Divide, right),
            "%" => left.with(Operator::Remainder, right),
            "==" => left.with(Operator::Equal, right),
            "!=" => left.with(Operator::NotEqual, right),
            "<" => left.with(Operator::Less, right),
            "<=" => left.with(Operator::LessOrEqual, right),
            ">" => right.with(Operator::Less, left),
            ">=" => right.with(Operator::LessOrEqual, left),
            "&&" => left.with(Operator::And, right),
            "||" => left.with(Operator::Or, right),
            other => left.with(Operator::Other(other), right),
        };
        (value, None)
    }

    fn call(&mut self, callee: &'a ast::Expr, given: &'a [ast::Expr], span: Span) -> (Expr, Option<Ty>) {
        let mut name =
            callee.name().filter(|name| matches!(self.lowering.lookup(name), Some(Symbol::Function) | None)).cloned();
        if self.lowering.is_cxx() {
            let Some(plain) = name.and_then(|name| self.lowering.plain_function(&name)) else {
                return (self.unreadable(span), None);
            };
            name = Some(plain);
        }
        let name = name.as_ref();
        let function = name
            .and_then(|name| self.lowering.functions.get(name))
            .map(|function| (function.ty.clone(), function.is_static));
        let signature = function
            .as_ref()
            .and_then(|(ty, _)| if let TyKind::Function(signature) = ty.kind() { Some(signature) } else { None });
        let mut arguments = Vec::new();
        for (index, argument) in given.iter().enumerate() {
            let pointee = signature.and_then(|signature| signature.params.get(index)?.pointee());
            let is_input = pointee.is_some_and(|pointee| pointee.is_const);
            arguments.push(Argument { keyword: None, value: self.value(argument), is_input, span: argument.span });
        }
        let callee = match name {
            Some(name) if name.starts_with("__builtin_") || self.library.get(name) == Some(&true) => Callee::Library,
            Some(name) => {
                self.sketch.callee(self.key(name, function.as_ref().is_some_and(|(_, is_static)| *is_static)))
            }
            None => Callee::Unknown,
        };
        let name = name.map_or("", |name| name.trim_start_matches("__builtin_"));
        let value = match (name, &arguments[..]) {
            ("fmin" | "fminf" | "fmax" | "fmaxf", [left, right]) => left
                .value
                .clone()
                .with(if name.starts_with("fmin") { Operator::Min } else { Operator::Max }, right.value.clone()),
            _ => Expr::Call(Box::new(Call { name: name.into(), callee, arguments, span })),
        };
        (value, signature.map(|signature| signature.result.clone()))
    }
}

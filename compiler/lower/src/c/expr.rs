//! Expressions, as values and as places.

use ompc_ir::{self as ir, ExprId, Type};
use ompc_parse::Name;
use ompc_parse::c::ast::{self, Designator, Expr, ExprKind, StmtKind};
use ompc_parse::c::cxx::Feature;
use ompc_source::{Fault, Span};

use super::cxx::Use;
use super::literal::string_bytes;
use super::types::{Kind, Length, Member, Ty};
use super::{Evaluated, Lowering, Mode, Place, Repr, Symbol, Value};
use crate::Result;

impl<'a> Lowering<'_, 'a> {
    pub fn value(&mut self, expr: &'a Expr) -> Result<Value> {
        let (b, span) = (self.b(), expr.span);
        self.cx.unit.step(span)?;
        match &expr.kind {
            ExprKind::Number(text) => self.number(text, span),
            ExprKind::Character(text) => self.character(text, span),
            ExprKind::Name(name) if let Some(value) = self.named_constant(name) => {
                self.confirm_constant(name, &value, span);
                Ok(value)
            }
            _ if self.differs_from_c(expr) => self.evaluate(expr, Use::Read).and_then(|result| self.read(result, span)),
            ExprKind::Prefix("&", operand) => match self.place(operand)? {
                Place { bits: Some(_), .. } => Err(Fault::invalid(span, "a bit-field has no address")),
                place => Ok(Value::scalar(place.ty.pointer(), place.address)),
            },
            ExprKind::Prefix(op @ ("++" | "--"), operand) | ExprKind::Postfix(op, operand) => {
                let place = self.place(operand)?;
                self.increment(&op[..1], &place, matches!(expr.kind, ExprKind::Postfix(..)), operand.span)
            }
            ExprKind::Prefix("!", operand) => self.truth(operand).map(|truth| self.truth_value(b.not(truth))),
            ExprKind::Prefix(op, operand) if *op != "*" => {
                self.value(operand).and_then(|value| self.unary(op, value, operand.span))
            }
            ExprKind::Binary(",", left, right) => {
                self.value(left)?;
                self.value(right)
            }
            ExprKind::Binary("&&" | "||", ..) => {
                let truth = self.truth(expr)?;
                Ok(self.truth_value(truth))
            }
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.binary(op, left, right, span)
            }
            ExprKind::Assign(op, target, source) => {
                let (place, mut value) = (self.place(target)?, self.value(source)?);
                if let Some(op) = op {
                    value = self.load(&place, span).and_then(|old| self.binary(op, old, value, span))?;
                }
                self.assign(&place, value, span)
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                self.conditional(condition, then.as_deref(), otherwise)
            }
            ExprKind::Call(callee, args) => {
                self.call(callee, args, Use::Read, span).and_then(|result| self.read(result, span))
            }
            ExprKind::Cast(name, operand) => self.type_name(name).and_then(|ty| self.cast(operand, &ty, span)),
            ExprKind::SizeOf(operand) => {
                let ty = self.operand_type(operand)?;
                Ok(Value::scalar(Ty::size_t(), self.size_of(&ty, span)?))
            }
            ExprKind::AlignOf(operand) => {
                Ok(Value::scalar(Ty::size_t(), b.size(self.operand_type(operand)?.align().into())))
            }
            ExprKind::OffsetOf(name, path) => self.offset_of(name, path, span),
            ExprKind::TypesCompatible(first, second) => {
                let same = self.type_name(first)?.unqualified().is_compatible(&self.type_name(second)?.unqualified());
                Ok(Value::scalar(Ty::int(), b.i32(same.into())))
            }
            ExprKind::Generic(subject, choices) => {
                self.generic_choice(subject, choices).and_then(|choice| self.value(choice))
            }
            ExprKind::Statements(body) => self.scoped(|this| this.statement_expression(body)),
            ExprKind::Refused(fault) => Err((**fault).clone()),
            ExprKind::Section { .. } => Err(Fault::invalid(span, "an array section is not allowed here")),
            _ => self.place(expr).and_then(|place| self.load(&place, span)),
        }
    }

    pub fn cast(&mut self, operand: &'a Expr, ty: &Ty, span: Span) -> Result<Value> {
        match &operand.kind {
            // float.h writes its `double` constants as `(double)1.0L`.
            ExprKind::Number(text) if text.contains('.') && matches!(ty.kind(), Kind::Float(_)) => {
                self.convert(self.number(text.trim_end_matches(['l', 'L']), span)?, ty, span)
            }
            _ => self.converted(operand, ty),
        }
    }

    pub fn converted(&mut self, expr: &'a Expr, ty: &Ty) -> Result<Value> {
        let value = self.value(expr)?;
        self.convert(value, ty, expr.span)
    }

    /// An integer, real or pointer of type `ty`.
    pub fn scalar_value(&mut self, expr: &'a Expr, ty: &Ty) -> Result<ExprId> {
        match self.converted(expr, ty)?.repr {
            Repr::Scalar(value) => Ok(value),
            _ => Err(ty.refusal(expr.span)),
        }
    }

    /// As an `I64`.
    pub fn integer_value(&mut self, expr: &'a Expr) -> Result<ExprId> {
        let value = self.value(expr)?;
        self.index(value, expr.span)
    }

    pub fn constant_integer(&mut self, expr: &'a Expr) -> Result<i64> {
        let value = self.dry_run(|this| this.integer_value(expr))?;
        self.cx.b.as_int(value).ok_or_else(|| Fault::invalid(expr.span, "this must be a constant"))
    }

    /// Before any decay. Evaluates `expr` only if it writes out a variable length.
    pub fn type_of(&mut self, expr: &'a Expr) -> Result<Ty> {
        self.evaluated_type_of(expr, |_| {
            let mut has_type = false;
            expr.walk(&mut |part| {
                has_type |=
                    matches!(part.kind, ExprKind::Cast(..) | ExprKind::CompoundLiteral(..) | ExprKind::Statements(_))
            });
            has_type
        })
    }

    /// `is_evaluated` says whether an `expr` of this type, which has a variable length, has its effects.
    pub fn evaluated_type_of(&mut self, expr: &'a Expr, is_evaluated: impl FnOnce(&Ty) -> bool) -> Result<Ty> {
        let find = |this: &mut Self| match this.is_place(expr) {
            true => this.place(expr).map(|place| place.ty),
            false => this.evaluate(expr, Use::Read).map(|result| result.ty().clone()),
        };
        let ty = self.dry_run(find)?;
        if !ty.is_variably_modified() || self.mode != Mode::Device {
            return Ok(self.apart_from_bit_field(&ty));
        }
        let (code, ty) = self.b().collect(|| find(self))?;
        if is_evaluated(&ty) {
            self.cx.b.extend(code);
        }
        Ok(ty)
    }

    fn operand_type(&mut self, operand: &'a ast::Operand) -> Result<Ty> {
        match operand {
            ast::Operand::Type(name) => self.type_name(name),
            ast::Operand::Expr(expr) => self.evaluated_type_of(expr, |ty| ty.pointee().is_none()),
        }
    }

    pub fn named_constant(&self, name: &Name) -> Option<Value> {
        let (ty, bits) = match self.lookup(name)? {
            Symbol::Enumerator(value, ty) => {
                return Some(Value::scalar(ty.clone(), self.cx.b.int(ty.scalar()?, *value)));
            }
            Symbol::Host { ty, constant, .. } | Symbol::Local { place: Place { ty, .. }, constant, .. } => {
                (ty, (*constant)?)
            }
            Symbol::Global => self.globals.get(name).and_then(|global| Some((&global.ty, global.constant?)))?,
            _ => return None,
        };
        Some(Value::scalar(ty.unqualified(), self.cx.b.push(ir::Expr::Const(ty.scalar()?, bits))))
    }

    pub fn is_place(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Name(name) => !matches!(self.lookup(name), Some(Symbol::Enumerator(..))),
            ExprKind::Index(..) | ExprKind::Member { .. } | ExprKind::Prefix("*", _) => true,
            kind => matches!(kind, ExprKind::String(_) | ExprKind::CompoundLiteral(..)),
        }
    }

    /// Stands for the address of something that a dry run only needs the type of.
    pub fn unknown_address(&self) -> ExprId {
        self.cx.b.load(Type::Ptr, self.cx.b.null())
    }

    /// The same for two expressions that differ only in blanks and needless parentheses.
    pub fn spelling(&self, expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Name(text) | ExprKind::Number(text) => text.to_string(),
            ExprKind::Prefix(op, operand) => format!("({op}{})", self.spelling(operand)),
            ExprKind::Binary(op, left, right) => format!("({}{op}{})", self.spelling(left), self.spelling(right)),
            ExprKind::Index(base, index) => format!("{}[{}]", self.spelling(base), self.spelling(index)),
            ExprKind::Member { base, name, arrow: true } => format!("(*{}).{name}", self.spelling(base)),
            ExprKind::Member { base, name, arrow: false } => format!("{}.{name}", self.spelling(base)),
            _ => format!("({})", self.text(expr.span).replace(|c: char| c.is_whitespace() || c == '(' || c == ')', "")),
        }
    }

    pub fn place(&mut self, expr: &'a Expr) -> Result<Place> {
        let (b, span) = (self.b(), expr.span);
        self.cx.unit.step(span)?;
        if let Some((spelling, address)) = self.stand_in.clone().filter(|_| !self.dry)
            && spelling == self.spelling(expr)
        {
            return Ok(Place::new(address, self.type_of(expr)?));
        }
        match &expr.kind {
            ExprKind::Name(name) => self.named_place(name, span),
            ExprKind::Refused(fault) => Err((**fault).clone()),
            _ if self.differs_from_c(expr) => match self.evaluate(expr, Use::Bound)? {
                Evaluated::Place(place) => Ok(place),
                Evaluated::Value(_) => Err(not_a_place(span)),
            },
            ExprKind::String(pieces) => Ok(self.string_object(string_bytes(pieces, span)?)),
            ExprKind::Prefix("*", pointer) => self.value(pointer).and_then(|pointer| dereference(pointer, span)),
            ExprKind::Index(base, index) if self.is_cxx() => self.cxx_element(base, index, span),
            ExprKind::Index(base, index) => {
                let (base, index) = (self.value(base)?, self.value(index)?);
                dereference(self.binary("+", base, index, span)?, span)
            }
            ExprKind::Member { base, name, arrow } => {
                let object = match (arrow, self.is_place(base)) {
                    (true, _) => dereference(self.value(base)?, span)?,
                    (false, true) => self.place(base)?,
                    (false, false) => match self.evaluate(base, Use::Bound)? {
                        Evaluated::Place(place) => place,
                        Evaluated::Value(Value { ty, repr: Repr::Object(address) }) => Place::new(address, ty),
                        Evaluated::Value(Value { ty, .. }) => return Err(ty.refusal(base.span)),
                    },
                };
                self.member_place(&object, name, span)
            }
            ExprKind::Prefix(part @ ("__real__" | "__imag__"), operand) => {
                let place = self.place(operand)?;
                let &Kind::Complex(ty) = place.ty.kind() else { return Err(place.ty.refusal(span)) };
                Ok(Place::new(
                    b.field(place.address, u64::from(*part == "__imag__") * u64::from(ty.size())),
                    Ty::float(ty),
                ))
            }
            ExprKind::CompoundLiteral(name, _) if matches!(name.specifiers.base, ast::BaseType::Auto) => {
                Err(Fault::unsupported(span, "a braced list with no type here").with_note("write the type before it"))
            }
            ExprKind::CompoundLiteral(name, initializer) => {
                let mut ty = self.type_name(name)?;
                if let Kind::Array(element, Length::Unknown) = ty.kind() {
                    ty = element.array(Length::Fixed(self.initializer_length(&ty, initializer)?));
                }
                // Static data may point to it.
                let is_pointed_to = matches!(ty.kind(), Kind::Array(..))
                    || self.text(Span::new(0, span.start)).trim_end().ends_with('&');
                if self.mode == Mode::Static && !self.dry && is_pointed_to {
                    let name = "literal".into();
                    let define = |this: &mut Self| this.static_local(&name, ty, Some(initializer), span);
                    return self.scoped(|this| define(this).and_then(|()| this.named_place(&name, span)));
                }
                let place = self.new_object("", &ty, span)?;
                self.initialize(&place, initializer)?;
                Ok(place)
            }
            ExprKind::Generic(subject, choices) => {
                self.generic_choice(subject, choices).and_then(|choice| self.place(choice))
            }
            _ => Err(not_a_place(span)),
        }
    }

    pub fn member_place(&mut self, object: &Place, name: &Name, span: Span) -> Result<Place> {
        if let Some(place) = self.unusual_member(object, name, span)? {
            return Ok(place);
        }
        let Member { ty, offset, bits, .. } = find_member(&object.ty, name, span)?;
        Ok(Place {
            address: self.cx.b.field(object.address, offset),
            ty: ty.qualified(object.ty.qualifiers()).packed(object.ty.max_align),
            bits,
        })
    }

    pub fn named_place(&mut self, name: &Name, span: Span) -> Result<Place> {
        let only_type = |this: &Self, ty: Ty| Ok(Place::new(this.unknown_address(), ty.referent()));
        match self.lookup(name).cloned() {
            Some(Symbol::Local { place, .. }) if self.mode == Mode::Static => only_type(self, place.ty),
            Some(Symbol::Local { place, .. }) => Ok(Place { ty: place.ty.referent(), ..place }),
            Some(Symbol::Member(ty)) if self.dry => only_type(self, ty),
            Some(Symbol::Member(_)) => Err(Feature::Member.refusal(ast::last_word(name), span)),
            Some(Symbol::Static(global, ty)) => Ok(Place::new(self.cx.b.global(global), ty)),
            Some(Symbol::Host { ty, .. }) if self.dry || self.mode != Mode::Device => only_type(self, ty),
            Some(Symbol::Host { ty, .. }) => self.capture(name, &ty.referent(), span),
            Some(Symbol::Global) => self.global_place(name, span),
            Some(Symbol::Function) | None
                if self.is_cxx()
                    && let Some(key) = self.only_overload(name, span)? =>
            {
                self.function_place(&key, span)
            }
            Some(Symbol::Function) => self.function_place(name, span),
            Some(Symbol::Broken(fault)) => {
                let place = self.cx.locate(span);
                Err(fault.with_note(format!("ompc needs this declaration because `{name}` is used at {place}")))
            }
            Some(_) => Err(Fault::invalid(span, format!("`{name}` is not a variable"))),
            None if matches!(&**name, "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__") => {
                Ok(self.string_object(ast::last_word(&self.cx.owner).split(' ').next().unwrap_or_default().into()))
            }
            None => Err(self.undeclared(name, span)),
        }
    }

    pub fn undeclared(&self, name: &Name, span: Span) -> Fault {
        match self.unparsed.iter().find(|unparsed| unparsed.names.contains(name)) {
            _ if self.is_cxx()
                && let Some(fault) = self.unread_name(name, span) =>
            {
                fault
            }
            Some(unparsed) => unparsed.fault.clone().with_note(format!("`{name}` is used at {}", self.cx.locate(span))),
            None if ["__builtin_", "__sync_", "__atomic_"].iter().any(|prefix| name.starts_with(prefix)) => {
                Fault::unsupported(span, format!("`{name}` in device code"))
            }
            None => Fault::new("undeclared", span, format!("`{name}` is not declared")),
        }
    }

    /// As a `Bool`.
    pub fn truth(&mut self, expr: &'a Expr) -> Result<ExprId> {
        let b = self.b();
        let (ExprKind::Binary(op @ ("&&" | "||"), left, right), false) = (&expr.kind, self.differs_from_c(expr)) else {
            return self.value(expr).and_then(|value| self.is_true(&value, expr.span));
        };
        let (first, is_or) = (self.truth(left)?, *op == "||");
        match b.as_int(first) {
            Some(known) if (known != 0) == is_or => Ok(first),
            Some(_) => self.truth(right),
            None => {
                let result = b.temporary(Type::Bool);
                b.set(result, first);
                b.when(if is_or { b.not(b.get(result)) } else { b.get(result) }, || {
                    b.set(result, self.truth(right)?);
                    Ok(())
                })?;
                Ok(b.get(result))
            }
        }
    }

    pub fn conditional(&mut self, condition: &'a Expr, then: Option<&'a Expr>, otherwise: &'a Expr) -> Result<Value> {
        let (b, span) = (self.b(), condition.span);
        let (test, then) = match then {
            Some(then) => (self.truth(condition)?, b.collect(|| self.value(then))?),
            None => {
                let value = self.value(condition)?;
                let value = self.keep(value);
                (self.is_true(&value, span)?, (Vec::new(), value))
            }
        };
        let otherwise = b.collect(|| self.value(otherwise))?;
        self.choose(test, then, otherwise, span)
    }

    /// Each value comes with the code that works it out.
    pub fn choose(
        &mut self,
        test: ExprId,
        then: (ir::Block, Value),
        otherwise: (ir::Block, Value),
        span: Span,
    ) -> Result<Value> {
        let (b, (mut then_code, first), (mut otherwise_code, second)) = (self.b(), then, otherwise);
        let [first, second] = [first, second].map(|it| Value { ty: self.apart_from_bit_field(&it.ty), ..it });
        let is_null = |value: &Value| matches!(value.repr, Repr::Scalar(address) if b.as_int(address) == Some(0));
        let ty = match (first.ty.pointee(), second.ty.pointee()) {
            _ if self.is_cxx() && first.ty.is_compatible(&second.ty) => first.ty.clone(),
            _ if first.ty.is_void() || second.ty.is_void() => Ty::void(),
            _ if first.ty.is_arithmetic() && second.ty.is_arithmetic() => {
                super::operators::common_type(&first.ty, &second.ty)
            }
            (Some(pointee), Some(_)) if pointee.is_void() && is_null(&first) => second.ty.clone(),
            (Some(_), Some(other)) if other.is_void() && !is_null(&second) => second.ty.clone(),
            (Some(pointee), Some(other)) => pointee.qualified(other.innermost().qualifiers()).pointer(),
            (None, Some(_)) => second.ty.clone(),
            _ => first.ty.clone(),
        };
        if let Some(known) = b.as_int(test) {
            let (code, value) = if known != 0 { (then_code, first) } else { (otherwise_code, second) };
            b.extend(code);
            return self.convert(value, &ty, span);
        }
        if ty.is_void() {
            b.branch(test, then_code, otherwise_code);
            return Ok(Value::void());
        }
        let result = self.new_object("", &ty, span)?;
        then_code.extend(b.block(|| self.assign(&result, first, span).map(drop))?);
        otherwise_code.extend(b.block(|| self.assign(&result, second, span).map(drop))?);
        b.branch(test, then_code, otherwise_code);
        self.load(&result, span)
    }

    fn statement_expression(&mut self, body: &'a [ast::Stmt]) -> Result<Value> {
        let (last, rest) = match body.split_last() {
            Some((ast::Stmt { kind: StmtKind::Expr(last), .. }, rest)) => (Some(last), rest),
            _ => (None, body),
        };
        // A dry run must not use up the labels.
        let named = self.dry.then(|| std::mem::take(&mut self.jumps.named));
        let result = rest.iter().try_for_each(|stmt| self.statement(stmt));
        self.jumps.named = named.unwrap_or(std::mem::take(&mut self.jumps.named));
        result?;
        let value = last.map_or(Ok(Value::void()), |last| self.value(last))?;
        Ok(self.keep(value))
    }

    pub fn generic_choice(
        &mut self,
        subject: &'a Expr,
        choices: &'a [(Option<ast::TypeName>, Expr)],
    ) -> Result<&'a Expr> {
        let ty = self.type_of(subject)?.decayed().unqualified();
        for (name, choice) in choices {
            if let Some(name) = name
                && self.type_name(name)?.is_compatible(&ty)
            {
                return Ok(choice);
            }
        }
        let default = choices.iter().find(|(name, _)| name.is_none()).map(|(_, choice)| choice);
        default.ok_or_else(|| Fault::invalid(subject.span, format!("`_Generic` has no choice for `{ty}`")))
    }

    fn offset_of(&mut self, name: &'a ast::TypeName, path: &'a [Designator], span: Span) -> Result<Value> {
        let b = self.b();
        let (mut ty, mut offset) = (self.type_name(name)?, b.i64(0));
        for step in path {
            let distance;
            (distance, ty) = match (step, ty.kind()) {
                (Designator::Member(name, span), _) => {
                    find_member(&ty, name, *span).map(|member| (b.size(member.offset), member.ty))?
                }
                (Designator::Index(index, _), Kind::Array(element, _)) => {
                    (b.mul(self.integer_value(index)?, b.size(element.size(span)?)), element.clone())
                }
                _ => return Err(ty.refusal(span)),
            };
            offset = b.add(offset, distance);
        }
        Ok(Value::scalar(Ty::size_t(), offset))
    }
}

fn not_a_place(span: Span) -> Fault {
    Fault::invalid(span, "this is not something that can be assigned or addressed")
}

pub fn find_member(ty: &Ty, name: &str, span: Span) -> Result<Member> {
    let Kind::Record(record) = ty.kind() else { return Err(ty.refusal(span)) };
    let (_, member) = record
        .layout(span)?
        .find(name)
        .ok_or_else(|| Fault::invalid(span, format!("`{ty}` has no member `{name}`")))?;
    Ok(member)
}

pub fn dereference(pointer: Value, span: Span) -> Result<Place> {
    match (pointer.ty.pointee(), pointer.repr) {
        (Some(pointee), Repr::Scalar(address)) => Ok(Place::new(address, pointee.clone())),
        _ => Err(Fault::invalid(span, format!("`{}` is not a pointer or an array", pointer.ty))),
    }
}

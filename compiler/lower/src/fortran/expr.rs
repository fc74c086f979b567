//! Expressions, and reading their values.

use ompc_ir::{self as ir, ExprId, Type};
use ompc_parse::fortran::ast::{Expr, ExprKind, Intrinsic};
use ompc_source::{Fault, Span};

use super::arrays::Operation;
use super::types::Ty;
use super::{Lowering, Object, Repr, Value};
use crate::Result;
use crate::build::{Complex, float_bits};

impl<'a> Lowering<'_, 'a> {
    /// A variable stays in memory until something reads it.
    pub fn value(&mut self, expr: &'a Expr) -> Result<Value> {
        let (b, span) = (self.b(), expr.span);
        self.cx.unit.step(span)?;
        if let Some((spelling, stand_in)) = &self.function.stand_in
            && *spelling == self.spelling(expr)
        {
            return Ok(stand_in.clone().into());
        }
        self.function.watch.iter_mut().for_each(|watch| watch.enter(expr));
        match &expr.kind {
            ExprKind::Integer(value, kind) => match self.intrinsic_type(Intrinsic::Integer, kind.as_deref(), span)? {
                Ty::Integer(ty) => Ok(Value::number(Ty::Integer(ty), b.int(ty, *value as i64))),
                ty => Err(ty.refusal(span)),
            },
            ExprKind::Real(text, kind) => {
                let base = if text.contains('d') { Intrinsic::DoublePrecision } else { Intrinsic::Real };
                let ty = if text.contains('q') {
                    Ty::of_kind(base, 16, span)?
                } else {
                    self.intrinsic_type(base, kind.as_deref(), span)?
                };
                let (Ty::Real(float), text) = (&ty, text.replace('d', "e")) else { return Err(ty.refusal(span)) };
                let value = if *float == Type::F32 { text.parse::<f32>().map(f64::from) } else { text.parse() };
                let value = value.map_err(|_| Fault::syntax(span, "this is not a number"))?;
                Ok(Value::number(ty.clone(), b.push(ir::Expr::Const(*float, float_bits(*float, value)))))
            }
            ExprKind::Logical(value, kind) => {
                Ok(Value::number(self.intrinsic_type(Intrinsic::Logical, kind.as_deref(), span)?, b.truth(*value)))
            }
            ExprKind::Bits(bits) => Ok(Value::number(Ty::Integer(Type::I64), b.i64(*bits as i64))),
            ExprKind::Text(bytes) => Ok(self.text_literal(bytes.clone())),
            ExprKind::Complex(re, im) => {
                let (re, im) = (self.value(re)?, self.value(im)?);
                let real = |value: &Value| if let Ty::Real(ty) = value.ty { Some(ty) } else { None };
                let part = real(&re)
                    .max(real(&im))
                    .or(self.intrinsic_type(Intrinsic::Real, None, span)?.scalar())
                    .unwrap_or(Type::F32);
                let parts = Complex { re: self.real(&re, part, span)?, im: self.real(&im, part, span)? };
                Ok(Value { ty: Ty::Complex(part), repr: Repr::Complex(parts) })
            }
            ExprKind::Name(name) => self.named(name, span).inspect(|value| self.note_variable(expr, value)),
            ExprKind::Apply(base, args) => self.applied(base, args, span),
            ExprKind::Component(owner, name) => self.component(owner, name, span),
            ExprKind::Unary(operator, operand) => {
                self.value(operand).and_then(|operand| self.operation(operator, vec![operand], span))
            }
            ExprKind::Binary(operator, left, right) => {
                let operands = vec![self.value(left)?, self.value(right)?];
                self.operation(operator, operands, span)
            }
            ExprKind::Parenthesized(inner) => match self.value(inner)? {
                owner if self.owns_storage(&owner.ty, span)? => self.deep_copy(&owner, span).map(Value::from),
                inner => self.elemental(Operation::Read, vec![Some(inner)], span),
            },
            ExprKind::Array(type_spec, items) => {
                self.array_constructor(type_spec.as_ref(), items, span).map(Value::from)
            }
            ExprKind::Error(fault) => Err(fault.clone()),
            _ => Err(Fault::syntax(span, "expected an expression")),
        }
    }

    pub fn spelling(&self, expr: &Expr) -> String {
        self.tree.text(expr.span).replace(' ', "")
    }

    /// Loads a scalar that fits registers; anything else stays as it is.
    pub fn read(&self, value: &Value, span: Span) -> Result<Value> {
        let b = &self.cx.b;
        let Some(object) = value.object().filter(|object| object.dims.is_empty()) else { return Ok(value.clone()) };
        let repr = match (&object.ty, object.ty.scalar()) {
            (Ty::Logical(ty), _) => Repr::Number(b.nonzero(b.load(*ty, object.address))),
            (_, Some(ty)) => Repr::Number(b.load(ty, object.address)),
            (Ty::Complex(part), _) => Repr::Complex(b.load_complex(*part, object.address)),
            (Ty::HostOnly(..), _) => return Err(object.ty.refusal(span)),
            _ => return Ok(value.clone()),
        };
        Ok(Value { ty: value.ty.clone(), repr })
    }

    /// A number's value now, or the place of anything else, whatever is written later.
    pub fn kept(&self, value: &Value, span: Span) -> Result<Value> {
        let (b, value) = (&self.cx.b, self.read(value, span)?);
        let repr = match value.repr {
            Repr::Number(number) => Repr::Number(b.keep(number)),
            Repr::Complex(parts) => Repr::Complex(parts.map(|part| b.keep(part))),
            Repr::Memory(object) => return Ok(self.fixed(&object).into()),
            repr => repr,
        };
        Ok(Value { repr, ..value })
    }

    pub fn number(&self, value: &Value, span: Span) -> Result<ExprId> {
        match self.read(value, span)?.repr {
            Repr::Number(number) => Ok(number),
            _ if value.rank() > 0 => Err(Fault::invalid(span, "expected a scalar")),
            _ => Err(value.ty.refusal(span)),
        }
    }

    /// An integer as an `I64`.
    pub fn index(&self, value: &Value, span: Span) -> Result<ExprId> {
        if !matches!(value.ty, Ty::Integer(_) | Ty::Real(_)) {
            return Err(value.ty.refusal(span));
        }
        Ok(self.cx.b.signed(Type::I64, self.number(value, span)?))
    }

    pub fn integer(&mut self, expr: &'a Expr) -> Result<ExprId> {
        self.value(expr).and_then(|value| self.index(&value, expr.span))
    }

    pub fn truth(&self, value: &Value, span: Span) -> Result<ExprId> {
        if matches!(value.ty, Ty::Logical(_)) { self.number(value, span) } else { Err(value.ty.refusal(span)) }
    }

    pub fn condition(&mut self, expr: &'a Expr) -> Result<ExprId> {
        self.value(expr).and_then(|value| self.truth(&value, expr.span))
    }

    pub fn logical(&self, truth: ExprId) -> Value {
        Value::number(self.default_logical(), truth)
    }

    /// An integer as the default kind, or as `kind`.
    pub fn integer_of_kind(&self, value: ExprId, kind: Option<i64>, span: Span) -> Result<Value> {
        let ty = Ty::of_kind(Intrinsic::Integer, kind.unwrap_or(self.options.integer_kind), span)?;
        self.convert(&Value::number(Ty::Integer(self.cx.b.type_of(value)), value), &ty, span)
    }

    pub fn real(&self, value: &Value, ty: Type, span: Span) -> Result<ExprId> {
        self.number(&self.convert(value, &Ty::Real(ty), span)?, span)
    }

    /// A scalar, as assignment would convert it.
    pub fn convert(&self, value: &Value, to: &Ty, span: Span) -> Result<Value> {
        let b = &self.cx.b;
        let repr = match (self.read(value, span)?.repr, &value.ty, to) {
            (repr, from, to) if from == to => repr,
            (repr, Ty::Logical(_), Ty::Logical(_)) => repr,
            (Repr::Number(truth), Ty::Logical(_), Ty::Integer(ty)) => Repr::Number(b.unsigned(*ty, truth)),
            (Repr::Number(number), Ty::Integer(_), Ty::Logical(_)) => Repr::Number(b.nonzero(number)),
            (Repr::Number(re) | Repr::Complex(Complex { re, .. }), from, Ty::Integer(ty) | Ty::Real(ty))
                if from.is_numeric() =>
            {
                Repr::Number(b.signed(*ty, re))
            }
            (Repr::Number(re), from, Ty::Complex(ty)) if from.is_numeric() => {
                Repr::Complex(Complex { re: b.signed(*ty, re), im: b.float(*ty, 0.0) })
            }
            (Repr::Complex(parts), _, Ty::Complex(ty)) => Repr::Complex(parts.map(|part| b.signed(*ty, part))),
            (_, _, Ty::HostOnly(..)) => return Err(to.refusal(span)),
            (_, from, _) => return Err(Fault::invalid(span, format!("`{from}` cannot be converted to `{to}`"))),
        };
        Ok(Value { ty: to.clone(), repr })
    }

    pub fn length_of(&self, value: &Value, span: Span) -> Result<ExprId> {
        let length = match &value.repr {
            Repr::Memory(object) => object.length,
            Repr::Computed(computed) => computed.length,
            _ => None,
        };
        length.ok_or_else(|| value.ty.refusal(span))
    }

    /// Where `value` is, or else a copy of it.
    pub fn in_memory(&mut self, value: &Value, span: Span) -> Result<Object> {
        value.object().cloned().map_or_else(|| self.copy_of(value, span), Ok)
    }

    /// A contiguous temporary.
    pub fn copy_of(&mut self, value: &Value, span: Span) -> Result<Object> {
        let length = (value.ty == Ty::Character).then(|| self.length_of(value, span)).transpose()?;
        let bounds: Vec<_> = value.extents().into_iter().map(|extent| (self.cx.b.i64(1), extent)).collect();
        let copy = self.temporary(&value.ty, length, &bounds, span);
        self.copy_elements(&copy.clone().into(), value, None, span).map(|()| copy)
    }
}

//! Constant expressions. They are lowered like any other, and the IR is then run.

use std::rc::Rc;

use ompc_ir::{self as ir, ExprId, Type};
use ompc_parse::fortran::ast::{Expr, ExprKind};
use ompc_source::{Fault, Span};

use super::scope::{EntityId, Role};
use super::types::Ty;
use super::{Lowering, Object, Value};
use crate::Result;
use crate::build::evaluate;

pub struct Constant {
    ty: Ty,
    length: i64,
    /// Lower bounds and extents.
    bounds: Vec<(i64, i64)>,
    bytes: Vec<u8>,
}

impl<'a> Lowering<'_, 'a> {
    /// Runs what `make` emits, and gives the bytes of the contiguous object that it returns.
    pub fn evaluate_object(
        &mut self,
        span: Span,
        make: impl FnOnce(&mut Self) -> Result<Object>,
    ) -> Result<(Object, Vec<u8>)> {
        let (code, object) = self.b().collect(|| make(self))?;
        match evaluate(&self.cx.b, &self.cx.unit.module, &code, object.address, self.byte_size(&object)) {
            Some((bytes, relocations)) if relocations.is_empty() => Ok((object, bytes)),
            _ => Err(Fault::invalid(span, "this must be a constant, and ompc cannot work it out")),
        }
    }

    pub fn constant_integer(&mut self, expr: &'a Expr) -> Result<i64> {
        if let ExprKind::Integer(value, _) = expr.kind {
            return Ok(value as i64);
        }
        self.statically(|this| {
            let (_, bytes) = this.evaluate_object(expr.span, |this| {
                let value = Value::number(Ty::Integer(Type::I64), this.integer(expr)?);
                this.copy_of(&value, expr.span)
            })?;
            Ok(bytes.try_into().map_or(0, i64::from_le_bytes))
        })
    }

    pub fn constant_text(&mut self, expr: &'a Expr) -> Result<Vec<u8>> {
        let copy = |this: &mut Self| this.value(expr).and_then(|value| this.copy_of(&value, expr.span));
        self.statically(|this| Ok(this.evaluate_object(expr.span, copy)?.1))
    }

    /// A bound or length as an `I64`: a constant wherever the language says that it is one.
    pub fn specification_value(&mut self, expr: &'a Expr) -> Result<ExprId> {
        match self.constant_integer(expr) {
            Ok(value) => Ok(self.cx.b.i64(value)),
            Err(_) => self.integer(expr).map(|value| self.cx.b.keep(value)),
        }
    }

    pub fn named_constant(&mut self, id: EntityId) -> Result<Value> {
        if !self.constants.contains_key(&id) {
            let constant = self.once(id, |this| this.statically(|this| this.compute_constant(id)))?;
            self.constants.insert(id, Rc::new(constant));
        }
        let (b, Constant { ty, length, bounds, bytes }) = (self.b(), &*self.constants[&id].clone());
        if let (Some(scalar), true) = (ty.scalar(), bounds.is_empty()) {
            let bits =
                b.push(ir::Expr::Const(scalar, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))));
            return Ok(Value::number(ty.clone(), if matches!(ty, Ty::Logical(_)) { b.nonzero(bits) } else { bits }));
        }
        let address = b.global(self.cx.unit.constant(bytes.clone(), ty.align()));
        let bounds: Vec<_> = bounds.iter().map(|&(lower, extent)| (b.i64(lower), b.i64(extent))).collect();
        Ok(self
            .shaped(Object::scalar(ty.clone(), (*ty == Ty::Character).then(|| b.i64(*length)), address), &bounds)
            .into())
    }

    fn compute_constant(&mut self, id: EntityId) -> Result<Constant> {
        let (b, entity, ty) = (self.b(), self.entities[id].clone(), self.type_of(id)?);
        let (object, bytes) = self.evaluate_object(entity.span, |this| {
            let mut value = match (entity.initializer, &entity.role) {
                (Some(initializer), _) => this.value(initializer)?,
                (None, Role::Enumerator(Some(previous))) => {
                    let previous = this.named_constant(*previous)?;
                    Value::number(ty.clone(), b.add(this.number(&previous, entity.span)?, b.i32(1)))
                }
                (None, Role::Enumerator(None)) => Value::number(ty.clone(), b.i32(0)),
                _ => return Err(Fault::invalid(entity.span, format!("`{}` has no value", entity.name))),
            };
            let mut shape = this.phantom(id)?;
            if ty == Ty::Character && this.declared_length(id)?.is_none() {
                shape.length = this.length_of(&value, entity.span).ok();
            }
            // With an implied shape, the value has the extents.
            let extent = |(index, dim): (usize, &super::Dim)| {
                (
                    dim.lower,
                    b.as_int(dim.extent)
                        .filter(|&extent| extent >= 0)
                        .map_or(value.extents().get(index).copied().unwrap_or(dim.extent), |_| dim.extent),
                )
            };
            let bounds: Vec<_> = shape.dims.iter().enumerate().map(extent).collect();
            let object = this.temporary(&ty, shape.length, &bounds, entity.span);
            // A module file lists the elements of any rank in order.
            let flat = this.flattened(&object);
            if value.rank() > 0 && value.rank() != bounds.len() {
                value = this.copy_of(&value, entity.span).map(|copy| this.flattened(&copy))?.into();
            }
            this.assign_object(if value.rank() == 1 { &flat } else { &object }, value, None, entity.span)?;
            Ok(object)
        })?;
        let known = |value: ExprId| {
            b.as_int(value).ok_or_else(|| Fault::unsupported(entity.span, "the shape of this constant"))
        };
        let bounds =
            object.dims.iter().map(|dim| Ok((known(dim.lower)?, known(dim.extent)?))).collect::<Result<Vec<_>>>()?;
        let count: i64 = bounds.iter().map(|(_, extent)| extent).product();
        Ok(Constant { ty, length: bytes.len() as i64 / count.max(1), bounds, bytes })
    }
}

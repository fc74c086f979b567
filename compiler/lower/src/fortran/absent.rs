//! Arguments that may be absent when they are handed on, to an intrinsic or to an elemental procedure.

use ompc_ir::ExprId;
use ompc_parse::fortran::ast::Attribute;
use ompc_source::Span;

use super::{Dim, Lowering, Object, Value};
use crate::Result;

impl Lowering<'_, '_> {
    /// Whether it is all of an OPTIONAL dummy.
    pub fn is_optional(&self, object: &Object) -> bool {
        let whole = object.origin.as_ref().filter(|origin| origin.components.is_empty() && origin.pattern.is_empty());
        whole.and_then(|origin| self.entities.get(origin.root)).is_some_and(|entity| entity.has(Attribute::Optional))
    }

    /// A pointer or an allocatable that has no storage counts as absent too.
    pub fn may_be_absent(&self, object: &Object) -> bool {
        self.is_optional(object) || object.indirection.is_some()
    }

    /// The condition that it is there.
    pub fn is_present(&self, value: &Value) -> ExprId {
        let b = &self.cx.b;
        value.object().filter(|it| self.may_be_absent(it)).map_or(b.truth(true), |it| b.keep(b.nonzero(it.address)))
    }

    /// `object`, or if that is absent, as many elements as are asked for, all at `address`.
    pub fn or_else(&self, object: &Object, address: ExprId) -> Object {
        let (b, is_present) = (&self.cx.b, self.is_present(&object.clone().into()));
        let dims = object.dims.iter().map(|dim| Dim { stride: b.select(is_present, dim.stride, b.i64(0)), ..*dim });
        object.part(b.select(is_present, object.address, address), dims.collect(), object.dims.is_empty())
    }

    pub fn empty_if_absent(&self, array: Value) -> Value {
        let (b, is_present) = (&self.cx.b, self.is_present(&array));
        let Some(object) = array.object() else { return array };
        let dims = object.dims.iter().map(|dim| Dim { extent: b.select(is_present, dim.extent, b.i64(0)), ..*dim });
        object.part(object.address, dims.collect(), object.is_contiguous).into()
    }

    /// `value`, or the scalar `default` in each of its elements if it is absent.
    pub fn or_default(&mut self, value: Value, default: &Value, span: Span) -> Result<Value> {
        let Some(object) = value.object().filter(|object| self.may_be_absent(object)) else { return Ok(value) };
        let stand_in = self.temporary(&object.ty, object.length, &[], span);
        self.store(&stand_in, default, span)?;
        Ok(self.or_else(object, stand_in.address).into())
    }
}

//! The elements of a reduction's variable, which need not be packed.

use ompc_ir::BinaryOp;

use crate::code::Value;

#[derive(Clone)]
pub struct Elements<'a> {
    pub first: Value<'a>,
    pub size: i64,
    /// The extent and stride of each [`ompc_ir::Axis`].
    pub axes: Vec<[Value<'a>; 2]>,
}

impl<'a> Elements<'a> {
    pub fn packed(first: Value<'a>, size: i64) -> Elements<'a> {
        Elements { first, size, axes: Vec::new() }
    }

    pub fn nth(&self, mut index: Value<'a>) -> Value<'a> {
        let Some(([_, slowest], faster)) = self.axes.split_last() else { return self.first.offset(index * self.size) };
        let mut address = self.first;
        for &[extent, stride] in faster {
            address = address.offset(index.binary(BinaryOp::RemUnsigned, extent) * stride);
            index = index.binary(BinaryOp::DivUnsigned, extent);
        }
        address.offset(index * *slowest)
    }
}

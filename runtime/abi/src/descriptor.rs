//! gfortran's array descriptor on 64-bit hosts, as byte offsets.

pub const BASE_ADDRESS: u64 = 0;
/// Minus the sum of lower bound times stride.
pub const OFFSET: u64 = 8;
pub const ELEMENT_SIZE: u64 = 16;
/// One byte, followed by the type code.
pub const RANK: u64 = 28;
/// Bytes per unit of stride, for pointers.
pub const SPAN: u64 = 32;

pub const fn size(rank: u64) -> u64 {
    40 + 24 * rank
}

/// In elements.
pub const fn stride(dimension: u64) -> u64 {
    size(dimension)
}

pub const fn lower_bound(dimension: u64) -> u64 {
    size(dimension) + 8
}

pub const fn upper_bound(dimension: u64) -> u64 {
    size(dimension) + 16
}

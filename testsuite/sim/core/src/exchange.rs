//! What a group of NCCL calls does to memory.

use crate::{Memory, Result, fault};

/// A device, and an address in its memory.
pub(crate) type Site = (usize, u64);

/// Each destination gets the sources, reduced to one.
pub(crate) struct Flow {
    pub from: Vec<Site>,
    pub to: Vec<Site>,
    pub bytes: usize,
    pub terms: Terms,
}

/// An `ncclDataType_t` and an `ncclRedOp_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Terms {
    pub ty: i32,
    pub operation: i32,
}

impl Terms {
    pub(crate) fn element_bytes(self) -> Result<usize> {
        match (self.ty, self.operation) {
            (0 | 1, 0..=3) => Ok(1),
            (2 | 3 | 7, 0..=3) => Ok(4),
            (4 | 5 | 8, 0..=3) => Ok(8),
            _ => Err(fault!(InvalidValue, "{self:?} is unknown, or not simulated")),
        }
    }

    fn combine(self, sums: &mut [u8], more: &[u8]) {
        macro_rules! as_type {
            ($ty:ty, $sum:path, $product:path) => {
                for (sum, next) in sums.as_chunks_mut().0.iter_mut().zip(more.as_chunks().0) {
                    let (a, b) = (<$ty>::from_ne_bytes(*sum), <$ty>::from_ne_bytes(*next));
                    *sum = [$sum(a, b), $product(a, b), a.max(b), a.min(b)][self.operation as usize].to_ne_bytes();
                }
            };
        }
        match self.ty {
            0 => as_type!(i8, i8::wrapping_add, i8::wrapping_mul),
            1 => as_type!(u8, u8::wrapping_add, u8::wrapping_mul),
            2 => as_type!(i32, i32::wrapping_add, i32::wrapping_mul),
            3 => as_type!(u32, u32::wrapping_add, u32::wrapping_mul),
            4 => as_type!(i64, i64::wrapping_add, i64::wrapping_mul),
            5 => as_type!(u64, u64::wrapping_add, u64::wrapping_mul),
            7 => as_type!(f32, std::ops::Add::add, std::ops::Mul::mul),
            _ => as_type!(f64, std::ops::Add::add, std::ops::Mul::mul),
        }
    }
}

/// Flows run one after another, so a send from memory that the group also receives into shows as wrong data.
pub(crate) fn perform(flows: &[Flow], memory: &mut Memory) -> Result<()> {
    for flow in flows.iter().filter(|flow| flow.bytes != 0) {
        let mut sums = Vec::new();
        for &(device, address) in &flow.from {
            let bytes = memory.bytes(device, address, flow.bytes, false)?;
            if sums.is_empty() { sums = bytes.to_vec() } else { flow.terms.combine(&mut sums, bytes) }
        }
        for &(device, address) in &flow.to {
            memory.bytes(device, address, flow.bytes, true)?.copy_from_slice(&sums);
        }
    }
    Ok(())
}

//! The bytes of a list item, as equal runs repeated along dimensions.

use std::ops::Range;

use ompc_abi::Dimension;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Repeat {
    pub count: u64,
    pub stride: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    pub start: u64,
    pub end: u64,
    pub run: u64,
    /// By rising stride, each longer than a run. Empty when the item is contiguous.
    pub repeats: Vec<Repeat>,
}

impl Shape {
    pub fn contiguous(range: Range<u64>) -> Shape {
        Shape { start: range.start, end: range.end, run: range.end - range.start, repeats: Vec::new() }
    }

    /// None if it does not fit in the address space. Host and device share a layout, so order is not kept.
    pub fn new(begin: u64, element_size: i64, dimensions: &[Dimension]) -> Option<Shape> {
        if begin == 0 || element_size < 1 || dimensions.iter().any(|dimension| dimension.count < 1) {
            return Some(Shape::contiguous(begin..begin));
        }
        let mut shape = Shape::contiguous(begin..begin.checked_add(element_size as u64)?);
        match dimensions {
            [] => return (shape.end <= i64::MAX as u64).then_some(shape),
            [only] if only.stride == element_size => {
                let end = (begin as i64).checked_add(element_size.checked_mul(only.count)?)?;
                return (end > 0).then(|| Shape::contiguous(begin..end as u64));
            }
            _ => {}
        }
        let mut sorted = smallvec::SmallVec::<[Repeat; 4]>::new();
        for dimension in dimensions.iter().filter(|dimension| dimension.count > 1) {
            let repeat = Repeat { count: dimension.count as u64, stride: dimension.stride.unsigned_abs() };
            let reach = (repeat.count - 1).checked_mul(repeat.stride)?;
            if dimension.stride < 0 {
                shape.start = shape.start.checked_sub(reach)?;
            } else {
                shape.end = shape.end.checked_add(reach)?;
            }
            sorted.push(repeat);
        }
        sorted.sort_unstable_by_key(|repeat| repeat.stride);
        for repeat in sorted {
            match shape.repeats.last_mut() {
                None if repeat.stride <= shape.run => shape.run += (repeat.count - 1) * repeat.stride,
                Some(inner) if inner.count.checked_mul(inner.stride) == Some(repeat.stride) => {
                    inner.count *= repeat.count
                }
                _ => shape.repeats.push(repeat),
            }
        }
        (shape.end <= i64::MAX as u64).then_some(shape)
    }

    pub fn extent(&self) -> Range<u64> {
        self.start..self.end
    }

    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }

    pub fn is_contiguous(&self) -> bool {
        self.repeats.is_empty()
    }

    /// Without the gaps.
    pub fn bytes(&self) -> u64 {
        self.repeats.iter().fold(self.run, |bytes, repeat| bytes.saturating_mul(repeat.count))
    }

    /// Calls `visit` with each run of bytes.
    pub fn each_run(&self, mut visit: impl FnMut(Range<u64>)) {
        let Ok(()) = each_address(self.start, &self.repeats, &mut |start| {
            visit(start..start + self.run);
            Ok::<(), std::convert::Infallible>(())
        });
    }

    pub fn holds(&self, address: u64) -> bool {
        fn holds(offset: u64, run: u64, repeats: &[Repeat]) -> bool {
            let Some((outer, inner)) = repeats.split_last() else { return offset < run };
            let inner_extent = inner.iter().fold(run, |extent, repeat| extent + (repeat.count - 1) * repeat.stride);
            // Repeats may interleave, so more than one of them may reach the offset.
            let offsets =
                (0..=(offset / outer.stride).min(outer.count - 1)).rev().map(|index| offset - index * outer.stride);
            offsets.take_while(|&offset| offset < inner_extent).any(|offset| holds(offset, run, inner))
        }
        self.extent().contains(&address) && holds(address - self.start, self.run, &self.repeats)
    }
}

/// Calls `visit` with `start` plus each combination of the repeats' offsets.
pub fn each_address<E>(start: u64, repeats: &[Repeat], visit: &mut impl FnMut(u64) -> Result<(), E>) -> Result<(), E> {
    let Some((outer, inner)) = repeats.split_last() else { return visit(start) };
    (0..outer.count)
        .try_for_each(|index| each_address(start.wrapping_add(index.wrapping_mul(outer.stride)), inner, visit))
}

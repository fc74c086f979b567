//! `omp_target_memcpy` and its rectangular form.

use std::ffi::{CStr, c_int};

use super::{status, target_for};
use crate::device::{Direction, Transfer};
use crate::error::{Result, bail, error};
use crate::foreign::Place;
use crate::route::Route;

pub const MAX_DIMENSIONS: c_int = 32;

fn route(routine: &'static CStr, to: c_int, from: c_int) -> Result<Route> {
    Ok(Route { place: Place::named(routine), to: target_for(routine, to)?, from: target_for(routine, from)? })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ompc_target_memcpy(
    to: u64,
    from: u64,
    bytes: u64,
    to_offset: u64,
    from_offset: u64,
    to_device: c_int,
    from_device: c_int,
) -> c_int {
    status(route(c"omp_target_memcpy", to_device, from_device).and_then(|route| {
        if bytes != 0 && (to == 0 || from == 0) {
            bail!("omp_target_memcpy: a pointer is null");
        }
        let transfer =
            Transfer::run(Direction::ToDevice, to.wrapping_add(to_offset), from.wrapping_add(from_offset), bytes);
        // SAFETY: the caller owns both ranges.
        unsafe { route.copy(&[transfer]) }
    }))
}

/// One side of a rectangular copy: the address of its first element, and each dimension's stride in bytes.
fn corner(base: u64, element: u64, volume: &[u64], offsets: &[u64], sizes: &[u64]) -> Option<(u64, Vec<u64>)> {
    let (mut address, mut stride, mut strides) = (base, element, vec![0; volume.len()]);
    for index in (0..volume.len()).rev() {
        // The outermost size moves no element, so it need not be right.
        if index > 0 && offsets[index].checked_add(volume[index])? > sizes[index] {
            return None;
        }
        address = address.checked_add(offsets[index].checked_mul(stride)?)?;
        address.checked_add(volume[index].checked_mul(stride)?)?;
        strides[index] = stride;
        stride = stride.saturating_mul(sizes[index]);
    }
    Some((address, strides))
}

/// One transfer for each plane of the two innermost dimensions.
fn planes(to: (u64, Vec<u64>), from: (u64, Vec<u64>), element: u64, volume: &[u64]) -> Vec<Transfer> {
    let Some((columns, outer)) = volume.split_last().filter(|_| !volume.contains(&0)) else { return Vec::new() };
    let mut first = Transfer::run(Direction::ToDevice, to.0, from.0, columns * element);
    let Some((&rows, outer)) = outer.split_last() else { return vec![first] };
    (first.rows, first.to_pitch, first.from_pitch) = (rows, to.1[outer.len()], from.1[outer.len()]);
    outer.iter().enumerate().fold(vec![first], |planes, (dimension, &count)| {
        let (to_stride, from_stride) = (to.1[dimension], from.1[dimension]);
        let repeat = |plane: Transfer| {
            (0..count).map(move |index| Transfer {
                to: plane.to + index * to_stride,
                from: plane.from + index * from_stride,
                ..plane
            })
        };
        planes.into_iter().flat_map(repeat).collect()
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ompc_target_memcpy_rect(
    to: u64,
    from: u64,
    element: u64,
    rank: c_int,
    volume: *const u64,
    to_offsets: *const u64,
    from_offsets: *const u64,
    to_sizes: *const u64,
    from_sizes: *const u64,
    to_device: c_int,
    from_device: c_int,
) -> c_int {
    if to == 0 && from == 0 {
        return MAX_DIMENSIONS;
    }
    status(route(c"omp_target_memcpy_rect", to_device, from_device).and_then(|route| {
        let arrays = [volume, to_offsets, from_offsets, to_sizes, from_sizes];
        if to == 0 || from == 0 || arrays.iter().any(|array| array.is_null()) || !(1..=MAX_DIMENSIONS).contains(&rank) {
            bail!("omp_target_memcpy_rect: a pointer is null, or num_dims is not from 1 to {MAX_DIMENSIONS}");
        }
        // SAFETY: each array has `rank` elements.
        let [volume, to_offsets, from_offsets, to_sizes, from_sizes] =
            arrays.map(|array| unsafe { std::slice::from_raw_parts(array, rank as usize) });
        let corners = corner(to, element, volume, to_offsets, to_sizes).zip(corner(
            from,
            element,
            volume,
            from_offsets,
            from_sizes,
        ));
        let (to, from) =
            corners.ok_or_else(|| error!("omp_target_memcpy_rect: the volume does not fit in the dimensions"))?;
        // SAFETY: the caller owns both arrays.
        unsafe { route.copy(&planes(to, from, element, volume)) }
    }))
}

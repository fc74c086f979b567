//! `omp_target_memcpy_async` and its rectangular form. A failure that comes after they have returned ends the program.

use std::ffi::{CStr, c_int};

use super::copy::{MAX_DIMENSIONS, ompc_target_memcpy, ompc_target_memcpy_rect};
use super::{status, target_for};
use crate::deferred::{self, Dependences, Ranges, Request, Role};
use crate::error::{Result, bail};
use crate::watch::watcher;

/// What both forms end with.
struct Tail {
    devices: [c_int; 2],
    depend_count: c_int,
    depend_objects: *const [usize; 2],
}

/// # Safety
/// The tail is the caller's.
unsafe fn defer(
    routine: &'static CStr,
    tail: Tail,
    is_valid: bool,
    copy: impl FnOnce() -> c_int + Send + 'static,
) -> c_int {
    let count = if tail.depend_objects.is_null() { 0 } else { tail.depend_count.max(0) as usize };
    // SAFETY: the caller's contract.
    let dependences = unsafe { Dependences::from_objects(count, tail.depend_objects) };
    // The synchronous form says what is wrong with bad arguments.
    if !is_valid || watcher().is_some() {
        deferred::wait_for(&dependences);
        return copy();
    }
    let submit = || -> Result<()> {
        let [to, from] = [target_for(routine, tail.devices[0])?, target_for(routine, tail.devices[1])?];
        let (target, other) = if to.is_host() { (from, to) } else { (to, from) };
        let request = Request {
            target,
            other: Some(other),
            dependences,
            role: Role::Uses,
            ranges: Ranges::new(),
            is_brief: false,
        };
        deferred::submit(
            request,
            Box::new(move || match copy() {
                0 => Ok(()),
                _ => bail!("{}: the copy from {from} to {to} failed", routine.to_string_lossy()),
            }),
        );
        Ok(())
    };
    status(submit())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_target_memcpy_async(
    to: u64,
    from: u64,
    bytes: u64,
    to_offset: u64,
    from_offset: u64,
    to_device: c_int,
    from_device: c_int,
    depend_count: c_int,
    depend_objects: *const [usize; 2],
) -> c_int {
    let tail = Tail { devices: [to_device, from_device], depend_count, depend_objects };
    // SAFETY: the program keeps both sides until it has waited for the copy.
    unsafe {
        let copy = move || ompc_target_memcpy(to, from, bytes, to_offset, from_offset, to_device, from_device);
        defer(c"omp_target_memcpy_async", tail, to != 0 && from != 0, copy)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_target_memcpy_rect_async(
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
    depend_count: c_int,
    depend_objects: *const [usize; 2],
) -> c_int {
    let tail = Tail { devices: [to_device, from_device], depend_count, depend_objects };
    let is_listed =
        |array: &*const u64| to != 0 && from != 0 && !array.is_null() && (1..=MAX_DIMENSIONS).contains(&rank);
    // SAFETY: each array has `rank` elements, and the program keeps both sides until it has waited for the copy.
    unsafe {
        let keep = |array| {
            Some(array).filter(is_listed).map(|array| std::slice::from_raw_parts(array, rank as usize).to_vec())
        };
        let arrays = [volume, to_offsets, from_offsets, to_sizes, from_sizes].map(keep);
        let is_valid = arrays.iter().all(Option::is_some);
        let copy = move || {
            let [a, b, c, d, e] = arrays.each_ref().map(|array| array.as_ref().map_or(std::ptr::null(), Vec::as_ptr));
            ompc_target_memcpy_rect(to, from, element, rank, a, b, c, d, e, to_device, from_device)
        };
        defer(c"omp_target_memcpy_rect_async", tail, is_valid, copy)
    }
}

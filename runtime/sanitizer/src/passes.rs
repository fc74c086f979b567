//! The table that lets a kernel repeat an access without calling the sanitizer.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use ompc_abi::sanitizer::{ADDRESS_MASK, GRANULE, HOOKS, Hooks, PASSES, WRITE_PASS, read_pass};

/// Address space that reads as zero, and takes memory only where it is written. Zero for `at` means anywhere.
pub fn reserve(at: u64, bytes: u64) -> Option<u64> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: without MAP_FIXED, nothing that exists is replaced; the rest is advice on the new mapping.
    unsafe {
        let start = libc::mmap(at as *mut c_void, bytes as usize, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
        if start == libc::MAP_FAILED || (at != 0 && start as u64 != at) {
            return None;
        }
        libc::madvise(start, bytes as usize, libc::MADV_DONTDUMP);
        libc::madvise(start, bytes as usize, libc::MADV_NOHUGEPAGE);
        Some(start as u64)
    }
}

pub fn start(hooks: Hooks) -> bool {
    let reserved = reserve(HOOKS, PASSES - HOOKS + ADDRESS_MASK / GRANULE + 4096);
    // SAFETY: the memory has just been reserved.
    reserved.map(|at| unsafe { (at as *mut Hooks).write(hooks) }).is_some()
}

fn byte_of(address: u64) -> *mut u8 {
    (PASSES + (address & ADDRESS_MASK) / GRANULE) as *mut u8
}

/// The first address of each granule that `range` touches and that lies wholly within `bounds`.
pub fn granules(range: &Range<u64>, bounds: &Range<u64>) -> impl Iterator<Item = u64> {
    let first = (range.start / GRANULE).max(bounds.start.div_ceil(GRANULE));
    (first..range.end.div_ceil(GRANULE).min(bounds.end / GRANULE)).map(|granule| granule * GRANULE)
}

pub fn grant(granule: u64, device: usize, may_write: bool) {
    set(granule, read_pass(device) + if may_write { WRITE_PASS } else { 0 });
}

pub fn set(granule: u64, pass: u8) {
    // SAFETY: the table covers every address.
    unsafe { AtomicU8::from_ptr(byte_of(granule)) }.store(pass, Relaxed);
}

/// `range` is device memory.
pub fn revoke(range: Range<u64>) {
    if !range.is_empty() {
        let (first, last) = (byte_of(range.start), byte_of(range.end - 1));
        // SAFETY: the table covers every address.
        unsafe { first.write_bytes(0, last as usize - first as usize + 1) };
    }
}

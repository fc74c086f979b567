//! Each thread's room for automatic arrays: address space whose pages take memory only once touched.

use std::ops::Range;
use std::ptr;

struct Arena(Range<*mut u8>);

impl Arena {
    fn reserve() -> Arena {
        let map = |bytes: usize| {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
            // SAFETY: a new anonymous mapping touches no existing memory.
            let start = unsafe { libc::mmap(ptr::null_mut(), bytes, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
            (start != libc::MAP_FAILED).then(|| start.cast::<u8>()..start.cast::<u8>().wrapping_add(bytes))
        };
        Arena([1 << 30, 64 << 20, 1 << 20].into_iter().find_map(map).unwrap_or(ptr::null_mut()..ptr::null_mut()))
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `reserve` made, and its thread runs no kernel any more.
        unsafe { libc::munmap(self.0.start.cast(), self.0.end.addr() - self.0.start.addr()) };
    }
}

/// Calls `work` with the calling thread's arena.
pub fn with(work: impl Fn(Range<*mut u8>)) {
    thread_local!(static ARENA: Arena = Arena::reserve());
    // A region in an exit handler runs after the thread's own arena is gone.
    if ARENA.try_with(|arena| work(arena.0.clone())).is_err() {
        work(Arena::reserve().0.clone());
    }
}

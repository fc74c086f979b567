//! Noticing a `fork`, after which the child has only the thread that called it.

use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};

static FORKS: AtomicUsize = AtomicUsize::new(0);

/// Differs in a child from what any earlier call gave its parent. Unlike `getpid`, it makes no system call.
pub fn generation() -> usize {
    extern "C" fn in_child() {
        FORKS.fetch_add(1, Ordering::Relaxed);
    }
    static WATCH: Once = Once::new();
    // SAFETY: the handler lives as long as the process, and touches only an atomic.
    WATCH.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
    FORKS.load(Ordering::Relaxed)
}

//! The order of things as a program exits. Exit handlers run in reverse, and vendors' libraries end in their own.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::node::Node;

static DRIVERS_HAVE_STOPPED: AtomicBool = AtomicBool::new(false);
static COLLECTIVE_LIBRARY_HAS_STOPPED: AtomicBool = AtomicBool::new(false);

/// Call once the drivers have started. Their handlers then come right after this one, and before any that the program
/// registered earlier, such as the destructors of its static objects.
pub fn watch_drivers() {
    extern "C" fn note_exit() {
        Node::finish();
        DRIVERS_HAVE_STOPPED.store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler lives as long as the process.
    unsafe { libc::atexit(note_exit) };
}

pub fn drivers_have_stopped() -> bool {
    DRIVERS_HAVE_STOPPED.load(Ordering::Relaxed)
}

/// The same for NCCL or RCCL, which starts later than the drivers, and so ends sooner.
pub fn watch_collective_library() {
    extern "C" fn note_exit() {
        COLLECTIVE_LIBRARY_HAS_STOPPED.store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler lives as long as the process.
    unsafe { libc::atexit(note_exit) };
}

pub fn collective_library_has_stopped() -> bool {
    COLLECTIVE_LIBRARY_HAS_STOPPED.load(Ordering::Relaxed)
}

/// Call when this thread defers work. That may need a driver's compiler, which is loaded late and so ends before any
/// handler of ours could wait. Only the destructors of the exiting thread's variables come sooner.
pub fn watch_deferred_work() {
    struct Guard;
    impl Drop for Guard {
        fn drop(&mut self) {
            // SAFETY: always allowed. Only `exit` runs the first thread's destructors.
            if unsafe { libc::syscall(libc::SYS_gettid) } == std::process::id().into() {
                Node::end_deferred_work();
            }
        }
    }
    thread_local!(static GUARD: Guard = const { Guard });
    _ = GUARD.try_with(|_| ());
}

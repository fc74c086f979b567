//! When the parts of a vendor's software can be called. Each starts on first use, and ends in an exit handler that it
//! registers then. None survives a `fork`.

use std::hint::black_box;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::{Result, require};

#[derive(Clone, Copy, Debug)]
pub enum Part {
    Driver,
    Compiler,
    Collectives,
}

static STARTED: [Once; 3] = [const { Once::new() }; 3];
static HAS_ENDED: [AtomicBool; 3] = [const { AtomicBool::new(false) }; 3];
static IS_CHILD: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> i32;
    safe fn pthread_atfork(
        before: Option<extern "C" fn()>,
        in_parent: Option<extern "C" fn()>,
        in_child: Option<extern "C" fn()>,
    ) -> i32;
}

extern "C" fn end<const PART: usize>() {
    HAS_ENDED[PART].store(true, SeqCst);
}

extern "C" fn in_child() {
    IS_CHILD.store(true, SeqCst);
}

impl Part {
    pub fn enter(self) -> Result<()> {
        STARTED[self as usize].call_once(|| {
            atexit([end::<0>, end::<1>, end::<2>][self as usize]);
            pthread_atfork(None, None, Some(in_child));
            // Vendors' code is not written for threads that trap floating-point exceptions.
            black_box(black_box(1.0f64) / black_box(0.0));
        });
        require!(!IS_CHILD.load(SeqCst), NotInitialised, "this is the child of a fork");
        require!(!HAS_ENDED[self as usize].load(SeqCst), ShutDown, "the program is exiting, and {self:?} has ended");
        Ok(())
    }
}

//! The runtime for programs built with `-fsanitize=offload`. docs/sanitizer.md explains the method.
//!
//! Three sources say what happens to memory: [`directives`] hears from the ordinary runtime, [`device`] from kernels,
//! and [`host`] and [`library`] from host code. They keep marks in the [`region::Region`]s of one [`index`].

mod arena;
mod copies;
mod debug_info;
mod device;
mod directives;
mod host;
mod index;
mod library;
mod objects;
mod passes;
mod region;
mod report;
mod scalars;
mod stray;
mod waits;

use std::ffi::{c_int, c_void};
use std::sync::Once;

use ompc_abi::sanitizer::Hooks;
use ompc_runtime::watch::lock;

/// The program may be about to read `errno`, which waiting for a lock can change.
fn keeping_errno<T>(action: impl FnOnce() -> T) -> T {
    // SAFETY: the address is this thread's `errno`.
    unsafe {
        let errno = libc::__errno_location();
        let (before, result) = (*errno, action());
        *errno = before;
        result
    }
}

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(status: c_int, _: *mut c_void), _: *mut c_void) -> c_int;
}

/// A shared library brings its own copy of the runtime, but the process uses the first that the loader finds.
extern "C" fn start_first_copy() {
    // SAFETY: the symbol is the function below, or absent from a static program.
    let first: Option<extern "C" fn()> =
        unsafe { std::mem::transmute(libc::dlsym(libc::RTLD_DEFAULT, c"ompc_sanitizer_start".as_ptr())) };
    first.unwrap_or(ompc_sanitizer_start)();
}

#[unsafe(no_mangle)]
extern "C" fn ompc_sanitizer_start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(start);
}

fn start() {
    if !(passes::start(Hooks { access: device::access, scalar_write: scalars::written }) && arena::start()) {
        report::say("ompc: error: -fsanitize=offload cannot reserve its address space; lift any `ulimit -v`\n");
        ompc_runtime::watch::exit(1);
    }
    ompc_runtime::watch::install(&directives::Watcher);
    // SAFETY: the handler ignores its argument.
    unsafe { on_exit(finish, std::ptr::null_mut()) };
}

extern "C" fn finish(status: c_int, _: *mut c_void) {
    scalars::report_reads();
    directives::report_leaks();
    if status & 0xff == 0 && report::any() {
        // SAFETY: glibc lets a handler call `exit`. It goes on with the other handlers, and uses the new status.
        unsafe { libc::exit(1) }
    }
}

/// Before any unit registers.
#[used]
#[unsafe(link_section = ".init_array.00098")]
static START: extern "C" fn() = start_first_copy;

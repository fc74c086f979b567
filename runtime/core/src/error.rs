//! Errors, and how the runtime ends a program.

use std::cell::Cell;
use std::ffi::CStr;
use std::fmt;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Clone, Debug)]
pub struct Error(pub String);

pub type Result<T> = std::result::Result<T, Error>;

macro_rules! error {
    ($($message:tt)*) => { $crate::error::Error(format!($($message)*)) };
}

macro_rules! bail {
    ($($message:tt)*) => { return Err($crate::error::error!($($message)*)) };
}

pub(crate) use {bail, error};

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// One write, so that lines from several threads stay whole. A closed stderr is not our failure.
pub fn say(message: fmt::Arguments) {
    let _ = std::io::stderr().write_all(format!("ompc: {message}\n").as_bytes());
}

pub fn flush_output() {
    // SAFETY: a null stream means every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}

pub fn fail(message: fmt::Arguments) -> ! {
    flush_output();
    match crate::cluster::note_failure() {
        Some(rank) => say(format_args!("error: rank {rank}: {message}")),
        None => say(format_args!("error: {message}")),
    }
    exit(1)
}

pub fn or_fail<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|cause| fail(format_args!("{cause}")))
}

/// Runs a routine whose failure ends the program.
pub fn routine<T>(name: &CStr, action: impl FnOnce() -> Result<T>) -> T {
    or_fail(action().map_err(|cause| error!("{}: {cause}", name.to_string_lossy())))
}

static EXITING: AtomicBool = AtomicBool::new(false);
static IS_EXITING_NORMALLY: AtomicBool = AtomicBool::new(false);

/// Gives whether the program itself is exiting, and not the runtime for it.
pub fn begin_normal_exit() -> bool {
    IS_EXITING_NORMALLY.store(true, Ordering::SeqCst);
    !EXITING.load(Ordering::SeqCst)
}

/// Exits through libc, so that C and Fortran output is flushed. The caller must hold no lock.
pub fn exit(status: i32) -> ! {
    thread_local!(static EXITING_HERE: Cell<bool> = const { Cell::new(false) });
    if EXITING_HERE.replace(true) || IS_EXITING_NORMALLY.load(Ordering::SeqCst) && !EXITING.load(Ordering::SeqCst) {
        flush_output();
        // SAFETY: an exit handler, or work that one waits for, failed, and `exit` may not be called twice.
        unsafe { libc::_exit(status) }
    }
    if EXITING.swap(true, Ordering::SeqCst) {
        // Another thread is exiting. Its handlers may join this one, so do not wait for ever.
        std::thread::sleep(std::time::Duration::from_secs(10));
        // SAFETY: always allowed.
        unsafe { libc::_exit(status) }
    }
    // SAFETY: only one thread gets here.
    unsafe { libc::exit(status) }
}

/// The runtime aborts on panic, so poison carries no information.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

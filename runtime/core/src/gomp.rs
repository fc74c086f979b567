//! What the runtime asks of libgomp, which keeps the default-device ICV and the host's tasks.

use std::ffi::{c_int, c_long, c_uint, c_void};
use std::mem::ManuallyDrop;

use crate::openacc::devices::from_environment;

#[link(name = "gomp")]
unsafe extern "C" {
    safe fn omp_get_default_device() -> c_int;
    safe fn omp_set_default_device(device: c_int);
    safe fn omp_get_level() -> c_int;
    fn GOMP_taskwait_depend(depend: *const usize);
    fn GOMP_task(
        run: unsafe extern "C" fn(*mut c_void),
        data: *mut c_void,
        copy: usize,
        size: c_long,
        align: c_long,
        is_deferred: bool,
        flags: c_uint,
        depend: *const usize,
        priority: c_int,
        detach: usize,
    );
}

/// gcc 12 cannot hold a negative device number, so this many of the largest numbers stand for them.
const NEGATIVE_NUMBERS: c_int = 1024;
const INITIAL_DEVICE: c_int = -1;
/// Stands for a zero that the program has set, where OpenACC's variables give the zero that it starts with a meaning.
const STATED_ZERO: c_int = c_int::MAX - NEGATIVE_NUMBERS;

pub fn default_device() -> c_int {
    match omp_get_default_device() {
        INITIAL_DEVICE => INITIAL_DEVICE,
        // Under MANDATORY, newer versions start at "invalid", since they see no device of their own.
        ..=0 => from_environment().unwrap_or(0),
        STATED_ZERO => 0,
        stored if stored > c_int::MAX - NEGATIVE_NUMBERS => stored - c_int::MAX - 1,
        stored => stored,
    }
}

pub fn set_default_device(device: c_int) {
    omp_set_default_device(match device {
        ..0 => c_int::MAX + (device.max(-NEGATIVE_NUMBERS) + 1),
        0 if from_environment().is_some() => STATED_ZERO,
        _ => device.min(STATED_ZERO - 1),
    });
}

/// Whether no parallel region encloses the caller, so that libgomp would run a task at once.
pub fn is_serial() -> bool {
    omp_get_level() == 0
}

/// Waits for the sibling tasks that conflict with `dependences`, a list in libgomp's form.
pub fn wait_for(dependences: &[usize]) {
    // SAFETY: libgomp only reads the list.
    unsafe { GOMP_taskwait_depend(dependences.as_ptr()) }
}

type Body = Box<dyn FnOnce() + Send>;

/// Makes a task. `dependences` is empty, or a list in libgomp's form.
pub fn spawn(dependences: &[usize], body: Body) {
    const HAS_DEPENDENCES: c_uint = 8;
    unsafe extern "C" fn run(data: *mut c_void) {
        // SAFETY: the data is a copy of the box below, and a task runs once.
        unsafe { data.cast::<Body>().read()() }
    }
    let (mut body, flags) = (ManuallyDrop::new(body), if dependences.is_empty() { 0 } else { HAS_DEPENDENCES });
    let (size, align) = (size_of::<Body>() as c_long, align_of::<Body>() as c_long);
    // SAFETY: libgomp copies the data and reads the list before it returns.
    unsafe { GOMP_task(run, (&raw mut body).cast(), 0, size, align, true, flags, dependences.as_ptr(), 0, 0) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn negative_numbers_survive() {
        for device in [3, -1, -4, 0] {
            super::set_default_device(device);
            assert_eq!(super::default_device(), device);
        }
    }
}

//! The OpenMP device routines, exported as `ompc_NAME`. The specification says what each requires of its caller.

mod allocators;
mod copy;
mod deferred_copy;
mod interop;
pub mod memory;

use std::ffi::{CStr, c_int};

use ompc_abi::launch::{MAX_THREADS, Request};

use crate::device::Function;
use crate::error::{Result, error, or_fail, say};
use crate::gomp;
use crate::node::Node;
use crate::target::Target;

fn target_for(routine: &CStr, device: c_int) -> Result<&'static Target> {
    or_fail(Node::get()).target(device.into()).map_err(|cause| error!("{}: {cause}", routine.to_string_lossy()))
}

/// A routine that returns a status does not end the program. Few callers check it, so the failure is also printed.
fn reported<T>(result: Result<T>) -> Option<T> {
    result.map_err(|cause| say(format_args!("warning: {cause}"))).ok()
}

fn status(result: Result<()>) -> c_int {
    reported(result).map_or(libc::EINVAL, |()| 0)
}

#[unsafe(no_mangle)]
extern "C" fn ompc_get_num_devices() -> c_int {
    or_fail(Node::get()).host.number as c_int
}

#[unsafe(no_mangle)]
extern "C" fn ompc_get_initial_device() -> c_int {
    ompc_get_num_devices()
}

/// Kernels do not call this one, so the caller is the host.
#[unsafe(no_mangle)]
extern "C" fn ompc_get_device_num() -> c_int {
    ompc_get_initial_device()
}

#[unsafe(no_mangle)]
extern "C" fn ompc_get_default_device() -> c_int {
    gomp::default_device()
}

#[unsafe(no_mangle)]
extern "C" fn ompc_set_default_device(device: c_int) {
    gomp::set_default_device(device);
}

#[unsafe(no_mangle)]
extern "C" fn ompc_get_num_devices_() -> c_int {
    ompc_get_num_devices()
}

#[unsafe(no_mangle)]
extern "C" fn ompc_get_initial_device_() -> c_int {
    ompc_get_initial_device()
}

#[unsafe(no_mangle)]
extern "C" fn ompc_get_device_num_() -> c_int {
    ompc_get_device_num()
}

#[unsafe(no_mangle)]
extern "C" fn ompc_get_default_device_() -> c_int {
    ompc_get_default_device()
}

#[unsafe(no_mangle)]
extern "C" fn ompc_set_default_device_(device: &c_int) {
    ompc_set_default_device(*device);
}

#[unsafe(no_mangle)]
extern "C" fn ompc_set_default_device_8_(device: &i64) {
    ompc_set_default_device((*device).clamp(c_int::MIN.into(), c_int::MAX.into()) as c_int);
}

/// The largest `thread_limit` that the device takes as it is; zero if there is no such device.
#[unsafe(no_mangle)]
extern "C" fn ompc_get_max_threads_for_device(device: c_int) -> c_int {
    let most = |target: &Target| match target.device.description().limits {
        Some(limits) => limits.max_threads.min(MAX_THREADS),
        None => {
            let request = Request { thread_limit: u64::MAX, ..Request::default() };
            target.device.geometry(Function { handle: 0, max_threads: u32::MAX }, 0, &request).thread_limit
        }
    };
    reported(target_for(c"omp_get_max_threads_for_device", device)).map_or(0, most) as c_int
}

#[unsafe(no_mangle)]
extern "C" fn ompc_get_max_threads_for_device_(device: &c_int) -> c_int {
    ompc_get_max_threads_for_device(*device)
}

/// For `metadirective`: the device's bit of `device_kind`, or zero if there is no such device.
#[unsafe(no_mangle)]
extern "C" fn ompc_device_kind(device: c_int) -> u32 {
    or_fail(Node::get()).target(device.into()).map_or(0, Target::kind_bit)
}

/// For `ompc doctor`: prints what the device is.
#[unsafe(no_mangle)]
extern "C" fn ompc_describe_device(device: c_int) {
    let device = &or_fail(target_for(c"ompc_describe_device", device)).device;
    let (description, version) = (device.description(), device.driver_version());
    let version = version.map(|version| format!(", {version}")).unwrap_or_default();
    let line = format!("{}, {} MiB{version}\n", description.name, description.memory_bytes >> 20);
    let _ = std::io::Write::write_all(&mut std::io::stdout(), line.as_bytes());
}

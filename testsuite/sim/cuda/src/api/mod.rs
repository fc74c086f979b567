//! The exported driver API. Each function requires of its caller what NVIDIA's reference says.

mod context;
mod device;
mod graph;
mod work;

use std::ffi::{CStr, c_char, c_int};
use std::sync::{Mutex, PoisonError};

use ompc_sim::{Config, Driver, FaultKind, Part, Result, fault, give, require};

use crate::MODEL;

pub use {context::*, device::*, graph::*, work::*};

pub type Status = c_int;

/// None before `cuInit`.
static DRIVER: Mutex<Option<Driver>> = Mutex::new(None);

const STATUSES: &[(Status, &CStr, &[FaultKind])] = &[
    (0, c"CUDA_SUCCESS", &[]),
    (1, c"CUDA_ERROR_INVALID_VALUE", &[FaultKind::InvalidValue, FaultKind::LaunchLimits]),
    (2, c"CUDA_ERROR_OUT_OF_MEMORY", &[FaultKind::OutOfMemory]),
    (3, c"CUDA_ERROR_NOT_INITIALIZED", &[FaultKind::NotInitialised]),
    (4, c"CUDA_ERROR_DEINITIALIZED", &[FaultKind::ShutDown]),
    (101, c"CUDA_ERROR_INVALID_DEVICE", &[FaultKind::InvalidDevice]),
    (201, c"CUDA_ERROR_INVALID_CONTEXT", &[FaultKind::NoContext]),
    (217, c"CUDA_ERROR_PEER_ACCESS_UNSUPPORTED", &[FaultKind::PeerAccess]),
    (218, c"CUDA_ERROR_INVALID_PTX", &[FaultKind::BadImage]),
    (400, c"CUDA_ERROR_INVALID_HANDLE", &[FaultKind::BadHandle]),
    (500, c"CUDA_ERROR_NOT_FOUND", &[FaultKind::NotFound]),
    (600, c"CUDA_ERROR_NOT_READY", &[FaultKind::NotReady]),
    (700, c"CUDA_ERROR_ILLEGAL_ADDRESS", &[FaultKind::IllegalAddress]),
    (704, c"CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED", &[FaultKind::PeerAlreadyEnabled]),
    (716, c"CUDA_ERROR_MISALIGNED_ADDRESS", &[FaultKind::Misaligned]),
    (LAUNCH_FAILED, c"CUDA_ERROR_LAUNCH_FAILED", &[]),
];

const LAUNCH_FAILED: Status = 719;

fn status(call: &str, result: Result<()>) -> Status {
    let Err(fault) = result else { return 0 };
    MODEL.complain(call, &fault);
    STATUSES.iter().find(|status| status.2.contains(&fault.kind)).map_or(LAUNCH_FAILED, |status| status.0)
}

fn with_driver(call: &str, action: impl FnOnce(&mut Driver) -> Result<()>) -> Status {
    let mut driver = DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
    let driver = driver.as_mut().ok_or_else(|| fault!(NotInitialised, "cuInit has not been called"));
    status(call, driver.and_then(|driver| driver.begin_call(call).and_then(|()| action(driver))))
}

/// `action` also gets the current device.
fn in_context(call: &str, action: impl FnOnce(&mut Driver, usize) -> Result<()>) -> Status {
    with_driver(call, |driver| action(driver, context::current_device()?))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuInit(flags: u32) -> Status {
    let mut driver = DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
    let mut start = || {
        require!(flags == 0, InvalidValue, "the flags must be zero");
        Part::Driver.enter()?;
        if driver.is_none() {
            *driver = Some(Driver::new(&MODEL, Config::from_environment("OMPC_SIM_CUDA_DEVICES")?));
        }
        Ok(())
    };
    status("cuInit", start())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGetErrorName(code: Status, name: Option<&mut *const c_char>) -> Status {
    let known =
        STATUSES.iter().find(|status| status.0 == code).ok_or_else(|| fault!(InvalidValue, "{code} is unknown"));
    status("cuGetErrorName", known.and_then(|status| give(name, status.1.as_ptr())))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGetErrorString(_: Status, text: Option<&mut *const c_char>) -> Status {
    status("cuGetErrorString", give(text, c"reported by the simulator".as_ptr()))
}

ompc_sim::export_nccl!(super::with_driver);

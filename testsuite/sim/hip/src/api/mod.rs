//! The exported HIP API. Each function requires of its caller what AMD's reference says.

mod device;
mod work;

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::sync::{LazyLock, Mutex, PoisonError};

use ompc_sim::{Config, Driver, FaultKind, Result, fault};

use crate::{Arch, MODEL};

pub use {device::*, work::*};

pub type Status = c_int;

thread_local! {
    static CURRENT: Cell<c_int> = const { Cell::new(0) };
    static LAST_ERROR: Cell<Status> = const { Cell::new(0) };
}

const STATUSES: &[(Status, &CStr, &[FaultKind])] = &[
    (0, c"hipSuccess", &[]),
    (1, c"hipErrorInvalidValue", &[FaultKind::InvalidValue]),
    (2, c"hipErrorOutOfMemory", &[FaultKind::OutOfMemory]),
    (3, c"hipErrorNotInitialized", &[FaultKind::NotInitialised]),
    (4, c"hipErrorDeinitialized", &[FaultKind::ShutDown]),
    (9, c"hipErrorInvalidConfiguration", &[FaultKind::LaunchLimits]),
    (101, c"hipErrorInvalidDevice", &[FaultKind::InvalidDevice]),
    (200, c"hipErrorInvalidImage", &[FaultKind::BadImage]),
    (217, c"hipErrorPeerAccessUnsupported", &[FaultKind::PeerAccess]),
    (400, c"hipErrorInvalidHandle", &[FaultKind::BadHandle]),
    (500, c"hipErrorNotFound", &[FaultKind::NotFound]),
    (600, c"hipErrorNotReady", &[FaultKind::NotReady]),
    (700, c"hipErrorIllegalAddress", &[FaultKind::IllegalAddress, FaultKind::Misaligned]),
    (704, c"hipErrorPeerAccessAlreadyEnabled", &[FaultKind::PeerAlreadyEnabled]),
    (LAUNCH_FAILURE, c"hipErrorLaunchFailure", &[]),
];

const LAUNCH_FAILURE: Status = 719;

/// `OMPC_SIM_HIP_ARCH` if it is set. Otherwise even devices are gfx942, and odd ones gfx90a.
fn arch_of(device: usize) -> Result<Arch> {
    const ARCHS: [Arch; 2] = [Arch::Gfx942, Arch::Gfx90a];
    let Ok(name) = std::env::var("OMPC_SIM_HIP_ARCH") else { return Ok(ARCHS[device % 2]) };
    ARCHS
        .into_iter()
        .find(|arch| arch.name() == name)
        .ok_or_else(|| fault!(InvalidValue, "OMPC_SIM_HIP_ARCH must be gfx90a or gfx942"))
}

/// HIP starts on first use, and a thread's device is 0 until it is set. `action` also gets that device.
fn with_driver(call: &str, action: impl FnOnce(&mut Driver, usize) -> Result<()>) -> Status {
    static DRIVER: LazyLock<Result<Mutex<Driver>>> =
        LazyLock::new(|| Ok(Mutex::new(Driver::new(&MODEL, Config::from_environment("OMPC_SIM_HIP_DEVICES")?))));
    let run = || {
        let driver = &mut DRIVER.as_ref().map_err(Clone::clone)?.lock().unwrap_or_else(PoisonError::into_inner);
        driver.begin_call(call)?;
        let device = driver.device(CURRENT.get())?;
        action(driver, device)
    };
    let Err(fault) = run() else { return 0 };
    MODEL.complain(call, &fault);
    LAST_ERROR.set(STATUSES.iter().find(|status| status.2.contains(&fault.kind)).map_or(LAUNCH_FAILURE, |it| it.0));
    LAST_ERROR.get()
}

/// A call that succeeds does not reset it.
#[unsafe(no_mangle)]
pub extern "C" fn hipGetLastError() -> Status {
    LAST_ERROR.take()
}

#[unsafe(no_mangle)]
pub extern "C" fn hipInit(flags: u32) -> Status {
    with_driver("hipInit", |_, _| if flags == 0 { Ok(()) } else { Err(fault!(InvalidValue, "the flags must be zero")) })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetErrorName(code: Status) -> *const c_char {
    STATUSES.iter().find(|status| status.0 == code).map_or(c"hipErrorUnknown", |status| status.1).as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetErrorString(_: Status) -> *const c_char {
    c"reported by the simulator".as_ptr()
}

fn on_any_device(call: &str, action: impl FnOnce(&mut Driver) -> Result<()>) -> Status {
    with_driver(call, |driver, _| action(driver))
}

ompc_sim::export_nccl!(super::on_any_device);

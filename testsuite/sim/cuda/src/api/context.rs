//! Contexts. Work needs a primary one: those that a program makes can be current, and no more.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use ompc_sim::{Handle, MAX_DEVICES, Result, fault, give, require};

use super::{Status, in_context, with_driver};

/// A context's handle is one of these plus its device.
const PRIMARY: Handle = 0xc0_0000;
const PROGRAMS_OWN: Handle = 0xc1_0000;
const STACK_SIZE: c_int = 0;

/// How often each device's primary context is retained.
static RETAINED: [AtomicU32; MAX_DEVICES] = [const { AtomicU32::new(0) }; MAX_DEVICES];

thread_local!(static CURRENT: Cell<Handle> = const { Cell::new(0) });

pub(super) fn device_of(context: Handle) -> Result<usize> {
    let is_retained = |&device: &usize| RETAINED.get(device).is_some_and(|count| count.load(SeqCst) != 0);
    let device = context.checked_sub(PRIMARY).filter(is_retained);
    device.ok_or_else(|| fault!(NoContext, "{context:#x} is not a live primary context"))
}

fn device_of_any(context: Handle) -> Result<usize> {
    context.checked_sub(PROGRAMS_OWN).filter(|&device| device < MAX_DEVICES).map_or_else(|| device_of(context), Ok)
}

pub(super) fn current_device() -> Result<usize> {
    require!(CURRENT.get() != 0, NoContext, "this thread has no current context");
    device_of(CURRENT.get())
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRetain(context: Option<&mut Handle>, device: c_int) -> Status {
    with_driver("cuDevicePrimaryCtxRetain", |driver| {
        let device = driver.device(device)?;
        RETAINED[device].fetch_add(1, SeqCst);
        give(context, PRIMARY + device)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRelease_v2(device: c_int) -> Status {
    with_driver("cuDevicePrimaryCtxRelease", |driver| {
        let device = device_of(PRIMARY + driver.device(device)?)?;
        RETAINED[device].fetch_sub(1, SeqCst);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxGetState(
    device: c_int,
    flags: Option<&mut u32>,
    is_active: Option<&mut c_int>,
) -> Status {
    with_driver("cuDevicePrimaryCtxGetState", |driver| {
        give(is_active, device_of(PRIMARY + driver.device(device)?).is_ok().into()).and(give(flags, 0))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxCreate_v2(context: Option<&mut Handle>, _flags: u32, device: c_int) -> Status {
    with_driver("cuCtxCreate", |driver| {
        CURRENT.set(PROGRAMS_OWN + driver.device(device)?);
        give(context, CURRENT.get())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSetCurrent(context: Handle) -> Status {
    with_driver("cuCtxSetCurrent", |_| {
        (context != 0).then(|| device_of_any(context)).transpose().map(|_| CURRENT.set(context))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetCurrent(context: Option<&mut Handle>) -> Status {
    with_driver("cuCtxGetCurrent", |_| give(context, CURRENT.get()))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetDevice(device: Option<&mut c_int>) -> Status {
    with_driver("cuCtxGetDevice", |_| give(device, device_of_any(CURRENT.get())? as c_int))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxEnablePeerAccess(peer: Handle, flags: u32) -> Status {
    in_context("cuCtxEnablePeerAccess", |driver, device| driver.enable_peer_access(device, device_of(peer)?, flags))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetLimit(value: Option<&mut usize>, limit: c_int) -> Status {
    in_context("cuCtxGetLimit", |driver, device| {
        require!(limit == STACK_SIZE, InvalidValue, "limit {limit} is not simulated");
        give(value, driver.stack_bytes(device))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSetLimit(limit: c_int, value: usize) -> Status {
    in_context("cuCtxSetLimit", |driver, device| {
        require!(limit == STACK_SIZE, InvalidValue, "limit {limit} is not simulated");
        driver.set_stack_bytes(device, value)
    })
}

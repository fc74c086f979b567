//! Streams, events, copies and launches.

use std::ffi::c_int;

use ompc_sim::Side::{Device, Host};
use ompc_sim::{Handle, Transfer, fault, give, require};

use super::{Status, with_driver};

#[unsafe(no_mangle)]
pub extern "C" fn hipStreamCreateWithFlags(stream: Option<&mut Handle>, flags: u32) -> Status {
    const NON_BLOCKING: u32 = 1;
    with_driver("hipStreamCreateWithFlags", |driver, device| {
        require!(flags <= NON_BLOCKING, InvalidValue, "the flags are unknown");
        give(stream, driver.create_stream(device, flags != NON_BLOCKING))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipStreamDestroy(stream: Handle) -> Status {
    with_driver("hipStreamDestroy", |driver, device| driver.destroy_stream(device, stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipStreamSynchronize(stream: Handle) -> Status {
    with_driver("hipStreamSynchronize", |driver, device| driver.synchronize_stream(device, stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceSynchronize() -> Status {
    with_driver("hipDeviceSynchronize", |driver, device| driver.synchronize_device(device))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipEventCreateWithFlags(event: Option<&mut Handle>, _flags: u32) -> Status {
    with_driver("hipEventCreateWithFlags", |driver, _| give(event, driver.create_event()))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipEventDestroy(event: Handle) -> Status {
    with_driver("hipEventDestroy", |driver, _| driver.destroy_event(event))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipEventRecord(event: Handle, stream: Handle) -> Status {
    with_driver("hipEventRecord", |driver, device| driver.record_event(device, event, stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipEventQuery(event: Handle) -> Status {
    with_driver("hipEventQuery", |driver, _| driver.query_event(event))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipEventSynchronize(event: Handle) -> Status {
    with_driver("hipEventSynchronize", |driver, _| driver.synchronize_event(event))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipStreamWaitEvent(stream: Handle, event: Handle, _flags: u32) -> Status {
    with_driver("hipStreamWaitEvent", |driver, device| driver.wait_for_event(device, stream, event))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemsetAsync(address: u64, value: c_int, bytes: usize, stream: Handle) -> Status {
    with_driver("hipMemsetAsync", |driver, device| driver.fill(device, stream, address, value as u8, bytes))
}

/// # Safety
/// The host's side stays valid until the copy has been waited for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpy2DAsync(
    to: u64,
    to_pitch: usize,
    from: u64,
    from_pitch: usize,
    bytes: usize,
    rows: usize,
    kind: c_int,
    stream: Handle,
) -> Status {
    with_driver("hipMemcpyAsync", |driver, device| {
        let inferred = [from, to].map(|address| if driver.memory.owner(address).is_some() { Device } else { Host });
        let kinds = [[Host, Host], [Host, Device], [Device, Host], [Device, Device], inferred];
        let [source, target] =
            *kinds.get(kind as usize).ok_or_else(|| fault!(InvalidValue, "{kind} is not a kind of copy"))?;
        // SAFETY: the caller's contract.
        unsafe {
            driver.copy(
                device,
                stream,
                Transfer { to: (target, to), from: (source, from), bytes, rows, to_pitch, from_pitch },
            )
        }
    })
}

/// # Safety
/// As for [`hipMemcpy2DAsync`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMemcpyAsync(to: u64, from: u64, bytes: usize, kind: c_int, stream: Handle) -> Status {
    // SAFETY: the caller's contract.
    unsafe { hipMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream) }
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMemcpyPeerAsync(
    to: u64,
    to_device: c_int,
    from: u64,
    from_device: c_int,
    bytes: usize,
    stream: Handle,
) -> Status {
    with_driver("hipMemcpyPeerAsync", |driver, device| {
        for (address, owner) in [(to, to_device), (from, from_device)] {
            require!(
                driver.memory.owner(address) == Some(driver.device(owner)?),
                InvalidValue,
                "{address:#x} is not device {owner}'s"
            );
        }
        // SAFETY: neither side is the host's.
        unsafe { driver.copy(device, stream, Transfer::run((Device, to), (Device, from), bytes)) }
    })
}

/// # Safety
/// `each` and `extra` are null, or hold the kernel's arguments.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipModuleLaunchKernel(
    function: Handle,
    blocks_x: u32,
    blocks_y: u32,
    blocks_z: u32,
    threads_x: u32,
    threads_y: u32,
    threads_z: u32,
    shared_bytes: u32,
    stream: Handle,
    each: *const *const u8,
    extra: *const usize,
) -> Status {
    const END: usize = 3;
    let shape = [[blocks_x, blocks_y, blocks_z], [threads_x, threads_y, threads_z]];
    with_driver("hipModuleLaunchKernel", |driver, device| {
        // SAFETY: the caller's contract.
        let arguments = unsafe { driver.read_arguments(function, each, extra, END) }?;
        driver.launch(device, stream, function, shape, shared_bytes, arguments)
    })
}

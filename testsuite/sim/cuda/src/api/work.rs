//! Streams, events, copies and launches.

use ompc_sim::Side::{Device, Host};
use ompc_sim::{Handle, Result, Side, Transfer, fault, give, require};

use super::context::device_of;
use super::{Status, in_context};

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamCreate(stream: Option<&mut Handle>, flags: u32) -> Status {
    const NON_BLOCKING: u32 = 1;
    in_context("cuStreamCreate", |driver, device| {
        require!(flags <= NON_BLOCKING, InvalidValue, "the flags are unknown");
        give(stream, driver.create_stream(device, flags != NON_BLOCKING))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Status {
    in_context("cuStreamDestroy", |driver, device| driver.destroy_stream(device, stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamSynchronize(stream: Handle) -> Status {
    in_context("cuStreamSynchronize", |driver, device| driver.synchronize_stream(device, stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSynchronize() -> Status {
    in_context("cuCtxSynchronize", |driver, device| driver.synchronize_device(device))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventCreate(event: Option<&mut Handle>, _flags: u32) -> Status {
    in_context("cuEventCreate", |driver, _| give(event, driver.create_event()))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventDestroy_v2(event: Handle) -> Status {
    in_context("cuEventDestroy", |driver, _| driver.destroy_event(event))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> Status {
    in_context("cuEventRecord", |driver, device| driver.record_event(device, event, stream))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventQuery(event: Handle) -> Status {
    in_context("cuEventQuery", |driver, _| driver.query_event(event))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuEventSynchronize(event: Handle) -> Status {
    in_context("cuEventSynchronize", |driver, _| driver.synchronize_event(event))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, _flags: u32) -> Status {
    in_context("cuStreamWaitEvent", |driver, device| driver.wait_for_event(device, stream, event))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD8Async(address: u64, value: u8, bytes: usize, stream: Handle) -> Status {
    in_context("cuMemsetD8Async", |driver, device| driver.fill(device, stream, address, value, bytes))
}

macro_rules! copies {
    ($($name:ident: $from:ident to $to:ident;)*) => {$(
        /// # Safety
        /// The host's side stays valid until the copy has been waited for.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(to: u64, from: u64, bytes: usize, stream: Handle) -> Status {
            let transfer = Transfer::run(($to, to), ($from, from), bytes);
            // SAFETY: the caller's contract.
            in_context(stringify!($name), |driver, device| unsafe { driver.copy(device, stream, transfer) })
        }
    )*};
}

copies! {
    cuMemcpyHtoDAsync_v2: Host to Device;
    cuMemcpyDtoHAsync_v2: Device to Host;
    cuMemcpyDtoDAsync_v2: Device to Device;
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemcpyPeerAsync(
    to: u64,
    to_context: Handle,
    from: u64,
    from_context: Handle,
    bytes: usize,
    stream: Handle,
) -> Status {
    in_context("cuMemcpyPeerAsync", |driver, device| {
        for (address, context) in [(to, to_context), (from, from_context)] {
            require!(
                driver.memory.owner(address) == Some(device_of(context)?),
                InvalidValue,
                "{address:#x} is not that context's"
            );
        }
        // SAFETY: neither side is the host's.
        unsafe { driver.copy(device, stream, Transfer::run((Device, to), (Device, from), bytes)) }
    })
}

/// Half of `CUDA_MEMCPY2D`.
#[repr(C)]
pub struct Corner {
    x: u64,
    y: u64,
    memory_type: u32,
    host: u64,
    device: u64,
    array: u64,
    pitch: usize,
}

#[repr(C)]
pub struct Copy2d {
    from: Corner,
    to: Corner,
    bytes: usize,
    rows: usize,
}

impl Corner {
    fn start(&self) -> Result<(Side, u64)> {
        let (side, base) = match self.memory_type {
            1 => (Host, self.host),
            2 => (Device, self.device),
            other => return Err(fault!(InvalidValue, "memory type {other} is not simulated")),
        };
        Ok((side, base.wrapping_add(self.y.wrapping_mul(self.pitch as u64)).wrapping_add(self.x)))
    }
}

/// # Safety
/// The host's side stays valid until the copy has been waited for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpy2DAsync_v2(copy: Option<&Copy2d>, stream: Handle) -> Status {
    in_context("cuMemcpy2DAsync", |driver, device| {
        let &Copy2d { ref from, ref to, bytes, rows } =
            copy.ok_or_else(|| fault!(InvalidValue, "the description is null"))?;
        let transfer =
            Transfer { to: to.start()?, from: from.start()?, bytes, rows, to_pitch: to.pitch, from_pitch: from.pitch };
        // SAFETY: the caller's contract.
        unsafe { driver.copy(device, stream, transfer) }
    })
}

/// # Safety
/// `each` and `extra` are null, or hold the kernel's arguments.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLaunchKernel(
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
    const END: usize = 0;
    let shape = [[blocks_x, blocks_y, blocks_z], [threads_x, threads_y, threads_z]];
    in_context("cuLaunchKernel", |driver, device| {
        // SAFETY: the caller's contract.
        let arguments = unsafe { driver.read_arguments(function, each, extra, END) }?;
        driver.launch(device, stream, function, shape, shared_bytes, arguments)
    })
}

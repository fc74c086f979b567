//! Devices, memory and modules.

use std::ffi::{CStr, c_char, c_int, c_void};

use ompc_sim::{Handle, Part, fault, give, require};

use super::{Status, in_context, with_driver};
use crate::{CAPABILITY, MODEL};

/// Few, so that launches sized to fill the device stay quick.
const MULTIPROCESSORS: u32 = 2;

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetCount(count: Option<&mut c_int>) -> Status {
    with_driver("cuDeviceGetCount", |driver| give(count, driver.config.devices as c_int))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGet(device: Option<&mut c_int>, ordinal: c_int) -> Status {
    with_driver("cuDeviceGet", |driver| driver.device(ordinal).and_then(|_| give(device, ordinal)))
}

/// # Safety
/// `name` has room for `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuDeviceGetName(name: *mut c_char, length: c_int, device: c_int) -> Status {
    with_driver("cuDeviceGetName", |driver| {
        let text = c"simulated sm_90".to_bytes_with_nul();
        require!(!name.is_null() && length >= text.len() as c_int, InvalidValue, "there is no room for the name");
        // SAFETY: the caller's contract.
        driver.device(device).map(|_| unsafe { name.cast::<u8>().copy_from(text.as_ptr(), text.len()) })
    })
}

/// Every process sees the same simulated devices.
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetUuid_v2(uuid: Option<&mut [u8; 16]>, device: c_int) -> Status {
    with_driver("cuDeviceGetUuid", |driver| {
        driver.device(device).and_then(|_| give(uuid, i128::from(device).to_be_bytes()))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceTotalMem_v2(bytes: Option<&mut u64>, device: c_int) -> Status {
    with_driver("cuDeviceTotalMem", |driver| {
        driver.device(device).and_then(|_| give(bytes, driver.config.memory_bytes))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetAttribute(value: Option<&mut c_int>, attribute: c_int, device: c_int) -> Status {
    const MAX_THREADS_PER_BLOCK: c_int = 1;
    const MAX_BLOCK_DIM_X: c_int = 2;
    const MAX_GRID_DIM_X: c_int = 5;
    const MAX_SHARED_MEMORY_PER_BLOCK: c_int = 8;
    const WARP_SIZE: c_int = 10;
    const MULTIPROCESSOR_COUNT: c_int = 16;
    const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
    const COMPUTE_CAPABILITY_MINOR: c_int = 76;
    const PAGEABLE_MEMORY_ACCESS: c_int = 88;
    with_driver("cuDeviceGetAttribute", |driver| {
        driver.device(device)?;
        let answer = match attribute {
            MAX_THREADS_PER_BLOCK => MODEL.max_threads[0],
            MAX_BLOCK_DIM_X..MAX_GRID_DIM_X => MODEL.max_threads[(attribute - MAX_BLOCK_DIM_X) as usize],
            MAX_GRID_DIM_X..MAX_SHARED_MEMORY_PER_BLOCK => MODEL.max_blocks[(attribute - MAX_GRID_DIM_X) as usize],
            MAX_SHARED_MEMORY_PER_BLOCK => MODEL.max_shared_bytes,
            WARP_SIZE => 32,
            MULTIPROCESSOR_COUNT => MULTIPROCESSORS,
            COMPUTE_CAPABILITY_MAJOR => CAPABILITY / 10,
            COMPUTE_CAPABILITY_MINOR => CAPABILITY % 10,
            PAGEABLE_MEMORY_ACCESS => 0,
            _ => return Err(fault!(InvalidValue, "attribute {attribute} is not simulated")),
        };
        give(value, answer as c_int)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDriverGetVersion(version: Option<&mut c_int>) -> Status {
    with_driver("cuDriverGetVersion", |_| give(version, 12040))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceCanAccessPeer(can: Option<&mut c_int>, device: c_int, peer: c_int) -> Status {
    with_driver("cuDeviceCanAccessPeer", |driver| {
        give(can, (driver.device(device)? != driver.device(peer)? && driver.config.has_peer_access).into())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemAlloc_v2(address: Option<&mut u64>, bytes: usize) -> Status {
    in_context("cuMemAlloc", |driver, device| give(address, driver.allocate(device, bytes)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemHostRegister_v2(address: u64, bytes: usize, _flags: u32) -> Status {
    in_context("cuMemHostRegister", |driver, _| driver.pin(address, bytes))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuMemHostUnregister(address: u64) -> Status {
    in_context("cuMemHostUnregister", |driver, _| driver.unpin(address))
}

/// Does not wait for work that uses the memory, since the reference does not promise that.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemFree_v2(address: u64) -> Status {
    in_context("cuMemFree", |driver, _| driver.memory.free(address, false))
}

/// # Safety
/// `image` is null or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleLoadData(module: Option<&mut Handle>, image: *const c_char) -> Status {
    in_context("cuModuleLoadData", |driver, device| {
        Part::Compiler.enter()?;
        require!(!image.is_null(), InvalidValue, "the image is null");
        // SAFETY: the caller's contract.
        let loaded = crate::load(&unsafe { CStr::from_ptr(image) }.to_string_lossy(), &mut driver.memory, device)?;
        give(module, driver.add_module(device, loaded))
    })
}

/// Options only tune a real compiler, or ask for its log; ours goes to stderr.
///
/// # Safety
/// As for [`cuModuleLoadData`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleLoadDataEx(
    module: Option<&mut Handle>,
    image: *const c_char,
    _count: u32,
    _options: *mut c_int,
    _values: *mut *mut c_void,
) -> Status {
    // SAFETY: the caller's contract.
    unsafe { cuModuleLoadData(module, image) }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuModuleUnload(module: Handle) -> Status {
    in_context("cuModuleUnload", |driver, _| driver.unload_module(module))
}

/// # Safety
/// `name` is null or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleGetFunction(
    function: Option<&mut Handle>,
    module: Handle,
    name: *const c_char,
) -> Status {
    in_context("cuModuleGetFunction", |driver, _| {
        require!(!name.is_null(), InvalidValue, "the name is null");
        // SAFETY: the caller's contract.
        give(function, driver.function(module, &unsafe { CStr::from_ptr(name) }.to_string_lossy())?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuFuncGetAttribute(value: Option<&mut c_int>, attribute: c_int, function: Handle) -> Status {
    const MAX_THREADS_PER_BLOCK: c_int = 0;
    const SHARED_SIZE_BYTES: c_int = 1;
    in_context("cuFuncGetAttribute", |driver, _| match attribute {
        MAX_THREADS_PER_BLOCK => give(value, driver.kernel(function)?.max_threads() as c_int),
        SHARED_SIZE_BYTES => give(value, driver.kernel(function)?.static_shared_bytes() as c_int),
        _ => Err(fault!(InvalidValue, "attribute {attribute} is not simulated")),
    })
}

//! Devices, memory and modules.

use std::ffi::{CStr, c_char, c_int};

use object::LittleEndian;
use object::elf::{ELFMAG, FileHeader64};
use ompc_sim::{Handle, Part, fault, give, require};

use super::{CURRENT, Status, arch_of, with_driver};
use crate::MODEL;

/// Few, so that launches sized to fill the device stay quick.
const COMPUTE_UNITS: u32 = 2;
const STACK_SIZE: c_int = 0;
const NAME: &CStr = c"simulated AMD GPU";

/// The size of `hipDeviceProp_tR0600`, and where its `gcnArchName` is.
const PROPERTIES_BYTES: usize = 1472;
const ARCH_NAME_OFFSET: usize = 1160;

#[unsafe(no_mangle)]
pub extern "C" fn hipGetDeviceCount(count: Option<&mut c_int>) -> Status {
    with_driver("hipGetDeviceCount", |driver, _| give(count, driver.config.devices as c_int))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipSetDevice(device: c_int) -> Status {
    with_driver("hipSetDevice", |driver, _| driver.device(device).map(|_| CURRENT.set(device)))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipGetDevice(device: Option<&mut c_int>) -> Status {
    with_driver("hipGetDevice", |_, current| give(device, current as c_int))
}

/// # Safety
/// `name` has room for `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipDeviceGetName(name: *mut c_char, length: c_int, device: c_int) -> Status {
    with_driver("hipDeviceGetName", |driver, _| {
        require!(
            !name.is_null() && length > NAME.count_bytes() as c_int,
            InvalidValue,
            "there is no room for the name"
        );
        // SAFETY: the caller's contract.
        driver.device(device).map(|_| unsafe { name.copy_from(NAME.as_ptr(), NAME.count_bytes() + 1) })
    })
}

/// Every process sees the same simulated devices.
///
/// # Safety
/// `text` has room for `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipDeviceGetPCIBusId(text: *mut c_char, length: c_int, device: c_int) -> Status {
    with_driver("hipDeviceGetPCIBusId", |driver, _| {
        let bus = format!("0000:{device:02x}:00.0\0");
        require!(!text.is_null() && length >= bus.len() as c_int, InvalidValue, "there is no room for the text");
        // SAFETY: the caller's contract.
        driver.device(device).map(|_| unsafe { text.copy_from(bus.as_ptr().cast(), bus.len()) })
    })
}

/// Gives only the two names.
#[unsafe(no_mangle)]
pub extern "C" fn hipGetDevicePropertiesR0600(
    properties: Option<&mut [u8; PROPERTIES_BYTES]>,
    device: c_int,
) -> Status {
    with_driver("hipGetDeviceProperties", |driver, _| {
        let (mut bytes, arch) =
            ([0; PROPERTIES_BYTES], format!("{}:sramecc+:xnack-", arch_of(driver.device(device)?)?.name()));
        bytes[..NAME.count_bytes()].copy_from_slice(NAME.to_bytes());
        bytes[ARCH_NAME_OFFSET..][..arch.len()].copy_from_slice(arch.as_bytes());
        give(properties, bytes)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceTotalMem(bytes: Option<&mut u64>, device: c_int) -> Status {
    with_driver("hipDeviceTotalMem", |driver, _| {
        driver.device(device).and_then(|_| give(bytes, driver.config.memory_bytes))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetAttribute(value: Option<&mut c_int>, attribute: c_int, device: c_int) -> Status {
    const MAX_THREADS_PER_BLOCK: c_int = 56;
    const MULTIPROCESSOR_COUNT: c_int = 63;
    const PAGEABLE_MEMORY_ACCESS: c_int = 65;
    const MAX_SHARED_MEMORY_PER_BLOCK: c_int = 74;
    const WARP_SIZE: c_int = 87;
    with_driver("hipDeviceGetAttribute", |driver, _| {
        driver.device(device)?;
        let answer = match attribute {
            MAX_THREADS_PER_BLOCK => MODEL.max_threads[0],
            MULTIPROCESSOR_COUNT => COMPUTE_UNITS,
            PAGEABLE_MEMORY_ACCESS => 0,
            MAX_SHARED_MEMORY_PER_BLOCK => MODEL.max_shared_bytes,
            WARP_SIZE => 64,
            _ => return Err(fault!(InvalidValue, "attribute {attribute} is not simulated")),
        };
        give(value, answer as c_int)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipRuntimeGetVersion(version: Option<&mut c_int>) -> Status {
    with_driver("hipRuntimeGetVersion", |_, _| give(version, 70_000_000))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceCanAccessPeer(can: Option<&mut c_int>, device: c_int, peer: c_int) -> Status {
    with_driver("hipDeviceCanAccessPeer", |driver, _| {
        give(can, (driver.device(device)? != driver.device(peer)? && driver.config.has_peer_access).into())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceEnablePeerAccess(peer: c_int, flags: u32) -> Status {
    with_driver("hipDeviceEnablePeerAccess", |driver, device| {
        driver.enable_peer_access(device, driver.device(peer)?, flags)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceGetLimit(value: Option<&mut usize>, limit: c_int) -> Status {
    with_driver("hipDeviceGetLimit", |driver, device| {
        require!(limit == STACK_SIZE, InvalidValue, "limit {limit} is not simulated");
        give(value, driver.stack_bytes(device))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipDeviceSetLimit(limit: c_int, value: usize) -> Status {
    with_driver("hipDeviceSetLimit", |driver, device| {
        require!(limit == STACK_SIZE, InvalidValue, "limit {limit} is not simulated");
        driver.set_stack_bytes(device, value)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipMalloc(address: Option<&mut u64>, bytes: usize) -> Status {
    with_driver("hipMalloc", |driver, device| {
        give(address, if bytes == 0 { 0 } else { driver.allocate(device, bytes)? })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipHostRegister(address: u64, bytes: usize, _flags: u32) -> Status {
    with_driver("hipHostRegister", |driver, _| driver.pin(address, bytes))
}

#[unsafe(no_mangle)]
pub extern "C" fn hipHostUnregister(address: u64) -> Status {
    with_driver("hipHostUnregister", |driver, _| driver.unpin(address))
}

/// Waits for the device, as the reference promises.
#[unsafe(no_mangle)]
pub extern "C" fn hipFree(address: u64) -> Status {
    with_driver("hipFree", |driver, device| {
        driver.synchronize_device(driver.memory.owner(address).unwrap_or(device))?;
        if address == 0 { Ok(()) } else { driver.memory.free(address, false) }
    })
}

/// # Safety
/// `image` is null or a whole ELF file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipModuleLoadData(
    module: Option<&mut Handle>,
    image: Option<&FileHeader64<LittleEndian>>,
) -> Status {
    with_driver("hipModuleLoadData", |driver, device| {
        Part::Compiler.enter()?;
        let header = image
            .filter(|header| header.e_ident.magic == ELFMAG)
            .ok_or_else(|| fault!(BadImage, "the image is not an ELF file"))?;
        // The API passes no length, and the section headers come last.
        let table_bytes =
            usize::from(header.e_shnum.get(LittleEndian)) * usize::from(header.e_shentsize.get(LittleEndian));
        // SAFETY: the caller's contract.
        let bytes = unsafe {
            std::slice::from_raw_parts(
                std::ptr::from_ref(header).cast(),
                header.e_shoff.get(LittleEndian) as usize + table_bytes,
            )
        };
        let loaded = crate::load(bytes, arch_of(device)?, &mut driver.memory, device)?;
        give(module, driver.add_module(device, loaded))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipModuleUnload(module: Handle) -> Status {
    with_driver("hipModuleUnload", |driver, _| driver.unload_module(module))
}

/// # Safety
/// `name` is null or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipModuleGetFunction(
    function: Option<&mut Handle>,
    module: Handle,
    name: *const c_char,
) -> Status {
    with_driver("hipModuleGetFunction", |driver, _| {
        require!(!name.is_null(), InvalidValue, "the name is null");
        // SAFETY: the caller's contract.
        give(function, driver.function(module, &unsafe { CStr::from_ptr(name) }.to_string_lossy())?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn hipFuncGetAttribute(value: Option<&mut c_int>, attribute: c_int, function: Handle) -> Status {
    const MAX_THREADS_PER_BLOCK: c_int = 0;
    const SHARED_SIZE_BYTES: c_int = 1;
    with_driver("hipFuncGetAttribute", |driver, _| match attribute {
        MAX_THREADS_PER_BLOCK => give(value, driver.kernel(function)?.max_threads() as c_int),
        SHARED_SIZE_BYTES => give(value, driver.kernel(function)?.static_shared_bytes() as c_int),
        _ => Err(fault!(InvalidValue, "attribute {attribute} is not simulated")),
    })
}

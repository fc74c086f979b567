//! AMD GPUs, through HIP's module API.

mod api;

use std::ffi::{CStr, c_int, c_uint};
use std::ptr::null_mut;

use api::{Api, Handle};
use ompc_abi::launch::{Geometry, Limits, Request};
use ompc_abi::{IMAGE_AMDGCN, Image, Kernel};

use super::cuda_like::{Peers, with_parameters};
use super::{Description, Device, Direction, Function, Kind, Module, Peer, Queue, Transfer};
use crate::error::{Result, bail, error};
use crate::vendor_code::{Library, error_text};

/// Calls the driver and names the call in any error.
macro_rules! hip {
    ($api:expr, $function:ident($($argument:expr),*)) => {
        check($api, stringify!($function), ($api.$function)($($argument),*))
    };
}

/// HIP keeps a failure for `hipGetLastError`, where the program or a library would take it for its own.
fn cleared(api: &Api, status: c_int) -> c_int {
    if status != api::SUCCESS {
        // SAFETY: it takes nothing.
        unsafe { (api.take_last_error)() };
    }
    status
}

fn check(api: &Api, call: &str, status: c_int) -> Result<()> {
    if cleared(api, status) == api::SUCCESS {
        return Ok(());
    }
    // SAFETY: the driver gives a static string, or null.
    let [name, text] = [api.error_name, api.error_string].map(|ask| unsafe { error_text(ask(status)) });
    bail!("HIP's {} failed with {name}: {text}", call.replace('_', " "))
}

pub struct Hip {
    description: Description,
    limits: Limits,
    api: &'static Api,
    ordinal: c_int,
    /// `gfxNNN`
    arch: String,
    peers: Peers,
}

pub fn devices() -> Result<Vec<Hip>> {
    let api = api::load()?;
    let mut count = 0;
    // SAFETY: `count` is writable.
    unsafe { hip!(api, init(0)).and_then(|()| hip!(api, device_count(&mut count))) }
        .map_err(|cause| error!("{cause}; check the driver with rocminfo, and access to /dev/kfd"))?;
    (0..count).map(|ordinal| Hip::new(api, ordinal)).collect()
}

/// Whether a library calls the same copy of HIP as the devices do. One from another ROCm release brings its own.
pub fn shares_runtime(library: &Library) -> bool {
    // SAFETY: this only looks the name up, in the library and what it depends on.
    let theirs = unsafe { library.get::<*const ()>(b"hipInit") };
    theirs.ok().zip(api::load().ok()).is_none_or(|(theirs, ours)| *theirs == ours.init as *const ())
}

/// `hipDeviceProp_t` changes between versions, but always starts with a 256-byte name and holds `gcnArchName`.
fn architecture(api: &Api, ordinal: c_int) -> Result<String> {
    let mut properties = vec![0u64; 1024];
    // SAFETY: the buffer is several times the size of any version of the structure.
    unsafe { hip!(api, device_properties(properties.as_mut_ptr().cast(), ordinal)) }?;
    let bytes: Vec<u8> = properties.iter().flat_map(|word| word.to_ne_bytes()).skip(256).collect();
    let start = bytes.windows(4).position(|text| text.starts_with(b"gfx") && text[3].is_ascii_digit());
    let start = start.ok_or_else(|| error!("HIP does not name the architecture of its device {ordinal}"))?;
    Ok(bytes[start..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).map(|&byte| char::from(byte)).collect())
}

/// # Safety
/// As for [`Device::copy`].
unsafe fn copy_2d(api: &Api, transfer: &Transfer, kind: c_int, stream: Handle) -> Result<()> {
    let Transfer { to, from, bytes, rows, to_pitch, from_pitch, .. } = *transfer;
    let [to_pitch, from_pitch, bytes, rows] = [to_pitch, from_pitch, bytes, rows].map(|size| size as usize);
    // SAFETY: the caller's contract.
    unsafe { hip!(api, copy_2d(to as Handle, to_pitch, from as Handle, from_pitch, bytes, rows, kind, stream)) }
}

impl Hip {
    fn new(api: &'static Api, ordinal: c_int) -> Result<Hip> {
        let (mut name, mut memory_bytes) = ([0u8; 256], 0);
        // SAFETY: each output is writable, and as long as stated.
        unsafe {
            hip!(api, device_name(name.as_mut_ptr().cast(), name.len() as c_int, ordinal))?;
            hip!(api, device_memory(&mut memory_bytes, ordinal))?;
        }
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: `value` is writable.
            unsafe { hip!(api, device_attribute(&mut value, attribute, ordinal)) }.map(|()| value as u32)
        };
        let max_threads = attribute(api::MAX_THREADS_PER_BLOCK)?.max(1);
        let limits = Limits {
            image_format: IMAGE_AMDGCN,
            compute_units: attribute(api::MULTIPROCESSOR_COUNT)?,
            lanes: attribute(api::WARP_SIZE)?,
            max_threads,
            max_teams: i32::MAX as u32,
            memory_bytes: memory_bytes as u64,
        };
        let arch = architecture(api, ordinal)?;
        let description = Description {
            kind: Kind::Hip,
            name: format!("{}, {arch}", super::text_before_nul(&name)),
            memory_bytes: limits.memory_bytes,
            reaches_host_memory: attribute(api::PAGEABLE_MEMORY_ACCESS).is_ok_and(|value| value != 0),
            limits: Some(limits),
            rank: None,
        };
        Ok(Hip { description, limits, api, ordinal, arch, peers: Peers::default() })
    }

    /// Makes this the thread's device. The program may have changed it since our last call.
    fn enter(&self) -> Result<&'static Api> {
        // SAFETY: the ordinal is below the device count.
        unsafe { hip!(self.api, set_device(self.ordinal)) }.map(|()| self.api)
    }
}

impl Device for Hip {
    fn description(&self) -> &Description {
        &self.description
    }

    fn driver_version(&self) -> Option<String> {
        let mut version = 0;
        // SAFETY: `version` is writable.
        unsafe { hip!(self.api, runtime_version(&mut version)) }.ok()?;
        Some(format!("HIP {}.{}", version / 10_000_000, version / 100_000 % 100))
    }

    fn identity(&self) -> Result<Vec<u8>> {
        let mut bus = [0u8; 64];
        // SAFETY: the buffer is as long as stated.
        unsafe { hip!(self.api, device_bus(bus.as_mut_ptr().cast(), bus.len() as c_int, self.ordinal)) }
            .map(|()| bus.to_vec())
    }

    fn as_peer(&self) -> Result<Option<Peer>> {
        Ok(Some(Peer { kind: Kind::Hip, ordinal: self.ordinal, context: 0, rank: None }))
    }

    fn reaches(&self, peer: Peer) -> Result<bool> {
        self.peers.reaches(Kind::Hip, peer, || {
            let (api, mut can) = (self.enter()?, 0);
            // SAFETY: `can` is writable.
            unsafe {
                hip!(api, can_access_peer(&mut can, self.ordinal, peer.ordinal))?;
                let enable = || cleared(api, (api.enable_peer_access)(peer.ordinal, 0));
                Ok(can != 0 && matches!(enable(), api::SUCCESS | api::PEER_ALREADY_ENABLED))
            }
        })
    }

    unsafe fn copy_from_peer(&self, queue: Queue, peer: Peer, transfer: &Transfer) -> Result<()> {
        let (api, stream, bytes) = (self.enter()?, queue.0 as Handle, transfer.bytes as usize);
        // SAFETY: the caller's contract.
        unsafe {
            if transfer.suits_2d_copy() {
                return copy_2d(api, transfer, api::DEVICE_TO_DEVICE, stream);
            }
            transfer.each_row().try_for_each(|(to, from)| {
                hip!(api, copy_peer(to as Handle, self.ordinal, from as Handle, peer.ordinal, bytes, stream))
            })
        }
    }

    fn allocate(&self, bytes: u64) -> Result<Option<u64>> {
        let api = self.enter()?;
        let mut address = null_mut();
        // SAFETY: `address` is writable.
        match cleared(api, unsafe { (api.malloc)(&mut address, super::in_words(bytes) as usize) }) {
            api::OUT_OF_MEMORY => Ok(None),
            status => check(api, "malloc", status).map(|()| Some(address as u64)),
        }
    }

    unsafe fn free(&self, address: u64) -> Result<()> {
        let api = self.enter()?;
        // SAFETY: the caller's contract.
        unsafe { hip!(api, free(address as Handle)) }
    }

    unsafe fn pin(&self, address: u64, bytes: u64) -> Result<bool> {
        let api = self.enter()?;
        // SAFETY: the caller's contract.
        Ok(unsafe { hip!(api, pin(address as Handle, bytes as usize, api::HOST_REGISTER_PORTABLE as u32)) }.is_ok())
    }

    unsafe fn unpin(&self, address: u64) -> Result<()> {
        let api = self.enter()?;
        // SAFETY: the caller's contract.
        unsafe { hip!(api, unpin(address as Handle)) }
    }

    fn native(&self) -> Result<super::Native> {
        self.enter().map(|_| super::Native { device: self.ordinal as usize, ..Default::default() })
    }

    fn new_queue(&self) -> Result<Queue> {
        let api = self.enter()?;
        let mut stream = null_mut();
        // SAFETY: `stream` is writable.
        unsafe { hip!(api, create_stream(&mut stream, api::STREAM_NON_BLOCKING as c_uint)) }?;
        Ok(Queue(stream as usize))
    }

    unsafe fn copy(&self, queue: Queue, transfer: &Transfer) -> Result<()> {
        let api = self.enter()?;
        let kind = match transfer.direction {
            Direction::ToDevice => api::HOST_TO_DEVICE,
            Direction::ToHost => api::DEVICE_TO_HOST,
            Direction::WithinDevice => api::DEVICE_TO_DEVICE,
        };
        let (stream, bytes) = (queue.0 as Handle, transfer.bytes as usize);
        // SAFETY: the caller's contract.
        unsafe {
            if transfer.suits_2d_copy() {
                return copy_2d(api, transfer, kind, stream);
            }
            transfer
                .each_row()
                .try_for_each(|(to, from)| hip!(api, copy(to as Handle, from as Handle, bytes, kind, stream)))
        }
    }

    unsafe fn fill(&self, queue: Queue, address: u64, value: u8, bytes: u64) -> Result<()> {
        let api = self.enter()?;
        // SAFETY: the caller's contract.
        unsafe { hip!(api, fill(address as Handle, value.into(), bytes as usize, queue.0 as Handle)) }
    }

    fn load(&self, images: &'static [Image]) -> Result<Module> {
        let Some((_, code)) = super::images_in(images, IMAGE_AMDGCN).find(|(arch, _)| *arch == self.arch) else {
            return Err(super::no_image_for(&self.arch, images));
        };
        let api = self.enter()?;
        // The driver reads ELF headers in place, so they must be aligned, and it may keep the address.
        let aligned = vec![0u64; code.len().div_ceil(8)].leak();
        let mut module = null_mut();
        // SAFETY: `aligned` has room for the code, and `module` is writable.
        unsafe {
            std::ptr::copy_nonoverlapping(code.as_ptr(), aligned.as_mut_ptr().cast(), code.len());
            hip!(api, load_module(&mut module, aligned.as_mut_ptr().cast()))?;
        }
        Ok(Module(module as usize))
    }

    fn function(&self, module: Module, name: &CStr, _: &'static Kernel) -> Result<Function> {
        let api = self.enter()?;
        let (mut function, mut max_threads) = (null_mut(), 0);
        // SAFETY: modules are never unloaded, and the outputs are writable.
        unsafe {
            hip!(api, get_function(&mut function, module.0 as Handle, name.as_ptr()))?;
            hip!(api, function_attribute(&mut max_threads, api::FUNCTION_MAX_THREADS, function))?;
        }
        Ok(Function { handle: function as usize, max_threads: max_threads as u32 })
    }

    fn reserve_stack(&self, bytes: u64) -> Result<()> {
        let api = self.enter()?;
        let Some(set_limit) = api.set_limit else { bail!("this HIP runtime cannot set it; ROCm 5.3 or later can") };
        let mut reserved = 0;
        // SAFETY: a device is current, and `reserved` is writable.
        unsafe {
            hip!(api, get_limit(&mut reserved, api::LIMIT_STACK_SIZE))?;
            check(api, "set_limit", set_limit(api::LIMIT_STACK_SIZE, reserved.max(bytes as usize)))
        }
    }

    fn geometry(&self, function: Function, flags: u32, request: &Request) -> Geometry {
        super::geometry_within(&self.limits, function, flags, request)
    }

    unsafe fn launch(&self, queue: Queue, function: Function, words: &[u64], geometry: &Geometry) -> Result<()> {
        let api = self.enter()?;
        let (function, stream) = (function.handle as Handle, queue.0 as Handle);
        // SAFETY: the driver copies the parameters before it returns.
        with_parameters(words, api::LAUNCH_PARAM_END as usize, |extra| unsafe {
            hip!(api, launch(function, geometry.teams, 1, 1, geometry.threads, 1, 1, 0, stream, null_mut(), extra))
        })
    }

    fn synchronize(&self, queue: Queue) -> Result<()> {
        let api = self.enter()?;
        // SAFETY: streams are never destroyed.
        unsafe { hip!(api, synchronize(queue.0 as Handle)) }
    }
}

//! AMD GPUs, through HIP's module API.

mod api;

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int, c_uint};
use std::ptr::null_mut;
use std::sync::Mutex;

use api::{Api, Handle};
use ompc_abi::launch::{Geometry, Limits, Request};
use ompc_abi::{IMAGE_AMDGCN, Image, Kernel};

use super::{Description, Device, Direction, Function, Kind, Module, Peer, Queue, Transfer};
use crate::error::{Result, bail, error, lock};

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
    let describe = |ask: unsafe extern "C" fn(c_int) -> *const c_char| {
        // SAFETY: the driver gives a static string, or null.
        unsafe {
            let text = ask(status);
            if text.is_null() { "unknown error".into() } else { CStr::from_ptr(text).to_string_lossy() }
        }
    };
    bail!("HIP's {} failed with {}: {}", call.replace('_', " "), describe(api.error_name), describe(api.error_string))
}

pub struct Hip {
    description: Description,
    limits: Limits,
    api: &'static Api,
    ordinal: c_int,
    /// `gfxNNN`
    arch: String,
    /// Whether it reaches each device that was asked about, by ordinal.
    peers: Mutex<BTreeMap<c_int, bool>>,
}

pub fn devices() -> Result<Vec<Hip>> {
    let api = api::load()?;
    let mut count = 0;
    // SAFETY: `count` is writable.
    unsafe { hip!(api, init(0)).and_then(|()| hip!(api, device_count(&mut count))) }
        .map_err(|cause| error!("{cause}; check the driver with rocminfo, and access to /dev/kfd"))?;
    (0..count).map(|ordinal| Hip::new(api, ordinal)).collect()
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
            // A dispatch counts work-items in 32 bits.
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
        Ok(Hip { description, limits, api, ordinal, arch, peers: Mutex::default() })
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
        if peer.kind != Kind::Hip || peer.rank.is_some() {
            return Ok(false);
        }
        let mut known = lock(&self.peers);
        if let Some(&reaches) = known.get(&peer.ordinal) {
            return Ok(reaches);
        }
        let (api, mut can) = (self.enter()?, 0);
        // SAFETY: `can` is writable.
        let reaches = unsafe {
            hip!(api, can_access_peer(&mut can, self.ordinal, peer.ordinal))?;
            can != 0
                && matches!(
                    cleared(api, (api.enable_peer_access)(peer.ordinal, 0)),
                    api::SUCCESS | api::PEER_ALREADY_ENABLED
                )
        };
        known.insert(peer.ordinal, reaches);
        Ok(reaches)
    }

    unsafe fn copy_from_peer(&self, queue: Queue, peer: Peer, transfer: &Transfer) -> Result<()> {
        let (api, stream, bytes) = (self.enter()?, queue.0 as Handle, transfer.bytes as usize);
        // SAFETY: the caller's contract.
        unsafe {
            if transfer.suits_2d_copy() {
                let (to, from, rows) = (transfer.to as Handle, transfer.from as Handle, transfer.rows as usize);
                let (to_pitch, from_pitch) = (transfer.to_pitch as usize, transfer.from_pitch as usize);
                return hip!(api, copy_2d(to, to_pitch, from, from_pitch, bytes, rows, api::DEVICE_TO_DEVICE, stream));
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
                let (to, from, rows) = (transfer.to as Handle, transfer.from as Handle, transfer.rows as usize);
                let (to_pitch, from_pitch) = (transfer.to_pitch as usize, transfer.from_pitch as usize);
                return hip!(api, copy_2d(to, to_pitch, from, from_pitch, bytes, rows, kind, stream));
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
        // SAFETY: a device is current.
        check(api, "set_limit", unsafe { set_limit(api::LIMIT_STACK_SIZE, bytes as usize) })
    }

    fn geometry(&self, function: Function, flags: u32, request: &Request) -> Geometry {
        super::geometry_within(&self.limits, function, flags, request)
    }

    unsafe fn launch(&self, queue: Queue, function: Function, words: &[u64], geometry: &Geometry) -> Result<()> {
        let api = self.enter()?;
        let bytes = size_of_val(words);
        let mut buffer = [
            api::LAUNCH_PARAM_BUFFER_POINTER as usize,
            words.as_ptr() as usize,
            api::LAUNCH_PARAM_BUFFER_SIZE as usize,
            &raw const bytes as usize,
            api::LAUNCH_PARAM_END as usize,
        ];
        let extra = if words.is_empty() { null_mut() } else { buffer.as_mut_ptr().cast() };
        let (function, stream) = (function.handle as Handle, queue.0 as Handle);
        // SAFETY: the driver copies the parameters before it returns.
        unsafe {
            hip!(api, launch(function, geometry.teams, 1, 1, geometry.threads, 1, 1, 0, stream, null_mut(), extra))
        }
    }

    fn synchronize(&self, queue: Queue) -> Result<()> {
        let api = self.enter()?;
        // SAFETY: streams are never destroyed.
        unsafe { hip!(api, synchronize(queue.0 as Handle)) }
    }
}

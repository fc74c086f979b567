//! The thin layer over each vendor's driver. Nothing here knows about mapping.

pub mod cpu;
mod cuda;
mod cuda_like;
pub mod discover;
mod hip;
mod opencl;
pub mod selector;

use std::ffi::CStr;
use std::fmt;

use ompc_abi::launch::{Geometry, Limits, Request, gpu_geometry};
use ompc_abi::{Image, Kernel};

use crate::error::{Error, Result, error};
use crate::foreign::{Name, items};
pub use hip::shares_runtime as shares_hip_runtime;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Cuda,
    Hip,
    OpenCl,
    Cpu,
}

impl Kind {
    pub const ALL: [Kind; 4] = [Kind::Cuda, Kind::Hip, Kind::OpenCl, Kind::Cpu];
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Kind::Cuda => "cuda",
            Kind::Hip => "hip",
            Kind::OpenCl => "opencl",
            Kind::Cpu => "cpu",
        })
    }
}

pub struct Description {
    pub kind: Kind,
    pub name: String,
    pub memory_bytes: u64,
    /// Kernels can use any host address.
    pub reaches_host_memory: bool,
    /// None on the CPU.
    pub limits: Option<Limits>,
    /// The other rank that serves it.
    pub rank: Option<u32>,
}

/// The driver's own handles, for `omp interop`.
#[derive(Clone, Copy, Default)]
pub struct Native {
    pub platform: Option<usize>,
    pub device: usize,
    pub context: Option<usize>,
}

/// Work on one queue runs in order. One thread uses a queue at a time.
#[derive(Clone, Copy)]
pub struct Queue(pub usize);

#[derive(Clone, Copy)]
pub struct Module(pub usize);

/// Launches that one call makes, in order.
#[derive(Clone, Copy)]
pub struct Graph(pub usize);

#[derive(PartialEq)]
pub struct Launch {
    pub function: Function,
    pub geometry: Geometry,
    pub words: crate::launch::Words,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Function {
    pub handle: usize,
    pub max_threads: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    ToDevice,
    ToHost,
    WithinDevice,
}

/// `rows` runs of `bytes` each. With several rows, both pitches are at least `bytes`.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub direction: Direction,
    pub to: u64,
    pub from: u64,
    pub bytes: u64,
    pub rows: u64,
    pub to_pitch: u64,
    pub from_pitch: u64,
}

impl Transfer {
    pub fn run(direction: Direction, to: u64, from: u64, bytes: u64) -> Transfer {
        Transfer { direction, to, from, bytes, rows: 1, to_pitch: bytes, from_pitch: bytes }
    }

    /// From the first byte on the host to the last.
    pub fn host_range(&self) -> std::ops::Range<u64> {
        let (start, pitch) =
            if self.direction == Direction::ToHost { (self.to, self.to_pitch) } else { (self.from, self.from_pitch) };
        start..start + self.rows.saturating_sub(1) * pitch + self.bytes
    }

    /// Each row's destination and source.
    pub fn each_row(&self) -> impl Iterator<Item = (u64, u64)> {
        (0..self.rows).map(|row| (self.to + row * self.to_pitch, self.from + row * self.from_pitch))
    }

    /// # Safety
    /// Both sides are host memory.
    pub unsafe fn copy_on_host(&self) {
        for (to, from) in self.each_row() {
            // SAFETY: the caller's contract.
            unsafe { std::ptr::copy(from as *const u8, to as *mut u8, self.bytes as usize) };
        }
    }

    /// Whether it moves bytes within a device by less than a row's length.
    pub fn overlaps_itself(&self) -> bool {
        self.direction == Direction::WithinDevice && self.to.abs_diff(self.from) < self.bytes
    }

    /// Whether CUDA's and HIP's two-dimensional copies are sure to take it.
    fn suits_2d_copy(&self) -> bool {
        self.rows > 1
            && self.direction != Direction::WithinDevice
            && self.to_pitch.max(self.from_pitch) <= i32::MAX as u64
    }
}

/// How a GPU's own driver knows it, or the rank that serves it.
#[derive(Clone, Copy)]
pub struct Peer {
    pub kind: Kind,
    pub ordinal: i32,
    pub context: usize,
    pub rank: Option<u32>,
}

/// What CUDA, HIP and the CPU device align allocations to. OpenCL promises half of it.
pub const ALIGNMENT: u64 = 256;

/// A device starts its driver's context when it is first used. Any thread may call any method.
pub trait Device: Send + Sync {
    fn description(&self) -> &Description;

    fn driver_version(&self) -> Option<String> {
        None
    }

    /// The same in each process of a machine that sees this GPU, whatever its number there. Empty on the CPU.
    /// Where a driver cannot tell GPUs apart, they have the same.
    fn identity(&self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// Zero on a GPU.
    fn threads(&self) -> usize {
        0
    }

    /// None where the driver has no copies between devices.
    fn as_peer(&self) -> Result<Option<Peer>> {
        Ok(None)
    }

    /// Whether this device can read that one's memory without the host. Turns that on, if so.
    fn reaches(&self, _peer: Peer) -> Result<bool> {
        Ok(false)
    }

    /// # Safety
    /// This device reaches `peer`, and both sides stay valid until the queue is synchronised.
    unsafe fn copy_from_peer(&self, _queue: Queue, _peer: Peer, _transfer: &Transfer) -> Result<()> {
        Err(error!("its driver has no copies between devices"))
    }

    /// None when memory is exhausted.
    fn allocate(&self, bytes: u64) -> Result<Option<u64>>;

    /// # Safety
    /// `address` came from `allocate`, and no queued work uses it.
    unsafe fn free(&self, address: u64) -> Result<()>;

    /// Locks whole pages of host memory for every device of this kind, so that copies go straight to and from them.
    /// Gives whether it did.
    ///
    /// # Safety
    /// The memory stays allocated until it is unpinned.
    unsafe fn pin(&self, _address: u64, _bytes: u64) -> Result<bool> {
        Ok(false)
    }

    /// # Safety
    /// `address` was pinned, and no queued work uses it.
    unsafe fn unpin(&self, _address: u64) -> Result<()> {
        Ok(())
    }

    fn new_queue(&self) -> Result<Queue>;

    /// Also makes the device the calling thread's current one, where the driver has such a thing.
    fn native(&self) -> Result<Native> {
        Ok(Native::default())
    }

    /// The same if the thread has none, for a library that needs one and does not say which.
    fn lend_context(&self) -> Result<()> {
        Ok(())
    }

    /// # Safety
    /// Both sides stay valid, and the host's side untouched, until the queue is synchronised.
    unsafe fn copy(&self, queue: Queue, transfer: &Transfer) -> Result<()>;

    /// # Safety
    /// The range is this device's memory.
    unsafe fn fill(&self, queue: Queue, address: u64, value: u8, bytes: u64) -> Result<()>;

    /// Loads whichever of a unit's images suits the device.
    fn load(&self, images: &'static [Image]) -> Result<Module>;

    fn function(&self, module: Module, name: &CStr, kernel: &'static Kernel) -> Result<Function>;

    /// Gives each thread a stack of at least this size, where the driver cannot work it out.
    fn reserve_stack(&self, _bytes: u64) -> Result<()> {
        Ok(())
    }

    fn geometry(&self, function: Function, flags: u32, request: &Request) -> Geometry;

    /// # Safety
    /// `words` are what the kernel expects.
    unsafe fn launch(&self, queue: Queue, function: Function, words: &[u64], geometry: &Geometry) -> Result<()>;

    /// None if the driver has no graphs.
    fn new_graph(&self, _launches: &[Launch]) -> Result<Option<Graph>> {
        Ok(None)
    }

    /// # Safety
    /// The words of its launches are still what their kernels expect.
    unsafe fn launch_graph(&self, _queue: Queue, _graph: Graph) -> Result<()> {
        Err(error!("this device has no graphs"))
    }

    /// # Safety
    /// The graph is not used again. Its queued launches still run.
    unsafe fn free_graph(&self, _graph: Graph) -> Result<()> {
        Ok(())
    }

    /// Puts the queue's work so far before all later work on the device, and has read what it uploads, if that needs
    /// no waiting. Gives whether it did.
    fn fence(&self, _queue: Queue) -> Result<bool> {
        Ok(false)
    }

    fn synchronize(&self, queue: Queue) -> Result<()>;
}

pub fn geometry_within(limits: &Limits, function: Function, flags: u32, request: &Request) -> Geometry {
    gpu_geometry(flags, request, &Limits { max_threads: limits.max_threads.min(function.max_threads), ..*limits })
}

/// The architecture and bytes of each image in this format.
fn images_in(images: &'static [Image], format: u32) -> impl Iterator<Item = (String, &'static [u8])> {
    images.iter().filter(move |image| image.format == format).map(|image| {
        // SAFETY: glue's images are static.
        unsafe { (Name::new(image.arch).to_string(), items(&image.bytes)) }
    })
}

fn no_image_for(arch: &str, images: &'static [Image]) -> Error {
    // SAFETY: glue's images are static.
    let present: Vec<_> = images.iter().map(|image| unsafe { Name::new(image.arch) }.to_string()).collect();
    let present = if present.is_empty() { "the CPU only".to_owned() } else { present.join(", ") };
    error!("the program has no code for {arch}, only for {present}; compile it with --offload-arch={arch}")
}

fn text_before_nul(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).trim().to_owned()
}

/// What a GPU allocates for so many bytes: its atomics on one or two bytes work on their whole word.
fn in_words(bytes: u64) -> u64 {
    bytes.checked_next_multiple_of(4).unwrap_or(bytes)
}

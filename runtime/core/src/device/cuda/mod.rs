//! NVIDIA GPUs, through the CUDA driver API.

mod api;
mod context;

use std::ffi::{CStr, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use api::{api, check, cuda};
use context::Entered;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUmemorytype};
use ompc_abi::launch::{Geometry, Limits, Request};
use ompc_abi::{IMAGE_PTX, Image, Kernel};

use super::cuda_like::{Peers, with_parameters};
use super::{Description, Device, Direction, Function, Graph, Kind, Launch, Module, Peer, Queue, Transfer};
use crate::error::{Result, error};

const LAUNCH_PARAM_END: usize = 0;

pub struct Cuda {
    description: Description,
    limits: Limits,
    device: sys::CUdevice,
    /// The compute capability, as in `sm_NN`.
    capability: u32,
    context: OnceLock<Result<usize>>,
    peers: Peers,
}

pub fn devices() -> Result<Vec<Cuda>> {
    api()?;
    let mut count = 0;
    // SAFETY: `count` is writable.
    unsafe {
        cuda!(cuInit(0))
            .map_err(|cause| error!("{cause}; check the driver with nvidia-smi, and CUDA_VISIBLE_DEVICES"))?;
        cuda!(cuDeviceGetCount(&mut count))?;
    }
    (0..count).map(Cuda::new).collect()
}

impl Cuda {
    fn new(ordinal: c_int) -> Result<Cuda> {
        let (mut device, mut name, mut memory_bytes) = (0, [0u8; 256], 0);
        // SAFETY: each output is writable, and as long as stated.
        unsafe {
            cuda!(cuDeviceGet(&mut device, ordinal))?;
            cuda!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, device))?;
            cuda!(cuDeviceTotalMem_v2(&mut memory_bytes, device))?;
        }
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: `value` is writable.
            unsafe { cuda!(cuDeviceGetAttribute(&mut value, attribute, device)) }.map(|()| value as u32)
        };
        let limits = Limits {
            image_format: IMAGE_PTX,
            compute_units: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            lanes: attribute(Attribute::CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
            max_threads: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            max_teams: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
            memory_bytes: memory_bytes as u64,
        };
        let description = Description {
            kind: Kind::Cuda,
            name: super::text_before_nul(&name),
            memory_bytes: limits.memory_bytes,
            reaches_host_memory: attribute(Attribute::CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS)? != 0,
            limits: Some(limits),
            rank: None,
        };
        let capability = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? * 10
            + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok(Cuda { description, limits, device, capability, context: OnceLock::new(), peers: Peers::default() })
    }

    fn context(&self) -> Result<usize> {
        let retain = || {
            let mut context = null_mut();
            // SAFETY: `context` is writable.
            unsafe { cuda!(cuDevicePrimaryCtxRetain(&mut context, self.device)) }.map(|()| context as usize)
        };
        self.context.get_or_init(retain).clone()
    }

    /// Makes the primary context current. The program may have changed it since our last call.
    fn enter(&self) -> Result<Entered> {
        let context = self.context()?;
        // SAFETY: the context is never released.
        unsafe { Entered::new(context as sys::CUcontext) }
    }
}

fn copy_2d(transfer: &Transfer) -> sys::CUDA_MEMCPY2D {
    let (host, device) = (CUmemorytype::CU_MEMORYTYPE_HOST, CUmemorytype::CU_MEMORYTYPE_DEVICE);
    let (from, to) = if transfer.direction == Direction::ToDevice { (host, device) } else { (device, host) };
    sys::CUDA_MEMCPY2D {
        srcXInBytes: 0,
        srcY: 0,
        srcMemoryType: from,
        srcHost: transfer.from as *const c_void,
        srcDevice: transfer.from,
        srcArray: null_mut(),
        srcPitch: transfer.from_pitch as usize,
        dstXInBytes: 0,
        dstY: 0,
        dstMemoryType: to,
        dstHost: transfer.to as *mut c_void,
        dstDevice: transfer.to,
        dstArray: null_mut(),
        dstPitch: transfer.to_pitch as usize,
        WidthInBytes: transfer.bytes as usize,
        Height: transfer.rows as usize,
    }
}

/// # Safety
/// `previous` is null or a node of the graph.
unsafe fn add_node(graph: sys::CUgraph, previous: sys::CUgraphNode, launch: &Launch) -> Result<sys::CUgraphNode> {
    with_parameters(&launch.words, LAUNCH_PARAM_END, |extra| {
        let parameters = sys::CUDA_KERNEL_NODE_PARAMS {
            func: launch.function.handle as sys::CUfunction,
            gridDimX: launch.geometry.teams,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: launch.geometry.threads,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: 0,
            kernelParams: null_mut(),
            extra,
        };
        let (mut node, (after, count)) =
            (null_mut(), if previous.is_null() { (null(), 0) } else { (&raw const previous, 1) });
        // SAFETY: the caller's contract; the driver copies the parameters before it returns.
        unsafe { cuda!(cuGraphAddKernelNode(&mut node, graph, after, count, &parameters)) }.map(|()| node)
    })
}

impl Device for Cuda {
    fn description(&self) -> &Description {
        &self.description
    }

    fn driver_version(&self) -> Option<String> {
        let mut version = 0;
        // SAFETY: `version` is writable.
        unsafe { cuda!(cuDriverGetVersion(&mut version)) }.ok()?;
        Some(format!("CUDA {}.{}", version / 1000, version % 1000 / 10))
    }

    fn identity(&self) -> Result<Vec<u8>> {
        let mut uuid = [0u8; 16];
        // SAFETY: that is a `CUuuid`. This version tells the parts of a partitioned GPU apart.
        unsafe { cuda!(cuDeviceGetUuid_v2(uuid.as_mut_ptr().cast(), self.device)) }.map(|()| uuid.to_vec())
    }

    fn as_peer(&self) -> Result<Option<Peer>> {
        Ok(Some(Peer { kind: Kind::Cuda, ordinal: self.device, context: self.context()?, rank: None }))
    }

    fn reaches(&self, peer: Peer) -> Result<bool> {
        self.peers.reaches(Kind::Cuda, peer, || {
            let (_entered, mut can) = (self.enter()?, 0);
            // SAFETY: `can` is writable, and the peer's context is never released.
            unsafe {
                cuda!(cuDeviceCanAccessPeer(&mut can, self.device, peer.ordinal))?;
                let enable = api()?.cuCtxEnablePeerAccess;
                // It fails where the device has as many peers as it can have.
                Ok(can != 0
                    && matches!(enable(peer.context as sys::CUcontext, 0), api::SUCCESS | api::PEER_ALREADY_ENABLED))
            }
        })
    }

    unsafe fn copy_from_peer(&self, queue: Queue, peer: Peer, transfer: &Transfer) -> Result<()> {
        let _entered = self.enter()?;
        let (own, other) = (self.context()? as sys::CUcontext, peer.context as sys::CUcontext);
        let (stream, bytes) = (queue.0 as sys::CUstream, transfer.bytes as usize);
        let device = CUmemorytype::CU_MEMORYTYPE_DEVICE;
        let rows = sys::CUDA_MEMCPY2D { srcMemoryType: device, dstMemoryType: device, ..copy_2d(transfer) };
        // SAFETY: the caller's contract.
        unsafe {
            // Between devices, the driver may refuse a pitch that it did not choose.
            if transfer.suits_2d_copy() && (api()?.cuMemcpy2DAsync_v2)(&rows, stream) == api::SUCCESS {
                return Ok(());
            }
            transfer.each_row().try_for_each(|(to, from)| cuda!(cuMemcpyPeerAsync(to, own, from, other, bytes, stream)))
        }
    }

    fn allocate(&self, bytes: u64) -> Result<Option<u64>> {
        let _entered = self.enter()?;
        let mut address = 0;
        // SAFETY: `address` is writable.
        match unsafe { (api()?.cuMemAlloc_v2)(&mut address, super::in_words(bytes) as usize) } {
            api::OUT_OF_MEMORY => Ok(None),
            status => check("cuMemAlloc", status).map(|()| Some(address)),
        }
    }

    unsafe fn free(&self, address: u64) -> Result<()> {
        let _entered = self.enter()?;
        // SAFETY: the caller's contract.
        unsafe { cuda!(cuMemFree_v2(address)) }
    }

    unsafe fn pin(&self, address: u64, bytes: u64) -> Result<bool> {
        let _entered = self.enter()?;
        // SAFETY: the caller's contract.
        let status = unsafe {
            (api()?.cuMemHostRegister_v2)(address as *mut c_void, bytes as usize, sys::CU_MEMHOSTREGISTER_PORTABLE)
        };
        Ok(status == api::SUCCESS)
    }

    unsafe fn unpin(&self, address: u64) -> Result<()> {
        let _entered = self.enter()?;
        // SAFETY: the caller's contract.
        unsafe { cuda!(cuMemHostUnregister(address as *mut c_void)) }
    }

    fn native(&self) -> Result<super::Native> {
        self.enter()?.stay();
        Ok(super::Native { platform: None, device: self.device as usize, context: Some(self.context()?) })
    }

    fn lend_context(&self) -> Result<()> {
        if context::current()?.is_null() { self.enter().map(Entered::stay) } else { Ok(()) }
    }

    fn new_queue(&self) -> Result<Queue> {
        let _entered = self.enter()?;
        let mut stream = null_mut();
        // SAFETY: `stream` is writable.
        unsafe { cuda!(cuStreamCreate(&mut stream, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32)) }?;
        Ok(Queue(stream as usize))
    }

    unsafe fn copy(&self, queue: Queue, transfer: &Transfer) -> Result<()> {
        let _entered = self.enter()?;
        let (stream, bytes) = (queue.0 as sys::CUstream, transfer.bytes as usize);
        // SAFETY: the caller's contract.
        unsafe {
            if transfer.suits_2d_copy() {
                return cuda!(cuMemcpy2DAsync_v2(&copy_2d(transfer), stream));
            }
            transfer.each_row().try_for_each(|(to, from)| match transfer.direction {
                Direction::ToDevice => cuda!(cuMemcpyHtoDAsync_v2(to, from as *const c_void, bytes, stream)),
                Direction::ToHost => cuda!(cuMemcpyDtoHAsync_v2(to as *mut c_void, from, bytes, stream)),
                Direction::WithinDevice => cuda!(cuMemcpyDtoDAsync_v2(to, from, bytes, stream)),
            })
        }
    }

    unsafe fn fill(&self, queue: Queue, address: u64, value: u8, bytes: u64) -> Result<()> {
        let _entered = self.enter()?;
        // SAFETY: the caller's contract.
        unsafe { cuda!(cuMemsetD8Async(address, value, bytes as usize, queue.0 as sys::CUstream)) }
    }

    fn load(&self, images: &'static [Image]) -> Result<Module> {
        let capability_of = |arch: &str| arch.trim_matches(|c: char| !c.is_ascii_digit()).parse::<u32>().ok();
        let usable = super::images_in(images, IMAGE_PTX)
            .filter_map(|(arch, ptx)| Some((capability_of(&arch).filter(|&oldest| oldest <= self.capability)?, ptx)));
        let Some((_, ptx)) = usable.max_by_key(|&(oldest, _)| oldest) else {
            return Err(super::no_image_for(&format!("sm_{}", self.capability), images));
        };
        let _entered = self.enter()?;
        let text = [ptx, &[0]].concat();
        let mut log = vec![0u8; 8192];
        let mut options =
            [sys::CUjit_option::CU_JIT_ERROR_LOG_BUFFER, sys::CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), log.len() as *mut c_void];
        let mut module = null_mut();
        // SAFETY: the text ends in NUL, and the log is as long as stated.
        unsafe {
            cuda!(cuModuleLoadDataEx(&mut module, text.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr()))
        }
        .map_err(|cause| error!("{cause}\n{}", super::text_before_nul(&log)))?;
        Ok(Module(module as usize))
    }

    fn function(&self, module: Module, name: &CStr, _: &'static Kernel) -> Result<Function> {
        let _entered = self.enter()?;
        let (mut function, mut max_threads) = (null_mut(), 0);
        let attribute = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK;
        // SAFETY: modules are never unloaded, and the outputs are writable.
        unsafe {
            cuda!(cuModuleGetFunction(&mut function, module.0 as sys::CUmodule, name.as_ptr()))?;
            cuda!(cuFuncGetAttribute(&mut max_threads, attribute, function))?;
        }
        Ok(Function { handle: function as usize, max_threads: max_threads as u32 })
    }

    fn reserve_stack(&self, bytes: u64) -> Result<()> {
        let _entered = self.enter()?;
        let (limit, mut reserved) = (sys::CUlimit::CU_LIMIT_STACK_SIZE, 0);
        // SAFETY: a context is current, and `reserved` is writable.
        unsafe {
            cuda!(cuCtxGetLimit(&mut reserved, limit))?;
            cuda!(cuCtxSetLimit(limit, reserved.max(bytes as usize)))
        }
    }

    fn geometry(&self, function: Function, flags: u32, request: &Request) -> Geometry {
        super::geometry_within(&self.limits, function, flags, request)
    }

    unsafe fn launch(&self, queue: Queue, function: Function, words: &[u64], geometry: &Geometry) -> Result<()> {
        let _entered = self.enter()?;
        let (function, stream) = (function.handle as sys::CUfunction, queue.0 as sys::CUstream);
        // SAFETY: the driver copies the parameters before it returns.
        with_parameters(words, LAUNCH_PARAM_END, |extra| unsafe {
            cuda!(cuLaunchKernel(function, geometry.teams, 1, 1, geometry.threads, 1, 1, 0, stream, null_mut(), extra))
        })
    }

    fn new_graph(&self, launches: &[Launch]) -> Result<Option<Graph>> {
        let _entered = self.enter()?;
        let (mut graph, mut executable) = (null_mut(), null_mut());
        // SAFETY: the outputs are writable, and an executable graph does not need the one that it was made from.
        unsafe {
            cuda!(cuGraphCreate(&mut graph, 0))?;
            let added = launches.iter().try_fold(null_mut(), |previous, launch| add_node(graph, previous, launch));
            let made = added.and_then(|_| cuda!(cuGraphInstantiateWithFlags(&mut executable, graph, 0)));
            cuda!(cuGraphDestroy(graph))?;
            // Plain launches still serve, and report any fault that lasts.
            Ok(made.ok().map(|()| Graph(executable as usize)))
        }
    }

    unsafe fn launch_graph(&self, queue: Queue, graph: Graph) -> Result<()> {
        let _entered = self.enter()?;
        // SAFETY: the caller's contract.
        unsafe { cuda!(cuGraphLaunch(graph.0 as sys::CUgraphExec, queue.0 as sys::CUstream)) }
    }

    unsafe fn free_graph(&self, graph: Graph) -> Result<()> {
        let _entered = self.enter()?;
        // SAFETY: the caller's contract; the driver frees a graph in flight when it has finished.
        unsafe { cuda!(cuGraphExecDestroy(graph.0 as sys::CUgraphExec)) }
    }

    fn synchronize(&self, queue: Queue) -> Result<()> {
        let _entered = self.enter()?;
        // SAFETY: streams are never destroyed.
        unsafe { cuda!(cuStreamSynchronize(queue.0 as sys::CUstream)) }
    }
}

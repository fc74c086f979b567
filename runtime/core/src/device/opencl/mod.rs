//! Intel GPUs, and any other OpenCL device that takes SPIR-V.
//!
//! This uses cl3, the lower half of opencl3, because only it can ask a platform for extension functions.

mod launches;
mod memory;
mod select;

use std::ffi::{CStr, CString, c_void};
use std::ptr::{null, null_mut};
use std::sync::{Mutex, OnceLock};

use cl3::device::{CL_DEVICE_VERSION, CL_DRIVER_VERSION};
use cl3::error_codes::error_text;
use cl3::kernel::CL_KERNEL_WORK_GROUP_SIZE;
use cl3::program::CL_PROGRAM_BUILD_LOG;
use launches::Launches;
use memory::Memory;
use ompc_abi::launch::{Geometry, Limits, Request};
use ompc_abi::{IMAGE_SPIRV, Image, Kernel};
use select::Found;
pub use select::{gpus, gpus_or_others};

use super::{Description, Device, Direction, Function, Module, Queue, Transfer};
use crate::error::{Error, Result, error, lock};

type Handle = *mut c_void;

/// Rows this close together are cheaper to fetch with their gaps than one by one.
const DENSE_PITCH: u64 = 4096;
const DENSE_CHUNK_BYTES: u64 = 4 << 20;

/// Calls a function that returns a status, and names it in any error.
macro_rules! cl {
    ($function:ident($($argument:expr),*)) => {
        check(stringify!($function), api()?.$function($($argument),*).unwrap_or(cl3::error_codes::DLOPEN_FUNCTION_NOT_AVAILABLE))
    };
}

use cl;

fn api() -> Result<&'static cl3::OpenClRuntime> {
    cl3::load_library().as_ref().map_err(|cause| error!("{cause}"))
}

fn failed(call: &str) -> impl Fn(i32) -> Error {
    move |status| error!("{call} failed with {} ({status})", error_text(status))
}

fn check(call: &str, status: i32) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(failed(call)(status)) }
}

pub struct OpenCl {
    description: Description,
    limits: Limits,
    found: Found,
    launches: Launches,
    started: OnceLock<Result<(usize, Memory)>>,
}

/// A kernel object holds its arguments, so only one thread may set them and launch at a time.
type SharedKernel = Mutex<usize>;

impl OpenCl {
    fn new(found: Found, description: Description, limits: Limits) -> OpenCl {
        OpenCl { description, limits, found, launches: Launches::default(), started: OnceLock::new() }
    }

    fn device(&self) -> Handle {
        self.found.device as Handle
    }

    fn context(&self) -> Result<(Handle, &Memory)> {
        let start = || {
            let context = cl3::context::create_context(&[self.device()], null(), None, null_mut());
            let context = context.map_err(failed("clCreateContext"))?;
            Ok((context as usize, Memory::new(self.found, context)?))
        };
        let (context, memory) = self.started.get_or_init(start).as_ref().map_err(Clone::clone)?;
        Ok((*context as Handle, memory))
    }

    unsafe fn download_dense_rows(&self, queue: Queue, transfer: &Transfer) -> Result<()> {
        let Transfer { bytes, from_pitch, to_pitch, .. } = *transfer;
        let height = (DENSE_CHUNK_BYTES / from_pitch).min(transfer.rows);
        let mut chunk = vec![0u8; (height * from_pitch) as usize];
        for first in (0..transfer.rows).step_by(height as usize) {
            let rows = height.min(transfer.rows - first);
            let (from, length) = (transfer.from + first * from_pitch, (rows - 1) * from_pitch + bytes);
            // SAFETY: the chunk has room and outlives the wait; the caller vouches for the host's rows.
            unsafe {
                self.context()?.1.copy(queue, chunk.as_mut_ptr() as u64, from, length)?;
                self.synchronize(queue)?;
                for (row, source) in (first..first + rows).zip(chunk.chunks(from_pitch as usize)) {
                    std::ptr::copy_nonoverlapping(
                        source.as_ptr(),
                        (transfer.to + row * to_pitch) as *mut u8,
                        bytes as usize,
                    );
                }
            }
        }
        Ok(())
    }
}

impl Device for OpenCl {
    fn description(&self) -> &Description {
        &self.description
    }

    fn identity(&self) -> Result<Vec<u8>> {
        let uuid = cl3::device::get_device_data(self.device(), cl3::device::CL_DEVICE_UUID_KHR);
        Ok(uuid.unwrap_or_else(|_| self.description.name.clone().into_bytes()))
    }

    fn driver_version(&self) -> Option<String> {
        Some(format!("{}, driver {}", self.found.text(CL_DEVICE_VERSION), self.found.text(CL_DRIVER_VERSION)))
    }

    fn allocate(&self, bytes: u64) -> Result<Option<u64>> {
        let (context, memory) = self.context()?;
        let (bytes, largest) = (super::in_words(bytes), self.found.largest_allocation());
        let lifts_limit = bytes > largest && self.found.is_intel_gpu();
        match memory.allocate(context, self.device(), bytes, lifts_limit)? {
            None if !lifts_limit && bytes > largest && bytes <= self.limits.memory_bytes => {
                Err(error!("{bytes} bytes are needed, and this driver allocates at most {largest} in one piece"))
            }
            address => Ok(address),
        }
    }

    unsafe fn free(&self, address: u64) -> Result<()> {
        let (context, memory) = self.context()?;
        // SAFETY: the caller's contract.
        unsafe { memory.free(context, address, &self.launches) }
    }

    fn native(&self) -> Result<super::Native> {
        let context = Some(self.context()?.0 as usize);
        Ok(super::Native { platform: Some(self.found.platform), device: self.found.device, context })
    }

    fn new_queue(&self) -> Result<Queue> {
        // SAFETY: the device belongs to the context.
        let queue = unsafe {
            cl3::command_queue::create_command_queue_with_properties(self.context()?.0, self.device(), null())
        };
        Ok(Queue(queue.map_err(failed("clCreateCommandQueueWithProperties"))? as usize))
    }

    unsafe fn copy(&self, queue: Queue, transfer: &Transfer) -> Result<()> {
        let memory = self.context()?.1;
        // SAFETY: the caller's contract.
        unsafe {
            if transfer.direction == Direction::ToHost && transfer.rows > 4 && transfer.from_pitch <= DENSE_PITCH {
                return self.download_dense_rows(queue, transfer);
            }
            transfer.each_row().try_for_each(|(to, from)| memory.copy(queue, to, from, transfer.bytes))
        }
    }

    unsafe fn fill(&self, queue: Queue, address: u64, value: u8, bytes: u64) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { self.context()?.1.fill(queue, address, value, bytes) }
    }

    fn load(&self, images: &'static [Image]) -> Result<Module> {
        let (_, spirv) =
            super::images_in(images, IMAGE_SPIRV).next().ok_or_else(|| super::no_image_for("spirv64", images))?;
        // The copy is aligned for the driver's 32-bit reads.
        let program = cl3::program::create_program_with_il(self.context()?.0, &Vec::from(spirv));
        let program = program.map_err(failed("clCreateProgramWithIL"))?;
        let options = CString::new(self.found.build_options()).unwrap_or_default();
        cl3::program::build_program(program, &[self.device()], &options, None, null_mut()).map_err(|status| {
            let log = cl3::program::get_program_build_info(program, self.device(), CL_PROGRAM_BUILD_LOG);
            let lack = if self.found.has_doubles() { "" } else { "; the device has no double precision" };
            error!("{}{lack}\n{}", failed("clBuildProgram")(status), log.map(String::from).unwrap_or_default())
        })?;
        Ok(Module(program as usize))
    }

    fn function(&self, module: Module, name: &CStr, _: &'static Kernel) -> Result<Function> {
        let kernel = cl3::kernel::create_kernel(module.0 as Handle, name).map_err(failed("clCreateKernel"))?;
        self.context()?.1.prepare_kernel(kernel)?;
        let most = cl3::kernel::get_kernel_work_group_info(kernel, self.device(), CL_KERNEL_WORK_GROUP_SIZE);
        let max_threads = usize::from(most.map_err(failed("clGetKernelWorkGroupInfo"))?).min(u32::MAX as usize) as u32;
        Ok(Function { handle: Box::into_raw(Box::new(SharedKernel::new(kernel as usize))) as usize, max_threads })
    }

    fn geometry(&self, function: Function, flags: u32, request: &Request) -> Geometry {
        super::geometry_within(&self.limits, function, flags, request)
    }

    unsafe fn launch(&self, queue: Queue, function: Function, words: &[u64], geometry: &Geometry) -> Result<()> {
        // SAFETY: `function` leaked this.
        let guard = lock(unsafe { &*(function.handle as *const SharedKernel) });
        let kernel = *guard as Handle;
        for (index, word) in (0..).zip(words) {
            cl!(clSetKernelArg(kernel, index, 8, std::ptr::from_ref(word).cast()))?;
        }
        let (local, global) = (geometry.threads as usize, geometry.teams as usize * geometry.threads as usize);
        let enqueue = || {
            let mut event = null_mut();
            cl!(clEnqueueNDRangeKernel(queue.0 as Handle, kernel, 1, null(), &global, &local, 0, null(), &mut event))
                .map(|()| self.launches.add(queue, event))
        };
        self.context()?.1.launch(kernel, enqueue)
    }

    fn synchronize(&self, queue: Queue) -> Result<()> {
        self.launches.finish(queue)
    }
}

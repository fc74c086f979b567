//! OpenCL memory that has addresses: Intel's unified shared memory (USM), else shared virtual memory (SVM).

use std::collections::BTreeSet;
use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use cl3::error_codes::{
    CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES,
};
use cl3::ext::{
    CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
    CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL,
};
use cl3::kernel::CL_KERNEL_EXEC_INFO_SVM_PTRS;
use cl3::memory::CL_MEM_READ_WRITE;

use super::launches::Launches;
use super::select::Found;
use super::{Handle, api, check, cl};
use crate::device::Queue;
use crate::error::{Result, error, lock};

const CL_MEM_FLAGS_INTEL: u64 = 0x10001;
const CL_MEM_ALLOW_UNRESTRICTED_SIZE_INTEL: u64 = 1 << 23;

pub enum Memory {
    Usm(Usm),
    /// With every allocation, since a launch must list all that its kernel may reach.
    Svm(Mutex<BTreeSet<u64>>),
}

/// Extension functions have no symbols in the loader, so they come from the platform.
pub struct Usm {
    allocate: unsafe extern "C" fn(Handle, Handle, *const u64, usize, u32, *mut i32) -> Handle,
    free: unsafe extern "C" fn(Handle, Handle) -> i32,
    copy: unsafe extern "C" fn(Handle, u32, Handle, Handle, usize, u32, *const Handle, *mut Handle) -> i32,
    fill: unsafe extern "C" fn(Handle, Handle, *const c_void, usize, usize, u32, *const Handle, *mut Handle) -> i32,
}

/// # Safety
/// `F` is the function's type.
unsafe fn extension<F>(found: Found, name: &CStr) -> Result<F> {
    let address = api()?.clGetExtensionFunctionAddressForPlatform(found.platform as Handle, name.as_ptr());
    let address = address.filter(|address| !address.is_null());
    let address = address.ok_or_else(|| error!("the OpenCL driver lacks {}", name.to_string_lossy()))?;
    // SAFETY: the caller's contract.
    Ok(unsafe { std::mem::transmute_copy(&address) })
}

impl Memory {
    pub fn new(found: Found, context: Handle) -> Result<Memory> {
        if !found.has_usm() {
            // A kernel keeps its last list until it gets another, and not every driver takes an empty one.
            let memory = Memory::Svm(Mutex::default());
            let lasting = memory.allocate(context, found.device as Handle, 4, false)?;
            return lasting.map(|_| memory).ok_or_else(|| error!("the OpenCL driver allocates no SVM"));
        }
        // SAFETY: the types are those of cl_intel_unified_shared_memory.
        Ok(Memory::Usm(unsafe {
            Usm {
                allocate: extension(found, c"clDeviceMemAllocINTEL")?,
                free: extension(found, c"clMemBlockingFreeINTEL")?,
                copy: extension(found, c"clEnqueueMemcpyINTEL")?,
                fill: extension(found, c"clEnqueueMemFillINTEL")?,
            }
        }))
    }

    pub fn allocate(&self, context: Handle, device: Handle, bytes: u64, lifts_limit: bool) -> Result<Option<u64>> {
        let flags = if lifts_limit { CL_MEM_ALLOW_UNRESTRICTED_SIZE_INTEL } else { 0 };
        match self {
            Memory::Usm(usm) => {
                let (mut status, list) = (0, [CL_MEM_FLAGS_INTEL, flags, 0]);
                let properties = if lifts_limit { list.as_ptr() } else { null() };
                // SAFETY: the handles are live, and `status` is writable.
                let address = unsafe { (usm.allocate)(context, device, properties, bytes as usize, 0, &mut status) };
                match status {
                    CL_OUT_OF_RESOURCES
                    | CL_OUT_OF_HOST_MEMORY
                    | CL_MEM_OBJECT_ALLOCATION_FAILURE
                    | CL_INVALID_BUFFER_SIZE => Ok(None),
                    _ => check("clDeviceMemAllocINTEL", status)
                        .map(|()| Some(address as u64).filter(|&address| address != 0)),
                }
            }
            Memory::Svm(allocations) => {
                let address = api()?.clSVMAlloc(context, CL_MEM_READ_WRITE | flags, bytes as usize, 0);
                let address = address.map(|address| address as u64).filter(|&address| address != 0);
                lock(allocations).extend(address);
                Ok(address)
            }
        }
    }

    pub unsafe fn free(&self, context: Handle, address: u64, launches: &Launches) -> Result<()> {
        match self {
            // SAFETY: the caller allocated it.
            Memory::Usm(usm) => check("clMemBlockingFreeINTEL", unsafe { (usm.free)(context, address as Handle) }),
            Memory::Svm(allocations) => {
                lock(allocations).remove(&address);
                // Any launch so far may have listed it, and `clSVMFree` waits for none.
                launches.finish_all()?;
                api()?.clSVMFree(context, address as Handle);
                Ok(())
            }
        }
    }

    pub unsafe fn copy(&self, queue: Queue, to: u64, from: u64, bytes: u64) -> Result<()> {
        let (queue, to, from, bytes) = (queue.0 as Handle, to as Handle, from as Handle, bytes as usize);
        match self {
            Memory::Usm(usm) => {
                // SAFETY: the caller vouches for both ranges.
                check("clEnqueueMemcpyINTEL", unsafe { (usm.copy)(queue, 0, to, from, bytes, 0, null(), null_mut()) })
            }
            Memory::Svm(_) => cl!(clEnqueueSVMMemcpy(queue, 0, to, from, bytes, 0, null(), null_mut())),
        }
    }

    pub unsafe fn fill(&self, queue: Queue, address: u64, value: u8, bytes: u64) -> Result<()> {
        let (queue, address, pattern, bytes) =
            (queue.0 as Handle, address as Handle, (&raw const value).cast(), bytes as usize);
        match self {
            // SAFETY: the caller vouches for the range, and the driver copies the pattern.
            Memory::Usm(usm) => check("clEnqueueMemFillINTEL", unsafe {
                (usm.fill)(queue, address, pattern, 1, bytes, 0, null(), null_mut())
            }),
            Memory::Svm(_) => cl!(clEnqueueSVMMemFill(queue, address, pattern, 1, bytes, 0, null(), null_mut())),
        }
    }

    /// Addresses reach kernels as integers, so the driver must be told that they may use any allocation.
    pub fn prepare_kernel(&self, kernel: Handle) -> Result<()> {
        let Memory::Usm(_) = self else { return Ok(()) };
        let yes = 1u32;
        [
            CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
            CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
            CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL,
        ]
        .into_iter()
        .try_for_each(|access| cl!(clSetKernelExecInfo(kernel, access, size_of_val(&yes), (&raw const yes).cast())))
    }

    /// Under SVM, lists every allocation, and keeps them all until `enqueue` has run.
    pub fn launch(&self, kernel: Handle, enqueue: impl FnOnce() -> Result<()>) -> Result<()> {
        let Memory::Svm(allocations) = self else { return enqueue() };
        let allocations = lock(allocations);
        let list: Vec<u64> = allocations.iter().copied().collect();
        cl!(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, size_of_val(&list[..]), list.as_ptr().cast()))?;
        enqueue()
    }
}

//! The part of CUDA's driver API that the runtime uses, with cudarc's types.
//!
//! cudarc's own loader is not used. It prefers `libcuda.so`, which is often the toolkit's stub, and it panics at a
//! missing function.

use std::ffi::{c_char, c_int, c_uchar, c_uint, c_ulonglong, c_void};
use std::sync::OnceLock;

use cudarc::driver::sys::*;

use crate::error::{Result, bail, error};
use crate::vendor_code::{self, Library};

/// A `CUresult`, but a newer driver has more of them than that enum.
pub type Status = u32;

pub const SUCCESS: Status = CUresult::CUDA_SUCCESS as Status;
pub const OUT_OF_MEMORY: Status = CUresult::CUDA_ERROR_OUT_OF_MEMORY as Status;
pub const PEER_ALREADY_ENABLED: Status = CUresult::CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED as Status;

type Describe = unsafe extern "C" fn(Status, *mut *const c_char) -> Status;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        #[expect(non_snake_case, reason = "the driver's own names")]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> Status,)*
            error_name: Describe,
            error_string: Describe,
        }

        impl Api {
            fn bind(library: &'static Library) -> std::result::Result<Api, libloading::Error> {
                // SAFETY: each symbol has the type it is given here.
                unsafe {
                    Ok(Api {
                        $($name: *library.get(stringify!($name).as_bytes())?,)*
                        error_name: *library.get(b"cuGetErrorName")?,
                        error_string: *library.get(b"cuGetErrorString")?,
                    })
                }
            }
        }

        // The parameters are those that cudarc took from the header.
        $(const _: unsafe fn($($parameter),*) -> CUresult = $name;)*
    };
}

functions! {
    cuInit(c_uint);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut CUdevice, c_int);
    cuDeviceGetName(*mut c_char, c_int, CUdevice);
    cuDeviceTotalMem_v2(*mut usize, CUdevice);
    cuDeviceGetAttribute(*mut c_int, CUdevice_attribute, CUdevice);
    cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
    cuDevicePrimaryCtxRelease_v2(CUdevice);
    cuDevicePrimaryCtxGetState(CUdevice, *mut c_uint, *mut c_int);
    cuCtxSetCurrent(CUcontext);
    cuCtxGetCurrent(*mut CUcontext);
    cuCtxGetDevice(*mut CUdevice);
    cuGraphAddKernelNode(*mut CUgraphNode, CUgraph, *const CUgraphNode, usize, *const CUDA_KERNEL_NODE_PARAMS);
    cuDriverGetVersion(*mut c_int);
    cuDeviceGetUuid_v2(*mut CUuuid, CUdevice);
    cuDeviceCanAccessPeer(*mut c_int, CUdevice, CUdevice);
    cuCtxEnablePeerAccess(CUcontext, c_uint);
    cuMemcpy2DAsync_v2(*const CUDA_MEMCPY2D, CUstream);
    cuMemcpyPeerAsync(CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, usize, CUstream);
    cuMemAlloc_v2(*mut CUdeviceptr, usize);
    cuMemFree_v2(CUdeviceptr);
    cuMemHostRegister_v2(*mut c_void, usize, c_uint);
    cuMemHostUnregister(*mut c_void);
    cuStreamCreate(*mut CUstream, c_uint);
    cuMemcpyHtoDAsync_v2(CUdeviceptr, *const c_void, usize, CUstream);
    cuMemcpyDtoHAsync_v2(*mut c_void, CUdeviceptr, usize, CUstream);
    cuMemcpyDtoDAsync_v2(CUdeviceptr, CUdeviceptr, usize, CUstream);
    cuMemsetD8Async(CUdeviceptr, c_uchar, usize, CUstream);
    cuModuleLoadDataEx(*mut CUmodule, *const c_void, c_uint, *mut CUjit_option, *mut *mut c_void);
    cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
    cuFuncGetAttribute(*mut c_int, CUfunction_attribute, CUfunction);
    cuCtxGetLimit(*mut usize, CUlimit);
    cuCtxSetLimit(CUlimit, usize);
    cuLaunchKernel(CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream, *mut *mut c_void, *mut *mut c_void);
    cuGraphCreate(*mut CUgraph, c_uint);
    cuGraphInstantiateWithFlags(*mut CUgraphExec, CUgraph, c_ulonglong);
    cuGraphDestroy(CUgraph);
    cuGraphLaunch(CUgraphExec, CUstream);
    cuGraphExecDestroy(CUgraphExec);
    cuStreamSynchronize(CUstream);
}

pub fn api() -> Result<&'static Api> {
    static API: OnceLock<Result<Api>> = OnceLock::new();
    let load = || {
        let absence = "libcuda.so.1 was not found; install the NVIDIA driver, or add its folder to LD_LIBRARY_PATH";
        Api::bind(vendor_code::open(&["libcuda.so.1", "libcuda.so"], None, absence)?)
            .map_err(|cause| error!("the NVIDIA driver is older than CUDA 11.4's: {cause}"))
    };
    API.get_or_init(load).as_ref().map_err(Clone::clone)
}

/// Calls the driver and names the call in any error.
macro_rules! cuda {
    ($function:ident($($argument:expr),*)) => {
        api().and_then(|api| check(stringify!($function), (api.$function)($($argument),*)))
    };
}

pub(super) use cuda;

pub fn check(call: &str, status: Status) -> Result<()> {
    if status == SUCCESS {
        return Ok(());
    }
    let describe = |ask: Describe| {
        let mut text = std::ptr::null();
        // SAFETY: the driver gives a static string, or null.
        unsafe {
            ask(status, &mut text);
            vendor_code::error_text(text)
        }
    };
    bail!("{call} failed with {}: {}", describe(api()?.error_name), describe(api()?.error_string))
}

//! The exported CUDA API, as a program uses and misuses it.

use std::ffi::CString;
use std::ptr::null;

use ompc_sim_cuda::api::*;

use crate::rig::Gpu;

const NOT_INITIALIZED: Status = 3;
const INVALID_CONTEXT: Status = 201;
const INVALID_HANDLE: Status = 400;
const ILLEGAL_ADDRESS: Status = 700;

#[test]
fn a_launch_needs_initialisation_a_current_context_and_live_handles() {
    let (mut context, mut module, mut function, mut address, mut result) = (0, 0, 0, 0, 0u64);
    assert_eq!(cuDevicePrimaryCtxRetain(Some(&mut context), 0), NOT_INITIALIZED);
    assert_eq!([cuInit(0), cuDevicePrimaryCtxRetain(Some(&mut context), 0)], [0; 2]);
    assert_eq!([cuMemAlloc_v2(Some(&mut address), 8), cuCtxSetCurrent(context + 1)], [INVALID_CONTEXT; 2]);
    assert_eq!([cuCtxSetCurrent(context), cuMemAlloc_v2(Some(&mut address), 8)], [0; 2]);
    assert_eq!(std::thread::spawn(|| cuCtxSynchronize()).join().unwrap(), INVALID_CONTEXT);

    let (ptx, value) = (CString::new(Gpu::Nvidia.image("faults", true)).unwrap(), 42u64);
    let arguments = [(&raw const address).cast(), (&raw const value).cast()];
    // SAFETY: the strings end in NUL, the arguments suit the kernel, and `result` outlives the wait.
    unsafe {
        assert_eq!(cuModuleLoadData(Some(&mut module), ptx.as_ptr()), 0);
        assert_eq!(cuModuleGetFunction(Some(&mut function), module, c"store".as_ptr()), 0);
        let launch =
            |function, threads| cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, 0, arguments.as_ptr(), null());
        assert_eq!([launch(module, 1), launch(function, 1)], [INVALID_HANDLE, 0]);
        assert_eq!([cuMemcpyDtoHAsync_v2(&raw mut result as u64, address, 8, 0), cuStreamSynchronize(0)], [0; 2]);
        assert_eq!(result, 42);
        assert_eq!([launch(function, 2), cuCtxSynchronize()], [0, ILLEGAL_ADDRESS]);
    }
}

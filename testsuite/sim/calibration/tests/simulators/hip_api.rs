//! The exported HIP API, as a program uses and misuses it.

use std::ptr::null;

use ompc_sim_hip::Arch;
use ompc_sim_hip::api::*;

use crate::rig::Gpu;

const INVALID_VALUE: Status = 1;
const INVALID_DEVICE: Status = 101;
const INVALID_HANDLE: Status = 400;
const ILLEGAL_ADDRESS: Status = 700;
const HOST_TO_DEVICE: i32 = 1;
const DEVICE_TO_HOST: i32 = 2;

#[test]
fn a_launch_needs_a_device_live_handles_and_the_right_kind_of_copy() {
    let (mut module, mut function, mut address, mut result) = (0, 0, 0, 0u64);
    assert_eq!([hipSetDevice(1), hipMalloc(Some(&mut address), 8)], [INVALID_DEVICE, 0]);
    let (image, words) = (Gpu::Amd(Arch::Gfx942).image("faults", true), [address, 42]);
    let size = size_of_val(&words);
    let extra = [1, words.as_ptr() as usize, 2, &raw const size as usize, 3];
    // SAFETY: the image is whole, the arguments suit the kernel, and `result` outlives the wait.
    unsafe {
        assert_eq!(hipModuleLoadData(Some(&mut module), Some(&*image.as_ptr().cast())), 0);
        assert_eq!(hipModuleGetFunction(Some(&mut function), module, c"store".as_ptr()), 0);
        let launch =
            |function, threads| hipModuleLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, 0, null(), extra.as_ptr());
        assert_eq!([launch(module, 1), launch(function, 1)], [INVALID_HANDLE, 0]);
        let to = &raw mut result as u64;
        assert_eq!(
            [HOST_TO_DEVICE, DEVICE_TO_HOST].map(|kind| hipMemcpyAsync(to, address, 8, kind, 0)),
            [INVALID_VALUE, 0]
        );
        assert_eq!((hipStreamSynchronize(0), result), (0, 42));
        assert_eq!([launch(function, 2), hipDeviceSynchronize()], [0, ILLEGAL_ADDRESS]);
    }
}

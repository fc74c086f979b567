//! A stand-in `libcuda.so.1` that interprets PTX, written from the PTX ISA and the driver API reference.

pub mod api;
mod kernel;
mod program;
mod ptx;
mod warp;

pub use kernel::load;
use ompc_sim::Model;

/// The compute capability, as in `sm_NN`.
const CAPABILITY: u32 = 90;

pub static MODEL: Model = Model {
    name: "cuda-sim",
    memory_base: 0x2000_0000_0000,
    max_threads: [1024, 1024, 64],
    max_blocks: [i32::MAX as u32, 65535, 65535],
    max_grid_threads: u64::MAX,
    max_shared_bytes: 48 << 10,
    max_stack_bytes: 512 << 10,
};

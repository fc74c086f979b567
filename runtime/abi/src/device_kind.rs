//! The kinds of device, as bits, so that a context selector is a mask.

pub const HOST: u32 = 1;
pub const CPU: u32 = 2;
pub const NVIDIA: u32 = 4;
pub const AMD: u32 = 8;
pub const OPENCL: u32 = 16;

pub const GPU: u32 = NVIDIA | AMD | OPENCL;
pub const ANY: u32 = HOST | CPU | GPU;

//! How rewritten source asks for `omp interop`.
//!
//! It calls `ompc_interop(handle, code, device, place)` for each variable and keeps the handle that this gives, and then
//! `ompc_interop_end(nowait)`. Each is a 64-bit word but `place`, a C string with the file and line.

/// The low bits of a code.
pub const ACTION: u32 = 3;
pub const INIT: u32 = 0;
pub const USE: u32 = 1;
pub const DESTROY: u32 = 2;
/// The object gets a queue.
pub const TARGETSYNC: u32 = 4;
/// `prefer_type` names `cuda_driver` ahead of `cuda`, the one choice that any device offers.
pub const PREFERS_DRIVER: u32 = 8;

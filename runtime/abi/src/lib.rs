//! The C ABI between compiled programs, their kernels and the runtime.
//!
//! Object files that users keep hold these layouts, so any change to one needs a new [`VERSION`],
//! and the runtime must go on reading the old.

pub mod console;
pub mod descriptor;
pub mod device_kind;
mod glue;
pub mod interop;
pub mod launch;
pub mod nest;
pub mod openacc;
pub mod routines;
pub mod sanitizer;
pub mod team;

pub use glue::*;

/// The declarations that each glue file carries.
pub const GLUE_SOURCE: &str = include_str!("glue.rs");

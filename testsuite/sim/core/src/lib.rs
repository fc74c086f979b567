//! What the two GPU simulators share. They are test tools, and stricter than hardware.
//!
//! A vendor's crate exports its driver's C API over a [`Driver`], and decodes its code into [`Kernel`]s whose
//! [`Warp`]s run against a [`Block`].

mod block;
mod config;
mod driver;
mod exchange;
mod fault;
pub mod float;
mod grid;
mod lifetime;
mod log;
mod memory;
pub mod nccl;
mod race;
mod stream;

pub use block::{Block, Counters, Order, Place};
pub use config::{Config, Injection, MAX_DEVICES};
pub use driver::{Driver, Handle, Model, Module, give};
pub use fault::{Fault, FaultKind, Result};
pub use grid::{Kernel, Launch, Pause, Warp, lanes, run_grid};
pub use lifetime::Part;
pub use memory::{Garbage, Memory};
pub use stream::{Side, Transfer};

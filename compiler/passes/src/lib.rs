//! From OpenMP's hierarchy to flat kernels, with their launch plans. It knows no source language.
//!
//! [`prepare`] runs once, and [`flatten`] once for each kind of machine. docs/lowering.md explains both.

mod assignment;
mod calls;
mod code;
mod elements;
mod escape;
mod flatten;
mod link;
mod prepare;
mod rewrite;
mod sanitize;
mod strides;

pub use flatten::{Entry, Flattened, Gpu, Hidden, Machine, flatten};
pub use link::{link, needs_link};
pub use prepare::{Kernel, Obstacle, Prepared, prepare};
pub use sanitize::sanitize;

#[derive(Clone, Debug)]
pub enum Error {
    Program(Vec<ompc_source::Diagnostic>),
    Internal(String),
}

fn check(module: &ompc_ir::Module, after: &str) -> Result<(), Error> {
    ompc_ir::verify(module)
        .map_err(|error| Error::Internal(format!("internal error: invalid IR after {after}: {error}")))
}

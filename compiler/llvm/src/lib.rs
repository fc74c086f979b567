//! The LLVM IR emitter that three back ends share, and the libLLVM of the Rust toolchain that compiles it.
//! It knows neither OpenMP nor any one vendor.

mod api;
mod child;
mod emit;
mod job;
mod toolchain;

pub use child::serve_if_child;
pub use emit::{Dialect, Emitter, FloatMode};
pub use job::{Job, Output};
pub use toolchain::Toolchain;

use ompc_ir::{MathFn, Type};

/// A maths library as LLVM IR with no target, whose allocas are in address space 0.
pub const PORTABLE_LIBM: &str = include_str!(concat!(env!("OUT_DIR"), "/libm.ll"));

/// The function's name in math.h, after `prefix`.
pub fn c_math_name(prefix: &str, function: MathFn, ty: Type) -> String {
    format!("{prefix}{}{}", function.name(), if ty == Type::F32 { "f" } else { "" })
}

pub fn portable_math_name(function: MathFn, ty: Type) -> String {
    c_math_name("ompc_libm_", function, ty)
}

/// How the user wants code to be made.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub optimize: bool,
    pub floats: FloatMode,
}

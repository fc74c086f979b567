//! One IR for every source language and directive set. It knows neither them nor any target.
//!
//! Values are scalars, and memory is addresses and byte offsets. Expressions are pure; statements
//! form a tree with labels and gotos. The front ends resolve all data sharing, so a private copy is
//! simply another local.

mod construct;
mod directive;
mod expr;
mod flat;
mod function;
mod math;
mod module;
mod stmt;
mod text;
mod verify;
mod visit;

pub use construct::*;
pub use directive::*;
pub use expr::*;
pub use flat::*;
pub use function::*;
pub use math::*;
pub use module::*;
pub use ompc_source::Location;
pub use stmt::*;
pub use text::{parse, print};
pub use verify::verify;
pub use visit::{walk, walk_mut, with_deep_stack};

//! PTX text to a [`Program`](crate::program::Program).

mod body;
mod control;
mod data;
mod floating;
mod integer;
mod module;
mod operands;
mod tokens;
mod types;

pub use module::parse;

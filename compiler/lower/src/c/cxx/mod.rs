//! What C++ adds to C's lowering. The parser has resolved namespaces already.

mod assumptions;
mod classes;
mod deduction;
mod effects;
mod evaluate;
mod library;
mod mangle;
mod overloads;
mod ranking;

pub use classes::{declared_in_several_namespaces, has_defaults, is_opaque, needs_member_function, unmakeable};
pub use evaluate::{Use, has_effects};
pub use library::element_of;
pub use mangle::variable_symbol;
pub use overloads::Overloads;

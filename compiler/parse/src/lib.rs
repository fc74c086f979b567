//! From source text to plain syntax trees. Knows nothing of the IR.
//!
//! Parsing never fails as a whole: what cannot be read becomes an error node, which matters only
//! if a device region reaches it.

pub mod c;
pub mod directive;
pub mod fortran;

use ompc_source::Fault;

pub type Name = std::rc::Rc<str>;
pub type Result<T> = std::result::Result<T, Fault>;

/// How deeply statements and expressions may nest, so that no input overflows the stack.
pub const MAX_DEPTH: u32 = 4000;

fn too_deep(span: ompc_source::Span) -> Fault {
    Fault::new("limit", span, format!("nested more than {MAX_DEPTH} levels deep"))
}

//! Whether the iterations of a loop depend on each other. It knows no language.
//!
//! A front end records every access of a procedure, or marks what it cannot follow as opaque. Unlike the summary that
//! the map checks read, this record decides what code is made, so it may leave nothing out.

mod aliases;
mod arrays;
mod effects;
mod polynomial;
mod scalars;
mod scratch;

pub use aliases::{changed_by_other_names, may_lie_within, other_names};
pub use arrays::{Conflict, conflict, fastest_first};
pub use effects::*;
pub use polynomial::{Atom, Polynomial};
pub use scalars::{Role, exposed, is_set_first, live, roles};
pub use scratch::{FirstUse, scratch_arrays};

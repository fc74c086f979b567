//! The host's side of a device directive: the user's source, rewritten to evaluate the directive's
//! inputs, and the Rust glue that turns those into calls of the runtime.

mod c;
mod cxx;
mod edits;
mod fortran;
mod glue;
mod interop;

pub use c::rewrite_c;
pub use fortran::{FORTRAN_MODULE, rewrite_fortran};
pub use glue::{CATALOGUE_FILE, CATALOGUE_SECTION, Glue, IR_FILE, IR_SECTION, image_file};

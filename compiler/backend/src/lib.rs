//! From the structured IR to device images and CPU code: the one interface that the driver calls.

mod options;
mod output;

pub use options::*;
pub use output::*;

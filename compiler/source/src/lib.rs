//! Source text, where each byte of it came from, and diagnostics. Knows no language.

mod diagnostic;
mod fault;
mod render;
mod text;

pub use diagnostic::{Diagnostic, Edit, Severity, Suggestion};
pub use fault::Fault;
pub use render::{Originals, Position, positions, render_human, render_short};
pub use text::{Location, SourceText, Span, as_unicode, c_directive, decode, encode, is_name_character, line_marker};

//! An error at a span, as front ends pass it around before it becomes a diagnostic.

use crate::{Diagnostic, Severity, SourceText, Span};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub name: &'static str,
    pub span: Span,
    pub message: String,
    pub notes: Vec<String>,
}

impl Fault {
    pub fn new(name: &'static str, span: Span, message: impl Into<String>) -> Fault {
        Fault { name, span, message: message.into(), notes: Vec::new() }
    }

    pub fn syntax(span: Span, message: impl Into<String>) -> Fault {
        Fault::new("syntax", span, message)
    }

    /// The program breaks a rule of its language or of OpenMP.
    pub fn invalid(span: Span, message: impl Into<String>) -> Fault {
        Fault::new("invalid", span, message)
    }

    /// The program may well be right, but ompc cannot compile `what`.
    pub fn unsupported(span: Span, what: impl AsRef<str>) -> Fault {
        Fault::new("unsupported", span, format!("{} is not supported yet", what.as_ref()))
    }

    pub fn with_note(mut self, note: impl Into<String>) -> Fault {
        self.notes.push(note.into());
        self
    }

    pub fn into_diagnostic(self, severity: Severity, source: &SourceText) -> Diagnostic {
        Diagnostic { notes: self.notes, ..Diagnostic::at(severity, self.name, source, self.span, &self.message) }
    }
}

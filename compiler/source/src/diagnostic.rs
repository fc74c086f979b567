//! What ompc has to say about a program.

use crate::{Location, SourceText, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Remark,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    /// The stable, kebab-case name that appears in brackets.
    pub name: &'static str,
    pub message: String,
    pub location: Location,
    /// The text complained about. Preprocessing moves columns, so the renderer looks for this instead.
    pub excerpt: String,
    pub notes: Vec<String>,
}

impl Diagnostic {
    pub fn new(severity: Severity, name: &'static str, location: &Location, message: impl Into<String>) -> Diagnostic {
        let (location, message) = (location.clone(), message.into());
        Diagnostic { severity, name, message, location, excerpt: String::new(), notes: Vec::new() }
    }

    pub fn at(severity: Severity, name: &'static str, source: &SourceText, span: Span, message: &str) -> Diagnostic {
        let excerpt = source.slice(span).lines().next().unwrap_or("").to_string();
        Diagnostic { excerpt, ..Diagnostic::new(severity, name, &source.locate(span), message) }
    }

    pub fn with_note(mut self, note: impl Into<String>) -> Diagnostic {
        self.notes.push(note.into());
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

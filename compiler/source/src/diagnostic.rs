//! What ompc has to say about a program.

use std::ops::Range;
use std::sync::Arc;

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
    /// What is said under the excerpt.
    pub label: String,
    /// Other places that the message is about. Of each, only the location, excerpt and label count.
    pub related: Vec<Diagnostic>,
    pub suggestion: Option<Suggestion>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suggestion {
    pub message: String,
    /// Empty where the user's own text could not be matched, as in a macro.
    pub edits: Vec<Edit>,
    /// The edits may be made unasked.
    pub is_certain: bool,
}

/// New text for some bytes of one of the user's own files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub file: Arc<str>,
    pub range: Range<usize>,
    pub text: String,
}

impl Diagnostic {
    pub fn new(severity: Severity, name: &'static str, location: &Location, message: impl Into<String>) -> Diagnostic {
        let (location, message) = (location.clone(), message.into());
        let (excerpt, label) = (String::new(), String::new());
        Diagnostic {
            severity,
            name,
            message,
            location,
            excerpt,
            notes: Vec::new(),
            label,
            related: Vec::new(),
            suggestion: None,
        }
    }

    pub fn at(severity: Severity, name: &'static str, source: &SourceText, span: Span, message: &str) -> Diagnostic {
        let excerpt = source.slice(span).lines().next().unwrap_or("").to_string();
        Diagnostic { excerpt, ..Diagnostic::new(severity, name, &source.locate(span), message) }
    }

    pub fn with_note(mut self, note: impl Into<String>) -> Diagnostic {
        self.notes.push(note.into());
        self
    }

    pub fn with_suggestion(self, suggestion: Suggestion) -> Diagnostic {
        Diagnostic { suggestion: Some(suggestion), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl Severity {
    pub fn word(self) -> &'static str {
        match self {
            Severity::Remark => "note",
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

impl Suggestion {
    pub fn advice(message: impl Into<String>) -> Suggestion {
        Suggestion { message: message.into(), edits: Vec::new(), is_certain: false }
    }
}

//! What a simulator objects to.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    InvalidValue,
    InvalidDevice,
    NotInitialised,
    ShutDown,
    NoContext,
    BadHandle,
    OutOfMemory,
    /// An image is malformed, is for another GPU, or holds an unknown instruction.
    BadImage,
    NotFound,
    NotReady,
    LaunchLimits,
    PeerAccess,
    PeerAlreadyEnabled,
    IllegalAddress,
    Misaligned,
    DivergentBarrier,
    Race,
    /// A trap, a stack overflow, an undefined use of an instruction, or an injected failure.
    Failed,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub text: Box<str>,
}

pub type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    #[cold]
    pub fn new(kind: FaultKind, text: std::fmt::Arguments) -> Fault {
        Fault { kind, text: text.to_string().into() }
    }

    #[cold]
    pub fn within(self, context: std::fmt::Arguments) -> Fault {
        Fault::new(self.kind, format_args!("{context}: {}", self.text))
    }
}

#[macro_export]
macro_rules! fault {
    ($kind:ident, $($text:tt)*) => { $crate::Fault::new($crate::FaultKind::$kind, format_args!($($text)*)) };
}

/// Returns the fault unless the condition holds.
#[macro_export]
macro_rules! require {
    ($condition:expr, $($fault:tt)*) => {
        if !$condition {
            return Err($crate::fault!($($fault)*));
        }
    };
}

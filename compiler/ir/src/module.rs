//! A translation unit's device code and device directives.

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Directive, Function, Location};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FuncId(u32);
entity_impl!(FuncId, "f");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "g");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MessageId(u32);
entity_impl!(MessageId, "m");

/// Function and global names are unique in a program: file-local ones carry their unit's tag.
/// Linking is therefore by name, and two definitions of one name are interchangeable.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    pub functions: PrimaryMap<FuncId, Function>,
    pub globals: PrimaryMap<GlobalId, Global>,
    pub messages: PrimaryMap<MessageId, Message>,
    pub directives: Vec<Directive>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Global {
    pub name: String,
    /// The name that the user wrote.
    pub source_name: String,
    pub size: u64,
    pub align: u32,
    pub storage: Storage,
}

/// All but constants are allocated by the runtime, once per device, and reach a kernel as hidden arguments.
#[derive(Clone, Debug, PartialEq)]
pub enum Storage {
    /// Read-only bytes, part of each image that uses them.
    Constant(Vec<u8>),
    /// `host` is the linker symbol of the host's copy, to which the device's is permanently mapped.
    /// `declared` is for errors about that mapping.
    Device { init: Initializer, host: Option<String>, declared: Option<Location> },
    /// `declare target link`: lives wherever the host symbol is mapped at launch.
    Link { host: String },
    /// Defined by another unit.
    External,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Initializer {
    /// Bytes past the end of `bytes` are zero.
    Data { bytes: Vec<u8>, relocations: Vec<Relocation> },
    /// Whatever the host's copy holds when the program starts.
    HostValue,
}

/// A pointer at `offset` in an initializer.
#[derive(Clone, Debug, PartialEq)]
pub struct Relocation {
    pub offset: u64,
    pub target: RelocationTarget,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RelocationTarget {
    /// Never a constant.
    Global {
        global: GlobalId,
        addend: i64,
    },
    Function(FuncId),
}

/// Something a kernel asks the host to do, with the items of a [`crate::Stmt::Report`].
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub kind: MessageKind,
    pub location: Location,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MessageKind {
    /// The first item is the format string.
    Printf,
    /// Calls this host symbol with the items.
    Callback(String),
    /// Prints this text, then any string items, and ends the program with a failure.
    Failure(String),
    /// Ends the program with the status in the first item.
    Exit,
}

/// A hash that is the same in every build, for names that must agree between units.
pub fn stable_hash(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// The value of a pointer to the named function, on every device. It is never null.
pub fn function_token(name: &str) -> u64 {
    stable_hash(name.as_bytes()) | 1
}

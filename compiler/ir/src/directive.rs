//! The device directives of host code: what each maps, and what it passes to its kernel.

use crate::{FuncId, Location};

#[derive(Clone, Debug, PartialEq)]
pub struct Directive {
    /// Unique in the program; the rewritten host source calls a function of this name.
    pub name: String,
    pub kind: DirectiveKind,
    /// Names of the 64-bit words that host code evaluates and hands over.
    pub inputs: Vec<String>,
    pub device: Option<Operand>,
    /// The `if` clause.
    pub condition: Option<Operand>,
    pub nowait: bool,
    /// It has a `depend` clause.
    pub depends: bool,
    /// The host cannot tell whether this region has ended, until it meets another or waits for the whole chain.
    pub chained: bool,
    /// If known, the only arguments through which the region may write mapped data.
    pub written: Option<Vec<u32>>,
    pub maps: Vec<Map>,
    /// One for each kernel parameter; for `Data`, the inputs to replace by device addresses.
    pub args: Vec<Arg>,
    /// Only a directive that follows OpenACC's rules has this.
    pub openacc: Option<AccClauses>,
    pub location: Location,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AccClauses {
    /// That of `async` or `default_async`.
    pub queue: Option<Operand>,
    pub waits: Vec<Operand>,
    pub waits_for_all: bool,
    /// That of `devnum` or `device_num`, which counts the devices of one type.
    pub device_number: Option<Operand>,
    /// Values of `acc_device_t`.
    pub device_types: Vec<u32>,
    pub scalars: Vec<PresentScalar>,
}

/// An argument that takes the device's value of the variable at `host`, if that is present.
#[derive(Clone, Debug, PartialEq)]
pub struct PresentScalar {
    pub arg: u32,
    pub host: Operand,
    pub size: u32,
}

/// OpenACC's directives that name no data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Wait,
    Init,
    Shutdown,
    Set,
}

/// What an OpenACC clause asks beyond its map type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccRule {
    Zero,
    NoCreate,
    /// There is no item: only its pointer is attached, or at the end detached.
    Attach,
    /// The item is empty. It stands for the mapping that holds its pointer, or else the one that it points into.
    Pointee,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DirectiveKind {
    Target(FuncId),
    Data,
    EnterData,
    ExitData,
    Update,
    Control(Control),
    /// The maps of a `declare mapper`, applied to one element.
    Mapper,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    Const(i64),
    Input(u32),
    /// The address of a linker symbol of the host.
    Symbol(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Arg {
    Value(Operand),
    /// A host address, translated as the map of that index was; with none, by looking it up.
    Address {
        host: Operand,
        map: Option<u32>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Map {
    /// The list item as the user wrote it.
    pub item: String,
    pub kind: MapKind,
    pub always: bool,
    pub present: bool,
    pub finalize: bool,
    pub rule: Option<AccRule>,
    /// No clause asked for it.
    pub implicit: bool,
    /// Members of one structure have the same non-zero group, and keep their distances on the device.
    pub group: u32,
    pub begin: Operand,
    pub element_size: Operand,
    /// Fastest first.
    pub dimensions: Vec<Dimension>,
    /// The value of the pointer or array through which the item is reached.
    pub base: Operand,
    pub attach: Option<Attach>,
    pub elements: Option<ElementMaps>,
    pub location: Location,
}

/// In `target update`, `To` and `From` are the direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MapKind {
    Alloc,
    To,
    From,
    ToFrom,
    Release,
    Delete,
    /// A copy for this region alone, outside the mapping table.
    FirstPrivate,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dimension {
    pub count: Operand,
    /// In bytes.
    pub stride: Operand,
}

/// A host pointer, or a descriptor of `size` bytes that starts with one, whose device copy must follow the item.
#[derive(Clone, Debug, PartialEq)]
pub struct Attach {
    pub address: Operand,
    pub size: u32,
}

/// What else is mapped for each element of an item.
#[derive(Clone, Debug, PartialEq)]
pub enum ElementMaps {
    /// Whatever this host function asks for, in place of the element. A symbol names a `Mapper` directive of this
    /// module, and the element is then its inputs.
    Mapper(Operand),
    /// The element, and the storage that these parts of it own.
    Owned(Vec<OwnedPart>),
}

/// A descriptor (or, at rank 0, a pointer) within an element.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnedPart {
    pub name: String,
    pub offset: u64,
    pub rank: u32,
    pub element_size: u64,
    pub parts: Vec<OwnedPart>,
}

//! Device directives, with their implicit rules written out.

use ompc_ir::MapKind;
use ompc_source::Span;

use crate::{Access, Block, Expr, VariableId};

#[derive(Clone)]
pub struct Device {
    pub kind: DeviceKind,
    pub is_openacc: bool,
    pub items: Vec<Item>,
    /// The variables that a region does not map.
    pub captures: Vec<(VariableId, Capture)>,
    pub device: Option<Expr>,
    pub condition: Option<Expr>,
    pub is_deferred: bool,
    pub has_dependences: bool,
    pub body: Block,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DeviceKind {
    Region,
    Data,
    Enter,
    Exit,
    Update,
}

#[derive(Clone)]
pub struct Item {
    pub access: Access,
    pub text: String,
    pub kind: MapKind,
    pub always: bool,
    pub present: bool,
    /// Its place among the items of the directive's `map`, `to` and `from` clauses; `None` if it is implicit.
    pub position: Option<usize>,
    /// Allocatable components go along with it.
    pub is_deep: bool,
    /// A mapper may decide what it means.
    pub is_opaque: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Capture {
    /// The region gets a copy, which no clause asked for.
    Implicit,
    FirstPrivate,
    Private,
    /// It is or holds a device address.
    OnDevice,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Teams,
    Threads,
}

#[derive(Clone, Copy)]
pub struct Sharing {
    /// `None` for a `loop` construct, which binds to the innermost.
    pub level: Option<Level>,
    /// A `reduction` clause on its directive would cover everyone who shares the loop.
    pub takes_reduction: bool,
    pub span: Span,
}

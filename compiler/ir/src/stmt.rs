//! Statements.

use crate::{Construct, ExprId, FuncId, Label, LocalId, Location, MessageId, Type};

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug, PartialEq)]
pub enum Stmt {
    Set(LocalId, ExprId),
    /// To a naturally aligned address.
    Store {
        address: ExprId,
        value: ExprId,
    },
    /// `size` is an `I64` count of bytes. The ranges are the same or apart, unless `may_overlap`.
    Copy {
        to: ExprId,
        from: ExprId,
        size: ExprId,
        align: u32,
        may_overlap: bool,
    },
    Fill {
        to: ExprId,
        byte: ExprId,
        size: ExprId,
        align: u32,
    },
    Call {
        result: Option<LocalId>,
        callee: Callee,
        args: Vec<ExprId>,
        location: Location,
    },
    If {
        condition: ExprId,
        then: Block,
        otherwise: Block,
    },
    /// Repeats until a `Goto` or `Return` leaves it.
    Loop(Block),
    Label(Label),
    /// To any label of the function, but never into or out of a construct's body, nor into a `Scope`.
    Goto(Label),
    /// Case values are bits, like constants.
    Switch {
        value: ExprId,
        cases: Vec<(u64, Label)>,
        default: Label,
    },
    Return(Option<ExprId>),
    /// Sets the pointer `result` to `size` bytes, aligned to 16. They last until control leaves the
    /// innermost `Scope` or construct body, or else the function.
    Allocate {
        result: LocalId,
        size: ExprId,
        location: Location,
    },
    Scope(Block),
    Atomic(Atomic),
    /// Orders this thread's memory accesses for the whole device.
    Fence,
    /// Queues a message for the host. After a failure or an exit, the thread does no more of the user's work.
    Report {
        message: MessageId,
        items: Vec<Item>,
    },
    Construct(Box<Construct>, Location),
    /// Does nothing. The rest of this block, up to its next `Line`, comes from here.
    Line(Location),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Callee {
    Direct(FuncId),
    /// Through a function pointer, to a function whose signature matches the call.
    Indirect(ExprId),
    Service(Service),
}

/// What a device provides in its own way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Service {
    /// `(I64) -> Ptr`, aligned to 16; null when the heap is full. The block outlives the kernel.
    Malloc,
    /// `(Ptr)`
    Free,
    /// `(Ptr) -> I64`: how many bytes a block from `Malloc` has, at least as many as were asked for.
    UsableSize,
    /// `(Ptr, I64, I32)`: all threads of the region meet this, and get the bytes that the thread of that number has.
    Broadcast,
    /// `(Ptr)`: waits for the 32-bit lock word, which is zero when free. Acquires, like a fence.
    Lock,
    /// `(Ptr) -> I32`
    TryLock,
    /// `(Ptr)`
    Unlock,
    /// `() -> F64`: seconds since some fixed time.
    WallTime,
    /// `(I32)`: `omp_set_num_threads`.
    SetNumThreads,
    /// `(I64, Ptr, I64, I64)`: for the sanitizer, the region's copy of a scalar has been written. Takes the
    /// original's host address, its name as a C string, its size, and the new value's bits.
    NoteWrite,
    /// `(I64) -> I64`, only in a kernel: adds to a counter that all its teams share and that starts at zero, and gives
    /// the old value.
    Claim,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Atomic {
    pub op: AtomicOp,
    /// Any type but `Bool`. Floats take only `Load`, `Store`, `Swap`, `Add`, `Min` and `Max`.
    pub ty: Type,
    pub address: ExprId,
    /// The value to store or combine; for `CompareSwap`, the expected and then the new value.
    pub operands: Vec<ExprId>,
    /// Receives the old value.
    pub result: Option<LocalId>,
    /// Sequentially consistent rather than relaxed. Either is atomic across the whole device.
    pub ordered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Load,
    Store,
    Swap,
    CompareSwap,
    Add,
    And,
    Or,
    Xor,
    Min,
    Max,
    MinUnsigned,
    MaxUnsigned,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    /// An `I64`.
    Word(ExprId),
    /// An address and an `I64` count of bytes.
    Bytes(ExprId, ExprId),
}

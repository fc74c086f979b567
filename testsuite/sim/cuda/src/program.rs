//! A decoded PTX module.
//!
//! A register holds 64 bits whatever its type. Bits above the type's width mean nothing: each reader drops them.

use ompc_sim::Order;

/// An index into the registers of the current call.
pub type Register = u32;

/// Where the call's frame starts in local memory.
pub const FRAME: Register = 0;
/// How long the stack was before the call.
pub const CALLER_STACK: Register = 1;
pub const CARRY: Register = 2;
/// For instructions that are decoded into several steps.
pub const TEMPORARY: Register = 3;
/// `_`
pub const SINK: Register = 4;
pub const FIRST_DECLARED_REGISTER: Register = 5;

/// A function's address is this plus its index.
pub const FUNCTION_ADDRESSES: u64 = 0xf0_0000_0000;

#[derive(Clone, Copy, Debug)]
pub enum Source {
    Register(Register),
    /// `!p`
    Negated(Register),
    Constant(u64),
    Special(Special),
    /// The local address of this offset in the call's frame, which holds `.local` and `.param` variables.
    Frame(u32),
    /// The address of the module's shared variable with this index. Each kernel has its own layout.
    Shared(u32),
    /// The address of this offset in the kernel's arguments.
    Argument(u32),
}

#[derive(Clone, Copy, Debug)]
pub enum Special {
    Thread(u8),
    Threads(u8),
    Block(u8),
    Blocks(u8),
    Lane,
    Warp,
    /// Whether the mask has the lanes below this one, this one, and those above.
    LaneMask([bool; 3]),
    DynamicSharedBytes,
    Clock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic,
    Global,
    Shared,
    Local,
    /// `.const`, and a kernel's `.param`.
    Constant,
    /// A function's `.param`, which hardware would keep in registers.
    Parameter,
}

#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub space: Space,
    pub base: Source,
    pub is_32_bit: bool,
    pub offset: i64,
}

/// One lane's result from its operands.
pub type Formula = Box<dyn Fn(u64, u64, u64, u64) -> u64 + Send + Sync>;

/// A `.param` variable's place in its frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub offset: u32,
    pub bytes: u32,
}

pub enum Operation {
    Compute {
        result: Register,
        operands: [Source; 4],
        formula: Formula,
    },
    Load {
        results: Vec<Register>,
        address: Address,
        bytes: u8,
        is_signed: bool,
        order: Order,
    },
    Store {
        values: Vec<Source>,
        address: Address,
        bytes: u8,
        order: Order,
    },
    /// The formula gets the old value, the two operands, and whether the memory is global.
    Atomic {
        result: Register,
        address: Address,
        bytes: u8,
        operands: [Source; 2],
        formula: Formula,
    },
    ToGeneric {
        result: Register,
        address: Address,
    },
    FromGeneric {
        result: Register,
        address: Source,
        space: Space,
    },
    IsInSpace {
        result: Register,
        address: Source,
        space: Space,
    },
    Fence,
    Sleep,
    ActiveMask(Register),
    Alloca {
        result: Register,
        bytes: Source,
        alignment: u64,
    },
    SaveStack(Register),
    RestoreStack(Source),
    Control(Control),
}

/// What may part the threads of a warp, or make them wait.
pub enum Control {
    /// The number of a label.
    Branch(u32),
    BranchTable {
        index: Source,
        labels: Vec<u32>,
    },
    Call {
        function: Source,
        arguments: Vec<Slot>,
        results: Vec<Slot>,
    },
    Return,
    Exit,
    Trap,
    Barrier {
        number: u64,
        is_aligned: bool,
        vote: Option<(Register, Tally, Source)>,
    },
    /// Waits for the threads in `members`.
    Collective {
        members: Source,
        what: Collective,
    },
}

#[derive(Clone, Copy)]
pub enum Tally {
    All,
    Any,
    Uniform,
    Count,
    Ballot,
}

#[derive(Clone, Copy)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

pub enum Collective {
    Synchronise,
    Shuffle { mode: Shuffle, result: Register, in_range: Register, value: Source, lane: Source, clamp: Source },
    Vote { tally: Tally, result: Register, value: Source },
    MatchAny { result: Register, value: Source, mask: u64 },
    Reduce { result: Register, value: Source, formula: Formula },
}

pub struct Instruction {
    pub operation: Operation,
    pub guard: Option<Source>,
    pub line: u32,
    /// False for the later steps of one PTX instruction.
    pub is_counted: bool,
    pub is_branch_target: bool,
}

#[derive(Clone, Default)]
pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    /// None if it is only declared.
    pub entry: Option<usize>,
    pub parameters: Vec<Slot>,
    pub results: Vec<Slot>,
    pub registers: u32,
    pub frame_bytes: u32,
    pub frame_alignment: u32,
    pub max_threads: Option<u32>,
    /// The functions and shared variables that it names.
    pub functions: Vec<usize>,
    pub shared: Vec<u32>,
}

#[derive(Clone, Copy)]
pub struct SharedVariable {
    /// Zero for the dynamic one.
    pub bytes: u32,
    pub alignment: u32,
}

#[derive(Default)]
pub struct Program {
    pub code: Vec<Instruction>,
    /// Indices into `code`.
    pub labels: Vec<usize>,
    pub functions: Vec<Function>,
    pub shared: Vec<SharedVariable>,
    /// Functions whose address some variable starts with.
    pub escaped_functions: Vec<usize>,
    /// For messages.
    pub text: String,
}

impl Program {
    pub fn describe(&self, pc: usize) -> String {
        let line = self.code[pc].line as usize;
        let words: Vec<_> = self.text.lines().nth(line - 1).unwrap_or_default().split_whitespace().collect();
        format!("PTX line {line} `{}`", words.join(" "))
    }
}

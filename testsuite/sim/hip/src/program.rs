//! Decoded machine code.

use ompc_sim::Order;

/// Scalar registers, by their operand encoding. The two apertures follow them.
pub const FLAT_SCRATCH: usize = 102;
pub const VCC: usize = 106;
pub const M0: usize = 124;
pub const EXEC: usize = 126;
pub const SHARED_BASE: usize = 128;
pub const PRIVATE_BASE: usize = 130;
pub const SCALAR_REGISTERS: usize = 132;

/// Accumulation registers are numbered after the others.
pub const FIRST_AGPR: usize = 256;
pub const VECTOR_REGISTERS: usize = 512;

/// Bits above an operand's width mean nothing: each reader drops them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Scalar(usize),
    ScalarPair(usize),
    Vector(usize),
    VectorPair(usize),
    Constant(u64),
    /// The lane's bit of a scalar pair.
    MaskBit(usize),
    Lane,
}

pub const ZERO: Source = Source::Constant(0);

/// A result, and a bit for SCC or for the lane's place in a mask.
pub type Formula = Box<dyn Fn(u64, u64, u64, u64) -> (u64, bool) + Send + Sync>;

/// Consecutive registers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Registers {
    pub first: usize,
    pub count: usize,
}

#[derive(Clone, Copy)]
pub enum Address {
    Flat(Source),
    /// A base and an unsigned 32-bit offset.
    Global(Source, Source),
    Scratch(Source, Source),
    /// The scratch buffer: a descriptor, an offset for the whole wave, and one for the lane.
    Buffer {
        descriptor: usize,
        wave: Source,
        lane: Source,
    },
    Shared(Source),
}

/// One contiguous piece of a memory instruction.
#[derive(Clone, Copy)]
pub struct Piece {
    pub offset: i64,
    pub register: usize,
    pub bytes: usize,
}

#[derive(Clone, Copy)]
pub enum Condition {
    Always,
    Scc(bool),
    /// Whether this pair has any bit set.
    Any(usize, bool),
}

pub enum Operation {
    /// The formula's operands are the two sources, SCC, and what the result held.
    Scalar {
        result: Registers,
        sources: [Source; 2],
        sets_scc: bool,
        formula: Formula,
    },
    /// Saves EXEC, and sets it to the formula of the source and EXEC.
    SaveExec {
        result: Registers,
        source: Source,
        formula: Formula,
    },
    /// Copies scalar registers, with M0 added to the number of one side.
    ScalarRelative {
        result: Registers,
        first_source: usize,
        is_result_relative: bool,
    },
    ScalarLoad {
        result: Registers,
        base: Source,
        offset: Source,
        immediate: i64,
    },
    /// With no result, the count is zero.
    Vector {
        result: Registers,
        mask: Option<usize>,
        sources: [Source; 4],
        formula: Formula,
    },
    /// With no lane, the first active one.
    ReadLane {
        result: usize,
        value: Source,
        lane: Option<Source>,
    },
    WriteLane {
        result: usize,
        value: Source,
        lane: Source,
    },
    Swap(usize, usize),
    /// `ds_bpermute_b32`
    Gather {
        result: usize,
        address: Source,
        offset: i64,
        value: usize,
    },
    Load {
        address: Address,
        pieces: Vec<Piece>,
        is_signed: bool,
        order: Order,
    },
    Store {
        address: Address,
        pieces: Vec<Piece>,
        from_high_half: bool,
        order: Order,
    },
    /// The formula's operands are the old value, the data, and for a swap, what to compare with.
    Atomic {
        address: Address,
        offset: i64,
        bytes: usize,
        result: Registers,
        operands: [Source; 2],
        formula: Formula,
    },
    /// Turns indexing of vector registers on for the operands in `mode`, or with none, off.
    Index {
        index: Source,
        mode: u32,
    },
    Clock(Registers),
    /// The target is an address until the program is complete, and then an index.
    Branch {
        condition: Condition,
        target: usize,
    },
    /// Saves the next instruction's address, and jumps if it has a target.
    Link {
        result: Registers,
        target: Option<Source>,
    },
    Barrier,
    Fence,
    Nothing,
    Trap,
    End,
}

pub struct Instruction {
    pub operation: Operation,
    /// From the start of the code object.
    pub address: usize,
    pub length: usize,
    pub text: String,
}

pub struct Program {
    /// Where the code object is on the device.
    pub base: u64,
    /// By address.
    pub code: Vec<Instruction>,
    /// Each function's address and name, by address.
    pub functions: Vec<(usize, String)>,
}

impl Program {
    pub fn index_at(&self, address: usize) -> Option<usize> {
        self.code.binary_search_by_key(&address, |instruction| instruction.address).ok()
    }

    pub fn describe(&self, pc: usize) -> String {
        let Some(Instruction { address, text, .. }) = self.code.get(pc) else {
            return "the end of the code".to_owned();
        };
        let function = self.functions.iter().rfind(|function| function.0 <= *address);
        function.map_or(format!("`{text}`"), |(start, name)| format!("{name}+{:#x} `{text}`", address - start))
    }
}

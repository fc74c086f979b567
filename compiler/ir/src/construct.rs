//! The leaves of OpenMP's compound directives.
//!
//! `target teams distribute parallel for` is a kernel whose body is `Teams { Parallel { Loop } }`, with
//! both `distribute` and `workshare` set on the loop. Only `Parallel` ends in an implied barrier: the
//! front ends write every other one out. Constructs may be orphaned in called functions.

use crate::{BinaryOp, Block, ExprId, FuncId, LocalId, Type};

#[derive(Clone, Debug, PartialEq)]
pub enum Construct {
    Teams(Teams),
    Parallel(Parallel),
    Loop(SharedLoop),
    Reduce(Reduce),
    Barrier,
    /// Run by the one thread of the innermost parallel region that has this `I32` number.
    /// `single` is this with thread 0.
    Masked {
        thread: ExprId,
        body: Block,
    },
    /// Excludes all threads of the team that are in a section of the same name.
    Critical {
        name: String,
        body: Block,
    },
    /// Runs in iteration order, within a loop whose `workshare.ordered` is set.
    Ordered(Block),
}

/// The only statement of its kernel. Each team has its own copy of every local but the parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct Teams {
    /// Upper bounds as `I32`, where zero means none. They read only parameters.
    pub num_teams: Option<ExprId>,
    pub thread_limit: Option<ExprId>,
    pub body: Block,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parallel {
    /// An `I32`.
    pub num_threads: Option<ExprId>,
    /// One thread runs the body when this is false.
    pub condition: Option<ExprId>,
    /// Those of which each thread has its own, nested regions' included. Threads share all others.
    pub locals: Vec<LocalId>,
    pub body: Block,
}

/// A rectangular loop nest whose iterations are shared out. With neither `distribute` nor `workshare`,
/// the thread that meets it runs them all.
#[derive(Clone, Debug, PartialEq)]
pub struct SharedLoop {
    /// Outermost first.
    pub nest: Vec<LoopLevel>,
    pub distribute: Option<Distribute>,
    pub workshare: Option<Workshare>,
    pub simd: Option<Simd>,
    /// Private copies of reduction variables, whose updates may be reordered.
    pub accumulators: Vec<LocalId>,
    /// If given, an `I64` that holds the logical iteration number in `body`.
    pub iteration: Option<LocalId>,
    pub body: Block,
    /// Run once, by whoever ran the last iteration, at some time after it: `lastprivate` and `linear`.
    pub after_last: Block,
}

/// In iteration `k`, `variable` holds `start + k * step`. The body never writes it. The expressions
/// are evaluated before the loop and have the same value in all who share it.
#[derive(Clone, Debug, PartialEq)]
pub struct LoopLevel {
    /// An `I32` or `I64`, as are `start` and `step`.
    pub variable: LocalId,
    /// Whether every value that `variable` takes fits its type as a signed number.
    pub signed: bool,
    pub start: ExprId,
    pub step: ExprId,
    /// An `I64`, never negative.
    pub trip_count: ExprId,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Distribute {
    /// An `I64`: chunks go round the teams in order. With none, any split will do, unless `in_blocks`.
    pub chunk: Option<ExprId>,
    /// `dist_schedule(static)`: each team gets at most one run of iterations, in team order.
    pub in_blocks: bool,
    /// A team takes the next chunk when it has finished its last.
    pub on_demand: bool,
    /// Chunks on demand start large, and shrink to `chunk`.
    pub shrinking: bool,
    /// Once a pass has written out the taking of chunks: the `I64` start and end of the one that this team holds.
    pub claimed: Vec<ExprId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Workshare {
    pub schedule: Schedule,
    /// An `I64`.
    pub chunk: Option<ExprId>,
    pub ordered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Schedule {
    /// No clause, `auto` or `runtime`: whatever suits the device, the same for loops of the same size.
    Auto,
    Static,
    Dynamic,
    Guided,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Simd {
    pub safelen: Option<u32>,
}

/// Everyone in `scope` meets this, and their private values are combined into the originals. The result is
/// visible after the next barrier, or after the kernel where the scope spans teams.
#[derive(Clone, Debug, PartialEq)]
pub struct Reduce {
    pub scope: ReduceScope,
    pub items: Vec<Reduction>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReduceScope {
    /// The threads of the innermost parallel region.
    Threads,
    /// The teams, from their sequential code. It is the last statement of `Teams`.
    Teams,
    /// Every thread of every team. It is the last statement of a `Parallel` that is the last of `Teams`.
    TeamsAndThreads,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reduction {
    /// The address of the first private element. The elements may be overwritten.
    pub private: ExprId,
    pub original: ExprId,
    /// An `I64` count of elements. Where the scope spans teams, it is a constant or reads only parameters.
    pub count: ExprId,
    pub combiner: Combiner,
    /// Where the original's elements lie, fastest axis first. With none, they are packed, as the private ones are.
    pub axes: Vec<Axis>,
}

/// Both are `I64`, and the stride is in bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    pub extent: ExprId,
    pub stride: ExprId,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Combiner {
    Operator(BinaryOp, Type),
    /// `function(into: Ptr, from: Ptr)` on elements of `size` bytes.
    Function {
        function: FuncId,
        size: u64,
        align: u32,
    },
}

impl Combiner {
    /// The size and alignment of an element.
    pub fn layout(&self) -> (u64, u32) {
        match *self {
            Combiner::Operator(_, ty) => (ty.size().into(), ty.size()),
            Combiner::Function { size, align, .. } => (size, align),
        }
    }
}

//! What the passes hand to a back end.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::{Callee, Expr, FuncId, GlobalId, LocalId, Module, Stmt, Type, walk};

/// A module with no construct, scope, allocation, report, service or query left.
///
/// Every global in use is a constant or in `shared`. Only CPU code calls through pointers, and there
/// `Expr::Function` is the function's real address. Atomics work on integers, bar a float `Add`.
#[derive(Clone, Debug, Default)]
pub struct Flat {
    pub module: Module,
    /// Bodiless functions that stand for the machine's own operations.
    pub primitives: HashMap<FuncId, Primitive>,
    /// Uninitialised memory of which each block of GPU threads has its own.
    pub shared: HashSet<GlobalId>,
    /// Float variables whose updates may be reordered.
    pub accumulators: HashSet<(FuncId, LocalId)>,
    /// The kernels whose teams have at most so many threads.
    pub most_threads: HashMap<FuncId, u32>,
    /// Where line tables are wanted: the folder that relative file names start from.
    pub source_folder: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    ThreadId,
    BlockSize,
    BlockId,
    GridSize,
    /// All threads of the block meet at this very statement, which also orders their memory accesses.
    Barrier,
    /// `(value, distance)`: the value of the lane that much higher. All lanes meet it together.
    ShuffleDown,
    /// The same for an `I64`.
    ShuffleDownWide,
    /// Does nothing, but keeps the lanes that meet it from being run in another grouping.
    Converge,
    /// In seconds.
    Clock,
    /// The first statement of a loop that is not worth unrolling.
    KeepRolled,
    /// The first statement of a loop that is worth unrolling completely.
    Unroll,
    /// 1 if the address is on this thread's stack, and otherwise 0.
    IsOnStack,
}

impl Primitive {
    pub const ALL: [Primitive; 12] = {
        use Primitive::*;
        [
            ThreadId,
            BlockSize,
            BlockId,
            GridSize,
            Barrier,
            ShuffleDown,
            ShuffleDownWide,
            Converge,
            Clock,
            KeepRolled,
            Unroll,
            IsOnStack,
        ]
    };

    pub fn signature(self) -> (&'static [Type], Option<Type>) {
        use Primitive::*;
        match self {
            ThreadId | BlockSize | BlockId | GridSize => (&[], Some(Type::I32)),
            ShuffleDown => (&[Type::I32, Type::I32], Some(Type::I32)),
            ShuffleDownWide => (&[Type::I64, Type::I32], Some(Type::I64)),
            IsOnStack => (&[Type::Ptr], Some(Type::I32)),
            Clock => (&[], Some(Type::F64)),
            Barrier | Converge | KeepRolled | Unroll => (&[], None),
        }
    }
}

impl Flat {
    pub fn primitive(&self, stmt: &Stmt) -> Option<Primitive> {
        match stmt {
            Stmt::Call { callee: Callee::Direct(callee), .. } => self.primitives.get(callee).copied(),
            _ => None,
        }
    }

    /// The shared memory that a block of this kernel needs, before any optimisation.
    pub fn shared_bytes(&self, kernel: FuncId) -> u64 {
        let mut used = BTreeSet::new();
        for function in self.reached(&[kernel]).into_iter().map(|id| &self.module.functions[id]) {
            for expr in function.exprs_in(function.statements()) {
                if let Expr::Global(global) = function.exprs[expr] {
                    used.extend(self.shared.get(&global));
                }
            }
        }
        let globals = used.into_iter().map(|id: GlobalId| &self.module.globals[id]);
        globals.fold(0, |end, global| end.next_multiple_of(global.align.max(1).into()) + global.size)
    }

    /// The entries, and then the functions with bodies that they reach.
    pub fn reached(&self, entries: &[FuncId]) -> Vec<FuncId> {
        let mut order = entries.to_vec();
        let mut seen: HashSet<_> = entries.iter().copied().collect();
        let mut next = 0;
        while let Some(&id) = order.get(next) {
            next += 1;
            let function = &self.module.functions[id];
            let mut add = |callee: FuncId| {
                if self.module.functions[callee].body.is_some() && seen.insert(callee) {
                    order.push(callee);
                }
            };
            walk(function.statements(), &mut |stmt| {
                if let Stmt::Call { callee: Callee::Direct(callee), .. } = stmt {
                    add(*callee);
                }
            });
            for expr in function.exprs_in(function.statements()) {
                if let Expr::Function(callee) = function.exprs[expr] {
                    add(callee);
                }
            }
        }
        order
    }
}

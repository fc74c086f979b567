//! Flat kernels to one native object file, with a version of each for several instruction sets.

mod maths;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use maths::Routine;
use ompc_ir::{Flat, FuncId, MathFn, Primitive, Stmt, Type, walk};
use ompc_llvm::{Dialect, Emitter, Job, Output, Settings, c_math_name};

struct Host {
    family: &'static str,
    triple: &'static str,
    baseline: &'static str,
    levels: &'static [Level],
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Level {
    /// As the pool numbers them.
    number: u32,
    attributes: &'static str,
    /// Zero where maths calls are not vectorised.
    vector_bytes: u32,
}

/// Hardly any machine still needs the first level, so little time is spent on it.
const X86_64: Host = Host {
    family: "X86",
    triple: "x86_64-unknown-linux-gnu",
    baseline: "x86-64",
    levels: &[
        Level { number: 1, attributes: "optsize", vector_bytes: 0 },
        Level { number: 3, attributes: "\"target-cpu\"=\"x86-64-v3\"", vector_bytes: 32 },
        Level {
            number: 4,
            attributes: "\"target-cpu\"=\"x86-64-v4\" \"prefer-vector-width\"=\"512\"",
            vector_bytes: 64,
        },
    ],
};
const AARCH64: Host = Host {
    family: "AArch64",
    triple: "aarch64-unknown-linux-gnu",
    baseline: "generic",
    levels: &[Level { number: 1, attributes: "", vector_bytes: 16 }],
};
const HOST: Host = if cfg!(target_arch = "aarch64") { AARCH64 } else { X86_64 };

pub const FAMILY: &str = HOST.family;

/// The time that LLVM's vectoriser takes grows with the square of a loop's length.
const MOST_VECTORISED_STATEMENTS: usize = 3000;

/// What decides how a kernel is compiled.
#[derive(Clone, Copy, Default)]
struct Bulk {
    is_huge: bool,
    loops: bool,
}

impl Bulk {
    fn of(flat: &Flat, kernel: FuncId) -> Bulk {
        let mut bulk = Bulk::default();
        for function in flat.reached(&[kernel]) {
            let mut count = 0;
            walk(flat.module.functions[function].statements(), &mut |stmt| {
                count += 1;
                bulk.loops |= matches!(stmt, Stmt::Loop(_) | Stmt::Goto(_));
            });
            bulk.is_huge |= count > MOST_VECTORISED_STATEMENTS;
        }
        bulk
    }
}

/// A kernel, and the functions that it becomes.
pub struct Kernel {
    id: FuncId,
    bulk: Bulk,
    /// The level and symbol of each.
    pub entry_points: Vec<(u32, String)>,
}

impl Kernel {
    /// Without a loop, one entry point is enough, and scalar code gains nothing from wider vectors.
    pub fn new(flat: &Flat, id: FuncId, settings: Settings) -> Kernel {
        let (bulk, name) = (Bulk::of(flat, id), &flat.module.functions[id].name);
        let count = match bulk {
            _ if !bulk.loops || !settings.optimize => 1,
            Bulk { is_huge: true, .. } => 2,
            _ => HOST.levels.len(),
        };
        let entry_point = |&Level { number, .. }: &Level| (number, format!("{name}_level{number}"));
        Kernel { id, bulk, entry_points: HOST.levels.iter().take(count).map(entry_point).collect() }
    }
}

/// `helpers` keep their own names, and run on any machine.
pub fn job(flat: &Flat, kernels: &[Kernel], helpers: &[FuncId], settings: Settings) -> Job {
    const COMMON: &str = "uwtable \"probe-stack\"=\"inline-asm\"";
    let cpu = Cpu { level: Cell::new(&HOST.levels[0]), routines: RefCell::default() };
    let mut emitter = Emitter::new(flat, &cpu, settings.floats);
    emitter.add_kernels(helpers, COMMON);
    for (index, level) in HOST.levels.iter().enumerate() {
        cpu.level.set(level);
        let is_spare = |bulk: Bulk| index == 0 && HOST.levels.len() > 1 && bulk.loops;
        let mut add = |attributes: &str, suits: &dyn Fn(Bulk) -> bool| {
            let entry = |kernel: &Kernel| Some((kernel.id, kernel.entry_points.get(index)?.1.clone()));
            let entries: Vec<_> = kernels.iter().filter(|kernel| suits(kernel.bulk)).filter_map(entry).collect();
            emitter.add(&entries, &format!("{COMMON} {attributes}"));
        };
        add(level.attributes, &|bulk| !bulk.is_huge);
        add(&format!("{} noimplicitfloat", level.attributes), &|bulk| bulk.is_huge && !is_spare(bulk));
        add("optnone noinline", &|bulk| bulk.is_huge && is_spare(bulk));
    }
    Job {
        output: Output::Object,
        optimize: settings.optimize,
        family: HOST.family.into(),
        triple: HOST.triple.into(),
        processors: vec![HOST.baseline.into()],
        features: String::new(),
        options: String::new(),
        ir: emitter.finish() + &maths::define(&cpu.routines.borrow()),
        libraries: Vec::new(),
    }
}

struct Cpu {
    /// That of the functions being written.
    level: Cell<&'static Level>,
    /// Those that they have called.
    routines: RefCell<BTreeSet<Routine>>,
}

impl Dialect for Cpu {
    fn entry_convention(&self) -> &'static str {
        "hidden"
    }

    fn address_spaces(&self) -> [u32; 3] {
        [0; 3]
    }

    fn device_scope(&self) -> &'static str {
        ""
    }

    /// CPU code has none, and LLVM refuses an empty body.
    fn primitive(&self, _: Primitive) -> String {
        String::new()
    }

    fn math_symbol(&self, function: MathFn, ty: Type) -> String {
        if !maths::is_own(function) {
            return c_math_name("", function, ty);
        }
        let routine = Routine::new(function, ty, self.level.get());
        self.routines.borrow_mut().insert(routine);
        routine.symbol(1)
    }

    fn defines(&self, function: MathFn) -> bool {
        maths::is_own(function)
    }
}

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

fn is_huge(flat: &Flat, kernel: FuncId) -> bool {
    flat.reached(&[kernel]).into_iter().any(|function| {
        let mut count = 0;
        walk(flat.module.functions[function].statements(), &mut |_| count += 1);
        count > MOST_VECTORISED_STATEMENTS
    })
}

fn loops(flat: &Flat, kernel: FuncId) -> bool {
    let mut loops = false;
    for function in flat.reached(&[kernel]) {
        walk(flat.module.functions[function].statements(), &mut |stmt| {
            loops |= matches!(stmt, Stmt::Loop(_) | Stmt::Goto(_))
        });
    }
    loops
}

/// The level and symbol of each of the kernel's entry points. Without a loop, one is enough, and scalar code gains
/// nothing from wider vectors.
pub fn entry_points(flat: &Flat, kernel: FuncId, settings: Settings) -> Vec<(u32, String)> {
    let count = if !loops(flat, kernel) || !settings.optimize {
        1
    } else if is_huge(flat, kernel) {
        2
    } else {
        HOST.levels.len()
    };
    (HOST.levels.iter().take(count))
        .map(|&Level { number: level, .. }| (level, format!("{}_level{level}", flat.module.functions[kernel].name)))
        .collect()
}

/// `helpers` keep their own names, and run on any machine.
pub fn job(flat: &Flat, kernels: &[FuncId], helpers: &[FuncId], settings: Settings) -> Job {
    const COMMON: &str = "uwtable \"probe-stack\"=\"inline-asm\"";
    let cpu = Cpu { level: Cell::new(&HOST.levels[0]), routines: RefCell::default() };
    let mut emitter = Emitter::new(flat, &cpu, settings.floats);
    emitter.add_kernels(helpers, COMMON);
    let entries: Vec<_> = kernels.iter().map(|&kernel| (kernel, entry_points(flat, kernel, settings))).collect();
    for (index, level) in HOST.levels.iter().enumerate() {
        cpu.level.set(level);
        let at_level = entries.iter().filter_map(|(id, points)| Some((*id, points.get(index)?.1.clone())));
        let (huge, ordinary): (Vec<_>, Vec<_>) = at_level.partition(|entry| is_huge(flat, entry.0));
        emitter.add(&ordinary, &format!("{COMMON} {}", level.attributes));
        let is_spare = index == 0 && HOST.levels.len() > 1;
        let (spare, used): (Vec<_>, Vec<_>) = huge.into_iter().partition(|entry| is_spare && loops(flat, entry.0));
        emitter.add(&used, &format!("{COMMON} {} noimplicitfloat", level.attributes));
        emitter.add(&spare, &format!("{COMMON} optnone noinline"));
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

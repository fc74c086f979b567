//! Flat kernels to one native object file, with a version of each for several instruction sets.

use ompc_ir::{Flat, FuncId, MathFn, Primitive, Stmt, Type, walk};
use ompc_llvm::{Dialect, Emitter, Job, Output, Settings, c_math_name};

struct Host {
    family: &'static str,
    triple: &'static str,
    baseline: &'static str,
    /// Each level, as the pool numbers them, with its functions' attributes.
    levels: &'static [(u32, &'static str)],
}

/// Hardly any machine still needs the first level, so little time is spent on it.
const X86_64: Host = Host {
    family: "X86",
    triple: "x86_64-unknown-linux-gnu",
    baseline: "x86-64",
    levels: &[
        (1, "optsize"),
        (3, "\"target-cpu\"=\"x86-64-v3\""),
        (4, "\"target-cpu\"=\"x86-64-v4\" \"prefer-vector-width\"=\"512\""),
    ],
};
const AARCH64: Host =
    Host { family: "AArch64", triple: "aarch64-unknown-linux-gnu", baseline: "generic", levels: &[(1, "")] };
const HOST: Host = if cfg!(target_arch = "aarch64") { AARCH64 } else { X86_64 };

pub const FAMILY: &str = HOST.family;

/// The level and symbol of each of the kernel's entry points. Without a loop, one is enough.
pub fn entry_points(flat: &Flat, kernel: FuncId, settings: Settings) -> Vec<(u32, String)> {
    let mut loops = false;
    for function in flat.reached(&[kernel]) {
        walk(flat.module.functions[function].statements(), &mut |stmt| {
            loops |= matches!(stmt, Stmt::Loop(_) | Stmt::Goto(_))
        });
    }
    let levels = if loops && settings.optimize { HOST.levels } else { &HOST.levels[..1] };
    levels.iter().map(|&(level, _)| (level, format!("{}_level{level}", flat.module.functions[kernel].name))).collect()
}

/// `helpers` keep their own names, and run on any machine.
pub fn job(flat: &Flat, kernels: &[FuncId], helpers: &[FuncId], settings: Settings) -> Job {
    const COMMON: &str = "uwtable \"probe-stack\"=\"inline-asm\"";
    let mut emitter = Emitter::new(flat, &Cpu, settings.floats);
    emitter.add_kernels(helpers, COMMON);
    let entries: Vec<_> = kernels.iter().map(|&kernel| (kernel, entry_points(flat, kernel, settings))).collect();
    for (index, (_, attributes)) in HOST.levels.iter().enumerate() {
        let at_level: Vec<_> =
            entries.iter().filter_map(|(id, points)| Some((*id, points.get(index)?.1.clone()))).collect();
        emitter.add(&at_level, &format!("{COMMON} {attributes}"));
    }
    Job {
        output: Output::Object,
        optimize: settings.optimize,
        family: HOST.family.into(),
        triple: HOST.triple.into(),
        processors: vec![HOST.baseline.into()],
        features: String::new(),
        ir: emitter.finish(),
        libraries: Vec::new(),
    }
}

struct Cpu;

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
        c_math_name("", function, ty)
    }
}

//! Flat kernels to PTX, which NVIDIA's driver compiles for whatever GPU it finds.

use std::path::PathBuf;

use ompc_ir::{Flat, FuncId, MathFn, Primitive, Type};
use ompc_llvm::{Dialect, Emitter, Job, Output, PORTABLE_LIBM, Settings, c_math_name, portable_math_name};

pub const LANES: u32 = 32;

/// NVIDIA's libdevice, if a CUDA toolkit is installed.
pub fn vendor_libm() -> Option<Vec<u8>> {
    let named = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    let mut roots = named.chain(["/usr/local/cuda", "/usr/lib/cuda"].map(PathBuf::from));
    roots.find_map(|root| std::fs::read(root.join("nvvm/libdevice/libdevice.10.bc")).ok())
}

/// The oldest version that knows the architecture, so that old drivers can load the code.
fn ptx_version(sm: u32) -> u32 {
    match sm {
        ..=80 => 70,
        81..=87 => 74,
        88..=90 => 78,
        100 => 86,
        120 => 87,
        _ => 88,
    }
}

/// `Output::Assembly` gives the PTX.
pub fn job(flat: &Flat, kernels: &[FuncId], sm: u32, vendor_libm: Option<Vec<u8>>, settings: Settings) -> Job {
    let dialect = Ptx { vendor_libm: vendor_libm.is_some() };
    let mut emitter = Emitter::new(flat, &dialect, settings.floats);
    emitter.add_kernels(kernels, "convergent");
    let libm = emitter.uses_math_library().then(|| vendor_libm.unwrap_or_else(|| PORTABLE_LIBM.into()));
    Job {
        output: Output::Assembly,
        optimize: settings.optimize,
        family: "NVPTX".into(),
        triple: "nvptx64-nvidia-cuda".into(),
        processors: vec![format!("sm_{sm}")],
        features: format!("+ptx{}", ptx_version(sm)),
        options: String::new(),
        ir: emitter.finish().split_inclusive('\n').map(without_quoted_paths).collect(),
        libraries: libm.into_iter().collect(),
    }
}

/// LLVM writes a `"` in a file's name as `\"`, which ptxas cannot read, so it becomes an apostrophe.
fn without_quoted_paths(line: &str) -> String {
    if line.starts_with('!') && line.contains("!DIFile(") { line.replace("\\22", "\\27") } else { line.into() }
}

struct Ptx {
    vendor_libm: bool,
}

impl Dialect for Ptx {
    fn entry_convention(&self) -> &'static str {
        "ptx_kernel"
    }

    fn address_spaces(&self) -> [u32; 3] {
        [0, 1, 3]
    }

    fn device_scope(&self) -> &'static str {
        "syncscope(\"device\")"
    }

    /// Any other kind marks the PTX as `debug`, which turns the driver's optimiser off.
    fn line_table_kind(&self) -> &'static str {
        "DebugDirectivesOnly"
    }

    fn takes_exact_words(&self) -> bool {
        true
    }

    fn primitive(&self, primitive: Primitive) -> String {
        let register = |name: &str| format!("%r = call i32 @llvm.nvvm.read.ptx.sreg.{name}.x()\nret i32 %r");
        let shuffle =
            |value: &str| format!("call i32 @llvm.nvvm.shfl.sync.down.i32(i32 -1, i32 {value}, i32 %b, i32 31)");
        match primitive {
            Primitive::ThreadId => register("tid"),
            Primitive::BlockSize => register("ntid"),
            Primitive::BlockId => register("ctaid"),
            Primitive::GridSize => register("nctaid"),
            Primitive::Barrier => "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)\nret void".into(),
            Primitive::ShuffleDown => format!("%r = {}\nret i32 %r", shuffle("%a")),
            // LLVM would split and join the halves with shifts.
            Primitive::ShuffleDownWide => format!(
                r#"%halves = call {{i32, i32}} asm "mov.b64 {{$0, $1}}, $2;", "=r,=r,l"(i64 %a) memory(none)
                %low = extractvalue {{i32, i32}} %halves, 0
                %high = extractvalue {{i32, i32}} %halves, 1
                %new_low = {}
                %new_high = {}
                %r = call i64 asm "mov.b64 $0, {{$1, $2}};", "=l,r,r"(i32 %new_low, i32 %new_high) memory(none)
                ret i64 %r"#,
                shuffle("%low"),
                shuffle("%high")
            ),
            Primitive::Clock => "%ns = call i64 @llvm.nvvm.read.ptx.sreg.globaltimer()
                %f = uitofp i64 %ns to double
                %r = fmul double %f, 1.0e-9
                ret double %r"
                .into(),
            // Since sm_70, lanes make progress on their own.
            Primitive::IsOnStack => {
                "%is = call i1 @llvm.nvvm.isspacep.local(ptr %a)\n%r = zext i1 %is to i32\nret i32 %r".into()
            }
            Primitive::Converge | Primitive::KeepRolled | Primitive::Unroll => "ret void".into(),
        }
    }

    fn math_symbol(&self, function: MathFn, ty: Type) -> String {
        if self.vendor_libm { c_math_name("__nv_", function, ty) } else { portable_math_name(function, ty) }
    }
}

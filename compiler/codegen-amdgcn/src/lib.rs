//! Flat kernels to AMD code objects, version 5.

mod metadata;

use std::path::PathBuf;
use std::process::Command;

use ompc_ir::{Flat, FuncId, MathFn, Primitive, Type};
use ompc_llvm::{Dialect, Emitter, Job, Output, PORTABLE_LIBM, Settings, Toolchain, portable_math_name};

pub use metadata::{Usage, usage};

pub fn lanes(gfx: &str) -> u32 {
    if gfx.starts_with("gfx9") { 64 } else { 32 }
}

/// AMD's ocml, if ROCm's device libraries are installed.
pub fn vendor_libm() -> Option<Vec<u8>> {
    let mut roots = std::env::var_os("ROCM_PATH").map(PathBuf::from).into_iter().chain([PathBuf::from("/opt/rocm")]);
    roots.find_map(|root| std::fs::read(root.join("amdgcn/bitcode/ocml.bc")).ok())
}

/// The processors have the same number of lanes. With the vendor's maths library, there is only one.
pub fn job(
    flat: &Flat,
    kernels: &[FuncId],
    processors: &[String],
    vendor_libm: Option<Vec<u8>>,
    settings: Settings,
) -> Job {
    let dialect = Amdgcn { vendor_libm: vendor_libm.is_some() };
    let mut emitter = Emitter::new(flat, &dialect, settings.floats);
    emitter.add_kernels(kernels, "convergent \"uniform-work-group-size\"=\"true\"");
    let libraries = match vendor_libm {
        _ if !emitter.uses_math_library() => Vec::new(),
        Some(ocml) => vec![ocml, ocml_controls(processors.first().map_or("", String::as_str)).into()],
        None => vec![with_private_allocas(PORTABLE_LIBM).into()],
    };
    let version =
        "!llvm.module.flags = !{!4000000000}\n!4000000000 = !{i32 1, !\"amdhsa_code_object_version\", i32 500}\n";
    Job {
        output: Output::Object,
        optimize: settings.optimize,
        family: "AMDGPU".into(),
        triple: "amdgcn-amd-amdhsa".into(),
        processors: processors.to_vec(),
        features: String::new(),
        // LLVM 22 turns `sum + (x & 0xffffff) * y` into a 24-bit multiplication and drops the mask, and then selects a
        // 32-bit multiply-add for it.
        // The simulator does not preload arguments, and no code should ship that it cannot run.
        options: "-amdgpu-codegenprepare-mul24=false -amdgpu-kernarg-preload=false".into(),
        ir: emitter.finish() + version,
        libraries,
    }
}

/// The constants by which ocml chooses its code paths.
fn ocml_controls(gfx: &str) -> String {
    let digits = u32::from_str_radix(gfx.trim_start_matches("gfx"), 16).unwrap_or(0);
    let isa = ((digits >> 12) * 10 + (digits >> 8 & 15)) * 1000 + (digits >> 4 & 15) * 100 + (digits & 15);
    let controls = [
        ("finite_only_opt", "i8", 0),
        ("unsafe_math_opt", "i8", 0),
        ("daz_opt", "i8", 0),
        ("correctly_rounded_sqrt32", "i8", 1),
        ("wavefrontsize64", "i8", u32::from(lanes(gfx) == 64)),
        ("ISA_version", "i32", isa),
    ];
    controls
        .map(|(name, ty, value)| format!("@__oclc_{name} = linkonce_odr hidden addrspace(4) constant {ty} {value}\n"))
        .concat()
}

fn with_private_allocas(ir: &str) -> String {
    let line = |line: &str| match line.split_once(" = alloca ") {
        Some((name, rest)) => {
            let private = name.replacen('%', "%private.", 1);
            format!(
                "{private} = alloca {rest}, addrspace(5)\n{name} = addrspacecast ptr addrspace(5) {private} to ptr\n"
            )
        }
        None => format!("{line}\n"),
    };
    ir.lines().map(line).collect()
}

/// Makes a loadable code object of what the job gave.
pub fn link(object: &[u8]) -> Result<Vec<u8>, String> {
    let linker = Toolchain::get()?.linker()?;
    let run = || {
        let folder = tempfile::tempdir()?;
        let (input, output) = (folder.path().join("kernels.o"), folder.path().join("kernels.hsaco"));
        std::fs::write(&input, object)?;
        let flags = ["-flavor", "gnu", "-shared", "--no-undefined", "--threads=1", "-o"];
        let finished = Command::new(linker).args(flags).args([&output, &input]).output()?;
        if !finished.status.success() {
            return Err(std::io::Error::other(String::from_utf8_lossy(&finished.stderr)));
        }
        std::fs::read(output)
    };
    run().map_err(|error| format!("cannot link the AMD code object with {}: {error}", linker.display()))
}

/// The body of `ShuffleDownWide`, from the instruction that shuffles one half.
fn in_halves(shuffle: impl Fn(&str) -> String) -> String {
    format!(
        "%halves = bitcast i64 %a to <2 x i32>
        %first = extractelement <2 x i32> %halves, i32 0
        %second = extractelement <2 x i32> %halves, i32 1
        %new_first = {}
        %new_second = {}
        %started = insertelement <2 x i32> poison, i32 %new_first, i32 0
        %both = insertelement <2 x i32> %started, i32 %new_second, i32 1
        %r = bitcast <2 x i32> %both to i64
        ret i64 %r",
        shuffle("%first"),
        shuffle("%second")
    )
}

struct Amdgcn {
    vendor_libm: bool,
}

impl Dialect for Amdgcn {
    fn entry_convention(&self) -> &'static str {
        "protected amdgpu_kernel"
    }

    fn address_spaces(&self) -> [u32; 3] {
        [5, 4, 3]
    }

    fn device_scope(&self) -> &'static str {
        "syncscope(\"agent\")"
    }

    /// Without this, the addition becomes a compare-and-swap loop.
    fn float_atomic_metadata(&self) -> &'static str {
        ", !amdgpu.no.fine.grained.memory !{}"
    }

    /// LLVM takes a uniform load that no store precedes for a constant one, and sinks it past barriers.
    /// This counts as a store.
    fn before_synchronising(&self) -> &'static str {
        "call void asm sideeffect \"\", \"~{memory}\"()"
    }

    /// Teams of 1,024 would leave each thread only 128 registers.
    fn thread_bound(&self, threads: u32) -> String {
        format!("\"amdgpu-flat-work-group-size\"=\"1,{threads}\"")
    }

    fn primitive(&self, primitive: Primitive) -> String {
        const IMPLICIT: &str = "%implicit = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()";
        const SOURCE: &str = "%low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 %b)
            %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
            %index = shl i32 %lane, 2";
        let shuffle = |value: &str| format!("call i32 @llvm.amdgcn.ds.bpermute(i32 %index, i32 {value})");
        match primitive {
            Primitive::ThreadId => "%r = call i32 @llvm.amdgcn.workitem.id.x()\nret i32 %r".into(),
            Primitive::BlockId => "%r = call i32 @llvm.amdgcn.workgroup.id.x()\nret i32 %r".into(),
            Primitive::GridSize => {
                format!("{IMPLICIT}\n%r = load i32, ptr addrspace(4) %implicit, align 4\nret i32 %r")
            }
            Primitive::BlockSize => format!(
                "{IMPLICIT}
                %field = getelementptr inbounds i8, ptr addrspace(4) %implicit, i64 12
                %size = load i16, ptr addrspace(4) %field, align 4
                %r = zext i16 %size to i32
                ret i32 %r"
            ),
            Primitive::Barrier => "fence syncscope(\"workgroup\") release
                call void @llvm.amdgcn.s.barrier()
                fence syncscope(\"workgroup\") acquire
                ret void"
                .into(),
            Primitive::ShuffleDown => format!("{SOURCE}\n%r = {}\nret i32 %r", shuffle("%a")),
            Primitive::ShuffleDownWide => format!("{SOURCE}\n{}", in_halves(shuffle)),
            Primitive::Converge => "call void @llvm.amdgcn.wave.barrier()\nret void".into(),
            // The steady counter runs at 100 MHz.
            Primitive::Clock => "%ticks = call i64 @llvm.readsteadycounter()
                %f = uitofp i64 %ticks to double
                %r = fmul double %f, 1.0e-8
                ret double %r"
                .into(),
            Primitive::IsOnStack => {
                "%is = call i1 @llvm.amdgcn.is.private(ptr %a)\n%r = zext i1 %is to i32\nret i32 %r".into()
            }
            Primitive::KeepRolled | Primitive::Unroll => "ret void".into(),
        }
    }

    fn math_symbol(&self, function: MathFn, ty: Type) -> String {
        if self.vendor_libm {
            format!("__ocml_{}_f{}", function.name(), 8 * ty.size())
        } else {
            portable_math_name(function, ty)
        }
    }
}

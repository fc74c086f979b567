//! From the structured IR to device images and CPU code: the one interface that the driver calls.

mod build;
mod lines;
mod options;
mod output;

use ompc_ir::{FuncId, Module};
use ompc_llvm::{Job, Output, Toolchain};

use build::{Build, Task};
pub use ompc_llvm::serve_if_child;
pub use ompc_passes::{Hidden, needs_link};
pub use options::*;
pub use output::*;

/// Merges units by name. Messages are concatenated, and directives are dropped.
pub fn link(modules: Vec<Module>) -> Result<Module, Error> {
    modules
        .iter()
        .try_for_each(ompc_ir::verify)
        .map_err(|error| Error::Tool(format!("an object holds invalid IR: {error}")))?;
    ompc_ir::with_deep_stack(|| ompc_passes::link(modules))?.map_err(Error::Program)
}

fn prepare(module: &Module, kernels: &[FuncId], options: &Options) -> Result<ompc_passes::Prepared, Error> {
    let mut prepared = ompc_passes::prepare(module, kernels)?;
    if options.sanitize {
        ompc_passes::sanitize(&mut prepared);
    }
    Ok(prepared)
}

/// Compiles just these kernels. What one target cannot have is a warning, and a reason in `KernelInfo::missing`.
pub fn compile(module: &Module, kernels: &[FuncId], options: &Options) -> Result<DeviceCode, Error> {
    if kernels.is_empty() {
        return Ok(DeviceCode { messages: module.messages.values().cloned().collect(), ..DeviceCode::default() });
    }
    ompc_ir::with_deep_stack(|| {
        let prepared = prepare(module, kernels, options)?;
        let mut build = Build::new(&prepared, options);
        let mut tasks = vec![build.cpu()?];
        tasks.extend(build.gpus(&options.targets)?);
        let mut images = build::run(tasks)?;
        let cpu_object = images.remove(0).bytes;
        let messages = prepared.module.messages.values().cloned().collect();
        Ok(DeviceCode { images, cpu_object, kernels: build.kernels, messages, diagnostics: build.diagnostics })
    })?
}

/// One target's code. That is the first of its kind in `options`, or else the default one. `Llvm` shows the
/// first target that LLVM compiles, which is the CPU if there is no other.
pub fn listing(module: &Module, kernels: &[FuncId], kind: Listing, options: &Options) -> Result<Vec<u8>, Error> {
    let suits = |target: &Target| match target {
        Target::Ptx { .. } => matches!(kind, Listing::Ptx | Listing::Llvm),
        Target::Amdgcn { .. } => matches!(kind, Listing::Amdgcn | Listing::AmdgcnAsm | Listing::Llvm),
        Target::Spirv => kind == Listing::Spirv,
    };
    let fallback = Options::default().targets.into_iter().filter(|_| kind != Listing::Llvm);
    let target = options.targets.iter().cloned().chain(fallback).find(suits);
    ompc_ir::with_deep_stack(|| {
        let prepared = prepare(module, kernels, options)?;
        let mut build = Build::new(&prepared, options);
        let mut tasks = match target {
            Some(target) => build.gpus(&[target])?,
            None => vec![build.cpu()?],
        };
        for task in &mut tasks {
            match (task, kind) {
                (Task::Llvm { job, .. }, Listing::AmdgcnAsm) => job.output = Output::Assembly,
                (Task::Llvm { job, .. }, Listing::Llvm) => job.output = Output::OptimizedIr,
                _ => {}
            }
        }
        build::run(tasks)?.pop().map(|image| image.bytes).ok_or(Error::Program(build.refusals()))
    })?
}

/// What `ompc doctor` says about LLVM and the linker, or what is missing and the remedy.
pub fn describe_toolchain() -> Result<String, String> {
    let toolchain = Toolchain::get()?;
    let mut version = Vec::new();
    for family in [ompc_codegen_cpu::FAMILY, "NVPTX", "AMDGPU"] {
        version = Job { family: family.into(), ..Job::default() }.run()?.concat();
    }
    let (version, library) = (String::from_utf8_lossy(&version), toolchain.libllvm.display());
    Ok(format!("LLVM {version} at {library}, with {}", toolchain.linker()?.display()))
}

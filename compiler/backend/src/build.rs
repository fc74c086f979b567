//! Flattens the kernels for each target, and runs the back ends side by side.

use ompc_abi::launch::max_direct_words;
use ompc_abi::{IMAGE_AMDGCN, IMAGE_PTX, IMAGE_SPIRV, device_kind};
use ompc_codegen_amdgcn as amdgcn;
use ompc_codegen_cpu as cpu;
use ompc_codegen_ptx as ptx;
use ompc_codegen_spirv as spirv;
use ompc_ir::{Flat, FuncId};
use ompc_llvm::{FloatMode, Job, Output, Settings};
use ompc_passes::{Gpu, Kernel, Machine, Obstacle, Prepared, flatten};
use ompc_source::{Diagnostic, Severity};

use crate::{DeviceLibm, Error, Image, KernelInfo, Options, Target};

/// The CPU's object passes through here as an image of no format.
const NATIVE: u32 = u32::MAX;

pub enum Task {
    Llvm { format: u32, job: Job },
    Done(Image),
}

pub struct Build<'a> {
    prepared: &'a Prepared,
    options: &'a Options,
    settings: Settings,
    ids: Vec<FuncId>,
    flattened_for_gpu: bool,
    pub kernels: Vec<KernelInfo>,
    pub diagnostics: Vec<Diagnostic>,
}

impl<'a> Build<'a> {
    pub fn new(prepared: &'a Prepared, options: &'a Options) -> Build<'a> {
        let floats = match (options.fast_math, options.fp_contract) {
            (true, _) => FloatMode::Fast,
            (_, true) => FloatMode::Contract,
            _ => FloatMode::Strict,
        };
        let describe = |kernel: &Kernel| KernelInfo {
            name: prepared.module.functions[kernel.id].name.clone(),
            flags: kernel.flags,
            derived: kernel.derived_words(),
            ..KernelInfo::default()
        };
        Build {
            prepared,
            options,
            settings: Settings { optimize: options.optimize, floats },
            ids: prepared.kernels.iter().map(|kernel| kernel.id).collect(),
            flattened_for_gpu: false,
            kernels: prepared.kernels.iter().map(describe).collect(),
            diagnostics: prepared.diagnostics.clone(),
        }
    }

    pub fn cpu(&mut self) -> Result<Task, Error> {
        let settings = Settings { optimize: self.settings.optimize && !self.options.keeps_cpu_loops, ..self.settings };
        let mut lowered = flatten(self.prepared, Machine::Cpu)?;
        self.options.line_tables.iter().for_each(|lines| lines.apply(&mut lowered.flat));
        let plans: Vec<_> = lowered.entries.iter().filter_map(|entry| entry.plan).collect();
        let mut kernels = Vec::new();
        for ((info, entry), &plan) in self.kernels.iter_mut().zip(lowered.entries).zip(&plans) {
            info.plan_symbol = lowered.flat.module.functions[plan].name.clone();
            let kernel = cpu::Kernel::new(&lowered.flat, entry.function, settings);
            (info.cpu, info.cpu_hidden) = (kernel.entry_points.clone(), entry.hidden);
            kernels.push(kernel);
        }
        Ok(Task::Llvm { format: NATIVE, job: cpu::job(&lowered.flat, &kernels, &plans, settings) })
    }

    fn flatten_for(&mut self, format: u32, lanes: Option<u32>) -> Result<Flat, Error> {
        let by_llvm = format != IMAGE_SPIRV;
        let kind = match format {
            IMAGE_PTX => device_kind::NVIDIA,
            IMAGE_AMDGCN => device_kind::AMD,
            _ => device_kind::OPENCL,
        };
        let gpu = Gpu {
            kind,
            lanes,
            float_atomic_add: by_llvm,
            stack_atomics: !by_llvm,
            block_moves: by_llvm,
            narrow_words: format == IMAGE_PTX,
            max_direct_words: max_direct_words(format),
        };
        let mut lowered = flatten(self.prepared, Machine::Gpu(gpu))?;
        self.options.line_tables.iter().for_each(|lines| lines.apply(&mut lowered.flat));
        for (info, entry) in self.kernels.iter_mut().zip(lowered.entries) {
            if self.flattened_for_gpu && info.hidden != entry.hidden {
                return Err(Error::Tool(format!("internal error: GPUs disagree on the hidden words of {}", info.name)));
            }
            info.hidden = entry.hidden;
            info.shared_bytes[format as usize] = lowered.flat.shared_bytes(entry.function);
        }
        self.flattened_for_gpu = true;
        Ok(lowered.flat)
    }

    fn libm(&self, find: fn() -> Option<Vec<u8>>, remedy: &str) -> Result<Option<Vec<u8>>, Error> {
        match self.options.device_libm {
            DeviceLibm::Portable => Ok(None),
            DeviceLibm::Auto => Ok(find()),
            DeviceLibm::Vendor => Ok(Some(find().ok_or_else(|| format!("--device-libm=vendor needs {remedy}"))?)),
        }
    }

    pub fn gpus(&mut self, targets: &[Target]) -> Result<Vec<Task>, Error> {
        let mut tasks = Vec::new();
        let (mut sms, mut gfxs) = (Vec::new(), Vec::new());
        for target in targets {
            match target {
                Target::Ptx { sm } if !sms.contains(sm) => sms.push(*sm),
                Target::Amdgcn { gfx } if !gfxs.contains(gfx) => gfxs.push(gfx.clone()),
                _ => {}
            }
        }
        if !sms.is_empty() {
            let flat = self.flatten_for(IMAGE_PTX, Some(ptx::LANES))?;
            let libm = self.libm(ptx::vendor_libm, "NVIDIA's libdevice: set CUDA_HOME")?;
            let job =
                |sm| Task::Llvm { format: IMAGE_PTX, job: ptx::job(&flat, &self.ids, sm, libm.clone(), self.settings) };
            tasks.extend(sms.into_iter().map(job));
        }
        gfxs.sort();
        for alike in gfxs.chunk_by(|a, b| amdgcn::lanes(a) == amdgcn::lanes(b)) {
            let flat = self.flatten_for(IMAGE_AMDGCN, Some(amdgcn::lanes(&alike[0])))?;
            let libm = self.libm(amdgcn::vendor_libm, "AMD's ocml: set ROCM_PATH")?;
            for group in alike.chunks(if libm.is_some() { 1 } else { alike.len() }) {
                let job = amdgcn::job(&flat, &self.ids, group, libm.clone(), self.settings);
                tasks.push(Task::Llvm { format: IMAGE_AMDGCN, job });
            }
        }
        if targets.contains(&Target::Spirv) {
            tasks.extend(self.spirv()?.map(Task::Done));
        }
        Ok(tasks)
    }

    fn spirv(&mut self) -> Result<Option<Image>, Error> {
        let flat = self.flatten_for(IMAGE_SPIRV, None)?;
        let mut possible = Vec::new();
        for (info, kernel) in self.kernels.iter_mut().zip(&self.prepared.kernels) {
            let mut reached = flat.reached(&[kernel.id]).into_iter().map(|id| &flat.module.functions[id]);
            let crowded = reached.find(|function| function.params.len() > spirv::MAX_PARAMS).map(|function| Obstacle {
                what: format!("room for all the arguments and variables of `{}`", function.source_name),
                location: function.location.clone(),
                notes: Vec::new(),
            });
            let Some(obstacle) = kernel.recursion.as_ref().or(kernel.clock.as_ref()).or(crowded.as_ref()) else {
                possible.push(kernel.id);
                continue;
            };
            let reason = format!("SPIR-V does not offer {}", obstacle.what);
            let text = format!("{reason}, so this region cannot run on OpenCL devices");
            let warning = Diagnostic::new(Severity::Warning, "missing-image", &obstacle.location, text);
            self.diagnostics.push(Diagnostic { notes: obstacle.notes.clone(), ..warning });
            info.missing[IMAGE_SPIRV as usize] = Some(format!("{}: {reason}", obstacle.location));
        }
        if possible.is_empty() && !self.ids.is_empty() {
            return Ok(None);
        }
        let bytes = spirv::emit(&flat, &possible, self.settings.floats != FloatMode::Strict)?;
        Ok(Some(Image { format: IMAGE_SPIRV, arch: Target::Spirv.to_string(), bytes }))
    }

    /// Why there is no image, as errors.
    pub fn refusals(self) -> Vec<Diagnostic> {
        let missing = self.diagnostics.into_iter().filter(|diagnostic| diagnostic.name == "missing-image");
        missing.map(|diagnostic| Diagnostic { severity: Severity::Error, ..diagnostic }).collect()
    }
}

impl Task {
    fn run(self) -> Result<Vec<Image>, String> {
        let (format, job) = match self {
            Task::Llvm { format, job } => (format, job),
            Task::Done(image) => return Ok(vec![image]),
        };
        let image = |(bytes, arch): (Vec<u8>, &String)| {
            let bytes =
                if (format, job.output) == (IMAGE_AMDGCN, Output::Object) { amdgcn::link(&bytes)? } else { bytes };
            Ok(Image { format, arch: arch.clone(), bytes })
        };
        job.run()?.into_iter().zip(&job.processors).map(image).collect()
    }
}

/// Gives the images in the tasks' order.
pub fn run(tasks: Vec<Task>) -> Result<Vec<Image>, String> {
    std::thread::scope(|scope| {
        let running: Vec<_> =
            tasks.into_iter().map(|task| std::thread::Builder::new().spawn_scoped(scope, || task.run())).collect();
        let mut images = Vec::new();
        for thread in running {
            let thread = thread.map_err(|error| format!("cannot start a thread: {error}"))?;
            images.extend(thread.join().map_err(|_| "internal error in a back end")??);
        }
        Ok(images)
    })
}

//! Device code and glue, as object files.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result};
use ompc_backend::DeviceCode;
use ompc_host::{CATALOGUE_FILE, Glue, IR_FILE, image_file};
use ompc_ir::{FuncId, Module, stable_hash};
use ompc_lower::Lowered;

use crate::flags::Flags;
use crate::{blob, inspect, report, tools};

pub struct DeviceUnit<'a> {
    file: String,
    module: &'a Module,
    code: DeviceCode,
    requires_unified_memory: bool,
    ir: Option<Vec<u8>>,
    catalogue: Vec<u8>,
}

pub fn kernels(module: &Module) -> Vec<FuncId> {
    module.functions.iter().filter(|(_, function)| function.is_kernel).map(|(id, _)| id).collect()
}

impl<'a> DeviceUnit<'a> {
    /// Compiles the kernels that need no other file.
    pub fn of_source(flags: &Flags, file: &Path, lowered: &'a Lowered) -> Result<DeviceUnit<'a>> {
        let module = &lowered.module;
        let waiting = ompc_backend::needs_link(module);
        let ready: Vec<FuncId> = kernels(module).into_iter().filter(|kernel| !waiting.contains(kernel)).collect();
        let ir = Some(blob::encode(module, &flags.device_arguments(), !waiting.is_empty())?);
        let unit = DeviceUnit::of_kernels(flags, &file.to_string_lossy(), module, &ready)?;
        Ok(DeviceUnit { requires_unified_memory: lowered.plan.requires_unified_memory, ir, ..unit })
    }

    pub fn of_kernels(flags: &Flags, file: &str, module: &'a Module, kernels: &[FuncId]) -> Result<DeviceUnit<'a>> {
        let code = ompc_backend::compile(module, kernels, &flags.device_options()?)
            .map_err(|error| report::backend_failure(flags, error))?;
        report::show(flags, &code.diagnostics)?;
        let catalogue = inspect::catalogue(module, &code)?;
        let unit =
            DeviceUnit { file: file.to_string(), module, code, requires_unified_memory: false, ir: None, catalogue };
        if let Some(folder) = std::env::var_os("OMPC_SAVE_IMAGES") {
            unit.save_images(folder.as_ref())?;
        }
        Ok(unit)
    }

    fn save_images(&self, folder: &Path) -> Result<()> {
        std::fs::create_dir_all(folder).context("cannot make the folder that OMPC_SAVE_IMAGES names")?;
        let stem = Path::new(&self.file).file_name().unwrap_or_default().to_string_lossy();
        self.code.images.iter().try_for_each(|image| {
            let ending = match image.format {
                ompc_abi::IMAGE_PTX => format!("{}.ptx", image.arch),
                ompc_abi::IMAGE_AMDGCN => format!("{}.co", image.arch),
                _ => "spv".to_string(),
            };
            tools::write(&folder.join(format!("{stem}.{ending}")), &image.bytes)
        })
    }

    pub fn glue(&self) -> String {
        let DeviceUnit { file, module, code, requires_unified_memory, ir, catalogue } = self;
        let has_procedures = module.functions.values().any(|function| !function.is_kernel && function.body.is_some());
        let blobs = blob::split(ir.as_deref().filter(|_| has_procedures).unwrap_or_default());
        Glue {
            file,
            module,
            code,
            requires_unified_memory: *requires_unified_memory,
            ir_size: ir.as_ref().map(Vec::len),
            catalogue_size: catalogue.len(),
            fingerprint: blobs.ok().and_then(|blobs| Some(blobs.first()?.fingerprint())),
        }
        .source()
    }

    /// Writes the objects into `work`.
    pub fn objects(&self, work: &Path) -> Result<Vec<OsString>> {
        let glue = self.glue();
        tools::write(&work.join("glue.rs"), glue.as_bytes())?;
        tools::write(&work.join(CATALOGUE_FILE), &self.catalogue)?;
        self.ir.iter().try_for_each(|ir| tools::write(&work.join(IR_FILE), ir))?;
        self.code.images.iter().try_for_each(|image| tools::write(&work.join(image_file(image)), &image.bytes))?;
        let rustc = tools::rustc();
        let mut command = rustc.command();
        command.current_dir(work).args(["glue.rs", "--edition=2024", "--crate-type=lib", "--emit=obj", "-o", "glue.o"]);
        command.arg(format!("--crate-name=ompc_glue_{:x}", stable_hash(glue.as_bytes())));
        command.args([
            "-Copt-level=1",
            "-Cpanic=abort",
            "-Ccodegen-units=1",
            "-Cembed-bitcode=no",
            "-Crelocation-model=pic",
        ]);
        rustc
            .run(&mut command)
            .map_err(|error| anyhow::anyhow!("cannot compile the glue for `{}`: {error:#}", self.file))?;
        let mut objects = vec![work.join("glue.o").into()];

        if !self.code.cpu_object.is_empty() {
            objects.push(work.join("cpu.o").into());
            tools::write(&work.join("cpu.o"), &self.code.cpu_object)?;
        }
        Ok(objects)
    }
}

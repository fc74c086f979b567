//! Checks each GPU image that a build produced, without running it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};
use rmpv::Value;

use crate::{process, tools};

const NT_AMDGPU_METADATA: u32 = 32;

pub struct Validator {
    ptxas: PathBuf,
}

impl Validator {
    pub fn new() -> Result<Validator> {
        tools::install(tools::SPIRV_TOOLS)?;
        Ok(Validator { ptxas: tools::cuda()?.join("ptxas") })
    }

    /// Gives how many images the folder holds.
    pub fn check_folder(&self, folder: &Path) -> Result<usize> {
        let mut count = 0;
        for entry in std::fs::read_dir(folder)? {
            let entry = entry?;
            self.check(&entry.path()).with_context(|| entry.file_name().display().to_string())?;
            count += 1;
        }
        Ok(count)
    }

    fn check(&self, image: &Path) -> Result<()> {
        let run = |command: &mut Command| {
            let finished = process::capture(command.arg(image), Duration::from_secs(600))?;
            ensure!(finished.succeeded(), "{}", finished.output());
            Ok(())
        };
        match image.extension().and_then(|ending| ending.to_str()) {
            Some("ptx") => run(Command::new(&self.ptxas)
                .args(["-arch=sm_90", "-o"])
                .arg(tempfile::tempdir()?.path().join("cubin"))),
            Some("spv") => run(Command::new("spirv-val").args(["--target-env", "spv1.4"])),
            Some("co") => check_code_object(&std::fs::read(image)?),
            _ => bail!("this is no kind of image that the harness knows"),
        }
    }
}

/// What AMD's loader requires of a version 5 code object.
fn check_code_object(bytes: &[u8]) -> Result<()> {
    let elf = ElfFile64::<LittleEndian>::parse(bytes)?;
    ensure!(elf.kind() == object::ObjectKind::Dynamic, "it is not a shared object");
    if let Some(symbol) = elf.dynamic_symbols().chain(elf.symbols()).find(|it| it.is_undefined() && it.name() != Ok(""))
    {
        bail!("`{}` is undefined", symbol.name()?);
    }
    let metadata = metadata(&elf, bytes)?;
    ensure!(metadata["amdhsa.version"] == Value::Array(vec![1.into(), 2.into()]), "the metadata is not version 5's");
    let target = metadata["amdhsa.target"].as_str().unwrap_or_default();
    ensure!(target.starts_with("amdgcn-amd-amdhsa--gfx"), "the target is `{target}`");
    for kernel in metadata["amdhsa.kernels"].as_array().context("the metadata lists no kernels")? {
        check_kernel(kernel, &elf).with_context(|| format!("kernel {}", kernel[".name"]))?;
    }
    Ok(())
}

/// Each kernel of an AMD code object, with the scratch that one of its threads needs.
pub fn scratch_bytes(bytes: &[u8]) -> Result<Vec<(String, u64)>> {
    let metadata = metadata(&ElfFile64::parse(bytes)?, bytes)?;
    let need =
        |kernel: &Value| Some((kernel[".name"].as_str()?.into(), kernel[".private_segment_fixed_size"].as_u64()?));
    let kernels = metadata["amdhsa.kernels"].as_array().and_then(|kernels| kernels.iter().map(need).collect());
    kernels.context("the metadata does not give each kernel's scratch")
}

fn metadata(elf: &ElfFile64<LittleEndian>, bytes: &[u8]) -> Result<Value> {
    for segment in elf.elf_program_headers() {
        let Some(mut notes) = segment.notes(LittleEndian, bytes)? else { continue };
        while let Some(note) = notes.next()? {
            if note.name() == b"AMDGPU" && note.n_type(LittleEndian) == NT_AMDGPU_METADATA {
                return Ok(rmpv::decode::read_value(&mut note.desc())?);
            }
        }
    }
    bail!("it has no metadata note")
}

fn check_kernel(kernel: &Value, elf: &ElfFile64<LittleEndian>) -> Result<()> {
    let number = |map: &Value, key: &str| map[key].as_u64().with_context(|| format!("{key} is missing"));
    for key in [".kernarg_segment_align", ".wavefront_size", ".sgpr_count", ".vgpr_count", ".max_flat_workgroup_size"] {
        number(kernel, key)?;
    }
    let symbol = elf.dynamic_symbols().find(|symbol| symbol.name().ok() == kernel[".symbol"].as_str());
    let symbol = symbol.context("its descriptor is not exported")?;
    let section = elf.section_by_index(symbol.section_index().context("its descriptor is in no section")?)?;
    let descriptor = section.data_range(symbol.address(), 64)?.context("its descriptor is cut short")?;
    let sizes = [".group_segment_fixed_size", ".private_segment_fixed_size", ".kernarg_segment_size"];
    for (key, field) in sizes.into_iter().zip(descriptor.as_chunks::<4>().0) {
        ensure!(number(kernel, key)? == u64::from(u32::from_le_bytes(*field)), "{key} differs from the descriptor's");
    }
    ensure!(number(kernel, ".group_segment_fixed_size")? <= 64 << 10, "it needs more than 64 KiB of shared memory");
    for argument in kernel[".args"].as_array().into_iter().flatten() {
        ensure!(argument[".value_kind"].is_str(), "an argument has no kind");
        let end = number(argument, ".offset")? + number(argument, ".size")?;
        ensure!(end <= number(kernel, ".kernarg_segment_size")?, "an argument lies outside the segment");
    }
    Ok(())
}

//! `ompc inspect`, and the catalogue of kernels that each object carries for it.
//!
//! A catalogue is a [`blob`] of JSON: an array with an object for each kernel. One that waits for the device link
//! has no targets.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};
use ompc_backend::{DeviceCode, Resources};
use ompc_host::CATALOGUE_SECTION;
use ompc_ir::Module;
use serde_json::{Value, json};

use crate::{blob, tools};

pub fn catalogue(module: &Module, code: &DeviceCode) -> Result<Vec<u8>> {
    let compiled: BTreeMap<_, _> = code.kernels.iter().zip(code.resources()).map(|it| (&it.0.name, it)).collect();
    let target = |it: &Resources| json!({ "arch": it.arch, "registers": it.registers, "shared": it.shared_bytes });
    let kernels = module.functions.values().filter(|function| function.is_kernel).map(|kernel| {
        let (mut targets, mut missing) = (Vec::new(), Vec::new());
        if let Some((info, resources)) = compiled.get(&kernel.name) {
            targets.extend(resources.iter().map(target).chain([json!({ "arch": "cpu" })]));
            missing.extend(info.missing.iter().flatten());
        }
        let (file, line) = (&*kernel.location.file, kernel.location.line);
        json!({ "name": kernel.name, "file": file, "line": line, "targets": targets, "missing": missing })
    });
    blob::of_text(&Value::from_iter(kernels).to_string(), false)
}

pub fn inspect(path: &Path) -> Result<String> {
    let mut kernels = Vec::new();
    read_file(path, &mut kernels).with_context(|| format!("cannot inspect `{}`", path.display()))?;
    ensure!(!kernels.is_empty(), "`{}` holds no kernels that ompc compiled", path.display());
    // The device link lists a kernel again, with its targets.
    kernels.sort_by_key(|kernel| elements(&kernel["targets"]).len());
    let by_line: BTreeMap<_, _> = kernels
        .iter()
        .map(|it| ((text(&it["file"]), it["line"].as_u64().unwrap_or(0), text(&it["name"])), it))
        .collect();
    let mut out = String::new();
    for ((file, line, name), kernel) in &by_line {
        writeln!(out, "{file}:{line}: {name}")?;
        let targets = elements(&kernel["targets"]);
        if targets.is_empty() {
            writeln!(out, "    waits for the device link, since it uses another file's device code")?;
        }
        for target in targets {
            writeln!(out, "    {}", format!("{:8} {}", text(&target["arch"]), usage(target)).trim_end())?;
        }
        for reason in elements(&kernel["missing"]) {
            writeln!(out, "    missing: {}", text(reason))?;
        }
    }
    writeln!(out, "{} kernel{}", by_line.len(), if by_line.len() == 1 { "" } else { "s" })?;
    Ok(out)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn usage(target: &Value) -> String {
    let Some(shared) = target["shared"].as_u64() else { return String::new() };
    let registers = match elements(&target["registers"]) {
        [vector, scalar] => format!("{vector} vector and {scalar} scalar registers"),
        _ => "registers chosen by the driver".into(),
    };
    format!("{registers}, {shared} bytes of shared memory")
}

fn read_file(path: &Path, kernels: &mut Vec<Value>) -> Result<()> {
    let bytes = tools::read(path)?;
    if !bytes.starts_with(b"!<arch>\n") && !bytes.starts_with(b"!<thin>\n") {
        return read_object(&bytes, kernels);
    }
    for member in ArchiveFile::parse(&*bytes).context("the archive is damaged")?.members() {
        let member = member.context("the archive is damaged")?;
        let name = String::from_utf8_lossy(member.name());
        let contents = match member.is_thin() {
            true => tools::read(&path.with_file_name(&*name))?,
            false => member.data(&*bytes).context("the archive is damaged")?.to_vec(),
        };
        if contents.starts_with(&object::elf::ELFMAG) {
            read_object(&contents, kernels).with_context(|| format!("in its member `{name}`"))?;
        }
    }
    Ok(())
}

fn read_object(bytes: &[u8], kernels: &mut Vec<Value>) -> Result<()> {
    if !bytes.starts_with(&object::elf::ELFMAG) {
        bail!("it is not a program, a library or an object file");
    }
    let file = object::File::parse(bytes).context("it is damaged or cut short")?;
    ensure!(file.sections().next().is_some(), "its section headers have been removed");
    for section in file.sections().filter(|section| section.name() == Ok(CATALOGUE_SECTION)) {
        for blob in blob::split(section.data().context("it is damaged or cut short")?)? {
            kernels
                .extend(serde_json::from_str::<Vec<Value>>(&blob.text()?).context("its list of kernels is damaged")?);
        }
    }
    Ok(())
}

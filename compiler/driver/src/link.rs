//! The final link, and the device link within it.
//!
//! Only the linker knows which archive members count. So ompc links once, reads the IR that ended up in the
//! output, and links again only if some kernel was waiting for another file's device code.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use object::{Object, ObjectSection, ReadCache};
use ompc_runtime_embed::{LINK_LIBRARIES, RUNTIME, SANITIZER};

use crate::build::Session;
use crate::device::DeviceUnit;
use crate::flags::{Flags, Language};
use crate::{blob, report};

pub fn link(session: &Session, inputs: &[OsString], work: &Path) -> Result<()> {
    let output = session.flags.output.as_deref().unwrap_or(Path::new("a.out"));
    host_link(session, inputs, &[], output)?;
    if session.flags.has("-r") || !output.is_file() {
        return Ok(());
    }
    let finish = device_link(session.flags, output, work).and_then(|objects| match objects[..] {
        [] => Ok(()),
        _ => host_link(session, inputs, &objects, output),
    });
    finish.inspect_err(|_| drop(std::fs::remove_file(output)))
}

fn host_link(session: &Session, inputs: &[OsString], device_objects: &[PathBuf], output: &Path) -> Result<()> {
    let flags = session.flags;
    let has = |language| flags.driver == language || flags.sources().any(|source| source.language == language);
    let language =
        [Language::Fortran, Language::Cxx].into_iter().find(|&language| has(language)).unwrap_or(Language::C);
    let (compiler, mut command) = session.host_command(language)?;
    command.args(device_objects).args(inputs).arg("-o").arg(output);
    if language == Language::Fortran && has(Language::Cxx) {
        command.arg("-lstdc++");
    }
    let runtime = if flags.sanitize { &SANITIZER } else { &RUNTIME };
    if flags.sanitize && !flags.has("-r") {
        // Its exit status and its report of leaks count even where no code calls it.
        command.args(crate::sanitize::LINK_LIBRARIES).arg("-Wl,--undefined=ompc_sanitizer_access");
    }
    if flags.has("-shared") {
        let folder = session.support.shared_runtime(runtime)?;
        command.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(&folder).arg("-Wl,--push-state,--as-needed");
        command.arg(folder.join("libompc_runtime.so")).arg("-Wl,--pop-state").args(LINK_LIBRARIES);
    } else if !flags.has("-r") {
        command
            .arg(session.support.static_runtime(runtime)?)
            .args(LINK_LIBRARIES)
            .arg("-Wl,--export-dynamic-symbol=ompc_*");
    }
    compiler.run(&mut command)
}

/// Objects that hold the kernels which the linked program still lacks.
fn device_link(flags: &Flags, program: &Path, work: &Path) -> Result<Vec<PathBuf>> {
    let file = ReadCache::new(std::fs::File::open(program)?);
    let parsed = object::File::parse(&file).ok();
    let section = parsed.as_ref().and_then(|parsed| parsed.section_by_name(ompc_host::IR_SECTION));
    let blobs = blob::split(section.map(|section| section.data()).transpose()?.unwrap_or_default())?;
    if !blobs.iter().any(|blob| blob.needs_link) {
        return Ok(Vec::new());
    }
    // Each kernel is compiled as its own file asked; files that agree are compiled together.
    let mut groups: Vec<(Vec<String>, Vec<String>)> = Vec::new();
    let mut modules = Vec::new();
    for blob in &blobs {
        let (module, arguments) = blob.decode()?;
        let waiting = if blob.needs_link { ompc_backend::needs_link(&module) } else { Vec::new() };
        let names = waiting.into_iter().map(|kernel| module.functions[kernel].name.clone());
        match groups.iter_mut().find(|(known, _)| *known == arguments) {
            Some((_, kernels)) => kernels.extend(names),
            None => groups.push((arguments, names.collect())),
        }
        modules.push(module);
    }
    let module = ompc_backend::link(modules).map_err(|error| report::backend_failure(flags, error))?;
    let mut objects = Vec::new();
    for (index, (arguments, names)) in groups.into_iter().filter(|(_, names)| !names.is_empty()).enumerate() {
        let recorded = Flags::parse(flags.driver, arguments.into_iter().map(OsString::from).collect())?;
        let recorded = Flags { messages: flags.messages.clone(), ..recorded };
        let kernels: Vec<_> =
            module.functions.iter().filter(|(_, function)| names.contains(&function.name)).map(|(id, _)| id).collect();
        let name = format!("device-link-{index}");
        std::fs::create_dir(work.join(&name))?;
        objects.extend(DeviceUnit::of_kernels(&recorded, &name, &module, &kernels)?.objects(&work.join(&name))?);
    }
    Ok(objects)
}

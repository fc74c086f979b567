//! The final link, and the device link within it.
//!
//! Only the linker knows which archive members count. So ompc links once, reads the IR that ended up in the
//! output, and links again only if some kernel was waiting for another file's device code.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use object::{Object, ObjectSection, ObjectSymbol, ReadCache};
use ompc_ir::Module;
use ompc_runtime_embed::{LINK_LIBRARIES, RUNTIME, SANITIZER};

use crate::build::Session;
use crate::compile::join_objects;
use crate::device::DeviceUnit;
use crate::flags::{Flags, Language};
use crate::tools::{self, Tool};
use crate::{blob, report};

pub fn link(session: &Session, inputs: &[OsString], work: &Path) -> Result<()> {
    let output = session.flags.output.as_deref().unwrap_or(Path::new("a.out"));
    let draft = work.join("linked").join(output.file_name().unwrap_or("a.out".as_ref()));
    std::fs::create_dir(work.join("linked"))?;
    let (compiler, mut command) = link_command(session, inputs, &draft)?;
    compiler.run(&mut command)?;
    // A probe such as `-Wl,--version` writes nothing.
    if !draft.is_file() {
        return Ok(());
    }
    let objects = if session.flags.has("-r") { Vec::new() } else { device_objects(session, inputs, &draft, work)? };
    if !objects.is_empty() {
        compiler.run(&mut link_command(session, &[&objects, inputs].concat(), &draft)?.1)?;
    }
    tools::publish(&draft, output)
}

/// `--device-link`: writes one object, which another linker must be given along with the inputs.
pub fn link_device_code(session: &Session, inputs: &[OsString], work: &Path) -> Result<()> {
    let (inputs, draft) = ([inputs, &["-Wl,--unresolved-symbols=ignore-all".into()]].concat(), work.join("trial"));
    let (compiler, mut command) = link_command(session, &inputs, &draft)?;
    compiler.run(&mut command)?;
    let mut objects = device_objects(session, &inputs, &draft, work)?;
    if objects.is_empty() {
        objects.push(references(&[], work)?);
    }
    let output = session.flags.output.as_deref().unwrap_or(Path::new("device-link.o"));
    tools::publish(&join_objects(objects.into_iter(), &work.join("device-link.o"))?, output)
}

/// What any link of ompc's objects needs after them.
pub fn runtime_flags(session: &Session) -> Result<Vec<String>> {
    let (flags, mut added) = (session.flags, Vec::<String>::new());
    let runtime = if flags.sanitize { &SANITIZER } else { &RUNTIME };
    if flags.sanitize {
        // Its exit status and its report of leaks count even where no code calls it.
        added.extend(
            crate::sanitize::LINK_LIBRARIES
                .iter()
                .chain(&["-Wl,--undefined=ompc_sanitizer_access"])
                .map(|&flag| flag.into()),
        );
    }
    let hides_symbols =
        flags.linker_texts().any(|flag| flag.contains("-version-script") || flag.contains("-exclude-libs"));
    if flags.has("-shared") && hides_symbols {
        let folder = session.support.shared_runtime(runtime)?.display().to_string();
        let library = format!("{folder}/libompc_runtime.so");
        added.extend(
            ["-Xlinker", "-rpath", "-Xlinker", &folder, "-Wl,--push-state,--as-needed", &library, "-Wl,--pop-state"]
                .map(String::from),
        );
    } else {
        added.push(session.support.static_runtime(runtime)?.display().to_string());
        added.push("-Wl,--export-dynamic-symbol=ompc_*".into());
    }
    // The runtime keeps pointers into each library that has registered with it.
    added.extend(flags.has("-shared").then(|| "-Wl,-z,nodelete".into()));
    Ok(added.into_iter().chain(LINK_LIBRARIES.iter().map(|&flag| flag.into())).collect())
}

/// The same, on one line for a build tool to keep.
pub fn lasting_runtime_flags(session: &Session) -> Result<String> {
    ensure!(session.support.is_lasting(), "the runtime library needs a folder that can be written: set OMPC_CACHE_DIR");
    Ok(runtime_flags(session)?.iter().map(|flag| flag.replace(' ', "\\ ")).collect::<Vec<_>>().join(" "))
}

fn link_command(session: &Session, inputs: &[OsString], output: &Path) -> Result<(Tool, Command)> {
    let flags = session.flags;
    let has = |language| flags.driver == language || flags.sources().any(|source| source.language == language);
    let language =
        [Language::Fortran, Language::Cxx].into_iter().find(|&language| has(language)).unwrap_or(Language::C);
    let (compiler, mut command) = session.host_command(language)?;
    command.args(inputs).arg("-o").arg(output);
    if language == Language::Fortran && has(Language::Cxx) {
        command.arg("-lstdc++");
    }
    if !flags.has("-r") {
        command.args(runtime_flags(session)?);
    }
    Ok((compiler, command))
}

/// A linked file's IR section, and the fingerprints that it exports.
fn device_code_of(path: &Path) -> Result<(Vec<u8>, Vec<String>)> {
    let file = ReadCache::new(std::fs::File::open(path)?);
    let Ok(parsed) = object::File::parse(&file) else { return Ok(Default::default()) };
    let Some(section) = parsed.section_by_name(ompc_host::IR_SECTION) else { return Ok(Default::default()) };
    let exported =
        parsed.dynamic_symbols().filter(|symbol| !symbol.is_undefined()).filter_map(|symbol| symbol.name().ok());
    Ok((section.data()?.to_vec(), exported.filter(|name| name.starts_with("ompc_")).map(String::from).collect()))
}

/// The device procedures of the shared libraries in a link, and the fingerprints of their objects.
fn shared_device_code(session: &Session, inputs: &[OsString], work: &Path) -> Result<(Vec<Module>, Vec<String>)> {
    let (compiler, mut command) = link_command(session, inputs, &work.join("traced"))?;
    let trace = ompc_source::decode(&compiler.output(command.arg("-Wl,--trace"))?);
    let (mut modules, mut fingerprints) = (Vec::new(), Vec::new());
    for library in trace
        .lines()
        .filter(|line| line.ends_with(".so") || line.contains(".so."))
        .map(tools::path_of)
        .filter(|path| path.is_file())
    {
        let (section, exported) = device_code_of(&library)?;
        for blob in blob::split(&section)? {
            if exported.contains(&blob.fingerprint()) && !fingerprints.contains(&blob.fingerprint()) {
                fingerprints.push(blob.fingerprint());
                modules.push(blob.decode()?.0);
            }
        }
    }
    Ok((modules, fingerprints))
}

/// An object that needs these symbols when it is loaded.
fn references(symbols: &[String], work: &Path) -> Result<OsString> {
    let (source, object, assembler) = (work.join("references.s"), work.join("references.o"), tools::binutil("as"));
    let words: String = symbols.iter().map(|symbol| format!(".quad {symbol}\n")).collect();
    tools::write(&source, format!(".section .data.ompc_references, \"awR\"\n.balign 8\n{words}").as_bytes())?;
    assembler.run(assembler.command().arg("--noexecstack").arg(source).arg("-o").arg(&object)).map(|()| object.into())
}

/// Objects that hold the kernels which the linked program still lacks.
fn device_objects(session: &Session, inputs: &[OsString], program: &Path, work: &Path) -> Result<Vec<OsString>> {
    let (flags, (section, _)) = (session.flags, device_code_of(program)?);
    let blobs = blob::split(&section)?;
    if !blobs.iter().any(|blob| blob.needs_link) {
        return Ok(Vec::new());
    }
    // Each kernel is compiled as its own file asked; files that agree are compiled together.
    let mut groups: Vec<(Vec<String>, Vec<String>)> = Vec::new();
    let (mut modules, mut objects) = (Vec::new(), Vec::new());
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
    let merge = |modules| ompc_backend::link(modules).map_err(|error| report::backend_failure(flags, error));
    let mut module = merge(modules)?;
    if !ompc_backend::needs_link(&module).is_empty() {
        let (shared, fingerprints) = shared_device_code(session, inputs, work)?;
        module = merge([vec![module], shared].concat())?;
        objects.push(references(&fingerprints, work)?);
    }
    for (index, (arguments, names)) in groups.into_iter().filter(|(_, names)| !names.is_empty()).enumerate() {
        let arguments = arguments.iter().map(String::as_str).chain(flags.prefix_maps());
        let recorded = Flags::parse(flags.driver, arguments.map(OsString::from).collect())?;
        let recorded = Flags { messages: flags.messages.clone(), ..recorded };
        let kernels: Vec<_> =
            module.functions.iter().filter(|(_, function)| names.contains(&function.name)).map(|(id, _)| id).collect();
        let name = format!("device-link-{index}");
        std::fs::create_dir(work.join(&name))?;
        objects.extend(DeviceUnit::of_kernels(&recorded, &name, &module, &kernels)?.objects(&work.join(&name))?);
    }
    Ok(objects)
}

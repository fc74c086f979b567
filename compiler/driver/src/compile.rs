//! One source file to one object file, or to whatever `--emit` asks for.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use ompc_ir::{Module, Storage};
use ompc_source::encode;

use crate::build::{Session, source_arguments};
use crate::dependencies::Rule;
use crate::device::DeviceUnit;
use crate::flags::{Emit, Flags, Language, Source, Stage};
use crate::front::{Offload, Translation, translate};
use crate::redirect::{self, finish_host_object};
use crate::{assembly, report, sanitize, tools};

/// `work` is an empty folder for this file alone.
pub fn compile(session: &Session, source: &Source, output: &Path, work: &Path) -> Result<()> {
    let (flags, object) = (session.flags, work.join("host.o"));
    if source.stated.as_deref() == Some("assembler") {
        let (compiler, mut command) = session.host_command(Language::C)?;
        compiler.run(command.arg("-c").arg(&source.path).arg("-o").arg(&object))?;
        finish_host_object(session, &object, work)?;
        let device = assembly::device_object(&tools::read(&source.path)?)?;
        tools::write(&work.join("device.o"), &device)?;
        let parts = [object].into_iter().chain((!device.is_empty()).then(|| work.join("device.o")));
        return tools::publish(&join_objects(parts.map(OsString::from), &work.join("whole.o"))?, output);
    }
    match (translate(session, source)?, flags.stage) {
        (Translation::HostOnly { text }, Stage::Emit(Emit::Host)) => tools::write(output, &encode(&text)),
        (Translation::HostOnly { .. }, Stage::Emit(_)) => bail!("`{}` has no device code", source.path.display()),
        (Translation::HostOnly { text }, _) => pass_through(session, source, &text, output, work),
        (Translation::Offload(offload), Stage::Emit(kind)) => {
            tools::write(output, &emit(session, source, &offload, kind)?)
        }
        (Translation::Offload(_), Stage::Dependencies) => Ok(()),
        (Translation::Offload(offload), Stage::Check | Stage::Syntax) => {
            compile_host(session, source, &offload, &object)
        }
        (Translation::Offload(offload), stage) => {
            let is_assembly = matches!(stage, Stage::Assembly);
            let (host, device) = std::thread::scope(|scope| {
                let host = scope.spawn(|| {
                    compile_host(session, source, &offload, &object)?;
                    if is_assembly { Ok(()) } else { finish_host_object(session, &object, work) }
                });
                let device =
                    DeviceUnit::of_source(flags, &source.path, &offload.lowered).and_then(|unit| unit.objects(work));
                (host.join().unwrap_or_else(|_| Err(anyhow!("the host compiler's thread failed"))), device)
            });
            let device =
                host.and(device)?.into_iter().chain(device_imports(&offload.lowered.module).map(OsString::from));
            let whole = join_objects(
                (!is_assembly).then(|| object.clone().into()).into_iter().chain(device),
                &work.join("whole.o"),
            )?;
            match is_assembly {
                true => tools::write(output, &assembly::join(tools::read(&object)?, &tools::read(&whole)?)),
                false => tools::publish(&whole, output),
            }
        }
    }
}

/// Compiles a file with no device directive.
fn pass_through(session: &Session, source: &Source, text: &str, output: &Path, work: &Path) -> Result<()> {
    let (flags, draft) = (session.flags, work.join("host.o"));
    let (compiler, mut command) = session.host_command(source.language)?;
    // Preprocessing has written the rule for other languages.
    let rule = Rule::wanted(flags, source).filter(|_| source.language == Language::Fortran);
    if matches!(flags.stage, Stage::Dependencies) && rule.is_none() {
        return Ok(());
    }
    command.args(rule.iter().flat_map(|rule| rule.host_flags(flags, &session.draft_rule())));
    // Calls cannot be renamed inside LTO's bytecode.
    let may_call_routines = redirect::may_be_needed(text, source.language, flags.openacc);
    command.args(may_call_routines.then_some("-fno-lto"));
    // Standard input has been read already.
    if source.path == Path::new("-") {
        tools::write(&work.join("input"), &encode(text))?;
        command.args(source_arguments(&Source { path: work.join("input"), ..source.clone() }));
    } else {
        command.args(source_arguments(source));
    }
    compiler.run(command.args(stage_flags(flags, source, &draft)))?;
    rule.map_or(Ok(()), |rule| rule.publish(session, &session.draft_rule()))?;
    match flags.stage {
        Stage::Check | Stage::Syntax | Stage::Dependencies => Ok(()),
        Stage::Assembly if may_call_routines => tools::write(output, &assembly::join(tools::read(&draft)?, &[])),
        Stage::Assembly => tools::publish(&draft, output),
        _ if !may_call_routines && !flags.sanitize => tools::publish(&draft, output),
        _ => finish_host_object(session, &draft, work).and_then(|()| tools::publish(&draft, output)),
    }
}

/// Makes the host compiler write `draft`, with any side files, such as gcov's, named after the real output.
fn stage_flags(flags: &Flags, source: &Source, draft: &Path) -> Vec<OsString> {
    let mut added: Vec<OsString> = match flags.stage {
        Stage::Dependencies => return Vec::new(),
        Stage::Check | Stage::Syntax => return vec!["-fsyntax-only".into()],
        Stage::Assembly => vec!["-S".into()],
        _ => {
            sanitize::host_flags(flags, source.language).into_iter().chain(["-c".into()]).map(OsString::from).collect()
        }
    };
    let named = flags.output.clone().filter(|_| !matches!(flags.stage, Stage::Link | Stage::DeviceLink));
    let stem = named.unwrap_or(source.path.file_name().unwrap_or_default().into()).with_extension("");
    // LTO names its sections by chance otherwise.
    let seed = format!("-frandom-seed={}", source.path.display());
    added.extend(flags.host_texts().any(|flag| flag.starts_with("-flto")).then(|| seed.into()));
    added.extend(["-dumpdir".into(), "".into(), "-dumpbase".into(), stem.into(), "-o".into(), draft.into()]);
    added
}

pub fn join_objects(arguments: impl Iterator<Item = OsString>, whole: &Path) -> Result<PathBuf> {
    let linker = tools::binutil("ld");
    linker
        .run(linker.command().args(["-r", "-z", "noexecstack", "-o"]).arg(whole).args(arguments))
        .map(|()| whole.into())
}

/// Makes the object ask for what only its device code uses, so that the linker takes those archive members.
fn device_imports(module: &Module) -> impl Iterator<Item = String> {
    let functions = module.functions.values().filter(|function| function.body.is_none()).map(|function| &function.name);
    let globals =
        module.globals.values().filter(|global| global.storage == Storage::External).map(|global| &global.name);
    functions.chain(globals).map(|name| format!("--undefined={name}"))
}

pub fn compile_host(session: &Session, source: &Source, offload: &Offload, object: &Path) -> Result<()> {
    let rewritten = object.with_file_name("host");
    tools::write(&rewritten, &encode(&offload.host_source))?;
    let (compiler, mut command) = session.host_command(source.language)?;
    // The rewritten source's own name would differ from run to run.
    command.arg(format!("-ffile-prefix-map={}={}", rewritten.display(), source.path.display()));
    // LTO objects do not survive being joined with the device code.
    compiler.run(command.arg("-fno-lto").args(&offload.host_flags).arg(rewritten).args(stage_flags(
        session.flags,
        source,
        object,
    )))
}

fn emit(session: &Session, source: &Source, offload: &Offload, kind: Emit) -> Result<Vec<u8>> {
    let (flags, module) = (session.flags, &offload.lowered.module);
    Ok(match kind {
        Emit::Ir => ompc_ir::print(module).into_bytes(),
        Emit::Host => encode(&offload.host_source),
        Emit::Glue => DeviceUnit::of_source(flags, &source.path, &offload.lowered)?.glue().into_bytes(),
        Emit::Device(listing) => {
            ompc_backend::listing(module, &crate::device::kernels(module), listing, &flags.device_options()?)
                .map_err(|error| report::backend_failure(flags, error))?
        }
    })
}

//! One source file to one object file, or to whatever `--emit` asks for.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use object::{Object, ObjectSymbol};
use ompc_abi::routines::{C_ROUTINES, FORTRAN_ROUTINES};
use ompc_ir::{Module, Storage};
use ompc_source::encode;

use crate::build::{Session, source_arguments};
use crate::device::DeviceUnit;
use crate::flags::{Emit, Source, Stage};
use crate::front::{Offload, Translation, translate};
use crate::{report, sanitize, tools};

/// `work` is an empty folder for this file alone.
pub fn compile(session: &Session, source: &Source, output: &Path, work: &Path) -> Result<()> {
    let flags = session.flags;
    let object = work.join("host.o");
    match (translate(session, source, output)?, flags.stage) {
        (Translation::HostOnly { text }, Stage::Emit(Emit::Host)) => tools::write(output, &encode(&text)),
        (Translation::HostOnly { .. }, Stage::Emit(_)) => bail!("`{}` has no device code", source.path.display()),
        (Translation::HostOnly { text }, stage) => {
            let (compiler, mut command) = session.host_command(source.language)?;
            // Calls of device routines cannot be renamed inside LTO's bytecode.
            command.args(text.to_ascii_lowercase().contains("omp_").then_some("-fno-lto"));
            // Standard input has been read already.
            if source.path == Path::new("-") {
                tools::write(&work.join("input"), &encode(&text))?;
                command.args(source_arguments(&Source { path: work.join("input"), ..source.clone() }));
            } else {
                command.args(source_arguments(source));
            }
            match stage {
                Stage::Check => compiler.run(command.arg("-fsyntax-only")),
                Stage::Assembly => compiler.run(command.args(["-S", "-o"]).arg(output)),
                _ => {
                    command.args(sanitize::host_flags(flags, source.language));
                    compiler.run(command.args(["-c", "-o"]).arg(output))?;
                    finish_host_object(session, output, work)
                }
            }
        }
        (Translation::Offload(offload), Stage::Emit(kind)) => {
            tools::write(output, &emit(session, source, &offload, kind)?)
        }
        (Translation::Offload(offload), Stage::Check) => compile_host(session, source, &offload, &object),
        (Translation::Offload(_), Stage::Assembly) => {
            bail!(
                "`-S` cannot hold the device code of `{}`; use `-c`, or `--emit` to look at it",
                source.path.display()
            )
        }
        (Translation::Offload(offload), _) => {
            let (host, device) = std::thread::scope(|scope| {
                let host = scope.spawn(|| {
                    compile_host(session, source, &offload, &object)
                        .and_then(|()| finish_host_object(session, &object, work))
                });
                let device =
                    DeviceUnit::of_source(flags, &source.path, &offload.lowered).and_then(|unit| unit.objects(work));
                (host.join().unwrap_or_else(|_| Err(anyhow!("the host compiler's thread failed"))), device)
            });
            let (linker, whole) = (tools::binutil("ld"), work.join("whole.o"));
            linker.run(
                linker
                    .command()
                    .args(["-r", "-z", "noexecstack", "-o"])
                    .arg(&whole)
                    .arg(&object)
                    .args(device_imports(&offload.lowered.module))
                    .args(host.and(device)?),
            )?;
            tools::write(output, &tools::read(&whole)?)
        }
    }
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
    command.args(sanitize::host_flags(session.flags, source.language));
    // LTO objects do not survive being joined with the device code.
    compiler.run(command.arg("-fno-lto").args(&offload.host_flags).arg(rewritten).args(["-c", "-o"]).arg(object))
}

fn finish_host_object(session: &Session, path: &Path, work: &Path) -> Result<()> {
    redirect_device_routines(path)?;
    if session.flags.sanitize {
        sanitize::add_stubs(path, work).inspect_err(|_| drop(std::fs::remove_file(path)))?;
    }
    Ok(())
}

/// Points calls of `omp_get_num_devices` and its kin at ompc's runtime, whatever the link order.
fn redirect_device_routines(path: &Path) -> Result<()> {
    let bytes = tools::read(path)?;
    let Ok(object) = object::File::parse(&*bytes) else { return Ok(()) };
    let undefined = object
        .symbols()
        .filter(|symbol| symbol.is_undefined())
        .filter_map(|symbol| symbol.name().ok()?.strip_prefix("omp_"));
    let ours = undefined.filter(|name| C_ROUTINES.contains(name) || FORTRAN_ROUTINES.contains(name));
    let renames: Vec<String> = ours.map(|name| format!("--redefine-sym=omp_{name}=ompc_{name}")).collect();
    if renames.is_empty() {
        return Ok(());
    }
    let objcopy = tools::binutil("objcopy");
    objcopy.run(objcopy.command().args(renames).arg(path)).inspect_err(|_| drop(std::fs::remove_file(path)))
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

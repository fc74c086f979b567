//! The compiler's part of the collectives: the header, the Fortran module and the reduction kernels.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use ompc_ir::stable_hash;

use crate::build::Session;
use crate::compile::join_objects;
use crate::tools;

pub const HEADER: &str = include_str!("../include/ompx.h");
const MODULE: &str = include_str!("../include/ompx.f90");
const REDUCTIONS: &str = include_str!("../include/ompx_reductions.c");

/// Each collective's buffers, and its arguments after the count.
const COLLECTIVES: [(&str, &str, &str); 8] = [
    ("broadcast", "buffer", "type, root, group"),
    ("scatter", "send, recv", "type, root, group"),
    ("gather", "send, recv", "type, root, group"),
    ("reduce", "send, recv", "type, op, root, group"),
    ("allreduce", "send, recv", "type, op, group"),
    ("reduce_scatter", "send, recv", "type, op, group"),
    ("allgather", "send, recv", "type, group"),
    ("alltoall", "send, recv", "type, group"),
];

/// A buffer may have any type and rank, and a count either kind of integer.
pub fn fortran_module() -> String {
    let mut text = String::new();
    for (name, buffers, rest) in COLLECTIVES {
        let mapped = format!("!GCC$ ATTRIBUTES NO_ARG_CHECK :: {buffers}\ntype(*), dimension(*)");
        for (form, declaration) in [("", mapped.as_str()), ("_ptr", "type(c_ptr), dimension(*), intent(in)")] {
            let _ = writeln!(text, "interface ompx_{name}{form}");
            for (width, kind) in [("", "c_int64_t"), ("_i4", "c_int")] {
                let _ = writeln!(
                    text,
                    "subroutine ompc_{name}{form}{width}({buffers}, count, {rest}) bind(c)\nimport\n\
                     {declaration} :: {buffers}\ninteger({kind}), value :: count\ninteger(c_int), value :: {rest}\n\
                     end subroutine"
                );
            }
            let _ = writeln!(text, "end interface\nprivate :: ompc_{name}{form}, ompc_{name}{form}_i4");
        }
    }
    MODULE.replace("  ! COLLECTIVES\n", &text)
}

/// Whether a file with this text, in lower case, may call a collective that needs kernels.
pub fn may_reduce(text: &str) -> bool {
    text.contains("ompx_reduce") || text.contains("ompx_allreduce")
}

pub fn is_reduction(symbol: &str) -> bool {
    symbol.starts_with("ompc_reduce") || symbol.starts_with("ompc_allreduce")
}

/// Gives an object that calls a reduction its own copy of the kernels, so that any linker can link it.
pub fn add_reductions(session: &Session, path: &Path, work: &Path) -> Result<()> {
    let (flags, compiler) = (session.flags, std::env::current_exe()?);
    let targets: String = flags.device_options()?.targets.iter().map(|target| format!("{target},")).collect();
    let mut arguments = vec![format!("--offload-arch={targets}cpu")];
    arguments.extend(flags.sanitize.then(|| "-fsanitize=offload".into()));
    let identity = format!("{arguments:?} {:?} {REDUCTIONS}", compiler.metadata()?.modified()?);
    let folder = session.support.folder(&format!("reductions-{:x}", stable_hash(identity.as_bytes())), |folder| {
        tools::write(&folder.join("ompx_reductions.c"), REDUCTIONS.as_bytes())?;
        let mut command = Command::new(&compiler);
        command.current_dir(folder).args(["-O2", "-fPIC", "-w", "-c", "ompx_reductions.c"]).args(&arguments);
        // It runs elsewhere, where a relative path would lead astray.
        command.env("OMPC_CACHE_DIR", session.support.root()).env_remove("OMPC_SAVE_IMAGES");
        ensure!(command.status()?.success(), "cannot compile the kernels of the collectives");
        let objcopy = tools::binutil("objcopy");
        objcopy.run(objcopy.command().args(["--wildcard", "--localize-symbol=*"]).arg(folder.join("ompx_reductions.o")))
    })?;
    let parts = [path.into(), folder.join("ompx_reductions.o").into()];
    Ok(std::fs::rename(join_objects(parts.into_iter(), &work.join("with-reductions.o"))?, path)?)
}

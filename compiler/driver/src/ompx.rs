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

const WIDTHS: [(&str, &str); 2] = [("", "c_int64_t"), ("_i4", "c_int")];

fn of_any_type(names: &str) -> String {
    format!("!GCC$ ATTRIBUTES NO_ARG_CHECK :: {names}\ntype(*), dimension(*) :: {names}")
}

/// Each form has the ending of its name in the runtime, and its declarations. A `result` makes them functions.
fn generic(name: &str, result: &str, arguments: &str, forms: &[(&str, String)]) -> String {
    let (mut text, kind) =
        (format!("interface ompx_{name}\n"), if result.is_empty() { "subroutine" } else { "function" });
    for (ending, declarations) in forms {
        let _ = writeln!(
            text,
            "{result} {kind} ompc_{name}{ending}({arguments}) bind(c)\nimport\n{declarations}\nend {kind}"
        );
    }
    let specifics: Vec<String> = forms.iter().map(|(ending, _)| format!("ompc_{name}{ending}")).collect();
    format!("{text}end interface\nprivate :: {}\n", specifics.join(", "))
}

/// A buffer may have any type and rank, and a count or size either kind of integer.
pub fn fortran_module() -> String {
    let counted = |count: &str, rest: &str| {
        WIDTHS.map(|(ending, kind)| (ending, format!("integer({kind}), value :: {count}\n{rest}")))
    };
    let mut text = String::new();
    for (name, buffers, rest) in COLLECTIVES {
        let pointers = format!("type(c_ptr), dimension(*), intent(in) :: {buffers}");
        for (form, declaration) in [("", of_any_type(buffers)), ("_ptr", pointers)] {
            let forms = counted("count", &format!("{declaration}\ninteger(c_int), value :: {rest}"));
            text += &generic(&format!("{name}{form}"), "", &format!("{buffers}, count, {rest}"), &forms);
        }
    }
    for name in ["symmetric_alloc", "asymmetric_alloc"] {
        text += &generic(name, "type(c_ptr)", "bytes", &counted("bytes", ""));
    }
    text += &generic("share", "", "mapped, bytes", &counted("bytes", &of_any_type("mapped")));
    let forms = [("", 0, 0), ("_i8_i4", 0, 1), ("_i4_i8", 1, 0), ("_i4", 1, 1)].map(|(ending, offset, bytes)| {
        let sizes =
            format!("integer({}), value :: offset\ninteger({}), value :: bytes", WIDTHS[offset].1, WIDTHS[bytes].1);
        (ending, format!("integer(c_int), value :: rank\n{sizes}\n{}", of_any_type("object, buffer")))
    });
    for name in ["put", "get", "put_nb", "get_nb"] {
        text += &generic(name, "", "rank, object, offset, buffer, bytes", &forms);
    }
    MODULE.replace("  ! GENERIC INTERFACES\n", &text)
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

//! Points a host object's calls of libgomp at ompc's runtime, whatever the link order.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use object::{Object, ObjectSymbol};
use ompc_abi::routines::{C_ROUTINES, FORTRAN_ROUTINES};

use crate::build::Session;
use crate::compile::join_objects;
use crate::flags::Language;
use crate::{ompx, sanitize, tools};

/// The functions of libgomp that include/waits.c has stubs for.
const WAITS: &[&str] = &["taskwait", "taskgroup_end", "barrier", "taskwait_depend", "taskwait_depend_nowait", "task"];

/// Whether a file with no device directive may call a device routine, or wait for deferred work.
pub fn may_be_needed(text: &str, language: Language, is_openacc: bool) -> bool {
    // Fortran's words may be split by blanks or lines, and its INCLUDE files are not in the text.
    let text = if language == Language::Fortran { text.to_ascii_lowercase().replace(' ', "") } else { text.into() };
    let includes = language == Language::Fortran && (text.contains("include'") || text.contains("include\""));
    let has_directives = text.contains("$omp") || text.contains("#pragma omp");
    includes
        || is_openacc && text.contains("acc_")
        || ompx::may_reduce(&text)
        || text.contains("omp_") && C_ROUTINES.iter().any(|name| text.contains(&format!("omp_{name}")))
        || has_directives && ["taskwait", "taskgroup", "barrier", "depend"].iter().any(|word| text.contains(word))
}

pub fn finish_host_object(session: &Session, path: &Path, work: &Path) -> Result<()> {
    let (bytes, sanitizes) = (tools::read(path)?, session.flags.sanitize);
    let Ok(object) = object::File::parse(&*bytes) else { return Ok(()) };
    let undefined: Vec<&str> =
        object.symbols().filter(|symbol| symbol.is_undefined()).filter_map(|symbol| symbol.name().ok()).collect();
    let named = |prefix| undefined.iter().filter_map(move |name| name.strip_prefix(prefix));
    let routines = named("omp_").filter(|name| C_ROUTINES.contains(name) || FORTRAN_ROUTINES.contains(name));
    // Under the sanitizer nothing is deferred, and it follows the waits itself.
    let waits: Vec<&str> = named("GOMP_").filter(|name| WAITS.contains(name) && !sanitizes).collect();
    let renames = routines.map(|name| format!("--redefine-sym=omp_{name}=ompc_{name}"));
    // For a file that declares them itself. Without OpenACC, a name such as `acc_init` is the program's own.
    let of_openacc = undefined
        .iter()
        .filter(|_| session.flags.openacc)
        .filter_map(|name| ompc_abi::openacc::routine(name).map(|own| format!("--redefine-sym={name}=ompc_acc_{own}")));
    let renames = renames.chain(of_openacc);
    let renames: Vec<String> =
        renames.chain(waits.iter().map(|name| format!("--redefine-sym=GOMP_{name}=ompc_stub_GOMP_{name}"))).collect();
    if !renames.is_empty() {
        let objcopy = tools::binutil("objcopy");
        objcopy.run(objcopy.command().args(renames).arg(path))?;
    }
    if !waits.is_empty() {
        let parts = [path.into(), session.support.wait_stubs()?].map(OsString::from);
        std::fs::rename(join_objects(parts.into_iter(), &work.join("waiting.o"))?, path)?;
    }
    if sanitizes {
        sanitize::add_stubs(path, work)?;
    }
    if undefined.iter().any(|name| ompx::is_reduction(name)) {
        ompx::add_reductions(session, path, work)
    } else {
        Ok(())
    }
}

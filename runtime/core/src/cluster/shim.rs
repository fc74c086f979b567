//! Compiles `shim.c` with the MPI that the job uses, keeps the result, and loads it.

use std::ffi::{CStr, c_char, c_int};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

use crate::error::{Result, bail, error};

const SOURCE: &str = include_str!("shim.c");

#[repr(C)]
#[derive(Default)]
pub struct Facts {
    pub rank: c_int,
    pub size: c_int,
    /// The lowest rank that shares memory with this one.
    pub node: c_int,
    pub has_threads: c_int,
    pub largest_tag: c_int,
    pub knows_cuda: c_int,
    pub knows_hip: c_int,
    /// The program has finalized MPI, and nothing else here is filled in.
    pub has_ended: c_int,
}

macro_rules! functions {
    ($($name:ident($($parameter:ty),*);)*) => {
        /// Addresses of data are plain numbers, since some are a device's. A handle fills part of a `u64`.
        pub struct Shim {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> c_int,)*
        }

        fn bind(library: &Library) -> std::result::Result<Shim, libloading::Error> {
            // SAFETY: each function has this type in the source that the library was made from.
            unsafe { Ok(Shim { $($name: *library.get(concat!("ompc_mpi_", stringify!($name)).as_bytes())?,)* }) }
        }
    };
}

functions! {
    start(*mut Facts, extern "C" fn());
    finish();
    explain(c_int, *mut c_char);
    send(u64, c_int, c_int, c_int, *mut u64);
    receive(u64, c_int, c_int, c_int, *mut u64);
    test(*mut u64, *mut c_int);
    probe(c_int, c_int, *mut [c_int; 2]);
    largest(*mut i64, c_int, *mut u64);
    gather(*mut u8, c_int, *mut u64);
    open_window(u64, u64, *mut u64, *mut u64);
    close_window(*mut u64);
    put(*const u64, u64, c_int, c_int, u64);
    get(*const u64, u64, c_int, c_int, u64);
    flush_local(*const u64, c_int);
    flush(*const u64, c_int);
    sync(*const u64);
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn is_loaded(symbol: &CStr) -> bool {
    // SAFETY: this only looks the name up.
    !unsafe { libc::dlsym(libc::RTLD_DEFAULT, symbol.as_ptr()) }.is_null()
}

/// Whether the MPI in the process, if there is one, is Open MPI.
fn loaded_family() -> Option<bool> {
    is_loaded(c"MPI_Init").then(|| is_loaded(c"ompi_mpi_comm_world"))
}

/// Where several are installed side by side, as on Debian, the program's own MPI or else the launcher tells which.
fn wrapper() -> Result<PathBuf> {
    let by_launcher = || variable("OMPI_COMM_WORLD_SIZE").map(|_| true).or(variable("MPI_LOCALNRANKS").map(|_| false));
    let names = match (variable("OMPC_MPICC"), loaded_family().or_else(by_launcher)) {
        (Some(named), _) if named.components().count() > 1 => return Ok(named),
        (Some(named), _) => vec![named],
        (None, Some(true)) => vec!["mpicc.openmpi".into(), "mpicc".into()],
        (None, Some(false)) => vec!["mpicc.mpich".into(), "mpicc".into()],
        (None, None) => vec!["mpicc".into()],
    };
    let folders = variable("PATH").unwrap_or_default();
    let mut paths = std::env::split_paths(&folders).flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    paths.find(|path| path.is_file()).ok_or_else(|| {
        let name = names[names.len() - 1].display();
        error!("`{name}` was not found; load the MPI module, or name its C compiler in OMPC_MPICC")
    })
}

fn compile(wrapper: &Path, output: &Path) -> std::io::Result<()> {
    let mut command = Command::new(wrapper);
    command.args(["-O2", "-w", "-shared", "-fPIC", "-x", "c", "-", "-x", "none", "-o"]).arg(output);
    let mut compiler = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
    let written = compiler.stdin.take().map_or(Ok(()), |mut input| input.write_all(SOURCE.as_bytes()));
    let status = compiler.wait()?;
    if status.success() { written } else { Err(std::io::Error::other(status.to_string())) }
}

fn built(wrapper: &Path) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    let stamp = wrapper.metadata().map(|file| (file.mtime(), file.len())).ok();
    (SOURCE, wrapper, wrapper.canonicalize().ok(), stamp, std::env::consts::ARCH).hash(&mut hasher);
    let name = format!("mpi-{:016x}.so", hasher.finish());
    // Compute nodes often cannot write to a home folder, which may have the shim all the same.
    let folder = ompc_cache::folders().find(|folder| folder.join(&name).exists() || ompc_cache::is_writable(folder));
    let folder =
        folder.ok_or_else(|| error!("there is no writable folder to keep the MPI shim in; set OMPC_CACHE_DIR"))?;
    let library = folder.join(name);
    if library.exists() {
        return Ok(library);
    }
    // Ranks start together. The lock spares all but one the work, and the rename makes it safe where there are no locks.
    let _turn = std::fs::File::create(library.with_extension("lock")).inspect(|file| _ = file.lock());
    if !library.exists() {
        let draft = ompc_cache::draft_in(&folder);
        let made = compile(wrapper, &draft).and_then(|()| std::fs::rename(&draft, &library));
        made.inspect_err(|_| _ = std::fs::remove_file(&draft))
            .map_err(|cause| error!("cannot compile the MPI shim with `{}`: {cause}", wrapper.display()))?;
    }
    Ok(library)
}

/// Also gives the compiler that made it.
pub fn load() -> Result<(Shim, PathBuf)> {
    let (wrapper, family) = (wrapper()?, loaded_family());
    let path = built(&wrapper)?;
    let unloadable = |cause| error!("cannot load the MPI shim `{}`: {cause:?}", path.display());
    // SAFETY: its initialisers are MPI's. Open MPI's plugins need its symbols to be global.
    let library = unsafe { Library::open(Some(&path), RTLD_NOW | RTLD_GLOBAL) }.map_err(unloadable)?;
    // SAFETY: this only looks the name up, in the shim and what it depends on.
    let is_open_mpi = unsafe { library.get::<*const u8>(b"ompi_mpi_comm_world") }.is_ok();
    if family.is_some_and(|family| family != is_open_mpi) {
        bail!("`{}` belongs to another MPI than the program's; set OMPC_MPICC", wrapper.display());
    }
    Ok((bind(Box::leak(Box::new(library))).map_err(unloadable)?, wrapper))
}

//! `OMPC_REMOTE=mpi`: rank 0 runs the program, and the other ranks serve it their devices and never reach `main`.

mod census;
mod channel;
mod device;
mod protocol;
mod server;

use std::ffi::c_void;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

pub use census::devices;

use crate::cluster::{Cluster, tags};
use crate::error::{Result, bail, flush_output, or_fail, say};
use crate::settings::Settings;

const SLOW_START: Duration = Duration::from_secs(20);

/// The runtime is linked after the program's objects, so their kernels have registered by then.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = at_start;

extern "C" fn at_start() {
    if std::env::var_os("OMPC_REMOTE").is_some() && is_the_copy_in_use() {
        or_fail(start());
    }
}

fn start() -> Result<()> {
    if !Settings::from_environment()?.remote {
        return Ok(());
    }
    if is_within_dlopen() {
        bail!("OMPC_REMOTE needs a program that is linked with its device code, and this one opens it with dlopen");
    }
    let cluster = join()?;
    if cluster.rank == 0 {
        return Ok(());
    }
    server::serve(cluster)?;
    cluster.finish()?;
    flush_output();
    // SAFETY: always allowed. The program never ran here, so neither should its exit handlers.
    unsafe { libc::_exit(0) }
}

/// MPI waits for ever for a rank that never starts it, and cannot tell that from a large job's slow start.
fn join() -> Result<&'static Cluster> {
    let (_joining, has_joined) = std::sync::mpsc::channel::<()>();
    _ = std::thread::Builder::new().spawn(move || {
        if has_joined.recv_timeout(SLOW_START) == Err(RecvTimeoutError::Timeout) && Cluster::running().is_none() {
            say(format_args!(
                "warning: still waiting for the other ranks to start; each must run this program, with OMPC_REMOTE=mpi"
            ));
        }
    });
    Cluster::get()
}

pub fn dismiss_servers(cluster: &Cluster) -> Result<()> {
    (1..cluster.size).filter(|_| cluster.rank == 0).try_for_each(|rank| cluster.send(&[], rank, tags::COMMANDS))
}

/// The executable or library that holds this address.
fn describe(address: *const c_void) -> libc::Dl_info {
    // SAFETY: the loader only fills in `found`.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address, &mut found);
        found
    }
}

/// Where that starts.
fn file_at(address: *const c_void) -> usize {
    describe(address).dli_fbase as usize
}

fn executable() -> usize {
    // SAFETY: always allowed.
    file_at(unsafe { libc::getauxval(libc::AT_PHDR) } as *const c_void)
}

/// The executable and each library may carry a runtime, and all use one of them.
fn is_the_copy_in_use() -> bool {
    // SAFETY: this only looks the name up.
    let used = unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"ompc_register".as_ptr()) };
    used.is_null() || file_at(used) == file_at(at_start as *const c_void)
}

/// `dlopen` holds the loader's lock while it runs initialisers, so no other thread could load a driver.
fn is_within_dlopen() -> bool {
    if executable() == file_at(at_start as *const c_void) {
        return false;
    }
    let (sender, answer) = std::sync::mpsc::channel();
    let asked = std::thread::Builder::new().spawn(move || sender.send(file_at(at_start as *const c_void)));
    asked.is_ok() && answer.recv_timeout(Duration::from_secs(5)).is_err()
}

//! Temporary folders, and outputs that appear whole or not at all, even if a signal ends the run.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tempfile::TempDir;

/// The folders to remove on a signal. It is also held while an output is put in place.
static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn folders() -> MutexGuard<'static, Vec<PathBuf>> {
    FOLDERS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn clean_up_on_signals() {
    // One that is ignored, as under nohup, stays so.
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok()).unwrap_or(0);
    let heeded = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|signal| ignored >> (signal - 1) & 1 == 0);
    let Ok(mut signals) = signal_hook::iterator::Signals::new(heeded) else { return };
    _ = std::thread::Builder::new().spawn(move || {
        for signal in &mut signals {
            let folders = folders();
            folders.iter().for_each(|folder| _ = std::fs::remove_dir_all(folder));
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
}

pub fn temporary_folder() -> Result<TempDir> {
    let mut folders = folders();
    let builder = tempfile::Builder::new().prefix("ompc-").permissions(PermissionsExt::from_mode(0o700)).tempdir();
    builder.inspect(|folder| folders.push(folder.path().into())).context("cannot make a temporary folder")
}

pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with_mode(path, bytes, 0o666)
}

/// Puts a copy of `draft` at `path`.
pub fn publish(draft: &Path, path: &Path) -> Result<()> {
    let is_program = draft.metadata()?.permissions().mode() & 0o100 != 0;
    write_with_mode(path, &crate::tools::read(draft)?, if is_program { 0o777 } else { 0o666 })
}

fn write_with_mode(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let attempt = || -> std::io::Result<()> {
        if path == Path::new("-") {
            return std::io::stdout().write_all(bytes);
        }
        if path.metadata().is_ok_and(|existing| !existing.is_file())
            || path.starts_with("/dev")
            || path.starts_with("/proc")
        {
            return std::fs::write(path, bytes);
        }
        let _uninterrupted = folders();
        let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut file = tempfile::Builder::new()
            .prefix(".ompc-")
            .permissions(PermissionsExt::from_mode(mode))
            .tempfile_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    attempt().with_context(|| format!("cannot write `{}`", path.display()))
}

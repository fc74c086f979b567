//! Where ompc's cache is. The driver unpacks its runtime there, and a running program keeps its MPI shim there.

use std::fs::{DirBuilder, File};
use std::hash::{BuildHasher, RandomState};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

/// The folders that the environment offers, the best first. One that is missing is made, for its owner alone.
pub fn folders() -> impl Iterator<Item = PathBuf> {
    let under = |(variable, rest): (&str, &str)| {
        let named = PathBuf::from(std::env::var_os(variable).filter(|path| !path.is_empty())?);
        let folder: PathBuf = std::path::absolute(named.join(rest)).ok()?.components().collect();
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok().map(|()| folder)
    };
    [("OMPC_CACHE_DIR", ""), ("XDG_CACHE_HOME", "ompc"), ("HOME", ".cache/ompc")].into_iter().filter_map(under)
}

/// A path in the folder that no other process uses, even one on another machine.
pub fn draft_in(folder: &Path) -> PathBuf {
    folder.join(format!(".draft-{:x}", RandomState::new().hash_one(std::process::id())))
}

pub fn is_writable(folder: &Path) -> bool {
    let probe = draft_in(folder);
    File::create_new(&probe).and_then(|_| std::fs::remove_file(&probe)).is_ok()
}

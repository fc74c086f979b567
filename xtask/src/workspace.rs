//! Where the workspace is, and building parts of it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};

use crate::process;

static EVERYTHING_IS_BUILT: AtomicBool = AtomicBool::new(false);

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap_or(Path::new("."))
}

pub fn cargo() -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    // `cargo run` describes xtask in these, and a build script that watches one would run again for nothing.
    let describes_xtask = |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(describes_xtask)) {
        cargo.env_remove(name);
    }
    cargo.current_dir(root());
    cargo
}

/// Cargo's target folder, wherever it is configured to be: this program is in it.
pub fn target_dir() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.ancestors().nth(2).context("xtask is not in a target folder")?.to_owned())
}

/// With the features that the tests use, so that nothing is built twice.
pub fn build_everything() -> Result<()> {
    process::run(cargo().args(["build", "--workspace", "--all-targets"]))?;
    EVERYTHING_IS_BUILT.store(true, Ordering::Relaxed);
    Ok(())
}

/// Gives the folder that holds the package's binaries and libraries.
pub fn build(package: &str) -> Result<PathBuf> {
    if !EVERYTHING_IS_BUILT.load(Ordering::Relaxed) {
        process::run(cargo().args(["build", "--quiet", "--package", package]))?;
    }
    Ok(target_dir()?.join("debug"))
}

//! `cargo xtask dist`: a tarball to unpack under any prefix.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::{process, workspace};

const GENERATED: &[(&str, &[&str])] = &[
    ("share/man/man1/ompc.1", &["man"]),
    ("share/bash-completion/completions/ompc", &["completions", "bash"]),
    ("share/zsh/site-functions/_ompc", &["completions", "zsh"]),
    ("share/fish/vendor_completions.d/ompc.fish", &["completions", "fish"]),
];

pub fn run() -> Result<bool> {
    process::run(workspace::cargo().args(["build", "--release", "--locked", "--package", "ompc", "--bin", "ompc"]))?;
    let target = workspace::target_dir()?;
    println!("{}", pack(&target.join("release/ompc"), workspace::root(), &target.join("dist"))?.display());
    Ok(true)
}

/// Writes the tarball into `folder`, with the documents of `checkout`.
pub fn pack(ompc: &Path, checkout: &Path, folder: &Path) -> Result<PathBuf> {
    let (name, work) =
        (format!("ompc-{}-{}-linux", env!("CARGO_PKG_VERSION"), std::env::consts::ARCH), tempfile::tempdir()?);
    let place = |path: &str| {
        let path = work.path().join(&name).join(path);
        path.parent().map_or(Ok(()), fs::create_dir_all).map(|()| path)
    };
    fs::copy(ompc, place("bin/ompc")?)?;
    for other in ["ompfc", "ompcxx"] {
        symlink("ompc", place(&format!("bin/{other}"))?)?;
        symlink("ompc.1", place(&format!("share/man/man1/{other}.1"))?)?;
        symlink("ompc", place(&format!("share/bash-completion/completions/{other}"))?)?;
    }
    for (path, arguments) in GENERATED {
        let output = Command::new(ompc).args(*arguments).output()?;
        ensure!(output.status.success(), "`ompc {}` failed", arguments.join(" "));
        fs::write(place(path)?, output.stdout)?;
    }
    let documents = ["README.md", "LICENSE", "docs", "examples"].map(|name| checkout.join(name));
    process::run(
        Command::new("cp").arg("-R").args(documents).arg(place("share/doc/ompc/README.md")?.with_file_name("")),
    )?;
    fs::create_dir_all(folder)?;
    let (tarball, mut tar) = (folder.join(format!("{name}.tar.gz")), Command::new("tar"));
    tar.args(["--sort=name", "--owner=0", "--group=0", "--exclude=target", "-czf"])
        .arg(&tarball)
        .arg("-C")
        .arg(work.path());
    process::run(tar.arg(name)).map(|()| tarball)
}

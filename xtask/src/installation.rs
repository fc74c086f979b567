//! Tests that an installed ompc needs no checkout, and its programs no ompc.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::{dist, process, workspace};

fn shell(folder: &Path, script: &str) -> Result<()> {
    process::run(Command::new("sh").args(["-ec", script]).current_dir(folder).env("ROOT", workspace::root()))
}

pub fn test() -> Result<()> {
    let work = tempfile::tempdir()?;
    let work = work.path();
    shell(
        work,
        "mkdir checkout; tar -C \"$ROOT\" --exclude=target --exclude=.git -cf - . | tar -C checkout -xf -; cd checkout
         git init -q; git add -A; git -c user.name=ompc -c user.email=ompc@localhost -c commit.gpgsign=false commit -qm copy",
    )?;
    // A debug build in a lasting folder spares CI the optimiser, and a developer the dependencies.
    let lasting = workspace::target_dir()?.join("installation");
    // Cargo would judge our own crates by the files of an earlier checkout.
    for entry in fs::read_dir(lasting.join("debug/.fingerprint")).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(b"ompc") {
            fs::remove_dir_all(entry.path())?;
        }
    }
    let mut install = workspace::cargo();
    install.current_dir(work).args(["install", "--quiet", "--debug", "--locked", "--root", "from-git", "--git"]);
    install.arg(format!("file://{}/checkout", work.display())).arg("ompc");
    process::run(install.arg("--target-dir").arg(lasting))?;
    let tarball = dist::pack(&work.join("from-git/bin/ompc"), &work.join("checkout"), work)?;
    fs::rename(tarball, work.join("ompc.tar.gz"))?;
    shell(
        work,
        "mv checkout/examples .; rm -rf checkout; mkdir unpacked; tar -C unpacked --strip-components=1 -xf ompc.tar.gz",
    )?;
    ensure!(work.join("unpacked/share/man/man1/ompfc.1").is_file(), "the tarball has no manual page");
    for prefix in ["from-git", "unpacked"] {
        let script = format!(
            "chmod -R a-w {prefix}; trap 'chmod -R u+w {prefix}' EXIT; export OMPC_CACHE_DIR=\"$PWD/cache\"
             {prefix}/bin/ompc examples/saxpy.c -o c; {prefix}/bin/ompfc examples/heat.f90 -o fortran; rm -r cache
             for program in c fortran; do env -i OMPC_DEVICES=cpu ./$program | grep -q PASS; done"
        );
        shell(work, &script)?;
    }
    Ok(())
}

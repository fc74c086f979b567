//! Tools that their makers publish on PyPI, unpacked into the user's cache folder.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;

use super::distribution;
use crate::process;

fn cache() -> Result<PathBuf> {
    let home = || Some(PathBuf::from(std::env::var_os("HOME")?).join(".cache"));
    let base = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute()).or_else(home);
    Ok(base.context("set HOME or XDG_CACHE_HOME, for the test tools")?.join("ompc-test-tools"))
}

/// Unpacks the wheels, each a name and a version, into one folder.
pub fn install(name: &str, wheels: &[(&str, &str)]) -> Result<PathBuf> {
    let (cache, folder) = (cache()?, cache()?.join(name));
    if folder.exists() {
        return Ok(folder);
    }
    fs::create_dir_all(&cache)?;
    let lock = File::create(cache.join("lock"))?;
    lock.lock()?;
    if folder.exists() {
        return Ok(folder);
    }
    eprintln!("installing {name} in {}", cache.display());
    let work = tempfile::tempdir_in(&cache)?;
    let (downloads, unpacked) = (work.path().join("downloads"), work.path().join("unpacked"));
    fs::create_dir(&downloads)?;
    download(wheels, &downloads).with_context(|| format!("cannot download {name} from PyPI"))?;
    for wheel in fs::read_dir(&downloads)? {
        unpack(&wheel?.path(), &unpacked)?;
    }
    fs::rename(unpacked, &folder)?;
    Ok(folder)
}

/// pip knows the user's mirrors and certificates, so curl is only for machines without it.
fn download(wheels: &[(&str, &str)], folder: &Path) -> Result<()> {
    if process::succeeds(Command::new("python3").args(["-m", "pip", "--version"])) {
        let mut pip = Command::new("python3");
        pip.args(["-m", "pip", "download", "--quiet", "--no-deps", "--no-cache-dir", "--only-binary=:all:", "--dest"]);
        return process::run(pip.arg(folder).args(wheels.iter().map(|(name, version)| format!("{name}=={version}"))));
    }
    distribution::install(distribution::CURL)?;
    wheels.iter().try_for_each(|(name, version)| download_with_curl(name, version, folder))
}

fn download_with_curl(name: &str, version: &str, folder: &Path) -> Result<()> {
    let curl = |url: &str, file: &Path| {
        process::run(Command::new("curl").args(["-fsSL", "--retry", "3", "-o"]).arg(file).arg(url))
    };
    let file = folder.join(format!("{name}.whl"));
    curl(&format!("https://pypi.org/simple/{name}/"), &file)?;
    let (version, arch) = (regex_lite::escape(version), std::env::consts::ARCH);
    let link =
        Regex::new(&format!(r#"href="(https://[^"]*-{version}-[^"/]*manylinux[^"/]*{arch}\.whl)#sha256=(\w+)"#))?;
    let index = fs::read_to_string(&file)?;
    let (_, [url, hash]) = link.captures(&index).with_context(|| format!("{name} has no wheel for {arch}"))?.extract();
    curl(url, &file)?;
    let sum = Command::new("sha256sum").arg(&file).output()?.stdout;
    ensure!(sum.starts_with(hash.as_bytes()), "{url} arrived damaged");
    Ok(())
}

fn unpack(wheel: &Path, folder: &Path) -> Result<()> {
    let mut archive = zip::ZipArchive::new(File::open(wheel)?)?;
    let mut written = std::collections::HashMap::new();
    for index in 0..archive.len() {
        let mut member = archive.by_index(index)?;
        let Some(name) = member.enclosed_name().filter(|_| member.is_file()) else { continue };
        // NAME.data/data/ stands for the installation prefix.
        let is_data = name.iter().next().is_some_and(|top| top.as_encoded_bytes().ends_with(b".data"));
        let path = folder.join(name.iter().skip(if is_data { 2 } else { 0 }).collect::<PathBuf>());
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        // Wheels cannot hold links, so they repeat each library under all its names.
        let is_library = path.to_string_lossy().contains(".so");
        if let Some(same) = written.insert((member.crc32(), member.size()), path.clone()).filter(|_| is_library) {
            fs::hard_link(same, &path)?;
            continue;
        }
        std::io::copy(&mut member, &mut File::create(&path)?)?;
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
    }
    Ok(())
}

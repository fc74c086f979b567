//! `cargo xtask gpu-kit`: every test program prebuilt, for a GPU node that has no compiler.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::cases::{self, Case};
use crate::devices::TestDevice;
use crate::{bench, process, tools, workspace};

const MAX_BYTES: u64 = 50_000_000;
const RUNTIME: &str = "libompc_runtime.so";
/// What the kit's script may find a node to have.
const DEVICE_KINDS: [&str; 6] = ["cpu", "cuda", "hip", "opencl", "cuda-sim", "hip-sim"];
/// A node's own are used where they are new enough.
const SYSTEM_LIBRARIES: [&str; 5] = ["ld-linux", "libc.so", "libm.so", "libgcc_s.so", "libstdc++.so"];
/// Parts of glibc that GPU drivers load, and that must match the rest.
const GLIBC_STUBS: [&str; 4] = ["libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1"];

#[derive(clap::Args)]
pub struct Options {
    /// The folder to write, which must not exist yet [default: target/gpu-kit, replaced]
    folder: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<bool> {
    tools::install(tools::COMPILERS)?;
    let kit = std::path::absolute(options.folder.clone().unwrap_or(workspace::target_dir()?.join("gpu-kit")))?;
    if options.folder.is_none() && kit.exists() {
        fs::remove_dir_all(&kit)?;
    }
    ensure!(!kit.exists(), "{} exists already", kit.display());
    fs::create_dir_all(kit.join("lib/system"))?;
    let (compilers, testsuite) = (workspace::build("ompc")?, workspace::root().join("testsuite"));
    copy_shared_runtime(&compilers, &kit.join("lib"))?;
    // Named before the static runtime, the shared one takes its place, and saves most of each program's size.
    let flags = [kit.join("lib").join(RUNTIME).into_os_string(), "-s".into()];

    let mut cases = cases::find(&testsuite.join("programs"))?;
    fs::write(kit.join("tests"), manifest(&cases)?)?;
    cases.extend(cases::find(&testsuite.join("kit/probe.c"))?.into_iter().map(|probe| probe.renamed("probe")));
    let build = |case: &Case| build(case, &compilers, &flags, &kit.join("bin").join(&case.name));
    let mut programs = process::in_parallel(&cases, process::cores(), build).into_iter().collect::<Result<Vec<_>>>()?;
    programs.extend(build_benchmarks(&compilers, &flags, &kit.join("benchmarks"))?);

    copy_libraries(&programs, &kit.join("lib"))?;
    fs::copy(testsuite.join("kit/run"), kit.join("run"))?;
    let bytes = size_of_folder(&kit)?;
    println!(
        "{}: {} programs, {:.1} MB. Copy it to a GPU node and start `run`.",
        kit.display(),
        programs.len(),
        bytes as f64 / 1e6
    );
    ensure!(bytes < MAX_BYTES, "the kit has outgrown {} MB", MAX_BYTES / 1_000_000);
    Ok(true)
}

/// The driver links the shared runtime into its cache when it first links a library that hides its symbols.
fn copy_shared_runtime(compilers: &Path, to: &Path) -> Result<()> {
    let cache = tempfile::tempdir()?;
    fs::write(cache.path().join("empty.c"), "")?;
    process::run(
        Command::new(compilers.join("ompc"))
            .args(["-shared", "-Wl,--exclude-libs=ALL", "empty.c"])
            .current_dir(&cache)
            .env("OMPC_CACHE_DIR", cache.path()),
    )?;
    let runtime = fs::read_dir(&cache)?.flatten().map(|entry| entry.path().join(RUNTIME)).find(|path| path.exists());
    process::run(
        Command::new("strip").arg("-o").arg(to.join(RUNTIME)).arg(runtime.context("ompc made no shared runtime")?),
    )
}

fn build(case: &Case, compilers: &Path, flags: &[OsString], to: &Path) -> Result<PathBuf> {
    let folder = tempfile::tempdir()?;
    if let Some(failed) = case.build(compilers, &[], flags, folder.path())? {
        bail!("{} does not build:\n{}", case.name, failed.output());
    }
    fs::create_dir_all(to.parent().context("a program has no folder")?)?;
    fs::copy(folder.path().join("program"), to)?;
    Ok(to.to_owned())
}

/// Gives those that need libraries.
fn build_benchmarks(compilers: &Path, flags: &[OsString], folder: &Path) -> Result<[PathBuf; 3]> {
    fs::create_dir_all(folder)?;
    let [kernels, launch] = ["kernels", "launch"].map(|name| folder.join(name));
    process::run(bench::compile(compilers, flags, &kernels).env("CUDA_HOME", tools::cuda()?.join("..")))?;
    let mut ompc = Command::new(compilers.join("ompc"));
    process::run(ompc.arg("-O3").arg(bench::source("launch.c")).args(flags).arg("-o").arg(&launch))?;
    bench::cuda_twins("sm_75", folder)?;
    fs::copy(bench::source("twins.cu"), folder.join("twins.cu"))?;
    Ok([kernels, launch, bench::host_twins(bench::GNU, &[], folder)?])
}

/// One line for each kind of device and each program that suits it: kind, name, settings, and any refusal.
fn manifest(cases: &[Case]) -> Result<String> {
    let mut text = String::new();
    for kind in DEVICE_KINDS {
        let device: TestDevice = kind.parse()?;
        for case in cases.iter().filter(|case| case.runs_on(&device)) {
            let settings: Vec<_> = case.environment.iter().map(|(name, value)| format!("{name}={value}")).collect();
            writeln!(
                text,
                "{kind}|{}|{}|{}",
                case.name,
                settings.join(" "),
                case.refusal_on(&device).unwrap_or_default()
            )?;
        }
    }
    Ok(text)
}

fn copy_libraries(programs: &[PathBuf], lib: &Path) -> Result<()> {
    let listed = Command::new("ldd").args(programs).env("LD_LIBRARY_PATH", lib).output()?;
    let listed = String::from_utf8_lossy(&listed.stdout);
    let paths = listed.lines().filter(|line| line.starts_with('\t')).flat_map(str::split_whitespace).map(Path::new);
    let outside = paths.filter(|path| path.is_absolute() && !path.starts_with(lib));
    let libraries: BTreeMap<_, _> = outside.filter_map(|path| Some((path.file_name()?.to_str()?, path))).collect();
    for (name, path) in &libraries {
        let is_system = SYSTEM_LIBRARIES.iter().any(|prefix| name.starts_with(prefix));
        fs::copy(path, lib.join(if is_system { "system" } else { "" }).join(name))?;
    }
    let glibc = libraries.get("libc.so.6").context("the programs do not use glibc")?;
    for stub in GLIBC_STUBS.map(|name| (name, glibc.with_file_name(name))).into_iter().filter(|stub| stub.1.exists()) {
        fs::copy(stub.1, lib.join("system").join(stub.0))?;
    }
    Ok(())
}

fn size_of_folder(folder: &Path) -> Result<u64> {
    let size = |entry: fs::DirEntry| {
        if entry.file_type()?.is_dir() { size_of_folder(&entry.path()) } else { Ok(entry.metadata()?.len()) }
    };
    fs::read_dir(folder)?.map(|entry| size(entry?)).sum()
}

//! Finds libLLVM and the linker that come with Rust.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub struct Toolchain {
    pub libllvm: PathBuf,
    linker: Option<PathBuf>,
}

fn output_of(program: impl AsRef<OsStr>, args: &[&OsStr]) -> Option<String> {
    let output = Command::new(program).args(args).output().ok().filter(|output| output.status.success())?;
    String::from_utf8(output.stdout).ok()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn libllvm_of(sysroot: &Path) -> Option<PathBuf> {
    let is_llvm = |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("libLLVM"));
    // A small file of the same name is a linker script.
    let is_library = |path: &PathBuf| is_llvm(path) && path.metadata().is_ok_and(|file| file.len() > 1 << 20);
    entries(&sysroot.join("lib")).find(is_library).or_else(|| {
        // A distribution's rustc uses the system's.
        output_of("ldd", &[sysroot.join("bin/rustc").as_os_str()])?
            .split_whitespace()
            .map(PathBuf::from)
            .find(is_library)
    })
}

impl Toolchain {
    pub fn get() -> Result<&'static Toolchain, String> {
        static FOUND: LazyLock<Result<Toolchain, String>> = LazyLock::new(Toolchain::find);
        FOUND.as_ref().map_err(String::clone)
    }

    /// The toolchain that built ompc comes first: its LLVM is the one that reads the portable maths library.
    fn find() -> Result<Toolchain, String> {
        let built_with = Path::new(env!("OMPC_BUILD_RUSTC")).ancestors().nth(2).map(Path::to_path_buf);
        let current = || {
            let rustc = env::var_os("RUSTC").unwrap_or("rustc".into());
            output_of(rustc, &["--print".as_ref(), "sysroot".as_ref()]).map(|path| PathBuf::from(path.trim_end()))
        };
        let found = |sysroot: PathBuf| Some((libllvm_of(&sysroot)?, sysroot));
        let (libllvm, sysroot) =
            built_with.filter(|path| path.is_absolute()).and_then(found).or_else(|| found(current()?)).unzip();
        let libllvm = env::var_os("OMPC_LIBLLVM").map(PathBuf::from).or(libllvm).ok_or(
            "cannot find the libLLVM of a Rust toolchain: install Rust with rustup, or set OMPC_LIBLLVM to the library",
        )?;
        let bundled =
            sysroot.iter().flat_map(|root| entries(&root.join("lib/rustlib"))).map(|it| it.join("bin/rust-lld"));
        let path = env::var_os("PATH").unwrap_or_default();
        let on_path = env::split_paths(&path).map(|folder| folder.join("ld.lld"));
        let linker = env::var_os("OMPC_LLD").map(PathBuf::from).or(bundled.chain(on_path).find(|path| path.is_file()));
        Ok(Toolchain { libllvm, linker })
    }

    pub fn linker(&self) -> Result<&Path, String> {
        let remedy = "install lld, set OMPC_LLD to it, or leave AMD GPUs out with --offload-arch";
        self.linker.as_deref().ok_or_else(|| format!("cannot find rust-lld or ld.lld: {remedy}"))
    }
}

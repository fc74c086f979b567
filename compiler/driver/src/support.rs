//! The runtime library and headers, which ride inside ompc and are unpacked into a cache when needed.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use ompc_host::FORTRAN_MODULE;
use ompc_ir::stable_hash;
use ompc_runtime_embed::{LINK_LIBRARIES, Library};

use crate::flags::Language;
use crate::{ompx, openacc, tools};

const OMP_HEADER: &str = include_str!("../include/omp.h");
const OMP_LIB_ADDITIONS: &str = include_str!("../include/omp_lib_additions.f90");

pub struct Support {
    /// Stands in for the cache where there is no writable home.
    fallback: PathBuf,
    root: OnceLock<PathBuf>,
    fortran_version: OnceLock<String>,
}

impl Support {
    pub fn new(fallback: &Path) -> Support {
        Support { fallback: fallback.to_path_buf(), root: OnceLock::new(), fortran_version: OnceLock::new() }
    }

    pub fn root(&self) -> &Path {
        self.root.get_or_init(|| {
            ompc_cache::folders()
                .find(|folder| ompc_cache::is_writable(folder))
                .unwrap_or_else(|| self.fallback.clone())
        })
    }

    /// A folder that `fill` makes once. It appears whole, so concurrent builds may race for it.
    pub fn folder(&self, name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let path = self.root().join(name);
        if !path.is_dir() {
            let draft = tempfile::tempdir_in(self.root()).context("cannot write to ompc's cache")?;
            fill(draft.path())?;
            if let Err(error) = std::fs::rename(draft.path(), &path)
                && !path.is_dir()
            {
                return Err(error).context("cannot write to ompc's cache");
            }
        }
        Ok(path)
    }

    pub fn headers(&self) -> Result<PathBuf> {
        let name =
            format!("include-{:x}", stable_hash([OMP_HEADER, ompx::HEADER, openacc::HEADER].concat().as_bytes()));
        self.folder(&name, |folder| {
            tools::write(&folder.join("ompx.h"), ompx::HEADER.as_bytes())?;
            tools::write(&folder.join("openacc.h"), openacc::HEADER.as_bytes())?;
            tools::write(&folder.join("omp.h"), OMP_HEADER.as_bytes())
        })
    }

    pub fn wait_stubs(&self) -> Result<PathBuf> {
        const SOURCE: &str = include_str!("../include/waits.c");
        let folder = self.folder(&format!("waits-{:x}", stable_hash(SOURCE.as_bytes())), |folder| {
            tools::write(&folder.join("waits.c"), SOURCE.as_bytes())?;
            let compiler = tools::host_compiler(Language::C);
            compiler.run(
                compiler
                    .command()
                    .args(["-O2", "-fPIC", "-c"])
                    .arg(folder.join("waits.c"))
                    .arg("-o")
                    .arg(folder.join("waits.o")),
            )
        });
        Ok(folder?.join("waits.o"))
    }

    pub fn fortran_version(&self) -> Result<&str> {
        if let Some(version) = self.fortran_version.get() {
            return Ok(version);
        }
        let compiler = tools::host_compiler(Language::Fortran);
        let version = compiler.output(compiler.command().arg("-dumpfullversion"))?;
        Ok(self.fortran_version.get_or_init(|| String::from_utf8_lossy(&version).into_owned()))
    }

    /// The folder of the module that rewritten Fortran uses, `ompx`, `openacc` and `omp_lib`, as this compiler writes them.
    pub fn fortran_module(&self) -> Result<PathBuf> {
        let compiler = tools::host_compiler(Language::Fortran);
        let ours = FORTRAN_MODULE.to_string() + &ompx::fortran_module() + &openacc::fortran_module();
        self.folder(
            &format!(
                "module-{:x}",
                stable_hash(&[&ours, OMP_LIB_ADDITIONS, self.fortran_version()?].concat().into_bytes())
            ),
            |folder| {
                let path = compiler.output(compiler.command().arg("-print-file-name=finclude/omp_lib.f90"))?;
                let own = std::fs::read_to_string(String::from_utf8_lossy(&path).trim()).unwrap_or_default();
                let text = ours.clone() + &extended_omp_lib(&own).unwrap_or_default();
                tools::write(&folder.join("openacc_lib.h"), openacc::include_file().as_bytes())?;
                tools::write(&folder.join("host.f90"), text.as_bytes())?;
                compiler.run(
                    compiler
                        .command()
                        .args(["-fsyntax-only", "-fopenmp", "-w", "-J"])
                        .arg(folder)
                        .arg(folder.join("host.f90")),
                )
            },
        )
    }

    pub fn static_runtime(&self, library: &Library) -> Result<PathBuf> {
        let file = "libompc_runtime.a";
        Ok(self
            .folder(&format!("runtime-{}", library.hash), |folder| tools::write(&folder.join(file), library.bytes))?
            .join(file))
    }

    /// Paths that outlive this run need a real cache.
    pub fn is_lasting(&self) -> bool {
        self.root() != self.fallback
    }

    /// The folder of an ompc.pc that has these link flags.
    pub fn pkg_config(&self, flags: &str) -> Result<PathBuf> {
        let text = pkg_config_file(flags);
        self.folder(&format!("pkgconfig-{:x}", stable_hash(text.as_bytes())), |folder| {
            tools::write(&folder.join("ompc.pc"), text.as_bytes())
        })
    }

    /// The folder of libompc_runtime.so, for a library that cannot export a runtime of its own.
    pub fn shared_runtime(&self, library: &Library) -> Result<PathBuf> {
        self.folder(&format!("shared-{}", library.hash), |folder| {
            let compiler = tools::host_compiler(Language::C);
            let mut command = compiler.command();
            command
                .args(["-shared", "-Wl,-soname,libompc_runtime.so", "-Wl,--whole-archive"])
                .arg(self.static_runtime(library)?);
            compiler.run(
                command
                    .arg("-Wl,--no-whole-archive")
                    .args(LINK_LIBRARIES)
                    .arg("-o")
                    .arg(folder.join("libompc_runtime.so")),
            )
        })
    }
}

/// The module `omp_lib` from gfortran's own source, with what it lacks. `None` if it lacks nothing.
fn extended_omp_lib(source: &str) -> Option<String> {
    let module = source.get(source.find("module omp_lib\n")?..source.rfind("end module omp_lib")?)?;
    let is_new = |paragraph: &&str| {
        let mut words = paragraph.split(|c: char| !c.is_alphanumeric() && c != '_');
        words.find(|word| word.starts_with("omp_")).is_some_and(|name| !source.contains(name))
    };
    let additions: Vec<&str> = OMP_LIB_ADDITIONS.split("\n\n").skip(1).filter(is_new).collect();
    (!additions.is_empty()).then(|| format!("{module}\n{}\nend module\n", additions.join("\n")))
}

fn pkg_config_file(flags: &str) -> String {
    let version = env!("CARGO_PKG_VERSION");
    format!("Name: ompc\nDescription: The runtime of code that ompc has compiled\nVersion: {version}\nLibs: {flags}\n")
}

//! Installs the outside tools that tests use. Each function does nothing if its tools are there.

mod distribution;
mod wheels;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, ensure};
pub use distribution::{COMPILERS, HIP_HEADER, MPIS, PEERS, SPIRV_TOOLS, install};

pub type Environment = Vec<(&'static str, OsString)>;

const CUDA_WHEELS: &[(&str, &str)] = &[
    ("nvidia-cuda-nvcc", "13.2.86"),
    ("nvidia-cuda-nvdisasm", "13.2.86"),
    ("nvidia-cuda-crt", "13.2.86"),
    ("nvidia-cuda-runtime", "13.2.86"),
    ("nvidia-nvvm", "13.2.86"),
];

const OPENCL_WHEELS: &[(&str, &str)] =
    &[("intel-opencl-rt", "2025.3.3"), ("intel-cmplr-lib-rt", "2025.3.3"), ("tbb", "2022.3.1"), ("tcmlib", "1.6.0")];

/// Gives the folder of ptxas, nvdisasm and nvcc.
pub fn cuda() -> Result<PathBuf> {
    Ok(wheels::install("cuda-13.2.86", CUDA_WHEELS)?.join("nvidia/cu13/bin"))
}

pub struct OpenCl {
    /// Holds the driver and an ICD loader.
    pub libraries: PathBuf,
    pub vendors: PathBuf,
}

/// Intel's OpenCL for CPUs, which executes SPIR-V.
pub fn opencl() -> Result<OpenCl> {
    ensure!(cfg!(target_arch = "x86_64"), "Intel's OpenCL for CPUs exists only for x86-64");
    let folder = wheels::install("intel-opencl-2025.3.3", OPENCL_WHEELS)?;
    let opencl = OpenCl { libraries: folder.join("lib"), vendors: folder.join("vendors") };
    let (icd, driver) = (opencl.vendors.join("intel-cpu.icd"), opencl.libraries.join("libintelocl.so"));
    let line = format!("{}\n", driver.display());
    if std::fs::read_to_string(&icd).ok().as_ref() != Some(&line) {
        std::fs::create_dir_all(&opencl.vendors)?;
        std::fs::write(icd, line)?;
    }
    Ok(opencl)
}

/// `folders` and then the variable's present value.
pub fn search_path(variable: &str, folders: Vec<PathBuf>) -> Result<OsString> {
    let present = std::env::var_os(variable).unwrap_or_default();
    let present = std::env::split_paths(&present).filter(|folder| !folder.as_os_str().is_empty());
    Ok(std::env::join_paths(folders.into_iter().chain(present))?)
}

/// Installs every tool, and gives the variables through which cargo's tests find them.
pub fn for_unit_tests() -> Result<Environment> {
    install(&[COMPILERS, distribution::BUILD_TOOLS, MPIS, SPIRV_TOOLS, HIP_HEADER].concat())?;
    let cuda = cuda()?;
    Ok(vec![
        ("OMPC_TEST_PTXAS", cuda.join("ptxas").into()),
        ("OMPC_TEST_NVDISASM", cuda.join("nvdisasm").into()),
        ("OMPC_TEST_NVCC", cuda.join("nvcc").into()),
        ("OMPC_TEST_CLANG", distribution::clang()?.into()),
        ("OMPC_TEST_XTASK", std::env::current_exe()?.into()),
        ("PATH", search_path("PATH", vec![cuda])?),
    ])
}

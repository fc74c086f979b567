//! Packages from the Linux distribution.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::process;

#[derive(Clone, Copy)]
pub struct Package {
    /// A command that succeeds when the package is there.
    probe: &'static [&'static str],
    apt: &'static str,
    dnf: &'static str,
}

pub const COMPILERS: &[Package] = &[
    Package { probe: &["gfortran", "--version"], apt: "gfortran", dnf: "gcc-gfortran" },
    Package { probe: &["g++", "--version"], apt: "g++", dnf: "gcc-c++" },
];

pub const BUILD_TOOLS: &[Package] = &[
    Package { probe: &["make", "--version"], apt: "make", dnf: "make" },
    Package { probe: &["cmake", "--version"], apt: "cmake", dnf: "cmake" },
    Package { probe: &["ninja", "--version"], apt: "ninja-build", dnf: "ninja-build" },
    Package { probe: &["meson", "--version"], apt: "meson", dnf: "meson" },
    Package { probe: &["pkg-config", "--version"], apt: "pkg-config", dnf: "pkgconf-pkg-config" },
    Package { probe: &["python3", "--version"], apt: "python3", dnf: "python3" },
    Package { probe: &["git", "--version"], apt: "git", dnf: "git" },
    Package { probe: &["gdb", "--version"], apt: "gdb", dnf: "gdb" },
];

pub const MPIS: &[Package] = &[
    Package {
        probe: &["mpicc.openmpi", "-E", "-include", "mpi.h", "-xc", "/dev/null"],
        apt: "libopenmpi-dev",
        dnf: "openmpi-devel",
    },
    Package {
        probe: &["mpicc.mpich", "-E", "-include", "mpi.h", "-xc", "/dev/null"],
        apt: "libmpich-dev",
        dnf: "mpich-devel",
    },
];

pub const SPIRV_TOOLS: &[Package] =
    &[Package { probe: &["spirv-val", "--version"], apt: "spirv-tools", dnf: "spirv-tools" }];

pub const HIP_HEADER: &[Package] = &[Package {
    probe: &["gcc", "-E", "-D__HIP_PLATFORM_AMD__", "-include", "hip/hip_runtime_api.h", "-xc", "/dev/null"],
    apt: "libamdhip64-dev",
    dnf: "rocm-hip-devel",
}];

/// What the benchmarks compare with.
pub const PEERS: &[Package] = &[
    Package { probe: &["clang-22", "--version"], apt: "clang-22", dnf: "clang" },
    // Clang's offload linker runs LLVM's tools.
    Package { probe: &["llvm-ar-22", "--version"], apt: "llvm-22", dnf: "llvm" },
    Package { probe: &["flang-22", "--version"], apt: "flang-22", dnf: "flang" },
    Package {
        probe: &["clang-22", "-E", "-include", "omp.h", "-xc", "/dev/null"],
        apt: "libomp-22-dev",
        dnf: "libomp-devel",
    },
    Package {
        probe: &["test", "-e", "/usr/lib/llvm-22/lib/libomptarget.so"],
        apt: "liboffload-22-dev",
        dnf: "libomp-devel",
    },
];

pub const CURL: &[Package] = &[Package { probe: &["curl", "--version"], apt: "curl", dnf: "curl" }];

impl Package {
    fn is_installed(&self) -> bool {
        process::succeeds(Command::new(self.probe[0]).args(&self.probe[1..]))
    }
}

fn as_root(program: &str) -> Command {
    // SAFETY: `geteuid` has no preconditions.
    if unsafe { libc::geteuid() } == 0 {
        return Command::new(program);
    }
    let mut sudo = Command::new("sudo");
    sudo.arg(program);
    sudo
}

pub fn install(packages: &[Package]) -> Result<()> {
    let missing: Vec<&Package> = packages.iter().filter(|package| !package.is_installed()).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let has_apt = process::succeeds(Command::new("apt-get").arg("--version"));
    let has_dnf = !has_apt && process::succeeds(Command::new("dnf").arg("--version"));
    let names: Vec<&str> = missing.iter().map(|package| if has_dnf { package.dnf } else { package.apt }).collect();
    let advice = || format!("install these packages, or your distribution's equivalents: {}", names.join(" "));
    ensure!(has_apt || has_dnf, advice());
    eprintln!("installing {}", names.join(" "));
    if has_dnf {
        return process::run(as_root("dnf").args(["install", "-y"]).args(&names)).with_context(advice);
    }
    // One unreachable source fails the update, though the packages may come from another.
    if let Err(failure) = process::run(as_root("apt-get").args(["update", "-qq"])) {
        eprintln!("warning: {failure}");
    }
    let install = ["DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-y", "-qq", "--no-install-recommends"];
    process::run(as_root("env").args(install).args(&names)).with_context(advice)
}

/// Gives the name of a Clang that can compile for gfx942, which came with version 17.
pub fn clang() -> Result<&'static str> {
    const CLANG: Package = Package { probe: &["false"], apt: "clang-19", dnf: "clang" };
    let knows_gfx942 = |name: &&str| {
        let arguments =
            ["--target=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-nogpulib", "-fsyntax-only", "-xc", "/dev/null"];
        process::succeeds(Command::new(name).args(arguments))
    };
    let find = || [CLANG.apt, CLANG.dnf].into_iter().find(knows_gfx942);
    if find().is_none() {
        install(&[CLANG])?;
    }
    find().context("install Clang 17 or later, which compiles the AMD simulator's calibration kernels")
}

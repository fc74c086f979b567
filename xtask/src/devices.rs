//! The devices that tests run on, and the environment that selects each.

use std::ffi::OsStr;
use std::fmt;
use std::path::PathBuf;
use std::process::Command;
use std::str::FromStr;

use anyhow::{Context, Result};

use crate::jobs::Job;
use crate::tools::{self, Environment};
use crate::workspace;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Cpu,
    OpenCl,
    CudaSim,
    HipSim,
    Gfx90aSim,
    NcclSim,
    RcclSim,
    Cuda,
    Hip,
}

/// Each kind's name here, and in `OMPC_DEVICES`.
const KINDS: [(Kind, &str, &str); 9] = [
    (Kind::Cpu, "cpu", "cpu"),
    (Kind::OpenCl, "opencl", "opencl"),
    (Kind::CudaSim, "cuda-sim", "cuda"),
    (Kind::HipSim, "hip-sim", "hip"),
    (Kind::Gfx90aSim, "gfx90a-sim", "hip"),
    (Kind::NcclSim, "nccl-sim", "cuda"),
    (Kind::RcclSim, "rccl-sim", "hip"),
    (Kind::Cuda, "cuda", "cuda"),
    (Kind::Hip, "hip", "hip"),
];

/// What one process sees: indices into [`KINDS`], each with a count. With a job, each of its ranks sees that.
#[derive(Clone)]
pub struct TestDevice {
    parts: Vec<(usize, Option<u16>)>,
    pub job: Option<Job>,
}

impl FromStr for TestDevice {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<TestDevice> {
        let part = |part: &str| {
            let (name, count) = part.split_once(':').map_or((part, None), |(name, count)| (name, Some(count)));
            let kind = KINDS.iter().position(|kind| kind.1 == name);
            let kind = kind.context(
                "the devices are cpu, opencl, cuda-sim, hip-sim, gfx90a-sim, nccl-sim and rccl-sim, and with real GPUs, cuda and hip",
            )?;
            Ok((kind, count.map(str::parse).transpose().context("a count must follow the colon")?))
        };
        let (parts, job) = text.split_once('@').map_or((text, None), |(parts, job)| (parts, Some(job)));
        Ok(TestDevice {
            parts: parts.split('+').map(part).collect::<Result<_>>()?,
            job: job.map(str::parse).transpose()?,
        })
    }
}

impl fmt::Display for TestDevice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&(self.spell(|kind| KINDS[kind].1, "+") + &self.job.map_or(String::new(), |job| format!("@{job}"))))
    }
}

impl TestDevice {
    fn spell(&self, name: fn(usize) -> &'static str, separator: &str) -> String {
        let part = |&(kind, count): &(usize, Option<u16>)| {
            count.map_or(name(kind).to_owned(), |count| format!("{}:{count}", name(kind)))
        };
        self.parts.iter().map(part).collect::<Vec<_>>().join(separator)
    }

    pub fn with_count(self, count: Option<u16>) -> TestDevice {
        TestDevice { parts: self.parts.into_iter().map(|(kind, own)| (kind, own.or(count))).collect(), ..self }
    }

    pub fn command(&self, program: &OsStr) -> Command {
        self.job.map_or_else(|| Command::new(program), |job| job.command(program))
    }

    /// `hip` names the simulator too.
    pub fn includes(&self, name: &str) -> bool {
        self.parts.iter().any(|&(kind, _)| ["any", KINDS[kind].1, KINDS[kind].2].contains(&name))
    }

    pub fn is_only(&self, name: &str) -> bool {
        self.parts.len() == 1 && self.includes(name)
    }

    /// Installs or builds what the device needs.
    pub fn prepare(&self) -> Result<Environment> {
        let mut environment: Environment = vec![("OMPC_DEVICES", self.spell(|kind| KINDS[kind].2, ",").into())];
        let mut libraries = Vec::new();
        self.job.map_or(Ok(()), |_| tools::install(tools::MPIS))?;
        for &(kind, count) in &self.parts {
            let (package, library, variable) = match KINDS[kind].0 {
                Kind::Cpu | Kind::Cuda | Kind::Hip => continue,
                Kind::OpenCl => {
                    let opencl = tools::opencl()?;
                    environment.push(("OCL_ICD_VENDORS", opencl.vendors.into()));
                    #[cfg(target_arch = "x86_64")]
                    if is_x86_feature_detected!("avx512f") {
                        // For AVX-512 it miscompiles `for (i = 13; i < n; i++) a[i - 13] += a[i]`, from OpenCL C too.
                        environment.push(("CL_CONFIG_CPU_TARGET_ARCH", "core-avx2".into()));
                    }
                    libraries.push(opencl.libraries);
                    continue;
                }
                Kind::CudaSim | Kind::NcclSim => ("ompc-sim-cuda", "libcuda.so.1", "OMPC_SIM_CUDA_DEVICES"),
                Kind::HipSim | Kind::Gfx90aSim | Kind::RcclSim => {
                    ("ompc-sim-hip", "libamdhip64.so.7", "OMPC_SIM_HIP_DEVICES")
                }
            };
            if KINDS[kind].0 == Kind::Gfx90aSim {
                environment.push(("OMPC_SIM_HIP_ARCH", "gfx90a".into()));
            }
            libraries.push(stand_in(package, library)?);
            let collectives = match KINDS[kind].0 {
                Kind::NcclSim => Some(stand_in(package, "libnccl.so.2")?),
                Kind::RcclSim => Some(stand_in(package, "librccl.so.1")?),
                _ => None,
            };
            // A real NCCL on this machine must not meet a simulated driver.
            environment.push(("OMPC_COLLECTIVES", if collectives.is_some() { "auto" } else { "own" }.into()));
            libraries.extend(collectives);
            environment.push((variable, count.unwrap_or(1).to_string().into()));
            // The pool would round sizes up and reuse memory, and so hide faults from the simulator.
            environment.push(("OMPC_POOL", std::env::var_os("OMPC_POOL").unwrap_or("0".into())));
        }
        if !libraries.is_empty() {
            environment.push(("LD_LIBRARY_PATH", tools::search_path("LD_LIBRARY_PATH", libraries)?));
        }
        Ok(environment)
    }
}

/// Builds a simulator, and gives a folder in which it has the driver's name.
fn stand_in(package: &str, name: &str) -> Result<PathBuf> {
    let built = workspace::build(package)?;
    let folder = built.join("stand-ins").join(name);
    std::fs::create_dir_all(&folder)?;
    match std::os::unix::fs::symlink(format!("../../lib{}.so", package.replace('-', "_")), folder.join(name)) {
        Err(failure) if failure.kind() != std::io::ErrorKind::AlreadyExists => Err(failure.into()),
        _ => Ok(folder),
    }
}

//! One run of LLVM. It aborts its process on what it cannot compile, so it runs in a child.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::Toolchain;

/// Holds the path of libLLVM, in a process that is to run a job.
pub const CHILD_VARIABLE: &str = "OMPC_LLVM_CHILD";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Output {
    /// LLVM's own version, with nothing compiled.
    #[default]
    Version,
    Object,
    Assembly,
    OptimizedIr,
}

#[derive(Clone, Debug, Default)]
pub struct Job {
    pub output: Output,
    pub optimize: bool,
    /// As in `LLVMInitializeX86Target`.
    pub family: String,
    pub triple: String,
    /// The module is optimised for the first, and then compiled for each.
    pub processors: Vec<String>,
    pub features: String,
    /// As on the command line of `llc`.
    pub options: String,
    pub ir: String,
    /// Text or bitcode, of which only what the module uses is linked.
    pub libraries: Vec<Vec<u8>>,
}

pub fn pack<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut packed = Vec::new();
    for part in parts {
        packed.extend(part.len().to_le_bytes());
        packed.extend_from_slice(part);
    }
    packed
}

fn unpack(mut packed: &[u8]) -> Option<Vec<Vec<u8>>> {
    let mut parts = Vec::new();
    while let Some((length, rest)) = packed.split_first_chunk() {
        let (part, rest) = rest.split_at_checked(usize::from_le_bytes(*length))?;
        parts.push(part.to_vec());
        packed = rest;
    }
    Some(parts)
}

impl Job {
    fn encode(&self) -> Vec<u8> {
        let (modes, processors) = ([self.output as u8, self.optimize.into()], self.processors.join(" "));
        let texts =
            [&self.family, &self.triple, &processors, &self.features, &self.options, &self.ir].map(String::as_bytes);
        pack([&modes[..]].into_iter().chain(texts).chain(self.libraries.iter().map(Vec::as_slice)))
    }

    pub(crate) fn decode(packed: &[u8]) -> Option<Job> {
        let mut parts = unpack(packed)?.into_iter();
        let [output, optimize] = parts.next()?[..] else { return None };
        let outputs = [Output::Version, Output::Object, Output::Assembly, Output::OptimizedIr];
        let mut text = || String::from_utf8(parts.next()?).ok();
        Some(Job {
            output: outputs.into_iter().find(|&it| it as u8 == output)?,
            optimize: optimize != 0,
            family: text()?,
            triple: text()?,
            processors: text()?.split(' ').map(String::from).collect(),
            features: text()?,
            options: text()?,
            ir: text()?,
            libraries: parts.collect(),
        })
    }

    /// Gives one output for each processor. The running program must call [`crate::serve_if_child`] first thing.
    pub fn run(&self) -> Result<Vec<Vec<u8>>, String> {
        let library = &Toolchain::get()?.libllvm;
        let run = || {
            let mut command = Command::new(std::env::current_exe()?);
            command.env(CHILD_VARIABLE, library).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            let mut child = command.spawn()?;
            // A child that stops reading has failed, and says why.
            let _ = child.stdin.take().map(|mut input| input.write_all(&self.encode()));
            child.wait_with_output()
        };
        let output = run().map_err(|error| format!("cannot run LLVM: {error}"))?;
        let parts = unpack(&output.stdout).filter(|parts| output.status.success() && !parts.is_empty());
        parts.ok_or_else(|| {
            let (complaint, target) = (String::from_utf8_lossy(&output.stderr), self.processors.join(" and "));
            format!(
                "internal error: LLVM failed for {} {target} ({}): {}",
                self.family,
                output.status,
                complaint.trim_end()
            )
        })
    }
}

//! Other compilers' ways of asking for offload, which is always on here.

use anyhow::{Result, bail};

#[rustfmt::skip]
const NAMES: &[&str] = &[
    "-foffload", "-foffload-options", "-fopenmp", "-fopenmp-targets", "-fopenmp-target", "-Xopenmp-target",
    "-Xopenmp-target-backend", "-fiopenmp", "-qopenmp", "-mp", "-gpu", "-target", "-fopenmp-version",
    "-fopenmp-offload-mandatory", "-fopenmp-target-fast", "-fopenmp-cuda-mode", "-fopenmp-assume-no-thread-state",
    "-fopenmp-assume-no-nested-parallelism", "-foffload-lto", "--offload-new-driver", "-nogpulib", "--cuda-path",
    "--rocm-path", "--cuda-gpu-arch", "-fopenmp-force-usm",
];

pub fn is_foreign(name: &str, setting: &str) -> bool {
    NAMES.contains(&name) && (name != "-target" || setting == "gpu")
        || name == "-march" && !architectures(setting).is_empty()
}

pub fn takes_value(name: &str) -> bool {
    name.starts_with("-Xopenmp-target")
}

/// The GPUs that a flag's value names, in ompc's spelling.
pub fn architectures(setting: &str) -> Vec<String> {
    let words = setting.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let named = words.filter_map(|word| match word.strip_prefix("sm_").or(word.strip_prefix("cc")) {
        Some(number) => Some(format!("sm_{}", number.parse::<u32>().ok()?)),
        None => word.starts_with("gfx").then(|| word.to_string()),
    });
    named.collect()
}

/// A program written for memory that moves by itself would give wrong answers without it.
pub fn check_memory_model(flag: &str) -> Result<()> {
    let mut words = flag.split([',', '=', ':']);
    if flag == "-fopenmp-force-usm"
        || words.next() == Some("-gpu") && words.any(|word| matches!(word, "managed" | "unified"))
    {
        bail!("`{flag}` is not supported: map the data, or put `requires unified_shared_memory` in the source");
    }
    Ok(())
}

/// What follows `-acc=`. The CPU's code is always there, and the device is chosen when the program runs.
pub fn check_openacc_options(setting: &str) -> Result<()> {
    let harmless = ["", "gpu", "multicore", "legacy", "strict", "verystrict", "autopar", "noautopar"];
    match setting.split(',').find(|word| !harmless.contains(word)) {
        Some("host") => bail!("`-acc=host` is not supported: use `-acc`, and run with ACC_DEVICE_TYPE=host"),
        Some(word) => bail!("`-acc` takes `gpu` or `multicore`, not `{word}`"),
        None => Ok(()),
    }
}

//! What each kernel and its CUDA twin execute on the PTX simulator, and what the vendors' compilers give them.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;

use super::{Ratios, compile, cuda_twins, geomean, meets, worst};
use crate::devices::TestDevice;
use crate::{images, process, tools};

#[derive(Clone, Copy, Default)]
struct Cost {
    instructions: u64,
    sectors: u64,
    registers: u64,
    /// Spills go there too.
    stack: u64,
    amd_scratch: u64,
}

/// By benchmark: ompc's kernel, and then its twin.
#[derive(Default)]
struct Costs(HashMap<String, [Cost; 2]>);

impl Costs {
    fn of(&mut self, kernel: &str) -> Result<&mut Cost> {
        let ours = kernel.strip_prefix("ompc_").and_then(|rest| Some((rest.rsplit_once("_l")?.0, 0)));
        let (name, side) = ours.or(kernel.strip_prefix("twin_").map(|name| (name, 1))).context("an unknown kernel")?;
        Ok(&mut self.0.entry(name.into()).or_default()[side])
    }

    fn add_counters(&mut self, log: &str) -> Result<()> {
        let launch = Regex::new(r"kernel=(\w+) .*warp_instructions=(\d+) sectors_read=(\d+) sectors_written=(\d+)")?;
        for (_, [kernel, instructions, read, written]) in launch.captures_iter(log).map(|found| found.extract()) {
            let cost = self.of(kernel)?;
            cost.instructions += instructions.parse::<u64>()?;
            cost.sectors += read.parse::<u64>()? + written.parse::<u64>()?;
        }
        Ok(())
    }

    fn add_registers(&mut self, ptx: &Path) -> Result<()> {
        let mut ptxas = Command::new(tools::cuda()?.join("ptxas"));
        ptxas.args(["-v", "-arch=sm_90", "-o"]).arg(ptx.with_extension("cubin")).arg(ptx);
        let report = process::capture(&mut ptxas, Duration::from_secs(600))?.output();
        let entry = Regex::new(r"(?s)entry function '(\w+)'.*?(\d+) bytes stack.*?Used (\d+) registers")?;
        for (_, [kernel, stack, registers]) in entry.captures_iter(&report).map(|found| found.extract()) {
            let cost = self.of(kernel)?;
            (cost.stack, cost.registers) = (stack.parse()?, registers.parse()?);
        }
        Ok(())
    }
}

/// Gives the benchmarks' names in their order, and the costs.
fn measure(compilers: &Path) -> Result<(Vec<String>, Costs)> {
    let scratch = tempfile::tempdir()?;
    let (folder, mut costs) = (scratch.path(), Costs::default());
    let (program, log, twins) = (folder.join("benchmark"), folder.join("counters"), cuda_twins("sm_90", folder)?);
    // The twins call libdevice too.
    let mut build = compile(compilers, &["--offload-arch=sm_90,gfx942".into()], &program);
    process::run(build.env("CUDA_HOME", tools::cuda()?.join("..")).env("OMPC_SAVE_IMAGES", folder))?;
    let mut run = Command::new(&program);
    run.arg("--once").arg(twins).envs("cuda-sim".parse::<TestDevice>()?.prepare()?).env("OMPC_SIM_COUNTERS", &log);
    let finished = process::capture(&mut run, Duration::from_secs(600))?;
    ensure!(finished.succeeded(), "the benchmark failed: {}", finished.output());
    costs.add_counters(&fs::read_to_string(log)?)?;
    for path in fs::read_dir(folder)?.flatten().map(|entry| entry.path()).collect::<Vec<_>>() {
        match path.extension().and_then(|ending| ending.to_str()) {
            Some("ptx") => costs.add_registers(&path)?,
            Some("co") => {
                for (kernel, bytes) in images::scratch_bytes(&fs::read(path)?)? {
                    costs.of(&kernel)?.amd_scratch = bytes;
                }
            }
            _ => {}
        }
    }
    let names = finished.stdout.lines().filter_map(|line| line.split(' ').next());
    Ok((names.map(String::from).collect(), costs))
}

/// Gives whether the OpenACC and `do concurrent` forms execute about as many instructions as the OpenMP ones.
fn compare_forms(costs: &Costs) -> Result<bool> {
    let executed = |name: &str| {
        let count = costs.0.get(name).map(|[ours, _]| ours.instructions).filter(|&count| count > 0);
        count.with_context(|| format!("{name} was not counted"))
    };
    println!("\n| Kernel | OpenMP instructions | OpenACC | `do concurrent` |\n|---|---|---|---|");
    let mut ratios = Ratios::new();
    for name in ["stencil3d", "nbody", "column"] {
        let openmp = executed(name)?;
        print!("| {name} | {openmp} |");
        for form in ["openacc", "concurrent"].map(|form| format!("{name}_{form}")) {
            let ratio = executed(&form)? as f64 / openmp as f64;
            print!(" {ratio:.3} |");
            ratios.push((form, ratio));
        }
        println!();
    }
    Ok(meets("\ninstructions over the OpenMP form's, worst", worst(&ratios), 1.05))
}

/// Gives the ratios of instructions, and whether every goal is met.
pub fn run(compilers: &Path) -> Result<(Ratios, bool)> {
    let (names, costs) = measure(compilers)?;
    println!("| Kernel | Instructions | Sectors | Registers: ompc, twin | Stack bytes: ompc, twin | gfx942 scratch |");
    println!("|---|---|---|---|---|---|");
    let (mut instructions, mut sectors, mut more_registers, mut needless_stack) = (vec![], vec![], 0, 0);
    for name in names {
        let pair = costs.0.get(&name).filter(|pair| pair.iter().all(|it| it.instructions > 0 && it.registers > 0));
        let [ours, twin] = *pair.with_context(|| format!("{name} was not counted"))?;
        let ratios = [ours.instructions as f64 / twin.instructions as f64, ours.sectors as f64 / twin.sectors as f64];
        println!(
            "| {name} | {:.2} | {:.2} | {}, {} | {}, {} | {} |",
            ratios[0], ratios[1], ours.registers, twin.registers, ours.stack, twin.stack, ours.amd_scratch
        );
        more_registers = ours.registers.saturating_sub(twin.registers).max(more_registers);
        needless_stack += if twin.stack == 0 { ours.stack + ours.amd_scratch } else { 0 };
        sectors.push((name.clone(), ratios[1]));
        instructions.push((name, ratios[0]));
    }
    let holds = meets("\ninstructions, geomean", geomean(&instructions), 1.1)
        & meets("instructions, worst", worst(&instructions), 1.3)
        & meets("sectors, worst", worst(&sectors), 1.02)
        & meets("more registers, worst", more_registers as f64, 8.0)
        & meets("bytes of stack or scratch where the twin has none", needless_stack as f64, 0.0);
    Ok((instructions, holds & compare_forms(&costs)?))
}

//! `cargo xtask differ`: generated programs must print on each device what their serial build prints.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ompc_generator::{Language, Program};

use crate::conform::Tally;
use crate::devices::TestDevice;
use crate::process::{self, Finished};
use crate::tools::{self, Environment};
use crate::workspace;

const BUILD_LIMIT: Duration = Duration::from_secs(600);
const RUN_LIMIT: Duration = Duration::from_secs(300);

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_delimiter = ',', value_parser = language, default_value = "c,fortran")]
    pub language: Vec<Language>,
    /// One program for each seed from A up to, but not including, B
    #[arg(long, value_name = "A..B", value_parser = seeds, default_value = "0..100")]
    pub seeds: Range<u64>,
    /// Devices, such as cpu,cuda-sim,hip-sim,opencl
    #[arg(long, value_delimiter = ',', default_value = "cpu")]
    pub on: Vec<TestDevice>,
    /// How many programs share a source file
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u16).range(1..))]
    pub batch: u16,
    #[arg(long, short, default_value_t = 2)]
    pub jobs: usize,
    /// Shrink and print at most this many failing programs of each batch
    #[arg(long, default_value_t = 1)]
    pub shrink: usize,
    /// Only print the programs
    #[arg(long)]
    pub print: bool,
    /// The folder of ompc and ompfc, in place of a build of this workspace
    #[arg(long)]
    pub compilers: Option<PathBuf>,
    /// More flags for ompc, after -O1
    #[arg(last = true)]
    pub flags: Vec<OsString>,
}

fn language(text: &str) -> Result<Language> {
    let known = [("c", Language::C), ("fortran", Language::Fortran)];
    Ok(known.iter().find(|it| it.0 == text).context("the languages are c and fortran")?.1)
}

fn seeds(text: &str) -> Result<Range<u64>> {
    let (first, end) = text.split_once("..").context("write a range, such as 0..100")?;
    let seeds = first.parse::<u32>()?.into()..end.parse::<u32>()?.into();
    ensure!(!seeds.is_empty(), "the range is empty");
    Ok(seeds)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// The generator or the host compiler is at fault.
    SerialBuild,
    Compilation,
    Run,
    Result,
}

struct Failure<'a> {
    /// One, unless it is not known which of them failed.
    programs: &'a [Program],
    stage: Stage,
    /// An index into the harness's devices, unless it failed before any ran.
    device: Option<usize>,
    output: String,
}

#[derive(Clone)]
struct Harness<'a> {
    language: Language,
    compilers: &'a Path,
    flags: &'a [OsString],
    devices: &'a [(TestDevice, Environment)],
}

pub fn run(options: &Options) -> Result<bool> {
    if options.print {
        for &language in &options.language {
            print!("{}", ompc_generator::source(language, &programs(language, options.seeds.clone())));
        }
        return Ok(true);
    }
    let Tally { passed, failed } = compare(options)?;
    println!("{passed} passed, {failed} failed");
    Ok(failed == 0)
}

/// What `cargo xtask test` runs.
pub fn slice() -> Result<Tally> {
    compare(&Options {
        language: vec![Language::C, Language::Fortran],
        seeds: 0..8,
        on: ["cpu", "cuda-sim", "hip-sim", "opencl"].into_iter().map(str::parse).collect::<Result<_>>()?,
        batch: 4,
        jobs: process::cores(),
        shrink: 0,
        print: false,
        compilers: None,
        flags: Vec::new(),
    })
}

fn programs(language: Language, seeds: Range<u64>) -> Vec<Program> {
    seeds.map(|seed| Program::new(language, seed)).collect()
}

fn compare(options: &Options) -> Result<Tally> {
    tools::install(tools::COMPILERS)?;
    let compilers = options.compilers.as_ref().map_or_else(|| workspace::build("ompc"), |it| Ok(it.canonicalize()?))?;
    let devices: Vec<_> = options.on.iter().map(|it| Ok((it.clone(), it.prepare()?))).collect::<Result<_>>()?;
    let names = options.on.iter().map(TestDevice::to_string).collect::<Vec<_>>().join(", ");
    let (Range { start, end }, size) = (options.seeds.clone(), options.batch);
    let batches: Vec<_> =
        (start..end).step_by(size.into()).map(|first| first..end.min(first + u64::from(size))).collect();
    let mut tally = Tally::default();
    for &language in &options.language {
        let harness = Harness { language, compilers: &compilers, flags: &options.flags, devices: &devices };
        let work = |seeds: &Range<u64>| harness.report(seeds.clone(), options.shrink);
        let failed = process::in_parallel(&batches, options.jobs, work).into_iter().sum::<Result<usize>>()?;
        let passed = (end - start) as usize - failed;
        println!("{language:?}: {passed} of {} programs agree on {names}", end - start);
        tally = Tally { passed: tally.passed + passed, failed: tally.failed + failed };
    }
    Ok(tally)
}

impl Harness<'_> {
    /// Gives the number of programs that failed.
    fn report(&self, seeds: Range<u64>, most_shrunk: usize) -> Result<usize> {
        let batch = programs(self.language, seeds.clone());
        let failures = self.isolate(&batch)?;
        if failures.is_empty() {
            println!("ok     {:?} {seeds:?}", self.language);
        }
        for (index, failure) in failures.iter().enumerate() {
            let device = failure.device.map_or(String::new(), |device| format!(" on {}", self.devices[device].0));
            let seeds = failure.programs[0].seed..failure.programs[0].seed + failure.programs.len() as u64;
            let output: String = failure.output.lines().take(12).map(|line| format!("    {line:.400}\n")).collect();
            print!("FAILED {:?} {seeds:?}{device}: {:?}\n{output}", self.language, failure.stage);
            if let ([program], true) = (failure.programs, index < most_shrunk) {
                println!("{}", ompc_generator::source(self.language, &[self.shrink(program, failure)]));
            }
        }
        let failed: BTreeSet<u64> = failures.iter().flat_map(|it| it.programs).map(|program| program.seed).collect();
        Ok(failed.len())
    }

    /// Splits a batch that does not build or load, for as long as a piece of it still fails.
    fn isolate<'p>(&self, batch: &'p [Program]) -> Result<Vec<Failure<'p>>> {
        let failures = self.try_batch(batch)?;
        if failures.iter().all(|failure| failure.programs.len() == 1) {
            return Ok(failures);
        }
        let mut found = Vec::new();
        for piece in batch.chunks(batch.len().div_ceil(4)) {
            found.extend(self.isolate(piece)?);
        }
        Ok(if found.is_empty() { failures } else { found })
    }

    fn shrink(&self, program: &Program, failure: &Failure) -> Program {
        let devices = failure.device.map_or(self.devices, |device| &self.devices[device..=device]);
        let harness = Harness { devices, ..self.clone() };
        program.shrink(|candidate| {
            let failures = harness.try_batch(std::slice::from_ref(candidate));
            failures.is_ok_and(|failures| failures.iter().any(|it| it.stage == failure.stage))
        })
    }

    fn architectures(&self) -> String {
        let targets = [("cpu", "cpu"), ("cuda", "sm_70"), ("hip", "gfx942"), ("opencl", "spirv64")];
        let is_used = |name: &str| self.devices.iter().any(|(device, _)| device.includes(name));
        let mut list: Vec<&str> = targets.iter().filter(|target| is_used(target.0)).map(|target| target.1).collect();
        let may_be_gfx90a = |device: &TestDevice| device.includes("hip") && device.to_string() != "hip-sim";
        list.extend(self.devices.iter().any(|(device, _)| may_be_gfx90a(device)).then_some("gfx90a"));
        format!("--offload-arch={}", list.join(","))
    }

    fn try_batch<'p>(&self, batch: &'p [Program]) -> Result<Vec<Failure<'p>>> {
        let folder = tempfile::tempdir()?;
        let (source, host, driver, flag) = match self.language {
            Language::C => ("batch.c", "gcc", "ompc", "-lm"),
            Language::Fortran => ("batch.f90", "gfortran", "ompfc", "-ffree-line-length-none"),
        };
        std::fs::write(folder.path().join(source), ompc_generator::source(self.language, batch))?;
        let build = |compiler: &mut Command, program: &str| {
            process::capture(compiler.current_dir(&folder).args(["-w", source, flag, "-o", program]), BUILD_LIMIT)
        };
        let failed = |stage, step| Ok(vec![Failure { programs: batch, stage, device: None, output: ending(&step) }]);
        let mut serial = build(Command::new(host).arg("-O0"), "serial")?;
        if serial.succeeded() {
            serial = process::capture(&mut Command::new(folder.path().join("serial")), RUN_LIMIT)?;
        }
        if !serial.succeeded() || serial.stdout.lines().count() != batch.len() {
            return failed(Stage::SerialBuild, serial);
        }
        // Kernels are optimised alike at every level above -O0, and the host compiler is quickest at this one.
        let mut compiler = Command::new(self.compilers.join(driver));
        let built = build(compiler.args(["-O1", &self.architectures()]).args(self.flags), "offloaded")?;
        if !built.succeeded() {
            return failed(Stage::Compilation, built);
        }
        let expected: Vec<&str> = serial.stdout.lines().collect();
        let run = |device| self.run_on(device, &folder.path().join("offloaded"), batch, &expected);
        Ok((0..self.devices.len()).map(run).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// After a program that ends the process, starts again with the next.
    fn run_on<'p>(
        &self,
        index: usize,
        path: &Path,
        batch: &'p [Program],
        expected: &[&str],
    ) -> Result<Vec<Failure<'p>>> {
        let ((device, environment), mut failures, mut next) = (&self.devices[index], Vec::new(), 0);
        let mut has_raced = false;
        let mut fail =
            |programs, stage, output| failures.push(Failure { programs, stage, device: Some(index), output });
        while let Some(first) = batch.get(next) {
            let mut command = device.command(path.as_os_str());
            command.arg(first.seed.to_string()).envs(environment.iter().cloned());
            let finished = process::capture(command.envs(has_raced.then_some(("OMPC_SIM_RACES", "0"))), RUN_LIMIT)?;
            // Only the program that raced is judged by a run without the check.
            let judged = if has_raced { 1 } else { batch.len() - next };
            let is_clean = match finished.stdout.lines().count() {
                lines if has_raced => lines > 0,
                lines => lines == judged && finished.succeeded(),
            };
            let was_checked = !std::mem::take(&mut has_raced);
            for (found, expected) in finished.stdout.lines().zip(&expected[next..]).take(judged) {
                if found != *expected {
                    let output = format!("it printed `{found}`, and the serial build `{expected}`");
                    fail(&batch[next..=next], Stage::Result, output);
                }
                next += 1;
            }
            // LLVM may hoist a load to threads that never use its value, which a simulator takes for a race.
            let is_read =
                |line: &&str| line.split_once("a race on shared memory").is_some_and(|it| it.1.contains(" read"));
            let race = finished.stderr.lines().find(is_read).filter(|_| was_checked);
            if let (Some(race), Some(program)) = (race, batch.get(next)) {
                println!("note   {:?} {} runs again without the race check: {race}", self.language, program.seed);
                has_raced = true;
            } else if finished.stderr.contains("ModuleLoad") && !is_clean {
                // One kernel that the driver rejects takes all the others with it.
                fail(batch, Stage::Run, ending(&finished));
                break;
            } else if !is_clean {
                fail(batch.get(next..=next).unwrap_or(batch), Stage::Run, ending(&finished));
                next += 1;
            }
        }
        Ok(failures)
    }
}

fn ending(step: &Finished) -> String {
    format!("({})\n{}", step.status.map_or("out of time".into(), |status| status.to_string()), step.stderr)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    /// Stands in for ompc: gcc, after a shell command that may spoil the source.
    fn with_fault(fault: &str, test: impl FnOnce(Harness)) {
        let folder = tempfile::tempdir().unwrap();
        let script = folder.path().join("script");
        std::fs::write(&script, format!("#!/bin/sh\n{fault}\nexec gcc -w batch.c -lm -o offloaded\n")).unwrap();
        std::fs::set_permissions(&script, PermissionsExt::from_mode(0o755)).unwrap();
        // A file that this process has written cannot run while another test's child still has it open.
        process::run(Command::new("cp").arg(script).arg(folder.path().join("ompc"))).unwrap();
        let devices = [("cpu".parse().unwrap(), Vec::new())];
        test(Harness { language: Language::C, compilers: folder.path(), flags: &[], devices: &devices });
    }

    #[test]
    fn finds_the_seed_of_each_kind_of_planted_fault() {
        for (fault, expected) in [
            ("", None),
            ("sed -i 's/report(2)/mix(1), &/' batch.c", Some(Stage::Result)),
            ("sed -i 's/report(2)/abort()/' batch.c", Some(Stage::Run)),
            ("sed -i 's/report(2)/exit(0)/' batch.c", Some(Stage::Run)),
            ("grep -q program2 batch.c && exit 1", Some(Stage::Compilation)),
        ] {
            with_fault(fault, |harness| {
                let batch = programs(Language::C, 1..4);
                let found = harness.isolate(&batch).unwrap();
                let found: Vec<_> = found.iter().map(|it| (it.programs.len(), it.programs[0].seed, it.stage)).collect();
                assert_eq!(found, Vec::from_iter(expected.map(|stage| (1, 2, stage))), "{fault}");
            });
        }
    }

    #[test]
    fn a_batch_whose_programs_pass_alone_still_fails() {
        with_fault("grep -q program1 batch.c && grep -q program2 batch.c && exit 1", |harness| {
            assert_eq!(harness.report(1..3, 1).unwrap(), 2);
        });
    }
}

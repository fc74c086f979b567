//! Builds self-checking programs once, runs them on each device, and judges the outcome.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::cases::{self, Case};
use crate::devices::TestDevice;
use crate::images::Validator;
use crate::process::{self, Finished};
use crate::tools::{self, Environment};
use crate::workspace;

/// How much of a failure's output is shown.
const SHOWN_LINES: usize = 12;

#[derive(clap::Args)]
pub struct Options {
    /// A folder to search, or one source file
    pub path: PathBuf,
    /// Devices, such as cpu,cpu:4,opencl,cuda-sim,hip-sim:2; mix them in one process as in cuda-sim+cpu, and use
    /// several ranks as in cpu@mpich:3
    #[arg(long, value_delimiter = ',', default_value = "cpu")]
    pub on: Vec<TestDevice>,
    /// More devices, for the cases that --also-for names
    #[arg(long, value_delimiter = ',', requires = "also_for")]
    pub also_on: Vec<TestDevice>,
    /// A regular expression for the cases that run on the devices of --also-on
    #[arg(long)]
    pub also_for: Option<regex_lite::Regex>,
    /// More pairs like those two.
    #[arg(skip)]
    pub groups: Vec<(regex_lite::Regex, Vec<TestDevice>)>,
    /// Only the cases whose name matches this regular expression
    #[arg(long)]
    pub only: Option<regex_lite::Regex>,
    /// Only the C programs that are valid C++ too, compiled as C++
    #[arg(long)]
    pub as_cxx: bool,
    /// Seconds that each run may take
    #[arg(long, default_value_t = 120)]
    pub timeout: u64,
    #[arg(long, short, default_value_t = 2)]
    pub jobs: usize,
    /// Require PASS as the last line
    #[arg(long)]
    pub strict: bool,
    /// Also validate every PTX, AMDGCN and SPIR-V image
    #[arg(long)]
    pub validate: bool,
    /// The folder of ompc, ompfc and ompcxx, in place of a build of this workspace
    #[arg(long)]
    pub compilers: Option<PathBuf>,
    /// Keep each case's program and images below this folder
    #[arg(long)]
    pub keep: Option<PathBuf>,
    /// Compiler flags
    #[arg(last = true)]
    pub flags: Vec<OsString>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Passed,
    Refused,
    CompilerCrash,
    RuntimeError,
    Crash,
    Timeout,
    Wrong,
    InvalidImage,
}

impl Verdict {
    fn name(self) -> &'static str {
        match self {
            Verdict::Passed => "passed",
            Verdict::Refused => "refused at compile time",
            Verdict::CompilerCrash => "compiler crash",
            Verdict::RuntimeError => "runtime error",
            Verdict::Crash => "crash",
            Verdict::Timeout => "timeout",
            Verdict::Wrong => "wrong result",
            Verdict::InvalidImage => "invalid image",
        }
    }
}

/// How one case did on one device, or in image validation.
struct Outcome {
    column: String,
    verdict: Verdict,
    output: String,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
}

struct Harness<'a> {
    options: &'a Options,
    compilers: PathBuf,
    flags: Vec<OsString>,
    /// Each with the cases that it is for, unless it is for all.
    devices: Vec<(&'a TestDevice, Option<&'a regex_lite::Regex>)>,
    environments: Vec<Environment>,
    validator: Option<Validator>,
}

pub fn run(options: &Options) -> Result<bool> {
    let Tally { passed, failed } = run_cases(options)?;
    println!("{passed} passed, {failed} failed");
    Ok(failed == 0)
}

pub fn run_cases(options: &Options) -> Result<Tally> {
    let mut cases = cases::find(&options.path)?;
    cases.retain(|case| options.only.as_ref().is_none_or(|only| only.is_match(&case.name)));
    ensure!(!cases.is_empty(), "no program was found in {}", options.path.display());
    tools::install(tools::COMPILERS)?;
    let mut chosen: Vec<_> = options.on.iter().map(|device| (device, None)).collect();
    chosen.extend(options.also_on.iter().map(|device| (device, options.also_for.as_ref())));
    chosen.extend(options.groups.iter().flat_map(|(names, devices)| devices.iter().map(move |it| (it, Some(names)))));
    let devices: Vec<TestDevice> = chosen.iter().map(|it| it.0.clone()).collect();
    let harness = Harness {
        options,
        devices: chosen,
        compilers: options.compilers.as_ref().map_or_else(|| workspace::build("ompc"), |it| Ok(it.canonicalize()?))?,
        flags: options.flags.iter().map(with_absolute_path).collect(),
        environments: devices.iter().map(TestDevice::prepare).collect::<Result<_>>()?,
        validator: options.validate.then(Validator::new).transpose()?,
    };
    if options.as_cxx {
        cases.retain(|case| case.language == cases::Language::C);
        let converted =
            process::in_parallel(&cases, options.jobs, |case| case.as_cxx(&harness.compilers, &harness.flags));
        let count = cases.len();
        cases = converted.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
        println!("{} of {count} C programs are valid C++", cases.len());
    }
    let work = |case: &Case| harness.try_case(case).inspect(|outcomes| print!("{}", describe(case, outcomes)));
    let results = process::in_parallel(&cases, options.jobs, work).into_iter().collect::<Result<Vec<_>>>()?;
    Ok(summarise(&cases, &results, &devices))
}

/// Cases are built in their own folders, so a flag's relative path would lead nowhere.
fn with_absolute_path(flag: &OsString) -> OsString {
    let text = flag.to_str().unwrap_or_default();
    let (prefix, path) = text.split_at(if text.starts_with("-I") || text.starts_with("-L") { 2 } else { 0 });
    let absolute = Path::new(path).exists().then(|| std::path::absolute(path).ok()).flatten();
    absolute.map_or(flag.clone(), |path| [prefix.into(), path.into_os_string()].into_iter().collect())
}

impl Harness<'_> {
    fn try_case(&self, case: &Case) -> Result<Vec<Outcome>> {
        let temporary = tempfile::tempdir()?;
        let folder = match &self.options.keep {
            Some(keep) => std::path::absolute(keep.join(&case.name))?,
            None => temporary.path().to_owned(),
        };
        let all = self.devices.iter().zip(&self.environments);
        let named = all.filter(|((_, names), _)| names.is_none_or(|names| names.is_match(&case.name)));
        let devices = named.map(|(&(device, _), environment)| (device, environment));
        let columns = devices.clone().map(|(device, _)| device.to_string());
        if let Some(failed) = case.build(&self.compilers, &self.flags, &[], &folder)? {
            let verdict = match failed.status.map(|status| status.code()) {
                None => Verdict::Timeout,
                Some(Some(1)) if !failed.stderr.contains("internal error") => Verdict::Refused,
                Some(_) => Verdict::CompilerCrash,
            };
            return Ok(columns.map(|column| Outcome { column, verdict, output: failed.output() }).collect());
        }
        let mut outcomes = Vec::new();
        for ((device, environment), column) in devices.zip(columns) {
            if !case.runs_on(device) {
                continue;
            }
            let mut program = device.command(folder.join("program").as_os_str());
            program.envs(device.job.filter(|_| !case.is_for_every_rank).map(|_| ("OMPC_REMOTE", "mpi")));
            program.current_dir(&folder).envs(environment.iter().cloned()).envs(case.environment.iter().cloned());
            let finished = process::capture(&mut program, Duration::from_secs(self.options.timeout))?;
            let refusal = case.refusal_on(device);
            let mut output = finished.output();
            output.extend(finished.status.filter(|status| !status.success()).map(|status| format!("({status})\n")));
            output.extend(refusal.map(|text| format!("(it must fail with `{text}`)\n")));
            outcomes.push(Outcome { column, verdict: judge(&finished, refusal, self.options.strict), output });
        }
        let (verdict, output) = match self.validator.as_ref().map(|it| it.check_folder(&folder.join("images"))) {
            // A program with no kernel has nothing to validate.
            None | Some(Ok(0)) => return Ok(outcomes),
            Some(Ok(_)) => (Verdict::Passed, String::new()),
            Some(Err(failure)) => (Verdict::InvalidImage, format!("{failure:#}")),
        };
        outcomes.push(Outcome { column: "images".to_owned(), verdict, output });
        Ok(outcomes)
    }
}

fn judge(finished: &Finished, refusal: Option<&str>, strict: bool) -> Verdict {
    let Some(status) = finished.status else { return Verdict::Timeout };
    let output = finished.output();
    let reports_failure = |line: &str| line.trim_start().starts_with("FAIL") || line.contains("Test failed");
    let ends_with_pass = finished.stdout.lines().last().is_some_and(|line| line.trim() == "PASS");
    match refusal {
        _ if status.signal().is_some() => Verdict::Crash,
        Some(text) if !status.success() && output.contains(text) => Verdict::Passed,
        _ if !status.success() && finished.stderr.contains("ompc: error:") => Verdict::RuntimeError,
        None if status.success() && !output.lines().any(reports_failure) && (ends_with_pass || !strict) => {
            Verdict::Passed
        }
        _ => Verdict::Wrong,
    }
}

/// Devices on which a case failed in the same way share one report.
fn describe(case: &Case, outcomes: &[Outcome]) -> String {
    let mut text = String::new();
    for same in outcomes.chunk_by(|a, b| (a.verdict, &a.output) == (b.verdict, &b.output)) {
        let Outcome { verdict, output, .. } = &same[0];
        if *verdict == Verdict::Passed {
            continue;
        }
        let columns: Vec<&str> = same.iter().map(|outcome| outcome.column.as_str()).collect();
        text += &format!("FAILED {} [{}]: {}\n", case.name, columns.join(", "), verdict.name());
        let lines: Vec<&str> = output.lines().collect();
        // A compiler says most at the start, and a program at the end.
        let skipped = if *verdict <= Verdict::CompilerCrash { 0 } else { lines.len().saturating_sub(SHOWN_LINES) };
        text.extend(lines.iter().skip(skipped).take(SHOWN_LINES).map(|line| format!("    {line:.400}\n")));
    }
    if text.is_empty() { format!("ok     {}\n", case.name) } else { text }
}

fn summarise(cases: &[Case], results: &[Vec<Outcome>], devices: &[TestDevice]) -> Tally {
    let mut rows: BTreeMap<_, BTreeMap<Verdict, usize>> = BTreeMap::new();
    for (case, outcomes) in cases.iter().zip(results) {
        for outcome in outcomes {
            let index = devices.iter().position(|device| device.to_string() == outcome.column).unwrap_or(devices.len());
            *rows.entry((index, &outcome.column, case.language)).or_default().entry(outcome.verdict).or_default() += 1;
        }
    }
    let mut tally = Tally::default();
    println!();
    for ((_, column, language), mut counts) in rows {
        let passed = counts.remove(&Verdict::Passed).unwrap_or(0);
        let failed: usize = counts.values().sum();
        let reasons: String = counts.iter().map(|(verdict, count)| format!("; {}: {count}", verdict.name())).collect();
        println!("{column:<28} {:<8} {passed} of {}{reasons}", format!("{language:?}"), passed + failed);
        tally = Tally { passed: tally.passed + passed, failed: tally.failed + failed };
    }
    tally
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    fn verdict(script: &str, refusal: Option<&str>) -> Verdict {
        judge(
            &process::capture(Command::new("sh").args(["-c", script]), Duration::from_secs(600)).unwrap(),
            refusal,
            true,
        )
    }

    #[test]
    fn tells_the_outcomes_apart() {
        assert_eq!(verdict("echo PASS", None), Verdict::Passed);
        for wrong in ["true", "echo PASS; exit 3", "echo FAIL; echo PASS", "echo PASS; echo more"] {
            assert_eq!(verdict(wrong, None), Verdict::Wrong, "{wrong}");
        }
        assert_eq!(verdict("kill -ABRT $$", None), Verdict::Crash);
        assert_eq!(verdict("echo 'ompc: error: no' >&2; exit 1", None), Verdict::RuntimeError);
        assert_eq!(verdict("echo 'ompc: error: recursion' >&2; exit 1", Some("recursion")), Verdict::Passed);
        assert_eq!(verdict("echo PASS", Some("recursion")), Verdict::Wrong);
        let endless = process::capture(Command::new("sleep").arg("1000"), Duration::ZERO).unwrap();
        assert_eq!(judge(&endless, None, true), Verdict::Timeout);
    }
}

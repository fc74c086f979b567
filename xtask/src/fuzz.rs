//! `cargo xtask fuzz`: runs testsuite/fuzz under libFuzzer, from seeds that the test programs give.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::{process, tools, workspace};

const PARSERS: [&str; 6] = ["c", "fortran", "directives", "expressions", "module-file", "ir"];
const LONGEST_INPUT: usize = 6000;

#[derive(clap::Args)]
pub struct Options {
    #[arg(value_parser = PARSERS, default_values = PARSERS)]
    parsers: Vec<String>,
    /// For each parser
    #[arg(long, default_value_t = 600)]
    seconds: u64,
}

fn sources(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in fs::read_dir(folder)?.map(|entry| entry.map(|it| it.path())).collect::<Result<Vec<_>, _>>()? {
        found.extend(if path.is_dir() { sources(&path)? } else { vec![path] });
    }
    Ok(found)
}

/// Empty if the command fails.
fn output_of(command: &mut Command) -> Vec<u8> {
    command.output().ok().filter(|output| output.status.success()).map(|output| output.stdout).unwrap_or_default()
}

/// What one source gives to each parser.
fn seeds_of(path: &Path, compilers: &Path) -> Result<Vec<(&'static str, Vec<u8>)>> {
    let (work, ending) = (tempfile::tempdir()?, path.extension().unwrap_or_default().to_string_lossy().to_lowercase());
    let (parser, dialect, text) = match &*ending {
        "c" | "cpp" => {
            let without_comments = output_of(Command::new("gcc").args(["-fpreprocessed", "-E", "-P", "-w"]).arg(path));
            ("c", if ending == "c" { b"0" } else { b"1" }, without_comments)
        }
        "f90" | "f" => ("fortran", if ending == "f90" { b"0" } else { b"1" }, fs::read(path)?),
        _ => return Ok(Vec::new()),
    };
    let mut seeds = vec![(parser, [dialect, &text[..]].concat())];
    for line in String::from_utf8_lossy(&text).lines().map(str::trim) {
        let directive = line.strip_prefix("#pragma ").or(line.strip_prefix("!$"));
        let value = line.split_once(" = ").map(|(_, value)| ("expressions", value.trim_end_matches(';')));
        seeds.extend(directive.map(|it| ("directives", it)).or(value).map(|(parser, seed)| (parser, seed.into())));
    }
    let in_work = |program: PathBuf, arguments: &str, path: &Path| {
        output_of(Command::new(program).current_dir(&work).args(arguments.split(' ')).arg(path))
    };
    seeds.push(("ir", in_work(compilers.join("ompc"), "--emit=ir -o -", path)));
    if parser == "fortran" {
        in_work("gfortran".into(), "-fsyntax-only -fopenmp", path);
        seeds
            .extend(sources(work.path())?.iter().map(|module| ("module-file", in_work("gzip".into(), "-dcf", module))));
    }
    Ok(seeds)
}

pub fn run(options: &Options) -> Result<bool> {
    tools::install(tools::COMPILERS)?;
    let folder = workspace::target_dir()?.join("fuzz");
    if !folder.join("corpus").is_dir() {
        let compilers = workspace::build("ompc")?;
        PARSERS.iter().try_for_each(|parser| fs::create_dir_all(folder.join("corpus").join(parser)))?;
        for (index, path) in sources(&workspace::root().join("testsuite/programs"))?.iter().enumerate() {
            let seeds =
                seeds_of(path, &compilers)?.into_iter().filter(|seed| (1..=LONGEST_INPUT).contains(&seed.1.len()));
            for (number, (parser, seed)) in seeds.enumerate() {
                fs::write(folder.join(format!("corpus/{parser}/{index}-{number}")), seed)?;
            }
        }
    }
    // The parsers hold no unsafe code, so they need no sanitizer, and so no nightly compiler.
    let cargo_fuzz = |task: &str| {
        let mut command = workspace::cargo();
        command.args(["fuzz", task, "--fuzz-dir", "testsuite/fuzz", "--sanitizer", "none", "--features", "libfuzzer"]);
        command.args(["--codegen-units", "16", "--target-dir"]).arg(&folder).arg("parsers");
        // A fix is then tried within seconds.
        command.envs([("CARGO_PROFILE_RELEASE_OPT_LEVEL", "1"), ("CARGO_INCREMENTAL", "1")]);
        command
    };
    process::run(&mut cargo_fuzz("build")).context("`cargo install cargo-fuzz` gives the command that this needs")?;
    let mut is_clean = true;
    for parser in &options.parsers {
        let mut command = cargo_fuzz("run");
        command.env("OMPC_FUZZ", parser).arg(folder.join("corpus").join(parser)).args([
            "--",
            "-timeout=10",
            "-entropic=0",
        ]);
        command.arg(format!("-max_len={LONGEST_INPUT}")).arg(format!("-max_total_time={}", options.seconds));
        is_clean &= command.arg(format!("-artifact_prefix={}/{parser}.", folder.display())).status()?.success();
    }
    Ok(is_clean)
}

//! How time and memory grow when an input is ten times as large.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::{meets, source};
use crate::{process, workspace};

const MOST_GROWTH: f64 = 13.;
const MOST_MEGABYTES: f64 = 2000.;

/// Seconds of CPU time, and megabytes.
type Cost = [f64; 2];

/// Gives a numbered procedure with one region around a body, and a numbered statement for that body.
struct Language {
    ending: &'static str,
    region: fn(usize, &str) -> String,
    statement: fn(usize) -> String,
}

const LANGUAGES: [Language; 2] = [
    Language {
        ending: "c",
        region: |number, body| {
            let directive = "#pragma omp target teams distribute parallel for map(a[0:n])";
            format!(
                "void f{number}(int n, double *a) {{\n{directive}\nfor (int i = 0; i < n; i++) {{\ndouble x = a[i];\n{body}a[i] = x;\n}}\n}}\n"
            )
        },
        statement: |number| match number % 4 {
            0 => format!("if (x > {number}) x -= a[i] / {number}.5;\n"),
            _ => format!("x = x * 0.{number}1 + i;\n"),
        },
    },
    Language {
        ending: "f90",
        region: |number, body| {
            let directive = "!$omp target teams distribute parallel do private(x)";
            format!(
                "subroutine f{number}(n, a)\nreal(8) a(n), x\n{directive}\ndo i = 1, n\nx = a(i)\n{body}a(i) = x\nend do\nend\n"
            )
        },
        statement: |number| match number % 4 {
            0 => format!("if (x > {number}) x = x - a(i) / {number}.5d0\n"),
            _ => format!("x = x * 0.{number}1d0 + i\n"),
        },
    },
];

/// The resident memory of a process and all below it.
fn megabytes(process: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let own =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok());
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    own.unwrap_or(0.) / 1000. + children.split_whitespace().map(megabytes).sum::<f64>()
}

/// Of the children that have been waited for. Linux counts it in hundredths of a second.
fn children_seconds() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/stat")?;
    let fields = status.rsplit_once(')').context("/proc/self/stat has no name")?.1.split_whitespace().skip(13).take(2);
    Ok(fields.map(str::parse::<f64>).sum::<Result<f64, _>>()? / 100.)
}

fn compile_cost(ompc: &Path, file: &Path, text: &str) -> Result<Cost> {
    fs::write(file, text)?;
    let (before, mut peak) = (children_seconds()?, 0f64);
    let mut child = Command::new(ompc).args(["-O2", "-c"]).arg(file).arg("-o").arg(file.with_extension("o")).spawn()?;
    while child.try_wait()?.is_none() {
        peak = peak.max(megabytes(&child.id().to_string()));
        std::thread::sleep(Duration::from_millis(20));
    }
    ensure!(child.wait()?.success(), "{} did not compile", file.display());
    Ok([children_seconds()? - before, peak])
}

fn compare(what: &str, [small, large]: [Cost; 2]) -> bool {
    let time = meets(&format!("{what}: {:.3} s to {:.3} s", small[0], large[0]), large[0] / small[0], MOST_GROWTH);
    time & meets(&format!("{what}: {:.0} MB to {:.0} MB", small[1], large[1]), large[1] / small[1], MOST_GROWTH)
}

pub fn run() -> Result<bool> {
    process::run(workspace::cargo().args(["build", "--quiet", "--release", "--package", "ompc"]))?;
    let (ompc, folder, mut holds) = (workspace::target_dir()?.join("release/ompc"), tempfile::tempdir()?, true);
    for Language { ending, region, statement } in LANGUAGES {
        let cost = |text: String| compile_cost(&ompc, &folder.path().join("input").with_extension(ending), &text);
        let regions = |count| cost((0..count).map(|number| region(number, &statement(number))).collect());
        let lines = |count| cost(region(0, &(0..count).map(statement).collect::<String>()));
        // The first fills ompc's cache.
        let [_, few, many] = [regions(1)?, regions(200)?, regions(2000)?];
        holds &= compare(&format!("200 to 2,000 regions (.{ending})"), [few, many]);
        holds &= meets("megabytes for 2,000 regions", many[1], MOST_MEGABYTES);
        holds &= compare(&format!("1,000 to 10,000 lines (.{ending})"), [lines(1000)?, lines(10_000)?]);
    }
    let program = folder.path().join("mappings");
    process::run(
        Command::new(&ompc).args(["-O2", "--offload-arch=cpu"]).arg(source("mappings.c")).arg("-o").arg(&program),
    )?;
    let mappings = |count: &str| -> Result<Cost> {
        let mut command = Command::new(&program);
        let finished = process::capture(command.arg(count).env("OMPC_DEVICES", "cpu"), Duration::from_secs(600))?;
        let figures: Vec<f64> = finished.stdout.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
        figures.try_into().ok().with_context(|| format!("mappings.c failed: {}", finished.output()))
    };
    Ok(holds & compare("10,000 to 100,000 mappings", [mappings("10000")?, mappings("100000")?]))
}

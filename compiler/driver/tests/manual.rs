//! The manual's examples run as written, and its links lead somewhere. docs/contributing.md has the conventions.

pub mod folder;

use std::fs;
use std::path::{Path, PathBuf};

use folder::*;

const END_OF_OUTPUT: &str = "@end of output@\n";

/// Lets either MPI's `mpirun` start any job as any user, over loopback and shared memory only.
const ON_THIS_MACHINE: &str = include_str!("../../../testsuite/mpi.env");

fn pages() -> Vec<(PathBuf, String)> {
    let paths =
        fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path()).chain([root().join("README.md")]);
    let paths = paths.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once("...") else { return pattern == text };
    let text = text.strip_prefix(start);
    text.is_some_and(|text| (0..=text.len()).any(|skipped| text.get(skipped..).is_some_and(|text| matches(rest, text))))
}

/// Each command of the page with what it must print. Writes the page's files.
fn session(page: &str, folder: &Path) -> Vec<(String, String)> {
    let mut steps: Vec<(String, String)> = Vec::new();
    for (kind, block) in page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()) {
        if let Some((_, name)) = kind.split_once(' ') {
            fs::write(folder.join(name), block).unwrap();
        }
        for line in block.split_inclusive('\n').filter(|_| kind == "console") {
            match (line.strip_prefix("$ "), steps.last_mut()) {
                (Some(command), _) => steps.push((command.into(), String::new())),
                (None, Some((command, _))) if command.ends_with("\\\n") => *command += line,
                (None, step) => step.unwrap().1 += line,
            }
        }
    }
    steps
}

#[test]
fn the_examples_print_what_the_manual_says() {
    let mut count = 0;
    for (path, page) in pages() {
        let folder = Folder::with(&[]);
        std::os::unix::fs::symlink(root().join("examples"), folder.0.path().join("examples")).unwrap();
        let steps = session(&page, folder.0.path());
        let step = |(command, _): &(String, String)| {
            format!("{command}test $? = 0 || echo it failed\nprintf '{END_OF_OUTPUT}'\n")
        };
        let script = format!("exec 2>&1; PATH='{}':$PATH\n", Path::new(OMPC).parent().unwrap().display());
        let mut shell = folder.command("sh", "-c");
        shell.arg(script + &steps.iter().map(step).collect::<String>());
        shell.envs(ON_THIS_MACHINE.lines().filter_map(|line| line.split_once('=')));
        let output = String::from_utf8(shell.output().unwrap().stdout).unwrap();
        assert_eq!(output.matches(END_OF_OUTPUT).count(), steps.len(), "{}: {output}", path.display());
        for ((command, expected), printed) in steps.iter().zip(output.split(END_OF_OUTPUT)) {
            let is_right = matches(expected, printed) && !printed.ends_with("it failed\n");
            assert!(is_right, "{}: {command}printed\n{printed}and not\n{expected}", path.display());
        }
        count += steps.len();
    }
    assert!(count > 20);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-")
            .replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| rest.split_once(')')).map(|(link, _)| link);
        for link in links.filter(|link| !link.contains([' ', ':'])) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(target.exists() && (heading.is_empty() || has_heading()), "{}: {link}", path.display());
        }
    }
}

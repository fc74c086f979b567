//! Finds the self-checking programs below a folder, and builds them.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result};
use regex_lite::Regex;

use crate::devices::TestDevice;
use crate::process::{self, Finished};

/// How far into a source `ompc-test:` comments count.
const HEADER_LINES: usize = 20;
const BUILD_LIMIT: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    C,
    Cxx,
    Fortran,
}

impl Language {
    fn of(path: &Path) -> Option<Language> {
        match path.extension()?.to_str()? {
            "c" => Some(Language::C),
            "cpp" | "cc" | "cxx" => Some(Language::Cxx),
            "f" | "F" | "for" | "f90" | "F90" | "f95" | "F95" | "f03" | "F03" | "f08" | "F08" => {
                Some(Language::Fortran)
            }
            _ => None,
        }
    }

    fn driver(self) -> &'static str {
        match self {
            Language::C => "ompc",
            Language::Cxx => "ompcxx",
            Language::Fortran => "ompfc",
        }
    }
}

struct Source {
    path: PathBuf,
    language: Language,
    text: String,
}

impl Source {
    fn has_main_program(&self) -> bool {
        static C_MAIN: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"(?m)^[ \t]*(int|void)?\s*main\s*\(").ok());
        static PROGRAM: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(?mi)^[ \t]*program[ \t]+\w").ok());
        let pattern = if self.language == Language::Fortran { &PROGRAM } else { &C_MAIN };
        pattern.as_ref().is_some_and(|pattern| pattern.is_match(&self.text))
    }
}

/// One source file, or a folder of which exactly one source has a main program.
#[derive(Clone)]
pub struct Case {
    pub name: String,
    /// That of the main program.
    pub language: Language,
    /// In name order.
    sources: Vec<(PathBuf, Language)>,
    flags: Vec<String>,
    /// A kind of device on which it must fail, or `any`, and what it must then print.
    refusals: Vec<(String, String)>,
    /// The only kinds of device that it runs on. Empty for all.
    only_on: Vec<String>,
    /// Each rank of a job runs it. Any other program runs on rank 0, with the other ranks' devices.
    pub is_for_every_rank: bool,
    pub environment: Vec<(String, String)>,
}

pub fn find(path: &Path) -> Result<Vec<Case>> {
    let path = path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
    let mut cases = Vec::new();
    if path.is_dir() {
        search(&path, &path, &mut cases)?;
    } else if let Some(source) = read_source(&path)? {
        cases.push(Case::new(&path, &path, &[&source], source.language)?);
    }
    cases.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(cases)
}

fn read_source(path: &Path) -> Result<Option<Source>> {
    let Some(language) = Language::of(path).filter(|_| path.is_file()) else { return Ok(None) };
    Ok(Some(Source { path: path.to_owned(), language, text: String::from_utf8_lossy(&fs::read(path)?).into_owned() }))
}

fn search(folder: &Path, root: &Path, cases: &mut Vec<Case>) -> Result<()> {
    let mut entries = fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(|entry| entry.file_name());
    let mut sources = Vec::new();
    for entry in entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        if entry.path().is_dir() {
            search(&entry.path(), root, cases)?;
        }
        sources.extend(read_source(&entry.path())?);
    }
    let mains: Vec<&Source> = sources.iter().filter(|source| source.has_main_program()).collect();
    if let ([main], 2..) = (&mains[..], sources.len()) {
        cases.push(Case::new(folder, root, &sources.iter().collect::<Vec<_>>(), main.language)?);
        return Ok(());
    }
    for main in mains {
        cases.push(Case::new(&main.path, root, &[main], main.language)?);
    }
    Ok(())
}

impl Case {
    fn new(path: &Path, root: &Path, sources: &[&Source], language: Language) -> Result<Case> {
        let name =
            path.strip_prefix(root).ok().filter(|_| path != root).or(path.file_name().map(Path::new)).unwrap_or(path);
        let mut case = Case {
            name: name.display().to_string(),
            language,
            sources: sources.iter().map(|source| (source.path.clone(), source.language)).collect(),
            flags: Vec::new(),
            refusals: Vec::new(),
            only_on: Vec::new(),
            is_for_every_rank: false,
            environment: Vec::new(),
        };
        let lines = sources.iter().flat_map(|source| source.text.lines().take(HEADER_LINES));
        for (_, comment) in lines.filter_map(|line| line.split_once("ompc-test:")) {
            let comment = comment.trim().trim_end_matches("*/").trim();
            case.obey(comment).with_context(|| format!("{}: `ompc-test: {comment}` is malformed", case.name))?;
        }
        Ok(case)
    }

    fn obey(&mut self, comment: &str) -> Option<()> {
        let list = |text: &str| text.split(',').map(|device| device.trim().to_owned()).collect::<Vec<_>>();
        match comment.split_once(' ')? {
            ("flags", flags) => self.flags.extend(flags.split_whitespace().map(String::from)),
            ("runs-on", "every rank") => self.is_for_every_rank = true,
            ("only-on", devices) => self.only_on = list(devices),
            ("env", settings) => {
                for setting in settings.split_whitespace() {
                    self.environment.push(setting.split_once('=').map(|(name, value)| (name.into(), value.into()))?);
                }
            }
            ("refused-on", rest) => {
                let (devices, text) = rest.split_once(": ")?;
                self.refusals.extend(list(devices).into_iter().map(|device| (device, text.to_owned())));
            }
            _ => return None,
        }
        Some(())
    }

    pub fn renamed(self, name: &str) -> Case {
        Case { name: name.to_owned(), ..self }
    }

    /// The same program with its C compiled as C++, if g++ takes that when it ignores the directives.
    pub fn as_cxx(&self, compilers: &Path, flags: &[OsString]) -> Result<Option<Case>> {
        let (mut case, folder) = (Case { language: Language::Cxx, ..self.clone() }, tempfile::tempdir()?);
        for (source, language) in case.sources.iter_mut().filter(|source| source.1 == Language::C) {
            *language = Language::Cxx;
            let (mut preprocess, mut check) = (Command::new(compilers.join("ompcxx")), Command::new("g++"));
            let text = folder.path().join("source.ii");
            preprocess.args(["-E", "-x", "c++"]).arg(source).args(&self.flags).args(flags).arg("-o").arg(&text);
            for command in [&mut preprocess, check.args(["-fsyntax-only", "-w"]).arg(&text)] {
                if !process::capture(command, BUILD_LIMIT)?.succeeded() {
                    return Ok(None);
                }
            }
        }
        Ok(Some(case))
    }

    pub fn runs_on(&self, device: &TestDevice) -> bool {
        (self.only_on.is_empty() || self.only_on.iter().any(|kind| device.is_only(kind)))
            && (device.job.is_some() || !self.is_for_every_rank)
    }

    /// What it must print as it fails there, if it must fail.
    pub fn refusal_on(&self, device: &TestDevice) -> Option<&str> {
        self.refusals.iter().find(|(kind, _)| device.includes(kind)).map(|(_, text)| text.as_str())
    }

    /// Builds `program` in `folder`, with its images in `images` there. Gives the step that failed, if one did.
    pub fn build(
        &self,
        compilers: &Path,
        flags: &[OsString],
        link_flags: &[OsString],
        folder: &Path,
    ) -> Result<Option<Finished>> {
        fs::create_dir_all(folder.join("images"))?;
        let driver = |language: Language| {
            let mut command = Command::new(compilers.join(language.driver()));
            command.current_dir(folder).env("OMPC_SAVE_IMAGES", folder.join("images")).arg("-O2");
            command
        };
        let mut link = driver(self.sources.iter().map(|&(_, language)| language).max().unwrap_or(self.language));
        let named = |source: &Path, language| -> Vec<OsString> {
            match Language::of(source) == Some(language) {
                true => vec![source.into()],
                false => vec!["-x".into(), "c++".into(), source.into(), "-x".into(), "none".into()],
            }
        };
        if let [(source, language)] = &self.sources[..] {
            link.args(named(source, *language));
        } else {
            for (index, (source, language)) in self.sources.iter().enumerate() {
                let object = format!("{index}.o");
                let mut compile = driver(*language);
                compile.args(["-c", "-o", &object]).args(named(source, *language)).args(&self.flags).args(flags);
                let compiled = process::capture(&mut compile, BUILD_LIMIT)?;
                if !compiled.succeeded() {
                    return Ok(Some(compiled));
                }
                link.arg(object);
            }
        }
        link.args(["-o", "program"]).args(&self.flags).args(flags).args(link_flags).arg("-lm");
        Ok(Some(process::capture(&mut link, BUILD_LIMIT)?).filter(|linked| !linked.succeeded()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_one_case_only_with_one_main_program_among_several_sources() {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in [
            ("linked/b.f90", "! ompc-test: flags -DX -g\n  PROGRAM p\nend"),
            ("linked/a.c", "/* ompc-test: refused-on opencl: no recursion */\nint domain(void);"),
            ("loose/one.c", "int\nmain(void) {}"),
            ("loose/two.c", "int main() {}"),
            ("loose/helper.c", "void f(void) {}"),
            ("single/only.f", "      program p"),
        ] {
            fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            fs::write(root.path().join(path), text).unwrap();
        }
        let cases = find(root.path()).unwrap();
        let names: Vec<_> = cases.iter().map(|case| case.name.as_str()).collect();
        assert_eq!(names, ["linked", "loose/one.c", "loose/two.c", "single/only.f"]);
        assert!(cases[0].sources[0].0.ends_with("a.c") && cases[0].language == Language::Fortran);
        assert_eq!(cases[0].flags, ["-DX", "-g"]);
        assert_eq!(cases[0].refusals, [("opencl".to_owned(), "no recursion".to_owned())]);
    }
}

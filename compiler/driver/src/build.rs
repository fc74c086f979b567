//! One run of the compiler: which steps a command line asks for.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};
use ompc_source::{decode, encode};

use crate::dependencies::Rule;
use crate::flags::{Flags, Input, Language, Source, Stage};
use crate::report::Reported;
use crate::support::Support;
use crate::tools::{self, Tool};
use crate::{compile, link};

pub struct Session<'a> {
    pub flags: &'a Flags,
    pub support: Support,
    work: PathBuf,
}

#[rustfmt::skip]
const FORTRAN_FLAGS: &[&str] = &["-J", "-cpp", "-ffree-", "-ffixed-", "-fdefault-", "-fimplicit-none", "-fallow-", "-fbacktrace"];

impl<'a> Session<'a> {
    /// `work` is a temporary folder.
    pub fn new(flags: &'a Flags, work: &Path) -> Session<'a> {
        Session { flags, support: Support::new(work), work: work.into() }
    }

    /// Where the host compiler writes a rule for make, before ompc's own headers are taken out.
    pub fn draft_rule(&self) -> PathBuf {
        self.work.join("rule.d")
    }

    pub fn scratch_file(&self, name: &str) -> PathBuf {
        self.work.join(name)
    }

    /// The host compiler, with the user's flags and those that every run of it needs.
    pub fn host_command(&self, language: Language) -> Result<(Tool, Command)> {
        let compiler = tools::host_compiler(language);
        let mut command = compiler.command();
        if self.flags.openacc {
            command.args(["-U_OPENACC", "-D_OPENACC=201811"]);
        }
        let mut flags = self.flags.host.iter();
        while let Some(flag) = flags.next() {
            let is_foreign = language != Language::Fortran
                && FORTRAN_FLAGS.iter().any(|start| flag.to_string_lossy().starts_with(start));
            if !is_foreign {
                command.arg(flag);
            } else if flag == "-J" {
                flags.next();
            }
        }
        command.args(["-fopenmp", "-foffload=disable"]);
        // With no offload of its own, GCC 16 would fold these to constants. Older gfortrans object to the flags.
        let major = || self.support.fortran_version().map(|version| version.split('.').next()?.parse::<u32>().ok());
        if language != Language::Fortran || major()? >= Some(16) {
            command.args(["-fno-builtin-omp_get_num_devices", "-fno-builtin-omp_get_initial_device"]);
        }
        if language == Language::Fortran {
            let folder = self.support.fortran_module()?;
            // The second is for `use, intrinsic :: openacc`.
            command.arg("-I").arg(&folder).arg("-fintrinsic-modules-path").arg(folder);
        } else {
            command.arg("-isystem").arg(self.support.headers()?);
        }
        if self.flags.host_texts().any(|flag| flag.starts_with("-g")) {
            command.arg(format!("-fdebug-prefix-map={}=ompc", self.support.root().display()));
            // The map does not reach the record of the flags, which names that folder of modules.
            if language == Language::Fortran && !self.flags.host_texts().any(|flag| flag == "-grecord-gcc-switches") {
                command.arg("-gno-record-gcc-switches");
            }
        }
        Ok((compiler, command))
    }

    /// For a run that only preprocesses: gcc expands the macros in `#pragma acc` lines only if it knows them.
    pub fn preprocessor_command(&self, language: Language) -> Result<(Tool, Command)> {
        let (compiler, mut command) = self.host_command(language)?;
        command.args((self.flags.openacc && language != Language::Fortran).then_some("-fopenacc"));
        Ok((compiler, command))
    }
}

pub fn source_arguments(source: &Source) -> Vec<OsString> {
    let stated = source.stated.iter().flat_map(|language| ["-x".into(), language.into()]);
    stated.chain([source.path.clone().into()]).collect()
}

pub fn build(flags: &Flags) -> Result<()> {
    crate::sanitize::check_flags(flags)?;
    let work = tools::temporary_folder()?;
    let session = Session::new(flags, work.path());
    let count = flags.sources().count();
    let leaves_all_to_host = match flags.stage {
        Stage::HostOnly => true,
        Stage::Emit(_) if count == 0 => bail!("no C or Fortran source file was given"),
        Stage::Link | Stage::DeviceLink => flags.inputs.is_empty(),
        _ => count == 0,
    };
    if leaves_all_to_host {
        return host_only(&session);
    }
    let links = matches!(flags.stage, Stage::Link | Stage::DeviceLink);
    if count > 1 && flags.output.is_some() && !links {
        bail!("`-o` names one file, but {count} sources were given");
    }
    if let Some(source) =
        flags.sources().find(|source| flags.output.as_deref().is_some_and(|output| is_same_file(output, &source.path)))
    {
        bail!("the output would overwrite `{}`", source.path.display());
    }
    let (mut linked, mut has_failed) = (Vec::new(), false);
    for (index, input) in flags.inputs.iter().enumerate() {
        let source = match input {
            Input::Source(source) => source,
            Input::ForLinker(argument) => {
                linked.push(argument.clone());
                continue;
            }
        };
        let folder = work.path().join(index.to_string());
        std::fs::create_dir(&folder)?;
        let named = |ending: &str| PathBuf::from(source.path.file_name().unwrap_or_default()).with_extension(ending);
        let output = match flags.stage {
            _ if links => folder.join(named("o")),
            Stage::Emit(_) => flags.output.clone().unwrap_or("-".into()),
            Stage::Assembly => flags.output.clone().unwrap_or(named("s")),
            _ => flags.output.clone().unwrap_or(named("o")),
        };
        // As with gcc, an error in one file does not hide those in the next.
        match compile::compile(&session, source, &output, &folder) {
            Err(error) if error.is::<Reported>() => has_failed = true,
            result => result?,
        }
        linked.push(output.into());
    }
    match flags.stage {
        _ if has_failed => Err(Reported.into()),
        Stage::Link => link::link(&session, &linked, work.path()),
        Stage::DeviceLink => link::link_device_code(&session, &linked, work.path()),
        // Files in other languages, such as assembly, are still the host compiler's to compile.
        Stage::Object => {
            flags.linker_texts().filter(|name| name.ends_with(".s") || name.ends_with(".S")).try_for_each(|name| {
                let (compiler, mut command) = session.host_command(Language::C)?;
                compiler.run(command.args(["-c", name]))
            })
        }
        _ => Ok(()),
    }
}

fn is_same_file(first: &Path, second: &Path) -> bool {
    first.canonicalize().is_ok_and(|first| second.canonicalize().is_ok_and(|second| first == second))
}

fn host_only(session: &Session) -> Result<()> {
    let flags = session.flags;
    if flags.has("--version") {
        println!("ompc {}, with the host compiler:", env!("CARGO_PKG_VERSION"));
    } else if flags.inputs.is_empty() && flags.host.is_empty() {
        bail!("no input files; `ompc --help` shows how to use it");
    }
    let language = flags.sources().next().map_or(flags.driver, |source| source.language);
    let (compiler, mut command) =
        if flags.has("-E") { session.preprocessor_command(language) } else { session.host_command(language) }?;
    for input in &flags.inputs {
        match input {
            Input::Source(source) => command.args(source_arguments(source)),
            Input::ForLinker(argument) => command.arg(argument),
        };
    }
    let only_source = flags.sources().next().filter(|_| flags.sources().count() == 1);
    let rule = only_source.and_then(|source| Rule::wanted(flags, source));
    command
        .args(rule.as_ref().map_or(flags.dependencies.clone(), |rule| rule.host_flags(flags, &session.draft_rule())));
    if let Some(source) =
        only_source.filter(|source| source.language == Language::Fortran && !flags.has("-P") && !flags.has("-dM"))
    {
        let text = crate::fortran::with_includes(session, source, &decode(&compiler.output(&mut command)?))?;
        tools::write(flags.output.as_deref().unwrap_or(Path::new("-")), &encode(&text))?;
    } else {
        command.args(flags.output.iter().flat_map(|output| [Path::new("-o"), output]));
        compiler.run(command.args(match flags.stage {
            Stage::Object => Some("-c"),
            Stage::Assembly => Some("-S"),
            Stage::Syntax => Some("-fsyntax-only"),
            _ => None,
        }))?;
    }
    rule.map_or(Ok(()), |rule| rule.publish(session, &session.draft_rule()))
}

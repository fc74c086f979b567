//! A gcc-style command line. What ompc does not know goes to the host compiler.

mod foreign;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use ompc_backend::{LineTables, Listing, Options, Target};

use crate::report::Messages;
use crate::tools;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Fortran,
    Cxx,
}

#[derive(Clone, Copy)]
pub enum Emit {
    Ir,
    Glue,
    Host,
    Device(Listing),
}

#[derive(Clone, Copy)]
pub enum Stage {
    /// The host compiler does it all, as for `-E`.
    HostOnly,
    Dependencies,
    Syntax,
    Check,
    Emit(Emit),
    Assembly,
    Object,
    /// Only the kernels that wait for other files, for a link that ompc does not make.
    DeviceLink,
    Link,
}

#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    pub language: Language,
    /// What `-x` said.
    pub stated: Option<String>,
}

/// In command-line order, which the linker needs.
#[derive(Clone)]
pub enum Input {
    Source(Source),
    ForLinker(OsString),
}

pub struct Flags {
    pub driver: Language,
    pub stage: Stage,
    pub inputs: Vec<Input>,
    pub output: Option<PathBuf>,
    /// For every run of the host compiler.
    pub host: Vec<OsString>,
    /// `-MD` and its kin.
    pub dependencies: Vec<OsString>,
    pub architectures: Option<String>,
    pub device_libm: Option<String>,
    pub messages: Messages,
    /// `-fsanitize=offload`
    pub sanitize: bool,
    /// `-fopenacc`
    pub openacc: bool,
    /// `-fdo-concurrent=device`
    pub offloads_concurrent: bool,
}

#[rustfmt::skip]
const TAKES_VALUE: &[&str] = &[
    "-dumpbase", "-dumpdir", "-dumpbase-ext", "-wrapper", "-iwithprefix", "-imultilib",
    "-I", "-D", "-U", "-J", "-B", "-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-isysroot", "-iprefix",
    "--param", "--sysroot", "-Xassembler", "-Xpreprocessor", "-fintrinsic-modules-path", "-aux-info",
];
pub const DEFAULT_ARCHITECTURES: &str = "sm_70,gfx90a,gfx942,spirv64";
const LINKER_TAKES_VALUE: &[&str] = &["-l", "-L", "-Xlinker", "-u", "-T", "-z", "-e"];

fn language_of(path: &Path, stated: Option<&str>) -> Option<Language> {
    Some(match stated.or_else(|| path.extension()?.to_str())? {
        "c" | "i" | "cpp-output" => Language::C,
        "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "CPP" | "ii" | "c++-cpp-output" => Language::Cxx,
        other => {
            let lower = other.to_ascii_lowercase();
            let endings = ["f", "for", "ftn", "fpp", "f77", "f90", "f95", "f03", "f08"];
            endings.contains(&lower.trim_end_matches("-cpp-input")).then_some(Language::Fortran)?
        }
    })
}

impl Flags {
    pub fn parse(driver: Language, arguments: Vec<OsString>) -> Result<Flags> {
        let mut flags = Flags {
            driver,
            stage: Stage::Link,
            inputs: Vec::new(),
            output: None,
            host: Vec::new(),
            dependencies: Vec::new(),
            architectures: None,
            device_libm: None,
            messages: Messages::default(),
            sanitize: false,
            openacc: false,
            offloads_concurrent: false,
        };
        let (mut stated, mut also_wanted): (Option<String>, Vec<String>) = (None, Vec::new());
        let mut arguments = expand_response_files(arguments, 0)?.into_iter();
        while let Some(argument) = arguments.next() {
            let text = tools::text_of(&argument);
            let mut value = || arguments.next().ok_or_else(|| anyhow!("`{text}` needs a value"));
            let (name, setting) = text.split_once('=').unwrap_or((&text, ""));
            match name {
                "-o" => flags.output = Some(value()?.into()),
                "-x" => stated = Some(value()?.to_string_lossy().into_owned()),
                "-c" if matches!(flags.stage, Stage::Link) => flags.stage = Stage::Object,
                "-c" | "-fno-openmp" => {}
                "-S" => flags.stage = Stage::Assembly,
                "-E" => {
                    flags.stage = Stage::HostOnly;
                    flags.host.push(argument);
                }
                "-fsyntax-only" => flags.stage = Stage::Syntax,
                "-M" | "-MM" => {
                    flags.stage = Stage::Dependencies;
                    flags.dependencies.push(argument);
                }
                "--emit" => flags.stage = Stage::Emit(emit_kind(setting)?),
                "--offload-arch" => {
                    flags.architectures = Some(flags.architectures.map_or(setting.into(), |list| list + "," + setting))
                }
                "--device-libm" => flags.device_libm = Some(setting.into()),
                _ if flags.messages.take_flag(&text)? => {}
                "-fsanitize" | "-fno-sanitize" => {
                    let (ours, others): (Vec<_>, Vec<_>) = setting.split(',').partition(|&kind| kind == "offload");
                    if !ours.is_empty() || setting == "all" {
                        flags.sanitize = name == "-fsanitize";
                    }
                    flags.host.extend((!others.is_empty()).then(|| format!("{name}={}", others.join(",")).into()));
                }
                "-fopenacc" | "-acc" => flags.openacc = foreign::check_openacc_options(setting).map(|()| true)?,
                "-fno-openacc" | "-noacc" => flags.openacc = false,
                "-fdo-concurrent" | "-stdpar" => {
                    flags.offloads_concurrent = match (name, setting) {
                        ("-fdo-concurrent", "device") | ("-stdpar", "" | "gpu") => true,
                        ("-fdo-concurrent", "host") | ("-stdpar", "multicore") => false,
                        ("-stdpar", _) => bail!("`-stdpar` takes `gpu` or `multicore`, not `{setting}`"),
                        _ => bail!("`-fdo-concurrent` takes `device` or `host`, not `{setting}`"),
                    }
                }
                "--device-link" => flags.stage = Stage::DeviceLink,
                _ if foreign::is_foreign(name, setting) => {
                    foreign::check_memory_model(&text)?;
                    let setting = if foreign::takes_value(name) {
                        value()?.to_string_lossy().into_owned()
                    } else {
                        setting.into()
                    };
                    also_wanted.extend(
                        foreign::architectures(&setting).into_iter().filter(|name| Target::parse(name).is_some()),
                    );
                }
                "-MD" | "-MMD" | "-MP" | "-MG" => flags.dependencies.push(argument),
                "-MF" | "-MT" | "-MQ" => flags.dependencies.extend([argument, value()?]),
                _ if TAKES_VALUE.contains(&&*text) => flags.host.extend([argument, value()?]),
                _ if LINKER_TAKES_VALUE.contains(&&*text) => {
                    flags.inputs.extend([argument, value()?].map(Input::ForLinker))
                }
                _ if ["-l", "-L", "-Wl,"].iter().any(|start| text.starts_with(start)) => {
                    flags.inputs.push(Input::ForLinker(argument))
                }
                _ if ["-MF", "-MT", "-MQ"].iter().any(|start| text.starts_with(start)) => {
                    flags.dependencies.push(argument)
                }
                _ if let Some(path) = text.strip_prefix("-o") => flags.output = Some(tools::path_of(path)),
                _ if let Some(language) = text.strip_prefix("-x") => stated = Some(language.into()),
                _ if text.starts_with('-') && text != "-" => flags.host.push(argument),
                _ => {
                    let (path, stated) =
                        (PathBuf::from(&argument), stated.clone().filter(|language| language != "none"));
                    match (language_of(&path, stated.as_deref()), stated) {
                        _ if crate::assembly::is_ours(&path) => flags.inputs.push(Input::Source(Source {
                            path,
                            language: Language::C,
                            stated: Some("assembler".into()),
                        })),
                        (Some(language), stated) => flags.inputs.push(Input::Source(Source { path, language, stated })),
                        (None, Some(other)) => flags
                            .inputs
                            .extend(["-x".into(), other.into(), argument, "-xnone".into()].map(Input::ForLinker)),
                        (None, None) => flags.inputs.push(Input::ForLinker(argument)),
                    }
                }
            }
        }
        if flags.architectures.is_none() && !also_wanted.is_empty() {
            flags.architectures = Some(format!("{DEFAULT_ARCHITECTURES},{}", also_wanted.join(",")));
        }
        flags.device_options()?;
        Ok(flags)
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.inputs.iter().filter_map(|input| if let Input::Source(source) = input { Some(source) } else { None })
    }

    /// The map checks then follow calls into every file, so each is read even if it has no directive.
    pub fn is_check(&self) -> bool {
        matches!(self.stage, Stage::Check)
    }

    pub fn linker_texts(&self) -> impl Iterator<Item = &str> {
        self.inputs
            .iter()
            .filter_map(|input| if let Input::ForLinker(argument) = input { argument.to_str() } else { None })
    }

    pub fn host_texts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.host.iter().filter_map(|flag| flag.to_str())
    }

    pub fn has(&self, flag: &str) -> bool {
        self.host_texts().any(|given| given == flag)
    }

    /// Whichever of `choices` comes last.
    pub fn last_of<'a>(&self, choices: &[&'a str]) -> Option<&'a str> {
        self.host_texts().rev().find_map(|given| choices.iter().copied().find(|&choice| choice == given))
    }

    /// The values of an option such as `-I`, joined to it or not.
    pub fn values_of(&self, option: &str) -> Vec<PathBuf> {
        let mut flags = self.host_texts();
        let mut values = Vec::new();
        while let Some(flag) = flags.next() {
            values.extend(if flag == option { flags.next() } else { flag.strip_prefix(option) }.map(PathBuf::from));
        }
        values
    }

    /// Keeps Fortran's `.mod` files out of the user's folder, unless `-J` says where they go.
    pub fn keep_modules_in(&mut self, folder: &Path) {
        if self.values_of("-J").is_empty() {
            self.host.extend(["-J".into(), folder.into()]);
        }
    }

    pub fn wants_line_tables(&self) -> bool {
        let sets_level = |flag: &&str| {
            let name = flag.trim_end_matches(|c: char| c.is_ascii_digit());
            matches!(name, "-g" | "-ggdb" | "-gdwarf" | "-gdwarf-")
        };
        self.host_texts().rfind(sets_level).is_some_and(|flag| !flag.ends_with('0'))
    }

    /// The flags that rename folders in debugging information.
    pub fn prefix_maps(&self) -> impl Iterator<Item = &str> {
        self.host_texts()
            .filter(|flag| flag.starts_with("-fdebug-prefix-map=") || flag.starts_with("-ffile-prefix-map="))
    }

    pub fn device_options(&self) -> Result<Options> {
        let mut options = device_options(self.architectures.as_deref())?;
        let level = self.host_texts().rfind(|flag| flag.starts_with("-O"));
        options.optimize = level != Some("-O0");
        options.keeps_cpu_loops = self.wants_line_tables() && matches!(level, None | Some("-Og"));
        options.fast_math =
            self.last_of(&["-ffast-math", "-Ofast", "-fno-fast-math"]).is_some_and(|flag| flag != "-fno-fast-math");
        options.fp_contract =
            self.host_texts().rfind(|flag| flag.starts_with("-ffp-contract=")) != Some("-ffp-contract=off");
        if self.wants_line_tables() {
            let renaming =
                |flag: &str| flag.split_once('=')?.1.rsplit_once('=').map(|(old, new)| (old.into(), new.into()));
            options.line_tables = Some(LineTables {
                folder: std::env::current_dir().unwrap_or_default().to_string_lossy().into(),
                prefix_maps: self.prefix_maps().filter_map(renaming).collect(),
            });
        }
        if self.sanitize {
            (options.sanitize, options.targets) = (true, Vec::new());
        }
        if let Some(which) = &self.device_libm {
            options.device_libm =
                which.parse().map_err(|_| anyhow!("`--device-libm` takes `auto`, `portable` or `vendor`"))?;
        }
        Ok(options)
    }

    /// The arguments that make the same device code, for a device link to repeat.
    pub fn device_arguments(&self) -> Vec<String> {
        let own = [("--offload-arch", &self.architectures), ("--device-libm", &self.device_libm)];
        let own = own.into_iter().filter_map(|(name, value)| Some(format!("{name}={}", value.as_ref()?)));
        let own = own.chain(self.sanitize.then(|| "-fsanitize=offload".to_string()));
        let matters = |flag: &&str| {
            flag.starts_with("-O")
                || flag.starts_with("-g")
                || flag.ends_with("fast-math")
                || flag.starts_with("-ffp-contract=")
        };
        own.chain(self.host_texts().filter(matters).map(str::to_string)).collect()
    }
}

fn device_options(architectures: Option<&str>) -> Result<Options> {
    let mut targets = Vec::new();
    // A code object runs with any setting of features such as `:xnack+`.
    for name in (architectures.unwrap_or(DEFAULT_ARCHITECTURES).split(',').filter_map(|name| name.split(':').next()))
        .flat_map(|name| if name == "native" { crate::native::architectures() } else { vec![name.to_string()] })
    {
        if name != "cpu" {
            let hint = "use `sm_NN`, `gfxNNN`, `spirv64`, `cpu` or `native`";
            let target =
                Target::parse(&name).ok_or_else(|| anyhow!("unknown offload architecture `{name}`: {hint}"))?;
            if !targets.contains(&target) {
                targets.push(target);
            }
        }
    }
    Ok(Options { targets, ..Options::default() })
}

fn emit_kind(name: &str) -> Result<Emit> {
    Ok(match name {
        "ir" => Emit::Ir,
        "glue" => Emit::Glue,
        "host" => Emit::Host,
        "ptx" => Emit::Device(Listing::Ptx),
        "amdgcn" => Emit::Device(Listing::Amdgcn),
        "amdgcn-asm" => Emit::Device(Listing::AmdgcnAsm),
        "spirv" => Emit::Device(Listing::Spirv),
        "llvm" => Emit::Device(Listing::Llvm),
        _ => bail!("`--emit` takes ir, ptx, amdgcn, amdgcn-asm, spirv, llvm, glue or host, not `{name}`"),
    })
}

fn expand_response_files(arguments: Vec<OsString>, depth: u32) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    for argument in arguments {
        match tools::text_of(&argument).strip_prefix('@').filter(|path| tools::path_of(path).is_file()) {
            Some(path) if depth > 16 => bail!("the response file `{path}` includes itself"),
            Some(path) => {
                let text = ompc_source::decode(&tools::read(&tools::path_of(path))?).replace("\r\n", "\n");
                let words = shlex::split(text.trim_start_matches('\u{feff}'))
                    .ok_or_else(|| anyhow!("`{path}` has an unclosed quote"))?;
                let words = words.iter().map(|word| tools::path_of(word).into()).collect();
                expanded.extend(expand_response_files(words, depth + 1)?);
            }
            None => expanded.push(argument),
        }
    }
    Ok(expanded)
}

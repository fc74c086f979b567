//! Reading a Fortran file as gfortran would: its form, preprocessing, includes and module files.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ompc_check::Syntax;
use ompc_lower::{FirstValues, FortranOptions, Modules};
use ompc_parse::fortran::{self, Extensions, Form, Tree, module_file};
use ompc_source::{SourceText, decode, line_marker};

use crate::build::Session;
use crate::dependencies::Rule;
use crate::flags::{Flags, Language, Source};
use crate::front::{Offload, Translation};
use crate::{indented_cpp, tools};

/// What `-x` said, or else the file's ending.
fn dialect(source: &Source) -> String {
    source.stated.clone().unwrap_or_else(|| source.path.extension().unwrap_or_default().to_string_lossy().into_owned())
}

fn form(flags: &Flags, source: &Source) -> Form {
    let ending = source.path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let is_fixed = dialect(source).starts_with("f77") || matches!(&*ending, "f" | "for" | "ftn" | "fpp");
    if !flags.last_of(&["-ffixed-form", "-ffree-form"]).map_or(is_fixed, |flag| flag == "-ffixed-form") {
        return Form::Free;
    }
    let width = line_length(flags, "-ffixed-line-length-", 72);
    Form::Fixed { width, debug_lines_are_code: flags.has("-fd-lines-as-code") }
}

fn line_length(flags: &Flags, option: &str, default: usize) -> usize {
    let width = flags.host_texts().rev().find_map(|flag| flag.strip_prefix(option));
    width.map_or(default, |width| width.parse().ok().filter(|&width| width > 0).unwrap_or(usize::MAX))
}

fn is_preprocessed(flags: &Flags, source: &Source) -> bool {
    let dialect = dialect(source);
    let by_name = dialect.starts_with('F') || dialect == "fpp" || dialect.ends_with("-cpp-input");
    flags.last_of(&["-cpp", "-nocpp"]).map_or(by_name, |flag| flag == "-cpp") && !flags.has("-fpreprocessed")
}

fn options(flags: &Flags) -> FortranOptions {
    let real_kind = if flags.has("-fdefault-real-8") { 8 } else { 4 };
    FortranOptions {
        integer_kind: if flags.has("-fdefault-integer-8") { 8 } else { 4 },
        real_kind,
        double_kind: if flags.has("-fdefault-double-8") { 8 } else { 2 * real_kind },
        implicit_none: flags.has("-fimplicit-none"),
        appends_underscore: !flags.has("-fno-underscoring"),
        ignores_sign_of_zero: flags.last_of(&["-fsign-zero", "-fno-sign-zero"]) == Some("-fno-sign-zero"),
        saves_locals: flags.last_of(&["-fautomatic", "-fno-automatic"]) == Some("-fno-automatic"),
        first_values: first_values(flags),
        signed_overflow_wraps: flags.has("-fwrapv"),
        sanitize: flags.sanitize,
        line_tables: flags.wants_line_tables(),
        extensions: Extensions { openacc: flags.openacc, concurrent: flags.offloads_concurrent },
    }
}

/// gfortran itself rejects a setting that means nothing.
fn first_values(flags: &Flags) -> FirstValues {
    let mut values = FirstValues::default();
    for setting in flags.host_texts().filter_map(|flag| flag.strip_prefix("-finit-")) {
        match setting.split_once('=').unwrap_or((setting, "")) {
            ("local-zero", _) => {
                (values.integer, values.real, values.logical, values.character) =
                    (Some(0), Some(0.0), Some(false), Some(0))
            }
            ("derived", _) => values.reach_components = true,
            ("integer", number) => values.integer = number.parse().ok(),
            ("character", code) => values.character = code.parse().ok(),
            ("logical", truth) => values.logical = Some(truth == "true"),
            ("real", "zero") => values.real = Some(0.0),
            ("real", "snan") => values.real = Some(f64::NAN),
            ("real", name) => values.real = name.parse().ok(),
            _ => {}
        }
    }
    values
}

/// Where included files and modules are looked for: first the source's own folder.
struct Search {
    folders: Vec<PathBuf>,
    compilers_own: std::cell::OnceCell<Vec<PathBuf>>,
}

impl Search {
    fn new(session: &Session, source: &Source) -> Result<Search> {
        let (flags, ours) = (session.flags, session.support.fortran_module()?);
        let own = source.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        Ok(Search {
            folders: [vec![own.into()], flags.values_of("-I"), flags.values_of("-J"), vec![ours]].concat(),
            compilers_own: Default::default(),
        })
    }

    fn find(&self, name: &str) -> Option<PathBuf> {
        let within = |folders: &[PathBuf]| {
            folders.iter().map(|folder| folder.join(tools::path_of(name))).find(|path| path.is_file())
        };
        within(&self.folders).or_else(|| within(self.compilers_own.get_or_init(compiler_folders)))
    }

    fn expand_includes(&self, source: &Source, text: &str, form: Form) -> SourceText {
        fortran::expand_includes(&tools::text_of(&source.path), text, form, &|name: &str, including: &str| {
            let beside = tools::path_of(including)
                .parent()
                .map(|folder| folder.join(tools::path_of(name)))
                .filter(|path| path.is_file());
            let path = self.find(name).or(beside)?;
            Some((tools::text_of(path.strip_prefix("./").unwrap_or(&path)), decode(&std::fs::read(&path).ok()?)))
        })
    }
}

/// Preprocessed text with its INCLUDE files in place. Build tools read its line markers to learn what it depends on.
pub fn with_includes(session: &Session, source: &Source, text: &str) -> Result<String> {
    let expanded = Search::new(session, source)?.expand_includes(source, text, form(session.flags, source));
    let (mut whole, mut expected) = (String::new(), None);
    for span in expanded.line_spans() {
        let (location, line) = (expanded.locate(span), expanded.slice(span));
        let is_marker = line.starts_with("# ");
        if expected != Some((location.file.clone(), location.line)) && !is_marker {
            whole += &(line_marker(&location) + "\n");
        }
        whole += &format!("{line}\n");
        expected = (!is_marker).then(|| (location.file, location.line + 1));
    }
    Ok(whole)
}

pub fn translate(session: &Session, source: &Source) -> Result<Translation> {
    let (flags, form) = (session.flags, form(session.flags, source));
    let text = if is_preprocessed(flags, source) {
        indented_cpp::preprocess(session, source, form)?
    } else {
        decode(&tools::read(&source.path)?)
    };
    let mut search = Search::new(session, source)?;
    let expanded = search.expand_includes(source, &text, form);
    if !flags.is_check() && !fortran::has_device_directives(&expanded, form, options(flags).extensions) {
        return Ok(Translation::HostOnly { text });
    }
    let tree = fortran::parse(&expanded, form, flags.openacc);
    let own_folder = search.folders[0].clone();
    search.folders.insert(0, ".".into());
    let module_paths = std::cell::RefCell::new(Vec::new());
    let modules =
        read_modules(&tree, &|name| search.find(name).inspect(|path| module_paths.borrow_mut().push(path.clone())));
    if let Some(rule) = Rule::wanted(flags, source) {
        let folder = flags.values_of("-J").pop().unwrap_or_default();
        let defined = tree.units.iter().filter(|unit| unit.kind == fortran::ast::UnitKind::Module);
        let sources = expanded.files().into_iter().map(tools::path_of).filter(|path| path.is_file());
        let inputs: Vec<PathBuf> = sources.chain(module_paths.take()).collect();
        rule.publish_own(
            session,
            &defined.map(|unit| folder.join(format!("{}.mod", unit.name))).collect::<Vec<_>>(),
            &inputs,
        )?;
    }
    let (mut tree, expanded) = match ompc_lower::with_recorded_directives(&expanded, &modules, form) {
        Some(extended) => (fortran::parse(&extended, form, flags.openacc), extended),
        None => (tree, expanded),
    };
    let lowered = ompc_lower::lower_fortran(&expanded, &mut tree, &modules, options(flags));
    if tree.directive_spans.is_empty() && lowered.is_empty() && !flags.is_check() {
        return Ok(Translation::HostOnly { text });
    }
    let host_source = ompc_host::rewrite_fortran(&expanded, &lowered, form);
    // A user's `-std` could reject BLOCK or `loc`; and renaming an intrinsic draws a false warning.
    let reading = [
        "-x",
        "f95",
        if form == Form::Free { "-ffree-form" } else { "-ffixed-form" },
        "-nocpp",
        "-std=gnu",
        "-Wno-surprising",
    ];
    let mut host_flags: Vec<OsString> = reading.map(OsString::from).into();
    // Inlined procedures do not share stack for arrays whose addresses became inputs, so large ones stay apart.
    host_flags.extend(["--param=large-stack-frame=65536".into(), "--param=large-stack-frame-growth=10".into()]);
    if flags.host_texts().rfind(|flag| flag.starts_with("-std=")) == Some("-std=legacy") {
        host_flags.push("-std=legacy".into());
    }
    host_flags.extend(["-I".into(), own_folder.into()]);
    let syntax = match form {
        Form::Fixed { width, .. } => Syntax::FixedForm(width),
        Form::Free => Syntax::FreeForm(line_length(flags, "-ffree-line-length-", 132)),
    };
    Ok(Translation::Offload(Box::new(Offload { source: expanded, syntax, lowered, host_source, host_flags })))
}

/// Where the host compiler finds `omp_lib`, and what a wrapper such as mpif90 adds.
fn compiler_folders() -> Vec<PathBuf> {
    let compiler = tools::host_compiler(Language::Fortran);
    let commands = compiler.command().args(["-###", "-fsyntax-only", "-x", "f95", "/dev/null"]).output();
    let text = commands.map_or(String::new(), |output| String::from_utf8_lossy(&output.stderr).into_owned());
    let words: Vec<String> =
        text.lines().filter(|line| line.contains("f951")).filter_map(shlex::split).flatten().collect();
    let separate = words
        .windows(2)
        .filter(|pair| pair[0] == "-I" || pair[0] == "-fintrinsic-modules-path")
        .map(|pair| pair[1].as_str());
    separate
        .chain(words.iter().filter_map(|word| word.strip_prefix("-I")))
        .filter(|path| !path.is_empty())
        .map(PathBuf::from)
        .collect()
}

fn read_modules(tree: &Tree, find: &dyn Fn(&str) -> Option<PathBuf>) -> Modules {
    let read = |name: &str| {
        let path = find(&if name.ends_with(".smod") { name.to_string() } else { format!("{name}.mod") });
        let path = path.ok_or("its file was not found; compile the module first, or name its folder with `-I`")?;
        let bytes = std::fs::read(&path).map_err(|error| error.to_string());
        bytes.and_then(|bytes| module_file::read(&bytes)).map_err(|why| format!("`{}`: {why}", path.display()))
    };
    let mut modules: Modules =
        ompc_lower::used_modules(tree).into_iter().map(|name| (name.clone(), read(&name))).collect();
    modules.extend(ompc_lower::defining_modules(&modules).into_iter().map(|name| (name.clone(), read(&name))));
    modules
}

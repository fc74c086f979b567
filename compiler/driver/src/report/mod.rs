//! Showing diagnostics: which of them, and in what form.

mod machine;

use std::collections::HashMap;
use std::fmt;
use std::io::IsTerminal;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, anyhow, bail};
use ompc_source::{Diagnostic, Severity, as_unicode, decode, encode, positions, render_human, render_short};

use crate::flags::Flags;
use crate::tools;

/// A failure that the user has been told about already.
#[derive(Debug)]
pub struct Reported;

impl fmt::Display for Reported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "it failed")
    }
}

impl std::error::Error for Reported {}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Format {
    #[default]
    Human,
    Short,
    Json,
    Sarif,
}

/// Warnings that are not about maps, and so have no explanation of that kind.
const OTHER_WARNINGS: &[&str] = &["missing-private", "variant-in-module", "unsupported"];

#[derive(Clone, Default)]
pub struct Messages {
    format: Format,
    pub shows_remarks: bool,
    pub shows_extra: bool,
    /// Each `-WNAME` and `-Wno-NAME`, in order. `map` stands for all that are about maps.
    enabled: Vec<(String, bool)>,
    promoted: Vec<(String, bool)>,
    /// SARIF is one document, so its results wait for the end.
    held: Arc<Mutex<Vec<serde_json::Value>>>,
}

/// The user's files, each read once.
#[derive(Default)]
pub struct Files(Mutex<HashMap<String, Option<Arc<str>>>>);

impl Files {
    pub fn get(&self, name: &str) -> Option<Arc<str>> {
        let mut files = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        files
            .entry(name.into())
            .or_insert_with(|| std::fs::read(tools::path_of(name)).ok().map(|bytes| decode(&bytes).into()))
            .clone()
    }
}

fn last_setting(settings: &[(String, bool)], name: &str) -> Option<bool> {
    let is_about_maps = name != ompc_check::NONSTANDARD && ompc_check::explanation(name).is_some();
    let is_meant = |given: &str| given == name || given == "map" && is_about_maps;
    settings.iter().rfind(|(given, _)| is_meant(given)).map(|&(_, is_on)| is_on)
}

impl Messages {
    /// Gives whether the flag was one of those that choose messages.
    pub fn take_flag(&mut self, flag: &str) -> Result<bool> {
        let is_ours =
            |name: &str| name == "map" || ompc_check::explanation(name).is_some() || OTHER_WARNINGS.contains(&name);
        match flag.split_once('=').unwrap_or((flag, "")) {
            ("--message-format", "human") => self.format = Format::Human,
            ("--message-format", "short") => self.format = Format::Short,
            ("--message-format", "json") => self.format = Format::Json,
            ("--message-format", "sarif") => self.format = Format::Sarif,
            ("--message-format", _) => bail!("`--message-format` takes `human`, `short`, `json` or `sarif`"),
            ("-Minfo", _) => self.shows_remarks = true,
            ("-Wmap-extra", "") => self.shows_extra = true,
            ("-Wno-map-extra", "") => self.enabled.extend(ompc_check::EXTRA.iter().map(|&name| (name.into(), false))),
            (setting @ ("-Werror" | "-Wno-error"), name) if is_ours(name) => {
                self.promoted.push((name.into(), setting == "-Werror"))
            }
            _ if let Some(name) = flag.strip_prefix("-Wno-").filter(|name| is_ours(name)) => {
                self.enabled.push((name.into(), false))
            }
            ("-Wmap", "") => self.enabled.retain(|(name, _)| name != "map"),
            _ if let Some(name) = flag.strip_prefix("-W").filter(|name| is_ours(name)) => {
                self.enabled.push((name.into(), true))
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Writes what has waited for the end of the run.
    pub fn finish(&self) -> Result<()> {
        if self.format != Format::Sarif {
            return Ok(());
        }
        let results = std::mem::take(&mut *self.held.lock().unwrap_or_else(PoisonError::into_inner));
        tools::write("-".as_ref(), as_unicode(&format!("{:#}\n", machine::sarif_log(results))).as_bytes())
    }
}

/// Whether a comment such as `ompc: ignore NAME` stands on one of the diagnostic's lines, or alone on the line before.
fn is_silenced(diagnostic: &Diagnostic, files: &Files) -> bool {
    let silences = |line: &str| {
        let names = line.to_ascii_lowercase().split_once("ompc: ignore").map(|(_, names)| names.to_string());
        names.is_some_and(|names| {
            names.split(|c: char| !c.is_alphanumeric() && c != '-').any(|name| name == diagnostic.name)
        })
    };
    let is_comment = |line: &str| {
        line.starts_with(['c', 'C', '*']) || line.trim_start().starts_with(['!', '/']) && !line.contains('$')
    };
    let is_continued = |line: &str| line.trim_end().ends_with(['\\', '&']);
    [diagnostic].into_iter().chain(&diagnostic.related).any(|part| {
        let Some(text) = files.get(&part.location.file) else { return false };
        let lines: Vec<&str> = text.lines().take(positions(part, &|name| files.get(name)).0.line).collect();
        let Some((own, before)) = lines.split_last() else { return false };
        silences(own)
            || before
                .iter()
                .rev()
                .find(|line| !is_continued(line))
                .is_some_and(|line| is_comment(line) && silences(line))
    })
}

/// Those that the flags and the source's comments let through, as errors where the flags ask for that.
pub fn chosen(flags: &Flags, diagnostics: &[Diagnostic], files: &Files) -> Vec<Diagnostic> {
    let messages = &flags.messages;
    let is_wanted = |diagnostic: &&Diagnostic| match diagnostic.severity {
        Severity::Remark => messages.shows_remarks,
        Severity::Warning => {
            let by_default = messages.shows_extra || !ompc_check::EXTRA.contains(&diagnostic.name);
            last_setting(&messages.enabled, diagnostic.name).unwrap_or(by_default)
                && !flags.has("-w")
                && !is_silenced(diagnostic, files)
        }
        Severity::Error => true,
    };
    let promote = |diagnostic: &Diagnostic| {
        let is_promoted =
            diagnostic.severity == Severity::Warning && last_setting(&messages.promoted, diagnostic.name) == Some(true);
        Diagnostic { severity: if is_promoted { Severity::Error } else { diagnostic.severity }, ..diagnostic.clone() }
    };
    diagnostics.iter().filter(is_wanted).map(promote).collect()
}

pub fn wants_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none()
}

/// Fails if any is an error.
pub fn show(flags: &Flags, diagnostics: &[Diagnostic]) -> Result<()> {
    use std::io::Write;
    let files = Files::default();
    let (diagnostics, originals) = (chosen(flags, diagnostics, &files), |name: &str| files.get(name));
    let to_user = |text: String| _ = std::io::stderr().write_all(&encode(&text));
    for diagnostic in &diagnostics {
        match flags.messages.format {
            Format::Human => to_user(render_human(diagnostic, &originals, wants_colour(&std::io::stderr()))),
            Format::Short => to_user(render_short(diagnostic, &originals)),
            Format::Json => tools::write(
                "-".as_ref(),
                as_unicode(&format!("{}\n", machine::json(diagnostic, &originals))).as_bytes(),
            )?,
            Format::Sarif => flags
                .messages
                .held
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(machine::sarif(diagnostic, &originals)),
        }
    }
    if diagnostics.iter().any(Diagnostic::is_error) { Err(Reported.into()) } else { Ok(()) }
}

pub fn backend_failure(flags: &Flags, error: ompc_backend::Error) -> anyhow::Error {
    match error {
        ompc_backend::Error::Program(diagnostics) => show(flags, &diagnostics).err().unwrap_or(Reported.into()),
        ompc_backend::Error::Tool(message) => anyhow!(message),
    }
}

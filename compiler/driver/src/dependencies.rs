//! The rules for make that `-M` and `-MD` ask for.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use ompc_source::{decode, encode};

use crate::build::Session;
use crate::flags::{Flags, Source, Stage};
use crate::tools;

/// Where one source's rule goes, and what it is for.
pub struct Rule {
    file: PathBuf,
    target: PathBuf,
}

fn value_of<'f>(flags: &'f Flags, option: &'f str) -> impl Iterator<Item = String> + 'f {
    let texts = flags.dependencies.iter().map(tools::text_of);
    texts.clone().zip(texts.skip(1).chain(["".into()])).filter_map(move |(flag, next)| {
        match flag.strip_prefix(option)? {
            "" => Some(next),
            joined => Some(joined.into()),
        }
    })
}

fn quoted(path: &str) -> String {
    path.replace(' ', "\\ ").replace('#', "\\#").replace('$', "$$")
}

impl Rule {
    pub fn wanted(flags: &Flags, source: &Source) -> Option<Rule> {
        flags.dependencies.iter().find(|flag| ["-M", "-MM", "-MD", "-MMD"].iter().any(|kind| flag == kind))?;
        let is_all = matches!(flags.stage, Stage::Dependencies);
        let object = Path::new(source.path.file_name()?).with_extension("o");
        let target = flags.output.clone().filter(|_| !is_all).unwrap_or(object);
        let unnamed = if is_all { flags.output.clone().unwrap_or("-".into()) } else { target.with_extension("d") };
        Some(Rule { file: value_of(flags, "-MF").last().map_or(unnamed, |file| tools::path_of(&file)), target })
    }

    /// Makes the host compiler write the rule to `draft`.
    pub fn host_flags(&self, flags: &Flags, draft: &Path) -> Vec<OsString> {
        let mut given = flags.dependencies.clone();
        given.extend(["-MF".into(), draft.into()]);
        if value_of(flags, "-MT").chain(value_of(flags, "-MQ")).next().is_none() {
            given.extend(["-MQ".into(), self.target.clone().into()]);
        }
        given
    }

    /// Writes the host compiler's rule without ompc's own headers, which come and go with its cache.
    pub fn publish(&self, session: &Session, draft: &Path) -> Result<()> {
        let (rule, own) = (decode(&tools::read(draft)?), quoted(&tools::text_of(session.support.root())));
        let mut pieces = rule.split(&format!("{own}/")).collect::<Vec<_>>().into_iter();
        let mut kept = pieces.next().unwrap_or("").to_string();
        pieces.for_each(|piece| kept += piece.trim_start_matches(|c: char| !c.is_whitespace()));
        self.write(kept)
    }

    /// Writes a rule for a Fortran file that the host compiler never sees as it is.
    pub fn publish_own(&self, session: &Session, modules: &[PathBuf], inputs: &[PathBuf]) -> Result<()> {
        let (flags, own) = (session.flags, session.support.root());
        let words = |paths: &[PathBuf]| -> Vec<String> {
            let users = paths.iter().filter(|path| !path.starts_with(own));
            users.map(|path| quoted(&tools::text_of(path.strip_prefix(".").unwrap_or(path)))).collect()
        };
        let mut targets: Vec<String> =
            value_of(flags, "-MT").chain(value_of(flags, "-MQ").map(|target| quoted(&target))).collect();
        if targets.is_empty() {
            targets = words(std::slice::from_ref(&self.target));
        }
        let mut rule = format!("{}: {}\n", [targets, words(modules)].concat().join(" "), words(inputs).join(" \\\n "));
        if flags.dependencies.iter().any(|flag| flag == "-MP") {
            words(inputs).iter().skip(1).for_each(|input| rule += &format!("{input}:\n"));
        }
        self.write(rule)
    }

    fn write(&self, rule: String) -> Result<()> {
        tools::write(&self.file, &encode(&rule))
    }
}

//! From a source file to IR and rewritten host source.

use std::ffi::OsString;

use anyhow::{Result, anyhow};
use ompc_check::Syntax;
use ompc_lower::{COptions, Lowered};
use ompc_source::{Diagnostic, SourceText, decode};

use crate::build::{Session, source_arguments};
use crate::dependencies::Rule;
use crate::flags::{Language, Source};
use crate::{report, tools};

pub enum Translation {
    /// It has no device directive, so the host compiler gets it as it is.
    HostOnly {
        text: String,
    },
    Offload(Box<Offload>),
}

pub struct Offload {
    pub source: SourceText,
    pub syntax: Syntax,
    pub lowered: Lowered,
    pub host_source: String,
    /// How the host compiler must read `host_source`.
    pub host_flags: Vec<OsString>,
}

impl Offload {
    pub fn for_checks(&self) -> ompc_check::Unit<'_> {
        let Lowered { module, summary, plan, nonstandard, .. } = &self.lowered;
        ompc_check::Unit {
            source: &self.source,
            syntax: self.syntax,
            module,
            summary,
            nonstandard,
            shares_memory: plan.requires_unified_memory,
        }
    }
}

/// These change the layout of types in ways that ompc does not follow.
const REFUSED_FLAGS: &[&str] = &[
    "-fshort-enums",
    "-fpack-struct",
    "-fpack-derived",
    "-mms-bitfields",
    "-m32",
    "-frepack-arrays",
    "-fno-align-commons",
    "-ff2c",
    "-fsecond-underscore",
    "-finteger-4-",
    "-freal-4-",
    "-freal-8-",
    "-fdefault-real-1",
    "-fcoarray=lib",
    "-fbackslash",
    "-mx32",
    "-fsingle-precision-constant",
    "-funsigned-bitfields",
    "-fno-signed-bitfields",
    "-fsso-struct=big",
];

pub fn translate(session: &Session, source: &Source) -> Result<Translation> {
    let flags = session.flags;
    let translation = match source.language {
        Language::Fortran => crate::fortran::translate(session, source)?,
        Language::C | Language::Cxx => c_family(session, source)?,
    };
    if let Translation::HostOnly { text } = &translation {
        report::show(flags, &ompc_check::nonstandard_calls(&tools::text_of(&source.path), text))?;
    }
    if let Translation::Offload(offload) = &translation {
        if let Some(flag) =
            flags.host_texts().find(|flag| REFUSED_FLAGS.iter().any(|refused| flag.starts_with(refused)))
            && offload.lowered.module != ompc_ir::Module::default()
        {
            return Err(anyhow!("`{flag}` is not supported for `{}`, which has device code", source.path.display()));
        }
        // `ompc check` reports on all files together.
        if offload.lowered.diagnostics.iter().any(Diagnostic::is_error) || !flags.is_check() {
            report::show(flags, &offload.lowered.diagnostics)?;
            report::show(flags, &crate::check::map_diagnostics(&[offload], &report::Files::default()))?;
            if flags.messages.shows_remarks {
                report::show(flags, &ompc_check::remarks(&offload.for_checks()))?;
            }
        }
        ompc_ir::verify(&offload.lowered.module).map_err(|why| anyhow!("internal error: invalid IR: {why}"))?;
    }
    Ok(translation)
}

/// For C and C++, also writes the rule for make, since only this step sees the real inputs.
pub fn preprocess(session: &Session, source: &Source) -> Result<String> {
    let (compiler, mut command) = session.preprocessor_command(source.language)?;
    let (rule, draft) =
        (Rule::wanted(session.flags, source).filter(|_| source.language != Language::Fortran), session.draft_rule());
    command.args(rule.iter().flat_map(|rule| rule.host_flags(session.flags, &draft)));
    let text = decode(&compiler.output(command.arg("-E").args(source_arguments(source)))?);
    rule.map_or(Ok(()), |rule| rule.publish(session, &draft))?;
    crate::pragma_macros::expand(session, source, text)
}

fn c_family(session: &Session, source: &Source) -> Result<Translation> {
    let flags = session.flags;
    let is_preprocessed = source
        .stated
        .as_deref()
        .map_or(source.path.extension().is_some_and(|ending| ending == "i" || ending == "ii"), |stated| {
            stated.ends_with("cpp-output")
        });
    let text = if is_preprocessed { decode(&tools::read(&source.path)?) } else { preprocess(session, source)? };
    if !ompc_parse::c::has_device_directives(&text, flags.openacc) && !flags.is_check() {
        return Ok(Translation::HostOnly { text });
    }
    let dialect = ompc_parse::c::Dialect { openacc: flags.openacc, cxx: source.language == Language::Cxx };
    let text = SourceText::new(&tools::text_of(&source.path), &ompc_parse::c::with_plain_names(text, dialect));
    let char_flag = flags.last_of(&["-fsigned-char", "-fno-unsigned-char", "-funsigned-char", "-fno-signed-char"]);
    let options = COptions {
        char_is_signed: char_flag
            .map_or(std::ffi::c_char::MIN != 0, |flag| matches!(flag, "-fsigned-char" | "-fno-unsigned-char")),
        signed_overflow_wraps: flags.has("-fwrapv") || flags.has("-fno-strict-overflow"),
        sanitize: flags.sanitize,
        line_tables: flags.wants_line_tables(),
        dialect,
    };
    let text = ompc_lower::expand_metadirectives(&text, dialect).unwrap_or(text);
    let lowered = ompc_lower::lower_c(&text, options);
    let host_source = ompc_host::rewrite_c(&text, &lowered);
    Ok(Translation::Offload(Box::new(Offload {
        source: text,
        syntax: Syntax::C,
        lowered,
        host_source,
        host_flags: vec!["-x".into(), (if dialect.cxx { "c++-cpp-output" } else { "cpp-output" }).into()],
    })))
}

//! From syntax trees to IR, and to the plan for rewriting the host source. Knows no target.
//!
//! Only what a device region reaches is analysed. [`omp`] holds everything that is the same for both
//! languages; each language supplies names, types and statements to it.

mod acc;
mod build;
mod c;
mod fortran;
mod omp;
pub mod plan;
mod unit;
mod writes;

use ompc_source::{Diagnostic, Fault, SourceText};

pub use c::expand_metadirectives;
pub use fortran::{FirstValues, Modules, defining_modules, used_modules, with_recorded_directives};

type Result<T> = std::result::Result<T, Fault>;

pub struct Lowered {
    pub module: ompc_ir::Module,
    pub plan: plan::HostPlan,
    pub summary: ompc_summary::Summary,
    pub nonstandard: Vec<ompc_parse::directive::Nonstandard>,
    /// If any is an error, the rest is incomplete.
    pub diagnostics: Vec<Diagnostic>,
}

impl Lowered {
    /// Whether the source can go to the host compiler as it is.
    pub fn is_empty(&self) -> bool {
        self.module == ompc_ir::Module::default() && self.plan.replaced.is_empty() && self.diagnostics.is_empty()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct COptions {
    pub char_is_signed: bool,
    /// `-fwrapv`
    pub signed_overflow_wraps: bool,
    /// Adds what `-fsanitize=offload` needs.
    pub sanitize: bool,
    /// `-g`
    pub line_tables: bool,
    pub dialect: ompc_parse::c::Dialect,
}

pub fn lower_c(source: &SourceText, options: COptions) -> Lowered {
    let mut tree = ompc_parse::c::parse(source, options.dialect);
    let mut unit = unit::Unit::new(source);
    unit.sanitize = options.sanitize;
    unit.marks_lines = options.sanitize || options.line_tables;
    unit.plan.is_cxx = options.dialect.cxx;
    c::acc::rewrite(&mut unit, &mut tree, options);
    c::lower(&mut unit, &tree, options);
    let shown: Vec<_> = tree.acc_spans.iter().filter(|&&span| !unit.plan.hides(span)).collect();
    unit.plan.replaced.extend(shown.into_iter().map(|&span| (span, String::new())));
    // The host's copy of a function, and host `teams`, get the static schedule that the host compiler knows.
    for found in tree.nonstandard.iter().filter(|found| found.spelling == ompc_parse::directive::Spelling::OnDemand) {
        if !unit.plan.hides(found.directive) {
            unit.plan.replaced.push((found.span, String::new()));
        }
    }
    Lowered { nonstandard: tree.nonstandard.clone(), ..unit.finish() }
}

#[derive(Clone, Copy, Debug)]
pub struct FortranOptions {
    /// The default kinds, which `-fdefault-real-8` and its kin change.
    pub integer_kind: i64,
    pub real_kind: i64,
    pub double_kind: i64,
    pub implicit_none: bool,
    /// Whether external names end in `_`.
    pub appends_underscore: bool,
    /// `-fno-sign-zero`
    pub ignores_sign_of_zero: bool,
    /// `-fno-automatic`
    pub saves_locals: bool,
    pub first_values: FirstValues,
    pub signed_overflow_wraps: bool,
    /// Adds what `-fsanitize=offload` needs.
    pub sanitize: bool,
    /// `-g`
    pub line_tables: bool,
    pub extensions: ompc_parse::fortran::Extensions,
}

/// `modules` has those of [`used_modules`] that could be found.
pub fn lower_fortran(
    source: &SourceText,
    tree: &mut ompc_parse::fortran::Tree,
    modules: &Modules,
    options: FortranOptions,
) -> Lowered {
    let mut unit = unit::Unit::new(source);
    unit.sanitize = options.sanitize;
    unit.marks_lines = options.sanitize || options.line_tables;
    fortran::acc::rewrite(&mut unit, tree, modules, options);
    fortran::lower(&mut unit, tree, modules, options);
    Lowered { nonstandard: tree.nonstandard.clone(), ..unit.finish() }
}

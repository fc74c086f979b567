//! Each parser, with what follows it up to the IR, as a function of any bytes. One that panics has found a fault.

#[path = "../../../compiler/driver/src/blob.rs"]
pub mod blob;

use std::io::Write;

use ompc_check::Syntax;
use ompc_lower::{COptions, FortranOptions, Lowered, Modules};
use ompc_parse::c::Dialect;
use ompc_parse::fortran::{self, Extensions, Form};
use ompc_source::{Diagnostic, SourceText, decode};

/// Gives how many modules with device code came out.
pub type Parser = fn(&[u8]) -> usize;

pub const PARSERS: &[(&str, Parser)] = &[
    ("c", c_file),
    ("fortran", fortran_file),
    ("directives", directives),
    ("expressions", expression),
    ("module-file", module_file),
    ("ir", ir),
];

const C_VARIABLES: &str = "struct s { int k; double *p, v[3]; } s, t[2]; double sqrt(double); int f(int);
void g(int n, int m, double *a, double b[n][m], float x) { int i, j; long k = 0; unsigned char c[8]; double y;\n";
const FORTRAN_VARIABLES: &str =
    "subroutine g(n, m, a, b, x)\ntype u\ninteger k\nreal, allocatable :: p(:)\nreal v(3)\nend type
type(u) s, t(2)\nreal(8) a(:), b(n, m), y\ncharacter(8) c\nlogical l\ncomplex z\n";

fn assert_round_trip(module: &ompc_ir::Module) {
    let text = ompc_ir::print(module);
    assert_eq!(ompc_ir::parse(&text).map(|read| ompc_ir::print(&read)), Ok(text));
}

fn check(source: &SourceText, syntax: Syntax, lowered: &Lowered) -> usize {
    let Lowered { module, summary, nonstandard, diagnostics, .. } = lowered;
    if diagnostics.iter().any(Diagnostic::is_error) {
        return 0;
    }
    assert_eq!(ompc_ir::verify(module), Ok(()));
    assert_round_trip(module);
    let unit = ompc_check::Unit { source, syntax, module, summary, nonstandard, shares_memory: false };
    ompc_check::check(&[unit], &|_| Some(source.text().into()));
    (!module.directives.is_empty()).into()
}

fn lower_c(text: &str, dialect: Dialect) -> usize {
    let options =
        COptions { char_is_signed: true, signed_overflow_wraps: false, sanitize: false, line_tables: false, dialect };
    let source = SourceText::new("input.c", text);
    let source = ompc_lower::expand_metadirectives(&source, dialect).unwrap_or(source);
    let lowered = ompc_lower::lower_c(&source, options);
    ompc_host::rewrite_c(&source, &lowered);
    check(&source, Syntax::C, &lowered)
}

fn lower_fortran(text: &str, form: Form, extensions: Extensions, modules: &Modules) -> usize {
    let options = FortranOptions {
        integer_kind: 4,
        real_kind: 4,
        double_kind: 8,
        implicit_none: false,
        appends_underscore: true,
        ignores_sign_of_zero: false,
        saves_locals: false,
        first_values: Default::default(),
        signed_overflow_wraps: false,
        sanitize: false,
        line_tables: false,
        extensions,
    };
    let source =
        fortran::expand_includes("input.f", text, form, &|name, _| Some((name.into(), "      integer k\n".into())));
    fortran::has_device_directives(&source, form, extensions);
    let mut tree = fortran::parse(&source, form, extensions.openacc);
    let lowered = ompc_lower::lower_fortran(&source, &mut tree, modules, options);
    ompc_host::rewrite_fortran(&source, &lowered, form);
    check(&source, if form == Form::Free { Syntax::FreeForm(132) } else { Syntax::FixedForm(72) }, &lowered)
}

/// The first byte chooses the dialect: odd for C++ or fixed form.
fn split(input: &[u8]) -> (u8, String) {
    input.split_first().map_or((0, String::new()), |(&choice, rest)| (choice, decode(rest)))
}

fn c_file(input: &[u8]) -> usize {
    let (choice, text) = split(input);
    lower_c(&text, Dialect { cxx: choice & 1 != 0, openacc: choice & 2 == 0 })
}

fn fortran_file(input: &[u8]) -> usize {
    let (choice, text) = split(input);
    let form =
        if choice & 1 == 0 { Form::Free } else { Form::Fixed { width: 72, debug_lines_are_code: choice & 4 != 0 } };
    lower_fortran(&text, form, Extensions { openacc: choice & 2 == 0, concurrent: choice & 2 == 0 }, &Modules::new())
}

fn in_each_language(c: &str, fortran: &str) -> usize {
    let (c, fortran) = (format!("{C_VARIABLES}{c}\n}}\n"), format!("{FORTRAN_VARIABLES}{fortran}\nend\n"));
    let extensions = Extensions { openacc: true, concurrent: false };
    [false, true].map(|cxx| lower_c(&c, Dialect { cxx, openacc: true })).iter().sum::<usize>()
        + lower_fortran(&fortran, Form::Free, extensions, &Modules::new())
}

/// Each line is a directive from its `omp` or `acc` on. A nest of loops follows them.
fn directives(input: &[u8]) -> usize {
    let text = decode(input);
    let after = |sentinel: &str| text.lines().map(|line| format!("{sentinel}{line}\n")).collect::<String>();
    in_each_language(
        &(after("#pragma ") + "for (i = 0; i < n; i++) for (j = 0; j < m; j++) k += a[i] * b[i][j];"),
        &(after("!$") + "do i = 1, n\ndo j = 1, m\nk = k + a(i) * b(i, j)\nend do\nend do"),
    )
}

fn expression(input: &[u8]) -> usize {
    let text = decode(input);
    in_each_language(
        &format!("#pragma omp target\ny = {text};"),
        &format!("!$omp target\ny = {text}\n!$omp end target"),
    )
}

/// The input is the file's text, before it is compressed.
fn module_file(input: &[u8]) -> usize {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    let compressed = encoder.write_all(input).and_then(|()| encoder.finish()).unwrap_or_default();
    let module = fortran::module_file::read(input).or_else(|_| fortran::module_file::read(&compressed));
    let mut names: Vec<_> = module.iter().flat_map(|module| module.exports.keys().cloned()).collect();
    names.sort();
    let region = |name: &str| match name.strip_prefix('%') {
        Some(ty) => format!("subroutine t{ty}\nuse m\ntype({ty}) v\n!$omp target\nv = v\n!$omp end target\nend\n"),
        None => format!(
            "subroutine v{name}\nuse m\n!$omp target\nprint *, {name}\n!$omp end target\n!$omp target\nx = {name}(1)\n!$omp end target\nend\n"
        ),
    };
    let text: String = names.iter().take(8).map(|name| region(name)).collect();
    lower_fortran(&text, Form::Free, Extensions::default(), &Modules::from([("m".into(), module)]))
}

/// The input is tried as a section of an object file, and as the text within one.
fn ir(input: &[u8]) -> usize {
    let framed = blob::of_text(&format!("\n{}", decode(input)), false).unwrap_or_default();
    let blobs = [input, &framed].into_iter().flat_map(|section| blob::split(section).unwrap_or_default());
    blobs.filter_map(|blob| blob.decode().ok()).map(|(module, _)| assert_round_trip(&module)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Valid in all three languages.
    fn random_expression(random: &mut fastrand::Rng, depth: u32) -> String {
        let mut inner = || random_expression(random, depth.saturating_sub(1));
        let (first, second) = if depth == 0 { Default::default() } else { (inner(), inner()) };
        match (depth, random.u8(..6)) {
            (0, 0) => format!("{:e}", f64::from(random.f32()) * 10f64.powi(random.i32(-30..30))),
            (0, 1) => random.u16(1..).to_string(),
            (0, choice) => ["n", "x", "y", "k"][usize::from(choice - 2)].into(),
            (_, 0) => format!("(-{first})"),
            (_, 1) => format!("sqrt(y + {first})"),
            (_, choice) => format!("({first} {} {second})", ["+", "-", "*", "/"][usize::from(choice - 2)]),
        }
    }

    #[test]
    fn the_text_of_any_lowered_module_reads_back_the_same() {
        let mut random = fastrand::Rng::with_seed(1);
        let constructs = ["", "teams distribute", "teams loop", "simd", "teams distribute simd"];
        let clauses =
            ["firstprivate(x)", "nowait", "device(n)", "if(n > m)", "map(always, to: s)", "map(y)", "depend(in: t)"];
        for _ in 0..40 {
            let text = random_expression(&mut random, 3);
            assert_eq!(expression(text.as_bytes()), 3, "{text}");
            let chosen: Vec<&str> = clauses.into_iter().filter(|_| random.bool()).collect();
            let text = format!("omp target {} {}", constructs[random.usize(..constructs.len())], chosen.join(" "));
            assert!(directives(text.as_bytes()) >= 2, "{text}");
        }
    }

    /// Each is named for its parser, then a full stop.
    #[test]
    fn inputs_that_once_failed_give_no_device_code_or_valid_ir() {
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/found")).unwrap();
        for path in files.map(|file| file.unwrap().path()) {
            let name = path.file_name().unwrap().to_str().unwrap().split('.').next().unwrap();
            let (parser, input) =
                (PARSERS.iter().find(|parser| parser.0 == name).unwrap().1, std::fs::read(&path).unwrap());
            assert!(ompc_ir::with_deep_stack(|| parser(&input)).is_ok(), "{}", path.display());
        }
    }
}

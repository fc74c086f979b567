//! What users read about each diagnostic, in `ompc explain` and in the manual alike.
//!
//! A file in `explanations/` is some text and then one program, in which lines that start with `-` are only in the
//! wrong version and those that start with `+` only in the right one.

macro_rules! explanations {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../explanations/", $name, ".md"))),)*] };
}

const FILES: &[(&str, &str)] = explanations! {
    "result-not-copied-back" "input-not-copied-in" "stale-host-copy" "stale-device-copy"
    "copy-back-overwrites-host" "section-too-short" "section-exceeds-object" "section-extends-mapping"
    "non-contiguous-section" "assumed-size-without-bounds" "pointer-without-section" "unmapped-pointer"
    "pointee-not-mapped" "scalar-result-lost" "missing-reduction" "map-of-present-data"
    "update-of-absent-data" "enter-without-exit" "freed-while-mapped" "read-before-wait"
    "transfer-in-loop" "needless-transfer" "access-outside-section" "wrong-device"
    "map-type-not-allowed" "conflicting-clauses" "negative-section-length" "nonstandard"
};

pub struct Explanation {
    pub name: &'static str,
    pub text: &'static str,
    pub is_fortran: bool,
    program: &'static str,
}

impl Explanation {
    fn without(&self, mark: char) -> String {
        self.program
            .lines()
            .filter(|line| !line.starts_with(mark))
            .map(|line| format!("{}\n", line.get(1..).unwrap_or("")))
            .collect()
    }

    pub fn wrong(&self) -> String {
        self.without('+')
    }

    pub fn right(&self) -> String {
        self.without('-')
    }
}

pub fn explanations() -> impl Iterator<Item = Explanation> {
    FILES.iter().filter_map(|&(name, file)| {
        let (text, rest) = file.split_once("\n\n```")?;
        let (language, program) = rest.trim_end().trim_end_matches('`').split_once('\n')?;
        Some(Explanation { name, text, is_fortran: language == "fortran", program })
    })
}

pub fn explanation(name: &str) -> Option<Explanation> {
    explanations().find(|explanation| explanation.name == name)
}

/// The content of docs/map-mistakes.md.
pub fn manual_page() -> String {
    let sections = explanations()
        .map(|Explanation { name, text, program, .. }| format!("\n## {name}\n\n{text}\n\n```diff\n{program}```\n"));
    let heading = "# Map mistakes\n\nWhat `ompc explain NAME` says, made from `compiler/check/explanations`. In each program, `-` marks the wrong lines\nand `+` the right ones. [Diagnostics](diagnostics.md) says how to see, silence and fix them.\n";
    [heading.to_string()].into_iter().chain(sections).collect()
}

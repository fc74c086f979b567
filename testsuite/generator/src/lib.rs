//! Writes offload programs that print the same checksum with and without their directives.
//!
//! Three invariants make that so:
//! - Each expression knows the range of its value, and an operation is written only where it is defined and exact
//!   for the whole range (`value`).
//! - Work that is shared out writes only what it owns, or accumulates in a way whose order cannot matter (`sharing`).
//! - The generator knows which copy of each array is current, and moves it before the other side needs it (`data`).

mod aliases;
mod array_syntax;
mod choices;
mod data;
mod expressions;
mod hierarchy;
mod intrinsics;
mod loops;
mod program;
mod scope;
mod sharing;
mod statements;
mod syntax;
mod types;
mod value;

use std::collections::BTreeSet;

use crate::choices::Choices;
use crate::scope::{Record, Variable};
use crate::types::Domain;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Fortran,
}

#[derive(Clone)]
pub struct Program {
    pub seed: u64,
    language: Language,
    text: String,
    /// What could be left out, with each part before those within it.
    parts: Vec<u64>,
}

impl Program {
    pub fn new(language: Language, seed: u64) -> Program {
        Program::without(language, seed, BTreeSet::new())
    }

    fn without(language: Language, seed: u64, pruned: BTreeSet<u64>) -> Program {
        let mut generator = Generator {
            language,
            seed,
            choices: Choices::new(seed, pruned),
            names: 0,
            size: 0,
            records: Vec::new(),
            function: None,
            procedures: String::new(),
            declarations: String::new(),
            locals: Vec::new(),
        };
        let text = generator.program();
        Program { seed, language, text, parts: generator.choices.parts }
    }

    /// Leaves out each part that `still_fails` does not need. Every candidate comes from the generator, so it is as
    /// well defined as the original.
    pub fn shrink(&self, mut still_fails: impl FnMut(&Program) -> bool) -> Program {
        let (mut smallest, mut pruned, mut tried) = (self.clone(), BTreeSet::new(), BTreeSet::new());
        while let Some(&part) = smallest.parts.iter().find(|part| !tried.contains(*part)) {
            tried.insert(part);
            let candidate = Program::without(self.language, self.seed, &pruned | &BTreeSet::from([part]));
            if candidate.text.len() < smallest.text.len() && still_fails(&candidate) {
                pruned.insert(part);
                smallest = candidate;
            }
        }
        smallest
    }
}

/// One source file that runs the programs in turn, from the seed in its argument on. Each prints a line with its seed
/// and its checksum.
pub fn source(language: Language, programs: &[Program]) -> String {
    let each = |write: fn(&Program) -> String| programs.iter().map(write).collect::<String>();
    let texts = each(|program| format!("\n{}", program.text));
    match language {
        Language::C => {
            let calls = each(|program| format!("  if (first <= {0}) program{0}();\n", program.seed));
            let main = "int main(int argc, char **argv) {\n  long first = argc > 1 ? atol(argv[1]) : 0;";
            format!("{}{texts}\n{main}\n{calls}}}\n", include_str!("prelude.c"))
        }
        Language::Fortran => {
            let uses = each(|program| format!("  use module{0}, only: program{0}\n", program.seed));
            let calls = each(|program| format!("  if (first() <= {0}_8) call program{0}\n", program.seed));
            format!("{}{texts}\nprogram main\n  use prelude\n{uses}{calls}end program\n", include_str!("prelude.f90"))
        }
    }
}

/// The state of one program while it is written.
struct Generator {
    language: Language,
    seed: u64,
    choices: Choices,
    names: usize,
    /// The value of the variable `n`, through which bounds are hidden from the compiler.
    size: i128,
    records: Vec<Record>,
    /// The parameters and result of the program's device function.
    function: Option<(Vec<Variable>, Domain)>,
    /// The device code that regions call, callees first.
    procedures: String,
    /// Those of the procedure that is being written.
    declarations: String,
    /// What the innermost construct has yet to declare or make private.
    locals: Vec<Variable>,
}

impl Generator {
    fn is_c(&self) -> bool {
        self.language == Language::C
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }
}

//! `ompc explain`: one mistake, with a wrong and a right program.

use anyhow::{Result, anyhow};
use clap::builder::styling::{AnsiColor, Style};
use ompc_check::{explanation, explanations};

use crate::{report, tools};

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "int", "double", "float", "void", "static", "struct", "for", "if", "return",
    "program", "subroutine", "end", "integer", "real", "allocatable", "do", "allocate", "deallocate", "error", "stop",
];

pub fn explain(name: Option<&str>) -> Result<()> {
    let Some(name) = name else {
        return tools::write(
            "-".as_ref(),
            explanations().map(|known| format!("{}\n", known.name)).collect::<String>().as_bytes(),
        );
    };
    let found = explanation(name).ok_or_else(|| {
        let nearest =
            explanations().min_by_key(|known| strsim::levenshtein(known.name, name)).map_or("", |known| known.name);
        anyhow!("there is no explanation of `{name}`; did you mean `{nearest}`? `ompc explain` lists them")
    })?;
    let colour = report::wants_colour(&std::io::stdout()) || std::env::var_os("CLICOLOR_FORCE").is_some();
    let paint = |style: Style, text: &str| if colour { format!("{style}{text}{style:#}") } else { text.into() };
    let program = |own: &str, other: &str, mark: &str, accent: AnsiColor| -> String {
        let line = |line: &str| {
            let is_directive = line.trim_start().starts_with("#pragma") || line.trim_start().starts_with("!$omp");
            let word = |piece: &str| {
                let (word, rest) = piece.split_at(piece.trim_end_matches(|c: char| !c.is_alphanumeric()).len());
                let is_number = word.starts_with(|c: char| c.is_ascii_digit());
                let style = if is_number {
                    Some(AnsiColor::Yellow)
                } else {
                    KEYWORDS.contains(&word).then_some(AnsiColor::Blue)
                };
                style.map_or(piece.into(), |style| paint(style.on_default(), word) + rest)
            };
            match (other.lines().any(|others| others == line), is_directive) {
                (false, _) => format!("  {}\n", paint(accent.on_default().bold(), &format!("{mark} {line}"))),
                (true, true) => format!("    {}\n", paint(AnsiColor::Magenta.on_default(), line)),
                (true, false) => format!(
                    "    {}\n",
                    line.split_inclusive(|c: char| !c.is_alphanumeric()).map(word).collect::<String>()
                ),
            }
        };
        own.lines().map(line).collect()
    };
    let (wrong, right, bold) = (found.wrong(), found.right(), Style::new().bold());
    let parts = [
        paint(bold, name),
        found.text.into(),
        paint(bold, "Wrong:"),
        program(&wrong, &right, "-", AnsiColor::Red).trim_end().into(),
        paint(bold, "Right:"),
        program(&right, &wrong, "+", AnsiColor::Green),
    ];
    tools::write("-".as_ref(), parts.join("\n\n").as_bytes())
}

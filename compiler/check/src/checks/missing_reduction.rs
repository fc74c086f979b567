//! The iterations of a parallel loop all update one location.

use ompc_source::{Diagnostic, Suggestion};
use ompc_summary::Operator;

use crate::program::{Place, Program};

pub fn report(
    program: &Program,
    directive: Place,
    update: Place,
    operator: Option<Operator>,
    is_certain: bool,
) -> Diagnostic {
    let (name, is_fortran) = (program.name(update), program.units[directive.unit].is_fortran());
    let message = format!("all iterations of a parallel loop update `{name}` at once, so some updates are lost");
    let operator = operator.and_then(|operator| match operator {
        Operator::Add => Some("+"),
        Operator::Multiply => Some("*"),
        Operator::Min => Some("min"),
        Operator::Max => Some("max"),
        Operator::And => Some(if is_fortran { ".and." } else { "&&" }),
        Operator::Or => Some(if is_fortran { ".or." } else { "||" }),
        Operator::Other(own @ ("&" | "|" | "^" | "iand" | "ior" | "ieor")) => Some(own),
        _ => None,
    });
    let suggestion = match operator {
        Some(operator) => program.add_clause(directive, &format!("reduction({operator}: {name})"), is_certain),
        None => {
            let guards = program.dialect_near(update).pick("`atomic` or `critical`", "`atomic`");
            Suggestion::advice(format!("give `{name}` a `reduction` clause, or update it under {guards}"))
        }
    };
    let warning = program.warn("missing-reduction", update, message, "each reads it, then writes it");
    program.relate(warning, &[(directive, "shared out here")]).with_suggestion(suggestion)
}

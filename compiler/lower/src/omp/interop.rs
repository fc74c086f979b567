//! The `interop` directive, which becomes calls in the host source.

use ompc_abi::interop::{DESTROY, INIT, PREFERS_DRIVER, TARGETSYNC, USE};
use ompc_parse::directive::{Clause, ClauseKind, Directive};
use ompc_source::Fault;

use super::Frontend;
use crate::Result;
use crate::plan::{HostInterop, InteropAction};

pub fn lower_interop<'u, 'a: 'u, F: Frontend<'u, 'a>>(f: &mut F, directive: &'a Directive<F::Expr>) -> Result<()> {
    directive.check()?;
    let mut actions: Vec<InteropAction> = Vec::new();
    for clause in &directive.clauses {
        let Some(code) = code(clause) else { continue };
        let [item] = &clause.items[..] else { return Err(Fault::invalid(clause.span, "expected one variable")) };
        let variable = f.host_text(item);
        if actions.iter().any(|earlier| earlier.variable == variable) {
            return Err(Fault::invalid(F::span(item), format!("`{variable}` may be in only one clause")));
        }
        actions.push(InteropAction { variable, code });
    }
    if actions.is_empty() {
        return Err(Fault::invalid(directive.span, "`interop` needs an `init`, `use` or `destroy` clause"));
    }
    if let Some(clause) = directive.find(ClauseKind::Depend)
        && actions.iter().all(|action| action.code & !PREFERS_DRIVER == INIT)
    {
        return Err(Fault::invalid(clause.span, "`depend` needs an object of type `targetsync`"));
    }
    let interop = HostInterop {
        span: directive.span,
        device: directive.value(ClauseKind::Device).map(|number| f.host_text(number)),
        dependences: directive.all(ClauseKind::Depend).map(|clause| clause.text.clone()).collect(),
        nowait: directive.find(ClauseKind::Nowait).is_some(),
        actions,
    };
    f.cx().unit.plan.interops.push(interop);
    Ok(())
}

fn code<E>(clause: &Clause<E>) -> Option<u32> {
    match clause.kind {
        ClauseKind::Use => Some(USE),
        ClauseKind::Destroy => Some(DESTROY),
        ClauseKind::Init => {
            let preferences = clause.identifier.as_deref().unwrap_or_default();
            let words = preferences.split(|c: char| !c.is_alphanumeric() && c != '_');
            let mut names = words.map(|word| word.trim_start_matches("omp_ifr_"));
            let prefers_driver = names.find(|name| name.starts_with("cuda")) == Some("cuda_driver");
            let flags = [(TARGETSYNC, clause.says("targetsync")), (PREFERS_DRIVER, prefers_driver)];
            Some(flags.into_iter().filter(|flag| flag.1).fold(INIT, |code, flag| code | flag.0))
        }
        _ => None,
    }
}

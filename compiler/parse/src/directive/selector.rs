//! Context selectors, as `declare variant` and `metadirective` have them.

use ompc_source::Fault;

use super::Scanner;
use crate::{Name, Result};

/// One trait of a context selector: `device={kind(gpu)}`.
#[derive(Clone, Debug)]
pub struct Trait<E> {
    pub set: Name,
    pub name: Name,
    pub score: Option<E>,
    pub properties: Vec<E>,
}

type Selector<S> = Vec<Trait<<S as Scanner>::Expr>>;

fn selector<S: Scanner>(scanner: &mut S) -> Result<Selector<S>> {
    let mut traits = Vec::new();
    loop {
        let set = scanner.expect_name()?;
        scanner.expect("=")?;
        scanner.expect("{")?;
        while !scanner.eat("}") {
            let (name, mut score, mut properties) = (scanner.expect_name()?, None, Vec::new());
            if scanner.eat("(") {
                let start = scanner.position();
                if scanner.eat_name().as_deref() == Some("score") && scanner.eat("(") {
                    score = Some(scanner.expr()?);
                    scanner.expect(")")?;
                    scanner.expect(":")?;
                } else {
                    scanner.rewind(start);
                }
                while !scanner.eat(")") {
                    properties.push(scanner.expr()?);
                    scanner.eat(",");
                }
            }
            let name = if *name == *S::LOOP_KEYWORD { "for".into() } else { name };
            traits.push(Trait { set: set.clone(), name, score, properties });
            scanner.eat(",");
        }
        if !scanner.eat(",") {
            return Ok(traits);
        }
    }
}

/// The function that `declare variant` names, and its selector. Its other clauses matter only to `dispatch`,
/// which is the host compiler's.
pub(crate) fn variant<S: Scanner>(scanner: &mut S) -> Result<(Option<Name>, Selector<S>)> {
    let mut function = None;
    if scanner.eat("(") {
        function = Some(scanner.expect_name()?);
        scanner.expect(")")?;
    }
    while &*scanner.expect_name()? != "match" {
        scanner.expect("(")?;
        scanner.skip_to_close()?;
        scanner.eat(",");
    }
    scanner.expect("(")?;
    Ok((function, selector(scanner)?))
}

/// Reads a clause of a metadirective up to its directive. The default has no traits.
pub(crate) fn choice_selector<S: Scanner>(scanner: &mut S) -> Result<Selector<S>> {
    let (span, clause) = (scanner.next_span(), scanner.expect_name()?);
    scanner.expect("(")?;
    match &*clause {
        "when" => selector(scanner).and_then(|selector| scanner.expect(":").map(|()| selector)),
        "default" | "otherwise" => Ok(Vec::new()),
        _ => Err(Fault::new("unknown-clause", span, format!("unknown clause `{clause}` on `metadirective`"))),
    }
}

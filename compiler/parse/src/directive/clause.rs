//! Clauses and their arguments.

use ompc_source::{Fault, Span};

use super::leaf::eat_leaf;
use super::table::Form;
use super::{ClauseKind, Directive, Leaf, Scanner};
use crate::{Name, Result};

#[derive(Clone, Debug)]
pub struct Clause<E> {
    pub kind: ClauseKind,
    /// Modifiers and keywords, such as `always` and `tofrom`.
    pub words: Vec<&'static str>,
    /// A reduction's operator, a mapper's name, the text of `prefer_type`, or the construct that an `if` is for.
    pub identifier: Option<Name>,
    pub items: Vec<E>,
    /// The clause's one expression: a count, chunk, step or allocator.
    pub value: Option<E>,
    pub iterators: Vec<IteratorRange<E>>,
    /// The whole clause on one line, for passing on to the host compiler.
    pub text: String,
    pub span: Span,
}

/// One variable of an `iterator` modifier.
#[derive(Clone, Debug)]
pub struct IteratorRange<E> {
    /// As written; empty for the default.
    pub type_name: String,
    pub name: Name,
    pub begin: E,
    pub end: E,
    pub step: Option<E>,
}

impl<E> Clause<E> {
    pub fn new(kind: ClauseKind, span: Span) -> Clause<E> {
        let (words, items, iterators) = (Vec::new(), Vec::new(), Vec::new());
        Clause { kind, words, identifier: None, items, value: None, iterators, text: String::new(), span }
    }

    pub fn says(&self, word: &str) -> bool {
        self.words.contains(&word)
    }
}

pub(super) fn parse<S: Scanner>(scanner: &mut S, directive: &Directive<S::Expr>) -> Result<Clause<S::Expr>> {
    let start = scanner.position();
    let kind = clause_name(scanner, directive)?;
    let mut clause = Clause::new(kind, scanner.span_from(start));
    let spelling = kind.spelling();
    if !kind.leaves().iter().any(|&leaf| directive.has(leaf)) {
        let message = format!("`{spelling}` is not a clause of `{}`", directive.spelling());
        return Err(Fault::new("misplaced-clause", clause.span, message));
    }
    if kind.is_unique() && directive.find(kind).is_some() {
        return Err(Fault::new("repeated-clause", clause.span, format!("`{spelling}` may appear only once")));
    }
    match kind.form() {
        Form::Flag => {}
        Form::OptionalValue if !scanner.eat("(") => {}
        Form::Opaque => {
            scanner.expect("(")?;
            scanner.skip_to_close()?;
        }
        form => {
            if form != Form::OptionalValue {
                scanner.expect("(")?;
            }
            argument(scanner, &mut clause)?;
            scanner.expect(")")?;
        }
    }
    clause.span = scanner.span_from(start);
    clause.text = scanner.text_from(start);
    Ok(clause)
}

fn clause_name<S: Scanner>(scanner: &mut S, directive: &Directive<S::Expr>) -> Result<ClauseKind> {
    let start = scanner.position();
    let Some(name) = scanner.eat_name() else { return Err(Fault::syntax(scanner.next_span(), "expected a clause")) };
    let span = scanner.span_from(start);
    let joins = scanner.words_join();
    let matches =
        |kind: &&ClauseKind| if joins { name.starts_with(kind.spelling()) } else { *name == *kind.spelling() };
    if let Some(&kind) = ClauseKind::ALL.iter().filter(matches).max_by_key(|kind| kind.spelling().len()) {
        scanner.rewind(start);
        scanner.eat_keyword(kind.spelling());
        return Ok(kind);
    }
    let fault = Fault::new("unknown-clause", span, format!("unknown clause `{name}` on `{}`", directive.spelling()));
    let allowed = ClauseKind::ALL.iter().filter(|kind| kind.leaves().iter().any(|&leaf| directive.has(leaf)));
    Err(suggest(fault, &name, allowed.map(|kind| kind.spelling())))
}

pub(super) fn suggest<'a>(fault: Fault, typed: &str, choices: impl Iterator<Item = &'a str>) -> Fault {
    match choices.map(|choice| (strsim::damerau_levenshtein(typed, choice), choice)).min() {
        Some((distance, choice)) if distance <= 2 => fault.with_note(format!("did you mean `{choice}`?")),
        _ => fault,
    }
}

fn argument<S: Scanner>(scanner: &mut S, clause: &mut Clause<S::Expr>) -> Result<()> {
    match (clause.kind.form(), clause.kind) {
        (Form::List(words), _) => {
            modifiers(scanner, clause, words)?;
            clause.items = list(scanner)?;
        }
        (Form::Words(words), kind) => loop {
            clause.words.push(word(scanner, words)?);
            let names_schedule = !matches!(clause.words.last(), Some(&("monotonic" | "nonmonotonic" | "simd")));
            if matches!(kind, ClauseKind::Schedule | ClauseKind::DistSchedule) && names_schedule && scanner.eat(",") {
                clause.value = Some(scanner.expr()?);
                break;
            }
            if !scanner.eat(":") && !scanner.eat(",") {
                break;
            }
        },
        (_, ClauseKind::If) => {
            use Leaf::*;
            let start = scanner.position();
            let named = [TargetData, EnterData, ExitData, Update, Target, Teams, Parallel, Simd, Taskloop, Task];
            match eat_leaf(scanner, &named) {
                Some(leaf) if scanner.eat(":") => clause.identifier = Some(leaf.spelling().into()),
                _ => scanner.rewind(start),
            }
            clause.value = Some(scanner.expr()?);
        }
        (_, ClauseKind::Device) => {
            modifiers(scanner, clause, &["device_num", "ancestor"])?;
            clause.value = Some(scanner.expr()?);
        }
        (_, ClauseKind::Init) => {
            modifiers(scanner, clause, &["target", "targetsync", "prefer_type"])?;
            if clause.words.is_empty() {
                return Err(Fault::syntax(clause.span, "`init` needs `target` or `targetsync`, and then `:`"));
            }
            clause.items = list(scanner)?;
        }
        (_, ClauseKind::NumTeams) => {
            clause.value = Some(scanner.expr()?);
            // Of `lower:upper`, ompc always takes the upper bound.
            if scanner.eat(":") {
                clause.value = Some(scanner.expr()?);
            }
        }
        (_, ClauseKind::Sizes) => {
            while clause.items.is_empty() || scanner.eat(",") {
                clause.items.push(scanner.expr()?);
            }
        }
        (_, ClauseKind::Linear) => {
            clause.items = list(scanner)?;
            if scanner.eat(":") {
                clause.value = Some(scanner.expr()?);
            }
        }
        (_, ClauseKind::Allocate) => {
            if has_colon(scanner) {
                clause.value = Some(scanner.expr()?);
                // Of several modifiers, only `align` matters.
                while scanner.eat(",") {
                    let (start, modifier) = (scanner.position(), scanner.expr()?);
                    if scanner.text_from(start).starts_with("align") {
                        clause.value = Some(modifier);
                    }
                }
                scanner.expect(":")?;
            }
            clause.items = list(scanner)?;
        }
        (_, ClauseKind::Reduction | ClauseKind::InReduction | ClauseKind::TaskReduction) => reduction(scanner, clause)?,
        _ => clause.value = Some(scanner.expr()?),
    }
    Ok(())
}

pub(crate) fn reduction<S: Scanner>(scanner: &mut S, clause: &mut Clause<S::Expr>) -> Result<()> {
    let start = scanner.position();
    match word(scanner, &["inscan", "task", "default"]) {
        Ok(modifier) if scanner.eat(",") => clause.words.push(modifier),
        _ => scanner.rewind(start),
    }
    let operator = scanner.position();
    scanner.skip_token();
    clause.identifier = Some(scanner.text_from(operator).trim().into());
    scanner.expect(":")?;
    clause.items = list(scanner)?;
    Ok(())
}

pub(crate) fn list<S: Scanner>(scanner: &mut S) -> Result<Vec<S::Expr>> {
    let mut items = vec![scanner.list_item()?];
    while scanner.eat(",") {
        items.push(scanner.list_item()?);
    }
    Ok(items)
}

fn word<S: Scanner>(scanner: &mut S, words: &[&'static str]) -> Result<&'static str> {
    let span = scanner.next_span();
    let name = scanner.eat_name().unwrap_or_default();
    words.iter().copied().find(|word| **word == *name).ok_or_else(|| {
        let choices = words.iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ");
        suggest(Fault::syntax(span, format!("expected one of {choices}")), &name, words.iter().copied())
    })
}

/// Whether the rest of this argument has a `:` outside any brackets.
fn has_colon<S: Scanner>(scanner: &mut S) -> bool {
    let start = scanner.position();
    let mut depth = 0;
    let found = loop {
        if scanner.eat("(") || scanner.eat("[") {
            depth += 1;
        } else if scanner.eat(")") || scanner.eat("]") {
            depth -= 1;
        } else if depth == 0 && scanner.eat(":") {
            break true;
        } else if depth == 0 && scanner.eat("?") {
            break false;
        } else {
            scanner.skip_token();
        }
        if depth < 0 || scanner.at_end() {
            break false;
        }
    };
    scanner.rewind(start);
    found
}

fn modifiers<S: Scanner>(scanner: &mut S, clause: &mut Clause<S::Expr>, words: &[&'static str]) -> Result<()> {
    if words.is_empty() || !has_colon(scanner) {
        return Ok(());
    }
    loop {
        match word(scanner, words)? {
            "iterator" => {
                scanner.expect("(")?;
                while clause.iterators.is_empty() || scanner.eat(",") {
                    clause.iterators.push(iterator(scanner)?);
                }
                scanner.expect(")")?;
            }
            "mapper" => {
                scanner.expect("(")?;
                clause.identifier = Some(scanner.expect_name()?);
                scanner.expect(")")?;
            }
            "prefer_type" => {
                let start = scanner.position();
                scanner.expect("(")?;
                scanner.skip_to_close()?;
                clause.identifier = Some(scanner.text_from(start).into());
            }
            modifier => clause.words.push(modifier),
        }
        if scanner.eat(":") {
            return Ok(());
        }
        scanner.eat(",");
    }
}

fn iterator<S: Scanner>(scanner: &mut S) -> Result<IteratorRange<S::Expr>> {
    let start = scanner.position();
    let (type_name, name) = loop {
        let before = if scanner.position() == start { String::new() } else { scanner.text_from(start) };
        let span = scanner.next_span();
        match scanner.eat_name() {
            Some(name) if scanner.eat("=") => break (before.trim_end_matches([':', ' ']).to_string(), name),
            Some(_) => {}
            None if scanner.eat("*") => return Err(Fault::unsupported(span, "an iterator that is a pointer")),
            None if scanner.eat("(") => scanner.skip_to_close()?,
            None if scanner.eat("::") => {}
            None => return Err(Fault::syntax(span, "expected `name = begin:end`")),
        }
    };
    let begin = scanner.expr()?;
    scanner.expect(":")?;
    let end = scanner.expr()?;
    let step = scanner.eat(":").then(|| scanner.expr()).transpose()?;
    Ok(IteratorRange { type_name, name, begin, end, step })
}

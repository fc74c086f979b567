//! OpenMP and OpenACC directives, parsed once for both languages.

pub(crate) mod acc;
pub(crate) mod clause;
mod leaf;
mod nonstandard;
mod selector;
mod table;

pub use acc::Acc;
pub use clause::Clause;
pub use leaf::Leaf;
pub use nonstandard::{Nonstandard, Spelling};
pub use selector::Trait;
pub(crate) use selector::{choice_selector, variant};
pub use table::ClauseKind;

use ompc_source::{Fault, Span};

use crate::{Name, Result};

/// What the directive parser needs from a language's parser, which stands inside one directive.
pub(crate) trait Scanner {
    type Expr;
    /// How the language spells the worksharing loop.
    const LOOP_KEYWORD: &'static str;

    fn position(&self) -> usize;
    fn rewind(&mut self, position: usize);
    /// The span from `position` to here.
    fn span_from(&self, position: usize) -> Span;
    fn next_span(&self) -> Span;
    fn at_end(&self) -> bool;
    /// Whether words may run together, as in fixed-form Fortran.
    fn words_join(&self) -> bool;
    fn eat_keyword(&mut self, keyword: &str) -> bool;
    fn eat(&mut self, punctuation: &str) -> bool;
    fn eat_name(&mut self) -> Option<Name>;
    fn skip_token(&mut self);
    /// The text from `position` to here, on one line.
    fn text_from(&self, position: usize) -> String;
    fn expr(&mut self) -> Result<Self::Expr>;
    /// A variable, perhaps with members and sections.
    fn list_item(&mut self) -> Result<Self::Expr>;

    fn expect(&mut self, punctuation: &str) -> Result<()> {
        if self.eat(punctuation) {
            return Ok(());
        }
        Err(Fault::syntax(self.next_span(), format!("expected `{punctuation}`")))
    }

    fn expect_name(&mut self) -> Result<Name> {
        self.eat_name().ok_or_else(|| Fault::syntax(self.next_span(), "expected a name"))
    }

    /// Skips to just after the `)` that matches one already read.
    fn skip_to_close(&mut self) -> Result<()> {
        let mut depth = 1;
        while depth > 0 {
            if self.eat("(") {
                depth += 1;
            } else if self.eat(")") {
                depth -= 1;
            } else if self.at_end() {
                return self.expect(")");
            } else {
                self.skip_token();
            }
        }
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub struct Directive<E> {
    /// Outermost first. Empty when the directive's name is unknown.
    pub leaves: Vec<Leaf>,
    pub is_end: bool,
    pub acc: Option<Acc>,
    /// The name in `critical(name)`.
    pub name: Option<Name>,
    pub clauses: Vec<Clause<E>>,
    /// Host directives are the host compiler's business, so a fault here counts only if ompc needs this one.
    pub fault: Option<Fault>,
    pub nonstandard: Vec<Nonstandard>,
    pub span: Span,
}

impl<E> Directive<E> {
    pub fn new(leaves: Vec<Leaf>, span: Span) -> Directive<E> {
        let (clauses, nonstandard) = (Vec::new(), Vec::new());
        Directive { leaves, is_end: false, acc: None, name: None, clauses, fault: None, nonstandard, span }
    }

    pub fn has(&self, leaf: Leaf) -> bool {
        self.leaves.contains(&leaf)
    }

    pub fn first(&self) -> Leaf {
        self.leaves.first().copied().unwrap_or(Leaf::Unknown)
    }

    pub fn all(&self, kind: ClauseKind) -> impl Iterator<Item = &Clause<E>> {
        self.clauses.iter().filter(move |clause| clause.kind == kind)
    }

    pub fn find(&self, kind: ClauseKind) -> Option<&Clause<E>> {
        self.all(kind).next()
    }

    pub fn value(&self, kind: ClauseKind) -> Option<&E> {
        self.find(kind)?.value.as_ref()
    }

    pub fn items(&self, kind: ClauseKind) -> impl Iterator<Item = &E> {
        self.all(kind).flat_map(|clause| &clause.items)
    }

    /// The `if` clause that applies to `leaf`.
    pub fn condition(&self, leaf: Leaf) -> Option<&E> {
        let applies = |clause: &&Clause<E>| clause.identifier.as_deref().is_none_or(|name| name == leaf.spelling());
        self.all(ClauseKind::If).find(applies)?.value.as_ref()
    }

    pub fn check(&self) -> Result<()> {
        self.fault.clone().map_or(Ok(()), Err)
    }

    /// Whether ompc, and not the host compiler, must act on it in host code.
    pub fn is_device_directive(&self) -> bool {
        use Leaf::*;
        matches!(
            self.first(),
            Target | TargetData | EnterData | ExitData | Update | AccWait | AccInit | AccShutdown | AccSet
        )
    }

    pub fn takes_loop(&self) -> bool {
        use Leaf::*;
        self.leaves
            .iter()
            .any(|leaf| matches!(leaf, Distribute | For | Simd | Loop | Taskloop | Tile | Unroll | AccLoop))
    }

    /// Whether no statement belongs to it.
    pub fn stands_alone(&self) -> bool {
        let has_dependence = self.find(ClauseKind::Depend).is_some();
        self.is_end || self.first().stands_alone() || self.first() == Leaf::Ordered && has_dependence
    }

    pub fn spelling(&self) -> String {
        if let Some(acc) = self.acc {
            let is_combined = self.has(Leaf::AccCompute) && self.has(Leaf::AccLoop);
            return format!("{}{}", acc.spelling(), if is_combined { " loop" } else { "" });
        }
        self.leaves.iter().map(|leaf| leaf.spelling()).collect::<Vec<_>>().join(" ")
    }
}

/// Whether a file with this directive may need ompc. `text` is what follows the sentinel, in lower case.
pub fn may_concern_devices(text: &str) -> bool {
    let first = text.trim_start().split(|c: char| !c.is_alphabetic()).next().unwrap_or("");
    let joined = text.replace([' ', '\t'], "");
    let is_device_task = joined.starts_with("task") && joined.contains("device(");
    joined.contains("target")
        || joined.starts_with("interop")
        || is_device_task
        || first == "requires"
        || strsim::damerau_levenshtein(first, "target") <= 2
}

/// Parses what follows the `omp` sentinel.
pub(crate) fn parse<S: Scanner>(scanner: &mut S, span: Span) -> Directive<S::Expr> {
    let is_end = scanner.eat_keyword("end");
    let (start, leaves) = (scanner.position(), leaf::parse_leaves(scanner));
    let mut directive = Directive { is_end, ..Directive::new(leaves, span) };
    if directive.has(Leaf::Task) {
        let keyword = scanner.span_from(start);
        nonstandard::read_device_task(scanner, &mut directive, keyword);
    }
    directive.fault = parse_rest(scanner, &mut directive).err();
    directive
}

fn parse_rest<S: Scanner>(scanner: &mut S, directive: &mut Directive<S::Expr>) -> Result<()> {
    let start = scanner.position();
    match directive.first() {
        Leaf::Unknown => return Err(Fault::new("unknown-directive", scanner.next_span(), "unknown OpenMP directive")),
        Leaf::Critical if scanner.eat("(") => {
            directive.name = Some(scanner.expect_name()?);
            scanner.expect(")")?;
        }
        Leaf::DeclareTarget | Leaf::Flush | Leaf::Allocate | Leaf::Threadprivate if scanner.eat("(") => {
            let items = clause::list(scanner)?;
            scanner.expect(")")?;
            directive.clauses.push(Clause { items, ..Clause::new(ClauseKind::Enter, scanner.span_from(start)) });
        }
        leaf if leaf.has_own_syntax() => return Ok(()),
        _ => {}
    }
    parse_clauses(scanner, directive)
}

pub(crate) fn parse_clauses<S: Scanner>(scanner: &mut S, directive: &mut Directive<S::Expr>) -> Result<()> {
    while !scanner.at_end() {
        let clause = nonstandard::clause(scanner, directive)?.map_or_else(|| clause::parse(scanner, directive), Ok)?;
        directive.clauses.push(clause);
        scanner.eat(",");
    }
    Ok(())
}

//! Replaces each `metadirective` in the source by an `if` over copies of its statement, one for each variant.

use std::fmt::Write;

use ompc_abi::device_kind::{ANY, HOST};
use ompc_parse::c::Dialect;
use ompc_parse::c::ast::{Choice, Detail, Directive, Item, Stmt, StmtKind, Unit};
use ompc_parse::directive::{ClauseKind, Leaf};
use ompc_source::{SourceText, Span, line_marker};

use crate::omp::selector::{Match, evaluate};

/// Device code knows this function as a builtin.
pub const OWN_KIND: &str = "__ompc_own_kind";

const MOST_ADDED_BYTES: usize = 1 << 20;

/// `None` if there is nothing to replace.
pub fn expand_metadirectives(source: &SourceText, dialect: Dialect) -> Option<SourceText> {
    let file = source.locate(Span::default()).file;
    let (linkage, dialect) = (if dialect.cxx { " \"C\"" } else { "" }, Dialect { openacc: false, ..dialect });
    let prelude = format!(
        "# 1 \"<ompc>\" 3\nstatic __inline__ int {OWN_KIND}(void) {{ return {HOST}; }}\n\
         extern{linkage} int ompc_device_kind(int), ompc_get_default_device(void);\n{}\n",
        line_marker(&source.locate(Span::default()))
    );
    let mut expanded = SourceText::new(&file, &(prelude + &expand_outermost(source, dialect)?));
    // Each level of nesting multiplies the text. What is left unexpanded is refused.
    while expanded.text().len() < 4 * source.text().len() + MOST_ADDED_BYTES
        && let Some(text) = expand_outermost(&expanded, dialect)
    {
        expanded = SourceText::new(&file, &text);
    }
    Some(expanded)
}

fn expand_outermost(source: &SourceText, dialect: Dialect) -> Option<String> {
    if !source.text().contains("metadirective") {
        return None;
    }
    let tree = &ompc_parse::c::parse(source, dialect);
    let mut expander = Expander { source, tree, nesting: Vec::new(), text: String::new(), done: 0 };
    for item in &tree.items {
        if let Item::Function(function) = item {
            expander.statement(&function.body);
        }
    }
    (expander.done > 0).then(|| expander.text + &source.text()[expander.done..])
}

struct Expander<'a> {
    source: &'a SourceText,
    tree: &'a Unit,
    nesting: Vec<Leaf>,
    text: String,
    /// How much of the source `text` covers.
    done: usize,
}

struct Metadirective<'a> {
    span: Span,
    choices: &'a [Choice],
    body: Option<&'a Stmt>,
}

impl<'a> Expander<'a> {
    fn metadirective(&self, stmt: &'a Stmt) -> Option<Metadirective<'a>> {
        let StmtKind::Directive(directive, body) = &stmt.kind else { return None };
        let Detail::Choices(choices) = self.tree.details.get(&directive.span.start)? else { return None };
        Some(Metadirective { span: directive.span, choices, body: body.as_deref() })
    }

    fn statement(&mut self, stmt: &'a Stmt) {
        if let Some(found) = self.metadirective(stmt) {
            return self.replace(stmt.span, &found, None);
        }
        let depth = self.nesting.len();
        if let StmtKind::Directive(directive, Some(body)) = &stmt.kind {
            self.nesting.extend(&directive.leaves);
            // Nothing may come between `target` and `teams`, so the host chooses among whole regions.
            if let Some(found) = self.metadirective(body.unbraced())
                && directive.leaves == [Leaf::Target]
                && found.choices.iter().any(|choice| choice.is_teams)
            {
                self.replace(stmt.span, &found, Some(directive));
                return self.nesting.truncate(depth);
            }
        }
        stmt.children().into_iter().for_each(|child| self.statement(child));
        self.nesting.truncate(depth);
    }

    fn tests(&self, found: &Match<ompc_parse::c::ast::Expr>, region: Option<&Directive>) -> Vec<String> {
        let kind_of = |device: Option<&ompc_parse::c::ast::Expr>| {
            format!("ompc_device_kind({})", device.map_or("ompc_get_default_device()", |it| self.source.slice(it.span)))
        };
        let own = region.map_or(format!("{OWN_KIND}()"), |region| kind_of(region.value(ClauseKind::Device)));
        let own = (found.kinds != ANY).then(|| format!("({own} & {})", found.kinds));
        let target = found.target.map(|(kinds, device)| format!("({} & {kinds})", kind_of(device)));
        let conditions = found.conditions.iter().map(|condition| format!("({})", self.source.slice(condition.span)));
        own.into_iter().chain(target).chain(conditions).collect()
    }

    fn line(&mut self, at: usize, text: &str) {
        let _ = write!(self.text, "\n{}\n{text}", line_marker(&self.source.locate(Span::new(at, at))));
    }

    fn replace(&mut self, whole: Span, metadirective: &Metadirective, region: Option<&Directive>) {
        let (source, at) = (self.source, metadirective.span.start);
        let mut candidates = Vec::new();
        for choice in metadirective.choices {
            if let Some(found) = evaluate(|it| source.slice(it.span).into(), &choice.selector, &self.nesting) {
                let given =
                    found.scores.iter().map(|it| source.slice(it.span).trim_matches(['(', ')', ' ']).parse::<i32>());
                // A score that is not a plain number leaves the directive to be refused.
                let Ok(given) = given.map(|score| score.map(i64::from)).sum::<Result<i64, _>>() else { return };
                candidates.push((found.score + given, self.tests(&found, region), choice.text.as_str()));
            }
        }
        candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.0));
        candidates.push((0, Vec::new(), ""));
        self.text += source.slice(Span::new(self.done, whole.start));
        self.line(at, "{");
        for (_, tests, variant) in candidates {
            if !tests.is_empty() {
                self.line(at, &format!("if ({})", tests.join(" && ")));
            }
            if let Some(region) = region {
                self.line(region.span.start, source.slice(region.span));
            }
            self.line(at, "{");
            if !variant.is_empty() {
                self.line(at, &format!("#pragma omp {variant}"));
            }
            if let Some(body) = metadirective.body {
                self.line(body.span.start, source.slice(body.span));
            }
            self.line(at, if tests.is_empty() { "}}" } else { "} else" });
            if tests.is_empty() {
                break;
            }
        }
        self.line(whole.end, "");
        self.done = whole.end;
    }
}

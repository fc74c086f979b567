//! Constructs: from a flat list of statements to a tree.

use ompc_source::{Fault, Span};

use super::ast::*;
use super::cursor::Cursor;
use super::prescan::{Form, Statement};
use crate::directive::{self, ClauseKind, Leaf, Nonstandard, Scanner, Spelling};
use crate::{MAX_DEPTH, Name, Result, too_deep};

pub(super) struct Parser<'s> {
    statements: &'s [Statement],
    next: usize,
    is_fixed: bool,
    open_directives: Vec<Vec<Leaf>>,
    /// The labels on which open DO loops end.
    open_labels: Vec<u32>,
    pub depth: u32,
    /// Past this, ends no longer match their constructs.
    too_deep: Option<Fault>,
    pub nonstandard: Vec<Nonstandard>,
}

/// Statements that end a block, or start the next one of its construct.
const DIVIDERS: &[&str] = &["end", "else", "case", "contains", "type is (", "class is (", "class default", "rank"];

fn host_only(fault: Fault, body: Vec<Stmt>) -> StmtKind {
    StmtKind::HostOnly { fault, names: Vec::new(), body }
}

fn parse_directive(statement: &Statement, cursor: &mut Cursor) -> Directive {
    if statement.is_acc {
        directive::acc::parse(cursor, statement.lines)
    } else {
        directive::parse(cursor, statement.lines)
    }
}

impl<'s> Parser<'s> {
    pub fn new(statements: &'s [Statement], form: Form) -> Parser<'s> {
        let is_fixed = form != Form::Free;
        Parser {
            statements,
            next: 0,
            is_fixed,
            open_directives: Vec::new(),
            open_labels: Vec::new(),
            depth: 0,
            too_deep: None,
            nonstandard: Vec::new(),
        }
    }

    pub fn peek(&self) -> Option<&'s Statement> {
        self.statements.get(self.next)
    }

    pub fn cursor(&self) -> Option<Cursor<'s>> {
        self.peek().map(|statement| Cursor::new(statement, self.is_fixed))
    }

    pub fn skip(&mut self) {
        self.next += 1;
    }

    /// The next statement, after `words`, if it starts with them as keywords.
    pub fn starts(&self, words: &str) -> Option<Cursor<'s>> {
        let mut cursor = self.cursor().filter(|_| self.peek().is_some_and(|statement| !statement.is_directive))?;
        (cursor.clone().keyword(words)
            && !cursor.is_assignment()
            && construct_name(&mut cursor.clone()).is_none()
            && cursor.keyword(words))
        .then_some(cursor)
    }

    /// Takes the next statement if it starts with `words`. If it has a label, that ends `block`.
    pub fn take(&mut self, words: &str, block: &mut Vec<Stmt>) -> Option<Cursor<'s>> {
        let (cursor, statement) = (self.starts(words)?, self.peek()?);
        if statement.label.is_some() {
            block.push(Stmt { kind: StmtKind::Continue, label: statement.label, name: None, span: statement.span() });
        }
        self.skip();
        Some(cursor)
    }

    fn peek_directive(&self) -> Option<Directive> {
        let statement = self.peek().filter(|statement| statement.is_directive)?;
        Some(parse_directive(statement, &mut Cursor::new(statement, self.is_fixed)))
    }

    fn at_divider(&self) -> bool {
        match self.peek() {
            None => true,
            Some(statement) if statement.is_directive => {
                statement.text.starts_with("end")
                    && self.peek_directive().is_some_and(|end| self.open_directives.contains(&end.leaves))
            }
            Some(_) => DIVIDERS.iter().any(|words| self.starts(words).is_some()) && self.starts("end file").is_none(),
        }
    }

    fn last(&self) -> &'s Statement {
        &self.statements[self.next - 1]
    }

    /// The label of the statement just read, if it ends the innermost open DO loop.
    fn closed_label(&self) -> Option<u32> {
        self.last().label.filter(|label| self.open_labels.last() == Some(label))
    }

    pub fn block(&mut self) -> Vec<Stmt> {
        self.block_until(None)
    }

    fn block_until(&mut self, label: Option<u32>) -> Vec<Stmt> {
        let mut block = Vec::new();
        while !self.at_divider() {
            block.extend(self.statement());
            if label.is_some() && self.last().label == label {
                break;
            }
        }
        block
    }

    /// A divider that nothing is waiting for.
    pub fn stray(&mut self) -> Option<Stmt> {
        let statement = self.peek()?;
        self.skip();
        let kind = host_only(Fault::syntax(statement.span(), "this matches no construct"), Vec::new());
        Some(Stmt { kind, label: statement.label, name: None, span: statement.span() })
    }

    fn statement(&mut self) -> Option<Stmt> {
        let (first, mut cursor) = (self.peek()?, self.cursor()?);
        let directive = first.is_directive.then(|| parse_directive(first, &mut cursor));
        self.skip();
        let name = if first.is_directive { None } else { construct_name(&mut cursor) };
        self.depth += 1;
        let kind = match directive {
            _ if self.depth >= MAX_DEPTH => {
                host_only(self.too_deep.get_or_insert(too_deep(first.span())).clone(), Vec::new())
            }
            Some(directive) => StmtKind::Directive(Box::new(self.construct(directive, &mut cursor))),
            None if cursor.is_assignment() => cursor.action(),
            None => self.compound(&mut cursor, first.span()),
        };
        self.depth -= 1;
        let extent = |it: &Statement| if it.is_directive { it.lines } else { it.span() };
        let span = extent(first).to(if first.is_directive { extent(self.last()) } else { self.last().span() });
        Some(Stmt { kind, label: first.label, name, span })
    }

    /// Ends `block` with the statement `words`, or with an error node.
    fn close(&mut self, words: &str, block: &mut Vec<Stmt>, opening: Span) {
        if self.take(words, block).is_none() {
            let kind = host_only(Fault::syntax(opening, format!("this has no `{words}`")), Vec::new());
            block.push(Stmt { kind, label: None, name: None, span: opening });
        }
    }

    fn closed_block(&mut self, words: &str, opening: Span) -> Vec<Stmt> {
        let mut block = self.block();
        self.close(words, &mut block, opening);
        block
    }

    /// The one statement of a logical IF, a WHERE or a FORALL.
    fn inner(&mut self, cursor: &mut Cursor<'s>, span: Span) -> Vec<Stmt> {
        self.depth += 1;
        let kind = if cursor.is_assignment() || self.depth >= MAX_DEPTH {
            cursor.action()
        } else {
            self.compound(cursor, span)
        };
        self.depth -= 1;
        vec![Stmt { kind, label: None, name: None, span }]
    }

    fn compound(&mut self, cursor: &mut Cursor<'s>, span: Span) -> StmtKind {
        let opens = |cursor: &mut Cursor, words: &str| {
            cursor.attempt(|cursor| (cursor.keyword(words) && cursor.at("(")).then_some(())).is_some()
        };
        if opens(cursor, "if") {
            let condition = cursor.condition();
            if cursor.rest() == "then" {
                return StmtKind::If(self.arms(condition, "else if", "else", "end if", span));
            }
            return match cursor.attempt(|cursor| cursor.separated(Cursor::label).ok()?.try_into().ok()) {
                Some(labels) => StmtKind::ArithmeticIf(condition, labels),
                None => StmtKind::If(vec![(Some(condition), self.inner(cursor, span))]),
            };
        }
        if opens(cursor, "where") {
            let mask = cursor.condition();
            return StmtKind::Where(match cursor.at_end() {
                true => self.arms(mask, "else where", "else where", "end where", span),
                false => vec![(Some(mask), self.inner(cursor, span))],
            });
        }
        if opens(cursor, "forall") {
            let header = cursor.clone().concurrent_header();
            cursor.skip_group();
            let body = if cursor.at_end() { self.closed_block("end forall", span) } else { self.inner(cursor, span) };
            return match header {
                Ok(Concurrent { ranges, mask, .. }) => StmtKind::Forall(ranges, mask, body),
                Err(fault) => host_only(fault, body),
            };
        }
        if opens(cursor, "select case") {
            return self.select(cursor.condition(), span);
        }
        if opens(cursor, "select type") || opens(cursor, "select rank") {
            return self.host_select(cursor, span);
        }
        if opens(cursor, "associate") {
            let (names, pairs) = (cursor.clone().remaining_names(), associations(cursor));
            let body = self.closed_block("end associate", span);
            return match pairs {
                Ok(pairs) => StmtKind::Associate(pairs, body),
                Err(fault) => StmtKind::HostOnly { fault, names, body },
            };
        }
        if cursor.rest() == "block" {
            return StmtKind::Block(self.closed_block("end block", span));
        }
        if cursor.rest() == "critical" {
            return host_only(
                Fault::unsupported(span, "a coarray statement in device code"),
                self.closed_block("end critical", span),
            );
        }
        let is_declaration = (cursor.at("doubleprecision") || cursor.at("double ") || cursor.at("doublecomplex"))
            && cursor.clone().declaration().is_ok();
        if !is_declaration && cursor.keyword("do") {
            return self.do_loop(cursor, span);
        }
        match self.definition(cursor).or_else(|| cursor.specification()) {
            Some(specification) => StmtKind::Specification(specification),
            None => cursor.action(),
        }
    }

    fn arms(
        &mut self,
        first: Expr,
        again: &str,
        otherwise: &str,
        end: &str,
        span: Span,
    ) -> Vec<(Option<Expr>, Vec<Stmt>)> {
        let (mut arms, mut condition) = (Vec::new(), Some(first));
        loop {
            let mut block = self.block();
            let next = match self.starts(again).filter(|cursor| cursor.at("(")) {
                Some(_) => self.take(again, &mut block).map(|mut cursor| Some(cursor.condition())),
                None => self.take(otherwise, &mut block).map(|_| None),
            };
            if next.is_none() {
                self.close(end, &mut block, span);
            }
            arms.push((condition, block));
            let Some(next) = next else { return arms };
            condition = next;
        }
    }

    fn select(&mut self, subject: Expr, span: Span) -> StmtKind {
        let mut cases: Vec<(Vec<Expr>, Vec<Stmt>)> = Vec::new();
        let mut block = self.block();
        while let Some(mut cursor) = self.take("case", &mut block) {
            if let Some((_, previous)) = cases.last_mut() {
                *previous = block;
            }
            let values = if cursor.keyword("default") {
                Ok(Vec::new())
            } else {
                cursor.parenthesized(|cursor| cursor.separated(Cursor::subscript))
            };
            cases.push((
                values.unwrap_or_else(|fault| vec![Expr { span: fault.span, kind: ExprKind::Error(fault) }]),
                Vec::new(),
            ));
            block = self.block();
        }
        self.close("end select", &mut block, span);
        match cases.last_mut() {
            Some((_, last)) => *last = block,
            None => cases.push((Vec::new(), block)),
        }
        StmtKind::Select(subject, cases)
    }

    /// Each block of a known type becomes an ASSOCIATE, so that regions within it can use the name.
    fn host_select(&mut self, cursor: &mut Cursor<'s>, span: Span) -> StmtKind {
        let fault = Fault::unsupported(span, "SELECT TYPE or SELECT RANK for device code");
        cursor.eat("(");
        let name = cursor.clone().eat_name().unwrap_or_default();
        cursor.attempt(|cursor| cursor.eat_name().filter(|_| cursor.eat("=>")));
        let selector = cursor.expression().ok();
        let mut body = self.block();
        while let Some((words, mut guard)) = ["type is", "class is", "class", "rank"]
            .into_iter()
            .find_map(|words| Some((words, self.take(words, &mut body)?)))
        {
            let type_spec = match guard.parenthesized(Cursor::listed_type).ok().filter(|_| words != "rank") {
                Some(TypeSpec::Derived { name, .. }) => {
                    Some(TypeSpec::Derived { name, is_polymorphic: words == "class is" })
                }
                other => other,
            };
            let kind = match type_spec.zip(selector.clone()) {
                Some((type_spec, selector)) => {
                    let guarded =
                        Expr { span: selector.span, kind: ExprKind::Guarded(type_spec.into(), selector.into()) };
                    StmtKind::Associate(vec![(name.clone(), guarded)], self.block())
                }
                None => StmtKind::HostOnly { fault: fault.clone(), names: vec![name.clone()], body: self.block() },
            };
            body.push(Stmt { kind, label: None, name: None, span });
        }
        self.close("end select", &mut body, span);
        host_only(fault, body)
    }

    fn do_loop(&mut self, cursor: &mut Cursor<'s>, span: Span) -> StmtKind {
        let label = cursor.attempt(|cursor| cursor.label().ok());
        let control = cursor.loop_control();
        self.open_labels.push(label.unwrap_or(0));
        let mut body = self.block_until(label);
        if self.closed_label().is_none() {
            self.close("end do", &mut body, span);
        }
        self.open_labels.pop();
        match control {
            Ok(control) => StmtKind::Do(control, body),
            Err(fault) => host_only(fault, body),
        }
    }

    fn construct(&mut self, mut directive: Directive, rest: &mut Cursor) -> Construct {
        let detail = rest.detail(&mut directive).unwrap_or_else(|fault| {
            directive.fault = Some(fault);
            None
        });
        let noted = self.nonstandard.len();
        self.nonstandard.extend_from_slice(&directive.nonstandard);
        let is_chosen = |test: fn(&Directive) -> bool| matches!(&detail, Some(Detail::Choices(choices)) if choices.iter().any(|(_, chosen)| chosen.as_ref().is_some_and(test)));
        let is_delimited = directive.has(Leaf::BeginMetadirective);
        let chooses_statement = !is_delimited && is_chosen(|chosen| !chosen.stands_alone());
        if is_delimited {
            directive.leaves = vec![Leaf::Metadirective];
        } else if directive.stands_alone() && !chooses_statement {
            return Construct { directive, detail, body: None, end: None, shared_label: None };
        }
        let takes_one = chooses_statement
            || directive.takes_loop()
            || matches!(directive.first(), Leaf::Atomic | Leaf::Dispatch | Leaf::Allocators);
        self.open_directives.push(directive.written_leaves());
        let mut body = Vec::new();
        if takes_one {
            let closes_after_two =
                self.statements.get(self.next + 2).is_some_and(|end| end.is_directive && end.text.starts_with("end"));
            for _ in 0..if directive.find(ClauseKind::Capture).is_some() && closes_after_two { 2 } else { 1 } {
                body.extend(if self.at_divider() { None } else { self.statement() });
            }
        } else {
            body = self.block();
        }
        self.open_directives.pop();
        let shared_label = self.closed_label();
        // Other compilers let `end parallel` close OpenACC's `parallel loop`.
        let closes = |end: &Directive| end.leaves == directive.written_leaves() || end.leaves == [Leaf::AccCompute];
        let is_own = |end: &Directive| end.is_end && end.acc == directive.acc && closes(end) && shared_label.is_none();
        let end = self.peek_directive().filter(is_own);
        let end_span = end.as_ref().map(|end| end.span);
        if let Some(Nonstandard { spelling: Spelling::TaskDevice { end, .. }, .. }) =
            self.nonstandard.get_mut(noted).filter(|_| directive.is_device_task())
        {
            *end = end_span;
        }
        match end {
            Some(end) => {
                self.skip();
                directive.fault = directive.fault.or(end.fault);
                directive.clauses.extend(end.clauses);
            }
            None if takes_one => {}
            // Without an `end` directive, a BLOCK construct is all of the body.
            None if let Some(Stmt { kind: StmtKind::Block(_), span, .. }) = body.first() => {
                self.next = self.statements.partition_point(|statement| statement.span().start < span.end);
                body.truncate(1);
            }
            None => {
                let name = if directive.is_device_task() { "task".into() } else { directive.spelling() };
                let sentinel = if directive.acc.is_some() { "acc" } else { "omp" };
                let message = format!("this has no `!${sentinel} end {}`", name.replace("for", "do"));
                let too_deep = self.too_deep.clone().filter(|fault| fault.span > directive.span);
                directive.fault.get_or_insert(too_deep.unwrap_or(Fault::syntax(directive.span, message)));
            }
        }
        Construct { directive, detail, body: Some(body), end: end_span, shared_label }
    }
}

fn construct_name(cursor: &mut Cursor) -> Option<Name> {
    cursor.attempt(|cursor| cursor.eat_name().filter(|_| !cursor.at("::") && cursor.eat(":")))
}

fn associations(cursor: &mut Cursor) -> Result<Vec<(Name, Expr)>> {
    cursor.parenthesized(|cursor| {
        cursor.separated(|cursor| {
            let name = cursor.expect_name()?;
            cursor.expect("=>")?;
            Ok((name, cursor.expression()?))
        })
    })
}

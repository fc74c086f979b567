//! The parser's state, its recovery from what it cannot read, and the top level of a file.

use std::collections::HashMap;

use ompc_source::{Fault, SourceText, Span};

use super::Dialect;
use super::ast::*;
use super::lexer::{ACC, Kind, Token, tokenize};
use super::names::{Entity, Names, ScopeId, ScopeKind};
use crate::directive::{self, Scanner};
use crate::{MAX_DEPTH, Name, Result, too_deep};

pub(super) struct Parser<'s> {
    pub source: &'s SourceText,
    pub tokens: Vec<Token<'s>>,
    at: usize,
    pub names: Names,
    pub cxx: bool,
    /// Within `extern "C"`.
    pub has_c_linkage: bool,
    /// The member functions with directives that wait for the end of their class: its scope, and their tokens.
    pub methods: Vec<(ScopeId, std::ops::Range<usize>)>,
    /// The tokens that qualify the name which is being defined.
    pub qualifiers: std::ops::Range<usize>,
    depth: u32,
    /// Whether `[lower:length]` may appear.
    pub in_list_item: bool,
    pub details: HashMap<usize, Detail>,
    pub names_past_bases: Vec<NamePastBase>,
    nonstandard: Vec<directive::Nonstandard>,
}

impl<'s> Parser<'s> {
    pub fn new(source: &'s SourceText, dialect: Dialect) -> Parser<'s> {
        Parser {
            source,
            tokens: tokenize(source.text(), dialect),
            at: 0,
            names: Names::new(),
            cxx: dialect.cxx,
            has_c_linkage: false,
            methods: Vec::new(),
            qualifiers: 0..0,
            depth: 0,
            in_list_item: false,
            details: HashMap::new(),
            names_past_bases: Vec::new(),
            nonstandard: Vec::new(),
        }
    }

    pub fn peek(&self) -> Token<'s> {
        self.peek_at(0)
    }

    pub fn peek_at(&self, ahead: usize) -> Token<'s> {
        self.token(self.at + ahead)
    }

    pub fn token(&self, position: usize) -> Token<'s> {
        self.tokens[position.min(self.tokens.len() - 1)]
    }

    /// Takes a token, but never the end of a directive or of the file.
    pub fn take(&mut self) -> Token<'s> {
        let token = self.peek();
        self.at += usize::from(token.kind != Kind::End);
        token
    }

    pub fn at(&self, text: &str) -> bool {
        self.peek().text == text
    }

    pub fn unexpected<T>(&self, wanted: &str) -> Result<T> {
        let token = self.peek();
        let found = if token.kind == Kind::End { "nothing".to_string() } else { format!("`{}`", token.text) };
        Err(Fault::syntax(token.span, format!("expected {wanted}, found {found}")))
    }

    pub fn is_typedef(&self, name: &str) -> bool {
        matches!(self.names.find(name), Some(Entity::Type(_)))
    }

    /// Declares a variable of the current scope, and gives its full name.
    pub fn declare(&mut self, word: &str) -> Name {
        let name = self.names.full_name(self.names.current, word);
        self.names.declare(word, Entity::Value(name.clone()));
        name
    }

    pub fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        let block = self.names.add_scope(ScopeKind::Block, "");
        self.within(block, parse)
    }

    pub fn within<T>(&mut self, scope: ScopeId, parse: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.names.current, scope);
        let result = parse(self);
        self.names.current = outer;
        result
    }

    /// Goes back to the start if `parse` fails.
    pub fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        let start = self.at;
        parse(self).inspect_err(|_| self.at = start).ok()
    }

    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.check_depth(0)?;
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// `links` counts the operators of a chain, each of which deepens the tree.
    pub fn check_depth(&self, links: u32) -> Result<()> {
        if self.depth + links >= MAX_DEPTH { Err(too_deep(self.peek().span)) } else { Ok(()) }
    }

    pub fn directive(&mut self) -> Directive {
        let Token { span, text, .. } = self.take();
        let mut directive = if text == ACC { directive::acc::parse(self, span) } else { directive::parse(self, span) };
        self.nonstandard.extend_from_slice(&directive.nonstandard);
        match self.detail(&mut directive) {
            Ok(detail) => self.details.extend(detail.map(|detail| (span.start, detail))),
            Err(fault) => directive.fault = Some(fault),
        }
        while !self.at_end() {
            self.take();
        }
        self.at += 1;
        directive
    }

    /// Skips the declaration or statement at `start`, which could not be parsed.
    pub fn recover(&mut self, start: usize, fault: Fault) -> Unparsed {
        self.at = start;
        let second = self.peek_at(1);
        let declares = self.at_declaration() || self.peek().kind == Kind::Word && second.kind == Kind::Word;
        let (mut names, mut braces, mut parentheses, mut is_body) = (Vec::new(), 0u32, 0u32, false);
        while self.has_more() && !(braces == 0 && self.at > start && self.at("}")) {
            let token = self.tokens[self.at];
            self.at += 1;
            match token.text {
                "(" => parentheses += 1,
                ")" => parentheses = parentheses.saturating_sub(1),
                "{" => {
                    is_body |= braces == 0 && self.at >= 2 && self.tokens[self.at - 2].text == ")";
                    braces += 1;
                }
                "}" => braces = braces.saturating_sub(1),
                text if declares && token.kind == Kind::Word && braces == 0 && !self.is_typedef(text) => {
                    names.push(text.into());
                }
                _ => {}
            }
            let in_for_header = parentheses > 0 && self.tokens[start].text == "for";
            if braces == 0 && (token.text == ";" && !in_for_header || token.text == "}" && (is_body || !declares)) {
                break;
            }
        }
        Unparsed { fault, names, inner: Vec::new(), span: self.span_from(start) }
    }

    pub fn has_more(&self) -> bool {
        self.at + 1 < self.tokens.len()
    }

    pub fn unit(mut self) -> Unit {
        let mut unit = Unit::default();
        while self.has_more() {
            let start = self.at;
            if self.cxx {
                self.cxx_item(&mut unit.items);
                continue;
            }
            match self.item() {
                Ok(item) => unit.items.extend(item),
                Err(fault) => unit.items.push(Item::Unparsed(self.recover(start, fault))),
            }
        }
        for pair in self.tokens.windows(2).filter(|pair| pair[0].kind == Kind::Directive) {
            unit.directive_spans.push(pair[0].span);
            unit.acc_spans.extend((pair[0].text == ACC).then_some(pair[0].span));
            if pair[1].text == "target" || pair[0].text == ACC && !["atomic", "cache", "loop"].contains(&pair[1].text) {
                unit.device_directive_spans.push(pair[0].span);
            }
        }
        Unit { details: self.details, names_past_bases: self.names_past_bases, nonstandard: self.nonstandard, ..unit }
    }

    pub fn item(&mut self) -> Result<Option<Item>> {
        if self.peek().kind == Kind::Directive {
            return Ok(Some(Item::Directive(self.directive())));
        }
        if self.eat(";") || self.skip_static_assert()? || self.skip_asm()? {
            return Ok(None);
        }
        let specifiers = self.specifiers()?;
        if self.eat(";") {
            return Ok(Some(Item::Declaration(Declaration { specifiers, declarators: Vec::new() })));
        }
        let home = self.home_of_definition()?;
        self.within(home, |parser| parser.function_or_declaration(specifiers)).map(Some)
    }

    fn function_or_declaration(&mut self, specifiers: Specifiers) -> Result<Item> {
        let mut declarator = self.declarator()?;
        let has_body = self.at("{") || !self.cxx && self.at_declaration();
        if !(has_body && matches!(declarator.derived.last(), Some(Derived::Function { .. }))) {
            return self.rest_of_declaration(specifiers, declarator).map(Item::Declaration);
        }
        self.introduce(&specifiers, &mut declarator)?;
        let body = self.scoped(|parser| {
            if let Some(Derived::Function { params, .. }) = declarator.derived.last_mut() {
                parser.old_style_parameters(params)?;
                params
                    .iter()
                    .filter_map(|param| param.declarator.name.as_ref())
                    .for_each(|name| _ = parser.declare(name));
            }
            parser.statement()
        })?;
        Ok(Item::Function(Function { declaration: Declaration { specifiers, declarators: vec![declarator] }, body }))
    }

    fn old_style_parameters(&mut self, params: &mut [TypeName]) -> Result<()> {
        while !self.at("{") {
            let Declaration { specifiers, declarators } = self.declaration()?;
            for declarator in declarators {
                if let Some(param) = params.iter_mut().find(|param| param.declarator.name == declarator.name) {
                    *param = TypeName { specifiers: specifiers.clone(), declarator };
                }
            }
        }
        Ok(())
    }
}

impl Scanner for Parser<'_> {
    type Expr = Expr;
    const LOOP_KEYWORD: &'static str = "for";

    fn position(&self) -> usize {
        self.at
    }

    fn rewind(&mut self, position: usize) {
        self.at = position;
    }

    fn span_from(&self, position: usize) -> Span {
        self.tokens[position].span.to(self.tokens[self.at.saturating_sub(1).max(position)].span)
    }

    fn next_span(&self) -> Span {
        self.peek().span
    }

    fn at_end(&self) -> bool {
        self.peek().kind == Kind::End
    }

    fn words_join(&self) -> bool {
        false
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.eat(keyword)
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) {
            return Ok(());
        }
        // What is missing belongs to the token before, which may be on an earlier line.
        let (previous, next) = (self.tokens[self.at.saturating_sub(1)].span, self.peek().span);
        let same_line = !self.source.slice(previous.to(next)).contains('\n') && !self.at_end();
        self.unexpected(&format!("`{text}`"))
            .map_err(|fault| Fault { span: if same_line { next } else { previous }, ..fault })
    }

    fn eat_name(&mut self) -> Option<Name> {
        (self.peek().kind == Kind::Word).then(|| self.take().text.into())
    }

    fn skip_token(&mut self) {
        self.take();
    }

    fn text_from(&self, position: usize) -> String {
        self.source.slice(self.span_from(position)).to_string()
    }

    fn expr(&mut self) -> Result<Expr> {
        self.assignment()
    }

    fn list_item(&mut self) -> Result<Expr> {
        self.in_list_item = true;
        let item = self.cast();
        self.in_list_item = false;
        item
    }
}

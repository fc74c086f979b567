//! Reading one statement. There are no tokens, since in fixed form only the grammar knows where words end.

use ompc_source::{Fault, Span};

use super::ast::{Expr, ExprKind};
use super::prescan::Statement;
use crate::directive::Scanner;
use crate::{MAX_DEPTH, Name, Result, too_deep};

#[derive(Clone)]
pub(super) struct Cursor<'s> {
    statement: &'s Statement,
    at: usize,
    /// Where it must stop.
    end: usize,
    is_fixed: bool,
    depth: u32,
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl<'s> Cursor<'s> {
    pub fn new(statement: &'s Statement, is_fixed: bool) -> Cursor<'s> {
        Cursor { statement, at: 0, end: statement.text.len(), is_fixed, depth: 0 }
    }

    pub fn rest(&self) -> &'s str {
        self.statement.text[self.at..self.end].trim_start()
    }

    /// Takes the next `length` bytes.
    pub fn advance(&mut self, length: usize) -> &'s str {
        let start = self.position();
        self.at = start + length;
        &self.statement.text[start..self.at]
    }

    pub fn at(&self, text: &str) -> bool {
        self.rest().starts_with(text)
    }

    /// Runs `parse`, and stays where it was unless that gives something.
    pub fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.at;
        let result = parse(self);
        if result.is_none() {
            self.at = start;
        }
        result
    }

    /// Takes all of `words`, with or without blanks between them.
    pub fn keyword(&mut self, words: &str) -> bool {
        self.attempt(|cursor| words.split(' ').all(|word| cursor.eat(word)).then_some(())).is_some()
    }

    pub fn digits(&mut self) -> Option<&'s str> {
        let length = self.rest().bytes().take_while(u8::is_ascii_digit).count();
        (length > 0).then(|| self.advance(length))
    }

    pub fn label(&mut self) -> Result<u32> {
        self.digits().and_then(|digits| digits.parse().ok()).map_or_else(|| self.unexpected("a label"), Ok)
    }

    /// `.and.` and the like, without taking it.
    pub fn dotted_word(&self) -> Option<&'s str> {
        let rest = self.rest().strip_prefix('.')?;
        let length = rest.bytes().take_while(u8::is_ascii_lowercase).count();
        (length > 0 && rest[length..].starts_with('.')).then(|| &self.rest()[..length + 2])
    }

    pub fn quoted(&mut self) -> Option<String> {
        let quote = self.rest().chars().next().filter(|c| matches!(c, '\'' | '"'))?;
        let (mut rest, mut value) = (&self.rest()[1..], String::new());
        loop {
            let (piece, after) = rest.split_once(quote)?;
            value += piece;
            let Some(more) = after.strip_prefix(quote) else {
                self.advance(self.rest().len() - after.len());
                return Some(value);
            };
            value.push(quote);
            rest = more;
        }
    }

    pub fn unexpected<T>(&self, wanted: &str) -> Result<T> {
        let found = if self.at_end() { "the end of the statement".into() } else { format!("`{}`", self.next_text()) };
        Err(Fault::syntax(self.next_span(), format!("expected {wanted}, found {found}")))
    }

    fn next_text(&self) -> &'s str {
        let mut ahead = self.clone();
        ahead.skip_token();
        &self.statement.text[self.position()..ahead.at]
    }

    pub fn expect_end(&self) -> Result<()> {
        if self.at_end() { Ok(()) } else { self.unexpected("the end of the statement") }
    }

    /// Skips a parenthesized group, if there is one.
    pub fn skip_group(&mut self) -> bool {
        self.eat("(") && self.skip_to_close().is_ok()
    }

    /// Skips past the `)` that matches one already read, and gives a cursor over what came before it.
    pub fn up_to_close(&mut self) -> Result<Cursor<'s>> {
        let inside = self.clone();
        self.skip_to_close()?;
        Ok(Cursor { end: self.at - 1, ..inside })
    }

    pub fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn parenthesized<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let value = inside(self)?;
        self.expect(")")?;
        Ok(value)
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
        if self.depth + links >= MAX_DEPTH { Err(too_deep(self.next_span())) } else { Ok(()) }
    }

    /// Every name in the rest of the statement.
    pub fn remaining_names(mut self) -> Vec<Name> {
        let mut names = Vec::new();
        while !self.at_end() {
            match self.eat_name() {
                Some(name) => names.push(name),
                None => self.skip_token(),
            }
        }
        names
    }
}

impl Scanner for Cursor<'_> {
    type Expr = Expr;
    const LOOP_KEYWORD: &'static str = "do";

    fn position(&self) -> usize {
        self.end - self.rest().len()
    }

    fn rewind(&mut self, position: usize) {
        self.at = position;
    }

    fn span_from(&self, position: usize) -> Span {
        self.statement.span_of(position, self.statement.text[..self.at].trim_end().len())
    }

    fn next_span(&self) -> Span {
        self.statement.span_of(self.position(), self.position() + self.next_text().len())
    }

    fn at_end(&self) -> bool {
        self.rest().is_empty()
    }

    fn words_join(&self) -> bool {
        self.is_fixed
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.eat(keyword)
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        if found {
            self.advance(text.len());
        }
        found
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.unexpected(&format!("`{text}`")) }
    }

    fn eat_name(&mut self) -> Option<Name> {
        let length = self.rest().bytes().take_while(|&byte| is_name_byte(byte)).count();
        self.rest().starts_with(|c: char| c.is_ascii_alphabetic()).then(|| self.advance(length).into())
    }

    fn skip_token(&mut self) {
        if self.eat_name().is_none() && self.quoted().is_none() && self.digits().is_none() {
            self.advance(
                self.dotted_word().map_or_else(|| self.rest().chars().next().map_or(0, char::len_utf8), str::len),
            );
        }
    }

    fn text_from(&self, position: usize) -> String {
        self.statement.text[position..self.at.max(position)].to_string()
    }

    fn expr(&mut self) -> Result<Expr> {
        self.expression()
    }

    fn list_item(&mut self) -> Result<Expr> {
        let start = self.position();
        if !self.eat("/") {
            return self.designator();
        }
        let name = self.expect_name()?;
        self.expect("/")?;
        Ok(self.finish(start, ExprKind::CommonBlock(name)))
    }
}

//! Finding the end of what the parser cannot read, by its brackets.

use std::ops::Range;

use crate::c::lexer::Kind;
use crate::c::parser::Parser;

impl Parser<'_> {
    /// The position after the bracket that matches the one at `open`, or else the end of the file.
    pub fn after_brackets(&self, open: usize) -> usize {
        let mut depth = 0u32;
        for position in open..self.tokens.len() - 1 {
            match self.tokens[position].text {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" if depth <= 1 => return position + 1,
                ")" | "]" | "}" => depth -= 1,
                _ => {}
            }
        }
        self.tokens.len() - 1
    }

    /// The tokens from `start` on that are in no brackets, with those that open one.
    pub fn outermost(&self, start: usize) -> impl Iterator<Item = usize> {
        let next = |&at: &usize| {
            Some(if matches!(self.token(at).text, "(" | "[" | "{") { self.after_brackets(at) } else { at + 1 })
        };
        std::iter::successors(Some(start), next)
            .take_while(|&at| at + 1 < self.tokens.len() && self.tokens[at].text != "}")
    }

    pub fn has_directive(&self, tokens: Range<usize>) -> bool {
        self.tokens[tokens].iter().any(|token| token.kind == Kind::Directive)
    }

    /// The `;` that ends a declaration, if no other declarator and no directive comes first.
    pub fn end_of_last_initializer(&self, start: usize) -> Option<usize> {
        let end = self.outermost(start).find(|&at| matches!(self.tokens[at].text, ";" | "," | ")"))?;
        (self.tokens[end].text == ";" && !self.has_directive(start..end)).then_some(end)
    }

    /// The position after the declaration or statement at `start`. It is always a later one.
    pub fn end_of_piece(&self, start: usize) -> usize {
        let first = self.token(start).text;
        let (mut end, mut is_value, mut is_type, mut after_head) = (start, false, false, start);
        let mut open_dos = 0;
        for at in self.outermost(start) {
            let text = self.tokens[at].text;
            end = if matches!(text, "(" | "[" | "{") { self.after_brackets(at) } else { at + 1 };
            match text {
                _ if at < after_head => continue,
                "template" => after_head = self.after_angles(at + 1).unwrap_or(at),
                "=" if self.token(at.saturating_sub(1)).text != "operator" => is_value = true,
                "return" | "throw" => is_value = true,
                "do" => open_dos += 1,
                "while" if open_dos > 0 && matches!(self.tokens[at - 1].text, "}" | ";") => {
                    (open_dos, is_value) = (open_dos - 1, true)
                }
                "struct" | "class" | "union" | "enum" => is_type = true,
                "(" if !matches!(self.token(at.saturating_sub(1)).text, "__attribute__" | "alignas") => is_type = false,
                _ => {}
            }
            let next = self.token(end);
            let goes_on =
                open_dos > 0 || next.text == "catch" || next.text == "else" && matches!(first, "if" | "for" | "while");
            let is_body = text == "{" && !is_value && !is_type && self.ends_with_braces(at, end, first);
            if text == ";" || is_body {
                if !goes_on {
                    break;
                }
                is_value = false;
            }
        }
        end.max(start + 1).min(self.tokens.len() - 1)
    }

    /// Whether the braces from `open` to `end` are a body, and not a list or a lambda that something follows.
    fn ends_with_braces(&self, open: usize, end: usize, first: &str) -> bool {
        let is_statement = matches!(first, "if" | "for" | "while" | "switch" | "try" | "{");
        let before = self.token(open.saturating_sub(1)).text;
        is_statement && matches!(before, ")" | "else" | "try" | "do" | "")
            || first == "{"
            || !matches!(self.token(end).text, ";" | "," | "(" | "{" | "." | "<<" | "+" | "-")
    }
}

//! Expressions, by precedence climbing.

use ompc_source::{Fault, encode};

use super::ast::*;
use super::cursor::Cursor;
use crate::Result;
use crate::directive::Scanner;

const NOT: u8 = 4;
const SUM: u8 = 7;
const POWER: u8 = 9;

/// Spelling, canonical spelling and precedence. A spelling comes before any that is a prefix of it.
#[rustfmt::skip]
const OPERATORS: &[(&str, &str, u8)] = &[
    (".eqv.", ".eqv.", 1), (".neqv.", ".neqv.", 1), (".xor.", ".neqv.", 1), (".or.", ".or.", 2), (".and.", ".and.", 3),
    ("==", "==", 5), ("/=", "/=", 5), ("<=", "<=", 5), (">=", ">=", 5), ("<", "<", 5), (">", ">", 5),
    (".eq.", "==", 5), (".ne.", "/=", 5), (".le.", "<=", 5), (".ge.", ">=", 5), (".lt.", "<", 5), (".gt.", ">", 5),
    ("//", "//", 6), ("+", "+", SUM), ("-", "-", SUM), ("**", "**", POWER), ("*", "*", 8), ("/", "/", 8),
];

/// The name under which an interface overloads `operator`.
pub fn operator_name(operator: &str) -> String {
    format!(
        "operator({})",
        OPERATORS.iter().find(|(spelling, ..)| *spelling == operator).map_or(operator, |(_, name, _)| name)
    )
}

impl Cursor<'_> {
    pub fn finish(&self, start: usize, kind: ExprKind) -> Expr {
        Expr { kind, span: self.span_from(start) }
    }

    pub fn expression(&mut self) -> Result<Expr> {
        self.binary(0)
    }

    /// A parenthesized expression, or an error node if only its parentheses can be made out.
    pub fn condition(&mut self) -> Expr {
        let start = self.position();
        self.parenthesized(Self::expression).unwrap_or_else(|fault| {
            self.rewind(start);
            self.skip_group();
            self.finish(start, ExprKind::Error(fault))
        })
    }

    fn binary(&mut self, loosest: u8) -> Result<Expr> {
        self.nested(|cursor| {
            let start = cursor.position();
            let mut left = cursor.unary(loosest)?;
            for links in 0.. {
                let known = OPERATORS.iter().copied().find(|(spelling, ..)| cursor.at(spelling));
                let Some((spelling, name, level)) = known.or(cursor.dotted_word().map(|word| (word, word, 0))) else {
                    break;
                };
                let closes_array = cursor.rest()[spelling.len()..].trim_start().starts_with(')') && name == "/";
                if level < loosest || closes_array {
                    break;
                }
                cursor.check_depth(links)?;
                cursor.advance(spelling.len());
                let right = cursor.binary(if level == POWER { POWER } else { level + 1 })?;
                left = cursor.finish(start, ExprKind::Binary(name.into(), Box::new(left), Box::new(right)));
            }
            Ok(left)
        })
    }

    fn unary(&mut self, loosest: u8) -> Result<Expr> {
        let start = self.position();
        let (length, level) = match self.dotted_word() {
            Some(".true." | ".false.") => return self.primary(),
            Some(".not.") => (5, NOT),
            Some(word) => (word.len(), POWER + 1),
            // As gfortran reads `a * -b` and `a ** -b`.
            None if self.at("+") || self.at("-") => (1, loosest.max(SUM + 1)),
            None => return self.primary(),
        };
        let operator = self.advance(length).into();
        let operand = self.binary(level)?;
        Ok(self.finish(start, ExprKind::Unary(operator, Box::new(operand))))
    }

    pub fn primary(&mut self) -> Result<Expr> {
        let start = self.position();
        let kind = if let Some(value) = [true, false].into_iter().find(|value| self.eat(&format!(".{value}."))) {
            ExprKind::Logical(value, self.kind_suffix()?)
        } else if self.rest().trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit()) {
            self.number()?
        } else if let Some(bits) = self.attempt(Self::boz) {
            ExprKind::Bits(bits)
        } else if let Some(text) = self.quoted() {
            let literal = self.finish(start, ExprKind::Text(encode(&text)));
            return self.postfix(start, literal);
        } else if self.eat("[") {
            self.array("]")?
        } else if self.eat("(/") {
            self.array("/ )")?
        } else if self.eat("(") {
            self.parenthesized_primary()?
        } else {
            return self.designator();
        };
        Ok(self.finish(start, kind))
    }

    fn boz(&mut self) -> Option<u64> {
        let (_, radix) = [("b", 2), ("o", 8), ("z", 16), ("x", 16)].into_iter().find(|(letter, _)| self.eat(letter))?;
        u64::from_str_radix(&self.quoted()?, radix).ok()
    }

    fn number(&mut self) -> Result<ExprKind> {
        let start = self.position();
        self.digits();
        // In `1.eq.i`, the point belongs to the operator.
        let mut is_real = self.dotted_word().is_none() && self.eat(".");
        if is_real {
            self.digits();
        }
        let exponent = |cursor: &mut Self| {
            ["e", "d", "q"].into_iter().find(|letter| cursor.eat(letter))?;
            let _ = cursor.eat("+") || cursor.eat("-");
            cursor.digits()
        };
        is_real |= self.attempt(exponent).is_some();
        let text = self.text_from(start);
        if is_real {
            return Ok(ExprKind::Real(text.replace(' ', "").into(), self.kind_suffix()?));
        }
        let value = text.parse().map_err(|_| Fault::syntax(self.span_from(start), "this integer is too large"))?;
        Ok(ExprKind::Integer(value, self.kind_suffix()?))
    }

    fn kind_suffix(&mut self) -> Result<Option<Box<Expr>>> {
        if !self.eat("_") {
            return Ok(None);
        }
        let start = self.position();
        let kind = match self.eat_name() {
            Some(name) => ExprKind::Name(name),
            None => ExprKind::Integer(self.label()?.into(), None),
        };
        Ok(Some(Box::new(self.finish(start, kind))))
    }

    fn array(&mut self, close: &str) -> Result<ExprKind> {
        let type_spec = self.attempt(|cursor| {
            let derived =
                |cursor: &mut Self| Some(TypeSpec::Derived { name: cursor.eat_name()?, is_polymorphic: false });
            cursor
                .attempt(|cursor| cursor.type_spec(false).ok()?)
                .or_else(|| derived(cursor))
                .filter(|_| cursor.eat("::"))
        });
        if self.keyword(close) {
            return Ok(ExprKind::Array(type_spec, Vec::new()));
        }
        let items = self.separated(Self::expression)?;
        if self.keyword(close) {
            Ok(ExprKind::Array(type_spec, items))
        } else {
            self.unexpected("the end of the array constructor")
        }
    }

    /// After `(`: an expression, a complex literal or an implied DO.
    fn parenthesized_primary(&mut self) -> Result<ExprKind> {
        let mut items = vec![self.expression()?];
        let mut range = None;
        while range.is_none() && self.eat(",") {
            match self.clone().keyword_name() {
                Some(_) => range = Some(self.loop_range(",")?),
                None => items.push(self.expression()?),
            }
        }
        self.expect(")")?;
        if let Some(range) = range {
            return Ok(ExprKind::ImpliedDo(items, Box::new(range)));
        }
        let mut items = items.into_iter().map(Box::new);
        match (items.next(), items.next(), items.next()) {
            (Some(only), None, _) => Ok(ExprKind::Parenthesized(only)),
            (Some(re), Some(im), None) => Ok(ExprKind::Complex(re, im)),
            _ => self.unexpected("an implied DO"),
        }
    }

    /// `i = first, last, step`, with `separator` between the bounds.
    pub fn loop_range(&mut self, separator: &str) -> Result<LoopRange> {
        let start = self.position();
        let name = self.expect_name()?;
        let variable = self.finish(start, ExprKind::Name(name));
        self.expect("=")?;
        let first = self.expression()?;
        self.expect(separator)?;
        let last = self.expression()?;
        Ok(LoopRange { variable, first, last, step: if self.eat(separator) { Some(self.expression()?) } else { None } })
    }

    /// Takes `name =`, if that is next.
    pub fn keyword_name(&mut self) -> Option<crate::Name> {
        self.attempt(|cursor| cursor.eat_name().filter(|_| !cursor.at("==") && !cursor.at("=>") && cursor.eat("=")))
    }

    pub fn designator(&mut self) -> Result<Expr> {
        let start = self.position();
        let Some(name) = self.eat_name() else { return self.unexpected("an expression") };
        self.postfix(start, self.finish(start, ExprKind::Name(name)))
    }

    fn postfix(&mut self, start: usize, mut expr: Expr) -> Result<Expr> {
        for links in 0.. {
            self.check_depth(links)?;
            let kind = if self.at("(") {
                ExprKind::Apply(Box::new(expr), self.arguments()?)
            } else if self.eat("%") {
                ExprKind::Component(Box::new(expr), self.expect_name()?)
            } else if self.at("[") {
                return Err(Fault::unsupported(self.next_span(), "a coarray in device code"));
            } else {
                break;
            };
            expr = self.finish(start, kind);
        }
        Ok(expr)
    }

    pub fn arguments(&mut self) -> Result<Vec<Argument>> {
        let argument = |cursor: &mut Self| Ok(Argument { keyword: cursor.keyword_name(), value: cursor.subscript()? });
        self.parenthesized(|cursor| if cursor.at(")") { Ok(Vec::new()) } else { cursor.separated(argument) })
    }

    /// An expression, a range, `*` or an alternate return.
    pub fn subscript(&mut self) -> Result<Expr> {
        let start = self.position();
        if self.eat("*") || self.eat("&") {
            let kind = self.attempt(|cursor| cursor.label().ok()).map_or(ExprKind::Star, ExprKind::ReturnLabel);
            return Ok(self.finish(start, kind));
        }
        let part = |cursor: &mut Self| -> Result<Option<Box<Expr>>> {
            let start = cursor.position();
            Ok(match () {
                () if cursor.at(":") || cursor.at(",") || cursor.at(")") => None,
                () if cursor.eat("*") => Some(Box::new(cursor.finish(start, ExprKind::Star))),
                () => Some(Box::new(cursor.expression()?)),
            })
        };
        let lower = part(self)?;
        if !self.eat(":") {
            return lower.map_or_else(|| self.unexpected("an expression"), |value| Ok(*value));
        }
        let upper = part(self)?;
        let stride = if self.eat(":") { part(self)? } else { None };
        Ok(self.finish(start, ExprKind::Range(lower, upper, stride)))
    }
}

//! Expressions, by precedence climbing.

use ompc_source::Fault;

use super::ast::*;
use super::lexer::Kind;
use super::parser::Parser;
use crate::Result;
use crate::directive::Scanner;

/// Loosest first.
const BINARY_LEVELS: &[&[&str]] = &[
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
const PREFIX_OPERATORS: &[&str] = &["++", "--", "&", "*", "+", "-", "~", "!", "__real__", "__imag__"];

fn binary_operator(text: &str) -> Option<(usize, &'static str)> {
    let mut levels = BINARY_LEVELS.iter().enumerate();
    levels.find_map(|(level, operators)| Some((level, *operators.iter().find(|&&operator| operator == text)?)))
}

impl Parser<'_> {
    pub fn finish(&self, start: usize, kind: ExprKind) -> Expr {
        Expr { kind, span: self.span_from(start) }
    }

    pub fn expression(&mut self) -> Result<Expr> {
        let start = self.position();
        let mut left = self.assignment()?;
        for links in 0.. {
            if !self.eat(",") {
                break;
            }
            self.check_depth(links)?;
            let right = self.assignment()?;
            left = self.finish(start, ExprKind::Binary(",", Box::new(left), Box::new(right)));
        }
        Ok(left)
    }

    pub fn assignment(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            let start = parser.position();
            let left = parser.conditional()?;
            let operator = match parser.peek().text.strip_suffix('=') {
                Some("") => None,
                Some(text) if parser.peek().kind == Kind::Punctuation => {
                    binary_operator(text).map(|(_, operator)| operator)
                }
                _ => return Ok(left),
            };
            parser.take();
            let right = parser.assigned_value()?;
            Ok(parser.finish(start, ExprKind::Assign(operator, Box::new(left), Box::new(right))))
        })
    }

    pub fn conditional(&mut self) -> Result<Expr> {
        let start = self.position();
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = if self.at(":") { None } else { Some(Box::new(self.expression()?)) };
        self.expect(":")?;
        let otherwise = self.nested(|parser| parser.conditional())?;
        Ok(self.finish(start, ExprKind::Conditional(Box::new(condition), then, Box::new(otherwise))))
    }

    fn binary(&mut self, loosest: usize) -> Result<Expr> {
        let start = self.position();
        let mut left = self.cast()?;
        let mut links = 0;
        while let Some((level, operator)) = binary_operator(self.operator_here()).filter(|&(level, _)| level >= loosest)
        {
            links += 1;
            self.check_depth(links)?;
            if self.take().text != operator {
                self.take();
            }
            let right = self.binary(level + 1)?;
            left = self.finish(start, ExprKind::Binary(operator, Box::new(left), Box::new(right)));
        }
        Ok(left)
    }

    pub fn operator_here(&self) -> &str {
        let (first, second) = (self.peek(), self.peek_at(1));
        if first.text == ">" && second.text == ">" && first.span.end == second.span.start { ">>" } else { first.text }
    }

    pub fn parenthesized_type(&mut self) -> Result<Option<TypeName>> {
        if !(self.at("(") && self.type_starts_at(1)) {
            return Ok(None);
        }
        let read = |parser: &mut Self| {
            parser.take();
            let name = parser.type_name()?;
            // `(double(x))` and `(Point())` are values.
            let is_function = matches!(name.declarator.derived.last(), Some(Derived::Function { .. }));
            if parser.cxx && (is_function || name.declarator.name.is_some()) {
                return parser.unexpected("a type");
            }
            parser.expect(")").map(|()| name)
        };
        if self.cxx { Ok(self.attempt(read)) } else { read(self).map(Some) }
    }

    pub fn cast(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            let start = parser.position();
            let Some(name) = parser.parenthesized_type()? else { return parser.unary() };
            if parser.at("{") {
                return parser.compound_literal(start, name);
            }
            let operand = parser.cast()?;
            Ok(parser.finish(start, ExprKind::Cast(Box::new(name), Box::new(operand))))
        })
    }

    fn compound_literal(&mut self, start: usize, name: TypeName) -> Result<Expr> {
        let kind = ExprKind::CompoundLiteral(Box::new(name), Box::new(self.initializer()?));
        self.postfix(start, self.finish(start, kind))
    }

    fn unary(&mut self) -> Result<Expr> {
        let start = self.position();
        let text = match self.peek().text {
            "__real" => "__real__",
            "__imag" => "__imag__",
            text => text,
        };
        let kind = if let Some(operator) = PREFIX_OPERATORS.iter().find(|&&operator| operator == text) {
            self.take();
            ExprKind::Prefix(operator, Box::new(self.cast()?))
        } else if self.eat("__extension__") {
            return self.cast();
        } else if self.eat("&&") {
            self.expect_name()?;
            self.refused(start, "taking the address of a label")
        } else if self.eat("sizeof") {
            ExprKind::SizeOf(Box::new(self.operand()?))
        } else if self.eat("_Alignof")
            || self.eat("__alignof__")
            || self.eat("__alignof")
            || self.cxx && self.eat("alignof")
        {
            ExprKind::AlignOf(Box::new(self.operand()?))
        } else {
            let primary = self.primary()?;
            return self.postfix(start, primary);
        };
        Ok(self.finish(start, kind))
    }

    pub fn refused(&self, start: usize, what: &str) -> ExprKind {
        ExprKind::Refused(Box::new(Fault::unsupported(self.span_from(start), format!("{what} in device code"))))
    }

    fn operand(&mut self) -> Result<Operand> {
        let start = self.position();
        Ok(match self.parenthesized_type()? {
            Some(name) if self.at("{") => Operand::Expr(self.compound_literal(start, name)?),
            Some(name) => Operand::Type(Box::new(name)),
            None => Operand::Expr(self.cast()?),
        })
    }

    fn postfix(&mut self, start: usize, mut expr: Expr) -> Result<Expr> {
        let mut links = 0;
        loop {
            links += 1;
            self.check_depth(links)?;
            let operator = self.peek().text;
            if !matches!(operator, "[" | "(" | "." | "->" | "++" | "--") {
                return Ok(expr);
            }
            self.take();
            let base = Box::new(expr);
            let kind = match operator {
                "[" => self.subscript(base)?,
                "(" => ExprKind::Call(base, self.arguments()?),
                "++" => ExprKind::Postfix("++", base),
                "--" => ExprKind::Postfix("--", base),
                _ if self.cxx => ExprKind::Member { base, name: self.member_name()?, arrow: operator == "->" },
                _ => ExprKind::Member { base, name: self.expect_name()?, arrow: operator == "->" },
            };
            expr = self.finish(start, kind);
        }
    }

    fn subscript(&mut self, base: Box<Expr>) -> Result<ExprKind> {
        let bound = |parser: &mut Self| -> Result<Option<Box<Expr>>> {
            Ok(if parser.at(":") || parser.at("]") || parser.at("::") && parser.peek_at(1).kind != Kind::Word {
                None
            } else {
                Some(Box::new(parser.expression()?))
            })
        };
        let lower = bound(self)?;
        let kind = if self.in_list_item && self.eat(":") {
            let length = bound(self)?;
            let stride = if self.eat(":") { bound(self)? } else { None };
            ExprKind::Section { base, lower, length, stride }
        } else if self.in_list_item && self.eat("::") {
            ExprKind::Section { base, lower, length: None, stride: bound(self)? }
        } else {
            let Some(index) = lower else { return self.unexpected("an expression") };
            ExprKind::Index(base, index)
        };
        self.expect("]")?;
        Ok(kind)
    }

    pub fn arguments(&mut self) -> Result<Vec<Expr>> {
        let mut args = Vec::new();
        if !self.at(")") {
            args.push(self.assigned_value()?);
            while self.eat(",") {
                args.push(self.assigned_value()?);
            }
        }
        self.expect(")")?;
        Ok(args)
    }

    fn primary(&mut self) -> Result<Expr> {
        let start = self.position();
        let token = self.peek();
        let is_keyword = matches!(token.text, "if" | "else" | "for" | "while" | "do" | "return" | "switch" | "case");
        let kind = match token.kind {
            Kind::Number => ExprKind::Number(self.take().text.into()),
            Kind::Character => ExprKind::Character(self.take().text.into()),
            Kind::String => {
                let mut pieces = Vec::new();
                while self.peek().kind == Kind::String {
                    pieces.push(self.take().text.into());
                }
                ExprKind::String(pieces)
            }
            _ if self.cxx
                && !is_keyword
                && let Some(kind) = self.cxx_primary()? =>
            {
                kind
            }
            Kind::Word if !is_keyword && !self.type_starts_at(0) => {
                self.take();
                self.builtin(token.text)?.unwrap_or_else(|| ExprKind::Name(token.text.into()))
            }
            _ if self.eat("(") => {
                let kind = if self.at("{") { ExprKind::Statements(self.block()?) } else { self.expression()?.kind };
                self.expect(")")?;
                kind
            }
            _ => return self.unexpected("an expression"),
        };
        Ok(self.finish(start, kind))
    }

    /// The builtins that take a type, and so cannot be parsed as calls.
    pub fn builtin(&mut self, name: &str) -> Result<Option<ExprKind>> {
        if !matches!(name, "_Generic" | "__builtin_offsetof" | "__builtin_types_compatible_p" | "__builtin_va_arg") {
            return Ok(None);
        }
        self.expect("(")?;
        let kind = match name {
            "_Generic" => {
                let subject = Box::new(self.assignment()?);
                let mut choices = Vec::new();
                while self.eat(",") {
                    let name = if self.eat("default") { None } else { Some(self.type_name()?) };
                    self.expect(":")?;
                    choices.push((name, self.assignment()?));
                }
                ExprKind::Generic(subject, choices)
            }
            "__builtin_va_arg" => {
                let start = self.position() - 2;
                self.skip_to_close()?;
                return Ok(Some(self.refused(start, "`va_arg`")));
            }
            _ => {
                let first = Box::new(self.type_name()?);
                self.expect(",")?;
                if name == "__builtin_offsetof" {
                    let span = self.next_span();
                    let mut path = vec![Designator::Member(self.expect_name()?, span)];
                    path.extend(self.designators()?);
                    ExprKind::OffsetOf(first, path)
                } else {
                    ExprKind::TypesCompatible(first, Box::new(self.type_name()?))
                }
            }
        };
        self.expect(")")?;
        Ok(Some(kind))
    }
}

//! Statements.

use super::ast::*;
use super::lexer::Kind;
use super::parser::Parser;
use crate::Result;
use crate::directive::Scanner;

impl Parser<'_> {
    pub fn block(&mut self) -> Result<Vec<Stmt>> {
        self.expect("{")?;
        let body = self.scoped(|parser| {
            let mut body = Vec::new();
            while !parser.at("}") && !parser.at_end() {
                body.push(parser.statement_or_unparsed());
            }
            body
        });
        self.expect("}")?;
        Ok(body)
    }

    pub fn statement_or_unparsed(&mut self) -> Stmt {
        let start = self.position();
        self.statement().unwrap_or_else(|fault| {
            let unparsed = if self.cxx { self.outline_statement(start, fault) } else { self.recover(start, fault) };
            Stmt { span: unparsed.span, kind: StmtKind::Unparsed(unparsed) }
        })
    }

    pub fn statement(&mut self) -> Result<Stmt> {
        let start = self.position();
        let kind = self.nested(|parser| parser.statement_kind())?;
        Ok(Stmt { kind, span: self.span_from(start) })
    }

    /// Much of a C++ file is beyond this parser, so what encloses such a statement must outlast it.
    pub fn boxed_statement(&mut self) -> Result<Box<Stmt>> {
        self.check_depth(1)?;
        Ok(Box::new(if self.cxx && !self.at("}") && !self.at_end() {
            self.statement_or_unparsed()
        } else {
            self.statement()?
        }))
    }

    /// A label may also end its block.
    fn after_label(&mut self) -> Result<Box<Stmt>> {
        self.expect(":")?;
        if self.at("}") {
            Ok(Box::new(Stmt { kind: StmtKind::Empty, span: self.next_span() }))
        } else {
            self.boxed_statement()
        }
    }

    fn parenthesized(&mut self) -> Result<Expr> {
        self.expect("(")?;
        let expr = self.expression()?;
        self.expect(")")?;
        Ok(expr)
    }

    fn optional_expression(&mut self, end: &str) -> Result<Option<Expr>> {
        let expr = if self.at(end) { None } else { Some(self.expression()?) };
        self.expect(end)?;
        Ok(expr)
    }

    fn statement_kind(&mut self) -> Result<StmtKind> {
        self.standard_attributes()?;
        let token = self.peek();
        if token.kind == Kind::Directive {
            let directive = self.directive();
            let stands_alone = match self.details.get(&directive.span.start) {
                Some(Detail::Choices(choices)) => choices.iter().all(|choice| choice.stands_alone),
                _ => directive.stands_alone(),
            };
            let body = if stands_alone { None } else { Some(self.boxed_statement()?) };
            return Ok(StmtKind::Directive(Box::new(directive), body));
        }
        if self.at("{") {
            return Ok(StmtKind::Block(self.block()?));
        }
        if self.eat("default") {
            return Ok(StmtKind::Default(self.after_label()?));
        }
        if token.kind == Kind::Word && self.peek_at(1).text == ":" {
            self.take();
            return Ok(StmtKind::Labelled(token.text.into(), self.after_label()?));
        }
        if self.cxx
            && let Some(kind) = self.cxx_statement()?
        {
            return Ok(kind);
        }
        if self.at_declaration() {
            return Ok(StmtKind::Declaration(self.declaration()?));
        }
        if self.eat("if") {
            self.eat("constexpr");
            let (condition, then) = (self.parenthesized()?, self.boxed_statement()?);
            return Ok(StmtKind::If(
                condition,
                then,
                if self.eat("else") { Some(self.boxed_statement()?) } else { None },
            ));
        }
        if self.eat("while") {
            return Ok(StmtKind::While(self.parenthesized()?, self.boxed_statement()?));
        }
        if self.eat("for") {
            return self.scoped(|parser| parser.for_loop());
        }
        if self.eat("switch") {
            return Ok(StmtKind::Switch(self.parenthesized()?, self.boxed_statement()?));
        }
        if self.eat("case") {
            let first = self.conditional()?;
            let last = if self.eat("...") { Some(self.conditional()?) } else { None };
            return Ok(StmtKind::Case(first, last, self.after_label()?));
        }
        let kind = self.statement_before_semicolon()?;
        self.expect(";")?;
        Ok(kind)
    }

    fn statement_before_semicolon(&mut self) -> Result<StmtKind> {
        Ok(if self.at(";") || self.skip_static_assert()? {
            StmtKind::Empty
        } else if self.skip_asm()? {
            StmtKind::Unsupported("inline assembly")
        } else if self.eat("do") {
            let body = self.boxed_statement()?;
            self.expect("while")?;
            StmtKind::DoWhile(body, self.parenthesized()?)
        } else if self.eat("goto") {
            match self.eat_name() {
                Some(label) => StmtKind::Goto(label),
                None => self.expression().map(|_| StmtKind::Unsupported("a computed `goto`"))?,
            }
        } else if self.eat("break") {
            StmtKind::Break
        } else if self.eat("continue") {
            StmtKind::Continue
        } else if self.eat("return") {
            StmtKind::Return(if self.at(";") {
                None
            } else if self.at("{") {
                Some(self.assigned_value()?)
            } else {
                Some(self.expression()?)
            })
        } else {
            StmtKind::Expr(self.expression()?)
        })
    }

    fn for_loop(&mut self) -> Result<StmtKind> {
        self.expect("(")?;
        if self.cxx
            && let Some(declaration) = self.attempt(Self::range_header)
        {
            return self.range_loop(declaration);
        }
        let init = self.statement()?;
        let condition = self.optional_expression(";")?;
        let step = self.optional_expression(")")?;
        Ok(StmtKind::For(Box::new(For { init, condition, step, body: *self.boxed_statement()? })))
    }
}

//! The directives that have a syntax of their own.

use super::ast::*;
use super::cursor::Cursor;
use crate::directive::{self, Leaf, Scanner};
use crate::{Name, Result};

impl Cursor<'_> {
    /// Reads what the shared parser left of `directive`.
    pub fn detail(&mut self, directive: &mut Directive) -> Result<Option<Detail>> {
        Ok(Some(match directive.first() {
            _ if directive.is_end => return Ok(None),
            Leaf::DeclareMapper => self.mapper(directive)?,
            Leaf::DeclareReduction => Detail::Reduction(self.declared_reduction()?),
            Leaf::DeclareVariant => {
                directive::variant(self).map(|(name, selector)| Detail::Variant(name.unwrap_or_default(), selector))?
            }
            Leaf::Metadirective | Leaf::BeginMetadirective => Detail::Choices(self.choices()?),
            _ => return Ok(None),
        }))
    }

    /// A type, or just a derived type's name.
    pub fn listed_type(&mut self) -> Result<TypeSpec> {
        match self.attempt(|cursor| {
            cursor.type_spec(false).ok()?.filter(|_| [":", ",", ")"].iter().any(|next| cursor.at(next)))
        }) {
            Some(type_spec) => Ok(type_spec),
            None => Ok(TypeSpec::Derived { name: self.expect_name()?, is_polymorphic: false }),
        }
    }

    fn mapper(&mut self, directive: &mut Directive) -> Result<Detail> {
        self.expect("(")?;
        let name = self.attempt(|cursor| cursor.eat_name().filter(|_| !cursor.at("::") && cursor.eat(":")));
        let type_spec = self.listed_type()?;
        self.expect("::")?;
        let variable = self.expect_name()?;
        self.expect(")")?;
        directive::parse_clauses(self, directive)?;
        Ok(Detail::Mapper { name: name.filter(|name| &**name != "default"), type_spec, variable })
    }

    /// An assignment, or a subroutine's name and arguments.
    fn reduction_statement(&mut self) -> Result<Stmt> {
        let start = self.position();
        let kind = match self.designator()? {
            target if self.eat("=") => StmtKind::Assign(target, self.expression()?),
            Expr { kind: ExprKind::Apply(callee, args), .. } => StmtKind::Call(*callee, args),
            _ => return self.unexpected("`=`"),
        };
        Ok(Stmt { kind, label: None, name: None, span: self.span_from(start) })
    }

    fn declared_reduction(&mut self) -> Result<Box<DeclaredReduction>> {
        self.expect("(")?;
        let start = self.position();
        self.skip_token();
        let name: Name = self.text_from(start).into();
        self.expect(":")?;
        let types = self.separated(Self::listed_type)?;
        self.expect(":")?;
        let combiner = self.reduction_statement()?;
        self.expect(")")?;
        let initializer =
            self.keyword("initializer").then(|| self.parenthesized(Self::reduction_statement)).transpose()?;
        Ok(Box::new(DeclaredReduction { name, types, combiner, initializer }))
    }

    fn choices(&mut self) -> Result<Vec<(Vec<Trait>, Option<Directive>)>> {
        let mut choices = Vec::new();
        while !self.at_end() {
            let selector = directive::choice_selector(self)?;
            let mut inside = self.up_to_close()?;
            let span = inside.next_span();
            let chosen = (!inside.at_end()).then(|| directive::parse(&mut inside, span));
            choices.push((selector, chosen.filter(|chosen| !chosen.has(Leaf::Nothing))));
            self.eat(",");
        }
        Ok(choices)
    }
}

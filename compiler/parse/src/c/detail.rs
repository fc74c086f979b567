//! The directives that have a syntax of their own.

use super::ast::{Directive, Expr, Initializer, TypeName};
use super::parser::Parser;
use crate::directive::{self, Leaf, Scanner};
use crate::{Name, Result};

#[derive(Debug)]
pub enum Detail {
    /// The declarator names the variable. The maps are the directive's clauses.
    Mapper {
        name: Option<Name>,
        variable: TypeName,
    },
    Reduction(DeclaredReduction),
    /// `begin declare variant` names no function.
    Variant {
        function: Option<Name>,
        selector: Vec<Trait>,
    },
    /// A metadirective. Its default has no traits, and comes last.
    Choices(Vec<Choice>),
}

#[derive(Debug)]
pub struct DeclaredReduction {
    pub name: Name,
    pub types: Vec<TypeName>,
    pub combiner: Expr,
    pub initializer: Option<ReductionStart>,
}

#[derive(Debug)]
pub enum ReductionStart {
    Value(Initializer),
    Call(Expr),
}

pub type Trait = directive::Trait<Expr>;

#[derive(Debug)]
pub struct Choice {
    pub selector: Vec<Trait>,
    /// What would follow `#pragma omp`; empty for `nothing`.
    pub text: String,
    pub is_teams: bool,
    pub stands_alone: bool,
}

impl Parser<'_> {
    /// Reads what the shared parser left of `directive`.
    pub fn detail(&mut self, directive: &mut Directive) -> Result<Option<Detail>> {
        Ok(Some(match directive.first() {
            _ if directive.is_end => return Ok(None),
            Leaf::DeclareMapper => self.scoped(|parser| parser.mapper(directive))?,
            Leaf::DeclareReduction => Detail::Reduction(self.scoped(|parser| parser.declared_reduction())?),
            Leaf::DeclareVariant | Leaf::BeginDeclareVariant => {
                directive::variant(self).map(|(function, selector)| {
                    let function = function.map(|word| self.full_function_name(word));
                    Detail::Variant { function, selector }
                })?
            }
            Leaf::Metadirective => Detail::Choices(self.choices()?),
            _ => return Ok(None),
        }))
    }

    fn mapper(&mut self, directive: &mut Directive) -> Result<Detail> {
        self.expect("(")?;
        let name = if self.peek_at(1).text == ":" { Some(self.expect_name()?) } else { None };
        self.eat(":");
        let variable = self.type_name()?;
        let Some(own) = &variable.declarator.name else { return self.unexpected("a variable's name") };
        self.declare(own);
        self.expect(")")?;
        directive::parse_clauses(self, directive)?;
        Ok(Detail::Mapper { name: name.filter(|name| &**name != "default"), variable })
    }

    fn declared_reduction(&mut self) -> Result<DeclaredReduction> {
        self.expect("(")?;
        let name = self.take().text.into();
        ["omp_in", "omp_out", "omp_priv", "omp_orig"].iter().for_each(|variable| _ = self.declare(variable));
        self.expect(":")?;
        let mut types = vec![self.type_name()?];
        while self.eat(",") {
            types.push(self.type_name()?);
        }
        self.expect(":")?;
        let combiner = self.expression()?;
        self.expect(")")?;
        let mut initializer = None;
        if self.eat("initializer") {
            self.expect("(")?;
            let assigns = self.peek_at(1).text == "=" && self.eat("omp_priv") && self.eat("=");
            initializer = Some(if assigns {
                ReductionStart::Value(self.initializer()?)
            } else {
                ReductionStart::Call(self.expression()?)
            });
            self.expect(")")?;
        }
        Ok(DeclaredReduction { name, types, combiner, initializer })
    }

    fn choices(&mut self) -> Result<Vec<Choice>> {
        let mut choices = Vec::new();
        while !self.at_end() {
            let (span, selector) = (self.next_span(), directive::choice_selector(self)?);
            let start = self.position();
            let chosen: Directive = directive::parse(self, span);
            self.rewind(start);
            self.skip_to_close()?;
            let is_nothing = self.position() == start + 1 || chosen.has(Leaf::Nothing);
            let text = self.text_from(start).strip_suffix(')').filter(|_| !is_nothing).unwrap_or_default().to_string();
            choices.push(Choice {
                selector,
                text,
                is_teams: chosen.first() == Leaf::Teams,
                stands_alone: chosen.stands_alone(),
            });
            self.eat(",");
        }
        choices.sort_by_key(|choice| choice.selector.is_empty());
        Ok(choices)
    }
}

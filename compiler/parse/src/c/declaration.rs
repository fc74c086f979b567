//! Declarations, declarators and initializers.

use super::ast::*;
use super::names::{Entity, ScopeKind};
use super::parser::Parser;
use crate::Result;
use crate::directive::Scanner;

impl Parser<'_> {
    pub fn at_declaration(&self) -> bool {
        self.type_starts_at(usize::from(self.at("__extension__")))
    }

    pub fn skip_static_assert(&mut self) -> Result<bool> {
        let found = self.eat("_Static_assert") || self.peek_at(1).text == "(" && self.eat("static_assert");
        if found {
            self.expect("(")?;
            self.skip_to_close()?;
        }
        Ok(found)
    }

    pub fn skip_asm(&mut self) -> Result<bool> {
        let found = self.eat("__asm__") || self.eat("__asm") || self.eat("asm");
        if found {
            while self.eat_name().is_some() {}
            self.expect("(")?;
            self.skip_to_close()?;
        }
        Ok(found)
    }

    pub fn declaration(&mut self) -> Result<Declaration> {
        let specifiers = self.specifiers()?;
        if self.eat(";") {
            return Ok(Declaration { specifiers, declarators: Vec::new() });
        }
        let first = self.declarator()?;
        self.rest_of_declaration(specifiers, first)
    }

    pub fn rest_of_declaration(&mut self, specifiers: Specifiers, mut declarator: Declarator) -> Result<Declaration> {
        let mut declarators = Vec::new();
        loop {
            self.introduce(&specifiers, &mut declarator)?;
            if self.cxx {
                declarator.initializer = self.cxx_initializer(&specifiers, &declarator)?;
            } else if self.eat("=") {
                declarator.initializer = Some(self.initializer()?);
            }
            declarators.push(declarator);
            if !self.eat(",") {
                self.expect(";")?;
                return Ok(Declaration { specifiers, declarators });
            }
            declarator = self.declarator()?;
        }
    }

    /// Puts the declarator's name in scope, and replaces it by its full name.
    pub fn introduce(&mut self, specifiers: &Specifiers, declarator: &mut Declarator) -> Result<()> {
        let Some(word) = declarator.name.clone() else { return self.unexpected("a name") };
        let is_type = specifiers.storage == StorageClass::Typedef;
        let is_function = !is_type && matches!(declarator.derived.last(), Some(Derived::Function { .. }));
        let outer = self.names.nearest(|kind| kind == ScopeKind::Namespace);
        let home =
            outer.filter(|_| is_function || specifiers.storage == StorageClass::Extern).unwrap_or(self.names.current);
        let name = self.names.full_name(home, &word);
        let entity = if is_type {
            let scope = self.names.scope_of_type(&specifiers.base).filter(|_| declarator.derived.is_empty());
            self.names.type_scopes.extend(scope.map(|scope| (name.clone(), scope)));
            Entity::Type(BaseType::Typedef(name.clone()))
        } else if is_function {
            Entity::Functions(vec![name.clone()])
        } else {
            Entity::Value(name.clone())
        };
        self.names.declare(&word, entity);
        if self.cxx && self.names.scopes[home].kind != ScopeKind::Block {
            *declarator.linkage = self.names.linkage(home, self.has_c_linkage);
        }
        declarator.name = Some(name);
        Ok(())
    }

    pub fn type_name(&mut self) -> Result<TypeName> {
        Ok(TypeName { specifiers: self.specifiers()?, declarator: self.declarator()? })
    }

    /// Reads a declarator, named or abstract.
    pub fn declarator(&mut self) -> Result<Declarator> {
        self.nested(|parser| {
            let start = parser.position();
            let mut declarator = Declarator::default();
            parser.attributes(&mut declarator.attributes)?;
            while parser.eat("*") {
                parser.check_depth(declarator.derived.len() as u32)?;
                let qualifiers = parser.qualifiers(&mut declarator.attributes)?;
                declarator.derived.push(Derived::Pointer(qualifiers));
            }
            if parser.cxx && matches!(parser.peek().text, "&" | "&&") {
                declarator.derived.push(Derived::Reference { is_rvalue: parser.take().text == "&&" });
                parser.qualifiers(&mut declarator.attributes)?;
            }
            if parser.qualifiers.contains(&parser.position()) {
                parser.rewind(parser.qualifiers.end);
            }
            let mut inner = Vec::new();
            let opens_parameters = parser.peek_at(1).text == ")" || parser.type_starts_at(1);
            if !opens_parameters && parser.eat("(") {
                let nested = parser.declarator()?;
                parser.expect(")")?;
                (declarator.name, inner) = (nested.name, nested.derived);
            } else if parser.cxx && parser.eat("operator") {
                declarator.name = Some(parser.operator_name()?);
            } else if !parser.peek().text.starts_with("__asm") {
                declarator.name = parser.eat_name();
            }
            let suffixes = parser.declarator_suffixes(&mut declarator)?;
            declarator.derived.extend(suffixes.into_iter().rev().chain(inner));
            declarator.span = parser.span_from(start);
            parser.skip_asm()?;
            parser.attributes(&mut declarator.attributes)?;
            Ok(declarator)
        })
    }

    fn declarator_suffixes(&mut self, declarator: &mut Declarator) -> Result<Vec<Derived>> {
        let mut suffixes = Vec::new();
        loop {
            self.check_depth(suffixes.len() as u32)?;
            if self.eat("[") {
                self.qualifiers(&mut Attributes::default())?;
                let unspecified = self.peek_at(1).text == "]" && self.eat("*");
                suffixes.push(Derived::Array(if unspecified || self.at("]") {
                    None
                } else {
                    Some(self.assignment()?)
                }));
                self.expect("]")?;
            } else if self.cxx {
                // Other parentheses hold an initializer.
                let Some(function) = self.attempt(|parser| parser.scoped(|it| it.function_suffix(declarator))) else {
                    return Ok(suffixes);
                };
                suffixes.push(function);
            } else if self.eat("(") {
                suffixes.push(self.scoped(|parser| parser.parameters())?);
            } else {
                return Ok(suffixes);
            }
        }
    }

    pub fn parameters(&mut self) -> Result<Derived> {
        let prototyped = self.cxx || self.type_starts_at(0) || self.at("...");
        let (mut params, mut variadic) = (Vec::new(), false);
        if self.peek_at(1).text == ")" {
            self.eat("void");
        }
        while !self.at(")") {
            if self.eat("...") {
                variadic = true;
                break;
            }
            let mut param = self.type_name()?;
            if let Some(name) = &param.declarator.name {
                self.declare(name);
            }
            if self.cxx && self.eat("=") {
                param.declarator.initializer = Some(self.initializer()?);
            }
            params.push(param);
            if !self.eat(",") {
                break;
            }
        }
        self.expect(")")?;
        Ok(Derived::Function { params, variadic, prototyped })
    }

    pub fn initializer(&mut self) -> Result<Initializer> {
        let start = self.position();
        if !self.eat("{") {
            return Ok(Initializer::Expr(self.assignment()?));
        }
        let mut entries = Vec::new();
        while !self.at("}") {
            let designators = self.designators()?;
            if !designators.is_empty() {
                self.eat("=");
            }
            entries.push((designators, self.nested(|parser| parser.initializer())?));
            if !self.eat(",") {
                break;
            }
        }
        self.expect("}")?;
        Ok(Initializer::List(entries, self.span_from(start)))
    }

    pub fn designators(&mut self) -> Result<Vec<Designator>> {
        let mut designators = Vec::new();
        loop {
            if self.eat(".") {
                let span = self.next_span();
                designators.push(Designator::Member(self.expect_name()?, span));
            } else if self.eat("[") {
                let first = self.conditional()?;
                let last = if self.eat("...") { Some(self.conditional()?) } else { None };
                self.expect("]")?;
                designators.push(Designator::Index(first, last));
            } else {
                return Ok(designators);
            }
        }
    }
}

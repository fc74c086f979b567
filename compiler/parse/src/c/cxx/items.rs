//! Namespaces, `using`, and `extern "C"`.

use super::Feature;
use crate::c::ast::*;
use crate::c::lexer::Kind;
use crate::c::names::{Entity, ScopeId, ScopeKind};
use crate::c::parser::Parser;
use crate::directive::Scanner;
use crate::{Name, Result};

impl Parser<'_> {
    /// Adds what one declaration of a namespace holds.
    pub fn cxx_item(&mut self, items: &mut Vec<Item>) {
        let start = self.position();
        if let Err(fault) = self.nested(|parser| parser.readable_item(items)) {
            self.methods.clear();
            self.outline_item(start, fault, items);
        }
        self.outline_methods(items);
    }

    fn readable_item(&mut self, items: &mut Vec<Item>) -> Result<()> {
        while self.eat("__extension__") {}
        match (self.peek().text, self.peek_at(1)) {
            ("extern", language) if language.kind == Kind::String => {
                self.rewind(self.position() + 2);
                let outer = std::mem::replace(&mut self.has_c_linkage, language.text == "\"C\"");
                if self.eat("{") {
                    self.items_in_braces(items);
                } else {
                    let first = items.len();
                    self.cxx_item(items);
                    if let [Item::Declaration(Declaration { specifiers, .. })] = &mut items[first..]
                        && specifiers.storage == StorageClass::None
                    {
                        specifiers.storage = StorageClass::Extern;
                    }
                }
                self.has_c_linkage = outer;
            }
            ("namespace", _) if self.peek_at(2).text != "=" => self.namespace(false, items)?,
            ("inline", next) if next.text == "namespace" && self.eat("inline") => self.namespace(true, items)?,
            ("namespace" | "using", _) => items.extend(self.using()?.map(Item::Declaration)),
            ("template", _) => return Err(Feature::Template.refusal("", self.next_span())),
            _ => items.extend(self.item()?),
        }
        Ok(())
    }

    fn items_in_braces(&mut self, items: &mut Vec<Item>) {
        while self.has_more() && !self.eat("}") {
            self.cxx_item(items);
        }
    }

    fn namespace(&mut self, is_inline: bool, items: &mut Vec<Item>) -> Result<()> {
        let is_library = self.source.in_system_header(self.take().span);
        let mut scope = self.names.current;
        loop {
            let word = if self.peek().text.starts_with("__attribute") { None } else { self.eat_name() };
            let is_transparent = is_inline || word.is_none();
            scope = self.within(scope, |parser| {
                parser.open_namespace(&word.unwrap_or(UNNAMED_NAMESPACE.into()), is_transparent)
            });
            if !self.eat("::") {
                break;
            }
        }
        self.attributes(&mut Attributes::default())?;
        self.expect("{")?;
        if is_library {
            self.pass_library(scope);
        } else {
            self.within(scope, |parser| parser.items_in_braces(items));
        }
        Ok(())
    }

    fn open_namespace(&mut self, word: &str, is_transparent: bool) -> ScopeId {
        if let Some(Entity::Namespace(scope)) = self.names.own(self.names.current, word) {
            return scope;
        }
        let scope = self.names.add_scope(ScopeKind::Namespace, word);
        self.names.declare(word, Entity::Namespace(scope));
        if is_transparent {
            self.names.make_transparent(scope);
        }
        scope
    }

    /// Notes only which words may be its functions, since those compete with the user's own.
    fn pass_library(&mut self, scope: ScopeId) {
        let end = self.after_brackets(self.position() - 1);
        let mut starts = vec![self.position()];
        while let Some(start) = starts.pop() {
            let mut words: Vec<Name> = Vec::new();
            for at in self.outermost(start) {
                let (token, before) = (self.tokens[at], self.tokens[at - 1]);
                if token.text == "("
                    && before.kind == Kind::Word
                    && !before.text.starts_with('_')
                    && self.tokens[at - 2].text != "::"
                {
                    words.push(before.text.into());
                } else if token.text == "{" && before.kind == Kind::String {
                    starts.push(at + 1);
                } else if token.text == "inline" && self.tokens[at + 1].text == "namespace" {
                    starts.extend(self.outermost(at).find(|&open| self.tokens[open].text == "{").map(|open| open + 1));
                }
            }
            self.names.scopes[scope].foreign.extend(words);
        }
        self.rewind(end);
    }

    /// Any form of `using`, or another name for a namespace. Only an alias of a type is a declaration.
    pub fn using(&mut self) -> Result<Option<Declaration>> {
        let is_namespace = self.take().text == "namespace";
        let is_directive = self.eat("namespace");
        let alias = if self.peek_at(1).text == "=" { Some(self.expect_name()?) } else { None };
        if self.eat("=") && !is_namespace {
            let TypeName { mut specifiers, mut declarator } = self.type_name()?;
            (specifiers.storage, declarator.name) = (StorageClass::Typedef, alias);
            self.expect(";")?;
            self.introduce(&specifiers, &mut declarator)?;
            return Ok(Some(Declaration { specifiers, declarators: vec![declarator] }));
        }
        loop {
            let Some(found) = self.name_at(self.position()) else { return self.unexpected("a name") };
            self.rewind(found.end);
            let word = alias.clone().unwrap_or(self.token(found.end - 1).text.into());
            match (is_directive, found.entity) {
                (true, Entity::Namespace(scope)) => self.names.scope().used.push(scope),
                (true, _) => {}
                (false, entity) => self.names.declare(&word, entity),
            }
            if !self.eat(",") {
                return self.expect(";").map(|()| None);
            }
        }
    }
}

//! Structs, classes and enums, which in C++ are scopes too.

use std::rc::Rc;

use super::Feature;
use crate::c::ast::*;
use crate::c::lexer::{Kind, Token};
use crate::c::names::{Entity, FILE_SCOPE, ScopeId, ScopeKind};
use crate::c::parser::Parser;
use crate::directive::Scanner;
use crate::{Name, Result};

/// A plain struct has these built in, so ompc would not call the user's.
const BUILT_IN_OPERATORS: &[&str] = &["operator=", "operator&", "operator,"];

impl Parser<'_> {
    /// The type that a tag names already, unless this is its definition or declaration.
    fn known_tag(&mut self) -> Result<Option<BaseType>> {
        let (word, next) = (self.peek().text, self.peek_at(1).text);
        if word == "::" || next == "::" || next == "<" {
            return self.named_type().map(Some);
        }
        if self.peek().kind != Kind::Word || matches!(next, "{" | ":" | ";" | "final") {
            return Ok(None);
        }
        let known = match self.names.find(word) {
            Some(Entity::Type(ty @ (BaseType::Record(_) | BaseType::Enum(_)))) => Some(ty),
            _ => self.names.open().find_map(|scope| self.names.own_tag(scope, word)).cloned(),
        };
        Ok(known.inspect(|_| _ = self.take()))
    }

    /// Declares the tag, and gives its full name and its scope.
    fn new_tag(&mut self, ty: impl Fn(Name) -> BaseType) -> (Option<Name>, ScopeId) {
        let start = self.position();
        let Some(word) = self.eat_name() else {
            let scope = self.names.add_scope(ScopeKind::Class, &format!("unnamed{start}"));
            self.names.type_scopes.insert(self.names.scopes[scope].path.clone(), scope);
            return (None, scope);
        };
        // `struct T *p` declares T outside any class or list of parameters.
        let is_declared_here = matches!(self.peek().text, "{" | ":" | ";" | "final");
        let outside = self.names.nearest(|kind| kind == ScopeKind::Namespace).unwrap_or(FILE_SCOPE);
        let home = if is_declared_here { self.names.current } else { outside };
        let name = self.names.full_name(home, &word);
        self.names.declare_tag(home, &word, ty(name.clone()));
        let scope = self.within(home, |parser| parser.names.add_scope(ScopeKind::Class, &word));
        if !self.at(";") {
            self.names.type_scopes.insert(name.clone(), scope);
        }
        (Some(name), scope)
    }

    pub fn class(&mut self, keyword: Token) -> Result<BaseType> {
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        if let Some(known) = self.known_tag()? {
            return Ok(known);
        }
        let mention = |tag: Option<Name>| {
            let (is_union, attributes, class) = (keyword.text == "union", Attributes::default(), Class::default());
            Record { is_union, max_align: keyword.packed, tag, members: None, attributes, class }
        };
        let (tag, scope) = self.new_tag(|tag| BaseType::Record(Rc::new(mention(Some(tag)))));
        let mut record = mention(tag);
        record.class.path = self.names.scopes[scope].path.clone();
        self.eat("final");
        if self.eat(":") {
            record.class.obstacle = Some("it has a base class");
            self.bases(scope)?;
        }
        if self.eat("{") {
            let mut members = Vec::new();
            self.within(scope, |parser| {
                while parser.has_more() && !parser.at("}") {
                    parser.class_member(&mut record.class, &mut members);
                }
            });
            self.expect("}")?;
            self.attributes(&mut attributes)?;
            if record.tag.is_none() && self.at(";") {
                self.adopt_members(scope, &members);
            }
            record.members = Some(members);
        }
        Ok(BaseType::Record(Rc::new(Record { attributes, ..record })))
    }

    /// The members of an unnamed struct or union belong to the scope around it.
    fn adopt_members(&mut self, scope: ScopeId, members: &[Declaration]) {
        if self.names.scope().kind == ScopeKind::Class {
            return self.names.scope().used.push(scope);
        }
        for word in members.iter().flat_map(|member| &member.declarators).filter_map(|it| it.name.as_ref()) {
            self.names.declare(word, Entity::Opaque(Feature::Member, word.clone()));
        }
    }

    fn bases(&mut self, scope: ScopeId) -> Result<()> {
        loop {
            while ["public", "protected", "private", "virtual"].iter().any(|word| self.eat(word)) {}
            self.add_base(scope, self.position(), 0..0);
            self.named_type()?;
            if !self.eat(",") {
                return Ok(());
            }
        }
    }

    fn class_member(&mut self, class: &mut Class, members: &mut Vec<Declaration>) {
        let start = self.position();
        if self.peek().kind == Kind::Directive {
            self.directive();
            return;
        }
        if matches!(self.peek().text, "public" | "protected" | "private") && self.peek_at(1).text == ":" {
            return self.rewind(start + 2);
        }
        match self.attempt(|parser| parser.nested(Self::data_member)) {
            Some(member) => members.extend(member),
            None => self.other_member(class),
        }
    }

    fn data_member(&mut self) -> Result<Option<Declaration>> {
        if self.eat(";") || self.skip_static_assert()? {
            return Ok(None);
        }
        if self.at("using") {
            return self.using();
        }
        let mut member = Declaration { specifiers: self.specifiers()?, declarators: Vec::new() };
        while !self.eat(";") {
            let mut declarator = self.declarator()?;
            let is_function = matches!(declarator.derived.last(), Some(Derived::Function { .. })) || self.at("(");
            // A constructor's parameter can look like a declarator in parentheses.
            let is_constructor = self.source.slice(declarator.span).starts_with('(') && declarator.derived.is_empty();
            if (is_function || is_constructor) && member.specifiers.storage != StorageClass::Typedef {
                return self.unexpected("a data member");
            }
            if self.eat(":") {
                declarator.bit_width = Some(self.conditional()?);
                self.attributes(&mut declarator.attributes)?;
            }
            declarator.initializer = self.cxx_initializer(&member.specifiers, &declarator)?;
            if !self.at(";") {
                self.expect(",")?;
            }
            match &declarator.name {
                Some(word) if member.specifiers.storage == StorageClass::None => _ = self.declare(word),
                Some(_) => self.introduce(&member.specifiers, &mut declarator)?,
                None => {}
            }
            member.declarators.push(declarator);
        }
        Ok(Some(member))
    }

    fn other_member(&mut self, class: &mut Class) {
        let start = self.position();
        let tokens = start..self.end_of_piece(start);
        let head: Vec<&str> =
            self.outermost(start).take_while(|at| tokens.contains(at)).map(|at| self.tokens[at].text).collect();
        let piece = self.outline_member(tokens.clone());
        let (is_friend, is_defaulted) = (head.contains(&"friend"), head.ends_with(&["=", "default", ";"]));
        if head.contains(&"virtual") {
            class.obstacle = Some("it has a virtual function");
        } else if !piece.is_function
            && !["friend", "template", "static", "using", "typedef"].iter().any(|it| head.contains(it))
        {
            class.obstacle = Some("ompc cannot read one of its members");
        }
        for word in piece.names {
            let is_special =
                word.starts_with('~') || *word == *last_word(&class.path) || BUILT_IN_OPERATORS.contains(&&*word);
            class.has_special_members |= is_special && piece.is_function && !is_defaulted;
            if is_friend || word.starts_with("operator") {
                // A friend that is only declared here is an ordinary function.
                class.rivals.extend((!is_friend || head.contains(&"{") || head.contains(&"template")).then_some(word));
            } else if !is_special {
                let feature = if piece.is_function { Feature::MemberFunction } else { Feature::Member };
                self.names.declare(&word, Entity::Opaque(feature, word.clone()));
                class.methods.push(word);
            }
        }
        if self.has_directive(tokens.clone()) {
            self.methods.push((self.names.current, tokens.clone()));
        }
        self.rewind(tokens.end);
    }

    pub fn cxx_enumeration(&mut self) -> Result<BaseType> {
        let (is_scoped, mut attributes) = (self.eat("class") || self.eat("struct"), Attributes::default());
        self.attributes(&mut attributes)?;
        if let Some(known) = self.known_tag()? {
            return Ok(known);
        }
        let mention =
            |tag| Enum { tag, underlying: None, enumerators: None, is_scoped, attributes: Attributes::default() };
        let (tag, scope) = self.new_tag(|tag| BaseType::Enum(Rc::new(mention(Some(tag)))));
        let underlying = if self.eat(":") { Some(self.specifiers()?) } else { None };
        let mut enumerators = None;
        if self.eat("{") {
            let home = if is_scoped { scope } else { self.names.current };
            for (name, _) in &*enumerators.insert(self.within(home, |parser| parser.enumerators(&mut attributes))?) {
                self.within(scope, |parser| parser.names.declare(last_word(name), Entity::Value(name.clone())));
            }
        }
        Ok(BaseType::Enum(Rc::new(Enum { tag, underlying, enumerators, is_scoped, attributes })))
    }
}

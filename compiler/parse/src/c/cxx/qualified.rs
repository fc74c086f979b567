//! Qualified names, and telling those of types from the rest.

use std::rc::Rc;

use ompc_source::Fault;

use super::Feature;
use crate::c::ast::*;
use crate::c::lexer::Kind;
use crate::c::names::{Entity, FILE_SCOPE, ScopeId, ScopeKind};
use crate::c::parser::Parser;
use crate::directive::Scanner;
use crate::{Name, Result};

#[rustfmt::skip]
const TYPE_KEYWORDS: &[&str] = &[
    "class", "typename", "decltype", "__decltype", "mutable", "thread_local", "alignas", "constinit", "consteval",
];
/// These start no name.
#[rustfmt::skip]
const OTHER_KEYWORDS: &[&str] = &[
    "return", "else", "do", "goto", "case", "throw", "new", "delete", "sizeof", "alignof", "operator", "template", "using",
    "namespace", "friend", "virtual", "explicit", "this", "try", "co_await", "co_return", "co_yield", "concept", "if",
    "for", "while", "switch", "asm", "__asm__", "__asm", "__extension__", "__real__", "__imag__", "__real", "__imag",
    "true", "false", "nullptr", "__null", "static_cast", "const_cast", "reinterpret_cast", "dynamic_cast", "__alignof__",
];
const CHARACTER_TYPES: &[(&str, u64)] = &[("wchar_t", 4), ("char8_t", 1), ("char16_t", 2), ("char32_t", 4)];
/// No real list of template arguments has more tokens.
const LONGEST_ARGUMENTS: usize = 400;

pub struct Found {
    pub entity: Entity,
    /// Where the last list of template arguments starts.
    pub arguments: Option<usize>,
    pub end: usize,
}

fn full_name(entity: &Entity) -> Option<&Name> {
    match entity {
        Entity::Value(name) | Entity::Type(BaseType::Typedef(name)) => Some(name),
        Entity::Type(BaseType::Record(record)) => record.tag.as_ref(),
        Entity::Type(BaseType::Enum(enumeration)) => enumeration.tag.as_ref(),
        Entity::Functions(names) => names.iter().min_by_key(|name| name.len()),
        _ => None,
    }
}

impl Parser<'_> {
    fn word_at(&self, position: usize) -> Option<&str> {
        Some(self.token(position))
            .filter(|it| it.kind == Kind::Word && !OTHER_KEYWORDS.contains(&it.text))
            .map(|it| it.text)
    }

    /// The position after the `>` that matches a `<` here, if what is between can be template arguments.
    pub fn after_angles(&self, start: usize) -> Option<usize> {
        let (mut angles, mut brackets) = (0u32, 0u32);
        for position in (start..start + LONGEST_ARGUMENTS).take_while(|_| self.token(start).text == "<") {
            match self.token(position).text {
                "(" | "[" => brackets += 1,
                ")" | "]" => brackets = brackets.checked_sub(1)?,
                "" | ";" | "{" | "}" => return None,
                _ if brackets > 0 => {}
                "||" | "?" => return None,
                "&&" if !matches!(self.token(position + 1).text, ">" | ",") => return None,
                "<" => angles += 1,
                ">" if angles == 1 => return Some(position + 1),
                ">" => angles -= 1,
                _ => {}
            }
        }
        None
    }

    pub fn name_at(&self, start: usize) -> Option<Found> {
        let is_global = self.token(start).text == "::";
        let mut end = start + usize::from(is_global);
        let mut word = self.word_at(end)?;
        let first = if is_global { self.names.member(FILE_SCOPE, word) } else { self.names.find(word) };
        let (mut entity, mut arguments) = (first.unwrap_or(Entity::Foreign(word.into())), None);
        loop {
            end += 1;
            let may_be_template = matches!(
                entity,
                Entity::Foreign(_)
                    | Entity::Functions(_)
                    | Entity::Opaque(Feature::Template | Feature::MemberFunction, _)
            );
            if let Some(after) = self.after_angles(end).filter(|_| may_be_template) {
                (arguments, end) = (Some(end + 1), after);
            }
            let next = end + 1 + usize::from(self.token(end + 1).text == "template");
            let Some(inner) =
                self.word_at(next).filter(|_| self.token(end).text == "::" && !matches!(entity, Entity::Value(_)))
            else {
                break;
            };
            let foreign = |outer: &str| Entity::Foreign(format!("{outer}::{inner}").into());
            entity = match (&entity, self.names.scope_of(&entity)) {
                (Entity::Opaque(feature, outer), _) => Entity::Opaque(*feature, format!("{outer}::{inner}").into()),
                (_, Some(scope)) => self.names.member(scope, inner).unwrap_or(foreign(&self.names.scopes[scope].path)),
                (Entity::Foreign(outer), _) => foreign(outer),
                _ => foreign(word),
            };
            (word, end) = (inner, next);
        }
        // The full name of what the file's scope declares is a plain word, which must mean the same here.
        if end > start + 1
            && let Some(name) = full_name(&entity).filter(|name| !name.starts_with("::"))
        {
            let is_hidden = |nearest: Entity| match (&entity, &nearest) {
                (Entity::Functions(_), _) => matches!(&nearest, Entity::Value(other) if other == name),
                _ => full_name(&nearest) != Some(name) || self.names.open().any(|it| self.declares_locally(it, name)),
            };
            if self.names.find(name).is_some_and(is_hidden) {
                entity = Entity::Opaque(Feature::Unread, name.clone());
            }
        }
        Some(Found { entity, arguments, end })
    }

    fn declares_locally(&self, scope: ScopeId, word: &str) -> bool {
        self.names.scopes[scope].kind == ScopeKind::Block && self.names.own(scope, word).is_some()
    }

    pub fn cxx_type_starts_at(&self, position: usize) -> bool {
        let text = self.token(position).text;
        if TYPE_KEYWORDS.contains(&text) || CHARACTER_TYPES.iter().any(|it| it.0 == text) {
            return true;
        }
        let Some(Found { entity, end, .. }) = self.name_at(position) else { return false };
        if !matches!(entity, Entity::Foreign(_) | Entity::Opaque(..)) {
            return matches!(entity, Entity::Type(_));
        }
        // What follows tells: `T x`, `T *x =` and `T &)`, but not `a * x +`.
        let marks = (end..).take_while(|&it| {
            matches!(self.token(it).text, "*" | "&" | "&&" | "const" | "__restrict__" | "__restrict")
        });
        let next = marks.last().map_or(end, |last| last + 1);
        match (next > end, self.word_at(next).is_some() || self.token(next).text == "operator") {
            (true, true) => {
                matches!(self.token(next + 1).text, ";" | "=" | "," | ")" | "(" | "{" | "[" | ":" | "::")
                    || self.token(next).text == "operator"
            }
            (true, false) => matches!(self.token(next).text, ")" | "," | ">"),
            (false, is_word) => is_word,
        }
    }

    /// The first template argument of what was found, if that is a type.
    pub fn type_argument(&mut self, found: &Found) -> Option<TypeName> {
        self.rewind(found.arguments?);
        let argument =
            self.type_name().ok().filter(|it| it.declarator.name.is_none() && matches!(self.peek().text, "," | ">"));
        self.rewind(found.end);
        argument
    }

    pub fn named_type(&mut self) -> Result<BaseType> {
        if let Some(&(name, size)) = CHARACTER_TYPES.iter().find(|it| it.0 == self.peek().text) {
            self.take();
            return Ok(BaseType::HostOnly { name, size });
        }
        let Some(found) = self.name_at(self.position()) else { return self.unexpected("a type") };
        self.note_bases_passed(self.position(), &found);
        let ty = match &found.entity {
            Entity::Type(ty) => ty.clone(),
            Entity::Opaque(feature, name) => BaseType::Class { name: name.clone(), argument: None, feature: *feature },
            Entity::Foreign(name) => BaseType::Class {
                name: name.clone(),
                argument: self.type_argument(&found).map(Rc::new),
                feature: Feature::Class,
            },
            _ => return self.unexpected("a type"),
        };
        self.rewind(found.end);
        Ok(ty)
    }

    pub fn decltype(&mut self) -> Result<BaseType> {
        self.expect("(")?;
        if self.at("auto") {
            return Err(
                Fault::unsupported(self.next_span(), "`decltype(auto)` in device code").with_note("write the type")
            );
        }
        let operand = self.expression()?;
        self.expect(")").map(|()| BaseType::DeclType(Rc::new(operand)))
    }

    /// The scope that a declarator's qualifiers name, as in `double *mesh::cell(`, or else the current one. The
    /// declarator then passes over them.
    pub fn home_of_definition(&mut self) -> Result<ScopeId> {
        let (start, current) = (self.position(), self.names.current);
        let marks = (start..).take_while(|&it| matches!(self.token(it).text, "*" | "&" | "&&" | "const")).count();
        let (first, mut home) = (start + marks, None);
        let mut end = first;
        while self.cxx && self.token(end + 1).text == "::" {
            let (word, span) = (self.token(end).text, self.token(end).span);
            let entity = home.map_or_else(|| self.names.find(word), |outer| self.names.member(outer, word));
            home = Some(
                entity.and_then(|it| self.names.scope_of(&it)).ok_or_else(|| Feature::Unread.refusal(word, span))?,
            );
            end += 2;
        }
        let Some(home) = home else { return Ok(current) };
        let is_data = matches!(self.names.own(home, self.token(end).text), Some(Entity::Value(_)));
        if self.names.scopes[home].kind == ScopeKind::Class && !is_data || marks > 0 && self.token(end).text == "*" {
            return Err(Feature::MemberFunction.refusal(self.token(end).text, self.token(end).span));
        }
        self.qualifiers = first..end;
        Ok(home)
    }

    /// After `operator`.
    pub fn operator_name(&mut self) -> Result<Name> {
        let text = self.operator_here().to_string();
        if self.peek().kind != Kind::Punctuation || matches!(&*text, "(" | "[") {
            return Err(Fault::unsupported(self.next_span(), "this operator function"));
        }
        if self.take().text != text {
            self.take();
        }
        Ok(format!("operator{text}").into())
    }

    pub fn full_function_name(&self, word: Name) -> Name {
        match self.names.find(&word) {
            Some(Entity::Functions(names)) => names.join(",").into(),
            _ => word,
        }
    }
}

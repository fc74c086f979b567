//! Base classes, and the names that their members might hide.

use std::ops::Range;

use super::Feature;
use super::qualified::Found;
use crate::c::ast::{BaseType, NamePastBase};
use crate::c::lexer::Kind;
use crate::c::names::{Entity, ScopeId};
use crate::c::parser::Parser;

impl Parser<'_> {
    /// Gives `class` the base that is named at `start`. `header` has the class's template parameters, unless they are in scope.
    pub fn add_base(&mut self, class: ScopeId, start: usize, header: Range<usize>) {
        let Some(Found { entity, end, .. }) = self.name_at(start) else { return };
        let is_parameter = |word: &str| {
            matches!(self.names.find(word), Some(Entity::Opaque(Feature::TemplateParameter, _)))
                || header
                    .clone()
                    .any(|at| self.token(at).text == word && matches!(self.token(at + 1).text, "," | ">" | "="))
        };
        let is_dependent =
            self.tokens[start..end].iter().any(|token| token.kind == Kind::Word && is_parameter(token.text));
        let is_whole = matches!(self.token(end).text, "," | "{");
        let (base, span) = (self.names.scope_of(&entity), self.token(start).span.to(self.token(end - 1).span));
        self.names.scopes[class].used.extend(base);
        self.names.scopes[class].bases.extend((is_whole && !is_dependent).then_some(span));
    }

    /// Notes each base class that the search for the name at `start` went past.
    pub fn note_bases_passed(&mut self, start: usize, found: &Found) {
        let name = match &found.entity {
            _ if self.token(start).kind != Kind::Word || self.token(start + 1).text == "::" => return,
            Entity::Value(name) | Entity::Foreign(name) => name,
            Entity::Functions(names) => &names[0],
            // A class's own name is a member of it too.
            Entity::Type(ty @ BaseType::Typedef(name)) if self.names.scope_of_type(ty).is_none() => name,
            _ => return,
        };
        let (names, word) = (&self.names, self.token(start));
        if names.open().any(|scope| !names.scopes[scope].bases.is_empty()) {
            let passed = names.open().take_while(|&scope| names.member(scope, word.text).is_none());
            let bases = passed.flat_map(|scope| &names.scopes[scope].bases);
            self.names_past_bases.extend(bases.map(|&base| NamePastBase { name: name.clone(), word: word.span, base }));
        }
    }
}

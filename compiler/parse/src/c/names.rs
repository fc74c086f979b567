//! What each name stands for, as far as parsing needs to know. C has only the file's scope and blocks.

use std::collections::{HashMap, HashSet};

use super::ast::{BaseType, Linkage, UNNAMED_NAMESPACE};
use super::cxx::{Feature, library_type};
use crate::Name;

pub type ScopeId = usize;
pub const FILE_SCOPE: ScopeId = 0;

/// The names in it are full names.
#[derive(Clone)]
pub enum Entity {
    Value(Name),
    Functions(Vec<Name>),
    Type(BaseType),
    Namespace(ScopeId),
    /// The user's, and of no use to device code.
    Opaque(Feature, Name),
    /// A library's, or else not declared. It may be anything.
    Foreign(Name),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ScopeKind {
    #[default]
    Namespace,
    /// Or an enum.
    Class,
    Block,
}

#[derive(Default)]
pub struct Scope {
    pub kind: ScopeKind,
    pub parent: Option<ScopeId>,
    /// Starts the full names of what it declares. Empty for the file and for blocks.
    pub path: Name,
    /// As symbols have it.
    word: Name,
    entities: HashMap<Name, Entity>,
    tags: HashMap<Name, BaseType>,
    /// Namespaces whose names it sees, or a class's bases.
    pub used: Vec<ScopeId>,
    /// Where a class names those of its bases that do not depend on a template's parameters.
    pub bases: Vec<ompc_source::Span>,
    /// The words that may be functions, in the parts of it that system headers hold.
    pub foreign: HashSet<Name>,
}

pub struct Names {
    pub scopes: Vec<Scope>,
    pub current: ScopeId,
    /// Of each class, enum, class template and typedef of one, by full name.
    pub type_scopes: HashMap<Name, ScopeId>,
}

impl Entity {
    fn functions(&self) -> Option<&[Name]> {
        match self {
            Entity::Functions(names) => Some(names),
            Entity::Foreign(name) => Some(std::slice::from_ref(name)),
            _ => None,
        }
    }

    /// What a name means that finds both. Only functions can share one; anything else is the user's own.
    fn merged(self, other: Entity) -> Entity {
        match (self.functions(), other.functions()) {
            (Some(first), Some(second)) if second.iter().all(|name| first.contains(name)) => self,
            (Some(first), Some(second)) => {
                Entity::Functions(first.iter().chain(second.iter().filter(|it| !first.contains(it))).cloned().collect())
            }
            _ if matches!(self, Entity::Foreign(_)) => other,
            _ => self,
        }
    }
}

impl Names {
    pub fn new() -> Names {
        Names { scopes: vec![Scope::default()], current: FILE_SCOPE, type_scopes: HashMap::new() }
    }

    pub fn scope(&mut self) -> &mut Scope {
        &mut self.scopes[self.current]
    }

    /// A new scope within the current one.
    pub fn add_scope(&mut self, kind: ScopeKind, word: &str) -> ScopeId {
        let outer = &self.scopes[self.current].path;
        let path = match kind {
            ScopeKind::Block => Name::default(),
            _ if word == UNNAMED_NAMESPACE => outer.clone(),
            _ => format!("{outer}::{word}").into(),
        };
        self.scopes.push(Scope { kind, parent: Some(self.current), path, word: word.into(), ..Scope::default() });
        self.scopes.len() - 1
    }

    /// From the current scope outwards.
    pub fn open(&self) -> impl Iterator<Item = ScopeId> {
        self.ancestors(self.current)
    }

    fn ancestors(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| self.scopes[scope].parent)
    }

    pub fn nearest(&self, wanted: impl Fn(ScopeKind) -> bool) -> Option<ScopeId> {
        self.open().find(|&scope| wanted(self.scopes[scope].kind))
    }

    pub fn full_name(&self, scope: ScopeId, word: &str) -> Name {
        match &*self.scopes[scope].path {
            "" => word.into(),
            path => format!("{path}::{word}").into(),
        }
    }

    pub fn linkage(&self, scope: ScopeId, is_c: bool) -> Linkage {
        let words = self.ancestors(scope).filter(|&it| it != FILE_SCOPE).map(|it| self.scopes[it].word.clone());
        let mut namespaces: Vec<Name> = words.collect();
        namespaces.reverse();
        Linkage { is_c, is_member: self.scopes[scope].kind == ScopeKind::Class, namespaces }
    }

    pub fn declare(&mut self, word: &str, entity: Entity) {
        let entities = &mut self.scope().entities;
        let entity = match entities.remove(word) {
            Some(old) if old.functions().is_some() && entity.functions().is_some() => old.merged(entity),
            _ => entity,
        };
        entities.insert(word.into(), entity);
    }

    /// In C++ a tag also names its type, unless a variable or function has that name.
    pub fn declare_tag(&mut self, scope: ScopeId, word: &str, ty: BaseType) {
        self.scopes[scope].entities.entry(word.into()).or_insert(Entity::Type(ty.clone()));
        self.scopes[scope].tags.insert(word.into(), ty);
    }

    pub fn own_tag(&self, scope: ScopeId, word: &str) -> Option<&BaseType> {
        self.scopes[scope].tags.get(word)
    }

    pub fn own(&self, scope: ScopeId, word: &str) -> Option<Entity> {
        let own = &self.scopes[scope];
        let foreign = || own.foreign.contains(word).then(|| Entity::Foreign(self.full_name(scope, word)));
        match own.entities.get(word) {
            Some(entity) => Some(foreign().into_iter().fold(entity.clone(), Entity::merged)),
            None => library_type(word).filter(|_| &*own.path == "::std").map(Entity::Type).or_else(foreign),
        }
    }

    /// Adds what `scope` uses, and what those use.
    fn add_used(&self, scope: ScopeId, all: &mut Vec<ScopeId>) {
        for &used in &self.scopes[scope].used {
            if !all.contains(&used) {
                all.push(used);
                self.add_used(used, all);
            }
        }
    }

    /// What `scope::word` means.
    pub fn member(&self, scope: ScopeId, word: &str) -> Option<Entity> {
        let mut others = Vec::new();
        self.add_used(scope, &mut others);
        let own = self.own(scope, word);
        // An inline or unnamed namespace is part of the one around it.
        let is_part = |other: ScopeId| self.scopes[other].parent == Some(scope) && self.is_transparent(other);
        others.retain(|&other| own.is_none() || is_part(other));
        own.into_iter().chain(others.into_iter().filter_map(|other| self.own(other, word))).reduce(Entity::merged)
    }

    /// Such a namespace lists itself among those that it uses.
    fn is_transparent(&self, scope: ScopeId) -> bool {
        self.scopes[scope].used.contains(&scope)
    }

    pub fn make_transparent(&mut self, scope: ScopeId) {
        self.scopes[scope].used.push(scope);
        self.scope().used.push(scope);
    }

    /// What an unqualified name means here.
    pub fn find(&self, word: &str) -> Option<Entity> {
        let mut used = Vec::new();
        self.open().find_map(|scope| {
            if self.scopes[scope].kind == ScopeKind::Class {
                return self.member(scope, word);
            }
            // A used namespace's names appear in the nearest one that encloses both.
            self.add_used(scope, &mut used);
            let arrivals = used.iter().filter(|&&other| self.ancestors(other).any(|outer| outer == scope));
            self.own(scope, word)
                .into_iter()
                .chain(arrivals.filter_map(|&it| self.own(it, word)))
                .reduce(Entity::merged)
        })
    }

    pub fn scope_of_type(&self, ty: &BaseType) -> Option<ScopeId> {
        let name = match ty {
            BaseType::Typedef(name) | BaseType::Class { name, .. } => name,
            BaseType::Record(record) => record.tag.as_ref().unwrap_or(&record.class.path),
            BaseType::Enum(enumeration) => enumeration.tag.as_ref()?,
            _ => return None,
        };
        self.type_scopes.get(name).copied()
    }

    /// Where the names after `entity::` are.
    pub fn scope_of(&self, entity: &Entity) -> Option<ScopeId> {
        match entity {
            Entity::Namespace(scope) => Some(*scope),
            Entity::Type(ty) => self.scope_of_type(ty),
            Entity::Opaque(_, name) => self.type_scopes.get(name).copied(),
            _ => None,
        }
    }
}

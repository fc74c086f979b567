//! What each name means: entities, gathered from specification statements, and their association.
//!
//! Types and generics may share a name with something else, so they are kept under `%name` and `@name`.

use std::collections::HashMap;

use ompc_parse::Name;
use ompc_parse::directive::{Acc, ClauseKind, Leaf};
use ompc_parse::fortran::ast::{
    self, Attribute, Expr, ExprKind, Specification, Stmt, StmtKind, TypeSpec, Unit, UnitKind,
};
use ompc_parse::fortran::module_file::ModuleFile;
use ompc_source::{Fault, Span};

use super::Lowering;
use crate::Result;

pub type ScopeId = usize;
pub type EntityId = usize;

#[derive(Default)]
pub struct Scope<'a> {
    pub parent: Option<ScopeId>,
    /// Has the dummies. `None` for a construct.
    pub unit: Option<&'a Unit>,
    pub body: &'a [Stmt],
    pub is_interface: bool,
    /// For a module or submodule, its part of linker names.
    pub module: Option<Name>,
    pub file: Option<&'a ModuleFile>,
    pub names: HashMap<Name, EntityId>,
    pub uses: Vec<(&'a ast::Use, ScopeId)>,
    pub implicit: Vec<&'a (TypeSpec, Vec<(u8, u8)>)>,
    pub implicit_none: bool,
    /// Why some names may be declared where ompc cannot see.
    pub opaque: Option<Fault>,
    /// Whether each listed name is private; the empty name has the default.
    pub access: HashMap<Name, bool>,
    pub commons: HashMap<Name, Vec<EntityId>>,
    pub equivalences: Vec<&'a [Expr]>,
    pub data: Vec<&'a ast::DataSet>,
    /// Its `declare reduction`, `mapper` and `variant` directives.
    pub declared: Vec<&'a ast::Construct>,
    pub saves_all: bool,
    pub is_declare_target: bool,
}

#[derive(Clone, Default)]
pub struct Entity<'a> {
    pub name: Name,
    pub scope: ScopeId,
    pub role: Role<'a>,
    pub type_spec: Option<&'a TypeSpec>,
    pub dimensions: Option<&'a [Expr]>,
    pub length: Option<&'a Expr>,
    pub initializer: Option<&'a Expr>,
    pub attributes: Vec<Attribute>,
    pub binding: Option<Name>,
    pub is_dummy: bool,
    pub is_equivalenced: bool,
    pub common: Option<Name>,
    pub span: Span,
}

#[derive(Clone, Default)]
pub enum Role<'a> {
    /// A variable, a named constant, or a procedure with no interface.
    #[default]
    Object,
    Procedure(ScopeId),
    Generic(Vec<Name>),
    Type(&'a ast::TypeDefinition),
    StatementFunction(&'a [ast::Argument], &'a Expr),
    /// The selector is in the parent scope.
    Associate(&'a Expr),
    /// One more than the enumerator before, unless it has an initializer.
    Enumerator(Option<EntityId>),
    /// From an intrinsic module.
    Builtin(Name),
    Broken(Fault),
}

impl Entity<'_> {
    pub fn has(&self, attribute: Attribute) -> bool {
        self.attributes.contains(&attribute)
    }

    pub fn rank(&self) -> usize {
        self.dimensions.map_or(0, <[Expr]>::len)
    }
}

impl<'a> Lowering<'_, 'a> {
    pub fn new_scope(&mut self, scope: Scope<'a>) -> ScopeId {
        self.scopes.push(scope);
        self.scopes.len() - 1
    }

    pub fn construct_scope(&mut self) -> ScopeId {
        self.new_scope(Scope { parent: Some(self.scope), ..Scope::default() })
    }

    /// The entity that `scope` itself has under `key`, made if need be.
    pub fn local_entity(&mut self, scope: ScopeId, key: &str, span: Span) -> &mut Entity<'a> {
        let id = *self.scopes[scope].names.entry(key.into()).or_insert(self.entities.len());
        if id == self.entities.len() {
            self.entities.push(Entity {
                name: key.trim_start_matches(['%', '@']).into(),
                scope,
                span,
                ..Entity::default()
            });
        }
        &mut self.entities[id]
    }

    pub fn unit_scope(&mut self, unit: &'a Unit, mut parent: Option<ScopeId>, is_interface: bool) -> ScopeId {
        let (mut module, mut opaque, mut header) = (None, unit.fault.clone(), unit);
        match &unit.kind {
            UnitKind::Module => module = Some(unit.name.clone()),
            UnitKind::Submodule { ancestor, parent: between } => {
                module = Some(format!("{ancestor}.{}", unit.name).into());
                match self.module_scope(&submodule_key(ancestor, between.as_deref()), unit.span) {
                    Ok(scope) => parent = Some(scope),
                    Err(fault) => opaque = Some(fault),
                }
            }
            UnitKind::Implementation => {
                match parent.and_then(|parent| self.lookup_from(parent, "", &unit.name).pop()) {
                    Some((_, id)) if let Role::Procedure(scope) = self.entities[id].role => {
                        header = self.scopes[scope].unit.unwrap_or(unit)
                    }
                    _ => opaque = Some(Fault::invalid(unit.span, "this procedure has no interface")),
                }
            }
            _ => {}
        }
        let id = self.new_scope(Scope {
            parent,
            unit: Some(header),
            body: &unit.body,
            is_interface,
            module,
            opaque,
            ..Scope::default()
        });
        self.scopes[id].is_declare_target = header.is_declare_target;
        if !std::ptr::eq(header, unit) {
            self.gather(id, &header.body);
        }
        self.fill_unit_scope(id, unit);
        id
    }

    fn fill_unit_scope(&mut self, id: ScopeId, unit: &'a Unit) {
        let header = self.scopes[id].unit.unwrap_or(unit);
        for dummy in &header.dummies {
            self.local_entity(id, dummy, unit.span).is_dummy = true;
        }
        if header.kind == UnitKind::Function {
            let result = self.local_entity(id, header.result.as_ref().unwrap_or(&header.name), unit.span);
            result.type_spec = result.type_spec.or(header.result_type.as_ref());
        }
        if header.kind == UnitKind::Subroutine || header.result.is_some() {
            self.local_entity(id, &header.name, unit.span).role = Role::Procedure(id);
        }
        self.gather(id, &unit.body);
        // Names come first, so that the bodies' own statements can tell what is theirs.
        let is_module = self.scopes[id].module.is_some();
        if !is_module && !unit.contains.is_empty() {
            for name in ast::names_in(&unit.body).into_iter().filter_map(|(expr, _)| expr.name()) {
                if self.lookup_from(id, "", name).is_empty()
                    && self.lookup_from(id, "@", name).is_empty()
                    && self.implicit_type(id, name).is_ok()
                {
                    self.local_entity(id, name, unit.span);
                }
            }
        }
        for inner in &unit.contains {
            let scope = self.unit_scope(inner, Some(id), false);
            self.local_entity(id, &inner.name, inner.span).role = Role::Procedure(scope);
            self.definitions.insert(self.link_name(scope), scope);
        }
        self.mark_device_entities(id, &unit.body);
    }

    /// `key` is a module's name, or from [`submodule_key`].
    fn module_scope(&mut self, key: &str, span: Span) -> Result<ScopeId> {
        let in_this_file = self.modules.get(key).or_else(|| self.modules.get(key.strip_suffix(".smod")?));
        if let Some(&scope) = in_this_file {
            return Ok(scope);
        }
        let scope = match (self.intrinsic_module(key), self.module_files.get(key)) {
            (Some(scope), _) => scope,
            (None, Some(Ok(file))) => {
                let scope = Scope {
                    unit: Some(&file.unit),
                    file: Some(file),
                    module: Some(key.into()),
                    implicit_none: true,
                    ..Scope::default()
                };
                let scope = self.new_scope(scope);
                self.gather(scope, &file.unit.body);
                self.adopt_builtins(scope, file);
                scope
            }
            (None, why) => {
                let why = why.and_then(|why| why.as_ref().err()).map_or("it was not found", String::as_str);
                return Err(Fault::new("module-file", span, format!("cannot read the module `{key}`: {why}")));
            }
        };
        self.modules.insert(key.into(), scope);
        Ok(scope)
    }

    /// Enters what `block` declares.
    pub fn gather(&mut self, scope: ScopeId, block: &'a [Stmt]) {
        let mut is_executable = false;
        for stmt in block {
            match &stmt.kind {
                StmtKind::Specification(specification) => self.specification(scope, specification, stmt.span),
                StmtKind::Assign(Expr { kind: ExprKind::Apply(base, args), .. }, value)
                    if !is_executable
                        && args.iter().all(|arg| arg.value.name().is_some())
                        && self.names_statement_function(scope, base) =>
                {
                    self.local_entity(scope, base.name().map_or("", |name| name), stmt.span).role =
                        Role::StatementFunction(args, value);
                }
                StmtKind::Directive(construct) if construct.directive.first().is_declarative() => {
                    self.scopes[scope].declared.extend(construct.detail.as_ref().map(|_| &**construct));
                }
                // What cannot be read may have been a declaration.
                StmtKind::HostOnly { fault, body, .. }
                    if !is_executable && body.is_empty() && fault.name == "syntax" =>
                {
                    self.scopes[scope].opaque.get_or_insert(fault.clone());
                }
                _ => is_executable = true,
            }
        }
    }

    fn names_statement_function(&self, scope: ScopeId, base: &Expr) -> bool {
        match base.name().map(|name| self.lookup_from(scope, "", name).first().map(|&(_, id)| &self.entities[id])) {
            Some(Some(entity)) => entity.dimensions.is_none() && matches!(entity.role, Role::Object),
            Some(None) => self.opacity(scope).is_none(),
            None => false,
        }
    }

    fn specification(&mut self, scope: ScopeId, specification: &'a Specification, span: Span) {
        match specification {
            Specification::Use(statement) => match self.module_scope(&statement.module, span) {
                Ok(module) => {
                    let opaque = self.scopes[module].opaque.clone().filter(|_| !statement.only);
                    let own = &mut self.scopes[scope];
                    own.uses.push((statement, module));
                    own.opaque = own.opaque.take().or(opaque);
                }
                Err(fault) if statement.only => {
                    statement.names.iter().for_each(|(local, _)| {
                        self.local_entity(scope, local, span).role = Role::Broken(fault.clone())
                    });
                }
                Err(fault) => _ = self.scopes[scope].opaque.get_or_insert(fault),
            },
            Specification::Implicit(rules) => {
                self.scopes[scope].implicit_none |= rules.is_empty();
                self.scopes[scope].implicit.extend(rules);
            }
            Specification::Declaration(declaration) => self.declare(scope, declaration),
            Specification::Common(blocks) => {
                for (block, member) in
                    blocks.iter().flat_map(|(block, members)| members.iter().map(move |member| (block, member)))
                {
                    let entity = self.local_entity(scope, &member.name, member.span);
                    (entity.common, entity.dimensions) =
                        (Some(block.clone()), member.dimensions.as_deref().or(entity.dimensions));
                    let id = self.scopes[scope].names[&member.name];
                    self.scopes[scope].commons.entry(block.clone()).or_default().push(id);
                }
            }
            Specification::Equivalence(sets) => {
                sets.iter()
                    .flatten()
                    .filter_map(Expr::root)
                    .for_each(|name| self.local_entity(scope, name, span).is_equivalenced = true);
                self.scopes[scope].equivalences.extend(sets.iter().map(Vec::as_slice));
            }
            Specification::Data(sets) => {
                self.scopes[scope].data.extend(sets);
                for name in sets.iter().flat_map(|set| data_roots(&set.objects)) {
                    self.local_entity(scope, name, span).attributes.push(Attribute::Save);
                }
            }
            Specification::Enum(enumerators) => {
                let mut previous = None;
                for enumerator in enumerators {
                    let entity = self.local_entity(scope, &enumerator.name, enumerator.span);
                    (entity.role, entity.initializer) = (Role::Enumerator(previous), enumerator.initializer.as_ref());
                    previous = Some(self.scopes[scope].names[&enumerator.name]);
                }
            }
            Specification::Type(definition) => {
                self.local_entity(scope, &format!("%{}", definition.name), span).role = Role::Type(definition);
                self.set_access(scope, &definition.name, &definition.attributes);
            }
            Specification::Interface(interface) => self.interface(scope, interface, span),
            Specification::Unparsed { fault, names: Some(names) } => {
                // Some of these names may only have been used by it, but none can be trusted.
                for name in names {
                    let is_constant = self
                        .lookup_from(scope, "", name)
                        .first()
                        .is_some_and(|&(_, id)| self.entities[id].has(Attribute::Parameter));
                    if !is_constant {
                        self.local_entity(scope, name, span).role = Role::Broken(fault.clone());
                    }
                }
            }
            Specification::Unparsed { fault, names: None } => {
                _ = self.scopes[scope].opaque.get_or_insert(fault.clone())
            }
            Specification::Format(_) | Specification::Entry(_) | Specification::Other => {}
        }
    }

    fn set_access(&mut self, scope: ScopeId, name: &Name, attributes: &[Attribute]) -> bool {
        let access = attributes.iter().find(|attribute| matches!(attribute, Attribute::Private | Attribute::Public));
        access.map(|&access| self.scopes[scope].access.insert(name.clone(), access == Attribute::Private)).is_some()
    }

    fn declare(&mut self, scope: ScopeId, declaration: &'a ast::Declaration) {
        let ast::Declaration { type_spec, attributes, entities } = declaration;
        if entities.is_empty() {
            self.set_access(scope, &Name::default(), attributes);
            self.scopes[scope].saves_all |= attributes.contains(&Attribute::Save);
        }
        for declared in entities {
            let only_access = self.set_access(scope, &declared.name, attributes) || attributes.is_empty();
            // Such a statement may be about a name from elsewhere.
            if type_spec.is_none() && only_access && declared.dimensions.is_none() && declared.binding.is_none() {
                continue;
            }
            if let (None, [Attribute::Volatile]) = (type_spec, &attributes[..])
                && let Some(&(_, id)) = self.lookup_from(scope, "", &declared.name).first()
            {
                self.entities[id].attributes.push(Attribute::Volatile);
                continue;
            }
            self.local_entity(scope, &declared.name, declared.span).absorb(declaration, declared);
        }
    }

    fn interface(&mut self, scope: ScopeId, interface: &'a ast::Interface, span: Span) {
        for body in &interface.bodies {
            let inner = self.unit_scope(body, Some(scope), true);
            self.local_entity(scope, &body.name, body.span).role = Role::Procedure(inner);
        }
        if let Some(name) = &interface.name {
            let generic = self.local_entity(scope, &format!("@{name}"), span);
            let mut members = if let Role::Generic(members) = &generic.role { members.clone() } else { Vec::new() };
            members.extend(interface.bodies.iter().map(|body| &body.name).chain(&interface.procedures).cloned());
            generic.role = Role::Generic(members);
        }
    }

    fn mark_device_entities(&mut self, scope: ScopeId, block: &'a [Stmt]) {
        for stmt in block {
            let StmtKind::Directive(construct) = &stmt.kind else { continue };
            let directive = &construct.directive;
            if !matches!(directive.first(), Leaf::DeclareTarget | Leaf::Threadprivate)
                || directive.all(ClauseKind::DeviceType).any(|c| c.says("host"))
            {
                continue;
            }
            self.scopes[scope].is_declare_target |= directive.clauses.iter().all(|clause| clause.items.is_empty());
            for (clause, item) in
                directive.clauses.iter().flat_map(|clause| clause.items.iter().map(move |item| (clause, item)))
            {
                let attribute = match clause.kind {
                    _ if directive.has(Leaf::Threadprivate) => Attribute::Threadprivate,
                    ClauseKind::Link => Attribute::DeclareTargetLink,
                    _ => Attribute::DeclareTarget,
                };
                let own_name = self.scopes[scope].unit.map(|unit| &unit.name);
                self.scopes[scope].is_declare_target |= item.name() == own_name;
                for id in self.within(scope, |this| this.listed_entities(item)).unwrap_or_default() {
                    self.entities[id].attributes.push(attribute);
                    self.entities[id]
                        .attributes
                        .extend((directive.acc == Some(Acc::Declare)).then_some(Attribute::DeclareCreate));
                    if let Role::Procedure(procedure) = self.entities[id].role {
                        self.scopes[procedure].is_declare_target = true;
                    }
                }
            }
        }
    }
}

impl<'a> Entity<'a> {
    pub fn absorb(&mut self, declaration: &'a ast::Declaration, declared: &'a ast::Entity) {
        self.type_spec = declaration.type_spec.as_ref().or(self.type_spec);
        self.dimensions = declared.dimensions.as_deref().or(self.dimensions);
        self.length = declared.length.as_ref().or(self.length);
        self.initializer = declared.initializer.as_ref().or(self.initializer);
        self.binding = declared.binding.clone().or(self.binding.take());
        self.attributes.extend(&declaration.attributes);
    }
}

/// The name of the file in which a submodule finds its parent.
pub fn submodule_key(ancestor: &str, parent: Option<&str>) -> String {
    parent.map_or_else(|| format!("{ancestor}.smod"), |parent| format!("{ancestor}@{parent}.smod"))
}

/// The variables that the objects of a DATA statement belong to.
pub fn data_roots(objects: &[Expr]) -> Vec<&Name> {
    let roots = |object| match object {
        &Expr { kind: ExprKind::ImpliedDo(ref inner, _), .. } => data_roots(inner),
        object => Expr::root(object).into_iter().collect(),
    };
    objects.iter().flat_map(roots).collect()
}

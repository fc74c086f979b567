//! The summary of a C file's functions and statements, for the map checks.

mod expr;

use std::collections::HashMap;

use ompc_parse::Name;
use ompc_parse::c::ast::{self, Derived, Detail, ExprKind, Item, StmtKind, StorageClass};
use ompc_source::Span;
use ompc_summary::*;

use super::types::{Kind as TyKind, Length, Ty};
use super::{Lowering, Residence, Symbol};
use crate::omp::summary::{Sketch, Summariser, summarise_directive};

struct Outline<'l, 'u, 'a> {
    lowering: &'l mut Lowering<'u, 'a>,
    sketch: Sketch,
    /// Beside the lowering's scopes, but for the file's.
    scopes: Vec<HashMap<Name, VariableId>>,
    globals: HashMap<Name, VariableId>,
    /// The length of each variable-length array type. The type is kept so that its address stays its own.
    lengths: HashMap<*const TyKind, (Ty, Expr)>,
    /// The functions that system headers declare.
    library: HashMap<Name, bool>,
    breaks: Vec<ScopeId>,
    continues: Vec<ScopeId>,
}

pub fn summarise(lowering: &mut Lowering) -> Summary {
    let (tree, source) = (lowering.tree, lowering.cx.unit.source);
    let sketch = Sketch::new(source, tree.details.values().any(|detail| matches!(detail, Detail::Mapper { .. })));
    let mut outline = Outline {
        lowering,
        sketch,
        scopes: Vec::new(),
        globals: HashMap::new(),
        lengths: HashMap::new(),
        library: HashMap::new(),
        breaks: Vec::new(),
        continues: Vec::new(),
    };
    for item in &tree.items {
        let (Item::Declaration(declaration) | Item::Function(ast::Function { declaration, .. })) = item else {
            continue;
        };
        let is_system = source.in_system_header(declaration.specifiers.span);
        for name in declaration.declarators.iter().filter_map(|declarator| declarator.name.clone()) {
            outline.library.entry(name).or_insert(is_system);
        }
        if let (Item::Function(function), false) = (item, is_system) {
            outline.function(function);
        }
    }
    outline.sketch.finish()
}

impl<'a> Summariser<'a> for Outline<'_, '_, 'a> {
    type Expr = ast::Expr;
    type Body = &'a ast::Stmt;

    fn sketch(&mut self) -> &mut Sketch {
        &mut self.sketch
    }

    fn value(&mut self, expr: &'a ast::Expr) -> Expr {
        self.typed(expr).0
    }

    fn items(&mut self, item: &'a ast::Expr) -> Vec<(Access, String)> {
        vec![(self.access(item).0, self.lowering.text(item.span).trim().to_string())]
    }

    fn body(&mut self, body: &'a ast::Stmt) -> Block {
        self.scoped(|this| this.statement(body))
    }
}

impl<'a> Outline<'_, '_, 'a> {
    fn scoped<T>(&mut self, summarise: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.push(HashMap::new());
        self.lowering.scopes.push(super::Scope::default());
        let result = summarise(self);
        self.lowering.scopes.pop();
        self.scopes.pop();
        result
    }

    fn key(&self, name: &str, is_static: bool) -> String {
        if is_static { format!("{name}.{}", self.lowering.cx.unit.tag) } else { name.to_string() }
    }

    fn function(&mut self, function: &'a ast::Function) {
        let declarator = &function.declaration.declarators[0];
        let (Some(name), Some(Derived::Function { params, .. })) = (&declarator.name, declarator.derived.last()) else {
            return;
        };
        let Some(known) = self.lowering.functions.get(name) else { return };
        // Which variant runs depends on the caller, so calls of such a function count as unknown.
        if self.lowering.variants.contains_key(name)
            || self.lowering.overloads.key_of(declarator).as_ref() != Some(name)
        {
            return;
        }
        let key = self.key(name, known.is_static);
        let (parameters, body) = self.scoped(|this| {
            let (mut parameters, mut body) = (Vec::new(), Vec::new());
            for param in params {
                let name = param.declarator.name.clone().unwrap_or_default();
                let ty = this.lowering.dry_run(|lowering| lowering.parameter_type(param)).unwrap_or(Ty::void());
                this.lowering.define(&name, Symbol::Host { ty: ty.clone(), is_register: false, constant: None });
                this.note_lengths(&ty, &param.declarator, &mut body);
                parameters.push(this.local(&name, &ty, Storage::Automatic));
            }
            body.extend(this.statement(&function.body));
            (parameters, body)
        });
        self.sketch.finish_procedure(key, &**name == "main", parameters, None, body);
    }

    fn variable(&mut self, name: &str, ty: &Ty, storage: Storage) -> Variable {
        let (mut bounds, mut element) = (Vec::new(), ty);
        while let TyKind::Array(inner, _) = element.kind() {
            bounds.insert(0, Bound { lower: Expr::Integer(0), extent: self.length(element) });
            element = inner;
        }
        let layout = Layout { element_size: self.size(element), bounds };
        Variable {
            name: name.into(),
            storage,
            kind: Kind::Plain(expr::class(element)),
            layout,
            is_resident: false,
            initial: None,
        }
    }

    fn local(&mut self, name: &Name, ty: &Ty, storage: Storage) -> VariableId {
        let variable = self.variable(name, ty, storage);
        let id = self.sketch.add(variable);
        self.sketch.declared.insert(id);
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(name.clone(), id);
        }
        id
    }

    fn find(&mut self, name: &Name) -> Option<(VariableId, Ty)> {
        match self.lowering.lookup(name)?.clone() {
            Symbol::Host { ty, .. } if super::cxx::is_opaque(&ty) => None,
            Symbol::Host { ty, .. } if ty.reference.is_none() => {
                Some((*self.scopes.iter().rev().find_map(|scope| scope.get(name))?, ty))
            }
            Symbol::Global => {
                let global = self
                    .lowering
                    .globals
                    .get(name)
                    .filter(|global| !global.is_thread_local && !super::cxx::is_opaque(&global.ty))?
                    .clone();
                if !self.globals.contains_key(name) {
                    let storage = Storage::Static {
                        key: self.key(name, global.is_static),
                        offset: None,
                        is_exported: !global.is_static,
                    };
                    let initial = match global.initializer {
                        Some(ast::Initializer::Expr(value)) if global.ty.is_integer() => {
                            self.lowering.constant_integer(value).ok()
                        }
                        None if global.is_defined && !global.ty.is_aggregate() => Some(0),
                        _ => None,
                    };
                    let is_resident = global.residence == Residence::DeclareTarget;
                    let variable = Variable { initial, is_resident, ..self.variable(name, &global.ty, storage) };
                    self.globals.insert(name.clone(), self.sketch.add(variable));
                }
                Some((self.globals[name], global.ty))
            }
            _ => None,
        }
    }

    /// Keeps the value of each variable length in a declarator, as C does.
    fn note_lengths(&mut self, ty: &Ty, declarator: &'a ast::Declarator, block: &mut Block) {
        let mut ty = ty.clone();
        for derived in declarator.derived.iter().rev() {
            if let (Derived::Array(Some(length)), TyKind::Array(_, Length::Host)) = (derived, ty.kind()) {
                let (value, kept) = (self.value(length), self.local(&Name::default(), &Ty::long(), Storage::Automatic));
                let kept_length = self.sketch.summary.variables[kept].whole(kept, length.span);
                block.extend([Stmt::Declare(kept), Stmt::Evaluate(kept_length.clone().assign(value))]);
                self.lengths.insert(ty.kind(), (ty.clone(), kept_length.load()));
            }
            let (TyKind::Array(inner, _) | TyKind::Pointer(inner)) = ty.kind() else { return };
            ty = inner.clone();
        }
    }

    fn declaration(&mut self, declaration: &'a ast::Declaration) -> Block {
        self.lowering.host_declaration(declaration);
        let mut block = Vec::new();
        for declarator in &declaration.declarators {
            let Some(name) = &declarator.name else { continue };
            let ty = match self.lowering.lookup(name).cloned() {
                // What a reference or an object keeps of its initializer is not followed.
                Some(Symbol::Host { ty, .. }) if ty.reference.is_some() || super::cxx::is_opaque(&ty) => {
                    block.push(Stmt::Evaluate(self.unreadable(declarator.whole_span())));
                    continue;
                }
                Some(Symbol::Host { ty, .. }) => ty,
                Some(Symbol::Typedef(ty)) => {
                    self.note_lengths(&ty, declarator, &mut block);
                    continue;
                }
                _ => {
                    block.extend(declarator.initializer.iter().map(|value| Stmt::Evaluate(self.initializer(value))));
                    continue;
                }
            };
            self.note_lengths(&ty, declarator, &mut block);
            if declaration.specifiers.storage == StorageClass::Static {
                let key = self.key(&format!("{name}.{}", declarator.span.start), true);
                let id = self.local(name, &ty, Storage::Static { key, offset: None, is_exported: false });
                // It outlives any region that it is declared in, and lives on the device there.
                self.sketch.declared.remove(&id);
                continue;
            }
            let id = self.local(name, &ty, Storage::Automatic);
            block.push(Stmt::Declare(id));
            if super::cxx::has_defaults(&ty) {
                block.push(Stmt::Evaluate(self.sketch.whole(id, declarator.span).assign(Expr::UNKNOWN)));
            }
            if let Some(initializer) = &declarator.initializer {
                let value = self.initializer(initializer);
                block.push(Stmt::Evaluate(self.sketch.whole(id, declarator.span).assign(value)));
                if let (ast::Initializer::List(entries, _), TyKind::Record(_)) = (initializer, ty.kind()) {
                    block.pop();
                    self.members(id, &ty, entries, declarator.span, &mut block);
                }
            }
        }
        block
    }

    /// Follows the pointers and counts that a plain initializer puts into a structure.
    fn members(
        &mut self,
        id: VariableId,
        ty: &Ty,
        entries: &'a [(Vec<ast::Designator>, ast::Initializer)],
        span: Span,
        block: &mut Block,
    ) {
        let members = match ty.kind() {
            TyKind::Record(record) => record.layout(span).map_or(Vec::new(), |layout| layout.members.clone()),
            _ => Vec::new(),
        };
        let mut next = Some(0);
        for (designators, entry) in entries {
            let index = match &designators[..] {
                [] => next,
                [ast::Designator::Member(name, _)] => {
                    members.iter().position(|member| member.name.as_ref() == Some(name))
                }
                _ => None,
            };
            let member = index.and_then(|index| members.get(index));
            let is_whole =
                member.is_some_and(|member| !member.ty.is_aggregate() || matches!(entry, ast::Initializer::List(..)));
            next = index.filter(|_| is_whole).map(|index| index + 1);
            let value = self.initializer(entry);
            block.push(Stmt::Evaluate(match member.and_then(|member| member.name.as_ref()).filter(|_| is_whole) {
                Some(name) => self.member(Place::Variable(id), Some(ty.clone()), name, span).0.assign(value),
                None => Expr::Unknown(vec![value]),
            }));
        }
    }

    fn initializer(&mut self, initializer: &'a ast::Initializer) -> Expr {
        match initializer {
            ast::Initializer::Expr(value) => self.value(value),
            ast::Initializer::List(entries, _) => {
                Expr::Unknown(entries.iter().map(|(_, entry)| self.initializer(entry)).collect())
            }
        }
    }

    fn statement(&mut self, stmt: &'a ast::Stmt) -> Block {
        vec![match &stmt.kind {
            StmtKind::Empty => return Vec::new(),
            StmtKind::Expr(expr) => Stmt::Evaluate(self.value(expr)),
            StmtKind::Declaration(declaration) => return self.declaration(declaration),
            StmtKind::Block(body) => {
                return self.scoped(|this| body.iter().flat_map(|stmt| this.statement(stmt)).collect());
            }
            StmtKind::If(condition, then, otherwise) => Stmt::If(
                self.value(condition),
                self.statement(then),
                otherwise.as_deref().map_or(Vec::new(), |arm| self.statement(arm)),
            ),
            StmtKind::While(condition, body) => self.repeat(None, Some(condition), body, None, None),
            StmtKind::DoWhile(body, condition) => self.repeat(None, None, body, None, Some(condition)),
            StmtKind::For(parts) => {
                return self.scoped(|this| {
                    let mut block = this.statement(&parts.init);
                    block.push(match this.counter(parts) {
                        Some(counter) => this.repeat(Some(counter), None, &parts.body, None, None),
                        None => this.repeat(None, parts.condition.as_ref(), &parts.body, parts.step.as_ref(), None),
                    });
                    block
                });
            }
            StmtKind::Switch(value, body) => self.scoped(|this| this.switch(value, body)),
            StmtKind::Case(.., inner) | StmtKind::Default(inner) | StmtKind::Labelled(_, inner) => {
                self.sketch.has_gotos = true;
                return [vec![Stmt::Label], self.statement(inner)].concat();
            }
            StmtKind::Goto(_) => Stmt::Goto,
            StmtKind::Break => self.breaks.last().map_or(Stmt::Goto, |&scope| Stmt::Leave(scope)),
            StmtKind::Continue => self.continues.last().map_or(Stmt::Goto, |&scope| Stmt::Leave(scope)),
            StmtKind::Return(value) => Stmt::Return(value.as_ref().map(|value| self.value(value))),
            StmtKind::Directive(directive, body) => return summarise_directive(self, directive, body.as_deref()),
            StmtKind::Unsupported(_) => Stmt::Evaluate(self.unreadable(stmt.span)),
            StmtKind::Unparsed(unparsed) => {
                let effect = self.unreadable(stmt.span);
                unparsed
                    .names
                    .iter()
                    .for_each(|name| self.lowering.define(name, Symbol::Broken(unparsed.fault.clone())));
                Stmt::Evaluate(effect)
            }
        }]
    }

    /// Code that was not understood may do anything to the variables that it names.
    fn unreadable(&mut self, span: Span) -> Expr {
        let words: Vec<Name> =
            self.lowering.text(span).split(|c| !ompc_source::is_name_character(c)).map(Name::from).collect();
        let named = words.iter().filter_map(|word| self.find(word)).map(|(id, _)| Place::Variable(id).address());
        let arguments = named.map(|value| Argument { keyword: None, value, is_input: false, span }).collect();
        Expr::Call(Box::new(Call { name: String::new(), callee: Callee::Unknown, arguments, span }))
    }

    fn repeat(
        &mut self,
        counter: Option<Counter>,
        before: Option<&'a ast::Expr>,
        body: &'a ast::Stmt,
        step: Option<&'a ast::Expr>,
        after: Option<&'a ast::Expr>,
    ) -> Stmt {
        let (whole, iteration) = (self.sketch.new_scope(), self.sketch.new_scope());
        let test = |this: &mut Self, condition: Option<&'a ast::Expr>| {
            condition.map(|condition| Stmt::If(this.value(condition), Vec::new(), vec![Stmt::Leave(whole)]))
        };
        let mut block = Vec::from_iter(test(self, before));
        self.breaks.push(whole);
        self.continues.push(iteration);
        block.push(Stmt::Scope(iteration, self.statement(body)));
        self.breaks.pop();
        self.continues.pop();
        block.extend(step.map(|step| Stmt::Evaluate(self.value(step))));
        block.extend(test(self, after));
        Stmt::Scope(whole, vec![Stmt::Loop(Box::new(Loop { counter, body: block }))])
    }

    fn counter(&mut self, parts: &'a ast::For) -> Option<Counter> {
        let ExprKind::Binary(relation, variable, limit) = &parts.condition.as_ref()?.kind else { return None };
        let is_own = |other: &ast::Expr| other.name().is_some() && other.name() == variable.name();
        let negated = |value: Expr| Expr::Integer(0).with(Operator::Subtract, value);
        let step = match &parts.step.as_ref()?.kind {
            ExprKind::Prefix("++", own) | ExprKind::Postfix("++", own) if is_own(own) => Expr::Integer(1),
            ExprKind::Prefix("--", own) | ExprKind::Postfix("--", own) if is_own(own) => Expr::Integer(-1),
            ExprKind::Assign(Some("+"), own, step) if is_own(own) => self.value(step),
            ExprKind::Assign(Some("-"), own, step) if is_own(own) => negated(self.value(step)),
            _ => return None,
        };
        let short_by = match (*relation, &step) {
            ("<", _) | ("!=", Expr::Integer(1)) => 1,
            (">", _) | ("!=", Expr::Integer(-1)) => -1,
            ("<=" | ">=", _) => 0,
            _ => return None,
        };
        let variable = Some(self.access(variable).0).filter(|access| access.class == Class::Integer)?.place;
        Some(Counter { variable, last: self.value(limit).with(Operator::Subtract, Expr::Integer(short_by)), step })
    }

    /// Each case is a branch that runs up to the first `break` after its label.
    fn switch(&mut self, value: &'a ast::Expr, body: &'a ast::Stmt) -> Stmt {
        let statements = if let StmtKind::Block(list) = &body.kind { &list[..] } else { std::slice::from_ref(body) };
        let (scope, kept) = (self.sketch.new_scope(), self.local(&Name::default(), &Ty::long(), Storage::Automatic));
        let chosen = self.sketch.whole(kept, value.span);
        let mut block = vec![Stmt::Declare(kept), Stmt::Evaluate(chosen.clone().assign(self.value(value)))];
        // Each holds its condition, whether it is the default, and its own statements.
        let mut cases: Vec<(Expr, bool, Block)> = Vec::new();
        self.breaks.push(scope);
        for mut stmt in statements {
            let (mut condition, mut is_default) = (None, false);
            while let StmtKind::Case(.., inner) | StmtKind::Default(inner) = &stmt.kind {
                let test = match &stmt.kind {
                    StmtKind::Case(own, None, _) => chosen.clone().load().with(Operator::Equal, self.value(own)),
                    StmtKind::Case(..) => Expr::UNKNOWN,
                    _ => Expr::Integer(0),
                };
                is_default |= matches!(stmt.kind, StmtKind::Default(_));
                (condition, stmt) = (Some(condition.unwrap_or(Expr::Integer(0)).with(Operator::Or, test)), inner);
            }
            cases.extend(condition.map(|condition| (condition, is_default, Vec::new())));
            cases.last_mut().map_or(&mut block, |(.., own)| own).extend(self.statement(stmt));
        }
        self.breaks.pop();
        /// Keeps the copies of statements that are fallen through to in proportion.
        const MOST_FALLS: usize = 8;
        let from = |first: usize| {
            let mut arm = Vec::new();
            for (.., own) in cases[first..].iter().take(MOST_FALLS) {
                if !matches!(arm.last(), Some(Stmt::Leave(_) | Stmt::Return(_))) {
                    arm.extend(own.iter().cloned());
                }
            }
            arm.push(Stmt::Leave(scope));
            arm
        };
        block.extend(
            cases
                .iter()
                .enumerate()
                .map(|(index, (condition, ..))| Stmt::If(condition.clone(), from(index), Vec::new())),
        );
        block.extend(cases.iter().position(|(_, is_default, _)| *is_default).map_or(Vec::new(), from));
        Stmt::Scope(scope, block)
    }
}

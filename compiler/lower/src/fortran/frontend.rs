//! Fortran, as OpenMP sees it.

use ompc_ir::{ExprId, LoopLevel, Type};
use ompc_parse::Name;
use ompc_parse::directive::{ClauseKind, Leaf};
use ompc_parse::fortran::ast::{
    self, Attribute, Directive, Expr, ExprKind, LoopControl, LoopRange, Specification, Stmt, StmtKind,
};
use ompc_source::{Fault, Span};

use super::components::Components;
use super::scope::Role;
use super::stmt::OpenConstruct;
use super::types::Ty;
use super::{Frame, Lowering, Value};
use crate::Result;
use crate::omp::{AtomicTarget, Capture, Context, Frontend, Link, MapItem, Nest, Private};
use crate::plan::{DeviceView, HostValue, ViewKind};

fn executable(block: &[Stmt]) -> impl Iterator<Item = &Stmt> {
    let is_inert =
        |stmt: &Stmt| matches!(stmt.kind, StmtKind::Continue | StmtKind::Specification(Specification::Format(_)));
    block.iter().filter(move |stmt| !is_inert(stmt))
}

fn counted_loop(stmt: &Stmt) -> Option<(&LoopRange, &[Stmt])> {
    if let StmtKind::Do(LoopControl::Counted(range), body) = &stmt.kind { Some((range, body)) } else { None }
}

fn directive_of(stmt: &Stmt) -> Option<&Directive> {
    if let StmtKind::Directive(construct) = &stmt.kind { Some(&construct.directive) } else { None }
}

impl<'u, 'a: 'u> Frontend<'u, 'a> for Lowering<'u, 'a> {
    type Expr = Expr;
    type Body = &'a [Stmt];
    type LoopVariable = &'a Expr;
    const RANGES_INCLUDE_END: bool = true;

    fn cx(&mut self) -> &mut Context<'u, 'a> {
        &mut self.cx
    }

    fn span(expr: &Expr) -> Span {
        expr.span
    }

    fn root_name(item: &Expr) -> Option<Name> {
        item.root().cloned()
    }

    fn mentions(expr: &Expr, name: &Name) -> bool {
        let mut found = false;
        expr.walk(&mut |part| found |= part.name() == Some(name));
        found
    }

    fn in_scope<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.framed(Frame::default(), |this| {
            let result = lower(this)?;
            let copies = this.function.frames.last_mut().map(|frame| std::mem::take(&mut frame.private_copies));
            copies.into_iter().flatten().try_for_each(|(copy, span)| this.release(&copy, span)).map(|()| result)
        })
    }

    fn integer(&mut self, expr: &'a Expr) -> Result<ExprId> {
        Lowering::integer(self, expr)
    }

    fn condition(&mut self, expr: &'a Expr) -> Result<ExprId> {
        Lowering::condition(self, expr)
    }

    fn constant(&mut self, expr: &'a Expr) -> Result<i64> {
        self.constant_integer(expr)
    }

    fn statements(&mut self, body: &'a [Stmt]) -> Result<()> {
        self.block(body)
    }

    fn only_construct(body: &'a [Stmt]) -> Option<(&'a Directive, &'a [Stmt])> {
        match executable(body).collect::<Vec<_>>()[..] {
            [Stmt { kind: StmtKind::Directive(construct), .. }] => {
                Some((&construct.directive, construct.body.as_deref()?))
            }
            _ => None,
        }
    }

    fn contains_construct(body: &'a [Stmt], leaf: Leaf) -> bool {
        let mut found = false;
        ast::walk(body, &mut |stmt| found |= directive_of(stmt).is_some_and(|directive| directive.has(leaf)));
        found
    }

    fn sections(body: &'a [Stmt]) -> Vec<&'a [Stmt]> {
        body.split(|stmt| directive_of(stmt).is_some_and(|directive| directive.has(Leaf::Section)))
            .filter(|section| !section.is_empty())
            .collect()
    }

    fn loop_nest(&mut self, mut body: &'a [Stmt], depth: usize) -> Result<Nest<&'a Expr>> {
        let (b, mut nest) = (self.b(), Nest { levels: Vec::new(), inner_variables: Vec::new() });
        let mut span = body.first().map_or(Span::default(), |stmt| stmt.span);
        for _ in 0..depth {
            let Some((stmt, (range, inner))) = body.iter().find_map(|stmt| Some((stmt, counted_loop(stmt)?))) else {
                let broken = body.iter().find_map(|stmt| {
                    if let StmtKind::HostOnly { fault, .. } = &stmt.kind { Some(fault.clone()) } else { None }
                });
                return Err(broken.unwrap_or(Fault::new(
                    "loop-form",
                    span,
                    "the directive needs a DO loop with a variable and bounds here",
                )));
            };
            let mut is_rectangular = true;
            let is_outer = |name: &Expr| {
                nest.levels.iter().any(|(outer, _): &(&Expr, _)| name.name().is_some() && outer.name() == name.name())
            };
            range.bounds().for_each(|bound| bound.walk(&mut |part| is_rectangular &= !is_outer(part)));
            if is_rectangular && executable(body).count() == 1 && nest.inner_variables.is_empty() {
                let Ty::Integer(ty) = self.statically(|this| Ok(this.value(&range.variable)?.ty))? else {
                    return Err(Fault::new(
                        "loop-form",
                        range.variable.span,
                        "the variable of this loop must be an integer",
                    ));
                };
                let (ty, (start, step, trip_count)) = (ty.max(Type::I32), self.trips(range)?);
                let level = LoopLevel {
                    variable: b.temporary(ty),
                    signed: true,
                    start: b.signed(ty, start),
                    step: b.signed(ty, step),
                    trip_count,
                };
                nest.levels.push((&range.variable, level));
            } else {
                nest.inner_variables.push(&range.variable);
            }
            (body, span) = (inner, stmt.span);
        }
        Ok(nest)
    }

    fn loop_variable_item(variable: &&'a Expr) -> Option<&'a Expr> {
        Some(variable)
    }

    fn set_loop_variable(&mut self, variable: &&'a Expr, counter: ExprId) -> Result<()> {
        let (object, value) = (self.object(variable)?, Value::number(Ty::Integer(self.cx.b.type_of(counter)), counter));
        self.store(&object, &value, variable.span)
    }

    fn loop_body(&mut self, mut body: &'a [Stmt], depth: usize) -> Result<()> {
        let (b, open) = (self.b(), self.function.constructs.len());
        let cycle = b.label();
        for level in 0..depth {
            let Some((stmt, (_, inner))) = body.iter().find_map(|stmt| Some((stmt, counted_loop(stmt)?))) else {
                break;
            };
            self.function.constructs.push(OpenConstruct {
                name: stmt.name.clone(),
                cycle: (level + 1 == depth).then_some(cycle),
                exit: None,
                locals: Vec::new(),
            });
            body = inner;
        }
        let result = self.block(body);
        self.function.constructs.truncate(open);
        b.place_if_used(cycle);
        result
    }

    fn privatize(&mut self, item: &'a Expr, link: Link) -> Result<Private> {
        self.private_item(item, link)
    }

    /// The variables of sequential loops, but not of those within an inner construct that has its own.
    fn predetermined_private(&mut self, body: &'a [Stmt]) -> Vec<&'a Expr> {
        let mut variables = Vec::new();
        let mut blocks = vec![body];
        while let Some(block) = blocks.pop() {
            for stmt in block {
                variables.extend(counted_loop(stmt).map(|(range, _)| &range.variable));
                if !directive_of(stmt).is_some_and(|directive| {
                    directive.takes_loop() && directive.has(Leaf::Parallel)
                        || matches!(directive.first(), Leaf::Parallel | Leaf::Task)
                }) {
                    blocks.extend(stmt.blocks());
                }
            }
        }
        // One that only a BLOCK within declares is private already.
        variables.retain(|variable| self.listed_entities(variable).is_ok());
        variables
    }

    fn variables_in(&mut self, body: &'a [Stmt]) -> Vec<&'a Expr> {
        self.variables_named(body).into_iter().map(|(_, expr)| expr).collect()
    }

    fn is_thread_private(&mut self, item: &'a Expr) -> bool {
        let (depth, Some((name, id))) =
            (self.cx.b.parallel_depth(), item.name().and_then(|name| Some((name, self.lookup(name)?))))
        else {
            return false;
        };
        match self.function.frames.iter().enumerate().rfind(|(_, frame)| frame.objects.contains_key(&id)) {
            Some((1.., frame)) => frame.parallel_depth == depth,
            _ if depth > 0 => false,
            _ if self.cx.site.is_none() => {
                self.function.own_scopes.contains(&self.entities[id].scope) && !self.has_static_storage(id)
            }
            _ => {
                self.category(id, item.span)
                    .and_then(|category| self.cx.site(item.span)?.capture(name, category, item.span))
                    == Ok(Capture::FirstPrivate)
            }
        }
    }

    fn atomic_target(&mut self, directive: &'a Directive, body: &'a [Stmt]) -> Result<AtomicTarget> {
        let mut assignments = Vec::new();
        ast::walk(body, &mut |stmt| {
            assignments.extend(if let StmtKind::Assign(target, value) = &stmt.kind {
                Some((target, value))
            } else {
                None
            })
        });
        // In a capture, the shared location is the one that is copied as it stands.
        let is_assigned =
            |expr: &&Expr| assignments.iter().any(|(target, _)| self.spelling(target) == self.spelling(expr));
        let target = match (directive.find(ClauseKind::Read), &assignments[..]) {
            (Some(_), [(_, value)]) => Some(*value),
            (None, [(target, _)]) => Some(*target),
            _ => assignments.iter().map(|(_, value)| *value).find(is_assigned),
        };
        let target = target.ok_or_else(|| Fault::invalid(directive.span, "this is not a form that `atomic` takes"))?;
        let object = self.object(target)?;
        let spelling = self.spelling(target);
        self.function.stand_in =
            object.ty.scalar().map(|_| (spelling.clone(), object.part(object.address, Vec::new(), true)));
        Ok(AtomicTarget { spelling, scalar: object.ty.scalar().map(|ty| (ty, object.address)) })
    }

    fn atomic_statement(&mut self, body: &'a [Stmt], _: &AtomicTarget, address: ExprId) -> Result<()> {
        self.function.stand_in.iter_mut().for_each(|(_, stand_in)| stand_in.address = address);
        let result = self.block(body);
        self.function.stand_in = None;
        result
    }

    fn share_statements(&mut self, body: &'a [Stmt], across_teams: bool, span: Span) -> Result<()> {
        self.workshare(body, across_teams, span)
    }

    fn host_integer(&mut self, expr: &'a Expr) -> Result<HostValue> {
        self.host_value(expr)
    }

    fn host_text(&mut self, expr: &'a Expr) -> String {
        self.tree.text(expr.span)
    }

    fn with_host_integers<T>(&mut self, names: &[Name], lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (scope, ty) = (self.construct_scope(), self.default_integer());
        names.iter().for_each(|name| _ = self.declare_as(scope, name, &ty, Span::default()));
        self.within(scope, lower)
    }

    fn chosen_teams(&mut self, target: &'a Directive, body: &'a [Stmt]) -> Result<Option<[ExprId; 2]>> {
        match executable(body).collect::<Vec<_>>()[..] {
            [Stmt { kind: StmtKind::Directive(construct), .. }] => self.teams_of_choices(target, construct),
            _ => Ok(None),
        }
    }

    fn map_items(&mut self, item: &'a Expr) -> Result<Vec<MapItem>> {
        let (span, text) = (item.span, self.tree.text(item.span));
        if matches!(item.kind, ExprKind::CommonBlock(_)) {
            let mut items = Vec::new();
            for id in self.listed_entities(item)? {
                let name = self.defining_name(id).1;
                let object = self.host_variable(id, &name, span)?;
                items.push(MapItem {
                    container: Some(text.clone()),
                    ..self.map_item(&object, name.to_string(), true, span)?
                });
            }
            return Ok(items);
        }
        self.listed_pieces(item, None)
    }

    fn assumed_size_item(&mut self, item: &'a Expr) -> Result<Option<MapItem>> {
        let object = item.name().map(|_| self.host_item(item)).transpose()?;
        let is_assumed =
            |dims: &[super::capture::HostDim]| dims.last().is_some_and(|last| last.extent == HostValue::Const(-1));
        Ok(object.filter(|object| is_assumed(&object.dims)).map(|object| object.item))
    }

    fn map_items_with(&mut self, item: &'a Expr, mapper: &Name) -> Result<Vec<MapItem>> {
        self.listed_pieces(item, Some(mapper))
    }

    fn declared_reduction(
        &mut self,
        name: &str,
        item: &'a Expr,
        private: &Private,
    ) -> Result<Option<ompc_ir::Combiner>> {
        self.start_declared_reduction(name, item, private)
    }

    fn begin_region(&mut self, directive: &'a Directive, body: &'a [Stmt]) -> Result<()> {
        self.function.components = Some(Components::of_region(body));
        self.own_descriptors(directive, body)
    }

    fn device_view(&mut self, item: &'a Expr, as_pointer: bool) -> Result<()> {
        let (span, id) = (item.span, self.listed_entities(item)?[0]);
        let name = item.root().cloned().unwrap_or_default();
        let object = self.host_variable(id, &name, span)?;
        let entity = &self.entities[id];
        if object.ty == Ty::Character || entity.has(Attribute::Optional) || entity.is_polymorphic() {
            return Err(Fault::unsupported(span, "a device address for a character, optional or polymorphic variable"));
        }
        if matches!(entity.role, Role::Associate(_)) {
            return Err(Fault::unsupported(span, "a device address for an associate name"));
        }
        let type_spec = if let Some(ast::TypeSpec::Derived { name, .. }) = entity.type_spec {
            format!("type({name})")
        } else {
            object.ty.to_string()
        };
        let (kind, host) = match object.ty == Ty::Address && object.dims.is_empty() && as_pointer {
            true => (ViewKind::Pointer, HostValue::Bits(name.to_string(), Type::Ptr)),
            false => {
                // An assumed-size array has no last extent; one is as good as any for its address.
                let extent = |extent: &HostValue| {
                    if *extent == HostValue::Const(-1) { HostValue::Const(1) } else { extent.clone() }
                };
                (
                    ViewKind::Array {
                        type_spec,
                        bounds: object.dims.iter().map(|dim| (dim.lower.clone(), extent(&dim.extent))).collect(),
                    },
                    object.item.begin,
                )
            }
        };
        let site = self.cx.site(span)?;
        let address = site.device_address(&name, host);
        site.host.device_views.push(DeviceView { variable: name.to_string(), address, kind });
        Ok(())
    }
}

//! C, as OpenMP sees it.

use ompc_ir::{Combiner, ExprId, Type};
use ompc_parse::Name;
use ompc_parse::c::ast::{Directive, Expr, ExprKind, Stmt, StmtKind};
use ompc_parse::directive::{ClauseKind, Leaf};
use ompc_source::{Fault, Span};

use super::list_items::root_of;
use super::loops::LoopVariable;
use super::types::{Kind, Ty};
use super::{Lowering, Symbol};
use crate::Result;
use crate::omp::{AtomicTarget, Capture, Category, Context, Frontend, Link, MapItem, Nest, Private};
use crate::plan::{DeviceView, HostValue, ViewKind};

impl<'u, 'a: 'u> Frontend<'u, 'a> for Lowering<'u, 'a> {
    type Expr = Expr;
    /// One statement, except for a `section`.
    type Body = &'a [Stmt];
    type LoopVariable = LoopVariable<'a>;
    const RANGES_INCLUDE_END: bool = false;
    const LOADS_FOLLOW_POINTERS: bool = true;

    fn cx(&mut self) -> &mut Context<'u, 'a> {
        &mut self.cx
    }

    fn span(expr: &Expr) -> Span {
        expr.span
    }

    fn root_name(item: &Expr) -> Option<Name> {
        root_of(item).cloned()
    }

    fn mentions(expr: &Expr, name: &Name) -> bool {
        let mut found = false;
        expr.walk(&mut |part| found |= part.name() == Some(name));
        found
    }

    fn in_scope<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scoped(lower)
    }

    fn integer(&mut self, expr: &'a Expr) -> Result<ExprId> {
        match self.clause_for_host(expr) {
            Some(text) => Ok(self.cx.site(expr.span)?.kernel_value("clause", Type::I64, HostValue::Integer(text))),
            None => self.integer_value(expr),
        }
    }

    fn condition(&mut self, expr: &'a Expr) -> Result<ExprId> {
        let Some(text) = self.clause_for_host(expr) else { return self.truth(expr) };
        let value = self.cx.site(expr.span)?.kernel_value("clause", Type::I32, HostValue::Truth(text));
        Ok(self.cx.b.nonzero(value))
    }

    fn constant(&mut self, expr: &'a Expr) -> Result<i64> {
        self.constant_integer(expr)
    }

    fn statements(&mut self, body: &'a [Stmt]) -> Result<()> {
        let outer = (std::mem::take(&mut self.jumps.breaks), std::mem::take(&mut self.jumps.continues));
        let result = self.block(body);
        (self.jumps.breaks, self.jumps.continues) = outer;
        result
    }

    fn only_construct(body: &'a [Stmt]) -> Option<(&'a Directive, &'a [Stmt])> {
        match &body.first()?.unbraced().kind {
            StmtKind::Directive(directive, Some(inner)) => Some((directive, std::slice::from_ref(inner))),
            _ => None,
        }
    }

    fn contains_construct(body: &'a [Stmt], leaf: Leaf) -> bool {
        let mut found = false;
        for stmt in body {
            stmt.walk(&mut |stmt| {
                found |= matches!(&stmt.kind, StmtKind::Directive(directive, _) if directive.has(leaf))
            });
        }
        found
    }

    fn sections(body: &'a [Stmt]) -> Vec<&'a [Stmt]> {
        let inner = if let [Stmt { kind: StmtKind::Block(inner), .. }] = body { inner } else { body };
        let is_marker =
            |stmt: &Stmt| matches!(&stmt.kind, StmtKind::Directive(directive, _) if directive.has(Leaf::Section));
        inner.split(is_marker).filter(|section| !section.is_empty()).collect()
    }

    fn loop_nest(&mut self, body: &'a [Stmt], depth: usize) -> Result<Nest<LoopVariable<'a>>> {
        self.canonical_nest(&body[0], depth)
    }

    fn loop_variable_item(variable: &LoopVariable<'a>) -> Option<&'a Expr> {
        variable.item
    }

    fn set_loop_variable(&mut self, variable: &LoopVariable<'a>, counter: ExprId) -> Result<()> {
        self.assign_loop_variable(variable, counter)
    }

    fn loop_body(&mut self, body: &'a [Stmt], depth: usize) -> Result<()> {
        self.nest_body(&body[0], depth)
    }

    fn privatize(&mut self, item: &'a Expr, link: Link) -> Result<Private> {
        self.private_copy(item, link)
    }

    fn predetermined_private(&mut self, _: &'a [Stmt]) -> Vec<&'a Expr> {
        Vec::new()
    }

    fn variables_in(&mut self, body: &'a [Stmt]) -> Vec<&'a Expr> {
        let mut variables = Vec::new();
        let mut visit = |expr: &'a Expr| {
            if let Some(Symbol::Local { .. } | Symbol::Host { .. }) = expr.name().and_then(|name| self.lookup(name)) {
                variables.push(expr);
            }
        };
        body.iter().for_each(|stmt| stmt.walk_exprs(&mut visit));
        variables
    }

    fn is_thread_private(&mut self, item: &'a Expr) -> bool {
        let depth = self.cx.b.parallel_depth();
        match (item.name().and_then(|name| Some((name, self.lookup(name)?))), &self.cx.site) {
            (Some((_, Symbol::Local { parallel_depth, place, .. })), _) => {
                *parallel_depth == depth && place.ty.reference.is_none()
            }
            (Some((name, Symbol::Host { ty, .. })), Some(site)) if depth == 0 => {
                let category = if ty.is_aggregate() { Category::Aggregate } else { Category::Scalar };
                matches!(site.capture(name, category, item.span), Ok(Capture::FirstPrivate | Capture::PointsTo(_)))
            }
            _ => false,
        }
    }

    fn atomic_target(&mut self, directive: &'a Directive, body: &'a [Stmt]) -> Result<AtomicTarget> {
        let stmt = &body[0];
        let mut changed: Vec<(&'a Expr, bool)> = Vec::new();
        let mut read = None;
        stmt.walk(&mut |stmt| {
            let StmtKind::Expr(top) = &stmt.kind else { return };
            let source = if let ExprKind::Assign(None, _, source) = &top.kind { Some(&**source) } else { None };
            read = read.or(source);
            for expr in
                [Some(top), source.filter(|_| directive.find(ClauseKind::Capture).is_some())].into_iter().flatten()
            {
                match &expr.kind {
                    ExprKind::Assign(op, target, _) => changed.push((target, op.is_some() || !std::ptr::eq(expr, top))),
                    ExprKind::Prefix("++" | "--", target) | ExprKind::Postfix(_, target) => {
                        changed.push((target, true))
                    }
                    _ => {}
                }
            }
        });
        // Of two targets, the shared one is that which is updated in place, or else named most.
        let mentions = |target: &Expr| {
            let mut count = 0;
            stmt.walk_exprs(&mut |expr| count += usize::from(self.spelling(expr) == self.spelling(target)));
            count
        };
        let target = match directive.find(ClauseKind::Read) {
            Some(_) => read,
            None => {
                changed.iter().max_by_key(|(target, in_place)| (*in_place, mentions(target))).map(|(target, _)| *target)
            }
        };
        let target = target.ok_or_else(|| Fault::invalid(stmt.span, "this is not a form that `atomic` takes"))?;
        let place = self.place(target)?;
        let scalar = place
            .ty
            .scalar()
            .filter(|_| place.bits.is_none() && place.ty.if_misaligned().is_none())
            .map(|ty| (ty, place.address));
        Ok(AtomicTarget { spelling: self.spelling(target), scalar })
    }

    fn atomic_statement(&mut self, body: &'a [Stmt], target: &AtomicTarget, address: ExprId) -> Result<()> {
        self.stand_in = Some((target.spelling.clone(), address));
        let result = self.statements(body);
        self.stand_in = None;
        result
    }

    fn host_integer(&mut self, expr: &'a Expr) -> Result<HostValue> {
        self.host_value(expr)
    }

    fn host_text(&mut self, expr: &'a Expr) -> String {
        self.text(expr.span).to_string()
    }

    fn with_host_integers<T>(&mut self, names: &[Name], lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scoped(|this| {
            for name in names {
                this.define(name, Symbol::Host { ty: Ty::long(), is_register: false, constant: None });
            }
            lower(this)
        })
    }

    fn map_items(&mut self, item: &'a Expr) -> Result<Vec<MapItem>> {
        self.list_item(item, None)
    }

    fn openacc_items(&mut self, item: &'a Expr) -> Result<Vec<MapItem>> {
        self.item_with_rows(item)
    }

    fn pointer_value(&mut self, item: &'a Expr) -> Result<Option<HostValue>> {
        if matches!(item.kind, ExprKind::Section { .. }) {
            return Ok(None);
        }
        let path = self.path(item)?;
        let is_pointer = path.dimensions.is_empty() && matches!(path.ty.kind(), Kind::Pointer(_));
        Ok(is_pointer.then_some(HostValue::Integer(path.first)))
    }

    fn map_items_with(&mut self, item: &'a Expr, mapper: &Name) -> Result<Vec<MapItem>> {
        self.list_item(item, Some(mapper))
    }

    fn declared_reduction(&mut self, name: &str, item: &'a Expr, private: &Private) -> Result<Option<Combiner>> {
        self.start_declared_reduction(name, item, private)
    }

    fn device_view(&mut self, item: &'a Expr, as_pointer: bool) -> Result<()> {
        let name = root_of(item).ok_or_else(|| Fault::invalid(item.span, "expected a variable"))?;
        let ty = self.dry_run(|this| this.named_place(name, item.span))?.ty;
        let is_inner_pointer = as_pointer && item.name().is_none() && self.is_pointer(item);
        if name.contains("::") || is_inner_pointer || self.follows_inner_pointer(item) {
            let fault = Fault::unsupported(item.span, "this clause on a member or an element");
            return Err(fault.with_note("copy the pointer to a local variable, and list that"));
        }
        let (kind, host) = match ty.pointee().is_some() && (as_pointer || item.name().is_none()) {
            true => (ViewKind::Pointer, HostValue::Integer(name.to_string())),
            false => (ViewKind::Object, HostValue::Address(name.to_string())),
        };
        let site = self.cx.site(item.span)?;
        let address = site.device_address(name, host);
        site.host.device_views.push(DeviceView { variable: name.to_string(), address, kind });
        Ok(())
    }
}

impl<'a> Lowering<'_, 'a> {
    fn is_pointer(&mut self, expr: &'a Expr) -> bool {
        self.dry_run(|this| this.type_of(expr)).is_ok_and(|ty| ty.pointee().is_some())
    }

    /// Whether a list item lies behind a pointer other than its own variable.
    fn follows_inner_pointer(&mut self, item: &'a Expr) -> bool {
        use ExprKind::*;
        let (Index(base, _) | Section { base, .. } | Member { base, .. } | Prefix(_, base)) = &item.kind else {
            return false;
        };
        base.name().is_none() && (self.is_pointer(base) || self.follows_inner_pointer(base))
    }
}

//! What Fortran assignments and expressions read and write, and the reductions among them.

use ompc_dependence::*;
use ompc_parse::Name;
use ompc_parse::fortran::ast::{Argument, Attribute, Expr, ExprKind, Stmt, StmtKind};
use ompc_source::Span;

use super::{Place, Surveyor, number_of};
use crate::fortran::intrinsics::is_known;
use crate::fortran::scope::{EntityId, Role};
use crate::fortran::types::Ty;

const INQUIRIES: &str = "size lbound ubound shape len kind allocated associated present huge tiny epsilon digits";

impl<'a> Surveyor<'_, 'a> {
    pub(super) fn assignment(&mut self, target: &'a Expr, value: &'a Expr, span: Span) {
        let combination = target.name().and_then(|name| combination(name, value));
        if combination.is_some_and(|(operator, operands)| self.reduce(target, operator, &operands, span).is_some()) {
            return;
        }
        let number = self.value(value);
        let Some(Place { root, path, ty, is_array, .. }) = self.place(target) else { return self.unreadable(span) };
        let is_exact = path.is_empty() && !is_array && matches!(ty, Some(Ty::Integer(_))) && self.is_integer(value);
        let truth = if let ExprKind::Logical(truth, _) = value.kind { Some(i64::from(truth).into()) } else { None };
        self.record.typed_access(
            root,
            path,
            ty.as_ref().and_then(number_of),
            Mode::Write(number.filter(|_| is_exact).or(truth)),
            target.span,
        );
        self.found.array_assignments.extend(is_array.then_some(span));
    }

    fn is_integer(&mut self, expr: &'a Expr) -> bool {
        self.lowering.statically(|this| this.value(expr)).is_ok_and(|value| matches!(value.ty, Ty::Integer(_)))
    }

    /// Records `if (x > most) most = x`.
    pub(super) fn extreme(&mut self, arms: &'a [(Option<Expr>, Vec<Stmt>)]) -> Option<()> {
        let [(Some(Expr { kind: ExprKind::Binary(relation, left, right), .. }), body)] = arms else { return None };
        let [Stmt { kind: StmtKind::Assign(target, value), span, .. }] = &body[..] else { return None };
        let is_right = right.name() == Some(target.name()?);
        let (own, compared) = if is_right { (right, left) } else { (left, right) };
        let is_same = own.name() == target.name() && self.lowering.spelling(compared) == self.lowering.spelling(value);
        let operator = if relation.starts_with('>') == is_right { "max" } else { "min" };
        (is_same && relation.starts_with(['<', '>'])).then(|| self.reduce(target, operator, &[value], *span))?
    }

    fn reduce(&mut self, target: &'a Expr, operator: &'static str, operands: &[&'a Expr], span: Span) -> Option<()> {
        let (variable, entity) = self.variable(target.name()?, target.span)?;
        let is_intrinsic =
            self.lowering.lookup(operator).is_none() && self.lowering.lookup_marked("@", operator).is_empty();
        let is_exact = !matches!(self.lowering.type_of(entity).ok()?, Ty::Integer(_))
            || operands.iter().all(|it| self.is_integer(it));
        (self.record.survey.variables[variable].class == Class::Scalar && is_intrinsic && is_exact).then(|| {
            operands.iter().for_each(|operand| _ = self.value(operand));
            self.record.access((variable, target.span), Vec::new(), Mode::Update(operator), span);
        })
    }

    fn subscript(&mut self, subscript: &'a Expr) -> (Step, bool) {
        let (first, outer) = (self.record.block.len(), std::mem::take(&mut self.saw_array));
        let value = self.value(subscript);
        let is_several = std::mem::replace(&mut self.saw_array, outer) || matches!(subscript.kind, ExprKind::Range(..));
        (
            Step::Index(if is_several { self.record.atom(self.lowering.spelling(subscript), first) } else { value }),
            is_several,
        )
    }

    fn part(&mut self, mut place: Place, entity: EntityId) -> Place {
        let (own, ty) = (self.lowering.entities[entity].clone(), self.lowering.type_of(entity).ok());
        place.path.extend(own.has(Attribute::Pointer).then_some(Step::Follow(Pointer::Any)));
        Place { ty, rank: own.rank(), is_array: place.is_array || own.rank() > 0, ..place }
    }

    /// `None` for what is no variable. Its subscripts are recorded.
    pub(super) fn place(&mut self, expr: &'a Expr) -> Option<Place> {
        match &expr.kind {
            ExprKind::Name(name) => {
                let (variable, entity) = self.variable(name, expr.span)?;
                Some(self.part(
                    Place { root: (variable, expr.span), path: Vec::new(), ty: None, rank: 0, is_array: false },
                    entity,
                ))
            }
            ExprKind::Component(owner, name) => {
                let mut owner = self.place(owner)?;
                let found = if let Some(Ty::Derived(it)) = &owner.ty {
                    it.components.iter().find(|it| it.name == *name).cloned()
                } else {
                    None
                };
                owner.path.push(Step::Member(found.as_ref().map_or(String::new(), |_| name.to_string())));
                Some(match found {
                    Some(component) => self.part(owner, component.entity),
                    None => Place { ty: None, rank: 0, ..owner },
                })
            }
            ExprKind::Apply(base, args) => {
                let entity = base.name().map(|name| self.lowering.lookup(name).map(|id| &self.lowering.entities[id]));
                let is_range = matches!(&args[..], [only] if matches!(only.value.kind, ExprKind::Range(..)));
                let is_data = entity.is_none_or(|it| {
                    it.is_some_and(|it| it.rank() > 0 || is_range || matches!(it.role, Role::Associate(_)))
                });
                let is_bound = matches!(&base.kind, ExprKind::Component(owner, name) if !matches!(self.lowering.binding_owner(owner, name), Ok(None)));
                let mut place = (is_data && !is_bound).then(|| self.place(base))??;
                let (steps, several): (Vec<_>, Vec<_>) = args.iter().map(|arg| self.subscript(&arg.value)).unzip();
                place.path.extend(steps);
                Some(Place { rank: 0, is_array: place.rank > 0 && several.contains(&true), ..place })
            }
            _ => None,
        }
    }

    pub(super) fn pass(&mut self, arg: &'a Expr, mode: Mode) {
        match self.place(arg) {
            Some(Place { root, path, ty, .. }) => {
                let mode = if self.counters.contains(&root.0) { Mode::Read } else { mode };
                self.record.typed_access(root, path, ty.as_ref().and_then(number_of), mode, arg.span);
                self.record.mark_last_as_passed();
            }
            None => _ = self.value(arg),
        }
    }

    pub(super) fn reference(&mut self, callee: &'a Expr, args: &'a [Argument], is_function: bool, span: Span) {
        const DEEPEST_STATEMENT_FUNCTION: u32 = 8;
        let unknown = if is_function && self.is_pure { Mode::Read } else { Mode::ReadWrite };
        let Some(name) = callee.name() else {
            let owner = if let ExprKind::Component(owner, _) = &callee.kind { owner } else { callee };
            [owner]
                .into_iter()
                .chain(args.iter().map(|arg| &arg.value))
                .for_each(|arg| self.pass(arg, unknown.clone()));
            return self.record.block.push(Node::Opaque(span));
        };
        let (generics, entity) = (self.lowering.lookup_marked("@", name), self.lowering.lookup(name));
        let entity = entity.map(|id| self.lowering.entities[id].clone()).unwrap_or_default();
        let is_users = !generics.is_empty()
            || entity.is_dummy
            || entity.has(Attribute::External)
            || !matches!(entity.role, Role::Object);
        let is_constructor = generics.is_empty() && !self.lowering.lookup_marked("%", name).is_empty();
        if is_function && (entity.has(Attribute::Parameter) || is_constructor || !is_users && is_known(name)) {
            let skipped = usize::from(INQUIRIES.split(' ').any(|inquiry| *inquiry == **name));
            return args.iter().skip(skipped).for_each(|arg| _ = self.value(&arg.value));
        }
        if let Role::StatementFunction(_, body) = entity.role {
            self.depth += 1;
            let body = (self.depth < DEEPEST_STATEMENT_FUNCTION).then_some(body);
            args.iter().map(|arg| &arg.value).chain(body).for_each(|expr| _ = self.value(expr));
            self.depth -= 1;
            return self.record.block.push(Node::Opaque(span));
        }
        let procedure = match generics.is_empty() {
            true => self.lowering.procedure_named(name, is_function, span).ok(),
            false => self.lowering.specific_for(&generics, args).ok().flatten(),
        };
        let dummies = procedure.as_ref().map_or(Vec::new(), |procedure| self.lowering.dummies(procedure));
        let is_declared_pure =
            matches!(entity.role, Role::Procedure(it) if self.lowering.scopes[it].unit.is_some_and(|it| it.is_pure));
        let is_internal = matches!(entity.role, Role::Procedure(it) if self.lowering.scopes[it].parent.is_some_and(|it| self.lowering.scopes[it].module.is_none()));
        let mut is_pure = is_declared_pure && !is_internal;
        for (position, Argument { keyword, value }) in args.iter().enumerate() {
            let named = dummies.iter().find(|&&dummy| Some(&self.lowering.entities[dummy].name) == keyword.as_ref());
            let dummy = if keyword.is_some() { named } else { dummies.get(position) };
            let dummy = dummy.map(|&dummy| self.lowering.entities[dummy].clone()).unwrap_or_default();
            // An element may stand for all that follow it.
            let is_section = |args: &[Argument]| args.iter().any(|arg| matches!(arg.value.kind, ExprKind::Range(..)));
            is_pure &= dummy.rank() == 0 || !matches!(&value.kind, ExprKind::Apply(_, args) if !is_section(args));
            self.pass(
                value,
                match (dummy.has(Attribute::IntentIn), dummy.has(Attribute::IntentOut)) {
                    _ if dummy.has(Attribute::Value) => Mode::Read,
                    (true, false) => Mode::Read,
                    (false, true) => Mode::Write(None),
                    _ => unknown.clone(),
                },
            );
        }
        if let Some(scope) = procedure.and_then(|procedure| procedure.interface) {
            self.follow_call(scope, span);
        }
        self.record.block.push(if is_pure { Node::PureCall(span) } else { Node::Opaque(span) });
    }

    /// Records the expression, and gives its value as an integer if that can be followed.
    pub(super) fn value(&mut self, expr: &'a Expr) -> Option<Polynomial> {
        let first = self.record.block.len();
        let value = match (self.place(expr), &expr.kind) {
            (Some(Place { root, path, ty, is_array, .. }), _) => {
                let is_plain = path.is_empty() && !is_array && matches!(ty, Some(Ty::Integer(_)));
                self.saw_array |= is_array || ty.is_none();
                self.record.typed_access(root, path, ty.as_ref().and_then(number_of), Mode::Read, expr.span);
                is_plain.then(|| Atom::Variable(root.0).into())
            }
            (_, ExprKind::Integer(..) | ExprKind::Name(_)) => {
                let value = self.lowering.constant_integer(expr).ok();
                self.saw_array |= value.is_none();
                value.map(Polynomial::from)
            }
            (_, ExprKind::Parenthesized(inner)) => self.value(inner),
            (_, ExprKind::Unary(operator, operand)) => {
                self.value(operand).filter(|_| &**operator == "-").and_then(|value| value.with("*", &(-1).into()))
            }
            (_, ExprKind::Binary(operator, left, right)) => {
                let operands =
                    self.value(left).zip(self.value(right)).filter(|_| matches!(&**operator, "+" | "-" | "*"));
                operands.and_then(|(left, right)| left.with(operator, &right))
            }
            (_, ExprKind::Apply(callee, args)) => {
                self.reference(callee, args, true, expr.span);
                None
            }
            _ => {
                self.saw_array |= matches!(expr.kind, ExprKind::Array(..));
                // An implied DO has its own counter, and is visited before what it repeats.
                let mut counters = Vec::new();
                expr.walk(&mut |part| {
                    if let ExprKind::ImpliedDo(_, range) = &part.kind {
                        counters.push((range.variable.name().cloned(), part.span));
                    }
                    let is_counter =
                        counters.iter().any(|(own, scope)| own.as_ref() == part.name() && scope.contains(part.span));
                    if let Some((variable, _)) = part
                        .name()
                        .filter(|name| !is_counter && self.lowering.lookup(name).is_some())
                        .and_then(|name| self.variable(name, part.span))
                    {
                        self.record.access((variable, part.span), Vec::new(), Mode::Read, part.span);
                    }
                });
                None
            }
        };
        value.or_else(|| self.record.atom(self.lowering.spelling(expr), first))
    }
}

/// The operator and the other operands, if `value` combines the variable with them.
fn combination<'a>(name: &Name, value: &'a Expr) -> Option<(&'static str, Vec<&'a Expr>)> {
    let is_own = |expr: &Expr| expr.name() == Some(name);
    let known = |spelling: &str, among: &'static str| {
        among.split(' ').find(|it| *it == if spelling == "-" { "+" } else { spelling })
    };
    match &value.kind {
        ExprKind::Binary(spelling, left, right) => {
            let operator = known(spelling, "+ * .and. .or. .eqv. .neqv.")?;
            match () {
                () if is_own(left) => Some((operator, vec![right])),
                () if is_own(right) && &**spelling != "-" => Some((operator, vec![left])),
                () => combination(name, left)
                    .filter(|inner| inner.0 == operator)
                    .map(|inner| (operator, [inner.1, vec![right]].concat())),
            }
        }
        ExprKind::Apply(callee, args) if args.iter().filter(|arg| is_own(&arg.value)).count() == 1 => {
            let others = args.iter().map(|arg| &arg.value).filter(|arg| !is_own(arg));
            Some((known(callee.name()?, "max min iand ior ieor")?, others.collect()))
        }
        _ => None,
    }
}

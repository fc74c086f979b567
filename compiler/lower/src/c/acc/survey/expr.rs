//! What C expressions read and write, and the reductions among them.

use ompc_dependence::*;
use ompc_ir::MathFn;
use ompc_parse::Name;
use ompc_parse::c::ast::{Expr, ExprKind, Operand, Stmt, StmtKind};
use ompc_source::Span;

use super::{Place, Surveyor, is_wide_integer, number_of};
use crate::c::Symbol;
use crate::c::expr::find_member;
use crate::c::operators::common_type;
use crate::c::types::{Kind, Ty};

impl<'a> Surveyor<'_, 'a> {
    fn spelling(&self, expr: &Expr) -> String {
        self.lowering.spelling(expr)
    }

    /// Records a statement that combines a scalar with something, as a reduction may.
    pub(super) fn update(&mut self, expr: &'a Expr) -> Option<()> {
        let (target, operator, operands) = match &expr.kind {
            ExprKind::Prefix("++" | "--", target) | ExprKind::Postfix(_, target) => (target, "+", Vec::new()),
            ExprKind::Assign(Some(operator), target, value) => (target, *operator, vec![&**value]),
            ExprKind::Assign(None, target, value) => {
                let (operator, operands) = self.combination(target.name()?, value)?;
                (target, operator, operands)
            }
            _ => return None,
        };
        self.reduce(target, operator, &operands, expr.span)
    }

    /// The operator and the other operands, if `value` combines the variable with them.
    fn combination(&self, name: &Name, value: &'a Expr) -> Option<(&'static str, Vec<&'a Expr>)> {
        let is_own = |expr: &Expr| expr.name() == Some(name);
        let family = |operator: &'static str| if operator == "-" { "+" } else { operator };
        match &value.kind {
            ExprKind::Binary(operator, own, other) if is_own(own) => Some((family(operator), vec![other])),
            ExprKind::Binary(operator, other, own) if is_own(own) && *operator != "-" => Some((operator, vec![other])),
            ExprKind::Binary(operator, left, other) => {
                let (inner, others) = self.combination(name, left).filter(|(inner, _)| *inner == family(operator))?;
                Some((inner, [others, vec![other]].concat()))
            }
            ExprKind::Call(callee, args)
                if let [a, b] = &args[..]
                    && is_own(a) != is_own(b) =>
            {
                let operator = ["max", "min"].into_iter().find(|it| {
                    callee.name().is_some_and(|name| match self.lowering.is_cxx() {
                        true => self.lowering.library_word(name).is_some_and(|word| word.trim_matches('f') == *it),
                        false => name.trim_matches('f') == *it && name.starts_with('f'),
                    })
                })?;
                Some((operator, vec![if is_own(a) { b } else { a }]))
            }
            ExprKind::Conditional(test, Some(then), otherwise) if is_own(then) != is_own(otherwise) => {
                let (other, operator) = (if is_own(then) { otherwise } else { then }, ["max", "min"]);
                Some((operator[usize::from(self.exceeds(test, other, name)? == is_own(then))], vec![other]))
            }
            _ => None,
        }
    }

    /// Whether `test` holds where `other` is greater than the variable, if it compares the two.
    fn exceeds(&self, test: &Expr, other: &Expr, name: &Name) -> Option<bool> {
        let ExprKind::Binary(relation @ ("<" | "<=" | ">" | ">="), left, right) = &test.kind else { return None };
        let (own, compared) = if right.name() == Some(name) { (right, left) } else { (left, right) };
        (own.name() == Some(name) && self.spelling(compared) == self.spelling(other))
            .then(|| relation.starts_with('>') == (right.name() == Some(name)))
    }

    /// Records `if (x > most) most = x;`
    pub(super) fn extreme(&mut self, test: &'a Expr, then: &'a Stmt) -> Option<()> {
        let StmtKind::Expr(Expr { kind: ExprKind::Assign(None, target, value), span }) = &then.unbraced().kind else {
            return None;
        };
        let operator = if self.exceeds(test, value, target.name()?)? { "max" } else { "min" };
        self.reduce(target, operator, &[value], *span)
    }

    fn reduce(&mut self, target: &'a Expr, operator: &'static str, operands: &[&'a Expr], span: Span) -> Option<()> {
        let (id, ty) = self.variable(target.name()?)?;
        let operator = if operator == "-" { "+" } else { operator };
        let is_logical = matches!(operator, "&&" | "||");
        let is_exact = ty.is_arithmetic() && !ty.is_integer()
            || is_wide_integer(&ty) && operands.iter().all(|it| self.is_integer(it));
        if !(is_exact && matches!(operator, "+" | "*" | "&" | "|" | "^" | "max" | "min")
            || is_logical && ty.is_integer())
        {
            return None;
        }
        // The least signed value, which a private copy starts from, is a large one to an unsigned comparison.
        let is_compared_unsigned =
            |it: &&'a Expr| self.lowering.type_of(it).is_ok_and(|it| !common_type(&ty, &it).is_signed());
        if matches!(operator, "max" | "min") && ty.is_signed() && operands.iter().any(is_compared_unsigned) {
            return None;
        }
        let effects = self.captured(|this| operands.iter().for_each(|operand| _ = this.value(operand)));
        // How often an operand of `&&` is evaluated depends on the order.
        let is_conditional = is_logical || matches!(operator, "max" | "min");
        if is_conditional && accesses(&effects).iter().any(|access| access.writes()) {
            return None;
        }
        self.record.block.extend(effects);
        self.record.access((id, target.span), Vec::new(), Mode::Update(operator), span);
        Some(())
    }

    fn element(&mut self, base: &'a Expr, index: Option<Polynomial>) -> Option<Place> {
        if let ExprKind::Binary("+", pointer, distance) = &base.kind {
            let distance = self.value(distance);
            return self.element(pointer, index.zip(distance).and_then(|(a, b)| a.with("+", &b)));
        }
        let place = self.place(base)?;
        self.subscripted(place, index, base.span)
    }

    fn subscripted(&mut self, place: Place, index: Option<Polynomial>, span: Span) -> Option<Place> {
        let Place { root, mut path, ty } = place;
        let ty = match ty.kind() {
            Kind::Array(element, _) => element.clone(),
            Kind::Pointer(element) => {
                let is_incoming = self.incoming.contains(&root.0) && path.is_empty();
                self.record.access(root, path.clone(), Mode::Read, span);
                path.push(Step::Follow(match () {
                    () if ty.is_restrict => Pointer::Restricted,
                    () if is_incoming => Pointer::Incoming,
                    () => Pointer::Any,
                }));
                element.clone()
            }
            _ => return self.opaque(span),
        };
        path.push(Step::Index(index));
        Some(Place { root, path, ty })
    }

    fn opaque<T>(&mut self, span: Span) -> Option<T> {
        self.unreadable(span);
        None
    }

    fn place(&mut self, expr: &'a Expr) -> Option<Place> {
        match &expr.kind {
            ExprKind::Name(name) if let Some((id, ty)) = self.variable(name) => {
                Some(Place { root: (id, expr.span), path: Vec::new(), ty })
            }
            ExprKind::Index(base, index) => {
                let index = self.value(index);
                self.element(base, index)
            }
            ExprKind::Prefix("*", pointer) => self.element(pointer, Some(0.into())),
            ExprKind::Generic(subject, choices)
                if let Ok(choice) = self.lowering.dry_run(|it| it.generic_choice(subject, choices)) =>
            {
                self.place(choice)
            }
            ExprKind::Member { base, name, arrow } => {
                let mut owner = if *arrow { self.element(base, Some(0.into())) } else { self.place(base) }?;
                let Ok(member) = find_member(&owner.ty, name, expr.span) else { return self.opaque(expr.span) };
                let Kind::Record(record) = owner.ty.kind() else { return self.opaque(expr.span) };
                let is_own =
                    record.layout(expr.span).is_ok_and(|it| it.members.iter().any(|it| it.name.as_ref() == Some(name)));
                let is_apart = is_own && !record.is_union && member.bits.is_none();
                owner.path.push(Step::Member(if is_apart { name.to_string() } else { String::new() }));
                Some(Place { ty: member.ty, ..owner })
            }
            ExprKind::Prefix(part @ ("__real__" | "__imag__"), whole) => {
                let mut place = self.place(whole)?;
                place.path.push(Step::Member(part.to_string()));
                Some(place)
            }
            ExprKind::Name(_) => self.opaque(expr.span),
            _ => {
                self.value(expr);
                self.bind_scalars(expr);
                self.opaque(expr.span)
            }
        }
    }

    /// Records that a C++ reference to `expr` may change whichever scalar variables it can stand for.
    pub(super) fn bind_scalars(&mut self, expr: &'a Expr) {
        match &expr.kind {
            _ if !self.lowering.is_cxx() => {}
            ExprKind::Conditional(_, then, otherwise) => {
                then.iter().chain([otherwise]).for_each(|arm| self.bind_scalars(arm))
            }
            ExprKind::Binary(",", _, inner) | ExprKind::Cast(_, inner) => self.bind_scalars(inner),
            ExprKind::Name(name) if self.variable(name).is_some_and(|(_, ty)| ty.is_arithmetic() && !ty.is_const) => {
                let place = self.place(expr);
                self.address(place, expr.span);
            }
            _ => {}
        }
    }

    fn address(&mut self, place: Option<Place>, span: Span) {
        let Some(Place { root, path, .. }) = place else { return };
        if !path.iter().any(|step| matches!(step, Step::Follow(_))) {
            self.let_escape(root.0);
            self.record.access(root, path, Mode::ReadWrite, span);
            self.record.mark_last_as_passed();
        }
    }

    fn write(&mut self, target: &'a Expr, mode: impl FnOnce(&mut Self, &Ty) -> Mode) {
        if let Some(Place { root, path, ty }) = self.place(target) {
            let mode = mode(self, &ty);
            self.record.typed_access(root, path, number_of(&ty), mode, target.span);
        }
    }

    /// A function may write where a pointer that it gets leads.
    fn hand_over(&mut self, arg: &'a Expr) {
        let is_writable = |ty: Ty| matches!(ty.kind(), Kind::Pointer(it) if it.is_arithmetic() && !it.is_const);
        let is_place = matches!(arg.kind, ExprKind::Name(_) | ExprKind::Member { .. } | ExprKind::Index(..));
        if !is_place || self.lowering.may_call_operator(arg) || !self.lowering.type_of(arg).is_ok_and(is_writable) {
            self.value(arg);
            return;
        }
        match self.place(arg) {
            Some(pointer) if matches!(pointer.ty.kind(), Kind::Pointer(_)) => {
                if let Some(Place { root, path, ty }) = self.subscripted(pointer, Some(0.into()), arg.span) {
                    self.record.typed_access(root, path, number_of(&ty), Mode::ReadWrite, arg.span);
                }
            }
            array => self.address(array, arg.span),
        }
    }

    /// Records the expression, and gives its value as an integer if that can be followed.
    pub(super) fn value(&mut self, expr: &'a Expr) -> Option<Polynomial> {
        use ExprKind::*;
        let first = self.record.block.len();
        if self.lowering.may_call_operator(expr) {
            self.unreadable(expr.span);
        }
        let value = match &expr.kind {
            Name(name) if self.variable(name).is_none() => match self.lowering.lookup(name) {
                Some(Symbol::Enumerator(value, _)) => Some((*value).into()),
                Some(Symbol::Function) => None,
                _ => self.opaque(expr.span),
            },
            Name(_) | Index(..) | Prefix("*", _) | Member { .. } => match self.place(expr)? {
                place if matches!(place.ty.kind(), Kind::Array(..)) => {
                    self.address(Some(place), expr.span);
                    return None;
                }
                Place { root, path, ty } => {
                    let value = (path.is_empty() && ty.is_integer()).then(|| Atom::Variable(root.0).into());
                    self.record.typed_access(root, path, number_of(&ty), Mode::Read, expr.span);
                    value
                }
            },
            Number(_) | Character(_) => self.lowering.constant_integer(expr).ok().map(Polynomial::from),
            SizeOf(operand) if let Operand::Type(name) = &**operand => {
                self.lengths(&name.declarator);
                None
            }

            String(_) | SizeOf(_) | AlignOf(_) | OffsetOf(..) | TypesCompatible(..) => None,
            CompoundLiteral(name, initializer) => {
                self.lengths(&name.declarator);
                self.initializer(initializer, &Ty::void());
                // A C++ constructor may keep references.
                return self.lowering.may_construct(expr).then(|| self.opaque(expr.span))?;
            }
            Generic(subject, choices) => match self.lowering.dry_run(|it| it.generic_choice(subject, choices)) {
                Ok(choice) => return self.value(choice),
                Err(_) => self.opaque(expr.span),
            },
            Prefix("&", operand) => {
                let place = self.place(operand);
                self.address(place, expr.span);
                return None;
            }
            Prefix("++" | "--", target) | Postfix(_, target) => {
                self.write(target, |_, _| Mode::ReadWrite);
                return None;
            }
            Prefix("-", operand) => self.value(operand).and_then(|value| value.with("*", &(-1).into())),
            Prefix(_, operand) => self.value(operand).and(None),
            Cast(name, operand) => {
                self.lengths(&name.declarator);
                let keeps =
                    self.lowering.type_of(expr).is_ok_and(|ty| is_wide_integer(&ty)) && self.is_integer(operand);
                self.value(operand).filter(|_| keeps)
            }
            Binary("&&" | "||", left, right) => {
                self.value(left);
                self.perhaps(|this| _ = this.value(right));
                None
            }
            Binary(operator, left, right) => {
                let operands = self.value(left).zip(self.value(right)).filter(|_| matches!(*operator, "+" | "-" | "*"));
                operands.and_then(|(left, right)| left.with(operator, &right))
            }
            Assign(operator, target, source) => {
                let value = self.value(source);
                self.write(target, |this, ty| match operator {
                    None => Mode::Write(value.filter(|_| is_wide_integer(ty) && this.is_integer(source))),
                    Some(_) => Mode::ReadWrite,
                });
                return None;
            }
            Conditional(test, then, otherwise) => {
                self.value(test);
                then.iter().chain([otherwise]).for_each(|arm| self.perhaps(|this| _ = this.value(arm)));
                None
            }
            Call(callee, args) => {
                let is_pure = callee.name().is_some_and(|name| self.is_mathematical(name));
                for (index, arg) in args.iter().enumerate() {
                    if !is_pure && self.lowering.may_change_argument(callee, index, arg) {
                        let place = self.place(arg);
                        self.address(place, arg.span);
                    } else if is_pure {
                        self.value(arg);
                    } else {
                        self.hand_over(arg);
                    }
                }
                if !is_pure {
                    self.value(callee);
                    self.record.block.push(Node::Opaque(expr.span));
                }
                None
            }
            Statements(body) => {
                self.scoped(|this| body.iter().for_each(|stmt| this.effects(stmt)));
                self.opaque(expr.span)
            }
            _ => self.opaque(expr.span),
        };
        value.or_else(|| self.record.atom(self.spelling(expr), first))
    }

    fn is_mathematical(&self, name: &Name) -> bool {
        const OTHERS: &str = "abs labs llabs fmin fmax isnan isinf isfinite cabs creal cimag conj lround lrint";
        if self.lowering.is_cxx() && self.lowering.library_word(name).is_some_and(|word| matches!(word, "min" | "max"))
        {
            return true;
        }
        let Some(name) = (if self.lowering.is_cxx() { self.lowering.library_word(name) } else { Some(&**name) }) else {
            return false;
        };
        let plain = name.strip_prefix("__builtin_").unwrap_or(name);
        let is_known = |stem: &str| MathFn::from_name(stem).is_some() || OTHERS.split(' ').any(|other| other == stem);
        let is_users = self.lowering.functions.get(name).is_some_and(|function| function.definition.is_some());
        !is_users && (is_known(plain) || plain.strip_suffix('f').is_some_and(is_known))
    }
}

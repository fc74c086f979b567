//! Statements of device code.

use ompc_ir::{self as ir, ExprId, Label, Type};
use ompc_parse::Name;
use ompc_parse::directive::ClauseKind;
use ompc_parse::fortran::ast::{
    Concurrent, Detail, Expr, ExprKind, LoopControl, LoopRange, Specification, Stmt, StmtKind,
};
use ompc_source::{Fault, Span};

use super::scope::{Role, ScopeId};
use super::types::Ty;
use super::{Frame, Lowering, Object, Repr, Value};
use crate::Result;
use crate::omp::{Frontend, Link, lower_construct};

pub struct OpenConstruct {
    pub name: Option<Name>,
    /// Only loops have one.
    pub cycle: Option<Label>,
    /// A loop that OpenMP shares out has none.
    pub exit: Option<Label>,
    /// A BLOCK's variables, which end however it is left.
    pub locals: Vec<Object>,
}

impl<'a> Lowering<'_, 'a> {
    pub fn block(&mut self, block: &'a [Stmt]) -> Result<()> {
        block.iter().try_for_each(|stmt| self.statement(stmt))
    }

    pub fn label(&mut self, number: u32) -> Label {
        *self.function.labels.entry(number).or_insert_with(|| self.cx.b.label())
    }

    pub fn statement(&mut self, stmt: &'a Stmt) -> Result<()> {
        let b = self.b();
        if let Some(number) = stmt.label {
            let label = self.label(number);
            if b.is_placed(label) {
                return Err(Fault::invalid(stmt.span, format!("the label {number} is defined twice")));
            }
            b.place(label);
        }
        if !matches!(
            stmt.kind,
            StmtKind::Specification(_) | StmtKind::Continue | StmtKind::Block(_) | StmtKind::Directive(..)
        ) {
            b.extend(self.cx.unit.line(stmt.span));
        }
        let is_loop = matches!(stmt.kind, StmtKind::Do(..));
        let (cycle, exit) = (is_loop.then(|| b.label()), (is_loop || stmt.name.is_some()).then(|| b.label()));
        self.function.constructs.push(OpenConstruct { name: stmt.name.clone(), cycle, exit, locals: Vec::new() });
        let result = b.scope(|| self.statement_kind(stmt, cycle.zip(exit)));
        self.function.constructs.pop();
        exit.into_iter().for_each(|exit| b.place(exit));
        // What came from a module file has no place of its own.
        result.map_err(|fault| if fault.span == Span::default() { Fault { span: stmt.span, ..fault } } else { fault })
    }

    fn statement_kind(&mut self, stmt: &'a Stmt, loop_labels: Option<(Label, Label)>) -> Result<()> {
        let (b, span) = (self.b(), stmt.span);
        match &stmt.kind {
            StmtKind::Specification(Specification::Unparsed { fault, .. }) | StmtKind::HostOnly { fault, .. } => {
                return Err(fault.clone());
            }
            StmtKind::Specification(_) | StmtKind::Continue => {}
            StmtKind::Assign(target, _) if self.defines_statement_function(target) => {}
            StmtKind::Assign(target, value) => {
                self.value(value).and_then(|value| self.assignment(target, value, None))?
            }
            StmtKind::PointerAssign(pointer, target) => self.pointer_assignment(pointer, target)?,
            StmtKind::If(arms) => self.if_arms(arms)?,
            StmtKind::Where(arms) => self.where_construct(arms, None, span)?,
            StmtKind::Forall(ranges, mask, body) => self.forall(&[], ranges, mask.as_ref(), body)?,
            StmtKind::Do(control, body) => {
                loop_labels.map_or(Ok(()), |labels| self.do_loop(control, body, labels, span))?
            }
            StmtKind::Select(subject, cases) => {
                let subject = self.value(subject).and_then(|value| self.kept(&value, span))?;
                self.select_cases(
                    &subject,
                    cases,
                    cases.iter().find(|(values, _)| values.is_empty()).map_or(&[], |(_, body)| body),
                )?;
            }
            StmtKind::Associate(pairs, body) => self.associate_construct(pairs, body, span)?,
            StmtKind::Block(body) => self.block_construct(body, span)?,
            StmtKind::Call(callee, args) => drop(self.reference(callee, args, false, span)?),
            StmtKind::Goto(number) => b.goto(self.label(*number), span),
            StmtKind::ComputedGoto(numbers, index) => {
                self.integer(index).map(|index| self.goto_nth(numbers, index, span))?
            }
            StmtKind::ArithmeticIf(value, [negative, zero, positive]) => {
                let value = b.keep(self.value(value).and_then(|value| self.number(&value, span))?);
                b.goto_if(b.lt(value, b.number(value, 0)), self.label(*negative), span);
                b.goto_if(b.eq(value, b.number(value, 0)), self.label(*zero), span);
                b.goto(self.label(*positive), span);
            }
            StmtKind::Cycle(name) | StmtKind::Exit(name) => {
                let is_meant =
                    |open: &OpenConstruct| if name.is_some() { open.name == *name } else { open.cycle.is_some() };
                let depth = self.function.constructs.iter().rposition(is_meant);
                self.leave_constructs(depth.unwrap_or(0), span)?;
                let open = depth.map(|depth| &self.function.constructs[depth]);
                let target =
                    open.and_then(|open| if matches!(stmt.kind, StmtKind::Cycle(_)) { open.cycle } else { open.exit });
                b.goto(target.ok_or_else(|| Fault::invalid(span, "this jumps out of an OpenMP construct"))?, span);
            }
            StmtKind::Return(alternate) => {
                let (exit, chosen) = self
                    .function
                    .exit
                    .ok_or_else(|| Fault::invalid(span, "RETURN cannot leave an OpenMP construct"))?;
                if let (Some(alternate), Some(chosen)) = (alternate, chosen) {
                    b.set(chosen, b.signed(Type::I32, self.integer(alternate)?));
                }
                self.leave_constructs(0, span)?;
                b.goto(exit, span);
            }
            StmtKind::Stop { is_error, code } => self.stop(*is_error, code.as_ref(), span)?,
            StmtKind::Write(write) => self.write(write, span)?,
            StmtKind::Allocate(args) => self.allocate_statement(args)?,
            StmtKind::Deallocate(args) => self.deallocate_statement(args)?,
            StmtKind::Nullify(args) => {
                let null = Value { ty: Ty::Address, repr: Repr::Null };
                args.iter().try_for_each(|arg| {
                    self.object(&arg.value).and_then(|pointer| self.associate(&pointer, &null, span))
                })?;
            }
            StmtKind::Directive(construct) => match &construct.detail {
                Some(Detail::Choices(choices)) => self.metadirective(choices, construct.body.as_deref(), span)?,
                Some(_) => {}
                None => lower_construct(self, &construct.directive, construct.body.as_deref())?,
            },
        }
        Ok(())
    }

    /// Frees what the open constructs from `depth` on hold.
    fn leave_constructs(&mut self, depth: usize, span: Span) -> Result<()> {
        let locals: Vec<_> = self.function.constructs[depth..].iter().flat_map(|open| open.locals.clone()).collect();
        locals.iter().try_for_each(|object| self.release(object, span))
    }

    pub fn defines_statement_function(&self, target: &Expr) -> bool {
        target
            .root()
            .and_then(|name| self.lookup(name))
            .is_some_and(|id| matches!(self.entities[id].role, Role::StatementFunction(..)))
    }

    /// Falls through if `index`, an `I64`, picks none.
    pub fn goto_nth(&mut self, numbers: &[u32], index: ExprId, span: Span) {
        let (b, default) = (self.b(), self.cx.b.label());
        let cases: Vec<_> = (1..).zip(numbers).map(|(value, &number)| (value, self.label(number))).collect();
        cases.iter().for_each(|&(_, label)| b.note_jump(label, span));
        b.emit(ir::Stmt::Switch { value: index, cases, default });
        b.place(default);
    }

    fn if_arms(&mut self, arms: &'a [(Option<Expr>, Vec<Stmt>)]) -> Result<()> {
        let b = self.b();
        match arms {
            [(Some(condition), body), rest @ ..] => {
                let (test, then) = (self.condition(condition)?, b.block(|| self.block(body))?);
                b.branch(test, then, b.block(|| self.if_arms(rest))?);
                Ok(())
            }
            [(None, body), ..] => self.block(body),
            [] => Ok(()),
        }
    }

    fn select_cases(
        &mut self,
        subject: &Value,
        cases: &'a [(Vec<Expr>, Vec<Stmt>)],
        default: &'a [Stmt],
    ) -> Result<()> {
        let (b, Some(((values, body), rest))) = (self.b(), cases.split_first()) else { return self.block(default) };
        if values.is_empty() {
            return self.select_cases(subject, rest, default);
        }
        let mut test = |operator: &str, bound: Option<&'a Expr>| {
            let Some(bound) = bound else { return Ok(b.truth(true)) };
            let value = self.value(bound)?;
            self.binary(operator, subject, &value, bound.span).and_then(|holds| self.truth(&holds, bound.span))
        };
        let mut matches = b.truth(false);
        for value in values {
            matches = b.or(
                matches,
                match &value.kind {
                    ExprKind::Range(low, high, _) => b.and(test(">=", low.as_deref())?, test("<=", high.as_deref())?),
                    _ => test(if matches!(subject.ty, Ty::Logical(_)) { ".eqv." } else { "==" }, Some(value))?,
                },
            );
        }
        b.branch(matches, b.block(|| self.block(body))?, b.block(|| self.select_cases(subject, rest, default))?);
        Ok(())
    }

    fn do_loop(
        &mut self,
        control: &'a LoopControl,
        body: &'a [Stmt],
        (cycle, exit): (Label, Label),
        span: Span,
    ) -> Result<()> {
        let b = self.b();
        let iteration = |this: &mut Self| this.block(body).map(|()| b.place_if_used(cycle));
        match control {
            LoopControl::Counted(range) => return self.counted_loop(range, exit, &iteration),
            LoopControl::Concurrent(header) => {
                return self.each_in_ranges(&header.ranges, &mut |this| {
                    let holds = header.mask.as_ref().map_or(Ok(b.truth(true)), |mask| this.condition(mask))?;
                    b.when(holds, || this.with_locals(header, &iteration))
                });
            }
            _ => {}
        }
        b.emit(ir::Stmt::Loop(b.block(|| {
            if let LoopControl::While(condition) = control {
                b.scope(|| self.condition(condition).map(|holds| b.goto_if(b.not(holds), exit, span)))?;
            }
            iteration(self)
        })?));
        Ok(())
    }

    /// Gives an iteration of DO CONCURRENT its own variables.
    fn with_locals(&mut self, header: &'a Concurrent, iteration: &dyn Fn(&mut Self) -> Result<()>) -> Result<()> {
        let b = self.b();
        let lower = |this: &mut Self| {
            for clause in &header.locality {
                let link = match clause.kind {
                    ClauseKind::Private => Link::None,
                    ClauseKind::Firstprivate => Link::Value,
                    _ => continue,
                };
                clause
                    .items
                    .iter()
                    .try_for_each(|item| this.private_item(item, link).map(|own| b.extend(own.copy_in)))?;
            }
            iteration(this)
        };
        if header.locality.is_empty() { iteration(self) } else { b.scope(|| Frontend::in_scope(self, lower)) }
    }

    fn counted_loop(
        &mut self,
        range: &'a LoopRange,
        exit: Label,
        iteration: &dyn Fn(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let (b, variable, span) = (self.b(), self.object(&range.variable)?, range.variable.span);
        let (Ty::Integer(ty) | Ty::Real(ty)) = variable.ty else { return Err(variable.ty.refusal(span)) };
        let mut bound = |expr: &'a Expr| {
            self.value(expr)
                .and_then(|value| self.number(&self.convert(&value, &variable.ty, span)?, span))
                .map(|value| b.keep(value))
        };
        let (first, last) = (bound(&range.first)?, bound(&range.last)?);
        let step = range.step.as_ref().map_or(Ok(b.number(first, 1)), bound)?;
        let current = b.load(ty, variable.address);
        // With a step of known sign, the variable itself can be tested, as a C loop would.
        let remaining = b.as_int(step).is_none().then(|| b.temporary(Type::I64));
        let is_done = match remaining {
            Some(remaining) if ty.is_float() => {
                b.set(remaining, b.signed(Type::I64, b.div(b.add(b.sub(last, first), step), step)));
                b.le(b.get(remaining), b.i64(0))
            }
            Some(remaining) => {
                let [first, last, step] = [first, last, step].map(|value| b.signed(Type::I64, value));
                b.set(remaining, self.trip_count(first, last, step));
                b.le(b.get(remaining), b.i64(0))
            }
            None if b.as_int(step) > Some(0) => b.lt(last, current),
            None => b.lt(current, last),
        };
        b.store(variable.address, first);
        b.emit(ir::Stmt::Loop(b.block(|| {
            b.goto_if(is_done, exit, span);
            iteration(self)?;
            b.store(variable.address, b.add(current, step));
            remaining.into_iter().for_each(|remaining| b.set(remaining, b.sub(b.get(remaining), b.i64(1))));
            Ok(())
        })?));
        Ok(())
    }

    pub fn associate_scope(&mut self, pairs: &'a [(Name, Expr)]) -> ScopeId {
        let scope = self.construct_scope();
        pairs.iter().for_each(|(name, selector)| {
            self.local_entity(scope, name, selector.span).role = Role::Associate(selector)
        });
        scope
    }

    fn associate_construct(&mut self, pairs: &'a [(Name, Expr)], body: &'a [Stmt], span: Span) -> Result<()> {
        let (scope, mut frame) = (self.associate_scope(pairs), Frame::default());
        for (name, selector) in pairs {
            let object = self.value(selector).and_then(|value| self.in_memory(&value, span))?;
            let mut object = self.fixed(&object);
            object.origin.iter_mut().for_each(|origin| origin.pattern += &format!("=>{name}"));
            frame.objects.insert(self.scopes[scope].names[name], object.into());
        }
        self.within(scope, |this| this.framed(frame, |this| this.block(body)))
    }

    fn block_construct(&mut self, body: &'a [Stmt], span: Span) -> Result<()> {
        let scope = self.construct_scope();
        self.gather(scope, body);
        self.function.own_scopes.push(scope);
        self.within(scope, |this| {
            this.framed(Frame::default(), |this| {
                let locals = this.instantiate(scope, &[body])?;
                this.function.constructs.last_mut().into_iter().for_each(|open| open.locals = locals.clone());
                this.block_then_release(body, &locals, span)
            })
        })
    }

    /// A jump to a label outside `body` releases `locals` on its way.
    fn block_then_release(&mut self, body: &'a [Stmt], locals: &[Object], span: Span) -> Result<()> {
        let (b, release) = (self.b(), |this: &mut Self| locals.iter().try_for_each(|it| this.release(it, span)));
        if b.block(|| release(self))?.is_empty() {
            return self.block(body);
        }
        let outer = std::mem::take(&mut self.function.labels);
        let lowered = self.block(body);
        let inner = std::mem::replace(&mut self.function.labels, outer);
        lowered?;
        let mut exits: Vec<_> = inner.into_iter().filter(|&(_, label)| !b.is_placed(label)).collect();
        exits.sort_by_key(|&(number, _)| number);
        let end = b.label();
        for (number, exit) in exits {
            b.goto(end, span);
            b.place(exit);
            release(self)?;
            b.goto(self.label(number), span);
        }
        b.place_if_used(end);
        release(self)
    }
}

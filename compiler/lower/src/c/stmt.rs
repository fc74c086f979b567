//! Statements of device code.

use ompc_ir::{self as ir, CompareOp, Label};
use ompc_parse::Name;
use ompc_parse::c::ast::{Detail, Directive, Expr, ExprKind, Stmt, StmtKind};
use ompc_parse::directive::{ClauseKind, Leaf};
use ompc_source::{Fault, Span};

use super::cxx::Use;
use super::types::Ty;
use super::{Lowering, Place, Repr};
use crate::Result;
use crate::omp::lower_construct;

pub struct Switch {
    ty: Ty,
    /// First value, last value and label.
    cases: Vec<(ir::ExprId, ir::ExprId, Label)>,
    default: Option<Label>,
}

impl<'a> Lowering<'_, 'a> {
    pub fn statement(&mut self, stmt: &'a Stmt) -> Result<()> {
        let (b, span) = (self.b(), stmt.span);
        if !matches!(stmt.kind, StmtKind::Empty | StmtKind::Block(_) | StmtKind::Directive(..)) {
            b.extend(self.cx.unit.line(span));
        }
        match &stmt.kind {
            StmtKind::Empty => {}
            StmtKind::Expr(expr) => self.discard(expr)?,
            StmtKind::Declaration(declaration) => self.declaration(declaration)?,
            StmtKind::Block(body) => self.block(body)?,
            StmtKind::If(condition, then, otherwise) => {
                let (test, then) = (self.truth(condition)?, b.block(|| self.statement(then))?);
                b.branch(test, then, b.block(|| otherwise.iter().try_for_each(|stmt| self.statement(stmt)))?);
            }
            StmtKind::While(condition, body) => self.repeat(Some(condition), body, None, None)?,
            StmtKind::DoWhile(body, condition) => self.repeat(None, body, None, Some(condition))?,
            StmtKind::For(parts) => self.scoped(|this| {
                this.statement(&parts.init)?;
                this.repeat(parts.condition.as_ref(), &parts.body, parts.step.as_ref(), None)
            })?,
            StmtKind::Switch(subject, body) => self.switch(subject, body)?,
            StmtKind::Case(first, last, body) => {
                self.case(Some((first, last.as_ref().unwrap_or(first))), span)?;
                self.statement(body)?;
            }
            StmtKind::Default(body) => {
                self.case(None, span)?;
                self.statement(body)?;
            }
            StmtKind::Labelled(name, body) => {
                let label = self.named_label(name);
                if b.is_placed(label) {
                    return Err(Fault::invalid(span, format!("the label `{name}` is defined twice")));
                }
                b.place(label);
                self.statement(body)?;
            }
            StmtKind::Goto(name) => b.goto(self.named_label(name), span),
            StmtKind::Break | StmtKind::Continue => {
                let targets =
                    if matches!(stmt.kind, StmtKind::Break) { &self.jumps.breaks } else { &self.jumps.continues };
                b.goto(
                    *targets.last().ok_or_else(|| Fault::invalid(span, "this jumps out of an OpenMP construct"))?,
                    span,
                );
            }
            StmtKind::Return(value) => self.return_statement(value.as_ref(), span)?,
            StmtKind::Directive(directive, _) if directive.has(Leaf::DeclareReduction) => {
                match self.tree.details.get(&directive.span.start) {
                    Some(Detail::Reduction(declared)) => self.declare_reduction(declared),
                    _ => directive.check()?,
                }
            }
            StmtKind::Directive(directive, body) => {
                self.note_alignments(directive)?;
                lower_construct(self, directive, body.as_deref().map(std::slice::from_ref))?
            }
            StmtKind::Unsupported(what) => return Err(Fault::unsupported(span, format!("{what} in device code"))),
            StmtKind::Unparsed(unparsed) => return Err(unparsed.fault.clone()),
        }
        Ok(())
    }

    pub fn block(&mut self, body: &'a [Stmt]) -> Result<()> {
        self.b().scope(|| self.scoped(|this| (0..body.len()).try_for_each(|index| this.first_of(&body[index..]))))
    }

    /// An `allocate` directive follows the declarations that it is about.
    fn first_of(&mut self, body: &'a [Stmt]) -> Result<()> {
        if let StmtKind::Declaration(declaration) = &body[0].kind {
            let declares = |item: &Expr| declaration.declarators.iter().any(|it| it.name.as_ref() == item.name());
            for stmt in body {
                if let StmtKind::Directive(directive, None) = &stmt.kind
                    && directive.has(Leaf::Allocate)
                    && let Some(align) = directive.value(ClauseKind::Align)
                {
                    self.ask_alignment(directive.items(ClauseKind::Enter).filter(|item| declares(item)), align)?;
                }
            }
        }
        self.statement(&body[0])
    }

    /// Those that the construct's `allocate` clauses ask for its private copies.
    pub fn note_alignments(&mut self, directive: &'a Directive) -> Result<()> {
        for clause in directive.all(ClauseKind::Allocate) {
            if let Some(ExprKind::Call(modifier, args)) = clause.value.as_ref().map(|value| &value.kind)
                && let ([align], Some("align")) = (&args[..], modifier.name().map(|name| &**name))
            {
                self.ask_alignment(clause.items.iter(), align)?;
            }
        }
        Ok(())
    }

    fn ask_alignment(&mut self, items: impl Iterator<Item = &'a Expr>, align: &'a Expr) -> Result<()> {
        for name in items.filter_map(Expr::name) {
            let bytes = u32::try_from(self.constant_integer(align)?).ok().filter(|bytes| bytes.is_power_of_two());
            let bytes = bytes.ok_or_else(|| Fault::invalid(align.span, "an alignment must be a power of two"))?;
            self.alignments.insert(name.clone(), bytes);
        }
        Ok(())
    }

    fn named_label(&mut self, name: &Name) -> Label {
        *self.jumps.named.entry(name.clone()).or_insert_with(|| self.cx.b.label())
    }

    /// One iteration of a loop's body, which `continue` ends.
    pub fn iteration(&mut self, body: &'a Stmt) -> Result<()> {
        let next = self.cx.b.label();
        self.jumps.continues.push(next);
        let result = self.statement(body);
        self.jumps.continues.pop();
        self.cx.b.place_if_used(next);
        result
    }

    fn breakable(&mut self, lower: impl FnOnce(&mut Self, Label) -> Result<()>) -> Result<()> {
        let done = self.cx.b.label();
        self.jumps.breaks.push(done);
        let result = lower(self, done);
        self.jumps.breaks.pop();
        self.cx.b.place(done);
        result
    }

    fn repeat(
        &mut self,
        before: Option<&'a Expr>,
        body: &'a Stmt,
        step: Option<&'a Expr>,
        after: Option<&'a Expr>,
    ) -> Result<()> {
        let b = self.b();
        self.breakable(|this, done| {
            let test = |this: &mut Self, condition: Option<&'a Expr>| {
                condition.map_or(Ok(()), |condition| {
                    this.truth(condition).map(|test| b.goto_if(b.not(test), done, condition.span))
                })
            };
            let body = b.block(|| {
                test(this, before)?;
                this.iteration(body)?;
                step.map(|step| this.value(step)).transpose()?;
                test(this, after)
            })?;
            b.emit(ir::Stmt::Loop(body));
            Ok(())
        })
    }

    fn switch(&mut self, subject: &'a Expr, body: &'a Stmt) -> Result<()> {
        let (b, ty) = (self.b(), self.type_of(subject)?.promoted());
        if !ty.is_integer() {
            return Err(ty.refusal(subject.span));
        }
        let value = b.keep(self.scalar_value(subject, &ty)?);
        self.breakable(|this, done| {
            this.jumps.switches.push(Switch { ty, cases: Vec::new(), default: None });
            let code = b.block(|| this.statement(body));
            let Some(switch) = this.jumps.switches.pop() else { return Ok(()) };
            let mut cases = Vec::new();
            for (first, last, label) in switch.cases {
                b.note_jump(label, subject.span);
                match b.expr(first) {
                    ir::Expr::Const(_, bits) if cases.iter().any(|&(other, _)| other == bits) => {
                        return Err(Fault::invalid(subject.span, "this `switch` has the same case twice"));
                    }
                    ir::Expr::Const(_, bits) if b.expr(last) == b.expr(first) => cases.push((bits, label)),
                    _ => {
                        let from_first = |end| b.binary(ir::BinaryOp::Sub, end, first);
                        b.goto_if(
                            b.compare(CompareOp::LeUnsigned, from_first(value), from_first(last)),
                            label,
                            subject.span,
                        );
                    }
                }
            }
            let default = switch.default.unwrap_or(done);
            b.note_jump(default, subject.span);
            b.emit(ir::Stmt::Switch { value, cases, default });
            b.extend(code?);
            Ok(())
        })
    }

    fn case(&mut self, range: Option<(&'a Expr, &'a Expr)>, span: Span) -> Result<()> {
        let (b, label) = (self.b(), self.cx.b.label());
        let range =
            range.map(|(first, last)| Ok((self.constant_integer(first)?, self.constant_integer(last)?))).transpose()?;
        let switch =
            self.jumps.switches.last_mut().ok_or_else(|| Fault::invalid(span, "this label is not in a `switch`"))?;
        let ty = switch.ty.scalar().unwrap_or(ir::Type::I64);
        match range {
            Some((first, last)) => switch.cases.push((b.int(ty, first), b.int(ty, last), label)),
            None => switch.default = Some(label),
        }
        b.place(label);
        Ok(())
    }

    fn return_statement(&mut self, value: Option<&'a Expr>, span: Span) -> Result<()> {
        let b = self.b();
        let Some((ty, address)) = self.jumps.result.clone().filter(|_| !b.in_construct()) else {
            return Err(Fault::invalid(span, "`return` cannot leave an OpenMP construct"));
        };
        let result = match (value, address, ty.scalar()) {
            (Some(value), ..) if ty.reference.is_some() => {
                Some(self.evaluate(value, Use::Bound).and_then(|result| self.referred_address(result, &ty, span))?)
            }
            (Some(value), _, Some(_)) => {
                let Repr::Scalar(scalar) =
                    self.value_for(value, &ty).and_then(|it| self.convert(it, &ty, value.span))?.repr
                else {
                    return Err(ty.refusal(value.span));
                };
                Some(scalar)
            }
            (None, _, Some(scalar)) => Some(b.push(ir::Expr::Const(scalar, 0))),
            (Some(value), Some(address), None) => self
                .value_for(value, &ty)
                .and_then(|value| self.assign(&Place::new(address, ty), value, span))
                .map(|_| None)?,
            (value, ..) => value.map(|value| self.value(value)).transpose().map(|_| None)?,
        };
        b.emit(ir::Stmt::Return(result));
        Ok(())
    }
}

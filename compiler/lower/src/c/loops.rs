//! OpenMP's canonical loop form.

use ompc_ir::{BinaryOp, CompareOp, ExprId, LoopLevel, Type};
use ompc_parse::Name;
use ompc_parse::c::ast::{self, Expr, ExprKind, Initializer, Stmt, StmtKind};
use ompc_parse::directive::Leaf;
use ompc_source::{Fault, Span};

use super::operators::common_type;
use super::types::Ty;
use super::{Lowering, Repr, Value};
use crate::Result;
use crate::omp::Nest;

pub struct LoopVariable<'a> {
    name: &'a Name,
    /// `None` where the loop declares it.
    pub item: Option<&'a Expr>,
    ty: Ty,
    /// A pointer's first value; its counter is in bytes from there.
    origin: Option<ExprId>,
    span: Span,
}

struct Header<'a> {
    name: &'a Name,
    item: Option<&'a Expr>,
    declaration: Option<&'a ast::Declaration>,
    start: &'a Expr,
    /// With the variable on its left.
    test: &'static str,
    bound: &'a Expr,
    /// `None` for one.
    step: Option<&'a Expr>,
    subtracts: bool,
    body: &'a Stmt,
}

fn not_canonical(span: Span, what: &str) -> Fault {
    Fault::new("loop-form", span, format!("this loop cannot be shared out: {what}"))
        .with_note("OpenMP needs the form `for (i = first; i < bound; i += step)`")
}

/// The loop that `stmt` is, under any braces and loop transformations.
fn as_loop(stmt: &Stmt) -> Option<&ast::For> {
    match &stmt.unbraced().kind {
        StmtKind::For(parts) => Some(parts),
        StmtKind::Directive(directive, Some(body)) if directive.has(Leaf::Unroll) && directive.fault.is_none() => {
            as_loop(body)
        }
        _ => None,
    }
}

fn header(stmt: &Stmt) -> Result<Header<'_>> {
    if let StmtKind::Unparsed(unparsed) = &stmt.unbraced().kind {
        return Err(unparsed.fault.clone());
    }
    let parts =
        as_loop(stmt).ok_or_else(|| Fault::new("loop-form", stmt.span, "expected a `for` loop for the directive"))?;
    let start = match &parts.init.kind {
        StmtKind::Expr(Expr { kind: ExprKind::Assign(None, target, start), .. }) => {
            target.name().map(|name| (name, Some(&**target), None, &**start))
        }
        StmtKind::Declaration(declaration) => match &declaration.declarators[..] {
            [ast::Declarator { name: Some(name), initializer: Some(Initializer::Expr(start)), .. }] => {
                Some((name, None, Some(declaration), start))
            }
            _ => None,
        },
        _ => None,
    };
    let (name, item, declaration, start) =
        start.ok_or_else(|| not_canonical(parts.init.span, "it must set one variable"))?;
    let is_variable = |expr: &Expr| expr.name() == Some(name);
    let (test, bound) = match parts.condition.as_ref().map(|condition| &condition.kind) {
        Some(ExprKind::Binary(test @ ("<" | "<=" | ">" | ">=" | "!="), left, bound)) if is_variable(left) => {
            (*test, bound)
        }
        Some(ExprKind::Binary("<", bound, right)) if is_variable(right) => (">", bound),
        Some(ExprKind::Binary("<=", bound, right)) if is_variable(right) => (">=", bound),
        Some(ExprKind::Binary(">", bound, right)) if is_variable(right) => ("<", bound),
        Some(ExprKind::Binary(">=", bound, right)) if is_variable(right) => ("<=", bound),
        Some(ExprKind::Binary("!=", bound, right)) if is_variable(right) => ("!=", bound),
        _ => {
            return Err(not_canonical(
                parts.condition.as_ref().map_or(stmt.span, |c| c.span),
                &format!("it must compare `{name}` with a bound"),
            ));
        }
    };
    let step = match parts.step.as_ref().map(|step| &step.kind) {
        Some(ExprKind::Prefix(op @ ("++" | "--"), target) | ExprKind::Postfix(op, target)) if is_variable(target) => {
            Some((&op[..1], None))
        }
        Some(ExprKind::Assign(Some(op @ ("+" | "-")), target, step)) if is_variable(target) => {
            Some((*op, Some(&**step)))
        }
        Some(ExprKind::Assign(None, target, sum)) if is_variable(target) => match &sum.kind {
            ExprKind::Binary(op @ ("+" | "-"), left, step) if is_variable(left) => Some((*op, Some(&**step))),
            ExprKind::Binary("+", step, right) if is_variable(right) => Some(("+", Some(&**step))),
            _ => None,
        },
        _ => None,
    };
    let (op, step) = step.ok_or_else(|| {
        not_canonical(parts.step.as_ref().map_or(stmt.span, |s| s.span), &format!("it must add a step to `{name}`"))
    })?;
    Ok(Header { name, item, declaration, start, test, bound, step, subtracts: op == "-", body: &parts.body })
}

impl<'a> Header<'a> {
    fn mentions(&self, names: &[&Name]) -> bool {
        let mut found = false;
        for expr in [self.start, self.bound].into_iter().chain(self.step) {
            expr.walk(&mut |expr| found |= expr.name().is_some_and(|name| names.contains(&name)));
        }
        found
    }
}

impl<'a> Lowering<'_, 'a> {
    pub fn canonical_nest(&mut self, mut stmt: &'a Stmt, depth: usize) -> Result<Nest<LoopVariable<'a>>> {
        let mut nest = Nest { levels: Vec::new(), inner_variables: Vec::new() };
        let mut outer = Vec::new();
        for _ in 0..depth {
            let mut collapses = nest.inner_variables.is_empty();
            if let (StmtKind::Block(body), false) = (&stmt.unbraced().kind, outer.is_empty()) {
                stmt = body.iter().find(|stmt| as_loop(stmt).is_some()).unwrap_or(stmt);
                collapses = false;
            }
            let header = header(stmt)?;
            if header.mentions(&[header.name]) {
                return Err(not_canonical(stmt.span, "its bounds depend on its own variable"));
            }
            let (name, item, span) = (header.name, header.item, stmt.span);
            if collapses && !header.mentions(&outer) {
                let ty = self.loop_variable_type(&header)?;
                let (level, origin) = self.level(&header, &ty, span)?;
                nest.levels.push((LoopVariable { name, item, ty, origin, span }, level));
            } else {
                let item = item.filter(|_| self.lookup(name).is_some());
                nest.inner_variables.push(LoopVariable { name, item, ty: Ty::void(), origin: None, span });
            }
            outer.push(name);
            stmt = header.body;
        }
        Ok(nest)
    }

    fn loop_variable_type(&mut self, header: &Header<'a>) -> Result<Ty> {
        match (header.declaration, header.item) {
            (Some(declaration), _) => self.type_of_declarator(&declaration.specifiers, &declaration.declarators[0]),
            (None, item) => self.type_of(item.unwrap_or(header.start)),
        }
    }

    fn level(&mut self, header: &Header<'a>, ty: &Ty, span: Span) -> Result<(LoopLevel, Option<ExprId>)> {
        let b = self.b();
        if !ty.is_integer() && ty.pointee().is_none() {
            return Err(not_canonical(span, "its variable must be an integer or a pointer"));
        }
        let start = b.keep(self.scalar_value(header.start, ty)?);
        let bound = self.value(header.bound)?;
        let mut step = header.step.map_or(Ok(b.i64(1)), |step| self.integer_value(step))?;
        if let Some(pointee) = ty.pointee() {
            step = b.mul(step, self.size_of(pointee, span)?);
        } else if !bound.ty.is_integer() {
            return Err(not_canonical(header.bound.span, "its bound must be an integer"));
        }
        let counter = if ty.scalar().is_some_and(|scalar| scalar.size() <= 4) { Type::I32 } else { Type::I64 };
        let step = b.keep(b.signed(counter, if header.subtracts { b.neg(step) } else { step }));

        // Both ends are compared in the test's own type; their distance always fits 64 unsigned bits.
        let compared = if ty.is_integer() { common_type(ty, &bound.ty) } else { Ty::size_t() };
        let widen = |value: Value| self.index(self.convert(value, &compared, span)?, span);
        let (first, bound) = (widen(Value::scalar(ty.clone(), start))?, b.keep(widen(bound)?));
        let wide_step = b.signed(Type::I64, step);
        let rises = if header.test == "!=" { b.lt(b.i64(0), wide_step) } else { b.truth(header.test.starts_with('<')) };
        let (mut low, mut high) = (b.select(rises, first, bound), b.select(rises, bound, first));
        // Only `int` and wider signed variables cannot wrap round on their way to the bound.
        let wrapping = ty.scalar().filter(|scalar| ty.is_integer() && (!ty.is_signed() || scalar.size() < 4));
        let wrapping = wrapping.filter(|_| header.test == "!=");
        if let Some(scalar) = wrapping {
            (low, high) = (b.i64(0), b.unsigned(Type::I64, b.unsigned(scalar, b.binary(BinaryOp::Sub, high, low))));
        }
        let inclusive = matches!(header.test, "<=" | ">=");
        let runs = match (compared.is_signed() && wrapping.is_none(), inclusive) {
            (true, true) => CompareOp::Le,
            (true, false) => CompareOp::Lt,
            (false, true) => CompareOp::LeUnsigned,
            (false, false) => CompareOp::LtUnsigned,
        };
        let stride = b.binary(BinaryOp::MaxUnsigned, b.select(rises, wide_step, b.neg(wide_step)), b.i64(1));
        let distance = b.binary(BinaryOp::Sub, b.binary(BinaryOp::Sub, high, low), b.i64((!inclusive).into()));
        let trips = b.binary(BinaryOp::Add, b.binary(BinaryOp::DivUnsigned, distance, stride), b.i64(1));
        let trip_count = b.keep(b.select(b.compare(runs, low, high), trips, b.i64(0)));

        let origin = ty.pointee().map(|_| start);
        let start = if origin.is_some() {
            b.i64(0)
        } else {
            b.signed(counter, self.index(Value::scalar(ty.clone(), start), span)?)
        };
        let signed = origin.is_some() || ty.promoted().is_signed();
        Ok((LoopLevel { variable: b.temporary(counter), signed, start, step, trip_count }, origin))
    }

    pub fn assign_loop_variable(&mut self, variable: &LoopVariable<'a>, counter: ExprId) -> Result<()> {
        let LoopVariable { name, ty, span, .. } = variable;
        let b = self.b();
        let place = match variable.item {
            Some(item) => self.place(item)?,
            None => self.new_variable(name, ty.clone(), None, *span)?,
        };
        let value = variable
            .origin
            .map_or_else(|| b.signed(ty.scalar().unwrap_or(Type::I64), counter), |origin| b.offset(origin, counter));
        self.assign(&place, Value { ty: ty.clone(), repr: Repr::Scalar(value) }, *span).map(drop)
    }

    pub fn nest_body(&mut self, mut stmt: &'a Stmt, depth: usize) -> Result<()> {
        for _ in 0..depth {
            stmt = header(stmt)?.body;
        }
        let breaks = std::mem::take(&mut self.jumps.breaks);
        let result = self.iteration(stmt);
        self.jumps.breaks = breaks;
        result
    }
}

//! Data-sharing clauses: private copies, their first and last values, and reductions.

use ompc_ir::{self as ir, BinaryOp, Block, Combiner, Construct, ExprId, LocalId, Stmt, Type};
use ompc_parse::Name;
use ompc_parse::directive::{Clause, ClauseKind, Directive, Leaf};
use ompc_source::Fault;

use super::construct::Spread;
use super::{Element, Frontend, Link, Private};
use crate::Result;
use crate::build::Builder;
use crate::unit::Unit;

/// What is left to do once the private copies exist.
#[derive(Default)]
pub(super) struct Sharing {
    pub reductions: Vec<ir::Reduction>,
    pub accumulators: Vec<LocalId>,
    pub copy_out: Block,
    /// Whether `copy_out` covers more than loop variables.
    pub needs_last_iteration: bool,
    pub linear: Vec<Linear>,
    pub scan: Option<super::scan::Scan>,
    /// Whether the iterations must run one after another.
    pub in_order: bool,
}

pub(super) struct Linear {
    address: ExprId,
    first: ExprId,
    /// An `I64`; in bytes for a pointer.
    step: ExprId,
}

impl Linear {
    pub fn set(&self, b: &Builder, iteration: ExprId) {
        let distance = b.binary(BinaryOp::Mul, iteration, self.step);
        let value = match b.type_of(self.first) {
            Type::Ptr => b.offset(self.first, distance),
            ty => b.binary(BinaryOp::Add, self.first, b.signed(ty, distance)),
        };
        b.store(self.address, value);
    }
}

pub(super) fn apply<'u, 'a: 'u, F: Frontend<'u, 'a>>(
    f: &mut F,
    directive: &'a Directive<F::Expr>,
    body: F::Body,
    spread: Spread,
    loop_items: &[&'a F::Expr],
) -> Result<Sharing> {
    use ClauseKind::{
        Copyin, Default, Detach, Firstprivate, InReduction, Lastprivate, Linear, Private, Reduction, Shared,
    };
    let b = f.cx().b.clone();
    let is_task = directive.has(Leaf::Task) || directive.has(Leaf::Taskloop);
    let is_team = directive.has(Leaf::Teams) || spread.parallel;
    // One thread alone can accumulate straight into the original.
    let reduces = is_team || spread.workshare || directive.has(Leaf::Sections) || directive.has(Leaf::Scope);
    let named_in = |kind, name: &Name| directive.items(kind).any(|item| F::root_name(item).as_ref() == Some(name));
    let is_loop_variable = |name: &Name| loop_items.iter().any(|item| F::root_name(item).as_ref() == Some(name));
    let mut sharing = Sharing::default();
    let mut settled: Vec<Name> = Vec::new();
    let (mut reads_and_writes, mut calls_initializer) = (false, false);
    for clause in &directive.clauses {
        let in_order = clause.says("conditional") || clause.says("inscan");
        sharing.in_order |= in_order;
        if clause.kind == Copyin || clause.kind == Detach || in_order && spread.distribute {
            return Err(Fault::unsupported(clause.span, format!("`{}` in device code", clause.text)));
        }
        if in_order
            && directive
                .items(Firstprivate)
                .any(|it| clause.items.iter().any(|own| F::root_name(own) == F::root_name(it)))
        {
            return Err(Fault::unsupported(clause.span, format!("`{}` together with `firstprivate`", clause.text)));
        }
        if !matches!(clause.kind, Private | Firstprivate | Lastprivate | Linear | Reduction | InReduction | Shared) {
            continue;
        }
        let step = clause.value.as_ref().map(|step| f.integer(step)).transpose()?;
        for item in &clause.items {
            let name = F::root_name(item).ok_or_else(|| Fault::invalid(F::span(item), "expected a variable"))?;
            let both = named_in(Firstprivate, &name) && named_in(Lastprivate, &name) && !spread.distribute;
            if settled.contains(&name) {
                if both {
                    continue;
                }
                return Err(Fault::invalid(F::span(item), format!("`{name}` is in more than one data-sharing clause")));
            }
            settled.push(name.clone());
            match clause.kind {
                Private => drop(f.privatize(item, Link::None)?),
                Reduction if in_order => {
                    let (private, mut own) = (f.privatize(item, Link::Reduction)?, Sharing::default());
                    let reset = b.block(|| start_reduction(f, clause, item, &private, &mut own))?;
                    let scan = sharing.scan.get_or_insert_default();
                    scan.reset.extend(reset);
                    scan.items.extend(own.reductions);
                }
                Reduction if reduces => {
                    let private = f.privatize(item, Link::Reduction)?;
                    let start = b.block(|| start_reduction(f, clause, item, &private, &mut sharing))?;
                    // A user's initializer may read the original, so no thread may finish before all have started.
                    ir::walk(&start, &mut |stmt| calls_initializer |= matches!(stmt, Stmt::Call { .. }));
                    b.extend(start);
                }
                // With the iterations in order, the original itself is left with the last value assigned.
                Lastprivate if in_order => {}
                Firstprivate | Lastprivate | Linear => {
                    let private = f.privatize(item, Link::Value)?;
                    let steps = clause.kind == Linear && !is_loop_variable(&name);
                    if steps {
                        sharing.linear.push(linear(&b, clause, &private, step.unwrap_or_else(|| b.i64(1)))?);
                    }
                    if clause.kind == Firstprivate || both {
                        b.extend(private.copy_in);
                    }
                    if clause.kind != Firstprivate || both {
                        sharing.copy_out.extend(private.copy_out);
                        sharing.needs_last_iteration |= !is_loop_variable(&name);
                    }
                    reads_and_writes |= both || steps;
                }
                _ => {}
            }
        }
    }
    let mut is_new = |item: &'a F::Expr| match F::root_name(item) {
        Some(name) if !settled.contains(&name) => {
            settled.push(name);
            true
        }
        _ => false,
    };
    // The variable of a `simd` or `loop` loop keeps its last value.
    let keeps_value = [Leaf::Simd, Leaf::Loop, Leaf::Tile].into_iter().any(|leaf| directive.has(leaf))
        && !is_team
        && !spread.distribute;
    for item in loop_items.iter().filter(|item| is_new(item)) {
        let keeps_value = keeps_value && !directive.has(Leaf::Target);
        sharing.copy_out.extend(f.privatize(item, if keeps_value { Link::Value } else { Link::None })?.copy_out);
    }
    if is_team || is_task {
        for item in f.predetermined_private(body).iter().filter(|item| is_new(item)) {
            f.privatize(item, Link::None)?;
        }
    }
    let default = directive.find(Default).map(|clause| clause.words[0]);
    if matches!(default, Some("private" | "firstprivate")) || is_task && !is_team && default.is_none() {
        for item in f.variables_in(body).iter().filter(|item| is_new(item)) {
            if default.is_some() || f.is_thread_private(item) {
                b.extend(f.privatize(item, if default == Some("private") { Link::None } else { Link::Value })?.copy_in);
            }
        }
    }
    if reads_and_writes && (spread.workshare || directive.has(Leaf::Sections)) {
        if spread.distribute {
            return Err(Fault::invalid(directive.span, "only the loop variable may be `linear` on `distribute`"));
        }
        // Everyone reads the original before the last iteration writes it.
        b.emit(Stmt::Construct(Box::new(Construct::Barrier), f.cx().locate(directive.span)));
    }
    if calls_initializer {
        b.emit(Stmt::Construct(Box::new(Construct::Barrier), f.cx().locate(directive.span)));
    }
    Ok(sharing)
}

/// A `loop` within `teams` may reduce into what all teams share. Each then has a total of its own, and adds that at the end.
pub(super) fn with_team_totals<'u, 'a: 'u, F: Frontend<'u, 'a>>(
    f: &mut F,
    directive: &'a Directive<F::Expr>,
    work: impl FnOnce(&mut F) -> Result<()>,
) -> Result<()> {
    let (b, location, mut totals) = (f.cx().b.clone(), f.cx().locate(directive.span), Sharing::default());
    let reduce = |f: &mut F| {
        for clause in directive.all(ClauseKind::Reduction) {
            for item in &clause.items {
                if !f.is_thread_private(item) {
                    let private = f.privatize(item, Link::Reduction)?;
                    start_reduction(f, clause, item, &private, &mut totals)?;
                }
            }
        }
        work(f)?;
        if !totals.reductions.is_empty() {
            let body = b.body(|| totals.reductions.iter().try_for_each(|total| combine(&b, total, &location)))?;
            b.emit(Stmt::Construct(Box::new(Construct::Critical { name: String::new(), body }), location.clone()));
        }
        Ok(())
    };
    b.scope(|| f.in_scope(reduce))
}

fn combine(b: &Builder, item: &ir::Reduction, location: &ir::Location) -> Result<()> {
    b.repeat(item.count, |index| {
        let size = item.combiner.layout().0;
        let (into, from) = (b.nth(item.original, size, &item.axes, index), b.nth(item.private, size, &[], index));
        match item.combiner {
            Combiner::Operator(op, ty) => b.store(into, b.binary(op, b.load(ty, into), b.load(ty, from))),
            Combiner::Function { function, .. } => {
                b.call(ir::Callee::Direct(function), vec![into, from], None, location.clone());
            }
        }
        Ok(())
    })
}

/// `copyprivate`: thread `sender` hands its values to the others through shared storage.
pub(super) fn broadcast<'u, 'a: 'u, F: Frontend<'u, 'a>>(
    f: &mut F,
    directive: &'a Directive<F::Expr>,
    sender: ExprId,
) -> Result<()> {
    let (b, location) = (f.cx().b.clone(), f.cx().locate(directive.span));
    let emit = |construct| b.emit(Stmt::Construct(Box::new(construct), location.clone()));
    for item in directive.items(ClauseKind::Copyprivate) {
        let Private { address, copy_in, copy_out, .. } = f.in_scope(|f| f.privatize(item, Link::Value))?;
        let size = match (b.expr(address), &copy_in[..]) {
            (_, [Stmt::Copy { size, .. }]) => *size,
            (ir::Expr::Address(staging), _) => {
                let shape = b.function().locals[staging].shape;
                b.size(match shape {
                    ir::Shape::Scalar(ty) => ty.size().into(),
                    ir::Shape::Bytes { size, .. } => size,
                })
            }
            _ => return Err(Fault::unsupported(F::span(item), "`copyprivate` of this variable")),
        };
        emit(Construct::Masked { thread: sender, body: copy_in });
        b.call(ir::Callee::Service(ir::Service::Broadcast), vec![address, size, sender], None, location.clone());
        b.extend(copy_out);
    }
    Ok(())
}

fn linear<E>(b: &Builder, clause: &Clause<E>, private: &Private, step: ExprId) -> Result<Linear> {
    let (ty, step) = match private.element {
        Element::Integer { ty, .. } if b.as_int(private.count) == Some(1) => (ty, step),
        Element::Pointer(stride) => (Type::Ptr, b.mul(step, stride)),
        _ => return Err(Fault::invalid(clause.span, "a `linear` variable must be an integer or a pointer")),
    };
    Ok(Linear { address: private.address, first: b.keep(b.load(ty, private.original)), step: b.keep(step) })
}

fn start_reduction<'u, 'a: 'u, F: Frontend<'u, 'a>>(
    f: &mut F,
    clause: &Clause<F::Expr>,
    item: &'a F::Expr,
    private: &Private,
    sharing: &mut Sharing,
) -> Result<()> {
    let Some(combiner) = f.declared_reduction(clause.identifier.as_deref().unwrap_or(""), item, private)? else {
        let b = f.cx().b.clone();
        return reduction(f.cx().unit, &b, clause, private, sharing);
    };
    let Private { address, original, count, .. } = *private;
    sharing.reductions.push(ir::Reduction { private: address, original, count, combiner, axes: private.axes.clone() });
    Ok(())
}

fn reduction<E>(
    unit: &mut Unit,
    b: &Builder,
    clause: &Clause<E>,
    private: &Private,
    sharing: &mut Sharing,
) -> Result<()> {
    use BinaryOp::*;
    use Element::*;
    let operator = clause.identifier.as_deref().unwrap_or("");
    let (mut count, mut axes) = (private.count, private.axes.clone());
    let mut function = |name: &str, ty: Type, parts: u64, combine: &dyn Fn(&Builder, ExprId, ExprId)| {
        combiner_function(unit, &format!("combine.{name}.{ty:?}"), ty, parts, combine)
    };
    let truth = |op: BinaryOp, invert: bool, ty: Type| {
        move |b: &Builder, into: ExprId, from: ExprId| {
            let value = b.binary(op, b.nonzero(b.load(ty, into)), b.nonzero(b.load(ty, from)));
            b.store(into, b.signed(ty, b.unsigned(Type::I32, if invert { b.not(value) } else { value })));
        }
    };
    let number = |ty: Type, value: i64| if ty.is_float() { b.float(ty, value as f64) } else { b.int(ty, value) };
    let (combiner, identity) = match (operator, private.element) {
        ("+" | "-", Integer { ty, .. } | Float(ty)) => (Combiner::Operator(Add, ty), vec![number(ty, 0)]),
        ("*", Integer { ty, .. } | Float(ty)) => (Combiner::Operator(Mul, ty), vec![number(ty, 1)]),
        ("+" | "-", Complex(ty)) => {
            count = b.mul(count, b.i64(2));
            if !axes.is_empty() {
                axes.insert(0, ir::Axis { extent: b.i64(2), stride: b.size(ty.size().into()) });
            }
            (Combiner::Operator(Add, ty), vec![number(ty, 0)])
        }
        ("*", Complex(ty)) => {
            let multiply = |b: &Builder, into, from| {
                b.store_complex(into, b.complex_mul(b.load_complex(ty, into), b.load_complex(ty, from)));
            };
            (function("product", ty, 2, &multiply), vec![number(ty, 1), number(ty, 0)])
        }
        ("&" | "iand", Integer { ty, .. }) => (Combiner::Operator(And, ty), vec![number(ty, -1)]),
        ("|" | "ior", Integer { ty, .. }) => (Combiner::Operator(Or, ty), vec![number(ty, 0)]),
        ("^" | "ieor", Integer { ty, .. }) | ("^" | ".neqv.", Logical(ty)) => {
            (Combiner::Operator(Xor, ty), vec![number(ty, 0)])
        }
        ("&&" | ".and." | "&" | "*" | "min", Logical(ty)) => (Combiner::Operator(And, ty), vec![number(ty, 1)]),
        ("||" | ".or." | "|" | "+" | "max", Logical(ty)) => (Combiner::Operator(Or, ty), vec![number(ty, 0)]),
        ("&&", Integer { ty, .. } | Float(ty)) => (function("all", ty, 1, &truth(And, false, ty)), vec![number(ty, 1)]),
        ("||", Integer { ty, .. } | Float(ty)) => (function("any", ty, 1, &truth(Or, false, ty)), vec![number(ty, 0)]),
        (".eqv.", Logical(ty)) => (function("same", ty, 1, &truth(Xor, true, ty)), vec![number(ty, 1)]),
        ("max", Float(ty)) => (Combiner::Operator(Max, ty), vec![b.float(ty, f64::NEG_INFINITY)]),
        ("min", Float(ty)) => (Combiner::Operator(Min, ty), vec![b.float(ty, f64::INFINITY)]),
        ("max", Integer { ty, signed: false }) => (Combiner::Operator(MaxUnsigned, ty), vec![number(ty, 0)]),
        ("min", Integer { ty, signed: false }) => (Combiner::Operator(MinUnsigned, ty), vec![number(ty, -1)]),
        ("max", Integer { ty, .. }) => {
            (Combiner::Operator(Max, ty), vec![number(ty, i64::MIN >> (64 - 8 * ty.size()))])
        }
        ("min", Integer { ty, .. }) => {
            (Combiner::Operator(Min, ty), vec![number(ty, i64::MAX >> (64 - 8 * ty.size()))])
        }
        _ => return Err(Fault::unsupported(clause.span, format!("a `{operator}` reduction on this type"))),
    };
    let part = u64::from(b.type_of(identity[0]).size());
    b.repeat(count, |index| {
        let element = b.offset(private.address, b.mul(index, b.size(part * identity.len() as u64)));
        (0..).zip(&identity).for_each(|(number, &value)| b.store(b.field(element, number * part), value));
        Ok(())
    })?;
    if let ir::Expr::Address(local) = b.expr(private.address) {
        sharing.accumulators.push(local);
    }
    sharing.reductions.push(ir::Reduction {
        private: private.address,
        original: private.original,
        count,
        combiner,
        axes,
    });
    Ok(())
}

fn combiner_function(
    unit: &mut Unit,
    name: &str,
    ty: Type,
    parts: u64,
    combine: &dyn Fn(&Builder, ExprId, ExprId),
) -> Combiner {
    let b = Builder::new(ir::Function::new(name.into(), name.into(), ir::Location::default()));
    let (into, from) = (b.param("into", Type::Ptr), b.param("from", Type::Ptr));
    combine(&b, b.get(into), b.get(from));
    let function = unit.add_function(b.finish_generated());
    Combiner::Function { function, size: u64::from(ty.size()) * parts, align: ty.size() }
}

//! What the host can work out, from a kernel's arguments alone, of the values within it.

use std::collections::{BTreeSet, HashMap, HashSet};

use ompc_ir::*;

use super::plan::Planner;
use crate::code::{Code, Value};
use crate::escape::{Root, Use};
use crate::rewrite::{backward_labels, team_body};

/// What the host knows of a value.
#[derive(Clone, Copy)]
pub enum Known<'a> {
    Is(Value<'a>),
    PointsTo(Value<'a>),
}

/// One activation of a function.
pub struct Frame<'a> {
    pub code: &'a Code,
    function: &'a Function,
    pub params: HashMap<LocalId, Known<'a>>,
    set_once: HashMap<LocalId, ExprId>,
    found: HashMap<ExprId, Option<Known<'a>>>,
    pub backward: BTreeSet<Label>,
}

impl<'a> Frame<'a> {
    pub fn new(planner: &Planner<'a>, code: &'a Code, id: FuncId, args: Vec<Option<Known<'a>>>) -> Frame<'a> {
        let function = &planner.module.functions[id];
        let mut writes: HashMap<LocalId, Option<ExprId>> = HashMap::new();
        walk(function.statements(), &mut |stmt| {
            for &local in stmt.written() {
                let value = if let Stmt::Set(_, value) = *stmt { Some(value) } else { None };
                writes.entry(local).and_modify(|first| *first = None).or_insert(value);
            }
        });
        let untouched = |root| planner.escapes.of(id).use_of(root) == Use::Read;
        let params = function.params.iter().zip(args).filter_map(|(&param, arg)| {
            let stays = !writes.contains_key(&param) && untouched(Root::Local(param));
            Some((param, arg.filter(|arg| stays && (matches!(arg, Known::Is(_)) || untouched(Root::Param(param))))?))
        });
        let params = params.collect();
        writes.retain(|local, _| untouched(Root::Local(*local)) && !function.params.contains(local));
        let set_once = writes.into_iter().filter_map(|(local, value)| Some((local, value?))).collect();
        let backward = backward_labels(function.statements());
        Frame { code, function, params, set_once, found: HashMap::new(), backward }
    }

    fn local(&mut self, local: LocalId) -> Option<Known<'a>> {
        self.params.get(&local).copied().or_else(|| self.known(*self.set_once.get(&local)?))
    }

    pub fn known(&mut self, expr: ExprId) -> Option<Known<'a>> {
        if let Some(&known) = self.found.get(&expr) {
            return known;
        }
        // A local that is set from itself is unknown.
        self.found.insert(expr, None);
        let known = self.evaluate(self.function.exprs[expr].clone());
        self.found.insert(expr, known);
        known
    }

    pub fn value(&mut self, expr: ExprId) -> Option<Value<'a>> {
        if let Known::Is(value) = self.known(expr)? { Some(value) } else { None }
    }

    /// The kernel may never evaluate the expression, so nothing here may trap or be undefined.
    fn evaluate(&mut self, mut expr: Expr) -> Option<Known<'a>> {
        use BinaryOp::*;
        match expr {
            Expr::Get(local) => return self.local(local),
            Expr::Address(local) => {
                return if let Known::Is(value) = self.local(local)? { Some(Known::PointsTo(value)) } else { None };
            }
            Expr::Load(ty, address) => {
                let Known::PointsTo(value) = self.known(address)? else { return None };
                return (value.ty() == ty).then_some(Known::Is(value));
            }
            Expr::Global(_) | Expr::Function(_) | Expr::Query(_) => return None,
            _ => {}
        }
        for operand in expr.operands_mut() {
            *operand = self.value(*operand)?.id;
        }
        let code = self.code;
        let value = match expr {
            Expr::Binary(op, a, b) if code.value(a).ty().is_integer() => {
                let (a, b) = (code.value(a), code.value(b));
                match op {
                    AddExact => a + b,
                    SubExact => a - b,
                    MulExact => a * b,
                    Div | Rem => {
                        let by_minus_one = if op == Div { a.unary(UnaryOp::Neg) } else { code.int(a.ty(), 0) };
                        b.eq(-1).select(by_minus_one, a.binary(op, (!(b + 1).ule(1)).select(b, 1)))
                    }
                    DivUnsigned | RemUnsigned => a.binary(op, b.ne(0).select(b, 1)),
                    _ => a.binary(op, b),
                }
            }
            _ => code.expr(expr),
        };
        Some(Known::Is(value))
    }

    /// The largest parts of the kernel's index arithmetic that the host can do once for all threads.
    pub fn hoist(&mut self, most: usize) -> (Vec<Value<'a>>, HashMap<ExprId, usize>) {
        let function = self.function;
        // Equal expressions get one number, so that they share a word.
        let (mut numbers, mut shapes, mut costly) = (HashMap::new(), HashMap::new(), HashSet::new());
        let order = function.exprs_in(function.statements());
        let stride = |&id: &ExprId| {
            if let Expr::Binary(BinaryOp::MulExact, _, it) = function.exprs[id] { Some(it) } else { None }
        };
        let strides: HashSet<_> = order.iter().filter_map(stride).collect();
        for id in order {
            let mut expr = function.exprs[id].clone();
            let varies = |operand: &&ExprId| !matches!(function.exprs[**operand], Expr::Const(..));
            // Adding or scaling by a constant folds into the instruction that uses it, unless that scales too.
            let combines = expr.operands().into_iter().filter(varies).count() > 1
                || matches!(expr, Expr::Binary(BinaryOp::Min | BinaryOp::Max | BinaryOp::Div, ..))
                || matches!(expr, Expr::Binary(BinaryOp::MulExact, ..)) && strides.contains(&id);
            if combines || matches!(expr, Expr::Cast(_, _, operand) if costly.contains(&operand)) {
                costly.insert(id);
            }
            expr.operands_mut().into_iter().for_each(|operand| *operand = numbers[operand]);
            numbers.insert(id, *shapes.entry(format!("{expr:?}")).or_insert(id));
        }
        let mut pending = Vec::new();
        walk(team_body(function), &mut |stmt| pending.extend(stmt.exprs()));
        let (mut values, mut words, mut hoisted, mut seen) =
            (Vec::new(), HashMap::new(), HashMap::new(), HashSet::new());
        while let Some(id) = pending.pop() {
            let suits = costly.contains(&id) && matches!(function.type_of(id), Type::I32 | Type::I64 | Type::Ptr);
            match self.value(id).filter(|_| suits && (values.len() < most || words.contains_key(&numbers[&id]))) {
                Some(value) => {
                    let word = *words.entry(numbers[&id]).or_insert(values.len());
                    values.extend((word == values.len()).then_some(value));
                    hoisted.insert(id, word);
                }
                None if seen.insert(id) => pending.extend(function.exprs[id].operands()),
                None => {}
            }
        }
        (values, hoisted)
    }

    pub fn iterations(&mut self, shared: &SharedLoop) -> Option<Value<'a>> {
        let one = self.code.int(Type::I64, 1);
        shared.nest.iter().try_fold(one, |total, level| Some(total * self.value(level.trip_count)?))
    }

    /// The threads that the region asks for, or zero for the usual number.
    pub fn width(&mut self, region: &Parallel) -> Option<Value<'a>> {
        let asked = region.num_threads.map_or(Some(self.code.int(Type::I32, 0)), |it| Some(self.value(it)?.max(1)))?;
        region.condition.map_or(Some(asked), |condition| Some(self.value(condition)?.select(asked, 1)))
    }
}

//! Regroups address arithmetic, so that neighbouring elements share theirs and the plan can do what is the same for
//! all threads. `a(i+1, j-1, 3)` becomes `(a + 3*plane) + (i*size + j*row) - row + size`.

use std::collections::{BTreeSet, HashMap};

use ompc_ir::*;

use crate::code::{Code, Value};
use crate::rewrite::{edit, written};

pub fn run(function: &mut Function) {
    let assigned = written(function.statements());
    let steady: BTreeSet<_> = function.params.iter().copied().filter(|param| !assigned.contains(param)).collect();
    let order = function.exprs_in(function.statements());
    let mut fixed = BTreeSet::new();
    for &id in &order {
        let is_fixed = match &function.exprs[id] {
            Expr::Get(local) => steady.contains(local),
            Expr::Load(..) | Expr::Query(_) => false,
            expr => expr.operands().into_iter().all(|operand| fixed.contains(operand)),
        };
        fixed.extend(is_fixed.then_some(id));
    }
    edit(function, |code, mut body| {
        let mut pass = Pass { code, fixed, changed: HashMap::new() };
        for id in order {
            let mut expr = code.function().exprs[id].clone();
            let regrouped = matches!(expr, Expr::Offset(..)).then(|| pass.regroup(id)).flatten();
            if regrouped.is_some() || expr.operands().into_iter().any(|operand| pass.changed.contains_key(operand)) {
                expr.operands_mut().into_iter().for_each(|operand| *operand = pass.now(*operand).id);
                pass.changed.insert(id, regrouped.unwrap_or_else(|| code.expr(expr)).id);
            }
        }
        walk_mut(&mut body, &mut |stmt| stmt.exprs_mut().into_iter().for_each(|expr| *expr = pass.now(*expr).id));
        body
    });
}

struct Pass<'a> {
    code: &'a Code,
    /// The expressions that have one value throughout the function.
    fixed: BTreeSet<ExprId>,
    changed: HashMap<ExprId, ExprId>,
}

#[derive(Default)]
struct Terms<'a> {
    fixed: Vec<Value<'a>>,
    varying: Vec<Value<'a>>,
    /// The distance from the element whose subscripts have no constants added.
    strides: Vec<Value<'a>>,
    bytes: i64,
}

impl<'a> Pass<'a> {
    fn expr(&self, id: ExprId) -> Expr {
        self.code.function().exprs[id].clone()
    }

    fn now(&self, id: ExprId) -> Value<'a> {
        self.code.value(self.changed.get(&id).copied().unwrap_or(id))
    }

    fn signed_constant(&self, id: ExprId) -> Option<i64> {
        let Expr::Const(ty, bits) = self.expr(id) else { return None };
        Some((bits << (64 - 8 * ty.size())) as i64 >> (64 - 8 * ty.size()))
    }

    fn regroup(&self, mut base: ExprId) -> Option<Value<'a>> {
        const MOST_OFFSETS: usize = 16;
        let (mut terms, mut offsets) = (Terms::default(), Vec::new());
        while let Expr::Offset(inner, bytes) = self.expr(base)
            && !self.fixed.contains(&base)
            && offsets.len() < MOST_OFFSETS
        {
            offsets.push(bytes);
            base = inner;
        }
        offsets.into_iter().rev().for_each(|bytes| self.add(bytes, MOST_OFFSETS, &mut terms));
        if terms.varying.is_empty() || terms.fixed.is_empty() && terms.strides.is_empty() && terms.bytes == 0 {
            return None;
        }
        let sum = |terms: Vec<Value<'a>>| terms.into_iter().reduce(|a, b| a.binary(BinaryOp::AddExact, b));
        let bytes = (terms.bytes != 0).then(|| self.code.int(Type::I64, terms.bytes));
        let parts = [sum(terms.fixed), sum(terms.varying), sum(terms.strides), bytes];
        Some(parts.into_iter().flatten().fold(self.now(base), Value::offset))
    }

    fn add(&self, term: ExprId, depth: usize, terms: &mut Terms<'a>) {
        match self.expr(term) {
            Expr::Const(_, bytes) => terms.bytes = terms.bytes.wrapping_add(bytes as i64),
            _ if self.fixed.contains(&term) => terms.fixed.push(self.now(term)),
            Expr::Binary(BinaryOp::AddExact, a, b) if depth > 0 => {
                [a, b].into_iter().for_each(|part| self.add(part, depth - 1, terms));
            }
            Expr::Binary(BinaryOp::MulExact, index, stride)
                if self.fixed.contains(&stride)
                    && let Some((centre, distance)) = self.beside(index) =>
            {
                terms.varying.push(centre.binary(BinaryOp::MulExact, self.now(stride)));
                match self.signed_constant(stride) {
                    Some(stride) => terms.bytes = terms.bytes.wrapping_add(distance.wrapping_mul(stride)),
                    None => terms
                        .strides
                        .push(self.code.int(Type::I64, distance).binary(BinaryOp::MulExact, self.now(stride))),
                }
            }
            _ => terms.varying.push(self.now(term)),
        }
    }

    /// An `I64` index as another plus a small constant.
    fn beside(&self, index: ExprId) -> Option<(Value<'a>, i64)> {
        let narrow = if let Expr::Cast(CastOp::Signed, _, narrow) = self.expr(index) { narrow } else { index };
        let Expr::Binary(op @ (BinaryOp::AddExact | BinaryOp::SubExact), centre, distance) = self.expr(narrow) else {
            return None;
        };
        let distance = self.signed_constant(distance).filter(|distance| distance.unsigned_abs() < 1 << 16)?;
        Some((self.now(centre).signed(Type::I64), if op == BinaryOp::SubExact { -distance } else { distance }))
    }
}

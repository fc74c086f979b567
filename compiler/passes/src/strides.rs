//! How much an address or an index grows from one iteration of a loop to the next.

use std::collections::HashMap;

use ompc_ir::*;

use crate::rewrite::constant;

/// The growth of each of the statement's expressions, where that is known. Zero means that it has one value.
/// `of_variable` gives that of a `Get` or an `Address`.
pub fn strides(function: &Function, stmt: &Stmt, of_variable: impl Fn(&Expr) -> Option<i64>) -> HashMap<ExprId, i64> {
    use BinaryOp::*;
    let mut found = HashMap::<ExprId, i64>::new();
    for id in function.reached(stmt.exprs().into_iter().copied()) {
        let of = |operand: &ExprId| found.get(operand).copied();
        let scaled = |a, b: &ExprId| of(a)?.checked_mul(constant(function, *b).filter(|&it| it < 1 << 31)? as i64);
        let stride = match &function.exprs[id] {
            expr @ (Expr::Get(_) | Expr::Address(_)) => of_variable(expr),
            expr if expr.operands().into_iter().all(|operand| of(operand) == Some(0)) => Some(0),
            // Terms that cancel may have wrapped at different points.
            expr => match expr {
                Expr::Offset(a, b) | Expr::Binary(Add | AddExact, a, b) => {
                    of(a).zip(of(b)).and_then(|(a, b)| a.checked_add(b))
                }
                Expr::Binary(Sub | SubExact, a, b) => of(a).zip(of(b)).and_then(|(a, b)| a.checked_sub(b)),
                Expr::Binary(Mul | MulExact, a, b) => scaled(a, b).or(scaled(b, a)),
                Expr::Cast(CastOp::Signed | CastOp::Unsigned, Type::I32 | Type::I64, a) => of(a),
                _ => None,
            }
            .filter(|&stride| stride != 0),
        };
        found.extend(stride.map(|stride| (id, stride)));
    }
    found
}

/// The address and type of each load and store that the statement itself makes.
pub fn accesses(function: &Function, stmt: &Stmt) -> Vec<(ExprId, Type)> {
    let load = |id| if let Expr::Load(ty, address) = function.exprs[id] { Some((address, ty)) } else { None };
    let store =
        if let Stmt::Store { address, value } = *stmt { Some((address, function.type_of(value))) } else { None };
    function.reached(stmt.exprs().into_iter().copied()).into_iter().filter_map(load).chain(store).collect()
}

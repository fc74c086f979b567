//! Which loops to unroll on a GPU, where an array stays in registers only if all its subscripts are constants.

use ompc_ir::*;

use crate::rewrite::{local_at, reads, tested_first};

/// About half of a thread's registers.
const LARGEST_ARRAY: u64 = 512;
/// In expressions, once unrolled.
const LARGEST_LOOP: u64 = 8000;

/// Whether the loop counts to a constant, and subscripts a small local array with its counter.
pub fn walks_small_array(function: &Function, body: &[Stmt]) -> bool {
    let Some((test, ..)) = tested_first(body) else { return false };
    let [counter] = reads(function, test)[..] else { return false };
    // The counter's wide twin, if it has one, is stepped last.
    let counters = [counter, if let Some(&Stmt::Set(last, _)) = body.last() { last } else { counter }].map(Expr::Get);
    let exprs = function.exprs_in(body);
    exprs.iter().any(|&expr| {
        let (&Expr::Offset(_, bytes), Some(array)) = (&function.exprs[expr], local_at(function, expr)) else {
            return false;
        };
        let Shape::Bytes { size, .. } = function.locals[array].shape else { return false };
        let is_small = size <= LARGEST_ARRAY && exprs.len() as u64 * size / 8 <= LARGEST_LOOP;
        is_small && function.reached([bytes]).into_iter().any(|part| counters.contains(&function.exprs[part]))
    })
}

//! `tile`, and `unroll partial`, which groups iterations in the same way.

use ompc_ir::{BinaryOp, Block, Construct, Location, LoopLevel, SharedLoop, Stmt, Type};
use ompc_parse::directive::{ClauseKind, Directive};
use ompc_source::Fault;

use super::Frontend;
use super::construct::plain_loop;
use crate::Result;
use crate::build::Builder;

/// Empty if the directive groups no iterations.
pub(super) fn sizes<'u, 'a: 'u, F: Frontend<'u, 'a>>(f: &mut F, directive: &'a Directive<F::Expr>) -> Result<Vec<i64>> {
    let positive = |size| match f.constant(size)? {
        size @ 1.. => Ok(size),
        _ => Err(Fault::invalid(F::span(size), "this size must be positive")),
    };
    directive.items(ClauseKind::Sizes).chain(directive.value(ClauseKind::Partial)).map(positive).collect()
}

/// Makes `shape` share out its first `depth` loops over tiles, and run the rest within each iteration.
pub(super) fn apply(b: &Builder, shape: &mut SharedLoop, sizes: &[i64], depth: usize, location: &Location) {
    let (mut floors, mut tiles) = (Vec::new(), Vec::new());
    for (level, &size) in shape.nest.iter().zip(sizes) {
        let (first, size) = (b.temporary(Type::I64), b.i64(size));
        let trip_count = b.div(b.add(level.trip_count, b.sub(size, b.i64(1))), size);
        floors.push(LoopLevel { variable: first, signed: true, start: b.i64(0), step: size, trip_count });
        let skipped = b.binary(BinaryOp::Mul, b.signed(b.type_of(level.step), b.get(first)), level.step);
        let trip_count = b.min(size, b.sub(level.trip_count, b.get(first)));
        tiles.push(LoopLevel { start: b.binary(BinaryOp::Add, level.start, skipped), trip_count, ..*level });
    }
    let nest = floors.split_off(depth).into_iter().map(|floor| vec![floor]).chain([tiles]);
    let wrap = |body: Block, nest| {
        vec![Stmt::Construct(Box::new(Construct::Loop(SharedLoop { nest, body, ..plain_loop() })), location.clone())]
    };
    shape.body = nest.rev().fold(std::mem::take(&mut shape.body), wrap);
    shape.nest = floors;
}

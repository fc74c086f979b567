//! Maps whose number only the running program knows: those of an `iterator`, or of a Fortran mapper on an array.
//!
//! The host fills a table with the inputs of each trip. The runtime takes that table for an array whose mapper is
//! the glue of the repeated maps.

use ompc_ir::{self as ir, DirectiveKind, ElementMaps, MapKind, Operand};
use ompc_parse::directive::Clause;
use ompc_source::{Fault, Span};

use super::{Context, Frontend, MapItem};
use crate::Result;
use crate::plan::HostValue::{self, Const};
use crate::plan::{HostLoop, LoopVariable};

/// A host loop that is being filled.
pub struct Repeat {
    counter: u32,
    trips: HostValue,
    /// For each of the counts that it runs over, an index from zero.
    pub indices: Vec<HostValue>,
    variables: Vec<LoopVariable>,
    present: bool,
    span: Span,
}

impl Context<'_, '_> {
    /// Inputs from here on are evaluated for each combination of indices below `counts`.
    pub fn begin_repeat(&mut self, counts: Vec<HostValue>, span: Span) -> Result<Repeat> {
        let site = self.site(span)?;
        if site.open_loop.is_some() {
            return Err(Fault::unsupported(span, "a mapper on an array within another, or within an `iterator`,"));
        }
        let not_negative = |count: HostValue| site.input("count", count.clone().with('*', count.with('>', Const(0))));
        let counts: Vec<HostValue> = counts.into_iter().map(not_negative).collect();
        let trips = site.input("trips", counts.iter().fold(Const(1), |all, count| all.with('*', count.clone())));
        let counter = site.slot("trip", Const(0));
        site.open_loop = Some(counter);
        let mut rest = HostValue::Input(counter);
        let index = |count: HostValue| {
            // The host compiler rejects a division by a constant zero, even where it never runs.
            let count = if count == Const(0) { Const(1) } else { count };
            let quotient = rest.clone().with('/', count.clone());
            std::mem::replace(&mut rest, quotient.clone()).with('-', quotient.with('*', count))
        };
        let indices = counts.into_iter().map(index).collect();
        Ok(Repeat { counter, trips, indices, variables: Vec::new(), present: false, span })
    }

    /// The one item that stands for `pieces` on every trip.
    pub fn end_repeat(&mut self, repeat: Repeat, text: &str, pieces: Vec<MapItem>) -> Result<MapItem> {
        let Repeat { counter, trips, variables, present, span, .. } = repeat;
        let (name, location) = (self.unit.unique_symbol("each", span), self.locate(span));
        let root = pieces.first().map(|piece| piece.root.clone()).unwrap_or_default();
        let site = self.site(span)?;
        let first = site.directive.maps.len();
        pieces.into_iter().for_each(|piece| _ = site.add_map(piece, MapKind::ToFrom, location.clone()));
        let mut maps = site.directive.maps.split_off(first);
        maps.iter_mut().for_each(|map| map.present = present);
        let glue = ir::Directive { name: name.clone(), kind: DirectiveKind::Mapper, maps, ..site.directive.clone() };
        let table = site.slot("table", Const(0));
        site.open_loop = None;
        site.host.loops.push(HostLoop { counter, table, trips: trips.clone(), variables });
        self.unit.module.directives.push(ir::Directive { args: Vec::new(), ..glue });
        let row = Const(8 * i64::from(table));
        Ok(MapItem {
            // It says nothing of where its root variable lies.
            pointer_depth: usize::MAX,
            dimensions: vec![(trips, row.clone())],
            elements: Some(ElementMaps::Mapper(Operand::Symbol(name))),
            ..MapItem::object(text, &root, span, HostValue::Input(table), row)
        })
    }
}

/// What `pieces` gives for `item`, over all values of the clause's iterators.
pub(super) fn iterated<'u, 'a: 'u, F: Frontend<'u, 'a>>(
    f: &mut F,
    clause: &'a Clause<F::Expr>,
    item: &'a F::Expr,
    pieces: impl FnOnce(&mut F) -> Result<Vec<MapItem>>,
) -> Result<MapItem> {
    let (span, mut starts, mut counts) = (F::span(item), Vec::new(), Vec::new());
    for range in &clause.iterators {
        let mut once = |expr| f.host_integer(expr).and_then(|value| Ok(f.cx().site(span)?.input(&range.name, value)));
        let (begin, end) = (once(&range.begin)?, once(&range.end)?);
        let step = range.step.as_ref().map_or(Ok(Const(1)), once)?;
        if step == Const(0) {
            return Err(Fault::invalid(clause.span, "an iterator's step cannot be zero"));
        }
        let sign = step.clone().with('>', Const(0)).with('*', Const(2)).with('-', Const(1));
        let last = if F::RANGES_INCLUDE_END { end } else { end.with('-', sign) };
        counts.push(last.with('-', begin.clone()).with('+', step.clone()).with('/', step.clone()));
        starts.push((begin, step));
    }
    let mut repeat = f.cx().begin_repeat(counts, span)?;
    repeat.present = clause.says("present");
    for ((range, (begin, step)), index) in clause.iterators.iter().zip(starts).zip(repeat.indices.clone()) {
        let value = begin.with('+', index.with('*', step));
        repeat.variables.push(LoopVariable { type_name: range.type_name.clone(), name: range.name.to_string(), value });
    }
    let names: Vec<_> = clause.iterators.iter().map(|range| range.name.clone()).collect();
    let (pieces, text) = (f.with_host_integers(&names, pieces)?, f.host_text(item));
    f.cx().end_repeat(repeat, &text, pieces)
}

//! FORALL. All that a statement reads is read before it assigns anything, which takes a temporary only where the two
//! may overlap. No element is touched that the statement does not name, since others may not be mapped.

use ompc_ir::{ExprId, LocalId, Type};
use ompc_parse::fortran::ast::{self, Expr, LoopRange, Stmt, StmtKind};
use ompc_source::{Fault, Span};

use super::arrays::{IndexBody, Trips};
use super::overlap::{Mention, selectors_of, variable_of};
use super::owned::Taken;
use super::{Lowering, Object, Origin, Value};
use crate::Result;

const WORD: u64 = 8;

/// The values that the indices of a FORALL take.
#[derive(Clone)]
pub enum Header<'a> {
    /// The outermost, whose bounds have been evaluated: each index with its first value, step and count.
    Settled(Vec<SettledRange<'a>>, Option<&'a Expr>),
    Ranges(&'a [LoopRange], Option<&'a Expr>),
    /// A row of words for each combination that was active, at this level and all those around it.
    Table {
        indices: Vec<&'a LoopRange>,
        rows: ExprId,
        count: ExprId,
    },
}

type SettledRange<'a> = (&'a LoopRange, Trips);

/// What is kept of an assignment for one combination: some words, then the value's elements.
#[derive(Clone)]
struct Record {
    value: Object,
    /// Only if the assignment may change the subscripts of its own target.
    target: Option<Object>,
}

impl<'a> Lowering<'_, 'a> {
    /// Each statement runs for all indices before the next starts.
    pub fn forall(
        &mut self,
        outer: &[Header<'a>],
        ranges: &'a [LoopRange],
        mask: Option<&'a Expr>,
        body: &'a [Stmt],
    ) -> Result<()> {
        let written = self.written_in(body)?.concat();
        let exempt = match (body, mask) {
            ([Stmt { kind: StmtKind::Assign(target, _), .. }], Some(mask)) => self.mentions_of(target, mask),
            _ => Vec::new(),
        };
        let own = [match outer {
            [] => Header::Settled(ranges.iter().map(|it| Ok((it, self.trips(it)?))).collect::<Result<_>>()?, mask),
            _ => Header::Ranges(ranges, mask),
        }];
        let mut headers = [outer, &own].concat();
        if self.any_combination(outer, |this| {
            this.reads_any(&written, exempt.clone(), |this| this.each_combination(&own, &mut |_| Ok(())))
        })? {
            headers = vec![self.table_of(&headers, body.first().map_or(Span::default(), |stmt| stmt.span))?];
        }
        body.iter().try_for_each(|stmt| match &stmt.kind {
            StmtKind::Forall(ranges, mask, inner) => self.forall(&headers, ranges, mask.as_ref(), inner),
            StmtKind::Assign(target, value) => self.forall_assignment(&headers, target, value),
            StmtKind::Where(arms) if self.is_independent(&headers, stmt, arms)? => {
                self.each_combination(&headers, &mut |this| this.where_construct(arms, None, stmt.span))
            }
            StmtKind::Where(_) => {
                Err(Fault::unsupported(stmt.span, "a WHERE that may read what other indices of its FORALL assign"))
            }
            StmtKind::HostOnly { fault, .. } => Err(fault.clone()),
            _ => Err(Fault::unsupported(stmt.span, "this statement within FORALL in device code")),
        })
    }

    /// Whether each combination can run the whole of a WHERE, with no regard for the others.
    fn is_independent(
        &mut self,
        headers: &[Header<'a>],
        stmt: &'a Stmt,
        arms: &'a [(Option<Expr>, Vec<Stmt>)],
    ) -> Result<bool> {
        let block = std::slice::from_ref(stmt);
        for (target, written) in targets_in(block).into_iter().zip(self.written_in(block)?) {
            let mut exempt = Vec::new();
            ast::walk(block, &mut |inner| {
                exempt.extend(inner.exprs().into_iter().flat_map(|it| self.mentions_of(target, it)))
            });
            let is_read = self.any_combination(headers, |this| {
                Ok(this.reads_any(&written, exempt.clone(), |this| this.where_construct(arms, None, stmt.span))?
                    || this.moves(target, &written)?)
            })?;
            if is_read {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether the subscripts of `target` may read any of `written`.
    fn moves(&mut self, target: &'a Expr, written: &[Origin]) -> Result<bool> {
        self.reads_any(written, vec![variable_of(target)], |this| this.value(target).map(drop))
    }

    /// By each assignment.
    fn written_in(&mut self, block: &'a [Stmt]) -> Result<Vec<Vec<Origin>>> {
        targets_in(block).into_iter().map(|target| self.written_by(target)).collect()
    }

    fn written_by(&mut self, target: &'a Expr) -> Result<Vec<Origin>> {
        let (_, variable) = self.b().collect(|| self.value(variable_of(target)))?;
        Ok(self.reachable(&variable, &selectors_of(target)))
    }

    /// Reading just what is then written is safe.
    fn mentions_of(&self, target: &Expr, reader: &Expr) -> Vec<Mention> {
        let (mut mentions, spelling) = (Vec::new(), self.spelling(target));
        reader
            .walk(&mut |part| mentions.extend((self.spelling(part) == spelling).then(|| variable_of(part) as Mention)));
        mentions
    }

    fn forall_assignment(&mut self, headers: &[Header<'a>], target: &'a Expr, value: &'a Expr) -> Result<()> {
        let written = self.written_by(target)?;
        let [moves_target, changes_value] = self.any_combination(headers, |this| {
            let exempt = this.mentions_of(target, value);
            Ok([this.moves(target, &written)?, this.reads_any(&written, exempt, |this| this.value(value).map(drop))?])
        })?;
        if moves_target || changes_value {
            return self.assign_in_two_passes(headers, target, value, moves_target);
        }
        self.each_combination(headers, &mut |this| this.value(value).and_then(|it| this.assignment(target, it, None)))
    }

    fn assign_in_two_passes(
        &mut self,
        headers: &[Header<'a>],
        target: &'a Expr,
        value: &'a Expr,
        moves_target: bool,
    ) -> Result<()> {
        let (b, span, next) = (self.b(), target.span, self.cx.b.temporary(Type::Ptr));
        let evaluate = |this: &mut Self| this.record_of(moves_target.then_some(target), value);
        let (_, mut sample) = self.any_combination(headers, evaluate)?;
        let align = sample.value.ty.align().max(if self.words_of(&mut sample).is_empty() { 1 } else { WORD as u32 });
        let words_size = (self.words_of(&mut sample).len() as u64 * WORD).next_multiple_of(align.into());
        let size_of = |this: &Self, record: &Record| {
            let unpadded = b.add(this.byte_size(&record.value), b.size(words_size + u64::from(align) - 1));
            b.and(unpadded, b.i64(-i64::from(align)))
        };
        let size = size_of(self, &sample);
        let total = match b.as_int(size) {
            Some(_) => b.mul(size, self.most_combinations(headers)?),
            None => self.sum_over(headers, |this| evaluate(this).map(|(_, record)| size_of(this, &record)))?,
        };
        let records = b.bytes("", total, align, self.cx.locate(span));
        b.set(next, records);
        self.each_combination(headers, &mut |this| {
            let (value, mut record) = evaluate(this)?;
            for (place, word) in this.places_of_words(next, &mut record) {
                b.store(place, *word);
            }
            record.value.address = b.field(b.get(next), words_size);
            if this.owns_storage(&value.ty, span)? {
                this.default_initialize(&record.value, span)?;
            }
            this.copy_owners(&record.value.clone().into(), &value, Taken::Values, span)?;
            b.set(next, b.offset(b.get(next), size_of(this, &record)));
            Ok(())
        })?;
        b.set(next, records);
        self.each_combination(headers, &mut |this| {
            let mut record = sample.clone();
            for (place, word) in this.places_of_words(next, &mut record) {
                *word = b.keep(b.load(b.type_of(*word), place));
            }
            record.value.address = b.field(b.get(next), words_size);
            let left = record.target.clone().map_or_else(|| this.value(target), |it| Ok(it.into()))?;
            this.assignment_to(&left, record.value.clone().into(), None, span)?;
            b.set(next, b.offset(b.get(next), size_of(this, &record)));
            Ok(())
        })
    }

    /// The value, and a record that has its shape but no address yet.
    fn record_of(&mut self, target: Option<&'a Expr>, value: &'a Expr) -> Result<(Value, Record)> {
        let place = |target: &'a Expr| match self.value(target)?.object() {
            Some(object) if object.descriptor.is_none() => Ok(object.clone()),
            _ => Err(Fault::unsupported(target.span, "a FORALL that may change which elements this names")),
        };
        let (target, span, value) = (target.map(place).transpose()?, value.span, self.value(value)?);
        let element = Object::scalar(value.ty.clone(), self.length_of(&value, span).ok(), self.cx.b.null());
        let shape = Object { is_sole_owner: true, ..self.shaped(element, &self.bounds_of(&value)) };
        Ok((value, Record { value: shape, target }))
    }

    /// Whatever of a record is not known at compile time, but for its value's address.
    fn words_of<'r>(&self, record: &'r mut Record) -> Vec<&'r mut ExprId> {
        let mut words = Vec::new();
        for (object, is_target) in [(Some(&mut record.value), false), (record.target.as_mut(), true)] {
            let Some(Object { address, length, dims, .. }) = object else { continue };
            words.extend(is_target.then_some(address).into_iter().chain(length));
            words.extend(dims.iter_mut().flat_map(|dim| [&mut dim.lower, &mut dim.extent, &mut dim.stride]));
        }
        words.retain(|word| self.cx.b.as_int(**word).is_none());
        words
    }

    fn places_of_words<'r>(&self, start: LocalId, record: &'r mut Record) -> Vec<(ExprId, &'r mut ExprId)> {
        let b = &self.cx.b;
        (0..).map(|number| b.field(b.get(start), number * WORD)).zip(self.words_of(record)).collect()
    }

    /// Settles which combinations are active, before an assignment can change a bound or a mask.
    fn table_of(&mut self, headers: &[Header<'a>], span: Span) -> Result<Header<'a>> {
        let indices = headers.iter().flat_map(|header| match header {
            Header::Settled(ranges, _) => ranges.iter().map(|&(range, _)| range).collect(),
            Header::Ranges(ranges, _) => ranges.iter().collect(),
            Header::Table { indices, .. } => indices.clone(),
        });
        let (b, indices) = (self.b(), indices.collect::<Vec<_>>());
        let (row_size, count) = (b.size(indices.len() as u64 * WORD), b.temporary(Type::I64));
        let rows = b.bytes("", b.mul(self.most_combinations(headers)?, row_size), WORD as u32, self.cx.locate(span));
        b.set(count, b.i64(0));
        self.each_combination(headers, &mut |this| {
            let row = b.offset(rows, b.mul(b.get(count), row_size));
            for (number, range) in (0..).zip(&indices) {
                b.store(b.field(row, number * WORD), this.integer(&range.variable)?);
            }
            b.set(count, b.add(b.get(count), b.i64(1)));
            Ok(())
        })?;
        Ok(Header::Table { indices, rows, count: b.get(count) })
    }

    /// A constant where it can be, so that the temporary is on the stack.
    fn most_combinations(&mut self, headers: &[Header<'a>]) -> Result<ExprId> {
        let b = self.b();
        match headers {
            [Header::Table { count, .. }] => Ok(*count),
            [Header::Settled(ranges, _)] => {
                Ok(ranges.iter().fold(b.i64(1), |all, &(_, (.., count))| b.mul(all, count)))
            }
            _ => self.sum_over(headers, |_| Ok(b.i64(1))),
        }
    }

    fn sum_over(&mut self, headers: &[Header<'a>], term: impl Fn(&mut Self) -> Result<ExprId>) -> Result<ExprId> {
        let (b, sum) = (self.b(), self.cx.b.temporary(Type::I64));
        b.set(sum, b.i64(0));
        self.each_combination(headers, &mut |this| term(this).map(|term| b.set(sum, b.add(b.get(sum), term))))?;
        Ok(b.get(sum))
    }

    /// What `look` finds where the indices have values. The code that it writes is thrown away.
    fn any_combination<T>(&mut self, headers: &[Header<'a>], look: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        let mut found = None;
        self.b().block(|| self.each_combination(headers, &mut |this| look(this).map(|it| found = Some(it))))?;
        found.map_or_else(|| look(self), Ok)
    }

    fn each_combination(&mut self, headers: &[Header<'a>], body: IndexBody<Self>) -> Result<()> {
        let (b, Some((header, inner))) = (self.b(), headers.split_first()) else { return body(self) };
        let mut masked = |this: &mut Self, mask: Option<&'a Expr>| match mask {
            Some(mask) => b.when(this.condition(mask)?, || this.each_combination(inner, body)),
            None => this.each_combination(inner, body),
        };
        match header {
            Header::Settled(ranges, mask) => self.each_in_settled(ranges, &mut |this| masked(this, *mask)),
            Header::Ranges(ranges, mask) => self.each_in_ranges(ranges, &mut |this| masked(this, *mask)),
            Header::Table { indices, rows, count } => b.repeat(*count, |number| {
                let row = b.offset(*rows, b.mul(number, b.size(indices.len() as u64 * WORD)));
                self.with_row(indices, row, &mut |this| masked(this, None))
            }),
        }
    }

    fn with_row(&mut self, indices: &[&'a LoopRange], row: ExprId, body: IndexBody<Self>) -> Result<()> {
        let (b, Some((first, rest))) = (self.b(), indices.split_first()) else { return body(self) };
        self.with_index(first, b.load(Type::I64, row), &mut |this| this.with_row(rest, b.field(row, WORD), body))
    }

    fn each_in_settled(&mut self, ranges: &[SettledRange<'a>], body: IndexBody<Self>) -> Result<()> {
        let Some((&(last, trips), rest)) = ranges.split_last() else { return body(self) };
        self.each_trip(last, trips, &mut |this| this.each_in_settled(rest, body))
    }

    /// The first index runs fastest.
    pub fn each_in_ranges(&mut self, ranges: &'a [LoopRange], body: IndexBody<Self>) -> Result<()> {
        let Some((last, rest)) = ranges.split_last() else { return body(self) };
        self.each_value(last, &mut |this| this.each_in_ranges(rest, body))
    }
}

fn targets_in(block: &[Stmt]) -> Vec<&Expr> {
    let mut targets = Vec::new();
    ast::walk(block, &mut |stmt| {
        targets.extend(if let StmtKind::Assign(it, _) = &stmt.kind { Some(it) } else { None })
    });
    targets
}

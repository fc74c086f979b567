//! WHERE and FORALL.

use ompc_parse::fortran::ast::{self, Expr, LoopRange, Stmt, StmtKind};
use ompc_source::{Fault, Span};

use super::arrays::IndexBody;
use super::scope::EntityId;
use super::{Frame, Lowering, Object, Value};
use crate::Result;

/// A FORALL header. Its mask reads the copies in `frozen`, which were made before any assignment.
#[derive(Clone)]
pub struct Header<'a> {
    ranges: &'a [LoopRange],
    mask: Option<&'a Expr>,
    frozen: Vec<(EntityId, Value)>,
}

impl<'a> Lowering<'_, 'a> {
    pub fn where_construct(
        &mut self,
        arms: &'a [(Option<Expr>, Vec<Stmt>)],
        mut pending: Option<Value>,
        span: Span,
    ) -> Result<()> {
        let is_one_assignment =
            matches!(arms, [(_, body)] if matches!(&body[..], [Stmt { kind: StmtKind::Assign(..), .. }]));
        let both = |this: &mut Self, outer: &Option<Value>, inner: Value| match outer {
            Some(outer) => this.operation(&".and.".into(), vec![outer.clone(), inner], span),
            None => Ok(inner),
        };
        for (condition, body) in arms {
            let mut mask = pending.clone();
            if let Some(condition) = condition {
                let mut own = self.value(condition)?;
                if !is_one_assignment {
                    own = self.copy_of(&own, span)?.into();
                }
                mask = Some(both(self, &pending, own.clone())?);
                let rest = self.operation(&".not.".into(), vec![own], span)?;
                pending = Some(both(self, &pending, rest)?);
            }
            for stmt in body {
                match &stmt.kind {
                    StmtKind::Assign(target, value) => {
                        self.value(value).and_then(|value| self.assignment(target, value, mask.as_ref()))?
                    }
                    StmtKind::Where(inner) => self.where_construct(inner, mask.clone(), stmt.span)?,
                    StmtKind::HostOnly { fault, .. } => return Err(fault.clone()),
                    _ => return Err(Fault::invalid(stmt.span, "WHERE holds only assignments")),
                }
            }
        }
        Ok(())
    }

    /// Each statement runs for all indices before the next starts.
    pub fn forall(
        &mut self,
        outer: &[Header<'a>],
        ranges: &'a [LoopRange],
        mask: Option<&'a Expr>,
        body: &'a [Stmt],
    ) -> Result<()> {
        let mut targets = Vec::new();
        ast::walk(body, &mut |stmt| {
            targets.extend(if let StmtKind::Assign(target, _) = &stmt.kind { Some(target) } else { None })
        });
        let frozen = self.freeze(mask, &targets, body.len() == 1)?;
        let headers = [outer, &[Header { ranges, mask, frozen }]].concat();
        for stmt in body {
            match &stmt.kind {
                StmtKind::Forall(ranges, mask, inner) => self.forall(&headers, ranges, mask.as_ref(), inner)?,
                StmtKind::Assign(target, value) => {
                    if self.reads_other_elements(Some(value), target, true)
                        && self.assign_in_two_passes(&headers, target, value)?
                    {
                        continue;
                    }
                    let frozen = self.freeze(Some(value), &[target], true)?;
                    self.each_combination(&headers, &mut |this| {
                        let value = this.framed(frame_of(&frozen), |this| this.value(value))?;
                        this.assignment(target, value, None)
                    })?;
                }
                StmtKind::HostOnly { fault, .. } => return Err(fault.clone()),
                _ => return Err(Fault::unsupported(stmt.span, "this statement within FORALL in device code")),
            }
        }
        Ok(())
    }

    /// Keeps every value and then assigns them all, so that nothing else of the array is read: it may not be mapped.
    /// Gives whether it could, which takes one header and scalar values of a fixed size.
    fn assign_in_two_passes(&mut self, headers: &[Header<'a>], target: &'a Expr, value: &'a Expr) -> Result<bool> {
        let (b, span, mut sample) = (self.b(), value.span, None);
        let [header] = headers else { return Ok(false) };
        let mut bounds =
            header.ranges.iter().flat_map(|range| [Some(&range.first), Some(&range.last), range.step.as_ref()]);
        if bounds.any(|bound| self.reads_other_elements(bound, target, false)) {
            return Ok(false);
        }
        b.block(|| {
            self.each_combination(headers, &mut |this| {
                sample = Some(this.value(value).and_then(|value| this.copy_of(&value, span))?);
                Ok(())
            })
        })?;
        let Some(sample) = sample.filter(|it| it.dims.is_empty() && it.length.is_none()) else { return Ok(false) };
        if !self.owned_parts(&sample.ty, span)?.is_empty() {
            return Ok(false);
        }
        let (size, align) = (self.byte_size(&sample), sample.ty.align());
        let bytes = header.ranges.iter().try_fold(size, |bytes, range| Ok(b.mul(bytes, self.trips(range)?.2)))?;
        let (kept, next) = (b.bytes("", bytes, align, self.cx.locate(span)), b.temporary(ompc_ir::Type::Ptr));
        for is_assigning in [false, true] {
            b.set(next, kept);
            self.each_combination(headers, &mut |this| {
                if is_assigning {
                    this.assignment(target, Object { address: b.get(next), ..sample.clone() }.into(), None)?;
                } else {
                    let copy = this.value(value).and_then(|value| this.copy_of(&value, span))?;
                    b.copy(b.get(next), copy.address, size, align);
                }
                b.set(next, b.offset(b.get(next), size));
                Ok(())
            })?;
        }
        Ok(true)
    }

    /// Reading just what is then written is safe once.
    fn reads_other_elements(&self, reader: Option<&'a Expr>, target: &Expr, is_read_once: bool) -> bool {
        let (mut uses, mut same) = (0, 0);
        reader.iter().for_each(|reader| {
            reader.walk(&mut |part| {
                uses += usize::from(part.name() == target.root());
                same += usize::from(is_read_once && self.spelling(part) == self.spelling(target));
            });
        });
        uses > same
    }

    /// Copies each assigned variable that `reader` could see changed.
    fn freeze(
        &mut self,
        reader: Option<&'a Expr>,
        targets: &[&'a Expr],
        is_read_once: bool,
    ) -> Result<Vec<(EntityId, Value)>> {
        let mut frozen = Vec::new();
        for target in targets {
            if let (Some(name), true) = (target.root(), self.reads_other_elements(reader, target, is_read_once)) {
                let (id, whole) = (self.resolve(name, target.span)?, self.named(name, target.span)?);
                if !self.owned_parts(&whole.ty, target.span)?.is_empty() {
                    return Err(Fault::unsupported(
                        target.span,
                        "a FORALL that reads the allocatable component which it writes",
                    ));
                }
                let copy = self.copy_of(&whole, target.span)?;
                frozen.push((id, self.shaped(copy, &self.bounds_of(&whole)).into()));
            }
        }
        Ok(frozen)
    }

    fn each_combination(&mut self, headers: &[Header<'a>], body: IndexBody<Self>) -> Result<()> {
        let Some((header, inner)) = headers.split_first() else { return body(self) };
        self.each_in_ranges(header.ranges, &mut |this| match header.mask {
            Some(mask) => this.b().when(this.framed(frame_of(&header.frozen), |this| this.condition(mask))?, || {
                this.each_combination(inner, body)
            }),
            None => this.each_combination(inner, body),
        })
    }

    /// The first index runs fastest.
    pub fn each_in_ranges(&mut self, ranges: &'a [LoopRange], body: IndexBody<Self>) -> Result<()> {
        let Some((last, rest)) = ranges.split_last() else { return body(self) };
        self.each_value(last, &mut |this| this.each_in_ranges(rest, body))
    }
}

fn frame_of(objects: &[(EntityId, Value)]) -> Frame {
    Frame { objects: objects.iter().cloned().collect(), ..Frame::default() }
}

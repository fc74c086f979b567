//! The intrinsics that reduce an array, whole or along a dimension, and the products.

use ompc_ir::{BinaryOp, ExprId, MathFn, Type};
use ompc_source::{Fault, Span};

use super::{Arguments, missing};
use crate::Result;
use crate::fortran::arrays::Operation;
use crate::fortran::types::Ty;
use crate::fortran::{Lowering, Value};

struct Reduction {
    name: &'static str,
    array: Value,
    mask: Option<Value>,
    /// What `findloc` looks for.
    wanted: Option<Value>,
    backwards: ExprId,
    kind: Option<i64>,
    span: Span,
}

impl<'a> Lowering<'_, 'a> {
    pub(super) fn reduction(&mut self, args: &Arguments<'a>, kind: Option<i64>) -> Result<Value> {
        let (b, span, mut array) = (self.b(), args.span, self.argument(args, 0)?);
        let mut name = args.name;
        if name == "matmul" {
            return self.argument(args, 1).and_then(|right| self.matrix_product(array, right, span));
        }
        if name == "dot_product" {
            if matches!(array.ty, Ty::Complex(_)) {
                array = self.elemental(Operation::Intrinsic("conjg", None), vec![Some(array)], span)?;
            }
            (array, name) = self.argument(args, 1).and_then(|right| self.products(array, right, span))?;
        }
        let mask = if args.dummies[0] == "mask" {
            None
        } else {
            self.optional_or(args, "mask", &self.logical(b.truth(true)))?
        };
        let backwards = self.optional_or(args, "back", &self.logical(b.truth(false)))?;
        let backwards = backwards.map_or(Ok(b.truth(false)), |back| self.truth(&back, span))?;
        let wanted = self.optional(args, "value")?.map(|wanted| self.kept(&wanted, span)).transpose()?;
        let (dim, extents) = (self.dimension(args, array.rank())?, array.extents());
        if extents.is_empty() || mask.as_ref().is_some_and(|mask| ![0, extents.len()].contains(&mask.rank())) {
            return Err(missing(name, span));
        }
        if array.ty == Ty::Character && name != "findloc" {
            return Err(Fault::unsupported(span, format!("`{name}` of characters in device code")));
        }
        let reduction = Reduction { name, array, mask, wanted, backwards: b.keep(backwards), kind, span };
        let Some(dim) = dim else {
            let (value, positions) = self.reduce(&reduction, &extents, &|index| index.to_vec())?;
            return if name.ends_with("loc") { self.integer_vector(&positions, kind, span) } else { Ok(value) };
        };
        self.tabulate(&dim.removed_from(&extents), span, &mut |this, outer| {
            let (value, positions) =
                this.reduce(&reduction, &[dim.of(&extents)], &|along| dim.inserted(outer, along[0]))?;
            if name.ends_with("loc") { this.integer_of_kind(positions[0], kind, span) } else { Ok(value) }
        })
    }

    /// A temporary whose elements `element` gives; with no extents, just that one value.
    pub(super) fn tabulate(
        &mut self,
        extents: &[ExprId],
        span: Span,
        element: &mut dyn FnMut(&mut Self, &[ExprId]) -> Result<Value>,
    ) -> Result<Value> {
        let b = self.b();
        if extents.is_empty() {
            return element(self, &[]);
        }
        let (_, sample) = b.collect(|| element(self, &vec![b.i64(0); extents.len()]))?;
        let bounds: Vec<_> = extents.iter().map(|&extent| (b.i64(1), extent)).collect();
        let table = self.temporary(&sample.ty, self.length_of(&sample, span).ok(), &bounds, span);
        self.each_index(extents, &mut |this, index| {
            element(this, index).and_then(|value| this.store(&this.element_of(&table, index), &value, span))
        })?;
        Ok(table.into())
    }

    /// The terms of a dot product, and the reduction that adds them up.
    fn products(&mut self, left: Value, right: Value, span: Span) -> Result<(Value, &'static str)> {
        let (operator, total) = if matches!(left.ty, Ty::Logical(_)) { (".and.", "any") } else { ("*", "sum") };
        Ok((self.operation(&operator.into(), vec![left, right], span)?, total))
    }

    fn matrix_product(&mut self, left: Value, right: Value, span: Span) -> Result<Value> {
        let (left, right) = (self.in_memory(&left, span)?, self.in_memory(&right, span)?);
        let (Some((&inner, rows)), Some((&shared, columns)), 3 | 4) =
            (left.dims.split_last(), right.dims.split_first(), left.dims.len() + right.dims.len())
        else {
            return Err(missing("matmul", span));
        };
        let extents: Vec<ExprId> = rows.iter().chain(columns).map(|dim| dim.extent).collect();
        self.tabulate(&extents, span, &mut |this, index| {
            let (b, (row, column)) = (this.b(), index.split_at(rows.len()));
            let row = left.part(this.element_of(&left, row).address, vec![inner], false);
            let column =
                right.part(this.element_of(&right, &[&[b.i64(0)], column].concat()).address, vec![shared], false);
            let (array, name) = this.products(row.into(), column.into(), span)?;
            let reduction =
                Reduction { name, mask: None, wanted: None, backwards: b.truth(false), kind: None, span, array };
            Ok(this.reduce(&reduction, &reduction.array.extents(), &|index| index.to_vec())?.0)
        })
    }

    fn first_value(&self, reduction: &Reduction) -> Result<Value> {
        let (b, ty, span) = (&self.cx.b, &reduction.array.ty, reduction.span);
        let number = |value| self.convert(&Value::number(Ty::Integer(Type::I64), b.i64(value)), ty, span);
        let sign = if reduction.name.starts_with("max") { -1 } else { 1 };
        match (reduction.name, ty) {
            ("count", _) => self.integer_of_kind(b.i64(0), reduction.kind, span),
            ("product" | "all", _) => number(1),
            ("iall", _) => number(-1),
            ("maxval" | "minval" | "maxloc" | "minloc", Ty::Real(float)) => Ok(Value::number(
                ty.clone(),
                b.float(*float, f64::from(sign) * if *float == Type::F32 { f32::MAX.into() } else { f64::MAX }),
            )),
            ("maxval" | "minval" | "maxloc" | "minloc", Ty::Integer(_)) => Ok(self.furthest(ty, sign)),
            ("findloc", _) => Ok(self.logical(b.truth(false))),
            _ => number(0),
        }
    }

    /// Reduces over `extents`, which `place` turns into the array's indices. Also gives a location, from one.
    fn reduce(
        &mut self,
        reduction: &Reduction,
        extents: &[ExprId],
        place: &dyn Fn(&[ExprId]) -> Vec<ExprId>,
    ) -> Result<(Value, Vec<ExprId>)> {
        let (b, &Reduction { name, span, backwards, .. }) = (self.b(), reduction);
        let of_none = self.first_value(reduction)?;
        let total = self.copy_of(&of_none, span)?;
        let so_far = self.read(&total.clone().into(), span)?;
        // Any element replaces a NaN, even an infinity, and only NaNs leave one.
        let is_empty = match (name, &total.ty) {
            ("maxval" | "minval", &Ty::Real(float)) => {
                b.store(total.address, b.float(float, f64::NAN));
                Some(b.temporary(Type::Bool))
            }
            _ => None,
        };
        is_empty.into_iter().for_each(|is_empty| b.set(is_empty, b.truth(true)));
        let positions: Vec<_> =
            extents.iter().filter(|_| name.ends_with("loc")).map(|_| b.temporary(Type::I64)).collect();
        positions.iter().for_each(|&position| b.set(position, b.i64(0)));
        self.each_index(extents, &mut |this, index| {
            let at = place(index);
            let selected = reduction
                .mask
                .as_ref()
                .map(|mask| this.element(mask, &at, span).and_then(|flag| this.truth(&flag, span)))
                .transpose()?;
            b.when(selected.unwrap_or(b.truth(true)), || {
                let element =
                    this.element(&reduction.array, &at, span).and_then(|element| this.kept(&element, span))?;
                is_empty.into_iter().for_each(|is_empty| b.set(is_empty, b.truth(false)));
                let Some(&first) = positions.first() else {
                    return this
                        .accumulate(name, &so_far, &element, span)
                        .and_then(|next| this.store(&total, &next, span));
                };
                let is_first = b.not(b.nonzero(b.get(first)));
                let mut holds = |operator: &str, other: &Value| {
                    this.binary(operator, &element, other, span).and_then(|holds| this.truth(&holds, span))
                };
                let is_better = match &reduction.wanted {
                    Some(wanted) => b.and(
                        holds(if matches!(wanted.ty, Ty::Logical(_)) { ".eqv." } else { "==" }, wanted)?,
                        b.or(is_first, backwards),
                    ),
                    None => {
                        // A NaN counts only until a number comes.
                        let replaces_nan = b.and(
                            holds("==", &element)?,
                            this.binary("/=", &so_far, &so_far, span).and_then(|is_nan| this.truth(&is_nan, span))?,
                        );
                        let mut holds = |operator: &str| {
                            this.binary(operator, &element, &so_far, span).and_then(|holds| this.truth(&holds, span))
                        };
                        let is_beyond =
                            b.or(holds(if name == "maxloc" { ">" } else { "<" })?, b.and(backwards, holds("==")?));
                        b.or(b.or(is_first, replaces_nan), is_beyond)
                    }
                };
                b.when(is_better, || {
                    positions.iter().zip(index).for_each(|(&position, &index)| b.set(position, b.add(index, b.i64(1))));
                    if reduction.wanted.is_none() { this.store(&total, &element, span) } else { Ok(()) }
                })
            })
        })?;
        is_empty.into_iter().try_for_each(|is_empty| b.when(b.get(is_empty), || self.store(&total, &of_none, span)))?;
        Ok((so_far, positions.into_iter().map(|position| b.get(position)).collect()))
    }

    fn accumulate(&mut self, name: &str, so_far: &Value, element: &Value, span: Span) -> Result<Value> {
        let b = self.b();
        let op = match name {
            "sum" => return self.binary("+", so_far, element, span),
            "product" => return self.binary("*", so_far, element, span),
            "count" => {
                return self.convert(element, &so_far.ty, span).and_then(|one| self.binary("+", so_far, &one, span));
            }
            // Squares could overflow where the norm does not.
            "norm2" if matches!(element.ty, Ty::Real(_)) => {
                return Ok(Value::number(
                    so_far.ty.clone(),
                    b.math(MathFn::Hypot, &[self.number(so_far, span)?, self.number(element, span)?]),
                ));
            }
            "maxval" => BinaryOp::Max,
            "minval" => BinaryOp::Min,
            "all" | "iall" => BinaryOp::And,
            "any" | "iany" => BinaryOp::Or,
            "parity" | "iparity" => BinaryOp::Xor,
            _ => return Err(missing(name, span)),
        };
        Ok(Value::number(so_far.ty.clone(), b.binary(op, self.number(so_far, span)?, self.number(element, span)?)))
    }
}

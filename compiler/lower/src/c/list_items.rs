//! List items of clauses, as the host storage that they name.

use ompc_parse::Name;
use ompc_parse::c::ast::{Expr, ExprKind};
use ompc_source::{Fault, Span};

use super::expr::find_member;
use super::types::{Kind, Length, Member, Ty};
use super::{Lowering, Place, Symbol};
use crate::Result;
use crate::omp::MapItem;
use crate::plan::HostValue;

/// A list item, or the part of one read so far.
pub(super) struct Path {
    /// A host expression for its first element.
    pub first: String,
    pub ty: Ty,
    /// Slowest first.
    pub dimensions: Vec<(HostValue, HostValue)>,
    /// Has the facts about pointers and containers; the rest is filled in at the end.
    item: MapItem,
}

pub fn root_of(item: &Expr) -> Option<&Name> {
    match &item.kind {
        ExprKind::Name(name) => Some(name),
        ExprKind::Index(base, _) | ExprKind::Section { base, .. } | ExprKind::Member { base, .. } => root_of(base),
        ExprKind::Prefix("*", base) | ExprKind::Binary("+" | "-", base, _) | ExprKind::Cast(_, base) => root_of(base),
        ExprKind::Call(method, _) if matches!(method.kind, ExprKind::Member { .. }) => root_of(method),
        _ => None,
    }
}

impl<'a> Lowering<'_, 'a> {
    pub fn host_value(&mut self, expr: &'a Expr) -> Result<HostValue> {
        let mut unknown = None;
        expr.walk(&mut |part| {
            unknown = unknown.or(part.name().filter(|name| self.lookup(name).is_none()).map(|name| (name, part.span)))
        });
        if let Some((name, span)) = unknown.filter(|(name, _)| !name.starts_with("__builtin") && !self.is_cxx()) {
            return Err(self.undeclared(name, span));
        }
        Ok(self
            .constant_integer(expr)
            .map_or_else(|_| HostValue::Integer(self.text(expr.span).to_string()), HostValue::Const))
    }

    /// Evaluated once, even if it is used in several addresses.
    pub(super) fn subscript(&mut self, expr: &'a Expr) -> Result<HostValue> {
        let value = self.host_value(expr)?;
        Ok(self.cx.site(expr.span)?.input("index", value))
    }

    pub fn list_item(&mut self, expr: &'a Expr, mapper: Option<&Name>) -> Result<Vec<MapItem>> {
        let path = self.path(expr)?;
        if matches!(path.ty.kind(), Kind::Array(_, Length::Unknown) | Kind::Function(_)) {
            return Err(Fault::invalid(
                expr.span,
                "the size of this list item is not known; give a section with a length",
            ));
        }
        let (first, ty) = (path.first.clone(), path.ty.clone());
        self.confirm_item(&ty, &first, path.dimensions.is_empty(), expr.span)?;
        self.with_mappers(self.finish_path(path, expr.span), &first, &ty, mapper)
    }

    pub(super) fn finish_path(&self, path: Path, span: Span) -> MapItem {
        MapItem {
            text: self.text(span).trim().to_string(),
            span,
            is_constant: path.item.pointer_depth == 0 && path.ty.innermost().is_const,
            begin: HostValue::Address(path.first.clone()),
            element_size: host_size(&path.ty, &path.first),
            dimensions: path.dimensions.into_iter().rev().collect(),
            ..path.item
        }
    }

    pub(super) fn path(&mut self, expr: &'a Expr) -> Result<Path> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Name(name) => {
                let ty = self.dry_run(|this| this.named_place(name, span))?.ty;
                let item = MapItem::object(name, name, span, HostValue::Address(name.to_string()), HostValue::Const(0));
                Ok(Path { first: name.to_string(), ty, dimensions: Vec::new(), item })
            }
            ExprKind::Prefix("*", base) => self.element(base, "0"),
            ExprKind::Index(base, index) => {
                let index = self.subscript(index)?;
                self.element(base, &self.input_text(&index))
            }
            ExprKind::Member { base, name, arrow } => {
                let mut path = if *arrow { self.element(base, "0")? } else { self.path(base)? };
                let object = Place::new(self.unknown_address(), path.ty.clone());
                let member = match self.dry_run(|this| this.unusual_member(&object, name, span))? {
                    Some(Place { ty, .. }) => Member { name: None, ty, offset: 0, bits: None },
                    None => find_member(&path.ty, name, span)?,
                };
                if member.bits.is_some() {
                    return Err(Fault::invalid(span, "a bit-field cannot be mapped by itself"));
                }
                path.item.container.get_or_insert_with(|| path.first.clone());
                Ok(Path {
                    first: format!("{}.{name}", path.first),
                    ty: member.ty.qualified(path.ty.qualifiers()),
                    ..path
                })
            }
            ExprKind::Section { base, lower, length, stride } => {
                let array = self.path(base)?;
                self.section(array, base, lower.as_deref(), length.as_deref(), stride.as_deref(), span)
            }
            ExprKind::Binary(..) | ExprKind::Cast(..) if let Some(root) = root_of(expr) => {
                let (first, ty) = (format!("({})", self.text(span)), self.type_of(expr)?.decayed());
                let base = HostValue::Integer(root.to_string());
                Ok(Path {
                    first,
                    ty,
                    dimensions: Vec::new(),
                    item: MapItem::object(root, root, span, base, HostValue::Const(0)),
                })
            }
            ExprKind::Call(..)
                if self.is_cxx()
                    && let Some(root) = root_of(expr) =>
            {
                let (first, ty) = (format!("({})", self.text(span)), self.type_of(expr)?.decayed());
                let item = MapItem::object(root, root, span, HostValue::Integer(first.clone()), HostValue::Const(0));
                Ok(Path { first, ty, dimensions: Vec::new(), item })
            }
            ExprKind::Refused(fault) => Err((**fault).clone()),
            _ => Err(Fault::invalid(span, "expected a variable, a member or an array section")),
        }
    }

    pub(super) fn section(
        &mut self,
        array: Path,
        base: &'a Expr,
        lower: Option<&'a Expr>,
        length: Option<&'a Expr>,
        stride: Option<&'a Expr>,
        span: Span,
    ) -> Result<Path> {
        let lower = lower.map_or(Ok(HostValue::Const(0)), |lower| self.subscript(lower))?;
        let stride = stride.map_or(Ok(HostValue::Const(1)), |stride| self.subscript(stride))?;
        let whole = matches!(array.ty.kind(), Kind::Array(_, length) if *length != Length::Unknown)
            .then(|| host_size(&array.ty, &array.first));
        if let Kind::Class { .. } = array.ty.kind() {
            return Err(array.ty.refusal(base.span));
        }
        let mut path = self.step_into(array, base, &self.input_text(&lower))?;
        let size = host_size(&path.ty, &path.first);
        let count = match (length, whole) {
            (Some(length), _) => self.subscript(length)?,
            (None, Some(whole)) => {
                let rest = whole.with('/', size.clone()).with('-', lower);
                rest.with('+', stride.clone().with('-', HostValue::Const(1))).with('/', stride.clone())
            }
            (None, None) => {
                return Err(Fault::invalid(span, "this section needs a length, since the array's is not known"));
            }
        };
        path.dimensions.push((count, size.with('*', stride)));
        Ok(path)
    }

    /// How the rewritten source names a constant or an input.
    pub(super) fn input_text(&self, value: &HostValue) -> String {
        match value {
            HostValue::Input(index) => format!("{}[{index}]", self.cx.unit.plan.inputs_name()),
            HostValue::Const(value) => value.to_string(),
            _ => String::new(),
        }
    }

    fn element(&mut self, base: &'a Expr, index: &str) -> Result<Path> {
        let path = self.path(base)?;
        self.step_into(path, base, index)
    }

    pub(super) fn step_into(&mut self, path: Path, base: &'a Expr, index: &str) -> Result<Path> {
        let first = format!("{}[{index}]", path.first);
        let pointee = match path.ty.kind() {
            Kind::Array(element, _) => return Ok(Path { first, ty: element.clone(), ..path }),
            Kind::Pointer(_) if !path.dimensions.is_empty() => {
                let fault = Fault::new(
                    "non-contiguous-section",
                    base.span,
                    "a section of pointers cannot have a further subscript",
                );
                return Err(fault.with_note("map the pointers, then map what each one points to in a loop"));
            }
            Kind::Pointer(pointee) => pointee.clone(),
            Kind::Class { .. } => {
                let ty = super::cxx::element_of(&path.ty).ok_or_else(|| path.ty.refusal(base.span))?;
                let item = MapItem { container: None, base: HostValue::Address(first.clone()), ..path.item };
                return Ok(Path { first, ty, dimensions: path.dimensions, item });
            }
            _ => return Err(Fault::invalid(base.span, format!("`{}` is not a pointer or an array", path.ty))),
        };
        let is_register =
            base.name().is_some_and(|name| matches!(self.lookup(name), Some(Symbol::Host { is_register: true, .. })));
        let is_computed = matches!(base.kind, ExprKind::Binary(..) | ExprKind::Cast(..) | ExprKind::Call(..));
        let item = MapItem {
            pointer_depth: path.item.pointer_depth + 1,
            container: None,
            base: if is_computed { path.item.base.clone() } else { HostValue::Integer(path.first.clone()) },
            attach: (!is_register && !is_computed).then(|| (HostValue::Address(path.first.clone()), 8)),
            ..path.item.clone()
        };
        let holder = (base.name().is_none() && !is_computed).then(|| Box::new(self.finish_path(path, base.span)));
        Ok(Path { first, ty: pointee, dimensions: Vec::new(), item: MapItem { holder, ..item } })
    }
}

fn host_size(ty: &Ty, object: &str) -> HostValue {
    match (ty.scalar(), ty.is_void()) {
        (Some(scalar), _) => HostValue::Const(scalar.size().into()),
        (None, true) => HostValue::Const(1),
        (None, false) => HostValue::SizeOf(object.to_string()),
    }
}

//! Host variables as kernels and the runtime see them: captures and list items.
//!
//! An array reaches a kernel as its address, bounds and strides, in scalars that the host evaluates.

use ompc_ir::{ElementMaps, ExprId, MapKind, Type};
use ompc_parse::Name;
use ompc_parse::fortran::ast::{Attribute, Expr};
use ompc_source::{Fault, Span};

use super::scope::EntityId;
use super::types::Ty;
use super::{Dim, Indirection, Lowering, Object, Value};
use crate::Result;
use crate::omp::{Capture, Category, MapItem};
use crate::plan::HostValue::{self, Const};
use crate::plan::LayoutCheck;

/// Stands for the address of an array that is there but has no elements.
const EMPTY_ARRAY: i64 = 16;

/// What the declarations say of a host object. Numbers are given where they are constant.
pub struct Facts {
    ty: Ty,
    length: Option<i64>,
    bounds: Vec<(Option<i64>, Option<i64>)>,
    is_contiguous: bool,
    pub indirection: Option<Indirection>,
    is_polymorphic: bool,
}

#[derive(Clone)]
pub struct HostDim {
    pub lower: HostValue,
    /// -1 for the last of an assumed-size array.
    pub extent: HostValue,
    pub stride: HostValue,
}

/// Its first value, and its step if it is a range.
type Subscript = (HostValue, Option<HostValue>);

/// A variable or a part of one, in terms of a site's inputs.
#[derive(Clone)]
pub struct HostObject {
    pub ty: Ty,
    /// A designator for it; empty for a section.
    pub text: String,
    /// For a section: its array's designator, and the subscripts.
    pub section_of: Option<(String, Vec<Subscript>)>,
    pub element_size: HostValue,
    pub dims: Vec<HostDim>,
    pub is_contiguous: bool,
    pub indirection: Option<Indirection>,
    /// An input that is zero unless it is present, allocated and associated.
    pub guard: Option<u32>,
    /// Has the first element's address, and the facts about pointers and containers.
    pub item: MapItem,
}

impl<'a> Lowering<'_, 'a> {
    pub fn facts(&mut self, span: Span, find: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Facts> {
        self.statically(|this| {
            let (b, object) = (this.b(), find(this).and_then(|value| this.in_memory(&value, span))?);
            let bounds = object.dims.iter().map(|dim| (b.as_int(dim.lower), b.as_int(dim.extent))).collect();
            let Object { ty, length, is_contiguous, indirection, is_polymorphic, .. } = object;
            Ok(Facts {
                ty,
                length: length.and_then(|length| b.as_int(length)),
                bounds,
                is_contiguous,
                indirection,
                is_polymorphic,
            })
        })
    }

    /// Evaluates `value` once, and only where `guard` allows.
    pub fn guarded(&mut self, name: &str, value: HostValue, guard: Option<u32>, span: Span) -> Result<HostValue> {
        let site = self.cx.site(span)?;
        let outer = site.guard;
        site.guard = guard.or(outer);
        let input = site.input(name, value);
        site.guard = outer;
        Ok(input)
    }

    fn narrower(&mut self, name: &str, condition: HostValue, guard: Option<u32>, span: Span) -> Result<Option<u32>> {
        Ok(match self.guarded(name, condition, guard, span)? {
            HostValue::Input(index) => Some(index),
            _ => guard,
        })
    }

    pub fn host_object(
        &mut self,
        text: String,
        facts: Facts,
        mut guard: Option<u32>,
        mut item: MapItem,
    ) -> Result<HostObject> {
        let (span, root) = (item.span, item.root.clone());
        if facts.is_polymorphic && !facts.bounds.is_empty() {
            return Err(Fault::unsupported(span, "a polymorphic array in device code"));
        }
        if let Ty::Derived(_) = &facts.ty
            && !facts.is_polymorphic
            && guard.is_none()
            && !text.contains('(')
        {
            self.cx.site(span)?.check_layout(LayoutCheck {
                object: text.clone(),
                member: None,
                bytes: facts.ty.size(),
            });
        }
        let inquiry = |function, dim| HostValue::Inquiry(function, text.clone(), dim);
        let named = |part: &str| format!("{root}_{part}");
        if let Some(indirection) = facts.indirection {
            let function = if indirection == Indirection::Pointer { "associated" } else { "allocated" };
            guard = self.narrower(&named(function), inquiry(function, None), guard, span)?;
        }
        let element_size = match facts.length {
            None if facts.ty == Ty::Character => self.guarded(&named("length"), inquiry("len", None), guard, span)?,
            length => Const(length.unwrap_or(facts.ty.size() as i64)),
        };
        let (mut dims, mut stride) = (Vec::new(), element_size.clone());
        for (index, (lower, extent)) in facts.bounds.into_iter().enumerate() {
            let lower =
                self.guarded(&named("lower"), lower.map_or(inquiry("lbound", Some(index)), Const), guard, span)?;
            let extent =
                self.guarded(&named("extent"), extent.map_or(inquiry("size", Some(index)), Const), guard, span)?;
            dims.push(HostDim { lower, extent: extent.clone(), stride: stride.clone() });
            stride = stride.with('*', extent);
        }
        let element = |dims: &[HostDim], stepped: Option<usize>| {
            let subscript =
                |(index, dim): (usize, &HostDim)| dim.lower.clone().with('+', Const((stepped == Some(index)).into()));
            HostValue::ElementAddress(text.clone(), dims.iter().enumerate().map(subscript).collect())
        };
        item.begin = if facts.is_contiguous {
            let is_assumed_size = dims.last().is_some_and(|last| last.extent == Const(-1));
            self.guarded(
                &named("address"),
                if is_assumed_size { element(&dims, None) } else { HostValue::Address(text.clone()) },
                guard,
                span,
            )?
        } else {
            // The address of a strided array as a whole is that of a temporary, so its elements are asked instead.
            let has_elements =
                self.guarded(&named("is_filled"), inquiry("size", None).with('>', Const(0)), guard, span)?;
            let filled = if let HostValue::Input(index) = has_elements { Some(index) } else { guard };
            let first = self.guarded(&named("first"), element(&dims, None), filled, span)?;
            for index in 0..dims.len() {
                let has_next = dims[index].extent.clone().with('>', Const(1));
                dims[index].stride = match has_next {
                    Const(0) => Const(0),
                    _ => {
                        let has_next = self.narrower(&named("has_next"), has_next, filled, span)?;
                        self.guarded(
                            &named("stride"),
                            element(&dims, Some(index)).with('-', first.clone()),
                            has_next,
                            span,
                        )?
                    }
                };
            }
            self.guarded(
                &named("address"),
                first.with('+', Const(1).with('-', has_elements).with('*', Const(EMPTY_ARRAY))),
                guard,
                span,
            )?
        };
        item.base = item.begin.clone();
        Ok(HostObject {
            ty: facts.ty,
            text,
            section_of: None,
            element_size,
            dims,
            is_contiguous: facts.is_contiguous,
            indirection: facts.indirection,
            guard,
            item,
        })
    }

    fn presence(&mut self, id: EntityId, name: &Name, span: Span) -> Result<Option<u32>> {
        if !self.entities[id].has(Attribute::Optional) {
            return Ok(None);
        }
        self.narrower(&format!("{name}_present"), HostValue::Inquiry("present", name.to_string(), None), None, span)
    }

    pub fn host_variable(&mut self, id: EntityId, name: &Name, span: Span) -> Result<HostObject> {
        if self.lookup_from(self.function.scope, "", name).first().map(|&(_, visible)| visible) != Some(id) {
            return Err(Fault::unsupported(
                span,
                format!("using `{}` in a region where it has no name", self.defining_name(id).1),
            ));
        }
        let (entity, facts) = (self.entities[id].clone(), self.facts(span, |this| this.variable(id, name, span))?);
        let mut item = MapItem::object(name, name, span, Const(0), Const(0));
        // Device procedures read a `declare target` array through its descriptor.
        if entity.indirection().is_some()
            && (entity.has(Attribute::DeclareTarget) || entity.has(Attribute::DeclareTargetLink))
        {
            item.attach =
                self.module_symbol(id).map(|symbol| (HostValue::Symbol(symbol), entity.descriptor_size() as u32));
        }
        let guard = self.presence(id, name, span)?;
        self.host_object(name.to_string(), facts, guard, item)
    }

    pub fn host_value(&mut self, expr: &'a Expr) -> Result<HostValue> {
        if let Err(fault @ Fault { name: "undeclared" | "syntax", .. }) = self.statically(|this| this.value(expr)) {
            return Err(fault);
        }
        Ok(self.constant_integer(expr).map_or_else(|_| HostValue::Integer(self.host_text(expr)), Const))
    }

    /// `deep` takes allocatable components along.
    pub fn map_item(&mut self, object: &HostObject, text: String, deep: bool, span: Span) -> Result<MapItem> {
        let parts = if deep { self.owned_parts(&object.ty, span)? } else { Vec::new() };
        let dimensions = object
            .dims
            .iter()
            .map(|dim| (if dim.extent == Const(-1) { Const(0) } else { dim.extent.clone() }, dim.stride.clone()))
            .collect();
        let elements = (!parts.is_empty()).then_some(ElementMaps::Owned(parts));
        Ok(MapItem {
            text,
            span,
            element_size: object.element_size.clone(),
            dimensions,
            elements,
            ..object.item.clone()
        })
    }

    /// The kernel's view of a host object at `address`.
    pub fn in_kernel(&mut self, object: &HostObject, address: ExprId, span: Span) -> Result<Object> {
        let (b, root) = (self.b(), &object.item.root);
        let site = self.cx.site(span)?;
        let mut word =
            |part: &str, value: &HostValue| site.kernel_value(&format!("{root}_{part}"), Type::I64, value.clone());
        let length = (object.ty == Ty::Character).then(|| word("length", &object.element_size));
        let bounds: Vec<_> =
            object.dims.iter().map(|dim| (word("lower", &dim.lower), word("extent", &dim.extent))).collect();
        // A stride counted in elements lets the vectoriser see when it is one.
        let unit = if let (Const(size @ 1..), None) = (&object.element_size, object.indirection) { *size } else { 1 };
        let strided = object.dims.iter().filter(|_| !object.is_contiguous);
        let strides: Vec<_> =
            strided.map(|dim| b.mul(word("stride", &dim.stride.clone().with('/', Const(unit))), b.i64(unit))).collect();
        let mut view = self.shaped(Object::scalar(object.ty.clone(), length, address), &bounds);
        view.dims.iter_mut().zip(strides).for_each(|(dim, stride)| *dim = Dim { stride, ..*dim });
        Ok(Object { is_contiguous: object.is_contiguous, indirection: object.indirection, ..view })
    }

    pub fn category(&mut self, id: EntityId, span: Span) -> Result<Category> {
        let name = self.entities[id].name.clone();
        let facts = self.facts(span, |this| this.variable(id, &name, span))?;
        let is_scalar = facts.bounds.is_empty()
            && !matches!(facts.ty, Ty::Character | Ty::Derived(_))
            && !self.entities[id].is_equivalenced;
        Ok(match facts.indirection {
            // A procedure's `declare target` variable has no device copy of its own, so what a region writes must come back.
            None if self.entities[id].has(Attribute::DeclareTarget)
                && self.module_symbol(id).is_none()
                && self.entities[id].common.is_none() =>
            {
                Category::Aggregate
            }
            Some(Indirection::Allocatable) => Category::Allocatable,
            Some(Indirection::Pointer) => Category::Association,
            None if is_scalar => Category::Scalar,
            None => Category::Aggregate,
        })
    }

    pub fn capture(&mut self, id: EntityId, name: &Name, span: Span) -> Result<Object> {
        let (b, category) = (self.b(), self.category(id, span)?);
        let mut capture = self.cx.site(span)?.capture(name, category, span)?;
        let ty = self.facts(span, |this| this.variable(id, name, span))?.ty;
        let is_value = capture == Capture::FirstPrivate || capture == Capture::OnDevice && ty == Ty::Address;
        if let (Some(scalar), Category::Scalar, true) = (ty.scalar(), category, is_value) {
            let present = self.presence(id, name, span)?;
            let value = if matches!(ty, Ty::Integer(_)) {
                HostValue::Integer(name.to_string())
            } else {
                HostValue::Bits(name.to_string(), scalar)
            };
            let value = self.guarded(name, value, present, span)?;
            let site = self.cx.site(span)?;
            let param = site.value_param(name, scalar, value);
            site.note_scalar(name, param, present);
            let mut address = b.address(param);
            if let Some(present) = present {
                address =
                    b.select(b.nonzero(site.kernel_value("", Type::I32, HostValue::Input(present))), address, b.null());
            }
            return Ok(Object::scalar(ty, None, address));
        }
        let object = self.host_variable(id, name, span)?;
        if let (Capture::FirstPrivate, Category::Association) = (capture, category) {
            capture = Capture::PointsTo(None);
        }
        let is_deep = matches!(capture, Capture::Implicit { .. } | Capture::FirstPrivate)
            && !self.function.partly_mapped.contains(name);
        let begin = object.item.begin.clone();
        let map = match capture {
            Capture::Mapped(map) => Some(map),
            Capture::FirstPrivate => {
                let item = self.map_item(&object, name.to_string(), is_deep, span)?;
                if item.elements.is_some() {
                    let fault =
                        Fault::unsupported(span, "`firstprivate` on `target` for a type with allocatable components");
                    return Err(fault.with_note("use `map(to:)`, and `firstprivate` on a construct within the region"));
                }
                Some(self.cx.site(span)?.map_implicitly(MapItem { attach: None, ..item }, MapKind::FirstPrivate, false))
            }
            Capture::Implicit { kind, present } => {
                let pieces = match is_deep {
                    true => self.mapped_pieces(&object, name.to_string(), None, true, span)?,
                    false => vec![self.map_item(&object, name.to_string(), false, span)?],
                };
                let (site, mut own) = (self.cx.site(span)?, None);
                for mut piece in pieces {
                    let holder = piece.holder.take().map(|holder| site.map_implicitly(*holder, MapKind::To, false));
                    own = own.or(holder.or(Some(site.map_implicitly(piece, kind, present))));
                }
                own
            }
            Capture::PointsTo(_) | Capture::OnDevice => None,
        };
        let site = self.cx.site(span)?;
        let param = if capture == Capture::OnDevice {
            site.value_param(name, Type::Ptr, begin)
        } else {
            site.address_param(name, begin, map)
        };
        self.in_kernel(&object, b.get(param), span)
    }
}

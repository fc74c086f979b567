//! The list items of map clauses: sections, elements and components of host variables.

use ompc_ir::Type;
use ompc_parse::Name;
use ompc_parse::fortran::ast::{Argument, Attribute, Expr, ExprKind};
use ompc_source::{Fault, Span};

use super::capture::{HostDim, HostObject};
use super::types::Ty;
use super::{Lowering, Object};
use crate::Result;
use crate::omp::MapItem;
use crate::plan::HostValue::{self, Const};

impl<'a> Lowering<'_, 'a> {
    pub fn host_item(&mut self, expr: &'a Expr) -> Result<HostObject> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Name(name)
                if let Some((_, object)) = self.function.mapper_variable.as_ref().filter(|(own, _)| own == name) =>
            {
                Ok(object.clone())
            }
            ExprKind::Name(name) => {
                let id = self.resolve(name, span)?;
                if self.entities[id].has(Attribute::Parameter) || self.entities[id].is_procedure() {
                    return Err(Fault::invalid(span, format!("`{name}` is not a variable")));
                }
                self.host_variable(id, name, span)
            }
            ExprKind::Apply(base, args) => match self.host_item(base)? {
                // A substring maps its whole string.
                text if text.dims.is_empty() && text.ty == Ty::Character => Ok(text),
                array if array.dims.len() == args.len() && !array.text.is_empty() => {
                    self.host_section(array, args, span)
                }
                _ => Err(Fault::invalid(span, "this has the wrong number of subscripts")),
            },
            ExprKind::Component(owner, name) => {
                self.host_item(owner).and_then(|owner| self.host_component(owner, name, &self.tree.text(span), span))
            }
            _ => Err(Fault::invalid(span, "expected a variable, a component or an array section")),
        }
    }

    fn host_section(&mut self, array: HostObject, args: &'a [Argument], span: Span) -> Result<HostObject> {
        let (mut begin, mut dims, mut subscripts) = (array.item.begin.clone(), Vec::new(), Vec::new());
        for (dim, Argument { value: subscript, .. }) in array.dims.iter().zip(args) {
            let mut bound = |expr: Option<&'a Expr>, default: HostValue| match expr {
                Some(expr) => self.host_value(expr).and_then(|value| self.guarded("index", value, array.guard, span)),
                None => Ok(default),
            };
            let first = match &subscript.kind {
                ExprKind::Range(_, None, _) if dim.extent == Const(-1) => {
                    return Err(Fault::new(
                        "assumed-size-without-bounds",
                        span,
                        "the last dimension of an assumed-size array needs an upper bound",
                    ));
                }
                ExprKind::Range(None, None, None) => {
                    dims.push(dim.clone());
                    subscripts.push((dim.lower.clone(), Some(Const(1))));
                    continue;
                }
                ExprKind::Range(first, last, step) => {
                    let (first, step) =
                        (bound(first.as_deref(), dim.lower.clone())?, bound(step.as_deref(), Const(1))?);
                    let last =
                        bound(last.as_deref(), dim.lower.clone().with('+', dim.extent.clone()).with('-', Const(1)))?;
                    let count = last.with('-', first.clone()).with('+', step.clone()).with('/', step.clone());
                    let extent = if let Const(count) = count {
                        Const(count.max(0))
                    } else {
                        self.guarded("count", count, array.guard, span)?
                    };
                    subscripts.push((first.clone(), Some(step.clone())));
                    dims.push(HostDim { lower: Const(1), extent, stride: dim.stride.clone().with('*', step) });
                    first
                }
                _ => {
                    let index = bound(Some(subscript), Const(0))?;
                    subscripts.push((index.clone(), None));
                    index
                }
            };
            begin = begin.with('+', first.with('-', dim.lower.clone()).with('*', dim.stride.clone()));
        }
        let firsts: Vec<String> = subscripts.iter().map(|(first, _)| self.input_text(first)).collect();
        let (text, section_of) = match dims.is_empty() {
            true => (format!("{}({})", array.text, firsts.join(",")), None),
            false => (String::new(), Some((array.text.clone(), subscripts))),
        };
        let item = MapItem {
            begin: self.guarded(&format!("{}_begin", array.item.root), begin, array.guard, span)?,
            ..array.item.clone()
        };
        Ok(HostObject { text, section_of, dims, item, ..array })
    }

    /// The element at indices that count from zero.
    pub fn host_element(&mut self, array: &HostObject, indices: &[HostValue], span: Span) -> Result<HostObject> {
        let whole = || (array.text.clone(), array.dims.iter().map(|dim| (dim.lower.clone(), Some(Const(1)))).collect());
        let (base, subscripts) = array.section_of.clone().unwrap_or_else(whole);
        let (mut remaining, mut texts) = (indices.iter().cloned(), Vec::new());
        for (first, step) in subscripts {
            let distance = step.and_then(|step| Some(step.with('*', remaining.next()?))).unwrap_or(Const(0));
            let subscript = self.guarded("index", first.with('+', distance), array.guard, span)?;
            texts.push(self.input_text(&subscript));
        }
        let step = |at: HostValue, (dim, index): (&HostDim, &HostValue)| {
            at.with('+', index.clone().with('*', dim.stride.clone()))
        };
        let begin = array.dims.iter().zip(indices).fold(array.item.begin.clone(), step);
        let begin = self.guarded("element", begin, array.guard, span)?;
        let item =
            MapItem { base: begin.clone(), begin, attach: None, holder: None, container: None, ..array.item.clone() };
        let text = format!("{base}({})", texts.join(","));
        Ok(HostObject { text, section_of: None, dims: Vec::new(), item, ..array.clone() })
    }

    /// How the rewritten source names a constant or an input.
    fn input_text(&self, value: &HostValue) -> String {
        match value {
            HostValue::Input(input) => format!("{}({})", self.cx.unit.plan.inputs_name(), input + 1),
            Const(value) => format!("{value}_8"),
            _ => String::new(),
        }
    }

    /// `label` is what messages call it.
    pub fn host_component(&mut self, owner: HostObject, name: &Name, label: &str, span: Span) -> Result<HostObject> {
        let (Ty::Derived(derived), true) = (&owner.ty, owner.dims.is_empty()) else {
            return Err(Fault::unsupported(span, "mapping a component of each element of an array"));
        };
        let facts = self.facts(span, |this| {
            this.component_value(&Object::scalar(owner.ty.clone(), None, this.unknown(Type::Ptr)).into(), name, span)
        })?;
        let (text, mut item) = (format!("{}%{name}", owner.text), owner.item.clone());
        item.container.get_or_insert(owner.text.clone());
        self.function.partly_mapped.insert(item.root.clone());
        if let Some(component) =
            derived.components.iter().find(|component| component.name == *name && facts.indirection.is_some())
        {
            let size = self.entities[component.entity].descriptor_size();
            let address = self.guarded(
                &format!("{name}_descriptor"),
                item.begin.clone().with('+', Const(component.offset as i64)),
                owner.guard,
                span,
            )?;
            let holder = MapItem {
                text: format!("{label} (its descriptor)"),
                begin: address.clone(),
                element_size: Const(size as i64),
                ..item.clone()
            };
            item = MapItem {
                pointer_depth: item.pointer_depth + 1,
                container: None,
                attach: Some((address, size as u32)),
                holder: Some(Box::new(holder)),
                ..item
            };
        }
        self.host_object(text, facts, owner.guard, item)
    }

    pub fn listed_pieces(&mut self, item: &'a Expr, mapper: Option<&Name>) -> Result<Vec<MapItem>> {
        let (span, text) = (item.span, self.tree.text(item.span));
        let object = self.host_item(item)?;
        if object.dims.last().is_some_and(|last| last.extent == Const(-1)) {
            let fault = Fault::new(
                "assumed-size-without-bounds",
                span,
                format!("`{text}` is an assumed-size array, so its size is not known"),
            );
            return Err(fault.with_note("map a section with an upper bound in the last dimension"));
        }
        self.mapped_pieces(&object, text, mapper, true, span)
    }
}

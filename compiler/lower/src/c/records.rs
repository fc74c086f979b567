//! Structs, unions and enums.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use ompc_parse::Name;
use ompc_parse::c::ast::{self, BaseType, StorageClass};
use ompc_source::{Fault, Span};

use super::types::{Enumeration, Kind, Layout, Rank, Record, Ty};
use super::{Lowering, Symbol, Tag};
use crate::Result;

impl<'a> Lowering<'_, 'a> {
    fn find_tag(&self, tag: &Name, innermost_only: bool) -> Option<Tag> {
        let mut scopes = self.scopes.iter().rev().take(if innermost_only { 1 } else { usize::MAX });
        scopes.find_map(|scope| scope.tags.get(tag)).cloned()
    }

    fn define_tag(&mut self, name: &Option<Name>, tag: Tag) {
        if let (Some(name), Some(scope)) = (name, self.scopes.last_mut()) {
            scope.tags.insert(name.clone(), tag);
        }
    }

    /// `stands_alone` is for `struct tag;`, which hides an outer struct as a definition does.
    pub fn record(&mut self, syntax: &'a ast::Record, stands_alone: bool, span: Span) -> Result<Ty> {
        let record =
            match syntax.tag.as_ref().and_then(|tag| self.find_tag(tag, stands_alone || syntax.members.is_some())) {
                Some(Tag::Record(record)) => record,
                _ => {
                    let keyword = if syntax.is_union { "union" } else { "struct" };
                    let name =
                        format!("{keyword} {}", syntax.tag.as_deref().unwrap_or("{...}").trim_start_matches("::"));
                    let record = Rc::new(Record {
                        name,
                        is_union: syntax.is_union,
                        completed_at: Cell::new(0),
                        layout: OnceCell::new(),
                        path: syntax.tag.clone().map(OnceCell::from).unwrap_or_default(),
                        class: OnceCell::new(),
                    });
                    self.define_tag(&syntax.tag, Tag::Record(record.clone()));
                    record
                }
            };
        if let Some(members) = &syntax.members {
            if self.is_cxx() && record.class.get().is_none() {
                let facts = self.class_facts(syntax, members);
                record.class.get_or_init(|| facts);
            }
            let layout = self.layout(syntax, members, span).map_err(|fault| fault.message);
            record.layout.get_or_init(|| layout);
            record.completed_at.set(span.start);
        }
        Ok(Ty::new(Kind::Record(record)))
    }

    fn layout(&mut self, syntax: &'a ast::Record, members: &'a [ast::Declaration], span: Span) -> Result<Layout> {
        let mut layout = Layout::default();
        let cap = |own: &ast::Attributes| if own.packed || syntax.attributes.packed { 1 } else { syntax.max_align };
        if let Some(obstacle) = syntax.class.obstacle {
            return Err(Fault::invalid(span, obstacle));
        }
        for member in members.iter().filter(|member| member.specifiers.storage == StorageClass::None) {
            let base = self.base_type(&member.specifiers)?;
            if member.declarators.is_empty()
                && matches!(&member.specifiers.base, BaseType::Record(inner) if inner.tag.is_none())
            {
                layout.add(None, base.packed(cap(&member.specifiers.attributes)), None, syntax.is_union, span)?;
            }
            for declarator in &member.declarators {
                let ty = self.declared_type(base.clone(), &member.specifiers, declarator, false)?;
                if ty.reference.is_some() {
                    return Err(Fault::invalid(declarator.span, "one of its members is a reference"));
                }
                let width = declarator.bit_width.as_ref().map(|width| self.constant_integer(width)).transpose()?;
                let width = width.map(|width| u32::try_from(width).unwrap_or(u32::MAX));
                let own = [&declarator.attributes, &member.specifiers.attributes];
                let mut ty = own.iter().fold(ty, |ty, own| ty.packed(cap(own)));
                if ty.max_align != 0 {
                    if width.is_some() {
                        return Err(Fault::unsupported(declarator.span, "a bit-field in a packed struct"));
                    }
                    // Only the member's own `aligned` outlasts `packed`, and none outlasts the pragma.
                    ty.min_align = self.alignment(own[0])?.max(self.alignment(own[1])?);
                    ty.min_align = ty.min_align.min(if syntax.max_align == 0 { u32::MAX } else { syntax.max_align });
                }
                layout.add(declarator.name.clone(), ty, width, syntax.is_union, declarator.span)?;
            }
        }
        match syntax.attributes.unsupported {
            Some(what) => Err(Fault::unsupported(span, what)),
            None => {
                let mut layout = layout.finish(self.alignment(&syntax.attributes)?);
                // No C++ object is empty.
                layout.size =
                    layout.size.max(if self.is_cxx() && layout.members.is_empty() { layout.align.into() } else { 0 });
                Ok(layout)
            }
        }
    }

    pub fn enumeration(&mut self, syntax: &'a ast::Enum, span: Span) -> Result<Ty> {
        let Some(enumerators) = &syntax.enumerators else {
            return match syntax.tag.as_ref().and_then(|tag| self.find_tag(tag, false)) {
                Some(Tag::Enum(ty)) => Ok(ty),
                _ => Err(Fault::invalid(span, "this enum is not defined")),
            };
        };
        let (mut next, mut values) = (Ok(0), Vec::new());
        let mut fixed = syntax.underlying.as_ref().map(|specifiers| self.base_type(specifiers)).transpose()?;
        fixed = fixed.or(syntax.is_scoped.then(Ty::int));
        for (name, value) in enumerators {
            // Values are kept as `i64`, in which one past its range looks negative.
            if let Some(value) = value.as_ref().filter(|_| fixed.is_none())
                && self.constant_integer(value).is_ok_and(|value| value < 0)
                && self.type_of(value).is_ok_and(|ty| !ty.is_signed())
            {
                fixed = Some(Ty::size_t());
            }
            next = value.as_ref().map_or(next, |value| self.constant_integer(value));
            let symbol = next.clone().map_or_else(Symbol::Broken, |value| {
                let ty = if let Some(fixed) = &fixed {
                    fixed.clone()
                } else if i32::try_from(value).is_ok() {
                    Ty::int()
                } else {
                    Ty::integer(if value >> 32 == 0 { Rank::Int } else { Rank::Long }, value < 0)
                };
                Symbol::Enumerator(value, ty)
            });
            self.define(name, symbol);
            values.push(next.clone());
            next = next.map(|value| value.wrapping_add(1));
        }
        let values = values.into_iter().collect::<Result<Vec<i64>>>()?;
        // C++ promotes an enum to the first type that holds its values, and `int` comes first.
        let fits_unsigned = values.iter().all(|&value| u32::try_from(value).is_ok());
        let prefers_signed =
            self.is_cxx() && (!fits_unsigned || values.iter().all(|&value| i32::try_from(value).is_ok()));
        let has_negative = values.iter().any(|&value| value < 0);
        let (signed, is_unsigned) = (prefers_signed || has_negative, fixed.is_none() && !has_negative);
        let fits = |&value: &i64| if signed { i32::try_from(value).is_ok() } else { u32::try_from(value).is_ok() };
        let mut ty = match syntax.attributes.unsupported.or(syntax.attributes.packed.then_some("a packed enum")) {
            Some(what) => Ty::new(Kind::HostOnly { what: what.to_string(), size: None }),
            None => fixed.unwrap_or(Ty::integer(if values.iter().all(fits) { Rank::Int } else { Rank::Long }, signed)),
        };
        if self.is_cxx() && ty.is_integer() {
            let path = syntax.tag.clone().map(OnceCell::from).unwrap_or_default();
            // A member's type is read twice.
            ty.enumeration = match syntax.tag.as_ref().and_then(|tag| self.find_tag(tag, true)) {
                Some(Tag::Enum(earlier)) => earlier.enumeration,
                _ => Some(Rc::new(Enumeration { path, is_scoped: syntax.is_scoped, is_unsigned })),
            };
        }
        // In C, only those that are too large for an `int` take the enum's own type.
        for ((name, _), &value) in enumerators.iter().zip(&values) {
            if ty.is_integer() && (self.is_cxx() || i32::try_from(value).is_err()) {
                self.define(name, Symbol::Enumerator(value, ty.clone()));
            }
        }
        self.define_tag(&syntax.tag, Tag::Enum(ty.clone()));
        Ok(ty)
    }
}

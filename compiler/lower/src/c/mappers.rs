//! `declare mapper`. Each becomes a host function that lists one element's maps for the runtime.

use ompc_ir::ElementMaps;
use ompc_parse::Name;
use ompc_parse::c::ast::{Directive, Item, TypeName};
use ompc_source::{Fault, Span};

use super::types::{Kind, Length, Ty};
use super::{Lowering, Mode, Symbol};
use crate::Result;
use crate::omp::{MapItem, lower_mapper};
use crate::plan::{HostMapper, HostValue};

#[derive(Clone)]
pub struct Mapper {
    name: Option<Name>,
    ty: Ty,
    function: String,
}

impl<'a> Lowering<'_, 'a> {
    pub fn declare_mapper(
        &mut self,
        directive: &'a Directive,
        name: &Option<Name>,
        variable: &'a TypeName,
    ) -> Result<()> {
        let (span, own) = (directive.span, variable.declarator.name.clone().unwrap_or_default());
        // Its function goes at file scope, so it can name nothing of the function that declares it.
        let locals = self.scopes.split_off(1);
        let at_file_scope = self.dry_run(|this| this.type_name(variable));
        self.scopes.extend(locals);
        let ty = self.dry_run(|this| this.type_name(variable))?.unqualified();
        if !matches!(ty.kind(), Kind::Record(_)) {
            return Err(Fault::invalid(span, "a mapper's type must be a struct or a union"));
        }
        let mut is_local = !at_file_scope.is_ok_and(|outer| outer.unqualified().is_compatible(&ty));
        for item in directive.clauses.iter().flat_map(|clause| &clause.items) {
            let declares =
                |name: &Name| *name != own && self.scopes[1..].iter().any(|scope| scope.symbols.contains_key(name));
            item.walk(&mut |part| is_local |= part.name().is_some_and(declares));
        }
        if is_local {
            return Err(Fault::unsupported(span, "a mapper that uses a function's own types or variables"));
        }
        if self.is_cxx() && self.scopes.len() == 1 && self.find_mapper(name.as_ref(), &ty).is_some() {
            return Err(super::cxx::declared_in_several_namespaces("mapper", &ty, span));
        }
        let function = format!("{}mapper{}", self.cx.unit.plan.prefix, span.start);
        if let Some(scope) = self.scopes.last_mut() {
            scope.mappers.push(Mapper { name: name.clone(), ty: ty.clone(), function: function.clone() });
        }
        let enclosing = self.tree.items.iter().filter_map(function_span).find(|it| it.contains(span));
        let mapper = HostMapper {
            function,
            type_name: self.text(variable.specifiers.span).to_string(),
            variable: own.to_string(),
            offset: enclosing.unwrap_or(span).start,
        };
        self.cx.unit.plan.replaced.push((span, String::new()));
        self.scoped(|this| {
            this.define(&own, Symbol::Host { ty, is_register: false, constant: None });
            this.mode = Mode::Device;
            let result = lower_mapper(this, directive, mapper);
            this.mode = Mode::Host;
            result
        })
    }

    fn find_mapper(&self, name: Option<&Name>, ty: &Ty) -> Option<&Mapper> {
        let mut visible = self.scopes.iter().rev().flat_map(|scope| scope.mappers.iter().rev());
        visible.find(|mapper| mapper.name.as_ref() == name && mapper.ty.is_compatible(&ty.unqualified()))
    }

    /// `item`, whose first element is `first`, with its mapper; or else followed by those of its members that have one.
    pub fn with_mappers(&mut self, item: MapItem, first: &str, ty: &Ty, name: Option<&Name>) -> Result<Vec<MapItem>> {
        let site = self.cx.site(item.span)?;
        let is_own_variable = site.host.mapper.as_ref().is_some_and(|mapper| mapper.variable == first);
        let mut items = Vec::new();
        self.mapped_parts(&item, first, ty, name, !is_own_variable, &mut items)?;
        match (items.first(), name) {
            (Some(whole), _) if whole.container == item.container && whole.text == item.text => {}
            (_, Some(name)) => {
                return Err(Fault::invalid(item.span, format!("there is no mapper `{name}` for `{}`", ty.innermost())));
            }
            _ => items.insert(0, item),
        }
        Ok(items)
    }

    fn mapped_parts(
        &mut self,
        item: &MapItem,
        first: &str,
        ty: &Ty,
        name: Option<&Name>,
        may_apply: bool,
        parts: &mut Vec<MapItem>,
    ) -> Result<()> {
        let (span, size) = (item.span, |text: &str| HostValue::SizeOf(text.to_string()));
        self.cx.unit.step(span)?;
        match ty.kind() {
            _ if self.scopes.iter().all(|scope| scope.mappers.is_empty()) => Ok(()),
            Kind::Array(element, length) if *length != Length::Unknown && element.is_aggregate() => {
                let (inner, mut item) = (format!("{first}[0]"), item.clone());
                item.dimensions.insert(0, (size(first).with('/', size(&inner)), size(&inner)));
                self.mapped_parts(&item, &inner, element, name, true, parts)
            }
            Kind::Record(_) if let Some(mapper) = self.find_mapper(name, ty).filter(|_| may_apply) => {
                let function = HostValue::Integer(mapper.function.clone());
                let elements = Some(ElementMaps::Mapper(self.cx.site(span)?.operand("mapper", function)));
                parts.push(MapItem {
                    begin: HostValue::Address(first.into()),
                    element_size: size(first),
                    elements,
                    ..item.clone()
                });
                Ok(())
            }
            Kind::Record(record) if name.is_none() && !record.is_union => {
                for member in record.layout(span).map_or(&[][..], |layout| &layout.members) {
                    let Some(member_name) = &member.name else { continue };
                    let text = format!("{}.{member_name}", item.text);
                    let part = MapItem { text, attach: None, holder: None, ..item.clone() };
                    self.mapped_parts(&part, &format!("{first}.{member_name}"), &member.ty, None, true, parts)?;
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

fn function_span(item: &Item) -> Option<Span> {
    let Item::Function(function) = item else { return None };
    Some(function.declaration.specifiers.span.to(function.body.span))
}

//! Host variables as kernels see them.

use ompc_ir::{MapKind, Type};
use ompc_parse::Name;
use ompc_source::{Fault, Span};

use super::types::{Kind, Length, Ty};
use super::{Lowering, Mode, Place, Symbol};
use crate::Result;
use crate::omp::{Capture, Category, MapItem};
use crate::plan::{HostValue, LayoutCheck};

impl Lowering<'_, '_> {
    /// Gives a host type's variable lengths their values in the kernel. `object` is a host expression of that type.
    pub fn localize(&mut self, ty: &Ty, object: &str, span: Span) -> Result<Ty> {
        if !ty.is_variably_modified() || self.dry || self.mode != Mode::Device {
            return Ok(ty.clone());
        }
        Ok(match ty.kind() {
            Kind::Pointer(pointee) => self.localize(pointee, &format!("(*{object})"), span)?.pointer(),
            Kind::Array(element, Length::Host) => {
                let size = self.cx.site(span)?.kernel_value("size", Type::I64, HostValue::SizeOf(object.to_string()));
                self.localize(element, &format!("{object}[0]"), span)?.array(Length::Device(size))
            }
            Kind::Array(element, length) => self.localize(element, &format!("{object}[0]"), span)?.array(*length),
            _ => ty.clone(),
        })
    }

    /// Has the host compiler confirm the layout of `object` and of what it points to.
    pub fn check_layout(&mut self, ty: &Ty, object: &str, span: Span) -> Result<()> {
        let site = self.cx.site(span)?;
        match ty.kind() {
            Kind::Pointer(inner) | Kind::Array(inner, _) => {
                return self.check_layout(inner, &format!("{object}[0]"), span);
            }
            Kind::Void | Kind::Function(_) | Kind::Class { .. } => {}
            Kind::Record(record) => {
                let Ok(layout) = record.layout(span) else { return Ok(()) };
                if record.completed_at.get() < site.host.span.start {
                    site.check_layout(LayoutCheck { object: object.to_string(), member: None, bytes: layout.size });
                    for member in layout.members.iter().filter(|member| member.bits.is_none() && member.name.is_some())
                    {
                        let name = member.name.as_deref().map(str::to_string);
                        site.check_layout(LayoutCheck {
                            object: object.to_string(),
                            member: name,
                            bytes: member.offset,
                        });
                    }
                }
            }
            _ => {
                if let Ok(bytes) = ty.size(span) {
                    site.check_layout(LayoutCheck { object: object.to_string(), member: None, bytes });
                }
            }
        }
        Ok(())
    }

    pub fn capture(&mut self, name: &Name, ty: &Ty, span: Span) -> Result<Place> {
        if let Some(place) = self.captured.get(name) {
            return Ok(place.clone());
        }
        self.confirm_type(ty, name, span)?;
        let (b, local_type) = (self.b(), self.localize(ty, name, span)?);
        let category = match ty.kind() {
            Kind::Pointer(_) => Category::Pointer,
            _ if ty.is_aggregate() => Category::Aggregate,
            _ => Category::Scalar,
        };
        let is_register = matches!(self.lookup(name), Some(Symbol::Host { is_register: true, .. }));
        let site = self.cx.site(span)?;
        let (text, address) = (name.to_string(), HostValue::Address(name.to_string()));
        let whole = || {
            if matches!(ty.kind(), Kind::Array(_, Length::Unknown)) {
                let fault =
                    Fault::invalid(span, format!("the size of `{name}` is not known here, so it cannot be mapped"));
                return Err(fault.with_note(format!("map a section of it: `map({name}[0:length])`")));
            }
            let item = MapItem::object(name, name, span, address.clone(), HostValue::SizeOf(text.clone()));
            Ok(MapItem { is_constant: ty.innermost().is_const, ..item })
        };
        let address = match (site.capture(name, category, span)?, ty.scalar()) {
            (Capture::FirstPrivate | Capture::OnDevice, Some(Type::Ptr)) => {
                b.address(site.value_param(name, Type::Ptr, HostValue::Integer(text.clone())))
            }
            (Capture::FirstPrivate, Some(scalar)) => {
                let value = if scalar.is_float() {
                    HostValue::Bits(text.clone(), scalar)
                } else {
                    HostValue::Integer(text.clone())
                };
                let param = site.value_param(name, scalar, value);
                if !is_register {
                    site.note_scalar(name, param, None);
                }
                b.address(param)
            }
            (Capture::PointsTo(map), Some(Type::Ptr)) => {
                b.address(site.address_param(name, HostValue::Integer(text.clone()), map))
            }
            (Capture::OnDevice, _) => b.get(site.value_param(name, Type::Ptr, address.clone())),
            (capture, _) => {
                let map = match capture {
                    Capture::Mapped(map) => map,
                    Capture::FirstPrivate if let Some(fault) = super::cxx::unmakeable(ty, span) => return Err(fault),
                    Capture::FirstPrivate => site.map_implicitly(whole()?, MapKind::FirstPrivate, false),
                    Capture::Implicit { kind, present } => {
                        let parts = self.with_mappers(whole()?, name, ty, None)?;
                        let site = self.cx.site(span)?;
                        let first = site.directive.maps.len() as u32;
                        parts.into_iter().for_each(|part| _ = site.map_implicitly(part, kind, present));
                        first
                    }
                    Capture::PointsTo(_) | Capture::OnDevice => site.map_implicitly(whole()?, MapKind::ToFrom, false),
                };
                b.get(self.cx.site(span)?.address_param(name, address.clone(), Some(map)))
            }
        };
        let place = Place::new(address, local_type);
        self.captured.insert(name.clone(), place.clone());
        Ok(place)
    }
}

//! What OpenACC's device directives say beyond their OpenMP form: queues, devices, and their own rules for data.

use ompc_abi::ASYNC_NOVAL;
use ompc_abi::openacc::{DEVICE_NONE, device_type};
use ompc_ir::{AccRule, Control, DirectiveKind, ElementMaps, MapKind, Operand, PresentScalar};
use ompc_parse::directive::{Clause, ClauseKind, Directive};
use ompc_source::{Fault, Span};

use super::target::{add_map, map_kind};
use super::{Context, Frontend, MapItem};
use crate::Result;
use crate::plan::HostValue::{self, Const};
use crate::plan::ViewKind;

/// Whether the clause marks a `kernels` region, whose scalars take the device's value where there is one.
pub fn takes_device_scalars<E>(clause: &Clause<E>) -> bool {
    clause.kind == ClauseKind::Defaultmap && clause.says("current")
}

pub fn queues_and_devices<'u, 'a: 'u, F: Frontend<'u, 'a>>(f: &mut F, directive: &'a Directive<F::Expr>) -> Result<()> {
    let mut own = ompc_ir::AccClauses::default();
    let is_set = f.cx().site(directive.span)?.directive.kind == DirectiveKind::Control(Control::Set);
    for clause in &directive.clauses {
        let mut operand = |name: &str, expr: &'a F::Expr| {
            let value = f.host_integer(expr)?;
            Ok(f.cx().site(clause.span)?.operand(name, value))
        };
        match clause.kind {
            ClauseKind::Async | ClauseKind::DefaultAsync => {
                let queue = clause.value.as_ref().map(|queue| operand("queue", queue));
                own.queue = Some(queue.unwrap_or(Ok(Operand::Const(ASYNC_NOVAL)))?);
            }
            ClauseKind::Wait | ClauseKind::DeviceNum => {
                let number = clause.value.as_ref().map(|number| operand("device", number)).transpose()?;
                if (own.waits_for_all || !own.waits.is_empty()) && number != own.device_number {
                    return Err(Fault::unsupported(clause.span, "waiting for two devices on one directive"));
                }
                own.device_number = number;
                own.waits_for_all |= clause.kind == ClauseKind::Wait && clause.items.is_empty();
                own.waits.extend(clause.items.iter().map(|queue| operand("wait", queue)).collect::<Result<Vec<_>>>()?);
            }
            ClauseKind::AccDeviceType => {
                for name in clause.identifier.iter().flat_map(|names| names.split(',')) {
                    if is_set && device_type(name).is_none() {
                        let fault = Fault::invalid(clause.span, format!("`{name}` is not a type of device"));
                        return Err(fault.with_note("use nvidia, radeon, opencl, multicore, host or default"));
                    }
                    own.device_types.push(device_type(name).unwrap_or(DEVICE_NONE) as u32);
                }
            }
            _ => {}
        }
    }
    f.cx().site(directive.span)?.directive.openacc = Some(own);
    Ok(())
}

pub fn data_clause<'u, 'a: 'u, F: Frontend<'u, 'a>>(
    f: &mut F,
    clause: &'a Clause<F::Expr>,
    is_region: bool,
) -> Result<()> {
    let kind = map_kind(clause)?.unwrap_or(if clause.kind == ClauseKind::To { MapKind::To } else { MapKind::From });
    let rule = [("zero", AccRule::Zero), ("no_create", AccRule::NoCreate)].into_iter().find(|it| clause.says(it.0));
    let (attaches, is_present) = (clause.says("attach") || clause.says("detach"), clause.says("present"));
    // Other compilers take `present(p)` and `delete(p)` to mean the data, unless `p` itself is there.
    let (means_data, is_implicit) =
        (kind == MapKind::Release || clause.kind == ClauseKind::Map && is_present, clause.says("implicit"));
    for item in &clause.items {
        let (span, pointer, mut added) = (F::span(item), f.pointer_value(item)?, Vec::new());
        let unsized_array = if means_data || is_implicit { f.assumed_size_item(item)? } else { None };
        if let Some(array) = &unsized_array {
            added.push(add_address(f.cx(), array, array.begin.clone(), None, kind, AccRule::Pointee)?);
        }
        for mut piece in if unsized_array.is_some() { Vec::new() } else { f.openacc_items(item)? } {
            let own_address = pointer.as_ref().map(|_| (piece.begin.clone(), 8));
            if attaches {
                match own_address.or(piece.attach.clone()) {
                    Some(at) => added.push(add_address(f.cx(), &piece, Const(0), Some(at), kind, AccRule::Attach)?),
                    // A Fortran pointer that is no component is never on the device itself.
                    None if F::RANGES_INCLUDE_END => {}
                    None => return Err(Fault::invalid(span, format!("`{}` is not a pointer", piece.text))),
                }
            } else if let Some(value) = pointer.clone().filter(|_| means_data) {
                added.push(add_address(f.cx(), &piece, value, own_address, kind, AccRule::Pointee)?);
            } else {
                // The program maps allocatable components itself, and would lose a copy back if they were counted twice.
                let is_deep = is_implicit && is_region && !is_present;
                piece.elements.take_if(|elements| !is_deep && matches!(elements, ElementMaps::Owned(_)));
                added.push(add_map(f, piece, kind, is_region)?);
            }
        }
        for index in added {
            let map = &mut f.cx().site(span)?.directive.maps[index as usize];
            (map.present, map.finalize, map.implicit) = (is_present, clause.says("delete"), is_implicit);
            map.rule = map.rule.or(rule.map(|(_, rule)| rule));
        }
    }
    Ok(())
}

/// A map with no storage of its own.
fn add_address(
    cx: &mut Context,
    like: &MapItem,
    address: HostValue,
    attach: Option<(HostValue, u32)>,
    kind: MapKind,
    rule: AccRule,
) -> Result<u32> {
    let item = MapItem { attach, ..MapItem::object(&like.text, &like.root, like.span, address, Const(0)) };
    let (location, site) = (cx.locate(like.span), cx.site(like.span)?);
    let index = site.add_map(item, kind, location);
    site.directive.maps[index as usize].rule = Some(rule);
    Ok(index)
}

/// Makes it an error if the variable that `host_data` has just been given is not on the device.
pub fn require_viewed_data(cx: &mut Context, span: Span) -> Result<()> {
    let Some(view) = cx.site(span)?.host.device_views.last().cloned() else { return Ok(()) };
    let bounds = if let ViewKind::Array { bounds, .. } = view.kind { bounds } else { Vec::new() };
    let unless_empty = |address: HostValue, (_, extent): (_, HostValue)| address.with('*', extent.with('>', Const(0)));
    let address = bounds.into_iter().fold(HostValue::Input(view.address), unless_empty);
    let like = MapItem::object(&view.variable, &view.variable.as_str().into(), span, Const(0), Const(0));
    let index = add_address(cx, &like, address, None, MapKind::Alloc, AccRule::Pointee)?;
    cx.site(span)?.directive.maps[index as usize].present = true;
    Ok(())
}

/// Call once the kernel of a `kernels` region has all its scalars.
pub fn take_device_scalars(cx: &mut Context, span: Span) -> Result<()> {
    let site = cx.site(span)?;
    for (param, address) in site.implicit_scalars.clone() {
        let Some(arg) = site.kernel.function().params.iter().position(|&own| own == param) else { continue };
        let size = site.kernel.function().local_type(param).size();
        let outer = std::mem::replace(&mut site.guard, address.guard);
        let host = site.operand("scalar", address.value);
        site.guard = outer;
        site.directive.openacc.get_or_insert_default().scalars.push(PresentScalar { arg: arg as u32, host, size });
    }
    Ok(())
}

//! Static data on the device: `declare target` variables, constant tables and static locals.

use std::collections::HashSet;

use ompc_ir::{self as ir, GlobalId, RelocationTarget, Storage};
use ompc_parse::Name;
use ompc_parse::c::ast::Initializer;
use ompc_source::{Fault, Span};

use super::types::Ty;
use super::{Global, Lowering, Mode, Place, Residence, Symbol};
use crate::Result;
use crate::build::{Builder, evaluate};
use crate::plan::Export;

/// Larger constant tables are kept out of the images.
const MAX_CONSTANT_BYTES: u64 = 64 << 10;

pub fn thread_local(name: &str, span: Span) -> Fault {
    Fault::unsupported(span, format!("the thread-local variable `{name}` in device code"))
}

impl<'a> Lowering<'_, 'a> {
    pub fn global_place(&mut self, name: &Name, span: Span) -> Result<Place> {
        let Some(global) = self.globals.get(name).cloned() else { return Err(self.undeclared(name, span)) };
        if self.dry {
            return Ok(Place::new(self.unknown_address(), global.ty));
        }
        let is_computed = self.is_computed_on_host(&global);
        let in_region = self.mode == Mode::Device && self.cx.site.is_some();
        let clause = self.cx.site.as_ref().and_then(|site| site.captures.get(name)).filter(|_| in_region);
        let is_table = self.is_table(name, &mut HashSet::new()) && (!is_computed || !in_region);
        let is_captured = match (global.residence, clause) {
            (Residence::Host, None) => in_region && !(is_table && global.ty.size(span)? <= MAX_CONSTANT_BYTES),
            (Residence::DeclareTarget, clause) => clause == Some(&crate::omp::Capture::FirstPrivate),
            _ => in_region,
        };
        if is_captured {
            if self.scopes.iter().any(|scope| matches!(scope.symbols.get(name), Some(Symbol::Host { .. }))) {
                let fault = Fault::unsupported(span, format!("the global `{name}` where a local variable hides it"));
                return Err(fault.with_note("rename the local variable"));
            }
            return self.capture(name, &global.ty, span);
        }
        if global.is_thread_local {
            return Err(thread_local(name, span));
        }
        // What the initializer of device data points to is device data too.
        if global.residence == Residence::Host && !is_table && self.mode != Mode::Static {
            let fault = Fault::new(
                "not-declare-target",
                span,
                format!("device code uses `{name}`, which exists only on the host"),
            );
            return Err(fault.with_note(format!("add `#pragma omp declare target({name})` after its declaration")));
        }
        let id = self.device_global(name, &global)?;
        Ok(Place::new(self.cx.b.global(id), global.ty))
    }

    /// Whether a device may have its own copy unasked: it is constant, and leads to nothing that the host can change.
    fn is_table(&self, name: &Name, seen: &mut HashSet<Name>) -> bool {
        let constant = self.globals.get(name).filter(|global| global.ty.innermost().is_const);
        let Some(initializer) = constant.and_then(|global| global.initializer) else { return false };
        let mut is_table = true;
        if constant.is_some_and(|global| !global.ty.innermost().is_arithmetic()) {
            initializer.walk(&mut |part| {
                let is_hosts = |name: &&Name| self.globals.get(*name).is_some_and(|it| it.residence == Residence::Host);
                let other = part.name().filter(|&name| is_hosts(&name) && seen.insert(name.clone()));
                is_table &= other.is_none_or(|other| self.is_table(other, seen));
            });
        }
        is_table
    }

    pub fn device_global(&mut self, name: &Name, global: &Global<'a>) -> Result<GlobalId> {
        let is_table = global.ty.innermost().is_const && (global.is_static || global.residence == Residence::Host);
        let is_computed = self.is_computed_on_host(global) && global.residence != Residence::Link;
        if is_computed && !global.is_constexpr {
            let fault = Fault::unsupported(global.span, "device data whose initializer runs on the host");
            return Err(fault.with_note(
                "make it `constexpr`, or else use it only in a region's own code and pass it on from there",
            ));
        }
        let is_table = is_table && global.is_defined && global.residence != Residence::Link && !is_computed;
        let symbol = &global.symbol;
        let link_name =
            if global.is_static || is_table { format!("{symbol}.{}", self.cx.unit.tag) } else { symbol.clone() };
        if let Some(id) = self.cx.unit.find_global(&link_name) {
            return Ok(id);
        }
        let size =
            if global.is_defined { global.ty.size(global.span)? } else { global.ty.size(global.span).unwrap_or(0) };
        let (source_name, align) = (super::call::shown(name), global.ty.align());
        let id = self.cx.unit.add_global(ir::Global {
            name: link_name,
            source_name,
            size,
            align,
            storage: Storage::External,
        });
        let mut host = symbol.clone();
        if global.is_static && !is_table {
            host = self.cx.unit.unique_symbol(name, global.span);
            self.cx.unit.plan.exports.push(Export {
                variable: name.to_string(),
                local_symbol: symbol.clone(),
                symbol: host.clone(),
            });
        }
        if global.residence == Residence::Link {
            self.cx.unit.module.globals[id].storage = Storage::Link { host };
        } else if is_computed {
            let (init, declared) = (ir::Initializer::HostValue, Some(self.cx.locate(global.span)));
            self.cx.unit.module.globals[id].storage = Storage::Device { init, host: Some(host), declared };
        } else if global.is_defined {
            let locals = self.scopes.split_off(1);
            let result =
                self.define_static(id, &global.ty, global.initializer, Some(host).filter(|_| !is_table), global.span);
            self.scopes.extend(locals);
            result?;
        }
        Ok(id)
    }

    pub fn static_local(
        &mut self,
        name: &Name,
        ty: Ty,
        initializer: Option<&'a Initializer>,
        span: Span,
    ) -> Result<()> {
        if !ty.innermost().is_const && self.overloads.is_inline(&self.cx.owner) {
            return Err(Fault::unsupported(span, "a static variable of an inline function in device code"));
        }
        let link_name = format!("{name}.{}.{}", span.start, self.cx.unit.tag);
        let (source_name, size, align) = (name.to_string(), ty.size(span)?, ty.align());
        let id = self.cx.unit.add_global(ir::Global {
            name: link_name,
            source_name,
            size,
            align,
            storage: Storage::External,
        });
        self.define(name, Symbol::Static(id, ty.clone()));
        self.define_static(id, &ty, initializer, None, span)
    }

    fn define_static(
        &mut self,
        id: GlobalId,
        ty: &Ty,
        initializer: Option<&'a Initializer>,
        host: Option<String>,
        span: Span,
    ) -> Result<()> {
        let has_value =
            initializer.is_some() || super::cxx::has_defaults(ty) || super::cxx::unmakeable(ty, span).is_some();
        let (mut bytes, mut relocations) =
            if has_value { self.static_value(ty, initializer, span)? } else { Default::default() };
        for relocation in &mut relocations {
            if let RelocationTarget::Global { global, .. } = &mut relocation.target {
                *global = self.addressable(*global);
            }
        }
        let declared = host.is_some().then(|| self.cx.locate(span));
        let global = &mut self.cx.unit.module.globals[id];
        let is_constant = ty.innermost().is_const && host.is_none() && relocations.is_empty();
        global.storage = if is_constant && global.size <= MAX_CONSTANT_BYTES {
            bytes.resize(global.size as usize, 0);
            Storage::Constant(bytes)
        } else {
            bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
            Storage::Device { init: ir::Initializer::Data { bytes, relocations }, host, declared }
        };
        Ok(())
    }

    /// The runtime can point only at what it allocates, so a constant gets a copy there.
    fn addressable(&mut self, id: GlobalId) -> GlobalId {
        let global = self.cx.unit.module.globals[id].clone();
        let Storage::Constant(bytes) = global.storage else { return id };
        let storage = Storage::Device {
            init: ir::Initializer::Data { bytes, relocations: Vec::new() },
            host: None,
            declared: None,
        };
        self.cx.unit.add_global(ir::Global { name: format!("{}.copy", global.name), storage, ..global })
    }

    pub fn static_value(
        &mut self,
        ty: &Ty,
        initializer: Option<&'a Initializer>,
        span: Span,
    ) -> Result<(Vec<u8>, Vec<ir::Relocation>)> {
        let b = Builder::scratch();
        let outer = (std::mem::replace(&mut self.cx.b, b.clone()), std::mem::replace(&mut self.mode, Mode::Static));
        let code = b.collect(|| {
            let place = self.new_object("", ty, span)?;
            match initializer {
                Some(initializer) => self.initialize(&place, initializer)?,
                None => self.give_defaults(&place, span)?,
            }
            Ok((place.address, b.size(ty.size(span)?)))
        });
        (self.cx.b, self.mode) = outer;
        let (code, (address, size)) = code?;
        evaluate(&b, &self.cx.unit.module, &code, address, size)
            .ok_or_else(|| Fault::unsupported(span, "this initializer of device data"))
    }
}

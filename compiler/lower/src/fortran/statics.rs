//! Storage that outlives a call: module variables, COMMON, SAVE with its DATA; and EQUIVALENCE.

use std::collections::HashMap;

use ompc_ir::{self as ir, ExprId, GlobalId, Storage};
use ompc_parse::Name;
use ompc_parse::fortran::ast::{Attribute, Expr, ExprKind, UnitKind};
use ompc_source::{Fault, Span};

use super::scope::{EntityId, ScopeId, data_roots};
use super::types::Ty;
use super::{Frame, Lowering, Object, Value};
use crate::Result;

/// No DATA statement of device code sets more elements than this.
const MAX_DATA_ELEMENTS: usize = 4 << 20;

/// Variables that share storage, and their offsets in it.
pub struct Sequence {
    pub offsets: HashMap<EntityId, u64>,
    pub size: u64,
    pub common: Option<Name>,
}

impl<'a> Lowering<'_, 'a> {
    /// Whether a kernel finds the variable on the device, rather than capturing it.
    pub fn is_resident(&self, id: EntityId, name: &Name) -> bool {
        let entity = &self.entities[id];
        let is_firstprivate = self
            .cx
            .site
            .as_ref()
            .is_some_and(|site| site.captures.get(name) == Some(&crate::omp::Capture::FirstPrivate));
        self.origin_of(id).is_global
            && entity.has(Attribute::DeclareTarget)
            && entity.indirection().is_none()
            && !is_firstprivate
    }

    pub fn has_static_storage(&mut self, id: EntityId) -> bool {
        let members = if self.entities[id].is_equivalenced {
            self.sequence_of(id).map_or(vec![id], |s| s.offsets.into_keys().collect())
        } else {
            vec![id]
        };
        members.into_iter().any(|id| {
            let entity = self.entities[id].clone();
            let is_automatic = |this: &mut Self| entity.indirection().is_none() && this.constant_size(id).is_err();
            let saved_by_default = self.scopes[entity.scope].saves_all
                && self.result_entity(entity.scope) != Some(id)
                && !is_automatic(self);
            entity.common.is_some() || entity.has(Attribute::Save) || entity.initializer.is_some() || saved_by_default
        })
    }

    /// The linker's name for a module variable.
    pub fn module_symbol(&self, id: EntityId) -> Option<String> {
        let (module, name) = self.defining_name(id);
        Some(self.entities[id].binding.as_deref().map_or(format!("__{}_MOD_{name}", module?), str::to_string))
    }

    pub fn common_symbol(&self, scope: ScopeId, block: &str) -> String {
        let named =
            self.scopes[scope].names.get(&*format!("/{block}/")).and_then(|&id| self.entities[id].binding.as_deref());
        named.map_or_else(
            || if block.is_empty() { "__BLNK__".into() } else { self.external_name(block) },
            str::to_string,
        )
    }

    /// Declares the device's copy of a `declare target` variable or its common block, and gives its offset there.
    pub fn device_variable(&mut self, id: EntityId, name: &Name, span: Span) -> Result<(GlobalId, u64)> {
        let (entity, sequence) = (self.entities[id].clone(), self.sequence_of(id)?);
        let says = |attribute| sequence.offsets.keys().any(|&member| self.entities[member].has(attribute));
        let listed = sequence.common.as_ref().map_or(name.to_string(), |block| format!("/{block}/"));
        let symbol = sequence
            .common
            .as_ref()
            .map_or_else(|| self.module_symbol(id), |block| Some(self.common_symbol(entity.scope, block)));
        let (Some(symbol), true) = (symbol, says(Attribute::DeclareTarget) || says(Attribute::DeclareTargetLink))
        else {
            let fault = Fault::new(
                "not-declare-target",
                span,
                format!("device code uses `{name}`, which exists only on the host"),
            );
            return Err(fault.with_note(format!(
                "add `!$omp declare target({listed})` after its declaration, or pass it as an argument"
            )));
        };
        if entity.is_equivalenced && sequence.common.is_none() {
            return Err(Fault::unsupported(span, "an equivalenced module variable on a device"));
        }
        let declared = (entity.span != Span::default()).then(|| self.cx.locate(entity.span));
        let storage = match says(Attribute::DeclareTargetLink) && entity.indirection().is_none() {
            true => Storage::Link { host: symbol.clone() },
            false => Storage::Device { init: ir::Initializer::HostValue, host: Some(symbol.clone()), declared },
        };
        let global = self.cx.unit.add_global(ir::Global {
            name: symbol,
            source_name: listed,
            size: sequence.size,
            align: 16,
            storage,
        });
        let size = &mut self.cx.unit.module.globals[global].size;
        *size = sequence.size.max(*size);
        Ok((global, sequence.offsets[&id]))
    }

    pub fn static_variable(&mut self, id: EntityId, name: &Name, span: Span) -> Result<Object> {
        let (b, sequence) = (self.b(), self.sequence_of(id)?);
        let is_saved_local = self.function.own_scopes.contains(&self.entities[id].scope) && sequence.common.is_none();
        let (global, offset) = if is_saved_local {
            (self.saved_local(id, &sequence)?, sequence.offsets[&id])
        } else {
            self.device_variable(id, name, span)?
        };
        self.placed(id, b.field(b.global(global), offset))
    }

    /// A variable of constant size, or its descriptor, at `address`.
    fn placed(&mut self, id: EntityId, address: ExprId) -> Result<Object> {
        let shape = self.phantom(id)?;
        Ok(match shape.indirection {
            Some(indirection) => self.described(&shape, shape.dims.len(), indirection, address),
            None => Object { address, ..shape },
        })
    }

    pub fn equivalenced_local(&mut self, id: EntityId) -> Result<Object> {
        let (b, sequence) = (self.b(), self.sequence_of(id)?);
        let storage = b.bytes("equivalence", b.size(sequence.size), 16, self.cx.locate(self.entities[id].span));
        let mut members: Vec<_> = sequence.offsets.iter().collect();
        members.sort();
        for (&member, &offset) in members {
            let object = self.placed(member, b.field(storage, offset))?;
            self.bind(member, self.with_origin(member, object));
        }
        self.placed(id, b.field(storage, sequence.offsets[&id]))
    }

    /// The storage that a variable shares with others through COMMON and EQUIVALENCE; or just its own.
    pub fn sequence_of(&mut self, id: EntityId) -> Result<Sequence> {
        let scope = self.entities[id].scope;
        // Each pair says that the first starts so many bytes after the second.
        let mut links: Vec<(EntityId, EntityId, i64)> = Vec::new();
        if self.entities[id].common.is_some() || self.entities[id].is_equivalenced {
            for members in self.scopes[scope].commons.values().cloned().collect::<Vec<_>>() {
                let mut end = 0u64;
                // A block that ompc cannot lay out matters only if this variable is in it.
                for &member in &members {
                    let Ok((size, align)) = self.storage_of(member) else { break };
                    let start = end.next_multiple_of(align.into());
                    links.push((member, members[0], start as i64));
                    end = start + size;
                }
            }
            for set in self.scopes[scope].equivalences.clone() {
                let points = self.within(scope, |this| {
                    set.iter().map(|item| this.equivalence_point(item)).collect::<Result<Vec<_>>>()
                })?;
                links.extend(points.iter().map(|&(member, offset)| (member, points[0].0, points[0].1 - offset)));
            }
        }
        let mut offsets = HashMap::from([(id, 0i64)]);
        while let Some((member, offset)) =
            links.iter().find_map(|&(a, b, distance)| match (offsets.get(&a), offsets.get(&b)) {
                (None, Some(known)) => Some((a, known + distance)),
                (Some(known), None) => Some((b, known - distance)),
                _ => None,
            })
        {
            offsets.insert(member, offset);
        }
        let common = offsets.keys().find_map(|&member| self.entities[member].common.clone());
        for member in common.as_ref().map_or(Vec::new(), |block| self.scopes[scope].commons[block].clone()) {
            self.storage_of(member)?;
        }
        let start = offsets.values().copied().min().unwrap_or(0);
        let mut sequence = Sequence { offsets: HashMap::new(), size: 0, common };
        for (member, offset) in offsets {
            let ((size, align), offset) = (self.storage_of(member)?, (offset - start) as u64);
            if offset % u64::from(align) != 0 {
                return Err(Fault::unsupported(
                    self.entities[member].span,
                    "an EQUIVALENCE that leaves a variable misaligned",
                ));
            }
            sequence.offsets.insert(member, offset);
            sequence.size = sequence.size.max(offset + size);
        }
        Ok(sequence)
    }

    fn storage_of(&mut self, id: EntityId) -> Result<(u64, u32)> {
        match self.entities[id].indirection() {
            Some(_) => Ok((self.entities[id].descriptor_size(), 8)),
            None => Ok((self.constant_size(id)?, self.type_of(id)?.align())),
        }
    }

    /// The variable that an EQUIVALENCE item is in, and how far into it.
    fn equivalence_point(&mut self, item: &'a Expr) -> Result<(EntityId, i64)> {
        let id = self.listed_entities(item)?[0];
        self.statically(|this| {
            let object = this.placed(id, this.cx.b.null())?;
            this.bind(id, object);
            let address = this.object(item)?.address;
            Ok((
                id,
                this.cx
                    .b
                    .as_int(address)
                    .ok_or_else(|| Fault::invalid(item.span, "these subscripts must be constant"))?,
            ))
        })
    }

    fn saved_local(&mut self, id: EntityId, sequence: &Sequence) -> Result<GlobalId> {
        let first = sequence.offsets.keys().copied().min().unwrap_or(id);
        let entity = self.entities[first].clone();
        let name = format!("{}.{}.{}", entity.name, entity.span.start, self.cx.unit.tag);
        if let Some(global) = self.cx.unit.find_global(&name) {
            return Ok(global);
        }
        let fill =
            |this: &mut Self| this.within(entity.scope, |this| this.first_values(entity.scope, sequence, entity.span));
        let (_, mut bytes) = self.statically(|this| this.evaluate_object(entity.span, fill))?;
        bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        let storage = Storage::Device {
            init: ir::Initializer::Data { bytes, relocations: Vec::new() },
            host: None,
            declared: None,
        };
        Ok(self.cx.unit.add_global(ir::Global {
            name,
            source_name: entity.name.to_string(),
            size: sequence.size,
            align: 16,
            storage,
        }))
    }

    /// Storage for `sequence`, set by its members' initializers and DATA statements.
    fn first_values(&mut self, scope: ScopeId, sequence: &Sequence, span: Span) -> Result<Object> {
        let b = self.b();
        let storage = self.temporary(&Ty::Character, Some(b.size(sequence.size)), &[], span);
        for (&member, &offset) in &sequence.offsets {
            let object = self.placed(member, b.field(storage.address, offset))?;
            self.bind(member, self.with_origin(member, object.clone()));
            // DATA for a part of a variable keeps the flags from all of it.
            let has_data = self.scopes[scope]
                .data
                .iter()
                .flat_map(|set| data_roots(&set.objects))
                .any(|name| *name == self.entities[member].name);
            if !has_data && !self.entities[member].is_equivalenced {
                self.give_first_value(&object, span)?;
            }
            self.default_initialize(&object, span)?;
            if let (Some(initializer), None) = (self.entities[member].initializer, object.descriptor) {
                self.value(initializer).and_then(|value| self.assign_object(&object, value, None, span))?;
            }
        }
        for set in self.scopes[scope].data.clone() {
            if !data_roots(&set.objects)
                .into_iter()
                .any(|name| self.lookup(name).is_some_and(|id| sequence.offsets.contains_key(&id)))
            {
                continue;
            }
            let mut values = Vec::new();
            for (repeat, value) in &set.values {
                values
                    .push((repeat.as_ref().map_or(Ok(1), |repeat| self.constant_integer(repeat))?, self.value(value)?));
            }
            let mut elements = Vec::new();
            self.data_elements(&set.objects, &mut elements)?;
            let values = values.iter().flat_map(|(repeat, value)| (0..*repeat).map(move |_| value));
            for (element, value) in elements.iter().zip(values) {
                if element.origin.as_ref().is_some_and(|origin| sequence.offsets.contains_key(&origin.root)) {
                    self.assign_object(element, value.clone(), None, span)?;
                }
            }
        }
        Ok(storage)
    }

    fn data_elements(&mut self, objects: &'a [Expr], elements: &mut Vec<Object>) -> Result<()> {
        let b = self.b();
        for item in objects {
            let known = |value| {
                b.as_int(value)
                    .filter(|&value| value < MAX_DATA_ELEMENTS as i64)
                    .ok_or_else(|| Fault::unsupported(item.span, "this DATA object"))
            };
            if elements.len() > MAX_DATA_ELEMENTS {
                return Err(Fault::new(
                    "limit",
                    item.span,
                    format!("DATA sets more than {MAX_DATA_ELEMENTS} elements"),
                ));
            }
            let ExprKind::ImpliedDo(inner, range) = &item.kind else {
                let object = self.object(item)?;
                let extents = object.dims.iter().map(|dim| known(dim.extent)).collect::<Result<Vec<_>>>()?;
                for mut rest in 0..known(self.count(&Value::from(object.clone()).extents()))? {
                    let index: Vec<_> = extents
                        .iter()
                        .map(|extent| {
                            let position = rest % extent;
                            rest /= extent;
                            b.i64(position)
                        })
                        .collect();
                    elements.push(self.element_of(&object, &index));
                }
                continue;
            };
            let (id, (first, step, trips)) = (self.listed_entities(&range.variable)?[0], self.trips(range)?);
            for trip in 0..known(trips)? {
                let index = Value::number(Ty::Integer(ir::Type::I64), b.add(first, b.mul(step, b.i64(trip))));
                self.framed(Frame { objects: [(id, index)].into(), ..Frame::default() }, |this| {
                    this.data_elements(inner, elements)
                })?;
            }
        }
        Ok(())
    }

    /// Declares a unit's own `declare target` variables, which exist on devices whether or not this file uses them.
    pub fn export_variables(&mut self, scope: ScopeId) {
        let is_module = self.scopes[scope]
            .unit
            .is_some_and(|unit| matches!(unit.kind, UnitKind::Module | UnitKind::Submodule { .. }));
        let mut ids: Vec<EntityId> = self.scopes[scope].names.values().copied().collect();
        ids.sort_unstable();
        for id in ids {
            let entity = self.entities[id].clone();
            let is_listed = entity.has(Attribute::DeclareTarget) || entity.has(Attribute::DeclareTargetLink);
            let is_variable = matches!(entity.role, super::scope::Role::Object)
                && !entity.has(Attribute::External)
                && !entity.has(Attribute::Parameter);
            if is_listed && is_variable && (is_module || entity.common.is_some()) {
                self.device_variable(id, &entity.name, entity.span)
                    .map(drop)
                    .unwrap_or_else(|fault| self.cx.unit.error(fault));
            }
        }
    }
}

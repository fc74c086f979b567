//! Reads and writes: the hazards that they make, end or meet.

use ompc_ir::MapKind;
use ompc_source::Span;
use ompc_summary::Class;

use super::Machine;
use super::costs::Use;
use super::loops::Footprint;
use super::memory::{Hazard, HazardKind, ObjectId, View};
use super::region::Region;
use crate::checks::*;
use crate::program::{Clause, Place};

const MOST_HAZARDS: usize = 12;

impl<'a> Machine<'a, '_> {
    fn is_followed(&self, object: ObjectId) -> bool {
        let state = self.memory.get(object);
        !self.objects[object].is_on_device && !state.is_lost && !self.program.shares_memory
    }

    pub fn read(&mut self, view: &View<'a>, class: Class, span: Span) {
        let (object, access) = (view.object, self.place(span));
        if self.probe.is_some() {
            return;
        }
        let is_address = matches!(class, Class::Pointer | Class::Owner);
        if self.kernel.is_some() && !is_address {
            self.note_read_for_races(view);
            if let Some(original) = self.objects[object].copy_of.clone() {
                let region = self.region(&original);
                let footprint = Footprint { all: region.clone(), first: region, ..self.footprint(view) };
                self.note_costs(original.object, &footprint.all, Some(Use::HostRead));
                self.meet_hazards(original.object, &footprint, access, false);
            }
        }
        let state = self.memory.get(object);
        if !self.is_followed(object) || self.kernel.is_none() && (is_address || state.hazards.is_empty()) {
            return self.objects[object].costs.note_host_read(self.kernel.is_none() && !is_address);
        }
        let footprint = self.footprint(view);
        if self.kernel.is_none() {
            self.note_costs(object, &footprint.all, Some(Use::HostRead));
            self.meet_hazards(object, &footprint, access, false);
        } else if self.reach_on_device(view, &footprint, access, is_address) {
            self.note_costs(object, &footprint.first, Some(Use::DeviceRead));
            // Copying a structure only moves the members that have no value yet.
            let is_moved = class == Class::Aggregate && self.is_partly_written(view);
            if !is_address && !is_moved {
                self.meet_hazards(object, &footprint, access, true);
            }
        }
    }

    fn is_partly_written(&self, structure: &View<'a>) -> bool {
        let is_in_member = |hazard: &Hazard| {
            hazard.kind == HazardKind::DeviceWrote && hazard.region.members.len() > structure.members.len()
        };
        self.memory.get(structure.object).hazards.iter().any(is_in_member)
    }

    pub fn write(&mut self, view: &View<'a>, class: Class, span: Span) {
        let (object, access) = (view.object, self.place(span));
        if let Some(probe) = &mut self.probe {
            probe.written.insert(object);
            return;
        }
        let in_shared_loop = self.is_in_shared_loop();
        if let Some(kernel) = &mut self.kernel {
            self.objects[object].copy_of = None;
            kernel.written_copies.entry(object).or_insert((access, in_shared_loop));
            kernel.written.insert(object);
        }
        let (state, is_address) = (self.memory.get(object), matches!(class, Class::Pointer | Class::Owner));
        let is_mapped = state.may_be_mapped || !state.mappings.is_empty();
        if !self.is_followed(object) || self.kernel.is_none() && (is_address || !is_mapped && state.hazards.is_empty())
        {
            return self.objects[object].costs.note_host_write();
        }
        let footprint = self.footprint(view);
        if self.kernel.is_none() {
            self.note_costs(object, &footprint.all, Some(Use::HostWrite));
            self.end_hazards(object, &footprint.all, |kind| {
                !matches!(kind, HazardKind::Undefined(_) | HazardKind::HostWrote)
            });
            let state = self.memory.get(object);
            if state.may_be_mapped
                || state.mappings.iter().any(|mapping| mapping.region.may_meet(&footprint.all, &self.symbols))
            {
                self.add_hazard(object, HazardKind::HostWrote, footprint.all, access);
            }
        } else if self.reach_on_device(view, &footprint, access, is_address) {
            self.note_costs(object, &footprint.all, Some(Use::DeviceWrite { is_sure: !footprint.is_conditional }));
            self.end_hazards(object, &footprint.all, |kind| {
                !matches!(kind, HazardKind::DeviceWrote | HazardKind::InFlight(_))
            });
            if !is_address {
                self.add_hazard(object, HazardKind::DeviceWrote, footprint.all.clone(), access);
            }
            if let Some(site) = self.kernel.as_ref().map(|kernel| kernel.site).filter(|site| site.directive.is_deferred)
            {
                self.add_hazard(object, HazardKind::InFlight(site), footprint.all, access);
            }
        }
    }

    /// Setting a flag that the region maps `to`, and nothing else, is how programs find out whether memory is shared.
    pub fn tests_for_shared_memory(&self, flag: &View<'a>) -> bool {
        let (Some(kernel), state) = (&self.kernel, self.memory.get(flag.object)) else { return false };
        let is_own = |clause: Clause| clause.site == kernel.site && clause.item.kind == MapKind::To;
        (self.branches.len(), self.loops.len()) == (kernel.branches, kernel.loops)
            && state.size.as_ref() == Some(&flag.element_size)
            && state.mappings.iter().any(|mapping| mapping.made_by.is_some_and(is_own))
    }

    /// Something may read or write any of it, on the side that is running.
    pub fn blur(&mut self, view: &View<'a>) {
        self.probe.iter_mut().for_each(|probe| _ = probe.written.insert(view.object));
        self.objects[view.object].copy_of = None;
        self.note_costs(view.object, &Region::anywhere(), None);
        self.end_hazards(view.object, &Region { members: view.members.clone(), bytes: None }, |_| true);
        self.forget_values(view, false);
    }

    /// Checks that a region's access finds its data on the device. Gives whether it does, as far as is known.
    fn reach_on_device(&mut self, view: &View<'a>, footprint: &Footprint<'a>, access: Place, is_address: bool) -> bool {
        let Some(kernel) = &self.kernel else { return false };
        let (site, device, state) = (kernel.site, kernel.device.clone(), self.memory.get(view.object));
        if state.device.as_ref().is_some_and(|own| *own != device) {
            self.memory.lose_object(view.object);
            return false;
        }
        let related: Vec<_> =
            state.mappings.iter().filter(|mapping| mapping.region.is_related(&footprint.all)).collect();
        if related.is_empty() {
            let Some(holder) = view.holder.filter(|_| !kernel.partly_mapped.contains(&view.object)) else {
                return false;
            };
            let (is_absent, holding) = (!state.may_be_mapped && state.mappings.is_empty(), self.memory.get(holder));
            // A copy of a mapped pointer is looked up like any other, but the mistake is still in its clause.
            let original =
                self.objects[holder].copy_of.as_ref().map_or(holding, |original| self.memory.get(original.object));
            let clause = original.mappings.iter().find_map(|mapping| mapping.made_by);
            match clause {
                Some(clause)
                    if clause.is_bare_pointer(self.program)
                        && (is_absent || clause.site == site && !self.objects[holder].is_older) =>
                {
                    self.report(|program| pointer_without_section::report(program, clause, access));
                }
                _ if !is_absent => return true,
                Some(clause) if !self.objects[holder].is_on_device => {
                    self.report(|program| pointee_not_mapped::report(program, clause, access))
                }
                _ => self.report(|program| unmapped_pointer::report(program, site, access)),
            }
            self.memory.lose_object(view.object);
            return false;
        }
        if let ([mapping], Some(bytes), false) =
            (&related[..], &footprint.all.bytes, state.may_be_mapped || footprint.is_conditional || is_address)
            && let (Some(mapped), Some(clause)) =
                (&mapping.region.bytes, mapping.made_by.filter(|clause| clause.item.position.is_some()))
            && footprint.all.members.starts_with(&mapping.region.members)
            && !bytes.is_empty()
        {
            let elements =
                |beyond: Option<super::symbolic::Poly>| beyond?.constant()?.checked_div(view.element_size.constant()?);
            let overrun = if self.symbols.exceeds(&bytes.end, &mapped.end) {
                Some(section_too_short::Overrun::After(elements(bytes.end.minus(&mapped.end))))
            } else {
                self.symbols
                    .exceeds(&mapped.start, &bytes.start)
                    .then(|| section_too_short::Overrun::Before(elements(mapped.start.minus(&bytes.start))))
            };
            if let Some(overrun) = overrun {
                self.report(|program| section_too_short::report(program, clause, access, overrun));
                self.memory.lose_object(view.object);
                return false;
            }
        }
        true
    }

    pub fn add_hazard(&mut self, object: ObjectId, kind: HazardKind<'a>, region: Region<'a>, cause: Place) {
        let state = self.memory.get(object);
        let is_known = |old: &Hazard| {
            old.kind == kind
                && old.deepest == usize::MAX
                && (old.region == region || old.region.covers(&region, &self.symbols))
        };
        if state.is_lost || state.is_many || state.hazards.len() >= MOST_HAZARDS || state.hazards.iter().any(is_known) {
            return;
        }
        let is_whole = region.bytes.as_ref().is_some_and(|bytes| bytes.is_dense() && bytes.length() == state.size);
        let is_broad = is_whole || state.mappings.iter().any(|mapping| region.covers(&mapping.region, &self.symbols));
        self.hazards_made += 1;
        self.in_flight.extend(matches!(kind, HazardKind::InFlight(_)).then_some(object));
        let hazard = Hazard {
            id: self.hazards_made,
            kind,
            region,
            cause,
            skipped: None,
            is_broad,
            is_remainder: false,
            deepest: usize::MAX,
        };
        self.memory.change(object).hazards.push(hazard);
    }

    /// Ends the hazards of the chosen kinds wherever `region` may reach, and gives them.
    pub fn end_hazards(
        &mut self,
        object: ObjectId,
        region: &Region<'a>,
        chosen: impl Fn(&HazardKind) -> bool,
    ) -> Vec<Hazard<'a>> {
        let symbols = &self.symbols;
        let is_ended = |hazard: &Hazard<'a>| chosen(&hazard.kind) && hazard.region.may_meet(region, symbols);
        if !self.memory.get(object).hazards.iter().any(is_ended) {
            return Vec::new();
        }
        let hazards = &mut self.memory.change(object).hazards;
        let ended: Vec<Hazard> = hazards.extract_if(.., |hazard| is_ended(hazard)).collect();
        for hazard in &ended {
            let rest = hazard
                .region
                .bytes
                .as_ref()
                .zip(region.bytes.as_ref())
                .map_or(Vec::new(), |(own, removed)| own.without(removed, symbols));
            for bytes in rest {
                self.hazards_made += 1;
                let region = Region { members: hazard.region.members.clone(), bytes: Some(bytes) };
                hazards.push(Hazard {
                    id: self.hazards_made,
                    region,
                    is_broad: false,
                    is_remainder: true,
                    ..hazard.clone()
                });
            }
        }
        ended
    }

    pub fn surely_meets(&self, hazard: &Hazard<'a>, region: &Region<'a>) -> bool {
        hazard.region.may_meet(region, &self.symbols)
            && self.branches.len() <= hazard.deepest
            && match (&hazard.region.bytes, &region.bytes) {
                (Some(own), Some(others)) => {
                    let is_whole_array = hazard.is_broad
                        && own.start == 0.into()
                        && own.end.constant().is_some() != others.start.constant().is_some();
                    is_whole_array || own.meets(others, &self.symbols)
                }
                (Some(_), None) => hazard.is_broad,
                (None, _) => true,
            }
    }

    fn meet_hazards(&mut self, object: ObjectId, footprint: &Footprint<'a>, access: Place, on_device: bool) {
        let (state, running) = (self.memory.get(object), self.kernel.as_ref().map(|kernel| kernel.site));
        let applies = |hazard: &&Hazard<'a>| match hazard.kind {
            HazardKind::HostWrote | HazardKind::Undefined(_) => on_device,
            // A later region gets the host's old value. The same one again may mean to start afresh.
            HazardKind::Dropped(clause) if on_device => !state.may_be_mapped && Some(clause.site) != running,
            HazardKind::CopyWritten { region, .. } => !on_device && Some(region) != running,
            HazardKind::InFlight(_) => running.is_none(),
            _ => !on_device,
        };
        // A read that the loop around it may have written first is judged by its first iteration alone.
        let is_vague = footprint.first.bytes.is_none() && self.loops_write(object);
        let mut met = state.hazards.iter().filter(applies).filter(|hazard| {
            !(hazard.is_remainder && footprint.is_conditional && on_device || is_vague && !hazard.is_broad)
                && self.surely_meets(hazard, &footprint.first)
        });
        let Some(hazard) =
            met.clone().find(|hazard| matches!(hazard.kind, HazardKind::InFlight(_))).or(met.next()).cloned()
        else {
            return;
        };
        self.report(|program| match (hazard.kind, hazard.skipped) {
            (HazardKind::DeviceWrote | HazardKind::HostWrote | HazardKind::Undefined(_), Some(clause)) => {
                map_of_present_data::report(program, clause, hazard.cause, access, on_device)
            }
            (HazardKind::DeviceWrote, None) => stale_host_copy::report(program, hazard.cause, access),
            (HazardKind::HostWrote, None) => stale_device_copy::report(program, hazard.cause, access),
            (HazardKind::Undefined(clause), None) => input_not_copied_in::report(program, clause, access),
            (HazardKind::Dropped(clause), _) => result_not_copied_back::report(program, clause, hazard.cause, access),
            (HazardKind::CopyWritten { region, in_shared_loop }, _) => {
                scalar_result_lost::report(program, region, hazard.cause, access, in_shared_loop)
            }
            (HazardKind::Overwritten { by, was_undefined }, _) => {
                copy_back_overwrites_host::report(program, by, (!was_undefined).then_some(hazard.cause), access)
            }
            (HazardKind::InFlight(site), _) => read_before_wait::report(program, site, access),
        });
        // One report is enough for one mistake.
        self.memory.lose_object(object);
    }
}

//! The mapping table, as far as it can be known: counts, copies and the ends of objects.

use ompc_ir::MapKind;
use ompc_source::Span;
use ompc_summary::{Class, DeviceKind};

use super::Machine;
use super::memory::{Hazard, HazardKind, Mapping, ObjectId, Value, View};
use super::region::{Bytes, Region};
use crate::checks::*;
use crate::program::Clause;

/// A list item, or an allocatable component that goes along with one.
pub struct Piece<'a> {
    pub clause: Clause<'a>,
    pub object: ObjectId,
    pub region: Region<'a>,
    /// Only the item itself has one.
    pub view: Option<View<'a>>,
}

fn copies_in(kind: MapKind) -> bool {
    matches!(kind, MapKind::To | MapKind::ToFrom)
}

fn copies_out(kind: MapKind) -> bool {
    matches!(kind, MapKind::From | MapKind::ToFrom)
}

impl<'a> Machine<'a, '_> {
    /// The allocated components within `region`, at any depth.
    pub fn owned_within(&self, object: ObjectId, region: &Region<'a>) -> Vec<(ObjectId, Region<'a>)> {
        let (mut found, mut pending) = (Vec::new(), vec![(object, region.members.clone())]);
        while let Some((holder, members)) = pending.pop() {
            let slots = self
                .memory
                .get(holder)
                .slots
                .iter()
                .filter(|slot| slot.class == Class::Owner && slot.members.starts_with(&members));
            for slot in slots {
                if let Value::Pointer(view) = &slot.value
                    && !found.iter().any(|&(known, _)| known == view.object)
                {
                    found.push((view.object, self.region(view)));
                    pending.push((view.object, view.members.clone()));
                }
            }
        }
        found
    }

    /// Checks a section against its object. Gives whether the object is still followed.
    pub fn check_section(&mut self, piece: &Piece<'a>) -> bool {
        let (clause, state) = (piece.clause, self.memory.get(piece.object));
        let (Some(view), Some(bytes), Some(_)) = (&piece.view, &piece.region.bytes, clause.item.position) else {
            return true;
        };
        let is_past_end = state.size.as_ref().is_some_and(|size| self.symbols.exceeds(&bytes.end, size));
        let is_before = state.size.is_some() && bytes.start.constant().is_some_and(|start| start < 0);
        if (is_past_end || is_before) && !bytes.is_empty() {
            let elements =
                |bytes: Option<&super::symbolic::Poly>| bytes?.constant()?.checked_div(view.element_size.constant()?);
            let (end, size) = (elements(Some(&bytes.end)), elements(state.size.as_ref()));
            let length_is_end = bytes.length() == state.size;
            self.report(|program| {
                section_exceeds_object::report(program, clause, end.zip(size).filter(|_| is_past_end), length_is_end)
            });
            self.memory.lose_object(piece.object);
            return false;
        }
        if clause.site.directive.kind != DeviceKind::Update && clause.is_section() && bytes.has_gaps(&self.symbols) {
            self.report(|program| non_contiguous_section::report(program, clause));
        }
        true
    }

    /// The mapping that holds the piece. Loses the object, and gives `Err`, where that cannot be told.
    fn find_mapping(&mut self, piece: &Piece<'a>) -> Result<Option<usize>, ()> {
        let state = self.memory.get(piece.object);
        let mut near = state
            .mappings
            .iter()
            .enumerate()
            .filter(|(_, mapping)| mapping.region.may_meet(&piece.region, &self.symbols));
        let Some((index, mapping)) = near.next() else { return if state.is_lost { Err(()) } else { Ok(None) } };
        let both = mapping.region.bytes.as_ref().zip(piece.region.bytes.as_ref());
        let is_inside = both.is_some_and(|(mapped, own)| mapped.spans(own, &self.symbols));
        let is_entering =
            matches!(piece.clause.site.directive.kind, DeviceKind::Region | DeviceKind::Data | DeviceKind::Enter);
        if let (Some((mapped, own)), Some(earlier), true) =
            (both, mapping.made_by, is_entering && piece.clause.item.position.is_some())
            && (earlier.site != piece.clause.site || earlier == piece.clause && piece.view.is_some())
            && mapped.meets(own, &self.symbols)
            && (self.symbols.exceeds(&own.end, &mapped.end) || self.symbols.exceeds(&mapped.start, &own.start))
        {
            self.report(|program| section_extends_mapping::report(program, piece.clause, earlier));
        } else if near.next().is_none()
            && (is_inside
                || mapping.made_by.is_none()
                || piece.clause.item.position.is_none()
                || piece.clause.site.directive.kind == DeviceKind::Update)
        {
            return Ok(Some(index));
        }
        self.memory.lose_object(piece.object);
        Err(())
    }

    pub fn enter_pieces(&mut self, pieces: &[Piece<'a>], is_structured: bool) {
        let (mut counted, mut made) = (Vec::new(), Vec::new());
        for piece in pieces {
            let Ok(found) = self.find_mapping(piece) else { continue };
            let (clause, object) = (piece.clause, piece.object);
            let is_repeated =
                found.is_some_and(|index| self.memory.get(object).mappings[index].made_by == Some(clause));
            // A flag whose value has been lost may be what keeps `enter data` from running twice.
            let may_be_skipped = is_repeated && !is_structured && !self.branches.is_empty();
            // `present` maps nothing, so unless it fails, something that was not followed has mapped the data.
            let is_unexplained = clause.site.directive.is_openacc && clause.item.present && found.is_none();
            if may_be_skipped || is_unexplained && !self.memory.get(object).may_be_mapped {
                self.memory.lose_object(object);
                continue;
            }
            let index = found.unwrap_or_else(|| self.make_mapping(piece));
            let mapping = &mut self.memory.change(object).mappings[index];
            let usage = mapping.usage;
            made.extend(found.is_none().then_some(usage));
            if !counted.contains(&usage) {
                counted.push(usage);
                *(if is_structured { &mut mapping.structured } else { &mut mapping.dynamic }) += 1;
            }
            if copies_in(clause.item.kind) && (clause.item.always || made.contains(&usage)) {
                self.copy_in(piece);
            } else if copies_in(clause.item.kind) {
                self.note_skipped(piece, |kind| matches!(kind, HazardKind::HostWrote | HazardKind::Undefined(_)));
            }
        }
    }

    fn make_mapping(&mut self, piece: &Piece<'a>) -> usize {
        let hull = piece.region.bytes.as_ref().and_then(|bytes| Bytes::between(bytes.start.clone(), bytes.end.clone()));
        let (region, is_new) =
            (Region { bytes: hull, ..piece.region.clone() }, !self.memory.get(piece.object).may_be_mapped);
        let usage = self.costs.new_usage(
            Some(piece).filter(|piece| is_new && piece.view.is_some() && !piece.clause.is_passed_by_value()),
        );
        let mappings = &mut self.memory.change(piece.object).mappings;
        mappings.push(Mapping { region, structured: 0, dynamic: 0, made_by: Some(piece.clause), usage });
        let index = mappings.len() - 1;
        if is_new && !copies_in(piece.clause.item.kind) {
            self.add_hazard(
                piece.object,
                HazardKind::Undefined(piece.clause),
                piece.region.clone(),
                piece.clause.place(),
            );
        }
        index
    }

    fn note_skipped(&mut self, piece: &Piece<'a>, chosen: impl Fn(&HazardKind) -> bool) {
        let symbols = &self.symbols;
        let is_chosen = |hazard: &Hazard<'a>| chosen(&hazard.kind) && hazard.region.may_meet(&piece.region, symbols);
        if piece.clause.item.position.is_none() || !self.memory.get(piece.object).hazards.iter().any(is_chosen) {
            return;
        }
        let hazards = self.memory.change(piece.object).hazards.iter_mut();
        hazards.filter(|hazard| is_chosen(hazard)).for_each(|hazard| hazard.skipped = Some(piece.clause));
    }

    fn copy_in(&mut self, piece: &Piece<'a>) {
        let is_sure = !self.memory.get(piece.object).may_be_mapped
            || piece.clause.item.always
            || piece.clause.site.directive.kind == DeviceKind::Update;
        self.end_hazards(piece.object, &piece.region, |kind| {
            matches!(kind, HazardKind::HostWrote | HazardKind::Undefined(_))
                || is_sure && *kind == HazardKind::DeviceWrote
        });
        self.note_transfer(piece, is_sure, true);
    }

    fn copy_out(&mut self, piece: &Piece<'a>, is_sure: bool) {
        let (clause, object) = (piece.clause, piece.object);
        let in_flight = self.memory.get(object).hazards.iter().find_map(|hazard| match hazard.kind {
            HazardKind::InFlight(site)
                if !clause.site.directive.is_deferred && self.surely_meets(hazard, &piece.region) =>
            {
                Some(site)
            }
            _ => None,
        });
        if let Some(site) = in_flight.filter(|_| is_sure) {
            self.report(|program| read_before_wait::report(program, site, clause.place()));
            return self.memory.lose_object(object);
        }
        let is_older_on_device = |kind: &HazardKind| matches!(kind, HazardKind::HostWrote | HazardKind::Undefined(_));
        let older: Vec<Hazard> =
            self.memory.get(object).hazards.iter().filter(|hazard| is_older_on_device(&hazard.kind)).cloned().collect();
        self.end_hazards(object, &piece.region, |kind| matches!(kind, HazardKind::DeviceWrote | HazardKind::HostWrote));
        for hazard in older.into_iter().filter(|hazard| is_sure && hazard.deepest == usize::MAX) {
            // Whether a write at an index that is not known was lost cannot be told.
            if piece.region.covers(&hazard.region, &self.symbols) {
                let was_undefined = hazard.kind != HazardKind::HostWrote;
                self.add_hazard(
                    object,
                    HazardKind::Overwritten { by: clause, was_undefined },
                    hazard.region,
                    hazard.cause,
                );
            }
        }
        if clause.site.directive.is_deferred && is_sure {
            self.add_hazard(object, HazardKind::InFlight(clause.site), piece.region.clone(), clause.place());
        }
        self.note_transfer(piece, is_sure, false);
    }

    pub fn exit_pieces(&mut self, pieces: &[Piece<'a>], is_structured: bool) {
        let (mut counted, mut held) = (Vec::new(), Vec::new());
        for piece in pieces {
            match self.find_mapping(piece) {
                Ok(Some(index)) => {
                    let mapping = &mut self.memory.change(piece.object).mappings[index];
                    let is_first = !counted.contains(&mapping.usage);
                    counted.push(mapping.usage);
                    // OpenMP's `exit data` may also take back what an open construct counted.
                    let has_one_count = !piece.clause.site.directive.is_openacc && mapping.made_by.is_some();
                    let count = if is_structured || mapping.dynamic == 0 && has_one_count {
                        &mut mapping.structured
                    } else {
                        &mut mapping.dynamic
                    };
                    *count = count.saturating_sub(u32::from(is_first));
                    if piece.clause.item.kind == MapKind::Delete && mapping.made_by.is_some() {
                        (mapping.structured, mapping.dynamic) = (0, 0);
                    }
                    held.push((piece, mapping.usage));
                }
                Ok(None) if copies_out(piece.clause.item.kind) && !is_structured => self.update_piece(piece, false),
                Ok(None) if copies_out(piece.clause.item.kind) => self.copy_out(piece, false),
                _ => {}
            }
        }
        let has_ended = |this: &Self, piece: &Piece, usage| {
            this.memory
                .get(piece.object)
                .mappings
                .iter()
                .any(|mapping| mapping.usage == usage && mapping.structured + mapping.dynamic == 0)
        };
        for &(piece, usage) in held.iter().filter(|(piece, _)| copies_out(piece.clause.item.kind)) {
            if piece.clause.item.always || has_ended(self, piece, usage) {
                self.copy_out(piece, piece.clause.item.always || !self.memory.get(piece.object).may_be_mapped);
            } else {
                self.note_skipped(piece, |kind| *kind == HazardKind::DeviceWrote);
            }
        }
        for (piece, usage) in held {
            if has_ended(self, piece, usage) {
                self.end_mapping(piece, usage);
            }
        }
    }

    fn end_mapping(&mut self, piece: &Piece<'a>, usage: usize) {
        let (state, symbols) = (self.memory.change(piece.object), &self.symbols);
        let Some(mapping) = state.mappings.extract_if(.., |mapping| mapping.usage == usage).next() else { return };
        let may_stay = state.may_be_mapped;
        state.hazards.retain_mut(|hazard| match hazard.kind {
            _ if !hazard.region.may_meet(&mapping.region, symbols) => true,
            HazardKind::DeviceWrote => {
                (hazard.kind, hazard.skipped) = (HazardKind::Dropped(piece.clause), None);
                true
            }
            HazardKind::HostWrote => may_stay,
            HazardKind::Undefined(_) => false,
            _ => true,
        });
        if state.mappings.is_empty() && !may_stay {
            state.device = None;
        }
        self.judge_usage(usage, piece, may_stay);
    }

    pub fn update_piece(&mut self, piece: &Piece<'a>, is_to_device: bool) {
        let Ok(found) = self.find_mapping(piece) else { return };
        if found.is_none() && !self.memory.get(piece.object).may_be_mapped {
            if piece.view.is_some() && !piece.region.bytes.as_ref().is_some_and(Bytes::is_empty) {
                self.report(|program| update_of_absent_data::report(program, piece.clause));
                self.memory.lose_object(piece.object);
            }
        } else if is_to_device {
            self.copy_in(piece);
        } else {
            self.copy_out(piece, found.is_some());
        }
    }

    /// Ends the results that were only dropped if no caller held the data: a copy back may now fetch them.
    pub fn fetch_dropped(&mut self, piece: &Piece<'a>) {
        if self.memory.get(piece.object).may_be_mapped && copies_out(piece.clause.item.kind) {
            self.end_hazards(piece.object, &piece.region, |kind| matches!(kind, HazardKind::Dropped(_)));
        }
    }

    fn surviving_clause(&self, object: ObjectId) -> Option<Clause<'a>> {
        let state = self.memory.get(object);
        state
            .mappings
            .iter()
            .find_map(|mapping| mapping.made_by)
            .filter(|_| !state.is_lost && !self.objects[object].is_on_device)
    }

    pub fn free(&mut self, pointer: &Value<'a>, span: Span) {
        let (Value::Pointer(view), None) = (pointer, &self.probe) else { return };
        let owned = self.owned_within(view.object, &Region::anywhere()).into_iter().map(|(object, _)| object);
        let objects: Vec<ObjectId> = [view.object].into_iter().chain(owned).collect();
        if let Some(clause) = objects.iter().find_map(|&object| self.surviving_clause(object)) {
            let place = self.place(span);
            self.report(|program| freed_while_mapped::report(program, clause, place));
        }
        // The pointers in it may have copies that are still in use.
        objects.into_iter().for_each(|object| self.memory.change(object).lose());
    }

    /// `variable` names it if it ends with its procedure, and not with the program.
    pub fn end_life(&mut self, object: ObjectId, variable: Option<&str>) {
        if self.probe.is_some() || !self.is_reachable {
            return;
        }
        let owned = self.owned_within(object, &Region::anywhere()).into_iter().map(|(object, _)| object);
        for object in [object].into_iter().chain(owned) {
            if let Some(clause) = self.surviving_clause(object) {
                self.report(|program| enter_without_exit::report(program, clause, variable));
                self.memory.lose_object(object);
            }
        }
    }
}

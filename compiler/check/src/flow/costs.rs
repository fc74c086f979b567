//! Copies that give the right answer, but need not be made.

use ompc_ir::MapKind;
use ompc_source::Diagnostic;
use ompc_summary::DeviceKind;

use super::Machine;
use super::mapping::Piece;
use super::memory::ObjectId;
use super::region::Region;
use crate::checks::needless_transfer::{self, Waste};
use crate::checks::transfer_in_loop;
use crate::program::{Clause, Program};

/// Below these sizes in bytes, a copy is not worth a word, and leaving one out is not worth the risk.
const SMALL: i64 = 256;
const LARGE: i64 = 16 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    HostRead,
    HostWrite,
    DeviceRead,
    DeviceWrite { is_sure: bool },
}

/// How often an object has been used, on any path.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Accesses {
    host_reads: usize,
    host_writes: usize,
    device_writes: usize,
}

impl Accesses {
    pub fn note_host_read(&mut self, is_read: bool) {
        self.host_reads += usize::from(is_read);
    }

    pub fn note_host_write(&mut self) {
        self.host_writes += 1;
    }
}

/// What happened during one mapping.
#[derive(Default)]
struct Usage<'a> {
    /// `None` unless an item surely made it.
    region: Option<Region<'a>>,
    reads_input: bool,
    is_written: bool,
    is_overwritten: bool,
}

struct Transfer<'a> {
    clause: Clause<'a>,
    object: ObjectId,
    region: Region<'a>,
    before: Accesses,
}

#[derive(Default)]
pub struct Costs<'a> {
    usages: Vec<Usage<'a>>,
    /// Each copy to a device.
    transfers: Vec<Transfer<'a>>,
    pub unseen_calls: usize,
}

/// A clause wastes a copy only if it does so wherever it is reached from.
#[derive(Default)]
pub struct Verdicts<'a>(Vec<(Clause<'a>, Option<Waste>)>);

impl Verdicts<'_> {
    pub fn report(&self, program: &Program) -> Vec<Diagnostic> {
        self.0.iter().filter_map(|&(clause, waste)| Some(needless_transfer::report(program, clause, waste?))).collect()
    }
}

fn is_below(region: &Region, limit: i64) -> bool {
    region
        .bytes
        .as_ref()
        .and_then(|bytes| bytes.length())
        .is_none_or(|length| length.constant().is_some_and(|length| length < limit))
}

impl<'a> Costs<'a> {
    pub fn new_usage(&mut self, piece: Option<&Piece<'a>>) -> usize {
        self.usages.push(Usage { region: piece.map(|piece| piece.region.clone()), ..Usage::default() });
        self.usages.len() - 1
    }

    pub fn begin_loop(&self) -> usize {
        self.transfers.len()
    }
}

impl<'a> Machine<'a, '_> {
    /// With no `used`, anything may have happened.
    pub fn note_costs(&mut self, object: ObjectId, region: &Region<'a>, used: Option<Use>) {
        let accesses = &mut self.objects[object].costs;
        accesses.host_reads += usize::from(matches!(used, None | Some(Use::HostRead)));
        accesses.host_writes += usize::from(matches!(used, None | Some(Use::HostWrite)));
        accesses.device_writes += usize::from(matches!(used, None | Some(Use::DeviceWrite { .. })));
        for mapping in
            self.memory.get(object).mappings.iter().filter(|mapping| mapping.region.may_meet(region, &self.symbols))
        {
            let usage = &mut self.costs.usages[mapping.usage];
            match used {
                None => usage.region = None,
                Some(Use::DeviceRead) => usage.reads_input |= !usage.is_overwritten,
                Some(Use::DeviceWrite { is_sure }) => {
                    usage.is_written = true;
                    usage.is_overwritten |= is_sure && region.covers(&mapping.region, &self.symbols);
                }
                Some(Use::HostRead | Use::HostWrite) => {}
            }
        }
    }

    pub fn note_transfer(&mut self, piece: &Piece<'a>, is_sure: bool, is_to_device: bool) {
        let (clause, object) = (piece.clause, piece.object);
        if clause.site.directive.kind == DeviceKind::Update || clause.item.always {
            let mappings = &self.memory.get(object).mappings;
            mappings.iter().for_each(|mapping| self.costs.usages[mapping.usage].region = None);
        }
        if is_to_device && is_sure && piece.view.is_some() && !is_below(&piece.region, SMALL) {
            self.costs.transfers.push(Transfer {
                clause,
                object,
                region: piece.region.clone(),
                before: self.objects[object].costs,
            });
        }
    }

    pub fn end_costly_loop(&mut self, first: usize) {
        let transfers = &self.costs.transfers[first..];
        let is_repeated = |(index, transfer): &(usize, &Transfer<'a>)| {
            let is_same = |other: &&Transfer<'a>| other.clause == transfer.clause && other.object == transfer.object;
            let (now, mut again) = (self.objects[transfer.object].costs, transfers[index + 1..].iter().filter(is_same));
            // Results that go back and forth could stay. Data that is overwritten and sent afresh could not.
            let is_idle = match transfer.clause.item.kind {
                MapKind::ToFrom if now.device_writes != transfer.before.device_writes => {
                    now.host_reads == transfer.before.host_reads
                }
                _ => now.device_writes == transfer.before.device_writes,
            };
            !transfers[..*index].iter().any(|other| is_same(&other))
                && again.clone().count() >= 2
                && again.all(|other| other.region == transfer.region)
                && is_idle
                && !transfer.clause.is_passed_by_value()
                && now.host_writes == transfer.before.host_writes
                && !self.memory.get(transfer.object).is_lost
        };
        let repeated: Vec<Clause> =
            transfers.iter().enumerate().take(256).filter(is_repeated).map(|(_, transfer)| transfer.clause).collect();
        repeated.into_iter().for_each(|clause| self.report(|program| transfer_in_loop::report(program, clause)));
    }

    /// Called when `piece` ends a mapping.
    pub fn judge_usage(&mut self, usage: usize, piece: &Piece<'a>, is_vague: bool) {
        let (usage, clause) = (&self.costs.usages[usage], piece.clause);
        let is_structured = matches!(clause.site.directive.kind, DeviceKind::Region | DeviceKind::Data);
        if !is_structured || clause.item.position.is_none() || piece.view.is_none() {
            return;
        }
        let is_plain = !is_vague
            && self.fuel > 0
            && self.memory.get(piece.object).slots.iter().all(|slot| slot.class == ompc_summary::Class::Integer);
        let waste =
            usage.region.as_ref().filter(|region| is_plain && !is_below(region, SMALL)).and_then(|region| {
                match (clause.item.kind, usage.reads_input, usage.is_written) {
                    (MapKind::To | MapKind::ToFrom, false, false) => Some(Waste::Unused),
                    (MapKind::ToFrom, true, false) => Some(Waste::CopyBack),
                    (MapKind::ToFrom, false, true) if usage.is_overwritten && !is_below(region, LARGE) => {
                        Some(Waste::CopyIn)
                    }
                    _ => None,
                }
            });
        match self.results.verdicts.0.iter_mut().find(|(known, _)| *known == clause) {
            Some((_, earlier)) => *earlier = earlier.filter(|_| *earlier == waste),
            None => self.results.verdicts.0.push((clause, waste)),
        }
    }
}

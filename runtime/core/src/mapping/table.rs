//! The table of what is on one device, ordered by host address.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Weak};

use super::Hold;
use super::attach::{Attachment, KnownPointer};
use super::item::Item;
use super::shape::Shape;
use crate::chain::Backlog;
use crate::device::Queue;
use crate::error::{Error, Result, error};
use crate::foreign::{Name, Place};
use crate::pool::Block;
use crate::stream::Stream;
use crate::watch::Event;

#[derive(Clone, Copy)]
pub struct Origin {
    pub name: Name,
    pub place: Place,
}

pub(super) enum Storage {
    Owned(Block),
    /// A part of a block that small entries share.
    Packed(Arc<Block>),
    /// These two have an infinite count.
    Variable,
    Associated,
}

/// Names an entry, and no later one at the same address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct EntryId {
    pub start: u64,
    pub created: u64,
}

pub(super) struct Entry {
    pub start: u64,
    pub end: u64,
    /// Device address minus host address.
    pub offset: u64,
    pub storage: Storage,
    pub origin: Origin,
    pub structured: u64,
    pub dynamic: u64,
    /// The directives that created it and that last changed a count.
    pub created: u64,
    pub counted: u64,
    /// Only the region that created it has used it, and that one does not write it.
    pub is_unwritten: bool,
    /// How many parts of it other ranks can reach.
    pub shares: u32,
    /// What was asked for, by address, if that leaves gaps between `start` and `end`.
    pub pieces: Vec<Shape>,
    /// Its keys in `Table::bases` and `Table::known_pointers`.
    pub bases: Vec<u64>,
    pub known_pointers: Vec<u64>,
    /// The attached pointers that lie in it, by host address.
    pub attachments: BTreeMap<u64, Attachment>,
}

impl Entry {
    pub fn id(&self) -> EntryId {
        EntryId { start: self.start, created: self.created }
    }

    pub fn covers(&self, range: &Range<u64>) -> bool {
        self.start <= range.start && range.end <= self.end
    }

    /// Whether all of the shape was mapped, and not just allocated because it lies between pieces that were.
    pub fn holds_all(&self, shape: &Shape) -> bool {
        if !self.covers(&shape.extent()) || self.pieces.is_empty() {
            return self.covers(&shape.extent());
        }
        let pieces = || self.pieces.iter().filter(|piece| piece.start < shape.end && shape.start < piece.end);
        if ![shape.start, shape.end - 1].into_iter().all(|address| pieces().any(|piece| piece.holds(address))) {
            return false;
        }
        if !(shape.is_contiguous() && pieces().all(Shape::is_contiguous)) {
            return shape.bytes() <= pieces().map(Shape::bytes).sum();
        }
        // A gap that is shorter than the next member's alignment may be padding.
        let could_be_padding = |end: u64, next: u64| next.saturating_sub(end) < 1 << next.trailing_zeros().min(4);
        pieces()
            .try_fold(shape.start, |end, next| could_be_padding(end, next.start).then_some(end.max(next.end)))
            .is_some()
    }

    /// For a shape that overlaps the entry. Strided ones are compared only where they start.
    pub fn holds_some(&self, shape: &Shape) -> bool {
        self.pieces.is_empty() || self.pieces.iter().any(|piece| shape.holds(piece.start) || piece.holds(shape.start))
    }

    pub fn is_counted(&self) -> bool {
        matches!(self.storage, Storage::Owned(_) | Storage::Packed(_))
    }

    pub fn has_ended(&self) -> bool {
        self.is_counted() && self.structured + self.dynamic == 0
    }

    pub fn count(&self) -> String {
        if self.is_counted() { (self.structured + self.dynamic).to_string() } else { "infinite".to_owned() }
    }

    pub fn counted_by<'a>(&self, item: &'a Item, raised: bool, hold: Hold) -> Event<'a> {
        let dynamic = if self.is_counted() { self.dynamic } else { 0 };
        Event::Counted { item, entry: self.start, raised, is_dynamic: hold == Hold::Dynamic, dynamic }
    }

    pub fn clashing<'a>(&self, item: &'a Item) -> Event<'a> {
        Event::Clashing { item, name: self.origin.name, host: self.start..self.end, place: self.origin.place }
    }

    pub fn clash(&self, item: &Item, relation: &str, stream: &Stream) -> Error {
        stream.tell(self.clashing(item));
        error!("{item} {relation} {self}")
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Origin { name, place } = self.origin;
        write!(f, "`{name}` ({} bytes at {:#x}), which was mapped by {place}", self.end - self.start, self.start)
    }
}

#[derive(Default)]
pub struct Table {
    pub(super) entries: BTreeMap<u64, Entry>,
    /// A base pointer that lies outside its section, and the start of the section's entry.
    pub(super) bases: BTreeSet<(u64, u64)>,
    /// Host pointers to mapped data, to attach whenever they come to the device themselves.
    pub(super) known_pointers: BTreeMap<u64, KnownPointer>,
    /// Counts directives.
    pub(super) now: u64,
    /// Chained regions hold no count while they run, so a mapping ends only after these.
    pub backlogs: Vec<Weak<Backlog>>,
    /// Nor does a region that runs ahead, whose entries start here.
    pub(super) still_used: Vec<(u64, Weak<Queue>)>,
}

impl Table {
    /// From the highest address down.
    pub(super) fn overlapping(&self, range: Range<u64>) -> impl Iterator<Item = &Entry> {
        self.entries.range(..range.end).rev().map(|(_, entry)| entry).take_while(move |entry| entry.end > range.start)
    }

    pub(super) fn containing(&self, address: u64) -> Option<&Entry> {
        self.entries.range(..=address).next_back().map(|(_, entry)| entry).filter(|entry| address < entry.end)
    }

    pub(super) fn containing_mut(&mut self, address: u64) -> Option<&mut Entry> {
        self.entries.range_mut(..=address).next_back().map(|(_, entry)| entry).filter(|entry| address < entry.end)
    }

    pub(super) fn is_alive(&self, id: EntryId) -> bool {
        self.entries.get(&id.start).is_some_and(|entry| entry.created == id.created)
    }

    /// The entry that a pointer leads to: one that it points into, else one that was mapped through it or that
    /// lies between it and such a base, else one that it points just past.
    pub(super) fn matching(&self, address: u64) -> Option<&Entry> {
        let by_base =
            || self.bases.range((address, 0)..=(address, u64::MAX)).next().and_then(|key| self.entries.get(&key.1));
        let next = || self.entries.range(address..).next().map(|(_, entry)| entry);
        self.containing(address)
            .or_else(by_base)
            .or_else(|| next().filter(|entry| entry.bases.iter().any(|&base| base <= address)))
            .or_else(|| self.containing(address.wrapping_sub(1)))
    }

    /// Translates a pointer. One that leads to nothing on the device stays as it is.
    pub fn look_up(&self, address: u64) -> u64 {
        self.matching(address).map_or(address, |entry| address.wrapping_add(entry.offset))
    }

    pub fn mapped_address(&self, host: u64) -> Option<u64> {
        self.containing(host).map(|entry| host.wrapping_add(entry.offset))
    }

    /// Where the bytes start on the device, if all are there.
    pub fn mapped_range(&self, host: Range<u64>) -> Option<u64> {
        self.mapped_address(host.start).filter(|_| self.holds(&Shape::contiguous(host)))
    }

    /// The same for bytes that other ranks will use, so that their mapping may not end.
    pub fn share(&mut self, host: Range<u64>) -> Result<u64> {
        let address = self.mapped_range(host.clone()).ok_or_else(|| error!("not all of these bytes are mapped"))?;
        self.containing_mut(host.start).into_iter().for_each(|entry| entry.shares += 1);
        Ok(address)
    }

    pub fn unshare(&mut self, host: u64) {
        self.containing_mut(host).into_iter().for_each(|entry| entry.shares = entry.shares.saturating_sub(1));
    }

    pub fn host_address(&self, device: u64) -> Option<u64> {
        let candidates = self.entries.values().map(|entry| (entry, device.wrapping_sub(entry.offset)));
        candidates.filter(|(entry, host)| (entry.start..entry.end).contains(host)).map(|(_, host)| host).next()
    }

    pub fn holds(&self, shape: &Shape) -> bool {
        self.containing(shape.start).is_some_and(|entry| shape.is_empty() || entry.holds_all(shape))
    }

    /// The entry that a `POINTEE` item stands for.
    pub(super) fn pointee(&self, item: &Item) -> Option<&Entry> {
        self.containing(item.pointer.start).or_else(|| self.matching(item.shape.start))
    }

    /// Where an object starts on the device, if any part of it is there.
    pub fn object_address(&self, host: u64, size: u64) -> Option<u64> {
        self.overlapping(host..host + size.max(1)).last().map(|entry| host.wrapping_add(entry.offset))
    }

    pub fn permanent_address(&self, host: u64, size: u64) -> Option<u64> {
        let entry = self.containing(host).filter(|entry| !entry.is_counted() && entry.covers(&(host..host + size)))?;
        Some(host.wrapping_add(entry.offset))
    }

    pub(super) fn insert(&mut self, range: Range<u64>, device: u64, storage: Storage, origin: Origin) -> &mut Entry {
        self.entries.entry(range.start).or_insert(Entry {
            start: range.start,
            end: range.end,
            offset: device.wrapping_sub(range.start),
            storage,
            origin,
            structured: 0,
            dynamic: 0,
            created: self.now,
            counted: 0,
            is_unwritten: false,
            shares: 0,
            pieces: Vec::new(),
            bases: Vec::new(),
            known_pointers: Vec::new(),
            attachments: BTreeMap::new(),
        })
    }

    pub(super) fn remove(&mut self, start: u64) -> Option<Entry> {
        let entry = self.entries.remove(&start)?;
        for &base in &entry.bases {
            self.bases.remove(&(base, start));
        }
        for address in &entry.known_pointers {
            if self.known_pointers.get(address).is_some_and(|known| known.pointee == entry.id()) {
                self.known_pointers.remove(address);
            }
        }
        Some(entry)
    }

    fn add_permanent(&mut self, range: Range<u64>, device: u64, storage: Storage, origin: Origin) -> Result<()> {
        if let Some(earlier) = self.overlapping(range.clone()).next() {
            return Err(error!("`{}` overlaps {earlier}", origin.name));
        }
        self.now += 1;
        self.insert(range, device, storage, origin);
        Ok(())
    }

    pub fn add_variable(&mut self, host: u64, size: u64, device: u64, origin: Origin) -> Result<()> {
        self.add_permanent(host..host + size, device, Storage::Variable, origin)
    }

    /// Repeating an association has no effect.
    pub fn associate(&mut self, host: u64, size: u64, device: u64, origin: Origin) -> Result<()> {
        if self.entries.get(&host).is_some_and(|entry| host.wrapping_add(entry.offset) == device) {
            return Ok(());
        }
        let end = host.checked_add(size.max(1)).ok_or_else(|| error!("the size is larger than memory"))?;
        self.add_permanent(host..end, device, Storage::Associated, origin)
    }

    pub fn disassociate(&mut self, host: u64) -> Result<()> {
        let associated = self
            .entries
            .get(&host)
            .is_some_and(|entry| matches!(entry.storage, Storage::Associated) && entry.shares == 0);
        associated
            .then(|| self.remove(host))
            .map(drop)
            .ok_or_else(|| error!("{host:#x} is not associated, or is shared with other ranks"))
    }
}

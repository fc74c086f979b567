//! Pointers and descriptors on the device that lead to mapped data.

use std::ops::Range;

use ompc_abi::{ATTACH, DELETE};

use super::Hold;
use super::item::Item;
use super::table::{EntryId, Table};
use crate::foreign::{host_bytes, host_word};
use crate::stream::{Stream, trace};
use crate::watch::Event;

pub(super) type PointerBytes = smallvec::SmallVec<[u8; 16]>;

pub(super) struct Attachment {
    /// What the device holds, or is about to.
    pub bytes: PointerBytes,
    pub is_written: bool,
    /// Once this is gone, the pointer is detached: a copy to the device may change it again.
    pub pointee: Option<EntryId>,
    /// OpenACC's attachment counter. A compute region leaves it alone, so that its launch need write no pointer.
    pub count: u64,
}

pub(super) struct KnownPointer {
    bytes: u64,
    value: u64,
    pub pointee: EntryId,
}

/// The host's pointer or descriptor, with `offset` added to the address that it starts with.
pub(super) fn translated_pointer(pointer: &Range<u64>, offset: u64) -> PointerBytes {
    // SAFETY: an item's pointer is the program's memory, and at least a word long.
    let (mut bytes, value) = unsafe {
        (PointerBytes::from_slice(host_bytes(pointer.start, pointer.end - pointer.start)), host_word(pointer.start))
    };
    bytes[..8].copy_from_slice(&value.wrapping_add(offset).to_ne_bytes());
    bytes
}

impl Table {
    /// Adds the pointer's address to `changed` if the device's copy must be written.
    pub(super) fn attach(&mut self, item: &Item, hold: Hold, changed: &mut Vec<u64>, stream: &Stream) {
        if item.pointer.is_empty() {
            return;
        }
        // SAFETY: an item's pointer is the program's memory.
        let value = unsafe { host_word(item.pointer.start) };
        let pointee = match item.shape.start {
            _ if item.has(ATTACH) && value != 0 => match self.matching(value) {
                Some(entry) => Some((entry.id(), entry.offset)),
                None => return,
            },
            0 => None,
            start => self.containing(start).or_else(|| self.matching(value)).map(|entry| (entry.id(), entry.offset)),
        };
        // What a kernel maps is gone before anything else could use it.
        if let Some((pointee, _)) = pointee.filter(|_| hold != Hold::Kernel) {
            let known = KnownPointer { bytes: item.pointer.end - item.pointer.start, value, pointee };
            if self.known_pointers.insert(item.pointer.start, known).is_none_or(|earlier| earlier.pointee != pointee)
                && let Some(entry) = self.entries.get_mut(&pointee.start)
                && !entry.known_pointers.contains(&item.pointer.start)
            {
                entry.known_pointers.push(item.pointer.start);
            }
        }
        stream.tell(Event::Attached(item.pointer.clone()));
        if self.set_pointer(&item.pointer, pointee, u64::from(hold != Hold::Kernel)) {
            trace!(stream, "attach the pointer at {:#x} to {item}", item.pointer.start);
            changed.push(item.pointer.start);
        }
    }

    /// Undoes one attachment, or with `DELETE` all. After the last, the device's pointer is the host's again.
    pub(super) fn detach(&mut self, item: &Item, changed: &mut Vec<u64>, stream: &Stream) {
        let at = item.pointer.start;
        let holder = self.containing_mut(at).filter(|entry| !entry.has_ended());
        let Some(attachment) = holder.and_then(|entry| entry.attachments.get_mut(&at)) else { return };
        if attachment.count == 0 || attachment.pointee.is_none() {
            return;
        }
        attachment.count = if item.has(DELETE) { 0 } else { attachment.count - 1 };
        if attachment.count == 0 {
            self.known_pointers.remove(&at);
            trace!(stream, "detach the pointer at {at:#x}");
            changed.extend(self.set_pointer(&item.pointer, None, 0).then_some(at));
        }
    }

    /// Attaches the pointers in a new entry whose targets were mapped earlier, unless they have changed since.
    pub(super) fn attach_known_pointers(&mut self, range: Range<u64>, changed: &mut Vec<u64>) {
        let within = self.known_pointers.range(range.clone()).filter(|&(&at, known)| at + known.bytes <= range.end);
        // SAFETY: the pointer lies in memory that the program is mapping now.
        let unchanged = within.filter(|&(&at, known)| unsafe { host_word(at) } == known.value);
        let pointers: Vec<_> = unchanged.map(|(&at, known)| (at..at + known.bytes, known.pointee)).collect();
        for (pointer, id) in pointers {
            let pointee = self.entries.get(&id.start).map(|entry| (id, entry.offset));
            if self.set_pointer(&pointer, pointee, 1) {
                changed.push(pointer.start);
            }
        }
    }

    /// Whether the pointer is on the device and now differs from what is there.
    fn set_pointer(&mut self, pointer: &Range<u64>, pointee: Option<(EntryId, u64)>, count: u64) -> bool {
        let Some(holder) = self.containing_mut(pointer.start).filter(|entry| entry.covers(pointer)) else {
            return false;
        };
        let bytes = translated_pointer(pointer, pointee.map_or(0, |(_, offset)| offset));
        let pointee = pointee.map(|(id, _)| id);
        if let Some(attachment) = holder.attachments.get_mut(&pointer.start).filter(|it| it.bytes == bytes) {
            attachment.count = count + if attachment.pointee == pointee { attachment.count } else { 0 };
            attachment.pointee = pointee;
            return false;
        }
        holder.attachments.insert(pointer.start, Attachment { bytes, is_written: false, pointee, count });
        true
    }
}

//! The short way for a region whose data is all on the device already: one lookup for each item, and no allocation.

use ompc_abi::{ALWAYS, ATTACH, FIRSTPRIVATE, POINTEE};
use smallvec::SmallVec;

use super::attach::translated_pointer;
use super::item::Item;
use super::table::{EntryId, Table};

/// The starts of the entries whose counts a region has raised.
pub type Held = SmallVec<[u64; 32]>;

impl Table {
    /// Does what [`Table::enter`] would, if that is only to count. If not, it changes no count and gives false.
    pub fn hold_resident(&mut self, items: &mut [Item], held: &mut Held) -> bool {
        self.now += 1;
        let is_resident = (0..items.len()).all(|index| {
            let (earlier, rest) = items.split_at_mut(index);
            let item = &mut rest[0];
            let is_sibling = |other: &&Item| other.group == item.group && !other.shape.is_empty();
            let sibling = if item.group == 0 { None } else { earlier.iter().rfind(is_sibling) };
            self.hold_item(item, held) && sibling.is_none_or(|sibling| sibling.offset == item.offset)
        });
        if !is_resident {
            held.drain(..).for_each(|start| _ = self.entries.entry(start).and_modify(|entry| entry.structured -= 1));
            items.iter_mut().for_each(|item| item.offset = None);
        }
        is_resident
    }

    fn hold_item(&mut self, item: &mut Item, held: &mut Held) -> bool {
        let now = self.now;
        if item.has(ALWAYS | FIRSTPRIVATE | ATTACH | POINTEE) {
            return item.has(POINTEE) && self.is_pointee_found(item);
        }
        let Some(entry) = self.containing_mut(item.shape.start) else {
            let is_nothing = item.shape.start == 0 || item.shape.is_empty() && item.pointer.is_empty();
            return is_nothing && self.is_attached(item, None);
        };
        let knows_base =
            item.base == 0 || (entry.start..entry.end).contains(&item.base) || entry.bases.contains(&item.base);
        if !(knows_base && (item.shape.is_empty() || entry.holds_all(&item.shape))) {
            return false;
        }
        if std::mem::replace(&mut entry.counted, now) != now {
            entry.structured += 1;
            entry.is_unwritten = false;
            held.push(entry.start);
        }
        item.offset = Some(entry.offset);
        let pointee = entry.id();
        self.is_attached(item, Some(pointee))
    }

    /// Whether the item's pointer is as it should be on the device, or is not there at all.
    fn is_attached(&self, Item { pointer, offset, .. }: &Item, pointee: Option<EntryId>) -> bool {
        if pointer.is_empty() {
            return true;
        }
        self.containing(pointer.start).filter(|holder| holder.covers(pointer)).is_none_or(|holder| {
            holder.attachments.get(&pointer.start).is_some_and(|attachment| {
                attachment.is_written
                    && attachment.pointee == pointee
                    && attachment.bytes == translated_pointer(pointer, offset.unwrap_or(0))
            })
        })
    }

    /// Lowers the counts again, unless that would end a mapping, which other threads have let go of meanwhile.
    pub fn release_resident(&mut self, held: &[u64]) -> bool {
        for (index, start) in held.iter().enumerate() {
            match self.entries.get_mut(start) {
                Some(entry)
                    if entry.structured > 0 && (entry.structured + entry.dynamic > 1 || !entry.is_counted()) =>
                {
                    entry.structured -= 1
                }
                _ => {
                    held[..index]
                        .iter()
                        .for_each(|&start| _ = self.entries.entry(start).and_modify(|it| it.structured += 1));
                    return false;
                }
            }
        }
        true
    }
}

//! The start of a mapping: finding or allocating storage, counting, and copying in.

use std::ops::Range;

use ompc_abi::{ALWAYS, ATTACH, Arg, FROM, IMPLICIT, NO_CREATE, POINTEE, PRESENT, TO, ZERO};
use smallvec::SmallVec;

use super::Hold;
use super::item::{Item, LARGEST_NUMBER};
use super::pack::Pack;
use super::shape::Shape;
use super::table::{Origin, Storage, Table};
use super::transfer::Copies;
use crate::error::{Result, bail};
use crate::stream::{Stream, trace};
use crate::watch::Event;

/// On the CPU device, this much of storage that gets no value is set to all ones: NaN, or -1.
const POISONED_BYTES: u64 = 256 << 10;

/// Indices of items.
type Indices = SmallVec<[usize; 8]>;

impl Table {
    pub fn enter(&mut self, items: &mut [Item], hold: Hold, stream: &mut Stream) -> Result<()> {
        self.now += 1;
        let mut absent = Indices::new();
        for (index, item) in items.iter_mut().enumerate() {
            let is_absent = item.goes_in_table() && !item.shape.is_empty() && !self.check_presence(item, stream)?;
            if is_absent && !item.has(NO_CREATE) {
                absent.push(index);
            }
        }
        let created = self.create_entries(items, &absent, stream)?;
        if let Some(item) = items.iter().find(|item| item.has(POINTEE) && !self.is_pointee_found(item)) {
            return Err(item.absence());
        }

        for item in items.iter_mut().filter(|item| item.goes_in_table()) {
            item.offset = self.containing(item.shape.start).map(|entry| entry.offset);
        }
        check_groups(self, items, stream)?;

        let mut copies = Copies::default();
        for item in items.iter().filter(|item| item.goes_in_table()) {
            let now = self.now;
            let Some(entry) = self.containing_mut(item.shape.start) else { continue };
            if std::mem::replace(&mut entry.counted, now) != now {
                *(if hold == Hold::Dynamic { &mut entry.dynamic } else { &mut entry.structured }) += 1;
            }
            let is_new = entry.created == now;
            entry.is_unwritten = false;
            let state = if is_new { "new" } else { "present" };
            let address = item.shape.start.wrapping_add(entry.offset);
            trace!(stream, "map {item}: {state} at {address:#x}, count {}", entry.count());
            stream.tell(entry.counted_by(item, true, hold));
            if item.has(TO) && (is_new || item.has(ALWAYS)) {
                copies.add(item, entry);
            } else if item.has(TO) {
                stream.tell(Event::NotCopied { item, to_device: true });
            }
            let key = (item.base, entry.start);
            if item.base != 0 && !(entry.start..entry.end).contains(&item.base) && !entry.bases.contains(&item.base) {
                entry.bases.push(item.base);
                self.bases.insert(key);
            }
        }

        let mut attached = Vec::new();
        for range in created {
            self.attach_known_pointers(range, &mut attached);
        }
        for item in items.iter().filter(|item| item.goes_in_table() || item.has(ATTACH)) {
            self.attach(item, hold, &mut attached, stream);
        }
        self.upload(copies, &attached, true, stream)
    }

    /// Call right after a region has entered, if it writes only through the arguments that say so.
    pub fn note_unwritten(&mut self, items: &[Item], args: &[Arg]) {
        let mut written = SmallVec::<[u64; 16]>::new();
        for arg in args.iter().filter(|arg| arg.is_written) {
            let item = usize::try_from(arg.map).ok().and_then(|index| items.get(index));
            let mapped = item.and_then(|item| self.containing(item.shape.start));
            written.extend(mapped.into_iter().chain(self.matching(arg.word as u64)).map(|entry| entry.start));
        }
        let now = self.now;
        for item in items {
            if let Some(entry) = self.containing_mut(item.shape.start).filter(|entry| entry.created == now) {
                entry.is_unwritten = !written.contains(&entry.start);
            }
        }
    }

    pub(super) fn is_pointee_found(&self, item: &Item) -> bool {
        item.shape.start == 0 || !item.has(PRESENT) || self.pointee(item).is_some()
    }

    /// An implicit item that is partly present shrinks to that part.
    fn check_presence(&self, item: &mut Item, stream: &Stream) -> Result<bool> {
        let extent = item.shape.extent();
        let mut overlapping = self.overlapping(extent.clone());
        let Some(entry) = overlapping.next() else {
            if item.has(PRESENT) {
                return Err(item.absence());
            }
            return Ok(false);
        };
        if entry.holds_all(&item.shape) {
            return Ok(true);
        }
        if let Some(other) = overlapping.next() {
            stream.tell(entry.clashing(item));
            bail!("{item} spans two separate mappings: {other}, and {entry}");
        }
        if !entry.holds_some(&item.shape) {
            return Err(entry.clash(item, "cannot be added to the device, since it lies between the parts of", stream));
        }
        // Strided data that is partly present is never what the program meant, and its other elements are garbage.
        if !(item.has(IMPLICIT) && item.shape.is_contiguous() && entry.pieces.iter().all(Shape::is_contiguous)) {
            return Err(entry.clash(
                item,
                "is only partly on the device, and a mapping cannot grow: it overlaps",
                stream,
            ));
        }
        item.shape = Shape::contiguous(extent.start.max(entry.start)..extent.end.min(entry.end));
        item.flags &= !(TO | FROM);
        Ok(true)
    }

    /// Makes one entry for each set of absent items that overlap or share a group.
    fn create_entries(
        &mut self,
        items: &[Item],
        absent: &[usize],
        stream: &mut Stream,
    ) -> Result<SmallVec<[Range<u64>; 8]>> {
        let mut spans: SmallVec<[(Range<u64>, usize); 8]> =
            absent.iter().map(|&index| (items[index].shape.extent(), index)).collect();
        spans.sort_unstable_by_key(|&(_, index)| items[index].group);
        for members in spans.chunk_by_mut(|a, b| items[a.1].group != 0 && items[a.1].group == items[b.1].group) {
            let hull = members
                .iter()
                .fold(members[0].0.clone(), |hull, (span, _)| hull.start.min(span.start)..hull.end.max(span.end));
            members.iter_mut().for_each(|member| member.0 = hull.clone());
        }
        spans.sort_unstable_by_key(|(span, index)| (span.start, *index));

        let mut wanted = SmallVec::<[(Range<u64>, SmallVec<[&Item; 4]>); 8]>::new();
        let mut spans = spans.into_iter().peekable();
        while let Some((mut range, first)) = spans.next() {
            let mut members: SmallVec<[&Item; 4]> = smallvec::smallvec![&items[first]];
            while let Some((span, index)) = spans.next_if(|(span, _)| span.start < range.end) {
                range.end = range.end.max(span.end);
                members.push(&items[index]);
            }
            wanted.push((range, members));
        }
        let mut pack = Pack::allocate(wanted.iter().map(|(range, members)| (range, &members[..])), stream)?;
        wanted.iter().try_for_each(|(range, members)| self.create_entry(range.clone(), members, &mut pack, stream))?;
        Ok(wanted.into_iter().map(|(range, _)| range).collect())
    }

    fn create_entry(
        &mut self,
        range: Range<u64>,
        members: &[&Item],
        pack: &mut Option<Pack>,
        stream: &mut Stream,
    ) -> Result<()> {
        let bytes = range.end - range.start;
        let mut whole = members.iter().copied().filter(|item| item.shape.run == bytes);
        let leader = whole.clone().next().unwrap_or(members[0]);
        if let Some(earlier) = self.overlapping(range.clone()).next() {
            return Err(earlier.clash(
                leader,
                "must be mapped together with the rest of its structure, but that holds",
                stream,
            ));
        }
        // malloc's arrays start in the middle of a sector, which would cost each warp one more.
        let is_plain = matches!(members, [only] if only.starts_plain_array);
        let like = if is_plain { range.start % LARGEST_NUMBER as u64 } else { range.start };
        let (storage, address) = match pack.as_mut().and_then(|pack| pack.place(&range, members)) {
            Some(placed) => placed,
            None => stream
                .allocate_like(like, bytes, &format_args!("`{}`", leader.name))
                .map(|(block, address)| (Storage::Owned(block), address))?,
        };
        let is_zeroed = members.iter().any(|item| item.has(ZERO));
        if is_zeroed {
            stream.fill(address, 0, bytes)?;
        } else if stream.target.device.description().kind == crate::device::Kind::Cpu && !whole.any(|item| item.has(TO))
        {
            stream.fill(address, 0xff, bytes.min(POISONED_BYTES))?;
        }
        stream.tell(Event::Created { host: range.clone(), address, leader, members });
        if is_zeroed {
            stream.tell(Event::Writing { to: address..address + bytes, from: None });
        }
        let entry = self.insert(range, address, storage, Origin { name: leader.name, place: stream.place });
        if leader.shape.run != bytes {
            entry.pieces = members.iter().map(|item| item.shape.clone()).collect();
            entry.pieces.sort_by_key(|piece| piece.start);
        }
        Ok(())
    }
}

/// Device code reaches every member from one address, so members in separate entries would read the wrong memory.
fn check_groups(table: &Table, items: &[Item], stream: &Stream) -> Result<()> {
    let grouped = items
        .iter()
        .filter(|item| item.group != 0 && item.offset.is_some() && item.goes_in_table() && !item.shape.is_empty());
    let mut grouped: SmallVec<[&Item; 8]> = grouped.collect();
    grouped.sort_by_key(|item| item.group);
    for pair in grouped.windows(2).filter(|pair| pair[0].group == pair[1].group && pair[0].offset != pair[1].offset) {
        let entries = pair.iter().filter_map(|item| table.containing(item.shape.start));
        if let Some(earlier) = entries.min_by_key(|entry| entry.created) {
            stream.tell(earlier.clashing(pair[1]));
            bail!(
                "`{}` and `{}` are members of one structure, so they must be mapped together, but the device already has {earlier}",
                pair[0].name,
                pair[1].name
            );
        }
    }
    Ok(())
}

//! The end of a mapping, and `target update`.

use std::sync::{Arc, Weak};

use ompc_abi::{ALWAYS, ATTACH, DELETE, FROM, IMPLICIT, OPENACC, POINTEE, PRESENT, TO};
use smallvec::SmallVec;

use super::Hold;
use super::item::Item;
use super::table::{Entry, Storage, Table};
use super::transfer::Copies;
use crate::error::{Result, bail};
use crate::stream::{Stream, trace};
use crate::watch::Event;

impl Table {
    /// For a region, `items` are the ones that entered it.
    pub fn exit(&mut self, items: &[Item], hold: Hold, stream: &mut Stream) -> Result<()> {
        self.now += 1;
        let mut found = SmallVec::<[(&Item, u64); 8]>::new();
        for item in items.iter().filter(|item| item.goes_in_table() && (hold == Hold::Dynamic || item.offset.is_some()))
        {
            let before = found.len();
            if item.shape.is_empty() {
                found.extend(self.containing(item.shape.start).map(|entry| (item, entry.start)));
            } else if item.has(FROM) {
                found.extend(self.entry_to_copy(item, stream)?.map(|entry| (item, entry.start)));
            } else {
                // Nothing is copied, so naming a whole object lets go of whichever parts of it are there.
                let held = self.overlapping(item.shape.extent()).filter(|entry| entry.holds_some(&item.shape));
                found.extend(held.map(|entry| (item, entry.start)));
            }
            if found.len() == before {
                note_absence(item, hold == Hold::Dynamic, stream)?;
            }
        }

        for item in items.iter().filter(|item| item.has(POINTEE) && hold == Hold::Dynamic) {
            found.extend(self.pointee(item).map(|entry| (item, entry.start)));
        }

        let mut ended = SmallVec::<[u64; 8]>::new();
        for &(item, start) in &found {
            let Some(entry) = self.entries.get_mut(&start) else { continue };
            if item.has(OPENACC) && hold == Hold::Dynamic {
                let is_first = std::mem::replace(&mut entry.counted, self.now) != self.now;
                entry.dynamic = if item.has(DELETE) { 0 } else { entry.dynamic.saturating_sub(is_first.into()) };
            } else if item.has(DELETE) {
                (entry.structured, entry.dynamic) = (0, 0);
            } else if std::mem::replace(&mut entry.counted, self.now) != self.now {
                // OpenMP has one count, so either kind of directive may undo the other's hold.
                let dynamic = entry.structured == 0 || (hold == Hold::Dynamic && entry.dynamic > 0);
                let count = if dynamic { &mut entry.dynamic } else { &mut entry.structured };
                *count = count.saturating_sub(1);
            }
            trace!(stream, "unmap {item}: count {}", entry.count());
            stream.tell(entry.counted_by(item, false, hold));
            if entry.has_ended() {
                ended.push(start);
            }
        }

        let mut detached = Vec::new();
        let attached = found.iter().map(|&(item, _)| item).chain(items.iter().filter(|item| item.has(ATTACH)));
        for item in attached.filter(|item| item.flags & (OPENACC | POINTEE) == OPENACC && hold != Hold::Kernel) {
            self.detach(item, &mut detached, stream);
        }
        if !ended.is_empty() || !detached.is_empty() {
            self.settle(&ended, stream)?;
        }
        if let Some(queue) = stream.running_kernel() {
            self.still_used.retain(|(_, queue)| queue.strong_count() > 0);
            let kept = found.iter().map(|&(_, start)| start).filter(|start| !ended.contains(start));
            self.still_used.extend(kept.map(|start| (start, queue.clone())));
        }
        if !detached.is_empty() {
            self.upload(Copies::default(), &detached, false, stream)?;
        }

        let mut copies = Copies::default();
        for &(item, start) in found.iter().filter(|(item, _)| item.has(FROM)) {
            match self.entries.get(&start).filter(|entry| entry.has_ended() || item.has(ALWAYS)) {
                Some(entry) if entry.is_unwritten && hold == Hold::Kernel && item.has(TO) => {
                    trace!(stream, "leave {item} as it is: the region does not write it");
                }
                Some(entry) => copies.add(item, entry),
                None => stream.tell(Event::NotCopied { item, to_device: false }),
            }
        }
        self.download(copies, stream)?;
        self.discard(&ended, stream);
        Ok(())
    }

    /// Ends each mapping that only `enter data` holds, and copies nothing.
    pub fn exit_all(&mut self, stream: &mut Stream) -> Result<()> {
        let unheld = self.entries.values().filter(|entry| entry.is_counted() && entry.structured == 0);
        let ended: Vec<_> = unheld.map(|entry| entry.start).collect();
        self.settle(&ended, stream)?;
        self.discard(&ended, stream);
        Ok(())
    }

    /// Waits for the kernels that may still use the entries that start at `ended`.
    fn settle(&self, ended: &[u64], stream: &Stream) -> Result<()> {
        if let Some(entry) = ended.iter().filter_map(|start| self.entries.get(start)).find(|entry| entry.shares > 0) {
            bail!("other ranks can still reach {entry}; call ompx_unshare before its mapping ends");
        }
        let mut users =
            self.still_used.iter().filter(|(start, _)| ended.contains(start)).filter_map(|it| it.1.upgrade());
        users.try_for_each(|queue| stream.target.driver()?.synchronize(*queue))?;
        self.backlogs.iter().filter_map(Weak::upgrade).try_for_each(|backlog| backlog.settle())
    }

    fn discard(&mut self, starts: &[u64], stream: &mut Stream) {
        for &start in starts {
            stream.tell(Event::Removing(start));
            let freed = self.remove(start).and_then(|entry| match entry.storage {
                Storage::Owned(block) => Some(block),
                Storage::Packed(block) => Arc::into_inner(block),
                Storage::Variable | Storage::Associated => None,
            });
            if let Some(block) = freed {
                stream.keep_until_finished(block);
            }
        }
    }

    pub fn update(&mut self, items: &[Item], stream: &mut Stream) -> Result<()> {
        let (mut uploads, mut downloads, mut attached) = (Copies::default(), Copies::default(), Vec::new());
        for item in items {
            if item.shape.start == 0 && item.has(TO) {
                self.attach(item, Hold::Kernel, &mut attached, stream);
            }
            if item.shape.is_empty() {
                continue;
            }
            match self.entry_to_copy(item, stream)? {
                Some(entry) if item.has(TO) => uploads.add(item, entry),
                Some(entry) if item.has(FROM) => downloads.add(item, entry),
                Some(_) => {}
                None => note_absence(item, true, stream)?,
            }
        }
        self.upload(uploads, &attached, false, stream)?;
        self.download(downloads, stream)
    }

    /// The entry that holds all of the item, or none if none holds any.
    fn entry_to_copy(&self, item: &Item, stream: &Stream) -> Result<Option<&Entry>> {
        match self.overlapping(item.shape.extent()).find(|entry| entry.holds_some(&item.shape)) {
            Some(entry) if entry.holds_all(&item.shape) => Ok(Some(entry)),
            Some(entry) if !item.has(IMPLICIT) => {
                Err(entry.clash(item, "cannot be copied, since it is only partly on the device: it overlaps", stream))
            }
            _ => Ok(None),
        }
    }
}

fn note_absence(item: &Item, check_present: bool, stream: &Stream) -> Result<()> {
    // `if_present` says that the program expects this.
    if item.flags & (OPENACC | PRESENT) != OPENACC {
        stream.tell(Event::Absent(item));
    }
    if check_present && item.has(PRESENT) && !item.shape.is_empty() {
        return Err(item.absence());
    }
    trace!(stream, "skip {item}: not on the device");
    Ok(())
}

//! The end of a mapping, and `target update`.

use std::sync::{Arc, Weak};

use ompc_abi::{ALWAYS, DELETE, FROM, IMPLICIT, PRESENT, TO};
use smallvec::SmallVec;

use super::Hold;
use super::item::Item;
use super::table::{Entry, Storage, Table};
use super::transfer::Copies;
use crate::error::{Result, bail};
use crate::stream::{Stream, trace};
use crate::watch::Event;

fn has_ended(entry: &Entry) -> bool {
    entry.is_counted() && entry.structured + entry.dynamic == 0
}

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

        let mut ended = SmallVec::<[u64; 8]>::new();
        for &(item, start) in &found {
            let Some(entry) = self.entries.get_mut(&start) else { continue };
            if item.has(DELETE) {
                (entry.structured, entry.dynamic) = (0, 0);
            } else if std::mem::replace(&mut entry.counted, self.now) != self.now {
                // OpenMP has one count, so either kind of directive may undo the other's hold.
                let dynamic = entry.structured == 0 || (hold == Hold::Dynamic && entry.dynamic > 0);
                let count = if dynamic { &mut entry.dynamic } else { &mut entry.structured };
                *count = count.saturating_sub(1);
            }
            trace!(stream, "unmap {item}: count {}", entry.count());
            stream.tell(entry.counted_by(item, false, hold));
            if has_ended(entry) {
                ended.push(start);
            }
        }

        if !ended.is_empty() {
            self.backlogs.iter().filter_map(Weak::upgrade).try_for_each(|backlog| backlog.settle())?;
        }

        let mut copies = Copies::default();
        for &(item, start) in found.iter().filter(|(item, _)| item.has(FROM)) {
            match self.entries.get(&start).filter(|entry| has_ended(entry) || item.has(ALWAYS)) {
                Some(entry) if entry.is_unwritten && hold == Hold::Kernel && item.has(TO) => {
                    trace!(stream, "leave {item} as it is: the region does not write it");
                }
                Some(entry) => copies.add(item, entry),
                None => stream.tell(Event::NotCopied { item, to_device: false }),
            }
        }
        self.download(copies, stream)?;
        for start in ended {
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
        Ok(())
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
    stream.tell(Event::Absent(item));
    if check_present && item.has(PRESENT) && !item.shape.is_empty() {
        bail!("{item} has the `present` modifier, but is not on the device");
    }
    trace!(stream, "skip {item}: not on the device");
    Ok(())
}

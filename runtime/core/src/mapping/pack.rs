//! The small items that one directive brings to a GPU share a block, so that one copy moves them all.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::item::Item;
use super::table::{Entry, Storage, Table};
use super::transfer::{Run, Runs, write_if_changed};
use crate::error::Result;
use crate::foreign::host_bytes;
use crate::pool::Block;
use crate::stream::{CONGRUENCE, Stream};

const SMALL_BYTES: u64 = 1024;

pub(super) struct Pack {
    block: Arc<Block>,
    used: u64,
}

fn is_small(range: &Range<u64>, members: &[&Item]) -> bool {
    range.end - range.start <= SMALL_BYTES
        && members.iter().all(|item| item.shape.is_contiguous() && !item.has(ompc_abi::ZERO))
}

/// Where a copy of `range` lies in a block, after its first `used` bytes.
fn slot(used: u64, range: &Range<u64>) -> Range<u64> {
    let start = used + range.start.wrapping_sub(used) % CONGRUENCE;
    start..start + (range.end - range.start)
}

impl Pack {
    /// Takes the entries that are about to be made, in order. Without the pool, each keeps its true bounds instead.
    pub fn allocate<'a>(
        wanted: impl Iterator<Item = (&'a Range<u64>, &'a [&'a Item])>,
        stream: &Stream,
    ) -> Result<Option<Pack>> {
        let small = wanted.filter(|(range, members)| is_small(range, members));
        let (count, bytes) = small.fold((0, 0), |(count, used), (range, _)| (count + 1, slot(used, range).end));
        if count < 2 || stream.target.is_cpu() || stream.target.is_remote() || !stream.target.settings.pool {
            return Ok(None);
        }
        Ok(Some(Pack { block: Arc::new(stream.allocate(bytes, &"the block of small items")?), used: 0 }))
    }

    /// Also gives the entry's device address.
    pub fn place(&mut self, range: &Range<u64>, members: &[&Item]) -> Option<(Storage, u64)> {
        let slot = is_small(range, members).then(|| slot(self.used, range))?;
        self.used = slot.end;
        Some((Storage::Packed(self.block.clone()), self.block.address + slot.start))
    }
}

/// Runs within one block, each with its device address.
struct Batch {
    parts: SmallVec<[(Range<u64>, u64); 8]>,
    hull: Range<u64>,
}

impl Batch {
    fn within_hull(&self) -> impl Iterator<Item = (&Range<u64>, Range<usize>)> {
        self.parts.iter().map(|(host, device)| {
            let start = (device - self.hull.start) as usize;
            (host, start..start + (host.end - host.start) as usize)
        })
    }
}

impl Table {
    /// Takes out the chosen runs of one block.
    fn take_batch(&self, runs: &mut Runs, is_chosen: impl Fn(&Entry) -> bool) -> Option<Batch> {
        let (mut parts, mut chosen_block) = (SmallVec::<[_; 8]>::new(), None);
        runs.retain(|Run { range, entry, .. }| match self.entries.get(entry) {
            Some(entry @ Entry { storage: Storage::Packed(block), .. })
                if entry.attachments.is_empty()
                    && is_chosen(entry)
                    && *chosen_block.get_or_insert(block.address) == block.address =>
            {
                parts.push((range.clone(), range.start.wrapping_add(entry.offset)));
                false
            }
            _ => true,
        });
        let extents = parts.iter().map(|(host, device)| *device..device + (host.end - host.start));
        let hull = extents.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))?;
        Some(Batch { parts, hull })
    }

    /// Takes out and queues the runs of a new block. This overwrites what lies between them, so it must come first.
    pub(super) fn upload_packed(&self, runs: &mut Runs, is_entering: bool, stream: &mut Stream) -> Result<()> {
        let Some(batch) = self.take_batch(runs, |entry| is_entering && entry.created == self.now) else {
            return Ok(());
        };
        let mut staged = vec![0xff; (batch.hull.end - batch.hull.start) as usize];
        for (host, at) in batch.within_hull() {
            // SAFETY: the run is part of an item.
            staged[at].copy_from_slice(unsafe { host_bytes(host.start, host.end - host.start) });
        }
        stream.upload_owned(batch.hull.start, staged)
    }

    /// Takes out the runs that lie in shared blocks, and copies them back.
    pub(super) fn download_packed(&self, runs: &mut Runs, stream: &mut Stream) -> Result<()> {
        while let Some(batch) = self.take_batch(runs, |_| true) {
            let mut staged = SmallVec::<[u8; 512]>::from_elem(0, (batch.hull.end - batch.hull.start) as usize);
            stream.download_into(&mut staged, batch.hull.start)?;
            batch.within_hull().for_each(|(host, at)| write_if_changed(host.start, &staged[at]));
        }
        Ok(())
    }
}

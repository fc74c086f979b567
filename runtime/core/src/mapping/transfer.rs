//! Copies between items and their entries, around attached pointers and in as few transfers as possible.

use std::ops::Range;

use ompc_abi::IMPLICIT;
use smallvec::SmallVec;

use super::attach::Attachment;
use super::item::Item;
use super::shape::{Repeat, Shape, each_address};
use super::table::{Entry, Table};
use crate::device::{Direction, Transfer};
use crate::error::Result;
use crate::foreign::host_bytes;
use crate::stream::{Stream, trace};
use crate::watch::Event;

/// An implicit item may be a constant in read-only memory. Up to this size, it is written back only if it changed.
const COMPARED_BYTES: u64 = 256 << 10;

pub(super) struct Run {
    pub range: Range<u64>,
    pub entry: u64,
    maybe_read_only: bool,
}

pub(super) type Runs = SmallVec<[Run; 8]>;

/// The copies of one directive in one direction.
#[derive(Default)]
pub(super) struct Copies<'a> {
    items: SmallVec<[&'a Item; 8]>,
    runs: Runs,
    /// With the offset of their entry.
    strided: Vec<(&'a Shape, u64)>,
}

impl<'a> Copies<'a> {
    pub fn add(&mut self, item: &'a Item, entry: &Entry) {
        let shape = &item.shape;
        if shape.is_empty() {
            return;
        }
        self.items.push(item);
        if !shape.is_contiguous() && attachments_in(entry, &shape.extent()).next().is_none() {
            return self.strided.push((shape, entry.offset));
        }
        let maybe_read_only = item.has(IMPLICIT) && shape.run <= COMPARED_BYTES;
        shape.each_run(|range| self.runs.push(Run { range, entry: entry.start, maybe_read_only }));
    }

    /// Joins runs that touch, queues the strided items, and gives the runs.
    fn start(mut self, direction: Direction, stream: &mut Stream) -> Result<Runs> {
        for item in &self.items {
            let way = if direction == Direction::ToDevice { "to" } else { "from" };
            trace!(stream, "copy {} bytes of `{}` {way} the device", item.shape.bytes(), item.name);
            stream.note_copy(
                item.name,
                item.shape.bytes(),
                direction,
                item.shape.is_contiguous().then_some(item.shape.start),
            );
            stream.tell(Event::Copying { item, to_device: direction == Direction::ToDevice });
        }
        for &(shape, offset) in &self.strided {
            copy_shape(shape, offset, direction, stream)?;
        }
        self.runs.sort_unstable_by_key(|run| run.range.start);
        self.runs.dedup_by(|next, run| {
            let touches = next.entry == run.entry && next.range.start <= run.range.end;
            if touches {
                run.range.end = run.range.end.max(next.range.end);
            }
            touches
        });
        Ok(self.runs)
    }
}

/// Queues a copy between an item's bytes and the same bytes moved by `offset`.
pub(super) fn copy_shape(shape: &Shape, offset: u64, direction: Direction, stream: &mut Stream) -> Result<()> {
    let mut outer: SmallVec<[Repeat; 4]> = SmallVec::from_slice(&shape.repeats);
    let longest = (0..outer.len()).max_by_key(|&index| outer[index].count);
    let rows = longest.map_or(Repeat { count: 1, stride: shape.run }, |index| outer.remove(index));
    each_address(shape.start, &outer, &mut |host| {
        let device = host.wrapping_add(offset);
        let (to, from) = if direction == Direction::ToDevice { (device, host) } else { (host, device) };
        let (to_pitch, from_pitch) = (rows.stride, rows.stride);
        // SAFETY: the program keeps an item's memory for the whole directive, and the device's side is allocated.
        unsafe {
            stream.copy_or_postpone(&Transfer {
                direction,
                to,
                from,
                bytes: shape.run,
                rows: rows.count,
                to_pitch,
                from_pitch,
            })
        }
    })
}

/// Each attachment that overlaps `range`, from the highest down, with the overlap.
fn attachments_in<'a>(entry: &'a Entry, range: &Range<u64>) -> impl Iterator<Item = (u64, &'a Attachment, Range<u64>)> {
    let Range { start, end } = *range;
    let below_end = entry.attachments.range(..end).rev();
    below_end
        .map(move |(&at, attachment)| (at, attachment, at.max(start)..(at + attachment.bytes.len() as u64).min(end)))
        .take_while(|(_, _, overlap)| !overlap.is_empty())
}

fn relative(range: &Range<u64>, origin: u64) -> Range<usize> {
    (range.start - origin) as usize..(range.end - origin) as usize
}

impl Table {
    /// Also writes the pointers at `attached`. Other queues then see it all.
    pub(super) fn upload(
        &mut self,
        copies: Copies,
        attached: &[u64],
        is_entering: bool,
        stream: &mut Stream,
    ) -> Result<()> {
        let mut runs = copies.start(Direction::ToDevice, stream)?;
        self.upload_packed(&mut runs, is_entering, stream)?;
        for run in runs {
            self.upload_run(&run, stream)?;
        }
        for &at in attached {
            let Some(entry) = self.containing_mut(at) else { continue };
            let Some(attachment) = entry.attachments.get_mut(&at) else { continue };
            stream.tell(Event::Attached(at..at + attachment.bytes.len() as u64));
            if !attachment.is_written {
                attachment.is_written = true;
                stream.upload_owned(at.wrapping_add(entry.offset), attachment.bytes.to_vec())?;
            }
        }
        stream.publish()
    }

    fn upload_run(&mut self, Run { range, entry: start, .. }: &Run, stream: &mut Stream) -> Result<()> {
        let Some(entry) = self.entries.get(start) else { return Ok(()) };
        let is_attached = |attachment: &Attachment| attachment.pointee.is_some_and(|id| self.is_alive(id));
        let pointers: Vec<_> =
            attachments_in(entry, range).map(|(at, it, overlap)| (at, is_attached(it), overlap)).collect();
        let offset = entry.offset;
        if pointers.is_empty() {
            return copy_shape(&Shape::contiguous(range.clone()), offset, Direction::ToDevice, stream);
        }
        // SAFETY: the run is part of an item.
        let mut staged = unsafe { host_bytes(range.start, range.end - range.start) }.to_vec();
        for (at, is_attached, overlap) in pointers {
            let Some(attachment) = self.entries.get_mut(start).and_then(|entry| entry.attachments.get_mut(&at)) else {
                continue;
            };
            let (in_run, in_pointer) = (&mut staged[relative(&overlap, range.start)], relative(&overlap, at));
            attachment.is_written |= in_pointer.len() == attachment.bytes.len();
            if is_attached {
                in_run.copy_from_slice(&attachment.bytes[in_pointer]);
            } else {
                attachment.bytes[in_pointer].copy_from_slice(in_run);
            }
        }
        stream.upload_owned(range.start.wrapping_add(offset), staged)
    }

    /// Waits for the copies, unless they follow a kernel that still runs: those are all postponed.
    pub(super) fn download(&self, copies: Copies, stream: &mut Stream) -> Result<()> {
        let mut runs = copies.start(Direction::ToHost, stream)?;
        self.download_packed(&mut runs, stream)?;
        for Run { range, entry, maybe_read_only } in runs {
            let Some(entry) = self.entries.get(&entry) else { continue };
            if !maybe_read_only && attachments_in(entry, &range).next().is_none() {
                copy_shape(&Shape::contiguous(range), entry.offset, Direction::ToHost, stream)?;
                continue;
            }
            let kept = attachments_in(entry, &range).map(|(_, _, overlap)| overlap).collect();
            // SAFETY: the program keeps an item's memory for the whole directive.
            unsafe { stream.download_changes(range.clone(), range.start.wrapping_add(entry.offset), kept) }?;
        }
        if stream.running_kernel().is_some() { Ok(()) } else { stream.synchronize() }
    }
}

pub fn write_if_changed(address: u64, bytes: &[u8]) {
    // SAFETY: the range is part of an item, and if the device changed it, the program may write it.
    unsafe {
        if host_bytes(address, bytes.len() as u64) != bytes {
            std::ptr::copy_nonoverlapping(bytes.as_ptr(), address as *mut u8, bytes.len());
        }
    }
}

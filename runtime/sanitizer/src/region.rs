//! A range of host memory with a mark and a remembered value for each byte. Both are handled a word at a time.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::passes;
use crate::report::{Clause, Finding};
use crate::waits::Progress;

// The marks of a mapping. A byte with none has no value on the device.
pub const SAME: u8 = 1;
pub const DEVICE_NEWER: u8 = 2;
pub const HOST_NEWER: u8 = 4;
/// The host wrote it after the device had.
pub const HOST_LAST: u8 = 8;
/// Part of an attached pointer, whose two values differ by design.
pub const ATTACHED: u8 = 16;
/// Between the members or elements that were mapped.
pub const GAP: u8 = 32;
/// Code that is not checked may have given it a value.
pub const UNKNOWN: u8 = 64;
/// Nothing more is said of it, and the host's byte may be gone.
pub const RETIRED: u8 = 128;

// The marks of a loss.
pub const LOST: u8 = 1;
/// Overwritten by device memory that had no value.
pub const GARBLED: u8 = 2;

// The marks of pending work, which add up.
pub const WRITES_DEVICE: u8 = 1;
pub const WRITES_HOST: u8 = 2;
pub const READS_HOST: u8 = 4;
/// Atomically, so other regions may do the same.
pub const UPDATES_DEVICE: u8 = 8;

pub struct Region {
    pub host: Range<u64>,
    pub device: usize,
    pub clause: Clause,
    pub kind: Kind,
    pub notes: Mutex<Notes>,
    /// The host has not written since `Notes::skipped_upload`.
    pub skip_is_recent: AtomicBool,
    marks: Box<[AtomicU64]>,
    /// What the host held when each mark was set. A write by unchecked code shows as a difference.
    snapshot: Box<[AtomicU64]>,
}

pub enum Kind {
    /// `offset` leads from the host's address to the device's.
    Mapping { offset: u64, is_variable: bool },
    /// The host's bytes are not what the program computed, and no device has the right ones.
    Loss(Finding),
    /// What a `nowait` directive touches.
    Pending(Arc<Progress>),
}

/// The clauses that explain a region's state.
#[derive(Clone, Copy, Default)]
pub struct Notes {
    pub skipped_upload: Option<Clause>,
    pub skipped_download: Option<Clause>,
    /// Asked another device for this data.
    pub misdirected: Option<Clause>,
    /// Changed the host's copy from another device.
    pub changed_by: Option<Clause>,
    /// The first `enter data` that no `exit data` has undone.
    pub entered: Option<Clause>,
    pub last_exit: Option<Clause>,
    /// The number of the last directive that copied from it.
    pub downloaded_by: u64,
}

/// Some bytes of one aligned word. A mask has all bits set in the bytes that it selects.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub at: u64,
    pub mask: u64,
    marks: &'a AtomicU64,
    snapshot: &'a AtomicU64,
}

const ONES: u64 = u64::MAX / 0xff;

fn zeroed(words: u64) -> Box<[AtomicU64]> {
    // SAFETY: zero bits are a valid atomic integer.
    unsafe { Box::new_zeroed_slice(words as usize).assume_init() }
}

fn mask_of(at: u64, range: &Range<u64>) -> u64 {
    let (before, after) = (range.start.saturating_sub(at), (at + 8).saturating_sub(range.end));
    if before + after >= 8 { 0 } else { (u64::MAX << (8 * before)) & (u64::MAX >> (8 * after)) }
}

fn replace(cell: &AtomicU64, mask: u64, value: u64) {
    match mask {
        0 => {}
        u64::MAX => cell.store(value, Relaxed),
        _ => _ = cell.fetch_update(Relaxed, Relaxed, |old| Some(old & !mask | value & mask)),
    }
}

impl Region {
    pub fn new(host: Range<u64>, device: usize, clause: Clause, kind: Kind) -> Arc<Region> {
        let words = host.end.div_ceil(8) - host.start / 8;
        let (marks, snapshot, notes, skip_is_recent) = (zeroed(words), zeroed(words), Mutex::default(), false.into());
        Arc::new(Region { host, device, clause, kind, notes, skip_is_recent, marks, snapshot })
    }

    pub fn offset(&self) -> Option<u64> {
        if let Kind::Mapping { offset, .. } = self.kind { Some(offset) } else { None }
    }

    pub fn notes(&self) -> Notes {
        *crate::lock(&self.notes)
    }

    /// Where these host addresses of a mapping are on its device.
    pub fn on_device(&self, range: &Range<u64>) -> Option<Range<u64>> {
        let (start, end) = (range.start.max(self.host.start), range.end.min(self.host.end));
        self.offset().map(|offset| start.wrapping_add(offset)..end.wrapping_add(offset))
    }

    /// Makes kernels ask again before they touch these host addresses.
    pub fn revoke(&self, range: &Range<u64>) {
        self.on_device(range).into_iter().for_each(passes::revoke);
    }

    /// This region's part of the bytes that `mask` selects in the word at `at`.
    #[inline]
    pub fn word(&self, at: u64, mask: u64) -> Option<Word<'_>> {
        let index = (at / 8).wrapping_sub(self.host.start / 8) as usize;
        let (marks, snapshot) = (self.marks.get(index)?, self.snapshot.get(index)?);
        Some(Word { at, mask: mask & mask_of(at, &self.host), marks, snapshot }).filter(|word| word.mask != 0)
    }

    #[inline]
    pub fn words(&self, range: &Range<u64>) -> impl Iterator<Item = Word<'_>> {
        let range = range.start.max(self.host.start)..range.end.min(self.host.end);
        (range.start / 8..range.end.div_ceil(8))
            .filter_map(move |index| self.word(index * 8, mask_of(index * 8, &range)))
    }

    pub fn has(&self, range: &Range<u64>, marks: u8) -> bool {
        self.words(range).any(|word| word.with(marks) != 0)
    }

    pub fn mark(&self, range: &Range<u64>, mark: u8) {
        self.words(range).for_each(|word| word.mark(word.mask, mark));
    }
}

impl Word<'_> {
    /// The mask of the bytes that have any of these marks.
    #[inline]
    pub fn with(self, marks: u8) -> u64 {
        let (bits, low) = (self.marks.load(Relaxed) & (ONES * u64::from(marks)), ONES * 0x7f);
        (((((bits & low) + low) | bits) >> 7 & ONES) * 0xff) & self.mask
    }

    pub fn without(self, marks: u8) -> u64 {
        self.mask & !self.with(marks)
    }

    pub fn mark(self, mask: u64, mark: u8) {
        replace(self.marks, mask & self.mask, ONES * u64::from(mark));
    }

    pub fn add_mark(self, mark: u8) {
        self.marks.fetch_or(self.mask & (ONES * u64::from(mark)), Relaxed);
    }

    pub fn remember(self, mask: u64, value: u64) {
        replace(self.snapshot, mask & self.mask, value);
    }

    /// Call only for bytes whose marks say that the host still has them.
    pub fn host(self) -> u64 {
        // SAFETY: the program owns some byte of this word, and an aligned word lies within one page.
        unsafe { (self.at as *const u64).read_volatile() }
    }

    pub fn device(self, offset: u64) -> u64 {
        // SAFETY: device memory lies within the arena, all of which can be read.
        unsafe { (self.at.wrapping_add(offset) as *const u64).read_unaligned() }
    }

    /// `mask` if the host has changed any of those bytes unseen, and else nothing.
    pub fn changed(self, mask: u64) -> u64 {
        if mask != 0 && (self.host() ^ self.snapshot.load(Relaxed)) & mask != 0 { mask } else { 0 }
    }

    /// A pointer that the program has attached by hand differs by design, and so does not count.
    pub fn differs(self, mask: u64, offset: u64) -> bool {
        let is_pointer = || mask == u64::MAX && crate::arena::contains(self.device(offset));
        mask != 0 && (self.host() ^ self.device(offset)) & mask != 0 && !is_pointer()
    }
}

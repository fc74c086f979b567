//! What copies, and the end of a mapping, do to the marks.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ompc_runtime::watch::Shape;

use crate::region::*;
use crate::report::{Clause, Finding};
use crate::{host, index, lock, waits};

/// Losses of the same bytes pile up in a loop, so only this many older ones are kept.
const KEPT_LOSSES: usize = 3;

pub fn upload(mapping: &Region, shape: &Shape, clause: Clause) {
    let pending = waits::pending(&shape.extent(), clause);
    shape.each_run(|run| {
        for word in mapping.words(&run).filter(|word| word.without(RETIRED) != 0) {
            word.remember(word.mask, word.host());
            word.mark(word.without(ATTACHED | RETIRED), SAME);
        }
        pending.iter().flat_map(|pending| pending.words(&run)).for_each(|word| word.add_mark(READS_HOST));
    });
    mapping.revoke(&shape.extent());
    mapping.skip_is_recent.store(false, Relaxed);
    lock(&mapping.notes).changed_by = None;
}

/// A loss that takes memory only once it has a byte.
struct Loss<'a, F> {
    region: Option<Arc<Region>>,
    mapping: &'a Region,
    range: Range<u64>,
    finding: F,
}

impl<F: Fn() -> Finding> Loss<'_, F> {
    /// `value` is what the host will hold.
    fn add(&mut self, at: u64, mask: u64, mark: u8, value: u64) {
        let Loss { region, mapping, range, finding } = self;
        let new = || Region::new(range.clone(), mapping.device, mapping.clause, Kind::Loss(finding()));
        if let Some(word) = region.get_or_insert_with(new).word(at, mask) {
            word.remember(mask, value);
            word.mark(mask, mark);
        }
    }

    fn finish(self) -> Option<Arc<Region>> {
        let (region, range) = (self.region?, self.range);
        let mut older = index::overlapping(&range);
        older.retain(|it| matches!(it.kind, Kind::Loss(_)) && range.start <= it.host.start && it.host.end <= range.end);
        let mut kept = 0;
        for loss in older.iter().rev() {
            let is_repeat = loss.host == range;
            kept += usize::from(is_repeat);
            if (is_repeat && kept > KEPT_LOSSES) || !loss.has(&range, LOST | GARBLED) {
                index::remove(loss);
            }
        }
        index::insert(&region);
        Some(region)
    }
}

/// One execution of a directive or routine.
#[derive(Clone, Copy)]
pub struct Occasion {
    pub number: u64,
    /// Copying is all that it is for.
    pub is_update: bool,
}

impl Occasion {
    pub fn new(is_update: bool) -> Occasion {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        Occasion { number: COUNT.fetch_add(1, Relaxed), is_update }
    }
}

pub fn download(mapping: &Region, shape: &Shape, clause: Clause, occasion: Occasion) {
    let (offset, extent, notes) = (mapping.offset().unwrap_or(0), shape.extent(), mapping.notes());
    let mut others = index::overlapping(&extent);
    others.retain(|other| !std::ptr::eq(Arc::as_ptr(other), mapping));
    // Tests wipe the host's copy of a result before they fetch it.
    let is_wiped = occasion.is_update
        && mapping.words(&extent).all(|word| word.with(DEVICE_NEWER) == 0)
        && mapping.has(&extent, HOST_LAST)
        && !mapping.has(&extent, SAME);
    let loss = |is_garbled| Loss {
        region: None,
        mapping,
        range: extent.clone(),
        finding: move || overwriting(mapping, clause, notes, is_garbled),
    };
    let (mut overwritten, mut garbled) = (loss(false), loss(true));
    let pending = waits::pending(&extent, clause);
    // A directive's items may overlap, and it copies only after it has told of them all.
    let comparable = if notes.downloaded_by == occasion.number { 0 } else { SAME };
    shape.each_run(|run| {
        for word in mapping.words(&run) {
            let (value, fresh, empty) = (word.device(offset), word.with(DEVICE_NEWER), word.without(u8::MAX));
            let hosts = word.with(HOST_NEWER | HOST_LAST) | word.changed(word.with(comparable));
            if !is_wiped && word.differs(hosts, offset) {
                overwritten.add(word.at, hosts, LOST, value);
            }
            if word.differs(empty, offset) {
                garbled.add(word.at, empty, GARBLED, value);
            }
            for other in others.iter().chain(&pending) {
                other.word(word.at, fresh).into_iter().for_each(|theirs| bring_result(other, theirs, clause));
            }
            let copied = word.with(SAME | DEVICE_NEWER | HOST_NEWER | HOST_LAST | UNKNOWN);
            word.remember(copied, value);
            word.mark(copied, SAME);
        }
    });
    for loss in [overwritten, garbled] {
        loss.finish();
    }
    mapping.revoke(&extent);
    let notes = &mut *lock(&mapping.notes);
    (notes.skipped_download, notes.misdirected, notes.downloaded_by) = (None, None, occasion.number);
}

/// A copy from another mapping gives the host a new value for this word of `region`.
fn bring_result(region: &Region, word: Word, clause: Clause) {
    match &region.kind {
        Kind::Pending(progress) if progress.is_running() => word.add_mark(WRITES_HOST),
        Kind::Pending(progress) => {
            let is_early = progress.is_pending() && word.with(WRITES_DEVICE | UPDATES_DEVICE) != 0;
            // Regions that each hold the data leave the copy to whichever ends last.
            if is_early && region.device == clause.device && word.with(WRITES_HOST) == 0 {
                word.mark(word.mask, 0);
                if crate::report::is_new(clause.place.line.into(), Some(clause.name)) {
                    host::report_early(region, &clause.at(), "this copies back");
                }
            }
        }
        Kind::Mapping { .. } => {
            lock(&region.notes).changed_by = Some(clause);
            host::wrote_word(region, word);
        }
        Kind::Loss(_) => host::wrote_word(region, word),
    }
}

fn overwriting(mapping: &Region, clause: Clause, notes: Notes, is_garbled: bool) -> Finding {
    let (variable, device, origin) = (clause.name, mapping.device, mapping.clause.origin());
    let (name, why) = match notes.changed_by {
        _ if is_garbled => (
            "copy-back-overwrites-host",
            format!(
                "copying `{variable}` back overwrites the host's values, since device {device} never wrote all of it"
            ),
        ),
        Some(other) => (
            "wrong-device",
            format!(
                "`{variable}` is copied from device {device}, over the newer value that device {} gave it at {}",
                other.device, other.place
            ),
        ),
        None => (
            "copy-back-overwrites-host",
            format!("copying `{variable}` back overwrites what the host has written since it was {origin}"),
        ),
    };
    Finding { name, variable, why, at: Some(clause.at()).filter(|at| at.line != 0) }
}

pub fn unmap(mapping: &Arc<Region>) {
    let (notes, variable) = (mapping.notes(), mapping.clause.name);
    let finding = || {
        let ended = notes.last_exit.filter(|exit| exit.place.line != mapping.clause.place.line);
        let ended = ended.map_or(String::new(), |exit| format!(" and unmapped at {}", exit.place));
        let why = format!(
            "what device {} wrote to it was not copied back: it was {}{ended} without `from`",
            mapping.device,
            mapping.clause.origin()
        );
        Finding { name: "result-not-copied-back", variable, why, at: None }
    };
    let mut loss = Loss { region: None, mapping, range: mapping.host.clone(), finding };
    for word in mapping.words(&mapping.host) {
        let lost = host::stale_bytes(mapping, word);
        if lost != 0 {
            loss.add(word.at, lost, LOST, word.host());
        }
    }
    loss.finish().into_iter().for_each(|loss| lock(&loss.notes).misdirected = notes.misdirected);
    mapping.revoke(&mapping.host);
    index::remove(mapping);
}

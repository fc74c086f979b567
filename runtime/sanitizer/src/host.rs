//! What host code does to memory. The driver's stubs bring gcc's instrumentation here.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use ompc_abi::sanitizer::{ACCESS_MOVES, ACCESS_WRITES};

use crate::objects::{self, Frame};
use crate::region::*;
use crate::report::{At, Finding, is_new, report};
use crate::{arena, debug_info, device, directives, index, keeping_errno, lock, scalars};

/// More than a structure's padding or its few unused members.
const LONG_GARBLED_RUN: u32 = 64;

/// Where an access is made.
#[derive(Clone, Copy)]
pub enum Site {
    /// The address to which the check returns.
    Code(u64),
    /// In a region that runs on the host.
    Kernel(device::Access),
}

impl Site {
    fn key(self) -> u64 {
        match self {
            Site::Code(caller) => caller,
            Site::Kernel(access) => access.key(),
        }
    }

    pub fn at(self) -> At {
        match self {
            Site::Code(caller) => debug_info::line(caller),
            Site::Kernel(access) => access.at(),
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn ompc_sanitizer_access(address: u64, bytes: u64, flags: u32, caller: u64) {
    access(Site::Code(caller), address..address.saturating_add(bytes), flags);
}

#[unsafe(no_mangle)]
extern "C" fn ompc_sanitizer_enter(base: u64, code: u64) {
    objects::switch_frame(base, Some(Frame { base, code }));
}

#[unsafe(no_mangle)]
extern "C" fn ompc_sanitizer_leave(base: u64, top: u64, caller: u64) {
    objects::switch_frame(base, None);
    let mut is_watched = false;
    index::visit(caller, top..base, |_, regions| is_watched |= !regions.is_empty());
    if is_watched {
        keeping_errno(|| forget(top..base, |mapping| directives::report_leak(mapping, "its procedure returns")));
    }
}

#[inline]
pub fn access(site: Site, range: Range<u64>, flags: u32) {
    index::visit(site.key(), range, |part, regions| {
        for region in regions {
            access_region(site, region, &part, flags);
        }
    });
}

#[inline(never)]
fn access_region(site: Site, region: &Region, range: &Range<u64>, flags: u32) {
    let writes = flags & ACCESS_WRITES != 0;
    if arena::contains(range.start) {
        // A library may be given device addresses.
        if writes {
            device::wrote_through(region, range);
        }
        return;
    }
    if let Kind::Pending(progress) = &region.kind {
        let conflicting = if writes { WRITES_HOST | READS_HOST } else { WRITES_HOST };
        if region.has(range, conflicting) && progress.is_pending_here() && is_new(site.key(), Some(region.clause.name))
        {
            report_early(region, &site.at(), if writes { "the host writes" } else { "the host reads" });
        }
    } else if writes {
        wrote(region, range);
    } else if is_stale(region, range, flags) && is_new(site.key(), Some(region.clause.name)) {
        keeping_errno(|| report_stale(region, site));
    }
}

pub fn report_early(pending: &Region, at: &At, action: &str) {
    let (name, place) = (pending.clause.name, pending.clause.place);
    let text = format!(
        "{action} `{name}`, but the `nowait` directive at {place} may still be using it; \
         put a `taskwait` first, or order the two with `depend`"
    );
    report(at, "read-before-wait", name, text);
}

pub fn wrote(region: &Region, range: &Range<u64>) {
    region.words(range).for_each(|word| wrote_word(region, word));
}

pub fn wrote_word(region: &Region, word: Word) {
    match region.kind {
        Kind::Mapping { .. } => {
            let (same, newer) = (word.with(SAME), word.with(DEVICE_NEWER));
            word.mark(same, HOST_NEWER);
            word.mark(newer, HOST_LAST);
            if same | newer | word.with(ATTACHED) != 0 {
                region.revoke(&(word.at..word.at + 8));
                if region.skip_is_recent.load(Relaxed) {
                    region.skip_is_recent.store(false, Relaxed);
                }
            }
        }
        Kind::Loss(_) => word.mark(word.with(LOST | GARBLED), 0),
        Kind::Pending(_) => {}
    }
}

/// The mask of the host's bytes that the region knows to be out of date.
pub fn stale_bytes(region: &Region, word: Word) -> u64 {
    let marked = match region.kind {
        Kind::Mapping { .. } => word.with(DEVICE_NEWER),
        Kind::Loss(_) => word.with(LOST | GARBLED),
        Kind::Pending(_) => 0,
    };
    if word.changed(marked) != 0 {
        region.word(word.at, marked).into_iter().for_each(|word| wrote_word(region, word));
        return 0;
    }
    if region.offset().is_none_or(|offset| word.differs(marked, offset)) { marked } else { 0 }
}

pub fn is_stale(region: &Region, range: &Range<u64>, flags: u32) -> bool {
    let (mut run, is_loss) = (0, matches!(region.kind, Kind::Loss(_)));
    region.words(range).any(|word| {
        let stale = stale_bytes(region, word);
        if !is_loss || flags & ACCESS_MOVES == 0 || word.with(LOST) != 0 {
            return stale != 0;
        }
        run = if stale == word.mask { run + stale.count_ones() / 8 } else { 0 };
        run >= LONG_GARBLED_RUN || u64::from(run) == range.end - range.start
    })
}

/// Why the host's copy is out of date.
pub fn finding(region: &Region) -> Finding {
    let (variable, device, origin) = (region.clause.name, region.device, region.clause.origin());
    match (&region.kind, region.notes().misdirected) {
        (Kind::Loss(finding), _) if finding.name != "result-not-copied-back" => finding.clone(),
        (_, Some(asked)) => Finding {
            name: "wrong-device",
            variable,
            why: format!(
                "`{}` is asked of device {}, but its value was computed on device {device}, where it was {origin}",
                asked.name, asked.device
            ),
            at: Some(asked.at()),
        },
        (Kind::Loss(finding), None) => finding.clone(),
        _ => Finding {
            name: "stale-host-copy",
            variable,
            why: format!(
                "device {device}, where it is {origin}, has a newer value; add {}",
                region.clause.update(false)
            ),
            at: None,
        },
    }
}

#[cold]
fn report_stale(region: &Region, site: Site) {
    let (finding, at) = (finding(region), site.at());
    if finding.name == scalars::NAME {
        return scalars::note_read(region.host.start, finding, at);
    }
    finding.report(&at, "the host");
    if let Some(skipped) = region.notes().skipped_download.filter(|_| finding.name == "stale-host-copy") {
        let text = format!(
            "`{}` is not copied back here, since it stays {}; the host then reads it at {at}; \
             use {}",
            skipped.name,
            region.clause.origin(),
            skipped.forced_copy(false)
        );
        report(&skipped.at(), "map-of-present-data", skipped.name, text);
    }
}

/// This host memory has ceased to be the object that it was. `still_mapped` hears of each mapping of it.
pub fn forget(range: Range<u64>, mut still_mapped: impl FnMut(&Region)) {
    for region in index::overlapping(&range) {
        match region.kind {
            Kind::Mapping { .. } if region.words(&range).any(|word| word.without(RETIRED) != 0) => {
                still_mapped(&region);
                region.mark(&range, RETIRED);
            }
            Kind::Mapping { .. } => {}
            _ if range.start <= region.host.start && region.host.end <= range.end => index::remove(&region),
            _ => region.mark(&range, 0),
        }
    }
}

/// Whether the block was mapped. Should it be kept, later copies harm nothing.
pub fn free(start: u64, caller: u64) -> bool {
    let (range, mut was_mapped) = (objects::remove_block(start).unwrap_or(start..start.saturating_add(1)), false);
    forget(range, |mapping| {
        was_mapped = true;
        let (name, origin) = (mapping.clause.name, mapping.clause.origin());
        let remedy = match lock(&mapping.notes).entered {
            Some(_) => format!("put {} first", mapping.clause.deletion()),
            None => "free it after the region".to_string(),
        };
        let text = format!("`{name}` is freed, but it is still {origin}; {remedy}");
        report(&debug_info::line(caller), "freed-while-mapped", name, text);
    });
    was_mapped
}

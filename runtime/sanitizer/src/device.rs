//! What kernels do to mapped memory.

use std::ffi::CStr;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ompc_abi::sanitizer::{self as abi, ACCESS_ATOMIC, ACCESS_MOVES, ACCESS_WRITES, GRANULE};
use ompc_runtime::watch::Name;

use crate::region::*;
use crate::report::{At, Clause, is_new, report};
use crate::{arena, directives, host, index, passes, stray};

/// A program that calls collectives means each device to have its own value in a variable.
pub static KEEPS_OWN_COPIES: AtomicBool = AtomicBool::new(false);

/// One place in a kernel.
#[derive(Clone, Copy)]
pub struct Access(*const abi::Access);

impl Access {
    /// # Safety
    /// `access` comes from a kernel.
    pub unsafe fn new(access: *const abi::Access) -> Access {
        Access(access)
    }

    fn parts(self) -> (&'static abi::Access, &'static CStr) {
        // SAFETY: it is constant, and the file's name follows it.
        unsafe { (&*self.0, CStr::from_ptr(self.0.add(1).cast())) }
    }

    pub fn key(self) -> u64 {
        self.0 as u64
    }

    pub fn flags(self) -> u32 {
        // SAFETY: it is constant.
        unsafe { (*self.0).flags }
    }

    pub fn verb(self) -> &'static str {
        if self.flags() & ACCESS_WRITES != 0 { "writes" } else { "reads" }
    }

    pub fn variable(self) -> Name {
        let file = self.parts().1;
        // SAFETY: the variable's name follows the file's.
        unsafe { Name::new(file.as_ptr().add(file.count_bytes() + 1)) }
    }

    /// Code that ompc supplies has no line, so the running region's stands in.
    pub fn at(self) -> At {
        let (&abi::Access { line, column, .. }, file) = self.parts();
        let own = At { file: file.to_string_lossy().into_owned(), line, column };
        stray::latest_launch(None).filter(|_| line == 0).map_or(own, |launch| At::of(launch.place))
    }
}

pub unsafe extern "C" fn access(access: *const abi::Access, address: u64, bytes: u64, device: u32) {
    // SAFETY: only kernels call this.
    let (access, device) = (unsafe { Access::new(access) }, device as usize);
    let range = address..address.saturating_add(bytes);
    if directives::shares_host_memory(device) {
        return host::access(host::Site::Kernel(access), range, access.flags());
    }
    if !arena::contains(address) {
        return stray::access(access, range, device);
    }
    index::visit(access.key(), range, |part, regions| match regions.last() {
        Some(mapping) if mapping.device == device => access_mapping(access, mapping, &part),
        Some(mapping) => {
            stray::report_other_device(access, device, &format!("`{}`", mapping.clause.name), mapping.device)
        }
        None => stray::access(access, part, device),
    });
}

fn on_host(mapping: &Region, range: &Range<u64>) -> Range<u64> {
    let offset = mapping.offset().unwrap_or(0);
    range.start.wrapping_sub(offset)..range.end.wrapping_sub(offset)
}

fn access_mapping(access: Access, mapping: &Region, on_device: &Range<u64>) {
    let (range, flags) = (on_host(mapping, on_device), access.flags());
    let writes = flags & ACCESS_WRITES != 0;
    if flags & ACCESS_MOVES == 0 && mapping.has(&range, GAP) {
        return stray::report_outside(access, mapping.device, &mapping.clause, "between the parts of", true);
    }
    if writes {
        wrote(access.key(), mapping, &range, flags);
    } else if !(has_value(access, mapping, &range)
        && is_current(access, mapping, &range)
        && is_latest(access, mapping, &range))
    {
        return;
    }
    if flags & ACCESS_MOVES != 0 {
        return;
    }
    let good = DEVICE_NEWER | RETIRED | if writes { 0 } else { SAME | ATTACHED | UNKNOWN };
    for granule in passes::granules(on_device, &mapping.on_device(&mapping.host).unwrap_or_default()) {
        if mapping.words(&on_host(mapping, &(granule..granule + GRANULE))).all(|word| word.without(good) == 0) {
            passes::grant(granule, mapping.device, writes);
        }
    }
}

/// Something other than a kernel writes these device addresses.
pub fn wrote_through(mapping: &Region, on_device: &Range<u64>) {
    wrote(0, mapping, &on_host(mapping, on_device), 0);
}

fn wrote(site: u64, mapping: &Region, range: &Range<u64>, flags: u32) {
    for word in mapping.words(range) {
        word.mark(word.with(ATTACHED), RETIRED);
        let changing = word.without(DEVICE_NEWER | RETIRED | GAP);
        if changing != 0 {
            word.remember(changing, word.host());
            word.mark(changing, DEVICE_NEWER);
        }
    }
    each_other(site, mapping, range, |other, part| match &other.kind {
        Kind::Mapping { .. } => other.revoke(part),
        Kind::Loss(_) => host::wrote(other, part),
        Kind::Pending(progress) if progress.is_running() && other.device == mapping.device => {
            let shared = flags & ACCESS_ATOMIC != 0;
            other.words(part).for_each(|word| word.add_mark(if shared { UPDATES_DEVICE } else { WRITES_DEVICE }));
        }
        Kind::Pending(_) => {}
    });
}

fn each_other(site: u64, mapping: &Region, range: &Range<u64>, mut visit: impl FnMut(&Region, &Range<u64>)) {
    index::visit(!site, range.clone(), |part, regions| {
        regions.iter().filter(|other| !std::ptr::eq(Arc::as_ptr(other), mapping)).for_each(|other| visit(other, &part));
    });
}

fn has_value(access: Access, mapping: &Region, range: &Range<u64>) -> bool {
    let mut words = mapping.words(range);
    let has_value = match access.flags() & ACCESS_MOVES {
        0 => words.all(|word| word.without(u8::MAX) == 0),
        _ => words.any(|word| word.with(u8::MAX) != 0),
    };
    if !has_value && is_new(access.key(), Some(mapping.clause.name)) {
        report_no_value(access, mapping, range);
    }
    has_value
}

#[cold]
fn report_no_value(access: Access, mapping: &Region, range: &Range<u64>) {
    let (name, device, at) = (mapping.clause.name, mapping.device, access.at());
    if let Some(elsewhere) = directives::mapped_elsewhere(range, device) {
        return report_wrong_device(access, device, &elsewhere);
    }
    let text = format!(
        "device {device} reads `{name}`, which has no value there, since it was {} and not copied; \
         map it with `to` or `tofrom`",
        mapping.clause.origin()
    );
    report(&at, "input-not-copied-in", name, text);
    report_skipped_upload(mapping, &at);
}

/// It is the directive that chose the device, so the report points there.
pub fn report_wrong_device(access: Access, device: usize, elsewhere: &Clause) {
    let (name, at, verb) = (elsewhere.name, access.at(), access.verb());
    let text = format!(
        "this region runs on device {device} and {verb} `{name}` at {at}, but its value is on device {}, \
         where it was {}",
        elsewhere.device,
        elsewhere.origin()
    );
    report(&stray::latest_launch(Some(device)).map_or(at, |launch| At::of(launch.place)), "wrong-device", name, text);
}

fn report_skipped_upload(mapping: &Region, read: &At) {
    if let Some(skipped) = mapping.notes().skipped_upload.filter(|_| mapping.skip_is_recent.load(Relaxed)) {
        let text = format!(
            "`{}` is not copied here, since it is already {}; the device then reads it at {read}; \
             use {}",
            skipped.name,
            mapping.clause.origin(),
            skipped.forced_copy(true)
        );
        report(&skipped.at(), "map-of-present-data", skipped.name, text);
    }
}

/// Whether the host has no newer value.
fn is_current(access: Access, mapping: &Region, range: &Range<u64>) -> bool {
    let offset = mapping.offset().unwrap_or(0);
    let is_current = mapping.words(range).all(|word| {
        let written = word.with(HOST_NEWER | HOST_LAST) | word.changed(word.with(SAME));
        if word.differs(written, offset) || word.changed(word.with(ATTACHED)) != 0 {
            return false;
        }
        word.remember(written, word.device(offset));
        word.mark(written, SAME);
        true
    });
    if !is_current && is_new(access.key(), Some(mapping.clause.name)) {
        report_stale(access, mapping);
    }
    is_current
}

#[cold]
fn report_stale(access: Access, mapping: &Region) {
    let (name, device, origin, at) = (mapping.clause.name, mapping.device, mapping.clause.origin(), access.at());
    if let Some(elsewhere) = mapping.notes().changed_by {
        return report_wrong_device(access, device, &elsewhere);
    }
    let text = format!(
        "device {device} reads `{name}`, {origin}, but the host has changed it since it was copied; \
         add {}",
        mapping.clause.update(true)
    );
    report(&at, "stale-device-copy", name, text);
    report_skipped_upload(mapping, &at);
}

/// Whether no other device has a newer value, none was lost before the copy, and no `nowait` work is making one.
fn is_latest(access: Access, mapping: &Region, range: &Range<u64>) -> bool {
    let (mut is_latest, device, offset) = (true, mapping.device, mapping.offset().unwrap_or(0));
    each_other(access.key(), mapping, range, |other, part| {
        let copied = || mapping.words(part).filter_map(|word| Some((word, other.word(word.at, word.with(SAME))?)));
        let is_at_fault = match &other.kind {
            // Each device may keep its own value in a `declare target` variable.
            Kind::Mapping { is_variable: true, .. } => false,
            Kind::Mapping { .. } if KEEPS_OWN_COPIES.load(Relaxed) => false,
            Kind::Mapping { offset: theirs, .. } => {
                copied().any(|(own, word)| (own.device(offset) ^ word.device(*theirs)) & word.with(DEVICE_NEWER) != 0)
            }
            Kind::Loss(_) => copied().next().is_some() && host::is_stale(other, part, access.flags()),
            Kind::Pending(progress) => {
                let shared = if access.flags() & ACCESS_ATOMIC == 0 { UPDATES_DEVICE | WRITES_HOST } else { 0 };
                progress.is_pending() && other.has(part, WRITES_DEVICE | shared)
            }
        };
        is_latest &= !is_at_fault;
        if is_at_fault && is_new(access.key(), Some(other.clause.name)) {
            match other.kind {
                Kind::Mapping { .. } => report_wrong_device(access, device, &other.clause),
                Kind::Loss(_) => host::finding(other).report(&access.at(), &format!("device {device}")),
                Kind::Pending(_) => host::report_early(other, &access.at(), &format!("device {device} reads")),
            }
        }
    });
    is_latest
}

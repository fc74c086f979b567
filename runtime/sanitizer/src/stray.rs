//! What kernels do to memory that is not mapped: their own, which is fine, or the host's, or none at all.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use ompc_abi::sanitizer::{ACCESS_INDIRECT, ACCESS_MOVES, ADDRESS_MASK};
use ompc_runtime::watch::Place;

use crate::arena::{self, Block, Content};
use crate::device::{self, Access};
use crate::objects::{self, Frame};
use crate::region::{GAP, Region};
use crate::report::{Clause, is_new, report};
use crate::{debug_info, directives, index, lock, passes};

const PAGE: u64 = 4096;
const CACHED: usize = 64;

pub struct Launch {
    pub device: usize,
    pub place: Place,
    /// The arguments that led to nothing on the device.
    pub host_pointers: Vec<u64>,
    /// The host's part of the launching thread's stack.
    pub stack: Range<u64>,
    pub frames: Vec<Frame>,
}

static RUNNING: Mutex<Vec<Arc<Launch>>> = Mutex::new(Vec::new());
static LAUNCHES: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// For each place in the code: the launch in which it was last found harmless, and within which addresses.
    static HARMLESS: [Cell<[u64; 3]>; CACHED] = const { [const { Cell::new([0; 3]) }; CACHED] };
}

pub fn start_launch(launch: Arc<Launch>) {
    lock(&RUNNING).push(launch);
    LAUNCHES.fetch_add(1, Relaxed);
}

pub fn end_launch(launch: &Arc<Launch>) {
    lock(&RUNNING).retain(|other| !Arc::ptr_eq(other, launch));
}

pub fn latest_launch(device: Option<usize>) -> Option<Arc<Launch>> {
    lock(&RUNNING).iter().rfind(|launch| device.is_none_or(|device| launch.device == device)).cloned()
}

pub fn access(access: Access, range: Range<u64>, device: usize) {
    let (now, slot) = (LAUNCHES.load(Relaxed), (access.key() / 4) as usize % CACHED);
    let [then, start, end] = HARMLESS.with(|cache| cache[slot].get());
    let mut harmless = start..end;
    if !(range.is_empty() || then == now && start <= range.start && range.end <= end) {
        let Some(found) = examine(access, &range, device) else { return };
        HARMLESS.with(|cache| cache[slot].set([now, found.start, found.end]));
        harmless = found;
    }
    if arena::contains(range.start) && access.flags() & ACCESS_MOVES == 0 {
        passes::granules(&range, &harmless).for_each(|granule| passes::grant(granule, device, true));
    }
}

/// Reports the access, or gives some harmless addresses around it.
#[cold]
fn examine(access: Access, range: &Range<u64>, device: usize) -> Option<Range<u64>> {
    if arena::contains(range.start) {
        let block = arena::nearest(range.start)?;
        let is_inside = block.is_live && block.range.start <= range.start && range.end <= block.range.end;
        match &block.content {
            Content::Plain(_) if is_inside && block.device == device => return Some(block.range),
            Content::Plain(what) if is_inside => report_other_device(access, device, what, block.device),
            _ => report_near_block(access, range.start, device, &block),
        }
        return None;
    }
    let launch = latest_launch(Some(device))?;
    if !(PAGE..=ADDRESS_MASK).contains(&range.start) {
        let (variable, verb) = (access.variable(), access.verb());
        let text = format!(
            "device {device} {verb} {} at {:#x}, where there is no memory; the region at {} does not map it",
            subject(access, None),
            range.start,
            launch.place
        );
        report(&access.at(), "unmapped-pointer", variable, text);
        directives::stop();
    }
    let is_hosts = |range: &Range<u64>| {
        let is_passed = || launch.host_pointers.iter().any(|pointer| range.contains(pointer));
        (launch.stack.start < range.end && range.start < launch.stack.end)
            || objects::block_in(range).is_some()
            || index::overlapping(range).iter().any(|region| region.offset().is_some())
            || debug_info::segment(range.start).is_some_and(|segment| segment.is_writable || is_passed())
    };
    let pages = range.start / PAGE * PAGE..range.end.min(ADDRESS_MASK).next_multiple_of(PAGE);
    if !is_hosts(range) {
        return Some(if is_hosts(&pages) { range.clone() } else { pages });
    }
    if is_new(access.key(), None) {
        report_host_memory(access, range, &launch);
    }
    Some(range.clone())
}

fn subject(access: Access, object: Option<&str>) -> String {
    let variable = access.variable().to_string();
    match if variable.is_empty() { object } else { Some(&*variable) } {
        Some(name) if access.flags() & ACCESS_INDIRECT != 0 => format!("through the pointer that `{name}` holds"),
        Some(name) => format!("through `{name}`"),
        None => "through a pointer".to_string(),
    }
}

pub fn report_other_device(access: Access, device: usize, what: &str, owner: usize) {
    if is_new(access.key(), None) {
        let text =
            format!("device {device} {} {}, but {what} is on device {owner}", access.verb(), subject(access, None));
        report(&access.at(), "wrong-device", what, text);
    }
}

/// `is_too_short` says that the host's object does reach that far.
pub fn report_outside(access: Access, device: usize, clause: &Clause, side: &str, is_too_short: bool) {
    if !is_new(access.key(), Some(clause.name)) {
        return;
    }
    let (name, verb, at) = (clause.name, access.verb(), access.at());
    report(&at, "access-outside-section", name, format!("device {device} {verb} {side} `{name}`, {}", clause.origin()));
    if is_too_short && clause.place.line != 0 {
        let text = format!("`{name}` does not cover what the device {verb} at {at}");
        report(&clause.at(), "section-too-short", name, text);
    }
}

fn report_near_block(access: Access, address: u64, device: usize, block: &Block) {
    let side = |range: Range<u64>, address: u64| match address.checked_sub(range.start) {
        Some(offset) => format!("at byte {offset} of the {} that make up", range.end - range.start),
        None => format!("{} bytes before", range.start - address),
    };
    let (verb, is_indirect) = (access.verb(), access.flags() & ACCESS_INDIRECT != 0);
    let (name, text) = match &block.content {
        Content::Mapped { clause, host, offset } if block.is_live => {
            let (address, frames) = (address.wrapping_sub(*offset), latest_launch(Some(device)));
            let object = frames.and_then(|launch| objects::find(host.start, &launch.frames));
            let is_too_short = object.map_or(clause.is_section(), |object| object.range.contains(&address));
            return report_outside(access, device, clause, &side(host.clone(), address), is_too_short);
        }
        Content::Mapped { clause, .. } => (
            if is_indirect { "pointee-not-mapped" } else { "unmapped-pointer" },
            format!("`{}`, which was {} but is no longer on the device", clause.name, clause.origin()),
        ),
        Content::Plain(what) if block.is_live => {
            ("access-outside-section", format!("{} {what}", side(block.range.clone(), address)))
        }
        Content::Plain(what) => ("access-outside-section", format!("{what}, which has been freed")),
    };
    if is_new(access.key(), None) {
        report(&access.at(), name, access.variable(), format!("device {device} {verb} {text}"));
    }
}

/// Whether the device's copy holds a host address within `object`.
fn points_into(mapping: &Region, object: &Range<u64>) -> bool {
    let offset = mapping.offset().unwrap_or(0);
    let mut words = mapping.words(&mapping.host).filter(|word| word.with(!GAP) == u64::MAX);
    words.any(|word| object.contains(&word.device(offset)))
}

fn report_host_memory(access: Access, range: &Range<u64>, launch: &Launch) {
    let (device, verb, place) = (launch.device, access.verb(), launch.place);
    if let Some(elsewhere) = directives::mapped_elsewhere(range, device)
        && index::mapping(range.start, device).is_none()
    {
        return device::report_wrong_device(access, device, &elsewhere);
    }
    let object = objects::find(range.start, &launch.frames);
    let bounds = object.as_ref().map_or(range.start.saturating_sub(PAGE)..range.end, |object| object.range.clone());
    let is_passed = launch.host_pointers.iter().any(|pointer| bounds.contains(pointer));
    let mappings = index::overlapping(&(0..u64::MAX));
    let holders = mappings.iter().filter(|it| it.device == device && it.offset().is_some() && points_into(it, &bounds));
    let variable = access.variable().to_string();
    let is_lone_pointer = |Region { host, clause, .. }: &Region| {
        let is_structure = || objects::find(host.start, &launch.frames).is_some_and(|it| it.is_structure);
        let is_listed = !clause.is_section() && !clause.is_implicit() && clause.place.line != 0;
        let is_member = clause.name.to_string().contains(['.', '>']);
        host.end - host.start == 8 && is_listed && (is_member || !is_structure())
    };
    let holder = holders.max_by_key(|it| {
        (!variable.is_empty() && it.clause.name.to_string().starts_with(&variable), is_lone_pointer(it))
    });
    let through = subject(access, object.as_ref().and_then(|object| object.name.as_deref()));
    let (name, why) = match holder {
        Some(holder) if is_lone_pointer(holder) => {
            let (name, origin) = (holder.clause.name, holder.clause.origin());
            ("pointer-without-section", format!("only the pointer `{name}` is {origin}; map `{name}[0:length]`"))
        }
        Some(holder) if !is_passed || access.flags() & ACCESS_INDIRECT != 0 => {
            let (name, origin) = (holder.clause.name, holder.clause.origin());
            ("pointee-not-mapped", format!("`{name}` is {origin} without what it points to; map that too"))
        }
        _ => ("unmapped-pointer", format!("what it points to is not mapped when the region at {place} starts")),
    };
    report(&access.at(), name, variable, format!("device {device} {verb} host memory {through}: {why}"));
}

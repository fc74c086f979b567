//! What the ordinary runtime says that directives and routines do.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use ompc_abi::{Arg, BY_VALUE, FIRSTPRIVATE, FROM, IMPLICIT, OPENACC};
use ompc_runtime::watch::{self, Action, Event, Item, Name, On, Shape};

use crate::arena::{self, Content};
use crate::copies::Occasion;
use crate::region::*;
use crate::report::{Clause, report};
use crate::stray::{self, Launch};
use crate::{copies, device, host, index, lock, objects, passes, scalars, waits};

/// The lowest number of a device on which addresses are the host's.
static FIRST_SHARING: AtomicUsize = AtomicUsize::new(usize::MAX);
/// The program ends on an error, so it had no chance to unmap.
static IS_STOPPING: AtomicBool = AtomicBool::new(false);
/// By address: the first values of `declare target` variables, as aligned words. Zeros at the end are left out.
static FIRST_VALUES: Mutex<BTreeMap<u64, Vec<u64>>> = Mutex::new(BTreeMap::new());
/// By address: the end and the clause of what was mapped to the host itself, which keeps no table.
static ON_HOST: Mutex<BTreeMap<u64, (u64, Clause)>> = Mutex::new(BTreeMap::new());

thread_local! {
    static OCCASION: Cell<Occasion> = const { Cell::new(Occasion { number: 0, is_update: false }) };
    /// This thread's kernel, and the mappings that it is watched on because it is `nowait`.
    static LAUNCH: ManuallyDrop<Cell<Option<Running>>> = const { ManuallyDrop::new(Cell::new(None)) };
}

type Running = (Arc<Launch>, Vec<Arc<Region>>);

pub struct Watcher;

impl watch::Watcher for Watcher {
    fn allocate(&self, bytes: u64) -> Option<u64> {
        arena::allocate(bytes)
    }

    fn free(&self, address: u64) {
        arena::free(address);
    }

    fn variable(&self, host: Range<u64>) {
        // SAFETY: the variable is static, and each of these aligned words holds some of it.
        let word = |index: u64| unsafe { ((index * 8) as *const u64).read_volatile() };
        let indices = host.start / 8..host.end.div_ceil(8);
        let end = indices.clone().rfind(|&index| word(index) != 0).map_or(0, |last| last + 1);
        lock(&FIRST_VALUES).entry(host.start).or_insert_with(|| (indices.start..end).map(word).collect());
    }

    fn event(&self, on: On, event: Event) {
        let mapping_of = |item: &Item| index::mapping(item.shape.start, on.device);
        let note = |item: &Item, change: &dyn Fn(&mut Notes, Clause)| {
            mapping_of(item).inspect(|mapping| change(&mut lock(&mapping.notes), Clause::of(item, on)))
        };
        match event {
            Event::Began(flags) => {
                OCCASION.set(Occasion::new(false));
                waits::begin_directive(flags);
            }
            Event::Ended => {
                scalars::report_reads();
                waits::end_directive();
            }
            Event::Listed(action, items) => {
                OCCASION.set(Occasion::new(action == Action::Update));
                listed(on, action, items);
            }
            Event::Allocated { address, what } => {
                let what = if on.place.line == 0 { format!("the block from {}", on.place) } else { what.to_string() };
                arena::describe(address, on.device, Content::Plain(what));
            }
            Event::Created { host, address, leader, members } => {
                let mapping = add_mapping(host.clone(), address, Clause::of(leader, on), false);
                if leader.shape.run != host.end - host.start {
                    mapping.mark(&host, GAP);
                    members.iter().for_each(|member| member.shape.each_run(|run| mapping.mark(&run, 0)));
                }
            }
            Event::Bound { host, address, name, is_variable } => bind(on, host, address, name, is_variable),
            Event::Counted { item, entry, raised, is_dynamic, dynamic } => {
                let Some(mapping) = index::mapping(entry, on.device) else { return };
                let (notes, clause) = (&mut *lock(&mapping.notes), Clause::of(item, on));
                notes.entered = notes.entered.or((raised && is_dynamic).then_some(clause)).filter(|_| dynamic != 0);
                notes.last_exit = (!raised).then_some(clause);
            }
            Event::NotCopied { item, .. } if item.has(IMPLICIT) => {}
            Event::NotCopied { item, to_device: true } => {
                let noted = note(item, &|notes, clause| notes.skipped_upload = Some(clause));
                noted.into_iter().for_each(|mapping| mapping.skip_is_recent.store(true, Relaxed));
            }
            Event::NotCopied { item, .. } => _ = note(item, &|notes, clause| notes.skipped_download = Some(clause)),
            Event::Copying { item, to_device } => match mapping_of(item) {
                Some(mapping) if to_device => copies::upload(&mapping, &item.shape, Clause::of(item, on)),
                Some(mapping) => copies::download(&mapping, &item.shape, Clause::of(item, on), OCCASION.get()),
                None => {}
            },
            Event::Attached(pointer) => {
                let Some(mapping) = index::mapping(pointer.start, on.device) else { return };
                for word in mapping.words(&pointer) {
                    word.remember(word.mask, word.host());
                    word.mark(word.mask, ATTACHED);
                }
                mapping.revoke(&pointer);
            }
            Event::Removing(start) => index::mapping(start, on.device).iter().for_each(copies::unmap),
            Event::Absent(item) if OCCASION.get().is_update => report_absent(item, on),
            Event::Absent(_) => {}
            Event::Clashing { item, name, host, place } => {
                let (bytes, distance) =
                    (item.shape.end - item.shape.start, item.shape.start.wrapping_sub(host.start) as i64);
                let text = format!(
                    "`{}` ({bytes} bytes, from byte {distance}) does not lie within `{name}` ({} bytes), \
                     mapped by {place}, and a mapping cannot grow",
                    item.name,
                    host.end - host.start
                );
                report(&Clause::of(item, on).at(), "section-extends-mapping", item.name, text);
                IS_STOPPING.store(true, Relaxed);
            }
            Event::Exposed(addresses) => {
                let exposed = addresses.iter().filter(|&&address| arena::contains(address));
                exposed.flat_map(|&at| index::overlapping(&(at..at + 1))).for_each(|mapping| lose_track(&mapping, 0));
            }
            Event::Launching { items, args, words, stack, is_sanitized } => {
                if !is_sanitized {
                    let all = index::overlapping(&(0..u64::MAX));
                    let here = all.iter().filter(|region| region.device == on.device && region.offset().is_some());
                    here.for_each(|mapping| lose_track(mapping, SAME | HOST_NEWER | HOST_LAST));
                }
                launching(on, items, args, words, stack);
            }
            Event::Landed => {
                let Some((launch, watched)) = LAUNCH.with(|launch| launch.take()) else { return };
                stray::end_launch(&launch);
                watched.iter().for_each(|mapping| mapping.revoke(&mapping.host));
            }
            Event::Collective => {
                device::KEEPS_OWN_COPIES.store(true, Relaxed);
                waits::begin_wait();
                waits::end_wait(false);
            }
            Event::Writing { to, from } => routine_writes(on, to, from),
        }
    }
}

pub fn shares_host_memory(device: usize) -> bool {
    device >= FIRST_SHARING.load(Relaxed)
}

/// Ends a program that could only crash if it went on.
pub fn stop() -> ! {
    IS_STOPPING.store(true, Relaxed);
    watch::exit(1)
}

fn add_mapping(host: Range<u64>, address: u64, clause: Clause, is_variable: bool) -> Arc<Region> {
    let offset = address.wrapping_sub(host.start);
    let mapping = Region::new(host.clone(), clause.device, clause, Kind::Mapping { offset, is_variable });
    if clause.place.line != 0 || is_variable {
        arena::describe(address, clause.device, Content::Mapped { clause, host, offset });
    }
    index::insert(&mapping);
    mapping
}

fn bind(on: On, host: Range<u64>, address: u64, name: Name, is_variable: bool) {
    if host.is_empty() || !arena::contains(address) || index::mapping(host.start, on.device).is_some() {
        return;
    }
    // The routine that makes an association is not told the variable's name.
    let known = || std::ffi::CString::new(objects::find(host.start, &objects::frames())?.name?).ok();
    let name = if is_variable { name } else { known().map_or(name, |text| Name::of(Box::leak(text.into()))) };
    let place = if is_variable { watch::Place::named(c"`declare target`") } else { on.place };
    let mapping =
        add_mapping(host.clone(), address, Clause { name, place, column: 0, flags: 0, device: on.device }, is_variable);
    passes::revoke(address..address + (host.end - host.start));
    let first_values = lock(&FIRST_VALUES);
    let Some(first) = first_values.get(&host.start).filter(|_| is_variable) else {
        return mapping.mark(&host, UNKNOWN);
    };
    for (index, word) in mapping.words(&host).enumerate() {
        word.remember(word.mask, first.get(index).copied().unwrap_or(0));
        word.mark(word.mask, SAME);
    }
}

/// Unchecked code may write the device's bytes that have no value, or that have one of these marks.
fn lose_track(mapping: &Region, marks: u8) {
    mapping.words(&mapping.host).for_each(|word| word.mark(word.without(u8::MAX) | word.with(marks), UNKNOWN));
}

/// A clause that put some of `range` on a device other than this one.
pub fn mapped_elsewhere(range: &Range<u64>, device: usize) -> Option<Clause> {
    let is_elsewhere = |it: &Arc<Region>| {
        it.device != device && matches!(it.kind, Kind::Mapping { is_variable: false, .. }) && it.has(range, !GAP)
    };
    index::overlapping(range).into_iter().find(is_elsewhere).map(|mapping| mapping.clause).or_else(|| {
        let on_host = lock(&ON_HOST);
        on_host
            .range(..range.end)
            .next_back()
            .filter(|(_, (end, _))| *end > range.start)
            .map(|(_, (_, clause))| *clause)
    })
}

fn listed(on: On, action: Action, items: &[Item]) {
    let frames = objects::frames();
    for item in items.iter().filter(|item| !item.shape.is_empty() && !item.has(FIRSTPRIVATE)) {
        let (clause, extent) = (Clause::of(item, on), item.shape.extent());
        if on.is_host && action == Action::Enter {
            lock(&ON_HOST).insert(extent.start, (extent.end, clause));
        } else if on.is_host && action == Action::Exit {
            lock(&ON_HOST).remove(&extent.start);
        }
        if on.is_host || (item.has(FROM) && matches!(action, Action::Exit | Action::Update)) {
            for region in index::overlapping(&extent).iter().filter(|region| region.device != on.device) {
                lock(&region.notes).misdirected = Some(clause);
            }
        }
        if on.shares_host_memory || !clause.is_section() || item.position.is_none() {
            continue;
        }
        if !item.shape.is_contiguous() && action != Action::Update {
            let text = format!(
                "`{}` has gaps, and {} takes only contiguous storage",
                item.name,
                if item.has(OPENACC) { "a data clause" } else { "a `map` clause" }
            );
            report(&clause.at(), "non-contiguous-section", item.name, text);
        }
        if action != Action::Exit {
            check_bounds(item, clause, &frames);
        }
    }
}

fn check_bounds(item: &Item, clause: Clause, frames: &[objects::Frame]) {
    let Range { start, end } = item.shape.extent();
    // A base that is not an object's start may have been moved there on purpose, as for one-based indices.
    let of_base = objects::find(item.base, frames)
        .filter(|it| it.range.start == item.base && start <= it.range.end && it.range.start < end);
    let Some(object) = of_base.or_else(|| objects::find(start, frames)) else { return };
    let how = match (object.range.start.saturating_sub(start), end.saturating_sub(object.range.end)) {
        (0, 0) => return,
        (0, after) => format!("ends {after} bytes after"),
        (before, _) => format!("starts {before} bytes before"),
    };
    let what = object.name.map_or("its allocation".to_string(), |name| format!("`{name}`"));
    let hint = if item.name.to_string().ends_with(']') { "; a section is `[start:length]`" } else { "" };
    let text = format!("`{}` {how} {what}, which has {} bytes{hint}", item.name, object.range.end - object.range.start);
    report(&clause.at(), "section-exceeds-object", item.name, text);
    stop();
}

fn report_absent(item: &Item, on: On) {
    // The parts that an item brings along are absent with it, or by choice.
    if item.position.is_none() || item.shape.is_empty() {
        return;
    }
    let (at, name, device) = (Clause::of(item, on).at(), item.name, on.device);
    match mapped_elsewhere(&item.shape.extent(), device) {
        Some(other) => {
            let text = format!(
                "`{name}` is not on device {device}, but on device {}, where it was {}",
                other.device,
                other.origin()
            );
            report(&at, "wrong-device", name, text);
        }
        None => {
            let text = format!("`{name}` is not on device {device}, so this update does nothing; map it first");
            report(&at, "update-of-absent-data", name, text);
        }
    }
}

fn launching(on: On, items: &[Item], args: &[Arg], words: &[u64], stack: u64) {
    if on.shares_host_memory {
        FIRST_SHARING.fetch_min(on.device, Relaxed);
    }
    scalars::launching(on.place, words);
    let pointers = || args.iter().zip(words).filter(|(arg, word)| arg.map != BY_VALUE && **word != 0);
    let mut watched = Vec::new();
    if waits::is_deferring() {
        let listed = items.iter().filter(|item| !item.shape.is_empty()).map(|item| item.shape.start);
        for host in listed.chain(pointers().map(|(arg, _)| arg.word as u64)) {
            let Some(mapping) = index::mapping(host, on.device) else { continue };
            waits::pending(&mapping.host, Clause { place: on.place, ..mapping.clause });
            mapping.revoke(&mapping.host);
            watched.push(mapping);
        }
    }
    let (frames, host_pointers) = (objects::frames(), pointers().filter(|(arg, word)| arg.word as u64 == **word));
    let launch = Arc::new(Launch {
        device: on.device,
        place: on.place,
        host_pointers: host_pointers.map(|(_, &word)| word).collect(),
        stack: stack..frames.first().map_or(stack, |frame| frame.base),
        frames,
    });
    stray::start_launch(launch.clone());
    LAUNCH.with(|running| running.set(Some((launch, watched))));
}

/// `omp_target_memcpy` and its kin. Between the two copies of the same data, they act as an update.
fn routine_writes(on: On, to: Range<u64>, from: Option<u64>) {
    for region in index::overlapping(&to) {
        let clause = Clause { place: on.place, ..region.clause };
        let moved = |offset: u64| Some(to.start.wrapping_add(offset)) == from;
        match region.offset() {
            Some(offset) if arena::contains(to.start) && moved(offset.wrapping_neg()) => {
                copies::upload(
                    &region,
                    &Shape::contiguous(to.start.wrapping_sub(offset)..to.end.wrapping_sub(offset)),
                    clause,
                );
            }
            Some(_) if arena::contains(to.start) => device::wrote_through(&region, &to),
            Some(offset) if moved(offset) => {
                copies::download(&region, &Shape::contiguous(to.clone()), clause, Occasion::new(true))
            }
            _ => host::wrote(&region, &to),
        }
    }
}

pub fn report_leak(mapping: &Region, when: &str) {
    let entered = lock(&mapping.notes).entered.take();
    if let Some(clause) = entered {
        let name = clause.name;
        let text = format!("`{name}` is still on device {} when {when}; add {}", clause.device, clause.deletion());
        report(&clause.at(), "enter-without-exit", name, text);
    }
}

pub fn report_leaks() {
    if !IS_STOPPING.load(Relaxed) {
        let mut all = index::overlapping(&(0..u64::MAX));
        all.sort_by_cached_key(|region| region.notes().entered.map(|clause| clause.at()));
        all.iter().for_each(|region| report_leak(region, "the program ends"));
    }
}

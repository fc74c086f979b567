//! Which `nowait` directives the program has not waited for. When in doubt, it has.

use std::cell::Cell;
use std::ffi::c_int;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use ompc_abi::{SITE_DEPENDS, SITE_NOWAIT};

use crate::region::{Kind, Region};
use crate::report::Clause;
use crate::{index, lock};

/// Each one slows every access to its data, so older ones count as waited for.
const MAX_PENDING: usize = 32;

const RUNNING: u8 = 0;
const PENDING: u8 = 1;
/// A `depend` clause names it. That is a wait, unless the clause turns out to be a `nowait` directive's.
const AWAITED: u8 = 2;
const DONE: u8 = 3;

pub struct Progress {
    state: AtomicU8,
    /// How many parallel regions were around the directive. The end of each is a wait.
    level: c_int,
}

/// An address, where zero is all memory, and whether it is only read.
pub type Dependence = (u64, bool);

struct Work {
    progress: Arc<Progress>,
    thread: usize,
    /// A task that ran during a wait started it.
    is_within_wait: bool,
    dependences: Vec<Dependence>,
    /// All that it follows, directly or not.
    earlier: Vec<Arc<Progress>>,
    regions: Vec<Arc<Region>>,
}

static WORK: Mutex<Vec<Work>> = Mutex::new(Vec::new());
static WAITS_ARE_HIDDEN: AtomicBool = AtomicBool::new(false);

thread_local! {
    static OPEN_WAITS: Cell<u32> = const { Cell::new(0) };
    /// Those of the task that this thread made last.
    static DEPENDENCES: std::mem::ManuallyDrop<Cell<Vec<Dependence>>> =
        const { std::mem::ManuallyDrop::new(Cell::new(Vec::new())) };
}

unsafe extern "C" {
    safe fn omp_get_level() -> c_int;
}

fn this_thread() -> usize {
    OPEN_WAITS.with(|cell| cell.as_ptr() as usize)
}

impl Progress {
    fn is(&self, state: u8) -> bool {
        self.state.load(Relaxed) == state
    }

    fn change(&self, from: u8, to: u8) {
        let _ = self.state.compare_exchange(from, to, Relaxed, Relaxed);
    }

    pub fn is_running(&self) -> bool {
        self.is(RUNNING)
    }

    pub fn is_pending(&self) -> bool {
        self.is(PENDING)
    }

    /// For a thread of the host.
    pub fn is_pending_here(&self) -> bool {
        self.is_pending() && self.level <= omp_get_level()
    }
}

fn complete(is_waited_for: impl Fn(&Work) -> bool) {
    let all = &mut *lock(&WORK);
    for work in all.iter().filter(|work| !work.progress.is_running() && is_waited_for(work)) {
        work.earlier.iter().chain([&work.progress]).for_each(|progress| progress.state.store(DONE, Relaxed));
    }
    for done in all.extract_if(.., |work| work.progress.is(DONE)) {
        done.regions.iter().for_each(index::remove);
    }
}

/// Completes what earlier events imply is complete.
pub fn settle() {
    let (thread, level) = (this_thread(), omp_get_level());
    complete(|work| work.progress.level > level || (work.thread == thread && work.progress.is(AWAITED)));
}

pub fn depend(dependences: Vec<Dependence>) {
    settle();
    let conflicts = |&(a, only_reads_a): &Dependence| {
        dependences.iter().any(|&(b, only_reads_b)| (a == b || a == 0 || b == 0) && !(only_reads_a && only_reads_b))
    };
    for work in lock(&WORK).iter().filter(|work| work.thread == this_thread() && work.dependences.iter().any(conflicts))
    {
        work.earlier.iter().chain([&work.progress]).for_each(|progress| progress.change(PENDING, AWAITED));
    }
    DEPENDENCES.with(|last| last.set(dependences));
}

pub fn begin_wait() {
    OPEN_WAITS.set(OPEN_WAITS.get() + 1);
    complete(|work| work.thread == this_thread());
}

/// A taskgroup also waits for what its tasks started on other threads.
pub fn end_wait(is_taskgroup: bool) {
    OPEN_WAITS.set(OPEN_WAITS.get().saturating_sub(1));
    complete(|work| is_taskgroup || work.is_within_wait);
}

pub fn hide() {
    WAITS_ARE_HIDDEN.store(true, Relaxed);
}

/// `flags` are the directive's `SITE_*`.
pub fn begin_directive(flags: u32) {
    let dependences = DEPENDENCES.with(|last| last.take());
    let is_deferred = flags & SITE_NOWAIT != 0 && !WAITS_ARE_HIDDEN.load(Relaxed);
    let (thread, level, depends) = (this_thread(), omp_get_level(), flags & SITE_DEPENDS != 0);
    if !(is_deferred && depends) {
        settle();
    }
    if !is_deferred {
        return;
    }
    let all = &mut *lock(&WORK);
    if all.len() >= MAX_PENDING && !all[0].progress.is_running() {
        let oldest = all.remove(0);
        oldest.progress.state.store(DONE, Relaxed);
        oldest.regions.iter().for_each(index::remove);
    }
    let awaited = all.iter().filter(|work| work.thread == thread && work.progress.is(AWAITED));
    let earlier = awaited.map(|work| work.progress.clone()).collect();
    all.push(Work {
        progress: Arc::new(Progress { state: AtomicU8::new(RUNNING), level }),
        thread,
        is_within_wait: OPEN_WAITS.get() != 0,
        dependences: if depends { dependences } else { Vec::new() },
        earlier,
        regions: Vec::new(),
    });
}

fn with_running<T>(action: impl FnOnce(&mut Work) -> T) -> Option<T> {
    lock(&WORK).iter_mut().find(|work| work.thread == this_thread() && work.progress.is_running()).map(action)
}

pub fn end_directive() {
    with_running(|work| {
        work.earlier.iter().for_each(|earlier| earlier.change(AWAITED, PENDING));
        work.progress.change(RUNNING, PENDING);
    });
}

/// Where to note what this thread's directive does to `range`, if that is a `nowait` one.
pub fn pending(range: &Range<u64>, clause: Clause) -> Option<Arc<Region>> {
    with_running(|work| {
        if let Some(known) = work.regions.iter().find(|it| it.host.start <= range.start && range.end <= it.host.end) {
            return known.clone();
        }
        let region = Region::new(range.clone(), clause.device, clause, Kind::Pending(work.progress.clone()));
        index::insert(&region);
        work.regions.push(region.clone());
        region
    })
}

pub fn is_deferring() -> bool {
    with_running(|_| ()).is_some()
}

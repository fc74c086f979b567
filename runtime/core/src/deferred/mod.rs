//! `nowait`: work that a host thread starts and later waits for.
//!
//! Outside a parallel region libgomp runs tasks at once, so the order is kept here, and the program's waits are led
//! here by stubs that the driver adds. Within one, the work is tied to a libgomp task, and libgomp orders and waits.

mod dependences;
mod job;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::Arc;

pub use dependences::Dependences;
use dependences::Order;
pub use job::{Event, Job, Work, Workers};
use smallvec::SmallVec;

use crate::error::or_fail;
use crate::gomp;
use crate::target::Target;

/// A thread runs no further ahead than this many jobs.
pub const MOST_PENDING: usize = 1024;

/// How a job changes what is mapped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Enters,
    Exits,
    Uses,
}

pub struct Request {
    pub target: &'static Target,
    /// Another device whose memory it uses.
    pub other: Option<&'static Target>,
    pub dependences: Dependences,
    pub role: Role,
    /// The host memory that it is about.
    pub ranges: Ranges,
    /// It takes less time than handing it over would.
    pub is_brief: bool,
}

pub type Ranges = SmallVec<[Range<u64>; 8]>;

struct Pending {
    done: Arc<Event>,
    devices: [usize; 2],
    role: Role,
    ranges: Ranges,
}

#[derive(Default)]
struct Thread {
    pending: VecDeque<Pending>,
    order: Order,
    started: usize,
    /// Set while the next task only carries a deferred directive's `depend` clauses.
    is_capturing: bool,
    captured: Dependences,
}

thread_local! {
    /// Without a destructor, so that exit handlers can still use it.
    static THREAD: ManuallyDrop<RefCell<Thread>> = ManuallyDrop::default();
}

fn with_thread<T>(action: impl FnOnce(&mut Thread) -> T) -> T {
    THREAD.with(|thread| action(&mut thread.borrow_mut()))
}

impl Pending {
    fn concerns(&self, target: &Target, ranges: &[Range<u64>]) -> bool {
        let overlaps = |own: &Range<u64>| ranges.iter().any(|range| own.start < range.end && range.start < own.end);
        self.devices.contains(&target.number) && self.ranges.iter().any(overlaps)
    }
}

/// The `depend` clauses of the deferred directive that is being met.
pub fn take_dependences() -> Dependences {
    with_thread(|thread| {
        thread.is_capturing = false;
        std::mem::take(&mut thread.captured)
    })
}

pub fn submit(request: Request, work: Work) {
    let Request { target, other, dependences, role, ranges, is_brief } = request;
    let is_serial = gomp::is_serial();
    if !is_serial && !dependences.is_empty() {
        return gomp::spawn(&dependences.to_gomp(), Box::new(|| or_fail(work())));
    }
    let mut after = with_thread(|thread| {
        while thread.pending.front().is_some_and(|oldest| oldest.done.has_happened()) {
            thread.pending.pop_front();
        }
        // No program means to use data before it has entered, or after it has left, whatever its clauses say.
        let must_precede = |earlier: &&Pending| {
            (earlier.role == Role::Enters || role == Role::Exits) && earlier.concerns(target, &ranges)
        };
        let implied = thread.pending.iter().filter(must_precede).map(|earlier| earlier.done.clone());
        implied.chain(thread.order.predecessors(&dependences)).collect::<Vec<_>>()
    });
    after.retain(|event| !event.has_happened());
    if is_brief && after.is_empty() {
        return or_fail(work());
    }
    let done = Job::start(target, &after, work);
    let oldest = with_thread(|thread| {
        thread.order.record(&dependences, &done);
        thread.pending.push_back(Pending {
            done: done.clone(),
            devices: [target, other.unwrap_or(target)].map(|it| it.number),
            role,
            ranges,
        });
        thread.started += 1;
        if thread.started.is_multiple_of(MOST_PENDING) {
            thread.order.forget_finished();
        }
        thread.pending.front().filter(|_| thread.pending.len() > MOST_PENDING).map(|oldest| oldest.done.clone())
    });
    oldest.into_iter().for_each(|oldest| oldest.wait());
    if !is_serial {
        gomp::spawn(&[], Box::new(move || done.wait()));
    }
}

fn wait_where(is_chosen: impl Fn(&Pending) -> bool) {
    let events = with_thread(|thread| {
        thread.pending.iter().filter(|job| is_chosen(job)).map(|job| job.done.clone()).collect::<Vec<_>>()
    });
    events.iter().for_each(|event| event.wait());
}

/// Waits for the host's child tasks too.
pub fn taskwait() {
    unsafe extern "C" {
        safe fn GOMP_taskwait();
    }
    GOMP_taskwait();
    wait_for_all();
}

/// Waits for all that this thread has deferred.
pub fn wait_for_all() {
    wait_where(|_| true);
    with_thread(|thread| (thread.pending, thread.order) = Default::default());
}

/// Waits for this thread's jobs that use data which is about to leave the device; with no `ranges`, any data.
pub fn wait_for_users(target: &Target, ranges: Option<&[Range<u64>]>) {
    crate::openacc::queues::wait_for_own(target);
    wait_where(|job| ranges.map_or(job.devices.contains(&target.number), |ranges| job.concerns(target, ranges)));
}

/// Waits for the work, the host's tasks included, that must come before something with these dependences.
pub fn wait_for(dependences: &Dependences) {
    if gomp::is_serial() {
        with_thread(|thread| thread.order.predecessors(dependences)).iter().for_each(|event| event.wait());
    } else if !dependences.is_empty() {
        gomp::wait_for(&dependences.to_gomp());
    }
}

/// Rewritten source calls this just before the task that carries a `nowait` directive's `depend` clauses.
#[unsafe(no_mangle)]
extern "C" fn ompc_capture_dependences() {
    with_thread(|thread| thread.is_capturing = crate::watch::watcher().is_none());
}

/// Called before libgomp meets a task or a wait with `depend` clauses. Gives whether it need not.
#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_before_dependent_task(list: *const usize) -> bool {
    if with_thread(|thread| std::mem::take(&mut thread.is_capturing)) {
        // SAFETY: the stub passes on gcc's list.
        with_thread(|thread| thread.captured = unsafe { Dependences::from_gomp(list) });
        return true;
    }
    if gomp::is_serial() {
        // SAFETY: as above.
        wait_for(&unsafe { Dependences::from_gomp(list) });
    }
    false
}

/// Called before libgomp's `taskwait`, barrier, or end of a task group.
#[unsafe(no_mangle)]
extern "C" fn ompc_before_wait() {
    if gomp::is_serial() {
        wait_for_all();
    }
}

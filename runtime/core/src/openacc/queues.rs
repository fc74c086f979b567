//! `async` and `wait`. A queue is its last job, which the next one follows. A device's queues are shared by all threads.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex};

use ompc_abi::{ASYNC_DEFAULT, ASYNC_NOVAL, ASYNC_SYNC};

use crate::deferred::{Event, Job, MOST_PENDING, Work};
use crate::error::{Result, bail, lock};
use crate::target::Target;

const FIRST_DEFAULT: i64 = 0;

#[derive(Default)]
pub struct Queues(Mutex<BTreeMap<i64, Arc<Event>>>);

/// A thread's jobs, oldest first, each with its device's number.
type Started = VecDeque<(usize, Arc<Event>)>;

thread_local! {
    static DEFAULT: Cell<i64> = const { Cell::new(FIRST_DEFAULT) };
    /// Without a destructor, so that exit handlers can still use it.
    static STARTED: ManuallyDrop<RefCell<Started>> =
        const { ManuallyDrop::new(RefCell::new(VecDeque::new())) };
}

pub fn default() -> i64 {
    DEFAULT.get()
}

pub fn set_default(queue: i64) -> Result<()> {
    DEFAULT.set(if queue == ASYNC_DEFAULT { FIRST_DEFAULT } else { resolve(queue)?.unwrap_or(ASYNC_SYNC) });
    Ok(())
}

/// None for `acc_async_sync`.
fn resolve(queue: i64) -> Result<Option<i64>> {
    match if queue == ASYNC_NOVAL || queue == ASYNC_DEFAULT { default() } else { queue } {
        ASYNC_SYNC => Ok(None),
        ..0 => bail!("{queue} is not a queue: use a number from 0, acc_async_noval or acc_async_sync"),
        queue => Ok(Some(queue)),
    }
}

/// The last job of each of these queues, or else of all, if it has not ended.
pub fn unfinished(target: &Target, queues: Option<&[i64]>) -> Result<Vec<Arc<Event>>> {
    if queues.is_some_and(<[i64]>::is_empty) {
        return Ok(Vec::new());
    }
    let mut last = lock(&target.queues.0);
    last.retain(|_, done| !done.has_happened());
    let Some(queues) = queues else { return Ok(last.values().cloned().collect()) };
    let of_queue = |&queue: &i64| resolve(queue).map(|queue| last.get(&queue?).cloned()).transpose();
    queues.iter().filter_map(of_queue).collect()
}

/// Waits for all that this thread has queued on the device.
pub fn wait_for_own(target: &Target) {
    STARTED.with(|started| {
        started.borrow_mut().retain(|(device, done)| {
            if *device == target.number {
                done.wait();
            }
            *device != target.number
        })
    });
}

/// Where one directive or routine stands among a device's work.
pub struct Order {
    target: &'static Target,
    /// None if it is synchronous.
    queue: Option<i64>,
    after: Vec<Arc<Event>>,
}

impl Order {
    pub fn new(target: &'static Target, queue: i64) -> Result<Order> {
        Ok(Order { target, queue: resolve(queue)?, after: Vec::new() })
    }

    /// Also follows these queues of a device, or else all of them.
    pub fn after(self, target: &Target, queues: Option<&[i64]>) -> Result<Order> {
        Ok(Order { after: unfinished(target, queues)?, ..self })
    }

    /// The sanitizer must see each directive as the program meets it, and the host has no queues.
    pub fn may_defer(&self) -> bool {
        self.queue.is_some() && !self.target.is_host() && crate::watch::watcher().is_none()
    }

    fn predecessors(&self) -> impl Iterator<Item = Arc<Event>> {
        let last = self.queue.and_then(|queue| lock(&self.target.queues.0).get(&queue).cloned());
        self.after.iter().cloned().chain(last)
    }

    pub fn is_free(&self) -> bool {
        self.predecessors().all(|done| done.has_happened())
    }

    /// Waits until the work may be done at once.
    pub fn take_turn(self) {
        self.predecessors().for_each(|done| done.wait());
        if self.queue.is_none() {
            wait_for_own(self.target);
        }
    }

    /// A `wait`: of the host, or else of the queue.
    pub fn join(self) {
        match self.may_defer() {
            true if self.after.is_empty() => {}
            true => self.defer(Box::new(|| Ok(()))),
            false => self.after.iter().for_each(|done| done.wait()),
        }
    }

    /// Queues the work, or does it now if it is synchronous.
    pub fn run(self, work: Work) -> Result<()> {
        if self.may_defer() {
            self.defer(work);
            return Ok(());
        }
        self.take_turn();
        work()
    }

    fn defer(self, work: Work) {
        let Order { target, queue, mut after } = self;
        let (mut last, queue) = (lock(&target.queues.0), queue.unwrap_or(FIRST_DEFAULT));
        after.extend(last.get(&queue).cloned());
        let done = Job::start(target, &after, work);
        last.insert(queue, done.clone());
        drop(last);
        STARTED.with(|started| {
            let started = &mut *started.borrow_mut();
            started.push_back((target.number, done));
            loop {
                let is_full = started.len() > MOST_PENDING;
                let Some((_, oldest)) = started.pop_front_if(|(_, done)| is_full || done.has_happened()) else { break };
                oldest.wait();
            }
        });
    }
}

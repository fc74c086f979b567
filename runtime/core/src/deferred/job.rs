//! One piece of deferred work, and the threads that run a device's.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use crate::error::{Result, error, lock, or_fail};
use crate::target::Target;

/// How many of a device's jobs may run at once, each on its own queue.
const MOST_WORKERS: usize = 8;
/// A worker is also the first thread of a CPU kernel. Only the pages that it touches take memory.
const STACK_BYTES: usize = 64 << 20;

pub type Work = Box<dyn FnOnce() -> Result<()> + Send>;

/// Happens once.
#[derive(Default)]
pub struct Event {
    waiting: Mutex<Waiting>,
    happened: Condvar,
}

#[derive(Default)]
struct Waiting {
    has_happened: bool,
    jobs: Vec<Arc<Job>>,
}

pub struct Job {
    target: &'static Target,
    work: Mutex<Option<Work>>,
    /// The events that it still waits for, and one more until it has been told of them all.
    blockers: AtomicUsize,
    done: Arc<Event>,
}

#[derive(Default)]
pub struct Workers {
    state: Mutex<Queue>,
    has_work: Condvar,
    is_quiet: Condvar,
}

#[derive(Default)]
struct Queue {
    ready: VecDeque<Arc<Job>>,
    threads: usize,
    idle: usize,
    /// Of the process that started the threads.
    generation: usize,
    /// Those that are blocked or running count too.
    unfinished: usize,
}

impl Event {
    pub fn has_happened(&self) -> bool {
        lock(&self.waiting).has_happened
    }

    pub fn wait(&self) {
        drop(self.happened.wait_while(lock(&self.waiting), |waiting| !waiting.has_happened));
    }

    pub fn signal(&self) {
        let jobs = std::mem::replace(&mut *lock(&self.waiting), Waiting { has_happened: true, jobs: Vec::new() }).jobs;
        self.happened.notify_all();
        jobs.into_iter().for_each(Job::unblock);
    }
}

impl Job {
    /// Runs `work` on one of the target's workers, once all of `after` have happened.
    pub fn start(target: &'static Target, after: &[Arc<Event>], work: Work) -> Arc<Event> {
        crate::shutdown::watch_deferred_work();
        let (done, blockers) = (Arc::new(Event::default()), AtomicUsize::new(1));
        let job = Arc::new(Job { target, work: Mutex::new(Some(work)), blockers, done: done.clone() });
        lock(&target.workers.state).unfinished += 1;
        for mut waiting in after.iter().map(|event| lock(&event.waiting)).filter(|waiting| !waiting.has_happened) {
            job.blockers.fetch_add(1, Ordering::Relaxed);
            waiting.jobs.push(job.clone());
        }
        job.unblock();
        done
    }

    fn unblock(self: Arc<Job>) {
        if self.blockers.fetch_sub(1, Ordering::AcqRel) != 1 {
            return;
        }
        let (target, workers) = (self.target, &self.target.workers);
        let mut queue = lock(&workers.state);
        if queue.generation != ompc_cpu_pool::generation() {
            (queue.threads, queue.idle, queue.generation) = (0, 0, ompc_cpu_pool::generation());
        }
        queue.ready.push_back(self);
        if queue.ready.len() <= queue.idle || queue.threads == MOST_WORKERS {
            return workers.has_work.notify_one();
        }
        let thread =
            std::thread::Builder::new().name("ompc-nowait".into()).stack_size(STACK_BYTES).spawn(|| workers.serve());
        queue.threads += usize::from(thread.is_ok());
        let is_served = queue.threads > 0;
        drop(queue);
        if let (Err(cause), false) = (thread, is_served) {
            or_fail::<()>(Err(error!("on {target}: cannot start a thread for deferred work: {cause}")));
        }
    }
}

impl Workers {
    fn serve(&self) {
        loop {
            let mut queue = lock(&self.state);
            queue.idle += 1;
            queue =
                self.has_work.wait_while(queue, |queue| queue.ready.is_empty()).unwrap_or_else(PoisonError::into_inner);
            queue.idle -= 1;
            let Some(job) = queue.ready.pop_front() else { continue };
            drop(queue);
            let work = lock(&job.work).take();
            work.into_iter().for_each(|work| or_fail(work()));
            job.done.signal();
            let mut queue = lock(&self.state);
            queue.unfinished -= 1;
            if queue.unfinished == 0 {
                self.is_quiet.notify_all();
            }
        }
    }

    /// Waits for the jobs of every host thread.
    pub fn drain(&self) {
        drop(self.is_quiet.wait_while(lock(&self.state), |queue| queue.unfinished > 0));
    }
}

//! Threads that are started on demand and kept for reuse.

use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::signal::Signal;

/// Only the pages that a kernel touches take memory.
const STACK_BYTES: usize = 64 << 20;

/// Called with the thread's place among those that share it, and their number.
struct Job<'a> {
    work: &'a (dyn Fn(usize, usize) + Sync),
    threads: usize,
}

#[derive(Default)]
#[repr(align(128))]
struct Worker {
    job: AtomicPtr<Job<'static>>,
    place: AtomicUsize,
    retired: AtomicBool,
    signal: Signal,
}

impl Worker {
    fn start() -> Option<Arc<Worker>> {
        let worker = Arc::new(Worker::default());
        let own = worker.clone();
        let thread = std::thread::Builder::new().name("ompc-cpu".into()).stack_size(STACK_BYTES);
        thread.spawn(move || own.serve()).ok().map(|_| worker)
    }

    fn is_busy(&self) -> bool {
        !self.job.load(Ordering::Acquire).is_null()
    }

    fn serve(&self) {
        loop {
            self.signal.wait(|| self.is_busy() || self.retired.load(Ordering::Relaxed));
            // SAFETY: `Workers::share` keeps the job alive until this worker clears the pointer.
            let Some(job) = (unsafe { self.job.load(Ordering::Acquire).as_ref() }) else { return };
            (job.work)(self.place.load(Ordering::Relaxed), job.threads);
            self.job.store(ptr::null_mut(), Ordering::Release);
            self.signal.notify();
        }
    }
}

#[derive(Default)]
pub struct Workers {
    idle: Mutex<Vec<Arc<Worker>>>,
    /// Of the process that started them.
    generation: AtomicUsize,
}

impl Workers {
    fn idle(&self) -> MutexGuard<'_, Vec<Arc<Worker>>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `work` on the caller and on others at once: `threads` in all, or as many as the system allows.
    pub fn share(&self, threads: usize, work: &(dyn Fn(usize, usize) + Sync)) {
        if threads <= 1 {
            return work(0, 1);
        }
        let mut helpers = {
            let mut idle = self.idle();
            if self.generation.load(Ordering::Relaxed) != crate::generation() {
                self.generation.store(crate::generation(), Ordering::Relaxed);
                idle.clear();
            }
            let kept = idle.len().saturating_sub(threads - 1);
            idle.split_off(kept)
        };
        helpers.extend((helpers.len() + 1..threads).map_while(|_| Worker::start()));
        let job = Job { work, threads: helpers.len() + 1 };
        for (index, helper) in helpers.iter().enumerate() {
            helper.place.store(index + 1, Ordering::Relaxed);
            helper.job.store(ptr::from_ref(&job).cast_mut().cast(), Ordering::Release);
            helper.signal.notify();
        }
        work(0, job.threads);
        for helper in &helpers {
            helper.signal.wait(|| !helper.is_busy());
        }
        // In the same order, so that a worker meets the same data in the next region.
        self.idle().append(&mut helpers);
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        for worker in self.idle().iter() {
            worker.retired.store(true, Ordering::Relaxed);
            worker.signal.notify();
        }
    }
}

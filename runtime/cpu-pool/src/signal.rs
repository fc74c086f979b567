//! Waiting that spins briefly and then sleeps.

use std::sync::atomic::{AtomicU32, Ordering, fence};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

const SPINS: u32 = 256;
/// Long enough to bridge the gap between the regions of a time loop.
const YIELD_FOR: Duration = Duration::from_micros(300);

#[derive(Default)]
pub struct Signal {
    sleepers: AtomicU32,
    lock: Mutex<()>,
    wake: Condvar,
}

impl Signal {
    /// Whoever makes `ready` true must then call [`Signal::notify`].
    pub fn wait(&self, ready: impl Fn() -> bool) {
        let spin = |times: u32| {
            (0..times).any(|_| {
                std::hint::spin_loop();
                ready()
            })
        };
        if ready() || spin(SPINS) {
            return;
        }
        let start = Instant::now();
        while start.elapsed() < YIELD_FOR {
            std::thread::yield_now();
            if spin(SPINS / 16) {
                return;
            }
        }
        let mut guard = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        self.sleepers.fetch_add(1, Ordering::Relaxed);
        fence(Ordering::SeqCst);
        while !ready() {
            guard = self.wake.wait(guard).unwrap_or_else(PoisonError::into_inner);
        }
        self.sleepers.fetch_sub(1, Ordering::Relaxed);
    }

    pub fn notify(&self) {
        fence(Ordering::SeqCst);
        if self.sleepers.load(Ordering::Relaxed) != 0 {
            drop(self.lock.lock());
            self.wake.notify_all();
        }
    }
}

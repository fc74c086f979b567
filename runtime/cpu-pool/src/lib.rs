//! The threads that run kernels on the CPU device. Teams go to pool threads, and a parallel region
//! borrows as many more as it asks for.

mod arena;
mod fork;
mod league;
mod signal;
mod workers;

use std::sync::LazyLock;

pub use fork::generation;
use ompc_abi::Kernel;
use ompc_abi::launch::{Geometry, KERNEL_PARALLEL, KERNEL_SPREAD, KERNEL_TEAMS, MAX_THREADS, Request};

/// The thread limit where no clause gives one and the pool is smaller.
const USUAL_THREAD_LIMIT: u64 = 128;

pub struct Pool {
    threads: usize,
    workers: workers::Workers,
}

impl Pool {
    /// Threads start when they are first needed.
    pub fn new(threads: usize) -> Pool {
        Pool { threads: threads.max(1), workers: workers::Workers::default() }
    }

    /// `threads` is the size of a parallel region that asks for none.
    pub fn geometry(&self, flags: u32, request: &Request) -> Geometry {
        let or = |value: u64, default: u64| if value == 0 { default } else { value };
        let all = self.threads as u64;
        let thread_limit = or(request.thread_limit, all.max(USUAL_THREAD_LIMIT)).min(all.max(MAX_THREADS.into()));
        let pool = or(request.useful_threads, all).min(all);
        let teams = if flags & KERNEL_TEAMS == 0 {
            1
        } else {
            let width = if flags & KERNEL_SPREAD == 0 { 1 } else { or(request.num_threads, 1).min(thread_limit) };
            or(request.num_teams, pool.div_ceil(width).min(or(request.trip_count, pool))).min(i32::MAX as u64)
        };
        let useful = if flags & KERNEL_SPREAD == 0 { pool } else { or(request.trip_count, pool).min(pool) };
        let threads = if flags & KERNEL_PARALLEL == 0 { 1 } else { (useful / teams).clamp(1, thread_limit) };
        Geometry {
            teams: teams as u32,
            threads: threads as u32,
            thread_limit: thread_limit as u32,
            team_bytes: 0,
            thread_bytes: 0,
            scratch_bytes: 0,
        }
    }

    /// Returns when every team has finished. Several threads may call this at once.
    ///
    /// # Safety
    /// `kernel` must come from ompc, and `words` must be its arguments, derived words and `cpu_hidden` words.
    pub unsafe fn run(&self, kernel: &Kernel, words: &[u64], geometry: &Geometry) {
        static LEVEL: LazyLock<u32> = LazyLock::new(instruction_level);
        // SAFETY: the glue's lists are static data.
        let entries = unsafe { std::slice::from_raw_parts(kernel.cpu.items, kernel.cpu.len) };
        if let Some(entry) = entries.iter().rfind(|entry| entry.level <= *LEVEL) {
            // SAFETY: the caller vouches for the words.
            unsafe { league::run(self, entry, words, geometry) };
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn instruction_level() -> u32 {
    macro_rules! has {
        ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    if !has!("avx2" "fma" "bmi1" "bmi2" "f16c" "lzcnt" "movbe") {
        1
    } else if has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl") {
        4
    } else {
        3
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn instruction_level() -> u32 {
    1
}

#[cfg(test)]
mod tests;

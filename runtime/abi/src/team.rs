//! What a CPU kernel finds behind its `team` pointer. The entry point is called once for each team.

use core::ffi::c_void;

/// One thread's view of the launch.
#[repr(C)]
pub struct Thread {
    pub team_num: u32,
    pub num_teams: u32,
    pub thread_num: u32,
    pub num_threads: u32,
    /// The size of a parallel region that asks for none.
    pub default_threads: u32,
    pub thread_limit: u32,
    pub num_procs: u32,
    /// Room for arrays whose size is known only at run time, aligned to 16.
    pub arena_top: *mut u8,
    pub arena_end: *mut u8,
    /// [`crate::launch::COUNTER_BYTES`] that the whole league shares, zero at the start.
    pub counters: *mut u32,
    pub services: &'static Services,
}

pub type Region = unsafe extern "C" fn(frame: *const c_void, thread: *mut Thread);

#[repr(C)]
pub struct Services {
    /// Runs `region` on up to `threads` threads, and returns when all have finished.
    pub fork: unsafe extern "C" fn(*mut Thread, region: Region, frame: *const c_void, threads: u32, arena_top: *mut u8),
    pub barrier: unsafe extern "C" fn(*mut Thread),
    /// Waits until all before this thread in the `TURN_*` scope have passed their turn.
    pub take_turn: unsafe extern "C" fn(*mut Thread, scope: u32),
    pub pass_turn: unsafe extern "C" fn(*mut Thread, scope: u32),
    /// After a failure: no more teams start, and nothing waits any longer.
    pub stop: unsafe extern "C" fn(*mut Thread),
    /// Lets the holder of a lock run.
    pub pause: extern "C" fn(),
    pub malloc: unsafe extern "C" fn(usize) -> *mut c_void,
    pub free: unsafe extern "C" fn(*mut c_void),
    pub usable_size: unsafe extern "C" fn(*mut c_void) -> usize,
    pub wall_time: extern "C" fn() -> f64,
}

pub const TURN_THREADS: u32 = 1;
/// Each team takes this at most once.
pub const TURN_TEAMS: u32 = 2;

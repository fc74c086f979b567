//! One launch: its teams, their parallel regions, and the services that kernels call.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::Instant;

use ompc_abi::CpuEntry;
use ompc_abi::launch::{COUNTER_BYTES, Geometry};
use ompc_abi::team::{Region, Services, TURN_TEAMS, TURN_THREADS, Thread};

use crate::signal::Signal;
use crate::{Pool, arena};

struct League<'a> {
    pool: &'a Pool,
    geometry: &'a Geometry,
    counters: [AtomicU32; COUNTER_BYTES / 4],
    teams_claimed: AtomicU64,
    turn: AtomicU32,
    stopped: AtomicBool,
    signal: Signal,
}

/// The threads of one parallel region.
#[derive(Default)]
struct Crew {
    arrivals: AtomicU64,
    turn: AtomicU64,
}

#[repr(C)]
struct Member<'a> {
    /// First, so that a service can find the rest.
    thread: Thread,
    league: &'a League<'a>,
    crew: &'a Crew,
    barriers: u64,
    turns: u64,
}

impl<'a> League<'a> {
    fn member(&'a self, crew: &'a Crew, team_num: u32, place: (usize, usize), arena: Range<*mut u8>) -> Member<'a> {
        let thread = Thread {
            team_num,
            num_teams: self.geometry.teams,
            thread_num: place.0 as u32,
            num_threads: place.1 as u32,
            default_threads: self.geometry.threads,
            thread_limit: self.geometry.thread_limit,
            num_procs: self.pool.threads as u32,
            arena_top: arena.start,
            arena_end: arena.end,
            counters: self.counters.as_ptr().cast_mut().cast(),
            services: &SERVICES,
        };
        Member { thread, league: self, crew, barriers: 0, turns: 0 }
    }

    fn wait(&self, ready: impl Fn() -> bool) {
        self.signal.wait(|| ready() || self.stopped.load(Acquire));
    }
}

/// # Safety
/// `words` must be what the kernel of `entry` takes.
pub unsafe fn run(pool: &Pool, entry: &CpuEntry, words: &[u64], geometry: &Geometry) {
    let league = League {
        pool,
        geometry,
        counters: [const { AtomicU32::new(0) }; COUNTER_BYTES / 4],
        teams_claimed: AtomicU64::new(0),
        turn: AtomicU32::new(0),
        stopped: AtomicBool::new(false),
        signal: Signal::default(),
    };
    let teams = u64::from(geometry.teams);
    pool.workers.share(pool.threads.min(teams as usize), &|place, runners| {
        arena::with(|arena| {
            // Teams start in order, so the one whose turn it is to reduce is always running.
            let mut team = place as u64;
            while team < teams && !league.stopped.load(Relaxed) {
                let crew = Crew::default();
                let mut member = league.member(&crew, team as u32, (0, 1), arena.clone());
                // SAFETY: the caller vouches for the words.
                unsafe { (entry.run)(words.as_ptr(), (&raw mut member).cast()) };
                team = runners as u64 + league.teams_claimed.fetch_add(1, Relaxed);
            }
        });
    });
}

static SERVICES: Services = Services {
    fork,
    barrier,
    take_turn,
    pass_turn,
    stop,
    pause,
    malloc: libc::malloc,
    free: libc::free,
    usable_size: libc::malloc_usable_size,
    wall_time,
};

/// # Safety
/// `thread` must be the pointer that this thread's kernel or region was given.
unsafe fn member<'a>(thread: *mut Thread) -> &'a mut Member<'a> {
    // SAFETY: every `Thread` is the first field of a `Member`, which only its own thread uses.
    unsafe { &mut *thread.cast() }
}

unsafe extern "C" fn fork(thread: *mut Thread, region: Region, frame: *const c_void, threads: u32, top: *mut u8) {
    // SAFETY: kernels pass their own pointer.
    let parent = unsafe { member(thread) };
    let (league, team_num, crew) = (parent.league, parent.thread.team_num, Crew::default());
    let (frame, top, end) = (frame as usize, top as usize, parent.thread.arena_end as usize);
    league.pool.workers.share(threads.min(league.geometry.thread_limit) as usize, &|place, threads| {
        let enter = |arena| {
            let mut member = league.member(&crew, team_num, (place, threads), arena);
            // SAFETY: the kernel made the frame for this region, and waits here until all have left it.
            unsafe { region(frame as *const c_void, (&raw mut member).cast()) };
        };
        if place == 0 { enter(top as *mut u8..end as *mut u8) } else { arena::with(enter) }
    });
}

unsafe extern "C" fn barrier(thread: *mut Thread) {
    // SAFETY: kernels pass their own pointer.
    let me = unsafe { member(thread) };
    me.barriers += 1;
    let everyone = me.barriers * u64::from(me.thread.num_threads);
    if me.crew.arrivals.fetch_add(1, AcqRel) + 1 == everyone {
        me.league.signal.notify();
    } else {
        me.league.wait(|| me.crew.arrivals.load(Acquire) >= everyone);
    }
}

unsafe extern "C" fn take_turn(thread: *mut Thread, scope: u32) {
    // SAFETY: kernels pass their own pointer.
    let me = unsafe { member(thread) };
    if scope & TURN_THREADS != 0 {
        let ticket = me.turns * u64::from(me.thread.num_threads) + u64::from(me.thread.thread_num);
        me.turns += 1;
        me.league.wait(|| me.crew.turn.load(Acquire) == ticket);
    }
    if scope & TURN_TEAMS != 0 {
        me.league.wait(|| me.league.turn.load(Acquire) == me.thread.team_num);
    }
}

unsafe extern "C" fn pass_turn(thread: *mut Thread, scope: u32) {
    // SAFETY: kernels pass their own pointer.
    let me = unsafe { member(thread) };
    if scope & TURN_THREADS != 0 {
        me.crew.turn.fetch_add(1, Release);
    }
    if scope & TURN_TEAMS != 0 && me.thread.thread_num + 1 == me.thread.num_threads {
        me.league.turn.fetch_add(1, Release);
    }
    me.league.signal.notify();
}

unsafe extern "C" fn stop(thread: *mut Thread) {
    // SAFETY: kernels pass their own pointer.
    let league = unsafe { member(thread) }.league;
    league.stopped.store(true, Release);
    league.signal.notify();
}

extern "C" fn pause() {
    std::thread::yield_now();
}

extern "C" fn wall_time() -> f64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_secs_f64()
}

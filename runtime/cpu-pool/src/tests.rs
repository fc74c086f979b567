use std::ffi::c_void;
use std::sync::Mutex;

use ompc_abi::CpuEntry;
use ompc_abi::team::{Region, TURN_TEAMS, TURN_THREADS, Thread};

use super::*;

type Log = Mutex<Vec<(u32, u32)>>;

/// Runs `region` on three threads in each of five teams, and returns what it logged.
fn launch(region: Region) -> Vec<(u32, u32)> {
    unsafe extern "C" fn kernel(words: *const u64, thread: *mut c_void) {
        let thread = thread.cast::<Thread>();
        // SAFETY: the words are those made below.
        unsafe {
            let region = *words.cast::<Region>();
            ((*thread).services.fork)(thread, region, *words.add(1) as *const c_void, 3, (*thread).arena_top);
        }
    }
    let (pool, log) = (Pool::new(2), Log::default());
    let geometry = pool.geometry(KERNEL_TEAMS | KERNEL_PARALLEL, &Request { num_teams: 5, ..Request::default() });
    let words = [region as usize as u64, &raw const log as u64];
    // SAFETY: these are the words that `kernel` reads.
    unsafe { league::run(&pool, &CpuEntry { level: 1, run: kernel }, &words, &geometry) };
    log.into_inner().unwrap()
}

#[test]
fn turns_go_by_team_and_then_by_thread() {
    unsafe extern "C" fn region(log: *const c_void, thread: *mut Thread) {
        // SAFETY: `launch` passes its log, and the pool this thread.
        unsafe {
            let services = (*thread).services;
            (services.barrier)(thread);
            (services.take_turn)(thread, TURN_TEAMS | TURN_THREADS);
            (*log.cast::<Log>()).lock().unwrap().push(((*thread).team_num, (*thread).thread_num));
            (services.pass_turn)(thread, TURN_TEAMS | TURN_THREADS);
        }
    }
    let expected: Vec<_> = (0..5).flat_map(|team| (0..3).map(move |thread| (team, thread))).collect();
    assert_eq!(launch(region), expected);
}

#[test]
fn a_stop_frees_those_at_a_barrier_and_starts_no_more_teams() {
    unsafe extern "C" fn region(log: *const c_void, thread: *mut Thread) {
        // SAFETY: `launch` passes its log, and the pool this thread.
        unsafe {
            let services = (*thread).services;
            (if (*thread).thread_num == 1 { services.stop } else { services.barrier })(thread);
            (*log.cast::<Log>()).lock().unwrap().push(((*thread).team_num, (*thread).thread_num));
        }
    }
    let log = launch(region);
    assert!(log.len() >= 3 && log.iter().all(|&(team, _)| team < 2), "{log:?}");
}

#[test]
fn the_pool_is_shared_between_teams_and_threads() {
    let shape = |flags, request| {
        let geometry = Pool::new(8).geometry(KERNEL_PARALLEL | flags, &request);
        (geometry.teams, geometry.threads)
    };
    assert_eq!(shape(0, Request::default()), (1, 8));
    assert_eq!(shape(KERNEL_TEAMS, Request { trip_count: 2, ..Request::default() }), (2, 4));
    assert_eq!(shape(KERNEL_TEAMS | KERNEL_SPREAD, Request { trip_count: 2, ..Request::default() }), (2, 1));
    assert_eq!(shape(KERNEL_TEAMS, Request { num_teams: 50, ..Request::default() }), (50, 1));
}

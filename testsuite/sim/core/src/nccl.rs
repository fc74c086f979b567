//! A stand-in for NCCL and RCCL, written from NCCL's API reference. Each simulator exports it with [`export_nccl`].
//!
//! It serves one thread that calls for all ranks, and fails wherever the real library would hang.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

pub use crate::exchange::Terms;
use crate::exchange::{Flow, Site};
use crate::{Driver, Handle, Result, fault, require};

#[derive(Clone, Copy)]
struct Communicator {
    /// The handle of its rank 0.
    clique: Handle,
    size: usize,
    rank: usize,
    device: usize,
}

/// Destroyed ones leave a gap, so that no handle is reused.
static COMMUNICATORS: Mutex<Vec<Option<Communicator>>> = Mutex::new(Vec::new());
const FIRST_HANDLE: Handle = 0xcc_0000;

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    static PENDING: RefCell<Vec<(Communicator, Call)>> = const { RefCell::new(Vec::new()) };
}

/// With the root or the peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Broadcast(i32),
    Reduce(i32),
    AllReduce,
    ReduceScatter,
    AllGather,
    Send(i32),
    Receive(i32),
}

#[derive(Clone, Copy)]
pub struct Call {
    pub action: Action,
    pub from: u64,
    pub to: u64,
    pub count: usize,
    pub terms: Terms,
    pub stream: Handle,
}

fn with_entry<T>(handle: Handle, action: impl FnOnce(&mut Option<Communicator>) -> Option<T>) -> Result<T> {
    let mut all = COMMUNICATORS.lock().unwrap_or_else(PoisonError::into_inner);
    let found = all.get_mut(handle.wrapping_sub(FIRST_HANDLE)).and_then(action);
    found.ok_or_else(|| fault!(BadHandle, "{handle:#x} is not a live communicator"))
}

/// # Safety
/// `handles` has room for `size`, and `ordinals` is null or has that many.
pub unsafe fn init_all(driver: &Driver, handles: *mut Handle, size: i32, ordinals: *const i32) -> Result<()> {
    require!(size > 0 && !handles.is_null(), InvalidValue, "there is no room for a communicator");
    // SAFETY: the caller's contract.
    let ordinal = |rank: i32| if ordinals.is_null() { rank } else { unsafe { *ordinals.add(rank as usize) } };
    let devices = (0..size).map(|rank| driver.device(ordinal(rank))).collect::<Result<Vec<_>>>()?;
    let mut all = COMMUNICATORS.lock().unwrap_or_else(PoisonError::into_inner);
    let clique = FIRST_HANDLE + all.len();
    for (rank, &device) in devices.iter().enumerate() {
        require!(!devices[..rank].contains(&device), InvalidValue, "device {device} is listed twice");
        all.push(Some(Communicator { clique, size: devices.len(), rank, device }));
        // SAFETY: the caller's contract.
        unsafe { handles.add(rank).write(clique + rank) };
    }
    Ok(())
}

pub fn destroy(handle: Handle) -> Result<()> {
    with_entry(handle, Option::take).map(drop)
}

pub fn group_start() -> Result<()> {
    DEPTH.set(DEPTH.get() + 1);
    Ok(())
}

pub fn call(driver: &mut Driver, handle: Handle, call: Call) -> Result<()> {
    let own = with_entry(handle, |entry| *entry)?;
    if let Action::Broadcast(rank) | Action::Reduce(rank) | Action::Send(rank) | Action::Receive(rank) = call.action {
        require!((0..own.size as i32).contains(&rank), InvalidValue, "there is no rank {rank}");
    }
    group_start()?;
    PENDING.with_borrow_mut(|pending| pending.push((own, call)));
    group_end(driver)
}

pub fn group_end(driver: &mut Driver) -> Result<()> {
    DEPTH.set(DEPTH.get().checked_sub(1).ok_or_else(|| fault!(InvalidValue, "no group has started"))?);
    if DEPTH.get() > 0 {
        return Ok(());
    }
    let (mut pending, mut flows) = (PENDING.take(), Vec::new());
    let streams: BTreeSet<_> = pending.iter().map(|(own, call)| (own.device, call.stream)).collect();
    while let Some(&(own, first)) = pending.first() {
        let mut take = |rank: usize, action: Action| {
            let fits = |(other, call): &(Communicator, Call)| {
                (other.clique, other.rank, call.action) == (own.clique, rank, action)
            };
            let found = pending.iter().position(fits).map(|index| pending.remove(index));
            let (other, call) = found
                .ok_or_else(|| fault!(InvalidValue, "rank {rank} makes no {action:?} call, so this would hang"))?;
            require!(
                (call.count, call.terms) == (first.count, first.terms),
                InvalidValue,
                "rank {rank}'s arguments differ"
            );
            Ok(((other.device, call.from), (other.device, call.to)))
        };
        let (rank, bytes) = (own.rank, first.count * first.terms.element_bytes()?);
        let ends: Vec<(Site, Site)> = match first.action {
            Action::Send(peer) => vec![take(rank, first.action)?, take(peer as usize, Action::Receive(rank as i32))?],
            Action::Receive(peer) => vec![take(peer as usize, Action::Send(rank as i32))?, take(rank, first.action)?],
            action => (0..own.size).map(|rank| take(rank, action)).collect::<Result<_>>()?,
        };
        let (from, to): (Vec<Site>, Vec<Site>) = ends.into_iter().unzip();
        let part = |sites: &[Site], rank: usize| {
            sites.iter().map(|&(device, at)| (device, at + (rank * bytes) as u64)).collect()
        };
        let mut flow = |from: Vec<Site>, to: Vec<Site>| flows.push(Flow { from, to, bytes, terms: first.terms });
        match first.action {
            Action::Send(_) | Action::Receive(_) => flow(vec![from[0]], vec![to[1]]),
            Action::Broadcast(root) => flow(vec![from[root as usize]], to),
            Action::Reduce(root) => flow(from, vec![to[root as usize]]),
            Action::AllReduce => flow(from, to),
            Action::ReduceScatter => (0..own.size).for_each(|rank| flow(part(&from, rank), vec![to[rank]])),
            Action::AllGather => (0..own.size).for_each(|rank| flow(vec![from[rank]], part(&to, rank))),
        }
    }
    for &(device, address) in
        flows.iter().filter(|flow| flow.bytes != 0).flat_map(|flow| flow.from.iter().chain(&flow.to))
    {
        require!(driver.memory.owner(address) == Some(device), InvalidValue, "{address:#x} is not device {device}'s");
    }
    driver.exchange(&streams.into_iter().collect::<Vec<_>>(), flows)
}

/// `$with_driver` takes a call's name and an action on the driver, and gives zero for success.
#[macro_export]
macro_rules! export_nccl {
    ($with_driver:path) => {
        mod nccl {
            use $crate::nccl::{self, Action, Call, Terms};
            use $crate::{Driver, Handle, Part, Result};

            fn status(name: &str, action: impl FnOnce(&mut Driver) -> Result<()>) -> i32 {
                const INVALID_USAGE: i32 = 5;
                let in_time = |driver: &mut Driver| Part::Collectives.enter().and_then(|()| action(driver));
                if $with_driver(name, in_time) == 0 { 0 } else { INVALID_USAGE }
            }

            fn call(
                action: Action,
                [from, to]: [u64; 2],
                count: usize,
                [ty, operation]: [i32; 2],
                on: [Handle; 2],
            ) -> i32 {
                let call = Call { action, from, to, count, terms: Terms { ty, operation }, stream: on[1] };
                status(&format!("nccl {action:?}"), |driver| nccl::call(driver, on[0], call))
            }

            #[unsafe(no_mangle)]
            extern "C" fn ncclGetErrorString(_: i32) -> *const std::ffi::c_char {
                c"reported by the simulator".as_ptr()
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn ncclCommInitAll(handles: *mut Handle, size: i32, ordinals: *const i32) -> i32 {
                // SAFETY: the caller's contract.
                status("ncclCommInitAll", |driver| unsafe { nccl::init_all(driver, handles, size, ordinals) })
            }

            #[unsafe(no_mangle)]
            extern "C" fn ncclCommDestroy(own: Handle) -> i32 {
                status("ncclCommDestroy", |_| nccl::destroy(own))
            }

            #[unsafe(no_mangle)]
            extern "C" fn ncclGroupStart() -> i32 {
                status("ncclGroupStart", |_| nccl::group_start())
            }

            #[unsafe(no_mangle)]
            extern "C" fn ncclGroupEnd() -> i32 {
                status("ncclGroupEnd", nccl::group_end)
            }

            #[unsafe(no_mangle)]
            extern "C" fn ncclBroadcast(
                from: u64,
                to: u64,
                n: usize,
                ty: i32,
                root: i32,
                own: Handle,
                on: Handle,
            ) -> i32 {
                call(Action::Broadcast(root), [from, to], n, [ty, 0], [own, on])
            }

            #[unsafe(no_mangle)]
            extern "C" fn ncclReduce(
                from: u64,
                to: u64,
                n: usize,
                ty: i32,
                op: i32,
                root: i32,
                own: Handle,
                on: Handle,
            ) -> i32 {
                call(Action::Reduce(root), [from, to], n, [ty, op], [own, on])
            }

            #[unsafe(no_mangle)]
            extern "C" fn ncclAllReduce(
                from: u64,
                to: u64,
                n: usize,
                ty: i32,
                op: i32,
                own: Handle,
                on: Handle,
            ) -> i32 {
                call(Action::AllReduce, [from, to], n, [ty, op], [own, on])
            }

            #[unsafe(no_mangle)]
            extern "C" fn ncclReduceScatter(
                from: u64,
                to: u64,
                n: usize,
                ty: i32,
                op: i32,
                own: Handle,
                on: Handle,
            ) -> i32 {
                call(Action::ReduceScatter, [from, to], n, [ty, op], [own, on])
            }

            #[unsafe(no_mangle)]
            extern "C" fn ncclAllGather(from: u64, to: u64, n: usize, ty: i32, own: Handle, on: Handle) -> i32 {
                call(Action::AllGather, [from, to], n, [ty, 0], [own, on])
            }

            #[unsafe(no_mangle)]
            extern "C" fn ncclSend(from: u64, n: usize, ty: i32, peer: i32, own: Handle, on: Handle) -> i32 {
                call(Action::Send(peer), [from, 0], n, [ty, 0], [own, on])
            }

            #[unsafe(no_mangle)]
            extern "C" fn ncclRecv(to: u64, n: usize, ty: i32, peer: i32, own: Handle, on: Handle) -> i32 {
                call(Action::Receive(peer), [0, to], n, [ty, 0], [own, on])
            }
        }
    };
}

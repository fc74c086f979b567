//! Puts and gets as messages, where there is no window. The rank that holds the memory copies through pinned buffers.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, TryLockError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::{Access, object};
use crate::cluster::wire::{Reader, Writer};
use crate::cluster::{Cluster, Mover, Patience, Rank, Rows, Tag, Way, tags};
use crate::error::{Result, error, lock, or_fail, say};

/// Each access has tags of its own among these: for a put's data, a get's, and a put's receipt.
const TAG_SETS: u64 = 4096;
const MOST_OPEN: u64 = 256;
const BUSY_POLL: Duration = Duration::from_micros(40);
const LONG_WAIT: Duration = Duration::from_secs(10);

struct Task {
    mover: Mover,
    /// The number of this rank's access; none if it serves another's.
    own: Option<u64>,
    /// Of a put: its data has reached the device.
    receipt: Option<Tag>,
}

struct Tasks {
    open: Vec<Task>,
    started: u64,
}

static TASKS: Mutex<Tasks> = Mutex::new(Tasks { open: Vec::new(), started: 0 });
static SERVER: Mutex<Option<JoinHandle<()>>> = Mutex::new(None);
static IS_ENDING: AtomicBool = AtomicBool::new(false);

/// Every wait then serves other ranks, and so does a thread if MPI allows it. That also moves MPI's own puts and gets on.
pub fn start_service(cluster: &'static Cluster) -> Result<()> {
    if cluster.size == 1 {
        return Ok(());
    }
    cluster.service.get_or_init(|| serve);
    let mut server = lock(&SERVER);
    if server.is_some() || !cluster.has_threads {
        return Ok(());
    }
    IS_ENDING.store(false, Ordering::Relaxed);
    let work = || {
        let mut patience = Patience::for_news();
        while !IS_ENDING.load(Ordering::Relaxed) {
            // MPI does not say when it has moved a put or get on, but that takes it longer than finding nothing.
            let start = Instant::now();
            if or_fail(serve()) || start.elapsed() > BUSY_POLL { patience.renew() } else { _ = patience.pause() }
        }
    };
    *server = Some(std::thread::Builder::new().spawn(work).map_err(|cause| error!("cannot start a thread: {cause}"))?);
    Ok(())
}

/// Ends the thread. Waits go on serving.
pub fn end_service() {
    IS_ENDING.store(true, Ordering::Relaxed);
    lock(&SERVER).take().into_iter().for_each(|thread| _ = thread.join());
}

fn tags_of(number: u64, is_put: bool) -> (Tag, Option<Tag>) {
    let first = tags::FIRST_FREE + 3 * (number % TAG_SETS) as Tag;
    if is_put { (first, Some(first + 2)) } else { (first + 1, None) }
}

/// Moves every access on as far as it can go without waiting, and gives whether any went on.
fn serve() -> Result<bool> {
    let (mut tasks, Some(cluster)) = (
        match TASKS.try_lock() {
            Ok(tasks) => tasks,
            Err(TryLockError::Poisoned(tasks)) => tasks.into_inner(),
            Err(TryLockError::WouldBlock) => return Ok(false),
        },
        Cluster::running(),
    ) else {
        return Ok(false);
    };
    let mut has_moved = false;
    while let Some((rank, message)) = cluster.try_receive(None, tags::ACCESS)? {
        tasks.open.push(accept(cluster, rank, &message)?);
    }
    for mut task in std::mem::take(&mut tasks.open) {
        has_moved |= task.mover.advance()?;
        let (rank, is_done) = (task.mover.peer(), task.mover.is_done());
        let has_ended = match (task.receipt.filter(|_| is_done), task.own) {
            (Some(tag), Some(_)) => cluster.try_receive(Some(rank), tag)?.is_some(),
            (Some(tag), None) => cluster.send(&[], rank, tag).map(|()| true)?,
            (None, _) => is_done,
        };
        has_moved |= has_ended;
        tasks.open.extend((!has_ended).then_some(task));
    }
    Ok(has_moved)
}

fn accept(cluster: &'static Cluster, rank: Rank, message: &[u8]) -> Result<Task> {
    let [number, is_put, object, offset, bytes] = Reader(message).words()?;
    let (object, (tag, receipt)) = (object::numbered(object)?, tags_of(number, is_put != 0));
    let way = if is_put != 0 { Way::From(rank, tag) } else { Way::To(rank, tag) };
    // SAFETY: the other rank has checked the bounds, and ends its accesses before it lets the object go.
    let mover = unsafe { Mover::new(cluster, Some(object.target), Rows::run(object.address + offset, bytes), way) };
    Ok(Task { mover, own: None, receipt })
}

/// # Safety
/// The local bytes stay until the access has ended.
pub unsafe fn start(cluster: &'static Cluster, access: &Access, waits: bool) -> Result<()> {
    let Access { is_put, rank, offset, bytes, .. } = *access;
    let number = {
        let mut tasks = lock(&TASKS);
        tasks.started += 1;
        tasks.started
    };
    wait_until_none(cluster, |task| task.own.is_some_and(|own| own + MOST_OPEN <= number))?;
    let (tag, receipt) = tags_of(number, is_put);
    let way = if is_put { Way::To(rank, tag) } else { Way::From(rank, tag) };
    cluster.send(&Writer::of(&[number, is_put.into(), access.object.number, offset, bytes]).0, rank, tags::ACCESS)?;
    // SAFETY: the caller's contract.
    let mut mover = unsafe { Mover::new(cluster, Some(access.holder), Rows::run(access.local, bytes), way) };
    mover.advance()?;
    lock(&TASKS).open.push(Task { mover, own: Some(number), receipt });
    wait_until_none(cluster, |task| waits && task.own == Some(number) && !task.mover.is_done())
}

pub fn fence(cluster: &Cluster) -> Result<()> {
    let started = lock(&TASKS).started;
    wait_until_none(cluster, |task| task.own.is_some_and(|own| own <= started))
}

fn wait_until_none(cluster: &Cluster, is_awaited: impl Fn(&Task) -> bool) -> Result<()> {
    let mut warning_due = None;
    cluster.wait(Patience::for_data(), None, |_| {
        let Some(rank) = lock(&TASKS).open.iter().find(|task| is_awaited(task)).map(|task| task.mover.peer()) else {
            return Ok(Some(()));
        };
        let due = warning_due.get_or_insert_with(|| (!cluster.has_threads).then(|| Instant::now() + LONG_WAIT));
        if due.take_if(|due| Instant::now() > *due).is_some() {
            say(format_args!(
                "warning: rank {} is still waiting for rank {rank}, which serves puts and gets only within ompx routines; \
                 start MPI with MPI_THREAD_MULTIPLE, or wait in ompx_world_barrier",
                cluster.rank
            ));
        }
        Ok(None)
    })
}

//! The job's ranks, through the user's own MPI. Remote devices, global memory and collectives are built on this.

mod meeting;
mod mover;
mod mpi;
mod patience;
mod shim;
mod watchdog;
pub mod wire;

use std::ffi::{c_int, c_void};
use std::hash::{DefaultHasher, Hasher};
use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Once, OnceLock};

pub use meeting::{Purpose, Turn};
pub use mover::{Mover, Rows, Way};
pub use mpi::{Rank, Tag, Window};
pub use patience::Patience;

use crate::device::Kind;
use crate::error::{Result, bail, or_fail, say};
use crate::node::Node;
use crate::settings::Settings;
use crate::target::Target;
use crate::vendor_code::without_float_traps;
use mpi::{Mpi, State};

pub mod tags {
    use super::Tag;

    pub const FAREWELL: Tag = 0;
    /// From rank 0 to a rank that serves its devices.
    pub const COMMANDS: Tag = 1;
    /// The start of a put or get that has no window.
    pub const ACCESS: Tag = 2;
    pub const COLLECTIVE_CALL: Tag = 3;
    pub const COLLECTIVE_DATA: Tag = 4;
    /// The rest are for remote queues, or else for puts and gets.
    pub const FIRST_FREE: Tag = 16;
}

pub struct Cluster {
    pub mpi: Mpi,
    pub rank: Rank,
    pub size: Rank,
    /// For each rank, the lowest on its machine.
    machines: Vec<Rank>,
    ranks_per_node: Option<Rank>,
    /// The ranks of this machine that may use the same CPUs as this one.
    pub cpu_sharers: usize,
    /// Any thread may call MPI at any time.
    pub has_threads: bool,
    pub largest_tag: Tag,
    /// The kinds of GPU whose addresses MPI takes.
    known_kinds: Vec<Kind>,
    /// Rank 0 runs the program, and the others serve it.
    pub is_remote: bool,
    reports_counts: bool,
    process: u32,
    has_left: AtomicBool,
    /// Does what other ranks have asked for, and gives whether there was any.
    pub service: OnceLock<fn() -> Result<bool>>,
}

static CLUSTER: OnceLock<Result<Cluster>> = OnceLock::new();
static HAS_FAILED: AtomicBool = AtomicBool::new(false);

/// The runtime is about to end the program with a message. Gives the rank that it should name.
pub fn note_failure() -> Option<Rank> {
    HAS_FAILED.store(true, Ordering::SeqCst);
    watchdog::dismiss();
    Cluster::running().filter(|it| !it.is_remote || it.rank != 0).map(|cluster| cluster.rank)
}

impl Cluster {
    pub fn running() -> Option<&'static Cluster> {
        CLUSTER.get()?.as_ref().ok()
    }

    /// The first call joins the job, and waits for every rank to do so.
    pub fn get() -> Result<&'static Cluster> {
        static WATCH: Once = Once::new();
        unsafe extern "C" {
            fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
        }
        let cluster = Cluster::join()?;
        // The devices start first, so that their drivers' exit handlers come after ours.
        Node::get()?;
        // If a library's initialiser calls `on_exit`, the handler comes after MPI's destructors. That of `atexit`
        // comes with the library's own.
        // SAFETY: the handlers live as long as the process.
        WATCH.call_once(|| unsafe {
            _ = if cluster.is_remote { libc::atexit(at_any_exit) } else { on_exit(at_exit, std::ptr::null_mut()) };
        });
        Ok(cluster)
    }

    /// For use while the devices are being found.
    pub fn join() -> Result<&'static Cluster> {
        let start = || Cluster::start(&Settings::from_environment()?);
        CLUSTER.get_or_init(|| without_float_traps(start)).as_ref().map_err(Clone::clone)
    }

    fn start(settings: &Settings) -> Result<Cluster> {
        let ((shim, wrapper), mut facts) = (shim::load()?, shim::Facts::default());
        let mut mpi = Mpi::new(shim);
        // SAFETY: the facts are writable, and the hook lives as long as the process.
        mpi.call("start", |shim| unsafe { (shim.start)(&mut facts, at_finalize) })?;
        if facts.has_ended != 0 {
            bail!("MPI has been finalized");
        }
        let launched =
            ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"].iter().find_map(|name| std::env::var(name).ok()?.parse().ok());
        if let Some(launched @ 2u32..) = launched.filter(|_| facts.size == 1) {
            let wrapper = wrapper.display();
            bail!("the launcher started {launched} ranks, but `{wrapper}` belongs to another MPI; set OMPC_MPICC");
        }
        mpi.gate = (facts.has_threads == 0).then(Default::default);
        watchdog::start(facts.rank as Rank);
        let known = [(Kind::Cuda, facts.knows_cuda), (Kind::Hip, facts.knows_hip)].into_iter();
        let mut cluster = Cluster {
            mpi,
            rank: facts.rank as Rank,
            size: facts.size as Rank,
            machines: Vec::new(),
            ranks_per_node: settings.ranks_per_node,
            cpu_sharers: 1,
            has_threads: facts.has_threads != 0,
            largest_tag: facts.largest_tag,
            known_kinds: known.filter(|it| settings.gpu_aware_mpi.unwrap_or(it.1 != 0)).map(|it| it.0).collect(),
            is_remote: settings.remote,
            reports_counts: settings.mpi_counts,
            process: std::process::id(),
            has_left: AtomicBool::new(false),
            service: OnceLock::new(),
        };
        let modes = u64::from(settings.ranks_per_node.unwrap_or(0)) << 1 | u64::from(settings.remote);
        let own = [binary_hash(), modes, facts.node as u64, affinity_hash()];
        let all = cluster.exchange_words(Purpose::Start, own)?;
        let differs = |index: usize| all.iter().position(|other| other[index] != all[0][index]);
        if let Some(rank) = differs(0) {
            bail!("rank {rank} runs a different binary than rank 0");
        }
        if let Some(rank) = differs(1) {
            bail!(
                "rank {rank} has another OMPC_REMOTE or OMPC_RANKS_PER_NODE than rank 0; have the launcher pass them on"
            );
        }
        cluster.machines = all.iter().map(|other| other[2] as Rank).collect();
        cluster.cpu_sharers = all.iter().filter(|other| other[2..] == own[2..]).count();
        cluster.mpi.is_far =
            (0..cluster.size).map(|rank| cluster.node_of(rank) != cluster.node_of(cluster.rank)).collect();
        Ok(cluster)
    }

    pub fn machine_of(&self, rank: Rank) -> Rank {
        self.machines[rank as usize]
    }

    /// As collectives see it.
    pub fn node_of(&self, rank: Rank) -> Rank {
        self.ranks_per_node.map_or(self.machine_of(rank), |count| rank / count)
    }

    /// Whether MPI can be given the device's addresses. If so, it is made this thread's current one, as MPI needs.
    pub fn takes_memory_of(&self, target: &'static Target) -> Result<bool> {
        match self.known_kinds.contains(&target.device.description().kind) {
            true => {
                self.mpi.gpu.get_or_init(|| target);
                target.driver()?.native().map(|_| true)
            }
            false => Ok(target.is_cpu()),
        }
    }

    /// Waits for the other ranks to end too.
    fn leave(&'static self, state: State) -> Result<()> {
        if self.has_left.swap(true, Ordering::SeqCst) {
            return Ok(());
        }
        match self.is_remote {
            true => crate::remote::dismiss_servers(self)?,
            false => crate::global::end(self)?,
        }
        self.mpi.close(state);
        watchdog::dismiss();
        if self.reports_counts {
            let counts = &self.mpi.counts;
            let [sent, far, received, trips] =
                [&counts.sent, &counts.sent_off_node, &counts.received, &counts.round_trips]
                    .map(|count| count.load(Ordering::Relaxed));
            say(format_args!(
                "rank {}: sent {sent} bytes, {far} of them off its node; received {received}; round trips {trips}",
                self.rank
            ));
        }
        Ok(())
    }

    pub fn finish(&'static self) -> Result<()> {
        self.leave(State::Exiting).map(|()| self.mpi.finish())
    }
}

extern "C" fn at_finalize() {
    or_fail(Cluster::running().map_or(Ok(()), |cluster| cluster.leave(State::Finalized)));
}

/// With remote devices, rank 0's status is the program's own business.
extern "C" fn at_any_exit() {
    at_exit(0, std::ptr::null_mut());
}

/// A rank that fails does not finalize, and so the launcher ends the others.
extern "C" fn at_exit(status: c_int, _: *mut c_void) {
    let Some(cluster) = Cluster::running().filter(|it| it.process == std::process::id()) else { return };
    if !HAS_FAILED.load(Ordering::SeqCst) && status == 0 {
        Node::finish();
        or_fail(cluster.finish());
    }
}

fn binary_hash() -> u64 {
    let (mut hasher, mut buffer) = (DefaultHasher::new(), vec![0; 1 << 16]);
    if let Ok(mut file) = std::fs::File::open("/proc/self/exe") {
        while let Ok(length @ 1..) = file.read(&mut buffer) {
            hasher.write(&buffer[..length]);
        }
    }
    hasher.finish()
}

fn affinity_hash() -> u64 {
    let (status, mut hasher) = (std::fs::read_to_string("/proc/self/status").unwrap_or_default(), DefaultHasher::new());
    status.lines().filter(|line| line.starts_with("Cpus_allowed")).for_each(|line| hasher.write(line.as_bytes()));
    hasher.finish()
}

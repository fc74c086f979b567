//! A device together with all that the runtime keeps for it. No lock here is shared with another device.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use ompc_abi::device_kind;

use crate::deferred::{Event, Workers};
use crate::device::{Description, Device, Direction, Kind, Module};
use crate::error::{Result, bail, lock};
use crate::mapping::Table;
use crate::openacc::queues::Queues;
use crate::pool::{Block, Pool};
use crate::profile::Profile;
use crate::settings::Settings;
use crate::stream::{Lane, Stream};
use crate::variables::Variables;

pub struct Target {
    pub device: Box<dyn Device>,
    pub number: usize,
    /// The number of devices, which is also the host's number.
    pub device_count: usize,
    /// Every address maps to itself: on the host, and under unified shared memory.
    pub shares_host_memory: bool,
    pub settings: Settings,
    pub pool: Pool,
    pub lanes: AtomicUsize,
    pub idle_lanes: Mutex<Vec<Lane>>,
    /// By the address of their unit.
    pub modules: Mutex<BTreeMap<usize, Module>>,
    pub heap: OnceLock<Result<u64>>,
    pub stack: OnceLock<Result<()>>,
    /// What `omp_target_alloc` gave out.
    pub allocations: Mutex<BTreeMap<u64, Block>>,
    pub workers: Workers,
    pub queues: Queues,
    /// The host memory that `omp_alloc` has pinned: the end of each range, by its start.
    pub pinned: Mutex<BTreeMap<u64, u64>>,
    pub profile: Option<Mutex<Profile>>,
    data: Mutex<Data>,
    /// Of the process that started its driver.
    generation: usize,
}

/// The device data environment.
#[derive(Default)]
pub struct Data {
    pub table: Table,
    pub variables: Variables,
    /// Host memory that is being copied for a mapping's start or end.
    claims: Vec<(Range<u64>, Arc<Event>)>,
}

impl Data {
    pub fn has_no_claims(&mut self) -> bool {
        self.claims.retain(|(_, done)| !done.has_happened());
        self.claims.is_empty()
    }
}

impl Target {
    pub fn new(
        device: Box<dyn Device>,
        number: usize,
        device_count: usize,
        unified: bool,
        settings: &Settings,
    ) -> Target {
        let description = device.description();
        // The CPU device's idle memory is taken from the program itself, which cannot ask for it back.
        let share = if description.kind == Kind::Cpu { 8 * device_count.max(1) as u64 } else { 4 };
        Target {
            pool: Pool::new(if settings.pool { description.memory_bytes / share } else { 0 }),
            device,
            number,
            device_count,
            shares_host_memory: unified || number == device_count,
            settings: settings.clone(),
            lanes: AtomicUsize::new(0),
            idle_lanes: Mutex::default(),
            modules: Mutex::default(),
            heap: OnceLock::new(),
            stack: OnceLock::new(),
            allocations: Mutex::default(),
            workers: Workers::default(),
            queues: Queues::default(),
            pinned: Mutex::default(),
            profile: crate::profile::is_wanted().then(Mutex::default),
            data: Mutex::default(),
            generation: ompc_cpu_pool::generation(),
        }
    }

    pub fn is_host(&self) -> bool {
        self.number == self.device_count
    }

    pub fn kind_bit(&self) -> u32 {
        match self.device.description().kind {
            _ if self.is_host() => device_kind::HOST,
            Kind::Cpu => device_kind::CPU,
            Kind::Cuda => device_kind::NVIDIA,
            Kind::Hip => device_kind::AMD,
            Kind::OpenCl => device_kind::OPENCL,
        }
    }

    pub fn has_been_used(&self) -> bool {
        self.lanes.load(Ordering::Relaxed) != 0
    }

    /// Whether the host can use this device's addresses.
    pub fn is_cpu(&self) -> bool {
        self.device.description().kind == Kind::Cpu && !self.is_remote()
    }

    pub fn is_remote(&self) -> bool {
        self.device.description().rank.is_some()
    }

    /// The device, unless its driver has shut down or is a parent process's, when calling it would crash or hang.
    pub fn driver(&self) -> Result<&dyn Device> {
        if crate::shutdown::drivers_have_stopped() && !self.is_cpu() {
            bail!("the program is exiting, and the driver has shut down; use the device before main returns");
        }
        if self.generation != ompc_cpu_pool::generation() && !self.is_cpu() {
            bail!("a driver does not work in the child of a fork; fork before the first use of any device");
        }
        Ok(&*self.device)
    }

    /// Runs `action` with the data environment locked. Whatever it copies for the table it must also wait for,
    /// so that no other thread finds an item present before its value is.
    pub fn with_data<T>(
        &self,
        stream: &mut Stream,
        action: impl FnOnce(&mut Data, &mut Stream) -> Result<T>,
    ) -> Result<T> {
        let data = &mut *lock(&self.data);
        data.variables.catch_up(&mut data.table, stream)?;
        action(data, stream)
    }

    /// The same for a directive's items, which lie in `ranges`. Their large copies are made once the lock is free, so
    /// that other work goes on; a directive with items among those bytes waits for them.
    pub fn with_items<T>(
        &self,
        ranges: impl Iterator<Item = Range<u64>> + Clone,
        stream: &mut Stream,
        action: impl FnOnce(&mut Data, &mut Stream) -> Result<T>,
    ) -> Result<T> {
        self.with_postponed_copies(ranges, true, stream, action)
    }

    /// For `target update`, whose copies no other directive need wait for.
    pub fn with_items_unclaimed<T>(
        &self,
        ranges: impl Iterator<Item = Range<u64>> + Clone,
        stream: &mut Stream,
        action: impl FnOnce(&mut Data, &mut Stream) -> Result<T>,
    ) -> Result<T> {
        self.with_postponed_copies(ranges, false, stream, action)
    }

    fn with_postponed_copies<T>(
        &self,
        ranges: impl Iterator<Item = Range<u64>> + Clone,
        claims: bool,
        stream: &mut Stream,
        action: impl FnOnce(&mut Data, &mut Stream) -> Result<T>,
    ) -> Result<T> {
        let mut guard = lock(&self.data);
        loop {
            guard.claims.retain(|(_, done)| !done.has_happened());
            let is_needed = |claimed: &Range<u64>| {
                ranges.clone().any(|range| range.start < claimed.end && claimed.start < range.end)
            };
            let Some((_, done)) = guard.claims.iter().find(|(claimed, _)| is_needed(claimed)).cloned() else { break };
            drop(guard);
            done.wait();
            guard = lock(&self.data);
        }
        let data = &mut *guard;
        data.variables.catch_up(&mut data.table, stream)?;
        stream.start_postponing();
        let value = action(data, stream);
        let copies = stream.take_postponed();
        if copies.is_empty() {
            drop(guard);
            return stream.end_copies().and(value);
        }
        let done = Arc::new(Event::default());
        let claimed = copies.iter().map(|copy| copy.host_range()).chain(stream.landing_ranges());
        data.claims.extend(claimed.filter(|_| claims).map(|range| (range, done.clone())));
        drop(guard);
        // SAFETY: the program keeps an item's memory for the whole directive, and the stream keeps the device's.
        let copied =
            value.and_then(|value| copies.iter().try_for_each(|copy| unsafe { stream.copy(copy) }).map(|()| value));
        let only_uploads = copies.iter().all(|copy| copy.direction == Direction::ToDevice);
        let finished = copied.and_then(|value| {
            if only_uploads { stream.publish() } else { stream.synchronize() }?;
            stream.end_copies().map(|()| value)
        });
        // After a failure the data is not there, so whoever waits for it must not go on before the program ends.
        finished.inspect(|_| done.signal())
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_host() {
            return f.write_str("the host");
        }
        let Description { kind, rank, .. } = self.device.description();
        match rank {
            Some(rank) => write!(f, "device {} ({kind} on rank {rank})", self.number),
            None => write!(f, "device {} ({kind})", self.number),
        }
    }
}

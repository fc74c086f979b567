//! A device together with all that the runtime keeps for it. No lock here is shared with another device.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use crate::device::{Device, Kind, Module};
use crate::error::{Result, bail, lock};
use crate::mapping::Table;
use crate::pool::{Block, Pool};
use crate::settings::Settings;
use crate::stream::{Lane, Stream};
use crate::variables::Variables;

static DRIVERS_HAVE_STOPPED: AtomicBool = AtomicBool::new(false);

/// Call once the drivers have started. Exit handlers run in reverse, so theirs come right after this one, and
/// before any that the program registered earlier, such as the destructors of its static objects.
pub fn watch_for_exit() {
    extern "C" fn note_exit() {
        DRIVERS_HAVE_STOPPED.store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler only sets a flag.
    unsafe { libc::atexit(note_exit) };
}

pub struct Target {
    pub device: Box<dyn Device>,
    pub number: usize,
    /// The number of devices, which is also the host's number.
    pub device_count: usize,
    /// Every address maps to itself: on the host, and under unified shared memory.
    pub shares_host_memory: bool,
    pub settings: Settings,
    pub pool: Pool,
    pub idle_lanes: Mutex<Vec<Lane>>,
    /// By the address of their unit.
    pub modules: Mutex<BTreeMap<usize, Module>>,
    pub heap: OnceLock<Result<u64>>,
    pub stack: OnceLock<Result<()>>,
    /// What `omp_target_alloc` gave out.
    pub allocations: Mutex<BTreeMap<u64, Block>>,
    data: Mutex<Data>,
}

/// The device data environment.
#[derive(Default)]
pub struct Data {
    pub table: Table,
    pub variables: Variables,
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
            idle_lanes: Mutex::default(),
            modules: Mutex::default(),
            heap: OnceLock::new(),
            stack: OnceLock::new(),
            allocations: Mutex::default(),
            data: Mutex::default(),
        }
    }

    pub fn is_host(&self) -> bool {
        self.number == self.device_count
    }

    /// Whether the host can use this device's addresses.
    pub fn is_cpu(&self) -> bool {
        self.device.description().kind == Kind::Cpu
    }

    /// The device, unless its driver has shut down, when calling it would crash.
    pub fn driver(&self) -> Result<&dyn Device> {
        if DRIVERS_HAVE_STOPPED.load(Ordering::Relaxed) && !self.is_cpu() {
            bail!("the program is exiting, and the driver has shut down; use the device before main returns");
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
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_host() {
            return f.write_str("the host");
        }
        write!(f, "device {} ({})", self.number, self.device.description().kind)
    }
}

//! The process's devices, found on first use.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use ompc_abi::DEFAULT_DEVICE;

use crate::cluster::Cluster;
use crate::device::cpu::Cpu;
use crate::device::discover;
use crate::error::{Result, bail, say};
use crate::settings::{Offload, Settings};
use crate::target::Target;
use crate::vendor_code::without_float_traps;
use crate::{gomp, registry, remote, shutdown};

const INITIAL_DEVICE: i64 = -1;

pub struct Node {
    devices: Vec<Target>,
    pub host: Target,
    process: u32,
    has_finished: AtomicBool,
}

static NODE: OnceLock<Result<Node>> = OnceLock::new();

impl Node {
    pub fn get() -> Result<&'static Node> {
        NODE.get_or_init(|| without_float_traps(Node::start)).as_ref().map_err(Clone::clone)
    }

    fn start() -> Result<Node> {
        let mut settings = Settings::from_environment()?;
        if crate::watch::watcher().is_some() {
            if settings.remote {
                bail!(
                    "the sanitizer cannot follow other ranks' devices; unset OMPC_REMOTE, and set OMPC_DEVICES=cpu:N"
                );
            }
            settings.suit_sanitizer();
        }
        let unified = registry::requires_unified_memory();
        let found =
            if settings.remote { remote::devices(&settings, unified) } else { discover::devices(&settings, unified) }?;
        settings.trace &= !settings.remote || Cluster::join()?.rank == 0;
        shutdown::watch_drivers();
        let count = found.len();
        let numbered = found.into_iter().enumerate();
        let devices: Vec<_> = numbered.map(|(number, it)| Target::new(it, number, count, unified, &settings)).collect();
        if settings.trace {
            for target in &devices {
                let description = target.device.description();
                say(format_args!("{target} is {}, with {} MiB", description.name, description.memory_bytes >> 20));
            }
        }
        let host = Box::new(Cpu::new(discover::cpu_threads(&settings, 1)));
        let host = Target::new(host, count, count, unified, &settings);
        Ok(Node { devices, host, process: std::process::id(), has_finished: AtomicBool::new(false) })
    }

    /// A forked child has none of the threads that it would wait for.
    fn unfinished() -> Option<&'static Node> {
        let node = NODE.get()?.as_ref().ok()?;
        (node.process == std::process::id() && !node.has_finished.load(Ordering::SeqCst)).then_some(node)
    }

    /// Called as the program exits.
    pub fn end_deferred_work() {
        if let Some(node) = Node::unfinished().filter(|_| crate::error::begin_normal_exit()) {
            node.targets().for_each(|target| target.workers.drain());
        }
    }

    /// Does that, and writes the profile.
    pub fn finish() {
        Node::end_deferred_work();
        if let Some(node) = Node::unfinished().filter(|node| !node.has_finished.swap(true, Ordering::SeqCst)) {
            crate::profile::report(node.targets());
        }
    }

    /// The host comes last.
    pub fn targets(&self) -> impl Iterator<Item = &Target> + Clone {
        self.devices.iter().chain([&self.host])
    }

    /// Fails if a library that was loaded late requires what the running devices do not do.
    pub fn check_requirements() -> Result<()> {
        let Some(Ok(node)) = NODE.get() else { return Ok(()) };
        if registry::requires_unified_memory() && node.devices.iter().any(|target| !target.shares_host_memory) {
            bail!(
                "a library requires unified_shared_memory, but the devices started without it; require it in the main program too"
            );
        }
        Ok(())
    }

    pub fn target(&self, number: i64) -> Result<&Target> {
        let number = if number == DEFAULT_DEVICE { gomp::default_device().into() } else { number };
        let count = self.devices.len();
        if let Some(target) = usize::try_from(number).ok().and_then(|number| self.devices.get(number)) {
            return Ok(target);
        }
        if number == INITIAL_DEVICE || number == count as i64 || self.host.settings.offload == Offload::Disabled {
            return Ok(&self.host);
        }
        let devices = if count == 1 { "is 1 device".to_owned() } else { format!("are {count} devices") };
        bail!("device number {number} is out of range: there {devices}, and the host is number {count}")
    }
}

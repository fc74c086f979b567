//! Another rank's device, as rank 0 uses it.

use std::ffi::CStr;
use std::sync::Mutex;

use ompc_abi::launch::{Geometry, Request};
use ompc_abi::{Image, Kernel};
use ompc_cpu_pool::Pool;

use super::channel::{Address, Channel};
use super::protocol::{Command, Ending, Home};
use crate::cluster::wire::Reader;
use crate::cluster::{Cluster, Rows};
use crate::device::{Description, Device, Direction, Function, Launch, Module, Peer, Queue, Transfer, geometry_within};
use crate::error::{Result, lock};
use crate::foreign::Name;
use crate::registry;

pub struct Remote {
    cluster: &'static Cluster,
    address: Address,
    description: Description,
    /// Shapes launches as a CPU device's own does. It starts no thread.
    pool: Pool,
    /// For what belongs to no queue.
    control: Mutex<Channel>,
}

impl Remote {
    pub fn new(
        cluster: &'static Cluster,
        address: Address,
        description: Description,
        threads: usize,
    ) -> Result<Remote> {
        let control = Mutex::new(Channel::new(cluster, address)?);
        Ok(Remote { cluster, address, description, pool: Pool::new(threads), control })
    }

    fn ask<const N: usize>(&self, command: Command) -> Result<[u64; N]> {
        let mut control = lock(&self.control);
        control.push(command)?;
        Reader(&control.synchronize()?).words()
    }
}

fn channel(queue: Queue) -> std::sync::MutexGuard<'static, Channel> {
    // SAFETY: `new_queue` leaked it.
    lock(unsafe { &*(queue.0 as *const Mutex<Channel>) })
}

fn home_of(name: &CStr, kernel: &'static Kernel) -> Home<'static> {
    let unit = registry::kernel_named(name).map(|registered| std::ptr::from_ref(registered.unit));
    if let Some(unit) = unit.filter(|unit| super::file_at(unit.cast()) == super::executable()) {
        return Home::Executable((unit as usize - super::executable()) as u64);
    }
    let path = super::describe(std::ptr::from_ref(kernel).cast()).dli_fname;
    // SAFETY: the loader keeps the name as long as the kernel.
    Home::Library(unsafe { Name::new(path) }.get().map_or(&[], CStr::to_bytes))
}

impl Device for Remote {
    fn description(&self) -> &Description {
        &self.description
    }

    fn as_peer(&self) -> Result<Option<Peer>> {
        let Address { rank, index } = self.address;
        Ok(Some(Peer { kind: self.description.kind, ordinal: index as i32, context: 0, rank: Some(rank) }))
    }

    fn reaches(&self, peer: Peer) -> Result<bool> {
        Ok(peer.rank.is_some())
    }

    unsafe fn copy_from_peer(&self, queue: Queue, peer: Peer, transfer: &Transfer) -> Result<()> {
        let source = Address { rank: peer.rank.unwrap_or(self.address.rank), index: peer.ordinal as u64 };
        channel(queue).copy_from(source, Rows::destination(transfer), Rows::source(transfer))
    }

    fn allocate(&self, bytes: u64) -> Result<Option<u64>> {
        self.ask(Command::Allocate(bytes)).map(|[address]| Some(address).filter(|&address| address != 0))
    }

    unsafe fn free(&self, address: u64) -> Result<()> {
        let mut control = lock(&self.control);
        control.push(Command::Free(address)).and_then(|()| control.flush(Ending::Open))
    }

    fn new_queue(&self) -> Result<Queue> {
        Ok(Queue(Box::into_raw(Box::new(Mutex::new(Channel::new(self.cluster, self.address)?))) as usize))
    }

    unsafe fn copy(&self, queue: Queue, transfer: &Transfer) -> Result<()> {
        let (to, from) = (Rows::destination(transfer), Rows::source(transfer));
        // SAFETY: the caller's contract.
        unsafe {
            match transfer.direction {
                Direction::ToDevice => channel(queue).upload(to, from),
                Direction::ToHost => channel(queue).download(to, from),
                Direction::WithinDevice => channel(queue).copy_from(self.address, to, from),
            }
        }
    }

    unsafe fn fill(&self, queue: Queue, address: u64, value: u8, bytes: u64) -> Result<()> {
        channel(queue).push(Command::Fill { address, value, bytes })
    }

    /// The rank has the same images, and loads them when it is asked for a kernel.
    fn load(&self, _: &'static [Image]) -> Result<Module> {
        Ok(Module(0))
    }

    fn function(&self, _: Module, name: &CStr, kernel: &'static Kernel) -> Result<Function> {
        let [handle, threads] = self.ask(Command::Function(name.to_bytes(), home_of(name, kernel)))?;
        Ok(Function { handle: handle as usize, max_threads: threads as u32 })
    }

    fn reserve_stack(&self, bytes: u64) -> Result<()> {
        self.ask(Command::ReserveStack(bytes)).map(|[]| ())
    }

    fn geometry(&self, function: Function, flags: u32, request: &Request) -> Geometry {
        match &self.description.limits {
            Some(limits) => geometry_within(limits, function, flags, request),
            None => self.pool.geometry(flags, request),
        }
    }

    unsafe fn launch(&self, queue: Queue, function: Function, words: &[u64], geometry: &Geometry) -> Result<()> {
        let mut channel = channel(queue);
        channel.last_kernel = Some(function.handle);
        channel.push(Command::Launch(Box::new(Launch { function, geometry: *geometry, words: words.into() })))
    }

    fn fence(&self, queue: Queue) -> Result<bool> {
        channel(queue).flush(Ending::Fence).map(|()| true)
    }

    fn synchronize(&self, queue: Queue) -> Result<()> {
        channel(queue).synchronize().map(drop)
    }
}

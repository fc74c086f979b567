//! What the CUDA and HIP APIs have in common. `device` is always the calling thread's current one.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::exchange::{self, Flow};
use crate::stream::{Mark, Operation, Stream};
use crate::{
    Config, Counters, Fault, FaultKind, Kernel, Launch, Memory, Part, Result, Side, Transfer, fault, log, require,
};

/// Never reused, and unlike any other kind's. As a stream, zero is the device's default one.
pub type Handle = usize;

const FIRST_HANDLE: Handle = 0x51_0000;

/// The facts about one vendor's GPU.
pub struct Model {
    pub name: &'static str,
    pub memory_base: u64,
    pub max_threads: [u32; 3],
    pub max_blocks: [u32; 3],
    /// Threads of the whole grid, along one dimension.
    pub max_grid_threads: u64,
    pub max_shared_bytes: u32,
    pub max_stack_bytes: u64,
}

#[derive(Default)]
pub struct Module {
    pub kernels: Vec<Arc<dyn Kernel>>,
}

struct Device {
    default_stream: Handle,
    stack_bytes: u64,
    /// As on hardware, a device whose work failed stays failed.
    failure: Option<Fault>,
}

pub struct Driver {
    pub model: &'static Model,
    pub config: Config,
    pub memory: Memory,
    /// Of the launch that ran last.
    pub last_counters: Counters,
    devices: Vec<Device>,
    next_handle: Handle,
    streams: BTreeMap<Handle, Stream>,
    events: BTreeMap<Handle, Option<Mark>>,
    /// With their devices.
    modules: BTreeMap<Handle, (usize, Module)>,
    functions: BTreeMap<Handle, (Handle, Arc<dyn Kernel>)>,
    /// The end of each range of host memory that is pinned, by its start.
    pinned: BTreeMap<u64, u64>,
    allocations: u64,
    launches: u64,
    copies: u64,
}

fn bad_handle(kind: &str, handle: Handle) -> Fault {
    fault!(BadHandle, "{handle:#x} is not a live {kind}")
}

impl Driver {
    pub fn new(model: &'static Model, config: Config) -> Driver {
        let device = |index| Device { default_stream: FIRST_HANDLE + index, stack_bytes: 1024, failure: None };
        Driver {
            model,
            memory: Memory::new(model.memory_base, config.devices, config.memory_bytes, config.seed),
            last_counters: Counters::default(),
            devices: (0..config.devices).map(device).collect(),
            next_handle: FIRST_HANDLE + config.devices,
            streams: (0..config.devices).map(|index| (FIRST_HANDLE + index, Stream::new(index, false))).collect(),
            events: BTreeMap::new(),
            modules: BTreeMap::new(),
            functions: BTreeMap::new(),
            pinned: BTreeMap::new(),
            allocations: 0,
            launches: 0,
            copies: 0,
            config,
        }
    }

    pub fn new_handle(&mut self) -> Handle {
        self.next_handle += 1;
        self.next_handle
    }

    pub fn device(&self, ordinal: i32) -> Result<usize> {
        let device = usize::try_from(ordinal).ok().filter(|&device| device < self.devices.len());
        device.ok_or_else(|| fault!(InvalidDevice, "there is no device {ordinal}"))
    }

    fn check_health(&self, device: usize) -> Result<()> {
        self.devices[device].failure.clone().map_or(Ok(()), Err)
    }

    pub fn allocate(&mut self, device: usize, bytes: usize) -> Result<u64> {
        self.check_health(device)?;
        require!(bytes > 0, InvalidValue, "the size is zero");
        self.allocations += 1;
        let is_injected = self.config.injection.allocation.is_some_and(|first| self.allocations >= first);
        require!(!is_injected, OutOfMemory, "an injected failure");
        self.memory.allocate(device, bytes as u64)
    }

    pub fn pin(&mut self, address: u64, bytes: usize) -> Result<()> {
        let end = address.saturating_add(bytes as u64);
        require!(
            address != 0 && bytes > 0 && self.memory.owner(address).is_none(),
            InvalidValue,
            "{address:#x} is not host memory"
        );
        let is_apart = self.pinned.range(..end).next_back().is_none_or(|(_, &earlier)| earlier <= address);
        require!(is_apart, InvalidValue, "some of the memory at {address:#x} is pinned already");
        self.pinned.insert(address, end);
        Ok(())
    }

    /// The end of the pinned range that holds this address.
    fn pinned_until(&self, address: u64) -> Option<u64> {
        self.pinned.range(..=address).next_back().map(|(_, &end)| end).filter(|&end| address < end)
    }

    pub fn unpin(&mut self, address: u64) -> Result<()> {
        self.pinned.remove(&address).map(drop).ok_or_else(|| fault!(InvalidValue, "{address:#x} was not pinned"))
    }

    pub fn enable_peer_access(&mut self, device: usize, peer: usize, flags: u32) -> Result<()> {
        require!(flags == 0, InvalidValue, "the flags must be zero");
        require!(
            self.config.has_peer_access && peer != device,
            PeerAccess,
            "device {device} cannot reach device {peer}"
        );
        require!(self.memory.enable_peer(device, peer), PeerAlreadyEnabled, "it reaches device {peer} already");
        Ok(())
    }

    pub fn stack_bytes(&self, device: usize) -> usize {
        self.devices[device].stack_bytes as usize
    }

    pub fn set_stack_bytes(&mut self, device: usize, bytes: usize) -> Result<()> {
        require!(bytes as u64 <= self.model.max_stack_bytes, InvalidValue, "a stack of {bytes} bytes is too large");
        self.devices[device].stack_bytes = bytes as u64;
        Ok(())
    }

    pub fn add_module(&mut self, device: usize, module: Module) -> Handle {
        let handle = self.new_handle();
        self.modules.insert(handle, (device, module));
        handle
    }

    pub fn unload_module(&mut self, module: Handle) -> Result<()> {
        self.functions.retain(|_, (owner, _)| *owner != module);
        self.modules.remove(&module).map(drop).ok_or_else(|| bad_handle("module", module))
    }

    pub fn function(&mut self, module: Handle, name: &str) -> Result<Handle> {
        let (_, Module { kernels }) = self.modules.get(&module).ok_or_else(|| bad_handle("module", module))?;
        let kernel = kernels.iter().find(|kernel| kernel.name() == name).cloned();
        let kernel = kernel.ok_or_else(|| fault!(NotFound, "the module has no kernel `{name}`"))?;
        let handle = self.new_handle();
        self.functions.insert(handle, (module, kernel));
        Ok(handle)
    }

    pub fn kernel(&self, function: Handle) -> Result<&Arc<dyn Kernel>> {
        self.functions.get(&function).map(|(_, kernel)| kernel).ok_or_else(|| bad_handle("function", function))
    }

    pub fn create_stream(&mut self, device: usize, is_blocking: bool) -> Handle {
        let handle = self.new_handle();
        self.streams.insert(handle, Stream::new(device, is_blocking));
        handle
    }

    /// Its work still runs if something waits for it.
    pub fn destroy_stream(&mut self, device: usize, stream: Handle) -> Result<()> {
        require!(stream != 0, BadHandle, "the default stream cannot be destroyed");
        self.end_of(device, stream)?;
        self.streams.entry(stream).and_modify(|stream| stream.is_destroyed = true);
        Ok(())
    }

    fn end_of(&self, device: usize, stream: Handle) -> Result<Mark> {
        let handle = if stream == 0 { self.devices[device].default_stream } else { stream };
        let found = self
            .streams
            .get(&handle)
            .filter(|found| !found.is_destroyed)
            .ok_or_else(|| bad_handle("stream", stream))?;
        require!(
            found.device == device,
            BadHandle,
            "the stream is device {}'s, but device {device} is current",
            found.device
        );
        Ok(Mark { stream: handle, operations: found.finished + found.pending.len() as u64 })
    }

    fn enqueue(&mut self, device: usize, stream: Handle, operation: Operation) -> Result<()> {
        self.check_health(device)?;
        let (handle, default) = (self.end_of(device, stream)?.stream, self.devices[device].default_stream);
        let is_blocking = self.streams[&handle].is_blocking;
        let ordered_with = |&(&other, it): &(&Handle, &Stream)| {
            !it.pending.is_empty()
                && if handle == default {
                    it.device == device && it.is_blocking
                } else {
                    is_blocking && other == default
                }
        };
        let wait = |(&stream, it): (&Handle, &Stream)| {
            Operation::Wait(Mark { stream, operations: it.finished + it.pending.len() as u64 })
        };
        let waits: Vec<_> = self.streams.iter().filter(ordered_with).map(wait).collect();
        self.streams.entry(handle).and_modify(|stream| stream.pending.extend(waits.into_iter().chain([operation])));
        Ok(())
    }

    /// # Safety
    /// The host's side stays valid until the copy has been waited for.
    pub unsafe fn copy(&mut self, device: usize, stream: Handle, transfer: Transfer) -> Result<()> {
        if transfer.bytes == 0 || transfer.rows == 0 {
            return self.end_of(device, stream).map(drop);
        }
        transfer.check(&mut self.memory)?;
        for ((_, start), pitch) in [(transfer.to, transfer.to_pitch), (transfer.from, transfer.from_pitch)] {
            let fits = self.pinned_until(start).is_none_or(|end| transfer.extent(pitch) as u64 <= end - start);
            require!(fits, InvalidValue, "the copy runs past the end of the pinned memory at {start:#x}");
        }
        let owners = [transfer.to, transfer.from].map(|(_, address)| self.memory.owner(address));
        let is_ours = owners.contains(&Some(device)) || owners == [None; 2];
        require!(is_ours, InvalidValue, "the copy is of another device's memory, and device {device} is current");
        self.enqueue(device, stream, Operation::Copy(transfer))
    }

    pub fn fill(&mut self, device: usize, stream: Handle, address: u64, value: u8, bytes: usize) -> Result<()> {
        self.memory.bytes(device, address, bytes, true).map_err(|cause| fault!(InvalidValue, "{}", cause.text))?;
        self.enqueue(device, stream, Operation::Fill { address, value, bytes })
    }

    /// Reads a launch's arguments in either of the APIs' two forms. `end` is the vendor's mark for the end of `extra`.
    ///
    /// # Safety
    /// Each pointer is null, or what `cuLaunchKernel` takes.
    pub unsafe fn read_arguments(
        &self,
        function: Handle,
        each: *const *const u8,
        extra: *const usize,
        end: usize,
    ) -> Result<Vec<u8>> {
        const BUFFER_POINTER: usize = 1;
        const BUFFER_SIZE: usize = 2;
        require!(each.is_null() || extra.is_null(), InvalidValue, "the arguments are given in both forms");
        let mut arguments = Vec::new();
        // SAFETY: the caller's contract.
        unsafe {
            for (index, &(offset, size)) in
                self.kernel(function)?.parameters().iter().enumerate().filter(|_| !each.is_null())
            {
                arguments.resize(offset, 0);
                arguments.extend_from_slice(std::slice::from_raw_parts(*each.add(index), size));
            }
            let (mut buffer, mut size, mut option) = (0, 0, extra);
            while !option.is_null() && *option != end {
                match *option {
                    BUFFER_POINTER => buffer = *option.add(1),
                    BUFFER_SIZE => size = *(*option.add(1) as *const usize),
                    other => return Err(fault!(InvalidValue, "{other} is not an option of `extra`")),
                }
                option = option.add(2);
            }
            if buffer != 0 {
                arguments.extend_from_slice(std::slice::from_raw_parts(buffer as *const u8, size));
            }
        }
        Ok(arguments)
    }

    pub fn launch(
        &mut self,
        device: usize,
        stream: Handle,
        function: Handle,
        [blocks, threads]: [[u32; 3]; 2],
        dynamic_shared_bytes: u32,
        arguments: Vec<u8>,
    ) -> Result<()> {
        let kernel = self.kernel(function)?.clone();
        let owner = self.modules[&self.functions[&function].0].0;
        require!(
            owner == device,
            BadHandle,
            "`{}` was loaded on device {owner}, but device {device} is current",
            kernel.name()
        );
        let Config { seed, checks_races, .. } = self.config;
        let stack_bytes = self.devices[device].stack_bytes;
        let launch = Launch {
            kernel,
            device,
            blocks,
            threads,
            dynamic_shared_bytes,
            arguments,
            stack_bytes,
            seed,
            checks_races,
        };
        self.check_limits(&launch).map_err(|fault| fault.within(format_args!("kernel {}", launch.kernel.name())))?;
        self.enqueue(device, stream, Operation::Launch(launch))
    }

    fn check_limits(&self, launch: &Launch) -> Result<()> {
        let (Launch { kernel, blocks, threads, .. }, model) = (launch, self.model);
        let fits = |axis: usize| {
            (1..=model.max_blocks[axis]).contains(&blocks[axis])
                && (1..=model.max_threads[axis]).contains(&threads[axis])
                && u64::from(blocks[axis]) * u64::from(threads[axis]) <= model.max_grid_threads
        };
        let most = kernel.max_threads();
        require!(
            (0..3).all(fits),
            LaunchLimits,
            "{blocks:?} blocks of {threads:?} threads are beyond the device's limits"
        );
        require!(
            launch.thread_count() <= most,
            LaunchLimits,
            "{threads:?} threads are beyond the kernel's limit of {most}"
        );
        let shared = launch.shared_bytes();
        require!(
            shared <= model.max_shared_bytes,
            LaunchLimits,
            "{shared} bytes of shared memory are beyond the device's limit"
        );
        let (expected, given) =
            (kernel.parameters().last().map_or(0, |(offset, size)| offset + size), launch.arguments.len());
        require!(given == expected, InvalidValue, "it takes {expected} bytes of arguments, but gets {given}");
        Ok(())
    }

    /// Work that these streams, each with its device, do together once they have all come to it.
    pub(crate) fn exchange(&mut self, streams: &[(usize, Handle)], flows: Vec<Flow>) -> Result<()> {
        let Some((&(device, leader), others)) = streams.split_first() else { return Ok(()) };
        for &(other, stream) in others {
            self.enqueue(device, leader, Operation::Wait(self.end_of(other, stream)?))?;
        }
        self.enqueue(device, leader, Operation::Exchange(flows))?;
        let done = self.end_of(device, leader)?;
        others.iter().try_for_each(|&(other, stream)| self.enqueue(other, stream, Operation::Wait(done)))
    }

    pub fn create_event(&mut self) -> Handle {
        let handle = self.new_handle();
        self.events.insert(handle, None);
        handle
    }

    fn event(&mut self, event: Handle) -> Result<&mut Option<Mark>> {
        self.events.get_mut(&event).ok_or_else(|| bad_handle("event", event))
    }

    pub fn destroy_event(&mut self, event: Handle) -> Result<()> {
        self.events.remove(&event).map(drop).ok_or_else(|| bad_handle("event", event))
    }

    pub fn record_event(&mut self, device: usize, event: Handle, stream: Handle) -> Result<()> {
        *self.event(event)? = Some(self.end_of(device, stream)?);
        Ok(())
    }

    pub fn wait_for_event(&mut self, device: usize, stream: Handle, event: Handle) -> Result<()> {
        self.event(event)?.map_or(Ok(()), |mark| self.enqueue(device, stream, Operation::Wait(mark)))
    }

    pub fn synchronize_event(&mut self, event: Handle) -> Result<()> {
        self.event(event)?.map_or(Ok(()), |mark| self.run_until(mark))
    }

    /// Says "not ready" and does one operation, so that polling makes progress, but no sooner than it must.
    pub fn query_event(&mut self, event: Handle) -> Result<()> {
        let Some(mark) = *self.event(event)? else { return Ok(()) };
        let finished = self.streams[&mark.stream].finished;
        self.run_until(Mark { operations: mark.operations.min(finished + 1), ..mark })?;
        require!(finished >= mark.operations, NotReady, "the event has not happened");
        Ok(())
    }

    pub fn synchronize_stream(&mut self, device: usize, stream: Handle) -> Result<()> {
        self.run_until(self.end_of(device, stream)?)
    }

    pub fn synchronize_device(&mut self, device: usize) -> Result<()> {
        let streams = self.streams.iter().rev().filter(|(_, stream)| stream.device == device);
        let ends: Vec<Mark> = streams.map(|(&stream, _)| Mark { stream, operations: u64::MAX }).collect();
        ends.into_iter().try_for_each(|end| self.run_until(end))
    }

    fn run_until(&mut self, mark: Mark) -> Result<()> {
        let device = self.streams[&mark.stream].device;
        loop {
            self.check_health(device)?;
            let stream = self.streams.get_mut(&mark.stream).filter(|stream| stream.finished < mark.operations);
            let Some(operation) = stream.and_then(|stream| stream.pending.pop_front()) else { return Ok(()) };
            self.devices[device].failure = self.perform(device, operation).err();
            self.streams.entry(mark.stream).and_modify(|stream| stream.finished += 1);
        }
    }

    fn perform(&mut self, device: usize, operation: Operation) -> Result<()> {
        match operation {
            Operation::Wait(mark) => self.run_until(mark),
            Operation::Exchange(flows) => {
                exchange::perform(&flows, &mut self.memory)?;
                self.report(format_args!("nccl flows={}", flows.len()))
            }
            Operation::Fill { address, value, bytes } => {
                self.memory.bytes(device, address, bytes, true).map(|it| it.fill(value))
            }
            Operation::Copy(transfer) => {
                self.copies += 1;
                require!(self.config.injection.copy != Some(self.copies), Failed, "an injected failure of a copy");
                // SAFETY: the contract of `copy`.
                unsafe { transfer.perform(&mut self.memory) }?;
                let name = |(side, address)| {
                    self.memory
                        .owner(address)
                        .filter(|_| side == Side::Device)
                        .map_or("host".into(), |it| it.to_string())
                };
                let is_pinned = |(_, address): (Side, u64)| self.pinned_until(address).is_some();
                self.report(format_args!(
                    "copy from={} to={} pinned={} bytes={}",
                    name(transfer.from),
                    name(transfer.to),
                    u8::from(is_pinned(transfer.from) || is_pinned(transfer.to)),
                    transfer.bytes * transfer.rows
                ))
            }
            Operation::Launch(mut launch) => {
                self.launches += 1;
                launch.seed = launch.seed.wrapping_mul(1 << 32).wrapping_add(self.launches);
                let name = launch.kernel.name();
                require!(
                    self.config.injection.launch != Some(self.launches),
                    Failed,
                    "an injected failure of kernel {name}"
                );
                let counters = launch.kernel.run(&launch, &mut self.memory);
                self.last_counters =
                    counters.map_err(|fault| fault.within(format_args!("device {device}, kernel {name}")))?;
                let (blocks, threads) = (launch.blocks.map(u64::from).iter().product::<u64>(), launch.thread_count());
                self.report(format_args!(
                    "launch device={device} kernel={name} blocks={blocks} threads={threads} {}",
                    self.last_counters
                ))
            }
        }
    }

    pub fn begin_call(&self, call: &str) -> Result<()> {
        Part::Driver.enter()?;
        log::write(self.config.calls.as_deref(), self.model.name, format_args!("call {call}"))
    }

    fn report(&self, line: std::fmt::Arguments) -> Result<()> {
        log::write(self.config.counters.as_deref(), self.model.name, line)
    }
}

impl Model {
    /// Explains a fault on stderr, unless it is one that a correct program meets and handles.
    pub fn complain(&self, call: &str, fault: &Fault) {
        if !matches!(fault.kind, FaultKind::NotReady | FaultKind::OutOfMemory | FaultKind::PeerAlreadyEnabled) {
            _ = log::write(Some("1"), self.name, format_args!("{call}: {}", fault.text));
        }
    }
}

/// The C APIs' outputs are `Option<&mut T>`, which is a pointer that may be null.
pub fn give<T>(output: Option<&mut T>, value: T) -> Result<()> {
    *output.ok_or_else(|| fault!(InvalidValue, "an output pointer is null"))? = value;
    Ok(())
}

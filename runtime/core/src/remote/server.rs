//! A rank that serves its devices, with a thread for each of rank 0's queues.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::Thread;
use std::time::{Duration, Instant};

use ompc_abi::Unit;

use super::protocol::{Command, ENDINGS, Ending, Home};
use crate::cluster::wire::{Reader, Writer};
use crate::cluster::{Cluster, Mover, Patience, Rows, Tag, Way, tags};
use crate::deferred::Event;
use crate::device::{Direction, Function};
use crate::error::{Error, Result, error, or_fail};
use crate::foreign::Place;
use crate::node::Node;
use crate::route::Route;
use crate::stream::Stream;
use crate::target::Target;
use crate::{launch, registry};

/// The CPU device runs a team on the thread that launches it, so this has as much as its other threads.
const STACK_BYTES: usize = 64 << 20;

const SHORT_BATCH: Duration = Duration::from_micros(40);
const LONGEST_PAUSE: Duration = Duration::from_millis(4);

/// The batches that CPU devices have yet to finish.
static ON_CPUS: AtomicUsize = AtomicUsize::new(0);

struct Batch {
    commands: Vec<u8>,
    ending: Ending,
    /// The fences of the device that came before it.
    after: Vec<Arc<Event>>,
    done: Arc<Event>,
}

/// Returns when rank 0 sends an empty message.
pub fn serve(cluster: &'static Cluster) -> Result<()> {
    let mut queues: BTreeMap<Tag, Sender<Batch>> = BTreeMap::new();
    let mut fences: Vec<(u64, Arc<Event>)> = Vec::new();
    loop {
        let message = next_message(cluster)?;
        if message.is_empty() {
            return Ok(());
        }
        let mut reader = Reader(&message);
        let [device, tag, ending] = reader.words()?;
        let queue = match queues.entry(tag as Tag) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => slot.insert(start_worker(cluster, Node::get()?.target(device as i64)?, tag as Tag)?),
        };
        fences.retain(|(_, done)| !done.has_happened());
        let after = fences.iter().filter(|fence| fence.0 == device).map(|fence| fence.1.clone()).collect();
        let (ending, done) = (ENDINGS[ending as usize % ENDINGS.len()], Arc::new(Event::default()));
        fences.extend((ending == Ending::Fence).then(|| (device, done.clone())));
        let batch = Batch { commands: reader.0.to_vec(), ending, after, done };
        ON_CPUS.fetch_add(Node::get()?.target(device as i64)?.is_cpu().into(), Ordering::Relaxed);
        queue.send(batch).map_err(|_| error!("the thread of a queue has ended"))?;
    }
}

/// While a CPU device works, this polls rarely, and the end of that work wakes it.
fn next_message(cluster: &Cluster) -> Result<Vec<u8>> {
    let start = Instant::now();
    cluster.wait(Patience::for_commands(), Some(0), |patience| {
        let message = cluster.try_receive(Some(0), tags::COMMANDS)?.map(|(_, message)| message);
        if message.is_none() && ON_CPUS.load(Ordering::Relaxed) > 0 && start.elapsed() > SHORT_BATCH {
            std::thread::park_timeout((start.elapsed() * 4).min(LONGEST_PAUSE));
            patience.renew();
        }
        Ok(message)
    })
}

fn start_worker(cluster: &'static Cluster, target: &'static Target, tag: Tag) -> Result<Sender<Batch>> {
    let ((sender, batches), listener) = (channel(), std::thread::current());
    let work = move || {
        let stream = or_fail(Stream::open(target, Place::named(c"a remote queue")));
        or_fail(
            Worker { cluster, tag, stream, results: Vec::new(), reads: Vec::new(), failure: None }
                .run(batches, &listener),
        );
    };
    let started = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work);
    started.map(|_| sender).map_err(|cause| error!("cannot start a thread: {cause}"))
}

struct Worker {
    cluster: &'static Cluster,
    tag: Tag,
    stream: Stream<'static>,
    /// These three are for the next reply.
    results: Vec<u64>,
    reads: Vec<Vec<u8>>,
    failure: Option<Error>,
}

impl Worker {
    fn run(mut self, batches: Receiver<Batch>, listener: &Thread) -> Result<()> {
        for batch in batches {
            batch.after.iter().for_each(|fence| fence.wait());
            let mut commands = Reader(&batch.commands);
            while !commands.0.is_empty() {
                let command = Command::read(&mut commands)?;
                // Another rank is at the other end of these, whatever has failed here.
                if self.failure.is_none() || matches!(command, Command::Send(..) | Command::Receive(..)) {
                    // SAFETY: rank 0 has kept the contracts of `Device`, and the batch outlives the wait below.
                    let outcome = unsafe { self.execute(command) };
                    self.note(outcome);
                }
            }
            let outcome = self.stream.synchronize();
            self.note(outcome);
            batch.done.signal();
            if batch.ending == Ending::Reply {
                let mut reply = Writer::default();
                reply.bytes(self.failure.take().map_or(String::new(), |failure| failure.0).as_bytes());
                self.reads.drain(..).for_each(|data| _ = reply.bytes(&data));
                self.cluster.send(&reply.words(&std::mem::take(&mut self.results)).0, 0, self.tag)?;
            }
            if self.stream.target.is_cpu() && ON_CPUS.fetch_sub(1, Ordering::Relaxed) == 1 {
                listener.unpark();
            }
        }
        Ok(())
    }

    fn note(&mut self, outcome: Result<()>) {
        self.failure = self.failure.take().or(outcome.err());
    }

    unsafe fn execute(&mut self, command: Command) -> Result<()> {
        let (target, stream) = (self.stream.target, &mut self.stream);
        let device = target.driver()?;
        // SAFETY: the caller's contract. A read's buffer stays where it is until the reply.
        unsafe {
            match command {
                Command::Allocate(bytes) => self.results.push(device.allocate(bytes)?.unwrap_or(0)),
                Command::Free(address) => device.free(address)?,
                Command::Function(name, home) => {
                    let function = function(target, name, home)?;
                    self.results.extend([function.handle as u64, function.max_threads.into()]);
                }
                Command::ReserveStack(bytes) => device.reserve_stack(bytes)?,
                Command::Fill { address, value, bytes } => stream.fill(address, value, bytes)?,
                Command::Write(to, data) => {
                    stream.copy(&to.packed_at(data.as_ptr() as u64).copy_to(to, Direction::ToDevice))?;
                }
                Command::Read(from) => {
                    let mut data = vec![0u8; from.total() as usize];
                    let to = from.packed_at(data.as_mut_ptr() as u64);
                    self.reads.push(data);
                    stream.copy(&from.copy_to(to, Direction::ToHost))?;
                }
                Command::Receive(rows, rank, tag) => self.transfer(rows, Way::From(rank, tag))?,
                Command::Send(rows, rank, tag) => self.transfer(rows, Way::To(rank, tag))?,
                Command::Copy { to, from, source } => {
                    stream.synchronize()?;
                    let route = Route { place: stream.place, to: target, from: Node::get()?.target(source as i64)? };
                    route.copy(&[from.copy_to(to, Direction::WithinDevice)])?;
                }
                Command::Launch(it) => device.launch(stream.queue(), it.function, &it.words, &it.geometry)?,
            }
        }
        Ok(())
    }

    unsafe fn transfer(&mut self, rows: Rows, way: Way) -> Result<()> {
        let earlier = self.stream.synchronize();
        // SAFETY: the caller's contract.
        earlier.and(unsafe { Mover::new(self.cluster, Some(self.stream.target), rows, way) }.finish())
    }
}

fn function(target: &Target, name: &[u8], home: Home) -> Result<Function> {
    let name = CString::new(name).unwrap_or_default();
    if let Some(registered) = registry::kernel_named(&name) {
        return launch::function(registered, target);
    }
    let file = match home {
        Home::Library(path) => {
            // SAFETY: rank 0 has opened the same file, whose initialisers register its kernels. It stays open.
            std::mem::forget(unsafe { libloading::Library::new(OsStr::from_bytes(path)) });
            String::from_utf8_lossy(path)
        }
        Home::Executable(unit) => {
            // SAFETY: rank 0 has a unit there, and every rank runs the same executable.
            unsafe { registry::register(&*((super::executable() + unit as usize) as *const Unit)) }?;
            "the program".into()
        }
    };
    let registered = registry::kernel_named(&name)
        .ok_or_else(|| error!("it does not have this region's kernel; is `{file}` the same file there?"))?;
    launch::function(registered, target)
}

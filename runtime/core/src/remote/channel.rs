//! Rank 0's end of one remote queue.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};

use super::protocol::{Command, Ending, INLINE_BYTES};
use crate::cluster::wire::{Reader, Writer};
use crate::cluster::{Cluster, Mover, Patience, Rank, Rows, Tag, Way, tags};
use crate::device::Direction;
use crate::error::{Error, Result, bail};

/// A longer batch is sent, so that the device has work while the next is made.
const BATCH_BYTES: usize = 64 << 10;
/// Bounds a reply.
const MOST_SMALL_READS: usize = 1024;

/// A device, as its rank and its number there.
#[derive(Clone, Copy, PartialEq)]
pub struct Address {
    pub rank: Rank,
    pub index: u64,
}

pub struct Channel {
    cluster: &'static Cluster,
    device: Address,
    tag: Tag,
    batch: Writer,
    /// Whether commands have been given since the last reply.
    is_busy: bool,
    /// The latest since the last reply, and how long a reply last took after each.
    pub last_kernel: Option<usize>,
    waits: HashMap<usize, Duration>,
    /// The large data of the batch's commands.
    movers: Vec<Mover>,
    /// Where the next reply's data goes.
    reads: Vec<Rows>,
    /// Queues on other ranks that send to this one.
    sources: Vec<Channel>,
}

impl Channel {
    pub fn new(cluster: &'static Cluster, device: Address) -> Result<Channel> {
        static NEXT_TAG: AtomicI32 = AtomicI32::new(tags::FIRST_FREE);
        let tag = NEXT_TAG.fetch_add(1, Ordering::Relaxed);
        if tag > cluster.largest_tag {
            bail!("MPI has no tag left for another queue");
        }
        let (batch, movers, reads, sources) = Default::default();
        Ok(Channel {
            cluster,
            device,
            tag,
            batch,
            is_busy: false,
            last_kernel: None,
            waits: HashMap::new(),
            movers,
            reads,
            sources,
        })
    }

    pub fn push(&mut self, command: Command) -> Result<()> {
        command.write(&mut self.batch);
        self.is_busy = true;
        if self.batch.0.len() > BATCH_BYTES { self.flush(Ending::Open) } else { Ok(()) }
    }

    /// # Safety
    /// `host` stays readable until the queue is flushed.
    pub unsafe fn upload(&mut self, device: Rows, host: Rows) -> Result<()> {
        if host.total() <= INLINE_BYTES {
            let mut data = vec![0u8; host.total() as usize];
            // SAFETY: the caller's contract, and `data` has room.
            unsafe { host.copy_to(host.packed_at(data.as_mut_ptr() as u64), Direction::ToHost).copy_on_host() };
            return self.push(Command::Write(device, &data));
        }
        // SAFETY: the caller's contract.
        self.movers.push(unsafe { Mover::new(self.cluster, None, host, Way::To(self.device.rank, self.tag)) });
        self.push(Command::Receive(device, 0, self.tag))
    }

    /// # Safety
    /// `host` stays writable until the queue is synchronised.
    pub unsafe fn download(&mut self, host: Rows, device: Rows) -> Result<()> {
        if host.total() > INLINE_BYTES {
            // SAFETY: the caller's contract.
            self.movers.push(unsafe { Mover::new(self.cluster, None, host, Way::From(self.device.rank, self.tag)) });
            return self.push(Command::Send(device, 0, self.tag));
        }
        self.reads.push(host);
        self.push(Command::Read(device))?;
        if self.reads.len() < MOST_SMALL_READS { Ok(()) } else { self.synchronize().map(drop) }
    }

    /// The data goes from the one rank to the other.
    pub fn copy_from(&mut self, source: Address, to: Rows, from: Rows) -> Result<()> {
        if source.rank == self.device.rank {
            return self.push(Command::Copy { to, from, source: source.index });
        }
        let known = self.sources.iter().position(|channel| channel.device == source);
        let index = known.unwrap_or(self.sources.len());
        if known.is_none() {
            self.sources.push(Channel::new(self.cluster, source)?);
        }
        self.sources[index].push(Command::Send(from, self.device.rank, self.tag))?;
        self.push(Command::Receive(to, source.rank, self.tag))
    }

    pub fn flush(&mut self, ending: Ending) -> Result<()> {
        for source in self.sources.iter_mut().filter(|source| source.is_busy) {
            source.flush(if ending == Ending::Reply { Ending::Reply } else { Ending::Open })?;
        }
        let mut message = Writer::of(&[self.device.index, self.tag as u64, ending as u64]);
        message.0.append(&mut self.batch.0);
        self.cluster.send(&message.0, self.device.rank, tags::COMMANDS)?;
        self.movers.drain(..).try_for_each(Mover::finish)
    }

    /// Gives the results of the commands that have any.
    pub fn synchronize(&mut self) -> Result<Vec<u8>> {
        if !self.is_busy {
            return Ok(Vec::new());
        }
        self.flush(Ending::Reply)?;
        self.cluster.mpi.counts.round_trips.fetch_add(1, Ordering::Relaxed);
        let busy = self.sources.iter_mut().filter(|source| source.is_busy);
        let sent: Vec<Result<_>> = busy.map(Channel::take_reply).collect();
        let results = self.take_reply();
        sent.into_iter().try_for_each(|reply| reply.map(drop)).and(results)
    }

    fn take_reply(&mut self) -> Result<Vec<u8>> {
        let (cluster, rank, kernel, start) = (self.cluster, self.device.rank, self.last_kernel.take(), Instant::now());
        let usual = kernel.and_then(|kernel| self.waits.get(&kernel).copied()).unwrap_or_default();
        let (_, reply) =
            cluster.wait(Patience::expecting(usual), Some(rank), |_| cluster.try_receive(Some(rank), self.tag))?;
        self.waits.extend(kernel.map(|kernel| (kernel, start.elapsed())));
        let reads = std::mem::take(&mut self.reads);
        self.is_busy = false;
        let mut reply = Reader(&reply);
        let failure = reply.text()?;
        if !failure.is_empty() {
            return Err(Error(format!("rank {}: {failure}", self.device.rank)));
        }
        for host in reads {
            let data = reply.bytes()?;
            if data.len() as u64 != host.total() {
                bail!("rank {} sent {} bytes for {}", self.device.rank, data.len(), host.total());
            }
            // SAFETY: the contract of `download`.
            unsafe { host.packed_at(data.as_ptr() as u64).copy_to(host, Direction::ToHost).copy_on_host() };
        }
        Ok(reply.0.to_vec())
    }
}

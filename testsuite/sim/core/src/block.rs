//! The block that is running, and the checked way in which its threads reach memory.

use std::fmt;

use crate::race::{Detector, Effect, Race};
use crate::{Launch, Memory, Result, fault, require};

const SECTOR_BYTES: u64 = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub warp_instructions: u64,
    /// The 32-byte sectors of global memory that each warp instruction touched, summed.
    pub sectors_read: u64,
    pub sectors_written: u64,
    pub local_bytes: u64,
    pub shared_bytes: u64,
    /// One for each thread that does one.
    pub atomics: u64,
    /// One for each block that passes one.
    pub barriers: u64,
}

impl fmt::Display for Counters {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Counters { warp_instructions, sectors_read, sectors_written, local_bytes, shared_bytes, atomics, barriers } =
            self;
        write!(
            f,
            "warp_instructions={warp_instructions} sectors_read={sectors_read} sectors_written={sectors_written} "
        )?;
        write!(f, "local_bytes={local_bytes} shared_bytes={shared_bytes} atomics={atomics} barriers={barriers}")
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Place {
    Global(u64),
    Shared(u64),
    /// The thread's own stack.
    Local(u64),
    /// Kernel arguments and other constants, which are no traffic.
    Uncounted(u64),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Plain,
    /// Atomic or volatile: it does not race with others like it, and it may release or acquire.
    Atomic,
}

pub struct Block<'a> {
    pub launch: &'a Launch,
    pub memory: &'a mut Memory,
    pub index: [u32; 3],
    /// How many blocks ran before this one.
    pub serial: u64,
    pub counters: Counters,
    /// By thread. Its length is the bound on local accesses.
    pub stacks: Vec<Vec<u8>>,
    /// The threads that voted yes at the barrier ahead, and all that voted.
    pub votes: (u32, u32),
    /// The same, for the barrier just passed.
    pub last_votes: (u32, u32),
    shared: Vec<u8>,
    races: Option<Detector>,
    /// How many threads run in lock step, and so cannot race with each other.
    lock_step: usize,
    /// Of the instruction in progress, each doubled and with one added for a write.
    sectors: Vec<u64>,
}

impl<'a> Block<'a> {
    pub(crate) fn new(launch: &'a Launch, memory: &'a mut Memory, lock_step: usize) -> Block<'a> {
        let (threads, shared_bytes) = (launch.thread_count() as usize, launch.shared_bytes() as usize);
        Block {
            launch,
            memory,
            index: [0; 3],
            serial: 0,
            counters: Counters::default(),
            // A wave saves registers in all its lanes, even those that hold no thread.
            stacks: vec![Vec::new(); threads.next_multiple_of(lock_step)],
            votes: (0, 0),
            last_votes: (0, 0),
            shared: Vec::new(),
            races: (launch.checks_races && shared_bytes > 0).then(|| Detector::new(shared_bytes, threads)),
            lock_step,
            sectors: Vec::new(),
        }
    }

    pub(crate) fn start(&mut self, index: [u32; 3], serial: u64) {
        (self.index, self.serial, self.votes) = (index, serial, (0, 0));
        self.stacks.iter_mut().for_each(Vec::clear);
        self.shared.clear();
        self.memory.garbage.extend(&mut self.shared, self.launch.shared_bytes() as usize);
        self.races.iter_mut().for_each(Detector::start_block);
    }

    pub(crate) fn pass_barrier(&mut self) {
        self.counters.barriers += 1;
        self.last_votes = std::mem::take(&mut self.votes);
        self.races.iter_mut().for_each(Detector::barrier);
    }

    pub fn grow_stack(&mut self, thread: usize, length: u64) {
        self.memory.garbage.extend(&mut self.stacks[thread], length as usize);
    }

    pub fn fence(&mut self, thread: usize) {
        if let Some(races) = &mut self.races {
            races.synchronise((thread / self.lock_step) as u32);
        }
    }

    #[inline]
    pub fn load(&mut self, thread: usize, place: Place, into: &mut [u8], order: Order) -> Result<()> {
        into.copy_from_slice(self.bytes(thread, place, into.len(), false)?);
        self.note(thread, place, into.len(), Effect::Read, order)
    }

    #[inline]
    pub fn store(&mut self, thread: usize, place: Place, from: &[u8], order: Order) -> Result<()> {
        let bytes = self.bytes(thread, place, from.len(), true)?;
        let effect = if matches!(place, Place::Shared(_)) && bytes == from { Effect::SameValue } else { Effect::Write };
        bytes.copy_from_slice(from);
        self.note(thread, place, from.len(), effect, order)
    }

    /// Gives the old value.
    pub fn atomic(
        &mut self,
        thread: usize,
        place: Place,
        length: usize,
        update: impl FnOnce(u64) -> u64,
    ) -> Result<u64> {
        let (Place::Global(address) | Place::Shared(address)) = place else {
            return Err(fault!(IllegalAddress, "an atomic operation is not allowed on local or constant memory"));
        };
        require!(
            address % length as u64 == 0,
            Misaligned,
            "an atomic operation on {length} bytes at {address:#x} is misaligned"
        );
        self.counters.atomics += 1;
        let (bytes, mut old) = (self.bytes(thread, place, length, true)?, [0; 8]);
        old[..length].copy_from_slice(bytes);
        bytes.copy_from_slice(&update(u64::from_le_bytes(old)).to_le_bytes()[..length]);
        self.note(thread, place, length, Effect::Write, Order::Atomic)?;
        Ok(u64::from_le_bytes(old))
    }

    /// Call after all lanes of an instruction have made their accesses.
    pub fn count_sectors(&mut self) {
        self.sectors.sort_unstable();
        self.sectors.dedup();
        let written = self.sectors.iter().filter(|&&sector| sector & 1 != 0).count() as u64;
        self.counters.sectors_written += written;
        self.counters.sectors_read += self.sectors.len() as u64 - written;
        self.sectors.clear();
    }

    #[inline]
    fn bytes(&mut self, thread: usize, place: Place, length: usize, writes: bool) -> Result<&mut [u8]> {
        let (space, offset, name) = match place {
            Place::Uncounted(address) => return self.memory.bytes(self.launch.device, address, length, writes),
            Place::Global(address) => {
                let bytes = self.memory.bytes(self.launch.device, address, length, writes)?;
                for sector in address / SECTOR_BYTES..(address + length as u64).div_ceil(SECTOR_BYTES) {
                    let sector = sector * 2 + u64::from(writes);
                    if self.sectors.last() != Some(&sector) {
                        self.sectors.push(sector);
                    }
                }
                return Ok(bytes);
            }
            Place::Shared(offset) => {
                self.counters.shared_bytes += length as u64;
                (&mut self.shared, offset, "the block's shared memory")
            }
            Place::Local(offset) => {
                self.counters.local_bytes += length as u64;
                (&mut self.stacks[thread], offset, "the thread's local memory")
            }
        };
        let size = space.len();
        let bytes = space.get_mut(offset as usize..).and_then(|rest| rest.get_mut(..length));
        bytes.ok_or_else(|| {
            fault!(IllegalAddress, "{length} bytes at offset {offset} are out of bounds of {name} ({size} bytes)")
        })
    }

    #[inline]
    fn note(&mut self, thread: usize, place: Place, length: usize, effect: Effect, order: Order) -> Result<()> {
        let Some(races) = &mut self.races else { return Ok(()) };
        let (agent, mut is_atomic) = ((thread / self.lock_step) as u32, order == Order::Atomic);
        if let Place::Shared(offset) = place {
            // Lock-step hardware loads and stores atomically with its plain instructions.
            is_atomic |= self.lock_step > 1 && races.has_seen_atomic(offset as usize);
            let touched = offset as usize..offset as usize + length;
            if let Some(Race { other_agent, other_wrote }) = races.touch(touched, agent, effect, is_atomic) {
                let other = if self.lock_step > 1 { "wave" } else { "thread" };
                let (verb, earlier) = (
                    if effect == Effect::Read { "reads" } else { "writes" },
                    if other_wrote { "wrote" } else { "read" },
                );
                return Err(fault!(
                    Race,
                    "a race on shared memory: it {verb} offset {offset}, which {other} {other_agent} {earlier} with no barrier between"
                ));
            }
        }
        if is_atomic {
            races.synchronise(agent);
        }
        Ok(())
    }
}

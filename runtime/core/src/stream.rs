//! One directive's use of one of a device's queues.

use std::fmt;
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use crate::device::{Direction, Queue, Transfer};
use crate::error::{Error, Result, bail, error, lock, say};
use crate::foreign::{Name, Place};
use crate::mapping::write_if_changed;
use crate::pool::Block;
use crate::target::Target;
use crate::vendor_code::without_float_traps;
use crate::watch::{self, Event};
use crate::{pinned, profile};

/// Device copies keep the host's address modulo this, and so any alignment that code may rely on.
pub const CONGRUENCE: u64 = 64;

/// A smaller copy is over before another thread could gain from the data environment's lock.
const POSTPONED_BYTES: u64 = 64 << 10;

/// A queue, and the buffers that only one launch may use at a time.
#[derive(Clone, Copy)]
pub struct Lane {
    pub queue: Queue,
    pub console: Option<u64>,
    pub counters: Option<u64>,
    /// Pinned host memory for large copies, or zero if there can be none.
    pub staging: Option<u64>,
    /// Counts the device's queues.
    pub number: usize,
}

/// A download that reaches the program's memory only where it has changed, and never within `kept`.
struct Landing {
    host: Range<u64>,
    bytes: Vec<u8>,
    /// From the highest down.
    kept: Vec<Range<u64>>,
}

impl Landing {
    fn finish(self) {
        let (start, mut end) = (self.host.start, self.host.end);
        for kept in self.kept.into_iter().chain(std::iter::once(start..start)) {
            if kept.end < end {
                write_if_changed(kept.end, &self.bytes[(kept.end - start) as usize..(end - start) as usize]);
            }
            end = kept.start;
        }
    }
}

pub struct Stream<'a> {
    pub target: &'a Target,
    pub place: Place,
    pub lane: Lane,
    busy: bool,
    /// Host buffers that queued copies read.
    staged: Vec<Vec<u8>>,
    temporaries: SmallVec<[Block; 4]>,
    is_postponing: bool,
    postponed: Vec<Transfer>,
    landings: Vec<Landing>,
    /// Held from a kernel's launch to the next wait, where a wait is dear enough to leave that to the copies back.
    ahead: Option<Arc<Queue>>,
    /// For the profile: the copies that have begun.
    copies: Vec<profile::Copy>,
}

/// Prints a line under `OMPC_TRACE`, without formatting anything otherwise.
macro_rules! trace {
    ($stream:expr, $($message:tt)*) => {
        if $stream.target.settings.trace {
            $stream.trace(format_args!($($message)*));
        }
    };
}

pub(crate) use trace;

/// Runs `action` on one of the target's queues, waits, and says where any error happened.
pub fn on_stream<T>(target: &Target, place: Place, action: impl FnOnce(&mut Stream) -> Result<T>) -> Result<T> {
    let run = || {
        let mut stream = Stream::open(target, place)?;
        let value = action(&mut stream)?;
        stream.finish().map(|()| value)
    };
    run().map_err(|cause: Error| error!("{place}: on {target}: {cause}"))
}

impl<'a> Stream<'a> {
    pub fn open(target: &'a Target, place: Place) -> Result<Stream<'a>> {
        let idle = lock(&target.idle_lanes).pop();
        let lane = match idle {
            Some(lane) => lane,
            None => Lane {
                queue: without_float_traps(|| target.driver()?.new_queue())?,
                console: None,
                counters: None,
                staging: None,
                number: target.lanes.fetch_add(1, Ordering::Relaxed),
            },
        };
        Ok(Stream {
            target,
            place,
            lane,
            busy: false,
            staged: Vec::new(),
            temporaries: SmallVec::new(),
            is_postponing: false,
            postponed: Vec::new(),
            landings: Vec::new(),
            ahead: None,
            copies: Vec::new(),
        })
    }

    #[cold]
    pub fn trace(&self, message: fmt::Arguments) {
        say(format_args!("{}: {}: {message}", self.place, self.target));
    }

    pub fn tell(&self, event: Event) {
        watch::tell(self.target, self.place, event);
    }

    pub fn allocate(&self, bytes: u64, what: &dyn fmt::Display) -> Result<Block> {
        let device = self.target.driver()?;
        let Some(block) = self.target.pool.allocate(device, bytes)? else {
            let total = device.description().memory_bytes >> 20;
            bail!("out of device memory: {what} needs {bytes} bytes, and the device has {total} MiB in all");
        };
        self.tell(Event::Allocated { address: block.address, what });
        Ok(block)
    }

    /// Room for a copy of a host range: the block, and the copy's address within it.
    pub fn allocate_like(&self, host: u64, bytes: u64, what: &dyn fmt::Display) -> Result<(Block, u64)> {
        let block = self.allocate(bytes.saturating_add(host % CONGRUENCE), what)?;
        let address = block.address + host % CONGRUENCE;
        Ok((block, address))
    }

    /// Frees the block when the stream finishes, and gives its address.
    pub fn keep_until_finished(&mut self, block: Block) -> u64 {
        let address = block.address;
        self.temporaries.push(block);
        address
    }

    /// The queue, for work that `synchronize` must wait for.
    pub fn queue(&mut self) -> Queue {
        self.busy = true;
        self.lane.queue
    }

    /// # Safety
    /// Both sides stay valid until the stream is synchronised.
    pub unsafe fn copy(&mut self, transfer: &Transfer) -> Result<()> {
        if transfer.bytes == 0 || transfer.rows == 0 {
            return Ok(());
        }
        // SAFETY: the caller's contract.
        unsafe {
            match pinned::staging_for(transfer, self)? {
                Some(staging) => pinned::copy_through(staging, transfer, self),
                None if transfer.overlaps_itself() => self.copy_by_detour(transfer),
                None => self.target.driver()?.copy(self.queue(), transfer),
            }
        }
    }

    /// OpenCL refuses a copy onto its own source, and a GPU would move its parts in any order.
    unsafe fn copy_by_detour(&mut self, transfer: &Transfer) -> Result<()> {
        let block = self.allocate(transfer.bytes.saturating_mul(transfer.rows), &"a copy onto its own source")?;
        let (device, detour) = (self.target.driver()?, self.keep_until_finished(block));
        // SAFETY: the caller's contract, and the block holds every row.
        unsafe {
            device.copy(self.queue(), &Transfer { to: detour, to_pitch: transfer.bytes, ..*transfer })?;
            device.copy(self.queue(), &Transfer { from: detour, from_pitch: transfer.bytes, ..*transfer })
        }
    }

    /// The sanitizer follows each copy as it is made.
    pub fn start_postponing(&mut self) {
        self.is_postponing = watch::watcher().is_none();
    }

    pub fn stop_postponing(&mut self) {
        self.is_postponing = false;
    }

    pub fn take_postponed(&mut self) -> Vec<Transfer> {
        self.stop_postponing();
        std::mem::take(&mut self.postponed)
    }

    /// # Safety
    /// Both sides stay valid until the directive ends.
    pub unsafe fn copy_or_postpone(&mut self, transfer: &Transfer) -> Result<()> {
        // Attached pointers are written over a strided copy, so that must come first.
        if self.is_postponing && (self.ahead.is_some() || transfer.rows == 1 && transfer.bytes >= POSTPONED_BYTES) {
            self.postponed.push(*transfer);
            return Ok(());
        }
        // SAFETY: the caller's contract.
        unsafe { self.copy(transfer) }
    }

    /// Tells the profile of a copy that is about to be made. `host` is where its bytes are, if they are all together.
    pub fn note_copy(&mut self, name: Name, bytes: u64, direction: Direction, host: Option<u64>) {
        if self.target.profile.is_some() {
            self.copies.push(profile::Copy::begin(name, bytes, direction, host));
        }
    }

    /// Waits for the copies that the profile has been told of.
    pub fn end_copies(&mut self) -> Result<()> {
        if !self.copies.is_empty() {
            self.synchronize()?;
            let copies = std::mem::take(&mut self.copies);
            profile::record_copies(copies, self);
        }
        Ok(())
    }

    pub fn upload_owned(&mut self, address: u64, bytes: Vec<u8>) -> Result<()> {
        let transfer = Transfer::run(Direction::ToDevice, address, bytes.as_ptr() as u64, bytes.len() as u64);
        self.staged.push(bytes);
        // SAFETY: the bytes live until the stream is synchronised.
        unsafe { self.copy(&transfer) }
    }

    /// Copies back what differs, at the next wait, but for the ranges in `kept`.
    ///
    /// # Safety
    /// The host's range stays valid until the directive ends.
    pub unsafe fn download_changes(&mut self, host: Range<u64>, address: u64, kept: Vec<Range<u64>>) -> Result<()> {
        let mut bytes = vec![0u8; (host.end - host.start) as usize];
        let transfer = Transfer::run(Direction::ToHost, bytes.as_mut_ptr() as u64, address, bytes.len() as u64);
        self.landings.push(Landing { host, bytes, kept });
        // SAFETY: the bytes live until the next wait, and postponed copies are made before that.
        unsafe { if self.ahead.is_some() { self.copy_or_postpone(&transfer) } else { self.copy(&transfer) } }
    }

    pub fn landing_ranges(&self) -> impl Iterator<Item = Range<u64>> {
        self.landings.iter().map(|landing| landing.host.clone())
    }

    /// Waits for the queue.
    pub fn download_into<T: Copy>(&mut self, buffer: &mut [T], address: u64) -> Result<()> {
        let transfer =
            Transfer::run(Direction::ToHost, buffer.as_mut_ptr() as u64, address, size_of_val(buffer) as u64);
        // SAFETY: the buffer outlives the wait.
        unsafe { self.copy(&transfer) }?;
        self.synchronize()
    }

    pub fn fill(&mut self, address: u64, value: u8, bytes: u64) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: callers pass device memory that they allocated, or that the program names.
        unsafe { self.target.driver()?.fill(self.queue(), address, value, bytes) }
    }

    /// Goes on without waiting for the kernel just launched. The next wait reports its failure.
    pub fn run_ahead(&mut self) {
        self.ahead = Some(Arc::new(self.lane.queue));
    }

    /// The queue, for as long as it may be running such a kernel.
    pub fn running_kernel(&self) -> Option<Weak<Queue>> {
        self.ahead.as_ref().map(Arc::downgrade)
    }

    /// Makes sure that other queues see what has been uploaded.
    pub fn publish(&mut self) -> Result<()> {
        if self.busy && self.target.device.fence(self.lane.queue)? { Ok(()) } else { self.synchronize() }
    }

    pub fn synchronize(&mut self) -> Result<()> {
        if std::mem::take(&mut self.busy) {
            let (waited, was_ahead) = (self.target.device.synchronize(self.lane.queue), self.ahead.take().is_some());
            waited.map_err(|cause| if was_ahead { crate::launch::failure(&cause) } else { cause })?;
            self.staged.clear();
            self.landings.drain(..).for_each(Landing::finish);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.synchronize()?;
        self.end_copies()?;
        let target = self.target;
        // A driver that has shut down has freed everything, so a late `exit data` still succeeds.
        let Ok(device) = target.driver() else { return Ok(()) };
        self.temporaries.drain(..).try_for_each(|block| target.pool.free(device, block))
    }
}

impl Drop for Stream<'_> {
    fn drop(&mut self) {
        // Only a failure leaves work queued, and that failure is the one to report. Its landings may be unfilled.
        let _unlanded = std::mem::take(&mut self.landings);
        if self.synchronize().is_ok() {
            lock(&self.target.idle_lanes).push(self.lane);
        }
    }
}

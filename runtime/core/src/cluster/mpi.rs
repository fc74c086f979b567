//! Messages and windows. No call here blocks in MPI for another rank's sake if it can poll, since MPI would spin.

use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError, RwLock};

use super::shim::Shim;
use crate::error::{Result, bail, error, lock};
use crate::target::Target;

pub type Rank = u32;
pub type Tag = c_int;

/// MPI counts in `int`s.
const MOST_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Open,
    /// The program has called `MPI_Finalize`.
    Finalized,
    Exiting,
}

/// What this rank has exchanged with others, for `OMPC_MPI_COUNTS`.
#[derive(Default)]
pub struct Counts {
    pub sent: AtomicU64,
    pub received: AtomicU64,
    pub sent_off_node: AtomicU64,
    pub round_trips: AtomicU64,
}

pub struct Mpi {
    shim: Shim,
    state: RwLock<State>,
    /// Keeps threads apart, where MPI does not.
    pub gate: Option<Mutex<()>>,
    pub counts: Counts,
    /// Whether each rank is on another node.
    pub is_far: Vec<bool>,
    /// The first GPU whose addresses MPI was given. Any call may then move that data on, and so needs a context.
    pub gpu: OnceLock<&'static Target>,
}

#[must_use]
pub struct Request(u64);

pub struct Window(u64);

thread_local!(static HAS_CLOSED: Cell<bool> = const { Cell::new(false) });

/// Calls the shim.
macro_rules! mpi {
    ($mpi:expr, $function:ident($($argument:expr),*)) => {
        $mpi.call(stringify!($function), |shim| (shim.$function)($($argument),*))
    };
}

impl Mpi {
    pub fn new(shim: Shim) -> Mpi {
        Mpi {
            shim,
            state: RwLock::new(State::Open),
            gate: None,
            counts: Counts::default(),
            is_far: Vec::new(),
            gpu: OnceLock::new(),
        }
    }

    pub fn call(&self, name: &str, action: impl FnOnce(&Shim) -> c_int) -> Result<()> {
        let state = self.state.read().unwrap_or_else(PoisonError::into_inner);
        match *state {
            State::Open => {}
            // Its failure would change the status that the program is exiting with.
            State::Exiting if !HAS_CLOSED.get() => {
                drop(state);
                loop {
                    std::thread::park();
                }
            }
            _ => bail!("MPI has been finalized"),
        }
        self.gpu.get().and_then(|gpu| gpu.driver().ok()).map_or(Ok(()), |device| device.lend_context())?;
        let _alone = self.gate.as_ref().map(lock);
        let code = action(&self.shim);
        if code == 0 {
            return Ok(());
        }
        let mut text = [0u8; 4097];
        // SAFETY: the shim asserts that MPI's texts fit.
        unsafe { (self.shim.explain)(code, text.as_mut_ptr().cast()) };
        let text = CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy();
        bail!("MPI failed to {}: {text}", name.replace('_', " "))
    }

    /// Waits for the calls in progress, and allows no more.
    pub fn close(&self, state: State) {
        HAS_CLOSED.set(true);
        *self.state.write().unwrap_or_else(PoisonError::into_inner) = state;
    }

    pub fn is_open(&self) -> bool {
        *self.state.read().unwrap_or_else(PoisonError::into_inner) == State::Open
    }

    /// Finalizes MPI, if it was not the program that started it.
    pub fn finish(&self) {
        // SAFETY: it takes nothing.
        unsafe { (self.shim.finish)() };
    }

    fn count_sent(&self, bytes: u64, rank: Rank) {
        self.counts.sent.fetch_add(bytes, Relaxed);
        if self.is_far.get(rank as usize) == Some(&true) {
            self.counts.sent_off_node.fetch_add(bytes, Relaxed);
        }
    }

    /// # Safety
    /// The bytes stay as they are until the request is done.
    pub unsafe fn start_send(&self, from: u64, bytes: u64, rank: Rank, tag: Tag) -> Result<Request> {
        let (length, mut request) = (length(bytes)?, Request(0));
        self.count_sent(bytes, rank);
        // SAFETY: the caller's contract.
        unsafe { mpi!(self, send(from, length, rank as c_int, tag, &mut request.0)) }.map(|()| request)
    }

    /// # Safety
    /// The bytes stay writable until the request is done.
    pub unsafe fn start_receive(&self, to: u64, bytes: u64, rank: Rank, tag: Tag) -> Result<Request> {
        let (length, mut request) = (length(bytes)?, Request(0));
        self.counts.received.fetch_add(bytes, Relaxed);
        // SAFETY: the caller's contract.
        unsafe { mpi!(self, receive(to, length, rank as c_int, tag, &mut request.0)) }.map(|()| request)
    }

    /// Each value becomes the largest that any rank has.
    ///
    /// # Safety
    /// The values stay writable until the request is done.
    pub unsafe fn start_largest(&self, values: &mut [i64]) -> Result<Request> {
        let mut request = Request(0);
        // SAFETY: the caller's contract.
        unsafe { mpi!(self, largest(values.as_mut_ptr(), values.len() as c_int, &mut request.0)) }.map(|()| request)
    }

    /// `all` has a part of `bytes` for each rank, of which this rank's is filled.
    ///
    /// # Safety
    /// It stays writable until the request is done.
    pub unsafe fn start_gather(&self, all: &mut [u8], bytes: usize) -> Result<Request> {
        let (length, mut request) = (length(bytes as u64)?, Request(0));
        // SAFETY: the caller's contract.
        unsafe { mpi!(self, gather(all.as_mut_ptr(), length, &mut request.0)) }.map(|()| request)
    }

    pub fn is_done(&self, request: &mut Request) -> Result<bool> {
        let mut is_done = 0;
        // SAFETY: the request is MPI's, and becomes the null one when it is done.
        unsafe { mpi!(self, test(&mut request.0, &mut is_done)) }.map(|()| is_done != 0)
    }

    /// The sender and length of the next message with this tag, if one has come. One thread at a time may take a tag.
    pub fn probe(&self, from: Option<Rank>, tag: Tag) -> Result<Option<(Rank, usize)>> {
        let mut found = [-1, 0];
        // SAFETY: `found` is writable.
        unsafe { mpi!(self, probe(from.map_or(-1, |rank| rank as c_int), tag, &mut found)) }?;
        Ok(Rank::try_from(found[0]).ok().map(|rank| (rank, found[1] as usize)))
    }

    /// Every rank calls this. Also gives the offset that other ranks must use for `base`.
    ///
    /// # Safety
    /// MPI can use the memory until the window is closed.
    pub unsafe fn open_window(&self, base: u64, bytes: u64) -> Result<(Window, u64)> {
        let (mut window, mut lead) = (Window(0), 0);
        // SAFETY: the caller's contract.
        unsafe { mpi!(self, open_window(base, bytes, &mut window.0, &mut lead)) }.map(|()| (window, lead))
    }

    /// Every rank calls this.
    ///
    /// # Safety
    /// The window is not used again.
    pub unsafe fn close_window(&self, window: &Window) -> Result<()> {
        let mut handle = window.0;
        // SAFETY: the caller's contract.
        unsafe { mpi!(self, close_window(&mut handle)) }
    }

    /// Starts a put or a get at `offset` in that rank's part of the window.
    ///
    /// # Safety
    /// MPI can use the `local` bytes until they are flushed, and the rank's part holds as many.
    pub unsafe fn access(
        &self,
        window: &Window,
        is_put: bool,
        local: std::ops::Range<u64>,
        rank: Rank,
        offset: u64,
    ) -> Result<()> {
        for start in local.clone().step_by(MOST_BYTES as usize) {
            let (bytes, offset) = (MOST_BYTES.min(local.end - start), offset + (start - local.start));
            // SAFETY: the caller's contract.
            unsafe {
                if is_put {
                    self.count_sent(bytes, rank);
                    mpi!(self, put(&window.0, start, bytes as c_int, rank as c_int, offset))?;
                } else {
                    self.counts.received.fetch_add(bytes, Relaxed);
                    mpi!(self, get(&window.0, start, bytes as c_int, rank as c_int, offset))?;
                }
            }
        }
        Ok(())
    }

    /// Waits until this side of each access to the rank is done.
    pub fn flush_local(&self, window: &Window, rank: Rank) -> Result<()> {
        // SAFETY: the window is open.
        unsafe { mpi!(self, flush_local(&window.0, rank as c_int)) }
    }

    /// Waits until both sides are.
    pub fn flush(&self, window: &Window, rank: Rank) -> Result<()> {
        // SAFETY: the window is open.
        unsafe { mpi!(self, flush(&window.0, rank as c_int)) }
    }

    /// Makes this rank's own stores and others' puts visible to each other.
    pub fn sync(&self, window: &Window) -> Result<()> {
        // SAFETY: the window is open.
        unsafe { mpi!(self, sync(&window.0)) }
    }
}

fn length(bytes: u64) -> Result<c_int> {
    c_int::try_from(bytes).map_err(|_| error!("a message of {bytes} bytes is more than MPI can count"))
}

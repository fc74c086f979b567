//! Waiting for other ranks, and the calls that all of them make together.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::mpi::Request;
use super::wire::{Reader, Writer};
use super::{Cluster, Patience, Rank, Tag, tags};
use crate::error::{Result, bail};

/// After this long, a rank that is ending says so, and one that waits looks for such word.
const SUSPICIOUS: Duration = Duration::from_millis(500);

/// Why ranks meet. Those that meet for different reasons have made a mistake.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Start,
    Barrier,
    Allocate,
    Free,
    Share,
    Unshare,
    Group,
    End,
}

const DOINGS: [&str; 8] = [
    "is starting",
    "is in ompx_world_barrier",
    "is allocating global memory",
    "is in ompx_global_free",
    "is in ompx_share",
    "is in ompx_unshare",
    "is making a group of all ranks",
    "has reached its end",
];

static IS_TURN_TAKEN: AtomicBool = AtomicBool::new(false);

/// Held through a call that ranks make together. Two at once could each take the other's messages.
pub struct Turn(());

impl Turn {
    pub fn take() -> Result<Turn> {
        if IS_TURN_TAKEN.swap(true, Ordering::Acquire) {
            bail!("another thread is in a call that ranks make together; make these calls one at a time");
        }
        Ok(Turn(()))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        IS_TURN_TAKEN.store(false, Ordering::Release);
    }
}

impl Cluster {
    /// Polls until there is a value, and meanwhile serves other ranks. Fails if the `peer` that it depends on has ended.
    pub fn wait<T>(
        &self,
        mut patience: Patience,
        peer: Option<Rank>,
        mut poll: impl FnMut(&mut Patience) -> Result<Option<T>>,
    ) -> Result<T> {
        let mut gone_since = None;
        loop {
            if let Some(value) = poll(&mut patience)? {
                return Ok(value);
            }
            if let Some(serve) = self.service.get() {
                serve()?.then(|| patience.renew());
            }
            let waited = patience.pause();
            let Some(peer) = peer.filter(|_| waited > SUSPICIOUS) else { continue };
            // What it sent before its farewell may still be on its way.
            if self.mpi.probe(Some(peer), tags::FAREWELL)?.is_some()
                && waited > *gone_since.get_or_insert(waited) + SUSPICIOUS
            {
                bail!("rank {peer} has reached its end, while this one still waits for it");
            }
        }
    }

    pub fn wait_for(&self, mut request: Request, peer: Option<Rank>) -> Result<()> {
        self.wait(Patience::for_data(), peer, |_| Ok(self.mpi.is_done(&mut request)?.then_some(())))
    }

    pub fn send(&self, message: &[u8], rank: Rank, tag: Tag) -> Result<()> {
        // SAFETY: the message outlives the wait.
        self.wait_for(unsafe { self.mpi.start_send(message.as_ptr() as u64, message.len() as u64, rank, tag) }?, None)
    }

    /// The next message with this tag and its sender, if one has come.
    pub fn try_receive(&self, from: Option<Rank>, tag: Tag) -> Result<Option<(Rank, Vec<u8>)>> {
        let Some((rank, length)) = self.mpi.probe(from, tag)? else { return Ok(None) };
        let mut message = vec![0; length];
        // SAFETY: the message outlives the wait.
        self.wait_for(unsafe { self.mpi.start_receive(message.as_mut_ptr() as u64, length as u64, rank, tag) }?, None)?;
        Ok(Some((rank, message)))
    }

    pub fn receive(&self, rank: Rank, tag: Tag) -> Result<Vec<u8>> {
        self.wait(Patience::for_news(), Some(rank), |_| self.try_receive(Some(rank), tag)).map(|(_, message)| message)
    }

    /// Waits for every rank, and gives the largest of their values.
    pub fn meet(&self, purpose: Purpose, value: i64) -> Result<i64> {
        let own = (purpose as i64) << 32 | i64::from(self.rank);
        let (mut values, began, mut farewells) = ([own, -own, value], std::time::Instant::now(), Vec::new());
        // SAFETY: the values outlive the wait.
        let mut request = unsafe { self.mpi.start_largest(&mut values) }?;
        let patience = if self.service.get().is_some() { Patience::endless() } else { Patience::for_news() };
        self.wait(patience, None, |_| {
            if purpose == Purpose::End && farewells.is_empty() && began.elapsed() > SUSPICIOUS {
                // SAFETY: they are empty.
                let farewell = |rank| unsafe { self.mpi.start_send(0, 0, rank, tags::FAREWELL) };
                farewells = (0..self.size).map(farewell).collect::<Result<_>>()?;
            }
            Ok(self.mpi.is_done(&mut request)?.then_some(()))
        })?;
        if let Some(other) = [values[0], -values[1]].into_iter().find(|other| other >> 32 != purpose as i64) {
            let doing = DOINGS.get((other >> 32) as usize).unwrap_or(&"is elsewhere");
            bail!("rank {} {doing}, while this one {}", other as Rank, DOINGS[purpose as usize]);
        }
        if purpose == Purpose::End {
            self.take_farewells(farewells)?;
        }
        Ok(values[2])
    }

    /// MPI wants every message received before it is finalized.
    fn take_farewells(&self, own: Vec<Request>) -> Result<()> {
        let mut senders = vec![0; self.size as usize];
        senders[self.rank as usize] = u8::from(!own.is_empty());
        // SAFETY: the flags outlive the wait.
        self.wait_for(unsafe { self.mpi.start_gather(&mut senders, 1) }?, None)?;
        (0..self.size)
            .filter(|&rank| senders[rank as usize] != 0)
            .try_for_each(|rank| self.receive(rank, tags::FAREWELL).map(drop))?;
        own.into_iter().try_for_each(|request| self.wait_for(request, None))
    }

    /// Gives each rank's message.
    pub fn exchange(&self, purpose: Purpose, own: &[u8]) -> Result<Vec<Vec<u8>>> {
        let mut framed = Writer::default();
        let framed = &framed.bytes(own).0;
        let width = self.meet(purpose, framed.len() as i64)? as usize;
        let mut all = vec![0; width * self.size as usize];
        all[width * self.rank as usize..][..framed.len()].copy_from_slice(framed);
        // SAFETY: the buffer outlives the wait.
        self.wait_for(unsafe { self.mpi.start_gather(&mut all, width) }?, None)?;
        all.chunks(width).map(|part| Reader(part).bytes().map(<[u8]>::to_vec)).collect()
    }

    pub fn exchange_words<const N: usize>(&self, purpose: Purpose, own: [u64; N]) -> Result<Vec<[u64; N]>> {
        self.exchange(purpose, &Writer::of(&own).0)?.iter().map(|message| Reader(message).words()).collect()
    }
}

//! A copy between any two devices or the host: by one driver, between peers, or through the host.

use crate::device::{Direction, Peer, Transfer};
use crate::error::{Error, Result, error};
use crate::foreign::{Name, Place};
use crate::stream::{Stream, on_stream, trace};
use crate::target::Target;
use crate::watch::{self, Event, watcher};

/// How much of a copy between two GPUs is on the host at a time.
const STAGING_BYTES: u64 = 16 << 20;

pub struct Route {
    pub place: Place,
    pub to: &'static Target,
    pub from: &'static Target,
}

impl Route {
    /// The source, if the destination can read it without the host.
    fn peer(&self) -> Result<Option<Peer>> {
        let find = || match self.from.driver()?.as_peer()? {
            Some(peer) if self.to.driver()?.reaches(peer)? => Ok(Some(peer)),
            _ => Ok(None),
        };
        find().map_err(|cause: Error| error!("{}: from {} to {}: {cause}", self.place, self.from, self.to))
    }

    unsafe fn copy_between_peers(&self, peer: Peer, transfers: &[Transfer]) -> Result<()> {
        on_stream(self.to, self.place, |stream| {
            let bytes = total_bytes(transfers);
            trace!(stream, "copy {bytes} bytes from {} to {}, peer to peer", self.from, self.to);
            stream.note_copy(Name::of(c"(from a peer)"), bytes, Direction::WithinDevice, None);
            let device = self.to.driver()?;
            let mut transfers = transfers.iter().filter(|transfer| transfer.bytes != 0);
            // SAFETY: the program owns both sides until the routine returns.
            transfers.try_for_each(|transfer| unsafe { device.copy_from_peer(stream.queue(), peer, transfer) })
        })
    }

    /// The route sets the direction of each transfer.
    ///
    /// # Safety
    /// Each side of each transfer is memory of its device.
    pub unsafe fn copy(&self, transfers: &[Transfer]) -> Result<()> {
        let (worker, direction) = match self {
            Route { to, from, .. } if from.is_cpu() && !to.is_host() => (to, Direction::ToDevice),
            Route { to, from, .. } if to.is_cpu() => (from, Direction::ToHost),
            Route { to, from, .. } if to.number == from.number => (to, Direction::WithinDevice),
            // SAFETY: the caller's contract.
            _ if let Some(peer) = self.peer()? => return unsafe { self.copy_between_peers(peer, transfers) },
            // SAFETY: the caller's contract.
            _ => return transfers.iter().try_for_each(|transfer| unsafe { self.copy_through_host(transfer) }),
        };
        on_stream(worker, self.place, |stream| {
            let bytes = total_bytes(transfers);
            trace!(stream, "copy {bytes} bytes from {} to {}", self.from, self.to);
            self.note_in_profile(transfers, stream);
            for transfer in transfers.iter().filter(|_| watcher().is_some()) {
                for (to, from) in transfer.each_row() {
                    let range = to..to.saturating_add(transfer.bytes);
                    watch::tell(self.to, self.place, Event::Writing { to: range, from: Some(from) });
                }
            }
            // SAFETY: the program owns both sides until the routine returns.
            transfers.iter().try_for_each(|transfer| unsafe { stream.copy(&Transfer { direction, ..*transfer }) })
        })
    }

    fn note_in_profile(&self, transfers: &[Transfer], stream: &mut Stream) {
        let bytes = total_bytes(transfers);
        // A CPU device's memory is copied like the host's, so the worker's direction would mislead.
        let (direction, host) = match (self.from.is_host(), self.to.is_host(), transfers) {
            (true, true, _) => return,
            (true, false, [only]) if only.rows == 1 => (Direction::ToDevice, Some(only.from)),
            (false, true, [only]) if only.rows == 1 => (Direction::ToHost, Some(only.to)),
            (true, false, _) => (Direction::ToDevice, None),
            (false, true, _) => (Direction::ToHost, None),
            (false, false, _) => (Direction::WithinDevice, None),
        };
        stream.note_copy(Name::of(c"(by address)"), bytes, direction, host);
    }

    unsafe fn copy_through_host(&self, transfer: &Transfer) -> Result<()> {
        let width = transfer.bytes.clamp(1, STAGING_BYTES);
        let height = (STAGING_BYTES / width).min(transfer.rows);
        let mut staging = vec![0u8; (width * height) as usize];
        let host = staging.as_mut_ptr() as u64;
        for row in (0..transfer.rows).step_by(height.max(1) as usize) {
            for column in (0..transfer.bytes).step_by(width as usize) {
                let (bytes, rows) = (width.min(transfer.bytes - column), height.min(transfer.rows - row));
                let (to, from) = (
                    transfer.to + row * transfer.to_pitch + column,
                    transfer.from + row * transfer.from_pitch + column,
                );
                let part = Transfer { to, from, bytes, rows, ..*transfer };
                let down = Transfer { direction: Direction::ToHost, to: host, to_pitch: bytes, ..part };
                let up = Transfer { direction: Direction::ToDevice, from: host, from_pitch: bytes, ..part };
                for (target, half) in [(self.from, down), (self.to, up)] {
                    on_stream(target, self.place, |stream| {
                        trace!(
                            stream,
                            "copy {} bytes from {} to {}, through the host",
                            bytes * rows,
                            self.from,
                            self.to
                        );
                        stream.note_copy(Name::of(c"(through the host)"), bytes * rows, half.direction, None);
                        // SAFETY: the staging buffer holds the part, and outlives the wait.
                        unsafe { stream.copy(&half) }
                    })?;
                }
            }
        }
        Ok(())
    }
}

fn total_bytes(transfers: &[Transfer]) -> u64 {
    transfers.iter().map(|transfer| transfer.bytes * transfer.rows).sum()
}

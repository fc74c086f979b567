//! Sends or receives memory of any size and kind, in pieces, several at a time.

use std::alloc::Layout;
use std::collections::VecDeque;
use std::sync::Mutex;

use super::mpi::Request;
use super::{Cluster, Patience, Rank, Tag};
use crate::device::{Direction, Kind, Transfer};
use crate::error::{Error, Result, bail, lock};
use crate::foreign::Place;
use crate::pinned::PAGE_BYTES;
use crate::stream::on_stream;
use crate::target::Target;

const PIECE_BYTES: u64 = 1 << 20;
const PIECES_IN_FLIGHT: usize = 4;

/// Idle buffers of a piece each, with the kind of device that they are pinned for. They are never freed.
static BUFFERS: Mutex<Vec<(Option<Kind>, u64)>> = Mutex::new(Vec::new());

/// One side of a transfer.
#[derive(Clone, Copy)]
pub struct Rows {
    pub address: u64,
    pub bytes: u64,
    pub count: u64,
    pub pitch: u64,
}

impl Rows {
    pub fn run(address: u64, bytes: u64) -> Rows {
        Rows { address, bytes, count: 1, pitch: bytes }
    }

    pub fn source(transfer: &Transfer) -> Rows {
        Rows { address: transfer.from, bytes: transfer.bytes, count: transfer.rows, pitch: transfer.from_pitch }
    }

    pub fn destination(transfer: &Transfer) -> Rows {
        Rows { address: transfer.to, pitch: transfer.to_pitch, ..Rows::source(transfer) }
    }

    pub fn total(&self) -> u64 {
        self.bytes * self.count
    }

    /// The same rows with no gaps, elsewhere.
    pub fn packed_at(&self, address: u64) -> Rows {
        Rows { address, pitch: self.bytes, ..*self }
    }

    pub fn copy_to(&self, to: Rows, direction: Direction) -> Transfer {
        let Rows { address: from, bytes, count: rows, pitch: from_pitch } = *self;
        Transfer { direction, to: to.address, from, bytes, rows, to_pitch: to.pitch, from_pitch }
    }

    /// The cuts do not depend on the pitch, so both sides make the same.
    fn piece(&self, number: u64) -> Option<Rows> {
        let width = self.bytes.clamp(1, PIECE_BYTES);
        let (height, across) = (PIECE_BYTES / width, self.bytes.div_ceil(width));
        let (row, column) = (number.checked_div(across)? * height, number % across * width);
        (row < self.count).then(|| Rows {
            address: self.address + row * self.pitch + column,
            bytes: width.min(self.bytes - column),
            count: height.min(self.count - row),
            pitch: self.pitch,
        })
    }
}

#[derive(Clone, Copy)]
pub enum Way {
    To(Rank, Tag),
    From(Rank, Tag),
}

struct Flight {
    request: Request,
    piece: Rows,
    buffer: Option<u64>,
}

pub struct Mover {
    cluster: &'static Cluster,
    /// The GPU that holds the rows, if the host cannot use their addresses.
    gpu: Option<&'static Target>,
    rows: Rows,
    way: Way,
    started: u64,
    flights: VecDeque<Flight>,
    /// After a device's failure the pieces still travel, or the other side would wait for ever.
    failure: Option<Error>,
}

impl Mover {
    /// # Safety
    /// The rows are memory of `holder`, or else of the host, and stay so until this is done.
    pub unsafe fn new(cluster: &'static Cluster, holder: Option<&'static Target>, rows: Rows, way: Way) -> Mover {
        let gpu = holder.filter(|target| !target.is_cpu());
        Mover { cluster, gpu, rows, way, started: 0, flights: VecDeque::new(), failure: None }
    }

    pub fn peer(&self) -> Rank {
        let (Way::To(rank, _) | Way::From(rank, _)) = self.way;
        rank
    }

    pub fn is_done(&self) -> bool {
        self.flights.is_empty() && self.rows.piece(self.started).is_none()
    }

    /// Does what needs no waiting for the other side, and gives whether there was any. Fails only when it is done.
    pub fn advance(&mut self) -> Result<bool> {
        let mut has_moved = false;
        loop {
            while let Some(piece) = self.rows.piece(self.started).filter(|_| self.flights.len() < PIECES_IN_FLIGHT) {
                self.start(piece)?;
                has_moved = true;
            }
            let Some(first) = self.flights.front_mut() else { return self.failure.take().map_or(Ok(has_moved), Err) };
            if !self.cluster.mpi.is_done(&mut first.request)? {
                return Ok(has_moved);
            }
            if let Some(Flight { piece, buffer: Some(buffer), .. }) = self.flights.pop_front() {
                if matches!(self.way, Way::From(..)) {
                    self.copy(piece.packed_at(buffer).copy_to(piece, Direction::ToDevice));
                }
                lock(&BUFFERS).push((self.kind(), buffer));
            }
            has_moved = true;
        }
    }

    pub fn finish(mut self) -> Result<()> {
        let (cluster, peer) = (self.cluster, self.peer());
        cluster.wait(Patience::for_data(), Some(peer), |patience| {
            self.advance()?.then(|| patience.renew());
            Ok(self.is_done().then_some(()))
        })
    }

    fn kind(&self) -> Option<Kind> {
        self.gpu.map(|target| target.device.description().kind)
    }

    fn start(&mut self, piece: Rows) -> Result<()> {
        let has_gaps = piece.count > 1 && piece.pitch != piece.bytes;
        let is_direct = !has_gaps && self.gpu.map_or(Ok(true), |gpu| self.cluster.takes_memory_of(gpu))?;
        let buffer = if is_direct { None } else { Some(self.buffer()?) };
        if let (Some(buffer), Way::To(..)) = (buffer, self.way) {
            self.copy(piece.copy_to(piece.packed_at(buffer), Direction::ToHost));
        }
        let (mpi, address) = (&self.cluster.mpi, buffer.unwrap_or(piece.address));
        // SAFETY: the contract of `new`; a buffer is this flight's until it lands.
        let request = unsafe {
            match self.way {
                Way::To(rank, tag) => mpi.start_send(address, piece.total(), rank, tag),
                Way::From(rank, tag) => mpi.start_receive(address, piece.total(), rank, tag),
            }
        }?;
        self.started += 1;
        self.flights.push_back(Flight { request, piece, buffer });
        Ok(())
    }

    fn buffer(&mut self) -> Result<u64> {
        let mut idle = lock(&BUFFERS);
        if let Some(index) = idle.iter().rposition(|&(kind, _)| kind == self.kind()) {
            return Ok(idle.swap_remove(index).1);
        }
        drop(idle);
        let layout = Layout::from_size_align(PIECE_BYTES as usize, PAGE_BYTES);
        // SAFETY: the layout has a size.
        let address = layout.map_or(0, |layout| unsafe { std::alloc::alloc_zeroed(layout) } as u64);
        if address == 0 {
            bail!("out of host memory for a transfer's buffer");
        }
        // SAFETY: it is never freed.
        let pinned = self.gpu.map(|gpu| gpu.driver().and_then(|device| unsafe { device.pin(address, PIECE_BYTES) }));
        self.failure = self.failure.take().or(pinned.and_then(Result::err));
        Ok(address)
    }

    fn copy(&mut self, transfer: Transfer) {
        // SAFETY: one side is a piece of the rows, and the other a buffer that holds it.
        unsafe {
            match self.gpu {
                _ if self.failure.is_some() => {}
                Some(gpu) => self.failure = on_stream(gpu, Place::named(c"a transfer"), |it| it.copy(&transfer)).err(),
                None => transfer.copy_on_host(),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_cover_each_row_once_whatever_its_size() {
        for (bytes, count) in [(0, 1), (8, 0), (8, 1), (8, 300_000), (PIECE_BYTES + 1, 3), (5 << 30, 1)] {
            let rows = Rows { address: 64, bytes, count, pitch: bytes + 24 };
            let pieces: Vec<Rows> = (0..).map_while(|number| rows.piece(number)).collect();
            assert!(pieces.iter().all(|piece| (1..=PIECE_BYTES).contains(&piece.total())));
            let mut covered = 0;
            for piece in pieces {
                assert_eq!(piece.address, 64 + covered / bytes * rows.pitch + covered % bytes);
                covered += piece.total();
            }
            assert_eq!(covered, rows.total());
        }
    }
}

//! Streams, whose work is put off until something waits for it.

use std::collections::VecDeque;

use crate::driver::Handle;
use crate::exchange::Flow;
use crate::{Launch, Memory, Result, fault, require};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Host,
    Device,
}

/// `rows` runs of `bytes` each.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub to: (Side, u64),
    pub from: (Side, u64),
    pub bytes: usize,
    pub rows: usize,
    pub to_pitch: usize,
    pub from_pitch: usize,
}

impl Transfer {
    pub fn run(to: (Side, u64), from: (Side, u64), bytes: usize) -> Transfer {
        Transfer { to, from, bytes, rows: 1, to_pitch: bytes, from_pitch: bytes }
    }

    /// From the first byte to the last, of the side that has this pitch.
    pub(crate) fn extent(&self, pitch: usize) -> usize {
        pitch.saturating_mul(self.rows - 1).saturating_add(self.bytes)
    }

    pub(crate) fn check(&self, memory: &mut Memory) -> Result<()> {
        require!(self.to.1.abs_diff(self.from.1) >= self.bytes as u64, InvalidValue, "the two sides overlap");
        for ((side, address), pitch, writes) in [(self.to, self.to_pitch, true), (self.from, self.from_pitch, false)] {
            require!(
                self.rows <= 1 || (self.bytes..1 << 31).contains(&pitch),
                InvalidValue,
                "the pitch {pitch} is not allowed"
            );
            match (side, memory.owner(address)) {
                (Side::Host, None) => require!(address != 0, InvalidValue, "the host pointer is null"),
                (Side::Host, Some(_)) => {
                    return Err(fault!(InvalidValue, "{address:#x} is device memory, not the host's"));
                }
                (Side::Device, owner) => {
                    let bytes = memory.bytes(owner.unwrap_or(0), address, self.extent(pitch), writes);
                    bytes.map_err(|cause| fault!(InvalidValue, "{}", cause.text))?;
                }
            }
        }
        Ok(())
    }

    /// # Safety
    /// The host's side is still valid.
    pub(crate) unsafe fn perform(&self, memory: &mut Memory) -> Result<()> {
        let mut locate = |(side, start): (Side, u64), offset: usize, writes| {
            let address = start + offset as u64;
            match side {
                Side::Host => Ok(address as *mut u8),
                Side::Device => memory
                    .bytes(memory.owner(address).unwrap_or(0), address, self.bytes, writes)
                    .map(<[u8]>::as_mut_ptr),
            }
        };
        for row in 0..self.rows {
            let (from, to) =
                (locate(self.from, row * self.from_pitch, false)?, locate(self.to, row * self.to_pitch, true)?);
            // SAFETY: the device's side was just checked, and the caller vouches for the host's.
            unsafe { std::ptr::copy(from, to, self.bytes) };
        }
        Ok(())
    }
}

/// The moment when a stream has finished this many operations.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub stream: Handle,
    pub operations: u64,
}

pub(crate) enum Operation {
    Copy(Transfer),
    Fill { address: u64, value: u8, bytes: usize },
    Launch(Launch),
    Exchange(Vec<Flow>),
    Wait(Mark),
}

pub(crate) struct Stream {
    pub device: usize,
    /// It is ordered with its device's default stream.
    pub is_blocking: bool,
    pub is_destroyed: bool,
    pub finished: u64,
    pub pending: VecDeque<Operation>,
}

impl Stream {
    pub fn new(device: usize, is_blocking: bool) -> Stream {
        Stream { device, is_blocking, is_destroyed: false, finished: 0, pending: VecDeque::new() }
    }
}

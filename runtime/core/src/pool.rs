//! Keeps freed device memory for reuse, since drivers allocate slowly and synchronise when they free.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::device::{ALIGNMENT, Device};
use crate::error::{Result, lock};

#[derive(Debug)]
pub struct Block {
    pub address: u64,
    bytes: u64,
}

impl Block {
    pub fn end(&self) -> u64 {
        self.address + self.bytes
    }
}

pub struct Pool {
    /// Zero turns pooling and rounding off, so that memory checkers see each object's true bounds.
    idle_limit: u64,
    idle: Mutex<Idle>,
    in_use: AtomicU64,
}

#[derive(Default)]
struct Idle {
    by_size: BTreeMap<u64, Vec<u64>>,
    bytes: u64,
}

/// Eight sizes per power of two, and above 16 MiB the 2 MiB steps in which drivers allocate anyway.
fn size_class(bytes: u64) -> Option<u64> {
    bytes.checked_next_multiple_of(((1 << bytes.ilog2()) / 8).clamp(ALIGNMENT, 2 << 20))
}

impl Pool {
    pub fn new(idle_limit: u64) -> Pool {
        Pool { idle_limit, idle: Mutex::default(), in_use: AtomicU64::new(0) }
    }

    pub fn bytes_in_use(&self) -> u64 {
        self.in_use.load(Relaxed)
    }

    /// None when memory is exhausted even after the pool has given back all it holds.
    pub fn allocate(&self, device: &dyn Device, bytes: u64) -> Result<Option<Block>> {
        let bytes = bytes.max(1);
        let Some(bytes) = (if self.idle_limit == 0 { Some(bytes) } else { size_class(bytes) }) else { return Ok(None) };
        let block = |address| {
            self.in_use.fetch_add(bytes, Relaxed);
            Block { address, bytes }
        };
        let mut idle = lock(&self.idle);
        if let Some(address) = idle.by_size.get_mut(&bytes).and_then(Vec::pop) {
            idle.bytes -= bytes;
            return Ok(Some(block(address)));
        }
        let mut address = device.allocate(bytes)?;
        if address.is_none() {
            idle.give_back(device)?;
            address = device.allocate(bytes)?;
        }
        Ok(address.map(block))
    }

    /// No queued work may still use the block.
    pub fn free(&self, device: &dyn Device, block: Block) -> Result<()> {
        self.in_use.fetch_sub(block.bytes, Relaxed);
        if block.bytes > self.idle_limit {
            // SAFETY: a block is freed once, since this consumes it.
            return unsafe { device.free(block.address) };
        }
        let mut idle = lock(&self.idle);
        if idle.bytes + block.bytes > self.idle_limit {
            idle.give_back(device)?;
        }
        idle.bytes += block.bytes;
        idle.by_size.entry(block.bytes).or_default().push(block.address);
        Ok(())
    }

    pub fn give_back(&self, device: &dyn Device) -> Result<()> {
        lock(&self.idle).give_back(device)
    }
}

impl Idle {
    fn give_back(&mut self, device: &dyn Device) -> Result<()> {
        let mut addresses = std::mem::take(self).by_size.into_values().flatten();
        // SAFETY: idle blocks have no user.
        addresses.try_for_each(|address| unsafe { device.free(address) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::cpu::Cpu;

    #[test]
    fn classes_waste_at_most_an_eighth() {
        for bytes in [2048, 2049, 5000, 1 << 20, (1 << 20) + 1, (5 << 30) + 1] {
            assert!((bytes..=bytes + bytes / 8).contains(&size_class(bytes).unwrap()), "{bytes}");
        }
        assert_eq!(size_class(u64::MAX), None);
    }

    #[test]
    fn reuses_blocks_and_gives_them_back_when_memory_runs_out() {
        let (device, pool) = (Cpu::new(1), Pool::new(1 << 20));
        let first = pool.allocate(&device, 1000).unwrap().unwrap();
        let address = first.address;
        pool.free(&device, first).unwrap();
        let second = pool.allocate(&device, 1001).unwrap().unwrap();
        assert_eq!(second.address, address);
        pool.free(&device, second).unwrap();
        assert_eq!(lock(&pool.idle).bytes, 1024);
        assert!(pool.allocate(&device, 1 << 60).unwrap().is_none());
        assert_eq!(lock(&pool.idle).bytes, 0);
    }
}

//! The global memory of every device. Its addresses are never mapped on the host, so using one there crashes.

use crate::config::MAX_DEVICES;
use crate::{Fault, Result, fault, require};

const DEVICE_SPAN: u64 = 1 << 38;
/// Between allocations, so that an overrun does not land in a neighbour.
const GAP: u64 = 1 << 20;
const ALIGNMENT: u64 = 256;

/// Seeded junk for whatever is uninitialised.
pub struct Garbage(Vec<u8>);

impl Garbage {
    pub fn new(seed: u64) -> Garbage {
        // An odd length, so that neighbouring objects differ.
        let mut bytes = vec![0; 4099];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        Garbage(bytes)
    }

    pub fn extend(&self, bytes: &mut Vec<u8>, length: usize) {
        while bytes.len() < length {
            let start = bytes.len() % self.0.len();
            bytes.extend_from_slice(&self.0[start..self.0.len().min(start + length - bytes.len())]);
        }
    }

    pub fn word(&self, index: usize) -> u64 {
        (0..8).fold(0, |word, byte| word << 8 | u64::from(self.0[(index * 8 + byte) % self.0.len()]))
    }
}

struct Allocation {
    start: u64,
    bytes: Vec<u8>,
    is_writable: bool,
    /// The driver's own, such as a module's data: the program may not free it.
    is_internal: bool,
}

impl Allocation {
    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

#[derive(Default)]
struct DeviceMemory {
    /// By address.
    allocations: Vec<Allocation>,
    used: u64,
    /// Addresses are reused only after the whole span has been, so that a stale one is caught.
    cursor: u64,
    last_found: usize,
    peers: u64,
}

pub struct Memory {
    base: u64,
    capacity: u64,
    devices: Vec<DeviceMemory>,
    pub garbage: Garbage,
}

impl Memory {
    pub(crate) fn new(base: u64, devices: usize, capacity: u64, seed: u64) -> Memory {
        Memory {
            base,
            capacity,
            devices: (0..devices).map(|_| DeviceMemory::default()).collect(),
            garbage: Garbage::new(seed),
        }
    }

    #[inline]
    pub fn owner(&self, address: u64) -> Option<usize> {
        Some((address.checked_sub(self.base)? / DEVICE_SPAN) as usize).filter(|&device| device < self.devices.len())
    }

    pub fn free_bytes(&self, device: usize) -> u64 {
        self.capacity - self.devices[device].used
    }

    pub(crate) fn allocate(&mut self, device: usize, length: u64) -> Result<u64> {
        let mut bytes = Vec::new();
        let fits = length <= self.free_bytes(device) && bytes.try_reserve_exact(length as usize).is_ok();
        require!(fits, OutOfMemory, "{length} bytes are more than device {device} has left");
        self.garbage.extend(&mut bytes, length as usize);
        self.devices[device].used += length;
        Ok(self.place(device, Allocation { start: 0, bytes, is_writable: true, is_internal: false }))
    }

    /// For a module's data or a launch's arguments.
    pub fn add_internal(&mut self, device: usize, bytes: Vec<u8>, is_writable: bool) -> u64 {
        self.place(device, Allocation { start: 0, bytes, is_writable, is_internal: true })
    }

    fn place(&mut self, device: usize, allocation: Allocation) -> u64 {
        let (first, memory) = (self.base + device as u64 * DEVICE_SPAN + GAP, &mut self.devices[device]);
        let room = allocation.bytes.len() as u64 + GAP;
        loop {
            if memory.cursor + room + GAP > DEVICE_SPAN {
                memory.cursor = 0;
            }
            // An odd multiple, so that nothing can rely on more alignment than is promised.
            let start = (first + memory.cursor).next_multiple_of(ALIGNMENT) | ALIGNMENT;
            let index = memory.allocations.partition_point(|other| other.end() + GAP <= start);
            if let Some(obstacle) = memory.allocations.get(index).filter(|other| other.start < start + room) {
                memory.cursor = obstacle.end() + GAP - first;
                continue;
            }
            memory.cursor = start + room - first;
            memory.allocations.insert(index, Allocation { start, ..allocation });
            return start;
        }
    }

    pub fn free(&mut self, address: u64, is_internal: bool) -> Result<()> {
        let unknown = || fault!(InvalidValue, "{address:#x} is not the start of a live allocation");
        let memory = self.owner(address).map(|device| &mut self.devices[device]).ok_or_else(unknown)?;
        let index = memory.allocations.binary_search_by_key(&address, |allocation| allocation.start).ok();
        let index = index.filter(|&index| memory.allocations[index].is_internal == is_internal).ok_or_else(unknown)?;
        let length = memory.allocations.remove(index).bytes.len() as u64;
        memory.used -= if is_internal { 0 } else { length };
        Ok(())
    }

    /// Gives whether that is new.
    pub(crate) fn enable_peer(&mut self, device: usize, peer: usize) -> bool {
        const { assert!(MAX_DEVICES <= u64::BITS as usize) };
        let peers = &mut self.devices[device].peers;
        std::mem::replace(peers, *peers | 1 << peer) >> peer & 1 == 0
    }

    /// The bytes, if `device` may use them in this way.
    #[inline]
    pub fn bytes(&mut self, device: usize, address: u64, length: usize, writes: bool) -> Result<&mut [u8]> {
        let Some(owner) = self.owner(address) else { return Err(self.explain(address, length)) };
        let is_reachable = owner == device || self.devices[device].peers >> owner & 1 != 0;
        require!(is_reachable, IllegalAddress, "{address:#x} is another device's memory (device {owner})");
        let memory = &mut self.devices[owner];
        let holds = |it: &Allocation| it.start <= address && address.saturating_add(length as u64) <= it.end();
        if !memory.allocations.get(memory.last_found).is_some_and(holds) {
            memory.last_found = memory.allocations.partition_point(|it| it.start <= address).wrapping_sub(1);
            if !memory.allocations.get(memory.last_found).is_some_and(holds) {
                return Err(self.explain(address, length));
            }
        }
        let memory = &mut self.devices[owner];
        let allocation = &mut memory.allocations[memory.last_found];
        require!(allocation.is_writable || !writes, IllegalAddress, "{address:#x} is read-only");
        Ok(&mut allocation.bytes[(address - allocation.start) as usize..][..length])
    }

    /// For the loader, which may write anything.
    pub fn patch(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        self.bytes(self.owner(address).unwrap_or(0), address, bytes.len(), false).map(|it| it.copy_from_slice(bytes))
    }

    #[cold]
    fn explain(&self, address: u64, length: usize) -> Fault {
        let Some(owner) = self.owner(address) else {
            let what = if address < 1 << 16 { "a null pointer" } else { "host memory, or no memory at all" };
            return fault!(IllegalAddress, "{address:#x} is {what}");
        };
        let distance = |it: &&Allocation| it.start.saturating_sub(address).max(address.saturating_sub(it.end()));
        match self.devices[owner].allocations.iter().min_by_key(distance).filter(|it| distance(it) < GAP / 2) {
            Some(Allocation { start, bytes, .. }) => {
                let (offset, size) = (address.wrapping_sub(*start) as i64, bytes.len());
                fault!(
                    IllegalAddress,
                    "{length} bytes at offset {offset} are out of bounds of the {size} bytes at {start:#x}"
                )
            }
            None => fault!(IllegalAddress, "{address:#x} is out of bounds of every allocation; was it freed?"),
        }
    }
}

//! A wave's memory accesses. As on hardware, only atomics and scalar loads need alignment.

use ompc_sim::{Block, Order, Place, Result, fault, lanes, require};

use super::start::{APERTURE_OWNER, PRIVATE_APERTURE, SHARED_APERTURE};
use super::{LANES, Wave};
use crate::program::{Address, EXEC, FLAT_SCRATCH, Operation, PRIVATE_BASE, Piece, Registers, SHARED_BASE};

impl Wave<'_> {
    pub(super) fn load_scalars(&mut self, result: Registers, address: u64, block: &mut Block) -> Result<()> {
        require!(address.is_multiple_of(4), Misaligned, "a scalar load from {address:#x} is misaligned");
        let is_of_launch =
            [self.dispatch.arguments, self.dispatch.packet].iter().any(|&start| address.wrapping_sub(start) < 1 << 16);
        let place = if is_of_launch { Place::Uncounted(address) } else { Place::Global(address) };
        let mut words = [[0; 4]; 16];
        block.load(self.first_thread, place, words[..result.count.min(16)].as_flattened_mut(), Order::Plain)?;
        block.count_sectors();
        self.scalars[result.first..][..result.count]
            .iter_mut()
            .zip(words)
            .for_each(|(scalar, word)| *scalar = u32::from_le_bytes(word));
        Ok(())
    }

    fn check_scratch_base(&self, base: u64) -> Result<()> {
        require!(
            base & 0xffff_ffff_ffff == self.scratch_base(),
            IllegalAddress,
            "the wave has no local memory, or has not set it up"
        );
        Ok(())
    }

    /// Where the lane's access goes, before the instruction's offset, which plays no part in choosing the space.
    #[inline]
    fn base(&self, address: Address, lane: usize) -> Result<Place> {
        Ok(match address {
            Address::Global(base, offset) => Place::Global(self.read(base, lane).wrapping_add(self.read(offset, lane))),
            Address::Shared(at) => Place::Shared(self.read(at, lane)),
            Address::Scratch(a, b) => {
                self.check_scratch_base(self.pair(FLAT_SCRATCH))?;
                Place::Local(self.read(a, lane).wrapping_add(self.read(b, lane)))
            }
            Address::Buffer { descriptor, wave, lane: offset } => {
                self.check_scratch_base(self.pair(descriptor))?;
                // Lanes are interleaved by words, so the wave's offset counts every lane's bytes.
                let for_all_lanes = self.read(wave, 0) as u32 as u64;
                require!(
                    for_all_lanes.is_multiple_of(4 * LANES as u64),
                    Misaligned,
                    "the wave's scratch offset is misaligned"
                );
                Place::Local(for_all_lanes / LANES as u64 + self.read(offset, lane))
            }
            Address::Flat(at) => {
                let at = self.read(at, lane);
                let aperture = (at >> 32) as u32;
                match aperture & !APERTURE_OWNER {
                    _ if aperture == self.scalars[SHARED_BASE + 1] => Place::Shared(at),
                    _ if aperture == self.scalars[PRIVATE_BASE + 1] => {
                        self.check_scratch_base(self.pair(FLAT_SCRATCH)).map(|()| Place::Local(at))?
                    }
                    SHARED_APERTURE => {
                        return Err(fault!(IllegalAddress, "{at:#x} is outside this block's shared memory"));
                    }
                    PRIVATE_APERTURE => {
                        return Err(fault!(IllegalAddress, "{at:#x} is outside this wave's local memory"));
                    }
                    _ => Place::Global(at),
                }
            }
        })
    }

    #[inline]
    fn place(&self, base: Place, offset: i64, bytes: usize, thread: usize, block: &mut Block) -> Result<Place> {
        Ok(match base {
            Place::Global(at) | Place::Uncounted(at) => Place::Global(at.wrapping_add_signed(offset)),
            Place::Shared(at) => Place::Shared(at.wrapping_add_signed(offset) as u32 as u64),
            Place::Local(at) => {
                let (at, size) = (at.wrapping_add_signed(offset) as u32 as u64, self.dispatch.private_bytes);
                let end = at + bytes as u64;
                require!(
                    end <= size,
                    IllegalAddress,
                    "{bytes} bytes at offset {at} are out of bounds of the thread's local memory ({size} bytes)"
                );
                block.grow_stack(thread, end);
                Place::Local(at)
            }
        })
    }

    pub(super) fn access(&mut self, operation: &Operation, block: &mut Block) -> Result<()> {
        for lane in lanes(self.pair(EXEC)) {
            let accessed = self.access_lane(operation, lane, block);
            accessed.map_err(|fault| fault.within(format_args!("thread {}", self.first_thread + lane)))?;
        }
        block.count_sectors();
        Ok(())
    }

    #[inline]
    fn access_lane(&mut self, operation: &Operation, lane: usize, block: &mut Block) -> Result<()> {
        let thread = self.first_thread + lane;
        match *operation {
            Operation::Load { address, ref pieces, is_signed, order } => {
                let base = self.base(address, lane)?;
                for &Piece { offset, register, bytes } in pieces {
                    let (place, mut words) = (self.place(base, offset, bytes, thread, block)?, [[0; 4]; 4]);
                    block.load(thread, place, &mut words.as_flattened_mut()[..bytes], order)?;
                    let unused = if is_signed { 32 - 8 * bytes } else { 0 };
                    for (index, &word) in words[..bytes.div_ceil(4)].iter().enumerate() {
                        self.vectors[register + index][lane] = (i32::from_le_bytes(word) << unused >> unused) as u32;
                    }
                }
            }
            Operation::Store { address, ref pieces, from_high_half, order } => {
                let base = self.base(address, lane)?;
                for &Piece { offset, register, bytes } in pieces {
                    let (place, mut words) = (self.place(base, offset, bytes, thread, block)?, [[0; 4]; 4]);
                    for (index, word) in words[..bytes.div_ceil(4)].iter_mut().enumerate() {
                        *word = self.vectors[register + index][lane].to_le_bytes();
                    }
                    block.store(
                        thread,
                        place,
                        &words.as_flattened()[2 * usize::from(from_high_half)..][..bytes],
                        order,
                    )?;
                }
            }
            Operation::Atomic { address, offset, bytes, result, operands: [data, expected], ref formula } => {
                let place = self.place(self.base(address, lane)?, offset, bytes, thread, block)?;
                let old = block.atomic(thread, place, bytes, |old| {
                    formula(old, self.read(data, lane), self.read(expected, lane), 0).0
                })?;
                self.set_vectors(result, lane, old);
            }
            _ => {}
        }
        Ok(())
    }
}

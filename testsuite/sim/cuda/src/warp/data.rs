//! Instructions that every thread of a path just executes.

use ompc_sim::{Block, Order, Place, Result, fault, lanes, require};

use super::PtxWarp;
use crate::MODEL;
use crate::program::{Address, Operation, Space};

/// Generic addresses of shared and local memory name their block or thread in bits 24 to 39. On hardware they do
/// not, and one that reaches another thread silently means that thread's own memory.
const SHARED_WINDOW: u64 = 0x10 << 40;
const LOCAL_WINDOW: u64 = 0x11 << 40;
const OFFSET_BITS: u32 = 24;

fn space_of(generic: u64) -> Space {
    match generic >> 40 << 40 {
        SHARED_WINDOW => Space::Shared,
        LOCAL_WINDOW => Space::Local,
        _ => Space::Global,
    }
}

impl PtxWarp<'_> {
    fn window(&self, space: Space, lane: usize, block: &Block) -> u64 {
        match space {
            Space::Shared => SHARED_WINDOW | (block.serial & 0xffff) << OFFSET_BITS,
            Space::Local | Space::Parameter => {
                LOCAL_WINDOW | ((block.serial << 10 | (self.first_thread + lane) as u64) & 0xffff) << OFFSET_BITS
            }
            Space::Generic | Space::Global | Space::Constant => 0,
        }
    }

    #[inline]
    fn evaluate(&self, address: &Address, lane: usize, block: &Block) -> u64 {
        let sum = self.read(address.base, lane, block).wrapping_add_signed(address.offset);
        if address.is_32_bit { sum & 0xffff_ffff } else { sum }
    }

    #[inline]
    fn place(&self, address: &Address, bytes: usize, lane: usize, block: &Block) -> Result<Place> {
        let (mut at, mut space) = (self.evaluate(address, lane, block), address.space);
        require!(at & (bytes as u64 - 1) == 0, Misaligned, "an access to {bytes} bytes at {at:#x} is misaligned");
        if space == Space::Generic {
            space = space_of(at);
            at = at.wrapping_sub(self.window(space, lane, block));
            let owner = if space == Space::Shared { "block's shared" } else { "thread's local" };
            require!(
                space == Space::Global || at >> OFFSET_BITS == 0,
                IllegalAddress,
                "the address is in another {owner} memory"
            );
        }
        Ok(match space {
            Space::Generic | Space::Global => Place::Global(at),
            Space::Shared => Place::Shared(at),
            Space::Local | Space::Parameter => Place::Local(at),
            Space::Constant => Place::Uncounted(at),
        })
    }

    /// Gives the local address of the new bytes.
    pub(super) fn push_stack(&self, lane: usize, bytes: u64, alignment: u64, block: &mut Block) -> Result<u64> {
        let thread = self.first_thread + lane;
        let start = (block.stacks[thread].len() as u64).next_multiple_of(alignment);
        let limit = (self.kernel.static_stack_bytes + block.launch.stack_bytes).min(MODEL.max_stack_bytes);
        require!(start.saturating_add(bytes) <= limit, Failed, "thread {thread} overflows its stack of {limit} bytes");
        block.grow_stack(thread, start + bytes);
        Ok(start)
    }

    /// Gives whether the instruction could be polling for another thread's write.
    pub(super) fn execute(&mut self, operation: &Operation, active: u64, block: &mut Block) -> Result<bool> {
        if let Operation::Compute { result, operands: [a, b, c, d], formula } = operation {
            for lane in lanes(active) {
                let read = |source| self.read(source, lane, block);
                *self.register(*result, lane) = formula(read(*a), read(*b), read(*c), read(*d));
            }
            return Ok(false);
        }
        let local_bytes = block.counters.local_bytes;
        for lane in lanes(active) {
            let executed = self.execute_lane(operation, lane, active, block);
            executed.map_err(|fault| fault.within(format_args!("thread {}", self.first_thread + lane)))?;
        }
        block.count_sectors();
        if let Operation::Load { address, .. } | Operation::Store { address, .. } = operation
            && address.space == Space::Parameter
        {
            block.counters.local_bytes = local_bytes;
        }
        Ok(matches!(
            operation,
            Operation::Atomic { .. } | Operation::Sleep | Operation::Load { order: Order::Atomic, .. }
        ))
    }

    #[inline]
    fn execute_lane(&mut self, operation: &Operation, lane: usize, active: u64, block: &mut Block) -> Result<()> {
        let thread = self.first_thread + lane;
        // Longer than any access, so that whole words can be moved.
        let mut buffer = [0u8; 24];
        match *operation {
            Operation::Load { ref results, ref address, bytes, is_signed, order } => {
                let (size, unused) = (usize::from(bytes), 64 - 8 * u32::from(bytes));
                let total = size * results.len();
                block.load(thread, self.place(address, total, lane, block)?, &mut buffer[..total], order)?;
                for (index, &result) in results.iter().enumerate() {
                    let word =
                        buffer[index * size..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word)) << unused;
                    *self.register(result, lane) =
                        if is_signed { (word as i64 >> unused) as u64 } else { word >> unused };
                }
            }
            Operation::Store { ref values, ref address, bytes, order } => {
                let size = usize::from(bytes);
                for (index, &value) in values.iter().enumerate() {
                    buffer[index * size..][..8].copy_from_slice(&self.read(value, lane, block).to_le_bytes());
                }
                let total = size * values.len();
                block.store(thread, self.place(address, total, lane, block)?, &buffer[..total], order)?;
            }
            Operation::Atomic { result, ref address, bytes, operands, ref formula } => {
                let ([b, c], place) =
                    (operands.map(|it| self.read(it, lane, block)), self.place(address, bytes.into(), lane, block)?);
                let is_global = matches!(place, Place::Global(_)).into();
                *self.register(result, lane) =
                    block.atomic(thread, place, bytes.into(), |old| formula(old, b, c, is_global))?;
            }
            Operation::ToGeneric { result, ref address } => {
                *self.register(result, lane) =
                    self.evaluate(address, lane, block).wrapping_add(self.window(address.space, lane, block));
            }
            Operation::FromGeneric { result, address, space } => {
                *self.register(result, lane) =
                    self.read(address, lane, block).wrapping_sub(self.window(space, lane, block));
            }
            Operation::IsInSpace { result, address, space } => {
                *self.register(result, lane) = (space_of(self.read(address, lane, block)) == space).into();
            }
            Operation::Fence => block.fence(thread),
            Operation::ActiveMask(result) => *self.register(result, lane) = active,
            Operation::Alloca { result, bytes, alignment } => {
                *self.register(result, lane) =
                    self.push_stack(lane, self.read(bytes, lane, block), alignment, block)?;
            }
            Operation::SaveStack(result) => *self.register(result, lane) = block.stacks[thread].len() as u64,
            Operation::RestoreStack(saved) => {
                let length = self.read(saved, lane, block) as u32 as usize;
                if length > block.stacks[thread].len() {
                    return Err(fault!(Failed, "the stack pointer did not come from stacksave"));
                }
                block.stacks[thread].truncate(length);
            }
            Operation::Sleep | Operation::Compute { .. } | Operation::Control(_) => {}
        }
        Ok(())
    }
}

//! The registers that a wave starts with. Those that its descriptor does not ask for hold garbage.

use ompc_sim::{Block, lanes};

use super::{LANES, Wave};
use crate::kernel::UserValue;
use crate::program::{EXEC, FLAT_SCRATCH, PRIVATE_BASE, SHARED_BASE};

/// The upper halves of flat addresses in shared and private memory. Their low bits name the block or wave. On
/// hardware they do not, and an address that reaches another wave silently means that wave's own memory.
pub const SHARED_APERTURE: u32 = 0x10_0000;
pub const PRIVATE_APERTURE: u32 = 0x11_0000;
pub const APERTURE_OWNER: u32 = 0xffff;

/// No memory is there. Scratch instructions only check that the prologue derived their base from it.
const SCRATCH_BACKING: u64 = 0x5c00_0000_0000;
const SWIZZLE_ENABLE: u64 = 1 << 63;

/// Bits of `compute_pgm_rsrc2`.
const ENABLE_PRIVATE_SEGMENT: u32 = 1;
const ENABLE_WORKGROUP_ID_X: u32 = 1 << 7;
const ENABLE_WORKGROUP_INFO: u32 = 1 << 10;

impl Wave<'_> {
    fn scratch_offset(&self) -> u32 {
        (self.first_thread as u32 + LANES as u32) << 16
    }

    pub(super) fn scratch_base(&self) -> u64 {
        SCRATCH_BACKING + u64::from(self.scratch_offset())
    }

    pub(super) fn set_initial_registers(&mut self, block: &Block) {
        let (resources, dispatch) = (self.kernel.resources, self.dispatch);
        let mut next = 0;
        for &(value, count) in &self.kernel.user_values {
            let value = match value {
                UserValue::ScratchBuffer => SCRATCH_BACKING | SWIZZLE_ENABLE,
                UserValue::FlatScratch => SCRATCH_BACKING,
                UserValue::Dispatch => dispatch.packet,
                UserValue::Arguments => dispatch.arguments,
                UserValue::PrivateBytes => dispatch.private_bytes,
                UserValue::Queue | UserValue::DispatchId => 0,
            };
            self.set_scalars(crate::program::Registers { first: next, count }, value);
            next += count;
        }

        let has_scratch = resources & ENABLE_PRIVATE_SEGMENT != 0;
        let (wave, waves) = ((self.first_thread / LANES) as u32, block.launch.thread_count().div_ceil(LANES as u32));
        let system = (0..3).map(|axis| (resources & ENABLE_WORKGROUP_ID_X << axis != 0, block.index[axis])).chain([
            (resources & ENABLE_WORKGROUP_INFO != 0, u32::from(wave == 0) << 31 | waves),
            (has_scratch && !self.kernel.arch.sets_up_scratch(), self.scratch_offset()),
        ]);
        let first_system = resources as usize >> 1 & 31;
        for (register, (_, value)) in (first_system..).zip(system.filter(|&(is_enabled, _)| is_enabled)) {
            self.scalars[register] = value;
        }
        self.set_pair(
            FLAT_SCRATCH,
            if has_scratch && self.kernel.arch.sets_up_scratch() { self.scratch_base() } else { 0 },
        );
        self.set_pair(SHARED_BASE, u64::from(SHARED_APERTURE | block.serial as u32 & APERTURE_OWNER) << 32);
        self.set_pair(
            PRIVATE_BASE,
            u64::from(PRIVATE_APERTURE | ((block.serial as u32) << 4 | wave) & APERTURE_OWNER) << 32,
        );
        self.set_pair(EXEC, self.launched);

        let dimensions = 1 + (resources as usize >> 11 & 3).min(2);
        for lane in lanes(self.launched) {
            let index = block.launch.thread_index(self.first_thread + lane);
            self.vectors[0][lane] = index[..dimensions].iter().rfold(0, |packed, &index| packed << 10 | index);
        }
    }
}

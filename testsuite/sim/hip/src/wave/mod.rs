//! A wave of 64 lanes in lock step. Every result is there at once: wait counts and hazards are not modelled.

mod memory;
mod start;

use ompc_sim::{Block, Garbage, Pause, Result, Warp, fault, lanes, require};

use crate::kernel::{AmdKernel, Dispatch};
use crate::program::*;

const LANES: usize = 64;

pub struct Wave<'a> {
    kernel: &'a AmdKernel,
    dispatch: Dispatch,
    first_thread: usize,
    /// The lanes that hold threads.
    launched: u64,
    pc: usize,
    scc: bool,
    /// Which operands have M0 added to their vector register's number: the three sources, and then the result.
    indexed: u32,
    scalars: [u32; SCALAR_REGISTERS],
    vectors: Vec<[u32; LANES]>,
}

impl<'a> Wave<'a> {
    pub fn new(kernel: &'a AmdKernel, dispatch: Dispatch, garbage: &Garbage) -> Wave<'a> {
        let vectors = (0..VECTOR_REGISTERS).map(|row| [garbage.word(row) as u32; LANES]).collect();
        let scalars = std::array::from_fn(|index| (garbage.word(index) >> 32) as u32);
        Wave { kernel, dispatch, first_thread: 0, launched: 0, pc: 0, scc: false, indexed: 0, scalars, vectors }
    }

    #[inline(always)]
    fn pair(&self, first: usize) -> u64 {
        u64::from(self.scalars[first]) | u64::from(self.scalars[first + 1]) << 32
    }

    fn set_pair(&mut self, first: usize, value: u64) {
        self.set_scalars(Registers { first, count: 2 }, value);
    }

    #[inline]
    fn set_scalars(&mut self, Registers { first, count }: Registers, value: u64) {
        (0..count.min(2)).for_each(|index| self.scalars[first + index] = (value >> (32 * index)) as u32);
    }

    #[inline(always)]
    fn set_vectors(&mut self, Registers { first, count }: Registers, lane: usize, value: u64) {
        if count > 0 {
            self.vectors[first][lane % LANES] = value as u32;
        }
        if count > 1 {
            self.vectors[first + 1][lane % LANES] = (value >> 32) as u32;
        }
    }

    #[inline(always)]
    fn read(&self, source: Source, lane: usize) -> u64 {
        let lane = lane % LANES;
        match source {
            Source::Vector(first) => self.vectors[first][lane].into(),
            Source::VectorPair(first) => {
                u64::from(self.vectors[first][lane]) | u64::from(self.vectors[first + 1][lane]) << 32
            }
            Source::Constant(value) => value,
            Source::Scalar(first) => self.scalars[first].into(),
            Source::ScalarPair(first) => self.pair(first),
            Source::MaskBit(first) => self.pair(first) >> lane & 1,
            Source::Lane => lane as u64,
        }
    }

    fn compute(
        &mut self,
        mut result: Registers,
        mask: Option<usize>,
        mut sources: [Source; 4],
        formula: &Formula,
    ) -> Result<()> {
        if self.indexed != 0 {
            let moved = |first: usize, bit: usize| {
                first + (self.scalars[M0] as usize & 0xff) * (self.indexed as usize >> bit & 1)
            };
            for (bit, source) in sources[..3].iter_mut().enumerate() {
                if let Source::Vector(first) | Source::VectorPair(first) = source {
                    *first = moved(*first, bit);
                    require!(*first < FIRST_AGPR, IllegalAddress, "an index is out of bounds of the registers");
                }
            }
            result.first = moved(result.first, 3);
            require!(result.first < FIRST_AGPR, IllegalAddress, "an index is out of bounds of the registers");
        }
        let ([a, b, c, d], mut flags) = (sources, 0);
        for lane in lanes(self.pair(EXEC)) {
            let (value, flag) = formula(self.read(a, lane), self.read(b, lane), self.read(c, lane), self.read(d, lane));
            self.set_vectors(result, lane, value);
            flags |= u64::from(flag) << lane;
        }
        mask.into_iter().for_each(|mask| self.set_pair(mask, flags));
        Ok(())
    }

    fn across_lanes(&mut self, operation: &Operation) {
        let active = self.pair(EXEC);
        match *operation {
            Operation::ReadLane { result, value, lane } => {
                let lane = lane.map_or(active.trailing_zeros() as usize, |lane| self.read(lane, 0) as usize);
                self.scalars[result] = self.read(value, lane) as u32;
            }
            Operation::WriteLane { result, value, lane } => {
                self.set_vectors(
                    Registers { first: result, count: 1 },
                    self.read(lane, 0) as usize,
                    self.read(value, 0),
                );
            }
            Operation::Swap(a, b) => {
                lanes(active).for_each(|lane| {
                    (self.vectors[a][lane], self.vectors[b][lane]) = (self.vectors[b][lane], self.vectors[a][lane])
                });
            }
            Operation::Gather { result, address, offset, value } => {
                let values = self.vectors[value];
                for lane in lanes(active) {
                    let other = (self.read(address, lane).wrapping_add_signed(offset) / 4) as usize % LANES;
                    self.vectors[result][lane] = if active >> other & 1 != 0 { values[other] } else { 0 };
                }
            }
            _ => {}
        }
    }

    /// Gives a pause, or with `Yield`, just that it jumped.
    #[inline]
    fn step(&mut self, instruction: &Instruction, block: &mut Block) -> Result<Option<Pause>> {
        match instruction.operation {
            Operation::Vector { result, mask, sources, ref formula } => self.compute(result, mask, sources, formula)?,
            Operation::Scalar { result, sources: [a, b], sets_scc, ref formula } => {
                let (value, flag) = formula(self.read(a, 0), self.read(b, 0), self.scc.into(), self.pair(result.first));
                self.set_scalars(result, value);
                self.scc = if sets_scc { flag } else { self.scc };
            }
            Operation::SaveExec { result, source, ref formula } => {
                let (old, new) = (self.pair(EXEC), formula(self.read(source, 0), self.pair(EXEC), 0, 0).0);
                self.set_scalars(result, old);
                self.set_pair(EXEC, new);
                self.scc = new != 0;
            }
            Operation::ScalarRelative { result, first_source, is_result_relative } => {
                let index = self.scalars[M0] as usize;
                let (to, from) = if is_result_relative {
                    (result.first + index, first_source)
                } else {
                    (result.first, first_source + index)
                };
                let relative = if is_result_relative { to } else { from };
                require!(
                    relative + result.count <= FLAT_SCRATCH,
                    IllegalAddress,
                    "an index is out of bounds of the registers"
                );
                self.scalars.copy_within(from..from + result.count, to);
            }
            Operation::Index { index, mode } => {
                self.indexed = mode;
                if mode != 0 {
                    self.scalars[M0] = self.scalars[M0] & !0xf0ff | mode << 12 | self.read(index, 0) as u32 & 0xff;
                }
            }
            Operation::Branch { condition, target } => {
                let is_taken = match condition {
                    Condition::Always => true,
                    Condition::Scc(wanted) => self.scc == wanted,
                    Condition::Any(mask, wanted) => (self.pair(mask) != 0) == wanted,
                };
                if is_taken {
                    self.pc = target;
                    return Ok(Some(Pause::Yield));
                }
            }
            Operation::Link { result, target } => {
                let (program, target) = (&self.kernel.program, target.map(|target| self.read(target, 0)));
                self.set_scalars(result, program.base + (instruction.address + instruction.length) as u64);
                if let Some(target) = target {
                    let index = program.index_at(target.wrapping_sub(program.base) as usize);
                    self.pc = index.ok_or_else(|| fault!(IllegalAddress, "there is no instruction at {target:#x}"))?;
                    return Ok(Some(Pause::Yield));
                }
            }
            Operation::Barrier => {
                let (active, launched) = (self.pair(EXEC), self.launched);
                require!(
                    active & launched == launched,
                    DivergentBarrier,
                    "a divergent barrier: only lanes {active:#x} of {launched:#x} reach it"
                );
                return Ok(Some(Pause::Barrier(self.pc as u64 - 1)));
            }
            Operation::ScalarLoad { result, base, offset, immediate } => {
                let address = self.read(base, 0).wrapping_add(self.read(offset, 0)).wrapping_add_signed(immediate);
                self.load_scalars(result, address, block)?;
            }
            Operation::Load { .. } | Operation::Store { .. } | Operation::Atomic { .. } => {
                self.access(&instruction.operation, block)?
            }
            Operation::ReadLane { .. }
            | Operation::WriteLane { .. }
            | Operation::Swap(..)
            | Operation::Gather { .. } => {
                self.across_lanes(&instruction.operation);
            }
            Operation::Clock(result) => self.set_scalars(result, block.counters.warp_instructions),
            Operation::Fence => block.fence(self.first_thread),
            Operation::Nothing => {}
            Operation::Trap => return Err(fault!(Failed, "the wave traps")),
            Operation::End => return Ok(Some(Pause::Exited)),
        }
        Ok(None)
    }
}

impl Warp for Wave<'_> {
    const LANES: usize = LANES;
    const IN_LOCK_STEP: bool = true;

    fn start(&mut self, block: &mut Block, first_thread: usize, launched: u64) -> Result<()> {
        (self.first_thread, self.launched, self.pc, self.indexed) = (first_thread, launched, self.kernel.entry, 0);
        self.set_initial_registers(block);
        Ok(())
    }

    fn run(&mut self, block: &mut Block, mut branches: u32) -> Result<Pause> {
        let program = &self.kernel.program;
        loop {
            let pc = self.pc;
            let instruction =
                program.code.get(pc).ok_or_else(|| fault!(Failed, "a wave runs off the end of the code"))?;
            self.pc += 1;
            block.counters.warp_instructions += 1;
            match self.step(instruction, block) {
                Ok(None) => {}
                Ok(Some(Pause::Yield)) if branches > 1 => branches -= 1,
                Ok(Some(pause)) => return Ok(pause),
                Err(fault) => {
                    return Err(fault.within(format_args!(
                        "wave {}: {}",
                        self.first_thread / LANES,
                        program.describe(pc)
                    )));
                }
            }
        }
    }

    fn describe(&self, barrier: u64) -> String {
        self.kernel.program.describe(barrier as usize)
    }
}

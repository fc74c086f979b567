//! A warp of 32 threads with independent scheduling.
//!
//! Threads at the same instruction of the same call form a path, and execute together. The path that is earliest in
//! the code runs first, which brings paths back together; one that keeps polling memory lets the others go ahead.

mod control;
mod data;

use ompc_sim::{Block, Pause, Result, Warp, fault, lanes};

use crate::kernel::PtxKernel;
use crate::program::{Control, FRAME, Operation, Register, Source, Special};

const LANES: usize = 32;
/// More than the rounds that a compare-and-swap loop can need for a whole warp.
const POLLS_BEFORE_YIELDING: u32 = 40;
/// Barriers that need not be one instruction are known by this plus their number.
const UNALIGNED_BARRIERS: u64 = 1 << 48;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Frame {
    /// The call instruction.
    call: usize,
    function: usize,
    /// Its rows of the register file.
    first_register: usize,
    register_end: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ready,
    /// Ready, but last in line.
    Yielding,
    /// At an instruction that needs threads of other paths.
    Gathering,
    AtBarrier,
}

#[derive(Clone)]
struct Path {
    lanes: u64,
    pc: usize,
    /// Without the kernel's own.
    frames: Vec<Frame>,
    state: State,
    polls: u32,
}

impl Path {
    fn position(&self) -> impl Iterator<Item = usize> {
        self.frames.iter().map(|frame| frame.call).chain([self.pc])
    }

    fn first_register(&self) -> usize {
        self.frames.last().map_or(0, |frame| frame.first_register)
    }
}

pub struct PtxWarp<'a> {
    kernel: &'a PtxKernel,
    /// The address of the launch's arguments.
    arguments: u64,
    first_thread: usize,
    alive: u64,
    /// Paths in different calls share rows, but never lanes.
    registers: Vec<[u64; LANES]>,
    /// Of the path that is running.
    first_register: usize,
    /// All but the one that is running.
    paths: Vec<Path>,
}

impl<'a> PtxWarp<'a> {
    pub fn new(kernel: &'a PtxKernel, arguments: u64) -> PtxWarp<'a> {
        PtxWarp {
            kernel,
            arguments,
            first_thread: 0,
            alive: 0,
            registers: Vec::new(),
            first_register: 0,
            paths: Vec::new(),
        }
    }

    fn reserve_registers(&mut self, end: usize, block: &Block) {
        for row in self.registers.len()..end {
            self.registers.push([block.memory.garbage.word(row); LANES]);
        }
    }

    #[inline(always)]
    fn register(&mut self, register: Register, lane: usize) -> &mut u64 {
        &mut self.registers[self.first_register + register as usize][lane % LANES]
    }

    #[inline(always)]
    fn read(&self, source: Source, lane: usize, block: &Block) -> u64 {
        match source {
            Source::Register(register) => self.registers[self.first_register + register as usize][lane % LANES],
            Source::Constant(value) => value,
            _ => self.read_uncommon(source, lane, block),
        }
    }

    fn read_uncommon(&self, source: Source, lane: usize, block: &Block) -> u64 {
        let launch = block.launch;
        match source {
            Source::Register(_) | Source::Constant(_) => self.read(source, lane, block),
            Source::Negated(register) => !self.read(Source::Register(register), lane, block),
            Source::Frame(offset) => self.read(Source::Register(FRAME), lane, block) + u64::from(offset),
            Source::Shared(variable) => self.kernel.shared_offsets[variable as usize],
            Source::Argument(offset) => self.arguments + u64::from(offset),
            Source::Special(special) => match special {
                Special::Thread(axis) => launch.thread_index(self.first_thread + lane)[axis as usize].into(),
                Special::Threads(axis) => launch.threads[axis as usize].into(),
                Special::Block(axis) => block.index[axis as usize].into(),
                Special::Blocks(axis) => launch.blocks[axis as usize].into(),
                Special::Lane => lane as u64,
                Special::Warp => (self.first_thread / LANES) as u64,
                Special::LaneMask([below, own, above]) => {
                    (u64::from(below) * ((1 << lane) - 1))
                        | u64::from(own) << lane
                        | (u64::from(above) * (u64::MAX << 1 << lane))
                }
                Special::DynamicSharedBytes => launch.dynamic_shared_bytes.into(),
                Special::Clock => block.counters.warp_instructions,
            },
        }
    }

    /// The lanes among `among` in which the predicate holds.
    fn ballot(&self, predicate: Source, among: u64, block: &Block) -> u64 {
        lanes(among).fold(0, |mask, lane| mask | (self.read(predicate, lane, block) & 1) << lane)
    }

    fn add_path(&mut self, path: Path) {
        if path.lanes == 0 {
            return;
        }
        // One that has voted at a barrier must not vote again.
        let same_place = |other: &&mut Path| {
            other.pc == path.pc
                && other.frames == path.frames
                && (other.state == State::AtBarrier) == (path.state == State::AtBarrier)
        };
        match self.paths.iter_mut().find(same_place) {
            Some(other) => {
                other.lanes |= path.lanes;
                other.state =
                    if other.state == path.state && path.state != State::Gathering { path.state } else { State::Ready };
            }
            None => self.paths.push(path),
        }
    }

    fn take_earliest_ready_path(&mut self) -> Option<Path> {
        let ready = self.paths.iter().enumerate().filter(|(_, path)| path.state == State::Ready);
        let (index, _) = ready.min_by(|(_, a), (_, b)| a.position().cmp(b.position()))?;
        Some(self.paths.swap_remove(index))
    }

    fn wake(&mut self, state: State) -> bool {
        self.paths.iter_mut().filter(|path| path.state == state).map(|path| path.state = State::Ready).count() > 0
    }

    /// Runs to the next point at which paths may part or meet.
    fn run_path(&mut self, path: &mut Path, block: &mut Block) -> Result<()> {
        self.first_register = path.first_register();
        let code = &self.kernel.program.code;
        loop {
            let instruction = &code[path.pc];
            block.counters.warp_instructions += u64::from(instruction.is_counted);
            let active = instruction.guard.map_or(path.lanes, |guard| self.ballot(guard, path.lanes, block));
            match &instruction.operation {
                _ if active == 0 => {}
                Operation::Control(control) => {
                    if active != path.lanes {
                        self.add_path(Path { lanes: path.lanes & !active, pc: path.pc + 1, ..path.clone() });
                        path.lanes = active;
                    }
                    return self.control(control, path, block);
                }
                operation => path.polls += u32::from(self.execute(operation, active, block)?),
            }
            path.pc += 1;
            if code[path.pc].is_branch_target && !self.paths.is_empty() {
                return Ok(());
            }
        }
    }

    /// Why no path is ready.
    fn pause(&mut self) -> Result<Pause> {
        if self.wake(State::Yielding) {
            return Ok(Pause::Yield);
        }
        let Some(first) = self.paths.first() else { return Ok(Pause::Exited) };
        let barrier = |path: &Path| match self.kernel.program.code[path.pc].operation {
            Operation::Control(Control::Barrier { number, is_aligned: false, .. }) => UNALIGNED_BARRIERS + number,
            _ => path.pc as u64,
        };
        match self.paths.iter().find(|path| barrier(path) != barrier(first) || path.state == State::Gathering) {
            None => Ok(Pause::Barrier(barrier(first))),
            Some(_) => {
                let waits =
                    |path: &Path| format!("lanes {:#x} wait at {}", path.lanes, self.kernel.program.describe(path.pc));
                let all: Vec<_> = self.paths.iter().map(waits).collect();
                Err(fault!(
                    DivergentBarrier,
                    "a divergent barrier in warp {}: {}",
                    self.first_thread / LANES,
                    all.join("; ")
                ))
            }
        }
    }
}

impl Warp for PtxWarp<'_> {
    const LANES: usize = LANES;
    const IN_LOCK_STEP: bool = false;

    fn start(&mut self, block: &mut Block, first_thread: usize, alive: u64) -> Result<()> {
        let function = &self.kernel.function;
        (self.first_thread, self.alive, self.first_register) = (first_thread, alive, 0);
        self.reserve_registers(function.registers as usize, block);
        for lane in lanes(alive) {
            *self.register(FRAME, lane) = self.push_stack(lane, function.frame_bytes.into(), 1, block)?;
        }
        self.paths = vec![Path {
            lanes: alive,
            pc: function.entry.unwrap_or(0),
            frames: Vec::new(),
            state: State::Ready,
            polls: 0,
        }];
        Ok(())
    }

    fn run(&mut self, block: &mut Block, branches: u32) -> Result<Pause> {
        if self.paths.iter().all(|path| path.state == State::AtBarrier) {
            self.leave_barrier(block);
        }
        for _ in 0..branches {
            let Some(mut path) = self.take_earliest_ready_path() else { return self.pause() };
            let ran = self.run_path(&mut path, block);
            ran.map_err(|fault| fault.within(format_args!("{}", self.kernel.program.describe(path.pc))))?;
            if path.polls > POLLS_BEFORE_YIELDING && path.state == State::Ready {
                (path.state, path.polls) = (State::Yielding, 0);
            }
            self.add_path(path);
        }
        // A yield must leave a path that is not at a barrier, or the next turn would pass that barrier.
        if self.paths.iter().any(|path| path.state == State::Ready) { Ok(Pause::Yield) } else { self.pause() }
    }

    fn describe(&self, barrier: u64) -> String {
        match barrier.checked_sub(UNALIGNED_BARRIERS) {
            Some(number) => format!("barrier {number}"),
            None => self.kernel.program.describe(barrier as usize),
        }
    }
}

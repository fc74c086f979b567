//! Instructions at which the threads of a warp part, meet or wait.

use ompc_sim::{Block, Result, fault, lanes, require};

use super::{Frame, LANES, Path, PtxWarp, State};
use crate::kernel::CALL_BYTES;
use crate::program::{
    CALLER_STACK, Collective, Control, FRAME, FUNCTION_ADDRESSES, Operation, Shuffle, Slot, Source, Tally,
};

/// The lane that a shuffle reads, or none if that is out of range.
fn shuffled_lane(mode: Shuffle, lane: usize, b: u64, c: u64) -> Option<usize> {
    let (lane, b, clamp, segment) = (lane as i64, b as i64 & 31, c as i64 & 31, c as i64 >> 8 & 31);
    let (first, last) = (lane & segment, lane & segment | clamp & !segment);
    let other = match mode {
        Shuffle::Up => return (lane - b >= last).then_some((lane - b) as usize),
        Shuffle::Down => lane + b,
        Shuffle::Butterfly => lane ^ b,
        Shuffle::Index => first | b & !segment,
    };
    (other <= last).then_some(other as usize)
}

fn count_votes(tally: Tally, yes: u32, all: u32) -> u64 {
    match tally {
        Tally::All => (yes == all).into(),
        Tally::Any => (yes > 0).into(),
        Tally::Uniform => (yes == 0 || yes == all).into(),
        Tally::Count | Tally::Ballot => yes.into(),
    }
}

/// Copies parameters between two frames of one stack.
fn pass(stack: &mut [u8], from: (u64, &[Slot]), to: (u64, &[Slot])) {
    for (source, target) in from.1.iter().zip(to.1) {
        let start = from.0 as usize + source.offset as usize;
        stack.copy_within(start..start + source.bytes as usize, to.0 as usize + target.offset as usize);
    }
}

impl PtxWarp<'_> {
    pub(super) fn control(&mut self, control: &Control, path: &mut Path, block: &mut Block) -> Result<()> {
        let program = &self.kernel.program;
        match control {
            Control::Branch(label) => path.pc = program.labels[*label as usize],
            Control::BranchTable { index, labels } => {
                let index = self.keep_lanes_that_agree(*index, u32::MAX.into(), path, block);
                let label =
                    labels.get(index as usize).ok_or_else(|| fault!(Failed, "the list has no target {index}"))?;
                path.pc = program.labels[*label as usize];
            }
            Control::Call { function, arguments, results } => {
                let address = self.keep_lanes_that_agree(*function, u64::MAX, path, block);
                self.call(address.wrapping_sub(FUNCTION_ADDRESSES) as usize, arguments, results, path, block)?;
            }
            Control::Return if !path.frames.is_empty() => self.return_to_caller(path, block)?,
            Control::Return | Control::Exit => {
                self.alive &= !std::mem::take(&mut path.lanes);
                self.wake(State::Gathering);
            }
            Control::Trap => {
                return Err(fault!(
                    Failed,
                    "thread {} traps",
                    self.first_thread + path.lanes.trailing_zeros() as usize
                ));
            }
            Control::Barrier { vote, .. } => {
                if let Some((_, _, predicate)) = vote {
                    block.votes.0 += self.ballot(*predicate, path.lanes, block).count_ones();
                    block.votes.1 += path.lanes.count_ones();
                }
                path.state = State::AtBarrier;
            }
            Control::Collective { members, what } => {
                let mut needed = 0;
                for lane in lanes(path.lanes) {
                    let mask = self.read(*members, lane, block) & self.alive;
                    require!(mask >> lane & 1 != 0, Failed, "lane {lane} is not in its own member mask");
                    needed |= mask;
                }
                if needed == path.lanes {
                    self.collective(what, *members, path.lanes, block);
                    path.pc += 1;
                } else {
                    path.state = State::Gathering;
                }
            }
        }
        Ok(())
    }

    /// Gives the first lane's value. Lanes with another value become a path that will try again.
    fn keep_lanes_that_agree(&mut self, source: Source, bits: u64, path: &mut Path, block: &Block) -> u64 {
        let value = self.read(source, path.lanes.trailing_zeros() as usize, block) & bits;
        let others = lanes(path.lanes)
            .filter(|&lane| self.read(source, lane, block) & bits != value)
            .fold(0, |mask, lane| mask | 1 << lane);
        if others != 0 {
            self.add_path(Path { lanes: others, ..path.clone() });
            path.lanes &= !others;
        }
        value
    }

    fn call(
        &mut self,
        function: usize,
        arguments: &[Slot],
        results: &[Slot],
        path: &mut Path,
        block: &mut Block,
    ) -> Result<()> {
        let callee = self.kernel.program.functions.get(function).filter(|callee| !callee.is_kernel);
        let (callee, entry) = callee
            .and_then(|it| Some((it, it.entry?)))
            .ok_or_else(|| fault!(Failed, "the address is not a function's"))?;
        let agree =
            |ours: &[Slot], theirs: &[Slot]| ours.iter().map(|it| it.bytes).eq(theirs.iter().map(|it| it.bytes));
        require!(
            agree(arguments, &callee.parameters) && agree(results, &callee.results),
            Failed,
            "`{}` has other parameters",
            callee.name
        );

        let first_register =
            path.frames.last().map_or(self.kernel.function.registers as usize, |frame| frame.register_end);
        let register_end = first_register + callee.registers as usize;
        self.reserve_registers(register_end, block);
        for lane in lanes(path.lanes) {
            let thread = self.first_thread + lane;
            let (caller_frame, caller_stack) = (*self.register(FRAME, lane), block.stacks[thread].len());
            let (bytes, alignment) =
                (u64::from(callee.frame_bytes).max(CALL_BYTES), u64::from(callee.frame_alignment).max(CALL_BYTES));
            let frame = self.push_stack(lane, bytes, alignment, block)?;
            pass(&mut block.stacks[thread], (caller_frame, arguments), (frame, &callee.parameters));
            self.registers[first_register + FRAME as usize][lane] = frame;
            self.registers[first_register + CALLER_STACK as usize][lane] = caller_stack as u64;
        }
        path.frames.push(Frame { call: path.pc, function, first_register, register_end });
        path.pc = entry;
        Ok(())
    }

    fn return_to_caller(&mut self, path: &mut Path, block: &mut Block) -> Result<()> {
        let program = &self.kernel.program;
        let Some(Frame { call, function, .. }) = path.frames.pop() else { return Ok(()) };
        let (Operation::Control(Control::Call { results, .. }), callee) =
            (&program.code[call].operation, &program.functions[function])
        else {
            return Err(fault!(Failed, "there is no call to return to"));
        };
        for lane in lanes(path.lanes) {
            let (stack, frame) = (&mut block.stacks[self.first_thread + lane], *self.register(FRAME, lane));
            require!(
                stack.len() as u64 >= frame + u64::from(callee.frame_bytes),
                Failed,
                "stackrestore has removed the frame"
            );
            pass(
                stack,
                (frame, &callee.results),
                (self.registers[path.first_register() + FRAME as usize][lane], results),
            );
            stack.truncate(*self.register(CALLER_STACK, lane) as usize);
        }
        path.pc = call + 1;
        Ok(())
    }

    pub(super) fn leave_barrier(&mut self, block: &Block) {
        for mut path in std::mem::take(&mut self.paths) {
            if let Operation::Control(Control::Barrier { vote: Some((result, tally, _)), .. }) =
                self.kernel.program.code[path.pc].operation
            {
                self.first_register = path.first_register();
                lanes(path.lanes).for_each(|lane| {
                    *self.register(result, lane) = count_votes(tally, block.last_votes.0, block.last_votes.1)
                });
            }
            (path.pc, path.state, path.polls) = (path.pc + 1, State::Ready, 0);
            self.add_path(path);
        }
    }

    fn collective(&mut self, what: &Collective, members: Source, active: u64, block: &mut Block) {
        let (result, value) = match *what {
            Collective::Synchronise => return lanes(active).for_each(|lane| block.fence(self.first_thread + lane)),
            Collective::Shuffle { result, value, .. }
            | Collective::Vote { result, value, .. }
            | Collective::MatchAny { result, value, .. }
            | Collective::Reduce { result, value, .. } => (result, value),
        };
        let values: [u64; LANES] = std::array::from_fn(|lane| self.read(value, lane, block));
        for lane in lanes(active) {
            let members = self.read(members, lane, block) & active;
            let those = |test: &dyn Fn(u64) -> bool| {
                lanes(members).filter(|&it| test(values[it])).fold(0u64, |mask, it| mask | 1 << it)
            };
            *self.register(result, lane) = match *what {
                Collective::Shuffle { mode, in_range, lane: b, clamp: c, .. } => {
                    let other = shuffled_lane(mode, lane, self.read(b, lane, block), self.read(c, lane, block));
                    *self.register(in_range, lane) = other.is_some().into();
                    let other = other.unwrap_or(lane);
                    if members >> other & 1 != 0 { values[other] } else { block.memory.garbage.word(lane) }
                }
                Collective::Vote { tally: Tally::Ballot, .. } => those(&|value| value & 1 != 0),
                Collective::Vote { tally, .. } => {
                    count_votes(tally, those(&|value| value & 1 != 0).count_ones(), members.count_ones())
                }
                Collective::MatchAny { mask, .. } => those(&|value| (value ^ values[lane]) & mask == 0),
                Collective::Reduce { ref formula, .. } => {
                    lanes(members).map(|it| values[it]).reduce(|a, b| formula(a, b, 0, 0)).unwrap_or(0)
                }
                Collective::Synchronise => 0,
            };
        }
    }
}

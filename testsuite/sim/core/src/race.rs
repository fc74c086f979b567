//! Finds races on a block's shared memory.
//!
//! Two agents race if they touch one byte between the same two barriers, one of them changes it, and they are not
//! both atomic. An agent is a thread, or a wave where lanes run in lock step. Accesses also count as ordered when
//! the first agent afterwards did something that can release, and the second then did something that can acquire.
//! That accepts every lock, at the price of missing races among agents that use unrelated atomics.

use std::ops::Range;

#[derive(Clone, Copy, Default)]
struct Touch {
    time: u64,
    agent: u32,
    is_atomic: bool,
}

#[derive(Clone, Copy, Default)]
struct Shadow {
    write: Touch,
    /// The latest, and the latest by another agent.
    reads: [Touch; 2],
    last_atomic: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Read,
    Write,
    /// A write of what is there already. It races only with a later change.
    SameValue,
}

pub struct Race {
    pub other_agent: u32,
    pub other_wrote: bool,
}

pub struct Detector {
    shadows: Vec<Shadow>,
    now: u64,
    block_start: u64,
    last_barrier: u64,
    /// By agent, when it synchronised since the last barrier.
    synchronised: Vec<Vec<u64>>,
}

impl Detector {
    pub fn new(bytes: usize, agents: usize) -> Detector {
        let (shadows, synchronised) = (vec![Shadow::default(); bytes], vec![Vec::new(); agents]);
        Detector { shadows, now: 0, block_start: 0, last_barrier: 0, synchronised }
    }

    pub fn start_block(&mut self) {
        self.barrier();
        self.block_start = self.now;
    }

    pub fn barrier(&mut self) {
        self.last_barrier = self.now;
        self.synchronised.iter_mut().for_each(Vec::clear);
    }

    /// The clock ticks only at shared accesses, so the lanes of one instruction synchronise at the same time.
    pub fn synchronise(&mut self, agent: u32) {
        let times = &mut self.synchronised[agent as usize];
        if self.now > self.last_barrier && times.last() != Some(&self.now) {
            times.push(self.now);
        }
    }

    pub fn has_seen_atomic(&self, offset: usize) -> bool {
        self.shadows[offset].last_atomic > self.block_start
    }

    pub fn touch(&mut self, bytes: Range<usize>, agent: u32, effect: Effect, is_atomic: bool) -> Option<Race> {
        self.now += 1;
        let touch = Touch { time: self.now, agent, is_atomic };
        let acquired =
            if is_atomic { self.now } else { self.synchronised[agent as usize].last().copied().unwrap_or(0) };
        let races_with = |earlier: &Touch| {
            if earlier.time <= self.last_barrier || earlier.agent == agent || (earlier.is_atomic && is_atomic) {
                return false;
            }
            let releases = &self.synchronised[earlier.agent as usize];
            releases
                .get(releases.partition_point(|&time| time < earlier.time))
                .is_none_or(|&released| released > acquired)
        };
        for shadow in &mut self.shadows[bytes] {
            if effect != Effect::SameValue && races_with(&shadow.write) {
                return Some(Race { other_agent: shadow.write.agent, other_wrote: true });
            }
            if effect == Effect::Write {
                if let Some(read) = shadow.reads.iter().find(|read| races_with(read)) {
                    return Some(Race { other_agent: read.agent, other_wrote: false });
                }
                (shadow.write, shadow.reads) = (touch, Default::default());
            } else {
                shadow.reads = [touch, shadow.reads[usize::from(shadow.reads[0].agent == agent)]];
            }
            if is_atomic {
                shadow.last_atomic = self.now;
            }
        }
        None
    }
}

//! Runs a launch: blocks one at a time in shuffled order, and within each, warps in shuffled turns.

use std::sync::Arc;

use crate::{Block, Counters, Memory, Result, fault};

pub trait Kernel: Send + Sync {
    fn name(&self) -> &str;
    /// The offset and size of each parameter that the caller supplies.
    fn parameters(&self) -> &[(usize, usize)];
    fn max_threads(&self) -> u32;
    fn static_shared_bytes(&self) -> u32;
    fn run(&self, launch: &Launch, memory: &mut Memory) -> Result<Counters>;
}

pub struct Launch {
    pub kernel: Arc<dyn Kernel>,
    pub device: usize,
    pub blocks: [u32; 3],
    pub threads: [u32; 3],
    pub dynamic_shared_bytes: u32,
    pub arguments: Vec<u8>,
    /// For each thread, where the kernel's need cannot be known.
    pub stack_bytes: u64,
    pub seed: u64,
    pub checks_races: bool,
}

impl Launch {
    pub fn thread_count(&self) -> u32 {
        self.threads.iter().fold(1, |count, &size| count.saturating_mul(size))
    }

    pub fn shared_bytes(&self) -> u32 {
        self.kernel.static_shared_bytes().saturating_add(self.dynamic_shared_bytes)
    }

    pub fn thread_index(&self, thread: usize) -> [u32; 3] {
        coordinates(thread as u64, self.threads)
    }
}

fn coordinates(linear: u64, [x, y, _]: [u32; 3]) -> [u32; 3] {
    let (x, y) = (u64::from(x), u64::from(y));
    [linear % x, linear / x % y, linear / x / y].map(|index| index as u32)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    /// It can go on, but others should have a turn.
    Yield,
    /// All its live threads wait at the barrier that `Warp::describe` knows by this number.
    Barrier(u64),
    Exited,
}

pub trait Warp {
    const LANES: usize;
    const IN_LOCK_STEP: bool;

    /// Gets ready to run the threads from `first_thread`, as many as there are ones in `lanes`.
    fn start(&mut self, block: &mut Block, first_thread: usize, lanes: u64) -> Result<()>;
    /// Runs until it pauses. It yields after about `branches` taken branches.
    fn run(&mut self, block: &mut Block, branches: u32) -> Result<Pause>;
    fn describe(&self, barrier: u64) -> String;
}

/// The indices of the ones in a mask.
#[inline]
pub fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

pub fn run_grid<W: Warp>(launch: &Launch, memory: &mut Memory, new_warp: impl Fn(&Memory) -> W) -> Result<Counters> {
    let threads = launch.thread_count() as usize;
    let mut warps: Vec<W> = (0..threads.div_ceil(W::LANES)).map(|_| new_warp(memory)).collect();
    let mut block = Block::new(launch, memory, if W::IN_LOCK_STEP { W::LANES } else { 1 });
    let mut random = fastrand::Rng::with_seed(launch.seed);
    let count: u64 = launch.blocks.iter().map(|&size| u64::from(size)).product();
    for (serial, linear) in (0..).zip(shuffled(count, &mut random)) {
        block.start(coordinates(linear, launch.blocks), serial);
        for (index, warp) in warps.iter_mut().enumerate() {
            let first = index * W::LANES;
            warp.start(&mut block, first, u64::MAX >> (64 - (threads - first).min(W::LANES)))?;
        }
        run_block(&mut block, &mut warps, &mut random).map_err(|fault| fault.within(format_args!("block {linear}")))?;
    }
    Ok(block.counters)
}

/// A permutation that needs no memory: a bijection on the next power of two, less the values that are too large.
fn shuffled(count: u64, random: &mut fastrand::Rng) -> impl Iterator<Item = u64> + use<> {
    let mask = count.next_power_of_two() - 1;
    let keys = [(); 3].map(|()| (random.u64(..) | 1, random.u64(..)));
    let round = move |value: u64, (odd, offset): (u64, u64)| {
        let value = value.wrapping_mul(odd).wrapping_add(offset) & mask;
        value ^ value >> (mask.count_ones() / 2 + 1)
    };
    (0..=mask).map(move |value| keys.into_iter().fold(value, round)).filter(move |&value| value < count)
}

fn run_block<W: Warp>(block: &mut Block, warps: &mut [W], random: &mut fastrand::Rng) -> Result<()> {
    let mut runnable: Vec<usize> = (0..warps.len()).collect();
    let mut waiting: Vec<(usize, u64)> = Vec::new();
    while !runnable.is_empty() {
        let turn = random.usize(..runnable.len());
        match warps[runnable[turn]].run(block, random.u32(1..512))? {
            Pause::Yield => continue,
            Pause::Barrier(barrier) => waiting.push((runnable.swap_remove(turn), barrier)),
            Pause::Exited => drop(runnable.swap_remove(turn)),
        }
        if let Some(&(first, barrier)) = waiting.first().filter(|_| runnable.is_empty()) {
            if let Some(&(other, elsewhere)) = waiting.iter().find(|&&(_, at)| at != barrier) {
                let (here, there) = (warps[first].describe(barrier), warps[other].describe(elsewhere));
                return Err(fault!(
                    DivergentBarrier,
                    "a divergent barrier: warp {first} is at {here}, and warp {other} at {there}"
                ));
            }
            block.pass_barrier();
            runnable.extend(waiting.drain(..).map(|(warp, _)| warp));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn blocks_run_once_each_in_an_order_that_the_seed_sets() {
        let order = |count, seed| super::shuffled(count, &mut fastrand::Rng::with_seed(seed)).collect::<Vec<_>>();
        for count in [1, 2, 3, 64, 1000] {
            let mut sorted = order(count, 7);
            sorted.sort_unstable();
            assert_eq!(sorted, Vec::from_iter(0..count));
        }
        assert!(!order(100, 1).is_sorted() && order(100, 1) == order(100, 1) && order(100, 1) != order(100, 2));
    }
}

//! Carries out this process's part of a schedule, with a thread for each device where that pays.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::c_int;
use std::sync::{Barrier, Mutex, OnceLock};

use super::group::Member;
use super::schedule::{Buffer, Schedule, Spot, Step};
use super::{Buffers, Group, Request};
use crate::cluster::{Mover, Patience, Rank, Rows, Way, tags};
use crate::device::{Direction, Transfer};
use crate::error::{Result, error, fail, lock};
use crate::foreign::Place;
use crate::route::Route;
use crate::stream::on_stream;

/// Below this, starting threads takes longer than the steps that they would overlap.
const THREADED_BYTES: u64 = 64 << 10;

/// Runs `to[i] = left[i] operator right[i]` as a region on the device, and waits for it.
pub type Combine =
    unsafe extern "C" fn(device: c_int, to: u64, left: u64, right: u64, count: u64, element: c_int, operator: c_int);

/// The driver adds the kernels, for the user's own targets, to each object that calls a reduction.
pub static COMBINE: OnceLock<Combine> = OnceLock::new();

struct Run<'a> {
    place: Place,
    group: &'a Group,
    request: &'a Request,
    buffers: &'a Buffers,
    scratch: Vec<u64>,
}

impl Run<'_> {
    fn address(&self, spot: Spot) -> u64 {
        let base = match spot.buffer {
            Buffer::Send => self.buffers.0[spot.member].send,
            Buffer::Receive => self.buffers.0[spot.member].receive,
            Buffer::Scratch => self.scratch[spot.member],
        };
        base.wrapping_add(spot.offset * self.request.element.bytes())
    }

    unsafe fn step(&self, step: &Step) -> Result<()> {
        let Run { place, group, request, .. } = *self;
        let (to, from) = (self.address(step.to), self.address(step.from));
        let Some((target, source)) =
            group.members[step.to.member].target().zip(group.members[step.from.member].target())
        else {
            return Ok(());
        };
        if let Some((with, operator)) = step.with.zip(request.operator) {
            let combine = COMBINE.get().ok_or_else(|| {
                error!("{place}: the program has no reduction kernels; compile the file that calls this with ompc")
            })?;
            let (device, element) = (target.number as c_int, request.element as c_int);
            // SAFETY: a schedule stays within its buffers.
            unsafe { combine(device, to, from, self.address(with), step.count, element, operator as c_int) };
        } else if (step.to.member, to) != (step.from.member, from) {
            let transfer = Transfer::run(Direction::ToDevice, to, from, step.count * request.element.bytes());
            // SAFETY: a schedule stays within its buffers.
            unsafe { Route { place, to: target, from: source }.copy(&[transfer]) }?;
        }
        Ok(())
    }

    /// Each rank takes the messages from another in the order of the steps, so they need only one tag.
    unsafe fn round_among_ranks(&self, round: &[Step]) -> Result<()> {
        let (cluster, members) = (crate::global::world()?, &self.group.members);
        let mover = |spot: Spot, step: &Step, way| {
            let rows = Rows::run(self.address(spot), step.count * self.request.element.bytes());
            // SAFETY: a schedule stays within its buffers.
            unsafe { Mover::new(cluster, members[spot.member].target(), rows, way) }
        };
        let is_here = |spot: Spot| members[spot.member].target().is_some();
        let mut sends = BTreeMap::<Rank, VecDeque<Mover>>::new();
        for step in round.iter().filter(|step| is_here(step.from) && !is_here(step.to)) {
            let rank = members[step.to.member].rank();
            sends.entry(rank).or_default().push_back(mover(step.from, step, Way::To(rank, tags::COLLECTIVE_DATA)));
        }
        let mut send = |patience: &mut Patience| -> Result<Option<Rank>> {
            for queue in sends.values_mut() {
                queue.front_mut().map_or(Ok(false), Mover::advance)?.then(|| patience.renew());
                queue.pop_front_if(|mover| mover.is_done());
            }
            sends.retain(|_, queue| !queue.is_empty());
            Ok(sends.keys().next().copied())
        };
        let mut receiver = send(&mut Patience::for_data())?;
        for step in round.iter().filter(|step| is_here(step.to)) {
            if is_here(step.from) {
                // SAFETY: the caller's contract.
                unsafe { self.step(step) }?;
                continue;
            }
            let rank = members[step.from.member].rank();
            let mut incoming = mover(step.to, step, Way::From(rank, tags::COLLECTIVE_DATA));
            cluster.wait(Patience::for_data(), Some(rank), |patience| {
                receiver = send(patience)?;
                incoming.advance()?.then(|| patience.renew());
                Ok(incoming.is_done().then_some(()))
            })?;
        }
        while let Some(rank) = receiver {
            receiver = cluster.wait(Patience::for_data(), receiver, |patience| {
                send(patience).map(|next| (next != Some(rank)).then_some(next))
            })?;
        }
        Ok(())
    }

    unsafe fn side_by_side(&self, schedule: &Schedule) -> Result<()> {
        let (meeting, outcome) = (Barrier::new(self.request.members), Mutex::new(Ok(())));
        let work = |member: usize| {
            for round in &schedule.rounds {
                let mut own = round.iter().filter(|step| step.to.member == member);
                let is_sound = lock(&outcome).is_ok();
                // SAFETY: the caller's contract.
                if is_sound && let Err(cause) = own.try_for_each(|step| unsafe { self.step(step) }) {
                    *lock(&outcome) = Err(cause);
                }
                // Even after a failure, or the others would wait for ever.
                meeting.wait();
            }
        };
        std::thread::scope(|scope| {
            for member in 1..self.request.members {
                if let Err(cause) = std::thread::Builder::new().spawn_scoped(scope, move || work(member)) {
                    fail(format_args!("{}: cannot start a thread: {cause}", self.place));
                }
            }
            work(0);
        });
        lock(&outcome).clone()
    }
}

/// # Safety
/// The buffers are as large as the request needs.
pub unsafe fn run(
    place: Place,
    group: &Group,
    request: &Request,
    buffers: &Buffers,
    schedule: &Schedule,
) -> Result<()> {
    let allocate = |(index, member): (usize, Member)| {
        let Some(target) = member.target() else { return Ok(None) };
        match schedule.scratch_elements(index) * request.element.bytes() {
            0 => Ok(None),
            bytes => {
                on_stream(target, place, |stream| stream.allocate(bytes, &"the collective's scratch space").map(Some))
            }
        }
    };
    let blocks: Vec<_> = group.members.iter().copied().enumerate().map(allocate).collect::<Result<_>>()?;
    let scratch = blocks.iter().map(|block| block.as_ref().map_or(0, |block| block.address)).collect();
    let run = Run { place, group, request, buffers, scratch };
    // SAFETY: the caller's contract.
    unsafe {
        if group.is_spread() {
            schedule.rounds.iter().try_for_each(|round| run.round_among_ranks(round))?;
        } else if request.part_bytes() * request.members as u64 >= THREADED_BYTES {
            run.side_by_side(schedule)?;
        } else {
            schedule.rounds.iter().flatten().try_for_each(|step| run.step(step))?;
        }
    }
    let mut held = group.members.iter().zip(blocks).filter_map(|(member, block)| member.target().zip(block));
    held.try_for_each(|(target, block)| {
        on_stream(target, place, |stream| Ok(stream.keep_until_finished(block))).map(drop)
    })
}

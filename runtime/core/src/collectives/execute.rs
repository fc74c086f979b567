//! Carries out a schedule on this process's devices, with a thread for each where that pays.

use std::ffi::c_int;
use std::sync::{Barrier, Mutex, OnceLock};

use super::schedule::{Buffer, Schedule, Spot, Step};
use super::{Buffers, Group, Request};
use crate::device::{Direction, Transfer};
use crate::directive::on_stream;
use crate::error::{Result, error, fail, lock};
use crate::foreign::Place;
use crate::routines::copy::Route;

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
        let (to, from, target) = (self.address(step.to), self.address(step.from), group.members[step.to.member]);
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
            unsafe { Route { place, to: target, from: group.members[step.from.member] }.copy(&[transfer]) }?;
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
    let allocate = |(member, target)| match schedule.scratch_elements(member) * request.element.bytes() {
        0 => Ok(None),
        bytes => on_stream(target, place, |stream| stream.allocate(bytes, &"the collective's scratch space").map(Some)),
    };
    let blocks: Vec<_> = group.members.iter().copied().enumerate().map(allocate).collect::<Result<_>>()?;
    let scratch = blocks.iter().map(|block| block.as_ref().map_or(0, |block| block.address)).collect();
    let run = Run { place, group, request, buffers, scratch };
    // SAFETY: the caller's contract.
    unsafe {
        if request.part_bytes() * request.members as u64 >= THREADED_BYTES {
            run.side_by_side(schedule)?;
        } else {
            schedule.rounds.iter().flatten().try_for_each(|step| run.step(step))?;
        }
    }
    let mut held = group.members.iter().zip(blocks).filter_map(|(target, block)| Some((target, block?)));
    held.try_for_each(|(target, block)| {
        on_stream(target, place, |stream| Ok(stream.keep_until_finished(block))).map(drop)
    })
}

//! The collectives of `ompx.h`.
//!
//! [`entry`] is the C ABI. A [`Request`] names members only by their place in a [`Group`]. [`buffers`] finds its
//! memory, and then either [`vendor`] hands it to NCCL or RCCL, or [`schedule`] or [`levels`] turns it into rounds
//! of steps that [`execute`] carries out. Only that last part knows how bytes travel.

mod buffers;
mod element;
mod entry;
mod execute;
mod group;
mod levels;
mod ranks;
mod schedule;
mod vendor;

use buffers::{Addresses, Buffers};
use element::{Element, Operator};
use group::Group;

use crate::cluster::Turn;
use crate::error::{Result, error, lock, say};
use crate::foreign::Place;
use crate::watch::{self, Event};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pattern {
    Broadcast,
    Scatter,
    Gather,
    Reduce,
    AllReduce,
    ReduceScatter,
    AllGather,
    AllToAll,
}

#[derive(Clone, Copy)]
struct Request {
    pattern: Pattern,
    members: usize,
    /// The elements of one part. A buffer holds one part, or one for each member.
    count: u64,
    element: Element,
    operator: Option<Operator>,
    /// Zero where the pattern has none.
    root: usize,
}

impl Request {
    fn part_bytes(&self) -> u64 {
        self.count * self.element.bytes()
    }

    /// How many parts the member's send and receive buffers hold.
    fn parts(&self, member: usize) -> (u64, u64) {
        let (all, at_root) = (self.members as u64, u64::from(member == self.root));
        match self.pattern {
            Pattern::Broadcast => (at_root, 1),
            Pattern::Scatter => (all * at_root, 1),
            Pattern::Gather => (1, all * at_root),
            Pattern::Reduce => (1, at_root),
            Pattern::AllReduce => (1, 1),
            Pattern::ReduceScatter => (all, 1),
            Pattern::AllGather => (1, all),
            Pattern::AllToAll => (all, all),
        }
    }
}

/// Every collective starts with a `taskwait`. A deferred copy may use two devices, so none can be left out.
fn barrier(place: Place, group: &Group, request: Option<&Request>) -> Result<Option<Turn>> {
    crate::deferred::taskwait();
    let Some(first) = group.targets.first() else { return Ok(None) };
    watch::tell(first, place, Event::Collective);
    group.targets.iter().try_for_each(|target| target.driver().map(drop))?;
    group.is_spread().then(|| ranks::meet(group, request)).transpose()
}

/// Its errors name `place`.
///
/// # Safety
/// The addresses are what `ompx.h` asks for.
unsafe fn run(place: Place, group: &Group, request: &Request, addresses: Addresses) -> Result<()> {
    let here = |cause| error!("{place}: {cause}");
    let _turn = barrier(place, group, Some(request)).map_err(here)?;
    if request.count == 0 || group.targets.is_empty() {
        return Ok(());
    }
    // SAFETY: the caller's contract.
    let buffers = unsafe { Buffers::find(place, group, request, addresses) }?;
    let trace = |method: &str| {
        if group.targets[0].settings.trace {
            say(format_args!(
                "{place}: {} bytes a part over {} devices, by {method}",
                request.part_bytes(),
                request.members
            ));
        }
    };
    let mut library = lock(&group.library);
    if let Some(clique) = library.clique_for(group, request, &buffers).map_err(here)? {
        trace(clique.name());
        // SAFETY: the buffers were just found.
        return unsafe { clique.run(place, group, request, &buffers) };
    }
    drop(library);
    let ring = group.ring();
    let nodes: Vec<&[usize]> = ring.chunk_by(|&a, &b| group.members[a].node() == group.members[b].node()).collect();
    let schedule =
        levels::plan(request, &nodes).unwrap_or_else(|| schedule::plan(request, &ring, buffers.has_one_in_place()));
    trace(schedule.method);
    // SAFETY: the buffers were just found.
    unsafe { execute::run(place, group, request, &buffers, &schedule) }
}

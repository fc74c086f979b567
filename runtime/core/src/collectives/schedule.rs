//! Each collective as rounds of copies and combinations. Nothing here knows what a member is.
//!
//! A step belongs to the member that it writes to. Within a round, a member's steps run in order, and nothing
//! that one member writes is read by another. The same request always combines in the same order.

use super::{Pattern, Request};

/// From this many bytes in a buffer, bandwidth matters more than the number of rounds.
pub const RING_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Buffer {
    Send,
    Receive,
    Scratch,
}

/// Offsets and counts are in elements.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    pub member: usize,
    pub buffer: Buffer,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub to: Spot,
    pub from: Spot,
    /// What `from` is combined with. All three are then the same member's.
    pub with: Option<Spot>,
    pub count: u64,
}

pub struct Schedule {
    pub method: &'static str,
    pub rounds: Vec<Vec<Step>>,
}

impl Schedule {
    pub fn scratch_elements(&self, member: usize) -> u64 {
        let steps = self.rounds.iter().flatten();
        let own = steps.filter(|step| step.to.member == member && step.to.buffer == Buffer::Scratch);
        own.map(|step| step.to.offset + step.count).max().unwrap_or(0)
    }
}

pub fn send(member: usize, offset: u64) -> Spot {
    Spot { member, buffer: Buffer::Send, offset }
}

pub fn receive(member: usize, offset: u64) -> Spot {
    Spot { member, buffer: Buffer::Receive, offset }
}

pub fn scratch(member: usize, offset: u64) -> Spot {
    Spot { member, buffer: Buffer::Scratch, offset }
}

pub fn copy(to: Spot, from: Spot, count: u64) -> Step {
    Step { to, from, with: None, count }
}

struct Planner {
    /// The members, starting with the root.
    ring: Vec<usize>,
    /// The elements of the largest buffer, which has a slice for each member.
    total: u64,
    rounds: Vec<Vec<Step>>,
}

impl Planner {
    fn start(&self, member: usize) -> u64 {
        (u128::from(self.total) * member as u128 / self.ring.len() as u128) as u64
    }

    fn length(&self, member: usize) -> u64 {
        self.start(member + 1) - self.start(member)
    }

    /// The member that many places back along the ring.
    fn behind(&self, position: usize, distance: usize) -> usize {
        self.ring[(position + self.ring.len() - distance) % self.ring.len()]
    }

    fn round(&mut self, steps: Vec<Step>) {
        self.rounds.push(steps.into_iter().filter(|step| step.count != 0).collect());
    }

    fn for_each_member(&mut self, step: impl Fn(&Planner, usize) -> Step) {
        self.round(self.ring.iter().map(|&member| step(self, member)).collect());
    }

    /// Every member fetches from every other. They start at different ones, so that no link is crowded.
    fn for_each_pair(&mut self, step: impl Fn(usize, usize) -> Step) {
        let size = self.ring.len();
        let pairs = (0..size).flat_map(|position| (0..size).map(move |distance| (position, distance)));
        self.round(
            pairs.map(|(position, distance)| step(self.ring[position], self.behind(position, distance))).collect(),
        );
    }

    /// Each slice goes once round the ring, gaining every member's share. Gives where each member has its own.
    fn ring_reduce(&mut self, result: impl Fn(&Planner, usize) -> Option<Spot>) -> Vec<Spot> {
        let (size, widest) = (self.ring.len(), self.total.div_ceil(self.ring.len() as u64));
        let slot = |member, turn: usize| scratch(member, widest * (turn % 2) as u64);
        let ends: Vec<Spot> = (0..size).map(|member| result(self, member).unwrap_or(slot(member, size - 1))).collect();
        for turn in 1..size {
            let steps = (0..size).flat_map(|position| {
                let (member, previous) = (self.ring[position], self.behind(position, 1));
                let owner = self.behind(position, turn + 1);
                let (start, count, inbox) = (self.start(owner), self.length(owner), slot(member, turn));
                let from = if turn == 1 { send(previous, start) } else { slot(previous, turn - 1) };
                let to = if owner == member { ends[member] } else { inbox };
                [copy(inbox, from, count), Step { to, from: inbox, with: Some(send(member, start)), count }]
            });
            self.round(steps.collect());
        }
        ends
    }

    /// Each member has its own slice in its receive buffer, and ends with all. `complete` has them already.
    fn ring_spread(&mut self, complete: Option<usize>) {
        for turn in 1..self.ring.len() {
            let steps =
                (0..self.ring.len()).filter(|&position| Some(self.ring[position]) != complete).map(|position| {
                    let (start, count) =
                        (self.start(self.behind(position, turn)), self.length(self.behind(position, turn)));
                    copy(receive(self.ring[position], start), receive(self.behind(position, 1), start), count)
                });
            self.round(steps.collect());
        }
    }

    /// The distances between the members that meet in each round of a binomial tree.
    fn distances(&self) -> Vec<usize> {
        (0..usize::BITS).map(|level| 1 << level).take_while(|&distance| distance < self.ring.len()).collect()
    }

    /// The places on the ring of each parent and its child at this distance.
    fn branches(&self, distance: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        (distance..self.ring.len()).step_by(2 * distance).map(move |child| (child - distance, child))
    }

    /// Leaves the result at `result`, which is the root's.
    fn tree_reduce(&mut self, result: Spot) {
        let (count, mut sums) = (self.total, self.ring.iter().map(|&member| send(member, 0)).collect::<Vec<_>>());
        for distance in self.distances() {
            let mut steps = Vec::new();
            for (parent, child) in self.branches(distance) {
                let inbox = scratch(self.ring[parent], count);
                let to = if parent == 0 { result } else { scratch(self.ring[parent], 0) };
                steps.extend([
                    copy(inbox, sums[child], count),
                    Step { to, from: sums[parent], with: Some(inbox), count },
                ]);
                sums[parent] = to;
            }
            self.round(steps);
        }
    }

    /// From the root's receive buffer.
    fn tree_spread(&mut self) {
        for distance in self.distances().into_iter().rev() {
            let step = |(parent, child): (usize, usize)| {
                copy(receive(self.ring[child], 0), receive(self.ring[parent], 0), self.total)
            };
            self.round(self.branches(distance).map(step).collect());
        }
    }
}

/// `ring` has the members in the order in which neighbours are cheapest to reach. A broadcast is always in place.
pub fn plan(request: &Request, ring: &[usize], is_in_place: bool) -> Schedule {
    let Request { pattern, count, root, .. } = *request;
    let (sent, received) = request.parts(root);
    let total = count * sent.max(received);
    let mut ring = ring.to_vec();
    let first = ring.iter().position(|&member| member == root).unwrap_or(0);
    ring.rotate_left(first);
    let mut planner = Planner { ring, total, rounds: Vec::new() };
    let part = |member: usize| member as u64 * count;
    let is_large = total * request.element.bytes() >= RING_BYTES;
    let mut method = if is_large { "a ring" } else { "a tree" };
    let mut direct = || method = "direct copies";
    match pattern {
        _ if request.members == 1 => {
            direct();
            planner.round(vec![copy(receive(0, 0), send(0, 0), count)]);
        }
        Pattern::Scatter => {
            direct();
            planner.for_each_member(|_, member| copy(receive(member, 0), send(root, part(member)), count));
        }
        Pattern::Gather => {
            direct();
            planner.for_each_member(|_, member| copy(receive(root, part(member)), send(member, 0), count));
        }
        Pattern::AllToAll => {
            direct();
            if is_in_place {
                planner.for_each_member(|_, member| copy(scratch(member, 0), send(member, 0), total));
            }
            let source = if is_in_place { scratch } else { send };
            planner
                .for_each_pair(|member, other| copy(receive(member, part(other)), source(other, part(member)), count));
        }
        Pattern::AllGather if is_large => {
            planner.for_each_member(|_, member| copy(receive(member, part(member)), send(member, 0), count));
            planner.ring_spread(None);
        }
        Pattern::AllGather => {
            direct();
            planner.for_each_pair(|member, other| copy(receive(member, part(other)), send(other, 0), count));
        }
        Pattern::Broadcast if is_large && request.members > 2 => {
            planner.for_each_member(|it, member| {
                copy(receive(member, it.start(member)), receive(root, it.start(member)), it.length(member))
            });
            planner.ring_spread(Some(root));
        }
        Pattern::Broadcast => {
            method = "a tree";
            planner.tree_spread();
        }
        Pattern::Reduce if is_large => {
            let slices = planner.ring_reduce(|_, _| None);
            planner
                .for_each_member(|it, member| copy(receive(root, it.start(member)), slices[member], it.length(member)));
        }
        Pattern::Reduce => planner.tree_reduce(receive(root, 0)),
        Pattern::AllReduce if is_large => {
            planner.ring_reduce(|it, member| Some(receive(member, it.start(member))));
            planner.ring_spread(None);
        }
        Pattern::AllReduce => {
            planner.tree_reduce(receive(root, 0));
            planner.tree_spread();
        }
        Pattern::ReduceScatter if is_large => drop(planner.ring_reduce(|_, member| Some(receive(member, 0)))),
        Pattern::ReduceScatter => {
            planner.tree_reduce(scratch(root, 0));
            planner.for_each_member(|_, member| copy(receive(member, 0), scratch(root, part(member)), count));
        }
    }
    Schedule { method, rounds: planner.rounds }
}

#[cfg(test)]
mod tests {
    use super::super::Element;
    use super::*;

    /// The programs in testsuite/programs/collectives check values, but would see a race only by chance.
    #[test]
    fn no_member_reads_what_another_writes_in_the_same_round() {
        use Pattern::*;
        for pattern in [Broadcast, Scatter, Gather, Reduce, AllReduce, ReduceScatter, AllGather, AllToAll] {
            for (members, count) in (1..=9).flat_map(|members| [(members, 5), (members, 70_001)]) {
                let request =
                    Request { pattern, members, count, element: Element::Float, operator: None, root: members / 2 };
                let ring: Vec<usize> = (0..members).rev().collect();
                // In place, where the most can clash.
                let memory = |spot: Spot| {
                    let is_own_part = matches!(
                        (pattern, spot.buffer),
                        (Gather | AllGather, Buffer::Send) | (Scatter | ReduceScatter, Buffer::Receive)
                    );
                    let start = spot.offset + if is_own_part { spot.member as u64 * count } else { 0 };
                    ((spot.member, spot.buffer == Buffer::Scratch), start)
                };
                let nodes: Vec<&[usize]> = ring.chunks(3).collect();
                let on_nodes = super::super::levels::plan(&request, &nodes).into_iter().flat_map(|it| it.rounds);
                for round in plan(&request, &ring, true).rounds.into_iter().chain(on_nodes) {
                    for write in round.iter().filter(|step| step.with.is_some() || memory(step.to) != memory(step.from))
                    {
                        for read in round.iter().filter(|step| step.to.member != write.to.member) {
                            let ((written, to), (source, from)) = (memory(write.to), memory(read.from));
                            let is_apart = written != source || to + write.count <= from || from + read.count <= to;
                            assert!(is_apart, "{pattern:?} of {count} over {members}: {write:?} and {read:?}");
                        }
                    }
                }
            }
        }
    }
}

//! Schedules for members on several nodes, which combine within each node before they do between nodes.
//!
//! They keep the rules of [`super::schedule`]. Every member works in a buffer that holds the whole.

use std::ops::Range;

use super::schedule::{Buffer, RING_BYTES, Schedule, Spot, Step, copy, receive, scratch, send};
use super::{Pattern, Request};

type Rounds = Vec<Vec<Step>>;

/// Members that deal with some elements together.
struct Team {
    members: Vec<usize>,
    elements: Range<u64>,
}

impl Team {
    /// The elements that the member at this position owns. Positions wrap round.
    fn slice(&self, position: usize) -> Range<u64> {
        let (size, Range { start, end }) = (self.members.len(), self.elements.clone());
        let cut = |position: usize| start + (u128::from(end - start) * position as u128 / size as u128) as u64;
        cut(position % size)..cut(position % size + 1)
    }

    fn slices(&self) -> impl Iterator<Item = (usize, Range<u64>)> {
        self.members.iter().enumerate().map(|(position, &member)| (member, self.slice(position)))
    }
}

struct Planner {
    work: Buffer,
    /// Where what is to be combined arrives, in scratch space.
    inbox: u64,
    rounds: Rounds,
}

impl Planner {
    fn at(&self, member: usize, offset: u64) -> Spot {
        Spot { member, buffer: self.work, offset }
    }

    /// `to` takes the elements from `from`, in place of its own or to combine with them.
    fn pass(&self, to: usize, from: usize, elements: Range<u64>, combines: bool) -> Vec<Step> {
        let (own, count) = (self.at(to, elements.start), elements.end - elements.start);
        let (other, inbox) = (self.at(from, elements.start), scratch(to, self.inbox + elements.start));
        match combines {
            _ if count == 0 || to == from => Vec::new(),
            true => vec![copy(inbox, other, count), Step { to: own, from: own, with: Some(inbox), count }],
            false => vec![copy(own, other, count)],
        }
    }

    /// Adds each team's rounds, side by side.
    fn phase(&mut self, teams: &[Team], rounds_of: impl Fn(&Planner, &Team) -> Rounds) {
        let first = self.rounds.len();
        for team in teams {
            for (index, round) in rounds_of(self, team).into_iter().enumerate() {
                self.rounds.resize(self.rounds.len().max(first + index + 1), Vec::new());
                self.rounds[first + index].extend(round);
            }
        }
    }

    /// Combining leaves each member with the result for its own slice. Otherwise each gives its slice to all.
    fn ring(&self, team: &Team, combines: bool) -> Rounds {
        let size = team.members.len();
        let take = |position: usize, turn: usize| {
            let slice = team.slice(position + 2 * size - turn - usize::from(combines));
            self.pass(team.members[position], team.members[(position + size - 1) % size], slice, combines)
        };
        (1..size).map(|turn| (0..size).flat_map(|position| take(position, turn)).collect()).collect()
    }

    /// Combining leaves the first member with the result. Otherwise it gives its elements to all.
    fn tree(&self, team: &Team, combines: bool) -> Rounds {
        let size = team.members.len();
        let round = |distance: usize| {
            let branches = (distance..size)
                .step_by(2 * distance)
                .map(|child| (team.members[child - distance], team.members[child]));
            let pairs = branches.map(|(parent, child)| if combines { (parent, child) } else { (child, parent) });
            pairs.flat_map(|(to, from)| self.pass(to, from, team.elements.clone(), combines)).collect()
        };
        let mut rounds: Rounds =
            (0..usize::BITS).map(|level| 1 << level).take_while(|&it| it < size).map(round).collect();
        if !combines {
            rounds.reverse();
        }
        rounds
    }
}

/// For each stretch of elements that has one owner on every node, those owners.
fn across(nodes: &[Team]) -> Vec<Team> {
    let mut cuts: Vec<u64> =
        nodes.iter().flat_map(Team::slices).flat_map(|(_, slice)| [slice.start, slice.end]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let owners =
        |start: u64| nodes.iter().flat_map(Team::slices).filter(|it| it.1.contains(&start)).map(|it| it.0).collect();
    cuts.windows(2).map(|cut| Team { members: owners(cut[0]), elements: cut[0]..cut[1] }).collect()
}

/// None where one level does as well: with one node or one member on each, or where each part has one way to go.
pub fn plan(request: &Request, nodes: &[&[usize]]) -> Option<Schedule> {
    use Pattern::{AllReduce, Broadcast, Reduce, ReduceScatter};
    let Request { pattern, count, root, members, .. } = *request;
    if nodes.len() == 1 || nodes.len() == members || !matches!(pattern, Broadcast | Reduce | AllReduce | ReduceScatter)
    {
        return None;
    }
    let total = if pattern == ReduceScatter { count * members as u64 } else { count };
    let mut nodes: Vec<Team> = nodes.iter().map(|node| Team { members: node.to_vec(), elements: 0..total }).collect();
    nodes.sort_by_key(|node| !node.members.contains(&root));
    nodes[0].members.sort_by_key(|&member| member != root);
    let (is_large, ends_everywhere) =
        (total * request.element.bytes() >= RING_BYTES, matches!(pattern, Broadcast | AllReduce));
    let leaders = || vec![Team { members: nodes.iter().map(|node| node.members[0]).collect(), elements: 0..total }];
    let between = if is_large { across(&nodes) } else { leaders() };
    let shape = if is_large { Planner::ring } else { Planner::tree };
    let (work, inbox) = if ends_everywhere { (Buffer::Receive, 0) } else { (Buffer::Scratch, total) };
    let mut planner = Planner { work, inbox, rounds: Vec::new() };
    if pattern != Broadcast {
        planner.rounds.push((0..members).map(|member| copy(planner.at(member, 0), send(member, 0), total)).collect());
        planner.phase(&nodes, |it, team| shape(it, team, true));
        planner.phase(&between, |it, team| shape(it, team, true));
    } else if is_large {
        planner.phase(&nodes[..1], |it, team| {
            vec![team.slices().flat_map(|(to, slice)| it.pass(to, root, slice, false)).collect()]
        });
    }
    if ends_everywhere {
        planner.phase(
            &between,
            |it, team| if pattern == Broadcast { it.tree(team, false) } else { shape(it, team, false) },
        );
        planner.phase(&nodes, |it, team| shape(it, team, false));
    } else {
        let results: Vec<_> =
            if is_large { between.iter().flat_map(Team::slices).collect() } else { vec![(root, 0..total)] };
        let mut steps = Vec::new();
        for member in (0..members).filter(|&member| pattern == ReduceScatter || member == root) {
            let first = if pattern == ReduceScatter { member as u64 * count } else { 0 };
            for (owner, held) in &results {
                let (start, end) = (held.start.max(first), held.end.min(first + count));
                steps.extend(
                    (start < end).then(|| copy(receive(member, start - first), scratch(*owner, start), end - start)),
                );
            }
        }
        planner.rounds.push(steps);
    }
    let method = if is_large { "rings within nodes and between them" } else { "trees within nodes and between them" };
    Some(Schedule { method, rounds: planner.rounds })
}

#[cfg(test)]
mod tests {
    use super::super::Element;
    use super::*;

    #[test]
    fn every_result_has_each_members_share_once_however_the_nodes_differ() {
        use Pattern::*;
        let layouts: [&[&[usize]]; 3] =
            [&[&[0, 2], &[1]], &[&[3], &[0, 1, 4], &[5, 2]], &[&[0, 1, 2, 3], &[4, 5, 6, 7]]];
        for (nodes, count) in layouts.into_iter().flat_map(|nodes| [(nodes, 3), (nodes, 16_387)]) {
            for pattern in [Broadcast, Reduce, AllReduce, ReduceScatter] {
                let (members, root) = (nodes.concat().len(), if matches!(pattern, Broadcast | Reduce) { 2 } else { 0 });
                let request =
                    Request { pattern, members, count, element: Element::DoubleComplex, operator: None, root };
                let share = |member: usize, index: u64| (index + 1) << (4 * member);
                let length = 2 * count * members as u64;
                let filled = |member| (0..length).map(|index| share(member, index)).collect::<Vec<u64>>();
                let mut memory: Vec<_> =
                    (0..members).map(|it| [filled(it), filled(it), vec![7; length as usize]]).collect();
                for step in plan(&request, nodes).unwrap().rounds.concat() {
                    for index in 0..step.count {
                        let read =
                            |spot: Spot| memory[spot.member][spot.buffer as usize][(spot.offset + index) as usize];
                        let value = read(step.from) + step.with.map_or(0, read);
                        memory[step.to.member][step.to.buffer as usize][(step.to.offset + index) as usize] = value;
                    }
                }
                for member in (0..members).filter(|&member| request.parts(member).1 != 0) {
                    let first = if pattern == ReduceScatter { member as u64 * count } else { 0 };
                    let givers = if pattern == Broadcast { root..root + 1 } else { 0..members };
                    let expected = (first..first + count)
                        .map(|index| givers.clone().map(|giver| share(giver, index)).sum::<u64>());
                    assert!(
                        expected.eq(memory[member][1][..count as usize].iter().copied()),
                        "{pattern:?} of {count} on {nodes:?}"
                    );
                }
            }
        }
    }
}

//! Groups whose members belong to several ranks, each of which makes every call.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::group::Member;
use super::{Group, Request};
use crate::cluster::wire::{Reader, Writer};
use crate::cluster::{Purpose, Rank, Turn, tags};
use crate::device::Kind;
use crate::error::{Result, bail};
use crate::global::{self, world};

/// Every rank calls this, and gets all of their members in the order of the ranks.
pub fn join(own: impl FnOnce() -> Result<Vec<Member>>) -> Result<Vec<Member>> {
    let (cluster, own, mut all) = (world()?, own()?, Vec::new());
    if own.iter().any(|member| member.target().is_none()) {
        bail!("the group has other ranks' devices already");
    }
    let _turn = Turn::take()?;
    let words: Vec<u64> = own.iter().flat_map(|member| [member.number() as u64, member.kind() as u64]).collect();
    for (message, rank) in cluster.exchange(Purpose::Group, &Writer::of(&words).0)?.iter().zip(0..) {
        if rank == cluster.rank {
            all.extend(&own);
            continue;
        }
        let mut reader = Reader(message);
        while let Ok([number, kind]) = reader.words() {
            all.push(Member::Away { rank, number: number as usize, kind: Kind::ALL[kind as usize % Kind::ALL.len()] });
        }
    }
    Ok(all)
}

/// Checks that the rank before this one makes the same call. With no request, waits for all of the group's ranks.
pub fn meet(group: &Group, request: Option<&Request>) -> Result<Turn> {
    let (cluster, turn, mut hasher) = (world()?, Turn::take()?, DefaultHasher::new());
    let mut ranks: Vec<Rank> = group.members.iter().map(|member| member.rank()).collect();
    group.members.iter().for_each(|member| (member.rank(), member.number()).hash(&mut hasher));
    request
        .map(|it| (it.pattern as u8, it.count, it.element as i32, it.operator.map(|it| it as i32), it.root))
        .hash(&mut hasher);
    ranks.sort_unstable();
    ranks.dedup();
    let (call, size) = (hasher.finish().to_ne_bytes(), ranks.len());
    let position = ranks.partition_point(|&rank| rank < cluster.rank);
    if request.is_none() {
        global::fence(cluster)?;
        global::synchronize_windows(cluster)?;
    }
    let reach = if request.is_some() { size.min(2) } else { size };
    for distance in (0..usize::BITS).map(|level| 1 << level).take_while(|&distance| distance < reach) {
        let (next, previous) = (ranks[(position + distance) % size], ranks[(position + size - distance) % size]);
        // SAFETY: the call outlives the wait.
        let sending = unsafe { cluster.mpi.start_send(call.as_ptr() as u64, 8, next, tags::COLLECTIVE_CALL) }?;
        if cluster.receive(previous, tags::COLLECTIVE_CALL)? != call {
            bail!("rank {previous} is in another collective, or gives another group, count, type, operator or root");
        }
        cluster.wait_for(sending, Some(next))?;
    }
    global::synchronize_windows(cluster).map(|()| turn)
}

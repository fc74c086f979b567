//! Ordered sets of devices, and the handles that programs have for them.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, Mutex};

use super::vendor::Library;
use crate::cluster::{Cluster, Rank};
use crate::device::Kind;
use crate::error::{Result, bail, error, lock};
use crate::target::Target;

#[derive(Clone, Copy)]
pub enum Member {
    /// One of this process's devices, which may be a remote one.
    Here(&'static Target),
    /// One of another rank that runs the program too.
    Away { rank: Rank, number: usize, kind: Kind },
}

impl Member {
    pub fn target(self) -> Option<&'static Target> {
        if let Member::Here(target) = self { Some(target) } else { None }
    }

    pub fn rank(self) -> Rank {
        match self {
            Member::Here(target) => {
                target.device.description().rank.or(Cluster::running().map(|it| it.rank)).unwrap_or(0)
            }
            Member::Away { rank, .. } => rank,
        }
    }

    pub fn node(self) -> Rank {
        Cluster::running().map_or(0, |cluster| cluster.node_of(self.rank()))
    }

    pub fn number(self) -> usize {
        match self {
            Member::Here(target) => target.number,
            Member::Away { number, .. } => number,
        }
    }

    pub fn kind(self) -> Kind {
        match self {
            Member::Here(target) => target.device.description().kind,
            Member::Away { kind, .. } => kind,
        }
    }

    pub fn is(self, other: Member) -> bool {
        (self.rank(), self.number()) == (other.rank(), other.number())
    }
}

pub struct Group {
    /// Never empty, and no device is here twice.
    pub members: Vec<Member>,
    /// Those that are this process's.
    pub targets: Vec<&'static Target>,
    pub library: Mutex<Library>,
}

/// Handles are never reused, and are unlike the numbers of devices, types and operators.
static NEXT_HANDLE: AtomicI32 = AtomicI32::new(1 << 16);
static GROUPS: Mutex<BTreeMap<c_int, Arc<Group>>> = Mutex::new(BTreeMap::new());

pub const NULL: c_int = 0;

pub fn create(members: Vec<Member>) -> Result<c_int> {
    if members.is_empty() {
        bail!("a group needs at least one device");
    }
    let targets: Vec<_> = members.iter().filter_map(|member| member.target()).collect();
    for (index, target) in targets.iter().enumerate() {
        if targets[..index].iter().any(|earlier| earlier.number == target.number) {
            bail!("{target} is listed twice");
        }
    }
    let handle = NEXT_HANDLE.fetch_add(1, Ordering::Relaxed);
    lock(&GROUPS).insert(handle, Arc::new(Group { members, targets, library: Mutex::default() }));
    Ok(handle)
}

fn unknown(handle: c_int) -> crate::error::Error {
    error!("{handle} is not a group: it was never created, or has been freed")
}

pub fn find(handle: c_int) -> Result<Arc<Group>> {
    lock(&GROUPS).get(&handle).cloned().ok_or_else(|| unknown(handle))
}

pub fn free(handle: c_int) -> Result<()> {
    let group = lock(&GROUPS).remove(&handle).ok_or_else(|| unknown(handle))?;
    lock(&group.library).close(&group)
}

impl Group {
    pub fn member(&self, index: c_int) -> Result<usize> {
        let size = self.members.len();
        let member = usize::try_from(index).ok().filter(|&member| member < size);
        member.ok_or_else(|| error!("there is no member {index}: the group has members 0 to {}", size - 1))
    }

    /// Whether other ranks make its calls too.
    pub fn is_spread(&self) -> bool {
        self.targets.len() < self.members.len()
    }

    /// The members in an order that crosses between nodes, ranks and vendors as seldom as it can.
    pub fn ring(&self) -> Vec<usize> {
        let mut ring: Vec<usize> = (0..self.members.len()).collect();
        ring.sort_by_key(|&index| {
            let member = self.members[index];
            (member.node(), member.rank(), member.kind() as u8)
        });
        ring
    }
}

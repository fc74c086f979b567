//! Ordered sets of devices, and the handles that programs have for them.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, Mutex};

use super::vendor::Library;
use crate::error::{Result, bail, error, lock};
use crate::target::Target;

pub struct Group {
    /// Never empty, and no device is here twice.
    pub members: Vec<&'static Target>,
    pub library: Mutex<Library>,
}

/// Handles are never reused, and are unlike the numbers of devices, types and operators.
static NEXT_HANDLE: AtomicI32 = AtomicI32::new(1 << 16);
static GROUPS: Mutex<BTreeMap<c_int, Arc<Group>>> = Mutex::new(BTreeMap::new());

pub const NULL: c_int = 0;

pub fn create(members: Vec<&'static Target>) -> Result<c_int> {
    if members.is_empty() {
        bail!("a group needs at least one device");
    }
    for (index, member) in members.iter().enumerate() {
        if members[..index].iter().any(|earlier| earlier.number == member.number) {
            bail!("{member} is listed twice");
        }
    }
    let handle = NEXT_HANDLE.fetch_add(1, Ordering::Relaxed);
    lock(&GROUPS).insert(handle, Arc::new(Group { members, library: Mutex::default() }));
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

    /// The members in an order that crosses between vendors, and so through the host, as seldom as it can.
    pub fn ring(&self) -> Vec<usize> {
        let mut ring: Vec<usize> = (0..self.members.len()).collect();
        ring.sort_by_key(|&member| self.members[member].device.description().kind as u8);
        ring
    }
}

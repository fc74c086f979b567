//! Global memory, for programs in which every rank runs `main`. [`entry`] is the C ABI.

mod entry;
mod messages;
mod object;

use std::sync::{Arc, Mutex};

use crate::cluster::{Cluster, Purpose, Rank, Turn};
use crate::device::{Direction, Transfer};
use crate::error::{Result, bail, error, lock};
use crate::foreign::Place;
use crate::route::Route;
use crate::stream::on_stream;
use crate::target::Target;
use object::Object;

/// One put or get, checked.
struct Access {
    is_put: bool,
    rank: Rank,
    object: Arc<Object>,
    /// Within that rank's part.
    offset: u64,
    bytes: u64,
    /// The device of this rank's side, and the address there.
    holder: &'static Target,
    local: u64,
}

/// The windows with accesses that no fence has ended yet, and the rank that each is for.
static UNFLUSHED: Mutex<Vec<(Arc<Object>, Rank)>> = Mutex::new(Vec::new());

/// The job, for a routine that needs each rank to run the program.
pub fn world() -> Result<&'static Cluster> {
    let cluster = Cluster::get()?;
    if cluster.is_remote {
        bail!("this is for programs in which every rank runs main, and under OMPC_REMOTE only rank 0 does");
    }
    Ok(cluster)
}

/// Whether these bytes lie in a global allocation on the device.
pub fn is_allocated_on(target: &Target, address: u64, bytes: u64) -> bool {
    let holds = |object: Arc<Object>| {
        let size = Cluster::running().map_or(0, |cluster| object.sizes[cluster.rank as usize]);
        object.name == object.address
            && object.target.number == target.number
            && bytes <= (object.name + size).saturating_sub(address)
    };
    object::holding(address).is_some_and(holds)
}

impl Access {
    /// `remote` is an address within this rank's own part of the object, and a distance from there.
    fn new(
        cluster: &Cluster,
        place: Place,
        is_put: bool,
        rank: Rank,
        remote: (u64, i64),
        local: u64,
        bytes: u64,
    ) -> Result<Access> {
        let object = object::holding(remote.0).ok_or_else(|| {
            error!("{:#x} is not in global memory; allocate it with ompx_symmetric_alloc, or ompx_share it", remote.0)
        })?;
        let (start, size) = (i128::from(remote.0 - object.name) + i128::from(remote.1), object.sizes[rank as usize]);
        let end = start + i128::from(bytes);
        if start < 0 || end > size.into() {
            bail!("bytes {start} to {end} are outside the {size} bytes that rank {rank} has");
        }
        let (holder, local) = locate(cluster, place, object.target, local, bytes)?;
        Ok(Access { is_put, rank, object, offset: start as u64, bytes, holder, local })
    }

    /// With `waits`, returns when this rank's side is done.
    ///
    /// # Safety
    /// This rank's side stays until then, or else until a fence.
    unsafe fn start(self, cluster: &'static Cluster, place: Place, waits: bool) -> Result<()> {
        let Access { is_put, rank, offset, bytes, local, .. } = self;
        // SAFETY: the caller's contract, and the bounds are checked.
        unsafe {
            if rank == cluster.rank {
                let (near, far) = ((self.holder, local), (self.object.target, self.object.address + offset));
                let (to, from) = if is_put { (far, near) } else { (near, far) };
                return Route { place, to: to.0, from: from.0 }.copy(&[Transfer::run(
                    Direction::ToDevice,
                    to.1,
                    from.1,
                    bytes,
                )]);
            }
            let is_direct = cluster.takes_memory_of(self.holder)?;
            let Some(window) = self.object.window.as_ref().filter(|_| is_direct) else {
                return messages::start(cluster, &self, waits);
            };
            cluster.mpi.access(
                window,
                is_put,
                local..local + bytes,
                rank,
                self.object.leads[rank as usize] + offset,
            )?;
            if waits {
                cluster.mpi.flush_local(window, rank)?;
            }
        }
        let mut unflushed = lock(&UNFLUSHED);
        if (is_put || !waits) && !unflushed.iter().any(|it| it.0.number == self.object.number && it.1 == rank) {
            unflushed.push((self.object, rank));
        }
        Ok(())
    }
}

/// The device's copy of this rank's side of an access. Unless it is global memory, it is on `target`.
fn locate(
    cluster: &Cluster,
    place: Place,
    target: &'static Target,
    name: u64,
    bytes: u64,
) -> Result<(&'static Target, u64)> {
    let object = object::holding(name);
    let room = |object: &Object| (object.name + object.sizes[cluster.rank as usize]).saturating_sub(name);
    match object {
        Some(object) if bytes <= room(&object) => return Ok((object.target, object.address + (name - object.name))),
        Some(object) if object.name == object.address => {
            bail!("this rank's buffer has {} bytes left, not {bytes}", room(&object))
        }
        _ if target.shares_host_memory => return Ok((target, name)),
        _ => {}
    }
    let names = name..name.saturating_add(bytes);
    if lock(&target.allocations).range(..=name).next_back().is_some_and(|(_, block)| names.end <= block.end()) {
        return Ok((target, name));
    }
    let mapped =
        on_stream(target, place, |stream| target.with_data(stream, |data, _| Ok(data.table.mapped_range(names))))?;
    mapped
        .map(|address| (target, address))
        .ok_or_else(|| error!("this rank's buffer of {bytes} bytes is not all mapped, or allocated, on {target}"))
}

/// Ends all of this rank's puts and gets.
pub fn fence(cluster: &Cluster) -> Result<()> {
    let mut unflushed = lock(&UNFLUSHED);
    for (object, rank) in unflushed.drain(..) {
        object.window.iter().try_for_each(|window| cluster.mpi.flush(window, rank))?;
    }
    drop(unflushed);
    messages::fence(cluster)
}

/// Makes this rank's own stores and the puts of others visible to each other.
pub fn synchronize_windows(cluster: &Cluster) -> Result<()> {
    object::all().iter().filter_map(|object| object.window.as_ref()).try_for_each(|window| cluster.mpi.sync(window))
}

fn barrier(cluster: &Cluster) -> Result<()> {
    crate::deferred::taskwait();
    let _turn = Turn::take()?;
    fence(cluster)?;
    synchronize_windows(cluster)?;
    cluster.meet(Purpose::Barrier, 0)?;
    synchronize_windows(cluster)
}

/// Serves the other ranks until all have come to their end.
pub fn end(cluster: &Cluster) -> Result<()> {
    // This may be within `MPI_Finalize`, where MPICH no longer keeps threads apart.
    messages::end_service();
    fence(cluster)?;
    cluster.meet(Purpose::End, 0)?;
    // SAFETY: MPI is closed next.
    object::all()
        .iter()
        .filter_map(|it| it.window.as_ref())
        .try_for_each(|window| unsafe { cluster.mpi.close_window(window) })
}

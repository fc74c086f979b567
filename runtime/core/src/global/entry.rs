//! The routines of `ompx.h` for global memory, exported as `ompc_NAME`. One that fails ends the job.

use std::ffi::{CStr, c_int};

use super::{Access, object, world};
use crate::cluster::{Cluster, Purpose, Rank};
use crate::error::{Result, error, routine};
use crate::foreign::Place;

fn in_world<T>(name: &'static CStr, action: impl FnOnce(&'static Cluster, Place) -> Result<T>) -> T {
    routine(name, || action(world()?, Place::named(c"global memory")))
}

fn size(bytes: i64) -> Result<u64> {
    u64::try_from(bytes).map_err(|_| error!("the size is {bytes}"))
}

fn rank_in(cluster: &Cluster, rank: c_int) -> Result<Rank> {
    let known = Rank::try_from(rank).ok().filter(|&rank| rank < cluster.size);
    known.ok_or_else(|| error!("there is no rank {rank}: the job has ranks 0 to {}", cluster.size - 1))
}

#[unsafe(no_mangle)]
extern "C" fn ompc_rank() -> c_int {
    in_world(c"ompx_rank", |cluster, _| Ok(cluster.rank as c_int))
}

#[unsafe(no_mangle)]
extern "C" fn ompc_num_ranks() -> c_int {
    in_world(c"ompx_num_ranks", |cluster, _| Ok(cluster.size as c_int))
}

#[unsafe(no_mangle)]
extern "C" fn ompc_node_rank() -> c_int {
    in_world(c"ompx_node_rank", |it, _| {
        Ok((0..it.rank).filter(|&other| it.machine_of(other) == it.machine_of(it.rank)).count() as c_int)
    })
}

#[unsafe(no_mangle)]
extern "C" fn ompc_global_free(address: u64) {
    in_world(c"ompx_global_free", |it, place| {
        super::fence(it).and_then(|()| object::withdraw(it, place, address, Purpose::Free))
    });
}

#[unsafe(no_mangle)]
extern "C" fn ompc_unshare(host: u64) {
    in_world(c"ompx_unshare", |it, place| {
        super::fence(it).and_then(|()| object::withdraw(it, place, host, Purpose::Unshare))
    });
}

#[unsafe(no_mangle)]
extern "C" fn ompc_global_size(address: u64, rank: c_int) -> u64 {
    in_world(c"ompx_global_size", |cluster, _| {
        let object = object::holding(address).ok_or_else(|| error!("{address:#x} is not in global memory"))?;
        Ok(object.sizes[rank_in(cluster, rank)? as usize])
    })
}

#[unsafe(no_mangle)]
extern "C" fn ompc_fence() {
    in_world(c"ompx_fence", |cluster, _| super::fence(cluster));
}

#[unsafe(no_mangle)]
extern "C" fn ompc_world_barrier() {
    in_world(c"ompx_world_barrier", |cluster, _| super::barrier(cluster));
}

/// `remote` is the rank, the object and the offset.
///
/// # Safety
/// As `ompx.h` says.
unsafe fn access(name: &'static CStr, is_put: bool, waits: bool, remote: (c_int, u64, i64), local: u64, bytes: i64) {
    in_world(name, |cluster, place| {
        let (rank, bytes) = (rank_in(cluster, remote.0)?, size(bytes)?);
        if bytes == 0 {
            return Ok(());
        }
        let access = Access::new(cluster, place, is_put, rank, (remote.1, remote.2), local, bytes)?;
        // SAFETY: the caller's contract.
        unsafe { access.start(cluster, place, waits) }
    });
}

/// Fortran may give each size as either kind of integer.
macro_rules! with_size {
    ($($ending:literal $size:ty),*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("ompc_symmetric_alloc", $ending))]
            extern "C" fn symmetric(bytes: $size) -> u64 {
                in_world(c"ompx_symmetric_alloc", |it, place| object::allocate(it, place, size(bytes.into())?, true))
            }

            #[unsafe(export_name = concat!("ompc_asymmetric_alloc", $ending))]
            extern "C" fn asymmetric(bytes: $size) -> u64 {
                in_world(c"ompx_asymmetric_alloc", |it, place| object::allocate(it, place, size(bytes.into())?, false))
            }

            #[unsafe(export_name = concat!("ompc_share", $ending))]
            extern "C" fn share(host: u64, bytes: $size) {
                in_world(c"ompx_share", |cluster, place| object::share(cluster, place, host, size(bytes.into())?));
            }
        };
    )*};
}

macro_rules! accesses {
    ($($ending:literal $offset:ty, $size:ty;)*) => {$(
        accesses!("", c"ompx_put", c"ompx_get", true, $ending, $offset, $size);
        accesses!("_nb", c"ompx_put_nb", c"ompx_get_nb", false, $ending, $offset, $size);
    )*};
    ($form:literal, $put:literal, $get:literal, $waits:literal, $ending:literal, $offset:ty, $size:ty) => {
        const _: () = {
            #[unsafe(export_name = concat!("ompc_put", $form, $ending))]
            unsafe extern "C" fn put(rank: c_int, object: u64, offset: $offset, from: u64, bytes: $size) {
                // SAFETY: `ompx.h` says what it requires of its caller.
                unsafe { access($put, true, $waits, (rank, object, offset.into()), from, bytes.into()) }
            }

            #[unsafe(export_name = concat!("ompc_get", $form, $ending))]
            unsafe extern "C" fn get(rank: c_int, object: u64, offset: $offset, to: u64, bytes: $size) {
                // SAFETY: `ompx.h` says what it requires of its caller.
                unsafe { access($get, false, $waits, (rank, object, offset.into()), to, bytes.into()) }
            }
        };
    };
}

with_size!("" i64, "_i4" i32);
accesses!("" i64, i64; "_i8_i4" i64, i32; "_i4_i8" i32, i64; "_i4" i32, i32;);

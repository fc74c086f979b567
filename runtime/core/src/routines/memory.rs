//! Routines that allocate device memory or ask about the mapping table. Pointers are taken as plain addresses.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;

use super::{reported, status, target_for};
use crate::error::{Result, bail, lock, or_fail};
use crate::foreign::{Name, Place};
use crate::mapping::{Origin, Table};
use crate::stream::{Stream, on_stream, trace};
use crate::watch::Event;

fn on_device<T>(routine: &'static CStr, device: c_int, action: impl FnOnce(&mut Stream) -> Result<T>) -> Result<T> {
    on_stream(target_for(routine, device)?, Place::named(routine), action)
}

/// The table is none where every address maps to itself. What another thread is copying of the `host` bytes, as their
/// mapping starts or ends, has arrived.
pub fn with_table<T>(
    routine: &'static CStr,
    device: c_int,
    host: Range<u64>,
    action: impl FnOnce(Option<&mut Table>, &Stream) -> Result<T>,
) -> Result<T> {
    on_device(routine, device, |stream| {
        let (has_table, host) = (!stream.target.shares_host_memory, std::iter::once(host));
        stream.target.with_items(host, stream, |data, stream| action(has_table.then_some(&mut data.table), stream))
    })
}

/// At least the first byte.
pub fn bytes_at(host: u64, bytes: u64) -> Range<u64> {
    host..host.saturating_add(bytes.max(1))
}

pub fn associate(table: &mut Table, name: Name, host: u64, bytes: u64, address: u64, stream: &Stream) -> Result<()> {
    table.associate(host, bytes, address, Origin { name, place: stream.place })?;
    stream.tell(Event::Bound { host: host..host.saturating_add(bytes), address, name, is_variable: false });
    Ok(())
}

pub fn disassociate(table: &mut Table, host: u64, stream: &Stream) -> Result<()> {
    table.disassociate(host).map(|()| stream.tell(Event::Removing(host)))
}

#[unsafe(no_mangle)]
extern "C" fn ompc_target_alloc(bytes: u64, device: c_int) -> u64 {
    allocate(c"omp_target_alloc", bytes, device)
}

pub fn allocate(routine: &'static CStr, bytes: u64, device: c_int) -> u64 {
    if bytes == 0 {
        return 0;
    }
    let allocate = |stream: &mut Stream| {
        if stream.target.is_host() {
            // SAFETY: always allowed.
            return Ok(unsafe { libc::malloc(bytes as usize) } as u64);
        }
        let block = stream.allocate(bytes, &"the request")?;
        let address = block.address;
        trace!(stream, "allocate {bytes} bytes at {address:#x}");
        lock(&stream.target.allocations).insert(address, block);
        Ok(address)
    };
    reported(on_device(routine, device, allocate)).unwrap_or(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_target_free(address: u64, device: c_int) {
    // SAFETY: the caller got the address from `omp_target_alloc`.
    unsafe { free(c"omp_target_free", "omp_target_alloc", address, device) }
}

/// # Safety
/// The address is null, or came from [`allocate`].
pub unsafe fn free(routine: &'static CStr, allocator: &str, address: u64, device: c_int) {
    if address == 0 {
        return;
    }
    or_fail(on_device(routine, device, |stream| {
        crate::deferred::wait_for_users(stream.target, None);
        if stream.target.is_host() {
            // SAFETY: the caller's contract.
            unsafe { libc::free(address as *mut c_void) };
            return Ok(());
        }
        let Some(block) = lock(&stream.target.allocations).remove(&address) else {
            bail!("{address:#x} did not come from {allocator} on this device, or was freed before");
        };
        trace!(stream, "free {address:#x}");
        stream.keep_until_finished(block);
        Ok(())
    }));
}

pub fn mapped_address(routine: &'static CStr, host: u64, device: c_int) -> Result<Option<u64>> {
    with_table(
        routine,
        device,
        bytes_at(host, 1),
        |table, _| Ok(table.map_or(Some(host), |it| it.mapped_address(host))),
    )
}

#[unsafe(no_mangle)]
extern "C" fn ompc_target_is_present(host: u64, device: c_int) -> c_int {
    reported(mapped_address(c"omp_target_is_present", host, device)).flatten().is_some().into()
}

#[unsafe(no_mangle)]
extern "C" fn ompc_get_mapped_ptr(host: u64, device: c_int) -> u64 {
    reported(mapped_address(c"omp_get_mapped_ptr", host, device)).flatten().unwrap_or(0)
}

/// The CPU device could reach host memory, but says so only where a GPU would be sure to.
#[unsafe(no_mangle)]
extern "C" fn ompc_target_is_accessible(_host: u64, _bytes: u64, device: c_int) -> c_int {
    let target = reported(target_for(c"omp_target_is_accessible", device));
    target
        .is_some_and(|it| it.shares_host_memory || (!it.is_cpu() && it.device.description().reaches_host_memory))
        .into()
}

#[unsafe(no_mangle)]
extern "C" fn ompc_target_associate_ptr(host: u64, address: u64, bytes: u64, offset: u64, device: c_int) -> c_int {
    status(with_table(c"omp_target_associate_ptr", device, bytes_at(host, bytes), |table, stream| match table {
        _ if host == 0 || address == 0 => bail!("a pointer is null"),
        Some(table) => associate(table, Name::of(c"host_ptr"), host, bytes, address.wrapping_add(offset), stream),
        None => bail!("this device uses host memory, so nothing can be associated"),
    }))
}

#[unsafe(no_mangle)]
extern "C" fn ompc_target_disassociate_ptr(host: u64, device: c_int) -> c_int {
    status(with_table(c"omp_target_disassociate_ptr", device, bytes_at(host, 1), |table, stream| match table {
        Some(table) => disassociate(table, host, stream),
        None => bail!("this device uses host memory, so nothing is associated"),
    }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_target_memset(address: u64, value: c_int, bytes: u64, device: c_int) -> u64 {
    or_fail(on_device(c"omp_target_memset", device, |stream| match address {
        0 if bytes != 0 => bail!("the pointer is null"),
        _ => {
            stream.tell(Event::Writing { to: address..address.saturating_add(bytes), from: None });
            stream.fill(address, value as u8, bytes)
        }
    }));
    address
}

//! The routines that allocate and copy device memory, or ask about the mapping table.

use std::ffi::{CStr, c_int};
use std::ops::Range;

use ompc_abi::openacc::DEVICE_CURRENT;

use super::queues::{self, Order};
use super::{SYNC, devices, routine};
use crate::device::{Direction, Transfer};
use crate::error::{Result, bail, or_fail};
use crate::foreign::{Name, Place};
use crate::mapping::{Shape, Table};
use crate::node::Node;
use crate::route::Route;
use crate::routines::memory::{allocate, associate, bytes_at, disassociate, free, mapped_address, with_table};
use crate::stream::Stream;
use crate::target::Target;

fn current_number(name: &CStr) -> c_int {
    routine(name, devices::current).number as c_int
}

/// Only directives that run at once change the table, so a question about it need not wait for any queue.
fn ask<T>(name: &'static CStr, host: Range<u64>, action: impl FnOnce(Option<&mut Table>, &Stream) -> Result<T>) -> T {
    or_fail(with_table(name, current_number(name), host, action))
}

pub(super) fn device_address(name: &'static CStr, host: u64) -> u64 {
    or_fail(mapped_address(name, host, current_number(name))).unwrap_or(0)
}

pub(super) fn is_present(shape: Option<Shape>) -> c_int {
    let host = shape.as_ref().map_or(0..0, |shape| bytes_at(shape.start, shape.end - shape.start));
    let holds = |table: &Table| shape.is_some_and(|shape| table.holds(&shape));
    ask(c"acc_is_present", host, |table, _| Ok(table.is_none_or(|table| holds(table)))).into()
}

fn copy(route: Route, order: Order, to: u64, from: u64, bytes: u64) -> Result<()> {
    if bytes != 0 && (to == 0 || from == 0) {
        bail!("a pointer is null");
    }
    // SAFETY: the program owns both ranges until it has waited for the copy.
    order.run(Box::new(move || unsafe { route.copy(&[Transfer::run(Direction::ToDevice, to, from, bytes)]) }))
}

fn copy_on_current(name: &'static CStr, direction: Direction, to: u64, from: u64, bytes: u64, queue: c_int) {
    routine(name, || {
        let (target, host) = (devices::current()?, &Node::get()?.host);
        let side = |is_host| if is_host { host } else { target };
        let (place, order) = (Place::named(name), Order::new(target, queue.into())?);
        let route =
            Route { place, to: side(direction == Direction::ToHost), from: side(direction == Direction::ToDevice) };
        copy(route, order, to, from, bytes)
    })
}

/// The addresses are the host's, of data that is present on each device. The queue is the source's.
fn copy_between(to: u64, from: u64, bytes: u64, numbers: [c_int; 2], queue: c_int) {
    const NAME: &CStr = c"acc_memcpy_d2d";
    let [receiver, sender] = numbers.map(|number| routine(NAME, || devices::numbered(number.into(), DEVICE_CURRENT)));
    let find = |target: &Target, host: u64| {
        let shape = Shape::contiguous(host..host.saturating_add(bytes));
        or_fail(with_table(NAME, target.number as c_int, shape.extent(), |table, _| match table {
            Some(table) if table.holds(&shape) => Ok(table.look_up(host)),
            Some(_) if bytes != 0 => bail!("the {bytes} bytes at {host:#x} are not on the device"),
            _ => Ok(host),
        }))
    };
    let (to, from) = (find(receiver, to), find(sender, from));
    queues::wait_for_own(receiver);
    let route = Route { place: Place::named(NAME), to: receiver, from: sender };
    routine(NAME, || copy(route, Order::new(sender, queue.into())?, to, from, bytes))
}

exports! {
    fn ompc_acc_malloc(bytes: u64) -> u64 { allocate(c"acc_malloc", bytes, current_number(c"acc_malloc")) }
    fn ompc_acc_deviceptr(host: u64) -> u64 { device_address(c"acc_deviceptr", host) }
    fn ompc_acc_is_present(host: u64, bytes: i64) -> c_int { is_present(Shape::new(host, bytes, &[])) }

    fn ompc_acc_hostptr(device: u64) -> u64 {
        ask(c"acc_hostptr", 0..0, |table, _| Ok(table.map_or(Some(device), |table| table.host_address(device)))).unwrap_or(0)
    }

    fn ompc_acc_map_data(host: u64, address: u64, bytes: u64) {
        ask(c"acc_map_data", bytes_at(host, bytes), |table, stream| match table {
            _ if host == 0 || address == 0 => bail!("a pointer is null"),
            Some(table) => associate(table, Name::of(c"data"), host, bytes, address, stream),
            None => Ok(()),
        })
    }

    fn ompc_acc_unmap_data(host: u64) {
        queues::wait_for_own(routine(c"acc_unmap_data", devices::current));
        ask(c"acc_unmap_data", bytes_at(host, 1), |table, stream| {
            table.map_or(Ok(()), |table| disassociate(table, host, stream))
        })
    }

    fn ompc_acc_memcpy_to_device(to: u64, from: u64, bytes: u64) { ompc_acc_memcpy_to_device_async(to, from, bytes, SYNC) }
    fn ompc_acc_memcpy_to_device_async(to: u64, from: u64, bytes: u64, queue: c_int) {
        copy_on_current(c"acc_memcpy_to_device", Direction::ToDevice, to, from, bytes, queue)
    }
    fn ompc_acc_memcpy_from_device(to: u64, from: u64, bytes: u64) {
        ompc_acc_memcpy_from_device_async(to, from, bytes, SYNC)
    }
    fn ompc_acc_memcpy_from_device_async(to: u64, from: u64, bytes: u64, queue: c_int) {
        copy_on_current(c"acc_memcpy_from_device", Direction::ToHost, to, from, bytes, queue)
    }
    fn ompc_acc_memcpy_device(to: u64, from: u64, bytes: u64) { ompc_acc_memcpy_device_async(to, from, bytes, SYNC) }
    fn ompc_acc_memcpy_device_async(to: u64, from: u64, bytes: u64, queue: c_int) {
        copy_on_current(c"acc_memcpy_device", Direction::WithinDevice, to, from, bytes, queue)
    }
    fn ompc_acc_memcpy_d2d(to: u64, from: u64, bytes: u64, receiver: c_int, sender: c_int) {
        copy_between(to, from, bytes, [receiver, sender], SYNC)
    }
    fn ompc_acc_memcpy_d2d_async(to: u64, from: u64, bytes: u64, receiver: c_int, sender: c_int, queue: c_int) {
        copy_between(to, from, bytes, [receiver, sender], queue)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_acc_free(address: u64) {
    // SAFETY: the caller got the address from `acc_malloc`.
    unsafe { free(c"acc_free", "acc_malloc", address, current_number(c"acc_free")) }
}

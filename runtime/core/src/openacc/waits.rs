//! The routines that test and wait for queues.

use std::ffi::{CStr, c_int};
use std::time::Duration;

use ompc_abi::ASYNC_SYNC;
use ompc_abi::openacc::DEVICE_CURRENT;

use super::queues::{self, Order};
use super::{SYNC, devices, routine};
use crate::error::Result;
use crate::target::Target;

const POLL: Duration = Duration::from_micros(50);

fn device(number: Option<c_int>) -> Result<&'static Target> {
    number.map_or_else(devices::current, |number| devices::numbered(number.into(), DEVICE_CURRENT))
}

fn is_idle(target: &Target, queue: Option<c_int>) -> Result<bool> {
    Ok(queues::unfinished(target, queue.map(|queue| [queue.into()]).as_ref().map(|it| &it[..]))?.is_empty())
}

fn test(name: &CStr, queue: Option<c_int>, number: Option<c_int>) -> c_int {
    routine(name, || is_idle(device(number)?, queue)).into()
}

fn wait(name: &CStr, waited: Option<c_int>, waiting: c_int, number: Option<c_int>) {
    routine(name, || {
        let (target, waited) = (device(number)?, waited.map(|queue| [queue.into()]));
        Order::new(target, waiting.into())?.after(target, waited.as_ref().map(|it| &it[..])).map(Order::join)
    })
}

unsafe fn wait_any(name: &CStr, count: c_int, list: *const c_int, number: Option<c_int>) -> c_int {
    // SAFETY: the program passes that many queues.
    let listed = (0..count).map(|index| (index, unsafe { *list.add(index as usize) }));
    let listed: Vec<_> = listed.filter(|&(_, queue)| i64::from(queue) != ASYNC_SYNC).collect();
    routine(name, || {
        let target = device(number)?;
        if listed.is_empty() {
            return Ok(-1);
        }
        loop {
            for &(index, queue) in &listed {
                if is_idle(target, Some(queue))? {
                    return Ok(index);
                }
            }
            std::thread::sleep(POLL);
        }
    })
}

exports! {
    fn ompc_acc_async_test(queue: c_int) -> c_int { test(c"acc_async_test", Some(queue), None) }
    fn ompc_acc_async_test_all() -> c_int { test(c"acc_async_test_all", None, None) }
    fn ompc_acc_async_test_device(queue: c_int, number: c_int) -> c_int {
        test(c"acc_async_test_device", Some(queue), Some(number))
    }
    fn ompc_acc_async_test_all_device(number: c_int) -> c_int { test(c"acc_async_test_all_device", None, Some(number)) }
    fn ompc_acc_wait(queue: c_int) { wait(c"acc_wait", Some(queue), SYNC, None) }
    fn ompc_acc_wait_async(queue: c_int, waiting: c_int) { wait(c"acc_wait_async", Some(queue), waiting, None) }
    fn ompc_acc_wait_all() { wait(c"acc_wait_all", None, SYNC, None) }
    fn ompc_acc_wait_all_async(waiting: c_int) { wait(c"acc_wait_all_async", None, waiting, None) }
    fn ompc_acc_wait_device(queue: c_int, number: c_int) { wait(c"acc_wait_device", Some(queue), SYNC, Some(number)) }
    fn ompc_acc_wait_device_async(queue: c_int, waiting: c_int, number: c_int) {
        wait(c"acc_wait_device_async", Some(queue), waiting, Some(number))
    }
    fn ompc_acc_wait_all_device(number: c_int) { wait(c"acc_wait_all_device", None, SYNC, Some(number)) }
    fn ompc_acc_wait_all_device_async(waiting: c_int, number: c_int) {
        wait(c"acc_wait_all_device_async", None, waiting, Some(number))
    }
    fn ompc_acc_get_default_async() -> c_int { queues::default() as c_int }
    fn ompc_acc_set_default_async(queue: c_int) {
        routine(c"acc_set_default_async", || queues::set_default(queue.into()))
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ompc_acc_wait_any(count: c_int, list: *const c_int) -> c_int {
    // SAFETY: the caller's list.
    unsafe { wait_any(c"acc_wait_any", count, list, None) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ompc_acc_wait_any_device(count: c_int, list: *const c_int, number: c_int) -> c_int {
    // SAFETY: the caller's list.
    unsafe { wait_any(c"acc_wait_any_device", count, list, Some(number)) }
}

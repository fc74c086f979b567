//! What only Fortran calls: routines that take its arrays and strings, or their arguments by reference.

use std::ffi::c_int;

use ompc_abi::Dimension;

use super::devices::*;
use super::memory::*;
use super::routine;
use super::waits::*;
use crate::error::{Result, bail};
use crate::mapping::Shape;

/// `CFI_cdesc_t`, as gfortran lays it out.
#[repr(C)]
pub struct Descriptor {
    pub base: u64,
    pub element_size: i64,
    _version: c_int,
    rank: i8,
    _attribute_and_type: [u8; 3],
}

impl Descriptor {
    pub fn dimensions(&self) -> Result<Vec<Dimension>> {
        let first = std::ptr::from_ref(self).expose_provenance() + size_of::<Descriptor>();
        // SAFETY: a descriptor is followed by a lower bound, an extent and a stride in bytes for each dimension.
        let word = |index: usize| unsafe { crate::foreign::host_word((first + 8 * index) as u64) } as i64;
        let dimension = |index| Dimension { count: word(3 * index + 1), stride: word(3 * index + 2) };
        let dimensions: Vec<Dimension> = (0..self.rank.max(0) as usize).map(dimension).collect();
        if dimensions.last().is_some_and(|last| last.count == -1) {
            bail!("the size of this array is not known; give a section of it, or its size in bytes");
        }
        Ok(dimensions)
    }
}

fn widened(bytes: i32) -> u64 {
    bytes.max(0) as u64
}

exports! {
    fn ompc_acc_is_present_4(array: &Descriptor, bytes: i32) -> c_int { ompc_acc_is_present(array.base, bytes.into()) }
    fn ompc_acc_is_present_8(array: &Descriptor, bytes: i64) -> c_int { ompc_acc_is_present(array.base, bytes) }
    fn ompc_acc_is_present_a(array: &Descriptor) -> c_int {
        is_present(Shape::new(array.base, array.element_size, &routine(c"acc_is_present", || array.dimensions())))
    }

    fn ompc_acc_malloc_4(bytes: i32) -> u64 { ompc_acc_malloc(widened(bytes)) }
    fn ompc_acc_map_data_4(host: u64, address: u64, bytes: i32) { ompc_acc_map_data(host, address, widened(bytes)) }
    fn ompc_acc_memcpy_to_device_4(to: u64, from: u64, bytes: i32) {
        ompc_acc_memcpy_to_device(to, from, widened(bytes))
    }
    fn ompc_acc_memcpy_to_device_async_4(to: u64, from: u64, bytes: i32, queue: c_int) {
        ompc_acc_memcpy_to_device_async(to, from, widened(bytes), queue)
    }
    fn ompc_acc_memcpy_from_device_4(to: u64, from: u64, bytes: i32) {
        ompc_acc_memcpy_from_device(to, from, widened(bytes))
    }
    fn ompc_acc_memcpy_from_device_async_4(to: u64, from: u64, bytes: i32, queue: c_int) {
        ompc_acc_memcpy_from_device_async(to, from, widened(bytes), queue)
    }
    fn ompc_acc_memcpy_device_4(to: u64, from: u64, bytes: i32) {
        ompc_acc_memcpy_device(to, from, widened(bytes))
    }
    fn ompc_acc_memcpy_device_async_4(to: u64, from: u64, bytes: i32, queue: c_int) {
        ompc_acc_memcpy_device_async(to, from, widened(bytes), queue)
    }
    fn ompc_acc_memcpy_d2d_4(to: u64, from: u64, bytes: i32, receiver: c_int, sender: c_int) {
        ompc_acc_memcpy_d2d(to, from, widened(bytes), receiver, sender)
    }
    fn ompc_acc_memcpy_d2d_async_4(to: u64, from: u64, bytes: i32, receiver: c_int, sender: c_int, queue: c_int) {
        ompc_acc_memcpy_d2d_async(to, from, widened(bytes), receiver, sender, queue)
    }

    fn ompc_acc_get_num_devices_(kind: &c_int) -> c_int { ompc_acc_get_num_devices(*kind) }
    fn ompc_acc_set_device_type_(kind: &c_int) { ompc_acc_set_device_type(*kind) }
    fn ompc_acc_get_device_type_() -> c_int { ompc_acc_get_device_type() }
    fn ompc_acc_set_device_num_(number: &c_int, kind: &c_int) { ompc_acc_set_device_num(*number, *kind) }
    fn ompc_acc_get_device_num_(kind: &c_int) -> c_int { ompc_acc_get_device_num(*kind) }
    fn ompc_acc_init_(kind: &c_int) { ompc_acc_init(*kind) }
    fn ompc_acc_shutdown_(kind: &c_int) { ompc_acc_shutdown(*kind) }
    fn ompc_acc_on_device_(kind: &c_int) -> c_int { ompc_acc_on_device(*kind) }
    fn ompc_acc_async_test_(queue: &c_int) -> c_int { ompc_acc_async_test(*queue) }
    fn ompc_acc_async_test_all_() -> c_int { ompc_acc_async_test_all() }
    fn ompc_acc_wait_(queue: &c_int) { ompc_acc_wait(*queue) }
    fn ompc_acc_wait_async_(queue: &c_int, waiting: &c_int) { ompc_acc_wait_async(*queue, *waiting) }
    fn ompc_acc_wait_all_() { ompc_acc_wait_all() }
    fn ompc_acc_wait_all_async_(waiting: &c_int) { ompc_acc_wait_all_async(*waiting) }
    fn ompc_acc_get_default_async_() -> c_int { ompc_acc_get_default_async() }
    fn ompc_acc_set_default_async_(queue: &c_int) { ompc_acc_set_default_async(*queue) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_acc_property_text(number: c_int, kind: c_int, property: c_int, string: &Descriptor) {
    let text = property_text(number, kind, property).unwrap_or_default();
    for (offset, byte) in (0..string.element_size.max(0) as u64).zip(text.bytes().chain(std::iter::repeat(b' '))) {
        // SAFETY: the string has that many characters.
        unsafe { ((string.base + offset) as *mut u8).write(byte) };
    }
}

/// Fortran counts the queues from one.
#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_acc_wait_any_f(count: c_int, list: *const c_int) -> c_int {
    // SAFETY: the caller's list.
    from_one(unsafe { ompc_acc_wait_any(count, list) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_acc_wait_any_device_f(count: c_int, list: *const c_int, number: c_int) -> c_int {
    // SAFETY: the caller's list.
    from_one(unsafe { ompc_acc_wait_any_device(count, list, number) })
}

fn from_one(index: c_int) -> c_int {
    if index < 0 { index } else { index + 1 }
}

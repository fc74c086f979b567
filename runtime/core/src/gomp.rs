//! What the runtime asks of libgomp, which keeps the default-device ICV and the host's tasks.

use std::ffi::{c_int, c_void};

#[link(name = "gomp")]
unsafe extern "C" {
    safe fn omp_get_default_device() -> c_int;
    safe fn omp_set_default_device(device: c_int);
    fn GOMP_taskwait_depend(depend: *mut *mut c_void);
}

/// gcc 12 cannot hold a negative device number, so this many of the largest numbers stand for them.
const NEGATIVE_NUMBERS: c_int = 1024;
const INITIAL_DEVICE: c_int = -1;

pub fn default_device() -> c_int {
    match omp_get_default_device() {
        INITIAL_DEVICE => INITIAL_DEVICE,
        // Under MANDATORY, newer versions start at "invalid", since they see no device of their own.
        ..0 => 0,
        stored if stored > c_int::MAX - NEGATIVE_NUMBERS => stored - c_int::MAX - 1,
        stored => stored,
    }
}

pub fn set_default_device(device: c_int) {
    omp_set_default_device(match device {
        ..0 => c_int::MAX + (device.max(-NEGATIVE_NUMBERS) + 1),
        _ => device.min(c_int::MAX - NEGATIVE_NUMBERS),
    });
}

/// Waits for the sibling tasks that conflict with these depend objects.
///
/// # Safety
/// `objects` points to `count` initialised `omp_depend_t`.
pub unsafe fn wait_for(count: c_int, objects: *mut [usize; 2]) {
    if count <= 0 || objects.is_null() {
        return;
    }
    // libgomp's list: zero, the total, the counts of three plain kinds, and then the objects.
    let mut list = vec![0, count as usize, 0, 0, 0];
    list.extend((0..count as usize).map(|index| objects.wrapping_add(index) as usize));
    // SAFETY: the list has the layout above.
    unsafe { GOMP_taskwait_depend(list.as_mut_ptr().cast()) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn negative_numbers_survive() {
        for device in [3, -1, -4, 0] {
            super::set_default_device(device);
            assert_eq!(super::default_device(), device);
        }
    }
}

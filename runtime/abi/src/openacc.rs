//! The numbers of openacc.h, and the routines that the runtime exports as `ompc_acc_NAME`.

use crate::device_kind::{AMD, ANY, CPU, HOST, NVIDIA, OPENCL};

pub const DEVICE_CURRENT: i32 = -1;
pub const DEVICE_NONE: i32 = 0;
pub const DEVICE_DEFAULT: i32 = 1;
pub const DEVICE_HOST: i32 = 2;
pub const DEVICE_NOT_HOST: i32 = 4;

/// Each `acc_device_NAME` that stands for certain devices, and their bits of `device_kind`. Numbers below 16 are gcc's.
pub const DEVICE_TYPES: [(&str, i32, u32); 6] = [
    ("host", DEVICE_HOST, HOST),
    ("nvidia", 5, NVIDIA),
    ("radeon", 8, AMD),
    ("opencl", 16, OPENCL),
    ("cpu", 17, CPU),
    ("not_host", DEVICE_NOT_HOST, ANY & !HOST),
];

/// The type that a `device_type` clause or ACC_DEVICE_TYPE names.
pub fn device_type(name: &str) -> Option<i32> {
    let name = name.trim().to_ascii_lowercase();
    let own = match name.trim_start_matches("acc_device_") {
        "default" | "*" => return Some(DEVICE_DEFAULT),
        "multicore" => "cpu",
        "gpu" => "not_host",
        other => other,
    };
    DEVICE_TYPES.iter().find(|(known, ..)| *known == own).map(|&(_, number, _)| number)
}

pub const PROPERTY_MEMORY: i32 = 1;
pub const PROPERTY_FREE_MEMORY: i32 = 2;
pub const PROPERTY_SHARED_MEMORY_SUPPORT: i32 = 3;
pub const PROPERTY_NAME: i32 = 0x10001;
pub const PROPERTY_VENDOR: i32 = 0x10002;
pub const PROPERTY_DRIVER: i32 = 0x10003;

/// Each takes data and its size, and has a form that ends in `_async`.
#[rustfmt::skip]
pub const DATA_ROUTINES: &[&str] = &[
    "copyin", "create", "copyout", "copyout_finalize", "delete", "delete_finalize", "update_device", "update_self",
];

/// Older names, and the routines that they stand for.
#[rustfmt::skip]
pub const ALIASES: &[(&str, &str)] = &[
    ("pcopyin", "copyin"), ("present_or_copyin", "copyin"), ("pcreate", "create"), ("present_or_create", "create"),
    ("async_wait", "wait"), ("async_wait_all", "wait_all"),
];

/// These also have gfortran's spelling, with arguments by reference, for programs that declare them EXTERNAL.
#[rustfmt::skip]
pub const SCALAR_ROUTINES: &[&str] = &[
    "get_num_devices", "set_device_type", "get_device_type", "set_device_num", "get_device_num", "init", "shutdown",
    "on_device", "async_test", "async_test_all", "wait", "wait_async", "wait_all", "wait_all_async",
    "get_default_async", "set_default_async",
];

#[rustfmt::skip]
const OTHER_ROUTINES: &[&str] = &[
    "get_property", "get_property_string", "init_device", "shutdown_device", "async_test_device",
    "async_test_all_device", "wait_device", "wait_device_async", "wait_all_device", "wait_all_device_async", "wait_any",
    "wait_any_device", "malloc", "free", "map_data", "unmap_data", "deviceptr", "hostptr", "is_present",
];

/// Like the data routines, these have a form that ends in `_async`.
#[rustfmt::skip]
const QUEUED_ROUTINES: &[&str] = &[
    "memcpy_to_device", "memcpy_from_device", "memcpy_device", "memcpy_d2d", "attach", "detach", "detach_finalize",
];

/// What `acc_NAME` is called after `ompc_acc_`, if it is one of OpenACC's routines.
pub fn routine(symbol: &str) -> Option<&str> {
    let name = symbol.strip_prefix("acc_")?;
    let name = ALIASES.iter().find(|(old, _)| *old == name).map_or(name, |(_, new)| new);
    let stem = name.strip_suffix("_async").unwrap_or(name);
    let is_known = SCALAR_ROUTINES.contains(&name.strip_suffix('_').unwrap_or(name))
        || OTHER_ROUTINES.contains(&name)
        || DATA_ROUTINES.contains(&stem)
        || QUEUED_ROUTINES.contains(&stem);
    is_known.then_some(name)
}

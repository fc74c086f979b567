//! The `omp_get_interop_*` routines. Numbers and types are those of OpenMP's Additional Definitions.

use std::ffi::{CStr, c_char, c_int};

use super::{Interop, NONE, OBJECTS};
use crate::device::Kind;
use crate::error::lock;

const NO_VALUE: c_int = 1;
const EMPTY: c_int = -1;
const OUT_OF_RANGE: c_int = -2;
const TYPE_INT: c_int = -3;
const TYPE_PTR: c_int = -4;
const TYPE_STR: c_int = -5;
const OTHER: c_int = -6;

/// From property -1 down.
#[rustfmt::skip]
const NAMES: [&CStr; 9] = [
    c"fr_id", c"fr_name", c"vendor", c"vendor_name", c"device_num", c"platform", c"device", c"device_context", c"targetsync",
];

/// From code 1 down.
const MEANINGS: [&CStr; 8] = [
    c"the property has no value here",
    c"success",
    c"the object is omp_interop_none",
    c"there is no such property",
    c"the property is an integer; use omp_get_interop_int",
    c"the property is a pointer; use omp_get_interop_ptr",
    c"the property is a string; use omp_get_interop_str",
    c"the object was never initialised, or has been destroyed",
];

/// A number has the name of its C type.
#[derive(Clone, Copy)]
enum Value {
    Int(usize, &'static CStr),
    Ptr(usize, &'static CStr),
    Str(&'static CStr),
}

use Value::*;

/// In the order of [`NAMES`].
fn values(interop: &Interop) -> [Option<Value>; 9] {
    let (native, kind) = (interop.native, interop.target.device.description().kind);
    let (runtime, vendor, [device, context, queue]) = match kind {
        Kind::Cuda if interop.prefers_driver => {
            ((2, c"cuda_driver"), (11, c"nvidia"), [c"CUdevice", c"CUcontext", c"CUstream"])
        }
        Kind::Cuda => ((1, c"cuda"), (11, c"nvidia"), [c"int", c"CUcontext", c"cudaStream_t"]),
        Kind::Hip => ((5, c"hip"), (1, c"amd"), [c"hipDevice_t", c"hipCtx_t", c"hipStream_t"]),
        _ => ((3, c"opencl"), (0, c"unknown"), [c"cl_device_id", c"cl_context", c"cl_command_queue"]),
    };
    [
        Some(Int(runtime.0, c"omp_interop_fr_t")),
        Some(Str(runtime.1)),
        Some(Int(vendor.0, c"int")),
        Some(Str(vendor.1)),
        Some(Int(interop.target.number, c"int")),
        native.platform.map(|platform| Ptr(platform, c"cl_platform_id")),
        Some(if kind == Kind::OpenCl { Ptr(native.device, device) } else { Int(native.device, device) }),
        native.context.map(|handle| Ptr(handle, context)),
        interop.stream.as_ref().map(|stream| Ptr(stream.lane.queue.0, queue)),
    ]
}

fn index(property: c_int) -> Option<usize> {
    usize::try_from(-1 - property).ok().filter(|&index| index < NAMES.len())
}

fn value(handle: usize, property: c_int) -> Result<Value, c_int> {
    let index = index(property).ok_or(OUT_OF_RANGE)?;
    let interop = lock(&OBJECTS).get(&handle).cloned().ok_or(if handle == NONE { EMPTY } else { OTHER })?;
    values(&interop)[index].ok_or(NO_VALUE)
}

fn typed<T>(handle: usize, property: c_int, code: Option<&mut c_int>, take: fn(Value) -> Option<T>) -> Option<T> {
    let result = value(handle, property).and_then(|value| {
        take(value).ok_or(match value {
            Int(..) => TYPE_INT,
            Ptr(..) => TYPE_PTR,
            Str(_) => TYPE_STR,
        })
    });
    code.into_iter().for_each(|code| *code = result.as_ref().err().copied().unwrap_or(0));
    result.ok()
}

/// There are none beyond the standard ones.
#[unsafe(no_mangle)]
extern "C" fn ompc_get_num_interop_properties(_: usize) -> c_int {
    0
}

#[unsafe(no_mangle)]
extern "C" fn ompc_get_interop_int(handle: usize, property: c_int, code: Option<&mut c_int>) -> usize {
    typed(handle, property, code, |value| if let Int(number, _) = value { Some(number) } else { None }).unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn ompc_get_interop_ptr(handle: usize, property: c_int, code: Option<&mut c_int>) -> usize {
    typed(handle, property, code, |value| if let Ptr(address, _) = value { Some(address) } else { None }).unwrap_or(0)
}

/// Defines a routine that gives text for C, and for gfortran, which passes room for the address and length first.
macro_rules! text_routine {
    ($c:ident, $fortran:ident, |$($name:ident: $type:ty),*| $text:expr) => {
        #[unsafe(no_mangle)]
        extern "C" fn $c($($name: $type),*) -> *const c_char {
            $text.map_or(std::ptr::null(), CStr::as_ptr)
        }

        #[unsafe(no_mangle)]
        extern "C" fn $fortran(address: &mut *const c_char, length: &mut usize, $($name: $type),*) {
            (*address, *length) = $text.map_or((std::ptr::null(), 0), |text: &CStr| (text.as_ptr(), text.count_bytes()));
        }
    };
}

text_routine!(
    ompc_get_interop_str,
    ompc_get_interop_str_,
    |handle: usize, property: c_int, code: Option<&mut c_int>| {
        typed(handle, property, code, |value| if let Str(text) = value { Some(text) } else { None })
    }
);

text_routine!(ompc_get_interop_name, ompc_get_interop_name_, |_handle: usize, property: c_int| {
    index(property).map(|index| NAMES[index])
});

text_routine!(ompc_get_interop_type_desc, ompc_get_interop_type_desc_, |handle: usize, property: c_int| {
    value(handle, property)
        .ok()
        .map(|value| if let Int(_, name) | Ptr(_, name) = value { name } else { c"const char *" })
});

text_routine!(ompc_get_interop_rc_desc, ompc_get_interop_rc_desc_, |_handle: usize, code: c_int| {
    usize::try_from(1 - i64::from(code)).ok().and_then(|index| MEANINGS.get(index).copied())
});

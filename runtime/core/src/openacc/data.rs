//! The routines that do what a data directive would. Pointers are taken as plain addresses, which the program vouches for.

use std::ffi::{CStr, c_int};

use ompc_abi::{ALLOC, ATTACH, DELETE, Dimension, FROM, List, Map, OPENACC, PRESENT, TO};

use super::fortran::Descriptor;
use super::memory::device_address;
use super::queues::Order;
use super::{SYNC, devices, routine};
use crate::directive::{self, Kind};
use crate::error::or_fail;
use crate::foreign::Place;

/// What a routine is, as a directive.
#[derive(Clone, Copy)]
struct Action(&'static CStr, Kind, u32);

impl Action {
    fn apply(self, begin: u64, element_size: i64, dimensions: &[Dimension], attach: u64, queue: c_int) {
        let Action(name, kind, flags) = self;
        let map = Map {
            item: c"data".as_ptr(),
            line: 0,
            column: 0,
            flags: flags | OPENACC,
            group: 0,
            begin: begin as i64,
            element_size,
            dimensions: List::of(dimensions),
            base: begin as i64,
            attach: attach as i64,
            attach_size: 8,
            mapper: 0,
            owned: List::of(&[]),
        };
        let target = routine(name, devices::current);
        let order = routine(name, || Order::new(target, queue.into()));
        // SAFETY: the map is well formed, and the program owns the memory that it names.
        or_fail(unsafe { directive::run_routine(target, Place::named(name), kind, &map, order) });
    }

    fn on_bytes(self, begin: u64, bytes: i64, queue: c_int) {
        self.apply(begin, bytes, &[], 0, queue);
    }

    fn on_array(self, array: &Descriptor, queue: c_int) {
        self.apply(array.base, array.element_size, &routine(self.0, || array.dimensions()), 0, queue);
    }

    fn on_pointer(self, pointer: u64, queue: c_int) {
        self.apply(0, 0, &[], pointer, queue);
    }
}

/// C's two forms, and Fortran's for an array alone or with a size of either kind. `$result` is what C gets.
macro_rules! data_routines {
    ($($name:literal $text:literal $kind:ident $flags:expr, $result:expr;)*) => {$(
        const _: () = {
            const ACTION: Action = Action($text, Kind::$kind, $flags);
            #[unsafe(export_name = concat!("ompc_acc_", $name))]
            extern "C" fn plain(data: u64, bytes: i64) -> u64 {
                queued(data, bytes, SYNC);
                $result($text, data)
            }
            #[unsafe(export_name = concat!("ompc_acc_", $name, "_async"))]
            extern "C" fn queued(data: u64, bytes: i64, queue: c_int) {
                ACTION.on_bytes(data, bytes, queue)
            }
            #[unsafe(export_name = concat!("ompc_acc_", $name, "_a"))]
            extern "C" fn array(array: &Descriptor) {
                ACTION.on_array(array, SYNC)
            }
            #[unsafe(export_name = concat!("ompc_acc_", $name, "_async_a"))]
            extern "C" fn queued_array(array: &Descriptor, queue: c_int) {
                ACTION.on_array(array, queue)
            }
            #[unsafe(export_name = concat!("ompc_acc_", $name, "_4"))]
            extern "C" fn short(array: &Descriptor, bytes: i32) {
                queued(array.base, bytes.into(), SYNC)
            }
            #[unsafe(export_name = concat!("ompc_acc_", $name, "_async_4"))]
            extern "C" fn queued_short(array: &Descriptor, bytes: i32, queue: c_int) {
                queued(array.base, bytes.into(), queue)
            }
            #[unsafe(export_name = concat!("ompc_acc_", $name, "_8"))]
            extern "C" fn long(array: &Descriptor, bytes: i64) {
                queued(array.base, bytes, SYNC)
            }
            #[unsafe(export_name = concat!("ompc_acc_", $name, "_async_8"))]
            extern "C" fn queued_long(array: &Descriptor, bytes: i64, queue: c_int) {
                queued(array.base, bytes, queue)
            }
        };
    )*};
}

/// For the routines that C declares `void`.
fn nothing(_: &CStr, _: u64) -> u64 {
    0
}

data_routines! {
    "copyin" c"acc_copyin" Enter TO, device_address;
    "create" c"acc_create" Enter ALLOC, device_address;
    "copyout" c"acc_copyout" Exit FROM, nothing;
    "copyout_finalize" c"acc_copyout_finalize" Exit FROM | DELETE, nothing;
    "delete" c"acc_delete" Exit ALLOC, nothing;
    "delete_finalize" c"acc_delete_finalize" Exit DELETE, nothing;
    "update_device" c"acc_update_device" Update TO | PRESENT, nothing;
    "update_self" c"acc_update_self" Update FROM | PRESENT, nothing;
}

const ATTACHING: Action = Action(c"acc_attach", Kind::Enter, ATTACH);
const DETACHING: Action = Action(c"acc_detach", Kind::Exit, ATTACH);
const FINALIZING: Action = Action(c"acc_detach_finalize", Kind::Exit, ATTACH | DELETE);

exports! {
    fn ompc_acc_attach(pointer: u64) { ATTACHING.on_pointer(pointer, SYNC) }
    fn ompc_acc_attach_async(pointer: u64, queue: c_int) { ATTACHING.on_pointer(pointer, queue) }
    fn ompc_acc_detach(pointer: u64) { DETACHING.on_pointer(pointer, SYNC) }
    fn ompc_acc_detach_async(pointer: u64, queue: c_int) { DETACHING.on_pointer(pointer, queue) }
    fn ompc_acc_detach_finalize(pointer: u64) { FINALIZING.on_pointer(pointer, SYNC) }
    fn ompc_acc_detach_finalize_async(pointer: u64, queue: c_int) { FINALIZING.on_pointer(pointer, queue) }
}

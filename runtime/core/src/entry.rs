//! The entry points that glue calls. `ompc_abi` documents them, and what they require of their arguments.

use std::ffi::c_void;

use ompc_abi::{Call, List, Map, Unit};

use crate::directive::{self, Kind};
use crate::error::or_fail;
use crate::foreign::items;
use crate::node::Node;
use crate::{mapping, registry};

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_register(unit: *const Unit) {
    // SAFETY: glue passes a static unit.
    or_fail(unsafe { registry::register(&*unit) }.and_then(|()| Node::check_requirements()));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_target(call: *const Call) {
    // SAFETY: glue passes a valid call.
    or_fail(unsafe { directive::run(&*call, Kind::Region) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_data_begin(call: *const Call, translated: *mut i64) {
    // SAFETY: glue passes a valid call, and room for each argument.
    unsafe {
        for (index, word) in or_fail(directive::begin_data(&*call)).into_iter().enumerate() {
            translated.add(index).write(word as i64);
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn ompc_join() {
    or_fail(crate::chain::join());
}

#[unsafe(no_mangle)]
extern "C" fn ompc_data_end() {
    or_fail(directive::end_data());
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_enter_data(call: *const Call) {
    // SAFETY: glue passes a valid call.
    or_fail(unsafe { directive::run(&*call, Kind::Enter) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_exit_data(call: *const Call) {
    // SAFETY: glue passes a valid call.
    or_fail(unsafe { directive::run(&*call, Kind::Exit) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_update(call: *const Call) {
    // SAFETY: glue passes a valid call.
    or_fail(unsafe { directive::run(&*call, Kind::Update) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_mapper_maps(context: *mut c_void, maps: *const Map, len: usize) {
    // SAFETY: a mapper passes on the context it was given, and valid maps.
    unsafe { mapping::add_mapper_maps(context, items(&List { items: maps, len })) }
}

//! OpenACC numbers the devices of each type from zero. Its current device is OpenMP's default device.

use std::collections::BTreeSet;
use std::ffi::{CString, c_char, c_int};
use std::sync::{Mutex, Once, OnceLock};

use ompc_abi::openacc::*;
use ompc_abi::{DEFAULT_DEVICE, device_kind};

use super::{queues, routine};
use crate::error::{Result, bail, error, lock, or_fail, say};
use crate::foreign::Place;
use crate::gomp;
use crate::node::Node;
use crate::stream::on_stream;
use crate::target::Target;

pub fn current() -> Result<&'static Target> {
    Node::get()?.target(DEFAULT_DEVICE)
}

fn type_of(target: &Target) -> (&'static str, i32) {
    let found = DEVICE_TYPES.iter().find(|&&(.., kinds)| kinds == target.kind_bit());
    found.map_or(("none", DEVICE_NONE), |&(name, number, _)| (name, number))
}

fn of_type(kind: i32) -> Result<Vec<&'static Target>> {
    let all = Node::get()?.targets();
    let kinds = match kind {
        DEVICE_CURRENT => current()?.kind_bit(),
        DEVICE_DEFAULT => all.clone().next().map_or(0, Target::kind_bit),
        _ => DEVICE_TYPES.iter().find(|&&(_, number, _)| number == kind).map_or(0, |&(.., kinds)| kinds),
    };
    Ok(all.filter(|target| target.kind_bit() & kinds != 0).collect())
}

pub fn has_any(kind: i32) -> bool {
    of_type(kind).is_ok_and(|devices| !devices.is_empty())
}

/// Numbers wrap round, since MPI programs often pass their rank. A negative one means the first.
pub fn numbered(number: i64, kind: i32) -> Result<&'static Target> {
    let devices = of_type(kind)?;
    let index = (number.max(0) as usize).checked_rem(devices.len());
    index.map(|index| devices[index]).ok_or_else(|| error!("there is no device of that type"))
}

/// The device that ACC_DEVICE_TYPE and ACC_DEVICE_NUM choose, if either is set.
pub fn from_environment() -> Option<c_int> {
    static CHOSEN: OnceLock<Option<c_int>> = OnceLock::new();
    let read = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    let choose = |name: Option<String>, number: Option<String>| {
        let (name, number) = (name.unwrap_or("default".into()), number.unwrap_or("0".into()));
        let Some(kind) = device_type(&name) else {
            bail!("ACC_DEVICE_TYPE is `{name}`, but must be nvidia, radeon, opencl, cpu, not_host or host");
        };
        let Ok(number) = number.trim().parse() else { bail!("ACC_DEVICE_NUM is `{number}`, but must be a number") };
        Node::get()?;
        numbered(number, kind).map_err(|cause| error!("ACC_DEVICE_TYPE is `{name}`, but {cause}; see OMPC_DEVICES"))
    };
    if let Some(&chosen) = CHOSEN.get() {
        return chosen;
    }
    // Not within the cell's lock, since a failure runs exit handlers.
    let chosen = match (read("ACC_DEVICE_TYPE"), read("ACC_DEVICE_NUM")) {
        (None, None) => None,
        (name, number) => Some(or_fail(choose(name, number)).number as c_int),
    };
    *CHOSEN.get_or_init(|| chosen)
}

/// A program that names one vendor's GPUs still runs, on the devices that there are.
pub fn select(kind: i32, number: Option<i64>) -> Result<()> {
    static WARNED: Once = Once::new();
    let kind = match DEVICE_TYPES.iter().find(|&&(_, known, _)| known == kind) {
        Some((name, ..)) if !has_any(kind) => {
            let (instead, _) = type_of(numbered(0, DEVICE_DEFAULT)?);
            WARNED.call_once(|| say(format_args!("warning: there is no `{name}` device, so `{instead}` stands in")));
            DEVICE_DEFAULT
        }
        None if kind == DEVICE_NONE => DEVICE_CURRENT,
        _ => kind,
    };
    let (devices, now) = (of_type(kind)?, current().ok());
    let is_listed = |number: &usize| devices.iter().any(|target| target.number == *number);
    let chosen = match number {
        Some(number @ 0..) => Some(numbered(number, kind)?.number),
        Some(_) => None,
        None => now.map(|target| target.number).filter(is_listed),
    };
    let initial = || from_environment().map(|number| number as usize).filter(is_listed);
    let chosen = chosen.or_else(initial).map_or_else(|| numbered(0, kind).map(|target| target.number), Ok)?;
    gomp::set_default_device(chosen as c_int);
    Ok(())
}

/// Makes the device current, and pays the cost of its first use.
pub fn start(kind: i32, number: Option<i64>) -> Result<()> {
    select(kind, number)?;
    let target = current()?;
    on_stream(target, Place::named(c"init"), |stream| target.with_data(stream, |_, _| Ok(())))
}

/// Ends the mappings that no construct holds. The device can be used again.
pub fn shut_down(kind: i32, number: Option<i64>) -> Result<()> {
    let devices = match number {
        Some(number) if has_any(kind) => vec![numbered(number, kind)?],
        _ => of_type(kind)?,
    };
    devices.into_iter().filter(|target| target.has_been_used()).try_for_each(|target| {
        queues::unfinished(target, None)?.iter().for_each(|done| done.wait());
        crate::deferred::wait_for_users(target, None);
        let place = Place::named(c"shutdown");
        on_stream(target, place, |stream| target.with_data(stream, |data, stream| data.table.exit_all(stream)))?;
        target.pool.give_back(target.driver()?)
    })
}

fn number_within(kind: i32) -> Result<c_int> {
    let (devices, now) = (of_type(kind)?, current()?.number);
    let first = if devices.is_empty() { -1 } else { 0 };
    Ok(devices.iter().position(|target| target.number == now).map_or(first, |index| index as c_int))
}

fn described(number: c_int, kind: c_int) -> Option<&'static Target> {
    let devices = or_fail(of_type(kind));
    let number = if kind == DEVICE_CURRENT { or_fail(number_within(kind)) } else { number };
    devices.get(usize::try_from(number).ok()?).copied()
}

pub(super) fn property_text(number: c_int, kind: c_int, property: c_int) -> Option<String> {
    let target = described(number, kind)?;
    match (property, target.kind_bit()) {
        (PROPERTY_NAME, _) => Some(target.device.description().name.clone()),
        (PROPERTY_VENDOR, device_kind::NVIDIA) => Some("NVIDIA".into()),
        (PROPERTY_VENDOR, device_kind::AMD) => Some("AMD".into()),
        (PROPERTY_VENDOR, device_kind::OPENCL) => Some("OpenCL".into()),
        (PROPERTY_VENDOR, _) => Some("ompc".into()),
        (PROPERTY_DRIVER, _) => {
            Some(target.device.driver_version().unwrap_or(concat!("ompc ", env!("CARGO_PKG_VERSION")).into()))
        }
        _ => None,
    }
}

exports! {
    fn ompc_acc_get_num_devices(kind: c_int) -> c_int { routine(c"acc_get_num_devices", || of_type(kind)).len() as c_int }
    fn ompc_acc_get_device_type() -> c_int { type_of(routine(c"acc_get_device_type", current)).1 }
    fn ompc_acc_get_device_num(kind: c_int) -> c_int { routine(c"acc_get_device_num", || number_within(kind)) }
    fn ompc_acc_set_device_type(kind: c_int) { routine(c"acc_set_device_type", || select(kind, None)) }
    fn ompc_acc_set_device_num(number: c_int, kind: c_int) {
        routine(c"acc_set_device_num", || select(kind, Some(number.into())))
    }
    fn ompc_acc_init(kind: c_int) { routine(c"acc_init", || start(kind, None)) }
    fn ompc_acc_init_device(number: c_int, kind: c_int) { routine(c"acc_init_device", || start(kind, Some(number.into()))) }
    fn ompc_acc_shutdown(kind: c_int) { routine(c"acc_shutdown", || shut_down(kind, None)) }
    fn ompc_acc_shutdown_device(number: c_int, kind: c_int) {
        routine(c"acc_shutdown_device", || shut_down(kind, Some(number.into())))
    }
    // Kernels do not call this one.
    fn ompc_acc_on_device(kind: c_int) -> c_int { (kind == DEVICE_HOST).into() }

    fn ompc_acc_get_property(number: c_int, kind: c_int, property: c_int) -> u64 {
        described(number, kind).map_or(0, |target| match property {
            PROPERTY_MEMORY => target.device.description().memory_bytes,
            PROPERTY_FREE_MEMORY => target.device.description().memory_bytes.saturating_sub(target.pool.bytes_in_use()),
            PROPERTY_SHARED_MEMORY_SUPPORT => target.shares_host_memory.into(),
            _ => 0,
        })
    }

    fn ompc_acc_get_property_string(number: c_int, kind: c_int, property: c_int) -> *const c_char {
        static GIVEN: Mutex<BTreeSet<CString>> = Mutex::new(BTreeSet::new());
        let text = property_text(number, kind, property).and_then(|text| CString::new(text).ok());
        let Some(text) = text else { return std::ptr::null() };
        let mut given = lock(&GIVEN);
        given.insert(text.clone());
        given.get(&text).map_or(std::ptr::null(), |text| text.as_ptr())
    }
}

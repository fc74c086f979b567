//! What OpenACC adds to the runtime: its names for devices, its queues and its routines. Data is shared with OpenMP.

/// Defines functions that programs call by these names.
macro_rules! exports {
    ($(fn $name:ident($($argument:ident: $ty:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name($($argument: $ty),*) $(-> $result)? $body
    )*};
}

mod data;
pub mod devices;
mod fortran;
mod memory;
pub mod queues;
mod waits;

use ompc_abi::openacc::DEVICE_CURRENT;
use ompc_abi::{ACC_INIT, ACC_SET, ACC_SHUTDOWN, ASYNC_SYNC, AccClauses, Call, DEFAULT_DEVICE};

use crate::error::{Result, error, or_fail, routine};
use crate::foreign::{Place, items};
use crate::target::Target;
use queues::Order;

/// The queue and the waits that a directive asks for.
///
/// # Safety
/// The clauses come from glue.
pub unsafe fn order_of(clauses: &AccClauses, target: &'static Target) -> Result<Order> {
    let waited = match clauses.device_number {
        DEFAULT_DEVICE => target,
        number => devices::numbered(number, DEVICE_CURRENT)?,
    };
    // SAFETY: the caller's contract.
    let queues = (!clauses.waits_for_all).then(|| unsafe { items(&clauses.waits) });
    Order::new(target, clauses.queue)?.after(waited, queues)
}

unsafe fn control(call: &Call, clauses: &AccClauses, action: u32, types: &[i32]) -> Result<()> {
    let number = Some(clauses.device_number).filter(|&number| number != DEFAULT_DEVICE);
    let chosen = types.iter().copied().find(|&kind| devices::has_any(kind));
    match action {
        _ if call.condition == 0 => Ok(()),
        ACC_SET => {
            if number.is_some() || !types.is_empty() {
                devices::select(chosen.or(types.first().copied()).unwrap_or(DEVICE_CURRENT), number)?;
            }
            if clauses.sets_default_queue { queues::set_default(clauses.queue) } else { Ok(()) }
        }
        ACC_INIT if chosen.is_none() && !types.is_empty() => Ok(()),
        ACC_INIT => devices::start(chosen.unwrap_or(DEVICE_CURRENT), number),
        ACC_SHUTDOWN if types.is_empty() => devices::shut_down(DEVICE_CURRENT, number),
        ACC_SHUTDOWN => types.iter().try_for_each(|&kind| devices::shut_down(kind, number)),
        // SAFETY: the caller passes glue's clauses.
        _ => unsafe { order_of(clauses, devices::current()?) }.map(Order::join),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_acc_control(call: *const Call, action: u32, types: *const i32, len: usize) {
    // SAFETY: glue passes a valid call with OpenACC's clauses, and a list of that length.
    unsafe {
        let (call, types) = (&*call, ompc_abi::List { items: types, len });
        let done = control(call, &*call.openacc, action, items(&types));
        or_fail(done.map_err(|cause| error!("{}: {cause}", Place::of(call.site))));
    }
}

/// What the routines with no `_async` pass for a queue.
const SYNC: i32 = ASYNC_SYNC as i32;

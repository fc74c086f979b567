//! `omp interop`: objects that lend a device's native handles and one of its queues to the program.

mod properties;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use ompc_abi::interop::{ACTION, DESTROY, INIT, PREFERS_DRIVER, TARGETSYNC};

use crate::deferred::{self, Request, Role};
use crate::device::Native;
use crate::error::{Result, error, lock, or_fail};
use crate::foreign::Place;
use crate::node::Node;
use crate::stream::Stream;
use crate::target::Target;

const NONE: usize = 0;

struct Interop {
    target: &'static Target,
    native: Native,
    prefers_driver: bool,
    /// Its queue goes back to the device when the last wait for it is over.
    stream: Option<Stream<'static>>,
}

static OBJECTS: Mutex<BTreeMap<usize, Arc<Interop>>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// The objects whose foreign work the directive being met must wait for, each with its file and line.
    static AWAITED: RefCell<Vec<(Arc<Interop>, String)>> = RefCell::default();
}

/// A device with no foreign runtime gives `omp_interop_none`.
fn init(code: u32, device: i64) -> Result<usize> {
    static NEXT_HANDLE: AtomicUsize = AtomicUsize::new(1);
    let target = Node::get()?.target(device)?;
    if target.is_cpu() || target.is_remote() {
        return Ok(NONE);
    }
    let on_target = |cause| error!("on {target}: {cause}");
    let stream = (code & TARGETSYNC != 0).then(|| Stream::open(target, Place::named(c"interop")));
    let interop = Interop {
        target,
        stream: stream.transpose().map_err(on_target)?,
        native: target.driver().and_then(|device| device.native()).map_err(on_target)?,
        prefers_driver: code & PREFERS_DRIVER != 0,
    };
    let handle = NEXT_HANDLE.fetch_add(1, Ordering::Relaxed);
    lock(&OBJECTS).insert(handle, Arc::new(interop));
    Ok(handle)
}

fn act(handle: usize, code: u32, device: i64, place: &str) -> Result<usize> {
    let found = match code & ACTION {
        INIT => return init(code, device),
        _ if handle == NONE => return Ok(NONE),
        DESTROY => lock(&OBJECTS).remove(&handle),
        _ => lock(&OBJECTS).get(&handle).cloned(),
    };
    let interop = found.ok_or_else(|| error!("this interop object was never initialised, or has been destroyed"))?;
    AWAITED.with_borrow_mut(|awaited| awaited.push((interop, place.into())));
    Ok(NONE)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_interop(handle: usize, code: i64, device: i64, place: *const c_char) -> usize {
    // SAFETY: rewritten source passes a C string.
    let place = unsafe { CStr::from_ptr(place) }.to_string_lossy();
    or_fail(act(handle, code as u32, device, &place).map_err(|cause| error!("{place}: {cause}")))
}

#[unsafe(no_mangle)]
extern "C" fn ompc_interop_end(nowait: i64) {
    // Foreign work that the program queues next must follow the dependences, so even `nowait` waits for those here.
    let dependences = deferred::take_dependences();
    deferred::wait_for(&dependences);
    let awaited = AWAITED.take();
    let Some(target) = awaited.first().map(|(interop, _)| interop.target) else { return };
    let wait = move || {
        awaited.iter().try_for_each(|(interop, place)| {
            let (target, Some(stream)) = (interop.target, &interop.stream) else { return Ok(()) };
            let finished = target.driver().and_then(|device| device.synchronize(stream.lane.queue));
            finished.map_err(|cause| error!("{place}: on {target}: work on the interop queue failed: {cause}"))
        })
    };
    if nowait == 0 {
        return or_fail(wait());
    }
    // The foreign work may use any of the device's data, so none may leave before it ends.
    let ranges = std::iter::once(0..u64::MAX).collect();
    deferred::submit(
        Request { target, other: None, dependences, role: Role::Uses, ranges, is_brief: false },
        Box::new(wait),
    );
}

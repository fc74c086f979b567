//! The calling thread's current context.

use std::ptr::null_mut;

use cudarc::driver::sys::CUcontext;

use super::api::{api, check, cuda};
use crate::error::Result;

pub fn current() -> Result<CUcontext> {
    let mut context = null_mut();
    // SAFETY: `context` is writable.
    unsafe { cuda!(cuCtxGetCurrent(&mut context)) }.map(|()| context)
}

/// Whether the current context is its device's primary one.
fn is_primary(context: CUcontext) -> Result<bool> {
    let (mut device, mut flags, mut is_active, mut primary) = (0, 0, 0, null_mut());
    // SAFETY: the outputs are writable, and what is released has just been retained.
    unsafe {
        cuda!(cuCtxGetDevice(&mut device))?;
        cuda!(cuDevicePrimaryCtxGetState(device, &mut flags, &mut is_active))?;
        // To retain one that is not active would make it.
        if is_active != 0 {
            cuda!(cuDevicePrimaryCtxRetain(&mut primary, device))?;
            cuda!(cuDevicePrimaryCtxRelease_v2(device))?;
        }
    }
    Ok(primary == context)
}

/// When it is dropped, a context that the program made itself is current again. A primary one is not: programs
/// count on a directive to choose the device of the library calls that follow.
#[must_use]
pub struct Entered(Option<CUcontext>);

impl Entered {
    /// # Safety
    /// `wanted` is a live context.
    pub unsafe fn new(wanted: CUcontext) -> Result<Entered> {
        let found = current()?;
        if found == wanted {
            return Ok(Entered(None));
        }
        // A context that cannot be asked has been destroyed.
        let programs_own = Some(found).filter(|found| !found.is_null() && is_primary(*found).is_ok_and(|is| !is));
        // SAFETY: the caller's contract.
        unsafe { cuda!(cuCtxSetCurrent(wanted)) }.map(|()| Entered(programs_own))
    }

    /// Leaves the new context current in any case.
    pub fn stay(self) {
        std::mem::forget(self);
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        // SAFETY: it was current a moment ago. If the driver has failed since, the call in between says so.
        _ = self.0.map(|context| unsafe { cuda!(cuCtxSetCurrent(context)) });
    }
}

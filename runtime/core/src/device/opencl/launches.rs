//! The launches that have not been seen to end. `clFinish` succeeds even if a kernel has failed: only its event tells.

use std::sync::Mutex;

use cl3::event::{CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS};

use super::{Handle, api, check, cl};
use crate::device::Queue;
use crate::error::{Result, lock};

/// The queue and the event of each.
#[derive(Default)]
pub struct Launches(Mutex<Vec<(usize, usize)>>);

impl Launches {
    pub fn add(&self, queue: Queue, event: Handle) {
        lock(&self.0).push((queue.0, event as usize));
    }

    /// A launch that has failed stays listed, so that every thread that waits for it learns of that.
    pub fn finish(&self, queue: Queue) -> Result<()> {
        cl!(clFinish(queue.0 as Handle))?;
        let mut outcome = Ok(());
        lock(&self.0).retain(|&(own, event)| {
            let has_ended = own == queue.0
                && outcome.is_ok()
                && release_if_ended(event as Handle).unwrap_or_else(|cause| {
                    outcome = Err(cause);
                    false
                });
            !has_ended
        });
        outcome
    }

    pub fn finish_all(&self) -> Result<()> {
        let mut queues: Vec<usize> = lock(&self.0).iter().map(|&(queue, _)| queue).collect();
        queues.sort_unstable();
        queues.dedup();
        queues.into_iter().try_for_each(|queue| self.finish(Queue(queue)))
    }
}

/// The queue's own thread may have launched it since another's wait.
fn release_if_ended(event: Handle) -> Result<bool> {
    let mut status = 0i32;
    let (query, place) = (CL_EVENT_COMMAND_EXECUTION_STATUS, (&raw mut status).cast());
    cl!(clGetEventInfo(event, query, size_of::<i32>(), place, std::ptr::null_mut()))?;
    check("the launch", status.min(CL_COMPLETE))?;
    if status == CL_COMPLETE { cl!(clReleaseEvent(event)).map(|()| true) } else { Ok(false) }
}

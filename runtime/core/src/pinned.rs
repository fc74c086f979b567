//! Large copies between a GPU and pageable memory, through pinned buffers. A driver would stage them too, but in
//! step with the caller and, on some systems, with every other queue.

use std::alloc::Layout;

use crate::device::{Direction, Kind, Transfer};
use crate::error::{Result, lock};
use crate::stream::Stream;

/// The size of each of a queue's two buffers. A smaller copy goes as it is.
const CHUNK_BYTES: u64 = 2 << 20;
/// Pinning takes whole pages, of up to this size.
pub const PAGE_BYTES: usize = 64 << 10;
const STAGING: Layout = match Layout::from_size_align(2 * CHUNK_BYTES as usize, PAGE_BYTES) {
    Ok(layout) => layout,
    Err(_) => unreachable!(),
};

/// The buffers that the transfer should go through, if any.
pub fn staging_for(transfer: &Transfer, stream: &mut Stream) -> Result<Option<u64>> {
    let (target, crosses) = (stream.target, matches!(transfer.direction, Direction::ToDevice | Direction::ToHost));
    if transfer.bytes < 2 * CHUNK_BYTES
        || !crosses
        || target.is_remote()
        || !matches!(target.device.description().kind, Kind::Cuda | Kind::Hip)
    {
        return Ok(None);
    }
    let host = transfer.host_range();
    if lock(&target.pinned).range(..=host.start).next_back().is_some_and(|(_, &end)| host.end <= end) {
        return Ok(None);
    }
    if stream.lane.staging.is_none() {
        // SAFETY: the layout has a size, and a lane's buffers are freed only if they could not be pinned.
        stream.lane.staging = Some(unsafe {
            let memory = std::alloc::alloc(STAGING);
            if memory.is_null() || target.driver()?.pin(memory as u64, STAGING.size() as u64)? {
                memory as u64
            } else {
                std::alloc::dealloc(memory, STAGING);
                0
            }
        });
    }
    Ok(stream.lane.staging.filter(|&address| address != 0))
}

/// The host fills or empties one buffer while the device works on the other. Returns when the copy is done.
///
/// # Safety
/// Both sides of the transfer are valid, and `staging` is from [`staging_for`].
pub unsafe fn copy_through(staging: u64, transfer: &Transfer, stream: &mut Stream) -> Result<()> {
    let chunks = transfer.each_row().flat_map(|(to, from)| {
        (0..transfer.bytes)
            .step_by(CHUNK_BYTES as usize)
            .map(move |at| (to + at, from + at, CHUNK_BYTES.min(transfer.bytes - at)))
    });
    // SAFETY: each chunk lies within the transfer, and fits a buffer that the device is not using.
    let on_host = |(to, from, bytes): (u64, u64, u64)| unsafe {
        std::ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, bytes as usize)
    };
    let (device, mut arrived) = (stream.target.driver()?, None);
    for ((to, from, bytes), buffer) in chunks.zip([staging, staging + CHUNK_BYTES].into_iter().cycle()) {
        let is_upload = transfer.direction == Direction::ToDevice;
        if is_upload {
            on_host((buffer, from, bytes));
        }
        stream.synchronize()?;
        let part = if is_upload {
            Transfer::run(Direction::ToDevice, to, buffer, bytes)
        } else {
            Transfer::run(Direction::ToHost, buffer, from, bytes)
        };
        // SAFETY: the caller's contract; the buffer lasts as long as the lane.
        unsafe { device.copy(stream.queue(), &part) }?;
        std::mem::replace(&mut arrived, (!is_upload).then_some((to, buffer, bytes))).into_iter().for_each(on_host);
    }
    stream.synchronize().map(|()| arrived.into_iter().for_each(on_host))
}

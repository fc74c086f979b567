//! `omp_target_memcpy` and its rectangular form.

use std::ffi::{CStr, c_int};

use super::{status, target_for};
use crate::device::{Direction, Peer, Transfer};
use crate::directive::on_stream;
use crate::error::{Error, Result, bail, error};
use crate::foreign::{Name, Place};
use crate::stream::{Stream, trace};
use crate::target::Target;
use crate::watch::{self, Event, watcher};

pub const MAX_DIMENSIONS: c_int = 32;
/// How much of a copy between two GPUs is on the host at a time.
const STAGING_BYTES: u64 = 16 << 20;

pub struct Route {
    pub place: Place,
    pub to: &'static Target,
    pub from: &'static Target,
}

impl Route {
    fn new(routine: &'static CStr, to: c_int, from: c_int) -> Result<Route> {
        Ok(Route { place: Place::named(routine), to: target_for(routine, to)?, from: target_for(routine, from)? })
    }

    /// The source, if the destination can read it without the host.
    fn peer(&self) -> Result<Option<Peer>> {
        let find = || match self.from.driver()?.as_peer()? {
            Some(peer) if self.to.driver()?.reaches(peer)? => Ok(Some(peer)),
            _ => Ok(None),
        };
        find().map_err(|cause: Error| error!("{}: from {} to {}: {cause}", self.place, self.from, self.to))
    }

    unsafe fn copy_between_peers(&self, peer: Peer, transfers: &[Transfer]) -> Result<()> {
        on_stream(self.to, self.place, |stream| {
            let bytes: u64 = transfers.iter().map(|transfer| transfer.bytes * transfer.rows).sum();
            trace!(stream, "copy {bytes} bytes from {} to {}, peer to peer", self.from, self.to);
            stream.note_copy(Name::of(c"(from a peer)"), bytes, Direction::WithinDevice, None);
            let device = self.to.driver()?;
            let mut transfers = transfers.iter().filter(|transfer| transfer.bytes != 0);
            // SAFETY: the program owns both sides until the routine returns.
            transfers.try_for_each(|transfer| unsafe { device.copy_from_peer(stream.queue(), peer, transfer) })
        })
    }

    /// The route sets the direction of each transfer.
    ///
    /// # Safety
    /// Each side of each transfer is memory of its device.
    pub unsafe fn copy(&self, transfers: &[Transfer]) -> Result<()> {
        let (worker, direction) = match self {
            Route { to, from, .. } if from.is_cpu() && !to.is_host() => (to, Direction::ToDevice),
            Route { to, from, .. } if to.is_cpu() => (from, Direction::ToHost),
            Route { to, from, .. } if to.number == from.number => (to, Direction::WithinDevice),
            // SAFETY: the caller's contract.
            _ if let Some(peer) = self.peer()? => return unsafe { self.copy_between_peers(peer, transfers) },
            // SAFETY: the caller's contract.
            _ => return transfers.iter().try_for_each(|transfer| unsafe { self.copy_through_host(transfer) }),
        };
        on_stream(worker, self.place, |stream| {
            let bytes: u64 = transfers.iter().map(|transfer| transfer.bytes * transfer.rows).sum();
            trace!(stream, "copy {bytes} bytes from {} to {}", self.from, self.to);
            self.note_in_profile(transfers, stream);
            for transfer in transfers.iter().filter(|_| watcher().is_some()) {
                for (to, from) in transfer.each_row() {
                    let range = to..to.saturating_add(transfer.bytes);
                    watch::tell(self.to, self.place, Event::Writing { to: range, from: Some(from) });
                }
            }
            // SAFETY: the program owns both sides until the routine returns.
            transfers.iter().try_for_each(|transfer| unsafe { stream.copy(&Transfer { direction, ..*transfer }) })
        })
    }

    fn note_in_profile(&self, transfers: &[Transfer], stream: &mut Stream) {
        let bytes = transfers.iter().map(|transfer| transfer.bytes * transfer.rows).sum();
        // A CPU device's memory is copied like the host's, so the worker's direction would mislead.
        let (direction, host) = match (self.from.is_host(), self.to.is_host(), transfers) {
            (true, true, _) => return,
            (true, false, [only]) if only.rows == 1 => (Direction::ToDevice, Some(only.from)),
            (false, true, [only]) if only.rows == 1 => (Direction::ToHost, Some(only.to)),
            (true, false, _) => (Direction::ToDevice, None),
            (false, true, _) => (Direction::ToHost, None),
            (false, false, _) => (Direction::WithinDevice, None),
        };
        stream.note_copy(Name::of(c"(by address)"), bytes, direction, host);
    }

    unsafe fn copy_through_host(&self, transfer: &Transfer) -> Result<()> {
        let width = transfer.bytes.clamp(1, STAGING_BYTES);
        let height = (STAGING_BYTES / width).min(transfer.rows);
        let mut staging = vec![0u8; (width * height) as usize];
        let host = staging.as_mut_ptr() as u64;
        for row in (0..transfer.rows).step_by(height.max(1) as usize) {
            for column in (0..transfer.bytes).step_by(width as usize) {
                let (bytes, rows) = (width.min(transfer.bytes - column), height.min(transfer.rows - row));
                let (to, from) = (
                    transfer.to + row * transfer.to_pitch + column,
                    transfer.from + row * transfer.from_pitch + column,
                );
                let part = Transfer { to, from, bytes, rows, ..*transfer };
                let down = Transfer { direction: Direction::ToHost, to: host, to_pitch: bytes, ..part };
                let up = Transfer { direction: Direction::ToDevice, from: host, from_pitch: bytes, ..part };
                for (target, half) in [(self.from, down), (self.to, up)] {
                    on_stream(target, self.place, |stream| {
                        trace!(
                            stream,
                            "copy {} bytes from {} to {}, through the host",
                            bytes * rows,
                            self.from,
                            self.to
                        );
                        stream.note_copy(Name::of(c"(through the host)"), bytes * rows, half.direction, None);
                        // SAFETY: the staging buffer holds the part, and outlives the wait.
                        unsafe { stream.copy(&half) }
                    })?;
                }
            }
        }
        Ok(())
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ompc_target_memcpy(
    to: u64,
    from: u64,
    bytes: u64,
    to_offset: u64,
    from_offset: u64,
    to_device: c_int,
    from_device: c_int,
) -> c_int {
    status(Route::new(c"omp_target_memcpy", to_device, from_device).and_then(|route| {
        if bytes != 0 && (to == 0 || from == 0) {
            bail!("omp_target_memcpy: a pointer is null");
        }
        let transfer =
            Transfer::run(Direction::ToDevice, to.wrapping_add(to_offset), from.wrapping_add(from_offset), bytes);
        // SAFETY: the caller owns both ranges.
        unsafe { route.copy(&[transfer]) }
    }))
}

/// One side of a rectangular copy: the address of its first element, and each dimension's stride in bytes.
fn corner(base: u64, element: u64, volume: &[u64], offsets: &[u64], sizes: &[u64]) -> Option<(u64, Vec<u64>)> {
    let (mut address, mut stride, mut strides) = (base, element, vec![0; volume.len()]);
    for index in (0..volume.len()).rev() {
        // The outermost size moves no element, so it need not be right.
        if index > 0 && offsets[index].checked_add(volume[index])? > sizes[index] {
            return None;
        }
        address = address.checked_add(offsets[index].checked_mul(stride)?)?;
        address.checked_add(volume[index].checked_mul(stride)?)?;
        strides[index] = stride;
        stride = stride.saturating_mul(sizes[index]);
    }
    Some((address, strides))
}

/// One transfer for each plane of the two innermost dimensions.
fn planes(to: (u64, Vec<u64>), from: (u64, Vec<u64>), element: u64, volume: &[u64]) -> Vec<Transfer> {
    let Some((columns, outer)) = volume.split_last().filter(|_| !volume.contains(&0)) else { return Vec::new() };
    let mut first = Transfer::run(Direction::ToDevice, to.0, from.0, columns * element);
    let Some((&rows, outer)) = outer.split_last() else { return vec![first] };
    (first.rows, first.to_pitch, first.from_pitch) = (rows, to.1[outer.len()], from.1[outer.len()]);
    outer.iter().enumerate().fold(vec![first], |planes, (dimension, &count)| {
        let (to_stride, from_stride) = (to.1[dimension], from.1[dimension]);
        let repeat = |plane: Transfer| {
            (0..count).map(move |index| Transfer {
                to: plane.to + index * to_stride,
                from: plane.from + index * from_stride,
                ..plane
            })
        };
        planes.into_iter().flat_map(repeat).collect()
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ompc_target_memcpy_rect(
    to: u64,
    from: u64,
    element: u64,
    rank: c_int,
    volume: *const u64,
    to_offsets: *const u64,
    from_offsets: *const u64,
    to_sizes: *const u64,
    from_sizes: *const u64,
    to_device: c_int,
    from_device: c_int,
) -> c_int {
    if to == 0 && from == 0 {
        return MAX_DIMENSIONS;
    }
    status(Route::new(c"omp_target_memcpy_rect", to_device, from_device).and_then(|route| {
        let arrays = [volume, to_offsets, from_offsets, to_sizes, from_sizes];
        if to == 0 || from == 0 || arrays.iter().any(|array| array.is_null()) || !(1..=MAX_DIMENSIONS).contains(&rank) {
            bail!("omp_target_memcpy_rect: a pointer is null, or num_dims is not from 1 to {MAX_DIMENSIONS}");
        }
        // SAFETY: each array has `rank` elements.
        let [volume, to_offsets, from_offsets, to_sizes, from_sizes] =
            arrays.map(|array| unsafe { std::slice::from_raw_parts(array, rank as usize) });
        let corners = corner(to, element, volume, to_offsets, to_sizes).zip(corner(
            from,
            element,
            volume,
            from_offsets,
            from_sizes,
        ));
        let (to, from) =
            corners.ok_or_else(|| error!("omp_target_memcpy_rect: the volume does not fit in the dimensions"))?;
        // SAFETY: the caller owns both arrays.
        unsafe { route.copy(&planes(to, from, element, volume)) }
    }))
}

//! `firstprivate` copies, which belong to one region and never enter the table.

use super::attach::translated_pointer;
use super::item::Item;
use super::transfer::copy_shape;
use crate::device::Direction;
use crate::error::Result;
use crate::stream::{Stream, trace};

/// Call after the other items have entered the table. The copies last until the stream finishes.
pub fn copy_private_items(items: &mut [Item], stream: &mut Stream) -> Result<()> {
    // Pointers may be written over these copies, so they are queued in order.
    stream.stop_postponing();
    let mut copies = smallvec::SmallVec::<[(u64, u64, u64); 4]>::new();
    for item in items.iter_mut().filter(|item| !item.goes_in_table() && !item.shape.is_empty()) {
        let (start, end) = (item.shape.start, item.shape.end);
        let (block, address) =
            stream.allocate_like(start, end - start, &format_args!("the private `{}`", item.name))?;
        stream.keep_until_finished(block);
        let offset = address.wrapping_sub(start);
        item.offset = Some(offset);
        trace!(stream, "copy {item} to a private copy at {address:#x}");
        match item.kept.take() {
            Some(bytes) => stream.upload_owned(address, bytes.into())?,
            None => copy_shape(&item.shape, offset, Direction::ToDevice, stream)?,
        }
        copies.push((start, end, offset));
    }
    copies.sort_unstable();
    // A pointer within a private copy leads to the device's copy of its target, private or not.
    for item in items.iter().filter(|item| !copies.is_empty() && !item.pointer.is_empty()) {
        let holder = copies[..copies.partition_point(|copy| copy.0 <= item.pointer.start)].last();
        if let (Some(&(_, _, moved)), Some(offset)) = (holder.filter(|copy| item.pointer.end <= copy.1), item.offset) {
            stream.upload_owned(
                item.pointer.start.wrapping_add(moved),
                translated_pointer(&item.pointer, offset).to_vec(),
            )?;
        }
    }
    Ok(())
}

//! OpenMP's data mapping, written once for every kind of device.
//!
//! A directive's maps are flattened to [`Item`]s, with mappers run and allocatable components listed. Then:
//!
//! - Entries of the [`Table`] never overlap. New items that overlap, or are members of one structure, become one.
//! - A directive changes an entry's count once, however many of its items lie in that entry.
//! - An item is copied in if its entry was created by this directive, and out if its entry ends with it.
//! - No copy changes an attached pointer on either side.

mod attach;
mod enter;
mod exit;
mod item;
mod pack;
mod private;
mod resident;
mod shape;
mod table;
#[cfg(test)]
mod tests;
mod transfer;

pub use item::{Item, Items, add_mapper_maps, flatten};
pub use private::copy_private_items;
pub use resident::Held;
pub use shape::Shape;
pub use table::{Origin, Table};
pub use transfer::write_if_changed;

/// Which kind of directive holds, or lets go of, a mapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    Kernel,
    DataRegion,
    /// `enter data` and `exit data`
    Dynamic,
}

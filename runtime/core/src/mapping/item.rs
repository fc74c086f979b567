//! Turns a directive's maps into a flat list of items.

use std::ffi::c_void;
use std::fmt;
use std::ops::Range;

use ompc_abi::{
    ALWAYS, ATTACH, DELETE, Dimension, FIRSTPRIVATE, FROM, IMPLICIT, Map, Mapper, NO_CREATE, OPENACC, OwnedPart,
    POINTEE, PRESENT, TO, ZERO, descriptor,
};
use smallvec::SmallVec;

use super::shape::{Repeat, Shape, each_address};
use crate::error::{Error, Result, error};
use crate::foreign::{Name, descriptor_dimensions, host_bytes, host_word, items};

/// Mappers nest as deep as the data, so a cyclic list would otherwise overflow the stack.
const MAX_MAPPER_DEPTH: usize = 4096;
/// In bytes: a double complex.
pub(super) const LARGEST_NUMBER: i64 = 16;

/// Its bytes and its `pointer` are host memory that the program vouches for.
pub struct Item {
    pub name: Name,
    /// Its line and column, if the directive itself lists it.
    pub position: Option<(u32, u32)>,
    pub flags: u32,
    pub(super) group: u64,
    pub shape: Shape,
    pub base: u64,
    /// It starts an array of numbers, whose copy may be better aligned than the host's.
    pub(super) starts_plain_array: bool,
    /// The host pointer or descriptor through which it is reached. Empty if there is none.
    pub pointer: Range<u64>,
    /// Device address minus host address, once it is on the device.
    pub(super) offset: Option<u64>,
    /// For a private copy that is made later, the bytes of its extent as they were at the directive.
    pub(super) kept: Option<Box<[u8]>>,
}

/// The directive's own maps, in order, and then what they bring along.
pub type Items = SmallVec<[Item; 24]>;

impl Item {
    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    pub(super) fn goes_in_table(&self) -> bool {
        !self.has(FIRSTPRIVATE | ATTACH | POINTEE)
    }

    pub(super) fn absence(&self) -> Error {
        match self.flags & (OPENACC | POINTEE) {
            0 => error!("{self} has the `present` modifier, but is not on the device"),
            OPENACC => error!("{self} must be present, but is not on the device"),
            _ => error!(
                "`{}` must be present, but its data, at {:#x}, is not on the device",
                self.name, self.shape.start
            ),
        }
    }

    pub fn keep_private_value(&mut self) {
        if !self.goes_in_table() && !self.shape.is_empty() {
            // SAFETY: an item's bytes are the program's.
            self.kept = Some(unsafe { host_bytes(self.shape.start, self.shape.end - self.shape.start) }.into());
        }
    }

    pub fn translate(&self, address: u64) -> Option<u64> {
        self.offset.map(|offset| address.wrapping_add(offset))
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}` ({} bytes at {:#x})", self.name, self.shape.end - self.shape.start, self.shape.start)
    }
}

struct Flattener<'a> {
    items: &'a mut Items,
    /// The flags of the map whose mapper is running.
    invoker: u32,
    /// Keeps apart the groups of different mapper calls.
    mapper_calls: u64,
    depth: usize,
    failure: Option<Error>,
}

/// # Safety
/// The maps come from glue, and the program owns the memory they name.
pub unsafe fn flatten(maps: &[Map], items: &mut Items) -> Result<()> {
    let mut flattener = Flattener { items, invoker: 0, mapper_calls: 0, depth: 0, failure: None };
    // SAFETY: the caller's contract.
    unsafe { flattener.add_all(maps, 0, |flags| flags) }
}

/// # Safety
/// `context` is what a running mapper was given; the maps are as for [`flatten`].
pub unsafe fn add_mapper_maps(context: *mut c_void, maps: &[Map]) {
    // SAFETY: `run_mapper` made the context, and does not use the flattener during the call.
    let flattener = unsafe { &mut *context.cast::<Flattener>() };
    let invoker = flattener.invoker;
    flattener.mapper_calls += 1;
    let of_openacc = if invoker & OPENACC == 0 { 0 } else { OPENACC | PRESENT | ZERO | NO_CREATE };
    let decay = |flags| flags & (invoker | !(TO | FROM)) | invoker & (DELETE | ALWAYS | IMPLICIT | of_openacc);
    // SAFETY: the caller's contract.
    if let Err(failure) = unsafe { flattener.add_all(maps, flattener.mapper_calls, decay) } {
        flattener.failure.get_or_insert(failure);
    }
}

fn shape_of(name: Name, begin: u64, element_size: i64, dimensions: &[Dimension]) -> Result<Shape> {
    Shape::new(begin, element_size, dimensions)
        .ok_or_else(|| error!("`{name}` is larger than memory; check its bounds"))
}

fn each_element(begin: u64, dimensions: &[Dimension], mut visit: impl FnMut(u64) -> Result<()>) -> Result<()> {
    let repeats = dimensions.iter().map(|it| Repeat { count: it.count as u64, stride: it.stride as u64 });
    each_address(begin, &repeats.collect::<SmallVec<[Repeat; 4]>>(), &mut visit)
}

impl Flattener<'_> {
    unsafe fn add_all(&mut self, maps: &[Map], scope: u64, flags_of: impl Fn(u32) -> u32) -> Result<()> {
        let first = self.items.len();
        for map in maps {
            // SAFETY: glue's names are static, and its lists outlive the call.
            let (name, dimensions) = unsafe { (Name::new(map.item), items(&map.dimensions)) };
            let pointer_bytes = if map.attach == 0 { 0 } else { map.attach_size.max(8) as u64 };
            self.items.push(Item {
                name,
                position: (scope == 0).then_some((map.line, map.column)),
                flags: flags_of(map.flags),
                group: if map.group == 0 { 0 } else { scope << 32 | u64::from(map.group) },
                shape: shape_of(name, map.begin as u64, map.element_size, dimensions)?,
                base: map.base as u64,
                starts_plain_array: map.base == map.begin && map.group == 0 && map.element_size <= LARGEST_NUMBER,
                pointer: map.attach as u64..(map.attach as u64).saturating_add(pointer_bytes),
                offset: None,
                kept: None,
            });
        }
        for (index, map) in (first..).zip(maps) {
            let flags = self.items[index].flags;
            // SAFETY: the caller's contract.
            unsafe {
                if self.items[index].shape.is_empty() {
                    continue;
                } else if map.mapper != 0 {
                    self.run_mapper(map, index)?;
                } else if map.owned.len != 0 {
                    // Storage with no value would hide that a part was left behind.
                    let is_looked_up = flags & (OPENACC | PRESENT) == OPENACC | PRESENT;
                    let flags = flags & !PRESENT | if is_looked_up { NO_CREATE } else { 0 };
                    let add = |element| self.add_owned(element, items(&map.owned), flags);
                    each_element(map.begin as u64, items(&map.dimensions), add)?;
                }
            }
        }
        Ok(())
    }

    /// The item itself shrinks to what the mapper takes from it, and only holds those pieces together.
    unsafe fn run_mapper(&mut self, map: &Map, index: usize) -> Result<()> {
        let Item { name, flags, .. } = self.items[index];
        if self.depth == MAX_MAPPER_DEPTH {
            return Err(error!("the mappers of `{name}` nest more than {MAX_MAPPER_DEPTH} deep; is the data cyclic?"));
        }
        let first_piece = self.items.len();
        let outer = std::mem::replace(&mut self.invoker, flags);
        self.depth += 1;
        // SAFETY: a non-zero `mapper` is a `Mapper`, and it passes the context only to `add_mapper_maps`.
        unsafe {
            let mapper = std::mem::transmute::<usize, Mapper>(map.mapper as usize);
            each_element(map.begin as u64, items(&map.dimensions), |element| {
                mapper(std::ptr::from_mut(self).cast(), element as *mut c_void);
                self.failure.take().map_or(Ok(()), Err)
            })?;
        }
        self.depth -= 1;
        self.invoker = outer;

        let whole = self.items[index].shape.extent();
        let pieces = self.items[first_piece..].iter().flat_map(|piece| [piece.shape.extent(), piece.pointer.clone()]);
        let inside = pieces.filter(|piece| !piece.is_empty() && whole.start <= piece.start && piece.end <= whole.end);
        let hull = inside.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        let item = &mut self.items[index];
        item.shape = Shape::contiguous(hull.unwrap_or(whole.start..whole.start));
        item.flags &= !(TO | FROM);
        Ok(())
    }

    /// An unallocated part becomes an empty item, so that its descriptor says so on the device too.
    unsafe fn add_owned(&mut self, element: u64, parts: &[OwnedPart], flags: u32) -> Result<()> {
        for part in parts {
            let (at, rank) = (element + part.offset as u64, part.rank as u64);
            // SAFETY: the element holds this descriptor, and glue's names and lists are static.
            unsafe {
                let name = Name::new(part.name);
                let begin = host_word(at + descriptor::BASE_ADDRESS);
                let dimensions: SmallVec<[Dimension; 4]> =
                    descriptor_dimensions(at, rank, part.element_size as i64).collect();
                let shape = shape_of(name, begin, part.element_size as i64, &dimensions)?;
                let has_parts = part.parts.len != 0 && !shape.is_empty();
                let pointer = at..at + if rank == 0 { 8 } else { descriptor::size(rank) };
                self.items.push(Item {
                    name,
                    position: None,
                    flags,
                    group: 0,
                    shape,
                    base: begin,
                    starts_plain_array: part.element_size as i64 <= LARGEST_NUMBER,
                    pointer,
                    offset: None,
                    kept: None,
                });
                if has_parts {
                    each_element(begin, &dimensions, |inner| self.add_owned(inner, items(&part.parts), flags))?;
                }
            }
        }
        Ok(())
    }
}

//! Allocators with the `pinned` trait. libgomp makes and serves every allocator; the GPUs' drivers then pin its blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use ompc_abi::DEFAULT_DEVICE;

use crate::error::{Result, lock, or_fail};
use crate::node::Node;
use crate::pinned::PAGE_BYTES;
use crate::target::Target;

const TRAIT_ALIGNMENT: c_int = 2;
const TRAIT_PINNED: c_int = 7;
const TRUE: usize = 1;
const DEFAULT_ALLOCATOR: usize = 0;

#[repr(C)]
#[derive(Clone, Copy)]
struct Trait {
    key: c_int,
    value: usize,
}

#[link(name = "gomp")]
unsafe extern "C" {
    fn omp_init_allocator(space: usize, count: c_int, traits: *const Trait) -> usize;
    fn omp_destroy_allocator(allocator: usize);
    safe fn omp_get_default_allocator() -> usize;
    fn omp_aligned_alloc(alignment: usize, bytes: usize, allocator: usize) -> usize;
    fn omp_aligned_calloc(alignment: usize, count: usize, bytes: usize, allocator: usize) -> usize;
    fn omp_realloc(address: usize, bytes: usize, allocator: usize, old_allocator: usize) -> usize;
    fn omp_free(address: usize, allocator: usize);
}

/// Until it is set, no routine here takes a lock.
static ANY_PINS: AtomicBool = AtomicBool::new(false);
static PINNING: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
/// Each pinned block's allocator, and the devices that pinned it for their kinds.
static BLOCKS: Mutex<BTreeMap<usize, (usize, Vec<&Target>)>> = Mutex::new(BTreeMap::new());

fn pins(allocator: usize) -> bool {
    let chosen = || if allocator == DEFAULT_ALLOCATOR { omp_get_default_allocator() } else { allocator };
    ANY_PINS.load(Ordering::Acquire) && lock(&PINNING).contains(&chosen())
}

/// Calls `allocate` with the size to ask for, and pins what it gives if the allocator says so.
fn allocated(bytes: usize, allocator: usize, allocate: impl FnOnce(usize) -> usize) -> usize {
    let Some(pages) = bytes.checked_next_multiple_of(PAGE_BYTES).filter(|_| pins(allocator)) else {
        return allocate(bytes);
    };
    let address = allocate(pages);
    let (mut pinners, start): (Vec<&Target>, _) = (Vec::new(), address as u64);
    // Pinning starts a GPU, and the first of its kind may be another rank's.
    let node = or_fail(Node::get());
    let targets = node.target(DEFAULT_DEVICE).into_iter().chain(node.targets());
    for target in targets.filter(|target| address != 0 && !target.is_remote()) {
        let has_pinner =
            pinners.iter().any(|other| other.device.description().kind == target.device.description().kind);
        // SAFETY: the block is unpinned before it is freed.
        if !has_pinner && or_fail(target.driver().and_then(|device| unsafe { device.pin(start, pages as u64) })) {
            pinners.push(target);
        } else if !has_pinner {
            continue;
        }
        lock(&target.pinned).insert(start, start + pages as u64);
    }
    lock(&BLOCKS).extend((address != 0).then_some((address, (allocator, pinners))));
    address
}

/// Gives the block's allocator if it was pinned.
fn unpin(address: usize) -> Result<Option<usize>> {
    let Some((allocator, pinners)) = ANY_PINS.load(Ordering::Acquire).then(|| lock(&BLOCKS).remove(&address)).flatten()
    else {
        return Ok(None);
    };
    Node::get()?.targets().for_each(|target| _ = lock(&target.pinned).remove(&(address as u64)));
    for device in pinners.iter().filter_map(|target| target.driver().ok()) {
        // SAFETY: the program has finished with the block. A driver that has shut down has let go of it.
        unsafe { device.unpin(address as u64) }?;
    }
    Ok(Some(allocator))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_init_allocator(space: usize, count: c_int, traits: *const Trait) -> usize {
    // SAFETY: the caller passes that many traits.
    let mut traits: Vec<Trait> = (0..count.max(0) as usize).map(|index| unsafe { *traits.add(index) }).collect();
    let is_pinned = traits.extract_if(.., |it| it.key == TRAIT_PINNED && it.value == TRUE).count() > 0;
    let is_aligned = traits.iter().any(|it| it.key == TRAIT_ALIGNMENT && (PAGE_BYTES..usize::MAX).contains(&it.value));
    traits.extend((is_pinned && !is_aligned).then_some(Trait { key: TRAIT_ALIGNMENT, value: PAGE_BYTES }));
    // SAFETY: libgomp only reads the traits.
    let allocator = unsafe { omp_init_allocator(space, traits.len() as c_int, traits.as_ptr()) };
    if is_pinned && allocator != DEFAULT_ALLOCATOR {
        lock(&PINNING).insert(allocator);
        ANY_PINS.store(true, Ordering::Release);
    }
    allocator
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_destroy_allocator(allocator: usize) {
    lock(&PINNING).remove(&allocator);
    // SAFETY: the caller's argument goes on unchanged.
    unsafe { omp_destroy_allocator(allocator) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_init_allocator_(space: &usize, count: &c_int, traits: *const Trait) -> usize {
    // SAFETY: the caller's arguments go on unchanged.
    unsafe { ompc_init_allocator(*space, *count, traits) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_init_allocator_8_(space: &usize, count: &i64, traits: *const Trait) -> usize {
    // SAFETY: as above.
    unsafe { ompc_init_allocator(*space, *count as c_int, traits) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_destroy_allocator_(allocator: &usize) {
    // SAFETY: as above.
    unsafe { ompc_destroy_allocator(*allocator) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_aligned_alloc(alignment: usize, bytes: usize, allocator: usize) -> usize {
    // SAFETY: the caller's arguments go on, with a size that is no smaller.
    allocated(bytes, allocator, |bytes| unsafe { omp_aligned_alloc(alignment, bytes, allocator) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_alloc(bytes: usize, allocator: usize) -> usize {
    // SAFETY: as above.
    unsafe { ompc_aligned_alloc(1, bytes, allocator) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_aligned_calloc(alignment: usize, count: usize, bytes: usize, allocator: usize) -> usize {
    // SAFETY: as above.
    allocated(count.saturating_mul(bytes), allocator, |bytes| unsafe {
        omp_aligned_calloc(alignment, 1, bytes, allocator)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_calloc(count: usize, bytes: usize, allocator: usize) -> usize {
    // SAFETY: as above.
    unsafe { ompc_aligned_calloc(1, count, bytes, allocator) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_realloc(address: usize, bytes: usize, allocator: usize, old_allocator: usize) -> usize {
    let kept = or_fail(unpin(address)).filter(|_| allocator == DEFAULT_ALLOCATOR);
    // SAFETY: as above.
    allocated(bytes, kept.unwrap_or(allocator), |bytes| unsafe {
        omp_realloc(address, bytes, allocator, old_allocator)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ompc_free(address: usize, allocator: usize) {
    or_fail(unpin(address));
    // SAFETY: the caller's arguments go on unchanged.
    unsafe { omp_free(address, allocator) }
}

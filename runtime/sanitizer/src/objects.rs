//! The host's objects: the blocks that checked code allocated, its stack frames, and static variables.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::Mutex;

use crate::{debug_info, lock};

pub struct Object {
    pub range: Range<u64>,
    /// None on the heap.
    pub name: Option<String>,
    /// Known only on the stack.
    pub is_structure: bool,
}

#[derive(Clone, Copy)]
pub struct Frame {
    /// The frame pointer. The function's variables lie below it.
    pub base: u64,
    /// An address within the function.
    pub code: u64,
}

/// The saved frame pointer and the return address.
const FRAME_LINK_BYTES: u64 = 16;

/// Each block's start and end.
static HEAP: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// Outermost first. Without a destructor, for exit handlers.
    static FRAMES: ManuallyDrop<RefCell<Vec<Frame>>> = const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

pub fn add_block(range: Range<u64>) {
    let heap = &mut *lock(&HEAP);
    // Unchecked code may have freed what was here.
    while let Some(stale) = last_block_in(heap, &range) {
        heap.remove(&stale.start);
    }
    heap.insert(range.start, range.end);
}

pub fn remove_block(start: u64) -> Option<Range<u64>> {
    lock(&HEAP).remove(&start).map(|end| start..end)
}

fn last_block_in(heap: &BTreeMap<u64, u64>, range: &Range<u64>) -> Option<Range<u64>> {
    heap.range(..range.end).next_back().map(|(&start, &end)| start..end).filter(|block| block.end > range.start)
}

pub fn block_in(range: &Range<u64>) -> Option<Range<u64>> {
    last_block_in(&lock(&HEAP), range)
}

/// Forgets the frames from `base` down, even those that a `longjmp` left, and then adds `entered`.
pub fn switch_frame(base: u64, entered: Option<Frame>) {
    FRAMES.with(|frames| {
        // A signal handler may find them borrowed.
        if let Ok(mut frames) = frames.try_borrow_mut() {
            while frames.pop_if(|frame| frame.base <= base).is_some() {}
            frames.extend(entered);
        }
    });
}

pub fn frames() -> Vec<Frame> {
    FRAMES.with(|frames| frames.try_borrow().map(|frames| frames.clone()).unwrap_or_default())
}

/// The object that holds `address`, where its bounds are known.
pub fn find(address: u64, frames: &[Frame]) -> Option<Object> {
    if let Some(range) = block_in(&(address..address.saturating_add(1))) {
        return Some(Object { range, name: None, is_structure: false });
    }
    match debug_info::static_variable(address) {
        Some((range, name)) => Some(Object { range, name: Some(name), is_structure: false }),
        None => on_stack(address, frames),
    }
}

fn on_stack(address: u64, frames: &[Frame]) -> Option<Object> {
    let frame = frames.iter().rev().find(|frame| address < frame.base)?;
    let locals = debug_info::locals(frame.code);
    let placed = locals.iter().map(|local| {
        let start = (frame.base + FRAME_LINK_BYTES).wrapping_add_signed(local.offset);
        (start..start.saturating_add(local.bytes), local)
    });
    let (range, local) = placed.filter(|(range, _)| range.contains(&address)).max_by_key(|(range, _)| range.end)?;
    Some(Object { range, name: Some(local.name.clone()), is_structure: local.is_structure })
}

//! Device memory. Each block lies far from all others, so that an access beyond it hits nothing and names it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::report::Clause;
use crate::{lock, passes};

const BYTES: u64 = 1 << 43;
/// Wide gaps cost page tables, so only this many slots have them.
const ROOMY_SLOTS: usize = 2048;
const WIDE_GAP: u64 = 16 << 20;
const NARROW_GAP: u64 = 1 << 10;
/// So many small freed blocks of a size stay unused, to show pointers that still lead there.
const QUARANTINED: usize = 8;
const SMALL: u64 = 1 << 20;

#[derive(Clone)]
pub struct Block {
    pub range: Range<u64>,
    pub device: usize,
    pub is_live: bool,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    /// Memory with no copy on the host, and what to call it.
    Plain(String),
    Mapped {
        clause: Clause,
        host: Range<u64>,
        offset: u64,
    },
}

struct Arena {
    used: u64,
    /// By their start: each one's size, and the block that it holds or last held.
    slots: BTreeMap<u64, (u64, Block)>,
    /// By size.
    free: BTreeMap<u64, VecDeque<u64>>,
}

static START: AtomicU64 = AtomicU64::new(0);
static ARENA: Mutex<Arena> = Mutex::new(Arena { used: 0, slots: BTreeMap::new(), free: BTreeMap::new() });

pub fn start() -> bool {
    passes::reserve(0, BYTES).map(|start| START.store(start, Relaxed)).is_some()
}

pub fn contains(address: u64) -> bool {
    address.wrapping_sub(START.load(Relaxed)) < BYTES
}

pub fn allocate(bytes: u64) -> Option<u64> {
    // SAFETY: `sysconf` has no preconditions.
    let memory = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) };
    if bytes > memory as u64 {
        return None;
    }
    let arena = &mut *lock(&ARENA);
    let gap = if arena.slots.len() < ROOMY_SLOTS { WIDE_GAP } else { NARROW_GAP };
    let size = (4 * bytes + gap).next_power_of_two();
    let free = arena.free.entry(size).or_default();
    let start = match (bytes > SMALL || free.len() > QUARANTINED).then(|| free.pop_front()).flatten() {
        Some(start) => start,
        None if arena.used + size > BYTES => return None,
        None => {
            arena.used += size;
            START.load(Relaxed) + arena.used - size
        }
    };
    // Arrays at one distance from a power of two would compete for the same cache lines.
    let stagger = if size > WIDE_GAP { start / size % 61 * 1280 } else { 0 };
    let address = start + size / 8 * 3 + stagger;
    let block =
        Block { range: address..address + bytes, device: 0, is_live: true, content: Content::Plain(String::new()) };
    arena.slots.insert(start, (size, block));
    Some(address)
}

pub fn free(address: u64) {
    let arena = &mut *lock(&ARENA);
    let Some((&start, (size, block))) = arena.slots.range_mut(..=address).next_back() else { return };
    block.is_live = false;
    passes::revoke(block.range.clone());
    arena.free.entry(*size).or_default().push_back(start);
}

pub fn describe(address: u64, device: usize, content: Content) {
    if let Some((_, (_, block))) = lock(&ARENA).slots.range_mut(..=address).next_back() {
        (block.device, block.content) = (device, content);
    }
}

pub fn nearest(address: u64) -> Option<Block> {
    lock(&ARENA).slots.range(..=address).next_back().map(|(_, (_, block))| block.clone())
}

//! Which regions cover an address. A mapping is found by its host addresses and by its device's.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use crate::region::Region;
use crate::{keeping_errno, lock};

/// Addresses that the same regions cover, oldest first.
#[derive(Clone)]
struct Segment {
    range: Range<u64>,
    regions: Option<Arc<[Arc<Region>]>>,
}

/// By their start. They never overlap, and none is empty.
static SEGMENTS: Mutex<BTreeMap<u64, Segment>> = Mutex::new(BTreeMap::new());
/// Counts changes.
static VERSION: AtomicU64 = AtomicU64::new(1);

const CACHED: usize = 256;

thread_local! {
    /// What each place in the code found last, and in which version. Without a destructor, for exit handlers.
    static CACHE: ManuallyDrop<[RefCell<(u64, Segment)>; CACHED]> =
        const { ManuallyDrop::new([const { RefCell::new((0, Segment { range: 0..0, regions: None })) }; CACHED]) };
}

impl Segment {
    fn regions(&self) -> &[Arc<Region>] {
        self.regions.as_deref().unwrap_or_default()
    }
}

fn segment_at(segments: &BTreeMap<u64, Segment>, address: u64) -> Segment {
    match segments.range(..=address).next_back() {
        Some((_, segment)) if address < segment.range.end => segment.clone(),
        before => {
            let end = segments.range(address..).next().map_or(u64::MAX, |(&start, _)| start);
            Segment { range: before.map_or(0, |(_, segment)| segment.range.end)..end, regions: None }
        }
    }
}

fn edit(region: &Region, change: impl Fn(&mut Vec<Arc<Region>>)) {
    let segments = &mut *lock(&SEGMENTS);
    for range in [Some(region.host.clone()), region.on_device(&region.host)].into_iter().flatten() {
        let mut at = range.start;
        while at < range.end {
            let old = segment_at(segments, at);
            let (end, mut regions) = (old.range.end.min(range.end), old.regions().to_vec());
            change(&mut regions);
            segments.remove(&old.range.start);
            let changed = (!regions.is_empty()).then(|| regions.into());
            let parts =
                [(old.range.start..at, old.regions.clone()), (at..end, changed), (end..old.range.end, old.regions)];
            for (range, regions) in parts.into_iter().filter(|(range, regions)| !range.is_empty() && regions.is_some())
            {
                segments.insert(range.start, Segment { range, regions });
            }
            at = end;
        }
    }
    VERSION.fetch_add(1, Ordering::Release);
}

pub fn insert(region: &Arc<Region>) {
    edit(region, |regions| regions.push(region.clone()));
}

pub fn remove(region: &Arc<Region>) {
    edit(region, |regions| regions.retain(|other| !Arc::ptr_eq(other, region)));
}

/// Each region once.
pub fn overlapping(range: &Range<u64>) -> Vec<Arc<Region>> {
    let segments = lock(&SEGMENTS);
    let within = segments.range(..range.end).rev().take_while(|(_, segment)| segment.range.end > range.start);
    let mut seen = std::collections::BTreeSet::new();
    let regions = within.flat_map(|(_, segment)| segment.regions());
    regions.filter(|region| !range.is_empty() && seen.insert(Arc::as_ptr(region))).cloned().collect()
}

/// The mapping of this host address on this device.
pub fn mapping(host: u64, device: usize) -> Option<Arc<Region>> {
    let segment = segment_at(&lock(&SEGMENTS), host);
    segment.regions().iter().find(|region| region.device == device && region.offset().is_some()).cloned()
}

#[cold]
fn look_up(address: u64) -> (u64, Segment) {
    keeping_errno(|| {
        let segments = lock(&SEGMENTS);
        (VERSION.load(Ordering::Acquire), segment_at(&segments, address))
    })
}

/// Calls `visit` with each part of `range`, in order, and the regions that cover that part.
/// It is quick where the same `site` asks about the same data again.
#[inline]
pub fn visit(site: u64, range: Range<u64>, mut visit: impl FnMut(Range<u64>, &[Arc<Region>])) {
    CACHE.with(|cache| {
        let mut spare = None;
        let mut cached = cache[(site.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as usize % CACHED].try_borrow_mut();
        let (version, segment) = match &mut cached {
            Ok(cached) => &mut **cached,
            Err(_) => spare.insert(look_up(range.start)),
        };
        let mut at = range.start;
        while at < range.end {
            if *version != VERSION.load(Ordering::Acquire) || !segment.range.contains(&at) {
                (*version, *segment) = look_up(at);
            }
            let end = segment.range.end.min(range.end);
            visit(at..end, segment.regions());
            at = end;
        }
    });
}

//! Scalars that a region writes although it has only a copy of them.

use std::sync::Mutex;

use ompc_abi::sanitizer as abi;
use ompc_runtime::watch::Place;

use crate::device::Access;
use crate::region::{Kind, LOST, Region};
use crate::report::{At, Clause, Finding};
use crate::{index, lock, passes, stray};

pub const NAME: &str = "scalar-result-lost";

/// Reads of lost values, by the scalar's address. The next directive decides whether each counts.
static READS: Mutex<Vec<(u64, Finding, At)>> = Mutex::new(Vec::new());

/// The addresses that have a `SCALAR_PASS`.
static PASSED: Mutex<Vec<u64>> = Mutex::new(Vec::new());

fn is_scalar(region: &Region) -> bool {
    matches!(&region.kind, Kind::Loss(finding) if finding.name == NAME)
}

pub unsafe extern "C" fn written(access: *const abi::Access, host: u64, bytes: u64, bits: u64) {
    // SAFETY: only kernels call this.
    let (access, range) = (unsafe { Access::new(access) }, host..host + bytes);
    // An absent optional argument has no address.
    if host == 0 || !host.is_multiple_of(bytes) {
        return;
    }
    let update = |region: &Region| {
        for word in region.words(&range) {
            let is_lost = (word.host() ^ bits << (8 * (host % 8))) & word.mask != 0;
            if is_lost {
                word.remember(word.mask, word.host());
                word.mark(word.mask, LOST);
                // The region's later writes, of which a temporary has millions, go unnoted.
                if bytes >= abi::GRANULE {
                    lock(&PASSED).push(host);
                    passes::set(host, abi::SCALAR_PASS);
                }
            } else {
                word.mark(word.with(LOST), 0);
            }
        }
    };
    let mut is_known = false;
    index::visit(access.key(), range.clone(), |_, regions| {
        is_known |= regions.iter().find(|region| is_scalar(region)).map(|region| update(region)).is_some();
    });
    if !is_known {
        add(access, &range).into_iter().for_each(|region| update(&region));
    }
}

#[cold]
fn add(access: Access, range: &std::ops::Range<u64>) -> Option<std::sync::Arc<Region>> {
    static ADDING: Mutex<()> = Mutex::new(());
    let _adding = lock(&ADDING);
    if let Some(known) = index::overlapping(range).into_iter().find(|region| is_scalar(region)) {
        return Some(known);
    }
    let (name, launch) = (access.variable(), stray::latest_launch(None)?);
    let why = format!(
        "the region at {} changed only its own copy, at {}, since scalars are firstprivate unless mapped; \
         add `map(tofrom: {name})`",
        launch.place,
        access.at()
    );
    let clause = Clause { name, place: launch.place, column: 1, flags: ompc_abi::IMPLICIT, device: launch.device };
    let kind = Kind::Loss(Finding { name: NAME, variable: name, why, at: None });
    Some(Region::new(range.clone(), launch.device, clause, kind)).inspect(index::insert)
}

pub fn note_read(address: u64, finding: Finding, at: At) {
    lock(&READS).push((address, finding, at));
}

/// The host reads a scalar to hand it to a region. One that writes it too, and so has its address among `words`,
/// may well be using it as a temporary. Its writes are then noted afresh.
pub fn launching(place: Place, words: &[u64]) {
    let directive = At::of(place);
    lock(&READS).retain(|(address, _, at)| !(at.line == directive.line && words.contains(address)));
    report_reads();
    lock(&PASSED).drain(..).for_each(|host| passes::set(host, 0));
    for &word in words {
        let mut known = None;
        index::visit(0, word..word.saturating_add(1), |_, regions| {
            known = regions.iter().find(|it| is_scalar(it)).cloned()
        });
        known
            .filter(|known| known.clause.place.line != place.line && !known.has(&known.host, LOST))
            .inspect(index::remove);
    }
}

pub fn report_reads() {
    let reads = std::mem::take(&mut *lock(&READS));
    reads.into_iter().for_each(|(_, finding, at)| finding.report(&at, "the host"));
}

//! What the runtime tells the sanitizer. A program that is not linked with it only tests one pointer.

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use ompc_abi::Arg;

pub use crate::deferred::Dependences;
pub use crate::error::{exit, flush_output, lock};
pub use crate::foreign::{Name, Place, descriptor_dimensions};
pub use crate::mapping::{Item, Shape};
use crate::target::Target;

pub trait Watcher: Sync {
    /// Memory for a CPU device.
    fn allocate(&self, bytes: u64) -> Option<u64>;
    fn free(&self, address: u64);
    /// The host's copy of a `declare target` variable, before the program has changed it.
    fn variable(&self, host: Range<u64>);
    /// May come with a device's data environment locked, except for [`Event::Listed`].
    fn event(&self, on: On, event: Event);
}

/// The device and the directive or routine that an event belongs to.
#[derive(Clone, Copy)]
pub struct On {
    pub device: usize,
    pub is_host: bool,
    pub shares_host_memory: bool,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Target,
    /// `enter data`, or the start of `target data`.
    Enter,
    Exit,
    Update,
}

pub enum Event<'a> {
    /// A directive starts, with its `SITE_*` flags.
    Began(u32),
    Ended,
    /// Before anything is done with them. Not sent where an `if` clause is false.
    Listed(Action, &'a [Item]),
    Allocated {
        address: u64,
        what: &'a dyn fmt::Display,
    },
    /// Storage with no value yet, for a new entry and the items that it is made of.
    Created {
        host: Range<u64>,
        address: u64,
        leader: &'a Item,
        members: &'a [&'a Item],
    },
    /// Storage that no directive made: a `declare target` variable, or else an association.
    Bound {
        host: Range<u64>,
        address: u64,
        name: Name,
        is_variable: bool,
    },
    /// An item raised or lowered its entry's count, of which `enter data` now holds `dynamic`.
    Counted {
        item: &'a Item,
        entry: u64,
        raised: bool,
        is_dynamic: bool,
        dynamic: u64,
    },
    /// A map type asked for a copy, but the data was present before, or stays so.
    NotCopied {
        item: &'a Item,
        to_device: bool,
    },
    /// Just before the copy.
    Copying {
        item: &'a Item,
        to_device: bool,
    },
    Attached(Range<u64>),
    /// Just before the entry at this host address goes.
    Removing(u64),
    Absent(&'a Item),
    /// An error follows, since the item overlaps this entry only in part.
    Clashing {
        item: &'a Item,
        name: Name,
        host: Range<u64>,
        place: Place,
    },
    /// Device addresses that the host's code is given.
    Exposed(&'a [u64]),
    /// `words` are the translations of `args`. The stack from `stack` upwards is the host's.
    Launching {
        items: &'a [Item],
        args: &'a [Arg],
        words: &'a [u64],
        stack: u64,
        is_sanitized: bool,
    },
    Landed,
    /// A collective starts, which is a `taskwait`.
    Collective,
    /// A routine is about to write these bytes, from that address or else with a constant.
    Writing {
        to: Range<u64>,
        from: Option<u64>,
    },
}

static WATCHER: OnceLock<&'static dyn Watcher> = OnceLock::new();

/// Call before any unit registers.
pub fn install(watcher: &'static dyn Watcher) {
    WATCHER.get_or_init(|| watcher);
}

pub(crate) fn watcher() -> Option<&'static dyn Watcher> {
    WATCHER.get().copied()
}

#[inline]
pub(crate) fn tell(target: &Target, place: Place, event: Event) {
    if let Some(watcher) = watcher() {
        let (device, is_host, shares_host_memory) = (target.number, target.is_host(), target.shares_host_memory);
        watcher.event(On { device, is_host, shares_host_memory, place }, event);
    }
}

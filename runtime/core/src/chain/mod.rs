//! Regions that follow each other on one queue with no wait between them, where the compiler has proved that the
//! host cannot tell.

mod replay;

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex};

use crate::device::{Launch, Queue};
use crate::error::{Error, Result, error, lock};
use crate::foreign::Place;
use crate::stream::Stream;
use crate::target::Target;
use crate::watch;
use replay::Replay;

/// Bounds what a driver must queue, and how late a fault is found.
const MOST_LAUNCHES_AHEAD: u64 = 1024;

/// One thread's chain.
pub struct Chain {
    pub stream: Stream<'static>,
    backlog: Arc<Backlog>,
}

/// A chain's unfinished launches, which any thread may wait for.
pub struct Backlog {
    target: &'static Target,
    queue: Queue,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    replay: Replay,
    launches: u64,
    /// Each region of the chain, once.
    places: Vec<Place>,
}

thread_local! {
    /// Without a destructor, so that exit handlers can still use it.
    static SUSPENDED: ManuallyDrop<Cell<Option<Box<Chain>>>> = const { ManuallyDrop::new(Cell::new(None)) };
}

/// The thread's chain, for the region at `place`. One on another device is finished first.
///
/// The CPU's launches end at once anyway, and whatever reports on each region must see it end.
pub fn resume(target: &'static Target, place: Place) -> Result<Option<Box<Chain>>> {
    match SUSPENDED.with(|suspended| suspended.take()) {
        Some(mut chain) if std::ptr::eq(chain.stream.target, target) => {
            chain.stream.place = place;
            return Ok(Some(chain));
        }
        Some(other) => other.finish()?,
        None => {}
    }
    let is_observed = target.settings.trace || target.profile.is_some() || watch::watcher().is_some();
    if target.is_cpu() || target.shares_host_memory || is_observed {
        return Ok(None);
    }
    Chain::start(target, place).map(Some).map_err(|cause| error!("{place}: on {target}: {cause}"))
}

pub fn suspend(chain: Box<Chain>) {
    SUSPENDED.with(|suspended| suspended.set(Some(chain)));
}

pub fn join() -> Result<()> {
    SUSPENDED.with(|suspended| suspended.take()).map_or(Ok(()), |chain| chain.finish())
}

impl Chain {
    fn start(target: &'static Target, place: Place) -> Result<Box<Chain>> {
        let mut stream = Stream::open(target, place)?;
        let backlog = Arc::new(Backlog { target, queue: stream.lane.queue, state: Mutex::default() });
        target.with_data(&mut stream, |data, _| {
            data.table.backlogs.retain(|other| other.strong_count() > 0);
            data.table.backlogs.push(Arc::downgrade(&backlog));
            Ok(())
        })?;
        Ok(Box::new(Chain { stream, backlog }))
    }

    /// # Safety
    /// The words are what the kernel expects.
    pub unsafe fn launch(&mut self, launch: Launch) -> Result<()> {
        let (Backlog { target, queue, state }, place) = (&*self.backlog, self.stream.place);
        let (device, mut state) = (target.driver()?, lock(state));
        if !state.places.iter().any(|known| known.line == place.line && known.file.get() == place.file.get()) {
            state.places.push(place);
        }
        state.launches += 1;
        // SAFETY: the caller's contract.
        unsafe { state.replay.submit(device, *queue, launch) }.map_err(|cause| state.failure(&cause))?;
        if state.launches.is_multiple_of(MOST_LAUNCHES_AHEAD) {
            device.synchronize(*queue).map_err(|cause| state.failure(&cause))?;
        }
        Ok(())
    }

    /// Says where an error happened: at the region that the chain has reached.
    pub fn blame(&self, cause: &Error) -> Error {
        error!("{}: on {}: {cause}", self.stream.place, self.stream.target)
    }

    pub fn finish(self) -> Result<()> {
        let last = lock(&self.backlog.state).places.last().copied();
        let (place, target) = (last.unwrap_or(self.stream.place), self.stream.target);
        self.backlog
            .settle()
            .and_then(|()| self.stream.finish())
            .map_err(|cause| error!("{place}: on {target}: {cause}"))
    }
}

impl Backlog {
    pub fn settle(&self) -> Result<()> {
        let mut state = lock(&self.state);
        if std::mem::take(&mut state.launches) == 0 {
            return Ok(());
        }
        let device = self.target.driver()?;
        let settled = state.replay.flush(device, self.queue).and_then(|()| device.synchronize(self.queue));
        settled.map_err(|cause| state.failure(&cause))
    }
}

impl State {
    /// A driver reports a kernel's fault at some later call, and does not say which kernel it was.
    fn failure(&self, cause: &Error) -> Error {
        let places: Vec<String> = self.places.iter().map(Place::to_string).collect();
        let advice = if places.len() == 1 { "" } else { "OMPC_TRACE=1 tells which, and " };
        error!(
            "the kernel of {} failed: {cause}; {advice}if a map is wrong, -fsanitize=offload names it",
            places.join(" or ")
        )
    }
}

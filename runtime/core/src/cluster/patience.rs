//! How to wait by polling without taking a core from the kernels.

use std::time::{Duration, Instant};

const LONGEST_SLEEP: Duration = Duration::from_micros(500);
/// Polls before the clock is first read.
const QUICK_POLLS: u32 = 16;

pub struct Patience {
    /// For this long it only yields.
    eager: Duration,
    polls: u32,
    since: Option<Instant>,
}

impl Patience {
    /// For data on its way, which moves only while both sides poll.
    pub fn for_data() -> Patience {
        Patience { eager: Duration::from_millis(2), polls: 0, since: None }
    }

    /// For a message that may be long in coming.
    pub fn for_news() -> Patience {
        Patience { eager: Duration::from_micros(150), ..Patience::for_data() }
    }

    /// Something has happened.
    pub fn renew(&mut self) {
        (self.polls, self.since) = (0, None);
    }

    /// Gives how long it has been waiting. A sleep adds at most a sixteenth to that.
    pub fn pause(&mut self) -> Duration {
        self.polls = self.polls.saturating_add(1);
        if self.polls <= QUICK_POLLS {
            return Duration::ZERO;
        }
        let waited = self.since.get_or_insert_with(Instant::now).elapsed();
        if waited < self.eager {
            std::thread::yield_now();
        } else {
            std::thread::sleep((waited / 16).min(LONGEST_SLEEP));
        }
        waited
    }
}

//! How to wait by polling without taking a core from the kernels.

use std::time::{Duration, Instant};

const LONGEST_SLEEP: Duration = Duration::from_micros(500);
const LONGEST_FORESEEN_SLEEP: Duration = Duration::from_millis(10);
/// Polls before the clock is first read.
const QUICK_POLLS: u32 = 16;

pub struct Patience {
    /// For this long it only yields.
    eager: Duration,
    /// When the wait is likely to end.
    due: Option<Instant>,
    polls: u32,
    since: Option<Instant>,
}

impl Patience {
    /// For data on its way, which moves only while both sides poll.
    pub fn for_data() -> Patience {
        Patience { eager: Duration::from_millis(2), due: None, polls: 0, since: None }
    }

    /// For a message that may be long in coming.
    pub fn for_news() -> Patience {
        Patience { eager: Duration::from_micros(150), ..Patience::for_data() }
    }

    /// For news that took this long last time. Each wake costs a CPU device's kernel tens of microseconds, so until then
    /// it sleeps for half of what is left.
    pub fn expecting(wait: Duration) -> Patience {
        Patience { due: Some(Instant::now() + wait), ..Patience::for_news() }
    }

    /// For a rank whose devices are idle until the next command.
    pub fn for_commands() -> Patience {
        Patience { eager: Duration::from_millis(5), ..Patience::for_data() }
    }

    /// For a rank with nothing else to do. Some MPIs move other ranks' puts and gets on only while it polls.
    pub fn endless() -> Patience {
        Patience { eager: Duration::MAX, ..Patience::for_data() }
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
        if let Some(left) =
            self.due.map(|due| due.saturating_duration_since(Instant::now())).filter(|&left| left > self.eager)
        {
            std::thread::sleep((left / 2).min(LONGEST_FORESEEN_SLEEP));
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

//! Every flow ends by itself before its invocation does, and every loop in it is bounded.

use hanbeon_domain::attempt::CALL_TIMEOUT;
use jiff::{SignedDuration, Timestamp};

use crate::{Engine, Error, Result};

/// Kept back from a call to PortOne, to commit its outcome.
const COMMIT_TIME: SignedDuration = SignedDuration::from_secs(1);
/// A send with less than this would most likely end as an unknown outcome.
const SHORTEST_CALL: SignedDuration = SignedDuration::from_secs(1);

const MAX_TRIES: u32 = 60;
/// Even a worker that wakes past its deadline tries to record what it heard.
const TRIES_PAST_DEADLINE: u32 = 2;
const LONGEST_PAUSE_MICROS: u128 = 200_000;

/// When a flow must have stopped starting things, by the engine's clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deadline(pub Timestamp);

impl Deadline {
    pub(crate) fn call_time(self, now: Timestamp) -> SignedDuration {
        (self.0.duration_since(now) - COMMIT_TIME).min(CALL_TIMEOUT)
    }

    pub(crate) fn allows_call(self, now: Timestamp) -> bool {
        self.call_time(now) >= SHORTEST_CALL
    }

    /// An earlier deadline that leaves the rest of the time to what follows.
    pub(crate) fn share(self, percent: i32, now: Timestamp) -> Self {
        Self(now + self.0.duration_since(now) * percent / 100)
    }
}

/// Paces a loop that lost a race.
pub(crate) struct Tries<'a> {
    engine: &'a Engine,
    deadline: Deadline,
    made: u32,
}

impl Engine {
    pub fn deadline_in(&self, time: SignedDuration) -> Deadline {
        Deadline(self.now() + time)
    }

    pub(crate) fn tries(&self, deadline: Deadline) -> Tries<'_> {
        Tries { engine: self, deadline, made: 0 }
    }

    pub(crate) fn require_time(&self, deadline: Deadline) -> Result<()> {
        let error = || Error::Unavailable("the invocation has no time left".to_owned());
        deadline.allows_call(self.now()).then_some(()).ok_or_else(error)
    }
}

impl Tries<'_> {
    /// Waits with full jitter, or gives up. Losing a race is never reported as a refusal.
    pub(crate) async fn again(&mut self) -> Result<()> {
        self.made += 1;
        let is_late = self.engine.now() >= self.deadline.0 && self.made > TRIES_PAST_DEADLINE;
        if is_late || self.made >= MAX_TRIES {
            return Err(Error::Unavailable("the record is too busy".to_owned()));
        }
        let longest = (2_000 << self.made).min(LONGEST_PAUSE_MICROS);
        let pause = self.engine.ports.entropy.draw() % longest;
        self.engine.ports.clock.sleep(SignedDuration::from_micros(pause as i64)).await;
        Ok(())
    }
}

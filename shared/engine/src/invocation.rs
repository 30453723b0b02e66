//! What every flow is handed: the ports, and the deadline, clock and caller of this invocation.

mod pace;

use std::sync::{Mutex, MutexGuard, PoisonError};

use hanbeon_domain::{
    attempt::CALL_TIMEOUT,
    calendar::{Period, day_of},
    history::{Author, Remark},
    policy::{Context, Policy},
};
use jiff::{SignedDuration, Timestamp};
pub(crate) use pace::Pace;

use crate::{
    config::Config,
    error::{Error, Result},
    memory::Memory,
    ports::{EventWebhook, Ports},
};

/// Kept back from a call to PortOne, to commit its outcome.
const COMMIT_TIME: SignedDuration = SignedDuration::from_secs(1);

/// A send with less time than this would most likely end as an unknown outcome.
const SHORTEST_CALL: SignedDuration = SignedDuration::from_secs(1);

/// When a flow must have stopped starting things, by the engine's clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deadline(pub Timestamp);

#[derive(Clone, Copy)]
pub(crate) struct Invocation<'a> {
    pub ports: &'a Ports,
    pub config: &'a Config,
    /// In a function that posts events, on a stack that has a URL for them.
    pub event_webhook: Option<&'a dyn EventWebhook>,
    pub memory: &'a Mutex<Memory>,
    pub deadline: Deadline,
    /// Who asked, and why. `None` when Hanbeon acts by itself, or only reads.
    pub caller: Option<Remark<'a>>,
    /// For a sweep that has a ceiling on its calls to PortOne.
    pub pace: Option<&'a Pace>,
}

impl<'a> Invocation<'a> {
    pub(crate) fn by(self, author: &'a Author) -> Self {
        self.with_remark(Remark { note: None, author })
    }

    pub(crate) fn with_remark(self, remark: Remark<'a>) -> Self {
        Self { caller: Some(remark), ..self }
    }

    /// For a flow that only a caller starts.
    pub(crate) fn remark(self) -> Remark<'a> {
        self.caller.expect("the engine names the caller of every change that is asked for")
    }

    /// The same with an earlier deadline, which leaves the rest of the time to what follows.
    pub(crate) fn with_share_of_time(self, percent: i32) -> Self {
        let now = self.now();
        let share = self.deadline.0.duration_since(now) * percent / 100;
        Self { deadline: Deadline(now + share), ..self }
    }

    pub(crate) fn now(self) -> Timestamp {
        self.ports.clock.now()
    }

    pub(crate) async fn sleep(self, duration: SignedDuration) {
        self.ports.clock.sleep(duration).await;
    }

    pub(crate) fn policy(self) -> &'a Policy {
        &self.config.policy
    }

    /// In the billing time zone.
    pub(crate) fn today(self) -> Period {
        let zone = &self.policy().zone;
        Period::of_day(day_of(self.now(), zone), zone).expect("today is far from the end of time")
    }

    /// For one decision.
    pub(crate) fn context(self) -> Context<'a> {
        Context { now: self.now(), policy: self.policy(), entropy: self.ports.entropy.draw() }
    }

    pub(crate) fn memory(self) -> MutexGuard<'a, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn is_past_deadline(self) -> bool {
        self.now() >= self.deadline.0
    }

    /// How long a call to PortOne that began at `start` may take.
    pub(crate) fn call_time(self, start: Timestamp) -> SignedDuration {
        (self.deadline.0.duration_since(start) - COMMIT_TIME).min(CALL_TIMEOUT)
    }

    pub(crate) fn allows_call_at(self, start: Timestamp) -> bool {
        let wait = self.pace.map_or(SignedDuration::ZERO, Pace::longest_wait);
        self.call_time(start) >= wait + SHORTEST_CALL
    }

    pub(crate) fn has_time_to_call(self) -> bool {
        self.allows_call_at(self.now())
    }

    pub(crate) fn require_time_to_call(self) -> Result<()> {
        let error = || Error::Unavailable("the invocation has no time left".to_owned());
        self.has_time_to_call().then_some(()).ok_or_else(error)
    }
}

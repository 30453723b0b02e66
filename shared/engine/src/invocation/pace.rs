//! A ceiling on calls to PortOne.

use std::sync::{Mutex, PoisonError};

use jiff::{SignedDuration, Timestamp};

/// Keeps one sweep's calls to PortOne a fixed time apart.
pub(crate) struct Pace {
    gap: SignedDuration,
    next: Mutex<Timestamp>,
}

impl Pace {
    pub(crate) fn new(gap: SignedDuration) -> Self {
        Self { gap, next: Mutex::new(Timestamp::MIN) }
    }

    /// When the next call may begin. That time is then taken.
    pub(crate) fn take_slot(&self, now: Timestamp) -> Timestamp {
        let mut next = self.next.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = now.max(*next);
        *next = slot + self.gap;
        slot
    }

    /// A second's worth. With more under way, a send could wait for its slot until its time is up.
    pub(crate) fn calls_at_once(&self) -> usize {
        (SignedDuration::from_secs(1).div_duration_f64(self.gap) as usize).max(1)
    }

    pub(crate) fn longest_wait(&self) -> SignedDuration {
        self.gap.max(SignedDuration::from_secs(1))
    }
}

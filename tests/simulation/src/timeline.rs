//! What a caller would have read of a subscription after each of its commits.
//!
//! Under lost replies and late commits, the callers' answers do not tell in which order things
//! happened, and every price depends on that order.

use std::sync::Arc;

use hanbeon_contract::responses::SubscriptionSummary;
use hanbeon_domain::subscription::SubscriptionStatus;
use hanbeon_engine::ports::Commit;
use jiff::Timestamp;

use crate::{executor::TaskId, faults::GREATEST_SKEW};

pub struct Moment {
    pub task: TaskId,
    pub at: Timestamp,
    /// By its process's clock, and before any delay of the commit.
    pub decided_at: Timestamp,
    pub commit: Arc<Commit>,
    pub summary: SubscriptionSummary,
}

/// Whether it pauses at its period's end, or is paused.
pub fn has_pause(summary: &SubscriptionSummary) -> bool {
    summary.pause_at_period_end || summary.status == SubscriptionStatus::Paused
}

impl Moment {
    /// Whether this time had come by some process's clock.
    pub fn is_past(&self, time: Option<Timestamp>) -> bool {
        time.is_some_and(|time| time <= self.at + GREATEST_SKEW)
    }

    /// Whether its commit also wrote the payment or the event with this id.
    pub fn wrote(&self, id: &str) -> bool {
        let partitions = self.commit.writes.iter().map(|write| &write.key().partition);
        partitions.filter_map(|it| it.split_once('#')).any(|(_, its)| its == id)
    }
}

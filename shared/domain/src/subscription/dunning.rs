//! Dunning: the retries after a failed renewal, and the end that follows the last.

use jiff::{SignedDuration, Timestamp};

use super::{Charge, ChargeKind, EndCause, Subscription, SubscriptionStatus};
use crate::policy::{Context, Policy};

/// Between the retries that go on past the last, while renewals fail across the stack.
const EXTRA_RETRY_DELAY: SignedDuration = SignedDuration::from_hours(24);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Dunning {
    pub unpaid_from: Timestamp,
    /// The retry days count from here.
    pub failed_at: Timestamp,
    pub next_retry_at: Timestamp,
    /// The last retry has failed, and the subscription is about to be ended.
    pub is_exhausted: bool,
}

/// How the stack's renewals fare as a whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RenewalHealth {
    Normal,
    /// `RENEWALS_FAILING` is open.
    Failing,
}

/// How the charges of an hour have ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub paid: usize,
    pub failed: usize,
}

impl Tally {
    pub const FAILURES_TO_ALARM: usize = 20;
    pub const PAYMENTS_TO_RECOVER: usize = 10;

    /// So many failures at once are unlikely to be the customers' own.
    pub fn is_alarming(self) -> bool {
        self.failed >= Self::FAILURES_TO_ALARM && self.failed > self.paid
    }

    /// A quiet hour proves nothing, so it takes payments to end the alarm.
    pub fn shows_recovery(self) -> bool {
        self.paid >= Self::PAYMENTS_TO_RECOVER && self.paid > self.failed
    }
}

impl Dunning {
    pub(super) fn retry_is_due(&self, now: Timestamp) -> bool {
        !self.is_exhausted && self.next_retry_at <= now
    }

    fn retry_times(self, policy: &Policy) -> impl Iterator<Item = Timestamp> {
        let days = policy.dunning_days.iter();
        days.map(move |&day| self.failed_at + SignedDuration::from_hours(24 * i64::from(day)))
    }
}

impl Subscription {
    /// The latest charge whose failure keeps it INCOMPLETE or PAST_DUE.
    pub fn last_failure(&self) -> Option<&Charge> {
        let is_cause = |charge: &Charge| match (&charge.kind, self.head.dunning) {
            (ChargeKind::Initial, _) => {
                self.head.status == SubscriptionStatus::Incomplete
                    && charge.number >= self.head.anchor_since
            }
            (kind, Some(dunning)) if kind.is_renewal() => {
                dunning.unpaid_from <= charge.period.start
            }
            _ => false,
        };
        self.charges.iter().rfind(|charge| charge.failure.is_some() && is_cause(charge))
    }

    /// How often Hanbeon will still try by itself, while it is INCOMPLETE or PAST_DUE.
    pub fn retries_left(&self, policy: &Policy) -> Option<usize> {
        match self.head.dunning {
            None => (self.head.status == SubscriptionStatus::Incomplete).then_some(0),
            Some(dunning) if dunning.is_exhausted => Some(0),
            Some(dunning) => {
                let later = dunning.retry_times(policy).filter(|&at| at > dunning.next_retry_at);
                Some(1 + later.count())
            }
        }
    }

    /// I15: while renewals fail across the stack, nobody is cancelled for not paying.
    pub fn end_unless_renewals_fail(&mut self, health: RenewalHealth, now: Timestamp) {
        if !self.awaits_ending(now) {
            return;
        }
        match (health, &mut self.head.dunning) {
            (RenewalHealth::Failing, Some(dunning)) => {
                (dunning.is_exhausted, dunning.next_retry_at) = (false, now + EXTRA_RETRY_DELAY);
                self.head.history.record(now, "RETRY_ADDED").detail("RENEWALS_FAILING is open");
            }
            _ => {
                self.end(EndCause::Unpaid, now);
                self.head.history.record(now, "CANCELLED").detail("the last retry failed");
            }
        }
        self.align_charges(now);
    }

    /// A recovery that a caller has begun meanwhile gets its chance first.
    pub(super) fn awaits_ending(&self, now: Timestamp) -> bool {
        self.head.dunning.is_some_and(|dunning| dunning.is_exhausted)
            && self.open_charge(now).is_none()
            && self.postponed_charge().is_none()
    }

    pub(super) fn start_dunning(&mut self, unpaid_from: Timestamp, context: &Context) {
        let now = context.now;
        self.head.status = SubscriptionStatus::PastDue;
        self.head.dunning =
            Some(Dunning { unpaid_from, failed_at: now, next_retry_at: now, is_exhausted: false });
        self.head.account.release_held();
        self.head.history.record(now, "PAST_DUE");
        self.plan_next_retry(context);
    }

    /// Retries whose day has gone by are skipped, so that an outage does not end in a burst.
    pub(super) fn plan_next_retry(&mut self, context: &Context) {
        let Some(dunning) = &mut self.head.dunning else { return };
        let next = dunning.retry_times(context.policy).find(|&at| at > context.now);
        (dunning.next_retry_at, dunning.is_exhausted) =
            (next.unwrap_or(context.now), next.is_none());
    }
}

//! Making a trial longer or shorter.

use jiff::Timestamp;

use super::{Effect, Subscription, SubscriptionStatus, Term, billing::whole_second};
use crate::{
    calendar::{Period, days},
    history::Author,
    refusal::Refusal,
};

pub(super) const LONGEST_TRIAL_DAYS: u32 = 10 * 366;

impl Subscription {
    /// A time that is past ends the trial now. The first payment is booked anew, or is due at once.
    pub(super) fn move_trial_end(
        &mut self,
        asked: Timestamp,
        author: &Author,
        now: Timestamp,
    ) -> Result<Effect, Refusal> {
        self.follow_clock(now);
        let trial = self.head.term.filter(|_| self.head.status == SubscriptionStatus::Trialing);
        let start = trial.ok_or_else(|| self.wrong_status("move its trial", now))?.period.start;
        self.require_no_open_charge(now)?;
        if asked > start + days(LONGEST_TRIAL_DAYS) {
            return Err(Refusal::invalid("trialEndsAt", "must be within ten years of its start"));
        }
        let end = if asked > now { asked } else { whole_second(now) };
        let head = &mut self.head;
        head.term = Some(Term { anchor: end, period: Period { start: start.min(end), end } });
        (head.anchor_since, head.trial_moved_to) = (head.next_charge, Some(asked));
        head.account.release_held();
        head.history.record(now, "TRIAL_MOVED").detail(format!("to end at {end}")).by(author);
        Ok(Effect::CHANGED)
    }

    pub(super) fn has_trial_until(&self, time: Timestamp) -> bool {
        let head = &self.head;
        let trial = head.term.filter(|_| head.status == SubscriptionStatus::Trialing);
        head.trial_moved_to == Some(time) || trial.is_some_and(|term| term.period.end == time)
    }
}

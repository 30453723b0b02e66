//! A pause: no renewal at the period's end, and a new period and anchor when it is over.

use jiff::{SignedDuration, Timestamp};

use super::{
    CancelOptions, ChargeKind, Draft, Effect, Subscription, SubscriptionStatus,
    billing::period_from,
};
use crate::{history::Author, policy::Context, refusal::Refusal};

/// A customer has no access while paused, so one who is charged later than this pays from then.
const LATEST_BACKDATING: SignedDuration = SignedDuration::from_hours(24);

/// To come while the subscription runs, and in force while it is PAUSED.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pause {
    /// Without it, the pause lasts until a caller ends it.
    pub resume_at: Option<Timestamp>,
}

impl Subscription {
    /// Asking again moves the pause's end.
    pub(super) fn pause(
        &mut self,
        pause: Pause,
        author: &Author,
        context: &Context,
    ) -> Result<Effect, Refusal> {
        let now = context.now;
        self.follow_clock(now);
        if self.is_paused() {
            self.require_no_open_charge(now)?;
            self.withdraw_postponed(now);
        } else if !self.is_running() || self.head.cancel_at_period_end {
            return Err(self.wrong_status("be paused", now));
        } else if !self.has_time_left(now) {
            return Err(self.renewal_is_due());
        }
        if let (Some(resume_at), Some(term)) = (pause.resume_at, self.head.term) {
            if resume_at <= term.period.end.max(now) {
                let end = term.period.end;
                let problem = format!("must be in the future, and after currentPeriodEnd, {end}");
                return Err(Refusal::invalid("resumeAt", problem));
            }
            self.require_card_can_pay_at(resume_at, context)?;
        }
        self.head.pause = Some(pause);
        let until = pause.resume_at.map(|time| format!("until {time}"));
        let event = if self.is_paused() { "PAUSE_CHANGED" } else { "PAUSE_SCHEDULED" };
        self.head.history.record(now, event).with_note(until.as_deref()).by(author);
        Ok(Effect::CHANGED)
    }

    /// Ends a pause, or takes back a pause or a cancel that waits for the period's end.
    pub(super) fn resume(&mut self, author: &Author, context: &Context) -> Result<Effect, Refusal> {
        let now = context.now;
        self.follow_clock(now);
        if self.is_paused() {
            self.require_no_open_charge(now)?;
            self.withdraw_postponed(now);
            self.head.history.record(now, "RESUME_REQUESTED").by(author);
            let kind = ChargeKind::Resumption { scheduled: false };
            return Ok(self.charge_next_period(kind, context));
        }
        if !self.has_time_left(now) {
            return Err(self.wrong_status("be resumed", now));
        }
        let head = &mut self.head;
        (head.cancel_at_period_end, head.pause) = (false, None);
        head.cancel_options = CancelOptions::default();
        head.history.record(now, "RESUMED").by(author);
        Ok(Effect::CHANGED)
    }

    pub(super) fn begin_pause_if_due(&mut self, now: Timestamp) {
        let is_running = self.is_running();
        let head = &mut self.head;
        let (Some(pause), Some(term), true) = (head.pause, head.term, is_running) else { return };
        if pause.resume_at.is_some_and(|time| time <= term.period.end) {
            head.pause = None;
            head.history.record(now, "PAUSE_LAPSED").detail("the period now lasts past resumeAt");
        } else if term.period.end <= now {
            (head.status, head.anchor_since) = (SubscriptionStatus::Paused, head.next_charge);
            head.account.release_held();
            head.history.record(now, "PAUSED");
        }
    }

    pub(super) fn is_paused(&self) -> bool {
        self.head.status == SubscriptionStatus::Paused
    }

    /// While it is PAUSED: when that ends by itself.
    pub(super) fn paused_until(&self) -> Option<Timestamp> {
        self.head.pause.filter(|_| self.is_paused())?.resume_at
    }

    /// It is priced as a renewal is.
    pub(super) fn draft_resumption(&self, scheduled: bool, context: &Context) -> Draft {
        let resume_at = self.head.pause.and_then(|pause| pause.resume_at);
        let start = resume_at.filter(|&time| scheduled && context.now < time + LATEST_BACKDATING);
        let terms = self.next_terms();
        Draft {
            kind: ChargeKind::Resumption { scheduled },
            period: period_from(start.unwrap_or(context.now), &terms.plan, context),
            terms,
            invoice: self.renewal_invoice(),
            card: self.head.card,
        }
    }

    /// The pause is over all the same, and the retries are for the period that this charge began.
    pub(super) fn fail_to_resume(&mut self, number: usize, context: &Context) {
        let (head, start) = (&mut self.head, self.charges[number].period.start);
        (head.pause, head.anchor_since) = (None, number);
        if let Some(term) = &mut head.term {
            term.anchor = start;
        }
        self.start_dunning(start, context);
    }
}

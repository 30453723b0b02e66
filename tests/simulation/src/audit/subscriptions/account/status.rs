//! A subscription pauses, ends, restarts and moves its trial only as a caller has asked, and a
//! duplicate that comes after a later change does nothing.

use hanbeon_contract::responses::{InvoiceKind, SubscriptionSummary};
use hanbeon_domain::subscription::{
    EndCause,
    SubscriptionStatus::{Cancelled, PastDue, Paused, Trialing},
    When,
};
use jiff::Timestamp;
use portone_sim::Operation;

use super::{Account, Step};
use crate::{
    audit::{Findings, demand, subscriptions::Subscriber},
    dice::SECOND,
    journal::SubscriptionCall,
    scenario::SubscriptionRequest,
    timeline::has_pause,
};

/// A pause, with its end if it has one.
fn pause_of(summary: &SubscriptionSummary) -> Option<Option<Timestamp>> {
    has_pause(summary).then_some(summary.resume_at)
}

impl Account<'_> {
    pub(super) fn follow_status(&mut self, step: &Step, findings: &mut Findings) {
        let (at, asked) = (step.moment.at, step.request());
        let has_no_time_left = matches!(step.before.status, Paused | PastDue)
            || step.moment.is_past(step.before.current_period_end);
        self.is_asked_to_pay |= has_no_time_left && step.asks(SubscriptionRequest::asks_to_pay);
        demand!(
            findings,
            "a pause begins and ends as asked",
            step.follows_pause(),
            "{asked:?} at {at}"
        );
        demand!(findings, "a trial moves as asked", step.follows_trial(), "{asked:?} at {at}");
        let is_asked = step.follows_cancel() && self.has_cause_to_end(step);
        demand!(
            findings,
            "a subscription ends and restarts as asked",
            is_asked,
            "{asked:?} at {at}"
        );
    }

    fn has_cause_to_end(&self, step: &Step) -> bool {
        let Step { before, after, moment, .. } = step;
        match after.end_cause.filter(|_| step.becomes(Cancelled)) {
            None => true,
            Some(EndCause::Requested) => {
                let is_over = matches!(before.status, PastDue | Paused)
                    || before.current_period_end.is_none()
                    || moment.is_past(after.current_period_end);
                match step.request().and_then(SubscriptionRequest::ending) {
                    Some(When::Now) => true,
                    Some(When::PeriodEnd) => is_over,
                    None => before.cancel_at_period_end && is_over,
                }
            }
            Some(EndCause::Unpaid) => before.status == PastDue,
            Some(EndCause::NoConsent) => self.may_lack_consent(step),
        }
    }
}

impl Step<'_> {
    fn follows_pause(&self) -> bool {
        let Self { before, after, moment, .. } = self;
        let is_in_time = !self.becomes(Paused) || moment.is_past(after.current_period_end);
        let is_asked = match pause_of(after) {
            pause if pause == pause_of(before) => true,
            Some(resume_at) => self.request() == Some(SubscriptionRequest::Pause { resume_at }),
            None => {
                let has_lapsed =
                    before.resume_at.is_some() && before.resume_at <= after.current_period_end;
                // Whether a payment may end it is checked with that payment.
                self.paid.iter().any(|invoice| invoice.kind == InvoiceKind::Renewal)
                    || (before.status != Paused && has_lapsed)
                    || (after.status == PastDue && moment.is_past(before.resume_at))
                    || (before.status != Paused
                        && self.request() == Some(SubscriptionRequest::Resume))
                    || after.cancel_at_period_end
                    || after.status == Cancelled
            }
        };
        is_in_time && is_asked
    }

    fn follows_trial(&self) -> bool {
        let Self { before, after, moment, .. } = self;
        if before.status != Trialing || before.anchor == after.anchor {
            return true;
        }
        match (self.request(), after.anchor) {
            (Some(SubscriptionRequest::MoveTrialEnd(asked)), Some(end)) => {
                end.duration_since(asked.max(moment.decided_at)).abs() < SECOND
            }
            // The period after a pause has an anchor of its own.
            _ => has_pause(before) && moment.is_past(before.current_period_end),
        }
    }

    fn follows_cancel(&self) -> bool {
        if self.restarts() {
            return self.asks(SubscriptionRequest::is_restart) && !self.after.cancel_at_period_end;
        }
        match (self.before.cancel_at_period_end, self.after.cancel_at_period_end) {
            (false, true) => self.asks(|it| it.ending() == Some(When::PeriodEnd)),
            (true, false) => self.request() == Some(SubscriptionRequest::Resume),
            _ => {
                self.before.status != Cancelled
                    || self.paid.iter().all(|it| it.kind == InvoiceKind::Extra)
            }
        }
    }
}

impl Subscriber<'_> {
    /// Of all the calls that expect one version, one at most has an effect.
    pub(super) fn check_duplicates(&self, findings: &mut Findings) {
        let has_acted =
            |call: &&SubscriptionCall| call.outcome.as_ref().is_some_and(|it| !it.is_repeat);
        let seen = self.calls().filter(has_acted).filter_map(|call| call.seen.as_ref());
        let mut versions: Vec<_> = seen.map(|seen| seen.version).collect();
        versions.sort_unstable();
        let is_once = versions.is_sorted_by(|one, next| one < next);
        demand!(findings, "a late duplicate does nothing", is_once, "{versions:?}");
    }

    /// A renewal that is refunded as not owed has still been charged, so each is judged as it leaves.
    pub(super) fn check_renewals_sent(&self, findings: &mut Findings) {
        let sends = &self.world.journal.sends;
        for invoice in self.invoices.iter().filter(|it| it.kind == InvoiceKind::Renewal) {
            let first = sends.iter().find(|it| Some(&it.payment) == invoice.payment_id.as_ref());
            let Some(sent) = first.filter(|sent| sent.operation != Operation::Cancel) else {
                continue;
            };
            let mut own = self.timeline.iter().filter(|moment| moment.task == sent.task);
            let Some(moment) = own.rfind(|moment| moment.at <= sent.at) else { continue };
            let summary = &moment.summary;
            let is_asked = sent.operation == Operation::Charge
                && self.calls().any(|it| it.request.asks_to_pay() && it.began_at <= moment.at);
            let may_charge = !has_pause(summary) || moment.is_past(summary.resume_at);
            demand!(
                findings,
                "nothing is charged while paused",
                may_charge || is_asked,
                "{invoice:?}"
            );
            let may_charge = !summary.consent_required;
            demand!(
                findings,
                "nothing is charged without consent",
                may_charge || is_asked,
                "{invoice:?}"
            );
        }
    }
}

//! Where consent is required, a first payment after a trial and a price that rises by itself have
//! it, and only the lack of it ends a subscription.

use hanbeon_contract::responses::InvoiceView;
use hanbeon_domain::subscription::SubscriptionStatus;
use jiff::{SignedDuration, Timestamp};

use super::{Account, Step};
use crate::audit::{
    Findings, demand,
    subscriptions::pricing::{Terms, next_coupon},
};

const CONSENT_WINDOW: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(Clone, Copy)]
pub struct Consent {
    at: Timestamp,
    net_price: i64,
}

impl Account<'_> {
    pub(super) fn follow_consent(&mut self, step: &Step, findings: &mut Findings) {
        if step.restarts() {
            self.consent = None;
        }
        let seen = step.call.and_then(|call| call.seen.as_ref()?.upcoming.as_ref());
        let is_new = |at: &Timestamp| self.consent.is_none_or(|known| known.at != *at);
        // A renewal of 0 can use a consent up in the commit that records it.
        let at =
            step.after.consented_at.or(seen.and(step.paid.first()).map(|_| step.moment.decided_at));
        if let Some(at) = at.filter(is_new) {
            demand!(findings, "a consent was given", seen.is_some(), "{at}");
            let net_price = seen.map_or(0, |it| Terms::of(it).net_price(it.coupon_id.as_deref()));
            self.consent = Some(Consent { at, net_price });
        }
        // Once the period is due, there is no time to ask about a change that the customer has made.
        let is_due = step.before.status == SubscriptionStatus::PastDue
            || step.moment.is_past(step.before.resume_at.or(step.before.current_period_end));
        if let Some(consent) = &mut self.consent
            && is_due
            && step.asks(|it| it.change().is_some())
            && !step.before.consent_required
        {
            let asked = Terms::upcoming(step.after).net_price(next_coupon(step.before));
            consent.net_price = consent.net_price.max(asked);
        }
    }

    pub(super) fn check_consent_to(
        &self,
        step: &Step,
        renewal: &InvoiceView,
        findings: &mut Findings,
    ) {
        let (terms, coupon) = (Terms::of(renewal), renewal.coupon_id.as_deref());
        let due_at = step.before.resume_at.unwrap_or(renewal.period_start);
        let may_keep = self.is_asked_to_pay || !self.needs_consent(step, terms, coupon, due_at);
        demand!(findings, "nothing is charged without consent", may_keep, "{renewal:?}");
    }

    /// A coupon that comes in a renewal's last hour is shown and does not count, so any may be meant.
    pub(super) fn may_lack_consent(&self, step: &Step) -> bool {
        let Step { before, after, moment, .. } = step;
        let due_at = before.next_retry_at.or(before.resume_at).or(after.current_period_end);
        let since = self.periods.last().map_or(0, |period| period.since);
        let mut moments = self.subscriber.timeline[since..=step.index].iter();
        let is_lacking = moments.any(|it| {
            [Terms::upcoming(before), Terms::present(after)].into_iter().any(|terms| {
                self.needs_consent(
                    step,
                    terms,
                    next_coupon(&it.summary),
                    due_at.unwrap_or_default(),
                )
            })
        });
        is_lacking && moment.is_past(due_at)
    }

    fn needs_consent(
        &self,
        step: &Step,
        terms: Terms,
        coupon: Option<&str>,
        due_at: Timestamp,
    ) -> bool {
        let accepted = self.periods.last().map_or(0, |paid| {
            let chosen = [terms, Terms::present(step.before)];
            chosen.map(|it| it.net_price(paid.coupon.as_deref())).into_iter().fold(0, i64::max)
        });
        let consent = self.consent.filter(|consent| due_at - CONSENT_WINDOW <= consent.at);
        self.subscriber.world.scenario.requires_consent
            && terms.net_price(coupon) > accepted.max(consent.map_or(0, |it| it.net_price))
    }
}

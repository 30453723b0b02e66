//! Once all has settled, PortOne holds the one schedule that the subscription needs, or none.

use hanbeon_domain::{
    incident::{IncidentKind, IncidentStatus},
    subscription::SubscriptionStatus,
};
use jiff::SignedDuration;

use super::{Subscriber, waiting_schedules};
use crate::{
    audit::{Findings, demand},
    executor,
    scenario::{SubscriptionRequest, card_id, mail_address},
    timeline::has_pause,
};

/// A renewal runs up to an hour after its period's end, or two on a schedule that was imported.
const RENEWAL_TIME: SignedDuration = SignedDuration::from_hours(3);

impl Subscriber<'_> {
    pub(super) fn check_renewal(&self, findings: &mut Findings) {
        let (summary, id) = (self.summary, &self.summary.subscription_id);
        let live: Vec<_> = waiting_schedules(self.world, self.number).collect();
        let timer = if self.is_running() { summary.current_period_end } else { summary.resume_at };
        let is_overdue = timer.is_some_and(|time| time < executor::now() - RENEWAL_TIME);
        demand!(findings, "I8 the end of a period or a pause is acted on", !is_overdue, "{id}");
        let renews = self.is_running() && !summary.cancel_at_period_end && !has_pause(summary);
        let (is_to_come, amount) = (renews || summary.resume_at.is_some(), self.upcoming_amount());
        let shown = self.upcoming.map(|invoice| invoice.amount);
        let is_shown =
            shown == is_to_come.then_some(amount) || summary.status == SubscriptionStatus::PastDue;
        demand!(
            findings,
            "I11 the upcoming invoice is the account's",
            is_shown,
            "{amount}: {:?}",
            self.upcoming
        );
        if !renews || amount == 0 || !summary.has_billing_key || summary.consent_required {
            demand!(findings, "I4 no schedule is left behind", live.is_empty(), "{live:?}");
            return;
        }
        let Some(schedule) = live.first() else {
            let reported = self.views.incident(IncidentKind::RenewalNotBooked, id);
            demand!(
                findings,
                "I8 the renewal is booked",
                reported == Some(IncidentStatus::Open),
                "{id}"
            );
            return;
        };
        let offset = summary.current_period_end.map(|end| schedule.time_to_pay.duration_since(end));
        let is_right = schedule.charge.amount == amount
            && offset.is_some_and(|offset| offset.abs() < RENEWAL_TIME)
            && summary.scheduled_payment_id.as_ref() == Some(&schedule.charge.payment_id)
            && self.may_be_on(&schedule.charge.billing_key);
        demand!(findings, "I4 the schedule is the next period's", is_right, "{schedule:?}");
        let has_address = self.may_have_address(schedule.charge.customer.email.as_ref())
            || schedule.charge.payment_id.starts_with("old");
        demand!(findings, "the schedule has the latest contacts", has_address, "{schedule:?}");
    }

    fn may_be_on(&self, key: &str) -> bool {
        let is_change = |it| matches!(it, SubscriptionRequest::ChangeCard(_));
        self.may_stand(is_change, |it| it.card().is_some_and(|it| card_id(self.number, it) == key))
    }

    fn may_have_address(&self, address: Option<&String>) -> bool {
        let is_change = |it| matches!(it, SubscriptionRequest::ChangeAddress(_));
        self.may_stand(is_change, |it| {
            it.address().is_some_and(|it| Some(&mail_address(self.number, it)) == address)
        })
    }

    /// Whether a request gave a value, and no change is known to have replaced it.
    fn may_stand(
        &self,
        is_change: impl Fn(SubscriptionRequest) -> bool,
        gives_it: impl Fn(SubscriptionRequest) -> bool,
    ) -> bool {
        let changes = self.calls().filter(|it| is_change(it.request) && it.accepted_at.is_some());
        let last_change = changes.map(|call| call.began_at).max();
        self.calls()
            .filter(|call| call.accepted_at.is_none() || call.accepted_at >= last_change)
            .any(|call| gives_it(call.request))
    }
}

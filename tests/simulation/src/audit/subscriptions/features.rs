//! Which features of billing a run has used, by what came of it and not by what was asked.

use hanbeon_contract::responses::{InvoiceKind, InvoiceStatus, InvoiceView, SubscriptionSummary};
use hanbeon_domain::subscription::{EndCause, LineKind, SubscriptionStatus};
use portone_sim::Payment;

use super::{
    Subscriber,
    pricing::{Terms, total},
};
use crate::{
    books::paid_charges,
    scenario::SubscriptionRequest,
    timeline::{Moment, has_pause},
};

impl Subscriber<'_> {
    pub(super) fn features(&self) -> impl Iterator<Item = &'static str> + use<> {
        use InvoiceKind::{Change, Extra, Renewal};
        let paid = |is_it: fn(&InvoiceView) -> bool| self.paid_invoices().any(is_it);
        let commit = |is_it: fn(&Moment, &Moment) -> bool| {
            self.timeline.windows(2).any(|pair| is_it(&pair[0], &pair[1]))
        };
        let shown = |is_it: fn(&SubscriptionSummary) -> bool| {
            self.timeline.iter().any(|moment| is_it(&moment.summary))
        };
        let features = [
            ("a subscription", true),
            ("seats", paid(|it| it.quantity > 1)),
            ("a change charged now", paid(|it| it.kind == Change)),
            (
                "a change that starts a period",
                paid(|it| it.kind == Change && total(it, LineKind::Plan) > 0),
            ),
            ("a change at the period's end", commit(applies_pending_change)),
            ("credit for unused time", commit(credits_unused_time)),
            ("a free plan", paid(|it| Terms::of(it).price() == 0)),
            ("a trial without a card", self.timeline.iter().any(is_cardless_trial)),
            ("a coupon", paid(|it| it.coupon_id.is_some())),
            (
                "a coupon at its limit",
                self.world.report.tally.get("subscription answered CouponNotValid") > 0,
            ),
            ("credit spent", paid(|it| total(it, LineKind::Credit) < 0)),
            (
                "a renewal that credit covers",
                paid(|it| it.kind == Renewal && it.amount == 0 && total(it, LineKind::Credit) < 0),
            ),
            ("an extra charged now", paid(|it| it.kind == Extra)),
            (
                "an extra on a renewal",
                paid(|it| it.kind == Renewal && total(it, LineKind::Extra) > 0),
            ),
            ("a refund of a paid invoice", paid(|it| it.refunded_amount > Some(0))),
            ("credit taken back by a refund", self.has_lost_credit()),
            ("a renewal kept after a late revoke", self.has_kept_late_renewal()),
            ("a renewal refunded after a late revoke", self.has_refunded_late_renewal()),
            ("a pause", shown(|it| it.status == SubscriptionStatus::Paused)),
            ("a pause taken back", commit(takes_pause_back)),
            ("a period after a pause", commit(pays_after_pause)),
            ("a restart", commit(|before, after| is_over(before) && !is_over(after))),
            ("a trial moved", commit(moves_trial)),
            ("a consent", shown(|it| it.consented_at.is_some())),
            ("an end for want of consent", shown(|it| it.end_cause == Some(EndCause::NoConsent))),
            ("a notice of a renewal", self.count_events("renewal_upcoming") > 0),
            ("a change of contacts", self.has_changed_address()),
            ("a billing key deleted", !self.deleted_keys().is_empty()),
            ("a refund on cancel", self.refunded_on_cancel().next().is_some()),
            ("a refund on cancel of several payments", self.refunded_on_cancel().nth(1).is_some()),
            ("a refund on cancel as credit", shown(|it| it.refund_credit_amount > Some(0))),
            (
                "a refund on cancel beside goodwill",
                self.refunded_on_cancel().any(|it| it.refunds().count() > 1),
            ),
        ];
        features.into_iter().filter_map(|(name, is_used)| is_used.then_some(name))
    }

    fn refunded_on_cancel(&self) -> impl Iterator<Item = &Payment> {
        paid_charges(&self.world.portone, self.number).filter(|payment| {
            payment.refunds().any(|it| self.views.is_refund_on_cancel(&payment.id, &it.reason))
        })
    }

    fn has_changed_address(&self) -> bool {
        self.calls().any(|call| {
            matches!(call.request, SubscriptionRequest::ChangeAddress(_)) && call.outcome.is_some()
        })
    }

    fn has_lost_credit(&self) -> bool {
        self.timeline.windows(2).any(|pair| {
            pair[1].summary.credit_balance < pair[0].summary.credit_balance
                && !self.paid_events.iter().any(|event| pair[1].wrote(&event.id))
        })
    }

    /// It was booked, then withdrawn, and then paid all the same.
    fn has_kept_late_renewal(&self) -> bool {
        self.paid_events.iter().filter(|event| event.data.payment_id.is_some()).any(|event| {
            let unpaid = self.timeline.iter().take_while(|moment| !moment.wrote(&event.id));
            let is_booked = |it: &Moment| it.summary.scheduled_payment_id == event.data.payment_id;
            let mut since_booking = unpaid.skip_while(|moment| !is_booked(moment));
            since_booking.any(|it| !is_booked(it) && Some(it.at) < it.summary.current_period_end)
        })
    }

    fn has_refunded_late_renewal(&self) -> bool {
        paid_charges(&self.world.portone, self.number).filter(|it| it.schedule_id.is_some()).any(
            |payment| {
                let invoice =
                    self.invoices.iter().find(|it| it.payment_id.as_ref() == Some(&payment.id));
                invoice.is_some_and(|invoice| invoice.status == InvoiceStatus::Void)
            },
        )
    }
}

fn applies_pending_change(before: &Moment, after: &Moment) -> bool {
    let (before, after) = (&before.summary, &after.summary);
    Terms::upcoming(before) != Terms::present(before)
        && Terms::upcoming(before) == Terms::present(after)
        && before.current_period_end == after.current_period_start
}

fn credits_unused_time(before: &Moment, after: &Moment) -> bool {
    after.summary.credit_balance > before.summary.credit_balance
        && Terms::present(&after.summary) != Terms::present(&before.summary)
}

fn is_cardless_trial(moment: &Moment) -> bool {
    moment.summary.status == SubscriptionStatus::Trialing && !moment.summary.has_billing_key
}

fn is_over(moment: &Moment) -> bool {
    moment.summary.status == SubscriptionStatus::Cancelled
}

fn takes_pause_back(before: &Moment, after: &Moment) -> bool {
    let (before, after) = (&before.summary, &after.summary);
    before.pause_at_period_end
        && !has_pause(after)
        && (after.status, after.cancel_at_period_end) == (before.status, false)
}

fn pays_after_pause(before: &Moment, after: &Moment) -> bool {
    (before.summary.status, after.summary.status)
        == (SubscriptionStatus::Paused, SubscriptionStatus::Active)
}

fn moves_trial(before: &Moment, after: &Moment) -> bool {
    let (before, after) = (&before.summary, &after.summary);
    before.status == SubscriptionStatus::Trialing
        && !has_pause(before)
        && before.anchor != after.anchor
}

//! I12: a cancel gives back what it should, once, whatever support has refunded beside it.

use std::ops::RangeInclusive;

use hanbeon_domain::{
    incident::{IncidentKind, IncidentStatus},
    payment::CancelStatus,
    subscription::{RefundKind, SubscriptionStatus},
};
use jiff::{SignedDuration, Timestamp};
use portone_sim::Cancellation;

use super::{Account, PaidPeriod, PlanPayment, Step};
use crate::{
    audit::{
        Findings, demand,
        subscriptions::{Subscriber, pricing::Terms},
    },
    books::cancellations_for,
    journal::ChargeRefund,
};

/// PortOne's lookups show a refund within five minutes.
const TIME_TO_SHOW: SignedDuration = SignedDuration::from_mins(6);

/// What a cancel said that the card would get back.
pub struct OwedRefund {
    /// The index of the period.
    period: usize,
    asked_at: Timestamp,
    promised: i64,
    /// What of that has become credit since.
    credited: i64,
    /// `refundAmount`, until a restart takes it off the view.
    shown: Option<i64>,
}

impl Step<'_> {
    pub(super) fn credit_on_cancel(&self) -> i64 {
        let credit = self.after.refund_credit_amount;
        credit.map_or(0, |credit| credit - self.before.refund_credit_amount.unwrap_or(0))
    }
}

impl Subscriber<'_> {
    fn made_on_cancel(&self, payment: &str) -> Vec<&Cancellation> {
        let request = self.views.refund_on_cancel(payment);
        let made = request.map(|it| cancellations_for(&self.world.portone, payment, &it.reason));
        made.into_iter().flatten().collect()
    }
}

impl Account<'_> {
    pub(super) fn follow_cancel(&mut self, step: &Step, findings: &mut Findings) {
        let (at, credit) = (step.moment.at, step.credit_on_cancel());
        let Some(amount) = step.after.refund_amount else {
            return self.owed_refunds.iter_mut().for_each(|owed| owed.shown = None);
        };
        if step.becomes(SubscriptionStatus::Cancelled) {
            let (total, refundable) = self.price_cancel(step);
            let to_card = |refundable: &i64| (amount + credit).min(*refundable);
            let is_right = total.contains(&(amount + credit))
                && (to_card(refundable.start())..=to_card(refundable.end())).contains(&amount);
            demand!(
                findings,
                "I12 a cancel is priced within its cap",
                is_right,
                "{amount} and credit of {credit}, not {total:?} with {refundable:?} left, at {at}"
            );
            self.owe(amount, step.call.map_or(at, |call| call.began_at));
        } else if (amount, credit) != (step.before.refund_amount.unwrap_or(amount), 0) {
            let fall = step.before.refund_amount.unwrap_or(0) - amount;
            let owed = self.owed_refunds.last_mut().filter(|_| (0..=fall).contains(&credit));
            demand!(
                findings,
                "I12 a cancel's refund never grows",
                owed.is_some(),
                "{amount} at {at}"
            );
            owed.into_iter()
                .for_each(|it| (it.shown, it.credited) = (Some(amount), it.credited + credit));
        }
        self.give_back(credit);
    }

    /// What may go back in all, and what the cards have left. Ranges, as for a change's credit.
    fn price_cancel(&mut self, step: &Step) -> (RangeInclusive<i64>, RangeInclusive<i64>) {
        let at = step.moment.decided_at;
        let is_paid_for = step.before.status == SubscriptionStatus::Active
            && Some(at) < step.before.current_period_end;
        let (Some(call), Some(period)) = (step.call, self.periods.last().filter(|_| is_paid_for))
        else {
            return (0..=0, 0..=0);
        };
        let asked_at = Some(call.began_at);
        let by_card: i64 = period.payments.iter().map(|payment| payment.for_plan).sum();
        let left = |refunded: i64| by_card - refunded;
        let refundable = left(self.refunded(period, |it| it.asked_at <= step.moment.at))
            ..=left(self.refunded(period, |it| self.was_surely_seen(it, asked_at)));
        let total = match call.request.refund() {
            RefundKind::None => 0..=0,
            RefundKind::Period => self.within_cap(step, asked_at, i64::MAX),
            RefundKind::Unused => {
                let net_price = Terms::present(step.before).net_price(period.coupon.as_deref());
                let unused = period.share_left(net_price, at);
                self.credit_for_unused(step, asked_at, unused)
            }
        };
        (total, refundable)
    }

    fn owe(&mut self, amount: i64, asked_at: Timestamp) {
        let Some(period) = self.periods.len().checked_sub(1).filter(|_| amount > 0) else { return };
        for payment in &mut self.periods[period].payments {
            let made = self.subscriber.made_on_cancel(&payment.id);
            payment.refunded_on_cancel = made.iter().map(|it| it.amount).sum();
        }
        let owed =
            OwedRefund { period, asked_at, promised: amount, credited: 0, shown: Some(amount) };
        self.owed_refunds.push(owed);
    }

    pub(super) fn check_refunds_on_cancel(&self, findings: &mut Findings) {
        let subscriber = self.subscriber;
        for payment in self.periods.iter().flat_map(|period| &period.payments) {
            let made = subscriber.made_on_cancel(&payment.id);
            let is_once = made.len() <= 1 || subscriber.world.scenario.lands_overdue;
            let is_owed =
                payment.refunded_on_cancel == made.iter().map(|it| it.amount).sum::<i64>();
            demand!(findings, "I12 a cancel refunds once", is_once && is_owed, "{made:?}");
        }
        for owed in self.owed_refunds.iter().filter(|_| !subscriber.world.scenario.lands_overdue) {
            self.check_paid_out(owed, &self.periods[owed.period], findings);
        }
        let is_settled = match subscriber.summary.refund_status {
            Some(CancelStatus::Pending) => false,
            Some(CancelStatus::Failed) => {
                self.periods.iter().flat_map(|it| &it.payments).any(|it| {
                    subscriber.views.incident(IncidentKind::RefundFailed, &it.id)
                        == Some(IncidentStatus::Open)
                })
            }
            _ => true,
        };
        demand!(findings, "I8 a cancel's refund ends", is_settled, "{}", subscriber.number);
    }

    fn check_paid_out(&self, owed: &OwedRefund, period: &PaidPeriod, findings: &mut Findings) {
        let back: i64 = period.payments.iter().map(|payment| payment.refunded_on_cancel).sum();
        let was_there = |it: &ChargeRefund| self.was_made_by(it, owed.asked_at - TIME_TO_SHOW);
        let earlier = self.goodwill(period, was_there).min(period.taken);
        let is_within = back <= owed.promised && back <= period.taken - earlier;
        demand!(
            findings,
            "I12 a cancel refunds no more than is due",
            is_within,
            "{back}: {period:?}"
        );
        if self.has_failed_with_cause(period) {
            return;
        }
        let unseen = self.goodwill(period, |it| !self.was_surely_seen(it, Some(owed.asked_at)));
        let is_whole = back + owed.credited + unseen >= owed.promised;
        demand!(
            findings,
            "I12 a cancel refunds all that is due",
            is_whole,
            "{back} of {}",
            owed.promised
        );
        let is_shown = owed.shown.is_none_or(|shown| shown == back + self.overtaken(period));
        demand!(
            findings,
            "I12 a cancel shows what it refunded",
            is_shown,
            "{back}, not {:?}",
            owed.shown
        );
    }

    fn goodwill(&self, period: &PaidPeriod, counts: impl Fn(&ChargeRefund) -> bool) -> i64 {
        period.payments.iter().map(|payment| self.goodwill_on(payment, &counts)).sum()
    }

    fn was_made_by(&self, refund: &ChargeRefund, time: Timestamp) -> bool {
        let mut made =
            cancellations_for(&self.subscriber.world.portone, &refund.payment, &refund.reason);
        made.any(|it| it.requested_at <= time)
    }

    fn has_failed_with_cause(&self, period: &PaidPeriod) -> bool {
        let subscriber = self.subscriber;
        period.payments.iter().any(|PlanPayment { id, .. }| {
            subscriber.views.incident(IncidentKind::RefundFailed, id).is_some()
                && subscriber.may_fail_to_refund(id)
        })
    }

    /// The parts that failed because support had just refunded all of their payments.
    fn overtaken(&self, period: &PaidPeriod) -> i64 {
        let (portone, views) = (&self.subscriber.world.portone, self.subscriber.views);
        let is_empty = |id| portone.payment(id).is_some_and(|it| it.refunded() == it.total);
        let empty = period.payments.iter().filter(|payment| is_empty(&payment.id));
        let parts = empty.filter_map(|payment| views.refund_on_cancel(&payment.id));
        parts.filter(|part| part.status == CancelStatus::Failed).map(|part| part.amount).sum()
    }
}

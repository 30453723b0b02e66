//! I12: every move of the credit balance has its cause, and no period gives back more than it took.

use std::ops::RangeInclusive;

use hanbeon_domain::subscription::LineKind;

use super::{Account, PaidPeriod, Step};
use crate::{
    audit::{
        Findings, demand,
        subscriptions::pricing::{Terms, total},
    },
    books::cancellations_for,
    journal::ChargeRefund,
    scenario::SubscriptionRequest,
};

impl Account<'_> {
    /// `for_unused_time` is what a change in this step may give.
    pub(super) fn follow_credit(
        &mut self,
        step: &Step,
        for_unused_time: Option<RangeInclusive<i64>>,
        findings: &mut Findings,
    ) {
        let (before, at) = (step.before.credit_balance, step.moment.at);
        let on_invoices: i64 = step.paid.iter().map(|it| total(it, LineKind::Credit)).sum();
        let was_there = on_invoices >= 0 || before + on_invoices >= 0;
        demand!(
            findings,
            "I11 credit is used once",
            was_there,
            "{on_invoices} of {before} at {at}"
        );

        let rest = step.after.credit_balance - before - on_invoices;
        if let Some(allowed) = for_unused_time {
            let is_right = allowed.contains(&rest);
            demand!(
                findings,
                "I12 unused time is credited within its cap",
                is_right,
                "{rest}, not {allowed:?}, at {at}"
            );
            self.give_back(rest);
        } else if rest > 0 {
            let is_granted =
                step.call.is_some_and(|it| it.request == SubscriptionRequest::Credit(rest))
                    && self.granted.insert(rest);
            demand!(findings, "I12 no credit comes from nothing", is_granted, "{rest} at {at}");
        } else if rest < 0 {
            let is_due = self.take_back(step, -rest);
            demand!(
                findings,
                "I12 only a refund past the cap takes credit back",
                is_due,
                "{rest} at {at}"
            );
        }
    }

    /// A range, since a change may or may not have seen a refund that ran beside it.
    pub(super) fn credit_for_unused(
        &mut self,
        step: &Step,
        new: Terms,
        unused: i64,
    ) -> RangeInclusive<i64> {
        let asked_at = self.calls_for(step, new).next().map(|call| call.began_at);
        let Some(period) = self.periods.last() else { return 0..=0 };
        let portone = &self.subscriber.world.portone;
        let surely_seen = self.room(period, |refund| {
            refund.accepted_at.is_some_and(|at| Some(at) < asked_at)
                && cancellations_for(portone, &refund.payment, &refund.reason).next().is_some()
        });
        let perhaps_seen = self.room(period, |refund| refund.asked_at <= step.moment.at);
        let waived = period.waived.min(unused);
        if let Some(period) = self.periods.last_mut() {
            period.waived -= waived;
        }
        let within = |room: i64| (unused - waived).min(room).max(0);
        within(perhaps_seen)..=within(surely_seen)
    }

    pub(super) fn give_back(&mut self, credit: i64) {
        if let Some(period) = self.periods.last_mut() {
            period.given_back += credit;
        }
    }

    /// Returns whether a refund in this step has passed its period's cap by that much.
    fn take_back(&mut self, step: &Step, credit: i64) -> bool {
        // Unused time on an invoice is credited when that is paid, and a refund may have come since.
        let credits_time = step.paid.iter().any(|it| total(it, LineKind::Proration) < 0);
        let is_passed = |period: &PaidPeriod| {
            let room = self.room(period, |it| it.asked_at <= step.moment.at && self.was_made(it));
            (credits_time || period.payments.iter().any(|(id, _)| step.moment.wrote(id)))
                && credit <= period.given_back.min(-room)
        };
        let index = self.periods.iter().position(is_passed);
        index.map(|index| self.periods[index].given_back -= credit).is_some()
    }

    pub(super) fn check_caps(&self, findings: &mut Findings) {
        for period in self.periods.iter().filter(|period| period.given_back > 0) {
            let room = self.room(period, |refund| self.was_made(refund));
            demand!(
                findings,
                "I12 no more goes back than was paid",
                room >= 0,
                "{room}: {period:?}"
            );
        }
    }

    /// What is left of the period's cap after the refunds that `counts` accepts.
    fn room(&self, period: &PaidPeriod, counts: impl Fn(&ChargeRefund) -> bool) -> i64 {
        let refunds = &self.subscriber.world.journal.charge_refunds;
        let refunded = period.payments.iter().map(|(id, for_plan)| {
            let own = refunds.iter().filter(|refund| refund.payment == *id && counts(refund));
            own.map(|refund| refund.amount).sum::<i64>().min(*for_plan)
        });
        period.taken - period.given_back - refunded.sum::<i64>()
    }

    fn was_made(&self, refund: &ChargeRefund) -> bool {
        let portone = &self.subscriber.world.portone;
        cancellations_for(portone, &refund.payment, &refund.reason).next().is_some()
    }
}

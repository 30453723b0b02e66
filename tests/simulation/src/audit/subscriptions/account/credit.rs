//! I12: every move of the credit balance has its cause, and no period gives back more than it took.

use std::ops::RangeInclusive;

use hanbeon_domain::subscription::LineKind;
use jiff::Timestamp;

use super::{Account, PaidPeriod, PlanPayment, Step};
use crate::{
    audit::{Findings, demand, subscriptions::pricing::total},
    books::cancellations_for,
    journal::ChargeRefund,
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
        let rest = step.after.credit_balance - before - on_invoices - step.credit_on_cancel();
        let balance = before + rest.clamp(0, step.grant());
        self.lost_credit -= (-on_invoices - balance.max(0)).max(0);
        let was_there = self.lost_credit >= 0;
        demand!(
            findings,
            "I11 credit is used once",
            was_there,
            "{on_invoices} of {balance} at {at}"
        );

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
            let is_granted = rest == step.grant() && self.granted.insert(rest);
            demand!(findings, "I12 no credit comes from nothing", is_granted, "{rest} at {at}");
        } else if rest < 0 {
            self.lost_credit -= rest;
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
        asked_at: Option<Timestamp>,
        unused: i64,
    ) -> RangeInclusive<i64> {
        let Some(period) = self.periods.last_mut() else { return 0..=0 };
        let waived = period.waived.min(unused);
        period.waived -= waived;
        self.within_cap(step, asked_at, unused - waived)
    }

    pub(super) fn within_cap(
        &self,
        step: &Step,
        asked_at: Option<Timestamp>,
        amount: i64,
    ) -> RangeInclusive<i64> {
        let Some(period) = self.periods.last() else { return 0..=0 };
        let surely_seen = self.room(period, |refund| self.was_surely_seen(refund, asked_at));
        let perhaps_seen = self.room(period, |refund| refund.asked_at <= step.moment.at);
        let within = |room: i64| amount.min(room).max(0);
        within(perhaps_seen)..=within(surely_seen)
    }

    /// By a request that began at this time.
    pub(super) fn was_surely_seen(
        &self,
        refund: &ChargeRefund,
        asked_at: Option<Timestamp>,
    ) -> bool {
        refund.accepted_at.is_some_and(|at| Some(at) < asked_at) && self.was_made(refund)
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
            (credits_time || period.payments.iter().any(|it| step.moment.wrote(&it.id)))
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
        period.taken - period.given_back - self.refunded(period, counts)
    }

    /// What has gone back for the plan: on a cancel, and by the goodwill that `counts` accepts.
    pub(super) fn refunded(
        &self,
        period: &PaidPeriod,
        counts: impl Fn(&ChargeRefund) -> bool,
    ) -> i64 {
        let of_payment = |payment: &PlanPayment| {
            let goodwill = self.goodwill_on(payment, &counts);
            (goodwill + payment.refunded_on_cancel).min(payment.for_plan)
        };
        period.payments.iter().map(of_payment).sum()
    }

    pub(super) fn goodwill_on(
        &self,
        payment: &PlanPayment,
        counts: impl Fn(&ChargeRefund) -> bool,
    ) -> i64 {
        let refunds = self.subscriber.world.journal.charge_refunds.iter();
        let own = refunds.filter(|refund| refund.payment == payment.id && counts(refund));
        own.map(|refund| refund.amount).sum::<i64>().min(payment.for_plan)
    }

    fn was_made(&self, refund: &ChargeRefund) -> bool {
        let portone = &self.subscriber.world.portone;
        cancellations_for(portone, &refund.payment, &refund.reason).next().is_some()
    }
}

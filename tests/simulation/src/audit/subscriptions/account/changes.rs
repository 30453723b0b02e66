//! A change of plan or seats applies when it was asked for, and costs or credits the time left.

use std::ops::RangeInclusive;

use hanbeon_contract::responses::{InvoiceKind, InvoiceView};
use hanbeon_domain::subscription::{LineKind, SubscriptionStatus, When};
use jiff::Timestamp;

use super::{Account, Step};
use crate::{
    audit::{
        Findings, demand,
        subscriptions::pricing::{Terms, total},
    },
    journal::SubscriptionCall,
};

impl Account<'_> {
    pub(super) fn follow_paid_change(
        &mut self,
        step: &Step,
        invoice: &InvoiceView,
        findings: &mut Findings,
    ) {
        let (old, new) = (Terms::present(step.before), Terms::of(invoice));
        let is_due = self.calls_for(step, new).any(|call| is_for_now(call, old))
            && step.before.status == SubscriptionStatus::Active
            && Terms::present(step.after) == new;
        demand!(findings, "I11 a paid change was asked for, and applies", is_due, "{invoice:?}");
        let Some(period) = self.periods.last() else { return };
        let (coupon, at) = (period.coupon.as_deref(), invoice.period_start);
        let proration = total(invoice, LineKind::Proration);
        if old.starts_period_for(new) {
            let unused = period.share_left(old.net_price(coupon), at);
            let allowed = self.credit_for_unused(step, self.first_call_for(step, new), unused);
            let is_right = allowed.contains(&-proration);
            demand!(
                findings,
                "I12 unused time is credited within its cap",
                is_right,
                "{allowed:?}: {invoice:?}"
            );
            self.give_back(-proration);
        } else {
            let price = period.share_left(new.net_price(coupon) - old.net_price(coupon), at);
            let is_right = proration == price && invoice.period_end == period.dates.end;
            demand!(findings, "I11 a change costs the time left", is_right, "{price}: {invoice:?}");
        }
    }

    /// For a change that drew no invoice, returns the credit that it may give.
    pub(super) fn follow_unpaid_change(
        &mut self,
        step: &Step,
        findings: &mut Findings,
    ) -> Option<RangeInclusive<i64>> {
        let (old, new) = (Terms::present(step.before), Terms::present(step.after));
        let is_paid = step.paid.iter().any(|invoice| invoice.kind != InvoiceKind::Extra);
        let signs_up = step.before.status == SubscriptionStatus::Incomplete || step.restarts();
        if old == new || is_paid || signs_up {
            return None;
        }
        let at = step.moment.decided_at;
        let is_unpaid = |it| matches!(it, SubscriptionStatus::PastDue | SubscriptionStatus::Paused);
        let has_time_left = !is_unpaid(step.before.status)
            && !is_unpaid(step.after.status)
            && Some(at) < step.before.current_period_end;
        let is_asked =
            self.calls_for(step, new).any(|call| is_for_now(call, old) || !has_time_left)
                || (new == Terms::upcoming(step.before) && !has_time_left);
        demand!(
            findings,
            "I11 the terms change only as asked",
            is_asked,
            "{old:?} to {new:?} at {at}"
        );

        let minimum = self.subscriber.minimum();
        let period = self.periods.last_mut().filter(|_| has_time_left)?;
        let coupon = period.coupon.as_deref();
        let price = period.share_left(new.net_price(coupon) - old.net_price(coupon), at);
        let is_free = price < minimum && !old.starts_period_for(new);
        demand!(
            findings,
            "I11 a change that costs money is paid",
            is_free,
            "{old:?} to {new:?} at {at}"
        );
        period.waived += price.max(0);
        (price < 0).then(|| self.credit_for_unused(step, self.first_call_for(step, new), -price))
    }

    pub(super) fn check_pending_change(&self, step: &Step, findings: &mut Findings) {
        let (present, next) = (Terms::present(step.after), Terms::upcoming(step.after));
        if next != present && next != Terms::upcoming(step.before) {
            let change = step.call.and_then(|call| call.request.change());
            let is_asked = change.is_some_and(|it| {
                present.after(it) == next && present.timing_of(it) == When::PeriodEnd
            });
            demand!(
                findings,
                "I11 a change waits only as asked",
                is_asked,
                "{next:?} after {change:?}"
            );
        }
    }

    /// When a caller first asked for this change or extra.
    pub(super) fn first_asked_at(&self, step: &Step, invoice: &InvoiceView) -> Option<Timestamp> {
        if invoice.kind == InvoiceKind::Change {
            return self.first_call_for(step, Terms::of(invoice));
        }
        let extra = self.subscriber.extras_on(invoice).pop();
        self.calls_before(step).find(|call| call.request.extra() == extra).map(|it| it.began_at)
    }

    fn first_call_for(&self, step: &Step, new: Terms) -> Option<Timestamp> {
        self.calls_for(step, new).next().map(|call| call.began_at)
    }

    fn calls_for(
        &self,
        step: &Step,
        new: Terms,
    ) -> impl Iterator<Item = &SubscriptionCall> + use<'_> {
        let old = Terms::present(step.before);
        self.calls_before(step)
            .filter(move |call| call.request.change().is_some_and(|it| old.after(it) == new))
    }
}

fn is_for_now(call: &SubscriptionCall, terms: Terms) -> bool {
    call.request.change().is_some_and(|change| terms.timing_of(change) == When::Now)
}

//! What a subscription carries from one invoice to the next, and what each period may give back.

use jiff::Timestamp;

use super::{Charge, Coupon, Extra, Invoice, Redemption, Subscription, invoice::tax_free_part};
use crate::{ids::PaymentKey, payment::CancelStatus};

/// Past periods whose refunds still take credit back.
const MAX_EARLIER_PERIODS: usize = 24;
/// For the running period, and for the earlier ones together. It keeps the head row small.
pub(super) const MAX_PAYMENTS: usize = 500;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Account {
    /// What is reserved or held counts too. Below zero after a refund has taken spent credit back.
    pub credit: i64,
    pub coupon: Option<Redemption>,
    /// How many coupons it has ever redeemed.
    pub redemptions: u32,
    /// They wait for the next renewal, and stay here until that is paid.
    pub extras: Vec<Extra>,
    pub held: Held,
    /// The stack's setting when it was last advanced, so that the record alone says what it owes.
    /// Absent while it has been billed nothing but its plan's price, which no minimum changes.
    pub minimum_charge: Option<i64>,
    /// The last period that was paid for.
    pub period: Option<PeriodAccount>,
    /// Those before it that gave credit, oldest first.
    pub earlier_periods: Vec<PeriodAccount>,
}

/// What came too near a renewal to change it, and waits until that has settled.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Held {
    /// The part of the balance that the renewal does not see.
    pub credit: i64,
    pub extras: Vec<Extra>,
    pub replaces_coupon: bool,
    pub coupon: Option<Redemption>,
}

/// I12: what one period has taken for the plan, and what of that has gone back.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PeriodAccount {
    /// The coupon that it was paid with.
    pub coupon: Option<Coupon>,
    /// The amount of the invoice that began it, unless an earlier release or another server did.
    pub first_invoice: Option<i64>,
    /// By card or by credit.
    pub taken: i64,
    /// Given back for unused time.
    pub credited: i64,
    /// Prorations too small to charge, which come off later credit.
    pub waived: i64,
    pub payments: Vec<PlanPayment>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PlanPayment {
    pub payment: PaymentKey,
    /// Its refunds count up to this. The rest of it paid for extras.
    pub for_plan: i64,
    /// The part of `for_plan` that carries no VAT.
    pub tax_free: i64,
    pub refunds: Refunds,
    /// Of its part of the refund that came with a cancel.
    pub cancel_refund: Option<CancelStatus>,
    /// How much that part is.
    pub cancel_amount: i64,
}

/// What has gone back of one payment, and what is on its way.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Refunds {
    pub completed: i64,
    pub open: i64,
}

impl Account {
    /// What the next renewal may use, if nothing else has reserved it.
    pub(super) fn credit_for_renewal(&self) -> i64 {
        self.credit - self.held.credit
    }

    pub fn waiting_extras(&self) -> impl Iterator<Item = &Extra> {
        self.extras.iter().chain(&self.held.extras)
    }

    pub fn extras_amount(&self) -> i64 {
        self.waiting_extras().map(|extra| extra.amount).sum()
    }

    /// I11: a paid invoice uses up its credit and its extras.
    pub(super) fn spend(&mut self, invoice: &Invoice) {
        self.credit -= invoice.credit();
        self.extras.retain(|extra| !invoice.extras.contains(&extra.key));
    }

    /// A coupon that has run out is shown until the last period that it discounts is over.
    pub(super) fn start_period(&mut self, invoice: &Invoice) {
        let is_used = |it: &Redemption| invoice.coupon.as_ref() == Some(&it.coupon);
        self.coupon.take_if(|it| it.is_spent());
        if let Some(redemption) = self.coupon.as_mut().filter(|it| is_used(it)) {
            redemption.periods_used += 1;
        }
        let next = PeriodAccount {
            coupon: invoice.coupon.clone(),
            first_invoice: Some(invoice.amount()),
            ..PeriodAccount::default()
        };
        if let Some(mut last) = self.period.replace(next) {
            last.credited += invoice.unused_time();
            self.credit -= last.take_back_excess();
            let can_be_refunded = last.credited > 0 && !last.payments.is_empty();
            self.earlier_periods.extend(can_be_refunded.then_some(last));
        }
        let earlier = &mut self.earlier_periods;
        while earlier.len() > MAX_EARLIER_PERIODS
            || earlier.iter().map(|period| period.payments.len()).sum::<usize>() > MAX_PAYMENTS
        {
            earlier.remove(0);
        }
        self.release_held();
    }

    pub(super) fn release_held(&mut self) {
        let held = std::mem::take(&mut self.held);
        self.extras.extend(held.extras);
        if held.replaces_coupon {
            self.coupon = held.coupon;
        }
    }
}

impl PeriodAccount {
    pub(super) fn add(&mut self, charge: &Charge) {
        let (payment, for_plan) = (charge.payment.clone(), charge.invoice.for_plan_by_card);
        self.taken += charge.invoice.for_plan;
        if for_plan > 0 {
            let terms = charge.terms();
            let tax_free = tax_free_part(terms.tax_free(), for_plan, terms.price());
            self.payments.push(PlanPayment {
                payment,
                for_plan,
                tax_free,
                refunds: Refunds::default(),
                cancel_refund: None,
                cancel_amount: 0,
            });
        }
    }

    /// The credit for unused time that is worth `amount`.
    pub(super) fn credit_for(&self, amount: i64) -> i64 {
        (amount - self.waived).clamp(0, self.cap())
    }

    /// What may still go back, as credit or as a refund.
    pub(super) fn cap(&self) -> i64 {
        let refunded = self.refunded(|refunds| refunds.completed + refunds.open);
        (self.taken - self.credited - refunded).max(0)
    }

    fn refunded(&self, part: impl Fn(Refunds) -> i64) -> i64 {
        self.payments.iter().map(|it| part(it.refunds).min(it.for_plan)).sum()
    }

    /// Returns the credit that its refunds have made too much.
    fn take_back_excess(&mut self) -> i64 {
        let gone_back = self.credited + self.refunded(|refunds| refunds.completed);
        let excess = (gone_back - self.taken).clamp(0, self.credited);
        self.credited -= excess;
        excess
    }
}

impl Subscription {
    /// The payments whose refunds limit the credit for the running period.
    pub fn period_payments(&self) -> impl Iterator<Item = &PaymentKey> {
        self.plan_payments().map(|paid| &paid.payment)
    }

    /// Oldest first.
    pub(super) fn plan_payments(&self) -> impl DoubleEndedIterator<Item = &PlanPayment> {
        self.head.account.period.iter().flat_map(|period| &period.payments)
    }

    /// I12. It takes a payment's totals, so being told twice, or out of order, does no harm.
    pub fn record_refunds(&mut self, payment: &PaymentKey, refunds: Refunds, now: Timestamp) {
        let account = &mut self.head.account;
        let mut periods = account.period.iter_mut().chain(&mut account.earlier_periods);
        let excess = periods.find_map(|period| {
            let known = &mut period.payments.iter_mut().find(|it| it.payment == *payment)?.refunds;
            if refunds.completed >= known.completed {
                *known = refunds;
            }
            Some(period.take_back_excess())
        });
        if let Some(excess @ 1..) = excess {
            self.add_credit(-excess, now);
            let detail = format!("{}, for a refund of {payment}", self.terms().money(excess));
            self.head.history.record(now, "CREDIT_TAKEN_BACK").detail(detail);
            self.align_charges(now);
        }
        self.cap_unassigned_refund(now);
    }

    pub(super) fn credit_unused_time(&mut self, credit: i64, now: Timestamp) {
        if let (1.., Some(period)) = (credit, &mut self.head.account.period) {
            period.credited += credit;
            self.add_credit(credit, now);
            let credit = self.terms().money(credit);
            self.head.history.record(now, "TIME_CREDITED").detail(credit);
        }
    }

    pub(super) fn add_credit(&mut self, amount: i64, now: Timestamp) {
        if self.is_renewal_near(now) {
            self.head.account.held.credit += amount;
        }
        self.head.account.credit += amount;
    }
}

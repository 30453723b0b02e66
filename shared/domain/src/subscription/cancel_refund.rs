//! The refund that comes with a cancel (I12).
//!
//! The cancel's own commit stores what is owed. Each payment of the period then takes its part,
//! newest first, in a commit of both records that follows a lookup. So a part is asked for once,
//! and the cap counts every refund that has been made until then.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Cancellation, PlanPayment, Subscription, SubscriptionStatus};
use crate::{
    ids::PaymentKey,
    money::{TaxSplit, share},
    payment::CancelStatus,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum RefundKind {
    None,
    /// The time that is left, at the net price.
    Unused,
    /// All that the running period took for the plan.
    Period,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CancelRefund {
    pub kind: RefundKind,
    /// To the card.
    pub amount: i64,
    /// What no payment can return, because credit or another server took it.
    pub credit: i64,
    /// The part of `amount` that no payment has been asked for yet.
    pub unassigned: i64,
    /// That part has waited for an hour, and asking PortOne after that did not help.
    pub is_overdue: bool,
}

impl RefundKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "NONE",
            Self::Unused => "UNUSED",
            Self::Period => "PERIOD",
        }
    }
}

impl PlanPayment {
    /// What a cancel can still get back of it.
    fn refundable(&self) -> i64 {
        let left = self.for_plan - self.refunds.completed - self.refunds.open;
        if self.cancel_refund.is_some() { 0 } else { left.max(0) }
    }
}

impl Subscription {
    /// `None` unless its cancel has given, or will give, money back.
    pub fn refund_status(&self) -> Option<CancelStatus> {
        let refund = self.cancel_refund().filter(|refund| refund.amount > 0)?;
        let has_part = |status| self.plan_payments().any(|it| it.cancel_refund == Some(status));
        Some(if has_part(CancelStatus::Failed) {
            CancelStatus::Failed
        } else if refund.unassigned > 0 || has_part(CancelStatus::Pending) {
            CancelStatus::Pending
        } else {
            CancelStatus::Completed
        })
    }

    /// What this payment must refund now, if it is its turn. Record its refunds first.
    pub fn refund_due_from(&self, payment: &PaymentKey) -> Option<TaxSplit> {
        let paid = self.payment_to_refund().filter(|paid| paid.payment == *payment)?;
        let total = self.cancel_refund()?.unassigned.min(paid.refundable());
        Some(TaxSplit { total, tax_free: share(paid.tax_free, total, paid.for_plan) })
    }

    /// The payment has accepted a request for `amount`, which is 0 if it had nothing left.
    pub fn record_refund_request(&mut self, payment: &PaymentKey, amount: i64, now: Timestamp) {
        let detail = format!("{} of {payment}", self.terms().money(amount));
        let Some(paid) = self.plan_payment_mut(payment) else { return };
        paid.refunds.open += amount;
        paid.cancel_amount = amount;
        paid.cancel_refund =
            Some(if amount > 0 { CancelStatus::Pending } else { CancelStatus::Completed });
        if let Some(refund) = self.cancel_refund_mut() {
            (refund.unassigned, refund.is_overdue) = (refund.unassigned - amount, false);
        }
        self.head.history.record(now, "REFUND_REQUESTED").detail(detail);
        self.cap_unassigned_refund(now);
    }

    pub fn record_refund_status(
        &mut self,
        payment: &PaymentKey,
        new: CancelStatus,
        now: Timestamp,
    ) {
        let Some(paid) = self.plan_payment_mut(payment) else { return };
        if paid.cancel_refund.replace(new) != Some(new) {
            let event = match new {
                CancelStatus::Pending => "REFUND_REQUESTED",
                CancelStatus::Completed => "REFUNDED",
                CancelStatus::Failed => "REFUND_FAILED",
            };
            self.head.history.record(now, event).detail(payment);
        }
    }

    /// A part is cut if others have refunded its payment before its turn. The rest is owed again,
    /// as far as the cap now allows. Record the payment's refunds first.
    pub fn record_refunded_part(&mut self, payment: &PaymentKey, amount: i64, now: Timestamp) {
        let Some(paid) = self.plan_payment_mut(payment) else { return };
        let cut = std::mem::replace(&mut paid.cancel_amount, amount) - amount;
        if let Some(refund) = self.cancel_refund_mut() {
            // The cancel of a restart that was never paid has asked for nothing.
            refund.unassigned += cut.clamp(0, refund.amount - refund.unassigned);
        }
        self.cap_unassigned_refund(now);
    }

    /// Only a period that is paid for and still runs has anything to give back. A renewal that is
    /// under way is not owed after the cancel, and goes back whole (I4).
    pub(super) fn price_refund(
        &self,
        asked: &Cancellation,
        now: Timestamp,
    ) -> Option<CancelRefund> {
        let (head, kind) = (&self.head, asked.refund.filter(|_| asked.asks_for_refund())?);
        let is_paid_for = head.status == SubscriptionStatus::Active && self.has_time_left(now);
        let total = match (head.term.filter(|_| is_paid_for), &head.account.period) {
            (Some(_), Some(paid)) if kind == RefundKind::Period => paid.cap(),
            (Some(term), Some(paid)) => paid.credit_for(term.period.prorate(self.net_price(), now)),
            _ => 0,
        };
        let amount = total.min(self.plan_payments().map(PlanPayment::refundable).sum());
        let credit = total - amount;
        Some(CancelRefund { kind, amount, credit, unassigned: amount, is_overdue: false })
    }

    /// For a subscription that has just ended.
    pub(super) fn owe_refund(&mut self, refund: CancelRefund, now: Timestamp) {
        if let Some(ending) = &mut self.head.ending {
            ending.refund = Some(refund);
        }
        self.credit_unused_time(refund.credit, now);
    }

    /// Another refund may have come since the cancel. What is still owed then follows the same rule.
    pub(super) fn cap_unassigned_refund(&mut self, now: Timestamp) {
        let cap = self.head.account.period.as_ref().map_or(0, |period| period.cap());
        let refundable = self.plan_payments().map(PlanPayment::refundable).sum();
        let Some(refund) = self.cancel_refund_mut() else { return };
        let total = refund.unassigned.min(cap);
        let by_card = total.min(refundable);
        refund.amount -= refund.unassigned - by_card;
        (refund.unassigned, refund.credit) = (by_card, refund.credit + total - by_card);
        self.credit_unused_time(total - by_card, now);
    }

    pub(super) fn payment_to_refund(&self) -> Option<&PlanPayment> {
        self.cancel_refund().filter(|refund| refund.unassigned > 0)?;
        self.plan_payments().rfind(|paid| paid.refundable() > 0)
    }

    /// When the cancel was made, while a part of its refund has still to be asked for.
    pub(super) fn refund_waits_since(&self) -> Option<Timestamp> {
        Some(self.payment_to_refund().and(self.head.ending)?.at)
    }

    pub(super) fn cancel_refund(&self) -> Option<CancelRefund> {
        self.head.ending?.refund
    }

    pub(super) fn cancel_refund_mut(&mut self) -> Option<&mut CancelRefund> {
        self.head.ending.as_mut()?.refund.as_mut()
    }

    fn plan_payment_mut(&mut self, payment: &PaymentKey) -> Option<&mut PlanPayment> {
        self.head.account.period.as_mut()?.payments.iter_mut().find(|it| it.payment == *payment)
    }
}

//! A payment's part of the refund that comes with its subscription's cancel.

use super::{
    Cancel, CancelRequest, CancelStatus, Payment, Target, keyed_gate, pricing::Price,
    request::Identity,
};
use crate::{
    gateway::Requester, history::Author, money::TaxSplit, policy::Context, refusal::Refusal,
};

/// Its `Idempotency-Key`. A payment buys one period, so it has one such request at most.
pub const CANCEL_REFUND_KEY: &str = "hanbeon-subscription-cancel";

pub(super) fn is_cancel_refunds_gate(gate: &str) -> bool {
    gate == keyed_gate(CANCEL_REFUND_KEY)
}

impl Cancel {
    pub(super) fn is_cancel_refund(&self) -> bool {
        self.idempotency_key.as_deref() == Some(CANCEL_REFUND_KEY)
            && is_cancel_refunds_gate(&self.gate)
    }
}

impl Payment {
    /// Accepts a request for as much of `owed` as is left, past the limit, and returns its amount.
    pub fn refund_on_cancel(&mut self, owed: TaxSplit, context: &Context) -> i64 {
        if let Some(earlier) = self.cancel_refund() {
            return earlier.amount.total.min(owed.total);
        }
        let amount = owed.within(self.cancellable());
        let target = Target::Amount {
            key: CANCEL_REFUND_KEY.to_owned(),
            amount: amount.total,
            tax_free: Some(amount.tax_free),
        };
        let (Ok(identity), 1..) = (self.identify(&target), amount.total) else { return 0 };
        let request = CancelRequest {
            requester: Some(Requester::Customer),
            ..CancelRequest::new(target, "구독 해지에 따른 환불".to_owned(), Author::hanbeon())
        };
        let price = Price { claims: Vec::new(), amount, returned_deduction: 0 };
        self.put_cancel(self.accepted(identity, &request, price, context));
        amount.total
    }

    /// COMPLETED once the customer has the money: through PortOne or not, by this request or by
    /// others that have emptied the payment.
    pub fn cancel_refund_status(&self) -> Option<CancelStatus> {
        let cancel = self.cancel_refund()?;
        let is_overtaken = cancel.status() == CancelStatus::Failed && !self.holds_money();
        let is_back = cancel.has_given_back() || is_overtaken;
        Some(if is_back { CancelStatus::Completed } else { cancel.status() })
    }

    /// Once it has gone back. That can be less than was accepted.
    pub fn refunded_on_cancel(&self) -> Option<i64> {
        self.cancel_refund().filter(|it| it.has_given_back()).map(|cancel| cancel.amount.total)
    }

    pub(super) fn cancel_refund(&self) -> Option<&Cancel> {
        self.cancels.iter().find(|cancel| cancel.is_cancel_refund())
    }

    /// A caller can use the key to retry that request, and for nothing else.
    pub(super) fn require_key_not_reserved(&self, identity: &Identity) -> Result<(), Refusal> {
        if is_cancel_refunds_gate(&identity.gate) && self.cancel(&identity.id).is_none() {
            let problem = "is reserved for the refund of a cancelled subscription";
            return Err(Refusal::invalid("Idempotency-Key", problem));
        }
        Ok(())
    }
}

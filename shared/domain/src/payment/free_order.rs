//! An order that points or coupons paid for in full. PortOne never sees it, so it is paid on its
//! lines' word alone, and only until PortOne shows a payment under its key after all.

use jiff::Timestamp;

use super::{CancelStatus, Ledger, LedgerStatus, Payment, PaymentStatus};
use crate::money::TaxSplit;

impl Payment {
    pub fn is_free_order(&self) -> bool {
        self.paid().is_some_and(|ledger| ledger.is_free)
    }

    /// Call it when a lookup has shown that PortOne has no such payment.
    pub fn note_absence(&mut self, now: Timestamp) {
        let Some(order) = &self.registration else { return };
        let (total, currency) = order.price();
        if total == TaxSplit::ZERO && self.head.ledger.is_none() && self.subscription.is_none() {
            let ledger = Ledger::new(LedgerStatus::Paid, now, total, currency);
            self.head.ledger = Some(Ledger { is_free: true, ..ledger });
            self.head.watch = None;
            self.head.history.record(now, "PAID").detail("a free order");
        }
    }

    /// It has no money to go by, so it goes by its units.
    pub(super) fn status_of_free_order(&self) -> PaymentStatus {
        let bought: i64 = self.lines().iter().map(|line| line.quantity).sum();
        match self.units(CancelStatus::Completed).iter().sum() {
            0 => PaymentStatus::Paid,
            returned if returned < bought => PaymentStatus::PartialCancelled,
            _ => PaymentStatus::Cancelled,
        }
    }
}

//! Subscriptions that were stored before there were invoices.

use super::{
    Charge, ChargeKind, ChargeState, Invoice, PeriodAccount, Subscription, SubscriptionStatus,
    invoice::{Bill, BilledTime},
};

impl Subscription {
    /// Works out what such a record does not say, from the charges, all of which it still holds.
    /// It leaves any other record as it is.
    pub fn complete_released_record(&mut self) {
        for charge in self.charges.iter_mut().filter(|charge| charge.invoice.lines.is_empty()) {
            charge.invoice = one_line_invoice(charge);
        }
        if self.head.next_charge == 0 {
            self.head.next_charge = self.charges.len();
        }
        if self.head.status == SubscriptionStatus::Active && self.head.account.period.is_none() {
            self.head.account.period = Some(self.account_of_running_period());
        }
    }

    fn account_of_running_period(&self) -> PeriodAccount {
        let end = self.head.term.map(|term| term.period.end);
        let paid = self.charges.iter().filter(|charge| {
            matches!(charge.state, ChargeState::Paid { .. }) && Some(charge.period.end) == end
        });
        let mut account = PeriodAccount::default();
        paid.clone().for_each(|charge| account.add(charge));
        // Nothing here bought the period itself, so it was imported, and counts as paid.
        if paid.clone().all(|charge| charge.kind.is_change()) {
            account.taken = account.taken.max(self.head.plan.price.amount);
        }
        account
    }
}

fn one_line_invoice(charge: &Charge) -> Invoice {
    let mut terms = charge.terms();
    let time = match charge.kind {
        ChargeKind::Upgrade { .. } => BilledTime::Rest { amount: charge.price.amount },
        _ => {
            terms.plan.price.amount = charge.price.amount;
            BilledTime::Period { coupon: None, unused: 0 }
        }
    };
    Invoice::price(Bill { terms: &terms, time, extras: &[], credit: 0, minimum: 0 })
}

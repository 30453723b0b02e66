//! A payment as the journal sees it.

use super::Payment;
use crate::{
    gateway::{Cancellation, CancellationStatus},
    journal::{Movement, Refund},
};

impl Payment {
    /// The charge and each refund that has succeeded, with their shares as they stand at present.
    pub fn movements(&self) -> Vec<Movement> {
        let Some(ledger) = self.paid().filter(|ledger| !ledger.is_free) else { return Vec::new() };
        let movement = |at, refund, shares| Movement {
            payment: self.key().clone(),
            at,
            currency: ledger.currency.clone(),
            subscription: self.subscription.clone(),
            refund,
            shares,
        };
        let refund = |made: &Cancellation, request, reason: &str, shares| {
            let refund =
                Refund { cancellation: made.id.clone(), request, reason: reason.to_owned() };
            (made.status == CancellationStatus::Succeeded)
                .then(|| movement(made.at, Some(refund), shares))
        };
        let ours = self.cancels.iter().filter_map(|cancel| {
            let made = cancel.cancellation()?;
            let shares = self.shares_of(made.amount, &cancel.seller_shares);
            refund(made, Some(cancel.id.clone()), &cancel.terms.reason, shares)
        });
        let outside = self.externals.iter().filter_map(|external| {
            let made = &external.cancellation;
            refund(made, None, &made.reason, self.external_allocations(external))
        });
        let charge = movement(ledger.since, None, self.charge_shares());
        [charge].into_iter().chain(ours).chain(outside).collect()
    }
}

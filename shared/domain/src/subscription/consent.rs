//! The customer's consent to a first payment after a trial, or to a price that rises by itself.
//!
//! Consent is to a net price. Credit and extras move the invoice, and need none.

use jiff::{SignedDuration, Timestamp};

use super::{
    Charge, Coupon, Effect, Subscription, SubscriptionStatus, Terms, billing::RENEWAL_FREEZE,
    invoice::net_price,
};
use crate::{
    history::Author,
    policy::Context,
    refusal::{Refusal, RefusalCode},
};

const CONSENT_WINDOW: SignedDuration = SignedDuration::from_hours(30 * 24);

/// For the next period only.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Consent {
    pub at: Timestamp,
    pub net_price: i64,
}

impl Subscription {
    /// Its next period is neither booked nor charged until the customer consents.
    pub fn lacks_consent(&self) -> bool {
        self.needs_consent_to(&self.next_terms(), self.next_coupon())
    }

    /// One that is recent enough for the next charge.
    pub fn valid_consent(&self) -> Option<Consent> {
        let from = self.takes_consent_from()?;
        self.head.consent.filter(|consent| from <= consent.at)
    }

    pub(super) fn record_consent(
        &mut self,
        amount: i64,
        author: &Author,
        now: Timestamp,
    ) -> Result<Effect, Refusal> {
        let from = self.takes_consent_from().filter(|_| !self.has_ended(now));
        let from = from.ok_or_else(|| self.wrong_status("take consent to a renewal", now))?;
        let [asked, due] =
            [amount, self.renewal_invoice().amount()].map(|it| self.terms().money(it));
        if asked != due {
            let detail = format!("amount: is {asked}, but the upcoming invoice is for {due}");
            return Err(RefusalCode::AmountChanged.because(detail));
        }
        if now < from {
            return Err(RefusalCode::WrongStatus.because(format!(
                "consent counts only in the 30 days before a charge; for subscription {}, ask the \
                 customer from {from}",
                self.id()
            )));
        }
        self.head.consent = Some(Consent { at: now, net_price: self.next_net_price() });
        self.head.history.record(now, "CONSENTED").detail(due).by(author);
        Ok(Effect::CHANGED)
    }

    pub(super) fn has_consent_to(&self, amount: i64) -> bool {
        self.valid_consent().is_some_and(|consent| self.next_net_price() <= consent.net_price)
            && self.renewal_invoice().amount() == amount
    }

    /// A charge that a caller has asked for needs none.
    pub(super) fn has_consent_for(&self, charge: &Charge) -> bool {
        !charge.kind.is_automatic()
            || !self.needs_consent_to(&charge.terms(), charge.invoice.coupon.as_ref())
    }

    /// The time to charge has come without consent, and no payment under way can make up for it.
    pub(super) fn is_consent_overdue(&self, now: Timestamp) -> bool {
        let may_renew = |it: &Charge| it.kind.is_renewal() && it.may_be_paid();
        self.lacks_consent()
            && self.next_charge_at().is_some_and(|time| time <= now)
            && !self.charges.iter().any(|it| may_renew(it) && self.has_consent_for(it))
    }

    /// For a change that the customer asks for when the period is due already. There is no time
    /// left to ask them again.
    pub(super) fn extend_consent_to_next_price(&mut self) {
        let net_price = self.next_net_price();
        if let Some(consent) = &mut self.head.consent {
            consent.net_price = consent.net_price.max(net_price);
        }
    }

    /// A stack that begins to require consent does not stop a charge that is about to be made.
    pub(super) fn follow_consent_setting(&mut self, context: &Context) {
        let (now, is_required) = (context.now, context.policy.consent_required);
        let is_too_late = || {
            self.is_renewal_near(now)
                || self.next_charge_at().is_some_and(|time| time <= now + RENEWAL_FREEZE)
        };
        if self.head.status != SubscriptionStatus::Cancelled && !(is_required && is_too_late()) {
            self.head.requires_consent = is_required;
        }
    }

    /// A plan and seats are the customer's own choice, so only a coupon can raise a price by itself.
    fn needs_consent_to(&self, terms: &Terms, coupon: Option<&Coupon>) -> bool {
        let head = &self.head;
        if !head.requires_consent || self.next_charge_at().is_none() {
            return false;
        }
        let accepted = match &head.account.period {
            Some(paid) => net_price(terms, paid.coupon.as_ref()).max(self.net_price()),
            // It was imported as it is, or its trial ended before consent was required.
            None if head.dunning.is_some() && head.consent.is_none() => return false,
            None => 0,
        };
        let consented = self.valid_consent().map_or(0, |consent| consent.net_price);
        net_price(terms, coupon) > accepted.max(consented)
    }

    /// Consent to a renewal holds for its retries.
    fn takes_consent_from(&self) -> Option<Timestamp> {
        let unpaid_from = self.head.dunning.map(|dunning| dunning.unpaid_from);
        Some(unpaid_from.or(self.next_charge_at())? - CONSENT_WINDOW)
    }

    fn next_net_price(&self) -> i64 {
        net_price(&self.next_terms(), self.next_coupon())
    }
}

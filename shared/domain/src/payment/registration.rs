//! What was bought, and from whom.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Cancel, Payment, PaymentStatus};
use crate::{
    history::Author,
    ids::{ItemId, MerchantId},
    money::{Currency, MAX_AMOUNT, Money, TaxSplit},
    refusal::{Refusal, RefusalCode},
};

pub const MAX_LINES: usize = 500;
pub const MAX_MERCHANTS: usize = 20;
pub const MAX_QUANTITY: i64 = 1_000_000;

/// A checkout that takes longer is left to webhooks and reconciliation.
const CHECKOUT_TIME: SignedDuration = SignedDuration::from_hours(24);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registration {
    pub merchant: MerchantId,
    pub currency: Currency,
    /// By id. Claims point into this list, which cannot change once there is money to claim.
    pub lines: Vec<Line>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    pub id: ItemId,
    /// Of all its units together.
    pub amount: TaxSplit,
    pub quantity: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its seller, if that is not the payment's own merchant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merchant: Option<MerchantId>,
    /// The shop's points that were spent on all its units. PortOne never sees them.
    #[serde(default)]
    pub points: i64,
}

impl Registration {
    /// Checks the lines against each other; each one's own ranges are the caller's to check.
    pub fn new(
        merchant: MerchantId,
        currency: Currency,
        mut lines: Vec<Line>,
    ) -> Result<Self, Refusal> {
        if !(1..=MAX_LINES).contains(&lines.len()) {
            return Err(Refusal::invalid("items", format!("must hold 1 to {MAX_LINES} items")));
        }
        lines.sort_by(|a, b| a.id.cmp(&b.id));
        if let Some([line, _]) = lines.array_windows().find(|[a, b]| a.id == b.id) {
            let problem = format!("paymentItemId {} appears twice", line.id);
            return Err(Refusal::invalid("items", problem));
        }
        for line in &mut lines {
            line.merchant.take_if(|seller| *seller == merchant);
        }
        let merchants = lines.iter().map(|line| &line.merchant).collect::<BTreeSet<_>>().len();
        if merchants > MAX_MERCHANTS {
            let problem = format!("must be of at most {MAX_MERCHANTS} merchants, not {merchants}");
            return Err(Refusal::invalid("items", problem));
        }
        let registration = Self { merchant, currency, lines };
        if registration.points() > MAX_AMOUNT {
            let problem = format!("pointAmount must add up to at most {MAX_AMOUNT}");
            return Err(Refusal::invalid("items", problem));
        }
        if registration.price().0.total > MAX_AMOUNT {
            return Err(Refusal::invalid("items", format!("must add up to at most {MAX_AMOUNT}")));
        }
        Ok(registration)
    }

    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    pub fn merchant_of<'a>(&'a self, line: &'a Line) -> &'a MerchantId {
        line.merchant.as_ref().unwrap_or(&self.merchant)
    }

    pub fn points(&self) -> i64 {
        self.lines.iter().map(|line| line.points).sum()
    }

    pub(super) fn price(&self) -> (TaxSplit, Currency) {
        (self.lines.iter().map(|line| line.amount).sum(), self.currency.clone())
    }
}

impl Payment {
    /// Returns whether this is the payment's first registration.
    pub fn register(
        &mut self,
        registration: &Registration,
        author: &Author,
        now: Timestamp,
    ) -> Result<bool, Refusal> {
        if self.registration.as_ref() == Some(registration) {
            return Ok(false);
        }
        let is_first = self.registration.is_none();
        if self.is_free_order() && self.request_count() == 0 {
            self.head.ledger = None;
        }
        if self.paid().is_none() {
            self.poll_for(CHECKOUT_TIME, now);
        } else if !is_first {
            let state = if self.is_free_order() { "has a refund" } else { "is paid" };
            let detail =
                format!("payment {} {state} and is registered with other content", self.key());
            return Err(RefusalCode::PaymentAlreadyRegistered.because(detail));
        } else if let Some(mismatch) = self.mismatch_with(registration) {
            return Err(RefusalCode::AmountMismatch.because(mismatch));
        }
        self.head.registered_after_full_refund = self.status() == PaymentStatus::Cancelled;
        self.registration = Some(registration.clone());
        // An `all` that kept something back is the one earlier refund that the sellers bear.
        if let Some(index) = self.cancels.iter().position(|it| it.terms.all && it.holds()) {
            self.share_out_again(index, Cancel::has_given_back);
        }
        self.share_out_last_external();
        self.head.history.record(now, "REGISTERED").by(author);
        Ok(is_first)
    }

    pub(super) fn mismatch(&self) -> Option<String> {
        self.mismatch_with(self.registration.as_ref()?)
    }

    fn mismatch_with(&self, registration: &Registration) -> Option<String> {
        let paid = self.paid().map(|ledger| (ledger.total, ledger.currency.clone()))?;
        let ordered = registration.price();
        let show = |(amount, currency): (TaxSplit, Currency)| {
            format!("{} ({} tax-free)", Money { amount: amount.total, currency }, amount.tax_free)
        };
        (paid != ordered).then(|| {
            let (key, ordered, paid) = (self.key(), show(ordered), show(paid));
            format!("the items of payment {key} add up to {ordered}, but PortOne shows {paid} paid")
        })
    }

    pub(super) fn lines(&self) -> &[Line] {
        self.registration.as_ref().map_or(&[], Registration::lines)
    }

    /// `line` is one of this payment's.
    pub(super) fn merchant_of<'a>(&'a self, line: &'a Line) -> &'a MerchantId {
        self.registration.as_ref().expect("a payment with a line is registered").merchant_of(line)
    }
}

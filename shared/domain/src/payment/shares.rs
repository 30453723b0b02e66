//! I10: which merchant bears how much of a refund.
//!
//! A *seller* is any merchant of a line but the payment's own. Only sellers' shares are worked out
//! and stored. The payment's own merchant bears the rest, so shares add up whatever happens, and a
//! payment without sellers stores none. They are worked out when a request is accepted, as if every
//! open one will succeed, and again at its turn and when it completes, from what has.

use std::collections::BTreeMap;

use super::{Cancel, Claim, External, Payment, claims::Counts};
use crate::{
    gateway::CancellationStatus,
    ids::MerchantId,
    journal::Share,
    money::{TaxSplit, apportion},
};

/// An amount for each of some merchants, in the order of their ids.
#[derive(Debug, Clone, Default)]
pub(super) struct ByMerchant(BTreeMap<MerchantId, TaxSplit>);

impl ByMerchant {
    pub fn get(&self, merchant: &MerchantId) -> TaxSplit {
        self.0.get(merchant).copied().unwrap_or_default()
    }

    pub fn sum(&self) -> TaxSplit {
        self.0.values().copied().sum()
    }

    /// `amount` among the sellers, and the rest on `own`.
    fn of_shares(amount: TaxSplit, sellers: &[Share], own: &MerchantId) -> Self {
        let mut shares = Self::default();
        sellers.iter().for_each(|share| shares.add(&share.merchant, share.amount));
        shares.add(own, amount - shares.sum());
        shares
    }

    fn add(&mut self, merchant: &MerchantId, amount: TaxSplit) {
        match self.0.get_mut(merchant) {
            Some(sum) => *sum = *sum + amount,
            None => drop(self.0.insert(merchant.clone(), amount)),
        }
    }

    fn map(&self, amount_of: impl Fn(&MerchantId, TaxSplit) -> TaxSplit) -> Self {
        Self(self.0.iter().map(|(id, amount)| (id.clone(), amount_of(id, *amount))).collect())
    }

    /// What the deduction takes off each of these shares, out of its taxable part first.
    pub fn cuts(&self, deduction: Deduction) -> Self {
        let bears = |merchant| deduction.from.is_none_or(|only| only == merchant);
        let weights = self.0.iter().map(|(id, it)| if bears(id) { it.total.max(0) } else { 0 });
        let cuts = apportion(deduction.amount, &weights.collect::<Vec<_>>());
        let cut = |((id, share), cut): ((&MerchantId, &TaxSplit), i64)| {
            let taxable = cut.min(share.taxable().max(0));
            (id.clone(), TaxSplit::from_parts(taxable, cut - taxable))
        };
        Self(self.0.iter().zip(cuts).map(cut).collect())
    }

    fn into_shares(self) -> Vec<Share> {
        let shares = self.0.into_iter().filter(|(_, amount)| *amount != TaxSplit::ZERO);
        shares.map(|(merchant, amount)| Share { merchant, amount }).collect()
    }
}

/// What a refund keeps back.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Deduction<'a> {
    pub amount: i64,
    /// Without one, it comes off every share in proportion.
    pub from: Option<&'a MerchantId>,
}

/// The refunds that count as having come before the one that is being shared out.
pub(super) struct Earlier<'a> {
    payment: &'a Payment,
    own: MerchantId,
    requests: Vec<&'a Cancel>,
    outside: Vec<&'a External>,
}

impl Earlier<'_> {
    /// What each merchant has left. Only the payment's own can have less than nothing.
    pub fn left(&self) -> ByMerchant {
        let mut left = self.payment.charged();
        let ours = self.requests.iter().map(|it| (it.amount, &it.seller_shares));
        let outside = self.outside.iter().map(|it| (it.cancellation.amount, &it.seller_shares));
        for (amount, sellers) in ours.chain(outside) {
            for (merchant, share) in ByMerchant::of_shares(amount, sellers, &self.own).0 {
                left.add(&merchant, TaxSplit::ZERO - share);
            }
        }
        left
    }

    /// What refunds of items have kept back from each merchant's share, as far as a seller has it still.
    pub fn kept(&self) -> ByMerchant {
        let mut kept = ByMerchant::default();
        for cancel in self.requests.iter().filter(|it| !it.terms.all) {
            let shares = ByMerchant::of_shares(cancel.amount, &cancel.seller_shares, &self.own);
            for (merchant, value) in self.payment.value_by_merchant(&cancel.claims).0 {
                kept.add(&merchant, value.saturating_sub(shares.get(&merchant)));
            }
        }
        let left = self.left();
        kept.map(|merchant, kept| match *merchant == self.own {
            true => kept,
            false => kept.within(left.get(merchant).at_least_zero()),
        })
    }

    /// The shares of an `all` that comes to `gross` before its own deduction.
    pub fn rest(&self, gross: TaxSplit, staying: &ByMerchant) -> ByMerchant {
        let rest = self.left().map(|merchant, left| left - staying.get(merchant));
        ByMerchant::of_shares(gross, &self.sellers_in(rest), &self.own)
    }

    /// What brings every seller to zero, if `amount` empties the payment. What was settled outside
    /// PortOne counts as gone, until PortOne has refunded that too.
    fn closing_shares(&self, amount: TaxSplit) -> Option<Vec<Share>> {
        let requests = self.requests.iter().copied().filter(|it| !it.is_settled_elsewhere());
        let (own, outside) = (self.own.clone(), self.outside.clone());
        let at_portone = Earlier { requests: requests.collect(), own, outside, ..*self };
        let left =
            [at_portone.left(), self.left()].into_iter().find(|it| it.sum().total <= amount.total);
        left.map(|left| self.sellers_in(left))
    }

    /// The sellers' shares of a request.
    pub fn share_out(&self, cancel: &Cancel) -> Vec<Share> {
        let (terms, amount) = (&cancel.terms, cancel.amount);
        if amount.total == 0 || !self.payment.has_sellers() {
            return Vec::new();
        }
        if let Some(shares) = self.closing_shares(amount) {
            return shares;
        }
        let gross = match &terms.borne_by {
            Some(merchant) => ByMerchant::of_shares(amount, &[], merchant),
            None if terms.all => {
                let staying =
                    if terms.keeps_deductions { self.kept() } else { ByMerchant::default() };
                self.rest(amount + TaxSplit::from_parts(terms.deduction, 0), &staying)
            }
            None => self.payment.value_by_merchant(&cancel.claims),
        };
        // By R5 the amount can be an earlier attempt's, which had another deduction.
        let kept_back = (gross.sum().total - amount.total).max(0);
        let cuts = gross.cuts(Deduction { amount: kept_back, from: terms.deducted_from.as_ref() });
        // R5 can also refund the same goods twice, which is no loss of their seller's.
        let left = self.left();
        self.sellers_in(gross.map(|merchant, gross| {
            (gross - cuts.get(merchant)).min_of_parts(left.get(merchant)).at_least_zero()
        }))
    }

    fn sellers_in(&self, mut shares: ByMerchant) -> Vec<Share> {
        shares.0.remove(&self.own);
        shares.into_shares()
    }
}

/// What a merchant took of a payment, and what of that is neither refunded nor held for a refund.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MerchantBalance {
    pub merchant: MerchantId,
    pub charged: TaxSplit,
    pub left: TaxSplit,
}

impl Payment {
    /// Who bears the request, by id, without those who bear nothing.
    pub fn allocations(&self, cancel: &Cancel) -> Vec<Share> {
        self.shares_of(cancel.amount, &cancel.seller_shares)
    }

    pub fn external_allocations(&self, external: &External) -> Vec<Share> {
        self.shares_of(external.cancellation.amount, &external.seller_shares)
    }

    pub(super) fn shares_of(&self, amount: TaxSplit, sellers: &[Share]) -> Vec<Share> {
        ByMerchant::of_shares(amount, sellers, &self.own_merchant()).into_shares()
    }

    /// Who took how much of what was paid.
    pub fn charge_shares(&self) -> Vec<Share> {
        self.charged().into_shares()
    }

    /// By id. Empty until it is paid.
    pub fn merchant_balances(&self) -> Vec<MerchantBalance> {
        let (charged, left) = (self.charged(), self.earlier(Cancel::holds).left());
        let balance = |(merchant, left)| {
            let charged = charged.get(&merchant);
            MerchantBalance { merchant, charged, left }
        };
        left.0.into_iter().map(balance).collect()
    }

    /// The requests that `counts` picks, and the outside cancellations that have succeeded.
    pub(super) fn earlier(&self, counts: impl Fn(&Cancel) -> bool) -> Earlier<'_> {
        let has_succeeded =
            |it: &&External| it.cancellation.status == CancellationStatus::Succeeded;
        Earlier {
            payment: self,
            own: self.own_merchant(),
            requests: self.cancels.iter().filter(|it| counts(it)).collect(),
            outside: self.externals.iter().filter(has_succeeded).collect(),
        }
    }

    /// Call it when a request's turn has come, and when it has completed.
    pub(super) fn settle_shares(&mut self, index: usize) {
        self.cancels[index].claims = self.present_claims(&self.cancels[index]);
        self.share_out_again(index, Cancel::has_given_back);
    }

    pub(super) fn share_out_again(&mut self, index: usize, counts: Counts) {
        let cancel = &self.cancels[index];
        let mut earlier = self.earlier(|other| other.id != cancel.id && counts(other));
        // Hanbeon can learn of its own refund after a later one from outside, as in a review.
        if let Some(made) = cancel.cancellation() {
            earlier.outside.retain(|external| external.cancellation.at <= made.at);
        }
        self.cancels[index].seller_shares = earlier.share_out(cancel);
        self.share_out_last_external();
    }

    /// An outside cancellation is the own merchant's, except that the last of those that empty the
    /// payment brings everyone to zero, in whatever order they became known.
    pub(super) fn share_out_last_external(&mut self) {
        let mut earlier = self.earlier(Cancel::has_given_back);
        earlier.outside.sort_by_key(|external| external.cancellation.at);
        let Some(last) = earlier.outside.pop().filter(|_| self.has_sellers()) else { return };
        let Some(shares) = earlier.closing_shares(last.cancellation.amount) else { return };
        let id = last.cancellation.id.clone();
        if let Some(last) = self.externals.iter_mut().find(|it| it.cancellation.id == id) {
            last.seller_shares = shares;
        }
    }

    /// Whether lines give any of the payment to another merchant than its own.
    pub(super) fn has_sellers(&self) -> bool {
        self.lines().iter().any(|line| line.merchant.is_some())
            && !self.head.registered_after_full_refund
            && self.is_paid_as_ordered()
    }

    /// Lines that come when all has gone back move nothing, not even to their own merchant.
    fn own_merchant(&self) -> MerchantId {
        if self.head.registered_after_full_refund { MerchantId::default() } else { self.merchant() }
    }

    pub(super) fn charged(&self) -> ByMerchant {
        let mut charged = ByMerchant::default();
        if self.has_sellers() {
            self.lines().iter().for_each(|line| charged.add(self.merchant_of(line), line.amount));
        } else if let Some(ledger) = self.paid() {
            charged.add(&self.own_merchant(), ledger.total);
        }
        charged
    }

    pub(super) fn value_by_merchant(&self, claims: &[Claim]) -> ByMerchant {
        let mut values = ByMerchant::default();
        for claim in claims {
            values.add(self.merchant_of(&self.lines()[claim.line]), claim.value);
        }
        values
    }
}

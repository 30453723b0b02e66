//! What a request would refund, and whether that much is left.

use std::fmt;

use super::{
    Bearer, Cancel, CancelRequest, Claim, Payment, Target,
    claims::{Counts, value_of},
    shares::{ByMerchant, Deduction},
};
use crate::{
    ids::MerchantId,
    money::TaxSplit,
    refusal::{Refusal, RefusalCode},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Price {
    pub claims: Vec<Claim>,
    pub amount: TaxSplit,
    /// The part of `amount` that earlier refunds had kept back.
    pub returned_deduction: i64,
}

/// What an `all` leaves with the shop.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Kept<'a> {
    pub deduction: Deduction<'a>,
    pub earlier_deductions: bool,
}

impl Payment {
    pub(super) fn price_request(&self, request: &CancelRequest) -> Result<Price, Refusal> {
        let target = &request.target;
        let deduction =
            Deduction { amount: target.deduction(), from: request.deducted_from.as_ref() };
        let of_items = |claims: Vec<Claim>| {
            let amount = self.less_deduction(
                value_of(&claims),
                &self.value_by_merchant(&claims),
                deduction,
            )?;
            Ok::<_, Refusal>(Price { claims, amount, returned_deduction: 0 })
        };
        let price = match target {
            Target::Lines { ids, .. } => of_items(self.claim_lines(ids)?)?,
            Target::Units { units, .. } => of_items(self.claim_units(units)?)?,
            Target::Remaining { ids, .. } => of_items(self.claim_rest_of(ids)?)?,
            Target::Amount { amount, tax_free, .. } => {
                let amount = self.with_tax(*amount, *tax_free, None)?;
                Price { claims: Vec::new(), amount, returned_deduction: 0 }
            }
            Target::AmountOf { amount, tax_free, bearer, .. } => {
                self.price_amount_of(bearer, self.with_tax(*amount, *tax_free, Some(bearer))?)?
            }
            Target::All | Target::AllBut { .. } => {
                self.require_nothing_open()?;
                let kept = Kept { deduction, earlier_deductions: target.keeps_deductions() };
                self.price_rest(self.cancellable(), kept, Cancel::holds)?
            }
        };
        self.require_fit(price.amount, self.cancellable())?;
        Ok(price)
    }

    fn price_amount_of(&self, bearer: &Bearer, amount: TaxSplit) -> Result<Price, Refusal> {
        let claims = match bearer {
            Bearer::Line(id) => vec![self.claim_goodwill(id, amount)?],
            Bearer::Merchant(merchant) => {
                self.require_lines_add_up()?;
                self.require_merchant_has(merchant, amount, Cancel::holds)?;
                self.claim_of_merchant(merchant, amount, Cancel::holds)
            }
        };
        Ok(Price { claims, amount, returned_deduction: 0 })
    }

    /// The price of an `all`, when `left` is left after the requests that `counts` picks.
    pub(super) fn price_rest(
        &self,
        left: TaxSplit,
        kept: Kept,
        counts: Counts,
    ) -> Result<Price, Refusal> {
        let earlier = self.earlier(counts);
        let deductions = earlier.kept();
        let kept_earlier = deductions.sum().within(left);
        let (gross, staying, returned) = match kept.earlier_deductions {
            true => (left - kept_earlier, deductions, 0),
            false => (left, ByMerchant::default(), kept_earlier.total),
        };
        let amount = self.less_deduction(gross, &earlier.rest(gross, &staying), kept.deduction)?;
        if amount != self.balance() && amount.total > 0 && self.balance_is_a_guess() {
            return Err(RefusalCode::AmountExceedsBalance.because(format!(
                "all: payment {} has a promotion and was partly refunded outside Hanbeon, so what is \
                 left to keep something from is not known exactly; refund it by amount",
                self.key()
            )));
        }
        let returned_deduction = returned.min(amount.total);
        Ok(Price { claims: self.claim_rest(counts), amount, returned_deduction })
    }

    /// Since the request was priced, others may have taken from its lines or its merchant.
    pub(super) fn require_bearers_have(
        &self,
        cancel: &Cancel,
        counts: Counts,
    ) -> Result<(), Refusal> {
        self.require_value_free(&cancel.claims, counts)?;
        let merchant = cancel.terms.borne_by.as_ref();
        merchant.map_or(Ok(()), |it| self.require_merchant_has(it, cancel.amount, counts))
    }

    fn require_merchant_has(
        &self,
        merchant: &MerchantId,
        amount: TaxSplit,
        counts: Counts,
    ) -> Result<(), Refusal> {
        let has_lines = self.lines().iter().any(|line| self.merchant_of(line) == merchant);
        if !has_lines && *merchant != self.merchant() {
            let detail = format!("merchantId: {merchant} has no part in payment {}", self.key());
            return Err(RefusalCode::AmountExceedsBalance.because(detail));
        }
        let left = self.earlier(counts).left().get(merchant);
        let left = left.at_least_zero().set_aside((TaxSplit::ZERO - left).at_least_zero());
        self.require_within(amount, left, format_args!("merchant {merchant}'s part"))
    }

    /// `left` is what is left of the payment.
    pub(super) fn require_fit(&self, amount: TaxSplit, left: TaxSplit) -> Result<(), Refusal> {
        self.require_within(amount, left, format_args!("payment {}", self.key())).map_err(
            |mut refusal| {
                let (open, settled) = (self.reserved(), self.settled_elsewhere());
                if amount.total > left.total && settled.total > 0 {
                    refusal.detail +=
                        &format!("; {} was settled outside PortOne", self.money(settled));
                } else if amount.total > left.total && open.total > 0 {
                    refusal.detail += &format!("; open refunds hold {}", self.money(open));
                }
                refusal
            },
        )
    }

    /// PortOne checks the taxable and the tax-free balance each by itself.
    pub(super) fn require_within(
        &self,
        amount: TaxSplit,
        left: TaxSplit,
        whole: fmt::Arguments,
    ) -> Result<(), Refusal> {
        if amount.fits_in(left) {
            return Ok(());
        }
        let money = |total| self.money(TaxSplit { total, tax_free: 0 });
        let detail = if amount.total > left.total {
            format!(
                "amount: {} is more than the {} left of {whole}",
                self.money(amount),
                self.money(left)
            )
        } else {
            let (part, asked, balance) = match amount.taxable() > left.taxable() {
                true => ("taxable", amount.taxable(), left.taxable()),
                false => ("tax-free", amount.tax_free, left.tax_free),
            };
            format!(
                "taxFreeAmount: with {} tax-free, the {part} part is {}, but the {part} balance of \
                 {whole} is {}; for this amount, taxFreeAmount must be from {} to {}",
                amount.tax_free,
                money(asked),
                money(balance),
                (amount.total - left.taxable()).max(0),
                left.tax_free.min(amount.total),
            )
        };
        Err(RefusalCode::AmountExceedsBalance.because(detail))
    }

    /// `shares` add up to `gross`.
    fn less_deduction(
        &self,
        gross: TaxSplit,
        shares: &ByMerchant,
        deduction: Deduction,
    ) -> Result<TaxSplit, Refusal> {
        if let Some(merchant) = deduction.from
            && deduction.amount > shares.get(merchant).total
        {
            let share = self.money(shares.get(merchant));
            let problem = format!(
                "{merchant}'s share of this refund is {share}, which is less than deduction.amount"
            );
            return Err(Refusal::invalid("deduction.merchantId", problem));
        }
        if deduction.amount > gross.total {
            let problem = format!("is more than the {} that it would come off", self.money(gross));
            return Err(Refusal::invalid("deduction.amount", problem));
        }
        Ok(gross.set_aside(shares.cuts(deduction).sum()))
    }

    /// What is left is not known while anything may still fail.
    fn require_nothing_open(&self) -> Result<(), Refusal> {
        let ours = self.open_cancels().map(|cancel| cancel.id.as_str());
        match ours.chain(self.unsettled_externals().map(|seen| seen.id.as_str())).next() {
            Some(open) => Err(RefusalCode::CancelInProgress
                .because(format!("all: cancellation {open} of this payment has not settled"))),
            None => Ok(()),
        }
    }
}

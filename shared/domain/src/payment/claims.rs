//! What a request takes of each line: units, money and points.

use std::collections::{BTreeMap, BTreeSet};

use super::{Cancel, CancelStatus, Line, Payment};
use crate::{
    ids::{ItemId, MerchantId},
    money::{TaxSplit, apportion, share},
    refusal::{Refusal, RefusalCode},
};

/// What one request takes of one line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Claim {
    /// An index into the registration's lines.
    pub line: usize,
    /// 0 for goodwill: money off a line whose units stay with the customer.
    pub quantity: i64,
    /// Before any deduction.
    pub value: TaxSplit,
    pub points: i64,
}

/// Picks the requests that count as having come before.
pub(super) type Counts = fn(&Cancel) -> bool;

/// What requests hold of one line.
#[derive(Debug, Clone, Copy, Default)]
struct Held {
    quantity: i64,
    value: TaxSplit,
    points: i64,
    has_goodwill: bool,
}

impl Claim {
    fn goodwill(line: usize, value: TaxSplit) -> Self {
        Self { line, quantity: 0, value, points: 0 }
    }

    fn is_empty(&self) -> bool {
        (self.quantity, self.value, self.points) == (0, TaxSplit::ZERO, 0)
    }
}

impl Line {
    /// Prices the next units as the running share less what earlier units took, so that the
    /// refunds of a line add up to it exactly, in whatever order they fail and succeed.
    fn claim(&self, index: usize, quantity: i64, held: Held) -> Claim {
        let returned = held.quantity + quantity;
        let value = match held.has_goodwill {
            true => self.left(held).share(quantity, self.quantity - held.quantity),
            false => self.amount.share(returned, self.quantity).saturating_sub(held.value),
        };
        let points = (share(self.points, returned, self.quantity) - held.points).max(0);
        Claim { line: index, quantity, value, points }
    }

    fn claim_rest(&self, index: usize, held: Held) -> Claim {
        Claim {
            line: index,
            quantity: (self.quantity - held.quantity).max(0),
            value: self.left(held),
            points: (self.points - held.points).max(0),
        }
    }

    fn left(&self, held: Held) -> TaxSplit {
        self.amount.saturating_sub(held.value)
    }
}

impl Payment {
    /// For each line, the units in requests that have this status. Those that were settled outside
    /// PortOne count as completed.
    pub fn units(&self, status: CancelStatus) -> Vec<i64> {
        let held = self.held_by(|cancel| match cancel.is_settled_elsewhere() {
            true => status == CancelStatus::Completed,
            false => status == cancel.status(),
        });
        held.iter().map(|held| held.quantity).collect()
    }

    /// For each line, what no request has taken of it.
    pub fn left_on_lines(&self) -> Vec<TaxSplit> {
        let lines = self.lines().iter().zip(self.held_by(Cancel::holds));
        lines.map(|(line, held)| line.left(held)).collect()
    }

    /// The units that a request returns.
    pub fn claimed_items<'a>(
        &'a self,
        cancel: &'a Cancel,
    ) -> impl Iterator<Item = (&'a ItemId, i64)> {
        let with_units = cancel.claims.iter().filter(|claim| claim.quantity > 0);
        with_units.map(|claim| (&self.lines()[claim.line].id, claim.quantity))
    }

    /// The line that a refund by amount is for, if it names one.
    pub fn goodwill_item(&self, cancel: &Cancel) -> Option<&ItemId> {
        let names_a_line = cancel.gate != cancel.request_hash && cancel.terms.borne_by.is_none();
        match cancel.claims[..] {
            [Claim { line, quantity: 0, .. }] if names_a_line => Some(&self.lines()[line].id),
            _ => None,
        }
    }

    fn held_by(&self, counts: impl Fn(&Cancel) -> bool) -> Vec<Held> {
        let mut lines = vec![Held::default(); self.lines().len()];
        for cancel in self.cancels.iter().filter(|it| counts(it)) {
            for claim in &cancel.claims {
                let held = &mut lines[claim.line];
                held.quantity += claim.quantity;
                held.value = held.value + claim.value;
                held.has_goodwill |= claim.quantity == 0 && claim.value.total > 0;
                // Only a completed request gives points back, so these wait for the line's next.
                if !cancel.is_settled_elsewhere() {
                    held.points += claim.points;
                }
            }
        }
        lines
    }

    pub(super) fn claim_lines(&self, ids: &BTreeSet<ItemId>) -> Result<Vec<Claim>, Refusal> {
        self.claim(ids.iter().map(|id| (id, None)))
    }

    pub(super) fn claim_units(&self, units: &BTreeMap<ItemId, i64>) -> Result<Vec<Claim>, Refusal> {
        self.claim(units.iter().map(|(id, &quantity)| (id, Some(quantity))))
    }

    pub(super) fn claim_rest(&self, counts: impl Fn(&Cancel) -> bool) -> Vec<Claim> {
        let lines = self.lines().iter().zip(self.held_by(counts)).enumerate();
        let rest = lines.map(|(index, (line, held))| line.claim_rest(index, held));
        rest.filter(|claim| !claim.is_empty()).collect()
    }

    /// It can be asked for only once, so it waits for open requests, which may yet give units back.
    pub(super) fn claim_rest_of(&self, ids: &BTreeSet<ItemId>) -> Result<Vec<Claim>, Refusal> {
        self.require_lines_add_up()?;
        let lines: BTreeSet<_> =
            ids.iter().map(|id| self.find_line(id)).collect::<Result<_, _>>()?;
        let is_wanted = |claim: &Claim| lines.contains(&claim.line);
        if let Some(open) = self.open_cancels().find(|it| it.claims.iter().any(is_wanted)) {
            let detail = format!("remainingOf: request {} on these items has not settled", open.id);
            return Err(RefusalCode::CancelInProgress.because(detail));
        }
        Ok(self.claim_rest(Cancel::holds).into_iter().filter(is_wanted).collect())
    }

    pub(super) fn claim_goodwill(&self, id: &ItemId, value: TaxSplit) -> Result<Claim, Refusal> {
        self.require_lines_add_up()?;
        let claim = Claim::goodwill(self.find_line(id)?, value);
        self.require_value_free(&[claim], Cancel::holds).map(|()| claim)
    }

    /// Takes each part of `amount` off the merchant's lines in proportion to what is left on them.
    /// What they cannot cover is money that the merchant kept back earlier.
    pub(super) fn claim_of_merchant(
        &self,
        merchant: &MerchantId,
        amount: TaxSplit,
        counts: impl Fn(&Cancel) -> bool,
    ) -> Vec<Claim> {
        let mut claims = self.claim_rest(counts);
        claims.retain(|claim| self.merchant_of(&self.lines()[claim.line]) == merchant);
        let spread = |part: fn(TaxSplit) -> i64| {
            let left: Vec<_> = claims.iter().map(|claim| part(claim.value)).collect();
            apportion(part(amount), &left)
        };
        let parts = spread(TaxSplit::taxable).into_iter().zip(spread(|value| value.tax_free));
        let values = parts.map(|(taxable, tax_free)| TaxSplit::from_parts(taxable, tax_free));
        let taken =
            claims.iter().zip(values).map(|(rest, value)| Claim::goodwill(rest.line, value));
        taken.filter(|claim| !claim.is_empty()).collect()
    }

    /// The request's claims, now that those before it have settled. One whose lines were worked out
    /// and not named follows what is left, and none keeps points that another has given back (I10).
    pub(super) fn present_claims(&self, cancel: &Cancel) -> Vec<Claim> {
        let came_before = |other: &Cancel| other.id != cancel.id && other.has_given_back();
        match &cancel.terms.borne_by {
            _ if cancel.terms.all => self.claim_rest(came_before),
            Some(merchant) if value_of(&cancel.claims) != cancel.amount => {
                self.claim_of_merchant(merchant, cancel.amount, came_before)
            }
            _ => {
                let held = self.held_by(came_before);
                let capped = |claim: &Claim| {
                    let rest = self.lines()[claim.line].claim_rest(claim.line, held[claim.line]);
                    Claim { points: claim.points.min(rest.points), ..*claim }
                };
                cancel.claims.iter().map(capped).collect()
            }
        }
    }

    /// No quantity means the whole line.
    fn claim<'a>(
        &self,
        wanted: impl Iterator<Item = (&'a ItemId, Option<i64>)>,
    ) -> Result<Vec<Claim>, Refusal> {
        self.require_lines_add_up()?;
        let wanted: Vec<_> =
            wanted.map(|(id, quantity)| self.find_units(id, quantity)).collect::<Result<_, _>>()?;
        let held = self.held_by(Cancel::holds);
        let claim = |(index, quantity): (usize, i64)| {
            let line = &self.lines()[index];
            if held[index].quantity + quantity > line.quantity {
                return Err(self.already_cancelled(index, Cancel::holds));
            }
            Ok(line.claim(index, quantity, held[index]))
        };
        wanted.into_iter().map(claim).collect()
    }

    pub(super) fn require_lines_add_up(&self) -> Result<(), Refusal> {
        self.mismatch().map_or(Ok(()), |mismatch| {
            let detail = format!("{mismatch}; refund it by amount alone or with \"all\"");
            Err(RefusalCode::AmountMismatch.because(detail))
        })
    }

    pub(super) fn find_line(&self, id: &ItemId) -> Result<usize, Refusal> {
        self.lines().binary_search_by(|line| line.id.cmp(id)).map_err(|_| {
            let hint = if self.registration.is_none() { ", which is not registered" } else { "" };
            let detail = format!("item {id} is not part of payment {}{hint}", self.key());
            RefusalCode::UnknownItem.because(detail)
        })
    }

    fn find_units(&self, id: &ItemId, quantity: Option<i64>) -> Result<(usize, i64), Refusal> {
        let index = self.find_line(id)?;
        let bought = self.lines()[index].quantity;
        match quantity.unwrap_or(bought) {
            quantity if quantity <= bought => Ok((index, quantity)),
            quantity => Err(RefusalCode::AmountExceedsBalance
                .because(format!("quantity: item {id} has {bought} units, not {quantity}"))),
        }
    }

    /// Whether the claims' units still fit beside those of the requests that `counts` picks.
    pub(super) fn require_units_free(
        &self,
        claims: &[Claim],
        counts: Counts,
    ) -> Result<(), Refusal> {
        let held = self.held_by(counts);
        let is_taken = |it: &&Claim| {
            it.quantity > 0 && held[it.line].quantity + it.quantity > self.lines()[it.line].quantity
        };
        claims
            .iter()
            .find(is_taken)
            .map_or(Ok(()), |it| Err(self.already_cancelled(it.line, counts)))
    }

    /// The same, for their money.
    pub(super) fn require_value_free(
        &self,
        claims: &[Claim],
        counts: Counts,
    ) -> Result<(), Refusal> {
        let held = self.held_by(counts);
        claims.iter().try_for_each(|claim| {
            let line = &self.lines()[claim.line];
            let left = line.left(held[claim.line]);
            self.require_within(claim.value, left, format_args!("item {}", line.id))
        })
    }

    fn already_cancelled(&self, line: usize, counts: Counts) -> Refusal {
        let has_its_units = |claim: &Claim| claim.line == line && claim.quantity > 0;
        let holders: Vec<_> = (self.cancels.iter())
            .filter(|cancel| counts(cancel) && cancel.claims.iter().any(has_its_units))
            .map(|cancel| cancel.id.as_str())
            .collect();
        let (item, holders) = (&self.lines()[line].id, holders.join(", "));
        RefusalCode::ItemAlreadyCancelled
            .because(format!("item {item} has too few units left: they are held by {holders}"))
    }
}

pub(super) fn value_of(claims: &[Claim]) -> TaxSplit {
    claims.iter().map(|claim| claim.value).sum()
}

//! Movements of money as the journal keeps them, and their totals.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::{
    ids::{CancelId, CancellationId, MerchantId, PaymentKey, SubscriptionId},
    money::{Currency, TaxSplit},
};

/// One merchant's part of a movement: what it took of a charge, or gave back in a refund.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Share {
    pub merchant: MerchantId,
    /// Negative for a merchant that an earlier refund had taken too much from.
    pub amount: TaxSplit,
}

/// A charge or a refund, with all that a list shows of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Movement {
    pub payment: PaymentKey,
    /// By PortOne's books.
    pub at: Timestamp,
    pub currency: Currency,
    pub subscription: Option<SubscriptionId>,
    /// `None` for the payment's charge.
    pub refund: Option<Refund>,
    /// One for each merchant, by id. They add up to the movement (I10).
    pub shares: Vec<Share>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refund {
    pub cancellation: CancellationId,
    /// `None` if it was made outside Hanbeon.
    pub request: Option<CancelId>,
    pub reason: String,
}

/// One statement of a movement. It is never changed: a correction is a later entry.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    /// Without shares, it takes the movement back.
    pub movement: Movement,
    /// The shares in the movement's entry before this one.
    pub replaces: Vec<Share>,
    /// Orders the entries of one movement.
    pub revision: u64,
}

/// Of one currency. Counts are signed, since a correction can be added before what it corrects.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Totals {
    pub currency: Currency,
    pub charge_count: i64,
    pub charged: i64,
    pub refund_count: i64,
    pub refunded: i64,
    pub net_tax_free: i64,
}

impl Movement {
    /// Of two movements of one payment. One whose time has changed belongs to another day's totals,
    /// so it counts as another.
    fn identity(&self) -> (Timestamp, &Currency, Option<&CancellationId>) {
        (self.at, &self.currency, self.refund.as_ref().map(|refund| &refund.cancellation))
    }
}

impl Entry {
    /// For a movement that was stored before there was a journal.
    pub fn inherited(movement: Movement) -> Self {
        Self { movement, replaces: Vec::new(), revision: 0 }
    }

    /// The entries that take a payment's movements from `before` to `after`.
    pub fn between(before: &[Movement], after: &[Movement], revision: u64) -> Vec<Self> {
        let mut earlier: BTreeMap<_, _> = before.iter().map(|it| (it.identity(), it)).collect();
        let mut entries = Vec::new();
        for movement in after {
            let was = earlier.remove(&movement.identity());
            if was != Some(movement) {
                let replaces = was.map(|was| was.shares.clone()).unwrap_or_default();
                entries.push(Self { movement: movement.clone(), replaces, revision });
            }
        }
        entries.extend(earlier.into_values().map(|gone| Self {
            movement: Movement { shares: Vec::new(), ..gone.clone() },
            replaces: gone.shares.clone(),
            revision,
        }));
        entries
    }

    /// Those whose totals it can change.
    pub fn merchants(&self) -> BTreeSet<&MerchantId> {
        self.movement.shares.iter().chain(&self.replaces).map(|share| &share.merchant).collect()
    }

    /// The entry as one merchant sees it.
    pub fn part_of(&self, merchant: &MerchantId) -> Self {
        let mut part = self.clone();
        part.movement.shares.retain(|share| share.merchant == *merchant);
        part.replaces.retain(|share| share.merchant == *merchant);
        part
    }

    /// Entries can be added in any order. A movement counts once, however many shares it has.
    pub fn add_to(&self, totals: &mut Vec<Totals>) {
        let Movement { shares, currency, refund, .. } = &self.movement;
        let sum = |shares: &[Share]| shares.iter().map(|share| share.amount).sum::<TaxSplit>();
        let amount = sum(shares) - sum(&self.replaces);
        let count = i64::from(!shares.is_empty()) - i64::from(!self.replaces.is_empty());
        let mut change = Totals::zero(currency.clone());
        if refund.is_some() {
            (change.refund_count, change.refunded) = (count, amount.total);
            change.net_tax_free = -amount.tax_free;
        } else {
            (change.charge_count, change.charged) = (count, amount.total);
            change.net_tax_free = amount.tax_free;
        }
        change.add_to(totals);
    }
}

impl Totals {
    fn zero(currency: Currency) -> Self {
        Self {
            currency,
            charge_count: 0,
            charged: 0,
            refund_count: 0,
            refunded: 0,
            net_tax_free: 0,
        }
    }

    /// Keeps the list in order of currency, and without one whose movements were all taken back.
    pub fn add_to(&self, list: &mut Vec<Self>) {
        let zero = Self::zero(self.currency.clone());
        let sum = match list.binary_search_by(|totals| totals.currency.cmp(&self.currency)) {
            Ok(index) => &mut list[index],
            Err(index) => list.insert_mut(index, zero.clone()),
        };
        sum.charge_count += self.charge_count;
        sum.charged += self.charged;
        sum.refund_count += self.refund_count;
        sum.refunded += self.refunded;
        sum.net_tax_free += self.net_tax_free;
        list.retain(|totals| *totals != zero);
    }

    pub fn net(&self) -> TaxSplit {
        TaxSplit { total: self.charged - self.refunded, tax_free: self.net_tax_free }
    }

    /// An eleventh of the net taxable amount, rounded to the nearest.
    pub fn vat(&self) -> i64 {
        let taxable = self.net().taxable();
        (taxable + 5 * taxable.signum()) / 11
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn charge(shares: &[(&str, i64)]) -> Movement {
        let share = |&(merchant, total): &(&str, i64)| Share {
            merchant: merchant.parse().unwrap(),
            amount: TaxSplit { total, tax_free: 0 },
        };
        Movement {
            payment: "p1".parse().unwrap(),
            at: Timestamp::UNIX_EPOCH,
            currency: Currency::krw(),
            subscription: None,
            refund: None,
            shares: shares.iter().map(share).collect(),
        }
    }

    fn sum(entries: impl IntoIterator<Item = Entry>) -> Vec<(i64, i64)> {
        let mut totals = Vec::new();
        entries.into_iter().for_each(|entry| entry.add_to(&mut totals));
        totals.iter().map(|it| (it.charge_count, it.charged)).collect()
    }

    #[test]
    fn a_correction_moves_a_charge_between_merchants_in_either_order() {
        let (unregistered, split) = ([charge(&[("own", 30)])], [charge(&[("a", 10), ("b", 20)])]);
        let mut entries = Entry::between(&[], &unregistered, 1);
        entries.extend(Entry::between(&unregistered, &split, 2));
        for _ in 0..2 {
            let of = |merchant: &str| {
                sum(entries.iter().map(|entry| entry.part_of(&merchant.parse().unwrap())))
            };
            assert_eq!(sum(entries.clone()), [(1, 30)]);
            assert_eq!((of("own"), of("a"), of("b")), (vec![], vec![(1, 10)], vec![(1, 20)]));
            entries.reverse();
        }
    }

    #[test]
    fn a_movement_whose_time_changes_is_taken_back_and_stated_again() {
        let before = [charge(&[("own", 30)])];
        let after = [Movement { at: Timestamp::MAX, ..before[0].clone() }];
        assert_eq!(Entry::between(&before, &before, 2), []);
        let [stated, taken_back] = Entry::between(&before, &after, 2).try_into().unwrap();
        assert_eq!((sum([stated]), sum([taken_back])), (vec![(1, 30)], vec![(-1, -30)]));
    }

    #[test]
    fn vat_rounds_to_the_nearest_on_both_sides_of_zero() {
        let vat = |charged, refunded, net_tax_free| {
            Totals { charged, refunded, net_tax_free, ..Totals::zero(Currency::krw()) }.vat()
        };
        assert_eq!([vat(10_000, 0, 0), vat(16, 0, 0), vat(17, 0, 0)], [909, 1, 2]);
        assert_eq!([vat(0, 16, 0), vat(0, 17, 0), vat(12_000, 0, 1_000)], [-1, -2, 1_000]);
    }
}

//! Amounts are integers in a currency's minor unit. Everything that enters is at most
//! [`MAX_AMOUNT`], so sums stay far from overflow, which is checked in every build all the same.

use std::{
    fmt,
    iter::Sum,
    ops::{Add, Sub},
    str::FromStr,
};

use serde::{Deserialize, Serialize};

pub use crate::deprecated::money::*;

/// Small enough for JavaScript callers to read exactly.
pub const MAX_AMOUNT: i64 = 999_999_999_999_999;

/// An ISO 4217 code.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Currency(String);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("must be a three-letter currency code, such as KRW")]
pub struct InvalidCurrency;

impl Currency {
    pub fn krw() -> Self {
        Self("KRW".to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// How many decimal places the minor unit stands for.
    pub fn decimals(&self) -> u32 {
        match self.as_str() {
            "BIF" | "CLP" | "DJF" | "GNF" | "ISK" | "JPY" | "KMF" | "KRW" | "PYG" | "RWF"
            | "UGX" | "VND" | "VUV" | "XAF" | "XOF" | "XPF" => 0,
            "BHD" | "IQD" | "JOD" | "KWD" | "LYD" | "OMR" | "TND" => 3,
            _ => 2,
        }
    }
}

impl FromStr for Currency {
    type Err = InvalidCurrency;

    fn from_str(text: &str) -> Result<Self, InvalidCurrency> {
        let valid = text.len() == 3 && text.bytes().all(|byte| byte.is_ascii_alphabetic());
        valid.then(|| Self(text.to_ascii_uppercase())).ok_or(InvalidCurrency)
    }
}

impl TryFrom<String> for Currency {
    type Error = InvalidCurrency;

    fn try_from(text: String) -> Result<Self, InvalidCurrency> {
        text.parse()
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Money {
    pub amount: i64,
    pub currency: Currency,
}

/// For people: `1,234,500 KRW`, `-12.05 USD`.
impl fmt::Display for Money {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = self.currency.decimals();
        let (minor, unit) = (self.amount.unsigned_abs(), 10_u64.pow(decimals));
        let mut text = (minor / unit).to_string();
        for position in (1..text.len()).rev().skip(2).step_by(3) {
            text.insert(position, ',');
        }
        if decimals > 0 {
            text += &format!(".{:01$}", minor % unit, decimals as usize);
        }
        let sign = if self.amount < 0 { "-" } else { "" };
        write!(formatter, "{sign}{text} {}", self.currency)
    }
}

/// An amount and its tax-free share. PortOne keeps a balance for each of the two parts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaxSplit {
    pub total: i64,
    pub tax_free: i64,
}

impl TaxSplit {
    pub const ZERO: Self = Self { total: 0, tax_free: 0 };

    pub fn from_parts(taxable: i64, tax_free: i64) -> Self {
        Self { total: taxable + tax_free, tax_free }
    }

    pub fn taxable(self) -> i64 {
        self.total - self.tax_free
    }

    pub fn fits_in(self, balance: Self) -> bool {
        self.taxable() <= balance.taxable() && self.tax_free <= balance.tax_free
    }

    /// What is left of each part, never below zero.
    pub fn saturating_sub(self, other: Self) -> Self {
        let left = self - other;
        Self::from_parts(left.taxable().max(0), left.tax_free.max(0))
    }

    /// Each part, or zero where that is negative.
    pub fn at_least_zero(self) -> Self {
        self.saturating_sub(Self::ZERO)
    }

    /// The part of `whole` that setting this aside takes.
    pub fn within(self, whole: Self) -> Self {
        whole - whole.set_aside(self)
    }

    /// What is left once all of `other` is set aside. What does not fit in its own part comes out of
    /// the other part, so the total always falls by as much as it can.
    pub fn set_aside(self, other: Self) -> Self {
        let in_kind = other.min_of_parts(self);
        (self - in_kind).deduct(other.total - in_kind.total).unwrap_or(Self::ZERO)
    }

    /// The smaller of each part.
    pub fn min_of_parts(self, other: Self) -> Self {
        self - self.saturating_sub(other)
    }

    /// `numerator / denominator` of each part, rounded down.
    pub fn share(self, numerator: i64, denominator: i64) -> Self {
        Self::from_parts(
            share(self.taxable(), numerator, denominator),
            share(self.tax_free, numerator, denominator),
        )
    }

    /// Takes `amount` off the taxable part first, as what shops deduct (shipping) is taxable.
    pub fn deduct(self, amount: i64) -> Option<Self> {
        let total = self.total - amount;
        (total >= 0).then_some(Self { total, tax_free: self.tax_free.min(total) })
    }
}

/// `amount × numerator ÷ denominator`, rounded down once, for a fraction of at most one.
pub fn share(amount: i64, numerator: i64, denominator: i64) -> i64 {
    let exact = i128::from(amount) * i128::from(numerator) / i128::from(denominator);
    exact.try_into().expect("a share is no larger than the whole")
}

/// Splits `amount` in proportion to `weights` by largest remainder, with ties to the earlier. No
/// part exceeds its weight, so at most their sum is split.
pub fn apportion(amount: i64, weights: &[i64]) -> Vec<i64> {
    let whole: i64 = weights.iter().sum();
    if amount >= whole {
        return weights.to_vec();
    }
    let mut parts: Vec<_> = weights.iter().map(|&weight| share(amount, weight, whole)).collect();
    let mut by_remainder: Vec<_> = (0..weights.len()).collect();
    by_remainder.sort_by_key(|&index| {
        -(i128::from(amount) * i128::from(weights[index]) % i128::from(whole))
    });
    let missing = amount - parts.iter().sum::<i64>();
    by_remainder.into_iter().zip(0..missing).for_each(|(index, _)| parts[index] += 1);
    parts
}

impl Add for TaxSplit {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { total: self.total + other.total, tax_free: self.tax_free + other.tax_free }
    }
}

impl Sub for TaxSplit {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { total: self.total - other.total, tax_free: self.tax_free - other.tax_free }
    }
}

impl Sum for TaxSplit {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn money_reads_as_people_write_it() {
        let shown =
            |amount, code: &str| Money { amount, currency: code.parse().unwrap() }.to_string();
        assert_eq!(shown(1_234_500, "krw"), "1,234,500 KRW");
        assert_eq!(shown(900, "KRW"), "900 KRW");
        assert_eq!(shown(-120_005, "USD"), "-1,200.05 USD");
    }

    #[test]
    fn what_is_set_aside_spills_into_the_other_part() {
        let left = TaxSplit::from_parts(0, 13_000);
        assert_eq!(left.set_aside(TaxSplit::from_parts(2_700, 0)), TaxSplit::from_parts(0, 10_300));
        assert_eq!(left.set_aside(TaxSplit::from_parts(13_001, 0)), TaxSplit::ZERO);
    }

    #[test]
    fn a_proportion_goes_by_largest_remainder_and_then_by_order() {
        assert_eq!(apportion(1_000, &[10_000, 20_000]), [333, 667]);
        assert_eq!(apportion(100, &[0, 500, 500, 500]), [0, 34, 33, 33]);
        assert_eq!(apportion(100, &[30, 0]), [30, 0]);
        assert_eq!(apportion(MAX_AMOUNT - 2, &[MAX_AMOUNT - 1, 1]), [MAX_AMOUNT - 3, 1]);
    }

    #[test]
    fn a_deduction_comes_off_the_taxable_part_first() {
        let mixed = TaxSplit::from_parts(3_000, 7_000);
        assert_eq!(mixed.deduct(2_000), Some(TaxSplit::from_parts(1_000, 7_000)));
        assert_eq!(mixed.deduct(4_000), Some(TaxSplit::from_parts(0, 6_000)));
        assert_eq!(mixed.deduct(10_001), None);
    }
}

//! Money as people type and read it.

use std::str::FromStr;

use hanbeon_client::TypedAmount;
use hanbeon_contract::responses::{Allocation, CurrencyTotals};
use hanbeon_domain::{
    ids::MerchantId,
    money::{Currency, Money},
};

use crate::{
    exit::{Exit, Result},
    table::table,
};

/// An amount on the command line, kept as typed until its currency is known.
#[derive(Clone)]
pub struct AmountArg {
    text: String,
    amount: TypedAmount,
}

impl FromStr for AmountArg {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let amount = text.parse().map_err(|why| format!("it {why}"))?;
        Ok(Self { text: text.to_owned(), amount })
    }
}

impl AmountArg {
    /// Digits alone are in the minor unit whatever the currency, as in the API.
    pub fn as_bare_integer(&self) -> Option<i64> {
        self.amount.as_bare_integer()
    }

    pub fn in_minor_units(&self, currency: &Currency) -> Result<i64> {
        let amount =
            self.as_bare_integer().map_or_else(|| self.amount.in_minor_units(currency), Ok);
        amount.map_err(|why| Exit::Usage.because(format!("{} {why}", self.text)))
    }
}

pub fn money(amount: i64, currency: &str) -> String {
    match currency.parse() {
        Ok(currency) => Money { amount, currency }.to_string(),
        Err(_) => format!("{amount} {currency}"),
    }
}

/// The shop's own, which have no currency. `None` for none.
pub fn points(amount: i64) -> Option<String> {
    (amount != 0).then(|| money(amount, "KRW").replace(" KRW", ""))
}

/// As in `books 8,000 KRW, toys 500 KRW`.
pub fn share_list(allocations: &[Allocation], currency: &str) -> String {
    let share = |it: &Allocation| format!("{} {}", it.merchant_id, money(it.amount, currency));
    allocations.iter().map(share).collect::<Vec<_>>().join(", ")
}

/// `None` where the default merchant bears it all, as in a shop without sellers.
pub fn shares(allocations: &[Allocation], currency: &str) -> Option<String> {
    let own = MerchantId::default();
    let has_sellers = allocations.iter().any(|it| it.merchant_id != own.as_str());
    has_sellers.then(|| share_list(allocations, currency))
}

pub fn totals_table(totals: &[CurrencyTotals]) -> Vec<String> {
    let rows = totals.iter().map(|it| {
        let money = |amount| money(amount, &it.currency);
        [
            it.charge_count.to_string(),
            money(it.charge_amount),
            it.refund_count.to_string(),
            money(it.refund_amount),
            money(it.net_amount),
        ]
    });
    table(["CHARGES>", "CHARGED>", "REFUNDS>", "REFUNDED>", "NET>"], rows)
}

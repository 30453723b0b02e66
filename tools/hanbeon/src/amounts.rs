//! Money as people type and read it.

use hanbeon_contract::responses::CurrencyTotals;
use hanbeon_domain::money::{MAX_AMOUNT, Money};

use crate::table::table;

/// Minor units, with or without commas between thousands.
pub fn parse(text: &str) -> Result<i64, String> {
    let groups: Vec<_> = text.trim().split(',').collect();
    let well_grouped = groups.len() == 1
        || (1..=3).contains(&groups[0].len()) && groups[1..].iter().all(|group| group.len() == 3);
    let amount = groups.concat().parse().ok().filter(|amount| (0..=MAX_AMOUNT).contains(amount));
    amount.filter(|_| well_grouped).ok_or_else(|| {
        "must be a whole number of the currency's minor unit (won, cents), such as 12,000".into()
    })
}

pub fn money(amount: i64, currency: &str) -> String {
    match currency.parse() {
        Ok(currency) => Money { amount, currency }.to_string(),
        Err(_) => format!("{amount} {currency}"),
    }
}

/// In the major unit, as a spreadsheet reads a number: `-12000`, `12.05`.
pub fn plain(amount: i64, currency: &str) -> String {
    money(amount, currency).replace(|c: char| !matches!(c, '0'..='9' | '-' | '.'), "")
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_is_read_only_if_it_has_one_meaning() {
        assert_eq!(
            ["12000", "12,000", " 1,200,000"].map(parse),
            [12_000, 12_000, 1_200_000].map(Ok)
        );
        for text in ["12,50", "12.50", "12.000", "-1", "", ",000", "1e3", "1000000000000000"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_spreadsheet_gets_the_major_unit() {
        assert_eq!([plain(-1_234_500, "KRW"), plain(-120_005, "USD")], ["-1234500", "-1200.05"]);
    }
}

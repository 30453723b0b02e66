//! Amounts as the operator reads and types them.

use std::fmt;

use hanbeon_domain::money::{Currency, MAX_AMOUNT, Money};

/// An amount in two parts, so that the currency can be set in smaller type.
pub struct Shown {
    pub figure: String,
    pub unit: String,
}

impl Shown {
    pub fn new(amount: i64, code: &str) -> Self {
        let figure = code.parse().map_or(amount.to_string(), |currency| {
            let text = Money { amount, currency }.to_string();
            text.split(' ').next().unwrap_or_default().replace('-', "−")
        });
        Self { figure, unit: code.to_owned() }
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.figure, self.unit)
    }
}

/// Reads `500,000`, `₩500000` or `12.50` as minor units. `12,50` could mean two things.
pub fn parse(typed: &str, currency: &Currency) -> Option<i64> {
    let typed = typed.to_uppercase();
    let mut number = typed.trim().trim_end_matches(currency.as_str()).trim();
    if *currency == Currency::krw() {
        number = number.trim_start_matches(['₩', '￦']).trim_end_matches('원').trim();
    }
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let decimals = currency.decimals() as usize;
    let mut groups = whole.split([',', ' ']);
    let is_grouped = groups
        .next()
        .is_some_and(|first| !first.is_empty() && (first == whole || first.len() <= 3))
        && groups.all(|group| group.len() == 3);
    let digits = format!("{}{fraction:0<decimals$}", whole.replace([',', ' '], ""));
    let is_clear =
        is_grouped && fraction.len() <= decimals && digits.bytes().all(|it| it.is_ascii_digit());
    digits.parse().ok().filter(|amount| is_clear && *amount <= MAX_AMOUNT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_is_read_as_people_type_it_or_not_at_all() {
        let read = |typed, code: &str| parse(typed, &code.parse().unwrap());
        for typed in ["500000", " 500,000 ", "500 000", "₩500,000", "500,000원", "500,000 krw"] {
            assert_eq!(read(typed, "KRW"), Some(500_000), "{typed}");
        }
        for typed in
            ["", "500.000", "50,00", "5000,000", "-1", "+1", "50만", "5 USD", "1000000000000000"]
        {
            assert_eq!(read(typed, "KRW"), None, "{typed}");
        }
        assert_eq!(read("1,200", "USD"), Some(120_000));
        assert_eq!(read("12.5", "USD"), Some(1_250));
        for typed in ["", "12,50", "1.005", "₩100"] {
            assert_eq!(read(typed, "USD"), None, "{typed}");
        }
    }
}

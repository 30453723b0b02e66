//! Amounts as people read them.

use std::fmt;

use hanbeon_domain::money::Money;

use crate::language;

/// An amount in two parts, so that the currency can be set in smaller type.
pub struct DisplayAmount {
    pub figure: String,
    /// Korean writes 원 right after the figure.
    pub gap: &'static str,
    pub unit: String,
}

impl DisplayAmount {
    pub fn new(amount: i64, code: &str) -> Self {
        let figure = code.parse().map_or(amount.to_string(), |currency| {
            let text = Money { amount, currency }.to_string();
            text.split(' ').next().unwrap_or_default().replace('-', "−")
        });
        let (gap, unit) =
            if code == "KRW" && language::is_korean() { ("", "원") } else { (" ", code) };
        Self { figure, gap, unit: unit.to_owned() }
    }
}

impl fmt::Display for DisplayAmount {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}{}", self.figure, self.gap, self.unit)
    }
}

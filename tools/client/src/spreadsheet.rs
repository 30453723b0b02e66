//! CSV that is safe to open in a spreadsheet, for the command line and the console.

use std::io::{self, Write};

use hanbeon_contract::responses::Movement;
use hanbeon_domain::money::Money;
use jiff::tz::TimeZone;

use crate::text::printable;

/// Without it, Excel reads the file in the system's code page.
const BOM: &str = "\u{FEFF}";
/// Excel shows a longer number as 1.23E+11, and saves it so.
const LONGEST_PLAIN_NUMBER: usize = 11;

pub const MOVEMENT_COLUMNS: [&str; 11] = [
    "at",
    "kind",
    "paymentKey",
    "merchantId",
    "amount",
    "taxFreeAmount",
    "currency",
    "subscriptionId",
    "cancellationId",
    "cancelRequestId",
    "reason",
];

pub fn write<const N: usize>(
    mut output: impl Write,
    titles: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> io::Result<()> {
    output.write_all(BOM.as_bytes())?;
    let mut csv = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(output);
    csv.write_record(titles)?;
    for row in rows {
        csv.write_record(row)?;
    }
    csv.flush()
}

pub fn movement_cells(it: &Movement, zone: &TimeZone) -> [String; MOVEMENT_COLUMNS.len()] {
    let optional = |text: &Option<String>| text.as_deref().map(text_cell).unwrap_or_default();
    [
        zone.to_datetime(it.at).strftime("%Y-%m-%d %H:%M:%S").to_string(),
        serde_json::json!(it.kind).as_str().unwrap_or_default().to_owned(),
        text_cell(&it.payment_key),
        text_cell(&it.merchant_id),
        amount_cell(it.amount, &it.currency),
        amount_cell(it.tax_free_amount, &it.currency),
        text_cell(&it.currency),
        optional(&it.subscription_id),
        optional(&it.cancellation_id),
        optional(&it.cancel_request_id),
        optional(&it.reason),
    ]
}

/// In major units, with no separators and no code.
pub fn amount_cell(amount: i64, currency: &str) -> String {
    let money = currency.parse().map(|currency| Money { amount, currency }.to_string());
    let is_of_number = |c: &char| matches!(c, '0'..='9' | '-' | '.');
    money.map_or(amount.to_string(), |money| money.chars().filter(is_of_number).collect())
}

/// Puts an apostrophe before what a spreadsheet would run as a formula, or round as a number.
/// In some regions Excel splits at semicolons, so a cell can also begin after each of those.
pub fn text_cell(text: &str) -> String {
    let guard = |part: &str| {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        if is_formula { format!("'{part}") } else { part.to_owned() }
    };
    let is_number = text.starts_with(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok();
    let survives = text.len() <= LONGEST_PLAIN_NUMBER
        && text.parse().is_ok_and(|number: u64| number.to_string() == text);
    if is_number && !survives {
        return format!("'{text}");
    }
    printable(text).split(';').map(guard).collect::<Vec<_>>().join(";")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_is_a_plain_number_in_major_units() {
        let cells = [amount_cell(-1_234_500, "KRW"), amount_cell(-120_005, "USD")];
        assert_eq!(cells, ["-1234500", "-1200.05"]);
    }

    #[test]
    fn text_stays_text() {
        let cases = [
            ("=1+1", "'=1+1"),
            ("\t@SUM(A1)", "' @SUM(A1)"),
            ("-2+3", "'-2+3"),
            ("＝1", "'＝1"),
            ("a;+1;\"=2", "a;'+1;'\"=2"),
            ("a\r\n=1", "a  =1"),
            ("00123", "'00123"),
            ("202611010001234567", "'202611010001234567"),
            ("12e3", "'12e3"),
            ("12345", "12345"),
            ("단순 변심 - 1+1", "단순 변심 - 1+1"),
        ];
        for (text, cell) in cases {
            assert_eq!(text_cell(text), cell);
        }
    }
}

//! The totals of recent days.

use std::collections::BTreeMap;

use hanbeon_contract::responses::{CurrencyTotals, DayTotals};
use jiff::{ToSpan, Zoned};

use crate::{problem::Result, state::Console};

pub const DAYS: i64 = 14;

/// Oldest first, and ending with today.
pub async fn recent(console: &Console, now: &Zoned) -> Result<Vec<DayTotals>> {
    let until = now.date() + 1.day();
    Ok(console.client.daily_totals(until - DAYS.days(), until).await?.days)
}

/// The busiest first.
pub fn currencies(reports: &[DayTotals]) -> Vec<String> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for totals in reports.iter().flat_map(|report| &report.currencies) {
        *counts.entry(&totals.currency).or_default() += totals.charge_count + totals.refund_count;
    }
    let mut codes: Vec<_> = counts.keys().map(|code| (*code).to_owned()).collect();
    codes.sort_by_key(|code| std::cmp::Reverse(counts[code.as_str()]));
    codes
}

pub fn totals(report: &DayTotals, currency: &str) -> CurrencyTotals {
    report.currencies.iter().find(|totals| totals.currency == currency).cloned().unwrap_or_default()
}

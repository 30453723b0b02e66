//! The daily reports of recent days.

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use futures::{StreamExt, TryStreamExt, stream};
use hanbeon_contract::responses::{CurrencyTotals, DailyReport};
use jiff::{SignedDuration, Timestamp, ToSpan, Zoned, civil::Date};

use crate::{Console, problem::Result};

pub const DAYS: usize = 14;
const CONCURRENCY: usize = 4;
const KEPT_FOR: SignedDuration = SignedDuration::from_mins(10);

/// A report reads every movement of its day, and a day that is over rarely changes.
#[derive(Default)]
pub struct PastDays(Mutex<BTreeMap<Date, (Timestamp, DailyReport)>>);

impl PastDays {
    fn kept(&self) -> MutexGuard<'_, BTreeMap<Date, (Timestamp, DailyReport)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn forget(&self) {
        self.kept().clear();
    }
}

/// Oldest first, and ending with today.
pub async fn recent(console: &Console, now: &Zoned) -> Result<Vec<DailyReport>> {
    console.past_days.kept().retain(|_, (read_at, _)| now.timestamp() < *read_at + KEPT_FOR);
    let dates: Vec<_> = now.date().series(-1.day()).take(DAYS).collect();
    let reports = stream::iter(dates.into_iter().rev()).map(|date| report(console, date, now));
    reports.buffered(CONCURRENCY).try_collect().await
}

async fn report(console: &Console, date: Date, now: &Zoned) -> Result<DailyReport> {
    if let Some((_, report)) = console.past_days.kept().get(&date) {
        return Ok(report.clone());
    }
    let report = console.client.daily_report(Some(date)).await?;
    if date < now.date() {
        console.past_days.kept().insert(date, (now.timestamp(), report.clone()));
    }
    Ok(report)
}

/// The busiest first.
pub fn currencies(reports: &[DailyReport]) -> Vec<String> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for totals in reports.iter().flat_map(|report| &report.currencies) {
        *counts.entry(&totals.currency).or_default() += totals.charge_count + totals.refund_count;
    }
    let mut codes: Vec<_> = counts.keys().map(|code| (*code).to_owned()).collect();
    codes.sort_by_key(|code| std::cmp::Reverse(counts[code.as_str()]));
    codes
}

pub fn totals(report: &DailyReport, currency: &str) -> CurrencyTotals {
    report.currencies.iter().find(|totals| totals.currency == currency).cloned().unwrap_or_default()
}

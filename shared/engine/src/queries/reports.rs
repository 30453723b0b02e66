//! Reports and statements: the days' totals, and the few entries that are not in them yet (I13).

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use hanbeon_contract::responses::{DailyReport, DailyTotals, DayTotals, Statement};
use hanbeon_domain::{
    calendar::{Period, day_of},
    ids::MerchantId,
    journal::{Entry, Totals},
    refusal::Refusal,
};
use jiff::{ToSpan, civil::Date};

use super::{
    lists::count_critical_incidents, paging::READS_AT_ONCE, unfolded, work::count_unfinished,
};
use crate::{
    error::Result,
    invocation::Invocation,
    jobs,
    ports::{Key, MAX_BATCH, RowQuery},
    stored::{
        self, RECONCILE_JOB, Row,
        journal::{Day, DayRow, FiledRow, Shard, filed_key, totals_key},
    },
    table,
};

const MAX_DAYS: usize = 366;

/// From `from` up to, but not including, `until`, in the billing time zone.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DateRange {
    pub from: Date,
    pub until: Date,
}

impl DateRange {
    fn dates(self) -> impl Iterator<Item = Date> {
        self.from.series(1.day()).take_while(move |date| *date < self.until)
    }

    fn period(self, invocation: Invocation) -> Result<Period, Refusal> {
        if self.from >= self.until {
            return Err(Refusal::invalid("until", "must be after from, and is not included"));
        }
        if self.dates().nth(MAX_DAYS).is_some() {
            let problem = format!("must be at most {MAX_DAYS} days after from");
            return Err(Refusal::invalid("until", problem));
        }
        let start_of = |field, date| {
            let day = Period::of_day(date, &invocation.policy().zone);
            day.map(|day| day.start).ok_or_else(|| Refusal::invalid(field, "is out of range"))
        };
        Ok(Period { start: start_of("from", self.from)?, end: start_of("until", self.until)? })
    }
}

pub(crate) async fn daily_report(
    invocation: Invocation<'_>,
    date: Option<Date>,
) -> Result<DailyReport> {
    let date = date.unwrap_or_else(|| day_of(invocation.now(), &invocation.policy().zone));
    let until = date.tomorrow().map_err(|_| Refusal::invalid("date", "is out of range"))?;
    let range = DateRange { from: date, until };
    let day = range.period(invocation)?;
    Ok(DailyReport {
        date,
        complete: is_reconciled(invocation, day).await?,
        critical_incidents: count_critical_incidents(invocation, day).await?,
        unfinished: count_unfinished(invocation).await?,
        currencies: sum(&days(invocation, None, range).await?).iter().map(Into::into).collect(),
    })
}

pub(crate) async fn daily_totals(
    invocation: Invocation<'_>,
    range: DateRange,
) -> Result<DailyTotals> {
    let view = |day: Day| DayTotals {
        date: day.date,
        currencies: day.totals.iter().map(Into::into).collect(),
    };
    Ok(DailyTotals { days: days(invocation, None, range).await?.into_iter().map(view).collect() })
}

pub(crate) async fn statement(
    invocation: Invocation<'_>,
    merchant: &MerchantId,
    range: DateRange,
) -> Result<Statement> {
    let complete = is_reconciled(invocation, range.period(invocation)?).await?;
    let totals = sum(&days(invocation, Some(merchant), range).await?);
    Ok(Statement {
        merchant_id: merchant.to_string(),
        from: range.from,
        until: range.until,
        complete,
        currencies: totals.iter().map(Into::into).collect(),
    })
}

/// Read before the totals, so that it never vouches for what they do not hold.
async fn is_reconciled(invocation: Invocation<'_>, period: Period) -> Result<bool> {
    let until = jobs::state(invocation, &RECONCILE_JOB).await?.and_then(|job| job.done_until);
    Ok(until.is_some_and(|until| period.end <= until))
}

fn sum(days: &[Day]) -> Vec<Totals> {
    let mut sum = Vec::new();
    days.iter().flat_map(|day| &day.totals).for_each(|totals| totals.add_to(&mut sum));
    sum
}

/// Every day of the range, for one merchant or for all.
///
/// An unfolded entry may be folded while this reads. It is filed, with its batch's number, before
/// it is added to any totals. So a look at the filed rows, after the totals, tells whether they had it.
async fn days(
    invocation: Invocation<'_>,
    merchant: Option<&MerchantId>,
    range: DateRange,
) -> Result<Vec<Day>> {
    let unfolded = unfolded::all_in(invocation, range.period(invocation)?.into()).await?;
    let unfolded: BTreeMap<Key, Entry> = (unfolded.into_iter())
        .filter(|entry| merchant.is_none_or(|merchant| entry.merchants().contains(merchant)))
        .map(|entry| (filed_key(&entry, None), entry))
        .collect();
    let mut days = folded_days(invocation, merchant, range).await?;
    let filed = filed_rows::<FiledRow>(invocation, unfolded.keys().cloned().collect()).await?;

    for (entry, filed) in unfolded.into_values().zip(filed) {
        let date = day_of(entry.movement.at, &invocation.policy().zone);
        let day = days.entry(date).or_insert_with(|| Day::empty(date));
        if !filed.is_some_and(|filed| day.includes(Shard::of(&entry.movement.payment), filed.batch))
        {
            let part = merchant.map(|merchant| entry.part_of(merchant));
            part.unwrap_or(entry).add_to(&mut day.totals);
        }
    }
    Ok(range.dates().map(|date| days.remove(&date).unwrap_or(Day::empty(date))).collect())
}

async fn folded_days(
    invocation: Invocation<'_>,
    merchant: Option<&MerchantId>,
    range: DateRange,
) -> Result<BTreeMap<Date, Day>> {
    let last = range.dates().last().unwrap_or(range.from);
    let [from, until] = [range.from, last].map(|date| totals_key(merchant, date));
    let query = RowQuery::between(from.partition, from.sort, until.sort);
    let rows = table::read_rows(invocation, &query).await?;
    rows.iter().map(|row| stored::decode::<DayRow>(row).map(|day| (day.date, day))).collect()
}

/// For each key, its entry as a batch has filed it, if one has.
pub(super) async fn filed_rows<R: Row>(
    invocation: Invocation<'_>,
    keys: Vec<Key>,
) -> Result<Vec<Option<R::Value>>> {
    let reads: Vec<_> =
        keys.chunks(MAX_BATCH).map(|it| table::read_items(invocation, it)).collect();
    let rows = stream::iter(reads).buffered(READS_AT_ONCE).try_concat().await?;
    rows.iter().map(|row| row.as_ref().map(stored::decode::<R>).transpose()).collect()
}

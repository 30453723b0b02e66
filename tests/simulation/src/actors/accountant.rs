//! An accountant, who reads the reports.

use std::collections::BTreeSet;

use futures::channel::oneshot;
use hanbeon_contract::responses::{CurrencyTotals, SubscriptionReport};
use hanbeon_engine::{DateRange, Deadline, Engine, Paging, Result, TimeRange};
use jiff::{ToSpan, tz::TimeZone};

use crate::{
    audit::{self, Counts, Reports},
    calendar::month_of,
    dice::MINUTE,
    executor,
    scenario::id,
    stack::Stack,
    world::SharedWorld,
};

/// Small, so that the list of movements takes several pages.
const PAGE: usize = 3;

/// Reads a report at the worst time: when a sweep has begun to fold the journal.
pub async fn report_beside_folding(stack: Stack) {
    let world = stack.world.clone();
    let keys: Vec<_> = world.lock().sound_payments().map(|it| id(&it.id)).collect();
    let ledger = stack.invoke(async move |engine, deadline| {
        let mut payments = Vec::new();
        for key in keys {
            payments.extend(engine.payment(&key, deadline).await.ok());
        }
        Counts::in_ledger(payments.iter())
    });
    let recorded = ledger.await.unwrap_or_default();

    let (signal, folding) = oneshot::channel();
    world.lock().on_next_filing = Some(signal);
    if folding.await.is_ok() {
        let report = stack.invoke(async move |engine, deadline| {
            if let Ok(totals) = totals(engine, &world, deadline).await {
                audit::after_report(&mut world.lock(), recorded, Counts::in_totals(&totals));
            }
        });
        report.await;
    }
}

pub async fn read_reports(engine: &Engine, world: &SharedWorld) -> Result<Reports> {
    let deadline = engine.deadline_in(MINUTE);
    let mut reports =
        Reports { days: totals(engine, world, deadline).await?, ..Reports::default() };
    let newest_first = world.lock().dice.percent(50);
    let mut paging = Paging { limit: PAGE, cursor: None, newest_first };
    loop {
        let page = engine.movements(TimeRange::default(), None, &paging, deadline).await?;
        reports.rows.extend(page.items);
        paging.cursor = page.next_cursor;
        if paging.cursor.is_none() {
            break;
        }
    }
    // The default merchant is the one that a late registration takes a charge from.
    let mut merchants = BTreeSet::from(["default".to_owned()]);
    merchants.extend(reports.rows.iter().map(|row| row.merchant_id.clone()));
    for merchant in merchants {
        let mut totals = Vec::new();
        for range in years(world) {
            let statement = engine.statement(&id(&merchant), range, deadline).await?;
            totals.extend(statement.currencies.into_iter().map(|it| it.totals));
        }
        reports.statements.insert(merchant, totals);
    }
    if world.lock().scenario.subscribers > 0 {
        reports.months = months(engine, world, deadline).await?;
    }
    Ok(reports)
}

/// Each month of the run, and the one before it.
async fn months(
    engine: &Engine,
    world: &SharedWorld,
    deadline: Deadline,
) -> Result<Vec<SubscriptionReport>> {
    let first = month_of(world.lock().scenario.steps[0].0) - 1.month();
    let mut reports = Vec::new();
    for month in first.series(1.month()).take_while(|&it| it <= month_of(executor::now())) {
        reports.push(engine.subscription_report(Some(month), deadline).await?);
    }
    Ok(reports)
}

async fn totals(
    engine: &Engine,
    world: &SharedWorld,
    deadline: Deadline,
) -> Result<Vec<CurrencyTotals>> {
    let mut totals = Vec::new();
    for range in years(world) {
        let days = engine.daily_totals(range, deadline).await?.days;
        totals.extend(days.into_iter().flat_map(|day| day.currencies));
    }
    Ok(totals)
}

/// The whole run so far, in the longest ranges that a report takes.
fn years(world: &SharedWorld) -> Vec<DateRange> {
    let date = |time| TimeZone::UTC.to_datetime(time).date();
    let (first, end) = (date(world.lock().scenario.steps[0].0), date(executor::now()) + 3.days());
    let starts = (first - 1.day()).series(366.days()).take_while(|from| *from < end);
    starts.map(|from| DateRange { from, until: end.min(from + 366.days()) }).collect()
}

//! A month's movements, as a file that is safe to open in a spreadsheet.

use std::{
    collections::HashMap,
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

use clap::Args;
use hanbeon_client::{
    TimeRange, every_page,
    spreadsheet::{MOVEMENT_COLUMNS, movement_cells},
};
use hanbeon_contract::responses::{CurrencyTotals, Movement};
use hanbeon_domain::calendar::Period;
use jiff::civil::Date;
use serde_json::json;

use crate::{
    amounts::totals_table,
    dates,
    exit::{Exit, Result},
    sheet::write,
    table::section,
    target::Session,
    terminal,
};

#[derive(Args)]
pub struct Options {
    /// In the billing time zone, such as 2026-11
    #[arg(long, value_parser = dates::month)]
    month: Date,
    /// One merchant's movements only
    #[arg(long)]
    merchant: Option<String>,
    /// [default: hanbeon-2026-11.csv, by the month]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub async fn run(session: &Session, options: Options) -> Result {
    let month = options.month.strftime("%Y-%m").to_string();
    let path = options.output.unwrap_or_else(|| format!("hanbeon-{month}.csv").into());
    write::require_plain_file(&path)?;
    let day = |date| Period::of_day(date, &session.zone).expect("a month is read only if in range");
    let period =
        Period { start: day(options.month).start, end: day(options.month.last_of_month()).end };
    let movements = fetch(session, options.merchant.as_deref(), period).await?;
    if movements.is_empty() {
        refuse_empty_export(&path, &month, options.merchant.as_deref())?;
    }
    let rows = movements.iter().map(|it| movement_cells(it, &session.zone));
    write::replace(&path, MOVEMENT_COLUMNS, rows)?;

    let totals = totals(&movements);
    let file = path.display().to_string();
    let summary =
        json!({"file": file, "month": month, "rows": movements.len(), "currencies": totals});
    session.output.show(&summary, || {
        let wrote = vec![format!("Wrote {} rows of {month} to {file}", movements.len())];
        [wrote, section("Totals", totals_table(&totals))].concat()
    });
    if session.reconciled_until.is_none_or(|until| until < period.end) {
        terminal::note("This month is not reconciled with PortOne to its end yet, and may change.");
    }
    Ok(Exit::Done)
}

/// A movement counts once, however many merchants share it, as in the daily report.
fn totals(shares: &[Movement]) -> Vec<CurrencyTotals> {
    let mut wholes = HashMap::<_, Movement>::new();
    for share in shares {
        let whole = wholes.entry((&share.payment_key, &share.cancellation_id));
        whole.and_modify(|whole| whole.amount += share.amount).or_insert_with(|| share.clone());
    }
    let mut totals = Vec::new();
    wholes.values().for_each(|movement| CurrencyTotals::add_to(&mut totals, movement));
    totals
}

/// A quiet month is a true result. But a mistyped merchant or stack gives the same empty list, so
/// it never counts as a merchant's statement, and never replaces a file that has rows.
fn refuse_empty_export(path: &Path, month: &str, merchant: Option<&str>) -> Result<()> {
    let has_rows = fs::File::open(path).is_ok_and(|it| BufReader::new(it).lines().nth(1).is_some());
    let file = path.display();
    match merchant {
        Some(merchant) => Err(Exit::Usage
            .because(format!(
                "merchant {merchant} has no movements in {month}; {file} was not written"
            ))
            .advise("Letter case counts. `hanbeon payment KEY` shows a payment's merchants.")),
        None if has_rows => Err(Exit::Usage
            .because(format!("there are no movements in {month}; {file} has rows, and was kept"))
            .advise("Check the stack and the month, or give another --output.")),
        None => Ok(()),
    }
}

async fn fetch(session: &Session, merchant: Option<&str>, period: Period) -> Result<Vec<Movement>> {
    let range = TimeRange { from: Some(period.start), until: Some(period.end) };
    let elapsed = |time: jiff::Timestamp| time.as_second().abs_diff(period.start.as_second());
    let bar = &terminal::progress("Reading", elapsed(period.end) as usize);
    let movements = every_page(|paging| async move {
        let page = session.client.movements(merchant, range, paging).await?;
        if let Some(last) = page.items.last() {
            bar.set_position(elapsed(last.at));
        }
        Ok(page)
    });
    Ok(movements.await?)
}

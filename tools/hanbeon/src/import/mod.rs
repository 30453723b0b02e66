//! Adopts the subscriptions in a spreadsheet. The API never charges for an import and answers a
//! repeated one as a replay, so a file can be mended and run again as a whole.

mod columns;
mod report;
mod row;

use std::path::PathBuf;

use clap::Args;
use encoding_rs::Encoding;
use futures::{StreamExt, stream};

use self::{
    report::{Outcome, Report, RowReport},
    row::{Candidate, RowReader, subscription_label},
};
use crate::{
    batch::{CONCURRENCY, CircuitBreaker},
    causes::Cause,
    dates::DateOrder,
    exit::Result,
    sheet,
    target::Session,
    terminal,
};

#[derive(Args)]
pub struct Options {
    file: PathBuf,
    /// Make every check, with PortOne too, and store nothing
    #[arg(long)]
    dry_run: bool,
    /// How to read a date such as 01/02/2026
    #[arg(long, ignore_case = true)]
    date_order: Option<DateOrder>,
    /// Korean Excel's plain CSV is cp949
    #[arg(long, default_value = "utf-8", value_parser = sheet::encoding)]
    encoding: &'static Encoding,
}

pub async fn run(session: &Session, options: Options) -> Result {
    let Options { file, dry_run, date_order, encoding } = options;
    let sheet = sheet::read(&file, encoding)?;
    let reader = RowReader::new(session, &sheet, date_order);
    let bar = terminal::progress(if dry_run { "Checking" } else { "Importing" }, sheet.row_count);
    let breaker = &CircuitBreaker::default();
    let results = stream::iter(sheet.rows()).map(|row| {
        let (line, id, candidate) = (row.line, subscription_label(&row), reader.read(&row));
        async move {
            let adopted = async {
                let mut candidate = candidate?;
                candidate.adoption.dry_run = dry_run;
                breaker.call(adopt(session, &id, &candidate)).await
            };
            let (outcome, cause) = match adopted.await {
                Ok(outcome) => (outcome, None),
                Err(cause) if cause.is_outage => (Outcome::Unavailable, Some(cause)),
                Err(cause) => (Outcome::Refused, Some(cause)),
            };
            RowReport { line, subscription_id: id, outcome, cause }
        }
    });
    let (mut results, mut report) = (results.buffered(CONCURRENCY), Report::default());
    report.dry_run = dry_run;
    report.ignored_columns.clone_from(&sheet.ignored);
    while let Some(row) = results.next().await {
        report.add(row);
        bar.inc(1);
    }
    bar.finish_and_clear();
    session.output.show(&report, || report.lines());
    Ok(report.exit())
}

async fn adopt(
    session: &Session,
    id: &str,
    Candidate { adoption, terms }: &Candidate,
) -> std::result::Result<Outcome, Cause> {
    Ok(match session.client.import_with_terms(id, adoption, terms).await? {
        response if response.pending => Outcome::Pending,
        response if response.replayed => Outcome::AlreadyImported,
        _ => Outcome::Imported,
    })
}

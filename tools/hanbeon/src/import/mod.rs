//! Adopts the subscriptions in a spreadsheet. The API never charges for an import and answers a
//! repeated one as a replay, so a file can be mended and run again as a whole.

mod columns;
mod row;
mod sheet;

use std::{cell::Cell, path::PathBuf};

use clap::Args;
use encoding_rs::Encoding;
use futures::{StreamExt, stream};
use hanbeon_client::Adoption;
use serde::Serialize;

use self::row::Reading;
use crate::{
    dates::DateOrder,
    exit::{Exit, Failure, Result},
    table::{fields, table},
    target::Session,
    terminal,
};

/// Each row is two or three calls to PortOne, whose rate limit the live shop shares.
const CONCURRENCY: usize = 8;
/// After this many rows in a row have found the stack unavailable, the rest are not sent.
const GIVE_UP_AFTER: usize = 2 * CONCURRENCY;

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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Outcome {
    Imported,
    AlreadyImported,
    /// Imported, with its renewal still to be booked.
    Pending,
    Refused,
    Unavailable,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RowReport {
    line: usize,
    subscription_id: String,
    outcome: Outcome,
    cause: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    dry_run: bool,
    imported: usize,
    already_imported: usize,
    pending: usize,
    refused: usize,
    unavailable: usize,
    rows: Vec<RowReport>,
}

pub async fn run(session: &Session, options: Options) -> Result {
    let sheet = sheet::read(&options.file, options.encoding)?;
    if !sheet.ignored.is_empty() {
        terminal::note(&format!("Ignoring the columns {}", sheet.ignored.join(", ")));
    }
    let reading = Reading { session, order: options.date_order, dry_run: options.dry_run };
    let rows = reading.all(&sheet.rows);
    let bar =
        &terminal::progress(if options.dry_run { "Checking" } else { "Importing" }, rows.len());
    let failures = &Cell::new(0);
    let reports = stream::iter(rows).map(|row| async move {
        let (outcome, cause) = match &row.adoption {
            Ok(adoption) => adopt(session, &row.id, adoption, failures).await,
            Err(cause) => (Outcome::Refused, Some(cause.clone())),
        };
        bar.inc(1);
        RowReport { line: row.line, subscription_id: row.id, outcome, cause }
    });
    let report = Report::new(options.dry_run, reports.buffered(CONCURRENCY).collect().await);
    bar.finish_and_clear();
    session.output.show(&report, || report.lines());
    Ok(report.exit())
}

async fn adopt(
    session: &Session,
    id: &str,
    adoption: &Adoption,
    failures: &Cell<usize>,
) -> (Outcome, Option<String>) {
    if failures.get() >= GIVE_UP_AFTER {
        return (Outcome::Unavailable, Some("not sent, since the stack is unavailable".to_owned()));
    }
    let (outcome, cause) = match session.client.import(id, adoption).await.map_err(Failure::from) {
        Ok(answer) if answer.pending => (Outcome::Pending, None),
        Ok(answer) if answer.replayed => (Outcome::AlreadyImported, None),
        Ok(_) => (Outcome::Imported, None),
        Err(Failure { exit: Exit::Unavailable, message, .. }) => {
            (Outcome::Unavailable, Some(message))
        }
        Err(Failure { message, .. }) => (Outcome::Refused, Some(message)),
    };
    failures.set(if outcome == Outcome::Unavailable { failures.get() + 1 } else { 0 });
    (outcome, cause)
}

impl Report {
    fn new(dry_run: bool, rows: Vec<RowReport>) -> Self {
        let count = |outcome| rows.iter().filter(|row| row.outcome == outcome).count();
        Self {
            dry_run,
            imported: count(Outcome::Imported),
            already_imported: count(Outcome::AlreadyImported),
            pending: count(Outcome::Pending),
            refused: count(Outcome::Refused),
            unavailable: count(Outcome::Unavailable),
            rows,
        }
    }

    fn lines(&self) -> Vec<String> {
        let bad = self.rows.iter().filter_map(|row| {
            Some([row.line.to_string(), row.subscription_id.clone(), row.cause.clone()?])
        });
        let unless_zero = |count: usize| (count > 0).then(|| count.to_string());
        let counts = fields([
            (
                if self.dry_run { "Would be imported" } else { "Imported" },
                Some(self.imported.to_string()),
            ),
            ("Imported earlier", unless_zero(self.already_imported)),
            ("Imported, renewal being booked", unless_zero(self.pending)),
            ("Refused", unless_zero(self.refused)),
            ("Unavailable; run it again", unless_zero(self.unavailable)),
        ]);
        let mut lines = table(["LINE>", "SUBSCRIPTION", "CAUSE"], bad);
        lines.extend((!lines.is_empty()).then(String::new));
        [lines, counts].concat()
    }

    fn exit(&self) -> Exit {
        match self {
            Self { unavailable: 1.., .. } => Exit::Unavailable,
            Self { refused: 1.., .. } => Exit::Refused,
            _ => Exit::pending_if(self.pending > 0),
        }
    }
}

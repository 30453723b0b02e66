//! What became of each row: as a summary, as JSON, and as the result file.

use std::{collections::BTreeMap, path::Path};

use hanbeon_client::spreadsheet::{amount_cell, text_cell};
use hanbeon_contract::responses::{CancelPreview, CancelView};
use hanbeon_domain::payment::CancelStatus;
use serde::Serialize;

use crate::{
    amounts::money,
    causes::{Cause, Causes},
    exit::{Exit, Result},
    sheet::write,
    table::{name, table},
};

/// It has no `reason`, so that it cannot be mistaken for a file of refunds and run.
const COLUMNS: [&str; 8] = [
    "line",
    "paymentKey",
    "outcome",
    "amount",
    "currency",
    "pointAmount",
    "cancelRequestId",
    "cause",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Outcome {
    /// It has passed the check, and has not been sent.
    WouldRefund,
    Refunded,
    AlreadyRefunded,
    Pending,
    /// The run had no answer for it yet when it ended. It may have been made.
    Unfinished,
    Refused,
    Unavailable,
}

pub struct RowResult {
    pub line: usize,
    pub payment_key: String,
    pub outcome: Outcome,
    figures: Option<Figures>,
    cancel_request_id: Option<String>,
    cause: Option<Cause>,
}

struct Figures {
    amount: i64,
    currency: String,
    points: i64,
}

/// In the file's order.
#[derive(Default)]
pub struct Results(pub Vec<RowResult>);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    outcomes: BTreeMap<Outcome, Tally>,
    causes: Causes,
}

#[derive(Default, Serialize)]
struct Tally {
    rows: usize,
    /// By currency. A file's rows together can pass what 64 bits hold.
    amounts: BTreeMap<String, i128>,
}

impl RowResult {
    pub fn new(line: usize, payment_key: String) -> Self {
        let outcome = Outcome::Unfinished;
        Self { line, payment_key, outcome, figures: None, cancel_request_id: None, cause: None }
    }

    pub fn previewed(&mut self, preview: &CancelPreview) {
        let currency = preview.currency.clone();
        self.outcome = Outcome::WouldRefund;
        self.figures =
            Some(Figures { amount: preview.amount, currency, points: preview.point_amount });
    }

    /// `if_completed` says whether this run made it.
    pub fn answered(&mut self, record: CancelView, if_completed: Outcome) {
        let CancelView { amount, currency, point_amount: points, .. } = record;
        self.outcome = match record.status {
            CancelStatus::Completed => if_completed,
            CancelStatus::Pending => Outcome::Pending,
            CancelStatus::Failed => Outcome::Refused,
        };
        let is_failed = self.outcome == Outcome::Refused;
        self.figures = (!is_failed).then_some(Figures { amount, currency, points });
        self.cause = (record.failure.filter(|_| is_failed)).map(|it| {
            Cause::in_group(name(it.code), format!("{} ({})", it.message, name(it.code)))
        });
        self.cancel_request_id = Some(record.cancel_request_id);
    }

    pub fn failed(&mut self, cause: Cause) {
        self.outcome = if cause.is_outage { Outcome::Unavailable } else { Outcome::Refused };
        (self.figures, self.cause) = (None, Some(cause));
    }

    fn cells(&self) -> [String; COLUMNS.len()] {
        let figure =
            |show: fn(&Figures) -> String| self.figures.as_ref().map_or_else(String::new, show);
        [
            self.line.to_string(),
            text_cell(&self.payment_key),
            name(self.outcome),
            figure(|it| amount_cell(it.amount, &it.currency)),
            figure(|it| text_cell(&it.currency)),
            figure(|it| it.points.to_string()),
            text_cell(self.cancel_request_id.as_deref().unwrap_or_default()),
            text_cell(self.cause.as_ref().map_or("", |cause| &cause.message)),
        ]
    }
}

impl Results {
    pub fn write(&self, path: &Path) -> Result<()> {
        write::replace(path, COLUMNS, self.0.iter().map(RowResult::cells))
    }

    pub fn summary(&self) -> Summary {
        let mut summary = Summary { outcomes: BTreeMap::new(), causes: Causes::default() };
        for row in &self.0 {
            let tally = summary.outcomes.entry(row.outcome).or_default();
            tally.rows += 1;
            if let Some(Figures { amount, currency, .. }) = &row.figures {
                *tally.amounts.entry(currency.clone()).or_default() += i128::from(*amount);
            }
            if let Some(cause) = &row.cause {
                summary.causes.add(row.line, &row.payment_key, cause);
            }
        }
        summary
    }
}

impl Summary {
    pub fn lines(&self) -> Vec<String> {
        let rows = (self.outcomes.iter())
            .map(|(outcome, it)| [outcome.words().to_owned(), it.rows.to_string(), it.total()]);
        [self.causes.lines("PAYMENT"), table(["OUTCOME", "ROWS>", "AMOUNT>"], rows)].concat()
    }

    /// `None` if no row is left to send.
    pub fn question(&self) -> Option<String> {
        let tally = self.outcomes.get(&Outcome::WouldRefund)?;
        let (rows, total) = (tally.rows, tally.total());
        let plural = if rows == 1 { "" } else { "s" };
        Some(format!("Refund {total} in {rows} row{plural}? It cannot be taken back."))
    }

    pub fn exit(&self) -> Exit {
        let has = |outcome| self.outcomes.contains_key(&outcome);
        if has(Outcome::Unavailable) || has(Outcome::Unfinished) {
            Exit::Unavailable
        } else if has(Outcome::Refused) {
            Exit::Refused
        } else if has(Outcome::Pending) {
            Exit::Pending
        } else {
            Exit::Done
        }
    }
}

impl Tally {
    fn total(&self) -> String {
        let sums = self.amounts.iter().map(|(currency, sum)| {
            i64::try_from(*sum).map_or(format!("{sum} {currency}"), |sum| money(sum, currency))
        });
        sums.collect::<Vec<_>>().join(" and ")
    }
}

impl Outcome {
    fn words(self) -> &'static str {
        match self {
            Self::WouldRefund => "Would be refunded",
            Self::Refunded => "Refunded",
            Self::AlreadyRefunded => "Refunded earlier",
            Self::Pending => "Pending; Hanbeon will finish it",
            Self::Unfinished => "Unfinished; run it again",
            Self::Refused => "Refused",
            Self::Unavailable => "Unavailable; run it again",
        }
    }
}

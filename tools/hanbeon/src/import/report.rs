//! What became of each row.

use serde::Serialize;

use crate::{
    causes::{Cause, Causes},
    exit::Exit,
    table::fields,
};

/// In the JSON's `rows`. Later ones are in `causes` only.
const MAX_LISTED_FAILURES: usize = 1_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Outcome {
    Imported,
    AlreadyImported,
    /// Imported, with its renewal still to be booked or revoked.
    Pending,
    Refused,
    Unavailable,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RowReport {
    pub line: usize,
    pub subscription_id: String,
    pub outcome: Outcome,
    pub cause: Option<Cause>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub dry_run: bool,
    pub ignored_columns: Vec<String>,
    imported: usize,
    already_imported: usize,
    pending: usize,
    refused: usize,
    unavailable: usize,
    rows: Vec<RowReport>,
    causes: Causes,
}

impl Report {
    /// Rows come in the file's order.
    pub fn add(&mut self, row: RowReport) {
        *match row.outcome {
            Outcome::Imported => &mut self.imported,
            Outcome::AlreadyImported => &mut self.already_imported,
            Outcome::Pending => &mut self.pending,
            Outcome::Refused => &mut self.refused,
            Outcome::Unavailable => &mut self.unavailable,
        } += 1;
        if let Some(cause) = &row.cause {
            self.causes.add(row.line, &row.subscription_id, cause);
        }
        if row.cause.is_none() || self.refused + self.unavailable <= MAX_LISTED_FAILURES {
            self.rows.push(row);
        }
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = self.causes.lines("SUBSCRIPTION");
        let unless_zero = |count: usize| (count > 0).then(|| count.to_string());
        let imported = if self.dry_run { "Would be imported" } else { "Imported" };
        lines.extend(fields([
            (imported, Some(self.imported.to_string())),
            ("Imported earlier", unless_zero(self.already_imported)),
            ("Imported, renewal being booked or revoked", unless_zero(self.pending)),
            ("Refused", unless_zero(self.refused)),
            ("Unavailable; run it again", unless_zero(self.unavailable)),
        ]));
        lines
    }

    pub fn exit(&self) -> Exit {
        match self {
            Self { unavailable: 1.., .. } => Exit::Unavailable,
            Self { refused: 1.., .. } => Exit::Refused,
            Self { pending: 1.., .. } => Exit::Pending,
            _ => Exit::Done,
        }
    }
}

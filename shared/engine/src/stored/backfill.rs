//! The rows of jobs that bring all of an earlier release's rows up to date.

use jiff::Timestamp;

use super::{JobName, values::Time};

/// Gives the failed requests of schema 1 their place in the list of failures.
pub(crate) const LIST_FAILURES_JOB: JobName<BackfillJson> = JobName::new("list-failed-cancels");

#[derive(Debug, Clone, Default)]
pub(crate) struct Backfill {
    /// Its position in the list index.
    pub after: Option<String>,
    pub is_done: bool,
}

stored_struct!(BackfillJson for Backfill {
    "after" => after: Option<String>,
    "isDone" => is_done: bool,
});

/// Writes the entries of the records that an earlier release stored into the journal.
pub(crate) const JOURNAL_JOB: JobName<JournalBackfillJson> = JobName::new("journal-backfill");

#[derive(Debug, Clone)]
pub(crate) struct JournalBackfill {
    /// Its last look found no such record.
    pub is_done: bool,
    /// When it first found some, or first found none.
    pub since: Timestamp,
    /// Its position in the list index.
    pub after: Option<String>,
}

stored_struct!(JournalBackfillJson for JournalBackfill {
    "isDone" => is_done: bool,
    "since" => since: Time,
    "after" => after: Option<String>,
});

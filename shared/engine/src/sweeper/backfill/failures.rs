//! Gives the failed requests that schema 1 stored their place in the list of failures.

use hanbeon_domain::payment::Payment;
use jiff::SignedDuration;

use super::walk::{DEPLOY_TIME, walk};
use crate::{
    error::Result,
    invocation::Invocation,
    jobs, records,
    stored::{
        Backfill, Job, LIST_FAILURES_JOB,
        keys::{CANCEL, IndexGroup, Partition},
    },
    table::{self, index::IndexRange},
    transaction::{self, Transaction},
};

const NEVER: SignedDuration = SignedDuration::from_hours(1_000 * 365 * 24);

/// A request's row can be 100 KB, and a transaction holds 4 MB.
const ROWS_A_COMMIT: usize = 25;

pub(crate) fn first_run(invocation: Invocation) -> Job<Backfill> {
    Job { next_run_at: invocation.now() + DEPLOY_TIME, state: Backfill::default() }
}

pub(crate) async fn run(invocation: Invocation<'_>) -> Result<()> {
    let job = jobs::claim(invocation, &LIST_FAILURES_JOB, first_run(invocation)).await?;
    let Some(mut job) = job else { return Ok(()) };
    let payments = Vec::from_iter(IndexGroup::paid_payments().into_iter().map(IndexRange::all_of));
    let visit = |record| list_failures(invocation, record);
    let walked = walk(invocation, &payments, &mut job.state.after, visit).await;
    job.state.is_done = walked == Ok(true);
    let pause = if job.state.is_done { NEVER } else { SignedDuration::ZERO };
    jobs::release(Transaction::new(invocation), job, invocation.now() + pause).await?;
    walked.map(drop)
}

async fn list_failures(invocation: Invocation<'_>, record: Partition) -> Result<()> {
    let Partition::Payment(key) = &record else { return Ok(()) };
    let partition = &record.key();
    let list_some = |mut transaction| async move {
        let rows = table::read_record(invocation, partition).await?;
        let Some(stored) = rows.decode::<Payment>(key)? else { return Ok((transaction, 0)) };
        let failed = stored.record.cancels.iter().filter(|it| it.unattended_failure_at().is_some());
        let unlisted: Vec<_> = (failed.map(|cancel| format!("{CANCEL}{}", cancel.gate)))
            .filter(|sort| rows.items.iter().any(|it| it.key.sort == *sort && it.list.is_none()))
            .take(ROWS_A_COMMIT)
            .collect();
        if !unlisted.is_empty() {
            records::stage_rewrite(&mut transaction, &stored, &unlisted);
        }
        Ok((transaction, unlisted.len()))
    };
    while transaction::run(invocation, list_some).await? == ROWS_A_COMMIT {}
    Ok(())
}

//! Writes the movements of an earlier release's payments into the journal.
//!
//! Any commit to such a payment does that, and moves it to other groups of the list index. So the
//! old groups are the list of what is left to do, whenever an earlier release wrote to them.

use hanbeon_domain::{attempt::next_poll, ids::PaymentKey};
use jiff::{SignedDuration, Timestamp};

use super::walk::{DEPLOY_TIME, walk};
use crate::{
    error::Result,
    invocation::Invocation,
    jobs, records,
    stored::{JOURNAL_JOB, Job, JournalBackfill, keys::IndexGroup},
    table::index::{self, IndexRange, Order},
    transaction::{self, Transaction},
};

const LONGEST_PAUSE: SignedDuration = SignedDuration::from_hours(24);

pub(crate) async fn run(invocation: Invocation<'_>) -> Result<()> {
    let now = invocation.now();
    let state = JournalBackfill { is_done: false, since: now, after: None };
    let job = jobs::claim(invocation, &JOURNAL_JOB, Job { next_run_at: now, state }).await?;
    let Some(mut job) = job else { return Ok(()) };
    let next_run_at = advance(invocation, &mut job.state).await;
    jobs::release(Transaction::new(invocation), job, next_run_at.clone().unwrap_or(now)).await?;
    next_run_at.map(drop)
}

/// Returns when to go on.
async fn advance(invocation: Invocation<'_>, state: &mut JournalBackfill) -> Result<Timestamp> {
    let (now, payments) = (invocation.now(), IndexGroup::BEFORE_JOURNAL.map(IndexRange::all_of));
    let first = index::page(invocation, &payments, None, Order::OldestFirst, 1).await?;
    if first.entries.is_empty() != state.is_done {
        *state = JournalBackfill { is_done: !state.is_done, since: now, after: None };
    }
    // It looks again, ever more rarely, for what an earlier release may still write.
    if state.is_done {
        return Ok(now + now.duration_since(state.since).min(LONGEST_PAUSE));
    }
    // The earlier release cannot read a payment that has been rewritten.
    let start = state.since + DEPLOY_TIME;
    if now < start {
        return Ok(start);
    }
    let visit = |key| journal(invocation, key);
    let has_ended = walk(invocation, &payments, &mut state.after, visit).await?;
    Ok(if has_ended { next_poll(start, now) } else { now })
}

async fn journal(invocation: Invocation<'_>, key: PaymentKey) -> Result<()> {
    let key = &key;
    transaction::run(invocation, |mut transaction| async move {
        let stored = records::load_payment(invocation, key).await?;
        if stored.predates_journal() {
            records::stage_rewrite(&mut transaction, &stored, &[]);
        }
        Ok((transaction, ()))
    })
    .await
}

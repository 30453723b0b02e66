//! Writes the entries of an earlier release's payments and subscriptions into the journal.
//!
//! Any commit to such a record does that, and moves it to other groups of the list index. So the
//! old groups are the list of what is left to do, whenever an earlier release wrote to them.

use hanbeon_domain::{attempt::next_poll, payment::Payment, subscription::Subscription};
use jiff::{SignedDuration, Timestamp};

use super::walk::{DEPLOY_TIME, walk};
use crate::{
    effects::Effects,
    error::Result,
    invocation::Invocation,
    jobs, records,
    stored::{
        JOURNAL_JOB, Job, JournalBackfill,
        keys::{IndexGroup, Partition},
    },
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
    let groups = IndexGroup::BEFORE_JOURNAL
        .into_iter()
        .chain(IndexGroup::subscriptions_before_journal(|_| true));
    let (now, left) = (invocation.now(), Vec::from_iter(groups.map(IndexRange::all_of)));
    let first = index::page(invocation, &left, None, Order::OldestFirst, 1).await?;
    if first.entries.is_empty() != state.is_done {
        *state = JournalBackfill { is_done: !state.is_done, since: now, after: None };
    }
    // It looks again, ever more rarely, for what an earlier release may still write.
    if state.is_done {
        return Ok(now + now.duration_since(state.since).min(LONGEST_PAUSE));
    }
    // The earlier release cannot read a record that has been rewritten.
    let start = state.since + DEPLOY_TIME;
    if now < start {
        return Ok(start);
    }
    let visit = |record| async move {
        match record {
            Partition::Payment(key) => journal::<Payment>(invocation, &key).await,
            Partition::Subscription(id) => journal::<Subscription>(invocation, &id).await,
            _ => Ok(()),
        }
    };
    let has_ended = walk(invocation, &left, &mut state.after, visit).await?;
    Ok(if has_ended { next_poll(start, now) } else { now })
}

async fn journal<R: Effects>(invocation: Invocation<'_>, id: &R::Id) -> Result<()> {
    transaction::run(invocation, |mut transaction| async move {
        let stored = records::find::<R>(invocation, id).await?;
        if let Some(stored) = stored.filter(|it| it.predates_journal()) {
            records::stage_rewrite(&mut transaction, &stored, &[]);
        }
        Ok((transaction, ()))
    })
    .await
}

//! The entries that may not have been folded yet: those in pending rows, and those of records that
//! an earlier release stored.
//!
//! An entry passes from a record to a pending row, and from there to the filed rows and the totals.
//! A reader that looks in the same order cannot miss one, whatever runs beside it.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};
use hanbeon_domain::{journal::Entry, mrr::Change, subscription::Subscription};

use super::paging::{READS_AT_ONCE, TimeRange, fold};
use crate::{
    containment,
    error::Result,
    invocation::Invocation,
    jobs,
    ports::{IndexEntry, Item},
    records,
    stored::{
        self, JOURNAL_JOB,
        journal::{PendingRow, Shard},
        keys::{IndexGroup, Partition},
        mrr,
    },
    table::{self, index::IndexRange},
};

pub(super) async fn is_backfilled(invocation: Invocation<'_>) -> Result<bool> {
    Ok(jobs::state(invocation, &JOURNAL_JOB).await?.is_some_and(|job| job.is_done))
}

/// The groups of the list index in which an earlier release's movements may still be, in the order
/// in which a refund moves a payment through them. None once the backfill is done.
pub(super) async fn earlier_groups(invocation: Invocation<'_>) -> Result<Vec<IndexGroup>> {
    let is_done = is_backfilled(invocation).await?;
    let groups = IndexGroup::BEFORE_JOURNAL.into_iter().chain([IndexGroup::REFUNDS_BEFORE_JOURNAL]);
    Ok(groups.filter(|_| !is_done).collect())
}

/// All of them in the range. One can come twice.
pub(super) async fn all_in(invocation: Invocation<'_>, range: TimeRange) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for group in earlier_groups(invocation).await? {
        let of_payment = |listed: IndexEntry| inherited(invocation, listed.key.partition);
        entries = fold(invocation, &[range.of(group)], of_payment, entries, Vec::push).await?;
    }
    entries.extend(pending(invocation).await?);
    entries.retain(|entry| range.contains(entry.movement.at));
    Ok(entries)
}

/// Of the payments that these entries of the list index name.
pub(super) async fn of_listed(
    invocation: Invocation<'_>,
    listed: &[IndexEntry],
) -> Result<Vec<Entry>> {
    let partitions = BTreeSet::from_iter(listed.iter().map(|it| it.key.partition.clone()));
    let payments = stream::iter(partitions).map(|partition| inherited(invocation, partition));
    payments.buffer_unordered(READS_AT_ONCE).try_concat().await
}

pub(super) async fn pending(invocation: Invocation<'_>) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for row in pending_rows(invocation).await?.iter().filter(|row| !mrr::is_pending_row(row)) {
        entries.extend(stored::decode::<PendingRow>(row)?);
    }
    Ok(entries)
}

/// Where an earlier release's subscriptions may still be. Nowhere once the backfill is done.
pub(super) async fn earlier_subscriptions(invocation: Invocation<'_>) -> Result<Vec<IndexRange>> {
    let is_done = is_backfilled(invocation).await?;
    let groups = IndexGroup::subscriptions_before_journal(|_| !is_done);
    Ok(groups.into_iter().map(IndexRange::all_of).collect())
}

/// One can come twice.
pub(super) async fn mrr_changes(invocation: Invocation<'_>) -> Result<Vec<Change>> {
    let of_subscription = |IndexEntry { key, .. }| async move {
        let Some(Partition::Subscription(id)) = Partition::parse(&key.partition) else {
            return Ok(Vec::new());
        };
        let read = records::find::<Subscription>(invocation, &id);
        let stored = containment::isolate(invocation, &key.partition, read).await?;
        let earlier = stored.filter(|it| it.predates_journal());
        Ok(earlier.map(|it| it.record.earlier_mrr_changes()).unwrap_or_default())
    };
    let earlier = earlier_subscriptions(invocation).await?;
    let mut changes = fold(invocation, &earlier, of_subscription, Vec::new(), Vec::push).await?;
    for row in pending_rows(invocation).await?.iter().filter(|row| mrr::is_pending_row(row)) {
        changes.extend(stored::decode::<mrr::PendingRow>(row)?);
    }
    Ok(changes)
}

async fn pending_rows(invocation: Invocation<'_>) -> Result<Vec<Item>> {
    let shards = Shard::all().map(|shard| async move {
        table::read_rows(invocation, &shard.pending_rows(usize::MAX)).await
    });
    Ok(try_join_all(shards).await?.into_iter().flatten().collect())
}

/// The entries that the payment's next commit will write, if an earlier release made its last.
async fn inherited(invocation: Invocation<'_>, partition: String) -> Result<Vec<Entry>> {
    let Some(Partition::Payment(key)) = Partition::parse(&partition) else { return Ok(Vec::new()) };
    let read = records::load_payment(invocation, &key);
    let stored = containment::isolate(invocation, &partition, read).await?;
    let movements = if stored.predates_journal() { stored.record.movements() } else { Vec::new() };
    Ok(movements.into_iter().map(Entry::inherited).collect())
}

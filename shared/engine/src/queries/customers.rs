//! A customer's subscriptions, by the shop's own id for them.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};
use hanbeon_contract::responses::{Page, SubscriptionSummary};
use hanbeon_domain::subscription::Subscription;

use super::{
    paging::{Paging, READS_AT_ONCE, Source, fold, page_with, unless_unreadable},
    unfolded,
};
use crate::{
    error::Result,
    invocation::Invocation,
    ports::IndexEntry,
    records,
    stored::{
        self,
        customer::{self, LinkRow},
        keys::Partition,
    },
    table,
};

pub(crate) async fn customer_subscriptions(
    invocation: Invocation<'_>,
    customer: &str,
    paging: &Paging,
) -> Result<Page<SubscriptionSummary>> {
    let listed = listings(invocation, &BTreeSet::from([customer.to_owned()])).await?;
    let source = Source { unindexed: &listed, ..Source::of(&[]) };
    page_with(invocation, source, paging, |entry| async move {
        let (policy, now) = (invocation.policy(), invocation.now());
        let found = read(invocation, entry).await?;
        Ok(found.map(|it| SubscriptionSummary::with_policy(&it, policy, now)))
    })
    .await
}

/// The newest `most` of these customers' subscriptions, newest first.
pub(super) async fn subscriptions_of(
    invocation: Invocation<'_>,
    customers: &BTreeSet<String>,
    most: usize,
) -> Result<Vec<Subscription>> {
    let listed = listings(invocation, customers).await?;
    let reads = Vec::from_iter(listed.into_iter().rev().take(most).map(|it| read(invocation, it)));
    let found: Vec<_> = stream::iter(reads).buffered(READS_AT_ONCE).try_collect().await?;
    Ok(found.into_iter().flatten().collect())
}

/// Oldest first. What an earlier release stored has no link until its next commit, so it is read
/// first: one that gets its link meanwhile is then found by that.
async fn listings(
    invocation: Invocation<'_>,
    customers: &BTreeSet<String>,
) -> Result<Vec<IndexEntry>> {
    let if_theirs = |entry| async move {
        let theirs = read(invocation, entry).await?;
        let theirs = theirs.filter(|it| customers.contains(&it.head.customer_id));
        Ok(theirs.map(|it| customer::listing(&it.head)))
    };
    let earlier = unfolded::earlier_subscriptions(invocation).await?;
    let mut listed = fold(invocation, &earlier, if_theirs, Vec::new(), Vec::push).await?;
    let reads = Vec::from_iter(customers.iter().map(|customer| links(invocation, customer)));
    listed.extend(stream::iter(reads).buffer_unordered(READS_AT_ONCE).try_concat().await?);
    listed.sort();
    listed.dedup();
    Ok(listed)
}

async fn links(invocation: Invocation<'_>, customer: &str) -> Result<Vec<IndexEntry>> {
    let partition = &customer::partition(customer);
    let rows = table::call(invocation, || invocation.ports.store.partition(partition)).await?;
    let entries = rows.into_iter().map(|row| {
        let key = Partition::Subscription(stored::decode::<LinkRow>(&row)?).head();
        Ok(IndexEntry { position: row.key.sort, key })
    });
    entries.collect()
}

async fn read(
    invocation: Invocation<'_>,
    IndexEntry { key, .. }: IndexEntry,
) -> Result<Option<Subscription>> {
    let Some(Partition::Subscription(id)) = Partition::parse(&key.partition) else {
        return Ok(None);
    };
    let read = records::find::<Subscription>(invocation, &id);
    Ok(unless_unreadable(invocation, &key.partition, read).await?.flatten().map(|it| it.record))
}

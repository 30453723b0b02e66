//! A resumable walk over records in the list index.

use futures::{StreamExt, TryStreamExt, stream};
use jiff::SignedDuration;

use crate::{
    containment,
    error::{Error, Result},
    invocation::Invocation,
    ports::IndexEntry,
    stored::keys::Partition,
    table::index::{self, IndexRange, Order},
};

/// A deploy is not atomic. By then the earlier release has stopped writing.
pub(super) const DEPLOY_TIME: SignedDuration = SignedDuration::from_hours(1);

const PAGE_SIZE: usize = 200;
const RECORDS_AT_ONCE: usize = 16;

/// Returns whether it reached the end. `after` moves only past pages that are done, and a damaged
/// record is passed over.
pub(super) async fn walk<F: Future<Output = Result<()>>>(
    invocation: Invocation<'_>,
    records: &[IndexRange],
    after: &mut Option<String>,
    visit: impl Fn(Partition) -> F,
) -> Result<bool> {
    let visit = &visit;
    while !invocation.is_past_deadline() {
        let order = Order::OldestFirst;
        let page = index::page(invocation, records, after.as_deref(), order, PAGE_SIZE).await?;
        let last = page.entries.last().map(|entry| entry.position.clone());
        let visits = stream::iter(page.entries).map(|IndexEntry { key, .. }| async move {
            let Some(record) = Partition::parse(&key.partition) else {
                return Ok(());
            };
            match containment::isolate(invocation, &key.partition, visit(record)).await {
                Err(Error::Unreadable { .. }) => Ok(()),
                result => result,
            }
        });
        visits.buffer_unordered(RECORDS_AT_ONCE).try_collect::<()>().await?;
        *after = last.filter(|_| page.has_more);
        if !page.has_more {
            return Ok(true);
        }
    }
    Ok(false)
}

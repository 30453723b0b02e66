//! Reading the sharded indexes: as a stream in no order, or as a page in time order.

use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use jiff::Timestamp;

use super::layout::{Shelf, position_of};
use crate::{
    Deadline, Engine, Result,
    ports::{Index, IndexEntry, IndexQuery},
};

const STREAM_PAGE: usize = 100;
const SHARDS_AT_ONCE: usize = 16;

/// A range of time on one shelf.
#[derive(Debug, Clone)]
pub(crate) struct Span {
    index: Index,
    shelf: Shelf,
    from: String,
    until: String,
}

impl Span {
    /// From `from` up to, but not including, `until`.
    pub(crate) fn listed(shelf: Shelf, from: Option<Timestamp>, until: Option<Timestamp>) -> Self {
        let from = from.map_or_else(|| "0".to_owned(), position_of);
        let until = until.map_or_else(|| "~".to_owned(), position_of);
        Self { index: Index::List, shelf, from, until }
    }

    /// All that is due by then, however long ago: a missed sweep loses nothing.
    pub(crate) fn due(lane: impl Into<Shelf>, by: Option<Timestamp>) -> Self {
        let until = format!("{}~", by.map(position_of).unwrap_or_default());
        Self { index: Index::Due, shelf: lane.into(), from: "0".to_owned(), until }
    }

    fn queries(&self, newest_first: bool, limit: usize) -> Vec<IndexQuery> {
        let Self { index, shelf, from, until } = self;
        let query = |group| IndexQuery {
            index: *index,
            group,
            from: from.clone(),
            until: until.clone(),
            newest_first,
            limit,
        };
        shelf.groups().map(query).collect()
    }
}

impl Engine {
    /// Holds one page for each shard, so memory stays flat however much there is.
    pub(crate) fn stream(
        &self,
        spans: &[Span],
        deadline: Deadline,
    ) -> BoxStream<'_, Result<IndexEntry>> {
        let queries = spans.iter().flat_map(|span| span.queries(false, STREAM_PAGE));
        let shards = queries.map(|query| {
            let pages = stream::try_unfold(Some(None), move |cursor: Option<Option<String>>| {
                let query = query.clone();
                async move {
                    let Some(after) = cursor else { return Ok(None) };
                    let entries = self.entries_after(query, after.as_deref(), deadline).await?;
                    let last = entries.last().filter(|_| entries.len() >= STREAM_PAGE);
                    let next = last.map(|entry| Some(entry.position.clone()));
                    Result::<_>::Ok(Some((stream::iter(entries).map(Ok), next)))
                }
            });
            pages.try_flatten().boxed()
        });
        stream::select_all(shards).boxed()
    }

    /// The first `limit` entries past the position `after`, and whether more follow.
    pub(crate) async fn merge(
        &self,
        spans: &[Span],
        after: Option<&str>,
        newest_first: bool,
        limit: usize,
        deadline: Deadline,
    ) -> Result<(Vec<IndexEntry>, bool)> {
        let queries: Vec<_> =
            spans.iter().flat_map(|span| span.queries(newest_first, limit + 1)).collect();
        let pages = stream::iter(queries).map(|query| self.entries_after(query, after, deadline));
        let mut entries = pages.buffer_unordered(SHARDS_AT_ONCE).try_concat().await?;
        entries.sort();
        // A lagging index can show a row on its old shelf and its new one.
        entries.dedup();
        if newest_first {
            entries.reverse();
        }
        let has_more = entries.len() > limit;
        entries.truncate(limit);
        Ok((entries, has_more))
    }

    async fn entries_after(
        &self,
        mut query: IndexQuery,
        after: Option<&str>,
        deadline: Deadline,
    ) -> Result<Vec<IndexEntry>> {
        if let Some(after) = after {
            if query.newest_first {
                query.until = query.until.min(after.to_owned());
            } else {
                query.from = query.from.max(after.to_owned());
            }
            // Bounds are inclusive, so the cursor's own entry may come again.
            query.limit += 1;
        }
        if query.from > query.until {
            return Ok(Vec::new());
        }
        let mut entries = self.retrying(deadline, || self.ports.store.query(&query)).await?;
        entries.retain(|entry| Some(entry.position.as_str()) != after);
        Ok(entries)
    }
}

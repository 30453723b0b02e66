//! Reading the sharded indexes: as a stream in no order, or as a page in time order.

use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use jiff::Timestamp;

use crate::{
    error::Result,
    invocation::Invocation,
    ports::{Index, IndexEntry, IndexQuery},
    stored::keys::{IndexGroup, Lane, position_of},
};

const STREAM_PAGE: usize = 100;
const SHARDS_AT_ONCE: usize = 16;

/// Every position begins with a digit, so it lies between these.
const FIRST_POSITION: &str = "0";
const LAST_POSITION: &str = "~";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    OldestFirst,
    NewestFirst,
}

/// A range of time in one group of an index.
#[derive(Debug, Clone)]
pub(crate) struct IndexRange {
    index: Index,
    group: IndexGroup,
    from: String,
    until: String,
}

pub(crate) struct IndexPage {
    pub entries: Vec<IndexEntry>,
    pub has_more: bool,
}

impl Order {
    pub(crate) fn is_past(self, cursor: Option<&str>, entry: &IndexEntry) -> bool {
        cursor.is_none_or(|cursor| match self {
            Self::OldestFirst => entry.position.as_str() > cursor,
            Self::NewestFirst => entry.position.as_str() < cursor,
        })
    }
}

impl IndexPage {
    /// The first `limit` of its entries and the others together.
    pub(crate) fn merge(
        self,
        others: impl IntoIterator<Item = IndexEntry>,
        order: Order,
        limit: usize,
    ) -> Self {
        let mut entries = self.entries;
        entries.extend(others);
        entries.sort();
        // A lagging index can show a row in its old group and its new one.
        entries.dedup();
        if order == Order::NewestFirst {
            entries.reverse();
        }
        let has_more = self.has_more || entries.len() > limit;
        entries.truncate(limit);
        Self { entries, has_more }
    }
}

impl IndexRange {
    /// From `from` up to, but not including, `until`.
    pub(crate) fn listed(
        group: IndexGroup,
        from: Option<Timestamp>,
        until: Option<Timestamp>,
    ) -> Self {
        let from = from.map_or_else(|| FIRST_POSITION.to_owned(), position_of);
        let until = until.map_or_else(|| LAST_POSITION.to_owned(), position_of);
        Self { index: Index::List, group, from, until }
    }

    pub(crate) fn all_of(group: IndexGroup) -> Self {
        Self::listed(group, None, None)
    }

    /// All that is due by then, however long ago: a missed sweep loses nothing.
    pub(crate) fn due(lane: Lane, by: Option<Timestamp>) -> Self {
        let until = format!("{}{LAST_POSITION}", by.map(position_of).unwrap_or_default());
        Self { index: Index::Due, group: lane.into(), from: FIRST_POSITION.to_owned(), until }
    }

    fn queries(&self, order: Order, limit: usize) -> Vec<IndexQuery> {
        let query = |group| IndexQuery {
            index: self.index,
            group,
            from: self.from.clone(),
            until: self.until.clone(),
            newest_first: order == Order::NewestFirst,
            limit,
        };
        self.group.shards().map(query).collect()
    }
}

/// Holds one page for each shard, so memory stays flat however much there is.
pub(crate) fn stream<'a>(
    invocation: Invocation<'a>,
    ranges: &[IndexRange],
) -> BoxStream<'a, Result<IndexEntry>> {
    stream_of_shards(invocation, ranges, |_| true)
}

pub(crate) fn stream_of_shards<'a>(
    invocation: Invocation<'a>,
    ranges: &[IndexRange],
    is_wanted: impl Fn(usize) -> bool,
) -> BoxStream<'a, Result<IndexEntry>> {
    let queries = ranges
        .iter()
        .flat_map(|range| range.queries(Order::OldestFirst, STREAM_PAGE).into_iter().enumerate());
    let queries = queries.filter_map(|(shard, query)| is_wanted(shard).then_some(query));
    let shards = queries.map(|query| {
        let pages = stream::try_unfold(Some(None), move |cursor: Option<Option<String>>| {
            let query = query.clone();
            async move {
                let Some(after) = cursor else { return Ok(None) };
                let entries = entries_after(invocation, query, after.as_deref()).await?;
                let last = entries.last().filter(|_| entries.len() >= STREAM_PAGE);
                let next = last.map(|entry| Some(entry.position.clone()));
                Result::<_>::Ok(Some((stream::iter(entries).map(Ok), next)))
            }
        });
        pages.try_flatten().boxed()
    });
    stream::select_all(shards).boxed()
}

/// The first `limit` entries past the position `after`, merged from every shard.
pub(crate) async fn page(
    invocation: Invocation<'_>,
    ranges: &[IndexRange],
    after: Option<&str>,
    order: Order,
    limit: usize,
) -> Result<IndexPage> {
    let queries: Vec<_> = ranges.iter().flat_map(|range| range.queries(order, limit + 1)).collect();
    let pages = stream::iter(queries).map(|query| entries_after(invocation, query, after));
    let entries = pages.buffer_unordered(SHARDS_AT_ONCE).try_concat().await?;
    Ok(IndexPage { entries, has_more: false }.merge([], order, limit))
}

async fn entries_after(
    invocation: Invocation<'_>,
    mut query: IndexQuery,
    after: Option<&str>,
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
    let mut entries = super::call(invocation, || invocation.ports.store.query(&query)).await?;
    entries.retain(|entry| Some(entry.position.as_str()) != after);
    Ok(entries)
}

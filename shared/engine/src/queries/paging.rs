//! Turning a range of an index into a page, or into a total.

use futures::{StreamExt, TryStreamExt, stream};
use hanbeon_contract::responses::Page;
use hanbeon_domain::{calendar::Period, refusal::Refusal};
use jiff::Timestamp;
use serde::Serialize;

use crate::{
    containment,
    error::{Error, Result},
    invocation::Invocation,
    ports::IndexEntry,
    stored::keys::{IndexGroup, time_of},
    table::index::{self, IndexPage, IndexRange, Order},
};

pub(super) const READS_AT_ONCE: usize = 16;

/// DynamoDB's limit for a sort key.
const MAX_POSITION_BYTES: usize = 1_024;

/// Lambda's response holds 6 MB, with the body escaped once more, which can double it.
pub(super) const MAX_PAGE_BYTES: usize = 2_500_000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Paging {
    /// At least 1.
    pub limit: usize,
    pub cursor: Option<String>,
    pub newest_first: bool,
}

impl Paging {
    pub(super) fn order(&self) -> Order {
        if self.newest_first { Order::NewestFirst } else { Order::OldestFirst }
    }
}

/// From `from` up to, but not including, `until`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct TimeRange {
    pub from: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

impl TimeRange {
    pub(super) fn contains(self, time: Timestamp) -> bool {
        self.from.is_none_or(|from| from <= time) && self.until.is_none_or(|until| time < until)
    }

    pub(super) fn of(self, group: IndexGroup) -> IndexRange {
        IndexRange::listed(group, self.from, self.until)
    }
}

impl From<Period> for TimeRange {
    fn from(period: Period) -> Self {
        Self { from: Some(period.start), until: Some(period.end) }
    }
}

pub(super) fn invalid_cursor() -> Refusal {
    Refusal::invalid("cursor", "is not a nextCursor of this list")
}

/// `rows` turns an entry into rows, or into none if its record no longer belongs in the list.
pub(super) async fn page<T, R, F>(
    invocation: Invocation<'_>,
    ranges: &[IndexRange],
    paging: &Paging,
    rows: impl Fn(IndexEntry) -> F,
) -> Result<Page<T>>
where
    T: Serialize,
    F: Future<Output = Result<R>>,
    R: IntoIterator<Item = T>,
{
    page_with(invocation, Source::of(ranges), paging, rows).await
}

/// Where a page's entries come from.
pub(super) struct Source<'a> {
    pub ranges: &'a [IndexRange],
    /// Entries that the index may not hold yet.
    pub unindexed: &'a [IndexEntry],
    /// How often the index is read to fill a page that comes out thin.
    pub most_reads: usize,
}

impl<'a> Source<'a> {
    pub(super) fn of(ranges: &'a [IndexRange]) -> Self {
        Self { ranges, unindexed: &[], most_reads: usize::MAX }
    }
}

/// As [`page`], from any source.
pub(super) async fn page_with<T, R, F>(
    invocation: Invocation<'_>,
    Source { ranges, unindexed, mut most_reads }: Source<'_>,
    paging: &Paging,
    rows: impl Fn(IndexEntry) -> F,
) -> Result<Page<T>>
where
    T: Serialize,
    F: Future<Output = Result<R>>,
    R: IntoIterator<Item = T>,
{
    let order = paging.order();
    let mut after = paging.cursor.as_deref().map(position_in).transpose()?;
    let (mut items, mut bytes) = (Vec::new(), 0);
    loop {
        most_reads -= 1;
        let wanted = paging.limit - items.len();
        let indexed = index::page(invocation, ranges, after.as_deref(), order, wanted).await?;
        let others = unindexed.iter().filter(|entry| order.is_past(after.as_deref(), entry));
        let IndexPage { entries, has_more } = indexed.merge(others.cloned(), order, wanted);
        let mut positions =
            Vec::from_iter(entries.iter().map(|it| it.position.clone())).into_iter();
        let mut found = stream::iter(entries).map(&rows).buffered(READS_AT_ONCE);
        while let Some(rows) = found.try_next().await? {
            let rows = Vec::from_iter(rows);
            bytes += serde_json::to_vec(&rows).map_or(0, |json| json.len());
            if bytes > MAX_PAGE_BYTES && !items.is_empty() {
                return Ok(Page { items, next_cursor: after.map(hex::encode) });
            }
            items.extend(rows);
            after = positions.next();
        }
        // A filter may leave a page thin; topping it up to the last row would take many reads.
        let is_enough =
            2 * items.len() >= paging.limit || most_reads == 0 || !invocation.has_time_to_call();
        if !has_more || is_enough {
            return Ok(Page { items, next_cursor: after.filter(|_| has_more).map(hex::encode) });
        }
    }
}

/// Every row of the ranges, in no order. A total is whole or it is an error.
pub(super) async fn fold<T, R, F, A>(
    invocation: Invocation<'_>,
    ranges: &[IndexRange],
    rows: impl Fn(IndexEntry) -> F,
    mut total: A,
    add: impl Fn(&mut A, T),
) -> Result<A>
where
    F: Future<Output = Result<R>>,
    R: IntoIterator<Item = T>,
{
    let entries = index::stream(invocation, ranges);
    let mut found = entries.map_ok(rows).try_buffer_unordered(READS_AT_ONCE);
    while let Some(rows) = found.try_next().await? {
        if invocation.is_past_deadline() {
            return Err(Error::Unavailable("there is too much to add up in time".to_owned()));
        }
        rows.into_iter().for_each(|row| add(&mut total, row));
    }
    Ok(total)
}

/// A list of records leaves a damaged one out, and opens its incident. Sums of money never do.
pub(super) async fn unless_unreadable<T>(
    invocation: Invocation<'_>,
    partition: &str,
    read: impl Future<Output = Result<T>>,
) -> Result<Option<T>> {
    match containment::isolate(invocation, partition, read).await {
        Err(Error::Unreadable { .. }) => Ok(None),
        read => read.map(Some),
    }
}

pub(super) fn position_in(cursor: &str) -> Result<String, Refusal> {
    let position = hex::decode(cursor).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let is_valid =
        |position: &String| position.len() <= MAX_POSITION_BYTES && time_of(position).is_some();
    position.filter(is_valid).ok_or_else(invalid_cursor)
}

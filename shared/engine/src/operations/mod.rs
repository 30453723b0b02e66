//! What operators read: lists, open work, movements and reports. Each is a range of an index,
//! never a scan, and shows each record as a consistent read finds it.

mod lists;
mod movements;
mod work;

use futures::{StreamExt, TryStreamExt, stream};
use hanbeon_contract::responses::Page;
use hanbeon_domain::{calendar::Period, refusal::Refusal};
use jiff::Timestamp;

use crate::{
    Deadline, Engine, Error, Result,
    ports::IndexEntry,
    table::{
        Span,
        layout::{Shelf, time_of},
    },
};

const CONCURRENCY: usize = 16;
/// DynamoDB's limit for a sort key.
const MAX_POSITION_BYTES: usize = 1_024;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Paging {
    /// At least 1.
    pub limit: usize,
    pub cursor: Option<String>,
    pub newest_first: bool,
}

/// From `from` up to, but not including, `until`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct TimeRange {
    pub from: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

impl TimeRange {
    fn on(self, shelf: Shelf) -> Span {
        Span::listed(shelf, self.from, self.until)
    }
}

impl From<Period> for TimeRange {
    fn from(period: Period) -> Self {
        Self { from: Some(period.start), until: Some(period.end) }
    }
}

pub(crate) fn invalid_cursor() -> Refusal {
    Refusal::invalid("cursor", "is not a nextCursor of this list")
}

fn position_in(cursor: &str) -> Result<String, Refusal> {
    let position = hex::decode(cursor).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let is_valid =
        |position: &String| position.len() <= MAX_POSITION_BYTES && time_of(position).is_some();
    position.filter(is_valid).ok_or_else(invalid_cursor)
}

impl Engine {
    /// `rows` turns an entry into rows, or into none if its record no longer belongs in the list.
    async fn page<T, R, F>(
        &self,
        spans: &[Span],
        paging: &Paging,
        deadline: Deadline,
        rows: impl Fn(IndexEntry) -> F,
    ) -> Result<Page<T>>
    where
        F: Future<Output = Result<R>>,
        R: IntoIterator<Item = T>,
    {
        let mut after = paging.cursor.as_deref().map(position_in).transpose()?;
        let mut items = Vec::new();
        loop {
            let wanted = paging.limit - items.len();
            let (entries, has_more) =
                self.merge(spans, after.as_deref(), paging.newest_first, wanted, deadline).await?;
            after = entries.last().filter(|_| has_more).map(|entry| entry.position.clone());
            let found: Vec<R> =
                stream::iter(entries).map(&rows).buffered(CONCURRENCY).try_collect().await?;
            items.extend(found.into_iter().flatten());
            // A filter may leave a page thin; topping it up to the last row would take many reads.
            let is_enough = 2 * items.len() >= paging.limit || !deadline.allows_call(self.now());
            if after.is_none() || is_enough {
                return Ok(Page { items, next_cursor: after.map(hex::encode) });
            }
        }
    }

    /// Every row of a range, in no order. A total is whole or it is an error.
    async fn fold<T, R, F, A>(
        &self,
        spans: &[Span],
        deadline: Deadline,
        rows: impl Fn(IndexEntry) -> F,
        mut total: A,
        add: impl Fn(&mut A, T),
    ) -> Result<A>
    where
        F: Future<Output = Result<R>>,
        R: IntoIterator<Item = T>,
    {
        let mut found = self.stream(spans, deadline).map_ok(rows).try_buffer_unordered(CONCURRENCY);
        while let Some(rows) = found.try_next().await? {
            if self.now() >= deadline.0 {
                return Err(Error::Unavailable("there is too much to add up in time".to_owned()));
            }
            rows.into_iter().for_each(|row| add(&mut total, row));
        }
        Ok(total)
    }
}

/// A list of records leaves a damaged one out; it has an incident of its own. Sums never do.
fn unless_unreadable<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(error @ Error::Unreadable { .. }) => {
            tracing::warn!(%error, "a record was left out of a list");
            Ok(None)
        }
        read => read.map(Some),
    }
}

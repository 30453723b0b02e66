//! Reading the table, and waiting out its conflicts and throttling.

pub(crate) mod index;

use jiff::Timestamp;

use crate::{
    error::{Error, Result},
    invocation::Invocation,
    ports::{Item, Key, RowQuery, StoreError},
    retry::{Try, retry},
    stored::{self, RecordRows, Row, keys::time_of},
};

/// A store that fails this often in a row is down, and waiting would only delay the alarm.
const MAX_FAILURES: u32 = 3;

/// A seal that shows the same mismatch this often in a row is damage, not a commit under way.
const MAX_SAME_MISMATCHES: u32 = 8;

/// A row that stands alone, with the version to write it back at.
#[derive(Debug, Clone)]
pub(crate) struct Versioned<T> {
    pub value: T,
    pub version: u64,
    pub due_at: Option<Timestamp>,
}

impl<T> Versioned<T> {
    pub(crate) fn decode<R: Row<Value = T>>(item: &Item) -> Result<Self> {
        let due_at = item.due.as_ref().and_then(|due| time_of(&due.position));
        Ok(Self { value: stored::decode::<R>(item)?, version: item.version, due_at })
    }

    pub(crate) fn is_due(&self, now: Timestamp) -> bool {
        self.due_at.is_some_and(|at| at <= now)
    }
}

/// A row that is about to be written, and that can be started afresh if it is damaged.
pub(crate) struct Replaceable<T> {
    /// `None` if there is no row, or it is damaged.
    pub value: Option<T>,
    pub version: Option<u64>,
}

/// Makes one call to the store, again while the store is busy.
pub(crate) async fn call<T, F>(invocation: Invocation<'_>, call: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Result<T, StoreError>>,
{
    let call = &call;
    retry(invocation, 0, |failures| async move {
        match call().await {
            Ok(value) => Ok(Try::Done(value)),
            Err(StoreError::Busy(_)) => Ok(Try::Again(failures)),
            Err(_) if failures + 1 < MAX_FAILURES => Ok(Try::Again(failures + 1)),
            Err(error) => Err(error.into()),
        }
    })
    .await
}

pub(crate) async fn read_items(
    invocation: Invocation<'_>,
    keys: &[Key],
) -> Result<Vec<Option<Item>>> {
    call(invocation, || invocation.ports.store.get(keys)).await
}

pub(crate) async fn read_item(invocation: Invocation<'_>, key: &Key) -> Result<Option<Item>> {
    Ok(read_items(invocation, std::slice::from_ref(key)).await?.pop().flatten())
}

pub(crate) async fn read_rows(invocation: Invocation<'_>, query: &RowQuery) -> Result<Vec<Item>> {
    if query.from > query.until {
        return Ok(Vec::new());
    }
    call(invocation, || invocation.ports.store.rows(query)).await
}

pub(crate) async fn read<R: Row>(
    invocation: Invocation<'_>,
    key: &Key,
) -> Result<Option<Versioned<R::Value>>> {
    read_item(invocation, key).await?.as_ref().map(Versioned::decode::<R>).transpose()
}

/// For rows that hold no money, so that damage to one stops no other work (I14). A newer
/// release's row is still an error: it must not be written over.
pub(crate) async fn read_replaceable<R: Row>(
    invocation: Invocation<'_>,
    key: &Key,
) -> Result<Replaceable<R::Value>> {
    let Some(item) = read_item(invocation, key).await? else {
        return Ok(Replaceable { value: None, version: None });
    };
    let value = match stored::decode::<R>(&item) {
        Err(error) if item.schema <= R::SCHEMA => {
            tracing::error!(%error, "a damaged row is started afresh");
            None
        }
        value => Some(value?),
    };
    Ok(Replaceable { value, version: Some(item.version) })
}

pub(crate) async fn read_counter(invocation: Invocation<'_>, key: &Key) -> Result<i64> {
    call(invocation, || invocation.ports.store.counter(key)).await
}

pub(crate) async fn sum_counters(invocation: Invocation<'_>, keys: &[Key]) -> Result<i64> {
    Ok(call(invocation, || invocation.ports.store.counters(keys)).await?.iter().sum())
}

/// A record's rows as they were at one moment.
pub(crate) async fn read_record(invocation: Invocation<'_>, partition: &str) -> Result<RecordRows> {
    retry(invocation, (None, 0), |(last_mismatch, times)| async move {
        let items = call(invocation, || invocation.ports.store.partition(partition)).await?;
        let rows = RecordRows { partition: partition.to_owned(), items };
        if rows.matches_seal() {
            return Ok(Try::Done(rows));
        }
        let mismatch = Some(rows.versions());
        match if mismatch == last_mismatch { times + 1 } else { 1 } {
            MAX_SAME_MISMATCHES => {
                Err::<_, Error>(rows.unreadable("its rows do not match its head"))
            }
            times => Ok(Try::Again((mismatch, times))),
        }
    })
    .await
}

//! The store with its retries: conflicts are waited out, and a commit knows its own first try.

mod index;
pub(crate) mod layout;

pub(crate) use index::Span;
use serde::de::DeserializeOwned;

use crate::{
    Deadline, Engine, Error, Result,
    ports::{Commit, CommitError, Item, Key, StoreError},
};

/// A store that fails this often in a row is down, and waiting would only delay the alarm.
const MAX_FAILURES: u32 = 3;

#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub(crate) enum Outcome {
    Applied,
    /// The keys whose conditions did not hold. Read again and decide again.
    Rejected(Vec<Key>),
}

/// A row that stands alone, with the version to write it back at.
#[derive(Debug, Clone)]
pub(crate) struct Row<T> {
    pub value: T,
    pub version: u64,
    pub due_at: Option<jiff::Timestamp>,
}

impl<T: DeserializeOwned> Row<T> {
    pub(crate) fn decode(item: &Item) -> Result<Self> {
        let due_at = item.due.as_ref().and_then(|due| layout::time_of(&due.position));
        Ok(Self { value: decode(item)?, version: item.version, due_at })
    }
}

/// A newer schema is not even read, so that it can never be written back with parts missing.
pub(crate) fn decode<T: DeserializeOwned>(item: &Item) -> Result<T> {
    let unreadable = |problem: String| Error::Unreadable {
        partition: item.key.partition.clone(),
        problem: format!("row {} {problem}", item.key.sort),
    };
    if item.schema > layout::SCHEMA {
        return Err(unreadable(format!("has schema {}, from a newer release", item.schema)));
    }
    // The parser's own message may quote the row, which can hold an account number.
    serde_json::from_str(&item.body)
        .map_err(|error| unreadable(format!("is malformed at column {}", error.column())))
}

impl Engine {
    pub(crate) async fn retrying<T, F>(&self, deadline: Deadline, call: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T, StoreError>>,
    {
        let (mut tries, mut failures) = (self.tries(deadline), 0);
        loop {
            let error = match call().await {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            failures += u32::from(matches!(error, StoreError::Unavailable(_)));
            if failures == MAX_FAILURES || tries.again().await.is_err() {
                return Err(error.into());
            }
        }
    }

    pub(crate) async fn read_items(
        &self,
        keys: &[Key],
        deadline: Deadline,
    ) -> Result<Vec<Option<Item>>> {
        self.retrying(deadline, || self.ports.store.get(keys)).await
    }

    pub(crate) async fn read_row<T: DeserializeOwned>(
        &self,
        key: Key,
        deadline: Deadline,
    ) -> Result<Option<Row<T>>> {
        let item = self.read_items(&[key], deadline).await?.pop().flatten();
        item.as_ref().map(Row::decode).transpose()
    }

    /// After an error the commit may still have been applied. Every flow is safe either way,
    /// since whatever it stored has a due time.
    pub(crate) async fn write(&self, commit: &Commit, deadline: Deadline) -> Result<Outcome> {
        self.retrying(deadline, || async {
            let failed = match self.ports.store.commit(commit).await {
                Ok(()) => return Ok(Outcome::Applied),
                Err(CommitError::Store(error)) => return Err(error),
                Err(CommitError::Rejected(failed)) => failed,
            };
            if failed.iter().any(|it| it.found_token.as_ref() == Some(&commit.token)) {
                return Ok(Outcome::Applied);
            }
            let writes = failed.iter().filter_map(|it| commit.writes.get(it.write));
            Ok(Outcome::Rejected(writes.map(|write| write.key().clone()).collect()))
        })
        .await
    }
}

use async_trait::async_trait;

/// The most writes in one commit, and the most keys in one read.
pub const MAX_BATCH: usize = 100;

/// The most writes in one [`Store::write_each`].
pub const MAX_SEPARATE_WRITES: usize = 25;

/// One table. It knows versions and ceilings, and no business rule.
#[async_trait]
pub trait Store: Send + Sync {
    /// Consistent reads of distinct keys, in their order. Not a snapshot. A key that was left
    /// unread is an error, never `None`.
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError>;

    /// A consistent read of a whole partition, by sort key. It may show half of a commit.
    async fn partition(&self, partition: &str) -> Result<Vec<Item>, StoreError>;

    /// A consistent read of part of a partition. Fewer than `limit` means that no more follow.
    async fn rows(&self, query: &RowQuery) -> Result<Vec<Item>, StoreError> {
        Ok(query.select(self.partition(&query.partition).await?))
    }

    /// The sum of the [`Write::Add`]s to a key; 0 if there were none.
    async fn counter(&self, key: &Key) -> Result<i64, StoreError>;

    /// As [`Store::counter`], for distinct keys. Not a snapshot.
    async fn counters(&self, keys: &[Key]) -> Result<Vec<i64>, StoreError> {
        let mut totals = Vec::new();
        for key in keys {
            totals.push(self.counter(key).await?);
        }
        Ok(totals)
    }

    /// All of the writes or none. A commit that holds a [`Write::Add`] is applied at most once
    /// when it is repeated with its token within ten minutes.
    async fn commit(&self, commit: &Commit) -> Result<(), CommitError>;

    /// Puts and deletes that have the same effect whoever makes them, and however often. Their
    /// conditions need not be checked, and after an error any of them may have been applied.
    async fn write_each(&self, commit: &Commit) -> Result<(), StoreError> {
        for write in &commit.writes {
            let alone = Commit { token: commit.token.clone(), writes: vec![write.clone()] };
            if let Err(CommitError::Store(error)) = self.commit(&alone).await {
                return Err(error);
            }
        }
        Ok(())
    }

    /// An index lags, so its entries only nominate. Fewer than `limit` means that no more follow.
    async fn query(&self, query: &IndexQuery) -> Result<Vec<IndexEntry>, StoreError>;
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub partition: String,
    pub sort: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Item {
    pub key: Key,
    pub version: u64,
    /// The format of `body`.
    pub schema: u32,
    /// The token of the commit that wrote it.
    pub token: String,
    /// On a head row: a digest of the other rows' versions, which gives a torn read away.
    pub seal: Option<String>,
    /// JSON.
    pub body: String,
    pub due: Option<IndexKey>,
    pub list: Option<IndexKey>,
}

impl Item {
    /// Stands for the schema of a row that lacks an attribute. No release reads or rewrites it.
    pub const UNKNOWN_SCHEMA: u32 = u32::MAX;
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexKey {
    pub group: String,
    /// Unique to the item, so that it also serves as a cursor.
    pub position: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Commit {
    /// 32 hex digits, the same on every try.
    pub token: String,
    /// At most one for each key.
    pub writes: Vec<Write>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Write {
    Put {
        item: Item,
        expect: Expect,
    },
    Delete {
        key: Key,
        expect: Expect,
    },
    /// Writes nothing; the commit depends on it.
    Check {
        key: Key,
        expect: Expect,
    },
    /// Fails if the counter would end above the ceiling. An absent counter is 0, and the caller
    /// never passes a ceiling below `amount`.
    Add {
        key: Key,
        amount: i64,
        ceiling: Option<i64>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Expect {
    Absent,
    Version(u64),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RowQuery {
    pub partition: String,
    /// The lowest sort key, included. Never empty, and never above `until`.
    pub from: String,
    /// The highest sort key, included.
    pub until: String,
    pub descending: bool,
    pub limit: usize,
}

impl RowQuery {
    pub fn between(partition: String, from: impl Into<String>, until: impl Into<String>) -> Self {
        let (from, until) = (from.into(), until.into());
        Self { partition, from, until, descending: false, limit: usize::MAX }
    }

    /// Its answer, out of a whole partition's rows in order.
    pub fn select(&self, mut rows: Vec<Item>) -> Vec<Item> {
        rows.retain(|row| (&self.from..=&self.until).contains(&&row.key.sort));
        if self.descending {
            rows.reverse();
        }
        rows.truncate(self.limit);
        rows
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Index {
    Due,
    List,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IndexQuery {
    pub index: Index,
    pub group: String,
    /// The lowest position, included. Never empty, and never above `until`.
    pub from: String,
    /// The highest position, included.
    pub until: String,
    pub newest_first: bool,
    pub limit: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexEntry {
    pub position: String,
    pub key: Key,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// A conflict or a throttle. Nothing was done, and it says nothing about the data.
    #[error("the table is busy: {0}")]
    Busy(String),
    /// Anything else. A commit may have been applied.
    #[error("the table is unavailable: {0}")]
    Unavailable(String),
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CommitError {
    /// At least one condition did not hold, and this try wrote nothing.
    #[error("a condition failed")]
    Rejected(Vec<FailedCondition>),
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FailedCondition {
    /// The write's position in the commit.
    pub write: usize,
    /// The token on the item that was found there, by which a retry knows its own first try.
    pub found_token: Option<String>,
}

impl Write {
    pub fn key(&self) -> &Key {
        match self {
            Self::Put { item, .. } => &item.key,
            Self::Delete { key, .. } | Self::Check { key, .. } | Self::Add { key, .. } => key,
        }
    }
}

impl From<Option<u64>> for Expect {
    fn from(version: Option<u64>) -> Self {
        version.map_or(Self::Absent, Self::Version)
    }
}

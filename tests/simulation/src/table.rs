//! The table in memory. It panics on what DynamoDB would refuse as malformed or too large.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, MutexGuard},
};

use async_trait::async_trait;
use hanbeon_engine::ports::{
    Clock, Commit, CommitError, Expect, FailedCondition, Index, IndexEntry, IndexKey, IndexQuery,
    Item, Key, MAX_BATCH, MAX_SEPARATE_WRITES, RowQuery, Store, StoreError, Write,
};
use jiff::{SignedDuration, Timestamp};

const MAX_ITEM_BYTES: usize = 400 * 1024;
const MAX_COMMIT_BYTES: usize = 4 * 1024 * 1024;
const MAX_PARTITION_KEY_BYTES: usize = 2_048;
const MAX_SORT_KEY_BYTES: usize = 1_024;
/// Attribute names and numbers.
const ITEM_OVERHEAD_BYTES: usize = 100;
const TOKEN_LIFE: SignedDuration = SignedDuration::from_mins(10);

#[derive(Default)]
pub(crate) struct Table {
    pub rows: BTreeMap<Key, Item>,
    pub counters: BTreeMap<Key, i64>,
    pub indexes: Indexes,
    /// When each transaction was applied.
    tokens: BTreeMap<String, Timestamp>,
}

/// Each row's key in the two indexes.
#[derive(Default)]
pub(crate) struct Indexes {
    pub due: BTreeMap<IndexKey, Key>,
    list: BTreeMap<IndexKey, Key>,
}

/// What one write does to the indexes.
pub(crate) struct IndexChange {
    pub key: Key,
    pub is_new_row: bool,
    from: IndexKeys,
    to: IndexKeys,
}

type IndexKeys = [Option<IndexKey>; 2];

fn index_keys(item: Option<&Item>) -> IndexKeys {
    item.map(|item| [item.due.clone(), item.list.clone()]).unwrap_or_default()
}

impl Indexes {
    pub fn follow(&mut self, change: &IndexChange) {
        let indexes = [&mut self.due, &mut self.list].into_iter();
        for (index, (from, to)) in indexes.zip(change.from.iter().zip(&change.to)) {
            if let Some(from) = from {
                index.remove(from);
            }
            index.extend(to.clone().map(|to| (to, change.key.clone())));
        }
    }

    pub fn query(&self, query: &IndexQuery) -> Vec<IndexEntry> {
        assert!(!query.from.is_empty() && query.from <= query.until, "bad bounds in {query:?}");
        let index = if query.index == Index::Due { &self.due } else { &self.list };
        // Most shards are empty, and this spares them the copying of their bounds.
        if index.len() < 16 && index.keys().all(|at| at.group != query.group) {
            return Vec::new();
        }
        let bound = |at: &String| IndexKey { group: query.group.clone(), position: at.clone() };
        let entries = (index.range(bound(&query.from)..=bound(&query.until)))
            .map(|(at, key)| IndexEntry { position: at.position.clone(), key: key.clone() });
        if query.newest_first {
            entries.rev().take(query.limit).collect()
        } else {
            entries.take(query.limit).collect()
        }
    }
}

impl Table {
    pub fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        check_keys(keys.iter());
        if keys.iter().any(|key| self.counters.contains_key(key)) {
            return Err(StoreError::Unavailable("a counter is not an item".to_owned()));
        }
        Ok(keys.iter().map(|key| self.rows.get(key).cloned()).collect())
    }

    pub fn partition(&self, partition: &str) -> Vec<Item> {
        let rows = self.rows.range(Key { partition: partition.to_owned(), sort: String::new() }..);
        rows.map(|(_, item)| item).take_while(|it| it.key.partition == partition).cloned().collect()
    }

    pub fn counter(&self, key: &Key) -> i64 {
        self.counters.get(key).copied().unwrap_or(0)
    }

    pub fn counters(&self, keys: &[Key]) -> Vec<i64> {
        check_keys(keys.iter());
        keys.iter().map(|key| self.counter(key)).collect()
    }

    pub fn range(&self, query: &RowQuery) -> Vec<Item> {
        assert!(!query.from.is_empty() && query.from <= query.until, "bad bounds in {query:?}");
        let bound = |sort: &String| Key { partition: query.partition.clone(), sort: sort.clone() };
        let rows = self.rows.range(bound(&query.from)..=bound(&query.until)).map(|(_, item)| item);
        if query.descending {
            rows.rev().take(query.limit).cloned().collect()
        } else {
            rows.take(query.limit).cloned().collect()
        }
    }

    /// Each merchant's counter for a day, with the slices that its limit's row names added in.
    pub fn limit_use(&self) -> BTreeMap<Key, i64> {
        let mut used = BTreeMap::new();
        for (key, total) in &self.counters {
            let merchant = match key.partition.split('#').collect::<Vec<_>>()[..] {
                ["MERCHANT", merchant] | ["SLICE", _, merchant] => format!("MERCHANT#{merchant}"),
                _ => continue,
            };
            let sort = match key.sort.split('#').collect::<Vec<_>>()[..] {
                [_, day, currency, version] if self.is_current(&merchant, currency, version) => {
                    format!("USED#{day}#{currency}")
                }
                [_, _, _] => key.sort.clone(),
                _ => continue,
            };
            *used.entry(Key { partition: merchant, sort }).or_default() += total;
        }
        used
    }

    fn is_current(&self, merchant: &str, currency: &str, version: &str) -> bool {
        let limit = Key { partition: merchant.to_owned(), sort: format!("LIMIT#{currency}") };
        self.rows[&limit].body.contains(&format!(r#""version":{version}}}"#))
    }

    /// Whether each write's condition holds.
    pub fn check(&self, commit: &Commit) -> Result<(), CommitError> {
        let failed: Vec<_> = (commit.writes.iter().enumerate())
            .filter(|(_, write)| !self.allows(write))
            .map(|(index, write)| FailedCondition {
                write: index,
                found_token: self.rows.get(write.key()).map(|item| item.token.clone()),
            })
            .collect();
        if failed.is_empty() { Ok(()) } else { Err(CommitError::Rejected(failed)) }
    }

    /// As DynamoDB does, it checks no condition. Such rows are in no index.
    pub fn write_each(&mut self, writes: &[Write]) {
        check_keys(writes.iter().map(Write::key));
        assert!(writes.len() <= MAX_SEPARATE_WRITES, "{} writes in one batch", writes.len());
        for write in writes {
            self.apply(write).expect("it is a put or a delete");
        }
    }

    /// Returns no changes for a transaction that is only replayed.
    pub fn commit(
        &mut self,
        commit: &Commit,
        now: Timestamp,
    ) -> Result<Vec<IndexChange>, CommitError> {
        check_size(commit);
        if self.tokens.get(&commit.token).is_some_and(|&at| now < at + TOKEN_LIFE) {
            return Ok(Vec::new());
        }
        self.check(commit)?;
        // A lone put or delete is no transaction, so DynamoDB never sees its token.
        if !matches!(commit.writes[..], [Write::Put { .. } | Write::Delete { .. }]) {
            self.tokens.insert(commit.token.clone(), now);
        }
        Ok(commit.writes.iter().filter_map(|write| self.apply(write)).collect())
    }

    fn allows(&self, write: &Write) -> bool {
        match write {
            Write::Put { expect, .. }
            | Write::Delete { expect, .. }
            | Write::Check { expect, .. } => {
                *expect == Expect::from(self.rows.get(write.key()).map(|item| item.version))
            }
            Write::Add { key, amount, ceiling } => ceiling.is_none_or(|ceiling| {
                assert!(*amount <= ceiling, "the ceiling of {key:?} is below the amount");
                self.counter(key) + amount <= ceiling
            }),
        }
    }

    fn apply(&mut self, write: &Write) -> Option<IndexChange> {
        let (before, after) = match write {
            Write::Put { item, .. } => {
                (self.rows.insert(item.key.clone(), item.clone()), Some(item))
            }
            Write::Delete { key, .. } => (self.rows.remove(key), None),
            Write::Check { .. } => return None,
            Write::Add { key, amount, .. } => {
                *self.counters.entry(key.clone()).or_default() += amount;
                return None;
            }
        };
        let change = IndexChange {
            key: write.key().clone(),
            is_new_row: before.is_none() && after.is_some(),
            from: before.map(|item| [item.due, item.list]).unwrap_or_default(),
            to: index_keys(after),
        };
        self.indexes.follow(&change);
        Some(change)
    }
}

fn check_keys<'a>(keys: impl Iterator<Item = &'a Key>) {
    let mut seen = BTreeSet::new();
    for key in keys {
        assert!(seen.insert(key), "{key:?} appears twice in one request");
        assert!((1..=MAX_PARTITION_KEY_BYTES).contains(&key.partition.len()), "bad key {key:?}");
        assert!((1..=MAX_SORT_KEY_BYTES).contains(&key.sort.len()), "bad key {key:?}");
    }
    assert!(seen.len() <= MAX_BATCH, "{} keys in one request", seen.len());
}

fn check_size(commit: &Commit) {
    check_keys(commit.writes.iter().map(Write::key));
    let mut total = 0;
    for write in &commit.writes {
        let Write::Put { item, .. } = write else { continue };
        let texts = [&item.key.partition, &item.key.sort, &item.token, &item.body];
        let mut bytes = ITEM_OVERHEAD_BYTES;
        bytes += texts.into_iter().chain(&item.seal).map(String::len).sum::<usize>();
        for at in item.due.iter().chain(&item.list) {
            assert!(at.position.len() <= MAX_SORT_KEY_BYTES, "bad index key {at:?}");
            bytes += at.group.len() + at.position.len();
        }
        assert!(bytes <= MAX_ITEM_BYTES, "{:?} has {bytes} bytes", item.key);
        total += bytes;
    }
    assert!(total <= MAX_COMMIT_BYTES, "a commit has {total} bytes");
}

/// The simulation's table as a [`Store`], without any fault or lag.
pub struct MemoryStore {
    table: Mutex<Table>,
    clock: Arc<dyn Clock>,
}

impl MemoryStore {
    /// The clock only ends the ten minutes for which a commit's token is remembered.
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        Self { table: Mutex::default(), clock }
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().expect("no earlier request was malformed")
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        self.table().get(keys)
    }

    async fn partition(&self, partition: &str) -> Result<Vec<Item>, StoreError> {
        Ok(self.table().partition(partition))
    }

    async fn rows(&self, query: &RowQuery) -> Result<Vec<Item>, StoreError> {
        Ok(self.table().range(query))
    }

    async fn counters(&self, keys: &[Key]) -> Result<Vec<i64>, StoreError> {
        Ok(self.table().counters(keys))
    }

    async fn write_each(&self, commit: &Commit) -> Result<(), StoreError> {
        self.table().write_each(&commit.writes);
        Ok(())
    }

    async fn counter(&self, key: &Key) -> Result<i64, StoreError> {
        Ok(self.table().counter(key))
    }

    async fn commit(&self, commit: &Commit) -> Result<(), CommitError> {
        self.table().commit(commit, self.clock.now()).map(drop)
    }

    async fn query(&self, query: &IndexQuery) -> Result<Vec<IndexEntry>, StoreError> {
        Ok(self.table().indexes.query(query))
    }
}

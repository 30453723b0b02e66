//! The table under load: a write holds its rows for a while, and any that overlaps it is cancelled.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, MutexGuard},
};

use async_trait::async_trait;
use hanbeon_engine::ports::{
    Commit, CommitError, IndexEntry, IndexQuery, Item, Key, Store, StoreError, Write,
};
use jiff::{SignedDuration, Timestamp};

use crate::{
    executor::{self, sleep},
    table::Table,
};

const HOLD: SignedDuration = SignedDuration::from_millis(10);
/// Of a read, and of a write that is turned away.
const ROUND_TRIP: SignedDuration = SignedDuration::from_millis(3);

#[derive(Default)]
pub struct State {
    pub table: Table,
    pub conflicts: u64,
    /// When each refund was counted, and with how much.
    pub admissions: Vec<(Timestamp, i64)>,
    held: BTreeSet<Key>,
}

#[derive(Clone, Default)]
pub struct HoldingStore(Arc<Mutex<State>>);

impl HoldingStore {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no earlier request was malformed")
    }

    async fn read<T>(&self, read: impl FnOnce(&Table) -> T) -> T {
        sleep(ROUND_TRIP / 2).await;
        let found = read(&self.state().table);
        sleep(ROUND_TRIP / 2).await;
        found
    }

    fn hold(&self, commit: &Commit) -> Result<(), CommitError> {
        let state = &mut *self.state();
        state.table.check(commit)?;
        if commit.writes.iter().any(|write| state.held.contains(write.key())) {
            state.conflicts += 1;
            return Err(StoreError::Busy("TransactionConflict".to_owned()).into());
        }
        state.held.extend(commit.writes.iter().map(|write| write.key().clone()));
        Ok(())
    }
}

#[async_trait]
impl Store for HoldingStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        self.read(|table| table.get(keys)).await
    }

    async fn partition(&self, partition: &str) -> Result<Vec<Item>, StoreError> {
        Ok(self.read(|table| table.partition(partition)).await)
    }

    async fn counter(&self, key: &Key) -> Result<i64, StoreError> {
        Ok(self.read(|table| table.counter(key)).await)
    }

    async fn counters(&self, keys: &[Key]) -> Result<Vec<i64>, StoreError> {
        Ok(self.read(|table| table.counters(keys)).await)
    }

    async fn commit(&self, commit: &Commit) -> Result<(), CommitError> {
        if let Err(error) = self.hold(commit) {
            sleep(ROUND_TRIP).await;
            return Err(error);
        }
        sleep(HOLD).await;
        let state = &mut *self.state();
        for write in &commit.writes {
            state.held.remove(write.key());
        }
        state.table.commit(commit, executor::now())?;
        let is_refund = commit.writes.iter().any(|it| it.key().partition.starts_with("PAYMENT#"));
        for write in commit.writes.iter().filter(|_| is_refund) {
            if let Write::Add { amount, .. } = write {
                state.admissions.push((executor::now(), *amount));
            }
        }
        Ok(())
    }

    async fn query(&self, query: &IndexQuery) -> Result<Vec<IndexEntry>, StoreError> {
        Ok(self.read(|table| table.indexes.query(query)).await)
    }
}

//! Reading a subscription's timeline from the copies of its rows that the journal keeps.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use hanbeon_contract::responses::SubscriptionSummary;
use hanbeon_engine::{
    Engine,
    ports::{Commit, CommitError, IndexEntry, IndexQuery, Item, Key, Store, StoreError},
};
use jiff::{SignedDuration, Timestamp};

use crate::{
    dice::MINUTE,
    journal::Snapshot,
    network::Network,
    scenario::{Record, id},
    stack,
    timeline::Moment,
    world::SharedWorld,
};

pub async fn read_timeline(world: &SharedWorld, subscriber: usize) -> Vec<Moment> {
    let mut snapshots = world.lock().journal.snapshots.clone();
    snapshots.retain(|snapshot| snapshot.subscriber == subscriber);
    if snapshots.is_empty() {
        return Vec::new();
    }
    let store = Arc::new(PastRows::default());
    let network = Arc::new(Network { world: world.clone(), skew: SignedDuration::ZERO });
    let (engine, mut moments) = (stack::engine(network, store.clone()), Vec::new());
    for Snapshot { task, at, commit, rows, .. } in snapshots {
        *store.0.lock().expect("no reader has panicked") = rows;
        // A damaged record takes no change, so a moment that cannot be read holds none.
        if let Some((summary, decided_at)) = show(&engine, subscriber).await {
            moments.push(Moment { task, at, decided_at, commit, summary });
        }
    }
    moments
}

async fn show(engine: &Engine, subscriber: usize) -> Option<(SubscriptionSummary, Timestamp)> {
    let id = id(Record::Subscription(subscriber).id());
    let view = engine.subscription(&id, engine.deadline_in(MINUTE)).await.ok()?;
    Some((view.summary, view.history.last()?.at))
}

/// A table that holds one snapshot, and takes no writes.
#[derive(Default)]
struct PastRows(Mutex<Arc<[Item]>>);

impl PastRows {
    fn rows(&self) -> Arc<[Item]> {
        self.0.lock().expect("no reader has panicked").clone()
    }
}

#[async_trait]
impl Store for PastRows {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        let rows = self.rows();
        Ok(keys.iter().map(|key| rows.iter().find(|row| row.key == *key).cloned()).collect())
    }

    async fn partition(&self, partition: &str) -> Result<Vec<Item>, StoreError> {
        Ok(self.rows().iter().filter(|row| row.key.partition == partition).cloned().collect())
    }

    async fn counter(&self, _: &Key) -> Result<i64, StoreError> {
        Ok(0)
    }

    async fn commit(&self, _: &Commit) -> Result<(), CommitError> {
        Err(StoreError::Unavailable("the past takes no writes".to_owned()).into())
    }

    async fn query(&self, _: &IndexQuery) -> Result<Vec<IndexEntry>, StoreError> {
        Ok(Vec::new())
    }
}

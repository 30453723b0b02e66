//! The engine's [`Store`] on one DynamoDB table.

mod commit;
mod item;
mod read;
mod table;

use std::{error::Error, sync::Arc, time::Duration};

use async_trait::async_trait;
use aws_config::{SdkConfig, retry::RetryConfig};
use aws_sdk_dynamodb::{
    Client, config,
    error::{ProvideErrorMetadata, SdkError},
};
use hanbeon_engine::ports::{
    Commit, CommitError, IndexEntry, IndexQuery, Item, Key, Store, StoreError,
};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::{aws, connector};

/// Each call under way holds a connection, which costs a TLS handshake and 50 KB. A list asks up
/// to 80 shards, and a call takes milliseconds, so waiting for a connection beats opening one.
const CALLS_AT_ONCE: usize = 16;

#[derive(Clone)]
pub struct DynamoStore {
    client: Client,
    table: String,
    turns: Arc<Semaphore>,
    longest_wait: Duration,
}

impl DynamoStore {
    pub(crate) fn new(aws: &SdkConfig, table: &str) -> Self {
        // The engine retries, as only it can tell a lost race from its own first try. This is set
        // here because DynamoDB's builder may raise the attempts of a shared configuration.
        let config = config::Builder::from(aws).retry_config(RetryConfig::disabled()).build();
        let call_timeout = aws.timeout_config().and_then(|timeouts| timeouts.operation_timeout());
        Self {
            client: Client::from_conf(config),
            table: table.to_owned(),
            turns: Arc::new(Semaphore::new(CALLS_AT_ONCE)),
            longest_wait: call_timeout.unwrap_or(Duration::MAX),
        }
    }

    /// On an emulator at a plain `http` URL, with dummy credentials.
    pub fn local(endpoint_url: &str, table: &str) -> Self {
        Self::new(&aws::local_config(endpoint_url, connector::without_tls()), table)
    }

    /// For tools that look at the table from outside the port.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// A call that gets no turn was never sent, like a throttled one.
    async fn turn(&self) -> Result<SemaphorePermit<'_>, StoreError> {
        let turn = tokio::time::timeout(self.longest_wait, self.turns.acquire()).await;
        let turn = turn.map_err(|_| StoreError::Busy("earlier calls are unanswered".to_owned()))?;
        Ok(turn.expect("the semaphore is never closed"))
    }
}

#[async_trait]
impl Store for DynamoStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        let _turn = self.turn().await?;
        let mut found = self.read_keys(keys).await?;
        keys.iter().map(|key| found.remove(key).map(item::decode).transpose()).collect()
    }

    async fn partition(&self, partition: &str) -> Result<Vec<Item>, StoreError> {
        let _turn = self.turn().await?;
        let rows = self.read_partition(partition).await?;
        rows.into_iter().filter(|row| !item::is_counter(row)).map(item::decode).collect()
    }

    async fn counter(&self, key: &Key) -> Result<i64, StoreError> {
        let _turn = self.turn().await?;
        let found = self.read_keys(std::slice::from_ref(key)).await?;
        found.get(key).map_or(Ok(0), item::decode_total)
    }

    async fn commit(&self, commit: &Commit) -> Result<(), CommitError> {
        let _turn = self.turn().await?;
        self.write(commit).await
    }

    async fn query(&self, query: &IndexQuery) -> Result<Vec<IndexEntry>, StoreError> {
        let _turn = self.turn().await?;
        let rows = self.read_index(query).await?;
        rows.iter().map(|row| item::decode_entry(row, query.index)).collect()
    }
}

/// Whether an error's code, or a cancellation reason's, stands for a conflict or a throttle.
fn is_busy(code: &str) -> bool {
    matches!(
        code.trim_end_matches("Exception"),
        "ProvisionedThroughputExceeded"
            | "ReplicatedWriteConflict"
            | "RequestLimitExceeded"
            | "Throttling"
            | "ThrottlingError"
            | "TransactionConflict"
            | "TransactionInProgress"
    )
}

fn store_error<E: ProvideErrorMetadata + Error + 'static>(error: SdkError<E>) -> StoreError {
    let text = aws::describe(&error);
    if error.code().is_some_and(is_busy) {
        StoreError::Busy(text)
    } else {
        StoreError::Unavailable(text)
    }
}

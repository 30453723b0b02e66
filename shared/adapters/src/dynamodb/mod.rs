//! The engine's [`Store`] on one DynamoDB table.

mod commit;
mod item;
mod read;
mod table;
mod turns;

use std::error::Error;

use async_trait::async_trait;
use aws_config::{SdkConfig, retry::RetryConfig};
use aws_sdk_dynamodb::{
    Client, config,
    error::{ProvideErrorMetadata, SdkError},
};
use hanbeon_engine::ports::{
    Commit, CommitError, IndexEntry, IndexQuery, Item, Key, Store, StoreError,
};

use crate::{aws, connector};

#[derive(Clone)]
pub struct DynamoStore {
    client: Client,
    table: String,
}

impl DynamoStore {
    pub(crate) fn new(aws: &SdkConfig, table: &str) -> Self {
        // The engine retries, as only it can tell a lost race from its own first try. This is set
        // here because DynamoDB's builder may raise the attempts of a shared configuration.
        let mut config = config::Builder::from(aws).retry_config(RetryConfig::disabled());
        config.set_http_client(aws.http_client().map(turns::taking_turns));
        Self { client: Client::from_conf(config.build()), table: table.to_owned() }
    }

    /// On an emulator at a plain `http` URL, with dummy credentials.
    pub fn local(endpoint_url: &str, table: &str) -> Self {
        Self::new(&aws::local_config(endpoint_url, connector::without_tls()), table)
    }

    /// For tools that look at the table from outside the port.
    pub fn client(&self) -> &Client {
        &self.client
    }
}

#[async_trait]
impl Store for DynamoStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        let mut found = self.read_keys(keys).await?;
        keys.iter().map(|key| found.remove(key).map(item::decode).transpose()).collect()
    }

    async fn partition(&self, partition: &str) -> Result<Vec<Item>, StoreError> {
        let rows = self.read_partition(partition).await?;
        rows.into_iter().filter(|row| !item::is_counter(row)).map(item::decode).collect()
    }

    async fn counter(&self, key: &Key) -> Result<i64, StoreError> {
        let found = self.read_keys(std::slice::from_ref(key)).await?;
        found.get(key).map_or(Ok(0), item::decode_total)
    }

    async fn commit(&self, commit: &Commit) -> Result<(), CommitError> {
        self.write(commit).await
    }

    async fn query(&self, query: &IndexQuery) -> Result<Vec<IndexEntry>, StoreError> {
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

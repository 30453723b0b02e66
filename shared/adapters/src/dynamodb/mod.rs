//! The engine's [`Store`] on one DynamoDB table.

mod batch;
mod body;
mod call_limit;
mod commit;
mod create;
mod errors;
mod item;
mod read;
mod table;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_dynamodb::Client;
use hanbeon_engine::ports::{
    Commit, CommitError, IndexEntry, IndexQuery, Item, Key, RowQuery, Store, StoreError,
};

use self::table::Table;
use crate::{aws, connector};

#[derive(Clone)]
pub struct DynamoStore {
    table: Table,
}

impl DynamoStore {
    pub(crate) fn new(aws: &SdkConfig, table: &str) -> Self {
        Self { table: Table::new(aws, table) }
    }

    /// On an emulator at a plain `http` URL, with dummy credentials.
    pub fn local(endpoint_url: &str, table: &str) -> Self {
        Self::new(&aws::local_config(endpoint_url, connector::without_tls()), table)
    }

    /// For tools that look at the table from outside the port.
    pub fn client(&self) -> &Client {
        &self.table.client
    }

    /// Returns once the table can be used.
    pub async fn create_table_if_missing(&self) -> Result<(), StoreError> {
        self.table.create_if_missing().await
    }
}

#[async_trait]
impl Store for DynamoStore {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        let mut found = self.table.read_keys(keys).await?;
        keys.iter().map(|key| found.remove(key).map(item::decode).transpose()).collect()
    }

    async fn partition(&self, partition: &str) -> Result<Vec<Item>, StoreError> {
        item::decode_all(self.table.read_partition(partition).await?)
    }

    async fn rows(&self, query: &RowQuery) -> Result<Vec<Item>, StoreError> {
        item::decode_all(self.table.read_range(query).await?)
    }

    async fn counter(&self, key: &Key) -> Result<i64, StoreError> {
        Ok(self.counters(std::slice::from_ref(key)).await?[0])
    }

    async fn counters(&self, keys: &[Key]) -> Result<Vec<i64>, StoreError> {
        let found = self.table.read_keys(keys).await?;
        keys.iter().map(|key| found.get(key).map_or(Ok(0), item::decode_total)).collect()
    }

    async fn commit(&self, commit: &Commit) -> Result<(), CommitError> {
        self.table.write(commit).await
    }

    async fn write_each(&self, commit: &Commit) -> Result<(), StoreError> {
        self.table.write_batch(&commit.writes).await
    }

    async fn query(&self, query: &IndexQuery) -> Result<Vec<IndexEntry>, StoreError> {
        let rows = self.table.read_index(query).await?;
        rows.iter().map(|row| item::decode_entry(row, query.index)).collect()
    }
}

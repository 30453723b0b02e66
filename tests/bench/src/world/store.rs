//! The embedded DynamoDB, and as much of its protocol as the benchmark speaks.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use axum::http::{HeaderMap, StatusCode};
use dynoxide::Database;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::task::JoinSet;

use super::http_client;
use crate::tls::listen;

const TARGET_PREFIX: &str = "DynamoDB_20120810.";
/// The emulator wants the parts of a signature, and checks none.
const AUTHORIZATION: &str = "AWS4-HMAC-SHA256 Credential=dummy/20260101/local/dynamodb/aws4_request, \
                             SignedHeaders=host, Signature=0";

#[derive(Clone)]
pub struct Store {
    pub address: SocketAddr,
    client: reqwest::Client,
    database: Database,
}

pub struct Backup(TempDir);

impl Backup {
    fn path(&self) -> String {
        self.0.path().join("copy").display().to_string()
    }
}

impl Store {
    pub fn start(tasks: &mut JoinSet<()>) -> Result<Self> {
        let listener = listen()?;
        let address = listener.local_addr()?;
        let database = Database::memory()?;
        tasks.spawn(dynoxide::server::serve_on(listener, database.clone()));
        Ok(Self { address, database, client: http_client()? })
    }

    /// Each transaction makes the emulator walk the tokens of the last ten minutes' transactions,
    /// so it slows as a run goes on. Restoring a copy of the table is its one way to drop them.
    pub fn forget_tokens(&self) -> Result<()> {
        self.restore(&self.back_up()?)
    }

    pub fn back_up(&self) -> Result<Backup> {
        let backup = Backup(TempDir::new()?);
        self.database.vacuum_into(&backup.path())?;
        Ok(backup)
    }

    pub fn restore(&self, backup: &Backup) -> Result<()> {
        Ok(self.database.restore_from(&backup.path())?)
    }

    /// The operation that a function's call names.
    pub fn operation(headers: &HeaderMap) -> &str {
        let target = headers.get("x-amz-target").and_then(|target| target.to_str().ok());
        target.and_then(|target| target.strip_prefix(TARGET_PREFIX)).unwrap_or_default()
    }

    /// Each row that a request writes or checks, as its table and its key.
    pub fn rows_written(operation: &str, request: &Value) -> Vec<(Value, Value)> {
        let row = |action: &Value| {
            let row = action.get("Key").or(action.get("Item")).and_then(Value::as_object);
            let mut key = row.cloned().unwrap_or_default();
            key.retain(|name, _| ["pk", "sk", "id"].contains(&name.as_str()));
            (action["TableName"].clone(), key.into())
        };
        match operation {
            "PutItem" | "UpdateItem" | "DeleteItem" => vec![row(request)],
            "BatchWriteItem" => {
                let tables = request["RequestItems"].as_object().into_iter().flatten();
                let in_table = |(table, writes): (&String, &Value)| {
                    let writes = writes.as_array().into_iter().flatten().filter_map(only_field);
                    writes.map(|write| (json!(table), row(write).1)).collect::<Vec<_>>()
                };
                tables.flat_map(in_table).collect()
            }
            _ => {
                let items = request["TransactItems"].as_array().into_iter().flatten();
                items.filter_map(only_field).map(row).collect()
            }
        }
    }

    pub async fn send(&self, operation: &str, request: &Value) -> Result<(StatusCode, Value)> {
        let reply = self
            .client
            .post(format!("http://{}", self.address))
            .header("authorization", AUTHORIZATION)
            .header("content-type", "application/x-amz-json-1.0")
            .header("x-amz-date", "20260101T000000Z")
            .header("x-amz-target", format!("{TARGET_PREFIX}{operation}"))
            .body(request.to_string())
            .send()
            .await?;
        Ok((reply.status(), reply.json().await?))
    }

    pub async fn call(&self, operation: &str, request: &Value) -> Result<Value> {
        let (status, reply) = self.send(operation, request).await?;
        ensure!(status.is_success(), "{operation} failed: {reply}");
        Ok(reply)
    }

    /// Every key is text, and every index holds keys only.
    pub async fn create_table(
        &self,
        name: &str,
        key: &[&str],
        indexes: &[(&str, [&str; 2])],
    ) -> Result<()> {
        let schema = |key: &[&str]| -> Value {
            let parts = key.iter().zip(["HASH", "RANGE"]);
            parts.map(|(name, role)| json!({"AttributeName": name, "KeyType": role})).collect()
        };
        let attributes = key.iter().chain(indexes.iter().flat_map(|(_, key)| key));
        let attributes =
            attributes.map(|name| json!({"AttributeName": name, "AttributeType": "S"}));
        let mut request = json!({
            "TableName": name,
            "BillingMode": "PAY_PER_REQUEST",
            "KeySchema": schema(key),
            "AttributeDefinitions": attributes.collect::<Value>(),
        });
        if !indexes.is_empty() {
            let projection = json!({"ProjectionType": "KEYS_ONLY"});
            let index = |(name, key): &(&str, [&str; 2])| json!({"IndexName": name, "KeySchema": schema(key), "Projection": projection});
            request["GlobalSecondaryIndexes"] = indexes.iter().map(index).collect();
        }
        self.call("CreateTable", &request).await.map(drop)
    }

    pub async fn scan(&self, table: &str, index: &str) -> Result<Vec<Value>> {
        let (mut request, mut rows) = (json!({"TableName": table, "IndexName": index}), Vec::new());
        loop {
            let page = self.call("Scan", &request).await?;
            rows.extend(page["Items"].as_array().into_iter().flatten().cloned());
            match page.get("LastEvaluatedKey") {
                Some(key) => request["ExclusiveStartKey"] = key.clone(),
                None => return Ok(rows),
            }
        }
    }
}

fn only_field(object: &Value) -> Option<&Value> {
    object.as_object()?.values().next()
}

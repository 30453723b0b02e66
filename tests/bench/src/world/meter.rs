//! DynamoDB's bill, by its published rules, from the rows as they are before and after each write.

use std::{
    mem,
    sync::{Arc, Mutex},
};

use anyhow::Result;
use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode},
    routing::post,
};
use serde_json::{Value, json};

use super::{INDEXES, Store};

const WRITE_UNIT_BYTES: usize = 1024;
const READ_UNIT_BYTES: usize = 4096;

#[derive(Default)]
pub struct Units {
    pub calls: usize,
    pub table_writes: usize,
    pub index_writes: usize,
    pub reads: usize,
    pub bytes_read: usize,
}

impl Units {
    pub fn beyond(&self, base: &Self) -> Self {
        Self {
            calls: self.calls.saturating_sub(base.calls),
            table_writes: self.table_writes.saturating_sub(base.table_writes),
            index_writes: self.index_writes.saturating_sub(base.index_writes),
            reads: self.reads.saturating_sub(base.reads),
            bytes_read: self.bytes_read.saturating_sub(base.bytes_read),
        }
    }
}

pub struct Meter {
    store: Store,
    units: Mutex<Units>,
}

async fn relay(
    State(meter): State<Arc<Meter>>,
    headers: HeaderMap,
    body: String,
) -> Result<(StatusCode, Json<Value>), (StatusCode, String)> {
    let relayed = meter.relay(Store::operation(&headers), &body).await;
    let (status, reply) = relayed.map_err(|error| (StatusCode::BAD_GATEWAY, error.to_string()))?;
    Ok((status, Json(reply)))
}

impl Meter {
    /// With the proxy that feeds it.
    pub fn new(store: Store) -> (Arc<Self>, Router) {
        let meter = Arc::new(Self { store, units: Mutex::default() });
        (meter.clone(), Router::new().route("/", post(relay)).with_state(meter))
    }

    /// What was used since this was last asked.
    pub fn take(&self) -> Units {
        mem::take(&mut self.units())
    }

    fn units(&self) -> std::sync::MutexGuard<'_, Units> {
        self.units.lock().expect("no holder of the units panics")
    }

    async fn relay(&self, operation: &str, body: &str) -> Result<(StatusCode, Value)> {
        let request = serde_json::from_str(body)?;
        let keys = Store::rows_written(operation, &request);
        let before = self.rows(&keys).await?;
        let (status, reply) = self.store.send(operation, &request).await?;
        let after = self.rows(&keys).await?;

        let mut units = self.units();
        units.calls += 1;
        units.reads += read_units(operation, &request, &reply);
        units.bytes_read += sizes_read(&reply).iter().sum::<usize>();
        // A row that a transaction only checks is counted as written, which is the dearer reading.
        let factor = if operation == "TransactWriteItems" { 2 } else { 1 };
        for (before, after) in before.iter().zip(&after) {
            let bytes = size(before).max(size(after));
            units.table_writes += factor * bytes.div_ceil(WRITE_UNIT_BYTES).max(1);
            units.index_writes += index_writes(before, after);
        }
        Ok((status, reply))
    }

    async fn rows(&self, keys: &[(Value, Value)]) -> Result<Vec<Value>> {
        let mut rows = Vec::new();
        for (table, key) in keys {
            let request = json!({"TableName": table, "Key": key});
            rows.push(self.store.call("GetItem", &request).await?["Item"].take());
        }
        Ok(rows)
    }
}

/// Each read is counted as consistent. A query is billed by its sum, and a batch by the key.
fn read_units(operation: &str, request: &Value, reply: &Value) -> usize {
    let units = |bytes: usize| bytes.div_ceil(READ_UNIT_BYTES);
    match operation {
        "Query" => units(sizes_read(reply).into_iter().sum()).max(1),
        "BatchGetItem" => {
            let tables = request["RequestItems"].as_object().into_iter().flat_map(|it| it.values());
            let asked: usize = tables.filter_map(|it| it["Keys"].as_array()).map(Vec::len).sum();
            let found = sizes_read(reply);
            let absent = asked - found.len();
            found.into_iter().map(units).sum::<usize>() + absent
        }
        _ => 0,
    }
}

fn sizes_read(reply: &Value) -> Vec<usize> {
    let tables = reply["Responses"].as_object().into_iter().flat_map(|it| it.values());
    tables.chain([&reply["Items"]]).filter_map(Value::as_array).flatten().map(size).collect()
}

/// An entry that moves is a delete and a put. Each holds only keys, so it is one unit.
fn index_writes(before: &Value, after: &Value) -> usize {
    let moved = INDEXES
        .iter()
        .map(|(_, keys)| keys)
        .filter(|keys| keys.iter().any(|key| before[key] != after[key]));
    moved.flat_map(|[group, _]| [before, after].map(|row| row.get(group))).flatten().count()
}

/// Rows hold only text, numbers, and bytes in Base64.
fn size(row: &Value) -> usize {
    let attribute = |(name, value): (&String, &Value)| {
        let number = value["N"].as_str().map(|digits| digits.len().div_ceil(2) + 1);
        let bytes = value["B"].as_str().map(|text| text.trim_end_matches('=').len() * 3 / 4);
        name.len() + number.or(bytes).or(value["S"].as_str().map(str::len)).unwrap_or(1)
    };
    row.as_object().into_iter().flatten().map(attribute).sum()
}

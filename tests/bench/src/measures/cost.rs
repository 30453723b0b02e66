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

use crate::{
    contender::{Contender, cancel, succeed},
    programs::Programs,
    report::Table,
    world::{Store, World},
};

const REFUNDS: usize = 100;
/// On demand in us-east-1, for a million units.
const WRITE_DOLLARS: f64 = 0.625;
const READ_DOLLARS: f64 = 0.125;
const WRITE_UNIT_BYTES: usize = 1024;
const READ_UNIT_BYTES: usize = 4096;
const INDEX_KEYS: [[&str; 2]; 2] = [["dueGroup", "dueAt"], ["listGroup", "listAt"]];

#[derive(Default)]
struct Units {
    calls: usize,
    table_writes: usize,
    index_writes: usize,
    reads: usize,
}

struct Meter {
    store: Store,
    units: Mutex<Units>,
}

pub async fn measure(programs: &Programs) -> Result<Table> {
    let world = World::start(programs).await?;
    let meter = Arc::new(Meter { store: world.store.clone(), units: Mutex::default() });
    let metered =
        world.store_behind(Router::new().route("/", post(relay)).with_state(meter.clone())).await?;
    let columns = ["", "Calls", "Table writes", "Index writes", "Reads", "A million"];
    let mut table = Table::new("DynamoDB request units for one", &columns);
    let mut note = |step: &str| {
        let Units { calls, table_writes, index_writes, reads } = mem::take(&mut *meter.units());
        let [calls, writes, indexes, reads] =
            [calls, table_writes, index_writes, reads].map(|sum| sum as f64 / REFUNDS as f64);
        let dollars = (writes + indexes) * WRITE_DOLLARS + reads * READ_DOLLARS;
        table.row(&[&step, &calls, &writes, &indexes, &reads, &format!("${dollars:.2}")]);
    };

    let hanbeon = Contender::hanbeon(&world).with(&metered);
    let function = hanbeon.launch.start().await?;
    let sweeper = metered(world.function("Sweeper")).start().await?;
    let orders = hanbeon.orders(&world, &function, REFUNDS).await?;
    world.drain_outbox(&sweeper).await?;
    note("Registration, with its event");
    for step in ["Refund, with its event", "Duplicate"] {
        for order in &orders {
            succeed(&function, &cancel(order)).await?;
        }
        world.drain_outbox(&sweeper).await?;
        world.check_refunded_once(&orders)?;
        note(step);
    }

    let [typescript, _] = Contender::peers(&world).await?;
    let peer = metered(typescript.launch).start().await?;
    let orders = world.pay(REFUNDS)?;
    for order in &orders {
        succeed(&peer, &cancel(order)).await?;
    }
    world.check_refunded_once(&orders)?;
    note("Refund behind Powertools");
    Ok(table)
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
        units.reads += read_units(operation, &reply);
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

/// Every read in these flows is consistent. A query is billed by its sum, and a batch by the row.
fn read_units(operation: &str, reply: &Value) -> usize {
    let sizes = |rows: &Value| rows.as_array().into_iter().flatten().map(size).collect::<Vec<_>>();
    let units = |bytes: usize| bytes.div_ceil(READ_UNIT_BYTES);
    match operation {
        "Query" => units(sizes(&reply["Items"]).iter().sum()).max(1),
        "BatchGetItem" => {
            let tables = reply["Responses"].as_object().into_iter().flat_map(|it| it.values());
            tables.flat_map(sizes).map(units).sum::<usize>().max(1)
        }
        _ => 0,
    }
}

/// An entry that moves is a delete and a put. Each holds only keys, so it is one unit.
fn index_writes(before: &Value, after: &Value) -> usize {
    let moved = INDEX_KEYS.iter().filter(|keys| keys.iter().any(|key| before[key] != after[key]));
    moved.flat_map(|[group, _]| [before, after].map(|row| row.get(group))).flatten().count()
}

/// Rows hold only text and numbers.
fn size(row: &Value) -> usize {
    let attribute = |(name, value): (&String, &Value)| {
        let number = value["N"].as_str().map(|digits| digits.len().div_ceil(2) + 1);
        name.len() + number.or(value["S"].as_str().map(str::len)).unwrap_or(1)
    };
    row.as_object().into_iter().flatten().map(attribute).sum()
}

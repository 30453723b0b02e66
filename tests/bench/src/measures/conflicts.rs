//! One merchant's cancels all write its daily counter. The emulator never raises a conflict, so a
//! proxy does: a write holds its rows for a while, and one that overlaps it is cancelled.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use anyhow::Result;
use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode},
    routing::post,
};
use futures::future::try_join_all;
use hanbeon_lambda_stub::Function;
use serde_json::{Value, json};

use crate::{
    contender::{Contender, cancel},
    programs::Programs,
    report::{Samples, Table, millis, per_second},
    world::{Store, World},
};

const CANCELS: usize = 640;
/// How many milliseconds a write holds its rows, and how many functions call at once.
const CASES: [(u64, usize); 4] = [(5, 8), (10, 1), (10, 8), (10, 32)];

struct Referee {
    store: Store,
    hold: Duration,
    table: Mutex<Holds>,
}

#[derive(Default)]
struct Holds {
    rows: HashSet<(Value, Value)>,
    conflicts: usize,
}

pub async fn measure(programs: &Programs) -> Result<Table> {
    let columns = [
        "A write holds its rows",
        "Callers",
        "Cancels a second",
        "Conflicts a cancel",
        "Median",
        "p99",
        "Told 503",
    ];
    let mut table = Table::new(format!("{CANCELS} cancels for one merchant"), &columns);
    for (hold, callers) in CASES {
        let world = World::start(programs).await?;
        let hanbeon = Contender::hanbeon(&world);
        let orders = hanbeon.orders(&world, &hanbeon.launch.start().await?, CANCELS).await?;
        let (store, hold) = (world.store.clone(), Duration::from_millis(hold));
        let referee = Arc::new(Referee { store, hold, table: Mutex::default() });
        let proxy = Router::new().route("/", post(relay)).with_state(referee.clone());
        let launch = world.store_behind(proxy).await?(hanbeon.launch);
        let functions = try_join_all((0..callers).map(|_| launch.start())).await?;

        let (queue, began) = (Mutex::new(orders.iter()), Instant::now());
        let next = || queue.lock().expect("no holder of the queue panics").next();
        let calls = try_join_all(functions.iter().map(|it| call_until_done(it, &next))).await?;
        let rate = per_second(CANCELS, began.elapsed());
        world.check_refunded_once(&orders)?;

        let times = Samples(calls.concat());
        let conflicts = format!("{:.1}", referee.holds().conflicts as f64 / CANCELS as f64);
        let (median, p99) = (millis(times.median()), millis(times.percentile(99)));
        let turned_away = times.0.len() - CANCELS;
        table.row(&[
            &format!("{hold:?}"),
            &callers,
            &rate,
            &conflicts,
            &median,
            &p99,
            &turned_away,
        ]);
    }
    Ok(table)
}

/// Returns the time of every call. After a 503 the caller sends the same request again.
async fn call_until_done<'a>(
    function: &Function,
    next: &impl Fn() -> Option<&'a String>,
) -> Result<Vec<Duration>> {
    const MOST_CALLS: usize = 5;
    let mut times = Vec::new();
    while let Some(order) = next() {
        for _ in 0..MOST_CALLS {
            let began = Instant::now();
            let status = function.call(&cancel(order)).await?.status;
            times.push(began.elapsed());
            if status != 503 {
                break;
            }
        }
    }
    Ok(times)
}

async fn relay(
    State(referee): State<Arc<Referee>>,
    headers: HeaderMap,
    body: String,
) -> (StatusCode, Json<Value>) {
    let (operation, request) =
        (Store::operation(&headers), serde_json::from_str(&body).unwrap_or_default());
    let rows = Store::rows_written(operation, &request);
    let refusal = referee.holds().take(&rows).err();
    if !rows.is_empty() {
        tokio::time::sleep(referee.hold).await;
    }
    if let Some(refusal) = refusal {
        return (StatusCode::BAD_REQUEST, Json(refusal));
    }
    let relayed = referee.store.send(operation, &request).await;
    referee.holds().rows.retain(|row| !rows.contains(row));
    let (status, reply) = relayed.unwrap_or((StatusCode::BAD_GATEWAY, Value::Null));
    (status, Json(reply))
}

impl Referee {
    fn holds(&self) -> MutexGuard<'_, Holds> {
        self.table.lock().expect("no holder of the table panics")
    }
}

impl Holds {
    /// Takes all of the rows, or returns DynamoDB's refusal.
    fn take(&mut self, rows: &[(Value, Value)]) -> Result<(), Value> {
        if !rows.iter().any(|row| self.rows.contains(row)) {
            self.rows.extend(rows.iter().cloned());
            return Ok(());
        }
        self.conflicts += 1;
        let code = |row| if self.rows.contains(row) { "TransactionConflict" } else { "None" };
        Err(json!({
            "__type": "com.amazonaws.dynamodb.v20120810#TransactionCanceledException",
            "CancellationReasons": rows.iter().map(|row| json!({"Code": code(row)})).collect::<Value>(),
        }))
    }
}

//! One merchant's cancels all use its daily limit. The emulator never raises a conflict, so a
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
    contender::{cancel, register, succeed},
    programs::Programs,
    report::{Samples, Table, millis, per_second},
    world::{Store, World},
};

const CANCELS_A_CALLER: usize = 30;
const HOLD: Duration = Duration::from_millis(10);
const CASES: [Case; 4] = [
    Case { callers: 1, merchants: 1 },
    Case { callers: 8, merchants: 1 },
    Case { callers: 32, merchants: 1 },
    Case { callers: 32, merchants: 32 },
];

/// Each caller is a function of its own, and refunds for one merchant.
struct Case {
    callers: usize,
    merchants: usize,
}

struct Referee {
    store: Store,
    table: Mutex<Holds>,
}

#[derive(Default)]
struct Holds {
    rows: HashSet<(Value, Value)>,
    conflicts: usize,
}

pub async fn measure(programs: &Programs) -> Result<Table> {
    let columns = [
        "Callers",
        "Merchants",
        "Cancels a second",
        "Conflicts a cancel",
        "Median",
        "p99",
        "Told 503",
    ];
    let mut table = Table::new(
        format!("{CANCELS_A_CALLER} cancels a caller, with rows held {HOLD:?}"),
        &columns,
    );
    for Case { callers, merchants } in CASES {
        let world = World::start(programs).await?;
        let registrar = world.function("Cancel").start().await?;
        let orders = world.pay(callers * CANCELS_A_CALLER)?;
        let queues: Vec<_> = orders.chunks(CANCELS_A_CALLER).collect();
        for (caller, queue) in queues.iter().enumerate() {
            for order in *queue {
                succeed(&registrar, &register(order, &format!("m{}", caller % merchants))).await?;
            }
        }
        world.store.forget_tokens()?;
        let referee = Arc::new(Referee { store: world.store.clone(), table: Mutex::default() });
        let proxy = Router::new().route("/", post(relay)).with_state(referee.clone());
        let launch = world.store_behind(proxy).await?(world.function("Cancel"));
        let functions = try_join_all((0..callers).map(|_| launch.start())).await?;

        let began = Instant::now();
        let calls = functions.iter().zip(queues).map(|(it, queue)| call_until_done(it, queue));
        let times = Samples(try_join_all(calls).await?.concat());
        let rate = per_second(orders.len(), began.elapsed());
        world.check_refunded_once(&orders)?;

        let conflicts = format!("{:.2}", referee.holds().conflicts as f64 / orders.len() as f64);
        let (median, p99) = (millis(times.median()), millis(times.percentile(99)));
        let turned_away = times.0.len() - orders.len();
        table.row(&[&callers, &merchants, &rate, &conflicts, &median, &p99, &turned_away]);
    }
    Ok(table)
}

/// Returns the time of every call. After a 503 the caller sends the same request again.
async fn call_until_done(function: &Function, orders: &[String]) -> Result<Vec<Duration>> {
    const MOST_CALLS: usize = 5;
    let mut times = Vec::new();
    for order in orders {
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
    let refusal = referee.holds().take(operation, &rows).err();
    if !rows.is_empty() {
        tokio::time::sleep(HOLD).await;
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
    fn take(&mut self, operation: &str, rows: &[(Value, Value)]) -> Result<(), Value> {
        if !rows.iter().any(|row| self.rows.contains(row)) {
            self.rows.extend(rows.iter().cloned());
            return Ok(());
        }
        self.conflicts += 1;
        if operation != "TransactWriteItems" {
            let kind = "com.amazonaws.dynamodb.v20120810#TransactionConflictException";
            return Err(json!({"__type": kind}));
        }
        let code = |row| if self.rows.contains(row) { "TransactionConflict" } else { "None" };
        Err(json!({
            "__type": "com.amazonaws.dynamodb.v20120810#TransactionCanceledException",
            "CancellationReasons": rows.iter().map(|row| json!({"Code": code(row)})).collect::<Value>(),
        }))
    }
}

//! Situations that several topics start from.

use hanbeon_e2e::{Reply, Row, World};
use portone_sim::{Effect, Fault, Operation, WebhookMode};
use serde_json::{Value, json};

/// A world with the paid order `p1`: line 1 of 3,000, line 2 of 5,000 and line 3 of 2,000.
pub async fn shop() -> World {
    shop_with(&[]).await
}

pub async fn shop_with(settings: &[(&str, &str)]) -> World {
    let world = World::with(settings).await;
    world.paid_order("p1", &[3_000, 5_000, 2_000]).await;
    world
}

pub fn order_of(amount: i64) -> Value {
    json!({ "items": [{ "paymentItemId": 1, "amount": amount }] })
}

/// An order of 10,000 for which the buyer pays 100, as Hanbeon learns by webhook.
pub async fn underpay(world: &World, key: &str) {
    world.register(key, order_of(10_000)).await.is(201);
    world.pay(key, 100);
    assert_eq!(world.deliver_webhooks().await.failed, 0);
}

/// Cancels line 1 of `p1` over a network that does this to the call.
pub async fn cancel_through(world: &World, effect: Effect) -> Reply {
    world.portone.inject(Fault::on(Operation::Cancel, effect));
    let answer = world.cancel_items("p1", &[1]).await.is(202);
    answer.has(json!({ "status": "PENDING", "pendingReason": "OUTCOME_UNKNOWN" }))
}

/// Cancels line 1 of `p1`, and kills the function while the network holds its call.
pub async fn die_during_cancel(world: &World, hold: Effect) {
    world.portone.inject(Fault::on(Operation::Cancel, hold));
    let kill = async {
        world.portone.wait_until_held(1).await;
        world.stack.crash();
    };
    tokio::join!(world.cancel_items("p1", &[1]), kill).0.is(500);
}

/// As a client should: 503 means that the same request is safe to send again.
pub async fn until_answered(send: impl AsyncFn() -> Reply) -> Reply {
    for _ in 0..50 {
        let answer = send().await;
        if answer.status != 503 {
            return answer;
        }
    }
    panic!("fifty answers in a row were 503");
}

pub fn drop_webhooks(world: &World) {
    let mode = WebhookMode { drop: true, ..WebhookMode::default() };
    world.portone.with(|portone| portone.set_webhook_mode(mode));
}

pub fn cancels_sent(world: &World) -> u64 {
    world.portone.sent(Operation::Cancel)
}

/// Since the table's calls were last taken.
pub fn writes_applied(world: &World) -> usize {
    world.table.take_calls().iter().filter(|call| call.wrote).count()
}

pub fn history_of(record: &Value) -> Vec<&str> {
    let entries = record["history"].as_array().unwrap();
    entries.iter().map(|entry| entry["event"].as_str().unwrap()).collect()
}

pub async fn open_kinds(world: &World) -> Vec<String> {
    let kind = |incident: &Value| incident["kind"].as_str().unwrap().to_owned();
    let mut kinds: Vec<_> = world.incidents().await.iter().map(kind).collect();
    kinds.sort();
    kinds
}

/// The same rows about another record.
pub fn renamed(rows: &[Row], from: &str, to: &str) -> Vec<Row> {
    let rename = |row: &Row| serde_json::from_str(&row.0.to_string().replace(from, to)).unwrap();
    rows.iter().map(rename).map(Row).collect()
}

/// Changes one attribute of a payment's head row, and returns the row as it was.
pub async fn alter_head(world: &World, key: &str, attribute: &str, value: Value) -> Row {
    let rows = world.table.rows(&format!("PAYMENT#{key}")).await;
    let head = rows.into_iter().find(|row| row.text("sk") == "HEAD").unwrap();
    let mut altered = head.clone();
    altered.0[attribute] = value;
    world.table.put_rows(&[altered]).await;
    head
}

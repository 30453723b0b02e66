//! A later release opens all that an earlier one stored, and finishes its open work.
//!
//! A fixture, such as `fixtures/schema-1.json`, never changes. It holds a table's rows, and what the
//! API showed of them. The simulator's books of that moment are beside it, and may follow the
//! simulator's format.

use std::{collections::BTreeSet, fs, path::Path};

use hanbeon_e2e::{Behaviour, Receiver, Row, TableFault, Trouble};
use hanbeon_engine::{Engine, Worker};
use hanbeon_local::Outlet;
use portone_sim::{Declines, Effect, Fault, Operation};
use serde_json::{Map, Value, json};

use crate::{
    repository,
    rig::{Rig, refund_to_account},
};

/// The highest schema number that this release writes.
const NEWEST_SCHEMA: u32 = 3;

fn table_file(schema: u32) -> String {
    format!("schema-{schema}.json")
}

fn portone_file(schema: u32) -> String {
    format!("schema-{schema}.portone.json")
}

fn fixture(name: &str) -> Value {
    repository::json(&format!("tests/e2e/fixtures/{name}"))
}

fn rows_in(fixture: &Value) -> Vec<Row> {
    fixture["rows"].as_array().unwrap().iter().cloned().map(Row).collect()
}

#[tokio::test]
async fn schema_1_opens_whole_and_its_open_work_finishes() {
    open_and_finish(1).await;
}

#[tokio::test]
async fn schema_2_opens_whole_and_its_open_work_finishes() {
    let rig = open_and_finish(2).await;
    assert_eq!(rig.refunds("by-mail"), [2_000]);
    let failed = rig.list("/v1/cancels?status=FAILED").await;
    assert_eq!(failed.len(), 1, "of the two that failed, one was withdrawn");
}

#[tokio::test]
async fn schema_3_opens_whole_and_its_open_work_finishes() {
    let rig = open_and_finish(3).await;
    assert_eq!(rig.refunds("cart"), [2_000, 20_000]);
    let statement = rig.get("/v1/merchants/b/statement?from=2028-02-01&until=2028-03-01").await;
    statement.has(json!({"currencies": [{"chargeAmount": 20_000, "netAmount": 0}]}));
    let shop = Receiver::start(Behaviour::Verify).await;
    let engine = engine_posting_to(&rig, &shop).await;
    engine.post_due_webhooks(Worker::ALONE, engine.deadline_in("50s".parse().unwrap())).await;
    assert_eq!(shop.accepted().len(), 1);
    // Two seats less a tenth; then the same with the extra, less the credit.
    let (mut charges, schedules) = rig.card("seats");
    charges.sort_unstable();
    assert_eq!((charges, schedules), (vec![17_820, 17_820, 17_820 + 3_000 - 1_000], 1));

    assert_eq!(rig.get("/v1/subscriptions/paused").await["status"], "PAUSED");
    let gone = json!({"refundStatus": "COMPLETED", "billingKeyDeleted": true});
    rig.get("/v1/subscriptions/refunding").await.has(gone);
    let invoices = rig.list("/v1/subscriptions/refunding/invoices").await;
    let paid = invoices.iter().filter_map(|invoice| invoice["paymentId"].as_str());
    assert_eq!(paid.flat_map(|payment| rig.refunds(payment)).collect::<Vec<_>>(), [9_900]);
}

async fn open_and_finish(schema: u32) -> Rig {
    let table = fixture(&table_file(schema));
    let books = serde_json::from_value(fixture(&portone_file(schema))).unwrap();
    let rig = Rig::restored(&rows_in(&table), books).await;
    for (path, stored) in table["shown"].as_object().unwrap() {
        rig.get(path).await.has(stored.clone());
    }

    rig.portone.with(|portone| portone.set_declines("past-due", Declines::Never)).unwrap();
    for _ in 0..2 {
        assert_eq!(rig.sweep_after("25h").await.errors, 0);
    }
    assert_eq!(rig.get("/v1/work").await["items"], json!([]));
    assert_eq!(rig.refunds("order"), [3_000, 500, 1_000]);
    assert_eq!(rig.get("/v1/payments/order").await["cancelledAmount"], 4_500);
    assert_eq!(rig.get("/v1/payments/unsynced").await["status"], "PAID");
    for (id, status, charges, schedules) in [
        ("renewed", "ACTIVE", 2, 1),
        ("past-due", "ACTIVE", 2, 1),
        ("charging", "ACTIVE", 1, 1),
        ("trialing", "TRIALING", 0, 1),
        ("revoking", "CANCELLED", 1, 0),
        ("incomplete", "INCOMPLETE", 0, 0),
    ] {
        assert_eq!(rig.get(&format!("/v1/subscriptions/{id}")).await["status"], status, "{id}");
        assert_eq!(rig.card(id), (vec![9_900; charges], schedules), "{id}");
    }
    assert!(rig.stack.sink.mail().iter().any(|mail| mail.to == ["customer@example.com"]));
    let left = kinds_of(&rig.table.scan().await).into_iter().collect::<Vec<_>>().join("\n");
    let passing = ["OUTBOX", "RESYNC", "REAUDIT", "ACCOUNT", "EMAIL"];
    assert!(passing.iter().all(|kind| !left.contains(kind)), "{left}");
    rig
}

/// Leaves its own fixture in Cargo's directory for tests, to be kept when the format moves on.
#[tokio::test]
async fn every_kind_of_row_that_this_release_writes_is_in_the_fixture() {
    let rig = Rig::at("2028-01-01T00:00:00Z").await;
    bill_for_seats(&rig).await;
    store_a_month(&rig).await;
    leave_work_open(&rig).await;
    leave_refunds_of_every_kind(&rig).await;
    refund_a_busy_seller(&rig).await;
    leave_a_webhook_waiting(&rig).await;
    leave_a_pause_and_a_refund_to_come(&rig).await;
    let rows = rig.table.scan_as_stored().await;
    let items: Vec<_> = rows.iter().map(|row| &row.0).collect();
    let table = json!({"shown": show(&rig, &rows).await, "rows": items});
    let books = rig.portone.read(|it| json!(it));
    for (name, value) in [(table_file(NEWEST_SCHEMA), table), (portone_file(NEWEST_SCHEMA), books)]
    {
        fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join(name), format!("{value:#}\n"))
            .unwrap();
    }
    assert_eq!(kinds_of(&rows), kinds_of(&rows_in(&fixture(&table_file(NEWEST_SCHEMA)))));
}

fn kinds_of(rows: &[Row]) -> BTreeSet<String> {
    let kind = |row: &Row| {
        // The sort key of a filed movement or a customer's link begins with a time.
        let prefix = |name| row.text(name).split('#').find(|it| !it.starts_with('2')).unwrap();
        format!("{} {} in schema {}", prefix("pk"), prefix("sk"), row.0["schema"]["N"])
    };
    rows.iter().map(kind).collect()
}

async fn show(rig: &Rig, rows: &[Row]) -> Map<String, Value> {
    let mut paths = [
        "/v1/incidents",
        "/v1/movements",
        "/v1/merchants/m1/cancel-limit",
        "/v1/merchants/a/cancel-limit",
        "/v1/customers/c1/subscriptions",
        "/v1/reports/subscriptions?month=2028-01",
        "/v1/reports/subscriptions?month=2028-02",
        "/v1/reports/days?from=2028-01-01&until=2028-03-01",
    ]
    .map(str::to_owned)
    .to_vec();
    for row in rows.iter().filter(|row| row.text("sk") == "HEAD") {
        paths.extend(match row.text("pk").split_once('#').unwrap() {
            ("PAYMENT", id) => vec![format!("/v1/payments/{id}")],
            ("PLAN", id) => vec![format!("/v1/plans/{id}")],
            ("COUPON", id) => vec![format!("/v1/coupons/{id}")],
            ("SUBSCRIPTION", id) => ["", "/periods", "/invoices"]
                .map(|it| format!("/v1/subscriptions/{id}{it}"))
                .to_vec(),
            _ => Vec::new(),
        });
    }
    let mut shown = Map::new();
    for path in paths {
        let mut view = rig.get(&path).await.is(200).json;
        // Advice is the release's own, and is not stored.
        for row in view.get_mut("items").and_then(Value::as_array_mut).into_iter().flatten() {
            row.as_object_mut().unwrap().remove("nextStep");
        }
        shown.insert(path, view);
    }
    shown
}

async fn engine_posting_to(rig: &Rig, shop: &Receiver) -> Engine {
    let adapters = rig.another_process_with(&shop.settings()).await;
    let webhook = adapters.event_webhook().unwrap();
    Engine::new(adapters.ports, adapters.config).with_event_webhook(webhook)
}

async fn leave_a_webhook_waiting(rig: &Rig) {
    let engine = engine_posting_to(rig, &Receiver::start(Behaviour::Hang).await).await;
    let event = rig.table.rows("OUTBOX#evt_").await[0].text("pk").to_owned();
    let bus = rig.another_process().await.event_bus().unwrap();
    engine.deliver_new(vec![event], &*bus, engine.deadline_in("50s".parse().unwrap())).await;
}

/// A trial that has had its notice and its consent, and a restart that is cancelled again.
async fn leave_a_pause_and_a_refund_to_come(rig: &Rig) {
    let mut trial = rig.sign_up_body("paused").await;
    trial["trialDays"] = json!(1);
    rig.done("PUT /v1/subscriptions/paused", trial).await;
    rig.done("POST /v1/subscriptions/paused/consent", json!({"amount": 9_900})).await;
    rig.done("POST /v1/subscriptions/paused/pause", json!({"resumeAt": "2028-03-20T00:00:00Z"}))
        .await;

    let (mut form, cancel) =
        (rig.sign_up_body("refunding").await, "POST /v1/subscriptions/refunding/cancel");
    rig.done("PUT /v1/subscriptions/refunding", form.clone()).await;
    form["expectedVersion"] = rig.done(cancel, json!({"when": "NOW"})).await["version"].clone();
    rig.done("POST /v1/subscriptions/refunding/restart", form).await;
    rig.portone.inject(Fault::on(Operation::GetPayment, Effect::Down).until_cleared());
    let leave =
        json!({"when": "NOW", "refund": "PERIOD", "reason": "이사", "deleteBillingKey": true});
    assert_eq!(rig.done(cancel, leave).await["refundStatus"], "PENDING");
}

/// A coupon, a credit and an extra, on a subscription that has renewed once.
async fn bill_for_seats(rig: &Rig) {
    rig.done("PUT /v1/coupons/tenth", json!({"percentOff": 10, "maxRedemptions": 5})).await;
    let mut seats = rig.sign_up_body("seats").await;
    (seats["quantity"], seats["couponId"]) = (json!(2), json!("tenth"));
    rig.done("PUT /v1/subscriptions/seats", seats).await;
    rig.advance_to("2028-01-31T00:00:00Z".parse().unwrap());
}

/// A cart with points and goodwill, whose seller's limit is in slices.
async fn refund_a_busy_seller(rig: &Rig) {
    rig.pay("cart", 30_000);
    let items = json!([
        {"paymentItemId": 1, "amount": 10_000, "merchantId": "a", "pointAmount": 500},
        {"paymentItemId": 2, "amount": 20_000, "merchantId": "b", "pointAmount": 1_000},
    ]);
    rig.done("PUT /v1/payments/cart", json!({"items": items})).await;
    rig.done("PUT /v1/merchants/a/cancel-limit", json!({"dailyLimit": 30_000})).await;
    rig.table.inject(TableFault::on_write(Trouble::Conflict).touching("LIMIT#").times(2));
    let goodwill = json!({"amount": 2_000, "paymentItemId": 1, "reason": "지연"});
    rig.cancel_with_key("cart", "goodwill", goodwill).await.is(201);
    rig.done("POST /v1/payments/cart/cancels", json!({"remainingOf": [2], "reason": "반품"})).await;
}

/// A renewal, a failed one whose notice cannot go out, an incident, and a payment left to resync.
async fn store_a_month(rig: &Rig) {
    rig.subscribe("renewed").await;
    rig.subscribe("past-due").await;
    rig.portone.with(|portone| portone.set_declines("past-due", Declines::Always)).unwrap();
    rig.advance_to("2028-02-29T02:00:00Z".parse().unwrap());
    let order = json!({"items": [{"paymentItemId": 1, "amount": 10_000}]});
    rig.done("PUT /v1/payments/underpaid", order).await;
    rig.pay("underpaid", 100);
    rig.pay("unsynced", 10_000);
    rig.table.inject(TableFault::read_only().touching("PAYMENT#unsynced"));
    rig.stack.sink.refuse(Outlet::Mail, "customer@example.com");
    rig.stack.sweep().await;

    let credit = json!({"amount": 1_000, "description": "장애 보상"});
    rig.send("POST /v1/subscriptions/seats/credits", "outage", &credit).await.is(200);
    let extra = json!({"amount": 3_000, "description": "초과 사용", "when": "NEXT_INVOICE"});
    rig.send("POST /v1/subscriptions/seats/extras", "overage", &extra).await.is(200);
}

async fn leave_work_open(rig: &Rig) {
    let lose = |operation| rig.portone.inject(Fault::on(operation, Effect::LoseRequest));
    let mut trial = rig.sign_up_body("trialing").await;
    trial["trialEndsAt"] = json!("2028-04-01T00:00:00Z");
    rig.done("PUT /v1/subscriptions/trialing", trial).await;
    let declined = rig.sign_up_body("incomplete").await;
    rig.portone.with(|portone| portone.set_declines("incomplete", Declines::Always)).unwrap();
    rig.put("/v1/subscriptions/incomplete", declined).await.is(402);
    rig.subscribe("revoking").await;
    lose(Operation::RevokeSchedules);
    rig.done("POST /v1/subscriptions/revoking/cancel", json!({"when": "NOW"})).await;
    lose(Operation::Charge);
    rig.subscribe("charging").await;

    let limit = json!({"dailyLimit": 500_000, "note": "개점", "actor": "운영"});
    rig.done("PUT /v1/merchants/m1/cancel-limit", limit).await;
    rig.pay("order", 10_000);
    let items = json!([
        {"paymentItemId": 1, "amount": 3_000},
        {"paymentItemId": "sku-9", "amount": 7_000, "quantity": 3, "name": "쌀 1kg"},
    ]);
    rig.done("PUT /v1/payments/order", json!({"merchantId": "m1", "items": items})).await;
    let cancel = "POST /v1/payments/order/cancels";
    rig.done(cancel, json!({"paymentItemIds": [1], "reason": "반품", "requester": "CUSTOMER"}))
        .await;
    let outside = rig.portone.with(|portone| portone.console_refund("order", 500)).unwrap();
    rig.done("POST /v1/payments/order/sync", json!({})).await;
    let mut refund = refund_to_account(1_000);
    refund["acknowledge"] = json!([outside]);
    lose(Operation::Cancel);
    assert_eq!(rig.done(cancel, refund).await["status"], "PENDING");
}

async fn leave_refunds_of_every_kind(rig: &Rig) {
    rig.pay("over-limit", 10_000);
    rig.set_limit(0).await;
    let refund = |amount| json!({"amount": amount, "reason": "반품"});
    rig.cancel_with_key("over-limit", "failed", refund(1_000)).await.is(422);
    let settled = rig.cancel_with_key("over-limit", "settled", refund(2_000)).await.is(422);
    rig.withdraw(&settled, json!({"settledElsewhere": true, "note": "계좌 이체"})).await.is(200);
    rig.set_limit(1_000_000).await;

    rig.pay("by-mail", 10_000);
    rig.portone.inject(Fault::on(Operation::Cancel, Effect::LoseRequest));
    let mut by_mail = refund(2_000);
    (by_mail["vatAmount"], by_mail["refundEmail"]) = (json!(182), json!("buyer@example.com"));
    rig.cancel_with_key("by-mail", "by-mail", by_mail).await.is(202);
}

//! Old subscriptions: what they cost to read, and what the last release stored of them.

use std::collections::BTreeMap;

use hanbeon_e2e::{Row, World, assert_has};
use portone_sim::{Declines, Operation, PortOne};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{
    shop::{Shop, days},
    subscriber::Subscriber,
};

async fn rows_of(world: &World, partition: &str) -> Vec<Row> {
    let rows = world.table.rows(partition).await.into_iter();
    rows.filter(|row| row.text("pk") == partition).collect()
}

/// By a sync, which costs less than a sweep.
async fn renew(shop: &Shop, customer: &Subscriber<'_>, times: usize) {
    for _ in 0..times {
        shop.jump_to(customer.after_renewal().await);
        customer.post("sync", json!({})).await.is(200);
    }
}

#[tokio::test]
async fn a_subscriptions_tenth_year_is_read_as_cheaply_as_its_first() {
    let shop = Shop::open().await;
    let customer = shop.subscribe("s1", "basic").await;
    let bytes = async || -> usize {
        let rows = rows_of(&shop, "SUBSCRIPTION#s1").await;
        rows.iter().map(|row| row.0.to_string().len()).sum()
    };
    renew(&shop, &customer, 12).await;
    let young = bytes().await;
    renew(&shop, &customer, 108).await;
    let old = bytes().await;

    println!("{young} bytes after 12 renewals, {old} after 120");
    assert!(2 * old <= 3 * young, "{young} bytes, then {old}");
    let (periods, paid) = (customer.periods().await, customer.paid());
    assert_eq!((periods.len(), paid.len()), (121, 121));
    assert!(periods.iter().zip(&paid).all(|(period, payment)| period["paymentId"] == payment.id));
}

#[tokio::test]
async fn a_late_payment_finds_its_archived_invoice_and_goes_back() {
    let shop = Shop::open().await;
    let customer = shop.past_due("s1").await;
    let declined = customer.schedules().remove(0);
    customer.declines(Declines::Never);
    customer.post("recover", json!({})).await.is(200);
    renew(&shop, &customer, 2).await;
    let archived = rows_of(&shop, "INVOICES#s1").await;
    assert!(archived.iter().any(|row| row.text("sk").ends_with(&declined.charge.payment_id)));

    shop.portone.with(|books| books.retry_schedule(&declined.id)).unwrap();
    shop.run_for(days(1)).await;
    renew(&shop, &customer, 1).await;

    assert_eq!(shop.refunded(&declined.charge.payment_id), 9_900);
    assert_eq!(customer.costs().iter().sum::<i64>(), 5 * 9_900);
    let invoices = shop.list("/v1/subscriptions/s1/invoices").await;
    assert_eq!(invoices.len(), 7);
    assert_has(&invoices[1], json!({"status": "VOID", "refundedAmount": 9_900}));
    assert_eq!(shop.open_incidents().await.len(), 1, "PAYMENT_NOT_OWED alone");
}

/// The table and the books of the schema 2 fixture.
async fn released() -> World {
    let books: PortOne =
        serde_json::from_str(include_str!("../../fixtures/schema-2.portone.json")).unwrap();
    let table: Value = serde_json::from_str(include_str!("../../fixtures/schema-2.json")).unwrap();
    let world = World::at(&books.now().to_string(), &[]).await;
    world.portone.with(|portone| *portone = books);
    let rows: Vec<_> = table["rows"].as_array().unwrap().iter().cloned().map(Row).collect();
    world.table.put_rows(&rows).await;
    world
}

/// Gives the subscription `renewed` more paid charges of long ago, as schema 2 would hold them.
async fn add_old_charges(world: &World, count: usize) {
    let mut rows = rows_of(world, "SUBSCRIPTION#renewed").await;
    let first = rows.iter().find(|row| row.text("sk") == "CHARGE#000000").unwrap().clone();
    for number in 3..3 + count {
        let (mut row, mut body) = (first.clone(), first.text("body").parse::<Value>().unwrap());
        (body["number"], body["payment"]) = (json!(number), json!(format!("old-{number}")));
        row.0["sk"]["S"] = format!("CHARGE#{number:06}").into();
        row.0["body"]["S"] = body.to_string().into();
        rows.push(row);
    }
    let version = |row: &Row| row.0["version"]["N"].as_str().unwrap().parse::<u64>().unwrap();
    let mut versions: BTreeMap<_, _> =
        rows.iter().map(|row| (row.text("sk"), version(row))).collect();
    versions.remove("HEAD");
    let digest = Sha256::digest(json!(Vec::from_iter(versions)).to_string());
    let head = rows.iter_mut().find(|row| row.text("sk") == "HEAD").unwrap();
    head.0["seal"]["S"] = hex::encode(digest)[..16].into();
    world.table.put_rows(&rows).await;
}

#[tokio::test]
async fn a_stored_subscription_sheds_more_charges_than_a_transaction_holds() {
    let world = released().await;
    add_old_charges(&world, 150).await;
    let (periods, path) =
        ("/v1/subscriptions/renewed/periods?limit=1000", "/v1/subscriptions/renewed");
    let (before, view) = (world.list(periods).await, world.get(path).await);
    assert_eq!(before.len(), 152);

    let synced = world.post(&format!("{path}/sync"), json!({})).await.is(200);

    synced
        .has(json!({"version": view["version"], "scheduledPaymentId": view["scheduledPaymentId"]}));
    assert!(rows_of(&world, "SUBSCRIPTION#renewed").await.len() <= 8);
    assert_eq!(world.list(periods).await, before);
}

#[tokio::test]
async fn a_stored_subscription_has_one_line_invoices_and_credits_what_it_paid() {
    let world = released().await;
    let path = "/v1/subscriptions/renewed";
    let lines = json!([{"kind": "PLAN", "description": "basic", "quantity": 1, "amount": 9_900}]);
    let invoice = |kind, status| json!({"kind": kind, "status": status, "lines": lines});
    let invoices = world.list(&format!("{path}/invoices")).await;
    assert_has(
        &invoices.clone().into(),
        json!([invoice("SIGN_UP", "PAID"), invoice("RENEWAL", "PAID"), invoice("RENEWAL", "OPEN")]),
    );
    let revokes = world.portone.sent(Operation::RevokeSchedules);
    world.post(&format!("{path}/sync"), json!({})).await.is(200);
    assert_eq!(world.portone.sent(Operation::RevokeSchedules), revokes);
    assert_eq!(world.get(&format!("{path}/invoices/upcoming")).await.json, invoices[2]);

    let payment = invoices[1]["paymentId"].as_str().unwrap();
    world.cancel_with_key(payment, "k", json!({"amount": 9_000})).await.is(201);
    world.put("/v1/plans/free", json!({"name": "Free", "amount": 0, "interval": "MONTH"})).await;
    let change = json!({"planId": "free", "when": "NOW"});
    let changed = world.post(&format!("{path}/change-plan"), change).await.is(200);
    changed.has(json!({"creditBalance": 900, "scheduledPaymentId": null}));
}

#[tokio::test]
async fn stored_plans_are_listed_through_their_subscriptions_or_once_they_are_met() {
    let world = released().await;
    let listed = async || Value::from(world.list("/v1/plans").await);
    assert_has(&listed().await, json!([{"planId": "basic"}]));

    world.get("/v1/plans/pro").await.is(200);

    assert_has(&listed().await, json!([{"planId": "basic"}, {"planId": "pro"}]));
    let plans = world.table.rows("PLAN#").await;
    assert!(plans.iter().all(|row| row.0["schema"]["N"] == "2"), "a rollback can still read them");
}

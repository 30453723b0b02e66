//! Reports, statements and the list of movements, before, while and after the journal is folded (I13).

use futures::future::join_all;
use hanbeon_e2e::{Reply, TableFault, Trouble, World, assert_has};
use portone_sim::Checkout;
use serde_json::{Value, json};

use crate::scenes::*;

const REPORT: &str = "/v1/reports/daily?date=2028-01-10";
const JANUARY: &str = "from=2028-01-01&until=2028-02-01";

async fn sell(world: &World, key: &str, merchant: &str, amount: i64) {
    world.pay(key, amount);
    world.register(key, with(&order_of(amount), json!({ "merchantId": merchant }))).await.is(201);
}

async fn statement(world: &World, merchant: &str) -> Reply {
    world.get(&format!("/v1/merchants/{merchant}/statement?{JANUARY}")).await.is(200)
}

async fn calls_for(world: &World, path: &str) -> usize {
    world.table.take_calls();
    world.get(path).await.is(200);
    world.table.take_calls().len()
}

fn totals(charges: usize, charged: i64, refunds: usize, refunded: i64) -> Value {
    json!([{
        "currency": "KRW", "chargeCount": charges, "chargeAmount": charged,
        "refundCount": refunds, "refundAmount": refunded, "netAmount": charged - refunded,
    }])
}

#[tokio::test]
async fn a_report_counts_every_charge_once_while_refunds_and_folding_run() {
    let (world, keys) = (World::start().await, numbered("order", 24));
    for key in &keys {
        world.paid_order(key, &[1_000]).await;
    }
    let refund = async |keys: &[String]| {
        for key in keys {
            world.cancel_items(key, &[1]).await.is(201);
        }
    };
    let report = async || {
        for _ in 0..6 {
            let charges = json!([{ "chargeCount": 24, "chargeAmount": 24_000 }]);
            world.get(REPORT).await.has(json!({ "currencies": charges }));
        }
    };
    tokio::join!(join_all(keys.chunks(6).map(refund)), report(), world.sweep(), world.sweep());

    assert_eq!(keys.iter().map(|key| world.refunded(key)).sum::<i64>(), 24_000);
    world.get(REPORT).await.has(json!({ "currencies": totals(24, 24_000, 24, 24_000) }));
}

#[tokio::test]
async fn a_fold_that_stops_at_any_write_counts_nothing_twice_and_is_finished() {
    for step in
        ["PutItem JOURNAL#", "BatchWrite MOVEMENTS#", "PutItem TOTALS#", "BatchWrite JOURNAL#"]
    {
        let world = shop().await;
        world.cancel_items("p1", &[1]).await.is(201);
        let (operation, text) = step.split_once(' ').unwrap();
        let fault = TableFault::on(Trouble::Refuse, move |it| it.operation.starts_with(operation));
        world.table.inject(fault.touching(text).until_cleared());

        for errors in [1, 0] {
            assert_eq!(world.sweep().await.errors, errors, "{step}");
            let expected = json!({ "currencies": totals(1, 10_000, 1, 3_000) });
            world.get(REPORT).await.has(expected.clone());
            statement(&world, "default").await.has(expected);
            assert_eq!(world.list("/v1/movements?limit=1").await.len(), 2, "{step}");
            world.table.clear_faults();
        }
        let left = world.table.rows("JOURNAL#").await;
        assert!(left.iter().all(|row| row.text("sk") == "HEAD"), "{step}");
    }
}

#[tokio::test]
async fn a_report_needs_no_index() {
    let world = World::start().await;
    world.table.freeze_indexes().await;
    world.paid_order("p1", &[1_000]).await;
    for _ in 0..2 {
        world.get(REPORT).await.has(json!({ "currencies": totals(1, 1_000, 0, 0) }));
        assert_eq!(world.list("/v1/movements").await.len(), 1);
        world.sweep().await;
    }
}

#[tokio::test]
async fn reports_and_pages_make_the_same_calls_as_the_journal_grows() {
    let world = World::start().await;
    sell(&world, "rare", "small", 1_000).await;
    let mut calls = Vec::new();
    for keys in [numbered("first", 2), numbered("second", 30)] {
        for key in keys {
            sell(&world, &key, "large", 1_000).await;
        }
        world.sweep().await;
        let paths = [
            REPORT,
            &format!("/v1/reports/days?{JANUARY}"),
            &format!("/v1/merchants/large/statement?{JANUARY}"),
            "/v1/movements?limit=2",
            "/v1/movements?limit=10&merchantId=small",
        ];
        let mut counts = Vec::new();
        for path in paths {
            counts.push(calls_for(&world, path).await);
        }
        calls.push(counts);
    }
    assert_eq!(calls, [[91, 10, 11, 17, 17]; 2]);
}

#[tokio::test]
async fn every_page_size_and_order_lists_the_same_rows() {
    let world = World::start().await;
    for (number, key) in numbered("order", 14).iter().enumerate() {
        world.pay(key, 3_000);
        world.sync(key).await.is(200);
        if number == 9 {
            world.sweep().await;
        }
        let line = |id| json!({ "paymentItemId": id, "amount": 1_500, "merchantId": id });
        world.register(key, json!({ "items": [line("a"), line("b")] })).await.is(201);
    }
    for _ in 0..2 {
        let all = world.list("/v1/movements").await;
        assert_eq!(all.len(), 28);
        for limit in [1, 3, 28] {
            assert_eq!(world.list(&format!("/v1/movements?limit={limit}")).await, all);
            let newest_first = world.list(&format!("/v1/movements?limit={limit}&order=DESC")).await;
            assert!(newest_first.iter().eq(all.iter().rev()));
        }
        assert_eq!(world.list("/v1/movements?merchantId=b&limit=5").await.len(), 14);
        assert!(world.list("/v1/movements?merchantId=default&limit=1").await.is_empty());
        statement(&world, "default").await.has(json!({ "currencies": [] }));
        world.get(REPORT).await.has(json!({ "currencies": totals(14, 42_000, 0, 0) }));
        world.sweep().await;
    }
}

#[tokio::test]
async fn the_sellers_statements_add_up_to_the_months_daily_reports() {
    let world = World::start().await;
    for day in 0..3 {
        let key = &format!("cart{day}");
        world.pay_with(Checkout { tax_free: 20_000, ..Checkout::new(key, 30_000) });
        let items = json!([
            { "paymentItemId": 1, "amount": 10_000, "merchantId": "a" },
            { "paymentItemId": 2, "amount": 20_000, "taxFreeAmount": 20_000, "merchantId": "b" },
        ]);
        world.register(key, json!({ "items": items })).await.is(201);
        world.sweep_after("24h").await;
    }
    world
        .cancel_with_key("cart0", "sorry", json!({ "amount": 2_000, "paymentItemId": 1 }))
        .await
        .is(201);
    world.cancel("cart1", json!({ "all": true })).await.is(201);

    let a = json!({
        "chargeCount": 3, "chargeAmount": 30_000, "refundCount": 2, "refundAmount": 12_000,
        "netAmount": 18_000, "taxFreeAmount": 0, "supplyAmount": 16_364, "vatAmount": 1_636,
    });
    let b =
        json!({ "netAmount": 40_000, "taxFreeAmount": 40_000, "supplyAmount": 0, "vatAmount": 0 });
    statement(&world, "a").await.has(json!({ "complete": false, "currencies": [a] }));
    statement(&world, "b").await.has(json!({ "currencies": [b] }));

    let days = world.get(&format!("/v1/reports/days?{JANUARY}")).await.is(200);
    let days = days["days"].as_array().unwrap();
    let mut net = 0;
    for day in &days[8..14] {
        let path = format!("/v1/reports/daily?date={}", day["date"].as_str().unwrap());
        assert_has(&world.get(&path).await.json, day.clone());
        net += day["currencies"][0]["netAmount"].as_i64().unwrap_or(0);
    }
    let at_portone = 90_000 - world.refunded("cart0") - world.refunded("cart1");
    assert_eq!((days.len(), net, at_portone), (31, 58_000, 58_000));
}

#[tokio::test]
async fn a_report_is_complete_once_reconciliation_has_passed_its_end() {
    let world = shop().await;
    world.sweep().await;
    world.advance("15h");
    world.get(REPORT).await.has(json!({ "complete": false }));
    world.sweep().await;
    world.get(REPORT).await.has(json!({ "complete": true }));
    let day = "/v1/merchants/default/statement?from=2028-01-10&until=2028-01-11";
    world.get(day).await.has(json!({ "complete": true, "currencies": totals(1, 10_000, 0, 0) }));
}

#[tokio::test]
async fn a_statements_range_is_checked() {
    let world = World::start().await;
    let get = async |query| world.get(&format!("/v1/merchants/a/statement?{query}")).await;
    get("from=2028-01-01&until=2029-01-01").await.is(200);
    for (query, named) in [
        ("from=2028-01-01&until=2029-01-02", "366"),
        ("from=2028-01-01&until=2028-01-01", "until"),
        ("from=2028-01-01", "until"),
        ("from=2028-01-01T09:00:00Z&until=2028-02-01", "from"),
    ] {
        get(query).await.is_problem(400, "INVALID_REQUEST").mentions(&[named]);
    }
}

#[tokio::test]
async fn a_damaged_pending_row_is_an_incident_and_is_left_out_of_no_sum() {
    let world = shop().await;
    let intact = world.table.rows("JOURNAL#").await;
    let mut damaged = intact.clone();
    damaged[0].0["body"] = json!({ "S": "[{}]" });
    world.table.put_rows(&damaged).await;
    world.cancel_items("p1", &[1]).await.is(201);

    world.sweep().await;
    assert_eq!(open_kinds(&world).await, ["UNREADABLE_RECORD"]);
    assert_eq!(world.table.rows("MOVEMENTS#").await.len(), 2, "the refund is filed");
    world.get(REPORT).await.is_problem(500, "UNREADABLE_RECORD");

    world.table.put_rows(&intact).await;
    world.sweep().await;
    world.get(REPORT).await.has(json!({ "currencies": totals(1, 10_000, 1, 3_000) }));
}

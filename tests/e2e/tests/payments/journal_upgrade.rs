//! What earlier releases stored gives the same reports and limits before, during and after the backfill.

use hanbeon_e2e::{Row, TableFault, Trouble, World, assert_has};
use portone_sim::Fault;
use serde_json::{Value, json};

use crate::released;

const FIXTURES: [&str; 2] =
    [include_str!("../../fixtures/schema-1.json"), include_str!("../../fixtures/schema-2.json")];

/// The payments and limits of a fixture, and the list of movements that its release showed.
async fn restored(fixture: &str) -> (World, Value) {
    let fixture: Value = serde_json::from_str(fixture).unwrap();
    let rows = fixture["rows"].as_array().unwrap().iter().cloned().map(Row);
    let is_kept =
        |row: &Row| ["PAYMENT#", "MERCHANT#"].iter().any(|it| row.text("pk").starts_with(it));
    let world = World::at("2028-02-29T03:00:00Z", &[]).await;
    world.table.put_rows(&rows.filter(is_kept).collect::<Vec<_>>()).await;
    // Nothing moves on, so only the backfill changes the table.
    world.portone.inject(Fault::down());
    (world, fixture["shown"]["/v1/movements"]["items"].clone())
}

async fn figures(world: &World) -> Value {
    let month = "from=2028-01-30&until=2028-03-01";
    let mut newest_first = world.list("/v1/movements?limit=2&order=DESC").await;
    newest_first.reverse();
    let movements = world.list("/v1/movements?limit=2").await;
    assert_eq!(newest_first, movements);
    json!({
        "movements": movements,
        "ofMerchant": world.list("/v1/movements?merchantId=m1&limit=1").await,
        "paid": world.list("/v1/payments?status=PAID").await.len(),
        "days": world.get(&format!("/v1/reports/days?{month}")).await.is(200).json,
        "statement": world.get(&format!("/v1/merchants/m1/statement?{month}")).await["currencies"],
        "limit": world.get("/v1/merchants/m1/cancel-limit").await.is(200).json,
    })
}

async fn payments_left(world: &World) -> usize {
    let groups = ["PAYMENT#PAID", "PAYMENT#PARTIAL_CANCELLED", "PAYMENT#CANCELLED"];
    let is_left = |row: &&Row| groups.iter().any(|it| row.text("listGroup").starts_with(it));
    world.table.rows("PAYMENT#").await.iter().filter(is_left).count()
}

#[tokio::test]
async fn the_figures_stay_through_a_backfill_that_stops_halfway() {
    for fixture in FIXTURES {
        let (world, shown) = restored(fixture).await;
        let (before, stored) = (figures(&world).await, payments_left(&world).await);
        assert_has(&before["movements"], shown);
        assert_has(
            &before["statement"],
            json!([{ "chargeAmount": 10_000, "refundAmount": 3_500 }]),
        );
        assert_has(&before["limit"], json!({ "dailyLimit": 500_000, "used": 4_000 }));

        world.sweep().await;
        let journals = TableFault::on_write(Trouble::Refuse).touching("PENDING#").skip(1);
        world.table.inject(journals.until_cleared());
        world.sweep_after("61m").await;
        assert!((1..stored).contains(&payments_left(&world).await));
        assert_eq!(figures(&world).await, before);

        world.table.clear_faults();
        for _ in 0..3 {
            world.sweep_after("10m").await;
            assert_eq!(figures(&world).await, before);
        }
        assert_eq!(payments_left(&world).await, 0);
        let limits = world.list("/v1/cancel-limits").await;
        assert!(limits.contains(&before["limit"]), "{limits:?}");
        world.table.take_calls();
        world.get("/v1/movements").await.is(200);
        assert!(world.table.take_calls().iter().all(|call| call.index.is_none()));
    }
}

#[tokio::test]
async fn an_earlier_releases_cursor_goes_on_after_its_row() {
    let (world, shown) = restored(FIXTURES[1]).await;
    let shown = shown.as_array().unwrap();
    let rows = world.table.rows("PAYMENT#order").await;
    for (sort, cancelled) in [("HEAD", 10_000), ("EXTERNAL#", -500)] {
        let row = rows.iter().find(|row| row.text("sk").starts_with(sort)).unwrap();
        let is_row = |it: &Value| it["paymentKey"] == "order" && it["amount"] == cancelled;
        let rest = &shown[shown.iter().position(is_row).unwrap() + 1..];
        let page =
            world.get(&format!("/v1/movements?cursor={}", hex::encode(row.text("listAt")))).await;
        page.has(json!({ "items": rest }));
    }
}

#[tokio::test]
async fn what_the_earlier_release_writes_beside_this_one_is_counted_once() {
    let world = released::world().await;
    world.portone.inject(Fault::down());
    let charges =
        async || world.get("/v1/reports/daily").await["currencies"][0]["chargeCount"].clone();
    // The first sweep finds nothing to do; the earlier release writes after it.
    world.sweep().await;
    world.table.put_rows(&released::rows_of("locked")).await;
    world.sweep_after("1m").await;
    assert_eq!(charges().await, 1);
    world.table.put_rows(&released::rows_of("failing")).await;
    assert_eq!(charges().await, 2);

    world.portone.clear_faults();
    world.cancel_items("failing", &[3]).await.is(201);
    for time in ["0s", "61m", "1m", "1m"] {
        world.sweep_after(time).await;
        let listed = world.list("/v1/movements").await;
        let of = |key| listed.iter().filter(|row| row["paymentKey"] == key).count();
        assert_eq!((of("locked"), of("failing")), (1, 2));
        assert_eq!(charges().await, listed.len() - 1);
    }
    assert_eq!((payments_left(&world).await, world.refunded("failing")), (0, 2_000));
}

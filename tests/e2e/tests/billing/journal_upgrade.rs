//! Subscriptions that earlier releases stored are counted and found before, during and after the backfill.

use hanbeon_e2e::{Row, TableFault, Trouble, World};
use portone_sim::Fault;
use serde_json::{Value, json};

use crate::{
    mrr::{report, won},
    shop::text,
};

const FIXTURES: [&str; 2] =
    [include_str!("../../fixtures/schema-1.json"), include_str!("../../fixtures/schema-2.json")];

fn rows_of(fixture: &str, prefix: &str) -> Vec<Row> {
    let fixture: Value = serde_json::from_str(fixture).unwrap();
    let rows = fixture["rows"].as_array().unwrap().iter().cloned().map(Row);
    rows.filter(|row| row.text("pk").starts_with(prefix)).collect()
}

/// PortOne is down, so no subscription moves on.
async fn world() -> World {
    let world = World::at("2028-02-29T03:00:00Z", &[]).await;
    world.portone.inject(Fault::down());
    world
}

async fn ids(world: &World, path: &str) -> Vec<String> {
    world.list(path).await.iter().map(|it| text(&it["subscriptionId"]).to_owned()).collect()
}

async fn left(world: &World) -> usize {
    let rows = world.table.rows("SUBSCRIPTION#").await;
    rows.iter().filter(|row| row.text("listGroup").starts_with("SUBSCRIPTION#")).count()
}

async fn assert_all_are_counted_and_found(world: &World) {
    assert_eq!(report(world, "2028-01").await, json!([won(19_800, [19_800, 0, 0, 0], 2)]));
    // One was paid for and cancelled on the same day.
    assert_eq!(report(world, "2028-02").await, json!([won(19_800, [9_900, 0, 0, 9_900], 2)]));
    let all = ["renewed", "past-due", "trialing", "incomplete", "revoking", "charging"];
    assert_eq!(ids(world, "/v1/customers/c1/subscriptions?limit=4").await, all);
    assert_eq!(ids(world, "/v1/subscriptions").await, all);
    let found = world.post("/v1/search", json!({"text": "c1"})).await.is(200);
    assert_eq!(found["items"].as_array().unwrap().len(), all.len());
}

#[tokio::test]
async fn the_figures_and_lists_stay_through_a_backfill_that_stops_halfway() {
    for fixture in FIXTURES {
        let world = world().await;
        world.table.put_rows(&rows_of(fixture, "SUBSCRIPTION#")).await;
        assert_all_are_counted_and_found(&world).await;

        let refusal = TableFault::on_write(Trouble::Refuse).touching("SUBSCRIPTION#renewed");
        world.table.inject(refusal.until_cleared());
        world.sweep().await;
        world.sweep_after("61m").await;
        assert!((1..6).contains(&left(&world).await));
        assert_all_are_counted_and_found(&world).await;

        world.table.clear_faults();
        for _ in 0..3 {
            world.sweep_after("10m").await;
            assert_all_are_counted_and_found(&world).await;
        }
        assert_eq!(left(&world).await, 0);
        world.table.take_calls();
        report(&world, "2028-02").await;
        world.get("/v1/customers/c1/subscriptions").await.is(200);
        assert!(world.table.take_calls().iter().all(|call| call.index.is_none()));
    }
}

#[tokio::test]
async fn what_the_earlier_release_stores_beside_this_one_is_counted_once() {
    let world = world().await;
    // The first sweep finds nothing to do; the earlier release writes after it.
    world.sweep().await;
    world.table.put_rows(&rows_of(FIXTURES[1], "SUBSCRIPTION#renewed")).await;
    world.sweep_after("1m").await;
    assert_eq!(report(&world, "2028-02").await[0]["mrr"], 9_900);
    world.table.put_rows(&rows_of(FIXTURES[1], "SUBSCRIPTION#past-due")).await;
    world.post("/v1/subscriptions/past-due/cancel", json!({"when": "NOW"})).await;

    for time in ["0s", "61m", "1m", "1m"] {
        world.sweep_after(time).await;
        assert_eq!(report(&world, "2028-01").await, json!([won(19_800, [19_800, 0, 0, 0], 2)]));
        assert_eq!(report(&world, "2028-02").await, json!([won(9_900, [0, 0, 0, 9_900], 1)]));
        assert_eq!(ids(&world, "/v1/customers/c1/subscriptions").await, ["renewed", "past-due"]);
    }
    assert_eq!(left(&world).await, 0);
}

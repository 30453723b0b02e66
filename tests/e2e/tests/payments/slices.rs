//! A busy merchant's limit, cut into slices (I3).

use hanbeon_e2e::{Reply, TableFault, Trouble, World};
use portone_sim::CancelScript;
use reqwest::Method;
use serde_json::json;

use crate::{released, scenes::*};

const LIMIT: &str = "/v1/merchants/default/cancel-limit";

async fn refund(world: &World, key: &str, amount: i64) -> Reply {
    world.paid_order(key, &[amount]).await;
    world.cancel_items(key, &[1]).await
}

async fn open_slices(world: &World) -> usize {
    world.table.rows("SLICE#").await.iter().filter(|row| row.text("sk") == "OPEN#KRW").count()
}

/// A refund of 100 meets two conflicts, which cuts the limit.
async fn make_busy(world: &World, key: &str) {
    world.table.inject(TableFault::on_write(Trouble::Conflict).touching("LIMIT#").times(2));
    refund(world, key, 100).await.is(201);
    assert!(open_slices(world).await > 1);
}

async fn busy_shop(settings: &[(&str, &str)]) -> World {
    let world = World::with(settings).await;
    make_busy(&world, "first").await;
    world
}

#[tokio::test]
async fn a_refund_on_a_slice_makes_three_calls_and_touches_no_row_of_the_merchant() {
    let world = busy_shop(&[("DAILY_CANCEL_LIMIT", "1000000")]).await;
    world.paid_order("p1", &[500]).await;
    world.table.take_calls();

    world.cancel_items("p1", &[1]).await.is(201);
    let calls = world.table.take_calls();
    assert_eq!(calls.len(), 3);
    assert!(calls.iter().all(|call| !call.body.contains("MERCHANT#")));
    assert_eq!(world.used_limit().await, 600);
}

#[tokio::test]
async fn room_in_other_slices_is_found_down_to_the_last_won() {
    let world = busy_shop(&[("DAILY_CANCEL_LIMIT", "100000")]).await;
    refund(&world, "too-large", 99_901).await.is_problem(422, "RISK_LIMIT_EXCEEDED");
    refund(&world, "large", 99_899).await.is(201);
    refund(&world, "two", 2).await.is_problem(422, "RISK_LIMIT_EXCEEDED");
    refund(&world, "one", 1).await.is(201);

    let refunded: i64 = world.portone.read(|it| it.payments().map(|it| it.refunded()).sum());
    assert_eq!((refunded, world.used_limit().await), (100_000, 100_000));
}

#[tokio::test]
async fn a_refund_that_fails_gives_back_what_it_took_from_a_slice() {
    let world = busy_shop(&[("DAILY_CANCEL_LIMIT", "100000")]).await;
    world.script_cancel(CancelScript::Failed);
    refund(&world, "failed", 500).await.is(422);
    assert_eq!(world.used_limit().await, 100);
    refund(&world, "rest", 99_900).await.is(201);
}

#[tokio::test]
async fn setting_a_limit_closes_the_slices_and_keeps_their_count() {
    let world = busy_shop(&[]).await;
    world.set_limit(300).await;
    assert_eq!((open_slices(&world).await, world.used_limit().await), (0, 100));
    refund(&world, "over", 201).await.is_problem(422, "RISK_LIMIT_EXCEEDED");
    refund(&world, "within", 200).await.is(201);

    let row = world.table.rows("MERCHANT#").await.remove(0);
    assert_eq!(row.0["schema"], json!({ "N": "1" }), "an earlier release can read it again");
}

#[tokio::test]
async fn a_recut_that_was_left_half_done_is_finished_by_the_next_reader() {
    let world = busy_shop(&[]).await;
    world.table.inject(TableFault::read_only().skip(20));
    world.put(LIMIT, json!({ "dailyLimit": 100 })).await.is(503);
    world.table.clear_faults();

    world.get(LIMIT).await.has(json!({ "dailyLimit": 100, "used": 100 }));
    refund(&world, "over", 1).await.is_problem(422, "RISK_LIMIT_EXCEEDED");
}

#[tokio::test]
async fn a_damaged_limit_is_mended_without_losing_its_slices_count() {
    let world = busy_shop(&[]).await;
    let mut row = world.table.rows("MERCHANT#").await.remove(0);
    row.0["body"] = json!({ "S": "{}" });
    world.table.put_rows(&[row]).await;

    world.set_limit(100).await;
    assert_eq!((open_slices(&world).await, world.used_limit().await), (0, 100));
}

#[tokio::test]
async fn each_day_is_cut_afresh() {
    let world = busy_shop(&[("DAILY_CANCEL_LIMIT", "100000")]).await;
    world.advance("24h");
    assert_eq!(world.used_limit().await, 0);
    make_busy(&world, "next").await;
    refund(&world, "rest", 99_900).await.is(201);
    assert_eq!(world.used_limit().await, 100_000);
}

#[tokio::test]
async fn a_day_that_an_earlier_release_had_part_used_stays_part_used() {
    let world = released::world().await;
    world.table.put_rows(&released::rows_of("pending")).await;
    let counter = json!({
        "pk": { "S": "MERCHANT#default" }, "sk": { "S": "USED#2028-01-10#KRW" },
        "schema": { "N": "1" }, "total": { "N": "3000" },
    });
    world.table.put_rows(&[hanbeon_e2e::Row(counter)]).await;
    world.set_limit(100_000).await;

    make_busy(&world, "first").await;
    refund(&world, "over", 96_901).await.is_problem(422, "RISK_LIMIT_EXCEEDED");
    refund(&world, "rest", 96_900).await.is(201);
}

#[tokio::test]
async fn a_limit_is_listed_until_it_is_removed() {
    let world = shop_with(&[("DAILY_CANCEL_LIMIT", "4000")]).await;
    world.set_limit(9_000).await;
    world
        .put("/v1/merchants/a/cancel-limit?currency=USD", json!({ "dailyLimit": 5 }))
        .await
        .is(200);
    world.cancel_items("p1", &[1]).await.is(201);
    let dollars = json!({ "merchantId": "a", "currency": "USD", "used": 0 });
    let own =
        json!({ "merchantId": "default", "dailyLimit": 9_000, "used": 3_000, "isDefault": false });
    hanbeon_e2e::assert_has(
        &world.list("/v1/cancel-limits?limit=1").await.into(),
        json!([dollars, own]),
    );

    let history = json!([{ "event": "LIMIT_SET" }, { "event": "LIMIT_REMOVED", "actor": "운영" }]);
    let default =
        json!({ "dailyLimit": 4_000, "isDefault": true, "used": 3_000, "history": history });
    for _ in 0..2 {
        let remove = world.request(Method::DELETE, LIMIT).json(&json!({ "actor": "운영" }));
        Reply::to(remove).await.is(200).has(default.clone());
    }
    world.get("/v1/cancel-limits").await.has(json!({ "items": [dollars] }));
    world.cancel_items("p1", &[3]).await.is_problem(422, "RISK_LIMIT_EXCEEDED");
}

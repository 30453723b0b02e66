//! The merchants that are nearest their limit.

use hanbeon_e2e::World;
use serde_json::json;

async fn refund(world: &World, merchant: &str, amount: i64) {
    let items = json!([{ "paymentItemId": 1, "amount": amount }]);
    world.pay(merchant, amount);
    world.register(merchant, json!({ "merchantId": merchant, "items": items })).await;
    world.cancel_items(merchant, &[1]).await.is(201);
}

#[tokio::test]
async fn the_fullest_come_first_whether_their_limit_is_their_own_or_the_default() {
    let world = World::with(&[("DAILY_CANCEL_LIMIT", "10000")]).await;
    world.put("/v1/merchants/own/cancel-limit", json!({ "dailyLimit": 2_000 })).await.is(200);
    refund(&world, "own", 1_500).await;
    refund(&world, "reached", 10_000).await;
    for number in 1..=7 {
        refund(&world, &format!("m{number}"), number * 1_000).await;
    }
    let order = ["reached", "own", "m7", "m6", "m5", "m4", "m3", "m2"];
    let fullest = json!({ "items": order.map(|id| json!({ "merchantId": id })) });
    world.get("/v1/cancel-limits/fullest").await.has(fullest.clone());
    world.sweep().await;
    world.get("/v1/cancel-limits/fullest").await.has(fullest);
    world.get("/v1/cancel-limits/fullest?currency=usd").await.has(json!({ "items": [] }));

    world.advance("24h");
    let unused = ["default", "own"].map(|id| json!({ "merchantId": id, "used": 0 }));
    world.get("/v1/cancel-limits/fullest").await.has(json!({ "items": unused }));
}

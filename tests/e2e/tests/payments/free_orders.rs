//! Orders that points paid for in full, which PortOne never sees.

use hanbeon_e2e::{World, assert_has};
use serde_json::{Value, json};

use crate::scenes::*;

fn paid_with(points: i64) -> Value {
    json!({ "items": [{ "paymentItemId": 1, "amount": 0, "quantity": 3, "pointAmount": points }] })
}

async fn free_order() -> World {
    let world = World::start().await;
    world.register("p1", paid_with(1_000)).await.is(201).has(json!({ "status": "PAID" }));
    world
}

#[tokio::test]
async fn an_order_that_points_paid_for_is_cancelled_with_no_call_to_portone() {
    let world = free_order().await;
    world.portone.clear_calls();

    let unit = json!({ "items": [{ "paymentItemId": 1, "quantity": 1 }] });
    world.cancel_with_key("p1", "u", unit).await.is(201).has(json!({ "pointAmount": 333 }));
    world.payment("p1").await.has(json!({ "status": "PARTIAL_CANCELLED" }));
    let rest = world.cancel("p1", json!({ "all": true })).await.is(201);
    rest.has(json!({ "status": "COMPLETED", "amount": 0, "pointAmount": 667, "allocations": [] }));
    assert_eq!(world.portone.sent_counts().values().sum::<u64>(), 0);

    world.sync("p1").await.is(200).has(json!({ "status": "CANCELLED", "pointAmount": 1_000 }));
    world.sweep().await;
    assert_eq!(
        (world.events("payment.paid").len(), world.events("cancel.completed").len()),
        (1, 2)
    );
    assert_eq!((world.list("/v1/movements").await, world.incidents().await), (vec![], vec![]));
}

#[tokio::test]
async fn its_lines_can_be_replaced_until_its_first_refund() {
    let world = free_order().await;
    world
        .register("p1", order_of(5_000))
        .await
        .is(200)
        .has(json!({ "status": "AWAITING_PAYMENT" }));
    world.cancel_items("p1", &[1]).await.is_problem(409, "PAYMENT_NOT_PAID");
    world.register("p1", paid_with(2_000)).await.is(200).has(json!({ "status": "PAID" }));

    world.cancel_items("p1", &[1]).await.is(201).has(json!({ "pointAmount": 2_000 }));
    world.register("p1", paid_with(3_000)).await.is_problem(409, "PAYMENT_ALREADY_REGISTERED");
    world.register("p1", paid_with(2_000)).await.is(200);
}

#[tokio::test]
async fn a_payment_that_portone_shows_later_overrides_it() {
    let world = free_order().await;
    world.pay("p1", 5_000);
    world.register("p1", paid_with(2_000)).await.is_problem(409, "PAYMENT_ALREADY_REGISTERED");
    world.deliver_webhooks().await;

    world.payment("p1").await.has(json!({ "status": "PAID", "totalAmount": 5_000 }));
    assert_eq!(open_kinds(&world).await, ["AMOUNT_MISMATCH"]);
    assert_has(&json!(world.list("/v1/movements").await), json!([{ "amount": 5_000 }]));
    world.cancel_items("p1", &[1]).await.is_problem(422, "AMOUNT_MISMATCH");
    world.cancel("p1", json!({ "all": true })).await.is(201).has(json!({ "pointAmount": 1_000 }));
    assert_eq!(world.refunded("p1"), 5_000);
}

#[tokio::test]
async fn lines_of_nothing_are_no_free_order_where_portone_has_the_payment() {
    let world = World::start().await;
    world.pay("p1", 5_000);
    world.register("p1", paid_with(1_000)).await.is_problem(422, "AMOUNT_MISMATCH");
}

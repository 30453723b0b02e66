//! Seeing what a refund will be before making it, and holding it to that.

use hanbeon_e2e::World;
use serde_json::{Value, json};

use crate::{
    scenes::*,
    sellers::{borne, limit, market},
};

fn previewed(body: &Value) -> Value {
    with(body, json!({ "preview": true }))
}

#[tokio::test]
async fn a_preview_stores_and_sends_nothing_and_equals_the_refund_that_follows() {
    let world = market().await;
    let bodies = [
        json!({ "amount": 999, "merchantId": "B" }),
        json!({ "amount": 101, "paymentItemId": 1 }),
        json!({ "items": [{ "paymentItemId": 1, "quantity": 1 }], "deduction": { "amount": 700 } }),
        json!({ "amount": 50 }),
        json!({ "remainingOf": [1] }),
        json!({ "all": true }),
    ];
    for (index, body) in bodies.iter().enumerate() {
        let (before, sent) = (world.refunded("p1"), cancels_sent(&world));
        world.table.take_calls();
        let mut preview = world.cancel("p1", previewed(body)).await.is(200)["preview"].clone();
        assert_eq!((writes_applied(&world), cancels_sent(&world)), (0, sent));

        let amount = preview["amount"].as_i64().unwrap();
        let fields = preview.as_object_mut().unwrap();
        assert_eq!(fields.remove("doubts"), Some(json!([])));
        assert_eq!(fields.remove("cancellableAmountAfter"), Some(json!(30_000 - before - amount)));
        let confirmed = with(body, json!({ "expectedAmount": amount }));
        world.cancel_with_key("p1", &format!("k{index}"), confirmed).await.is(201).has(preview);
        assert_eq!(world.refunded("p1"), before + amount);
    }
    assert_eq!(world.refunded("p1"), 30_000);
}

#[tokio::test]
async fn a_preview_gets_the_refusal_or_the_record_that_the_request_would() {
    let world = market().await;
    limit(&world, "B", 19_999).await;
    let unit = json!({ "items": [{ "paymentItemId": 1, "quantity": 1 }] });
    let made = world.cancel_with_key("p1", "u", unit.clone()).await.is(201);
    world.table.take_calls();

    let repeat = world.cancel_with_key("p1", "u", previewed(&unit)).await.is(200);
    assert_eq!((repeat.header("idempotent-replayed"), &repeat.json), (Some("true"), &made.json));
    for (body, status, code) in [
        (json!({ "paymentItemIds": [1] }), 409, "ITEM_ALREADY_CANCELLED"),
        (json!({ "paymentItemIds": [2] }), 422, "RISK_LIMIT_EXCEEDED"),
        (json!({ "amount": 25_001 }), 422, "AMOUNT_EXCEEDS_BALANCE"),
        (json!({ "all": true, "expectedAmount": 30_000 }), 409, "AMOUNT_CHANGED"),
    ] {
        world.cancel("p1", previewed(&body)).await.is_problem(status, code);
    }
    let twin = world.cancel("p1", previewed(&unit)).await.is(200);
    let doubts = json!([{ "kind": "SAME_CONTENT", "id": made["cancelRequestId"] }]);
    twin.has(json!({ "preview": with(&borne(&[("A", 5_000)]), json!({ "doubts": doubts })) }));
    assert_eq!((writes_applied(&world), world.refunded("p1")), (0, 5_000));
}

#[tokio::test]
async fn a_payment_that_only_portone_knows_is_previewed_without_being_stored() {
    let world = World::start().await;
    world.pay("p1", 10_000);
    world.console_refund("p1", 1_000);

    let preview = world.cancel("p1", previewed(&json!({ "all": true }))).await.is(200);
    preview.has(json!({ "preview": { "amount": 9_000, "currency": "KRW" } }));
    world.payment("p1").await.is(404);
    world
        .cancel("p2", previewed(&json!({ "all": true })))
        .await
        .is_problem(404, "PAYMENT_NOT_FOUND");
}

#[tokio::test]
async fn another_amount_than_expected_refuses_a_new_request_but_not_a_repeat() {
    let world = market().await;
    let line = |expected| json!({ "paymentItemIds": [1], "expectedAmount": expected });
    world.cancel_with_key("p1", "g", json!({ "amount": 2_000, "paymentItemId": 1 })).await.is(201);

    let changed = world.cancel("p1", line(10_000)).await.is_problem(409, "AMOUNT_CHANGED");
    changed.mentions(&["8,000 KRW", "10,000 KRW"]);
    assert_eq!(world.refunded("p1"), 2_000);
    world.cancel("p1", line(8_000)).await.is(201);
    world.cancel("p1", line(10_000)).await.is(200);
    assert_eq!(world.refunded("p1"), 10_000);
}

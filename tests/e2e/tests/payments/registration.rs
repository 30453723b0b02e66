//! `PUT /v1/payments/{paymentKey}`.

use hanbeon_e2e::World;
use portone_sim::{Channel, Checkout, Fault};
use serde_json::json;

use crate::scenes::*;

#[tokio::test]
async fn a_registration_can_be_replaced_until_it_is_paid() {
    let world = World::start().await;
    world.register("p1", order_of(1_000)).await.is(201).has(json!({
        "status": "AWAITING_PAYMENT", "merchantId": "default", "currency": "KRW", "paidAt": null,
        "cancellableAmount": 0, "items": [{ "paymentItemId": 1, "amount": 1_000, "quantity": 1 }],
    }));
    world.register("p1", order_of(2_000)).await.is(200).has(json!({ "totalAmount": 2_000 }));

    // No webhook has told Hanbeon yet.
    world.pay("p1", 2_000);
    let other = json!({ "items": [{ "paymentItemId": 7, "amount": 2_000 }] });
    world.register("p1", other).await.is_problem(409, "PAYMENT_ALREADY_REGISTERED");
    world.register("p1", order_of(2_000)).await.is(200).has(json!({ "status": "PAID" }));
}

#[tokio::test]
async fn the_same_order_in_another_spelling_is_a_repeat() {
    let world = World::start().await;
    world.paid_order("p1", &[3_000, 7_000]).await;
    world.table.take_calls();

    let items = json!([
        { "paymentItemId": "2", "amount": 7_000, "quantity": 1, "taxFreeAmount": 0 },
        { "paymentItemId": 1, "amount": 3_000, "name": null },
    ]);
    let order = json!({ "merchantId": "default", "currency": "KRW", "items": items });
    world.register("p1", order).await.is(200);
    assert_eq!(writes_applied(&world), 0);
}

#[tokio::test]
async fn integer_ids_sort_by_value_and_a_padded_one_is_another_id() {
    let world = World::start().await;
    world.pay("p1", 1_500);
    let ids = [json!("b"), json!("05"), json!(10), json!("5"), json!("B")];
    let line = |(id, n)| json!({ "paymentItemId": id, "amount": n * 100 });
    let items: Vec<_> = ids.into_iter().zip(1..).map(line).collect();

    let sorted = [json!(5), json!(10), json!("05"), json!("B"), json!("b")];
    let sorted = sorted.map(|id| json!({ "paymentItemId": id }));
    world.register("p1", json!({ "items": items })).await.is(201).has(json!({ "items": sorted }));
    world.cancel_items("p1", &[5]).await.is(201);
    world.cancel("p1", json!({ "paymentItemIds": ["05"] })).await.is(201);
    assert_eq!(world.refunded("p1"), 400 + 200);
}

#[tokio::test]
async fn lines_that_differ_from_what_was_paid_are_refused() {
    let world = World::start().await;
    world.pay("p1", 10_000);
    let line = json!({ "paymentItemId": 1, "amount": 10_000 });
    let tax_free = json!({ "paymentItemId": 1, "amount": 10_000, "taxFreeAmount": 1 });
    let in_dollars = json!({ "currency": "USD", "items": [line] });

    for order in [order_of(9_999), json!({ "items": [tax_free] }), in_dollars] {
        world.register("p1", order).await.is_problem(422, "AMOUNT_MISMATCH");
    }
    assert_eq!(writes_applied(&world), 0);
    world.register("p1", order_of(10_000)).await.is(201);
}

#[tokio::test]
async fn a_test_payment_on_a_live_stack_is_refused() {
    let world = World::start().await;
    world.pay_with(Checkout { channel: Channel::Test, ..Checkout::new("p1", 1_000) });

    world.register("p1", order_of(1_000)).await.is_problem(422, "WRONG_CHANNEL");
    world.cancel("p1", json!({ "all": true })).await.is_problem(422, "WRONG_CHANNEL");
    assert_eq!((writes_applied(&world), cancels_sent(&world)), (0, 0));
}

#[tokio::test]
async fn a_payment_older_than_the_stack_can_be_registered_and_refunded() {
    let world = World::start().await;
    world.pay("p1", 10_000);
    world.console_refund("p1", 1_000);
    world.advance("4800h");

    let known = json!({ "cancelledAmount": 1_000, "externalCancellations": [{ "amount": 1_000 }] });
    world.register("p1", order_of(10_000)).await.is(201).has(known);
    world.cancel("p1", json!({ "all": true })).await.is(201);
    assert_eq!(world.refunded("p1"), 10_000);
}

#[tokio::test]
async fn without_portone_only_a_repeat_is_answered() {
    let world = World::start().await;
    world.register("p1", order_of(1_000)).await.is(201);
    world.portone.inject(Fault::down());

    world.register("p1", order_of(1_000)).await.is(200);
    assert!(world.register("p1", order_of(2_000)).await.is(503).header("retry-after").is_some());
    world.payment("p1").await.has(json!({ "totalAmount": 1_000 }));
}

#[tokio::test]
async fn a_payment_key_stays_text_on_its_way_to_portone() {
    let world = World::start().await;
    let (key, in_path) = ("주문 1/2#?%", "%EC%A3%BC%EB%AC%B8%201%2F2%23%3F%25");
    world.pay(key, 1_000);
    world.register(in_path, order_of(1_000)).await.is(201).has(json!({ "paymentKey": key }));

    world.script_cancel(portone_sim::CancelScript::Requested);
    let pending = world.cancel_items(in_path, &[1]).await.is(202);
    world.get(pending.header("location").unwrap()).await.is(200).has(json!({ "paymentKey": key }));
    assert_eq!(world.cancellations(key).len(), 1);
}

//! Several sellers in one payment: who bears each refund, and whose limit it uses.

use hanbeon_e2e::{Reply, World, assert_has};
use portone_sim::{CancelScript, Checkout, Outcome};
use serde_json::{Value, json};

use crate::scenes::*;

/// The paid order `p1` of `mall`: line 1 is A's, 10,000 in 2 units with 300 points, and line 2 is
/// B's, 20,000 with 500 points.
pub async fn market() -> World {
    let world = World::start().await;
    world.pay("p1", 30_000);
    world.register("p1", cart()).await.is(201);
    world
}

pub fn cart() -> Value {
    json!({ "merchantId": "mall", "items": [
        { "paymentItemId": 1, "amount": 10_000, "quantity": 2, "merchantId": "A", "pointAmount": 300 },
        { "paymentItemId": 2, "amount": 20_000, "merchantId": "B", "pointAmount": 500 },
    ] })
}

pub fn borne(shares: &[(&str, i64)]) -> Value {
    let share =
        |(merchant, amount): &(&str, i64)| json!({ "merchantId": merchant, "amount": amount });
    json!({ "allocations": shares.iter().map(share).collect::<Vec<_>>() })
}

pub async fn limit(world: &World, merchant: &str, daily: i64) {
    let path = format!("/v1/merchants/{merchant}/cancel-limit");
    world.put(&path, json!({ "dailyLimit": daily })).await.is(200);
}

/// Of the limits of A, B and `mall`.
async fn used(world: &World) -> [i64; 3] {
    let mut used = [0; 3];
    for (used, merchant) in used.iter_mut().zip(["A", "B", "mall"]) {
        let limit = world.get(&format!("/v1/merchants/{merchant}/cancel-limit")).await;
        *used = limit["used"].as_i64().unwrap();
    }
    used
}

/// What the movements of A, B and `mall` add up to. Together that is what PortOne still holds.
async fn net(world: &World) -> [i64; 3] {
    let movements = world.list("/v1/movements").await;
    let net = ["A", "B", "mall"].map(|merchant| {
        let its = movements.iter().filter(|it| it["merchantId"] == merchant);
        its.map(|it| it["amount"].as_i64().unwrap()).sum()
    });
    assert_eq!(net.iter().sum::<i64>(), 30_000 - world.refunded("p1"));
    net
}

async fn refund(world: &World, key: &str, body: Value) -> Reply {
    world.cancel_with_key("p1", key, body).await
}

async fn settle(world: &World, outcome: Outcome) {
    world.portone.with(|portone| portone.settle_cancellation("p1", None, outcome)).unwrap();
    world.sync("p1").await.is(200);
}

#[tokio::test]
async fn goodwill_on_a_line_lowers_its_later_return() {
    let world = market().await;
    let goodwill =
        refund(&world, "g", json!({ "amount": 2_000, "paymentItemId": 1 })).await.is(201);
    goodwill
        .has(borne(&[("A", 2_000)]))
        .has(json!({ "paymentItemId": 1, "items": [], "pointAmount": 0 }));
    assert_eq!(world.refunded("p1"), 2_000);

    let returned = world.cancel_items("p1", &[1]).await.is(201);
    returned.has(borne(&[("A", 8_000)])).has(json!({ "amount": 8_000, "pointAmount": 300 }));
    assert_eq!(world.refunded("p1"), 10_000);
    assert_eq!(net(&world).await, [0, 20_000, 0]);
    let more = refund(&world, "h", json!({ "amount": 1, "paymentItemId": 1 })).await;
    more.is_problem(422, "AMOUNT_EXCEEDS_BALANCE").mentions(&["item 1"]);
}

#[tokio::test]
async fn a_refund_takes_room_in_every_sellers_limit_or_in_none() {
    let world = market().await;
    limit(&world, "A", 10_000).await;
    limit(&world, "B", 25_000).await;
    world.pay("p2", 30_000);
    world.register("p2", cart()).await.is(201);
    world.cancel_items("p2", &[2]).await.is(201);

    let failed = world.cancel_items("p1", &[1, 2]).await;
    failed.is_problem(422, "RISK_LIMIT_EXCEEDED").mentions(&["20,000 KRW", "merchant B"]);
    assert_eq!((world.cancellations("p1").len(), used(&world).await), (0, [0, 20_000, 0]));
    for (merchant, failures) in [("A", 1), ("B", 1), ("C", 0)] {
        let listed = world.list(&format!("/v1/cancels?status=FAILED&merchantId={merchant}")).await;
        assert_eq!(listed.len(), failures, "{merchant}");
    }

    limit(&world, "B", 40_000).await;
    world.advance("6s");
    world.cancel_items("p1", &[1, 2]).await.is(201);
    assert_eq!((world.refunded("p1"), used(&world).await), (30_000, [10_000, 40_000, 0]));
}

#[tokio::test]
async fn a_deduction_comes_off_every_share_or_off_the_one_that_it_names() {
    let unit = |id| json!({ "paymentItemId": id, "quantity": 1 });
    let of = |deduction| json!({ "items": [unit(1), unit(2)], "deduction": deduction });
    for (deduction, shares) in [
        (json!({ "amount": 1_003 }), [("A", 4_799), ("B", 19_198)]),
        (json!({ "amount": 1_003, "merchantId": "A" }), [("A", 3_997), ("B", 20_000)]),
    ] {
        let world = market().await;
        for merchant in ["A", "mall"] {
            let too_much = of(json!({ "amount": 5_001, "merchantId": merchant }));
            refund(&world, "r", too_much).await.is(400).mentions(&["deduction.merchantId"]);
        }
        refund(&world, "r", of(deduction)).await.is(201).has(borne(&shares));
        let other = refund(&world, "r", of(json!({ "amount": 1_003, "merchantId": "B" }))).await;
        other.is_problem(409, "ITEM_ALREADY_CANCELLED").mentions(&["deduction.merchantId"]);
        assert_eq!(world.refunded("p1"), 23_997);

        let rest = world.cancel("p1", json!({ "all": true, "keepDeductions": true })).await;
        rest.is(201).has(borne(&[("A", 5_000)])).has(json!({ "pointAmount": 150 }));
        assert_eq!(net(&world).await, [5_000 - shares[0].1, 20_000 - shares[1].1, 0]);
    }
}

#[tokio::test]
async fn an_amount_of_a_merchant_comes_off_its_lines_in_proportion() {
    let world = World::start().await;
    world.pay("p1", 30_000);
    let mut cart = cart();
    cart["items"][1]["merchantId"] = json!("A");
    world.register("p1", cart).await.is(201);

    let of = |merchant, amount| json!({ "amount": amount, "merchantId": merchant });
    refund(&world, "g", of("A", 1_000)).await.is(201).has(borne(&[("A", 1_000)]));
    refund(&world, "g", of("mall", 1_000)).await.is_problem(422, "IDEMPOTENCY_KEY_REUSED");
    for (merchant, amount) in [("A", 29_001), ("mall", 1), ("C", 0)] {
        let refused = refund(&world, "h", of(merchant, amount)).await;
        refused.is_problem(422, "AMOUNT_EXCEEDS_BALANCE").mentions(&[merchant]);
    }
    world.payment("p1").await.has(json!({
        "items": [{ "merchantId": "A", "remainingAmount": 9_667 }, { "remainingAmount": 19_333 }],
        "merchants": [{ "merchantId": "A", "amount": 30_000, "remainingAmount": 29_000 }, { "merchantId": "mall" }],
    }));
    let unit = json!({ "items": [{ "paymentItemId": 1, "quantity": 1 }] });
    refund(&world, "u", unit).await.is(201).has(json!({ "amount": 4_833, "pointAmount": 150 }));
    assert_eq!(world.refunded("p1"), 5_833);
}

#[tokio::test]
async fn whatever_empties_the_payment_brings_every_merchant_to_zero() {
    let rest = borne(&[("A", 10_000), ("B", 20_000), ("mall", -4_000)]);
    for body in [Some(json!({ "all": true })), Some(json!({ "amount": 26_000 })), None] {
        let world = market().await;
        refund(&world, "g", json!({ "amount": 3_000 }))
            .await
            .is(201)
            .has(borne(&[("mall", 3_000)]));
        world.console_refund("p1", 1_000);
        let outside = world.sync("p1").await["externalCancellations"][0].clone();
        assert_has(&outside, borne(&[("mall", 1_000)]));
        world.advance("1m");

        if let Some(body) = body {
            let body = with(&body, json!({ "acknowledge": [outside["cancellationId"]] }));
            refund(&world, "rest", body).await.is(201).has(rest.clone());
            assert_eq!(used(&world).await, [10_000, 20_000, 3_000]);
        } else {
            world.console_refund("p1", 26_000);
            assert_has(&world.sync("p1").await["externalCancellations"][1], rest.clone());
        }
        assert_eq!((world.refunded("p1"), net(&world).await), (30_000, [0, 0, 0]));
    }
}

#[tokio::test]
async fn a_queued_refund_that_no_longer_empties_the_payment_is_shared_out_again() {
    let world = market().await;
    world.script_cancel(CancelScript::Requested);
    world.cancel_items("p1", &[1]).await.is(202);
    let rest = refund(&world, "rest", json!({ "amount": 20_000 })).await.is(202);
    let rest = rest.has(borne(&[("B", 20_000)]));

    settle(&world, Outcome::Failed).await;
    let rest = world.cancel_record(&rest).await.has(json!({ "status": "COMPLETED" }));
    rest.has(borne(&[("mall", 20_000)]));
    assert_eq!(
        (used(&world).await, net(&world).await),
        ([0, 0, 20_000], [10_000, 20_000, -20_000])
    );
}

#[tokio::test]
async fn a_send_that_lands_late_gives_back_no_point_that_another_request_has() {
    let world = market().await;
    let failed = fail_with_a_send_stranded(&world).await;
    // It moves no money, so the balance that the late send expects is still PortOne's.
    let rest =
        world.cancel("p1", json!({ "remainingOf": [1], "deduction": { "amount": 10_000 } })).await;
    rest.is(201).has(json!({ "amount": 0, "pointAmount": 300 }));

    world.portone.release().await;
    world.sync("p1").await.is(200);
    world.cancel_record(&failed).await.has(json!({ "status": "COMPLETED", "pointAmount": 0 }));
    assert_eq!(net(&world).await, [0, 20_000, 0]);
}

#[tokio::test]
async fn a_seller_keeps_what_was_settled_elsewhere_and_its_points_go_back_with_the_next_refund() {
    let world = market().await;
    let failed = refused_cancel(&world, json!({ "paymentItemIds": [1] })).await;
    world.withdraw(&failed, json!({ "settledElsewhere": true })).await.is(200);

    let rest = world.cancel("p1", json!({ "all": true })).await.is(201);
    rest.has(borne(&[("B", 20_000)]))
        .has(json!({ "pointAmount": 800, "items": [{ "paymentItemId": 2 }] }));
    assert_eq!(net(&world).await, [10_000, 0, 0]);
}

#[tokio::test]
async fn remaining_of_refunds_what_is_left_of_some_lines_once() {
    let world = market().await;
    world.script_cancel(CancelScript::Requested);
    let unit =
        json!({ "items": [{ "paymentItemId": 1, "quantity": 1 }], "deduction": { "amount": 700 } });
    refund(&world, "u", unit).await.is(202);
    let rest = json!({ "remainingOf": [1] });
    world.cancel("p1", rest.clone()).await.is_problem(409, "CANCEL_IN_PROGRESS");
    settle(&world, Outcome::Succeeded).await;

    world.cancel("p1", rest).await.is(201).has(json!({
        "amount": 5_000, "pointAmount": 150, "items": [{ "paymentItemId": 1, "quantity": 1 }],
    }));
    world.cancel("p1", json!({ "remainingOf": ["1", 1] })).await.is(200);
    world.cancel("p1", json!({ "remainingOf": [3] })).await.is_problem(422, "UNKNOWN_ITEM");
    assert_eq!((world.refunded("p1"), net(&world).await), (9_300, [700, 20_000, 0]));
}

#[tokio::test]
async fn each_sellers_share_keeps_its_own_tax() {
    let world = World::start().await;
    world.pay_with(Checkout { tax_free: 10_000, ..Checkout::new("p1", 30_000) });
    let mut cart = cart();
    cart["items"][0]["taxFreeAmount"] = json!(10_000);
    world.register("p1", cart).await.is(201);

    let goodwill = refund(&world, "g", json!({ "amount": 5_000, "paymentItemId": 1 })).await;
    goodwill.is(201).has(json!({ "taxFreeAmount": 5_000 }));
    let both = json!({ "paymentItemIds": [1, 2], "deduction": { "amount": 2_500 } });
    world.cancel("p1", both).await.is(201).has(json!({ "allocations": [
        { "merchantId": "A", "amount": 4_500, "taxFreeAmount": 4_500 },
        { "merchantId": "B", "amount": 18_000, "taxFreeAmount": 0 },
    ] }));
    let made: Vec<_> =
        world.cancellations("p1").iter().map(|it| (it.amount, it.tax_free)).collect();
    assert_eq!(made, [(5_000, 5_000), (22_500, 4_500)]);
}

#[tokio::test]
async fn lines_that_come_after_the_payment_move_its_charge_unless_all_has_gone_back() {
    for (earlier, expected) in [
        (json!({ "amount": 3_000 }), [10_000, 20_000, -3_000]),
        (json!({ "all": true, "deduction": { "amount": 3_000 } }), [1_000, 2_000, 0]),
        (json!({ "all": true }), [0, 0, 0]),
    ] {
        let world = World::start().await;
        world.pay("p1", 30_000);
        refund(&world, "early", earlier).await.is(201);
        world.register("p1", cart()).await.is(201);

        assert_eq!(net(&world).await, expected);
        let has_moved = !world.list("/v1/movements?merchantId=A").await.is_empty();
        assert_eq!(has_moved, world.refunded("p1") < 30_000);
    }
}

#[tokio::test]
async fn the_events_carry_the_items_shares_points_and_key() {
    let world = market().await;
    refused_cancel(&world, json!({ "items": [{ "paymentItemId": 1, "quantity": 1 }] })).await;
    refund(&world, "return-7", json!({ "paymentItemIds": [2] })).await.is(201);
    world.sweep().await;

    for (event, key, item, share, points) in [
        ("cancel.failed", "claim", 1, ("A", 5_000), 150),
        ("cancel.completed", "return-7", 2, ("B", 20_000), 500),
    ] {
        let items = json!([{ "paymentItemId": item, "quantity": 1 }]);
        let data = json!({ "idempotencyKey": key, "items": items, "pointAmount": points });
        assert_has(&json!(world.events(event)), json!([{ "data": with(&borne(&[share]), data) }]));
    }
}

#[tokio::test]
async fn misplaced_fields_and_a_twenty_first_merchant_are_refused_by_name() {
    let world = market().await;
    for (body, name) in [
        (json!({ "amount": 1, "paymentItemId": 1, "merchantId": "A" }), "merchantId: cannot go"),
        (json!({ "all": true, "merchantId": "A" }), "merchantId: goes only with amount"),
        (json!({ "paymentItemIds": [1], "paymentItemId": 1 }), "paymentItemId: goes only"),
        (json!({ "remainingOf": [1], "all": true }), "exactly one of"),
        (json!({ "remainingOf": [1], "keepDeductions": false }), "keepDeductions"),
        (json!({ "remainingOf": [] }), "remainingOf: must hold"),
        (json!({ "all": true, "preview": "true" }), "preview"),
        (json!({ "all": true, "expectedAmount": -1 }), "expectedAmount"),
    ] {
        refund(&world, "k", body).await.is_problem(400, "INVALID_REQUEST").mentions(&[name]);
    }
    assert_eq!(cancels_sent(&world), 0);

    let line = |id| json!({ "paymentItemId": id, "amount": 100, "merchantId": format!("s{id}") });
    let order = |merchants| json!({ "items": (0..merchants).map(line).collect::<Vec<_>>() });
    world.register("p2", order(21)).await.is(400).mentions(&["at most 20 merchants"]);
    world.register("p2", order(20)).await.is(201);
}

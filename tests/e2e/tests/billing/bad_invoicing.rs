//! Bad seats, coupons, credits and extras: each names its cause, and changes nothing.

use portone_sim::Schedule;
use serde_json::{Value, json};

use crate::{
    shop::{Answer, Shop, with},
    subscriber::Subscriber,
};

const MAX_AMOUNT: i64 = 999_999_999_999_999;

/// All that a refused request must leave as it was.
async fn state(customer: &Subscriber<'_>) -> (Value, Vec<Schedule>, usize) {
    (customer.view().await, customer.schedules(), customer.tried().len())
}

#[tokio::test]
async fn a_quantity_or_a_product_past_its_limit_is_refused() {
    let shop = Shop::selling_seats().await;
    let plan = json!({"name": "Vast", "amount": MAX_AMOUNT / 2, "interval": "MONTH"});
    shop.put("/v1/plans/vast", plan).await.is(201);
    let member = shop.subscribe_with("s1", "seat", json!({"quantity": 3})).await;
    let (newcomer, before) = (shop.customer("s2"), state(&member).await);

    let quantities = [json!(0), json!(-1), json!(100_001), json!(2.5), json!(u64::MAX)];
    let mut cases: Vec<_> = quantities.iter().map(|it| json!({"quantity": it})).collect();
    cases.extend([3, 100_000].map(|it| json!({"planId": "vast", "quantity": it})));
    for terms in cases {
        let sign_up = newcomer.sign_up(with(&newcomer.form("seat"), terms.clone())).await;
        let later = member.post("change-plan", with(&terms, json!({"when": "PERIOD_END"}))).await;
        for reply in [sign_up, later, member.post("change-plan", terms).await] {
            reply.is_problem(400, "INVALID_REQUEST").names("quantity");
        }
    }
    member.change_plan("vast").await.is_problem(400, "INVALID_REQUEST").names("quantity");
    member.post("change-plan", json!({"when": "NOW"})).await.is(400).names("planId");

    assert_eq!(state(&member).await, before);
    shop.get(&newcomer.path()).await.is(404);
    assert_eq!(newcomer.tried(), []);
}

#[tokio::test]
async fn a_coupon_that_is_unknown_or_in_another_currency_is_refused() {
    let shop = Shop::selling_seats().await;
    shop.put_coupon("dollars", json!({"amountOff": 500, "currency": "USD"})).await.is(201);
    let (member, newcomer) = (shop.subscribe("s1", "seat").await, shop.customer("s2"));
    let before = state(&member).await;

    for (coupon, code, cause) in
        [("dollars", "CURRENCY_MISMATCH", "USD"), ("nothing", "COUPON_NOT_VALID", "nothing")]
    {
        let form = with(&newcomer.form("seat"), json!({"couponId": coupon}));
        newcomer.sign_up(form).await.is_problem(422, code).names(cause);
        member.use_coupon(coupon).await.is_problem(422, code).names(cause);
    }

    assert_eq!(state(&member).await, before);
    shop.get(&newcomer.path()).await.is(404);
    assert_eq!(shop.redemptions("dollars").await, 0);
}

#[tokio::test]
async fn a_coupon_that_makes_no_sense_is_not_stored() {
    let shop = Shop::selling_seats().await;
    for (coupon, field) in [
        (json!({}), "percentOff"),
        (json!({"percentOff": 0}), "percentOff"),
        (json!({"percentOff": 101}), "percentOff"),
        (json!({"percentOff": 12.5}), "percentOff"),
        (json!({"percentOff": 10, "amountOff": 500}), "amountOff"),
        (json!({"percentOff": 10, "currency": "USD"}), "currency"),
        (json!({"amountOff": 0}), "amountOff"),
        (json!({"amountOff": 500, "currency": "WON"}), "currency"),
        (json!({"percentOff": 10, "periods": 0}), "periods"),
        (json!({"percentOff": 10, "maxRedemptions": 0}), "maxRedemptions"),
        (json!({"percentOff": 10, "redeemBy": "next week"}), "redeemBy"),
        (json!({"percentOff": 10, "maxRedemption": 5}), "maxRedemption"),
    ] {
        shop.put_coupon("odd", coupon).await.is_problem(400, "INVALID_REQUEST").names(field);
    }
    shop.get("/v1/coupons/odd").await.is(404);

    shop.put_coupon("quarter", json!({"percentOff": 50})).await.is(409);
    shop.get("/v1/coupons/quarter").await.is(200).has(json!({"percentOff": 25}));
}

#[tokio::test]
async fn a_key_that_is_reused_for_another_credit_or_extra_is_refused() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe("s1", "seat").await;
    let credit = json!({"amount": 1_000, "description": "For the outage"});
    let extra = json!({"amount": 2_000, "description": "Overage", "when": "NEXT_INVOICE"});
    customer.post_keyed("credits", "first", credit.clone()).await.is(200);
    customer.post_keyed("extras", "second", extra.clone()).await.is(200);
    let before = state(&customer).await;

    for (route, key, body) in [
        ("credits", "first", with(&credit, json!({"amount": 1_001}))),
        ("credits", "first", with(&credit, json!({"description": "For the other outage"}))),
        ("extras", "first", extra.clone()),
        ("extras", "second", with(&extra, json!({"when": "NOW"}))),
        ("extras", "second", with(&extra, json!({"taxFreeAmount": 2_000}))),
    ] {
        let reply = customer.post_keyed(route, key, body).await;
        reply.is_problem(422, "IDEMPOTENCY_KEY_REUSED").names("Idempotency-Key");
    }
    for (route, body) in [("credits", credit), ("extras", extra)] {
        customer.post(route, body).await.is_problem(400, "IDEMPOTENCY_KEY_REQUIRED");
    }

    assert_eq!(state(&customer).await, before);
}

#[tokio::test]
async fn a_credit_or_an_extra_that_cannot_be_billed_is_refused_and_keeps_no_key() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe("s1", "seat").await;
    let credit = json!({"amount": 1_000, "description": "For the outage"});
    let extra = json!({"amount": 2_000, "description": "Overage", "when": "NEXT_INVOICE"});
    let before = state(&customer).await;

    for (route, change, cause) in [
        ("credits", json!({"amount": 0}), "amount"),
        ("credits", json!({"amount": -1_000}), "amount"),
        ("credits", json!({"amount": MAX_AMOUNT + 1}), "amount"),
        ("credits", json!({"description": " "}), "description"),
        ("extras", json!({"amount": 0}), "amount"),
        ("extras", json!({"amount": 99, "when": "NOW"}), "100"),
        ("extras", json!({"amount": MAX_AMOUNT}), "invoice"),
        ("extras", json!({"taxFreeAmount": 2_001}), "taxFreeAmount"),
        ("extras", json!({"when": "PERIOD_END"}), "NEXT_INVOICE"),
    ] {
        let body = with(if route == "credits" { &credit } else { &extra }, change);
        let reply = customer.post_keyed(route, "key", body).await;
        reply.is_problem(400, "INVALID_REQUEST").names(cause);
    }

    assert_eq!(state(&customer).await, before);
    customer.post_keyed("extras", "key", extra).await.is(200);
    assert_eq!(customer.booking().await.charge.amount, 12_000);
}

#[tokio::test]
async fn fifty_extras_can_wait_and_a_cancel_reports_them() {
    let shop = Shop::selling_seats().await;
    let customer = shop.subscribe("s1", "seat").await;
    for amount in 1..=50 {
        customer.bill(amount, "NEXT_INVOICE").await.is(200);
    }

    customer.bill(51, "NEXT_INVOICE").await.is_problem(422, "LIMIT_EXCEEDED").names("50");

    assert_eq!(customer.booking().await.charge.amount, 11_275);
    customer.cancel("NOW").await.is(200);
    shop.sweep().await;
    assert_eq!(shop.events("subscription.cancelled")[0]["data"]["unbilledAmount"], 1_275);
    assert_eq!((customer.costs(), customer.live_schedules()), (vec![10_000], vec![]));
}

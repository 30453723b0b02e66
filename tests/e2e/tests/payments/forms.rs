//! The four forms of a cancel request, and what may go with them.

use hanbeon_e2e::{World, assert_has};
use portone_sim::{CancelScript, Checkout, Effect, Fault, Method, Operation};
use serde_json::{Value, json};

use crate::scenes::*;

fn units(id: i64, quantity: i64) -> Value {
    json!({ "items": [{ "paymentItemId": id, "quantity": quantity }] })
}

#[tokio::test]
async fn the_four_forms_take_a_payment_down_to_nothing() {
    let world = shop().await;
    world.cancel_items("p1", &[1]).await.is(201).has(json!({
        "paymentKey": "p1", "status": "COMPLETED", "merchantId": "default", "currency": "KRW",
        "amount": 3_000, "taxFreeAmount": 0, "items": [{ "paymentItemId": 1, "quantity": 1 }],
        "reason": "Returned", "attempts": 1, "failure": null, "pendingReason": null,
        "cancellationId": world.cancellations("p1")[0].id,
    }));
    world.cancel_with_key("p1", "a", units(3, 1)).await.is(201).has(json!({ "amount": 2_000 }));
    world.cancel_with_key("p1", "b", json!({ "amount": 500 })).await.is(201);
    world.payment("p1").await.has(json!({
        "status": "PARTIAL_CANCELLED", "totalAmount": 10_000, "cancelledAmount": 5_500,
        "reservedAmount": 0, "cancellableAmount": 4_500, "externalCancellations": [],
    }));
    world.cancel_items("p1", &[2]).await.is_problem(422, "AMOUNT_EXCEEDS_BALANCE");

    world.cancel("p1", json!({ "all": true })).await.is(201).has(json!({ "amount": 4_500 }));
    world.payment("p1").await.has(json!({ "status": "CANCELLED", "cancellableAmount": 0 }));
    world.cancel_items("p1", &[2]).await.is_problem(409, "ITEM_ALREADY_CANCELLED");
    assert_eq!((cancels_sent(&world), world.refunded("p1")), (4, 10_000));
}

#[tokio::test]
async fn three_units_of_a_10000_line_add_up_to_10000() {
    let world = World::start().await;
    world.pay("p1", 10_000);
    let line = json!({ "paymentItemId": 1, "amount": 10_000, "quantity": 3 });
    world.register("p1", json!({ "items": [line] })).await.is(201);

    for claim in ["claim-1", "claim-2", "claim-3"] {
        world.cancel_with_key("p1", claim, units(1, 1)).await.is(201);
        world.advance("11m");
    }
    let amounts: Vec<_> = world.cancellations("p1").iter().map(|made| made.amount).collect();
    assert_eq!((amounts, world.refunded("p1")), (vec![3_333, 3_333, 3_334], 10_000));
    let fourth = world.cancel_with_key("p1", "claim-4", units(1, 1)).await;
    fourth.is_problem(409, "ITEM_ALREADY_CANCELLED");
}

#[tokio::test]
async fn all_and_amount_need_no_registration_but_items_do() {
    let world = World::start().await;
    world.pay("p1", 10_000);

    world.cancel_items("p1", &[1]).await.is_problem(422, "UNKNOWN_ITEM");
    world.cancel_with_key("p1", "claim-1", json!({ "amount": 1_000 })).await.is(201);
    world.cancel("p1", json!({ "all": true })).await.is(201).has(json!({ "amount": 9_000 }));
    assert_eq!(world.refunded("p1"), 10_000);
}

#[tokio::test]
async fn an_unknown_or_unpaid_payment_cannot_be_cancelled() {
    let world = World::start().await;
    let all = || json!({ "all": true });
    world.cancel("p1", all()).await.is_problem(404, "PAYMENT_NOT_FOUND");
    world.payment("p1").await.is_problem(404, "PAYMENT_NOT_FOUND");

    world.register("p1", order_of(1_000)).await.is(201);
    world.portone.with(|portone| portone.fail_payment(Checkout::new("p2", 1_000))).unwrap();
    for key in ["p1", "p2"] {
        world.cancel(key, all()).await.is_problem(409, "PAYMENT_NOT_PAID");
    }
    assert_eq!(cancels_sent(&world), 0);
}

#[tokio::test]
async fn a_refund_of_nothing_completes_without_portone() {
    let world = World::start().await;
    world.paid_order("p1", &[0, 3_000, 4_000]).await;
    let swallowed = json!({ "paymentItemIds": [2], "deduction": { "amount": 3_000 } });

    for body in [json!({ "paymentItemIds": [1] }), swallowed] {
        world.cancel("p1", body).await.is(201).has(json!({ "amount": 0, "cancellationId": null }));
    }
    assert_eq!(cancels_sent(&world), 0);
}

#[tokio::test]
async fn tax_free_shares_reach_portone() {
    let world = World::start().await;
    world.pay_with(Checkout { tax_free: 7_000, ..Checkout::new("p1", 10_000) });
    let rice = json!({
        "paymentItemId": "sku-9", "amount": 7_000, "taxFreeAmount": 7_000, "quantity": 3,
        "name": "쌀 1kg",
    });
    let order = json!({ "items": [{ "paymentItemId": 2, "amount": 3_000 }, rice] });
    world.register("p1", order).await.is(201);

    let unclear = world.cancel_with_key("p1", "a", json!({ "amount": 1_000 })).await;
    assert!(unclear.is_problem(400, "INVALID_REQUEST").text("detail").contains("taxFreeAmount"));
    let taxable = json!({ "amount": 4_000, "taxFreeAmount": 0 });
    world.cancel_with_key("p1", "a", taxable).await.is_problem(422, "AMOUNT_EXCEEDS_BALANCE");
    let mixed = json!({ "amount": 1_000, "taxFreeAmount": 400 });
    world.cancel_with_key("p1", "a", mixed).await.is(201);
    let a_bag = json!({ "items": [{ "paymentItemId": "sku-9", "quantity": 1 }] });
    world.cancel_with_key("p1", "b", a_bag).await.is(201);
    world.cancel("p1", json!({ "all": true })).await.is(201);

    let made: Vec<_> = world.cancellations("p1").iter().map(|c| (c.amount, c.tax_free)).collect();
    assert_eq!(made, [(1_000, 400), (2_333, 2_333), (6_667, 4_267)]);
}

#[tokio::test]
async fn a_deduction_lowers_the_refund_and_cannot_be_changed_afterwards() {
    let world = shop().await;
    let less = |amount| json!({ "paymentItemIds": [2], "deduction": { "amount": amount } });
    world.cancel("p1", less(5_001)).await.is_problem(400, "INVALID_REQUEST");

    world.cancel("p1", less(3_000)).await.is(201).has(json!({ "amount": 2_000 }));
    world.cancel("p1", less(3_000)).await.is(200);
    world.cancel("p1", less(2_500)).await.is_problem(409, "ITEM_ALREADY_CANCELLED");
    world.cancel_items("p1", &[2]).await.is_problem(409, "ITEM_ALREADY_CANCELLED");
    assert_eq!((world.refunded("p1"), world.used_limit().await), (2_000, 2_000));
}

#[tokio::test]
async fn a_long_reason_is_kept_whole_and_cut_for_portone() {
    let world = shop().await;
    let reason = "가".repeat(200);
    let body = json!({ "all": true, "reason": reason, "actor": "상담원 7", "requester": "ADMIN" });

    let done = world.cancel("p1", body).await.is(201).has(json!({ "reason": reason }));
    assert_has(&done["history"][0], json!({ "caller": "local", "actor": "상담원 7" }));
    let sent = &world.cancellations("p1")[0].reason;
    assert!(sent.len() <= 100 && sent.ends_with("가가"), "{sent}");
}

#[tokio::test]
async fn a_refund_account_can_be_corrected_and_is_then_nowhere_to_be_found() {
    let (wrong, right, holder, phone) = ("110987654321", "110123456789", "김한번", "01055557777");
    let to = |number| {
        json!({ "all": true, "refundAccount": {
            "bank": "SHINHAN", "number": number, "holderName": holder, "holderPhoneNumber": phone,
        }})
    };
    let world = World::start().await;
    world.pay_with(Checkout { method: Method::VirtualAccount, ..Checkout::new("p1", 10_000) });
    world.script_cancel(CancelScript::Refuse { status: 400, kind: "INVALID_REQUEST".to_owned() });
    let refused = world.cancel("p1", to(wrong)).await.is_problem(422, "GATEWAY_REFUSED");

    world.advance("6s");
    world.portone.inject(Fault::on(Operation::Cancel, Effect::LoseRequest).times(2));
    let pending = world.cancel("p1", to(right)).await.is(202);
    world.sweep_after("61m").await;
    let meanwhile = (world.payment("p1").await, world.get("/v1/work").await);
    let incidents = world.incidents().await;
    assert!(format!("{:?}", world.table.scan().await).contains(right), "it is kept for the resend");

    world.sweep_after("11m").await;
    let done = world.cancel_record(&pending).await.has(json!({ "status": "COMPLETED" }));
    assert_eq!(world.cancellations("p1")[0].refund_account_number.as_deref(), Some(right));
    let (mail, events, rows) = (world.mail(), world.stack.sink.events(), world.table.scan().await);
    assert!(!mail.is_empty() && !events.is_empty() && !incidents.is_empty());
    let answers = (refused, pending, meanwhile, incidents, done);
    let seen = format!("{:?}", (answers, mail, events, rows, world.logs.text()));
    for private in [wrong, right, holder, phone, "sim-api-secret"] {
        assert!(!seen.contains(private), "{private} is in {seen}");
    }
}

#[tokio::test]
async fn logs_carry_the_payment_key_and_the_request_id() {
    let world = shop().await;
    let earlier = world.logs.lines().len();
    cancel_through(&world, Effect::LoseReply).await;
    world.cancel_items("p1", &[1]).await.is(202);

    let lines = world.logs.lines().split_off(earlier);
    let ours = |line: &&Value| line["target"].as_str().unwrap().starts_with("hanbeon");
    let lines: Vec<_> = lines.iter().filter(ours).map(Value::to_string).collect();
    assert!(lines.len() >= 2, "{lines:?}");
    for line in lines {
        assert!(line.contains(r#""paymentKey":"p1""#), "{line}");
        assert!(line.contains(r#""requestId":"local-"#), "{line}");
    }
}

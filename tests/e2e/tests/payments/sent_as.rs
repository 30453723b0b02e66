//! What a failed request says of its own form.

use hanbeon_e2e::{World, assert_has};
use serde_json::json;

#[tokio::test]
async fn a_failed_request_names_its_form_and_options() {
    let world = World::start().await;
    world.paid_order("p1", &[3_000, 7_000]).await;
    world.set_limit(0).await;
    let cases = [
        (
            json!({ "paymentItemIds": [2, 1] }),
            json!({ "form": "PAYMENT_ITEM_IDS", "paymentItemIds": [1, 2] }),
        ),
        (json!({ "remainingOf": [2] }), json!({ "form": "REMAINING_OF", "paymentItemIds": [2] })),
        (
            json!({ "all": true, "keepDeductions": true }),
            json!({ "form": "ALL", "keepDeductions": true }),
        ),
        (json!({ "items": [{ "paymentItemId": 1, "quantity": 1 }] }), json!({ "form": "ITEMS" })),
        (
            json!({ "amount": 500, "merchantId": "default" }),
            json!({ "form": "AMOUNT", "merchantId": "default" }),
        ),
        (
            json!({ "amount": 600, "paymentItemId": 1, "promotionDiscountRetainOption": "RETAIN" }),
            json!({ "form": "AMOUNT", "merchantId": null, "promotionDiscountRetainOption": "RETAIN" }),
        ),
    ];
    for (number, (mut body, sent_as)) in cases.into_iter().enumerate() {
        body["reason"] = "반품".into();
        let reply = world.cancel_with_key("p1", &format!("claim-{number}"), body).await;
        reply
            .is_problem(422, "RISK_LIMIT_EXCEEDED")
            .has(json!({ "cancel": { "sentAs": sent_as } }));
    }
    let listed = world.failed_cancels().await;
    assert_has(&listed[0], json!({ "sentAs": { "form": "PAYMENT_ITEM_IDS" } }));
}

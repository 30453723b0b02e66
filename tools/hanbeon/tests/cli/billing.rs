use hanbeon_client::{Client, Credit, Extra, ExtraTiming, Method};
use serde_json::json;

use crate::{dev::page, stack::*};

const MARKUP: &str = "<b>장애</b> 보상";

#[tokio::test]
async fn plans_and_coupons_are_listed() {
    let dev = Dev::start().await;
    dev.run(DONE, "coupons").await.says("None.");
    dev.add_plan().await;
    let plan = json!({"name": "분기", "amount": 27_000, "interval": "MONTH", "intervalCount": 3});
    dev.call(Method::PUT, "/v1/plans/quarterly", plan).await;
    let coupon = json!({"percentOff": 25, "periods": 2, "maxRedemptions": 100});
    dev.call(Method::PUT, "/v1/coupons/launch", coupon).await;
    dev.call(Method::PUT, "/v1/coupons/partner", json!({"amountOff": 3_000})).await;
    let plans = dev.run(DONE, "plans").await;
    plans.says("basic 9,900 KRW - month Basic quarterly 27,000 KRW - 3 months 분기");
    dev.run(DONE, "coupons").await.says("launch 25% 2 0 of 100 - partner 3,000 KRW all 0");
}

#[tokio::test]
async fn a_subscription_shows_its_seats_coupon_credit_and_invoices() {
    let dev = Dev::start().await;
    dev.subscribe("s1").await;
    let client = Client::local(&dev.url).unwrap();
    dev.call(Method::PUT, "/v1/coupons/half", json!({"percentOff": 50, "periods": 2})).await;
    let change = json!({"quantity": 4, "when": "PERIOD_END"});
    dev.call(Method::POST, "/v1/subscriptions/s1/change-plan", change).await;
    client.set_coupon("s1", "half", None).await.unwrap();
    let (idempotency_key, description) = ("c".to_owned(), MARKUP.to_owned());
    let credit = Credit { idempotency_key, amount: 1_000, description, actor: None };
    client.grant_credit("s1", &credit).await.unwrap();
    let extra = Extra {
        idempotency_key: "e".to_owned(),
        amount: 500,
        tax_free_amount: None,
        description: MARKUP.to_owned(),
        when: ExtraTiming::NextInvoice,
        actor: None,
    };
    client.add_extra("s1", &extra).await.unwrap();

    let shown = dev.run(DONE, "subscription s1").await;
    shown.says(
        "Next seats 4 Coupon half, for 2 more periods Credit 1,000 KRW Extras waiting 500 KRW",
    );
    let upcoming = dev.run(DONE, "invoices s1 --upcoming").await;
    upcoming.says("Amount 19,300 KRW").says("PLAN 4 39,600 KRW").says("-19,800 KRW");
    let console = page(&format!("{}/console/subscriptions/s1", dev.url)).await;
    assert_eq!(console.matches("19,300").count(), 1, "the booked renewal is shown once");
    assert!(console.contains("&#60;b&#62;장애") && !console.contains("<b>"));

    dev.advance_to("2026-12-15T03:00:00Z").await;
    dev.sweep().await;
    dev.run(DONE, "subscription s1").await.says("Plan basic, 39,600 KRW for 4 seats");
    dev.run(DONE, "invoices s1").await.says("RENEWAL PAID").says("SIGN_UP PAID");
    let books = dev.get("/dev/portone/books").await;
    assert!(list(&books["payments"]).iter().any(|it| it["total"] == 19_300), "{books}");

    assert_eq!(client.remove_coupon("s1", None).await.unwrap().record.summary.coupon_id, None);
    dev.call(Method::POST, "/v1/subscriptions/s1/cancel", json!({"when": "NOW"})).await;
    dev.run(REFUSED, "invoices s1 --upcoming").await.says("no renewal coming");
}

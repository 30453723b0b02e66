//! The lists of plans, coupons and invoices, `invoice.paid`, and importing seats and coupons.

use hanbeon_e2e::assert_has;
use serde_json::json;

use crate::{
    import::{book, end, renewal, running},
    shop::{Answer, Shop, day_in_seoul, text, with},
};

#[tokio::test]
async fn plans_and_coupons_are_listed_by_id() {
    let shop = Shop::open().await;
    shop.put("/v1/coupons/spring", json!({"percentOff": 25, "maxRedemptions": 9})).await.is(201);
    shop.put("/v1/coupons/friend", json!({"amountOff": 1_000, "periods": 2})).await.is(201);
    shop.put("/v1/coupons/friend", json!({"amountOff": 1_000, "periods": 2})).await.is(200);
    let other = shop.put("/v1/coupons/friend", json!({"amountOff": 1_000})).await;
    other.is_problem(409, "COUPON_ALREADY_EXISTS").names("periods");
    let renamed = json!({"name": "Basic", "amount": 9_900, "interval": "MONTH"});
    shop.put("/v1/plans/basic", renamed).await.is(200);
    let customer = shop.customer("s1");
    customer.sign_up(with(&customer.form("basic"), json!({"couponId": "spring"}))).await.is(201);

    let plans = shop.list("/v1/plans?limit=3").await;
    let ids = Vec::from_iter(plans.iter().map(|plan| text(&plan["planId"])));
    assert_eq!(ids, ["basic", "dollar", "pro", "yearly"]);
    assert_has(
        &shop.list("/v1/coupons?limit=1").await.into(),
        json!([
            {"couponId": "friend", "amountOff": 1_000, "currency": "KRW", "redemptions": 0},
            {"couponId": "spring", "percentOff": 25, "redemptions": 1},
        ]),
    );
}

#[tokio::test]
async fn a_paid_invoice_is_announced_as_it_is_listed() {
    let shop = Shop::open().await;
    let plan = json!({"name": "Team", "amount": 30_000, "interval": "MONTH", "intervalCount": 3});
    shop.put("/v1/plans/quarterly", plan).await.is(201);
    let customer = shop.customer("s1");
    let form = with(&customer.form("quarterly"), json!({"quantity": 2}));
    let signed_up = customer.sign_up(form).await.is(201).has(json!({"amount": 60_000}));
    shop.sweep().await;

    let [paid, booked] = shop.list("/v1/subscriptions/s1/invoices").await.try_into().unwrap();

    let line = json!({"kind": "PLAN", "description": "Team", "quantity": 2, "amount": 60_000});
    let (id, payment) = (&signed_up["invoiceId"], &customer.paid()[0].id);
    assert_has(&paid, json!({"invoiceId": id, "paymentId": payment, "lines": [line]}));
    assert!(text(&paid["receiptUrl"]).starts_with("https://"));
    let [event] = shop.events("invoice.paid").try_into().unwrap();
    assert_eq!(event["data"], paid);
    let upcoming = "/v1/subscriptions/s1/invoices/upcoming";
    assert_eq!(shop.get(upcoming).await.is(200).json, booked);
    assert_eq!(day_in_seoul(customer.booking().await.time_to_pay).to_string(), "2028-04-01");
    customer.cancel("PERIOD_END").await.is(200);
    shop.get(upcoming).await.is_problem(404, "INVOICE_NOT_FOUND");
}

#[tokio::test]
async fn an_import_compares_its_schedule_with_the_net_price() {
    let shop = Shop::open().await;
    shop.put("/v1/coupons/c", json!({"percentOff": 25, "periods": 1, "maxRedemptions": 1})).await;
    let (customer, terms) = (shop.customer("s1"), json!({"quantity": 4, "couponId": "c"}));
    let mut charge = renewal(&customer, "theirs");
    charge.amount = 29_700;
    let form = running(&customer, Some(&book(&shop, charge, end())));

    let gross = customer.post("import", with(&form, json!({"quantity": 4}))).await;
    gross.is_problem(422, "SCHEDULE_MISMATCH").names("39,600");
    let form = with(&form, terms.clone());
    customer.post("import", with(&form, json!({"dryRun": true}))).await.is(200);
    customer
        .post("import", form.clone())
        .await
        .is(201)
        .has(json!({"scheduledPaymentId": "theirs"}));
    assert!(customer.post("import", form).await.is(200).is_replay());

    let second = shop.customer("s2");
    for dry_run in [true, false] {
        let form = with(&with(&running(&second, None), terms.clone()), json!({"dryRun": dry_run}));
        second.post("import", form).await.is_problem(422, "COUPON_NOT_VALID");
    }
    customer.pass_renewal().await;
    assert_eq!(customer.costs(), [29_700]);
    assert_eq!(customer.booking().await.charge.amount, 39_600);
}

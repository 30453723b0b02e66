use hanbeon_client::{Endpoint, Method};
use serde_json::json;

use crate::{dev::page, stack::*};

#[tokio::test]
async fn lists_are_filtered_and_cut_to_their_limit() {
    let dev = Dev::start().await;
    for key in ["p15", "p16", "p17"] {
        dev.sell(key).await;
        dev.advance(24 * 3_600).await;
    }
    dev.run(DONE, "refund p16 --items 2 --reason x --yes").await;
    let cases = [
        ("--all", "p17 p16 p15"),
        ("--limit 2", "p17 p16"),
        ("--status partial-cancelled", "p16"),
        ("--from 2026.11.16 --until 2026/11/17", "p16"),
    ];
    for (flags, keys) in cases {
        let page = dev.json(DONE, &format!("payments {flags}")).await;
        let found: Vec<_> = list(&page["items"]).iter().map(|it| text(&it["paymentKey"])).collect();
        assert_eq!(found.join(" "), keys);
    }
    dev.run(DONE, "payments --limit 1")
        .await
        .says("p17 PAID 2026-11-17 10:0")
        .says("There are more");
    dev.run(USAGE, "payments --from 01/02/2026").await.says("2026-01-02 or 2026-02-01");
    dev.run(USAGE, "payments --from 2026-11-16 --until 2026-11-16").await.says("the next day");
    dev.run(USAGE, "payments --status lost").await;
    dev.run(USAGE, "payment ..").await;
    assert_eq!(dev.json(REFUSED, "payment nothing").await["code"], "PAYMENT_NOT_FOUND");
    dev.run(DONE, "report --date 2026/11/16").await.says("1 10,000 KRW 0 0 KRW 10,000 KRW");
    assert_eq!(dev.json(DONE, "report").await["currencies"][0]["netAmount"], -3_000);
}

#[tokio::test]
async fn a_subscription_shows_its_periods_and_timeline() {
    let dev = Dev::start().await;
    dev.subscribe("s1").await;
    let shown = dev.run(DONE, "subscription s1").await;
    shown.says("Plan basic, 9,900 KRW").says("INITIAL PAID 9,900 KRW").says("SIGNED_UP");
    dev.advance_to("2026-12-16T00:00:00Z").await;
    dev.run(DONE, "sync subscription s1").await.says("Period 2026-12-15");
    assert_eq!(dev.json(DONE, "subscription s1").await["periods"][1]["kind"], "RENEWAL");
    dev.run(DONE, "subscriptions --status Active").await.says("s1 ACTIVE basic");
    dev.run(DONE, "subscriptions --status pastdue").await.says("None.");
    dev.run(REFUSED, "subscription s2").await.says("SUBSCRIPTION_NOT_FOUND");
}

#[tokio::test]
async fn a_limit_is_set_and_then_refuses() {
    let dev = Dev::start().await;
    dev.sell("p1").await;
    dev.run(DONE, "limit").await.says("Daily limit none");
    let set = dev.run(DONE, "limit set 5,000 --note 점검 --actor 박지호").await;
    set.says("Daily limit 5,000 KRW").says("LIMIT_SET 박지호 5000: 점검");
    dev.run(DONE, "refund p1 --items 2 --reason x --yes").await;
    let problem = dev.json(REFUSED, "refund p1 --all --reason x --yes").await;
    assert_eq!(problem["cancel"]["failure"]["code"], "RISK_LIMIT_EXCEEDED");
    dev.run(DONE, "limit show").await.says("Used 3,000 KRW on 2026-11-15 Left 2,000 KRW");
    assert_eq!(
        dev.json(DONE, "limit show --merchant m2 --currency usd").await["dailyLimit"],
        json!(null)
    );
    assert_eq!(dev.refunded("p1").await, 3_000);
}

#[tokio::test]
async fn an_incident_is_listed_and_resolved() {
    let dev = Dev::start().await;
    let order = json!({"items": [{"paymentItemId": 1, "amount": 50_000}]});
    dev.call(Method::PUT, "/v1/payments/p1", order).await;
    dev.portone("payments", json!({"paymentId": "p1", "amount": 100})).await;
    dev.run(DONE, "sync payment p1").await;
    dev.run(DONE, "sync payment p1").await;
    dev.run(DONE, "sync payment p1").await.says("SYNCED ×");
    dev.run(DONE, "incidents").await.says("AMOUNT_MISMATCH").says("Next step");
    let id = dev.json(DONE, "incidents").await["items"][0]["incidentId"].clone();
    let resolved = dev.json(DONE, &format!("resolve incident {} --note 환불함", text(&id))).await;
    let entry = list(&resolved["history"]).last().unwrap();
    assert_eq!([&entry["actor"], &entry["detail"]], ["jiwoo", "환불함"]);
    dev.run(DONE, "incidents").await.says("None.");
    dev.run(DONE, "incidents --status resolved").await.says(text(&id));
    dev.run(REFUSED, "resolve incident nothing --note x").await;
}

/// Submits the console's form, and returns the page that follows it.
async fn set_dollar_limit_in_console(dev: &Dev, amount: &str) -> String {
    let form =
        [("merchantId", "console"), ("currency", "USD"), ("dailyLimit", amount), ("note", "x")];
    let request = Endpoint::new(&dev.url).unwrap().request(Method::POST, &["console", "limits"]);
    let request = (request.unwrap().header("origin", &dev.url))
        .header("content-type", "application/x-www-form-urlencoded")
        .body(serde_urlencoded::to_string(form).unwrap());
    let response = Endpoint::send(request, None).await.unwrap();
    page(&format!("{}{}", dev.url, response.headers()["location"].to_str().unwrap())).await
}

#[tokio::test]
async fn the_command_line_and_the_console_read_an_amount_alike() {
    let dev = Dev::start().await;
    let limit = async |merchant: &str| {
        let line = format!("limit --currency USD --merchant {merchant}");
        dev.json(DONE, &line).await["dailyLimit"].as_i64()
    };
    let ambiguous = "could be 1,200.00 USD or 12.00 USD";
    dev.run(USAGE, "limit set 1,200 --currency USD").await.says(ambiguous);
    assert!(set_dollar_limit_in_console(&dev, "1,200").await.contains(ambiguous));
    assert_eq!([limit("default").await, limit("console").await], [None; 2]);

    for (typed, cents) in [("1,200.00", 120_000), ("$1,300", 130_000), ("12.5", 1_250)] {
        dev.run(DONE, &format!("limit set {typed} --currency USD")).await;
        set_dollar_limit_in_console(&dev, typed).await;
        assert_eq!([limit("default").await, limit("console").await], [Some(cents); 2]);
    }
}

#[tokio::test]
async fn a_subscription_shows_its_refunds_and_why_it_is_past_due() {
    let dev = Dev::start().await;
    dev.subscribe("s1").await;
    let first = dev.json(DONE, "subscription s1").await["periods"][0]["paymentId"].clone();
    dev.run(DONE, &format!("refund {} --amount 4321 --key k --reason x --yes", text(&first))).await;
    dev.portone("billing-keys/key-s1/declines", json!({"declines": "always"})).await;
    dev.advance_to("2026-12-15T03:00:00Z").await;
    dev.sweep().await;
    let facts = ["Last failure", "Retries left", "4,321"];
    let shown = dev.run(DONE, "subscription s1").await;
    let page = page(&format!("{}/console/subscriptions/s1", dev.url)).await;
    for fact in facts {
        shown.says(fact);
        assert!(page.contains(fact), "{fact}");
    }
}

#[tokio::test]
async fn limits_are_listed_and_removed() {
    let dev = Dev::start().await;
    dev.sell_cart("p1").await;
    dev.run(DONE, "limits").await.says("None.");
    dev.run(DONE, "limit set 50,000 --merchant a").await;
    dev.run(DONE, "limit set 100 --merchant b").await;
    dev.run(DONE, "refund p1 --items 1 --reason x --yes").await;
    dev.run(DONE, "limits")
        .await
        .says("a 50,000 KRW 10,000 KRW 40,000 KRW b 100 KRW 0 KRW 100 KRW");
    dev.run(REFUSED, "refund p1 --items 2 --reason x").await.says("RISK_LIMIT_EXCEEDED");
    dev.run(DONE, "refunds --failed").await.says("None.");
    let removed = dev.run(DONE, "limit remove --merchant b --note 해제").await;
    removed.says("Daily limit none, by the stack's default").says("해제");
    assert_eq!(list(&dev.json(DONE, "limits").await["items"]).len(), 1);
    dev.run(DONE, "refund p1 --items 2 --reason x --yes").await;
}

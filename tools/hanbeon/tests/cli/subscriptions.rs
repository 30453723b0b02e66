use serde_json::json;

use crate::stack::*;

/// What PortOne has taken, less its refunds, for each paid payment; the smallest first.
async fn kept(dev: &Dev) -> Vec<i64> {
    let (books, mut kept) = (dev.get("/dev/portone/books").await, Vec::new());
    for payment in list(&books["payments"]).iter().filter(|it| it["status"] != "FAILED") {
        kept.push(payment["total"].as_i64().unwrap() - dev.refunded(text(&payment["id"])).await);
    }
    kept.sort_unstable();
    kept
}

#[tokio::test]
async fn a_cancel_shows_its_refund_asks_and_refunds_once() {
    let dev = Dev::start().await;
    dev.subscribe("s1").await;
    dev.run(USAGE, "cancel s1 --refund period --yes").await.says("--now");
    dev.run(DONE, "cancel s1 --now --refund PERIOD --dry-run").await.says("Refund 9,900 KRW");
    dev.run(USAGE, "cancel s1 --now --refund period").await.says("Refund 9,900 KRW").says("--yes");
    assert_eq!(kept(&dev).await, [9_900]);

    let line = "cancel s1 --now --refund period --reason 변심 --yes";
    dev.run(DONE, line).await.says("Status CANCELLED").says("Refund 9,900 KRW, COMPLETED");
    dev.run(DONE, line).await.says("It was so already");

    assert_eq!(kept(&dev).await, [0]);
    dev.run(REFUSED, "cancel s1 --now --refund unused --yes").await.says("CANCELLED already");
    dev.run(REFUSED, "cancel nobody --yes").await.says("no subscription nobody");
}

#[tokio::test]
async fn a_cancel_is_taken_back_and_a_pause_charges_only_when_it_ends() {
    let dev = Dev::start().await;
    dev.subscribe("s1").await;
    dev.run(DONE, "cancel s1 --yes").await.says("Ends at the period's end");
    assert_eq!(dev.json(DONE, "resume s1").await["cancelAtPeriodEnd"], false);
    dev.run(REFUSED, "pause s1 --until 2026-12-01").await.says("resumeAt");
    dev.run(DONE, "pause s1 --until 2027/3/1").await.says("Resumes 2027-03-01 00:00:00");

    dev.advance_to("2027-01-20T00:00:00Z").await;
    dev.sweep().await;
    dev.run(USAGE, "resume s1").await.says("Status PAUSED").says("--yes");
    assert_eq!(kept(&dev).await, [9_900]);

    dev.run(DONE, "resume s1 --yes").await.says("Status ACTIVE");
    assert_eq!(kept(&dev).await, [9_900, 9_900]);
}

#[tokio::test]
async fn a_credit_is_given_once_for_its_key() {
    let dev = Dev::start().await;
    dev.subscribe("s1").await;
    let line = "credit s1 ₩1,500 --key outage --description 장애";
    dev.run(USAGE, line).await.says("--yes");
    dev.run(USAGE, "credit s1 15.50 --key k --description 장애 --yes").await.says("15.50");
    for _ in 0..2 {
        dev.run(DONE, &format!("{line} --yes")).await.says("Credit 1,500 KRW");
    }
    dev.run(DONE, "invoices s1 --upcoming").await.says("Amount 8,400 KRW");
}

#[tokio::test]
async fn a_change_of_seats_is_previewed_charged_once_and_shows_in_the_months_report() {
    let dev = Dev::start().await;
    dev.run(DONE, "report --month 2026-11").await.says("No subscription was active");
    dev.subscribe("s1").await;
    dev.run(USAGE, "change-plan s1 --yes").await.says("--plan");
    let preview = dev.json(DONE, "change-plan s1 --seats 3 --dry-run").await;
    assert_eq!(kept(&dev).await, [9_900]);

    for _ in 0..2 {
        dev.run(DONE, "change-plan s1 --seats 3 --yes").await.says("29,700 KRW for 3 seats");
    }
    let [first, change] = kept(&dev).await.try_into().unwrap();
    assert_eq!(first, 9_900);
    assert!((19_700..=preview["preview"]["amount"].as_i64().unwrap()).contains(&change));
    dev.run(DONE, "change-plan s1 --seats 2 --yes").await.says("Next seats 2");

    dev.run(DONE, "report --month 2026.11").await.says(
        "At the start 0 KRW New 9,900 KRW Expansion 19,800 KRW Contraction 0 KRW Churned 0 KRW \
         MRR 29,700 KRW Subscriptions 1",
    );
    dev.run(USAGE, "report --month 2026-11 --date 2026-11-15").await;
}

#[tokio::test]
async fn a_search_lists_what_it_finds_and_says_when_portone_is_missing() {
    let dev = Dev::start().await;
    dev.subscribe("s1").await;
    let found = dev.run(DONE, "search 010 0000 0000").await;
    found.says("SUBSCRIPTION s1 ACTIVE 9,900 KRW").says("c1 CUSTOMER_PHONE_NUMBER Basic PAYMENT");
    dev.run(DONE, "search 아무개").await.says("None.");

    dev.portone("faults", json!({"effect": "down", "times": null})).await;

    let partial = dev.json(UNAVAILABLE, "search c1").await;
    assert_eq!((&partial["partial"], &partial["items"][0]["id"]), (&json!(true), &json!("s1")));
}

use hanbeon_client::Method;
use serde_json::json;

use crate::stack::*;

#[tokio::test]
async fn each_form_refunds_once_however_often_it_is_run() {
    let dev = Dev::start().await;
    dev.sell("p1").await;
    let forms = [
        ("--items 2 --deduction 500", 2_500),
        ("--units rice=2 --key claim-1", 4_500),
        ("--amount 1,500 --key claim-2", 6_000),
        ("--all", 10_000),
    ];
    for (form, refunded) in forms {
        let line = format!("refund p1 {form} --reason 단순변심 --yes");
        assert_eq!(dev.json(DONE, &line).await["status"], "COMPLETED");
        dev.run(DONE, &line).await.says("No money moved now");
        assert_eq!(dev.refunded("p1").await, refunded);
    }
    dev.run(DONE, "payment p1").await.says("Status CANCELLED").says("ACCEPTED jiwoo");
}

#[tokio::test]
async fn nothing_is_sent_without_consent_or_a_key() {
    let dev = Dev::start().await;
    dev.sell("p1").await;
    let asked = dev.run(USAGE, "refund p1 --units rice=2 --key k --deduction 300 --reason x").await;
    asked.says("Refund 1,700 KRW Items rice × 2 Kept back 300 KRW").says("add --yes");
    let wrong = [
        ("--amount 100", "--key"),
        ("--units rice=1", "--key"),
        ("--units rice --key k", "sku-9=1"),
        ("--amount 12.50 --key k", "minor unit"),
        ("--all --items 2", "cannot be used with"),
        ("--amount 5 --key k --deduction 1", "cannot be used with"),
        ("--items 2 --keep-deductions", "cannot be used with"),
        ("--all --vat 1", "cannot be used with"),
        ("--all --bank SHINHAN", "--holder"),
        ("--items 2 --merchant m", "cannot be used with"),
        ("--amount 5 --key k --item 2 --merchant m", "cannot be used with"),
        ("--all --deduction-merchant m", "--deduction"),
        ("--all --output out.csv", "cannot be used with"),
        ("", "--all"),
    ];
    for (form, cause) in wrong {
        dev.run(USAGE, &format!("refund p1 {form} --reason x --yes")).await.says(cause);
    }
    assert_eq!(dev.refunded("p1").await, 0);
}

#[tokio::test]
async fn a_doubt_is_listed_and_can_be_acknowledged() {
    let dev = Dev::start().await;
    dev.sell("p1").await;
    dev.portone("payments/p1/refund", json!({"amount": 3_000})).await;
    dev.run(DONE, "sync payment p1").await.says("outside (CONSOLE)");
    let line = "refund p1 --items 2 --reason x --yes";
    let refused = dev.run(REFUSED, &format!("{line} --json")).await;
    let problem = refused.json();
    let acknowledge = format!("--acknowledge {}", text(&problem["doubts"][0]["id"]));
    refused.says("POSSIBLE_DUPLICATE").says(&acknowledge);
    assert_eq!(dev.refunded("p1").await, 3_000);
    dev.run(DONE, &format!("{line} {acknowledge}")).await;
    assert_eq!(dev.refunded("p1").await, 6_000);
}

#[tokio::test]
async fn a_refund_account_and_a_tax_free_share_reach_portone() {
    let dev = Dev::start().await;
    let payment = json!({"paymentId": "주문 #1?", "amount": 5_000, "taxFree": 2_000, "method": "VIRTUAL_ACCOUNT"});
    dev.portone("payments", payment).await;
    let line = "refund --amount 1000 --tax-free 400 --key k --reason x --yes \
        --bank shinhan --account 110222333444 --holder 김민준";
    Ran::expecting(DONE, dev.command(line).arg("주문 #1?")).await.says("Account SHINHAN …3444");
    let made = &dev.get("/dev/portone/payments/주문 #1?").await["cancellations"][0];
    assert_eq!(
        (&made["taxFree"], &made["refundAccountNumber"]),
        (&json!(400), &json!("110222333444"))
    );
}

#[tokio::test]
async fn an_unfinished_refund_is_pending_until_portone_settles_it() {
    let dev = Dev::start().await;
    dev.sell("p1").await;
    dev.portone("scripts/cancel", json!({"script": "requested"})).await;
    dev.run(PENDING, "refund p1 --all --reason x --yes").await.says("PENDING (GATEWAY_PENDING)");
    dev.run(DONE, "work").await.says("CANCEL p1").says("GATEWAY_PENDING 10,000 KRW");
    dev.run(PENDING, "sync payment p1").await;
    dev.portone("payments/p1/settle-cancellation", json!({"outcome": "SUCCEEDED"})).await;
    dev.run(DONE, "sync payment p1 --note called").await.says("Refunded 10,000 KRW");
    dev.run(DONE, "work").await.says("None.");
}

#[tokio::test]
async fn a_refund_under_review_is_settled_either_way() {
    let dev = Dev::start().await;
    dev.portone("quirks", json!({"reasonEchoed": false})).await;
    let mut requests = Vec::new();
    // PortOne made the first refund but its reply was lost. The second was lost on its way there,
    // and another server refunded the same amount.
    for (key, effect) in [("made", "loseReply"), ("lost", "loseRequest")] {
        dev.sell(key).await;
        let fault = |effect, times| json!({"operation": "cancel", "paymentId": key, "effect": effect, "times": times});
        dev.portone("faults", fault(effect, json!(1))).await;
        dev.portone("faults", fault("down", json!(null))).await;
        let refund = dev.json(PENDING, &format!("refund {key} --items 2 --reason x --yes")).await;
        requests.push(text(&refund["cancelRequestId"]).to_owned());
    }
    dev.portone("payments/lost/refund", json!({"amount": 3_000, "trigger": "API"})).await;
    dev.advance(3 * 3_600).await;
    dev.clear_faults().await;
    dev.sweep().await;
    dev.run(DONE, "incidents").await.says("NEEDS_REVIEW");

    let in_doubt =
        dev.json(DONE, "payment made").await["cancels"][0]["reviewCancellationId"].clone();
    dev.run(DONE, "payment made").await.says(&format!(
        "{} {} 3,000 KRW",
        requests[0],
        text(&in_doubt)
    ));
    let made = format!("resolve refund made {} --note checked", requests[0]);
    dev.run(USAGE, &made).await;
    dev.run(REFUSED, &format!("{made} --completed other")).await.says("UNKNOWN_CANCELLATION");
    dev.run(DONE, &format!("{made} --completed {}", text(&in_doubt)))
        .await
        .says("Status COMPLETED");
    let lost = format!("resolve refund lost {} --failed --note checked", requests[1]);
    dev.run(DONE, &lost).await.says("Status FAILED");
    assert_eq!([dev.refunded("made").await, dev.refunded("lost").await], [3_000; 2]);
}

#[tokio::test]
async fn no_control_character_reaches_the_terminal() {
    let dev = Dev::start().await;
    dev.sell("p1").await;
    let reason = "a\u{1b}[2J\u{9b}\u{202e}\nStatus PAID";
    dev.portone("payments/p1/refund", json!({"amount": 1, "reason": reason})).await;
    dev.call(Method::POST, "/v1/payments/p1/sync", json!({})).await;
    let (table, json) =
        (dev.run(DONE, "payment p1").await, dev.run(DONE, "payment p1 --json").await);
    table.says("a [2J Status PAID");
    for ran in [&table, &json] {
        assert!(!ran.stdout.contains(['\u{1b}', '\u{9b}', '\u{202e}']));
        assert!(!ran.stdout.contains("\nStatus PAID"));
    }
    assert_eq!(json.json()["externalCancellations"][0]["reason"], reason);
}

#[tokio::test]
async fn the_question_shows_the_amount_that_is_then_refunded() {
    let dev = Dev::start().await;
    dev.sell("p1").await;
    dev.run(DONE, "refund p1 --items 2 --reason x --yes").await;
    let line = "refund p1 --all --deduction 300 --reason x";
    dev.run(USAGE, line).await.says("Refund 6,700 KRW");
    assert_eq!(dev.json(DONE, &format!("{line} --dry-run")).await["preview"]["amount"], 6_700);
    assert_eq!(dev.refunded("p1").await, 3_000);
    assert_eq!(dev.json(DONE, &format!("{line} --yes")).await["amount"], 6_700);
    assert_eq!(dev.refunded("p1").await, 9_700);
}

#[tokio::test]
async fn each_form_says_which_seller_bears_it() {
    let dev = Dev::start().await;
    dev.sell_cart("p1").await;
    let forms = [
        ("--amount 2,000 --item 1 --key a", "Amount 2,000 KRW Borne by a 2,000 KRW"),
        ("--amount 500 --merchant b --key b", "Amount 500 KRW Borne by b 500 KRW"),
        (
            "--remaining-of 1,2 --deduction 3,000 --deduction-merchant b",
            "Points 1,000 Borne by a 8,000 KRW, b 16,500 KRW",
        ),
    ];
    for (form, shown) in forms {
        dev.run(DONE, &format!("refund p1 {form} --reason x --yes")).await.says(shown);
    }
    assert_eq!(dev.refunded("p1").await, 27_000);
    let shown = dev.run(DONE, "payment p1").await;
    shown.says("Points spent 1,000").says("a 10,000 KRW 0 KRW b 20,000 KRW 3,000 KRW");
}

#[tokio::test]
async fn a_key_that_the_form_does_not_use_is_pointed_out() {
    let dev = Dev::start().await;
    dev.sell("p1").await;
    dev.run(DONE, "refund p1 --items 2 --key a --reason x --yes").await.says("--key is not used");
}

#[tokio::test]
async fn dollars_are_refunded_as_typed_or_not_at_all() {
    let dev = Dev::start().await;
    dev.portone("webhooks", json!({"drop": true})).await;
    dev.portone("payments", json!({"paymentId": "usd", "amount": 500_000, "currency": "USD"}))
        .await;
    let line =
        |amount: &str| format!("refund usd --amount {amount} --key {amount} --reason x --yes");
    dev.run(USAGE, &line("1,200")).await.says("1,200 could be 1,200.00 USD or 12.00 USD");
    dev.run(USAGE, &line("1200KRW")).await.says("is not in USD");
    assert_eq!(dev.refunded("usd").await, 0);
    dev.run(DONE, &line("1,200.00")).await;
    assert_eq!(dev.refunded("usd").await, 120_000);
    dev.run(DONE, &line("1200")).await.says("Amount 12.00 USD");
    assert_eq!(dev.refunded("usd").await, 121_200);
}

#[tokio::test]
async fn all_returns_an_earlier_deduction_unless_it_is_kept() {
    let dev = Dev::start().await;
    for key in ["returned", "kept"] {
        dev.sell(key).await;
        dev.run(DONE, &format!("refund {key} --items 2 --deduction 500 --reason x --yes")).await;
    }
    let line = "refund returned --all --reason x";
    dev.run(USAGE, line).await.says("Earlier deductions 500 KRW go back too");
    dev.run(DONE, &format!("{line} --yes")).await.says("Earlier deductions returned 500 KRW");
    dev.run(DONE, "refund kept --all --keep-deductions --deduction 300 --reason x --yes").await;
    assert_eq!([dev.refunded("returned").await, dev.refunded("kept").await], [10_000, 9_200]);
}

#[tokio::test]
async fn vat_and_a_mail_address_reach_portone() {
    let dev = Dev::start().await;
    dev.sell("p1").await;
    let flags = "--amount 1,100 --vat 100 --refund-email c@example.com";
    dev.run(DONE, &format!("refund p1 {flags} --key k --reason x --yes")).await;
    let made = &dev.get("/dev/portone/payments/p1").await["cancellations"][0];
    assert_eq!([&made["vat"], &made["refundEmail"]], [&json!(100), &json!("c@example.com")]);
}

#[tokio::test]
async fn a_key_that_a_path_cannot_carry_reaches_its_own_payment() {
    let dev = Dev::start().await;
    let keys = ["order#2", "a/b", "a%41", "a?b=c", "a+b", "주문", "-"];
    for key in keys.into_iter().chain(["order", "aA"]) {
        dev.portone("payments", json!({"paymentId": key, "amount": 1_000})).await;
    }
    for key in keys {
        dev.run(DONE, &format!("refund {key} --all --reason x --yes")).await;
        assert_eq!(dev.json(DONE, &format!("sync payment {key}")).await["paymentKey"], key);
        dev.run(DONE, &format!("payment {key}")).await.says("Status CANCELLED");
    }
    for payment in list(&dev.get("/dev/portone/books").await["payments"]) {
        let is_refunded = !list(&payment["cancellations"]).is_empty();
        assert_eq!(is_refunded, keys.contains(&text(&payment["id"])), "{payment}");
    }
}
